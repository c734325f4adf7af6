//! The facts that engines publish for one decision.

use crate::{Fixed, Name, Reading, Value, ValueKind};
use alloc::{collections::BTreeMap, sync::Arc, vec::Vec};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A fact that an engine declares, so that rules may name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FactSpec {
    name: &'static str,
    kind: ValueKind,
}

impl FactSpec {
    /// `name` is dotted and starts with what it is about: `trust.score`.
    pub const fn new(name: &'static str, kind: ValueKind) -> Self {
        Self { name, kind }
    }

    /// The name that rules know the fact by.
    #[inline]
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// The type of its value.
    #[inline]
    pub const fn kind(&self) -> ValueKind {
        self.kind
    }
}

/// Named readings. Each keeps its position, so a compiled rule finds it without a search.
#[derive(Clone, Default)]
pub struct Facts {
    layout: Arc<Layout>,
    readings: Vec<Reading<Value>>,
}

#[derive(Default)]
struct Layout {
    names: Vec<Name>,
    /// Of the names, which a search looks at first.
    lengths: Vec<usize>,
    positions_by_name: Vec<usize>,
}

static ABSENT: Reading<Value> = Reading::Absent;

impl Facts {
    /// These facts, in this order, none of them run yet.
    pub fn declared(specs: &[FactSpec]) -> Self {
        specs.iter().map(|spec| (spec.name.into(), Reading::NotRun)).collect()
    }

    /// The same facts, none of them run.
    #[inline]
    pub(crate) fn blank(&self) -> Self {
        let readings = self.readings.iter().map(|_| Reading::NotRun).collect();
        Self { layout: self.layout.clone(), readings }
    }

    /// The reading of a fact. One that nobody declared is absent.
    #[inline(always)]
    pub fn get(&self, name: &str) -> &Reading<Value> {
        let mut known = self.layout.lengths.iter().zip(&self.layout.names);
        let position = known.position(|(&length, known)| length == name.len() && known == name);
        position.map_or(&ABSENT, |position| self.at(position))
    }

    /// The reading at a position in the declared order.
    #[inline]
    pub fn at(&self, position: usize) -> &Reading<Value> {
        self.readings.get(position).unwrap_or(&ABSENT)
    }

    /// A measured decimal's value.
    #[inline(always)]
    pub fn decimal(&self, name: &str) -> Option<Fixed> {
        self.get(name).measured()?.as_decimal()
    }

    /// How many facts there are.
    pub fn len(&self) -> usize {
        self.readings.len()
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.readings.is_empty()
    }

    /// Every fact, by name.
    pub fn iter(&self) -> impl Iterator<Item = (&Name, &Reading<Value>)> {
        (self.layout.positions_by_name.iter())
            .filter_map(|&at| Some((self.layout.names.get(at)?, self.readings.get(at)?)))
    }

    /// The place of a reading, emptied.
    #[inline(always)]
    pub(crate) fn clear(&mut self, position: usize) -> Option<&mut Reading<Value>> {
        let slot = self.readings.get_mut(position)?;
        *slot = Reading::NotRun;
        Some(slot)
    }
}

impl FromIterator<(Name, Reading<Value>)> for Facts {
    fn from_iter<I: IntoIterator<Item = (Name, Reading<Value>)>>(facts: I) -> Self {
        let (names, readings): (Vec<Name>, _) = facts.into_iter().unzip();
        let mut positions_by_name: Vec<usize> = (0..names.len()).collect();
        positions_by_name.sort_by_key(|&position| names.get(position));
        let lengths = names.iter().map(|name| name.len()).collect();
        Self { layout: Arc::new(Layout { names, lengths, positions_by_name }), readings }
    }
}

impl PartialEq for Facts {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl Eq for Facts {}

impl core::fmt::Debug for Facts {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

impl Serialize for Facts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for Facts {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(StoredFacts)
    }
}

struct StoredFacts;

impl<'de> de::Visitor<'de> for StoredFacts {
    type Value = Facts;

    fn expecting(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Facts, A::Error> {
        const USUAL_FACTS: usize = 24;
        let mut facts: Vec<(Name, Reading<Value>)> = Vec::with_capacity(USUAL_FACTS);
        while let Some(fact) = map.next_entry()? {
            facts.push(fact);
        }
        // They are written in order, each once.
        Ok(match facts.is_sorted_by(|(left, _), (right, _)| left < right) {
            true => facts.into_iter().collect(),
            false => BTreeMap::from_iter(facts).into_iter().collect(),
        })
    }
}
