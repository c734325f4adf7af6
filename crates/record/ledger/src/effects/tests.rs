//! Attempts, intent keys and the rate limit, on a scripted clock.

use super::*;
use crate::{
    ActionOutcome, Code, Command, Error, Ledger, MemoryStore, Outcome, ScriptedClock, Shorter,
    State,
};
use outlay_core_types::{Digest, Duration, Json, Name, Request};
use std::sync::Arc;

struct Desk {
    ledger: Ledger,
    clock: Arc<ScriptedClock>,
}

impl Desk {
    fn new(constraints: &str) -> Self {
        let clock = Arc::new(ScriptedClock::new("2026-03-02T09:00:00Z".parse().unwrap()));
        let mut ledger = Ledger::new(MemoryStore::default()).with_clock(clock.clone());
        let policy = format!(
            r#"{{"version": 1, "name": "t",
                "envelopes": {{"external": [{{"name": "all", "limit": 100, "window": "lifetime"}}]}},
                "rules": [{{"id": "all", "when": {{}}, "then": "APPROVE", "constraints": {constraints}}}]}}"#
        );
        ledger.execute(Command::apply(policy.parse().unwrap())).unwrap();
        Self { ledger, clock }
    }

    fn run(&mut self, command: impl Into<Command>) -> Result<ActionOutcome, Error> {
        self.ledger.execute(command.into())?.into_action()
    }

    fn begin(&mut self, id: &str, key: Option<u8>) -> Result<ActionOutcome, Error> {
        self.run(Request::new().id(id).amount("10").args(Json::object([("n", id.into())])))?;
        let mut begin = Begin::new(id);
        begin.intent_key = key.map(|key| Digest::from_bytes([key; 32]));
        self.run(begin)
    }

    fn see(&mut self, id: &str, source: Source, state: EffectState) -> (EffectState, bool, State) {
        let mut observe = Observe::new(id, source, Observation::new(state));
        observe.by = (source == Source::Operator).then(|| "olga".into());
        let outcome = self.run(observe).unwrap();
        let attempt = outcome.attempt.unwrap();
        (attempt.state, attempt.open, outcome.state.unwrap())
    }

    fn used(&mut self) -> String {
        let status = self.ledger.execute(Command::Status(Request::new())).unwrap().to_json();
        status
            .parse::<Json>()
            .unwrap()
            .get("envelopes")
            .unwrap()
            .get("all")
            .unwrap()
            .get("used")
            .unwrap()
            .to_string()
    }

    fn open(&mut self) -> Vec<Name> {
        let Outcome::Attempts(page) =
            self.ledger.execute(Command::Attempts(Default::default())).unwrap()
        else {
            panic!()
        };
        page.open.into_iter().map(|outcome| outcome.id).collect()
    }

    /// The audit derives every entry again, and compares every projection, before and after a rebuild.
    fn assert_sound(&mut self) {
        for _ in 0..2 {
            let audit = self.ledger.audit(&mut MemoryStore::default(), &mut |_| {}).unwrap();
            assert_eq!((audit.problems, audit.not_rederived), (vec![], 0));
            self.ledger.rebuild(Shorter::Refuse, &mut |_| {}).unwrap();
        }
    }
}

#[test]
fn an_attempt_gives_the_one_permit_and_is_unknown_until_observed() {
    let mut desk = Desk::new("{}");
    let mut begun = desk.begin("a", None).unwrap();
    let permit = begun.take_permit().unwrap();
    assert_eq!(
        begun.attempt.map(|a| (a.state, a.effect)),
        Some((EffectState::Unknown, effect_of(permit.request())))
    );
    assert_eq!(desk.begin("a", None).unwrap_err().code, Code::WrongState);
    assert_eq!(desk.open(), ["a"]);

    let seen = Observation::applied()
        .amount("4".parse().unwrap())
        .detail("a secret")
        .receipt("its receipt".into());
    let settled = desk.run(Observe::new("a", Source::Adapter, seen)).unwrap();
    assert_eq!((settled.state, desk.used().as_str()), (Some(State::Settled), "\"4.000000\""));
    assert!(desk.open().is_empty());
    let history = desk.ledger.history("a").unwrap();
    let entries: Vec<_> =
        history.iter().map(|line| outlay_audit::Entry::parse(line).unwrap()).collect();
    let kinds: Vec<_> = entries.iter().map(|entry| entry.kind()).collect();
    assert_eq!(kinds, ["authorize", "attempt", "claim", "observe", "settle"]);
    assert!(!entries[3].body().contains("secret") && !entries[3].body().contains("receipt"));
    assert_eq!(entries[3].opened("detail"), Some("\"a secret\""));
    desk.assert_sound();
}

