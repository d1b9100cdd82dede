//! Which values a stand-in keeps, and what it has for the others.
//!
//! A value is kept only if it is plainly no secret. What replaces one shows its type, and for a
//! number or an encoded key its length.

use interlock_host::secrets::names::{Role, mentions_secret, role};

/// As long as many programs require a secret to be.
const TEXT: &str = "masked-by-interlock-not-a-secret";
const WORD: &str = "masked";
const MAX_WORD_LETTERS: usize = 14;
const MAX_TEXT_BYTES: usize = 120;

const BOOLEANS: &str = "true false yes no on off";
/// Values that programs choose among. They are the same for everybody.
const CHOICES: &str = "all always array auto ci console critical database debug default demo dev development disabled \
    en enabled error fatal file hoisted hs256 hs384 hs512 es256 http https info isolated json lax local localhost log memory mysql never \
    none null pgsql postgres postgresql prefer pretty preview prod production qa redis require rs256 s3 sandbox silent single smtp sqlite \
    ssl stack stage staging stderr stdout strict sync test testing text tls trace utc utf-8 utf8 verbose warn warning \
    0.0.0.0 127.0.0.1 * [] {}";

/// What a stand-in has under this key.
pub(super) fn shown(key: &str, value: &str) -> String {
    if is_plain(key, value) {
        value.into()
    } else if is_url(value) && !mentions_secret(key) {
        masked_url(value, Login::Masked)
    } else {
        replacement(value)
    }
}

/// Whether a value is plainly no secret under this key.
pub(super) fn is_plain(key: &str, value: &str) -> bool {
    let is_choice = lists(BOOLEANS, value) || lists(CHOICES, value) || matches!(value, "0" | "1");
    match role(key) {
        _ if value.is_empty() => true,
        Role::Secret | Role::Suspect => false,
        // `JWT_ALGORITHM` is about a secret, but `PASSWORD_DB` holds one.
        _ if mentions_secret(key) => is_choice && !key.to_ascii_lowercase().contains("pass"),
        _ if is_choice || is_reference(value) => true,
        _ if is_url(value) => masked_url(value, Login::Masked) == value,
        _ if value.starts_with('[') => is_plain_list(key, value),
        // A list of URLs is no URL, and each is looked at by itself.
        _ if value.contains(',') => value.split(',').all(|item| is_plain(key, item)),
        Role::Neutral => is_number(value, 3) || is_fraction(value) && value.len() <= 5,
        Role::Public => is_plain_text(value) && !has_login(value),
    }
}

fn is_plain_list(key: &str, value: &str) -> bool {
    let items = serde_json::from_str::<Vec<String>>(value);
    !value.contains('\n') && items.is_ok_and(|items| items.iter().all(|item| is_plain(key, item)))
}

/// Whether a text is made of short words and numbers, as names, hosts and paths are.
pub(super) fn is_plain_text(text: &str) -> bool {
    let is_word = |word: &str| {
        let letters = word.trim_end_matches(|c: char| c.is_ascii_digit());
        let is_one_case = letters.chars().all(|c| c.is_ascii_uppercase())
            || letters.chars().skip(1).all(|c| c.is_ascii_lowercase());
        is_one_case
            && letters.chars().all(|c| c.is_ascii_alphabetic())
            && letters.len() <= MAX_WORD_LETTERS
            && word.len() - letters.len() <= 2
    };
    let is_plain_part = |part: &str| {
        let mut words = part.split(['.', '-', '_']);
        is_reference(part) || words.all(|word| is_number(word, 5) || is_word(word))
    };
    text.len() <= MAX_TEXT_BYTES && text.split(['/', ':']).all(is_plain_part)
}

/// After a host's colon comes a port, and after a user's a password.
fn has_login(text: &str) -> bool {
    text.split_once(':')
        .is_some_and(|(_, port)| !is_number(port, 5))
}

fn lists(words: &str, value: &str) -> bool {
    words
        .split(' ')
        .any(|word| word.eq_ignore_ascii_case(value))
}

fn is_number(text: &str, max_digits: usize) -> bool {
    (1..=max_digits).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_fraction(text: &str) -> bool {
    text.split_once('.')
        .is_some_and(|(whole, part)| is_number(whole, 18) && is_number(part, 18))
}

/// `${NAME}`, without a default.
fn is_reference(text: &str) -> bool {
    let name = text
        .strip_prefix("${")
        .and_then(|rest| rest.strip_suffix('}'));
    name.is_some_and(|name| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_uppercase() || c == '_')
    })
}

