//! Erasing and archiving, on every store.

use crate::Stores;
use outlay::gate::Observation;
use outlay::ledger::effects::{Begin, EffectState, Observe, Source};
use outlay::ledger::store::{Access, Change, Row, Scrub, Table, transact};
use outlay::ledger::{
    Auditor, Erase, Ledger, MemoryStore, ScriptedClock, Shorter, Store, Underived,
};
use outlay::types::{Digest, Duration, Timestamp};
use outlay::{ActionOutcome, Audit, Code, Command, Error, Outcome, State, Verdict};
use std::path::Path;
use std::sync::Arc;

const POLICY: &str = r#"{"version": 1, "name": "p",
    "envelopes": {"external": [
        {"name": "total", "window": "lifetime", "limit": "10000"},
        {"name": "account", "window": "lifetime", "per": ["args.account"], "limit": "10"},
        {"name": "gold", "window": "lifetime", "match": {"args.tier": "gold"}, "limit": "500"}]},
    "history": {"paid": {"per": ["args.invoice"], "window": "900d"}},
    "rules": [
        {"id": "twice", "when": {"tool": "pay", "history.paid.count": {"gt": 0}}, "then": "REVIEW"},
        {"id": "rest", "when": {}, "then": "APPROVE"}]}"#;
const DAY: Duration = Duration::from_seconds(86_400);

struct Desk {
    ledger: Ledger,
    clock: ScriptedClock,
}

impl Desk {
    fn new(store: Box<dyn Store>) -> Self {
        let clock = ScriptedClock::default();
        clock.set("2027-01-01T00:00:00Z".parse().unwrap());
        let mut ledger = Ledger::boxed(store).with_clock(Arc::new(clock.clone()));
        ledger.execute(Command::apply(POLICY.parse().unwrap())).unwrap();
        Self { ledger, clock }
    }

    fn try_run(&mut self, command: &str) -> Result<Outcome, Error> {
        self.clock.set(self.ledger.now().plus(Duration::from_seconds(1)));
        self.ledger.execute(command.parse().unwrap())
    }

    #[track_caller]
    fn run(&mut self, command: &str) -> ActionOutcome {
        self.try_run(command).unwrap().into_action().unwrap()
    }