#[test]
fn a_reused_attempt_id_is_refused_and_a_success_is_never_overwritten() {
    let mut desk = Desk::new("{}");
    let attempt = desk.begin("a", None).unwrap().attempt.map(|attempt| attempt.id);
    desk.see("a", Source::Adapter, EffectState::Applied);
    desk.run(Request::new().id("b")).unwrap();
    for id in ["a", "b"] {
        let mut begin = Begin::new(id);
        begin.attempt = attempt.clone();
        assert_eq!(desk.run(begin).unwrap_err().code, Code::IdConflict);
    }
    for source in [Source::Adapter, Source::Destination] {
        assert_eq!(
            desk.see("a", source, EffectState::Absent),
            (EffectState::Applied, false, State::Settled)
        );
    }
    let overwrite = Observe::by_operator("a", "olga", Observation::absent("no"));
    assert_eq!(desk.run(overwrite).unwrap_err().code, Code::WrongState);
    desk.assert_sound();
}

#[test]
fn an_intent_key_is_held_through_doubt_and_freed_only_by_absence() {
    let mut desk = Desk::new("{}");
    desk.begin("first", Some(1)).unwrap();
    let mut second = desk.begin("second", Some(1)).unwrap();
    assert_eq!((second.take_permit(), second.state), (None, Some(State::Voided)));
    assert_eq!(second.attempt.and_then(|attempt| attempt.owner), Some("first".into()));
    assert!(desk.begin("other", Some(2)).unwrap().take_permit().is_some());

    assert_eq!(
        desk.see("first", Source::Destination, EffectState::Absent),
        (EffectState::Absent, false, State::Voided)
    );
    assert!(desk.begin("third", Some(1)).unwrap().take_permit().is_some());
    desk.see("third", Source::Adapter, EffectState::Applied);
    desk.assert_sound();
    assert_eq!(
        desk.begin("fourth", Some(1)).unwrap().attempt.unwrap().refusal,
        Some(Refusal::IntentTaken)
    );
}

#[test]
fn an_effect_that_arrives_after_it_was_called_absent_is_counted() {
    let mut desk = Desk::new("{}");
    desk.begin("a", Some(1)).unwrap();
    desk.see("a", Source::Operator, EffectState::Absent);
    assert_eq!(desk.used(), "\"0.000000\"");
    assert_eq!(
        desk.see("a", Source::Adapter, EffectState::Applied),
        (EffectState::Applied, false, State::Settled)
    );
    assert_eq!(desk.used(), "\"10.000000\"");
    assert_eq!(desk.begin("b", Some(1)).unwrap().state, Some(State::Voided));
    desk.assert_sound();
}

#[test]
fn a_partial_effect_keeps_its_hold_until_an_operator_prices_it() {
    let mut desk = Desk::new("{}");
    desk.begin("a", None).unwrap();
    for state in [EffectState::Partial, EffectState::Unknown, EffectState::Absent] {
        assert_eq!(
            desk.see("a", Source::Destination, state),
            (EffectState::Partial, true, State::Held)
        );
    }
    assert_eq!(desk.ledger.history("a").unwrap().len(), 4, "only news is journalled");
    let partial = Observation::new(EffectState::Partial);
    assert_eq!(
        desk.run(Observe::by_operator("a", "olga", partial.clone())).unwrap_err().code,
        Code::Invalid
    );
    let partial = partial.amount("3".parse().unwrap());
    assert_eq!(
        desk.run(Observe::by_operator("a", "Default", partial.clone())).unwrap_err().code,
        Code::SelfApproval
    );
    assert!(!desk.run(Observe::by_operator("a", "olga", partial.clone())).unwrap().repeat);
    assert!(desk.run(Observe::by_operator("a", "olga", partial)).unwrap().repeat);
    assert_eq!(desk.used(), "\"3.000000\"");
    desk.assert_sound();
}

#[test]
fn the_rate_limit_is_exact_and_keeps_the_hold() {
    let mut desk = Desk::new(r#"{"rate_limit": 2}"#);
    desk.begin("a", None).unwrap();
    desk.clock.advance(Duration::from_seconds(30));
    desk.begin("b", None).unwrap();
    desk.clock.advance(Duration::from_micros(29_999_999));
    assert!(
        desk.begin("c", None)
            .unwrap_err()
            .message
            .ends_with("again at 2026-03-02T09:01:00.000000Z")
    );
    desk.clock.advance(Duration::from_micros(1));
    assert!(desk.begin("c", None).unwrap().take_permit().is_some());
    assert_eq!(desk.begin("d", None).unwrap_err().code, Code::WrongState);
    desk.assert_sound();
}

#[test]
fn a_rate_of_zero_and_an_audit_that_would_not_last_refuse_the_action() {
    for constraints in [r#"{"rate_limit": 0}"#, r#"{"audit_required": true}"#] {
        let mut desk = Desk::new(constraints);
        let mut refused = desk.begin("a", None).unwrap();
        assert_eq!((refused.take_permit(), refused.state), (None, Some(State::Voided)));
        assert_eq!(refused.attempt.unwrap().refusal, Some(Refusal::Constraint));
        desk.assert_sound();
    }
}

#[test]
fn a_claim_that_fails_leaves_no_attempt() {
    let mut desk = Desk::new("{}");
    desk.run(Request::new().id("a")).unwrap();
    desk.ledger.execute(Command::Freeze(Default::default())).unwrap();
    assert_eq!(desk.run(Begin::new("a")).unwrap_err().code, Code::WrongState);
    assert_eq!(desk.ledger.history("a").unwrap().len(), 1);
}
