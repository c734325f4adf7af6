//! The variables of an action: all that a rule or an envelope can tell apart.
//!
//! Every real action, with one of its targets and the ledger as it then stands, is a point. The
//! reverse need not hold: a point that no action has makes an answer cautious, and never wrong.

use crate::diagram::{Diagram, Set, Variable};
use crate::texts::{Classes, Gathered};
use outlay_core_types::{Amount, Number};
use outlay_governor::form::Texts;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Bound, Deref};

/// The value of a fact that an action lacks. Measured values start at 0.
pub(crate) const ABSENT: i128 = -1;
pub(crate) const UNKNOWN: i128 = -2;
pub(crate) const NOT_RUN: i128 = -3;
pub(crate) const MAX_AMOUNT: i128 = Amount::MAX.atomic().cast_signed();
/// Variables from this rank on are figures, and the earlier ones tell kinds of request apart.
pub(crate) const FIRST_MEASURED_RANK: u8 = 3;
pub(crate) const COMMAND: &str = "args.command";
pub(crate) const TOTAL_24H: &str = "counterparty.total_24h";

/// The values of an argument's [`Aspect::Kind`]. Text is prose, a path, or might be either, and
/// the last two may change when they are given their normal spelling.
pub(crate) mod kind {
    pub(crate) const PROSE: i128 = 0;
    pub(crate) const PATH: i128 = 1;
    pub(crate) const EITHER: i128 = 2;
    pub(crate) const PATH_RESPELT: i128 = 3;
    pub(crate) const EITHER_RESPELT: i128 = 4;
    pub(crate) const NUMBER: i128 = 5;
    pub(crate) const FALSE: i128 = 6;
    pub(crate) const TRUE: i128 = 7;
    pub(crate) const LIST: i128 = 8;
    pub(crate) const MAPPING: i128 = 9;
}

/// Which text of a field is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reading {
    /// The one that envelopes see.
    Own,
    /// A counterparty as written, an argument as a path, or one of an agent's ancestors.
    Second,
}

/// What a variable says about its field.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Aspect {
    Kind,
    /// The class of its text.
    Text(Reading),
    /// Whether a text of an open class matches a pattern that the classes leave out.
    Pattern(Reading, String),
    /// An ordinal. For an argument, twice its rank among the numbers that policies name, and
    /// one more if it is one of them.
    Value,
    /// Anything that is not modelled, by a name that says when two are the same.
    Open(String),
}

/// All that the policies compare fields with.
#[derive(Default)]
pub(crate) struct Constants {
    pub(crate) texts: BTreeMap<String, Gathered>,
    pub(crate) numbers: BTreeMap<String, BTreeSet<Number>>,
}

impl Constants {
    pub(crate) fn text(&mut self, field: &str, test: &Texts) {
        self.texts.entry(field.into()).or_default().add(test);
    }

    pub(crate) fn word(&mut self, field: &str, word: &str) {
        self.text(field, &Texts::among([word.into()]));
    }

    pub(crate) fn number(&mut self, field: &str, number: &Number) {
        self.numbers.entry(field.into()).or_default().insert(number.clone());
    }
}

pub(crate) struct Space {
    diagram: Diagram,
    classes: BTreeMap<String, Classes>,
    untested: Classes,
    numbers: BTreeMap<String, Vec<Number>>,
    variables: RefCell<BTreeMap<(String, Aspect), Variable>>,
}

impl Deref for Space {
    type Target = Diagram;

    fn deref(&self) -> &Diagram {
        &self.diagram
    }
}

impl Space {
    pub(crate) fn new(Constants { texts, numbers }: Constants) -> Self {
        Self {
            diagram: Diagram::default(),
            classes: texts.into_iter().map(|(field, tests)| (field, Classes::new(tests))).collect(),
            untested: Classes::new(Gathered::default()),
            numbers: numbers.into_iter().map(|(field, all)| (field, Vec::from_iter(all))).collect(),
            variables: RefCell::default(),
        }
    }

    pub(crate) fn classes(&self, field: &str) -> &Classes {
        self.classes.get(field).unwrap_or(&self.untested)
    }

    pub(crate) fn numbers(&self, field: &str) -> &[Number] {
        self.numbers.get(field).map_or(&[], Vec::as_slice)
    }

    /// Every variable so far, with its field and aspect.
    pub(crate) fn variables(&self) -> BTreeMap<(String, Aspect), Variable> {
        self.variables.borrow().clone()
    }