    fn payment(id: &str, amount: u32, account: &str, invoice: &str) -> String {
        format!(
            r#"{{"authorize": {{"id": "{id}", "tool": "pay", "amount": "{amount}", "purpose": "SECRET purpose",
                "args": {{"account": "SECRET-{account}", "invoice": "SECRET-{invoice}", "tier": "gold"}}}}}}"#
        )
    }

    fn pay(&mut self, id: &str, amount: u32, account: &str, invoice: &str) -> ActionOutcome {
        self.run(&Self::payment(id, amount, account, invoice))
    }

    /// Actions with every kind of sealed value, of which `open` alone has not ended.
    fn history(&mut self) {
        assert!(!self.pay("a", 9, "ann", "1").alerts.is_empty());
        let mut begin = Begin::new("a");
        begin.intent_key = Some(Digest::untagged(&[b"key"]));
        self.ledger.execute(begin.into()).unwrap();
        let mut seen = Observation::new(EffectState::Applied);
        seen.receipt = Some("SECRET receipt".into());
        self.ledger.execute(Observe::new("a", Source::Adapter, seen).into()).unwrap();
        assert!(self.pay("b", 2, "bob", "1").is_pending());
        self.run(r#"{"approve": {"id": "b", "by": "cfo", "note": "SECRET note"}}"#);
        self.run(r#"{"settle": {"id": "b", "amount": "9"}}"#);
        assert!(self.pay("c", 1, "cy", "1").is_pending());
        self.run(r#"{"deny": {"id": "c", "by": "cfo", "note": "SECRET no"}}"#);
        self.run(r#"{"authorize": {"id": "open", "amount": "1", "args": {"account": "dan"}}}"#);
    }

    /// So many actions that have ended, of two entries each.
    fn fill(&mut self, count: usize) {
        let commands = (0..count).flat_map(|n| {
            let id = format!("n{n}");
            [Self::payment(&id, 1, &id, &id).parse().unwrap(), Command::settle(&id, None)]
        });
        assert!(self.ledger.execute_all(&Vec::from_iter(commands)).iter().all(Result::is_ok));
    }

    fn erase(&mut self, ids: &[&str]) -> Result<u64, Error> {
        let mut asked = Erase::by("dpo");
        asked.ids = ids.iter().map(|id| outlay::types::Name::new(id)).collect();
        let erased = self.ledger.erase(&asked, &mut |_| ())?.erased;
        self.ledger.scrub(Scrub::Log).map(|()| erased)
    }

    fn archive(&mut self, folder: &Path) -> Result<u64, Error> {
        Ok(self.ledger.archive(Timestamp::MAX, folder, &mut |_| ())?.entries)
    }

    #[track_caller]
    fn audit(&mut self) -> Audit {
        let audit = self.ledger.audit(&mut MemoryStore::default(), &mut |_| ()).unwrap();
        assert!(audit.valid, "{audit:#?}");
        audit
    }

    fn journal(&mut self) -> Vec<String> {
        self.ledger.entries(0, usize::MAX).unwrap().into_iter().map(|(_, line)| line).collect()
    }

    /// How each budget stands, without the buckets' names.
    fn budgets(&mut self) -> String {
        let outcome = self.try_run(r#"{"overview": {}}"#).unwrap();
        let Outcome::Overview(overview) = outcome else { return String::new() };
        let buckets = overview.budgets.iter().flat_map(|budget| &budget.buckets);
        format!("{:?}", Vec::from_iter(buckets.map(|bucket| bucket.used)))
    }

    /// Whether the journal or any table has this text.
    fn holds(mut self, text: &str) -> bool {
        let mut all = self.journal().concat();
        transact(&mut *self.ledger.into_store(), Access::Read, |store| {
            for table in [Table::State, Table::Side] {
                let rows = store.scan(table, &[], &[u8::MAX], usize::MAX)?.into_iter();
                all.extend(
                    rows.map(|(key, row)| {
                        String::from_utf8_lossy(&[key, row].concat()).into_owned()
                    }),
                );
            }
            Ok(all.contains(text))
        })
        .unwrap()
    }
}

#[test]
fn an_erasure_removes_the_text_and_changes_no_budget_or_history() {
    for stores in Stores::all() {
        let mut desk = Desk::new(stores.open(0));
        desk.history();
        let (budgets, head) = (desk.budgets(), desk.ledger.head().unwrap());
        assert_eq!(desk.erase(&["a", "open"]).unwrap_err().code, Code::WrongState);
        assert_eq!(desk.erase(&["a", "nobody"]).unwrap_err().code, Code::UnknownId);
        assert_eq!(desk.ledger.head().unwrap(), head);
        assert_eq!(desk.erase(&["a", "b", "c"]), Ok(3));
        assert_eq!(desk.erase(&["a", "b", "c"]), Ok(0));

        for round in 0..2 {
            let audit = desk.audit();
            assert_eq!(Vec::from_iter(audit.not_rederived_because), [(Underived::Erased, 5)]);
            assert_eq!((audit.erased, audit.rederived), (3, 1), "round {round}");
            assert_eq!(desk.budgets(), budgets);
            let mut dry = |account, invoice| {
                desk.run(
                    &Desk::payment("x", 2, account, invoice)
                        .replace(r#""id": "x""#, r#""dry_run": true"#),
                )
            };
            assert_eq!(dry("ann", "2").binding.as_deref(), Some("account"));
            assert_eq!(dry("eve", "1").rule.as_deref(), Some("twice"));
            assert_eq!(dry("eve", "2").verdict, Verdict::Approve);
            desk.ledger.rebuild(Shorter::Refuse, &mut |_| ()).unwrap();
        }
        let repeat = desk.pay("a", 9, "ann", "1");
        assert!(repeat.repeat && repeat.erased && !repeat.proceed);

        // Money that comes back late frees the bucket whose name is gone.
        desk.run(r#"{"refund": {"id": "a"}}"#);
        let again = desk.pay("d", 9, "ann", "4");
        assert!(again.proceed && again.alerts.is_empty(), "{again:?}");
        let mut begin = Begin::new("d");
        begin.intent_key = Some(Digest::untagged(&[b"key"]));
        assert!(!desk.ledger.execute(begin.into()).unwrap().into_action().unwrap().proceed);

        // Counters come and go, and the clock is reset, which counts everything afresh.
        let other = POLICY.replace("args.account", "args.tier");
        desk.ledger.execute(Command::apply(other.parse().unwrap())).unwrap();
        assert_eq!(desk.erase(&["d"]), Ok(1));
        desk.ledger.execute(Command::apply(POLICY.parse().unwrap())).unwrap();
        desk.clock.set(desk.ledger.now().minus(DAY));
        desk.try_run(r#"{"reset_clock": {}}"#).unwrap();
        desk.audit();

        let mut auditor = Auditor::new(Box::new(MemoryStore::default()), Vec::new());
        auditor.push(&desk.journal(), &mut |_| ()).unwrap();
        assert_eq!(auditor.finish().problems, []);
        assert!(!desk.holds("SECRET"));
    }
}

#[test]
fn a_value_that_is_removed_with_no_erasure_is_tampering() {
    let mut desk = Desk::new(Box::new(MemoryStore::default()));
    desk.history();
    desk.erase(&["b"]).unwrap();
    let mut entry: outlay::Json = desk.journal()[1].parse().unwrap();
    let open = entry.as_object_mut().unwrap().get_mut("open").unwrap();
    open.as_object_mut().unwrap().remove("purpose").unwrap();
    let mut store = desk.ledger.into_store();
    transact(&mut *store, Access::Write, |store| store.replace(&[(1, entry.to_string())])).unwrap();

    let mut ledger = Ledger::boxed(store);
    let audit = ledger.audit(&mut MemoryStore::default(), &mut |_| ()).unwrap();
    assert_eq!(
        audit.problems[0].detail,
        "it has lost its sealed purpose, and no erasure records that"
    );
    assert_eq!(ledger.execute(Command::show("a")).unwrap_err().code, Code::Damaged);
    assert!(ledger.rebuild(Shorter::Refuse, &mut |_| ()).is_err());
}

#[test]
fn retention_erases_what_is_old_and_waits_for_what_is_open() {
    let mut desk = Desk::new(Box::new(MemoryStore::default()));
    desk.history();
    desk.ledger = desk.ledger.with_retention(Duration::from_seconds(30 * 86_400));
    let after_days = |desk: &mut Desk, days: i64| {
        desk.clock.set(desk.ledger.now().plus(Duration::from_seconds(days * 86_400)));
        std::iter::from_fn(|| desk.ledger.apply_retention("retention").unwrap())
            .map(|step| step.erased)
            .sum::<u64>()
    };
    assert_eq!(after_days(&mut desk, 29), 0);
    desk.fill(300);
    assert_eq!(after_days(&mut desk, 3), 3);
    desk.run(r#"{"void": {"id": "open"}}"#);
    assert_eq!(after_days(&mut desk, 29), 300);
    assert_eq!(after_days(&mut desk, 3), 1);
    desk.audit();
    assert!(!desk.holds("SECRET"));
}

#[test]
fn an_archive_is_read_when_it_is_needed_and_named_when_it_is_away() {
    for stores in Stores::all().skip(1) {
        let folder = tempfile::tempdir().unwrap();
        let (here, away) = (folder.path().join("here"), folder.path().join("away"));
        let mut desk = Desk::new(stores.open(0));
        desk.history();
        desk.fill(150);
        let (journal, budgets) = (desk.journal(), desk.budgets());
        assert_eq!(desk.archive(&here), Ok(journal.len() as u64 - 1));
        assert_eq!(desk.archive(&here), Ok(0));
        assert_eq!(desk.journal(), journal);

        std::fs::rename(&here, &away).unwrap();
        desk.ledger = Ledger::boxed(stores.open(0)).with_clock(Arc::new(desk.clock.clone()));
        assert_eq!(desk.budgets(), budgets);
        assert_eq!(desk.pay("e", 2, "ann", "9").binding.as_deref(), Some("account"));
        assert_eq!(desk.run(r#"{"settle": {"id": "open"}}"#).state, Some(State::Settled));
        let new_counter =
            format!(r#"{{"apply": {{"policy": {}}}}}"#, POLICY.replace("args.account", "tool"));
        for command in
            [r#"{"refund": {"id": "a"}}"#, &Desk::payment("a", 9, "ann", "1"), &new_counter]
        {
            let error = desk.try_run(command).unwrap_err();
            assert!(
                outlay::ledger::needs_archive(&error) && error.message.contains("here/000"),
                "{error}"
            );
        }
        assert!(outlay::ledger::needs_archive(&desk.erase(&["a"]).unwrap_err()));
        assert!(desk.ledger.rebuild(Shorter::Refuse, &mut |_| ()).is_err());
        desk.ledger.upkeep().unwrap();

        desk.ledger = desk.ledger.with_archive_folder(away.clone());
        assert!(desk.pay("a", 9, "ann", "1").repeat);
        desk.run(r#"{"refund": {"id": "a"}}"#);
        assert!(desk.pay("f", 9, "ann", "8").proceed);
        assert_eq!(desk.audit().not_rederived, 0);
        desk.ledger.rebuild(Shorter::Refuse, &mut |_| ()).unwrap();

        assert_eq!(desk.erase(&["b", "n149"]), Ok(2));
        assert_eq!(std::fs::read_dir(&away).unwrap().count(), 1);
        desk.audit();
        assert!(!desk.journal().concat().contains("SECRET note"));

        let file = std::fs::read_dir(&away).unwrap().next().unwrap().unwrap().path();
        let mut bytes = std::fs::read(&file).unwrap();
        bytes[2000] ^= 1;
        std::fs::remove_file(&file).and_then(|()| std::fs::write(&file, bytes)).unwrap();
        let mut ledger = Ledger::boxed(stores.open(0)).with_archive_folder(away);
        let audit = ledger.audit(&mut MemoryStore::default(), &mut |_| ()).unwrap();
        assert!(audit.problems[0].detail.contains("away/000"), "{audit:?}");
    }
}

/// Dies at each commit in turn, before it lands and after, in archiving and then in erasing.
#[test]
fn a_death_at_any_step_loses_nothing() {
    for stores in Stores::all().skip(1) {
        for steps in 0.. {
            let folder = tempfile::tempdir().unwrap();
            let mut desk = Desk::new(stores.open(steps));
            desk.history();
            let (budgets, entries) = (desk.budgets(), desk.journal().len() as u64);
            let mortal = Mortal { store: stores.open(steps), steps, is_writing: false };
            let ledger = Ledger::new(mortal).with_clock(Arc::new(desk.clock.clone()));
            let mut dying = Desk { ledger, clock: desk.clock.clone() };
            let survived = dying.archive(folder.path()).and_then(|_| dying.erase(&["b"])).is_ok();
            drop(dying);

            assert!(desk.audit().entries >= entries);
            assert_eq!(desk.budgets(), budgets);
            desk.archive(folder.path()).and_then(|_| desk.erase(&["b"])).unwrap();
            assert_eq!(desk.audit().erased, 1);
            let files = std::fs::read_dir(folder.path()).unwrap();
            let starts =
                Vec::from_iter(files.map(|file| file.unwrap().file_name().into_string().unwrap()));
            assert_eq!(starts.iter().filter(|name| name.starts_with("000000000000-")).count(), 1);
            assert!(!desk.holds("SECRET note"));
            if survived {
                assert!(steps >= 12, "{steps}");
                break;
            }
        }
    }
}

#[test]
fn a_year_with_an_archive_grows_by_under_a_tenth() {
    let year =
        |archives| outlay_sim::run_year(tempfile::tempdir().unwrap().path(), 3, archives).unwrap();
    let (whole, archived) = (year(false), year(true));
    assert_eq!(archived.budgets, whole.budgets);
    let audit = archived.audit.unwrap();
    assert!(audit.valid && audit.rederived == 3 * 360, "{audit:?}");
    assert!(archived.bytes * 10 < whole.bytes, "{} of {}", archived.bytes, whole.bytes);
    assert!(archived.archived.unwrap() < 300, "{:?}", archived.archived);
    assert!(archived.growth * 10 < whole.growth, "{} of {}", archived.growth, whole.growth);
}

/// A store that takes so many steps, two for each commit that writes, and then commits no more.
struct Mortal {
    store: Box<dyn Store>,
    steps: usize,
    is_writing: bool,
}

impl Mortal {
    fn step(&mut self) -> Result<(), Error> {
        let left = self.steps.checked_sub(self.is_writing.into());
        self.steps = left.ok_or_else(|| Error::unavailable("dead"))?;
        Ok(())
    }
}

impl Store for Mortal {
    fn begin(&mut self, access: Access) -> Result<(), Error> {
        self.is_writing = access == Access::Write;
        self.store.begin(access)
    }

    fn commit(&mut self) -> Result<(), Error> {
        self.step()?;
        self.store.commit()?;
        self.step()
    }

    fn rollback(&mut self) {
        self.store.rollback();
    }

    fn append(&mut self, first_seq: u64, entries: &[String]) -> Result<(), Error> {
        self.store.append(first_seq, entries)
    }

    fn replace(&mut self, entries: &[(u64, String)]) -> Result<(), Error> {
        self.store.replace(entries)
    }

    fn remove(&mut self, seqs: &[u64]) -> Result<(), Error> {
        self.store.remove(seqs)
    }

    fn entries(&mut self, from_seq: u64, limit: usize) -> Result<Vec<(u64, Vec<u8>)>, Error> {
        self.store.entries(from_seq, limit)
    }

    fn last_entry(&mut self) -> Result<Option<(u64, Vec<u8>)>, Error> {
        self.store.last_entry()
    }

    fn get(&mut self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, Error> {
        self.store.get(table, key)
    }

    fn write(&mut self, table: Table, changes: &[Change]) -> Result<(), Error> {
        self.store.write(table, changes)
    }

    fn scan(
        &mut self,
        table: Table,
        from: &[u8],
        to: &[u8],
        limit: usize,
    ) -> Result<Vec<Row>, Error> {
        self.store.scan(table, from, to, limit)
    }

    fn clear(&mut self, table: Table, from: &[u8], to: &[u8]) -> Result<(), Error> {
        self.store.clear(table, from, to)
    }
}
