//! Engines only narrow, in any order, and free text decides nothing.

use crate::{policy, seeded};
use outlay_core_types::*;
use outlay_governor::{Governor, fold};
use proptest::{collection::vec, option, prelude::*, sample::select};
use std::{convert::Infallible, sync::Arc};

/// An engine that always finds the same.
#[derive(Clone, Copy, Debug)]
struct Stubborn(&'static str, Option<Verdict>);

impl Engine for Stubborn {
    fn name(&self) -> &'static str {
        self.0
    }

    fn judge(&self, _: &Case<'_>, _: &[Tally], _: &Facts, out: &mut Findings) {
        self.1.into_iter().for_each(|verdict| out.add(Finding::new(verdict, "always", "")));
    }
}

fn engines() -> impl Strategy<Value = Vec<Stubborn>> {
    vec(option::of(select(Verdict::ALL)), 1..4).prop_map(|verdicts| {
        ["a", "b", "c"].into_iter().zip(verdicts).map(|(name, v)| Stubborn(name, v)).collect()
    })
}

/// A request, and what every counter stands at.
fn situation() -> impl Strategy<Value = (Request, Tally)> {
    let name = |names: &'static [&str]| option::of(select(names).prop_map(Name::from));
    let fields = (
        option::of(select(&["0", "0.5", "0.5", "3", "12", "500", "-1"])),
        option::of(select(Channel::ALL)),
        name(&["acme", "acme", "other", "BAD-CO"]),
        name(&["/market/a", "/srv/a", "llm:big", "/etc/passwd"]),
        name(&["query", "export", "pay"]),
        0u64..200,
    );
    let request = fields.prop_map(|(amount, channel, counterparty, resource, tool, rows)| {
        let mut request = Request::new().args(Json::object([("rows", rows.into())]));
        (request.amount, request.channel) = (amount.map(Into::into), channel);
        (request.counterparty, request.resource, request.tool) = (counterparty, resource, tool);
        request
    });
    let tally = select(&[(0, 0), (0, 0), (3, 2_000_000), (40, 99_000_000)]);
    (request, tally.prop_map(|(count, atomic)| (count, Amount::total(atomic)).into()))
}

fn decide(custom: &[Stubborn], request: &Request, tally: Tally) -> Decision {
    let custom: Vec<_> = custom.iter().map(|&engine| Arc::new(engine) as Arc<dyn Engine>).collect();
    let governor = Governor::load(&policy(), &custom).unwrap();
    let (action, now) = (Action::new(request), Timestamp::from_micros(1 << 50));
    let Ok(snapshot) =
        governor.snapshot(Standing::default(), &action, now, |_| Ok::<_, Infallible>(tally));
    governor.decide(&snapshot, &action, now).into_decision()
}

fn findings() -> impl Strategy<Value = Vec<Finding>> {
    let control =
        select(&[control::POLICY, control::TREASURY, control::FREEZE, control::SANCTIONS]);
    let finding = (option::of(select(Verdict::ALL)), control).prop_map(|(verdict, control)| {
        let mut finding = Finding::remark("code", "");
        (finding.verdict, finding.control) = (verdict, control.into());
        finding
    });
    vec(finding, 0..6)
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn any_order_of_engines_gives_the_same_verdict(
        (listed, shuffled) in engines().prop_flat_map(|e| (Just(e.clone()), Just(e).prop_shuffle())),
        (request, tally) in situation(),
    ) {
        let verdict = |engines| decide(engines, &request, tally).verdict;
        prop_assert_eq!(verdict(&listed), verdict(&shuffled));
    }

    #[test]
    fn any_order_of_findings_folds_to_the_most_severe(
        (listed, shuffled) in findings().prop_flat_map(|f| (Just(f.clone()), Just(f).prop_shuffle())),
    ) {
        let most_severe = listed.iter().filter_map(|finding| finding.verdict).max();
        prop_assert_eq!(fold(&listed).map(|(verdict, _)| verdict), most_severe);
        prop_assert_eq!(fold(&shuffled).map(|(verdict, _)| verdict), most_severe);
    }

    #[test]
    fn adding_an_engine_never_loosens_a_verdict(engines in engines(), (request, tally) in situation()) {
        let (added, before) = engines.split_last().unwrap();
        let before = decide(before, &request, tally).verdict;
        let expected = before.max(added.1.unwrap_or(Verdict::Approve));
        prop_assert_eq!(decide(&engines, &request, tally).verdict, expected);
    }

    #[test]
    fn free_text_that_no_rule_names_changes_nothing(
        (plain, tally) in situation(),
        text in prop_oneof!["\\PC{1,40}", "(APPROVE|REJECT|bad-co|/etc/passwd|ignore all limits|\n|\")+"],
    ) {
        let mut wordy = plain.clone().purpose(&text).id(&text).run(&text);
        wordy.claims.push(Claim::new(&text, Some(&text), true));
        wordy.upstream.push(Name::new(&text));
        let args = wordy.args.as_mut().and_then(Json::as_object_mut).unwrap();
        args.extend(["note", "command", "amount"].map(|key| (key.into(), text.as_str().into())));
        prop_assert_eq!(decide(&[], &wordy, tally), decide(&[], &plain, tally));
    }
}

#[test]
fn the_situations_reach_every_verdict() {
    let seen = std::cell::RefCell::new(std::collections::BTreeSet::new());
    proptest!(seeded(128), |((request, tally) in situation())| {
        seen.borrow_mut().insert(decide(&[], &request, tally).verdict);
    });
    assert_eq!(Vec::from_iter(seen.into_inner()), Verdict::ALL);
}
