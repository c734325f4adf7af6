//! What a long-running process does for its ledger while no command comes.

use crate::session::{Session, Writing};
use crate::store::{Access, Store, Table, transact};
use crate::{Code, Error, Ledger, Result};
use outlay_audit::Head;

/// The side row that is written, and deleted again, to learn whether the store takes writes.
const PROBE_KEY: &[u8] = b"probe";
/// About what a commit of a few decisions writes.
const PROBE_BYTES: usize = 64 << 10;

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
        if self.draft.is_empty() {
            return ready;
        }
        self.in_session(Access::Write, Writing::Allowed, finish)?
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
        transact(store, Access::Write, |store| store.write(Table::Side, &[(PROBE_KEY.into(), value)]))
    })
}
