//! The password or token in a URL, and in a connection string of the same shape.

use std::ops::Range;

use super::name::Class;
use super::randomness::is_random;
use super::text::{is_quote, run_end, run_start, up_to};
use super::value::{Syntax, is_placeholder, is_secret};

const MAX_LOGIN: usize = 2048;

fn is_login_byte(byte: u8) -> bool {
    byte > b' ' && !is_quote(byte) && byte != b'\\'
}

/// The secret in the login whose first `@` is at `sign`.
pub(super) fn find_login(text: &[u8], sign: usize) -> Option<Range<usize>> {
    let word = run_start(text, sign, MAX_LOGIN, |byte| {
        is_login_byte(byte) && byte != b'@'
    });
    let scheme = memchr::memrchr_iter(b':', &text[word..sign])
        .map(|colon| word + colon)
        .find(|&colon| text[colon..].starts_with(b"://"));
    let start = match scheme {
        Some(colon) => colon + 3,
        // Go's MySQL driver has no scheme: `user:password@tcp(host)/db`.
        None if text[sign..].starts_with(b"@tcp(") || text[sign..].starts_with(b"@unix(") => word,
        None => return None,
    };
    let user_end = run_end(up_to(text, sign + 256), start, |byte| {
        is_login_byte(byte) && !b":/?#,".contains(&byte)
    });
    if text.get(user_end) != Some(&b':') {
        return if user_end > sign {
            find_token(text, start..sign)
        } else {
            None
        };
    }
    let Some(password) = password_after(text, user_end + 1) else {
        return if user_end > sign {
            find_token(text, start..sign)
        } else {
            None
        };
    };
    let value = &text[password.clone()];
    if value.is_empty() || value == b"x-oauth-basic" {
        return find_token(text, start..user_end);
    }
    let is_user_name = *value == text[start..user_end];
    let is_text = std::str::from_utf8(value).is_ok();
    // `git@host:org/repo@v1` has a path where a password would be.
    let is_path =
        value.contains(&b'/') && (user_end > sign || value[0] == b'/') && !is_random(value);
    (value.len() >= 4 && is_text && !is_user_name && !is_path && !is_placeholder(value))
        .then_some(password)
}

/// A password may hold `/` and `@`. It ends at the last `@` before the host.
fn password_after(text: &[u8], start: usize) -> Option<Range<usize>> {
    let text = up_to(text, start + MAX_LOGIN);
    let digits = run_end(text, start, |byte| byte.is_ascii_digit());
    let first = run_end(text, start, |byte| is_login_byte(byte) && byte != b'@');
    if text.get(first) != Some(&b'@') || text[first..].starts_with(b"@sha256:") {
        return None;
    }
    let is_port = digits > start && digits - start <= 5 && b"/?#,".contains(&text[digits]);
    if is_port && !(is_random(&text[start..first]) && digits - start == 1) {
        return None;
    }
    let host_end = run_end(up_to(text, first + 256), first, |byte| {
        is_login_byte(byte) && !b"/?,".contains(&byte)
    });
    let last = first + memchr::memrchr(b'@', &text[first..host_end])?;
    // What looks like a host without a dot or a port, and a path, may be more of the password.
    let later = run_end(up_to(text, host_end + 64), host_end, |byte| {
        is_login_byte(byte) && !b"@?,".contains(&byte)
    });
    let is_host = text[last..host_end].iter().any(|byte| b".:".contains(byte));
    if !is_host && later > host_end && text.get(later) == Some(&b'@') && text[later - 1] != b'/' {
        return Some(start..later);
    }
    Some(start..last)
}

/// A token in the place of the user, as git hosts and Sentry take one.
fn find_token(text: &[u8], user: Range<usize>) -> Option<Range<usize>> {
    let value = &text[user.clone()];
    (value.len() >= 20 && is_secret(value, Class::Possible, Syntax::Literal)).then_some(user)
}
