//! What a value looks like: ordinary, a name, or generated.

use super::MASK;
use super::names::joined_words;

/// Whether a value is no secret under any name: a reference, a placeholder, a path or a stock word.
pub fn is_ordinary(value: &str) -> bool {
    is_reference(value) || is_placeholder(value) || is_path(value) || is_patterned(value)
}

/// Whether a value could be an identifier, a number or an address, as settings mostly are.
pub fn is_name_like(value: &str) -> bool {
    let is_in_name = |c: char| c.is_ascii_alphabetic() || "_-./:, *".contains(c);
    let is_email = value
        .split_once('@')
        .is_some_and(|(_, host)| host.contains('.'));
    let is_plain = value
        .trim_end_matches(|c: char| c.is_ascii_digit())
        .chars()
        .all(is_in_name);
    (is_plain || is_email) && !is_generated(value)
}

/// Whether a value is one word that mixes its characters as passwords and tokens do.
pub fn is_generated(value: &str) -> bool {
    if value.len() < 12 || value.contains(char::is_whitespace) {
        return false;
    }
    let bytes = value.as_bytes();
    let has_each_class = bytes.iter().any(u8::is_ascii_uppercase)
        && bytes.iter().any(u8::is_ascii_lowercase)
        && bytes.iter().any(u8::is_ascii_digit);
    // Hosts, classes and lists have each class too.
    has_each_class && !value.contains(['.', ',']) || is_random(value)
}

/// Whether letters and digits, or the two cases, alternate as they do in no words.
pub fn is_random(value: &str) -> bool {
    let mut digit_changes = 0;
    let mut humps = 0;
    for [a, b] in value.as_bytes().array_windows() {
        if a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric() {
            digit_changes += usize::from(a.is_ascii_digit() != b.is_ascii_digit());
            humps += usize::from(a.is_ascii_lowercase() && b.is_ascii_uppercase());
        }
    }
    value.len() >= 16 && (digit_changes >= 6 || digit_changes + humps >= (value.len() / 5).max(5))
}

fn is_reference(value: &str) -> bool {
    let is_variable = |name: &str| {
        let is_in_name = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_';
        name.starts_with(|c: char| c.is_ascii_uppercase()) && name.chars().all(is_in_name)
    };
    if let Some(name) = value.strip_prefix('$')
        && is_variable(name)
    {
        return true;
    }
    // A generated password may start and end with any punctuation.
    let brackets = [
        ("${", "}"),
        ("$(", ")"),
        ("{{", "}}"),
        ("<", ">"),
        ("[", "]"),
        ("%", "%"),
        ("`", "`"),
    ];
    let is_in_words = |c: char| c.is_ascii_alphanumeric() || " _-./:|'\"".contains(c);
    brackets.iter().any(|(open, close)| {
        let inner = value
            .strip_prefix(open)
            .and_then(|rest| rest.strip_suffix(close));
        inner.is_some_and(|inner| {
            open.len() > 1 || inner.chars().all(is_in_words) && !is_generated(inner)
        })
    })
}

fn is_placeholder(value: &str) -> bool {
    if value.contains(MASK) || value.contains("****") {
        return true;
    }
    if is_random(value) {
        return false;
    }
    let words = joined_words(value, ' ');
    let asks_to_be_replaced = |word: &str| {
        ["changeme", "placeholder", "replaceme", "xxxx"]
            .iter()
            .any(|start| word.starts_with(start))
            || matches!(word, "your" | "here" | "todo" | "replace" | "redacted")
    };
    let has_only_words = value
        .chars()
        .all(|c| c.is_ascii_alphabetic() || " _-.".contains(c));
    has_only_words && words.split(' ').all(is_stock_word)
        || words.split(' ').any(asks_to_be_replaced) && !is_generated(value)
}

/// The words of defaults and examples, which are all over ordinary text too.
#[rustfmt::skip]
fn is_stock_word(word: &str) -> bool {
    matches!(
        word,
        "password" | "passwd" | "pass" | "secret" | "token" | "key" | "api" | "apikey" | "access" | "auth"
            | "jwt" | "db" | "app" | "my" | "a" | "the" | "some" | "super" | "supersecret" | "mysecret"
            | "mypassword" | "mysecretpassword" | "change" | "changeit" | "me" | "this" | "in" | "not"
            | "set" | "used" | "needed" | "example" | "sample" | "dummy" | "fake" | "default" | "insecure"
            | "test" | "testing" | "dev" | "development" | "local" | "localhost" | "staging" | "prod"
            | "production" | "root" | "admin" | "administrator" | "user" | "guest" | "postgres"
            | "postgresql" | "mysql" | "mariadb" | "mongodb" | "database" | "redis" | "rabbitmq"
            | "minioadmin" | "localstack" | "keycloak" | "wordpress" | "true" | "false" | "none" | "null"
            | "undefined" | "enabled" | "disabled" | "required" | "optional"
    )
}

fn is_path(value: &str) -> bool {
    const FILE_ENDINGS: [&str; 10] = [
        ".json", ".pem", ".key", ".crt", ".p12", ".pfx", ".jks", ".txt", ".yaml", ".yml",
    ];
    if !value
        .chars()
        .all(|c| c.is_alphanumeric() || "/\\._-~: @".contains(c))
    {
        return false;
    }
    // Base64 starts with a slash too, now and then, but not with a folder's name.
    let starts_at_root = value
        .strip_prefix('/')
        .and_then(|rest| rest.split_once('/'))
        .is_some_and(|(first, _)| {
            first.len() > 1 && first.bytes().skip(1).all(|byte| byte.is_ascii_lowercase())
        });
    starts_at_root
        || ["./", "../", "~/", ".\\"]
            .iter()
            .any(|start| value.starts_with(start))
        || value.get(1..3) == Some(":\\")
        || FILE_ENDINGS.iter().any(|ending| value.ends_with(ending))
}

/// `00000000` and `12345678` are in ordinary output, whoever uses them as passwords.
fn is_patterned(value: &str) -> bool {
    let follows = |[a, b]: &[u8; 2]| b == a || *b == a.wrapping_add(1) || [*a, *b] == *b"90";
    value.as_bytes().array_windows().all(follows)
}
