//! What some actions add up to.

use crate::decision::{Row, TOKENS};
use outlay::Amount;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use serde::{Serialize, Serializer, ser::SerializeMap};

/// A count of actions, their money, and each of [`TOKENS`]. The figures wrap, so that a change
/// which takes an action out is a sum too; no real total comes near 2^128.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Sum([u128; 5]);

impl Sum {
    pub(crate) const ONE: Self = Self([1, 0, 0, 0, 0]);

    pub(crate) fn of(row: &Row) -> Self {
        let [all, input, output] = row.tokens.map(u128::from);
        Self([1, row.spent.atomic(), all, input, output])
    }

    pub(crate) fn count(self) -> u128 {
        self.0[0]
    }

    pub(crate) fn amount(self) -> Amount {
        Amount::total(self.0[1])
    }

    pub(crate) fn tokens(self) -> [u128; 3] {
        let [_, _, tokens @ ..] = self.0;
        tokens
    }

    pub(crate) fn add(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(own, more)| *own = own.wrapping_add(more));
    }

    /// It is stored as a JSON list, since the figures outgrow SQLite's integers.
    pub(super) fn to_stored(self) -> String {
        format!("[{}]", self.0.map(|figure| figure.to_string()).join(","))
    }

    pub(crate) fn negated(self) -> Self {
        Self(self.0.map(u128::wrapping_neg))
    }
}

impl Serialize for Sum {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("count", &self.count())?;
        map.serialize_entry("amount", &self.amount())?;
        for (name, count) in TOKENS.into_iter().zip(self.tokens()) {
            map.serialize_entry(name, &count)?;
        }
        map.end()
    }
}

impl FromSql for Sum {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}
