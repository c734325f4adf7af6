//! The work on a ledger that is no command: chores, and filling counters ahead of a policy.

use crate::session::{Session, Writing};
use crate::store::{Access, Store, Table, transact};
use crate::{Code, Command, Error, Ledger, Result};
use outlay_audit::Head;
use outlay_governor::Governor;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The side row that is written, and deleted again, to learn whether the store takes writes.
const PROBE_KEY: &[u8] = b"probe";
/// About what a commit of a few decisions writes.
const PROBE_BYTES: usize = 64 << 10;
/// A writer that waits for SQLite's lock looks again within this time.
const MIN_PAUSE: Duration = Duration::from_millis(10);
const MAX_PAUSE: Duration = Duration::from_millis(50);

/// Why the last transaction that wrote has failed.
pub(crate) struct Fault {
    pub(crate) error: Error,
    /// The end of the journal at the time.
    pub(crate) head: Head,
}

impl Ledger {
    /// Records a changed policy and the reviews that have run out of time, which commands that only
    /// ask never do. While nothing is due it only reads, so it can be called every second.
    ///
    /// It fails with the cause whenever no decision could be made now: the store is away, full or
    /// damaged, or the policy is bad.
    pub fn upkeep(&mut self) -> Result<()> {
        let finish = |session: Session<'_>| session.finish();
        let ready = self.in_session(Access::Read, Writing::Allowed, finish)?;
        match &self.fault {
            // Damage may lie where only some commands look. It counts until anything is written.
            Some(fault) if fault.error.code == Code::Damaged && fault.head == self.seen.0 => {
                return Err(fault.error.clone());
            }
            Some(_) => probe(&mut *self.store)?,
            None => {}
        }
        self.fault = None;
        if self.draft.is_empty() && !self.is_filling() {
            return ready;
        }
        self.in_session(Access::Write, Writing::Allowed, finish)?
    }

    /// Whether a changed policy file waits while its new counters are filled. Each transaction that
    /// writes, and each [`Ledger::upkeep`], takes that a step further.
    pub fn is_filling(&self) -> bool {
        self.policies.waiting.is_some()
    }

    /// The work to do ahead of each `apply` among these commands. [`Ledger::execute_all`] does it
    /// itself, so this is for a caller who shares the ledger, and lets others in between the steps.
    pub fn preparations(&mut self, commands: &[Command]) -> Vec<Preparation> {
        let mut all = Vec::new();
        for command in commands {
            let Command::Apply(apply) = command else { continue };
            // A policy that is refused here is refused again, with its reason, by the command.
            if let Ok(governor) = self.policies.compile(&apply.policy) {
                all.push(Preparation { governor, took: Duration::ZERO });
            }
        }
        all
    }
}

/// Fills a new policy's counters from the journal, while the old policy still rules. What is done
/// is durable, so after a crash the work goes on where it was.
#[derive(Debug)]
pub struct Preparation {
    governor: Arc<Governor>,
    took: Duration,
}

impl Preparation {
    /// Takes one step, in a short transaction. Gives whether another is needed. After a fault it
    /// gives `false`, and leaves the report to the `apply` itself.
    pub fn step(&mut self, ledger: &mut Ledger) -> bool {
        let (began, meters) = (Instant::now(), self.governor.meters());
        let has_more = matches!(ledger.read(|books| books.backlog(meters)), Ok(Some(_)))
            && ledger
                .in_session(Access::Write, Writing::Allowed, |session| session.fill_ahead(meters))
                == Ok(true);
        self.took = began.elapsed();
        has_more
    }

    /// Leaves the store to other writers, for as long as the last step had it.
    pub fn pause(&self) {
        std::thread::sleep(self.took.clamp(MIN_PAUSE, MAX_PAUSE));
    }
}

/// Fails unless the store would take an entry, and has room for a commit.
fn probe(store: &mut dyn Store) -> Result<()> {
    let appended = store.begin(Access::Write).and_then(|()| {
        let next = store.last_entry()?.map_or(0, |(last, _)| last.saturating_add(1));
        store.append(next, &[String::new()])?;
        // A store may leave an append's error to the next call.
        store.last_entry()
    });
    store.rollback();
    appended?;
    [Some(vec![0; PROBE_BYTES]), None].into_iter().try_for_each(|value| {
        transact(store, Access::Write, |store| {
            store.write(Table::Side, &[(PROBE_KEY.into(), value)])
        })
    })
}