    /// A variable is made when it is first used, and so stands near those that rules use with it.
    /// Amounts come last, which keeps the many rules that differ in a name and a limit small.
    pub(crate) fn variable(&self, field: &str, aspect: Aspect, range: (i128, i128)) -> Variable {
        let mut variables = self.variables.borrow_mut();
        let rank = match (field, &aspect) {
            ("channel", _) => 0,
            ("amount", Aspect::Value) => FIRST_MEASURED_RANK + 1,
            ("risk", _) => 1,
            (_, Aspect::Value) if !field.starts_with("args.") => FIRST_MEASURED_RANK,
            (_, Aspect::Text(_)) if !field.starts_with("args.") => 1,
            _ => 2,
        };
        let new = Variable {
            order: (rank, variables.len()),
            lowest: range.0,
            highest: range.1,
            usual: ABSENT.max(range.0),
            per_target: ["resource", COMMAND].contains(&field),
        };
        *variables.entry((field.into(), aspect)).or_insert(new)
    }

    pub(crate) fn amount(&self) -> Variable {
        self.variable("amount", Aspect::Value, (ABSENT, MAX_AMOUNT))
    }

    pub(crate) fn channel(&self) -> Variable {
        self.variable("channel", Aspect::Value, (0, 1))
    }

    pub(crate) fn risk(&self) -> Variable {
        self.variable("risk", Aspect::Value, (ABSENT, 3))
    }

    /// `field` is `quantities.NAME`.
    pub(crate) fn quantity(&self, field: &str) -> Variable {
        self.variable(field, Aspect::Value, (ABSENT, u64::MAX.into()))
    }

    pub(crate) fn kind(&self, field: &str) -> Variable {
        let lowest = if field == COMMAND { UNKNOWN } else { ABSENT };
        self.variable(field, Aspect::Kind, (lowest, kind::MAPPING))
    }

    pub(crate) fn number(&self, field: &str) -> Variable {
        self.variable(field, Aspect::Value, (0, 2 * self.numbers(field).len() as i128))
    }

    pub(crate) fn text(&self, field: &str, reading: Reading) -> Variable {
        let is_always_there = field.starts_with("args.")
            || matches!((field, reading), ("agent" | "asset", Reading::Own))
            || matches!((field, reading), ("counterparty", Reading::Second));
        let lowest = if is_always_there { 0 } else { ABSENT };
        self.variable(field, Aspect::Text(reading), (lowest, self.classes(field).len() as i128 - 1))
    }

    /// The points at which something that is not modelled is so.
    pub(crate) fn open(&self, field: &str, name: String) -> Set {
        self.is(self.variable(field, Aspect::Open(name), (0, 1)), 1)
    }

    /// The points at which a field's text is none of the listed words.
    pub(crate) fn is_open_text(&self, field: &str, reading: Reading) -> Set {
        self.range(self.text(field, reading), 0, self.classes(field).open() as i128 - 1)
    }

    pub(crate) fn passes(&self, field: &str, reading: Reading, test: &Texts) -> Set {
        if self.is_spent() {
            return Set::NONE;
        }
        let (classes, loose) = self.classes(field).passing(test);
        self.charge(test.words_or_regex().map_or(self.classes(field).len(), |words| words.len()));
        let classes = classes.into_iter().map(|class| (class as i128, class as i128));
        let told = self.within(self.text(field, reading), classes);
        let Some(regex) = loose else { return told };
        let matches = self.is(self.variable(field, Aspect::Pattern(reading, regex), (0, 1)), 1);
        self.or(told, self.and(self.is_open_text(field, reading), matches))
    }

    pub(crate) fn is_word(&self, field: &str, reading: Reading, word: &str) -> Set {
        self.passes(field, reading, &Texts::among([word.into()]))
    }

    pub(crate) fn is_text(&self, field: &str) -> Set {
        self.range(self.kind(field), kind::PROSE, kind::EITHER_RESPELT)
    }

    /// The points at which an argument is a number between two that a policy names.
    pub(crate) fn number_within(
        &self,
        field: &str,
        low: Bound<&Number>,
        high: Bound<&Number>,
    ) -> Set {
        let value =
            |number: &Number| 2 * self.numbers(field).partition_point(|it| it < number) as i128 + 1;
        let (first, last) = ends(low.map(value), high.map(value));
        let is_number = self.is(self.kind(field), kind::NUMBER);
        self.and(is_number, self.range(self.number(field), first, last))
    }

    pub(crate) fn number_is(&self, field: &str, number: &Number) -> Set {
        self.number_within(field, Bound::Included(number), Bound::Included(number))
    }
}

/// The first and the last whole number between two bounds.
pub(crate) fn ends(low: Bound<i128>, high: Bound<i128>) -> (i128, i128) {
    let end = |bound, step: i128, open| match bound {
        Bound::Included(value) => value,
        Bound::Excluded(value) => step.saturating_add(value),
        Bound::Unbounded => open,
    };
    (end(low, 1, i128::MIN), end(high, -1, i128::MAX))
}
