//! A loaded policy, in the parts that the analysis reads.

use crate::diagram::Variable;
use crate::space::{Aspect, Constants, NOT_RUN, Space, TOTAL_24H, UNKNOWN};
use outlay_core_types::{
    Channel, Engine, Filter, Fixed, Json, Keyword, Mode, Timestamp, ValueKind, Zone, control,
};
use outlay_governor::form::{Counter, Rule, Spellings, Test, Texts};
use outlay_governor::{EnvelopeSpec, Governor};
use std::ops::Bound;
use std::sync::Arc;

/// Each built-in score, with its engine and the keys of its thresholds.
pub(crate) const SCORES: [(&str, &str, [&str; 3]); 3] = [
    ("trust.score", control::TRUST, ["review_below", "escalate_below", "reject_below"]),
    ("risk.score", control::RISK, ["review_at", "escalate_at", "reject_at"]),
    ("roi.ratio", control::ROI, ["review_below", "escalate_below", "reject_below"]),
];

/// An integer that an engine publishes may be negative, so it is counted from here.
const INTEGER_ZERO: i128 = 1 << 63;

/// A policy to analyse.
pub struct Policy<'a> {
    pub(crate) governor: &'a Governor,
    pub(crate) engines: &'a [Arc<dyn Engine>],
    pub(crate) rules: Vec<Rule>,
    pub(crate) counters: Vec<Counter>,
    pub(crate) envelopes: Vec<EnvelopeSpec>,
    pub(crate) zone: Zone,
}

impl<'a> Policy<'a> {
    /// `engines` are the custom ones that the governor was loaded with.
    pub fn new(governor: &'a Governor, engines: &'a [Arc<dyn Engine>]) -> Self {
        let document = outlay_core_types::Setting::root(governor.document());
        Self {
            governor,
            engines,
            rules: governor.rules(),
            counters: governor.counters(),
            envelopes: governor.envelopes(Timestamp::EPOCH),
            zone: Zone::of_policy(&document).unwrap_or(Zone::UTC),
        }
    }

    pub(crate) fn section(&self, path: &str) -> &Json {
        path.split('.').try_fold(self.governor.document(), Json::get).unwrap_or(&Json::Null)
    }

    pub(crate) fn words(&self, path: &str) -> Vec<&str> {
        self.section(path).as_array().into_iter().flatten().filter_map(Json::as_str).collect()
    }

    /// The first is the default. There are none without the built-in treasury.
    pub(crate) fn assets(&self, channel: Channel) -> Vec<&str> {
        self.words(&format!("assets.{channel}"))
    }

    pub(crate) fn enforced(&self) -> impl Iterator<Item = &EnvelopeSpec> {
        self.envelopes.iter().filter(|envelope| envelope.mode == Mode::Enforce)
    }

    /// Whether a built-in engine is neither left out nor replaced.
    pub(crate) fn keeps(&self, engine: &str) -> bool {
        self.governor.in_place_of(engine) == engine && !self.governor.disables(engine)
    }

