//! Real items and paths for the user's names, so that an IDE can complete, show, find and rename them.

use std::collections::HashSet;

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use crate::ast::{Declared, Source, word};

/// A block that declares each actor and resource and mentions each use, whether or not it is right.
pub fn block(source: &Source) -> TokenStream {
    let actors =
        declare(source.actors.iter().map(|actor| (actor, format!("The actor `{}`.", actor.id()))), &quote!(Actor));
    let resources = source.resources.iter().map(|resource| {
        let uri = resource.uri.as_ref().map_or("", |uri| &uri.value);
        (&resource.declared, format!("The {} `{uri}`.", resource.kind))
    });
    let resources = declare(resources, &quote!(Resource));

    let clauses = || {
        let rules = source.rules.iter().map(|rule| &rule.clause);
        let claims = source.tests.iter().map(|test| &test.clause).chain(source.never.iter().map(|line| &line.clause));
        rules.chain(claims).chain(&source.broken)
    };
    let words = quote!(::interlock_dsl::words);
    let mentions = [
        mention(&quote!(actors), clauses().flat_map(|clause| &clause.actor)),
        mention(&quote!(resources), clauses().flat_map(|clause| &clause.resources)),
        mention(&quote!(#words::verbs), clauses().flat_map(|clause| &clause.verbs)),
        mention(&quote!(#words::requirements), clauses().flat_map(|clause| &clause.requirements).map(|r| &r.kind)),
        mention(&quote!(#words::statements), source.keywords.iter()),
        mention(&quote!(#words::outcomes), source.tests.iter().map(|test| &test.expect)),
        mention(&quote!(#words::packs), source.extends.iter()),
    ];
    quote! {{
        #[allow(non_upper_case_globals)]
        mod actors { #actors }
        #[allow(non_upper_case_globals)]
        mod resources { #resources }
        #(#mentions)*
    }}
}

/// Whether Rust takes it as a name. `policy!` also takes keywords, which get no help from an IDE.
fn is_plain(name: &Ident) -> bool {
    syn::parse2::<Ident>(quote!(#name)).is_ok()
}

fn declare<'a>(declarations: impl Iterator<Item = (&'a Declared, String)>, kind: &TokenStream) -> TokenStream {
    let mut seen = HashSet::new();
    let distinct = declarations.filter(|(declared, _)| is_plain(&declared.name) && seen.insert(word(&declared.name)));
    let items = distinct.map(|(Declared { name, .. }, doc)| {
        quote! {
            #[doc = #doc]
            pub const #name: ::interlock_dsl::words::#kind = ::interlock_dsl::words::#kind;
        }
    });
    items.collect()
}

fn mention<'a>(module: &TokenStream, names: impl Iterator<Item = &'a Ident>) -> TokenStream {
    names.filter(|name| is_plain(name)).map(|name| quote!(let _ = #module::#name;)).collect()
}
