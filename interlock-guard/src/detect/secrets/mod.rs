//! Finds secrets by their known value, by their form, and by the text around them.
//!
//! A bare random string is no secret. Nothing here is compiled at run time, and the work for each
//! byte is bounded.

mod colour;
mod context;
mod display;
mod form;
mod known;
mod name;
mod prefilter;
mod randomness;
mod reader;
mod scanner;
mod secret;
mod stream;
#[cfg(test)]
mod tests;
mod text;
mod url;
mod value;

pub use self::display::{mask_secrets, masked_value};
pub use self::known::KnownValues;
pub use self::scanner::Scanner;
pub use self::secret::Secret;
pub use self::stream::MaskingStream;

/// Whether a text holds a secret that its form or its context gives away.
pub fn has_secret(text: &str) -> bool {
    Scanner::default().has_secret(text.as_bytes())
}
