//! The points at which a rule fires, or a `match` passes.

use crate::diagram::{Set, Variable};
use crate::model::Model;
use crate::space::{ABSENT, COMMAND, NOT_RUN, Reading, UNKNOWN, ends, kind};
use outlay_core_types::{Edit, Filter, Glob, Json, Keyword, ReadingState, Risk, Verdict};
use outlay_governor::form::{Comparison, Rule, Spellings, Test, Texts, When};
use std::ops::Bound;

/// Where a condition is true, and where it is false. Elsewhere it cannot be told.
#[derive(Clone, Copy)]
struct Told {
    yes: Set,
    no: Set,
}

const UNTOLD: Told = Told { yes: Set::NONE, no: Set::NONE };

impl Model<'_> {
    /// Doubt fires a tightening rule, and never an approving one.
    pub(crate) fn fires(&self, rule: &Rule) -> Set {
        match rule.then {
            Verdict::Approve => self.told(&rule.when, false).yes,
            _ => self.not(self.told(&rule.when, true).no),
        }
    }

    /// The points at which a rule's `rewrite` would change nothing.
    pub(crate) fn needs_no_rewrite(&self, rule: &Rule) -> Set {
        let kept = |edit: &Edit, is_cap: bool| {
            let field = format!("args.{}", edit.path);
            match &edit.value {
                Json::Null => self.is(self.kind(&field), ABSENT),
                _ if field == COMMAND => self.open("rewrite", format!("{edit:?} {is_cap}")),
                Json::Number(cap) if is_cap => {
                    self.number_within(&field, Bound::Unbounded, Bound::Included(cap))
                }
                Json::Number(number) => self.number_is(&field, number),
                Json::Bool(value) => self.is(self.kind(&field), kind::FALSE + i128::from(*value)),
                Json::String(word) => {
                    self.and(self.is_text(&field), self.is_word(&field, Reading::Own, word))
                }
                _ => self.open("rewrite", format!("{edit:?}")),
            }
        };
        let caps = rule.caps.iter().map(|edit| kept(edit, true));
        self.all(caps.chain(rule.sets.iter().map(|edit| kept(edit, false))))
    }

    pub(crate) fn filter(&self, filter: &Filter) -> Set {
        self.all(filter.fields().map(|(field, globs)| self.field_matches(field, globs)))
    }

    fn field_matches(&self, field: &str, globs: &[Glob]) -> Set {
        let as_text = |reading| {
            self.any(globs.iter().map(|glob| self.passes(field, reading, &Texts::matching(glob))))
        };
        let words = |variable, words: Vec<(i128, &str)>| {
            let passing =
                words.into_iter().filter(|it| globs.iter().any(|glob| glob.matches(it.1)));
            self.within(variable, passing.map(|(value, _)| (value, value)))
        };
        match field {
            "agent" => self.or(as_text(Reading::Own), as_text(Reading::Second)),
            "risk" => {
                words(self.risk(), (0..).zip(Risk::ALL.iter().map(|it| it.as_str())).collect())
            }
            _ if field.starts_with("args.") => {
                let kind = self.kind(field);
                let spelt = |glob: &Glob| self.open(field, format!("as text, {}", glob.as_str()));
                let may_be_number =
                    |glob: &&Glob| glob.as_str().chars().all(|it| "*0123456789.+-eE".contains(it));
                let number = self.any(globs.iter().filter(may_be_number).map(spelt));
                self.any([
                    self.and(self.is_text(field), as_text(Reading::Own)),
                    self.and(self.is(kind, kind::NUMBER), number),
                    words(kind, vec![(kind::FALSE, "false"), (kind::TRUE, "true")]),
                    self.range(kind, kind::LIST, kind::MAPPING),
                    self.is(kind, UNKNOWN),
                    if field == COMMAND { self.is_line() } else { Set::NONE },
                ])
            }
            _ => as_text(Reading::Own),
        }
    }

    /// The points at which `args.command` is a list of commands, of which rules see one.
    pub(crate) fn is_line(&self) -> Set {
        self.open("line", String::new())
    }

    fn told(&self, when: &When, tightening: bool) -> Told {
        let parts = |parts: &[When]| -> (Vec<_>, Vec<_>) {
            parts.iter().map(|part| self.told(part, tightening)).map(|it| (it.yes, it.no)).unzip()
        };
        match when {
            When::Is(comparison) => self.compared(comparison, tightening),
            When::Not(inner) => {
                let Told { yes, no } = self.told(inner, tightening);
                Told { yes: no, no: yes }
            }
            When::All(all) => {
                let (yes, no) = parts(all);
                Told { yes: self.all(yes), no: self.any(no) }
            }
            When::Any(any) => {
                let (yes, no) = parts(any);
                Told { yes: self.any(yes), no: self.all(no) }
            }
            other => self.unmodelled("condition", format!("{other:?} {tightening}")),
        }
    }

    fn compared(&self, comparison: &Comparison, tightening: bool) -> Told {
        let (policy, fact) = (self.policy, comparison.fact.as_str());
        let unmodelled = |other: &str| {
            let of_target = [fact, other].into_iter().find(|it| ["resource", COMMAND].contains(it));
            let (own, other) = (policy.meaning(fact), policy.meaning(other));
            let name = format!("{} {tightening} {own} {other}", comparison.written);
            self.unmodelled(of_target.unwrap_or(fact), name)
        };
        if let Test::Relation(other) = &comparison.test {
            return unmodelled(other);
        }
        let ordinal = policy.ordinal(self, fact);
        let variable = match ordinal {
            Some((variable, _)) => variable,
            None if fact.starts_with("args.") => self.kind(fact),
            None if policy.governor.declares(fact) => return unmodelled(fact),
            None => self.text(fact, Reading::Own),
        };
        let zero = ordinal.map_or(0, |(_, zero)| zero);
        let measured = self.range(variable, 0, i128::MAX);
        let among = |intervals: Vec<(i128, i128)>| {
            let shifted = intervals.into_iter().map(|(first, last): (i128, i128)| {
                (first.saturating_add(zero).max(0), last.saturating_add(zero))
            });
            self.told_within(measured, self.within(variable, shifted))
        };
        let mut told = match &comparison.test {
            Test::State(state) => return self.in_state(variable, *state),
            Test::Within(low, high) => among(vec![ends(*low, *high)]),
            Test::Among(values) => among(values.iter().map(|&value| (value, value)).collect()),
            Test::Text(texts) => self.told_within(measured, self.passes(fact, Reading::Own, texts)),
            Test::Party(exact, folded) => {
                let folded = self.passes(fact, Reading::Own, folded);
                let yes = self.and(folded, self.passes(fact, Reading::Second, exact));
                Told { yes, no: self.without(measured, folded) }
            }
            Test::Number(low, high) => self.told_within(
                self.is(variable, kind::NUMBER),
                self.number_within(fact, low.as_ref(), high.as_ref()),
            ),
            Test::Value(bools, numbers, None) if bools.is_empty() && numbers.is_empty() => {
                Told { yes: Set::NONE, no: measured }
            }
            Test::Value(bools, numbers, texts) => {
                let is = |value: &bool| self.is(variable, kind::FALSE + i128::from(*value));
                let of_type = |first, last, listed: Vec<Set>| match listed.is_empty() {
                    true => UNTOLD,
                    false => self.told_within(self.range(variable, first, last), self.any(listed)),
                };
                let numbers = numbers.iter().map(|number| self.number_is(fact, number));
                self.joined([
                    texts.as_ref().map_or(UNTOLD, |texts| self.spelt(fact, texts)),
                    of_type(kind::NUMBER, kind::NUMBER, numbers.collect()),
                    of_type(kind::FALSE, kind::TRUE, bools.iter().map(is).collect()),
                ])
            }
            Test::Contains(fragment) => {
                let item = self.unmodelled(fact, comparison.written.to_string());
                self.joined([
                    fragment.as_ref().map_or(UNTOLD, |it| self.has_fragment(comparison, it)),
                    self.only_in(self.is(variable, kind::LIST), item),
                ])
            }
            _ => return unmodelled(fact),
        };
        if policy.counter(fact).is_some() && variable.lowest < 0 {
            let mixed = self.only_in(self.range(variable, UNKNOWN, ABSENT), unmodelled(fact));
            told = self.joined([told, mixed]);
        } else if tightening {
            told.no = self.or(told.no, self.is(variable, ABSENT));
        }
        told
    }

    fn in_state(&self, variable: Variable, state: ReadingState) -> Told {
        let (first, last) = match state {
            ReadingState::Absent => (ABSENT, ABSENT),
            ReadingState::Unknown => (UNKNOWN, UNKNOWN),
            ReadingState::NotRun => (NOT_RUN, NOT_RUN),
            ReadingState::Measured => (0, i128::MAX),
        };
        self.told_within(Set::ALL, self.range(variable, first, last))
    }

    /// Where an argument passes as it was sent, and where it passes as a path.
    fn both_readings(&self, field: &str, texts: &Spellings) -> (Set, Set) {
        let respelt = self.range(self.kind(field), kind::PATH_RESPELT, kind::EITHER_RESPELT);
        let written = self.passes(field, Reading::Own, &texts.written);
        if texts.normal.is_empty() {
            return (written, written);
        }
        let normal =
            |reading| self.any(texts.normal.iter().map(|it| self.passes(field, reading, it)));
        let same = self.without(normal(Reading::Own), respelt);
        (written, self.or(same, self.and(respelt, normal(Reading::Second))))
    }

    /// Prose is read as written and a path in its normal spelling. For the rest both must agree.
    fn spelt(&self, field: &str, texts: &Spellings) -> Told {
        let (written, normal) = self.both_readings(field, texts);
        let kinds = |kinds: [i128; 2]| self.within(self.kind(field), kinds.map(|it| (it, it)));
        let agreed =
            Told { yes: self.and(written, normal), no: self.not(self.or(written, normal)) };
        self.joined([
            self.told_within(kinds([kind::PROSE; 2]), written),
            self.told_within(kinds([kind::PATH, kind::PATH_RESPELT]), normal),
            self.only_in(kinds([kind::EITHER, kind::EITHER_RESPELT]), agreed),
        ])
    }

    /// A fragment that only one reading has is found, or cannot be told.
    fn has_fragment(&self, comparison: &Comparison, texts: &Spellings) -> Told {
        let field = comparison.fact.as_str();
        let (written, normal) = self.both_readings(field, texts);
        let either = self.or(written, normal);
        let is_enough = self.open(field, format!("one reading of {}", comparison.written));
        let yes = self.or(self.and(written, normal), self.and(either, is_enough));
        self.only_in(self.is_text(field), Told { yes, no: self.not(either) })
    }

    fn unmodelled(&self, field: &str, name: String) -> Told {
        let untold = self.open(field, format!("untold: {name}"));
        self.told_within(self.not(untold), self.open(field, name))
    }

    /// True in `yes`, false in the rest of `told`, and untold outside that.
    fn told_within(&self, told: Set, yes: Set) -> Told {
        Told { yes: self.and(told, yes), no: self.without(told, yes) }
    }

    fn only_in(&self, set: Set, told: Told) -> Told {
        Told { yes: self.and(set, told.yes), no: self.and(set, told.no) }
    }

    /// Joins answers for cases that do not overlap.
    fn joined<const N: usize>(&self, cases: [Told; N]) -> Told {
        Told { yes: self.any(cases.map(|it| it.yes)), no: self.any(cases.map(|it| it.no)) }
    }
}
