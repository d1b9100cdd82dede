//! Whether a value beside a secret's name is a secret, or a placeholder, a reference, a path, a hash or code.

use super::name::Class;
use super::randomness::{is_dense, is_hex, is_random};
use super::text::{contains_any, ends_with, is_one_of, run_end, starts_with, up_to, words};

/// A value is judged by this much of its start, which bounds the work for each name.
pub(super) const SAMPLE: usize = 128;

/// How a value is given. The less that looks like code or prose, the less is asked of the value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Syntax {
    /// Where only a literal can stand: `NAME=value`, a flag, a URL.
    Literal,
    /// In quotes, after `=` or `:`.
    Quoted,
    /// Without quotes, where an expression could stand too.
    Bare,
    /// Merely next to the name.
    Adjacent,
}

/// What examples and tests make their passwords of.
#[rustfmt::skip]
const STOCK_WORDS: &[&str] = &[
    "a", "abc", "access", "admin", "another", "api", "app", "auth", "bad", "bar", "baz", "change", "changeit", "changeme",
    "client", "correct", "db", "default", "demo", "dev", "development", "disabled", "dummy", "empty", "enabled", "example",
    "fake", "false", "foo", "foobar", "guest", "hello", "here", "hidden", "incorrect", "invalid", "key", "local", "localhost",
    "mariadb", "masked", "me", "minioadmin", "mock", "mongo", "my", "mypass", "mypassword", "mysecret", "mysecretpassword",
    "mysql", "new", "newpass", "newpassword", "nil", "no", "none", "not", "null", "old", "optional", "other", "pass",
    "passphrase", "passwd", "password", "placeholder", "postgres", "pw", "pwd", "rabbitmq", "random", "redacted", "redis",
    "required", "root", "sample", "secret", "set", "some", "string", "super", "test", "testing", "testpass", "testpassword",
    "the", "todo", "token", "true", "undefined", "unknown", "unset", "user", "username", "valid", "value", "world", "wrong", "yes",
];

#[rustfmt::skip]
const PLACEHOLDER_WORDS: &[&str] = &[
    "changeme", "dummy", "example", "fake", "filtered", "here", "insert", "placeholder", "redacted", "replace", "sample", "your",
];

#[rustfmt::skip]
const SECRET_WORDS: &[&str] = &[
    "apikey", "auth", "credential", "credentials", "key", "keys", "pass", "passphrase", "passwd", "password", "passwords",
    "pwd", "secret", "secrets", "token", "tokens",
];

/// Hashes, ciphertext, public keys, and pointers into a store of secrets.
#[rustfmt::skip]
const HARMLESS_STARTS: &[&str] = &[
    "$1$", "$2a$", "$2b$", "$2y$", "$5$", "$6$", "$y$", "$apr1$", "$argon2", "$pbkdf2", "$scrypt", "pbkdf2_", "pbkdf2:",
    "scram-sha", "{sha", "{ssha", "{bcrypt}", "{cipher}", "sha1-", "sha256-", "sha256:", "sha256=", "sha384-", "sha512-", "sha512:",
    "enc[", "enc(", "encrypted:", "pk_live_", "pk_test_", "ssh-", "ecdsa-", "AAAAB3Nza", "AAAAC3Nza", "arn:", "vault:", "urn:",
    "env:", "file:", "projects/", "[masked:", "-----",
];

#[rustfmt::skip]
const FILE_ENDINGS: &[&str] = &[
    ".asc", ".cer", ".conf", ".crt", ".der", ".env", ".gpg", ".html", ".jks", ".js", ".json", ".key", ".p12", ".p8", ".pem",
    ".pfx", ".pk8", ".png", ".pub", ".py", ".rs", ".sh", ".ts", ".txt", ".xml", ".yaml", ".yml",
];

/// Whether a value with a name of this class, given in this way, is a secret.
pub(super) fn is_secret(value: &[u8], class: Class, syntax: Syntax) -> bool {
    let value = up_to(value, SAMPLE);
    if value.len() < class.shortest_value() {
        return false;
    }
    let is_likely = if value.contains(&b' ') {
        class == Class::Password && is_passphrase(value, syntax)
    } else if is_random(value) {
        is_long_enough(value, class, syntax)
    } else {
        is_chosen(value, class, syntax)
    };
    if !is_likely || is_placeholder(value) {
        return false;
    }
    match syntax {
        Syntax::Bare | Syntax::Adjacent if is_expression(value) => false,
        // The next flag is no value.
        _ => !value.starts_with(b"--") || is_dense(value),
    }
}

