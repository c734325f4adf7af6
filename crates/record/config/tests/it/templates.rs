//! The policies that ship.

use crate::load;
use outlay_config::{STARTER_POLICY, STRICT_POLICY};
use outlay_core_types::*;
use outlay_governor::Governor;
use std::{collections::BTreeMap, convert::Infallible};

/// A governor, with just enough of a ledger to count what it approves.
struct Session {
    governor: Governor,
    standing: Standing,
    now: Timestamp,
    allowed: BTreeMap<(MeterId, Name), Vec<(Timestamp, Amount)>>,
}

impl Session {
    fn new(policy: &str) -> Self {
        let (standing, now) = (Standing::default(), "2026-03-02T09:00:00Z".parse().unwrap());
        Self { governor: load(policy).unwrap(), standing, now, allowed: BTreeMap::new() }
    }

    /// The verdict, and the rule or envelope that gave it.
    fn ask(&mut self, request: &Request) -> String {
        let action = Action::new(request);
        let Ok(snapshot) =
            self.governor.snapshot(self.standing.clone(), &action, self.now, |need| {
                let spends =
                    self.allowed.get(&(need.meter, need.bucket.clone())).into_iter().flatten();
                let spends = spends.filter(|(at, _)| *at >= need.since);
                let sum =
                    spends.fold((0, Amount::ZERO), |(n, sum), s| (n + 1, sum.saturating_add(s.1)));
                Ok::<_, Infallible>(sum.into())
            });
        let decision = self.governor.decide(&snapshot, &action, self.now).into_decision();
        let case = Case::new(&action, &self.standing, self.now);
        for meter in self.governor.meters() {
            if decision.verdict == Verdict::Approve && meter.event() == Event::Allowed {
                meter.each_bucket(&case, |bucket| {
                    let spends = self.allowed.entry((meter.id(), bucket.clone())).or_default();
                    spends.push((self.now, action.amount.unwrap_or_default()));
                });
            }
        }
        let finding = decision.deciding_finding().unwrap();
        format!("{} {}", decision.verdict, finding.subject.as_ref().unwrap_or(&finding.control))
    }

    /// How many of a thousand requests in a row are approved, and what stops the next.
    fn repeat(&mut self, request: &Request, pause_millis: i64) -> (usize, String) {
        for approved in 0..1000 {
            self.now = self.now.plus(Duration::from_micros(pause_millis * 1000));
            match self.ask(request) {
                answer if answer.starts_with("APPROVE") => {}
                answer => return (approved, answer),
            }
        }
        (1000, String::new())
    }
}

fn payment(amount: &str) -> Request {
    Request::new().amount(amount).counterparty("acme").resource("/data/quote")
}

fn model_call() -> Request {
    Request::new().channel(Channel::Internal).amount("0.01").resource("llm:small")
}

fn tool(risk: Risk) -> Request {
    Request::new().tool("files").risk(risk)
}

#[test]
fn the_starter_passes_the_ordinary_and_stops_the_rest() {
    for (request, expected) in [
        (model_call(), "APPROVE model-call"),
        (payment("0.25"), "APPROVE small-payment"),
        (payment("20"), "REVIEW large-payment"),
        (payment("100"), "REVIEW per-payment"),
        (payment("5000"), "ESCALATE very-large-payment"),
        (tool(Risk::Read), "APPROVE harmless-tool"),
        (tool(Risk::Write), "APPROVE harmless-tool"),
        (tool(Risk::Destructive), "REVIEW destructive"),
        (tool(Risk::Irreversible), "ESCALATE irreversible"),
        (Request::new().tool("files"), "REVIEW unrated-tool"),
        (tool(Risk::Read).resource("/home/a/.ssh/id"), "REJECT no-secrets"),
    ] {
        assert_eq!(Session::new(STARTER_POLICY).ask(&request), expected);
    }
}

#[test]
fn the_starter_stops_loops_and_split_payments_but_not_a_busy_agent() {
    let repeat = |request, pause| Session::new(STARTER_POLICY).repeat(&request, pause);
    assert_eq!(repeat(model_call(), 200), (1000, String::new()));
    assert_eq!(repeat(model_call(), 10), (600, "REJECT call-rate".into()));
    assert_eq!(repeat(tool(Risk::Read), 10), (600, "REJECT action-rate".into()));
    assert_eq!(repeat(payment("0.01"), 10), (60, "REJECT payment-rate".into()));
    assert_eq!(repeat(payment("0.50"), 60_000), (10, "REVIEW large-payment".into()));
}

#[test]
fn the_strict_policy_wants_a_known_agent_and_a_person() {
    let mut session = Session::new(STRICT_POLICY);
    assert!(session.ask(&model_call()).starts_with("REJECT"));
    session.standing.lineage.push(Agent::new(Action::DEFAULT_AGENT));
    for (request, expected) in [
        (model_call(), "APPROVE model-call"),
        (tool(Risk::Read), "APPROVE read-only-tool"),
        (tool(Risk::Write), "REVIEW other-tool"),
        (payment("0.25"), "REVIEW other-payment"),
        (payment("11"), "REJECT per-payment"),
        (Request::new().amount("0.25"), "REJECT unnamed-payee"),
    ] {
        assert_eq!(session.ask(&request), expected);
    }
}

#[test]
fn the_digest_ignores_comments_and_layout_but_not_a_limit() {
    for policy in [STARTER_POLICY, STRICT_POLICY] {
        let governor = load(policy).unwrap();
        let bare: Vec<_> = policy.lines().map(|line| line.split('#').next().unwrap()).collect();
        for same in [bare.join("\r\n\r\n"), format!("{:#}", governor.document())] {
            assert_eq!(load(&same).unwrap().digest(), governor.digest());
        }
        let looser = policy.replace("limit: 25,", "limit: 25.000001,");
        assert_ne!(load(&looser).unwrap().digest(), governor.digest());
    }
}
