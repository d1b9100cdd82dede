//! The services that agents get their models from, and the variables that hold the keys.

/// One model service.
#[derive(Debug)]
pub struct ModelService {
    /// The variables that may hold its key.
    pub keys: &'static [&'static str],
    /// The variable whose URL takes the place of `hosts`.
    pub url_variable: Option<&'static str>,
    /// Where the key goes.
    pub hosts: &'static [&'static str],
}

/// GitHub Copilot's hosts, which take a token of GitHub's.
pub const COPILOT_HOSTS: &[&str] = &[
    "api.githubcopilot.com",
    "api.individual.githubcopilot.com",
    "api.business.githubcopilot.com",
    "api.enterprise.githubcopilot.com",
];

/// Each service whose key travels in a header.
pub const MODEL_SERVICES: &[ModelService] = &[
    ModelService {
        keys: &[
            "ANTHROPIC_API_KEY",
            "ANTHROPIC_AUTH_TOKEN",
            "CLAUDE_CODE_OAUTH_TOKEN",
        ],
        url_variable: Some("ANTHROPIC_BASE_URL"),
        hosts: &["api.anthropic.com"],
    },
    ModelService {
        keys: &["OPENAI_API_KEY", "CODEX_API_KEY"],
        url_variable: Some("OPENAI_BASE_URL"),
        hosts: &["api.openai.com"],
    },
    ModelService {
        keys: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        url_variable: Some("GOOGLE_GEMINI_BASE_URL"),
        hosts: &["generativelanguage.googleapis.com"],
    },
    ModelService {
        keys: &["DASHSCOPE_API_KEY"],
        url_variable: None,
        hosts: &["dashscope.aliyuncs.com", "dashscope-intl.aliyuncs.com"],
    },
    ModelService {
        keys: &["OPENROUTER_API_KEY"],
        url_variable: None,
        hosts: &["openrouter.ai"],
    },
    ModelService {
        keys: &["OPENCODE_API_KEY"],
        url_variable: None,
        hosts: &["opencode.ai"],
    },
    ModelService {
        keys: &["CURSOR_API_KEY"],
        url_variable: None,
        hosts: &["api2.cursor.sh"],
    },
    ModelService {
        keys: &["COPILOT_PROVIDER_API_KEY"],
        url_variable: Some("COPILOT_PROVIDER_BASE_URL"),
        hosts: &[],
    },
];
