//! A store, a clock and a policy, put together.

use crate::policies::{Policies, PolicySource, stored_at};
use crate::session::{Session, Writing, unwritten};
use crate::state::{Books, Cache, text_of};
use crate::store::{Access, Store, transact};
use crate::{Clock, Command, Outcome, SideTable, SystemClock};
use crate::{Code, Error, Result};
use outlay_audit::Head;
use outlay_core_types::{Digest, Engine, MeterId, Name, Tally, Timestamp};
use outlay_governor::Governor;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

/// One connection to a ledger. Any number of them, in any processes, may share a store.
pub struct Ledger {
    pub(crate) store: Box<dyn Store>,
    clock: Arc<dyn Clock>,
    pub(crate) policies: Policies,
    pub(crate) cache: Cache,
}

impl Ledger {
    /// A ledger on the machine's clock, with no custom engine and no policy file.
    pub fn new(store: impl Store + 'static) -> Self {
        Self::boxed(Box::new(store))
    }

    pub fn boxed(store: Box<dyn Store>) -> Self {
        Self {
            store,
            clock: Arc::new(SystemClock),
            policies: Policies::default(),
            cache: Cache::default(),
        }
    }

    #[must_use]
    pub fn with_clock(self, clock: Arc<dyn Clock>) -> Self {
        Self { clock, ..self }
    }

    /// Custom engines, which run after `policy`, in this order.
    #[must_use]
    pub fn with_engines(mut self, engines: Vec<Arc<dyn Engine>>) -> Self {
        self.policies.engines = engines;
        self
    }

    /// A policy that is applied whenever it has changed since it was last loaded.
    #[must_use]
    pub fn with_policy_source(mut self, source: Box<dyn PolicySource>) -> Self {
        self.policies.source = Some(source);
        self
    }

    /// What answers `record`.
    #[must_use]
    #[doc(hidden)]
    pub fn with_projection(mut self, projection: crate::Projection) -> Self {
        self.policies.projection = Some(projection);
        self
    }

    /// Runs one command, and answers once its entry is durable.
    pub fn execute(&mut self, command: Command) -> Result<Outcome> {
        self.execute_all(&[command])
            .pop()
            .unwrap_or_else(|| Err(Error::new(Code::Internal, "no answer")))
    }

    /// Runs commands in order, in one transaction with one sync, and gives an answer for each.
    ///
    /// If the store does not take them, nothing has happened: each new authorization is REJECT by
    /// `audit`, and each other change is an error.
    pub fn execute_all(&mut self, commands: &[Command]) -> Vec<Result<Outcome>> {
        if commands.iter().all(Command::is_query)
            && let Ok(answers) = self.attempt(commands, Writing::NotYet)
        {
            return answers;
        }
        let fault = match self.attempt(commands, Writing::Allowed) {
            Ok(answers) => return answers,
            Err(fault) => fault,
        };
        match fault.code {
            // One bad record, or one action on which an engine panics, must not fail its neighbours.
            Code::Damaged | Code::Internal if commands.len() > 1 => {
                return commands.chunks(1).flat_map(|one| self.execute_all(one)).collect();
            }
            Code::Unavailable => {
                if let Ok(answers) = self.attempt(commands, Writing::Failed(&fault)) {
                    return answers;
                }
            }
            _ => {}
        }
        commands.iter().map(|command| unwritten(command, &fault, self.clock.now())).collect()
    }

    fn attempt(
        &mut self,
        commands: &[Command],
        writing: Writing<'_>,
    ) -> Result<Vec<Result<Outcome>>> {
        let access = if matches!(writing, Writing::Allowed) { Access::Write } else { Access::Read };
        let Self { store, clock, policies, cache } = self;
        let answers = transact(&mut **store, access, |store| {
            // The clock is read under the lock, so that entries' times follow their order.
            let run = || {
                Session::begin(Books::open(store, cache)?, policies, writing, clock.now())?
                    .run(commands)
            };
            let panicked =
                |_| Err(Error::new(Code::Internal, "an engine panicked, and nothing was recorded"));
            catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(panicked)
        });
        answers.inspect_err(|_| self.cache = Cache::default())
    }

    /// The clock's time.
    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    /// The end of the journal.
    pub fn head(&mut self) -> Result<Head> {
        self.read(|books, _| Ok(books.summary.head))
    }

    /// The governor of the journal's last policy.
    pub fn governor(&mut self) -> Result<Arc<Governor>> {
        self.read(|books, policies| policies.in_force(books))
    }

    /// One bucket of a meter that the policy in force keeps: its events from each of these instants
    /// on, all read from one state. The difference of two is the total between them.
    #[doc(hidden)]
    pub fn tallies(
        &mut self,
        meter: MeterId,
        bucket: &str,
        instants: &[Timestamp],
    ) -> Result<Vec<Tally>> {
        self.read(|books, _| {
            instants.iter().map(|&since| books.tally(meter, bucket, since)).collect()
        })
    }

    /// Up to `limit` entries from `from_seq` on, with their numbers, just as they are stored. It
    /// works on a damaged ledger too.
    pub fn entries(&mut self, from_seq: u64, limit: usize) -> Result<Vec<(u64, String)>> {
        let entries =
            transact(&mut *self.store, Access::Read, |store| store.entries(from_seq, limit))?;
        entries.into_iter().map(|(seq, bytes)| Ok((seq, text_of(seq, bytes)?))).collect()
    }

    /// Every entry about one action, in order.
    pub fn history(&mut self, id: &str) -> Result<Vec<String>> {
        self.read(|books, _| {
            let entries = books.action(&Name::new(id))?.record.entries;
            entries.into_iter().map(|seq| books.line(seq)).collect()
        })
    }

    /// The entry that holds the policy with this digest.
    #[doc(hidden)]
    pub fn policy_entry(&mut self, digest: Digest) -> Result<String> {
        self.read(|books, _| {
            let seq = stored_at(books, digest)?;
            books.line(seq)
        })
    }

    /// Uses the side table in one transaction, which is committed if `work` succeeds.
    #[doc(hidden)]
    pub fn side<T>(
        &mut self,
        access: Access,
        work: impl FnOnce(&mut SideTable<'_>) -> Result<T>,
    ) -> Result<T> {
        transact(&mut *self.store, access, |store| work(&mut SideTable(store)))
    }

    /// Gives the store back.
    pub fn into_store(self) -> Box<dyn Store> {
        self.store
    }

    fn read<T>(
        &mut self,
        work: impl FnOnce(&mut Books<'_>, &mut Policies) -> Result<T>,
    ) -> Result<T> {
        let Self { store, policies, cache, .. } = self;
        transact(&mut **store, Access::Read, |store| {
            let mut books = Books::open(store, cache)?;
            let value = work(&mut books, policies)?;
            // Nothing has changed, but this is also where the cache is trimmed.
            books.flush().map(|()| value)
        })
    }
}

impl outlay_protocol::Exclusive for Ledger {
    fn execute(&mut self, command: Command) -> Result<Outcome> {
        Self::execute(self, command)
    }
}

impl std::fmt::Debug for Ledger {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Ledger").finish_non_exhaustive()
    }
}
