//! How the well-known providers differ, each by its own documentation or SDK.

use crate::Protocol;
use outlay_core_types::Keyword;

const BOTH_CAPS: &[&str] = &["max_completion_tokens", "max_tokens"];
const OLD_CAP: &[&str] = &["max_tokens"];

/// How a server treats the parts of OpenAI's protocol that servers disagree on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Habits {
    /// Whether these come from its documentation, and are not what suits any server.
    pub(crate) is_known: bool,
    /// The fields of a chat request that are sure to cap its output.
    pub(crate) caps_read: &'static [&'static str],
    /// The fields in which we write a cap when the request has none of those.
    pub(crate) caps_sent: &'static [&'static str],
    /// Whether a stream reports usage only when `stream_options` asks for it.
    pub(crate) needs_usage_option: bool,
    /// Whether `usage.cost` is what it bills.
    pub(crate) reports_cost: bool,
}

impl Habits {
    /// Some servers read only the old cap, and OpenAI's reasoning models take only the new one.
    pub(crate) const UNKNOWN: Self =
        Self { is_known: false, caps_read: OLD_CAP, caps_sent: BOTH_CAPS, ..Self::OPENAI };
    const OPENAI: Self = Self {
        is_known: true,
        caps_read: BOTH_CAPS,
        caps_sent: &["max_completion_tokens"],
        needs_usage_option: true,
        reports_cost: false,
    };
    const OLD_CAP_ONLY: Self = Self { caps_read: OLD_CAP, caps_sent: OLD_CAP, ..Self::OPENAI };
}

/// A well-known provider.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Preset {
    name: &'static str,
    pub(crate) protocol: Protocol,
    /// Its base URL, if that is the same for everybody.
    pub(crate) upstream: Option<&'static str>,
    /// Its id among the built-in prices.
    pub(crate) listed_as: Option<&'static str>,
    pub(crate) habits: Habits,
}

impl Preset {
    const fn hosted(name: &'static str, upstream: &'static str, habits: Habits) -> Self {
        Self {
            name,
            protocol: Protocol::OPENAI,
            upstream: Some(upstream),
            listed_as: Some(name),
            habits,
        }
    }

    /// The provider whose own host a URL names.
    pub(crate) fn at(url: &str) -> Option<Self> {
        let host =
            |url: &str| Some(url.strip_prefix("https://")?.split('/').next()?.to_ascii_lowercase());
        let named = host(url)?;
        Self::ALL
            .iter()
            .copied()
            .find(|preset| preset.upstream.and_then(host).as_ref() == Some(&named))
    }
}

impl Keyword for Preset {
    const ALL: &'static [Self] = &[
        Self::hosted("openai", "https://api.openai.com/v1", Habits::OPENAI),
        Self {
            protocol: Protocol::ANTHROPIC,
            ..Self::hosted("anthropic", "https://api.anthropic.com", Habits::OPENAI)
        },
        Self {
            protocol: Protocol::GEMINI,
            listed_as: Some("google"),
            ..Self::hosted("gemini", "https://generativelanguage.googleapis.com", Habits::UNKNOWN)
        },
        Self {
            protocol: Protocol::AZURE,
            upstream: None,
            ..Self::hosted("azure", "", Habits::OPENAI)
        },
        Self::hosted(
            "openrouter",
            "https://openrouter.ai/api/v1",
            Habits { needs_usage_option: false, reports_cost: true, ..Habits::OPENAI },
        ),
        Self::hosted("groq", "https://api.groq.com/openai/v1", Habits::OPENAI),
        Self::hosted("deepseek", "https://api.deepseek.com", Habits::OLD_CAP_ONLY),
        // Its requests have no `stream_options`, and its streams always end with their usage.
        Self::hosted(
            "mistral",
            "https://api.mistral.ai/v1",
            Habits { needs_usage_option: false, ..Habits::OLD_CAP_ONLY },
        ),
        Self {
            listed_as: None,
            ..Self::hosted("ollama", "http://127.0.0.1:11434/v1", Habits::OLD_CAP_ONLY)
        },
        Self {
            listed_as: None,
            ..Self::hosted("vllm", "http://127.0.0.1:8000/v1", Habits::OPENAI)
        },
    ];

    fn as_str(self) -> &'static str {
        self.name
    }
}
