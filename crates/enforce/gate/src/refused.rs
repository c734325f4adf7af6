//! Why an action does not run, as values. Their sentences are made only where they are shown.

use outlay_core_types::{Json, Name};
use outlay_protocol::{ActionOutcome, Error, State};
use std::fmt;

/// An action that this caller must not run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Refused {
    /// Why not.
    pub reason: Reason,
    /// The action as it stands.
    pub outcome: ActionOutcome,
}

/// Why the gate did not let an action run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// It was rejected, denied, withdrawn or a dry run, or its review expired. The outcome says which.
    NotAllowed,
    /// An earlier caller has claimed it.
    Duplicate,
    /// It is allowed, but not in a way that the runner can carry out.
    Objection(Objection),
    /// Another action has made, or may have made, the effect with its intent key.
    IntentTaken {
        /// That action's id.
        owner: Name,
    },
    /// It is allowed, but may not start now: a freeze, a revocation, or `rate_limit`, for which the
    /// error has a `retry_at`.
    Stopped(Error),
}

/// What keeps a runner from carrying out an action that is allowed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Objection {
    /// The runner does not enforce a constraint that the policy sets.
    Unenforceable {
        /// The runner's name.
        runner: &'static str,
        /// The constraint's name in the policy.
        constraint: Name,
    },
    /// The constraint with this name is 0, which admits nothing.
    Zero(&'static str),
    /// What would be sent is larger than `max_size_mb`.
    TooLarge {
        /// Its size.
        bytes: usize,
        /// The limit, in bytes.
        most: u64,
    },
    /// The runner's own reason.
    Runner(String),
    /// The journal has a refusal for a constraint, by the ledger itself or from an earlier caller.
    Recorded,
}

impl Reason {
    /// Why an action that is not pending may not proceed.
    pub(crate) fn of(outcome: &ActionOutcome) -> Self {
        let refused_attempt = outcome.attempt.as_ref().filter(|attempt| attempt.refusal.is_some());
        match refused_attempt.map(|attempt| &attempt.owner) {
            _ if outcome.dry_run => Self::NotAllowed,
            Some(Some(owner)) => Self::IntentTaken { owner: owner.clone() },
            Some(None) => Self::Objection(Objection::Recorded),
            None if outcome.claimed => Self::Duplicate,
            None => Self::NotAllowed,
        }
    }
}

impl fmt::Display for Refused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let outcome = &self.outcome;
        match (&self.reason, outcome.state) {
            (Reason::NotAllowed, _) if outcome.dry_run => f.write_str("a dry run never proceeds"),
            (Reason::NotAllowed, None | Some(State::Refused)) => f.write_str(outcome.reason()),
            (Reason::NotAllowed, Some(state)) => write!(f, "the action is {state}"),
            (Reason::Duplicate, _) => f.write_str("it has been run already"),
            (Reason::Objection(objection @ Objection::Recorded), _) => {
                write!(f, "{objection}, {}", Json::from(&outcome.constraints))
            }
            (Reason::Objection(objection), _) => objection.fmt(f),
            (Reason::IntentTaken { owner }, _) => {
                write!(f, "the action {owner:?} has made, or may have made, the same effect")
            }
            (Reason::Stopped(error), _) => error.fmt(f),
        }
    }
}

impl fmt::Display for Objection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unenforceable { runner, constraint } => {
                write!(f, "{runner} cannot enforce {constraint}")
            }
            Self::Zero(constraint) => write!(f, "{constraint} is 0, which admits nothing"),
            Self::TooLarge { bytes, most } => {
                write!(f, "the payload has {bytes} bytes, and max_size_mb allows {most}")
            }
            Self::Runner(why) => f.write_str(why),
            Self::Recorded => f.write_str("it cannot be kept within its constraints"),
        }
    }
}

impl std::error::Error for Refused {}

impl std::error::Error for Objection {}
