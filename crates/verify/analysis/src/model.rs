//! What a policy may approve with no person, as a set of points.
//!
//! The set holds every action that is really approved, seen through any one of its targets.

use crate::diagram::{Point, Set};
use crate::policy::{Policy, SCORES};
use crate::space::{ABSENT, COMMAND, Reading, Space, TOTAL_24H, ends, kind};
use outlay_core_types::{Channel, Fixed, Json, Keyword, Mode, Quantity, Verdict, control};
use outlay_governor::EnvelopeSpec;
use outlay_governor::form::{Rule, Test, When};
use std::ops::Deref;

/// A policy in a space that has gathered its constants.
#[derive(Clone, Copy)]
pub(crate) struct Model<'a> {
    pub(crate) space: &'a Space,
    pub(crate) policy: &'a Policy<'a>,
}

impl Deref for Model<'_> {
    type Target = Space;

    fn deref(&self) -> &Space {
        self.space
    }
}

/// How much of the rules is read. Each is more cautious than the one before, and less work.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    Whole,
    OnlyApproving,
    Nothing,
}

/// What one rule approves.
pub(crate) struct Approval<'a> {
    /// `None` stands for whatever approves when the rules are not read.
    pub(crate) rule: Option<&'a Rule>,
    /// Every target of an action that the rule approves lies here.
    pub(crate) may: Set,
    /// The rules approve an action whose targets all lie here.
    pub(crate) must: Set,
}

