//! What a way in tells the gate about itself.

use crate::{Limit, Limits, Objection};
use outlay_core_types::{Constraints, Digest, Json, Name};
use outlay_protocol::effects::Begin;

/// The constraints that the ledger enforces itself, for every runner.
const KEPT_BY_THE_LEDGER: [&str; 2] = ["audit_required", "rate_limit"];

/// Whoever will carry an action out. It lists the constraints that it can enforce, and any other
/// refuses the action, so a constraint that is added later fails closed everywhere.
#[derive(Clone, Debug)]
pub struct Runner {
    name: &'static str,
    enforced: Vec<Limit>,
    payload_bytes: usize,
    intent_key: Option<Digest>,
    attempt: Option<Name>,
    pub(crate) objection: Option<Objection>,
    pub(crate) is_one_off: bool,
}

impl Runner {
    /// A runner that enforces no limit. Refusals call it by `name`, such as "the proxy".
    pub fn new(name: &'static str) -> Self {
        Self {
            name,
            enforced: Vec::new(),
            payload_bytes: 0,
            intent_key: None,
            attempt: None,
            objection: None,
            is_one_off: false,
        }
    }

    /// Promises to keep these kinds of limit, whose values [`crate::Running::limits`] gives.
    #[must_use]
    pub fn enforcing(self, limits: &[Limit]) -> Self {
        Self { enforced: limits.into(), ..self }
    }

    /// Says how many bytes it will send, so that the gate checks them against `max_size_mb`.
    #[must_use]
    pub fn sending(self, payload_bytes: usize) -> Self {
        Self { payload_bytes, ..self }
    }

    /// Gives the runner's own reason, if it has one, for not running what the policy allows.
    #[must_use]
    pub fn objecting(self, why: Option<String>) -> Self {
        Self { objection: why.map(Objection::Runner), ..self }
    }

    /// Of all the actions with one key, at most one has an effect.
    #[must_use]
    pub fn with_intent_key(self, intent_key: Option<Digest>) -> Self {
        Self { intent_key, ..self }
    }

    /// Gives the attempt an id of the caller's own.
    #[must_use]
    pub fn with_attempt_id(self, attempt: Option<Name>) -> Self {
        Self { attempt, ..self }
    }

    /// Says that the action's id is new, and that nobody will send it again. If the action cannot
    /// start now, the gate frees its hold rather than keep it for a second try.
    #[must_use]
    pub fn one_off(self) -> Self {
        Self { is_one_off: true, ..self }
    }

    /// Why this runner may not run an action that has these constraints.
    pub fn objection_to(&self, constraints: &Constraints) -> Option<Objection> {
        let is_kept = |name: &str| {
            KEPT_BY_THE_LEDGER.contains(&name)
                || self.enforced.iter().any(|limit| limit.constraint() == name)
        };
        // They are read by name, so that this function need not know them all.
        let set = Json::from(constraints);
        let mut names = set.as_object().into_iter().flat_map(|members| members.keys());
        if let Some(name) = names.find(|name| !is_kept(name)) {
            return Some(Objection::Unenforceable {
                runner: self.name,
                constraint: Name::new(name),
            });
        }
        let limits = Limits::from(constraints);
        (limits.admits_nothing())
            .or_else(|| limits.too_large(self.payload_bytes))
            .or_else(|| {
                (constraints.rate_limit == Some(0)).then_some(Objection::Zero("rate_limit"))
            })
            .or_else(|| self.objection.clone())
    }

    pub(crate) fn begin(&self, id: &str, objection: Option<&Objection>) -> Begin {
        let mut begin = Begin::new(id);
        begin.attempt.clone_from(&self.attempt);
        begin.intent_key = self.intent_key;
        begin.objection = objection.map(Objection::to_string);
        begin
    }
}
