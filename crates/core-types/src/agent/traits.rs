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

    /// Asks the model for its next turn.
    fn complete(
        &mut self,
        messages: &[Message],
        tools: &[ToolSpec],
    ) -> Result<ModelResponse, Failure>;
}

/// Related tools, and the knowledge of what each call to them would do.
pub trait Capability {
    /// The capability's name.
    fn name(&self) -> &str;

    /// The tools that it offers.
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
    /// Called at each step of a run.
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
    /// The model answered.
    Responded(&'a ModelResponse),
    /// An action was decided.
    Decided {
        /// The action's id.
        id: &'a str,
        /// The action.
        action: &'a Action,
        /// What is to be done with it.
        directive: &'a Directive,
    },
    /// An action changed the world.
    Effected(&'a Effect),
    /// A tool's result goes back to the model.
    Answered(&'a ToolResult),
}