fn is_long_enough(value: &[u8], class: Class, syntax: Syntax) -> bool {
    let has_digit = value.iter().any(u8::is_ascii_digit);
    // Abbreviations, as in `tls_cfg_ptr` and `X509_CRL_fp`, are spelled no better than random letters.
    let is_terse_name = value.iter().any(|byte| b"_-./".contains(byte))
        && !is_dense(value)
        && value
            .split(|byte| b"_-./:".contains(byte))
            .all(|part| part.len() < 8 || !is_random(part));
    if is_terse_name && syntax != Syntax::Literal {
        return is_chosen(value, class, syntax);
    }
    let shortest = match (class, syntax) {
        (Class::Password, Syntax::Literal) => 6,
        (Class::Password, Syntax::Quoted) if has_digit => 6,
        (Class::Password, Syntax::Quoted) => 8,
        (Class::Password, _) if has_digit || is_dense(value) => 8,
        (Class::Secret, Syntax::Literal) => 8,
        (Class::Password | Class::Secret, Syntax::Quoted | Syntax::Bare) => 12,
        (Class::Password | Class::Secret, _) => 16,
        (Class::Possible, _) if is_terse_name => return false,
        (Class::Possible, _) => 16,
        // Under so vague a name, hexadecimal is a hash, an id or a test vector.
        (Class::Vague, _) if is_digest(value) => return false,
        (Class::Vague, _) if !is_dense(value) || syntax == Syntax::Adjacent => return false,
        (Class::Vague, _) => 20,
    };
    value.len() >= shortest
}

fn is_digest(value: &[u8]) -> bool {
    is_hex(value)
        || value
            .split(|byte| b"x-_:/".contains(byte))
            .any(|part| part.len() >= 16 && is_hex(part))
}

/// Whether a value that is made of words or numbers is one that a person chose as a secret.
fn is_chosen(value: &[u8], class: Class, syntax: Syntax) -> bool {
    let has_digit = value.iter().any(u8::is_ascii_digit);
    let has_letter = value.iter().any(u8::is_ascii_alphabetic);
    let has_symbol = value.iter().any(|byte| b"!@#$%^&*".contains(byte));
    let is_mixed = has_letter && (has_digit || has_symbol);
    let is_joined = value.iter().any(|byte| b"_-./:".contains(byte));
    let names_a_secret = words(value).any(|word| is_one_of(word, SECRET_WORDS));
    let is_constant = value.contains(&b'_') && !value.iter().any(u8::is_ascii_lowercase);
    if is_constant || names_a_secret && (is_joined || !is_mixed) {
        return false;
    }
    let is_word_list = value
        .iter()
        .all(|byte| byte.is_ascii_lowercase() || *byte == b'-')
        && value.len() >= 16
        && words(value).count() != 2;
    match (class, syntax) {
        (Class::Password, Syntax::Literal) => has_letter || has_digit,
        (Class::Password, Syntax::Quoted) => is_mixed || is_word_list,
        (Class::Password, Syntax::Bare) => is_mixed && value.len() >= 7 || is_word_list,
        (Class::Secret, Syntax::Literal) => value.len() >= if is_mixed { 10 } else { 16 },
        // Many a type has a number in its name, though seldom at its end.
        (Class::Secret, Syntax::Bare) if !value.last().is_some_and(u8::is_ascii_digit) => false,
        (Class::Secret, Syntax::Quoted | Syntax::Bare) => {
            is_mixed && !is_joined && !names_a_secret && value.len() >= 12
        }
        _ => false,
    }
}

fn is_passphrase(value: &[u8], syntax: Syntax) -> bool {
    const PROSE: &[&str] = &[
        "a", "an", "and", "be", "for", "if", "in", "is", "not", "of", "or", "the", "to", "was",
    ];
    if words(value).any(|word| is_one_of(word, PROSE) || is_one_of(word, SECRET_WORDS)) {
        return false;
    }
    let is_plain = |byte: &u8| byte.is_ascii_lowercase() || *byte == b' ';
    match syntax {
        Syntax::Literal => value[0].is_ascii_alphanumeric(),
        Syntax::Quoted => value.iter().all(is_plain) && words(value).count() >= 4,
        Syntax::Bare | Syntax::Adjacent => false,
    }
}

/// Whether a value stands for a secret, or is derived from one, and is none itself.
pub(super) fn is_placeholder(value: &[u8]) -> bool {
    let value = up_to(value, SAMPLE);
    let is_address = value.len() == 42 && value.starts_with(b"0x");
    let is_sequence = contains_any(value, &["123456", "abcdefg", "ABCDEFG", "deadbeef"]);
    is_address
        || is_sequence && !is_dense(value)
        || contains_any(value, &["0123456789", "1234567890"])
        || is_blanked(value)
        || is_stock(value)
        || is_reference(value)
        || is_path(value)
        || HARMLESS_STARTS
            .iter()
            .any(|start| starts_with(value, start))
}

