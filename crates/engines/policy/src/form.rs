//! A policy's compiled rules, laid open for a program that reasons about all actions at once.
//!
//! Every value here has its one spelling already, and each test of text is the one that decides.

use crate::{Policy, condition::Condition, text::TextTest};
use alloc::{boxed::Box, format, string::String, vec::Vec};
use core::ops::Bound;
use outlay_core_types::{
    Constraints, Edit, Glob, Json, Key, Meter, Mode, Name, Number, ReadingState, Verdict, Window,
};

/// One rule.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rule {
    /// Its name.
    pub id: Name,
    /// Its place in the file, from 0.
    pub place: usize,
    /// Its condition.
    pub when: When,
    /// Its verdict.
    pub then: Verdict,
    /// Whether it is enforced or only observed.
    pub mode: Mode,
    /// What it attaches to every action that it matches.
    pub constraints: Option<Constraints>,
    /// The arguments that it caps.
    pub caps: Vec<Edit>,
    /// The arguments that it sets.
    pub sets: Vec<Edit>,
}

/// A condition. `ne` and `not_in` are `Not` of `eq` and `in`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum When {
    /// One comparison.
    Is(Box<Comparison>),
    /// The opposite.
    Not(Box<Self>),
    /// Every part.
    All(Vec<Self>),
    /// Some part.
    Any(Vec<Self>),
}

/// One test of one fact.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// The fact, as rules name it.
    pub fact: Name,
    /// What is asked of it.
    pub test: Test,
    /// The whole comparison in its normal form.
    pub written: Json,
}

/// What a comparison asks. An ordinal is a whole number, a decimal in millionths, 0 or 1 for a
/// truth value, or a keyword's place in its order.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Test {
    /// That the reading is in this state.
    State(ReadingState),
    /// That an ordinal lies between these.
    Within(Bound<i128>, Bound<i128>),
    /// That an ordinal is one of these.
    Among(Vec<i128>),
    /// That text passes.
    Text(Texts),
    /// That a counterparty passes the first as written, and the second folded.
    Party(Texts, Texts),
    /// That an argument is a number between these.
    Number(Bound<Number>, Bound<Number>),
    /// That an argument is one of these truth values, numbers or texts.
    Value(Vec<bool>, Vec<Number>, Option<Spellings>),
    /// That an argument is a list with an item, or text with a fragment, if the item is text.
    Contains(Option<Spellings>),
    /// That the fact stands in some relation to this other one.
    Relation(Name),
}

/// The tests of an argument's text.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Spellings {
    /// For the text as it was sent.
    pub written: Texts,
    /// For the text read as a path, which passes if any of these does. A command has none.
    pub normal: Vec<Texts>,
}

/// A set of texts.
#[derive(Clone, Debug)]
pub struct Texts(pub(crate) TextTest);

impl Texts {
    /// Exactly these.
    pub fn among(words: impl IntoIterator<Item = String>) -> Self {
        Self(TextTest::among(words))
    }

    /// Those that match a pattern.
    pub fn matching(glob: &Glob) -> Self {
        Self(TextTest::Matches(glob.clone()))
    }

    /// Whether it holds this text.
    pub fn passes(&self, text: &str) -> bool {
        self.0.passes(text)
    }

    /// Its texts if it lists them, or else a regular expression as [`Glob::to_regex`] gives.
    pub fn words_or_regex(&self) -> Result<Vec<&str>, String> {
        let literal =
            |text: &String| String::from_iter(text.bytes().map(|b| format!("\\x{b:02x}")));
        match &self.0 {
            TextTest::Among(words) => Ok(words.iter().map(String::as_str).collect()),
            TextTest::Matches(glob) if !glob.as_str().contains('*') => Ok([glob.as_str()].into()),
            TextTest::Pieces(pieces) if let [word] = &**pieces => Ok([word.as_str()].into()),
            TextTest::Matches(glob) => Err(glob.to_regex()),
            TextTest::Contains(fragment) => Err(format!(".*{}.*", literal(fragment))),
            TextTest::Pieces(pieces) => Err(Vec::from_iter(pieces.iter().map(literal)).join(".*")),
        }
    }
}

/// One entry of `history`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Counter {
    /// Its name.
    pub name: Name,
    /// What its buckets are keyed by.
    pub key: Key,
    /// Which earlier actions count.
    pub window: Window,
    /// What counts them.
    pub meter: Meter,
}

impl When {
    /// Every comparison in it.
    pub fn comparisons(&self) -> Vec<&Comparison> {
        match self {
            Self::Is(comparison) => [&**comparison].into(),
            Self::Not(inner) => inner.comparisons(),
            Self::All(parts) | Self::Any(parts) => {
                parts.iter().flat_map(Self::comparisons).collect()
            }
        }
    }

    pub(crate) fn of(condition: &Condition) -> Self {
        match condition {
            Condition::Is(comparison) => Self::Is(comparison.form().into()),
            Condition::Not(inner) => Self::Not(Self::of(inner).into()),
            Condition::All(parts) => Self::All(parts.iter().map(Self::of).collect()),
            Condition::Any(parts) => Self::Any(parts.iter().map(Self::of).collect()),
        }
    }
}

impl Policy {
    /// Its rules, in the order in which they win.
    pub fn rules(&self) -> Vec<Rule> {
        self.rules.forms()
    }

    /// The entries of its `history`.
    pub fn counters(&self) -> Vec<Counter> {
        self.history.forms()
    }
}
