//! The pure decision. Everybody's requests are built, and their state loaded, before the clock starts.

use crate::measure::{each, faster, in_turns, row, time};
use crate::peer::Peer;
use crate::workload::{self, Scratch};
use outlay::types::{Action, Snapshot, Standing, Tally, Timestamp};
use outlay::{Amount, Json, Request, Verdict};
use outlay_governor::Governor;
use std::{convert::Infallible, hint::black_box};

const ROUNDS: usize = 15;

struct Ours {
    governor: Governor,
    cases: Vec<(Action, Snapshot)>,
    now: Timestamp,
}

impl Ours {
    /// Every counter has some history, so that no engine has nothing to do.
    fn new(policy: &Json, requests: &[Request]) -> Self {
        let (governor, now) =
            (Governor::load(policy, &[]).unwrap(), "2026-03-02T09:00:00Z".parse().unwrap());
        let bad = |meter| {
            use outlay::types::Event::{Disputed, Refused, Voided};
            governor.meters().iter().any(|known| {
                known.id() == meter && matches!(known.event(), Disputed | Refused | Voided)
            })
        };
        let case = |request| {
            let action = Action::new(request);
            let history = Tally { count: 5, amount: Amount::total(1_250_000) };
            let tally = |need: &outlay::types::Need| {
                Ok::<_, Infallible>(if bad(need.meter) { Tally::default() } else { history })
            };
            let snapshot = governor.snapshot(Standing::default(), &action, now, tally).unwrap();
            (action, snapshot)
        };
        Self { cases: requests.iter().map(case).collect(), governor, now }
    }

    fn decisions(&self) -> impl Iterator<Item = outlay::types::Decision> {
        self.cases.iter().map(|(action, snapshot)| {
            self.governor.decide(black_box(snapshot), black_box(action), self.now).into_decision()
        })
    }

    fn time(&self) -> f64 {
        const PASSES: usize = 500;
        each(PASSES * self.cases.len(), || {
            (0..PASSES)
                .flat_map(|_| self.decisions())
                .for_each(|decision| drop(black_box(decision)))
        })
    }
}

pub(crate) fn run() {
    let first_payment = Request::new().amount("0.25").counterparty("acme").resource("/data/quote");
    let starter = Ours::new(&workload::starter_policy(), &[first_payment]);
    assert!(starter.decisions().all(|decision| decision.verdict == Verdict::Approve));
    let [seconds] = in_turns(200, [&mut || starter.time()]);
    row("a pure decision, starter policy", time(seconds));

    for (kind, rules, vendors) in [
        ("rules", workload::rules(12), 5),
        ("rules, one for each vendor", workload::rules(1000), 993),
        ("rules, no index", workload::unindexed_rules(1000), 5),
    ] {
        let (count, requests) = (rules.len(), workload::mixed_requests(vendors));
        let ours = Ours::new(&workload::for_outlay(&rules), &requests);
        let approved: Vec<bool> =
            ours.decisions().map(|decision| decision.verdict == Verdict::Approve).collect();
        assert!(approved.contains(&true) && approved.contains(&false));
        // Cedar computes no scores, so it is handed ours.
        let for_peers =
            Json::array(requests.iter().zip(ours.decisions()).map(|(request, decision)| {
                let score =
                    |fact| Json::from(decision.facts.decimal(fact).unwrap().millionths() as u64);
                Json::object(
                    workload::for_peers(request)
                        .into_iter()
                        .chain([("risk", score("risk.score")), ("trust", score("trust.score"))]),
                )
            }));
        let scratch = Scratch::on_disk();
        let tesoro = (count == 12).then(|| Peer::tesoro(scratch.path())).flatten();
        let peers = [
            ("Cedar", Peer::cedar(), workload::for_cedar(&rules)),
            ("tesoro", tesoro, workload::for_tesoro(&rules)),
        ];
        let what = format!("a pure decision, {count} {kind}");
        row(
            &what,
            time(crate::measure::percentile((0..ROUNDS).map(|_| ours.time()).collect(), 50)),
        );
        for (name, mut peer, rules) in
            peers.into_iter().filter_map(|(name, peer, rules)| Some((name, peer?, rules)))
        {
            let setup = Json::object([("rules", rules), ("requests", for_peers.clone())]);
            assert_eq!(
                peer.ask(&setup.to_string()),
                Json::array(approved.clone()),
                "{name} disagrees"
            );
            let passes = if count == 12 && name == "Cedar" { 40 } else { 4 };
            let [us, them] =
                in_turns(ROUNDS, [&mut || ours.time(), &mut || peer.time(passes, requests.len())]);
            faster("  in turns, with the same answers", us, name, them);
        }
    }
}
