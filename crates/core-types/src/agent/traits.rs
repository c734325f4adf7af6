//! What an agent loop needs from a model, from tools, from a policy and from onlookers.

use super::{Directive, Effect, Message, ModelResponse, ToolBinding, ToolCall, ToolResult};
use super::{ToolSpec, Usage};
use crate::Action;
use alloc::boxed::Box;

/// Why a provider, a capability or a policy could not answer. It never means "go ahead".
pub type Failure = Box<dyn core::error::Error + Send + Sync>;

/// A model.
pub trait LlmProvider {
    /// The most tokens and money that [`LlmProvider::complete`] can use on this input.
    fn at_most(&self, messages: &[Message], tools: &[ToolSpec]) -> Usage;

    fn complete(
        &mut self,
        messages: &[Message],
        tools: &[ToolSpec],
    ) -> Result<ModelResponse, Failure>;
}

/// Related tools, and the knowledge of what each call to them would do.
pub trait Capability {
    fn name(&self) -> &str;

    fn tools(&self) -> alloc::vec::Vec<ToolBinding<'_>>;

    /// What the call would do, told without doing it.
    fn describe(&self, call: &ToolCall) -> Result<Action, Failure>;
}

/// Decides what becomes of a proposed action.
pub trait Policy {
    /// `id` names the proposal. Asked again with the same one, a policy says how it stands now,
    /// which is how a paused run learns that a person has answered.
    fn decide(&self, id: &str, action: &Action) -> Result<Directive, Failure>;
}

/// Watches a run. It sees everything and can change nothing.
pub trait Middleware {
    fn on_event(&mut self, event: &RunEvent<'_>);
}

impl<F: FnMut(&RunEvent<'_>)> Middleware for F {
    fn on_event(&mut self, event: &RunEvent<'_>) {
        self(event);
    }
}

/// A step of a run.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum RunEvent<'a> {
    Responded(&'a ModelResponse),
    Decided { id: &'a str, action: &'a Action, directive: &'a Directive },
    Effected(&'a Effect),
    Answered(&'a ToolResult),
}
