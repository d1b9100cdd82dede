//! The `policy!` macro: parse, validate, expand. It is documented in `interlock-dsl`.
//!
//! The rules of validity are not here. The macro hands a draft to the same validator as every
//! other front end, and turns the pointers in its findings back into spans.
//!
//! The expansion names `interlock_dsl`, so a crate that uses the macro depends on that.
//!
//! ```
//! let policy = interlock_macros::policy! {
//!     name "docs.v1";
//!     actor agent;
//!     tree docs = "repo://docs/**";
//!     allow "edit-docs": agent to read, modify on docs;
//!     never agent to publish on docs;
//! };
//! assert_eq!(policy.check().unwrap().policy.rules()[0].id, "edit-docs");
//! ```

mod ast;
mod cursor;
mod expand;
mod keywords;
mod locate;
mod lower;
mod mentions;
mod parse;
mod problem;
#[cfg(test)]
mod tests;

use proc_macro::TokenStream;

/// Checks a policy while the crate builds, and yields it as a builder.
#[proc_macro]
pub fn policy(input: TokenStream) -> TokenStream {
    expand::policy(input.into()).into()
}

/// This crate's files, as an array of paths and texts. A macro crate can export nothing else.
#[cfg(feature = "sources")]
#[doc(hidden)]
#[proc_macro]
pub fn sources(_: TokenStream) -> TokenStream {
    static SOURCES: include_dir::Dir<'_> = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
    let files = SOURCES.files().map(|file| {
        let path = file.path().to_string_lossy();
        // The tests need crates that a vendored copy lacks, but rustfmt needs the module to be there.
        let contents = if path == "tests.rs" {
            b"//! The tests are not vendored.\n"
        } else {
            file.contents()
        };
        let text = String::from_utf8_lossy(contents);
        quote::quote!((#path, #text))
    });
    quote::quote!([#(#files),*]).into()
}
