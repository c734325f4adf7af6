//! What applications did with the released crates, and what they got.

use outlay::boundary::adapters::Refunds;
use outlay::boundary::{self, Adapter, Authority, Boundary, Dispatch, Observation, Scope};
use outlay::config::{Document, load_policy};
use outlay::evidence::{Anchor, AnchorState, Bundle, BundleOptions, Notary, Withhold};
use outlay::ledger::store::{Access, Change, Row, Store, Table};
use outlay::ledger::{Auditor, Ledger, MemoryStore, ScriptedClock, Shorter, command};
use outlay::scenario::Scenario;
use outlay::{ActionOutcome, Advisor, Code, Command, Error, Home, Outcome, Outlay, State};
use outlay_audit::{ChainCheck, Draft, Entry, Head};
use outlay_core_types::*;
use outlay_verifier::{Status, TrustPolicy, Verifier};
use std::sync::{Arc, Mutex};

type Tested<T = ()> = Result<T, Box<dyn std::error::Error>>;

const POLICY: &str = r#"{"version": 1, "name": "shop",
    "envelopes": {"external": [{"name": "all", "limit": 100, "window": "24h", "hard": true}]},
    "sanctions": {"counterparties": ["Bad Co"]},
    "rules": [{"id": "small", "when": {"amount": {"lte": 50}}, "then": "APPROVE"}]}"#;

fn pay(id: &str, amount: &str) -> Request {
    Request::new().id(id).amount(amount).counterparty("acme").resource("/data/quote")
}

