//! Each law catches an engine that breaks it, and blames no other law.

use outlay_core_types::*;
use outlay_testkit::{Check, Failure, Law, check};
use std::sync::{
    Mutex,
    atomic::{AtomicI64, Ordering},
};

const COUNT: FactSpec = FactSpec::new("sample.count", ValueKind::Integer);
const SCORE: FactSpec = FactSpec::new("other.score", ValueKind::Decimal);

/// A lawful engine, any of whose steps a test replaces.
struct Sample {
    facts: Vec<FactSpec>,
    meters: [Meter; 1],
    needs: fn(&Meter, &Case<'_>, &mut Needs),
    measure: fn(&Case<'_>, &[Tally], &mut Measures<'_>),
    judge: fn(&Case<'_>, &[Tally], &Facts) -> bool,
}

impl Default for Sample {
    fn default() -> Self {
        Self {
            facts: vec![COUNT],
            meters: [Meter::new(Event::Allowed, None, Per::Actor)],
            needs: |meter, case, needs| needs.buckets(meter, case, Timestamp::EPOCH),
            measure: |_, tallies, out| out.publish(COUNT, Reading::or_unknown(count(tallies))),
            judge: |_, tallies, _| count(tallies).is_none_or(|count| count > 10),
        }
    }
}

impl Engine for Sample {
    fn name(&self) -> &'static str {
        "sample"
    }

    fn facts(&self) -> &[FactSpec] {
        &self.facts
    }

    fn meters(&self) -> &[Meter] {
        &self.meters
    }

    fn needs(&self, case: &Case<'_>, needs: &mut Needs) {
        (self.needs)(&self.meters[0], case, needs);
    }

    fn measure(&self, case: &Case<'_>, tallies: &[Tally], out: &mut Measures<'_>) {
        (self.measure)(case, tallies, out);
    }

    fn judge(&self, case: &Case<'_>, tallies: &[Tally], facts: &Facts, out: &mut Findings) {
        if (self.judge)(case, tallies, facts) {
            out.add(Finding::new(Verdict::Review, "sample", "too many"));
        }
    }
}

fn count(tallies: &[Tally]) -> Option<i64> {
    tallies.first().map(|tally| tally.count.try_into().unwrap())
}

fn measuring(measure: fn(&Case<'_>, &[Tally], &mut Measures<'_>)) -> Sample {
    Sample { measure, ..Sample::default() }
}

fn judging(judge: fn(&Case<'_>, &[Tally], &Facts) -> bool) -> Sample {
    Sample { judge, ..Sample::default() }
}

#[track_caller]
fn breaks(check: Check<'_>, law: Law, words: &str) -> Failure {
    let report = check.cases(200).run();
    let [failure] = report.failures.as_slice() else { panic!("not one failure: {report}") };
    assert_eq!(failure.law, law, "{report}");
    assert!(failure.problem.contains(words), "{report}");
    failure.clone()
}

#[test]
fn the_lawful_sample_passes() {
    let report = check(&Sample::default());
    assert_eq!(report.to_string(), "sample keeps every law (1000 cases, seed 0)");
}

#[test]
fn a_panic_is_reported_with_only_the_fields_that_cause_it() {
    let narrow = judging(|case, _, _| {
        case.action.amount.is_some_and(|amount| u64::try_from(amount.atomic()).unwrap() > 0)
    });
    let failure = breaks(Check::new(&narrow), Law::NeverPanics, "TryFromIntError");
    assert_eq!(failure.request, Request::new().amount(Amount::MAX));
    assert_eq!(failure.standing, Standing::default());

    let ascii = judging(|case, _, _| {
        case.action.counterparty.as_ref().is_some_and(|name| name.split_at(1).0 == "a")
    });
    breaks(Check::new(&ascii), Law::NeverPanics, "char boundary");

    let trusting = judging(|_, tallies, _| tallies[0].count > 10);
    breaks(Check::new(&trusting), Law::NeverPanics, "given 0 of its 1 tallies");
}

#[test]
fn an_example_leads_the_cases_to_an_engines_own_arguments() {
    let sql = judging(|case, _, _| {
        case.action.arg("query.limit").is_some_and(|limit| limit.as_number().unwrap().is_negative())
    });
    check(&sql).assert_passed();
    let example = Request::new().args(r#"{"query": {"limit": 5}}"#.parse().unwrap());
    breaks(Check::new(&sql).example(example), Law::NeverPanics, "None");
}

#[test]
fn memory_between_cases_is_not_deterministic() {
    static LAST: Mutex<Option<Name>> = Mutex::new(None);
    let remembering = judging(|case, _, _| {
        let seller = case.action.counterparty.clone();
        std::mem::replace(&mut *LAST.lock().unwrap(), seller.clone()) == seller
    });
    let report = check(&remembering);
    assert_eq!(report.failures[0].law, Law::Deterministic, "{report}");

    static CLOCK: AtomicI64 = AtomicI64::new(0);
    let needs = |meter: &Meter, case: &Case<'_>, needs: &mut Needs| {
        needs.buckets(meter, case, Timestamp::from_micros(CLOCK.fetch_add(1, Ordering::Relaxed)));
    };
    let ticking = Sample { needs, ..Sample::default() };
    breaks(Check::new(&ticking), Law::Deterministic, "ask for other tallies");
}

#[test]
fn an_undeclared_meter_is_caught() {
    let needs = |_: &Meter, case: &Case<'_>, needs: &mut Needs| {
        needs.buckets(&Meter::new(Event::Refused, None, Per::Actor), case, Timestamp::EPOCH);
    };
    let stray = Sample { needs, ..Sample::default() };
    breaks(Check::new(&stray), Law::DeclaredMeters, "need number 1");
}

#[test]
fn an_undeclared_mistyped_or_doubled_fact_is_caught() {
    let undeclared = measuring(|_, _, out| out.measured(SCORE, Fixed::ONE));
    breaks(Check::new(&undeclared), Law::DeclaredFacts, "other.score");
    let mistyped = measuring(|_, _, out| out.measured(COUNT, true));
    breaks(Check::new(&mistyped), Law::DeclaredFacts, "sample.count");
    let doubled = Sample { facts: vec![COUNT, COUNT], ..Sample::default() };
    breaks(Check::new(&doubled), Law::DeclaredFacts, "twice");
}

#[test]
fn reading_a_tally_that_was_not_asked_for_is_caught() {
    let prying = judging(|_, tallies, _| tallies.get(1).is_some_and(|tally| tally.count > 10));
    breaks(Check::new(&prying), Law::DeclaredReads, "beyond its 1 needs");
}

#[test]
fn a_missing_tally_is_neither_zero_nor_absent_nor_harmless() {
    let zero = measuring(|_, tallies, out| out.measured(COUNT, count(tallies).unwrap_or(0)));
    breaks(Check::new(&zero), Law::FourStates, "sample.count is 0, not unknown, yet may be 3");
    let absent =
        measuring(|_, tallies, out| out.publish(COUNT, Reading::or_absent(count(tallies))));
    breaks(Check::new(&absent), Law::FourStates, "sample.count is absent, not unknown");
    let lenient = judging(|_, tallies, _| count(tallies).unwrap_or(0) > 10);
    breaks(Check::new(&lenient), Law::FourStates, "no objection, yet with all it may find REVIEW");
}

#[test]
fn an_unknown_fact_is_not_zero() {
    let lenient =
        judging(|_, _, facts| facts.decimal(SCORE.name()).unwrap_or_default() > Fixed::ONE);
    let failure = breaks(Check::new(&lenient).reading(&[SCORE]), Law::FourStates, "when unknown");
    assert_eq!(*failure.facts.get(SCORE.name()), Reading::Unknown);

    let wary = judging(|_, _, facts| facts.decimal(SCORE.name()).is_none_or(|s| s > Fixed::ONE));
    Check::new(&wary).reading(&[SCORE]).run().assert_passed();
}

#[test]
#[should_panic = "sample breaks the laws below (50 cases, seed 7)

an engine keeps the four states apart, but given 0 of its 1 tallies, \
sample.count is 0, not unknown, yet may be 3
  request: {}
  now: "]
fn a_failed_report_fails_the_test_and_shows_the_case() {
    let zero = measuring(|_, tallies, out| out.measured(COUNT, count(tallies).unwrap_or(0)));
    Check::new(&zero).cases(50).seed(7).run().assert_passed();
}