    pub(crate) fn custom_engines(&self) -> Vec<&'static str> {
        let names = self.governor.panel().engines().map(Engine::name);
        names.filter(|name| !Governor::is_own_control(name)).collect()
    }

    pub(crate) fn requires_identity(&self) -> bool {
        self.section("identity.required").as_bool() == Some(true)
    }

    /// The built-in engine that publishes a fact, unless a custom one does.
    pub(crate) fn built_in_source(&self, fact: &str) -> Option<&'static str> {
        let mut engines = self.governor.panel().engines();
        let source = engines.find(|it| it.facts().iter().any(|own| own.name() == fact));
        source.map(Engine::name).filter(|name| Governor::is_own_control(name))
    }

    /// The settings of a score's engine, apart from its thresholds.
    pub(crate) fn tuning(&self, engine: &str) -> String {
        let members = self.section(engine).as_object().into_iter().flatten();
        let is_threshold = |key: &str| SCORES.iter().any(|score| score.2.contains(&key));
        let members = members.filter(|(key, _)| !is_threshold(key));
        Json::object(members.map(|(key, value)| (key.as_str(), value.clone()))).to_string()
    }

    pub(crate) fn counter(&self, fact: &str) -> Option<&Counter> {
        let (name, _) = fact.strip_prefix("history.")?.rsplit_once('.')?;
        self.counters.iter().find(|it| it.name == name).filter(|_| !self.governor.declares(fact))
    }

    /// A name for a fact that is the same in two policies only if its value always is.
    pub(crate) fn meaning(&self, fact: &str) -> String {
        if let Some(Counter { meter, window, .. }) = self.counter(fact) {
            let sum = fact.rsplit('.').next().unwrap_or_default();
            return format!("history {sum} {} {window} {}", meter.id(), self.zone.name());
        }
        match self.built_in_source(fact) {
            Some(engine @ (control::TRUST | control::RISK | control::ROI)) if fact != TOTAL_24H => {
                format!("{fact} {}", self.tuning(engine))
            }
            None if self.governor.declares(fact) => format!("{fact} {}", self.section("engines")),
            _ => fact.into(),
        }
    }

    /// The variable of a fact that is compared as an ordinal, and the value at which that is zero.
    pub(crate) fn ordinal(&self, space: &Space, fact: &str) -> Option<(Variable, i128)> {
        let facts = self.governor.panel().facts();
        let kind = facts.iter().find(|spec| spec.name() == fact).map(|spec| spec.kind());
        let one = Fixed::ONE.millionths().cast_signed();
        let range = match (fact, kind, self.built_in_source(fact)) {
            ("amount", ..) => return Some((space.amount(), 0)),
            ("channel", ..) => return Some((space.channel(), 0)),
            ("action.risk", ..) => return Some((space.risk(), 0)),
            _ if fact.starts_with("args.") => return None,
            (_, None, _) if fact.starts_with("quantities.") => {
                return Some((space.quantity(fact), 0));
            }
            // Targets with different pasts leave a count unknown.
            (_, None, _) => match self.counter(fact)?.key.fields().contains(&"resource".into()) {
                true => (UNKNOWN, i128::MAX - 1),
                false => (0, i128::MAX - 1),
            },
            ("trust.score" | "risk.score", _, Some(_)) => (0, one),
            (TOTAL_24H | "counterparty.settled", _, Some(_)) => (0, i128::MAX - 1),
            ("identity.registered" | "intent.declared" | "budget.ok", _, Some(_)) => (0, 1),
            ("trust.cold_start" | "risk.disputed", _, Some(_)) => (0, 1),
            (_, Some(ValueKind::Bool), _) => (NOT_RUN, 1),
            (_, Some(ValueKind::Decimal), _) => (NOT_RUN, i128::MAX - 1),
            (_, Some(ValueKind::Integer), _) => {
                let range = (NOT_RUN, 2 * INTEGER_ZERO);
                return Some((
                    space.variable(&self.meaning(fact), Aspect::Value, range),
                    INTEGER_ZERO,
                ));
            }
            _ => return None,
        };
        Some((space.variable(&self.meaning(fact), Aspect::Value, range), 0))
    }

    /// Adds every value that it compares a field with.
    pub(crate) fn gather(&self, constants: &mut Constants) {
        for rule in &self.rules {
            for comparison in rule.when.comparisons() {
                gather_test(&comparison.fact, &comparison.test, constants);
            }
            for edit in rule.caps.iter().chain(&rule.sets) {
                let field = format!("args.{}", edit.path);
                edit.value.as_number().inspect(|number| constants.number(&field, number));
                edit.value.as_str().inspect(|word| constants.word(&field, word));
            }
        }
        let filters = self.envelopes.iter().map(|envelope| &envelope.filter);
        let filters = filters.chain(self.counters.iter().map(|counter| counter.meter.filter()));
        for (field, globs) in filters.flat_map(Filter::fields) {
            globs.iter().for_each(|glob| constants.text(field, &Texts::matching(glob)));
        }
        // An empty value does not count as stated.
        let required = self.envelopes.iter().filter_map(|envelope| envelope.required.as_ref());
        required.flat_map(|key| key.fields()).for_each(|field| constants.word(&field, ""));
        let assets = Channel::ALL.iter().flat_map(|&channel| self.assets(channel));
        assets.for_each(|asset| constants.word("asset", asset));
    }
}

fn gather_test(field: &str, test: &Test, constants: &mut Constants) {
    match test {
        Test::Text(texts) => constants.text(field, texts),
        Test::Party(exact, folded) => {
            [exact, folded].iter().for_each(|it| constants.text(field, it))
        }
        Test::Number(low, high) => {
            for bound in [low, high] {
                if let Bound::Included(number) | Bound::Excluded(number) = bound {
                    constants.number(field, number);
                }
            }
        }
        Test::Value(_, numbers, _) => numbers.iter().for_each(|it| constants.number(field, it)),
        _ => {}
    }
    if let Test::Value(.., Some(spellings)) | Test::Contains(Some(spellings)) = test {
        let Spellings { written, normal, .. } = spellings;
        normal.iter().chain([written]).for_each(|texts| constants.text(field, texts));
    }
}
