//! What the gateway tells its server of each call, for logs, metrics and traces.

use outlay_core_types::Name;
use outlay_pricing::{Bill, Charge};
use std::time::SystemTime;

/// Whoever is told what the gateway does.
pub trait Watcher: Send + Sync {
    /// A billable call has been refused, or has ended.
    fn ended(&self, report: &Report);

    /// A hold could not be closed.
    fn warn(&self, message: &str);
}

/// One billable call. Nothing of its prompt or its answer is here.
#[derive(Clone, Debug)]
pub struct Report {
    /// The provider's name.
    pub provider: Name,
    /// The kind of call, such as `openai.chat`.
    pub tool: &'static str,
    /// The model that was asked for, if the request could be read.
    pub model: Option<String>,
    /// The caller.
    pub agent: Option<Name>,
    /// The caller's session.
    pub run: Option<Name>,
    /// The action's id, if it came that far.
    pub id: Option<Name>,
    /// [`Report::OK`], `provider_error`, or the code of our own error.
    pub result: &'static str,
    /// Our own error's message.
    pub reason: Option<String>,
    /// The cap on output, if it was lowered.
    pub lowered_to: Option<u64>,
    /// What it came to.
    pub bill: Bill,
    /// When its request began to arrive.
    pub began: SystemTime,
    /// The caller's W3C `traceparent` header.
    pub trace_parent: Option<String>,
}

impl Report {
    /// The result of a call that the provider answered.
    pub const OK: &'static str = "ok";
    pub(crate) const PROVIDER_ERROR: &'static str = "provider_error";

    pub(crate) fn new(provider: &Name, tool: &'static str, began: SystemTime) -> Self {
        Self {
            provider: provider.clone(),
            tool,
            model: None,
            agent: None,
            run: None,
            id: None,
            result: Self::OK,
            reason: None,
            lowered_to: None,
            bill: Charge::Nothing.into(),
            began,
            trace_parent: None,
        }
    }
}
