//! Compares one fact with another, as `args.owner: {eq: {fact: agent}}` does.

use crate::{
    fact::{Fact, Operand, View},
    literal::{Order, Sort},
    truth::Truth,
};
use alloc::{borrow::Cow, string::ToString};
use outlay_core_types::{Fixed, Json, Number, Reading, ValueKind, normalize};

/// A test of a fact against another: in an order, or without one, for equality.
#[derive(Clone, Debug)]
pub(crate) struct Relation {
    pub(crate) other: Fact,
    pub(crate) order: Option<Order>,
}

/// A fact's value, in a form in which two different facts can meet.
enum Plain<'a> {
    Number(Cow<'a, Number>),
    Bool(bool),
    Text(&'a str),
}

impl Relation {
    /// Whether two facts can ever be told against each other. An argument may hold anything.
    pub(crate) fn is_possible(&self, own: &Fact) -> bool {
        let has_one_value =
            |fact: &Fact| !matches!(fact, Fact::Risk | Fact::Channel | Fact::Command);
        let (own_sort, other_sort) = (Sort::of(own), Sort::of(&self.other));
        has_one_value(own)
            && has_one_value(&self.other)
            && (own_sort == other_sort
                || own_sort == Sort::Argument
                || other_sort == Sort::Argument)
            && (self.order.is_none() || other_sort.fits("lt"))
    }

    /// An absent fact, or values of two types, count as they do against a value in the rule.
    pub(crate) fn truth(&self, own: &Fact, view: &View<'_>) -> Truth {
        let (left, right) = match (own.reading(view), self.other.reading(view)) {
            (Reading::Measured(left), Reading::Measured(right)) => (left, right),
            (Reading::Absent, _) | (_, Reading::Absent) if view.tightening => return Truth::False,
            _ => return Truth::Untold,
        };
        match (Plain::of(own, left), Plain::of(&self.other, right), self.order) {
            (Some(Plain::Number(left)), Some(Plain::Number(right)), order) => {
                let ordering = left.cmp(&right);
                order.map_or(ordering.is_eq(), |order| order.admits(ordering)).into()
            }
            (Some(Plain::Bool(left)), Some(Plain::Bool(right)), None) => (left == right).into(),
            (Some(Plain::Text(left)), Some(Plain::Text(right)), None) => {
                self.same_text(own, left, right, view)
            }
            _ => Truth::Untold,
        }
    }

    fn same_text(&self, own: &Fact, left: &str, right: &str, view: &View<'_>) -> Truth {
        let involves = |fact: Fact| *own == fact || self.other == fact;
        if involves(Fact::Counterparty) {
            let folded = |text| view.case.action.semantics.fold(text);
            Truth::agreed(
                normalize(left.trim()) == normalize(right.trim()),
                folded(left) == folded(right),
            )
        } else if involves(Fact::Resource) {
            (normalize(left) == normalize(right)).into()
        } else if involves(Fact::Asset) {
            left.eq_ignore_ascii_case(right).into()
        } else {
            (left == right).into()
        }
    }
}

impl<'a> Plain<'a> {
    fn of(fact: &Fact, operand: Operand<'a>) -> Option<Self> {
        let number =
            |text: alloc::string::String| text.parse().ok().map(Cow::Owned).map(Self::Number);
        match (operand, fact.kind()) {
            (Operand::Text(text), _) => Some(Self::Text(text)),
            (Operand::Json(Json::String(text)), _) => Some(Self::Text(text)),
            (Operand::Json(Json::Number(number)), _) => Some(Self::Number(Cow::Borrowed(number))),
            (Operand::Json(Json::Bool(value)), _) => Some(Self::Bool(*value)),
            (Operand::Ordinal(value), Some(ValueKind::Bool)) => Some(Self::Bool(value != 0)),
            (Operand::Ordinal(value), Some(ValueKind::Integer)) => number(value.to_string()),
            (Operand::Ordinal(value), Some(ValueKind::Decimal)) => {
                number(Fixed::from_millionths(value.try_into().ok()?).to_string())
            }
            _ => None,
        }
    }
}
