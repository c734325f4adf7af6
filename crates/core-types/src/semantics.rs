//! The versions of what a decision means, and every difference between them.
//!
//! A journal entry names the version that decided it, and is derived again under that version for
//! ever. So code that would change an old answer asks [`Semantics::has`] first, and searching for
//! a [`Change`] by its name finds every place where it matters. Each change has vectors in
//! `crates/governor/tests/semantics/`, in a file of its name, unless it is the ledger that makes it.

use crate::{invisible, is_invisible, text::keywords};
use alloc::{borrow::Cow, string::String};
use serde::{Deserialize, Serialize};

keywords! {
    /// One way in which a version decides otherwise than the one before it.
    ///
    /// A new setting or request field is no change, as long as a policy or request without it is
    /// decided and stored as before.
    #[non_exhaustive]
    pub enum Change {
        /// Every character that Unicode calls ignorable is invisible. Names of counterparties and
        /// people are compared without them, and a policy's name for an agent or a tool that holds
        /// one also matches as it looks. Version 1 knew seven, and mostly only at the ends of a name.
        InvisibleCharacters = "invisible-characters",
        /// A sanctioned `SURNAME, Given` matches in either order, and a wallet address matches
        /// inside a longer spelling such as `eip155:1:0x…`. Version 1 compared whole names only.
        ListedNames = "listed-names",
        /// Each alert is raised once for a bucket and window, and one more at the first refusal.
        /// Version 1 raised one whenever a hold crossed the share.
        AlertsOnce = "alerts-once",
        /// A snapshot has an agent's ended intents only if none is live, and then only the oldest.
        /// Version 1 had all that were live when the agent last declared one.
        EndedIntentsLeftOut = "ended-intents-left-out",
        /// A plain `claim` counts towards `rate_limit`, and is refused beyond it. Version 1 held
        /// only attempts to it.
        ClaimsArePaced = "claims-are-paced",
    }
}

impl Change {
    /// The first version that has it.
    pub const fn since(self) -> Semantics {
        // Every change so far belongs to version 2. The first of version 3 makes this a `match`.
        Semantics::V2
    }
}

/// A version of the decision semantics that this program knows.
///
/// An engine learns it from [`crate::Setting::semantics`] as it loads, and from
/// [`crate::Action::semantics`] as it decides.
///
/// ```
/// use outlay_core_types::{Change, Semantics};
/// assert!(Semantics::V2.has(Change::InvisibleCharacters));
/// assert_eq!(Semantics::V2.fold("Ac\u{ad}me"), "acme");
/// assert_eq!(Semantics::V1.fold("Ac\u{ad}me"), "ac\u{ad}me");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
pub struct Semantics(u32);

impl Semantics {
    /// The first version. It is also what a stored form means when it names none.
    pub const V1: Self = Self(1);
    /// The second version.
    pub const V2: Self = Self(2);
    /// The version under which new decisions are made.
    pub const CURRENT: Self = Self::V2;

    /// Its number, as entries record it.
    pub const fn number(self) -> u32 {
        self.0
    }

    /// Whether decisions of this version are made with a change.
    #[inline]
    pub const fn has(self, change: Change) -> bool {
        self.0 >= change.since().0
    }

    /// [`Semantics::V1`], for `#[serde(default = ...)]` on a field that version 1 did not store.
    pub const fn first() -> Self {
        Self::V1
    }

    /// Whether it is version 1, for `#[serde(skip_serializing_if = ...)]` on such a field.
    pub fn is_first(&self) -> bool {
        *self == Self::V1
    }

    /// Whether this version takes a character to be invisible.
    pub fn is_invisible(self, character: char) -> bool {
        if self.has(Change::InvisibleCharacters) {
            is_invisible(character)
        } else {
            invisible::in_version_1(character)
        }
    }

    /// A name without the invisible characters that this version ignores wherever they stand.
    pub fn visible(self, name: &str) -> Cow<'_, str> {
        if self.has(Change::InvisibleCharacters) && name.contains(is_invisible) {
            name.replace(is_invisible, "").into()
        } else {
            name.into()
        }
    }

    /// The spelling under which this version compares the names of counterparties and people.
    pub fn fold(self, name: &str) -> String {
        crate::fold(&self.visible(name))
    }
}

impl TryFrom<u32> for Semantics {
    type Error = UnknownSemantics;

    fn try_from(number: u32) -> Result<Self, UnknownSemantics> {
        let is_known = (Self::V1.0..=Self::CURRENT.0).contains(&number);
        is_known.then_some(Self(number)).ok_or(UnknownSemantics(number.into()))
    }
}

impl From<Semantics> for u32 {
    fn from(semantics: Semantics) -> Self {
        semantics.0
    }
}

impl core::fmt::Display for Semantics {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        self.0.fmt(f)
    }
}

/// The number of a version of the semantics that this program does not know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("semantics {0}, and this outlay knows 1 to {last}: upgrade outlay", last = Semantics::CURRENT)]
pub struct UnknownSemantics(pub u64);
