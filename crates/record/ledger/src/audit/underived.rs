//! Why an audit could not derive an entry again.

use serde::Serialize;
use std::fmt;

/// Why an entry was neither confirmed nor found wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Underived {
    /// The action's arguments are withheld.
    ArgumentsWithheld,
    /// A counter reads arguments, and those of an earlier action are withheld.
    CountersInDoubt,
    /// It is an attempt, whose digest covers a part of the request that is withheld.
    RequestWithheld,
    /// This program lacks an engine that decided it, in the version that did.
    EngineMissing,
    /// It needs sealed values that an erasure has removed, on the record.
    Erased,
}

impl fmt::Display for Underived {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ArgumentsWithheld => "arguments are withheld",
            Self::CountersInDoubt => "a counter reads arguments that an earlier entry withholds",
            Self::RequestWithheld => "a part of the request that was attempted is withheld",
            Self::Erased => "what it needs was erased, on the record",
            Self::EngineMissing => "a custom engine is missing, or is of another version",
        })
    }
}
