//! Finds the few rules that can match an action, without trying the rest.
//!
//! A rule is filed under the prefixes of one condition that it cannot match without. The index
//! only ever leaves rules out, so a rule that it offers is still judged whole.

use crate::{comparison::Comparison, condition::Condition, fact::Fact, rule::Rule};
use alloc::{boxed::Box, collections::BTreeMap, vec::Vec};
use outlay_core_types::{Action, Case, Name, Standing};

/// Up to this many rules, trying each is quicker than looking any up.
const FEW_RULES: usize = 16;
/// Each target may offer the same rule again, which with many targets costs more than it saves.
const FEW_TARGETS: usize = 8;
const FIELDS: [Fact; 5] = [Fact::Tool, Fact::Agent, Fact::Team, Fact::Counterparty, Fact::Resource];

#[derive(Debug, Default)]
pub(crate) struct Index {
    every: Vec<usize>,
    unfiled: Vec<usize>,
    /// One for each of [`FIELDS`], or none when every rule is tried.
    tables: Option<[Table; 5]>,
}

/// A field, by its place in [`FIELDS`], and a prefix of its value.
pub(crate) type Key<'a> = (usize, &'a [u8]);

/// Sorted by prefix.
#[derive(Debug, Default)]
struct Table(Vec<Entry>);

#[derive(Debug)]
struct Entry {
    prefix: Box<[u8]>,
    /// The entry with the longest prefix that begins this one.
    shorter: Option<usize>,
    ranks: Vec<usize>,
}

impl Index {
    pub(crate) fn new(rules: &[Rule]) -> Self {
        if rules.len() <= FEW_RULES { Self::unfiled(rules.len()) } else { Self::filed(rules) }
    }

    /// Offers every rule.
    pub(crate) fn unfiled(rules: usize) -> Self {
        Self { every: (0..rules).collect(), ..Self::default() }
    }

    fn filed(rules: &[Rule]) -> Self {
        let mut index = Self::unfiled(rules.len());
        let mut filed: BTreeMap<Key<'_>, Vec<usize>> = BTreeMap::new();
        for (rank, keys) in keys_of(&Vec::from_iter(rules)).into_iter().enumerate() {
            match keys {
                Some(keys) => keys.into_iter().for_each(|k| filed.entry(k).or_default().push(rank)),
                None => index.unfiled.push(rank),
            }
        }
        let mut tables: [Table; 5] = Default::default();
        for ((field, prefix), mut ranks) in filed {
            ranks.dedup();
            if let Some(table) = tables.get_mut(field) {
                table.push(prefix, ranks);
            }
        }
        Self { tables: Some(tables), ..index }
    }

    /// Offers the ranks of every rule that is not plainly false, some perhaps more than once.
    /// Each offer is in ascending order.
    #[inline]
    pub(crate) fn candidates(&self, case: &Case<'_>, mut offer: impl FnMut(&[usize])) {
        let Some(tables) =
            self.tables.as_ref().filter(|_| case.action.targets.len() <= FEW_TARGETS)
        else {
            return offer(&self.every);
        };
        for (field, value) in values_of(case.action, case.standing) {
            if let Some(table) = tables.get(field) {
                table.prefixes_of(value.as_bytes()).for_each(|(_, entry)| offer(&entry.ranks));
            }
        }
        offer(&self.unfiled);
    }
}

impl Table {
    /// Adds a prefix that sorts after all the others.
    fn push(&mut self, prefix: &[u8], ranks: Vec<usize>) {
        let shorter = self.prefixes_of(prefix).next().map(|(at, _)| at);
        self.0.push(Entry { prefix: prefix.into(), shorter, ranks });
    }

    /// Longest first. Every prefix of a text also begins the last entry that sorts before it.
    #[inline]
    fn prefixes_of(&self, text: &[u8]) -> impl Iterator<Item = (usize, &Entry)> {
        let entry = |at: Option<usize>| Some((at?, self.0.get(at?)?));
        let last = self.0.partition_point(|entry| *entry.prefix <= *text).checked_sub(1);
        core::iter::successors(entry(last), move |(_, longer)| entry(longer.shorter))
            .filter(move |(_, entry)| text.starts_with(&entry.prefix))
    }
}

/// An action's values for [`FIELDS`], each with its field's place there.
#[inline]
pub(crate) fn values_of<'a>(
    action: &'a Action,
    standing: &'a Standing,
) -> impl Iterator<Item = (usize, &'a Name)> {
    let folded = action.counterparty_key.as_ref();
    let values = [
        (0, action.tool.as_ref()),
        (1, Some(&action.agent)),
        (2, standing.team()),
        (3, folded),
        (3, action.counterparty.as_ref().filter(|&exact| Some(exact) != folded)),
    ];
    let named = values.into_iter().filter_map(|(field, value)| Some((field, value?)));
    named.chain(action.targets.iter().map(|target| (4, &target.value)))
}

/// For each rule, the keys of which it needs one. `None` for a rule that can match without any.
pub(crate) fn keys_of<'a>(rules: &[&'a Rule]) -> Vec<Option<Vec<Key<'a>>>> {
    let mut shared: BTreeMap<Key<'_>, usize> = BTreeMap::new();
    for comparison in rules.iter().flat_map(|rule| rule.when.comparisons()) {
        for key in own_keys(comparison).into_iter().flatten() {
            let count = shared.entry(key).or_default();
            *count = count.saturating_add(1);
        }
    }
    rules.iter().map(|rule| rarest_keys(&rule.when, &shared)).collect()
}

fn own_keys(comparison: &Comparison) -> Option<Vec<Key<'_>>> {
    let field = FIELDS.iter().position(|field| *field == comparison.fact)?;
    Some(comparison.prefixes()?.into_iter().map(|prefix| (field, prefix)).collect())
}

/// Keys of which the condition needs one, chosen to be shared with the fewest other rules.
fn rarest_keys<'a>(
    condition: &'a Condition,
    shared: &BTreeMap<Key<'a>, usize>,
) -> Option<Vec<Key<'a>>> {
    match condition {
        Condition::Is(comparison) => own_keys(comparison),
        Condition::Not(_) => None,
        Condition::All(parts) => (parts.iter().filter_map(|part| rarest_keys(part, shared)))
            .min_by_key(|keys| keys.iter().filter_map(|key| shared.get(key)).max()),
        Condition::Any(parts) => {
            let each: Option<Vec<_>> = parts.iter().map(|p| rarest_keys(p, shared)).collect();
            Some(each?.concat())
        }
    }
}
