//! A call, for a person to read.

use interlock_agents::Call;

use crate::detect::{mask_secrets, masked_value};

/// A call's command, or else its arguments as JSON, with secrets masked.
pub fn preview(call: &Call, max_chars: usize) -> String {
    let text = match call.command() {
        Some(command) => mask_secrets(command),
        None => mask_secrets(&masked_value(&call.input).to_string()),
    };
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}… ({} more bytes)", &text[..end], text.len() - end),
        None => text,
    }
}