/// A value of the same type, which keeps nothing else.
pub(super) fn replacement(value: &str) -> String {
    let is_hex = |text: &str| {
        text.bytes()
            .all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
    };
    let unpadded = value.trim_end_matches('=');
    let is_base64 = value.len().is_multiple_of(4)
        && (1..=2).contains(&(value.len() - unpadded.len()))
        && unpadded
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "+/-_".contains(c));
    let is_address = value
        .split_once('@')
        .is_some_and(|(_, host)| host.contains('.') && is_plain_text(host));
    match value.split_once(':') {
        _ if value.is_empty() => String::new(),
        _ if lists(BOOLEANS, value) => "false".into(),
        _ if is_number(value.trim_start_matches('-'), 18) => {
            format!("1{}", "0".repeat(value.trim_start_matches('-').len() - 1))
        }
        _ if is_fraction(value) => "1.0".into(),
        _ if is_url(value) => format!("{}://{WORD}:{WORD}@localhost/{WORD}", scheme_of(value)),
        Some(("base64", rest)) if !rest.contains(':') => format!("base64:{}", replacement(rest)),
        _ if value.starts_with('[') && value.ends_with(']') => "[]".into(),
        _ if value.starts_with('{') && value.ends_with('}') => "{}".into(),
        _ if value.len() >= 16 && is_hex(value) => value.replace(|c| c != '-', "0"),
        _ if value.len() >= 16 && is_base64 => {
            "A".repeat(unpadded.len()) + &value[unpadded.len()..]
        }
        _ if is_address => format!("{WORD}@example.com"),
        _ => TEXT.into(),
    }
}

fn scheme_of(value: &str) -> &str {
    value.split_once("://").map_or("", |(scheme, _)| scheme)
}

fn is_url(value: &str) -> bool {
    let scheme = scheme_of(value);
    let is_list = value.split(',').count() > 1 && value.split(',').all(|item| item.contains("://"));
    scheme.starts_with(|c: char| c.is_ascii_lowercase())
        && scheme.len() <= 30
        && is_plain_text(&scheme.replace('+', "-"))
        && !is_list
}

/// What becomes of the user and the password in a URL.
#[derive(Clone, Copy)]
enum Login {
    Masked,
    Dropped,
}

/// A URL that logs nobody in.
pub(super) fn url_without_login(value: &str) -> String {
    if is_url(value) {
        masked_url(value, Login::Dropped)
    } else {
        "https://localhost/".into()
    }
}

/// A URL with its plain parts alone. This takes no parser of URLs, since a password often has `/`, `#` or
/// `@` in it unescaped, and a parser would then give a piece of it as the host or the path.
fn masked_url(value: &str, login: Login) -> String {
    let scheme = scheme_of(value);
    let mut rest = &value[scheme.len() + "://".len()..];
    let mut url = format!("{scheme}://");
    if let Some((user, after)) = rest.rsplit_once('@') {
        // That `@` may lie in a secret further on, whose end would pass for a host.
        let is_in_doubt = user.contains(['?', '=', ';'])
            || user
                .split(':')
                .next()
                .is_some_and(|name| name.contains('/'));
        rest = if is_in_doubt { "localhost" } else { after };
        url += &match login {
            Login::Masked if user.contains(':') => format!("{WORD}:{WORD}@"),
            Login::Masked => format!("{WORD}@"),
            Login::Dropped => String::new(),
        };
    }
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let has_plain_port = host
        .split_once(':')
        .is_none_or(|(_, port)| is_number(port, 5) || is_reference(port));
    url += if is_plain_text(host) && has_plain_port {
        host
    } else {
        "localhost"
    };
    if is_plain_text(path) && !mentions_secret(path) && (host.is_empty() || !path.contains(':')) {
        url += path;
    } else {
        url += &format!("/{WORD}");
    }
    let is_plain_pair = |pair: &&str| {
        let parts = pair.split_once('=');
        parts.is_some_and(|(key, value)| {
            is_plain_text(key)
                && is_plain_text(value)
                && !value.contains("://")
                && is_plain(key, value)
        })
    };
    let pairs: Vec<_> = query.split('&').filter(is_plain_pair).collect();
    if !pairs.is_empty() {
        url += &format!("?{}", pairs.join("&"));
    }
    url
}