impl<'a> Model<'a> {
    pub(crate) fn approvals(&self, detail: Detail) -> Vec<Approval<'a>> {
        let is_replaced = self.policy.governor.in_place_of(control::POLICY) != control::POLICY;
        if is_replaced || detail == Detail::Nothing {
            return vec![Approval { rule: None, may: Set::ALL, must: Set::NONE }];
        }
        let rules = &self.policy.rules;
        let needed = rules.iter().rposition(|rule| rule.then == Verdict::Approve);
        let rules = rules.iter().take(needed.map_or(0, |last| last + 1));
        // What earlier rules surely stop, and what they stop if every target is like this one.
        let (mut stopped, mut at_risk, mut approvals) = (Set::NONE, Set::NONE, Vec::new());
        for rule in rules.filter(|rule| rule.mode == Mode::Enforce).take_while(|_| !self.is_spent())
        {
            if rule.then != Verdict::Approve {
                if detail == Detail::Whole {
                    stopped = self.or(stopped, self.fires(rule));
                }
                continue;
            }
            let (fires, unchanged) = (self.fires(rule), self.needs_no_rewrite(rule));
            let may = self.without(self.and(fires, unchanged), stopped);
            approvals.push(Approval { rule: Some(rule), may, must: self.without(may, at_risk) });
            let sent_back = self.without(fires, unchanged);
            match self.for_some_target(sent_back) == sent_back {
                true => stopped = self.or(stopped, sent_back),
                false => at_risk = self.or(at_risk, sent_back),
            }
        }
        approvals
    }

    pub(crate) fn on(&self, channel: Channel) -> Set {
        self.is(self.channel(), i128::from(channel == Channel::Internal))
    }

    /// The actions that have what an envelope limits, and that it is about.
    pub(crate) fn touches(&self, envelope: &EnvelopeSpec) -> Set {
        self.and(self.is_about(envelope), self.asks(envelope, 0, i128::MAX))
    }

    /// The actions that ask an envelope for so many of its units.
    pub(crate) fn asks(&self, envelope: &EnvelopeSpec, least: i128, most: i128) -> Set {
        match (envelope.limit, &envelope.unit) {
            (Quantity::Money(_), _) => self.range(self.amount(), least, most),
            (_, Some(unit)) => {
                self.range(self.quantity(&format!("quantities.{unit}")), least, most)
            }
            _ if (least..=most).contains(&1) => Set::ALL,
            _ => Set::NONE,
        }
    }

    /// The actions that an envelope stops for asking more than `limit` at once.
    pub(crate) fn exceeds(&self, envelope: &EnvelopeSpec, limit: u128) -> Set {
        let too_much = self.asks(envelope, limit.cast_signed().saturating_add(1), i128::MAX);
        self.and(self.is_about(envelope), too_much)
    }

    /// The actions that lack what an envelope requires.
    pub(crate) fn lacks(&self, envelope: &EnvelopeSpec) -> Set {
        let Some(key) = &envelope.required else { return Set::NONE };
        let lacks = |field: &String| match field.as_str() {
            "agent" | "asset" => Set::NONE,
            "risk" => self.is(self.risk(), ABSENT),
            _ if field.starts_with("args.") => {
                let is_empty = self.and(self.is_text(field), self.is_word(field, Reading::Own, ""));
                let is_empty = match field == COMMAND {
                    true => self.without(is_empty, self.is_line()),
                    false => is_empty,
                };
                self.or(self.is(self.kind(field), ABSENT), is_empty)
            }
            // An empty target beside another is no fault, so only a missing one surely is.
            "resource" => self.is(self.text(field, Reading::Own), ABSENT),
            _ => {
                let is_empty = self.is_word(field, Reading::Own, "");
                self.or(self.is(self.text(field, Reading::Own), ABSENT), is_empty)
            }
        };
        let lacking = self.and(self.touches(envelope), self.any(key.fields().iter().map(lacks)));
        match envelope.unit {
            Some(_) => {
                self.or(lacking, self.without(self.is_about(envelope), self.touches(envelope)))
            }
            None => lacking,
        }
    }

    /// The actions in an asset that their channel does not list.
    pub(crate) fn has_unlisted_asset(&self) -> Set {
        self.any(Channel::ALL.iter().map(|&channel| match self.policy.assets(channel) {
            assets if assets.is_empty() => Set::NONE,
            assets => {
                let listed = assets.iter().map(|asset| self.is_word("asset", Reading::Own, asset));
                self.without(self.on(channel), self.any(listed))
            }
        }))
    }

    /// Each of the objections that identity and the scores' thresholds make, by its control.
    pub(crate) fn objections(&self) -> Vec<(&'static str, Set)> {
        let mut objections = Vec::new();
        if self.policy.requires_identity() {
            objections.push((control::IDENTITY, self.fact_is("identity.registered", 0)));
        }
        for (fact, engine, keys) in SCORES {
            let level = |key| self.policy.section(engine).get(key)?.as_str()?.parse::<Fixed>().ok();
            for level in keys.into_iter().filter_map(level) {
                let Some((score, _)) = self.policy.ordinal(self, fact) else { continue };
                let level = level.millionths().cast_signed();
                let crossed = match engine {
                    control::RISK => (level, i128::MAX),
                    _ => (0, level - 1),
                };
                objections.push((engine, self.within(score, [(i128::MIN, ABSENT - 1), crossed])));
            }
        }
        objections
    }

    /// The points that no control but the rules surely stops. `ceiling` gives the most that an
    /// envelope can ever admit at once.
    pub(crate) fn admitted(&self, ceiling: impl Fn(&EnvelopeSpec) -> u128) -> Set {
        let by_envelopes =
            self.policy.enforced().map(|it| self.or(self.exceeds(it, ceiling(it)), self.lacks(it)));
        let others = self.objections().into_iter().map(|objection| objection.1);
        let stopped = [self.has_unlisted_asset(), self.fact_is("budget.ok", 0), self.impossible()];
        self.not(self.any(by_envelopes.chain(others).chain(stopped)))
    }

    /// The points whose counterparty has had less in 24 hours than this action's own amount.
    pub(crate) fn impossible(&self) -> Set {
        let Some(total) =
            self.policy.built_in_source(TOTAL_24H).and(self.policy.ordinal(self, TOTAL_24H))
        else {
            return Set::NONE;
        };
        let conditions = self.policy.rules.iter().map(|rule| &rule.when);
        let tests = conditions.flat_map(When::comparisons).filter(|it| it.fact == TOTAL_24H);
        let steps = tests.flat_map(|comparison| match &comparison.test {
            Test::Within(low, high) => {
                let (first, last) = ends(*low, *high);
                vec![first.saturating_sub(1), last]
            }
            Test::Among(values) => values.clone(),
            _ => Vec::new(),
        });
        self.any(steps.map(|step| {
            let above = self.range(self.amount(), step.saturating_add(1), i128::MAX);
            self.and(self.range(total.0, 0, step), above)
        }))
    }

    /// The points at which a built-in truth value is 0 or 1. There are none without its engine.
    pub(crate) fn fact_is(&self, fact: &str, value: i128) -> Set {
        let variable = self.policy.built_in_source(fact).and(self.policy.ordinal(self, fact));
        variable.map_or(Set::NONE, |(variable, _)| self.is(variable, value))
    }

    /// The points that surely share this point's value of a key's field, and that value as a bucket
    /// spells it. `None` if the point stands for any number of values.
    pub(crate) fn same_value(&self, field: &str, point: &Point) -> Option<(Set, String)> {
        let same = |variable| self.is(variable, point.get(variable));
        let word = |only_if: Set| {
            let (variable, classes) = (self.text(field, Reading::Own), self.classes(field));
            let word = match usize::try_from(point.get(variable)) {
                Ok(class) => classes.text(class).filter(|_| class >= classes.open())?,
                Err(_) => "",
            };
            Some((self.and(only_if, same(variable)), word.into()))
        };
        if field == "risk" {
            let risk = usize::try_from(point.get(self.risk())).ok();
            let risk = risk.and_then(|at| outlay_core_types::Risk::ALL.get(at));
            return Some((same(self.risk()), risk.map_or("", |it| it.as_str()).into()));
        } else if !field.starts_with("args.") {
            return word(Set::ALL);
        }
        let kind = self.kind(field);
        match point.get(kind) {
            ABSENT => Some((same(kind), String::new())),
            _ if field == COMMAND => None,
            kind::PROSE..=kind::EITHER_RESPELT => word(self.is_text(field)),
            value @ (kind::FALSE | kind::TRUE) => {
                Some((same(kind), (value == kind::TRUE).to_string()))
            }
            kind::NUMBER => {
                let rank = usize::try_from(point.get(self.number(field))).ok()?;
                let number = self.numbers(field).get(rank / 2).filter(|_| rank % 2 == 1)?;
                Some((self.number_is(field, number), Json::Number(number.clone()).to_string()))
            }
            _ => None,
        }
    }

    fn is_about(&self, envelope: &EnvelopeSpec) -> Set {
        self.and(self.on(envelope.channel), self.filter(&envelope.filter))
    }
}

/// The most that an envelope admits at once with no grant.
pub(crate) fn highest_limit(envelope: &EnvelopeSpec) -> u128 {
    envelope.earned.last().map_or(envelope.limit.units(), |step| step.limit.atomic())
}
