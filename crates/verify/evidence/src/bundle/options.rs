//! What goes into a bundle.

use crate::Bundle;
use outlay_core_types::Keyword;

/// What goes into a bundle. The default is everything.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BundleOptions {
    /// Applies to this ledger's upstream actions too.
    pub withhold: Vec<Withhold>,
    /// How many steps upstream to follow.
    pub depth: Option<usize>,
    /// Bundles of upstream actions that other ledgers decided. They go in as they are.
    pub attach: Vec<Bundle>,
}

/// Sealed values that a bundle can leave out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Withhold {
    /// Every sealed value.
    All,
    /// The arguments, and every text that could echo them.
    Args,
    /// What the agent asserted.
    Claims,
    /// What approvers wrote.
    Notes,
    /// The agent's stated purpose.
    Purpose,
}

impl Withhold {
    /// A name that is new to this function is taken to echo the arguments.
    pub(super) fn covers(self, sealed: &str) -> bool {
        match self {
            Self::All => true,
            Self::Args => !["claims", "note", "purpose"].contains(&sealed),
            Self::Claims => ["advice", "claims", "effect"].contains(&sealed),
            Self::Notes => sealed == "note",
            Self::Purpose => ["advice", "effect", "purpose"].contains(&sealed),
        }
    }
}

impl Keyword for Withhold {
    const ALL: &'static [Self] = &[Self::All, Self::Args, Self::Claims, Self::Notes, Self::Purpose];

    fn as_str(self) -> &'static str {
        match self {
            Self::All => "all",
            Self::Args => "args",
            Self::Claims => "claims",
            Self::Notes => "notes",
            Self::Purpose => "purpose",
        }
    }
}
