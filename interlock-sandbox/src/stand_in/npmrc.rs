//! The stand-in for an `.npmrc`.
//!
//! A setting whose value cannot be shown is left out. npm would send a made-up token, and a
//! registry refuses that where it would have served somebody who has none.

use super::value;

pub(super) fn mask(text: &str) -> String {
    let mut masked = String::new();
    for line in text.lines() {
        let Some((key, written)) = line.split_once('=') else {
            continue;
        };
        let (key, written) = (key.trim(), written.trim().trim_matches(['"', '\'']));
        let name = key.strip_suffix("[]").unwrap_or(key);
        let name = name.strip_prefix('@').unwrap_or(name);
        let is_key =
            name.starts_with(|c: char| c.is_ascii_lowercase()) && value::is_plain_text(name);
        if !is_key || written.is_empty() {
            continue;
        }
        // Without its registry, a private package's name would be looked up in the public one.
        if name.ends_with("registry") && written.contains("://") {
            masked += &format!("{key}={}\n", value::url_without_login(written));
        } else if value::is_plain(name, written) {
            masked += &format!("{key}={written}\n");
        }
    }
    masked
}
