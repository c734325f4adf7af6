#![doc = include_str!("../README.md")]
#![no_std]
#![forbid(unsafe_code)]
#![deny(clippy::arithmetic_side_effects, clippy::float_arithmetic, clippy::as_conversions)]

extern crate alloc;

mod argument;
mod comparison;
mod condition;
mod excerpt;
mod fact;
pub mod form;
mod history;
mod index;
mod literal;
mod relation;
mod rewrite;
mod rule;
mod rules;
mod sanctions;
mod spelling;
mod text;
mod truth;

#[cfg(test)]
mod tests;

pub use excerpt::{Filing, Part};

use alloc::vec::Vec;
use fact::{Known, Vocabulary};
use history::History;
use outlay_core_types::{
    Case, Engine, FactSpec, Facts, Finding, Findings, Json, Keyword, Meter, Name, Needs, Setting,
    SettingError, Tally, Verdict, control,
};
use rules::Rules;
use sanctions::Sanctions;

/// A policy's rules, its default and its sanctions, compiled.
#[derive(Debug)]
pub struct Policy {
    rules: Rules,
    default: Verdict,
    sanctions: Sanctions,
    history: History,
}

impl Policy {
    /// The top-level keys that it reads.
    pub const KEYS: &'static [&'static str] = &["rules", "default", "sanctions", "history"];

    /// Reads a document that is for this engine alone, and refuses any other key. Rules may name
    /// `facts`, which [`outlay_core_types::Standalone::with_facts`] supplies.
    pub fn load(root: &Setting<'_>, facts: &[FactSpec]) -> Result<Self, SettingError> {
        root.only_keys(&[Self::KEYS, &["timezone"]].concat()).and_then(|()| Self::read(root, facts))
    }

    /// Compiles a policy. Rules may name `facts`, which stand at the same positions in [`Facts`].
    pub fn read(root: &Setting<'_>, facts: &[FactSpec]) -> Result<Self, SettingError> {
        let history = History::read(root)?;
        let vocabulary = Vocabulary { published: facts, history: &history.names() };
        Ok(Self {
            rules: Rules::read(&root.section("rules"), vocabulary)?,
            history,
            default: root.optional("default", read_default)?.unwrap_or(Verdict::Review),
            sanctions: Sanctions::read(&root.section("sanctions"))?,
        })
    }

    /// The normal form of its keys, which reads back to itself.
    pub fn settings(&self) -> Vec<(&'static str, Json)> {
        let always = [
            ("rules", self.rules.to_json()),
            ("default", self.default.as_str().into()),
            ("sanctions", self.sanctions.to_json()),
        ];
        always.into_iter().chain(self.history.to_json().map(|json| ("history", json))).collect()
    }

    /// The approvers of each rule that names any.
    pub fn approver_lists(&self) -> impl Iterator<Item = &[Name]> {
        self.rules.approver_lists()
    }
}

impl Engine for Policy {
    fn name(&self) -> &'static str {
        control::POLICY
    }

    fn meters(&self) -> &[Meter] {
        &self.history.meters
    }

    fn needs(&self, case: &Case<'_>, needs: &mut Needs) {
        self.history.needs(case, needs);
    }

    fn judge(&self, case: &Case<'_>, tallies: &[Tally], facts: &Facts, out: &mut Findings) {
        let choice =
            self.rules.choose(&Known { case, facts, pasts: &self.history.pasts(case, tallies) });
        let sanction = self.sanctions.finding(case.action);
        match choice.rule {
            Some(rule) => {
                // No change of arguments would get a sanctioned action through.
                let is_listed =
                    sanction.as_ref().is_some_and(|f| f.verdict == Some(Verdict::Reject));
                let edits = if is_listed { Vec::new() } else { rule.edits(case.action) };
                out.add(rule.finding(&edits));
                out.rule(&rule.id, edits);
            }
            None => out.add(Finding::new(self.default, "no-rule", NO_RULE)),
        }
        if !choice.constraints.is_empty() {
            out.constrain(&choice.constraints);
        }
        choice.remarks.into_iter().chain(sanction).for_each(|finding| out.add(finding));
    }
}

const NO_RULE: &str = "no rule matched, so the policy's default applies";

fn read_default(setting: &Setting<'_>) -> Result<Verdict, SettingError> {
    match setting.keyword() {
        Ok(Verdict::Approve) => Err(setting.error(
            "the default is never APPROVE: to approve everything else, \
             end the rules with {id: rest, when: {}, then: APPROVE}",
        )),
        Ok(verdict) => Ok(verdict),
        Err(mut error) => {
            error.expected.retain(|word| word != Verdict::Approve.as_str());
            Err(error)
        }
    }
}
