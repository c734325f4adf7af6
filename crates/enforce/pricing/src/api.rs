//! The providers' protocols, and the billable calls in each.

use outlay_core_types::Keyword;

/// A wire protocol, whoever serves it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Provider {
    /// OpenAI, or a server that speaks its protocol.
    OpenAi,
    /// Anthropic.
    Anthropic,
}

impl Keyword for Provider {
    const ALL: &'static [Self] = &[Self::OpenAi, Self::Anthropic];

    fn as_str(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::Anthropic => "anthropic",
        }
    }
}

/// A kind of call that can be priced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Api {
    /// OpenAI's chat completions.
    Chat,
    /// OpenAI's responses.
    Responses,
    /// OpenAI's embeddings.
    Embeddings,
    /// Anthropic's messages.
    Messages,
}

impl Api {
    /// Every route that can be priced.
    pub const ALL: &'static [Self] =
        &[Self::Chat, Self::Responses, Self::Embeddings, Self::Messages];

    /// The provider that serves it.
    pub fn provider(self) -> Provider {
        if self == Self::Messages { Provider::Anthropic } else { Provider::OpenAi }
    }

    /// What the provider's SDK adds to its base URL.
    pub fn path(self) -> &'static str {
        match self {
            Self::Chat => "/chat/completions",
            Self::Responses => "/responses",
            Self::Embeddings => "/embeddings",
            Self::Messages => "/v1/messages",
        }
    }

    /// The `tool` of the action, for rules and capabilities.
    pub fn tool(self) -> &'static str {
        match self {
            Self::Chat => "openai.chat",
            Self::Responses => "openai.responses",
            Self::Embeddings => "openai.embeddings",
            Self::Messages => "anthropic.messages",
        }
    }

    /// The fields that cap a call's output, the preferred one first.
    pub(crate) fn output_caps(self) -> &'static [&'static str] {
        match self {
            Self::Chat => &["max_completion_tokens", "max_tokens"],
            Self::Responses => &["max_output_tokens"],
            Self::Embeddings => &[],
            Self::Messages => &["max_tokens"],
        }
    }
}
