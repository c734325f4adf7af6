//! Takes a long policy apart, so that one action can be decided without reading all of it.
//!
//! Most rules and listed names can matter only to actions with a certain tool, agent, team,
//! counterparty or target. Each is filed under keys for those. A policy with only the parts under
//! an action's keys decides that action exactly as the whole policy does.

use crate::{Policy, index, spelling};
use alloc::{collections::BTreeSet, vec::Vec};
use outlay_core_types::{Action, Json, Mode, Name, Semantics, Standing};

/// A rule with more keys than this would be copied too often, and is always read instead.
const MAX_KEYS: usize = 32;
/// The first byte of a listed name's key. A rule's key begins with its field's place in the index.
const NAME: u8 = u8::MAX;

/// One rule or one listed name, in normal form.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Part {
    /// A rule, with its place among the rules.
    Rule(u64, Json),
    /// A name in `sanctions.counterparties`.
    Listed(Name),
    /// A name in `sanctions.partial`.
    Partial(Name),
}

/// A policy's rules and listed names, by the actions to which they can matter.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Filing {
    /// The parts that every action needs.
    pub always: Vec<Part>,
    /// Each other part, with its keys.
    pub filed: Vec<(Vec<Vec<u8>>, Part)>,
    /// The lengths of the rules' keys, which [`Filing::keys_for`] needs.
    pub lengths: BTreeSet<usize>,
}

impl Policy {
    /// Files its rules and listed names. `semantics` is the version under which it was loaded.
    pub fn filing(&self, semantics: Semantics) -> Filing {
        let mut filing = Filing::default();
        let rules = self.rules.as_written();
        for ((rule, keys), place) in rules.iter().zip(index::keys_of(&rules)).zip(0..=u64::MAX) {
            let part = Part::Rule(place, rule.to_json());
            // `status` lists the rules that are only observed, whatever it is asked about.
            match keys.filter(|keys| keys.len() <= MAX_KEYS && rule.mode == Mode::Enforce) {
                Some(keys) => {
                    filing.lengths.extend(keys.iter().map(|(_, prefix)| prefix.len()));
                    filing.filed.push((keys.into_iter().map(rule_key).collect(), part));
                }
                None => filing.always.push(part),
            }
        }
        for (name, is_whole) in self.sanctions.names() {
            let others = spelling::of_listed(name, semantics).into_iter();
            let keys = others.map(|other| name_key(&other)).chain([name_key(name)]).collect();
            let part = if is_whole { Part::Listed } else { Part::Partial };
            filing.filed.push((keys, part(name.clone())));
        }
        filing
    }
}

impl Filing {
    /// Every key under which a part that matters to this action can be filed.
    pub fn keys_for(
        action: &Action,
        standing: &Standing,
        lengths: &BTreeSet<usize>,
    ) -> Vec<Vec<u8>> {
        let mut keys = Vec::new();
        for (field, value) in index::values_of(action, standing) {
            let prefixes = lengths.iter().filter_map(|&length| value.as_bytes().get(..length));
            keys.extend(prefixes.map(|prefix| rule_key((field, prefix))));
        }
        spelling::find_asked(action, |name| {
            keys.push(name_key(name));
            None::<()>
        });
        keys
    }

    /// The `rules` and `sanctions` of a policy that has just these parts, each once.
    pub fn sections<'a>(parts: impl IntoIterator<Item = &'a Part>) -> [(&'static str, Json); 2] {
        let mut rules = alloc::collections::BTreeMap::new();
        let (mut listed, mut partial) = (Vec::new(), Vec::new());
        for part in parts {
            match part {
                Part::Rule(place, rule) => drop(rules.insert(place, rule)),
                Part::Listed(name) => listed.push(name),
                Part::Partial(name) => partial.push(name),
            }
        }
        let sanctions =
            [("counterparties", Json::array(listed)), ("partial", Json::array(partial))];
        [
            ("rules", Json::array(rules.into_values().cloned())),
            ("sanctions", Json::object(sanctions)),
        ]
    }
}

fn rule_key((field, prefix): index::Key<'_>) -> Vec<u8> {
    [&[u8::try_from(field).unwrap_or(NAME)], prefix].concat()
}

fn name_key(name: &str) -> Vec<u8> {
    [&[NAME], name.as_bytes()].concat()
}
