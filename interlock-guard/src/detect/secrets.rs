//! Credentials with a recognisable form. A bare random string is not one.

use serde_json::Value;

use super::{Found, LazyPattern, edit_strings, replace};

static PATTERNS: [(&str, LazyPattern); 18] = [
    (
        "github-token",
        LazyPattern::new(
            &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
            r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,}",
        ),
    ),
    ("gitlab-token", LazyPattern::new(&["glpat-"], r"glpat-[\w.-]{20,}")),
    ("aws-key-id", LazyPattern::new(&["AKIA", "ASIA"], r"\bA[KS]IA[A-Z0-9]{16}\b")),
    (
        "aws-secret",
        LazyPattern::new(
            &["secret_access_key", "SECRET_ACCESS_KEY", "SecretAccessKey"],
            r#"(?i)secret_?access_?key["' ]*[=:]["' ]*([A-Za-z0-9/+]{40})"#,
        ),
    ),
    ("api-key", LazyPattern::new(&["sk-"], r"\bsk-(?:ant-|proj-|svcacct-|or-)[\w-]{24,}|\bsk-[A-Za-z0-9]{32,}")),
    (
        "stripe-key",
        LazyPattern::new(&["k_live_", "k_test_", "whsec_"], r"\b(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{20,}"),
    ),
    (
        "slack-token",
        LazyPattern::new(
            &["xox", "hooks.slack.com"],
            r"\bxox[abeprs]-[A-Za-z0-9-]{16,}|hooks\.slack\.com/services/[A-Za-z0-9/]{30,}",
        ),
    ),
    ("google-key", LazyPattern::new(&["AIza", "ya29."], r"\bAIza[\w-]{35}|\bya29\.[\w-]{40,}")),
    ("npm-token", LazyPattern::new(&["npm_"], r"\bnpm_[A-Za-z0-9]{36}\b")),
    ("pypi-token", LazyPattern::new(&["pypi-AgE"], r"pypi-AgE[\w-]{40,}")),
    ("hugging-face-token", LazyPattern::new(&["hf_"], r"\bhf_[A-Za-z0-9]{34,}\b")),
    ("sendgrid-key", LazyPattern::new(&["SG."], r"\bSG\.[\w-]{20,}\.[\w-]{30,}")),
    ("vault-token", LazyPattern::new(&["hvs.", "dop_v1_"], r"\bhvs\.[\w-]{24,}|\bdop_v1_[a-f0-9]{64}")),
    ("jwt", LazyPattern::new(&["eyJ"], r"\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{16,}")),
    (
        "private-key",
        LazyPattern::new(
            &["PRIVATE KEY"],
            r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:\\[nr]|[^-]|-[A-Za-z0-9]){0,160}?[A-Za-z0-9+/]{16}.*?(?:-----END [A-Z ]*-----|\z)",
        ),
    ),
    ("password", LazyPattern::new(&["@"], r#"://[^\s/:@"']*:([^\s/@"'$<{*\[]{4,})@"#)),
    ("bearer-token", LazyPattern::new(&["earer ", "Basic "], r"(?:[Bb]earer|: Basic) ([A-Za-z0-9._~+/-]{24,}=*)")),
    (
        "assigned-secret",
        LazyPattern::new(
            &["TOKEN", "SECRET", "PASSWORD", "API_KEY"],
            r#"\b[A-Z0-9_]*(?:TOKEN|SECRET|PASSWORD|API_KEY)(?:_KEY)?=["']?([A-Za-z0-9+/_=-]{20,})"#,
        ),
    ),
];

/// Anything that is given as a password or a token, whatever its form. It is too loose to stop a call, and right for a preview.
/// It ends at a shell's operators, so that it hides no command from a reviewer.
static LABELLED: LazyPattern = LazyPattern::new(
    &["oken", "OKEN", "ecret", "ECRET", "assw", "ASSW", "key", "Key", "KEY", "uthorization", "-u ", "--user "],
    r#"(?i)(?:(?:token|secret|passw(?:or)?d|[_?&-]key|apikey)["']?\s?[=:]\s?|--[\w-]*(?:token|secret|password|api-key) |authorization: (?:\w+ )?|(?:-u|--user) ["']?\w+:)["']?([^\s"'&;|`$\[][^\s"'&;|`]{3,})"#,
);

/// Documentation and tests are full of stand-ins, and masking those would only break the edits that quote them.
fn is_placeholder(label: &str, text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    let is_wordy = matches!(label, "assigned-secret" | "bearer-token") && !text.contains(|c: char| c.is_ascii_digit());
    let is_stock = label == "password"
        && ["password", "pass", "passwd", "secret", "postgres", "root", "test", "changeme", "guest", "admin", "token"]
            .contains(&lower.as_str());
    is_wordy
        || is_stock
        || label != "private-key"
            && (lower.contains("your") && text.contains(['_', '-']) && !text.contains(|c: char| c.is_ascii_digit())
                || lower.contains("xxxxxxxx"))
}

pub(super) fn find(text: &str) -> Vec<Found> {
    // An `@` is common, and a URL with one is not.
    let candidates =
        PATTERNS.iter().filter(|(label, _)| text.len() >= 12 && (*label != "password" || text.contains("://")));
    let found = candidates.flat_map(|(label, pattern)| pattern.find(text).map(|range| (range, *label)));
    found.filter(|(range, label)| !is_placeholder(label, &text[range.clone()])).collect()
}

/// Whether a text holds a credential.
pub fn has_secret(text: &str) -> bool {
    !find(text).is_empty()
}

/// A text for a person or a record, with credentials masked, and anything that is labelled as one.
pub fn mask_secrets(text: &str) -> String {
    let labelled = Some(text)
        .filter(|text| text.contains(['=', ' ']) || text.contains("\":"))
        .into_iter()
        .flat_map(|text| LABELLED.find(text));
    replace(text, find(text).into_iter().chain(labelled.map(|range| (range, "secret"))).collect())
}

/// A value with each of its strings masked as by [`mask_secrets`].
pub fn masked_value(value: &Value) -> Value {
    let mut masked = value.clone();
    edit_strings(&mut masked, &mut |text| *text = mask_secrets(text));
    masked
}