/// Whether a value was written or cut short for a manual.
pub(super) fn is_blanked(value: &[u8]) -> bool {
    contains_any(
        value,
        &[
            "xxxxx",
            "XXXXX",
            "***",
            "...",
            "…",
            "•••",
            "EXAMPLE",
            "CHANGEME",
            "0000000000",
        ],
    )
}

fn is_stock(value: &[u8]) -> bool {
    let is_filler = |word: &[u8]| word[0].is_ascii_digit() && word.len() <= 5;
    words(value).all(|word| is_filler(word) || is_one_of(word, STOCK_WORDS))
        || value.iter().all(|byte| *byte == value[0] || *byte == b'-')
        || words(value).any(|word| is_one_of(word, PLACEHOLDER_WORDS)) && !is_dense(value)
}

fn is_reference(value: &[u8]) -> bool {
    if contains_any(
        value,
        &[
            "://", "[a-z", "[A-Z", "[0-9", "\\d+", "\\w+", "\\s*", "\\x", "\\U0",
        ],
    ) {
        return true;
    }
    if value.starts_with(b"${")
        || value.starts_with(b"{{")
        || value.starts_with(b"<") && value.contains(&b'>')
    {
        return true;
    }
    let is_enclosed = matches!(
        value,
        [b'<', .., b'>']
            | [b'{', .., b'}']
            | [b'[', .., b']']
            | [b'(', .., b')']
            | [b'%', .., b'%']
            | [b'@', .., b'@']
            | [b'+', .., b'+']
            | [b'_', b'_', .., b'_', b'_']
    );
    let is_variable = value.starts_with(b"$")
        && value[1..]
            .iter()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_:./[]->$".contains(byte));
    let is_template = contains_any(value, &["${", "$(", "{{", "#{", "%(", "%{", "<%", "{}"])
        || contains_any(value, &["%s", "%v"]) && !is_random(value)
        || value.starts_with(b"{")
        || value.starts_with(b"<");
    (is_enclosed || is_variable || is_template) && !is_dense(value)
}

fn is_path(value: &[u8]) -> bool {
    let is_rooted = matches!(
        value,
        [b'/', ..] | [b'.' | b'~', b'/', ..] | [b'.', b'.', b'/', ..] | [_, b':', b'\\' | b'/', ..]
    );
    let has_folder = || {
        let mut parts = value.split(|byte| b"/\\".contains(byte));
        !is_random(value)
            || parts.any(|part| is_one_of(part, &["tmp", "run", "var", "etc", "home", "users"]))
    };
    is_rooted && has_folder() || FILE_ENDINGS.iter().any(|ending| ends_with(value, ending))
}

/// Whether a value without quotes reads as code: a call, a field, a type or an operation.
fn is_expression(value: &[u8]) -> bool {
    if contains_any(value, &["()", "('", "!(#"]) || value.starts_with(b"&'") {
        return true;
    }
    if is_dense(value) {
        return false;
    }
    let is_constant = value.contains(&b'_')
        && value
            .iter()
            .all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
    let is_variable = value.iter().all(u8::is_ascii_alphabetic)
        && words(value).any(|word| is_one_of(word, SECRET_WORDS));
    if is_constant || is_variable {
        return true;
    }
    let start = run_end(value, 0, |byte| b"&*!@$:-+([{<|\\#~".contains(&byte));
    let end = run_end(value, start, |byte| {
        byte.is_ascii_alphanumeric() || byte == b'_'
    });
    let (name, rest) = (&value[start..end], &value[end..]);
    if rest.iter().any(|byte| b"#%^~@".contains(byte)) {
        return false;
    }
    match rest {
        [] if name.starts_with(b"0x") => name.len() <= 18,
        // People end a password with a number, and a variable with one digit at most.
        [] if start == 0 && matches!(name, [.., b'0'..=b'9', b'0'..=b'9']) => false,
        [] => (start > 0 || name.contains(&b'_')) && !is_random(name),
        [b'!', b'(' | b'[' | b'.', ..] | [b'-', b'>', ..] => true,
        [next, ..] => b"([{<>.:,;?|)]=".contains(next) && !is_padded(value),
    }
}

fn is_padded(value: &[u8]) -> bool {
    value.ends_with(b"=") && value.len().is_multiple_of(4)
}