#[test]
fn an_action_goes_through_its_life() -> Tested {
    let dir = tempfile::tempdir()?;
    let clock = ScriptedClock::new("2026-03-02T09:00:00Z".parse()?);
    let home = Home::init_with(dir.path(), POLICY)?.with_clock(clock.clone());
    let outlay = home.open()?;

    let outcome = outlay.authorize(pay("a", "40").purpose("a quote").risk(Risk::Read))?;
    assert!(outcome.proceed && !outcome.is_pending(), "{}", outcome.reason());
    assert_eq!(outcome.envelopes["all"].headroom, Quantity::Money("100".parse()?));
    let permit = outlay.claim("a")?;
    assert_eq!(permit.request().purpose.as_deref(), Some("a quote"));
    assert_eq!(outlay.claim("a").map(drop).unwrap_err().code, Code::WrongState);
    assert!(outlay.settle(permit.id(), Some("45".parse()?))?.overrun);
    assert_eq!(outlay.authorize(pay("a", "1")).unwrap_err().code, Code::IdConflict);
    assert_eq!(outlay.show("nothing").unwrap_err().code, Code::UnknownId);

    assert_eq!(outlay.authorize(pay("b", "55"))?.verdict, Verdict::Review);
    outlay.execute(Command::approve("b", "ana"))?;
    assert!(outlay.wait("b", None)?.proceed);
    assert_eq!(outlay.authorize(pay("c", "1"))?.binding.as_deref(), Some("all"));
    assert_eq!(outlay.void("b")?.state, Some(State::Voided));
    assert_eq!(outlay.authorize(pay("d", "1").counterparty("bad  co"))?.control, "sanctions");
    assert_eq!(outlay.authorize(pay("e", "-5"))?.control, control::ARITHMETIC);

    let mut refund = command::Refund::default();
    refund.id = Name::new("a");
    refund.amount = Some("5".into());
    let status = Command::from_parts("status", r#"{"amount": "1"}"#)?;
    let answers = outlay.execute_all(vec![Command::Refund(refund), status.clone()]);
    let Ok(Outcome::Status(today)) = &answers[1] else { panic!("{answers:?}") };
    assert_eq!(today.envelopes["all"].used, Some(Quantity::Money("40".parse()?)));
    clock.advance("24h".parse()?);
    let Outcome::Status(tomorrow) = outlay.execute(status)? else { panic!("not a status") };
    assert_eq!(tomorrow.envelopes["all"].used, Some(Quantity::Money(Amount::ZERO)));

    outlay.execute(r#"{"freeze": {"reason": "a drill"}}"#.parse()?)?;
    assert_eq!(outlay.authorize(pay("f", "1"))?.control, control::FREEZE);
    assert!(outlay.record("a")?.as_object().is_some());
    let audit = home.audit()?;
    assert_eq!((audit.valid, audit.rederived, audit.not_rederived), (true, 7, 0));
    Ok(())
}

#[test]
fn evidence_is_bundled_anchored_and_verified() -> Tested {
    let (dir, vault) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let home = Home::init_with(dir.path(), POLICY)?;
    home.open()?.authorize(pay("a", "1").args(r#"{"iban": "DE00"}"#.parse()?))?;
    let (mut ledger, keys) = (home.connect()?, home.state_dir());
    let mut notary = Notary::new(&mut ledger, &keys);

    let anchor = Anchor::parse(vault.path().to_str().unwrap(), dir.path())?;
    assert!(notary.publish(&anchor)?.is_signed_by(home.keys()?.current()));
    assert_eq!(notary.status(&anchor)?.state, AnchorState::Consistent);

    let mut options = BundleOptions::default();
    let whole = notary.bundle("a", &options)?.to_string();
    assert!(whole.parse::<Bundle>()?.is_signed());
    let verify = |bundle: &str| Verifier::default().verify(bundle);
    assert_eq!(verify(&whole)?.status(), Status::Pass);
    assert_eq!(verify(&whole.replace("DE00", "DE01"))?.status(), Status::Tampered);
    let rules = r#"{"name": "one", "version": 1, "rules": {"approvals": {"require": 1}}}"#;
    let judged = verify(&whole)?.under(TrustPolicy::parse("one.json", rules));
    assert_eq!(judged.status().exit_code(), 5);
    options.withhold.push(Withhold::Args);
    assert_eq!(verify(&notary.bundle("a", &options)?.to_string())?.status(), Status::Degraded);
    Ok(())
}

/// An application's own adapter, whose answer is lost and which can be asked afterwards.
struct Courier;

impl Adapter for Courier {
    fn kind(&self) -> &str {
        "courier"
    }

    fn tool(&self) -> &str {
        "send"
    }

    fn destination(&self) -> Json {
        "depot".into()
    }

    fn describe(
        &self,
        request: Request,
    ) -> Result<Request, Box<dyn std::error::Error + Send + Sync>> {
        Ok(request)
    }

    fn dispatch(&self, dispatch: Dispatch<'_>) -> Observation {
        assert_eq!(dispatch.operation().institution(), "acme");
        Observation::unknown("no answer")
    }

    fn observe(&self, _: &boundary::Inquiry<'_>) -> Observation {
        Observation::applied().amount("2".parse().unwrap())
    }
}

/// An application's own authority, with only the method that the release required.
struct Passing(Outlay);

impl Authority for Passing {
    fn execute(&self, command: Command) -> Result<Outcome, Error> {
        self.0.execute(command)
    }
}

#[test]
fn the_boundary_runs_an_operation_once() -> Tested {
    let dir = tempfile::tempdir()?;
    let outlay = Home::init_with(dir.path(), POLICY)?.open()?;
    let refunds = Refunds::create(&dir.path().join("refunds.db")).map_err(|e| e.to_string())?;
    let boundary = outlay.boundary(Scope::new("acme", "support"));
    let refund = Request::new().amount("5").counterparty("ada").args(r#"{"order": 17}"#.parse()?);
    assert!(boundary.deliver(&refunds, refund.clone())?.is_applied());
    let again = boundary.deliver(&refunds, refund.clone())?;
    assert!(matches!(again.status, boundary::Status::Duplicate));
    let twice = boundary.deliver(&refunds, refund.amount("6"))?;
    assert!(matches!(twice.status, boundary::Status::Refused(_)));

    let own = Boundary::new(Passing(outlay.clone()), Scope::new("acme", "post"));
    assert_eq!(own.deliver(&Courier, pay("parcel", "3"))?.outcome.state, Some(State::Held));
    assert_eq!(own.unresolved()?.len(), 1);
    assert_eq!(own.reconcile("parcel", &Courier)?.outcome.amount, Some("2".parse()?));
    Ok(())
}

/// An application's own store, with only the methods that the release required.
struct Wrapped(MemoryStore);

impl Store for Wrapped {
    fn begin(&mut self, access: Access) -> Result<(), Error> {
        self.0.begin(access)
    }

    fn commit(&mut self) -> Result<(), Error> {
        self.0.commit()
    }

    fn rollback(&mut self) {
        self.0.rollback()
    }

    fn append(&mut self, first: u64, entries: &[String]) -> Result<(), Error> {
        self.0.append(first, entries)
    }

    fn entries(&mut self, from: u64, limit: usize) -> Result<Vec<(u64, Vec<u8>)>, Error> {
        self.0.entries(from, limit)
    }

    fn last_entry(&mut self) -> Result<Option<(u64, Vec<u8>)>, Error> {
        self.0.last_entry()
    }

    fn get(&mut self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, Error> {
        self.0.get(table, key)
    }

    fn scan(
        &mut self,
        table: Table,
        from: &[u8],
        to: &[u8],
        limit: usize,
    ) -> Result<Vec<Row>, Error> {
        self.0.scan(table, from, to, limit)
    }

    fn write(&mut self, table: Table, changes: &[Change]) -> Result<(), Error> {
        self.0.write(table, changes)
    }

    fn clear(&mut self, table: Table, from: &[u8], to: &[u8]) -> Result<(), Error> {
        self.0.clear(table, from, to)
    }
}

#[test]
fn a_ledger_runs_on_a_store_of_ones_own() -> Tested {
    let ledger = Mutex::new(Ledger::new(Wrapped(MemoryStore::default())));
    ledger.execute(Command::apply(POLICY.parse()?))?;
    assert!(ledger.execute(pay("a", "1").into())?.into_action()?.proceed);
    let mut ledger = ledger.into_inner().unwrap();
    assert_eq!(ledger.history("a")?.len(), 1);
    assert_eq!(ledger.rebuild(Shorter::Refuse, &mut |_| ())?, 2);
    assert!(ledger.audit(&mut MemoryStore::default(), &mut |_| ())?.valid);

    let lines: Vec<String> = ledger.entries(0, 10)?.into_iter().map(|(_, line)| line).collect();
    let (mut auditor, mut kinds) = (Auditor::new(Box::new(MemoryStore::default()), vec![]), vec![]);
    auditor.push(&lines, &mut |entry| kinds.push(entry.kind().to_owned()))?;
    assert_eq!(kinds, ["policy", "authorize"]);
    assert_eq!(auditor.finish().rederived, 1);
    Ok(())
}

struct Wary;

impl Advisor for Wary {
    fn advise(&self, _: &Outlay, _: &Request, _: &ActionOutcome) -> (Advice, Option<String>) {
        (Advice::new("wary", Some(Verdict::Review)), Some("it looks odd".into()))
    }
}

#[test]
fn an_advisor_tightens() -> Tested {
    let outlay = Outlay::in_memory(POLICY.parse()?)?.with_advisor(Arc::new(Wary));
    let outcome = outlay.authorize(pay("a", "20"))?;
    assert_eq!((outcome.verdict, outcome.control.as_str()), (Verdict::Review, control::EIAP));
    Ok(())
}

#[test]
fn an_x402_payment_is_guarded() -> Tested {
    let challenge = br#"{"x402Version": 1, "accepts": [{"scheme": "exact", "network": "base",
        "maxAmountRequired": "10000", "asset": "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913",
        "payTo": "0x1111111111111111111111111111111111111111", "maxTimeoutSeconds": 60}]}"#;
    let signed = r#"{"x402Version": 1, "scheme": "exact", "network": "base", "payload":
        {"authorization": {"to": "0x1111111111111111111111111111111111111111", "value": "10000",
        "from": "0x2", "nonce": "0x3", "validBefore": "4"}}}"#;
    let outlay = Outlay::in_memory(POLICY.parse()?)?;
    let guard = outlay_x402::Guard::new(move |command| outlay.execute(command));
    let offer = guard.choose(None, challenge)?;
    let url = "https://seller.example/quote";
    let payment = guard.pay(&offer, url, Request::new(), |_| signed.parse::<Json>())?;
    assert_eq!(payment.header().0, "X-PAYMENT");
    let outcome = payment.finish(200, None)?;
    assert_eq!((outcome.state, outcome.amount), (Some(State::Settled), Some("0.01".parse()?)));
    Ok(())
}

#[test]
fn a_governor_decides_with_no_ledger() -> Tested {
    let dir = tempfile::tempdir()?;
    std::fs::write(dir.path().join("policy.yaml"), POLICY)?;
    let (governor, _) = load_policy(&dir.path().join("policy.yaml"), &[])?;
    let again = outlay_governor::Governor::load(governor.document(), &[])?;
    assert_eq!(again.digest(), outlay_governor::Governor::digest_of(governor.document()));
    assert_eq!(
        governor.digest().to_string(),
        "83712eb08f2f26ea6013bf1c8372f98f2e708d7f003c8790f19236df128e0fae"
    );

    let (action, now) = (Action::new(&pay("a", "1")), Timestamp::from_micros(1 << 50));
    let snapshot = governor
        .snapshot(Standing::default(), &action, now, |_| Ok::<_, Error>(Tally::default()))?;
    let decision = governor.decide(&snapshot, &action, now).into_decision();
    assert_eq!((decision.verdict, decision.rule.as_deref()), (Verdict::Approve, Some("small")));
    assert_eq!(decision.facts.decimal("risk.score"), Some(Fixed::from_millionths(200_250)));

    let mistake = Document::parse("policy.yaml", "version: 1\nname: x\nrule: []\n")?;
    let error = outlay_governor::Governor::load(mistake.json(), &[]).unwrap_err();
    assert_eq!(mistake.explain(&error).line(), Some(3));
    Ok(())
}

#[test]
fn engines_run_alone_on_their_parts_of_one_document() -> Tested {
    let policy: Json = POLICY.parse()?;
    let root = Setting::root(&policy);
    let (action, standing) = (pay("a", "0.50").into(), Standing::default());
    let case = Case::new(&action, &standing, "2026-03-02T09:00:00Z".parse()?);
    let spent = Tally { count: 12, amount: "99.75".parse()? };

    let budgets = run_alone(&outlay_treasury::Treasury::read(&root)?, &case, |_| spent);
    assert_eq!(
        (budgets.verdict(), budgets.binding.as_deref()),
        (Some(Verdict::Reject), Some("all"))
    );
    let rules = run_alone(&outlay_policy::Policy::read(&root, &[])?, &case, |_| spent);
    assert_eq!((rules.verdict(), rules.rule.as_deref()), (Some(Verdict::Approve), Some("small")));
    Ok(())
}

#[test]
fn a_chain_of_ones_own_is_written_and_checked() -> Tested {
    let (mut head, mut check) = (Head::default(), ChainCheck::default());
    let mut draft = Draft::new("note", r#"{"n":1}"#);
    draft.seal("words", r#""hello""#, [7; 16]);
    let line = head.append(Timestamp::EPOCH, &draft);
    assert_eq!(Entry::parse(&line)?.opened("words"), Some(r#""hello""#));
    check.push(&line);
    assert!(check.is_valid());
    assert_eq!(check.last_hash(), head.hash);
    check.push(&line);
    assert!(!check.is_valid());
    Ok(())
}

#[test]
fn a_scenario_runs() -> Tested {
    let text = format!(
        "policy: {}\nsteps: [{{authorize: {{amount: 50}}, times: 3, expect: {{proceed: true}}}}]",
        POLICY.parse::<Json>()?
    );
    let scenario = Scenario::from_document(&Document::parse("s.yaml", &text)?, ".".as_ref(), &[])?;
    let mut met = Vec::new();
    scenario.run(Box::new(MemoryStore::default()), |ran| met.push(ran.failures.is_empty()))?;
    assert_eq!(met, [true, true, false]);
    Ok(())
}
