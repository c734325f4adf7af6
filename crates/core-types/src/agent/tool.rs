//! Tools: what a model is shown, what runs, and what that leaves behind.

use super::ToolCall;
use crate::{Action, Duration, Json, Risk, Timestamp};
use alloc::{boxed::Box, string::String};
use core::fmt;

/// The part of a tool that a model is shown.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolSpec {
    /// The name that a model calls it by.
    pub name: String,
    /// What the model is told that it does.
    pub description: String,
    /// A JSON Schema for the arguments.
    pub parameters: Json,
    /// The capability that it belongs to.
    pub capability: Option<String>,
    /// How consequential a call is.
    pub risk: Option<Risk>,
}

impl ToolSpec {
    /// A tool whose arguments follow the JSON Schema `parameters`.
    pub fn new(name: &str, description: &str, parameters: Json) -> Self {
        Self { name: name.into(), description: description.into(), parameters, ..Self::default() }
    }

    /// States how consequential it is.
    #[must_use]
    pub fn risk(self, risk: Risk) -> Self {
        Self { risk: Some(risk), ..self }
    }
}

/// A [`ToolSpec`] with the function that runs it.
pub struct ToolBinding<'a> {
    spec: ToolSpec,
    function: Box<dyn Fn(&ToolCall) -> ToolResult + 'a>,
}

impl<'a> ToolBinding<'a> {
    /// Joins a tool's description to the function that runs it.
    pub fn new(spec: ToolSpec, function: impl Fn(&ToolCall) -> ToolResult + 'a) -> Self {
        Self { spec, function: Box::new(function) }
    }

    /// The tool's description.
    pub fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    /// Runs the tool. A call that names another tool fails, and runs nothing.
    pub fn call(&self, call: &ToolCall) -> ToolResult {
        if call.name != self.spec.name {
            return ToolResult::failed(call, format_args!("there is no tool {:?}", call.name));
        }
        (self.function)(call)
    }
}

impl fmt::Debug for ToolBinding<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolBinding").field("spec", &self.spec).finish_non_exhaustive()
    }
}

/// The outcome of one [`ToolCall`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolResult {
    /// The call that it answers.
    pub call_id: String,
    /// What the model reads.
    pub content: String,
    /// Set when the tool failed, whatever the content says.
    pub error: Option<String>,
    /// How long the tool ran.
    pub duration: Option<Duration>,
}

impl ToolResult {
    /// The answer of a tool that worked.
    pub fn succeeded(call: &ToolCall, content: impl fmt::Display) -> Self {
        let content = alloc::format!("{content}");
        Self { call_id: call.id.clone(), content, error: None, duration: None }
    }

    /// The answer of a tool that failed.
    pub fn failed(call: &ToolCall, error: impl fmt::Display) -> Self {
        let result = Self::succeeded(call, format_args!("Error: {error}"));
        Self { error: Some(alloc::format!("{error}")), ..result }
    }

    /// Whether the tool worked.
    pub fn is_ok(&self) -> bool {
        self.error.is_none()
    }
}

/// An action that was carried out.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Effect {
    /// The action that ran.
    pub action: Action,
    /// What came of it.
    pub result: String,
    /// What undoes it, if anything does.
    pub undo_token: Option<String>,
    /// When it ran.
    pub at: Option<Timestamp>,
}

impl Effect {
    /// An effect with no way to undo it.
    pub fn new(action: Action, result: &str) -> Self {
        Self { action, result: result.into(), undo_token: None, at: None }
    }

    /// Whether it has a token that undoes it.
    pub fn is_reversible(&self) -> bool {
        self.undo_token.is_some()
    }
}
