//! A call, for a person to read.

use interlock_agents::Call;

use crate::detect::secrets::Scanner;
use crate::detect::{mask_secrets, masked_value};

/// A call's command, or else its arguments as JSON, with secrets masked.
pub fn preview(call: &Call, max_chars: usize) -> String {
    preview_with(call, &Scanner::default(), max_chars)
}

/// As [`preview`], with the values that a scanner knows masked too.
pub(crate) fn preview_with(call: &Call, scanner: &Scanner, max_chars: usize) -> String {
    let text = match call.command() {
        Some(command) => mask_secrets(&scanner.mask(command)),
        None => mask_secrets(&scanner.mask(&masked_value(&call.input).to_string())),
    };
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}… ({} more bytes)", &text[..end], text.len() - end),
        None => text,
    }
}
