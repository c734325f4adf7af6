//! Version 1 of what crosses between the host and a module. `docs/modules.md` states it for other
//! languages.
//!
//! It is not JSON, because a JSON parser brings floating-point instructions, which the host refuses,
//! and would take most of a decision's time in an interpreter. A module's fuel depends on these
//! bytes, so they never change: a new field means a new version, beside this one.

mod plain;
mod types;

use outlay_core_types::{
    Action, Advice, Case, Constraints, Finding, Name, Reading, Standing, Timestamp, Value,
    ValueKind,
};

/// The numbers of the calls, in the order in which they come.
pub mod call {
    /// Takes nothing, and gives a [`Description`](super::Description).
    pub const DESCRIBE: u32 = 0;
    /// Takes the settings, and gives an error or none.
    pub const CONFIGURE: u32 = 1;
    /// Takes an [`Input`](super::Input), and gives a list of [`Need`](super::Need)s.
    pub const NEEDS: u32 = 2;
    /// Takes the input and the tallies, and gives an [`Output`](super::Output).
    pub const MEASURE: u32 = 3;
    /// Takes every engine's facts, and gives an output.
    pub const JUDGE: u32 = 4;
    /// Takes the verdict, the findings, and the facts if they have changed, and gives an output.
    pub const CONCLUDE: u32 = 5;
}

/// A value that can cross.
pub trait Wire: Sized {
    /// Appends its bytes.
    fn put(&self, out: &mut Vec<u8>);

    /// Takes one from the start of `input`. `None` if the bytes are not one.
    fn take(input: &mut &[u8]) -> Option<Self>;

    /// Its bytes alone.
    fn to_bytes(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(256);
        self.put(&mut out);
        out
    }
}

/// Reads a value that fills `bytes` exactly.
pub fn read<T: Wire>(mut bytes: &[u8]) -> Option<T> {
    T::take(&mut bytes).filter(|_| bytes.is_empty())
}

/// What an engine is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Description {
    /// Its name.
    pub name: Name,
    /// Its version.
    pub version: u32,
    /// The facts that it publishes.
    pub facts: Vec<(Name, ValueKind)>,
    /// Its meters, each in the JSON in which the journal records one.
    pub meters: Vec<String>,
}

/// A meter by its place in the description, a bucket, and the first instant that counts.
pub type Need = (u32, Name, Timestamp);

/// A [`Case`] that owns its parts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Input {
    now: Timestamp,
    asset: Name,
    action: Action,
    standing: Standing,
    advice: Option<Advice>,
}

impl Input {
    /// Appends a case's bytes, as [`Wire::put`] would for its input.
    pub fn put_case(case: &Case<'_>, out: &mut Vec<u8>) {
        case.now.put(out);
        Name::new(case.asset).put(out);
        case.action.put(out);
        case.standing.put(out);
        case.advice.cloned().put(out);
    }

    /// The case that it holds.
    pub fn case(&self) -> Case<'_> {
        let mut case = Case::new(&self.action, &self.standing, self.now);
        case.asset = &self.asset;
        case.advice = self.advice.as_ref();
        case
    }
}

/// What a step has given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Output {
    /// One for each of the engine's facts, or none if the step publishes nothing.
    pub readings: Vec<Reading<Value>>,
    /// Its findings. Outside `judge`, each refuses the action.
    pub findings: Vec<Finding>,
    /// The limits that it attaches, which only `judge` can.
    pub constraints: Constraints,
}
