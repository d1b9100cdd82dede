//! Credentials with a recognisable form. A bare random string is not one.

mod known;
mod scanner;
mod stream;

use std::ops::Range;

use serde_json::Value;

pub use self::known::KnownValues;
pub use self::scanner::{Scanner, Secret};
pub use self::stream::MaskingStream;
use super::lazy_pattern::{Hint, LazyPattern, starts_with_run};
use super::mask::{Found, edit_texts, replace};

/// Prefixes such as `sk-` are common in ordinary text. In a token, at least 20 characters follow.
const LONG_RUN: Hint = |_, after| starts_with_run(after, 20);

static PATTERNS: [(&str, LazyPattern); 18] = [
    (
        "github-token",
        LazyPattern::new(
            &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
            r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,}",
        ),
    ),
    (
        "gitlab-token",
        LazyPattern::new(&["glpat-"], r"glpat-[\w.-]{20,}"),
    ),
    (
        "aws-key-id",
        LazyPattern::new(&["AKIA", "ASIA"], r"\bA[KS]IA[A-Z0-9]{16}\b"),
    ),
    (
        "aws-secret",
        LazyPattern::new(
            &["secret_access_key", "SECRET_ACCESS_KEY", "SecretAccessKey"],
            r#"(?i)secret_?access_?key["' ]*[=:]["' ]*([A-Za-z0-9/+]{40})"#,
        ),
    ),
    (
        "api-key",
        LazyPattern::hinted(
            &["sk-"],
            LONG_RUN,
            r"\bsk-(?:ant-|proj-|svcacct-|or-)[\w-]{24,}|\bsk-[A-Za-z0-9]{32,}",
        ),
    ),
    (
        "stripe-key",
        LazyPattern::new(
            &["k_live_", "k_test_", "whsec_"],
            r"\b(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{20,}",
        ),
    ),
    (
        "slack-token",
        LazyPattern::new(
            &["xox", "hooks.slack.com"],
            r"\bxox[abeprs]-[A-Za-z0-9-]{16,}|hooks\.slack\.com/services/[A-Za-z0-9/]{30,}",
        ),
    ),
    (
        "google-key",
        LazyPattern::new(&["AIza", "ya29."], r"\bAIza[\w-]{35}|\bya29\.[\w-]{40,}"),
    ),
    (
        "npm-token",
        LazyPattern::hinted(&["npm_"], LONG_RUN, r"\bnpm_[A-Za-z0-9]{36}\b"),
    ),
    (
        "pypi-token",
        LazyPattern::new(&["pypi-AgE"], r"pypi-AgE[\w-]{40,}"),
    ),
    (
        "hugging-face-token",
        LazyPattern::hinted(&["hf_"], LONG_RUN, r"\bhf_[A-Za-z0-9]{34,}\b"),
    ),
    (
        "sendgrid-key",
        LazyPattern::hinted(&["SG."], LONG_RUN, r"\bSG\.[\w-]{20,}\.[\w-]{30,}"),
    ),
    (
        "vault-token",
        LazyPattern::new(
            &["hvs.", "dop_v1_"],
            r"\bhvs\.[\w-]{24,}|\bdop_v1_[a-f0-9]{64}",
        ),
    ),
    (
        "jwt",
        LazyPattern::new(&["eyJ"], r"\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{16,}"),
    ),
    (
        "private-key",
        LazyPattern::new(
            &["PRIVATE KEY"],
            r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:\\[nr]|[^-]|-[A-Za-z0-9]){0,160}?[A-Za-z0-9+/]{16}.*?(?:-----END [A-Z ]*-----|\z)",
        ),
    ),
    (
        "password",
        LazyPattern::hinted(
            &["://"],
            has_login,
            r#"://[^\s/:@"']*:([^\s/@"'$<{*\[]{4,})@"#,
        ),
    ),
    (
        "bearer-token",
        LazyPattern::hinted(
            &["earer ", "Basic "],
            LONG_RUN,
            r"(?:[Bb]earer|: Basic) ([A-Za-z0-9._~+/-]{24,}=*)",
        ),
    ),
    (
        "assigned-secret",
        LazyPattern::hinted(
            &["TOKEN", "SECRET", "PASSWORD", "API_KEY"],
            is_assigned,
            r#"\b[A-Z0-9_]*(?:TOKEN|SECRET|PASSWORD|API_KEY)(?:_KEY)?(?:=["']?|["']? ?[=:] ?["'])([\w+/=!@#$%^&*()-]{20,})"#,
        ),
    ),
];

/// Anything that is given as a password or a token, whatever its form. It is too loose to stop a call, and right for a preview.
/// It ends at a shell's operators, so that it hides no command from a reviewer.
static LABELLED: LazyPattern = LazyPattern::new(
    &[
        "oken",
        "OKEN",
        "ecret",
        "ECRET",
        "assw",
        "ASSW",
        "key",
        "Key",
        "KEY",
        "uthorization",
        "-u ",
        "--user ",
    ],
    r#"(?i)(?:(?:token|secret|passw(?:or)?d|[_?&-]key|apikey)["']?\s?[=:]\s?|--[\w-]*(?:token|secret|password|api-key) |authorization: (?:\w+ )?|(?:-u|--user) ["']?\w+:)["']?([^\s"'&;|`$\[][^\s"'&;|`]{3,})"#,
);

fn has_login(_: &[u8], after_scheme: &[u8]) -> bool {
    after_scheme
        .iter()
        .take_while(|byte| **byte != b'/' && !byte.is_ascii_whitespace())
        .any(|byte| *byte == b'@')
}

