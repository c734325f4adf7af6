//! An engine that uses every step of the released contract, and a ledger that it decided.

use outlay::evidence::{BundleOptions, Notary, WhatIf};
use outlay::ledger::{MemoryStore, ScriptedClock};
use outlay::{Command, Home, Request, State, Verdict};
use outlay_core_types::*;
use outlay_verifier::{Status, Verifier};
use std::{fs, path::Path, sync::Arc};

type Tested<T = ()> = Result<T, Box<dyn std::error::Error>>;

const REFUSED: FactSpec = FactSpec::new("probing.refused", ValueKind::Integer);
const PAID: FactSpec = FactSpec::new("probing.paid", ValueKind::Decimal);
const PAYEE: FactSpec = FactSpec::new("probing.payee", ValueKind::Text);
const PRICED: FactSpec = FactSpec::new("probing.priced", ValueKind::Bool);

const POLICY: &str = "
version: 1
name: watchful
escalation: {review_timeout: 36500d, timeout: 36500d}
rules:
  - {id: no-secrets, when: {resource: {matches: '/etc/**'}}, then: REJECT}
  - {id: keeps-trying, when: {probing.refused: {gte: 2}}, then: ESCALATE}
  - {id: the-rest, when: {}, then: APPROVE}
";

/// Counts each agent's refusals, and asks a person once a payee has had more than 10.
struct Probing([Meter; 2]);

impl Probing {
    fn new() -> Self {
        Self([
            Meter::new(Event::Refused, None, Per::Actor),
            Meter::new(Event::Settled, None, Per::Counterparty),
        ])
    }
}

impl Engine for Probing {
    fn name(&self) -> &'static str {
        "probing"
    }

    fn facts(&self) -> &[FactSpec] {
        &[REFUSED, PAID, PAYEE, PRICED]
    }

    fn meters(&self) -> &[Meter] {
        &self.0
    }

    fn needs(&self, case: &Case<'_>, needs: &mut Needs) {
        needs.buckets(&self.0[0], case, Timestamp::EPOCH);
        needs.buckets(&self.0[1], case, Timestamp::EPOCH);
    }

    fn measure(&self, case: &Case<'_>, tallies: &[Tally], out: &mut Measures<'_>) {
        let refused = tallies.first().and_then(|tally| i64::try_from(tally.count).ok());
        out.publish(REFUSED, Reading::or_unknown(refused));
        out.publish(PAID, Reading::or_unknown(tallies.get(1).map(|tally| tally.amount)));
        out.publish(PAYEE, Reading::or_absent(case.action.counterparty.clone()));
    }

    fn judge(&self, _: &Case<'_>, _: &[Tally], facts: &Facts, findings: &mut Findings) {
        if facts.decimal("probing.paid").is_none_or(|paid| paid > Fixed::from_whole(10)) {
            findings.add(Finding::new(Verdict::Review, "well-paid", "it has had more than 10"));
        } else {
            findings.add(Finding::remark("modest", "it has had at most 10"));
        }
    }

    fn conclude(&self, case: &Case<'_>, _: Verdict, out: &mut Conclusion<'_>) {
        out.publish(PRICED, Reading::Measured(case.action.amount.is_some()));
    }
}

/// Makes a ledger of seven decisions, as the release made the one in `pinned/custom`.
pub fn write_ledger(dir: &Path) -> Tested {
    let clock = ScriptedClock::new("2026-03-02T09:00:00Z".parse()?);
    let home = Home::init_with(dir, POLICY)?.with_engine(Probing::new()).with_clock(clock.clone());
    let outlay = home.open()?;
    let pay = |id, amount| Request::new().id(id).amount(amount).counterparty("acme");
    assert!(outlay.authorize(pay("open", "1"))?.proceed);
    assert!(outlay.authorize(pay("paid", "11"))?.proceed);
    outlay.settle("paid", None)?;
    clock.advance(Duration::from_seconds(60));
    assert_eq!(outlay.authorize(pay("waiting", "1"))?.control, "probing");
    for secret in ["/etc/passwd", "/etc/shadow"] {
        let outcome = outlay.authorize(Request::new().agent("nosy").resource(secret))?;
        assert_eq!(outcome.verdict, Verdict::Reject);
    }
    let outcome = outlay.authorize(Request::new().id("nosy").agent("nosy"))?;
    assert_eq!(outcome.rule.as_deref(), Some("keeps-trying"));
    outlay.execute(Command::approve("nosy", "ana"))?;
    let (mut ledger, keys) = (home.connect()?, home.state_dir());
    let bundle = Notary::new(&mut ledger, &keys).bundle("nosy", &BundleOptions::default())?;
    Ok(fs::write(dir.join("nosy.json"), bundle.to_string())?)
}

fn goes_on_from(dir: &Path) -> Tested {
    let without = Home::at(dir)?.audit()?;
    assert_eq!((without.valid, without.rederived, without.not_rederived), (true, 0, 7));
    let home = Home::at(dir)?.with_engine(Probing::new());
    let audit = home.audit()?;
    assert_eq!((audit.valid, audit.rederived, audit.not_rederived), (true, 7, 0));

    let bundle = fs::read_to_string(dir.join("nosy.json"))?;
    let verifier = Verifier::with_engines(vec![Arc::new(Probing::new())]);
    assert_eq!(verifier.verify(&bundle)?.status(), Status::Pass);
    assert_eq!(Verifier::default().verify(&bundle)?.status(), Status::Degraded);

    let mut what_if = WhatIf::new(home.connect()?.governor()?.document().clone());
    what_if.engines = home.engines().to_vec();
    let report = what_if.run(&mut home.connect()?, Box::new(MemoryStore::default()), &mut || ())?;
    assert_eq!((report.decisions, report.changed), (6, 0));

    let outlay = home.open()?;
    assert_eq!(outlay.settle("open", Some("0.5".parse()?))?.state, Some(State::Settled));
    assert!(outlay.execute(Command::approve("waiting", "ana"))?.into_action()?.proceed);
    let outcome =
        outlay.authorize(Request::new().agent("nosy").amount("1").counterparty("acme"))?;
    assert_eq!(outcome.verdict, Verdict::Escalate);
    assert_eq!(outcome.facts.decimal("probing.paid"), Some(Fixed::from_millionths(11_500_000)));
    let audit = home.audit()?;
    assert_eq!((audit.valid, audit.rederived, audit.not_rederived), (true, 9, 0));

    let refusal = Home::at(dir)?.open().and_then(|outlay| outlay.authorize(Request::new()));
    assert!(refusal.is_err(), "it was decided without its engine");
    Ok(())
}

#[test]
fn the_ledger_that_the_release_wrote_goes_on_with_its_engine() -> Tested {
    let pinned = Path::new(env!("CARGO_MANIFEST_DIR")).join("../pinned/custom");
    let dir = tempfile::tempdir()?;
    fs::create_dir(dir.path().join(".outlay"))?;
    fs::copy(pinned.join("ledger.db"), dir.path().join(".outlay/ledger.db"))?;
    fs::copy(pinned.join("nosy.json"), dir.path().join("nosy.json"))?;
    fs::write(dir.path().join("policy.yaml"), POLICY)?;
    goes_on_from(dir.path())
}

#[test]
fn a_new_ledger_behaves_the_same() -> Tested {
    let dir = tempfile::tempdir()?;
    write_ledger(dir.path())?;
    goes_on_from(dir.path())
}

#[test]
fn the_engine_keeps_the_laws() {
    outlay_testkit::Check::new(&Probing::new()).cases(200).seed(1).run().assert_passed();
}
