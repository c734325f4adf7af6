//! What the hook writes to the host.

use crate::event::EVENT_NAME;
use outlay::Json;

/// The hook's answer about one call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Answer {
    /// No objection: the host's own permissions apply.
    Silent,
    /// `input` replaces the call's, after a rewrite.
    Allow {
        /// What the host shows.
        reason: String,
        /// The tool's arguments, if a rule rewrote them.
        input: Option<Json>,
    },
    /// The host asks its user.
    Ask {
        /// What the host shows.
        reason: String,
        /// The tool's arguments, if a rule rewrote them.
        input: Option<Json>,
    },
    /// The tool does not run.
    Deny {
        /// What the host shows.
        reason: String,
    },
}

impl Answer {
    /// What goes to standard output, if anything.
    pub fn to_json(&self) -> Option<Json> {
        let (decision, reason, input) = match self {
            Self::Silent => return None,
            Self::Allow { reason, input } => ("allow", reason, input),
            Self::Ask { reason, input } => ("ask", reason, input),
            Self::Deny { reason } => ("deny", reason, &None),
        };
        let output = [
            ("hookEventName", EVENT_NAME.into()),
            ("permissionDecision", decision.into()),
            ("permissionDecisionReason", format!("outlay: {reason}").into()),
        ];
        let input = input.clone().map(|input| ("updatedInput", input));
        Some(Json::object([("hookSpecificOutput", Json::object(output.into_iter().chain(input)))]))
    }
}
