//! The vocabulary of an agent loop: conversations, tools, effects, and runs that can be saved.
//!
//! An [`LlmProvider`] answers [`Message`]s with [`ToolCall`]s. A [`Capability`] describes each call
//! as an [`Action`](crate::Action), a [`Policy`] gives a [`Directive`] for it, and what runs leaves
//! a [`ToolResult`] and an [`Effect`]. A [`RunState`] holds it all, within its [`Budget`].

mod budget;
mod directive;
mod members;
mod message;
mod run;
mod spelling;
#[cfg(test)]
mod tests;
mod tool;
mod traits;

pub use budget::{Budget, Ceiling, Exceeded, Usage};
pub use directive::{Directive, RewriteError};
pub use members::{Extra, RunStateError};
pub use message::{Message, ModelResponse, ToolCall};
pub use run::{ArtifactRef, RunState, StepError};
pub use tool::{Effect, ToolBinding, ToolResult, ToolSpec};
pub use traits::{Capability, Failure, LlmProvider, Middleware, Policy, RunEvent};
