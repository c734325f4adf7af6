//! The turns of a conversation.

use super::{
    Extra, RunStateError, ToolResult,
    members::{Members, joined},
};
use crate::{Amount, Json};
use alloc::{string::String, vec::Vec};

/// One turn, in the shape of OpenAI's chat messages.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// `system`, `user`, `assistant` or `tool`, though any word is kept.
    pub role: String,
    /// Text, or a provider's list of parts.
    pub content: Option<Json>,
    /// The tools that a model's turn asks for.
    pub tool_calls: Vec<ToolCall>,
    /// The call that a `tool` turn answers.
    pub tool_call_id: Option<String>,
    /// Fields that this version does not know, kept so that saving loses nothing.
    pub extra: Extra,
}

/// A model's request to run a tool.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolCall {
    /// The id that the tool's answer refers to.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments that the model wrote.
    pub arguments: Json,
    /// Fields that this version does not know, kept so that saving loses nothing.
    pub extra: Extra,
    /// In a message, `name` and `arguments` sit in a `function` that has members of its own.
    function_extra: Extra,
}

/// What one call to a model gave, and what it used.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModelResponse {
    /// What the model said.
    pub text: Option<String>,
    /// The tools that the model asks for.
    pub tool_calls: Vec<ToolCall>,
    /// Input and output together.
    pub tokens: u64,
    /// What the call cost.
    pub cost: Amount,
    /// The provider's own answer.
    pub raw: Json,
}

impl Message {
    /// A turn of plain text.
    pub fn new(role: &str, content: &str) -> Self {
        Self { role: role.into(), content: Some(content.into()), ..Self::default() }
    }

    /// The content, when it is plain text.
    pub fn text(&self) -> Option<&str> {
        self.content.as_ref()?.as_str()
    }

    pub(super) fn read(mut members: Members) -> Result<Self, RunStateError> {
        Ok(Self {
            role: members.text("role")?,
            content: members.take_unless_null("content"),
            tool_calls: members.list("tool_calls", ToolCall::read_in_message)?,
            tool_call_id: members.optional_text("tool_call_id")?,
            extra: members.rest(),
        })
    }
}

impl From<&Message> for Json {
    fn from(message: &Message) -> Self {
        let calls = &message.tool_calls;
        let calls =
            (!calls.is_empty()).then(|| Self::array(calls.iter().map(ToolCall::in_message)));
        let known = [
            ("role", Some(message.role.as_str().into())),
            ("content", message.content.clone()),
            ("tool_calls", calls),
            ("tool_call_id", message.tool_call_id.as_deref().map(Into::into)),
        ];
        joined(&message.extra, known.into_iter().filter_map(|(key, value)| Some((key, value?))))
    }
}

impl From<&ModelResponse> for Message {
    fn from(response: &ModelResponse) -> Self {
        Self {
            role: "assistant".into(),
            content: response.text.as_deref().map(Into::into),
            tool_calls: response.tool_calls.clone(),
            ..Self::default()
        }
    }
}

impl From<&ToolResult> for Message {
    fn from(result: &ToolResult) -> Self {
        Self { tool_call_id: Some(result.call_id.clone()), ..Self::new("tool", &result.content) }
    }
}

impl ToolCall {
    /// A call of the tool `name`.
    pub fn new(id: &str, name: &str, arguments: Json) -> Self {
        Self { id: id.into(), name: name.into(), arguments, ..Self::default() }
    }

    pub(super) fn read_pending(mut members: Members) -> Result<Self, RunStateError> {
        Ok(Self {
            id: members.text("id")?,
            name: members.text("name")?,
            arguments: read_arguments(&mut members),
            extra: members.rest(),
            function_extra: Extra::new(),
        })
    }

    pub(super) fn as_pending(&self) -> Json {
        let id = ("id", self.id.as_str().into());
        joined(&self.extra, [id].into_iter().chain(self.function()))
    }

    fn read_in_message(mut members: Members) -> Result<Self, RunStateError> {
        let mut function = members.object("function")?;
        let id = members.text("id")?;
        let mut extra = members.rest();
        extra.retain(|key, value| (key.as_str(), value.as_str()) != ("type", Some("function")));
        Ok(Self {
            id,
            name: function.text("name")?,
            arguments: read_arguments(&mut function),
            extra,
            function_extra: function.rest(),
        })
    }

    fn in_message(&self) -> Json {
        let known = [
            ("id", self.id.as_str().into()),
            ("type", self.extra.get("type").cloned().unwrap_or("function".into())),
            ("function", joined(&self.function_extra, self.function())),
        ];
        joined(&self.extra, known)
    }

    fn function(&self) -> [(&'static str, Json); 2] {
        [("name", self.name.as_str().into()), ("arguments", self.arguments.clone())]
    }
}

fn read_arguments(members: &mut Members) -> Json {
    members.take("arguments").unwrap_or(Json::Object(Extra::new()))
}

impl ModelResponse {
    /// A final answer.
    pub fn answer(text: &str) -> Self {
        Self { text: Some(text.into()), ..Self::default() }
    }

    /// A response that asks for these tools.
    pub fn calling(tool_calls: Vec<ToolCall>) -> Self {
        Self { tool_calls, ..Self::default() }
    }

    /// States what the call used.
    #[must_use]
    pub fn using(self, tokens: u64, cost: Amount) -> Self {
        Self { tokens, cost, ..self }
    }

    /// Whether it has text, and asks for no tool.
    pub fn is_final_answer(&self) -> bool {
        self.tool_calls.is_empty() && self.text.is_some()
    }
}
