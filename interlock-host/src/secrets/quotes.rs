//! Where a setting's quoted value ends.

/// What is between the quotes that a text starts with, which may close on a later line.
pub fn quoted(text: &str) -> Option<&str> {
    let marks = ["\"\"\"", "'''", "\"", "'", "`"];
    let mark = marks.into_iter().find(|mark| text.starts_with(mark))?;
    let inner = &text[mark.len()..];
    for (at, _) in inner.match_indices(mark) {
        let (before, after) = (&inner[..at], &inner[at + mark.len()..]);
        let backslashes = before.len() - before.trim_end_matches('\\').len();
        let ends_line = after.is_empty() || after.starts_with('\n');
        if backslashes % 2 == 1 && (mark == "\"" || !ends_line) {
            continue;
        }
        if ends_line || after.starts_with([' ', '\t', ',', ';', '#', ')', '}']) {
            return Some(before);
        }
        // This quote opens another setting's value, so the first was never closed.
        if before.contains('\n') {
            return None;
        }
    }
    None
}