fn is_assigned(_: &[u8], after_name: &[u8]) -> bool {
    let rest = after_name.strip_prefix(b"_KEY").unwrap_or(after_name);
    let joint = rest
        .iter()
        .take_while(|byte| b"\"' =:".contains(byte))
        .count();
    rest[..joint].iter().any(|byte| b"=:".contains(byte)) && starts_with_run(&rest[joint..], 16)
}

/// The part of a match that is a secret. Documentation, tests and code are full of placeholders and names, and masking
/// those would only break the edits that quote them.
fn secret_in(label: &str, text: &str, found: Range<usize>) -> Option<Range<usize>> {
    let matched = &text[found.clone()];
    // Some generators draw on punctuation. In a value that does not look random, punctuation ends it.
    let length = if label == "assigned-secret" && !looks_random(matched) {
        plain_value_length(&text[..found.start], matched)?
    } else {
        matched.len()
    };
    (!is_placeholder(label, &matched[..length])).then_some(found.start..found.start + length)
}

/// The length of a value up to its first punctuation, if that is long and is assigned as in `NAME=value`.
fn plain_value_length(before: &str, value: &str) -> Option<usize> {
    let name = before.trim_end_matches(['"', '\'']).strip_suffix('=')?;
    let is_punctuation = |c: char| !c.is_ascii_alphanumeric() && !"+/_=-".contains(c);
    let length = value.find(is_punctuation).unwrap_or(value.len());
    (!name.ends_with(' ') && length >= 20).then_some(length)
}

/// Whether digits are strewn all through it, as in no name and no expression.
fn looks_random(text: &str) -> bool {
    text.split(|c: char| !c.is_ascii_digit())
        .filter(|digits| !digits.is_empty())
        .count()
        >= 3
}

fn is_placeholder(label: &str, text: &str) -> bool {
    const STOCK_PASSWORDS: [&str; 11] = [
        "password", "pass", "passwd", "secret", "postgres", "root", "test", "changeme", "guest",
        "admin", "token",
    ];
    let lower = text.to_ascii_lowercase();
    let has_digit = text.contains(|c: char| c.is_ascii_digit());
    match label {
        "private-key" => false,
        "assigned-secret" | "bearer-token" if !has_digit => true,
        "password" if STOCK_PASSWORDS.contains(&lower.as_str()) => true,
        _ => {
            lower.contains("xxxxxxxx")
                || lower.contains("your") && text.contains(['_', '-']) && !has_digit
        }
    }
}

pub(super) fn find(text: &str) -> Vec<Found> {
    const MIN_SECRET_BYTES: usize = 12;
    let mut found = Vec::new();
    if text.len() < MIN_SECRET_BYTES {
        return found;
    }
    for (label, pattern) in &PATTERNS {
        for range in pattern.find(text) {
            if let Some(secret) = secret_in(label, text, range) {
                found.push((secret, *label));
            }
        }
    }
    found
}

/// Whether a text holds a credential.
pub fn has_secret(text: &str) -> bool {
    !find(text).is_empty()
}

/// A text for a person or a record, with credentials masked, and anything that is labelled as one.
pub fn mask_secrets(text: &str) -> String {
    let mut found = find(text);
    // A path or a URI often holds a word such as `key`, and nothing that could assign to it.
    if text.contains(['=', ' ']) || text.contains("\":") {
        found.extend(
            LABELLED
                .find(text)
                .into_iter()
                .map(|range| (range, "secret")),
        );
    }
    replace(text, found)
}

/// A value with each of its strings and keys masked as by [`mask_secrets`].
pub fn masked_value(value: &Value) -> Value {
    let mut masked = value.clone();
    edit_texts(&mut masked, &|text| Some(mask_secrets(text)));
    masked
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(text: &str) -> String {
        replace(text, find(text))
    }

    #[test]
    fn a_key_with_punctuation_is_masked_whole_however_it_is_assigned() {
        for key in [
            "django-insecure-k3(^b+o0ox1hdx(+gksu6m65(m^35f*p+#+5l58)q",
            "$x8!mq@4v&t)w2#e_z9=r-7u%a1*c(5n^p3+d6hj0gs",
        ] {
            for line in [
                "SECRET_KEY={}",
                "SECRET_KEY='{}'",
                "SECRET_KEY = '{}'",
                "  \"SECRET_KEY\": \"{}\",",
            ] {
                assert_eq!(
                    masked(&line.replace("{}", key)),
                    line.replace("{}", "[masked:assigned-secret]")
                );
            }
        }
    }

    #[test]
    fn code_about_secrets_is_left_alone() {
        for line in [
            "SECRET_KEY=$(openssl_rand_base64_from_vault)",
            "API_TOKEN=${{ secrets.DEPLOY_TOKEN_V2 }}",
            "SECRET_KEY = os.environ.get('DJANGO_SECRET_KEY_V2')",
            "client(API_KEY=load_key_from_keyring(profile_v2))",
            "ACCESS_TOKEN = 'oauth2_access_token_header'",
            "CSRF_TOKEN: \"application/x-csrf-token-v1\"",
        ] {
            assert_eq!(masked(line), line);
        }
    }

    #[test]
    fn a_hint_rules_out_no_secret() {
        let tail = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8";
        for (start, end) in [
            ("task-list sk-", ""),
            ("npm_config npm_", ""),
            ("hf_hub hf_", ""),
            ("Basic auth, Bearer ", ""),
            ("https://example.org/@me and redis://:", "@db"),
            ("TOKEN is API_TOKEN=", "&x"),
        ] {
            let text = masked(&format!("{start}{tail}{end}"));
            assert!(text.contains("[masked:") && !text.contains(tail), "{text}");
        }
    }
}
