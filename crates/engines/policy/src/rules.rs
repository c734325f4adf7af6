//! A policy's rules, and the choice of the one that decides.

use crate::fact::{Known, Vocabulary};
use crate::{index::Index, rule::Rule, truth::Truth};
use alloc::{collections::BTreeSet, format, string::String, vec::Vec};
use core::cmp::Reverse;
use outlay_core_types::{Constraints, Finding, Json, Mode, Name, Setting, SettingError, Verdict};

const MAX_RULES: usize = 100_000;
const MAX_REMARKS: usize = 8;

#[derive(Debug)]
pub(crate) struct Rules {
    /// In the order in which they win: REJECT rules, then by priority, then as written.
    ranked: Vec<Rule>,
    /// Where each of `ranked` stands in the file.
    written_at: Vec<usize>,
    /// No rule from this rank on matters unless it wins.
    matter_anyway: usize,
    pub(crate) index: Index,
}

/// What the rules make of an action.
pub(crate) struct Choice<'a> {
    pub(crate) rule: Option<&'a Rule>,
    /// Those of every rule that matches.
    pub(crate) constraints: Constraints,
    pub(crate) remarks: Vec<Finding>,
}

impl Rules {
    pub(crate) fn read(setting: &Setting<'_>, facts: Vocabulary<'_>) -> Result<Self, SettingError> {
        if setting.json().as_array().is_some_and(|rules| rules.len() > MAX_RULES) {
            return Err(setting.key_error(format!("a policy has at most {MAX_RULES} rules")));
        }
        let mut ids = BTreeSet::new();
        let rules = setting.list(|item| {
            let rule = Rule::read(item, facts)?;
            if !ids.insert(rule.id.clone()) {
                return Err(item.section("id").error(format!("duplicate rule id {:?}", rule.id)));
            }
            Ok(rule)
        })?;
        let mut rules: Vec<_> = rules.into_iter().enumerate().collect();
        rules.sort_by_key(|(_, rule)| (rule.then != Verdict::Reject, Reverse(rule.priority)));
        let (written_at, ranked): (_, Vec<Rule>) = rules.into_iter().unzip();
        let last = ranked.iter().rposition(Rule::matters_anyway);
        let matter_anyway = last.map_or(0, |rank| rank.saturating_add(1));
        Ok(Self { index: Index::new(&ranked), ranked, written_at, matter_anyway })
    }

    #[inline]
    pub(crate) fn choose(&self, known: &Known<'_>) -> Choice<'_> {
        let case = known.case;
        // The least wins. A REJECT that only asks for a rewrite yields to one that is final.
        let mut best = (Standing::Other, usize::MAX);
        let mut constraints = Constraints::default();
        let (mut mistyped, mut observed) = (Vec::new(), Vec::new());
        self.index.candidates(case, |ranks| {
            for (rank, rule) in ranks.iter().filter_map(|&r| Some((r, self.ranked.get(r)?))) {
                let rejects = rule.then == Verdict::Reject;
                let hope = (if rejects { Standing::Final } else { Standing::Other }, rank);
                if hope > best && !rule.matters_anyway() {
                    if rank >= self.matter_anyway {
                        break;
                    }
                    continue;
                }
                let truth = rule.truth(known);
                if rule.mode == Mode::Observe {
                    observed.extend(rule.fires_on(truth).then_some((rank, rule)));
                    continue;
                }
                if truth == Truth::Untold {
                    mistyped.extend(rule.wrong_type(known).map(|why| (hope, why)));
                }
                if rule.fires_on(truth) {
                    let yields = rejects && rule.would_rewrite(case.action);
                    best = best.min(if yields { (Standing::Rewrite, rank) } else { hope });
                    rule.constraints.iter().for_each(|own| constraints.intersect(own));
                }
            }
        });
        mistyped.retain(|(hope, _)| *hope <= best);
        let mut remarks = if mistyped.is_empty() { Vec::new() } else { self.remarks(mistyped) };
        if !observed.is_empty() {
            remarks.extend(self.observations(observed, best.1));
        }
        Choice { rule: self.ranked.get(best.1), constraints, remarks }
    }

    pub(crate) fn approver_lists(&self) -> impl Iterator<Item = &[Name]> {
        self.ranked.iter().map(|rule| rule.approvers.as_slice()).filter(|list| !list.is_empty())
    }

    pub(crate) fn forms(&self) -> Vec<crate::form::Rule> {
        self.ranked.iter().zip(&self.written_at).map(|(rule, &place)| rule.form(place)).collect()
    }

    /// In the order of the file.
    pub(crate) fn as_written(&self) -> Vec<&Rule> {
        let mut rules: Vec<_> = self.written_at.iter().zip(&self.ranked).collect();
        rules.sort_by_key(|(at, _)| **at);
        rules.into_iter().map(|(_, rule)| rule).collect()
    }

    pub(crate) fn to_json(&self) -> Json {
        Json::array(self.as_written().into_iter().map(Rule::to_json))
    }

    /// What the observed rules that fired would have said. One that a milder rule outranks would
    /// not be heard if it were enforced, so it says nothing now.
    #[cold]
    fn observations(&self, mut fired: Vec<(usize, &Rule)>, winner: usize) -> Vec<Finding> {
        fired.sort_by_key(|(rank, _)| *rank);
        fired.dedup_by_key(|(rank, _)| *rank);
        let won = self.ranked.get(winner).map(|rule| rule.then);
        fired.retain(|(rank, rule)| *rank < winner || Some(rule.then) <= won);
        fired.iter().map(|(_, rule)| rule.finding(&[]).in_mode(Mode::Observe)).collect()
    }

    /// One remark for each wrong type, about the first rule that met it.
    #[cold]
    fn remarks(&self, mut mistyped: Vec<((Standing, usize), String)>) -> Vec<Finding> {
        mistyped.sort_unstable();
        let mut said = BTreeSet::new();
        let remarks =
            mistyped.iter().filter(|(_, why)| said.insert(why)).filter_map(|(at, why)| {
                Some(
                    Finding::remark("wrong-type", Name::new(why)).about(&self.ranked.get(at.1)?.id),
                )
            });
        remarks.take(MAX_REMARKS).collect()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Final,
    Rewrite,
    Other,
}
