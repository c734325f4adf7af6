//! A store, a clock and a policy, put together.

use crate::archive::WithArchive;
use crate::policies::{Policies, PolicySource, stored_at};
use crate::preview::Draft;
use crate::seen::Seen;
use crate::session::{Session, Writing, unwritten};
use crate::state::{Askers, Books, Cache, text_of};
use crate::store::{Access, Store, transact};
use crate::upkeep::Fault;
use crate::{Clock, Command, Outcome, SideTable, SystemClock};
use crate::{Code, Error, Result, scan};
use outlay_audit::Head;
use outlay_core_types::{Digest, Duration, Engine, MeterId, Name, Tally, Timestamp};
use outlay_governor::Governor;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

/// One connection to a ledger. Any number of them, in any processes, may share a store.
pub struct Ledger {
    pub(crate) store: Box<WithArchive>,
    clock: Arc<dyn Clock>,
    pub(crate) policies: Policies,
    pub(crate) cache: Cache,
    pub(crate) draft: Draft,
    pub(crate) seen: Seen,
    pub(crate) fault: Option<Fault>,
    askers: Option<Askers>,
    is_contended: bool,
    pub(crate) erase_after: Option<Duration>,
}

impl Ledger {
    /// A ledger on the machine's clock, with no custom engine and no policy file.
    pub fn new(store: impl Store + 'static) -> Self {
        Self::boxed(Box::new(store))
    }

    /// The same, for a store that is chosen at run time.
    pub fn boxed(store: Box<dyn Store>) -> Self {
        Self {
            store: Box::new(WithArchive::new(store)),
            erase_after: None,
            clock: Arc::new(SystemClock),
            policies: Policies::default(),
            cache: Cache::default(),
            draft: Draft::default(),
            seen: Seen::default(),
            fault: None,
            askers: None,
            is_contended: false,
        }
    }

    /// Takes the time from this clock.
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
    pub fn with_projection(mut self, projection: crate::Projection) -> Self {
        self.policies.projection = Some(projection);
        self
    }

    /// For a process that makes a decision or two and ends. Of a long policy it reads only the rules
    /// and listed names that bear on each action, which makes the start quick and each decision slower.
    #[must_use]
    pub fn for_few_commands(mut self) -> Self {
        self.policies.is_brief = true;
        self
    }

    /// Whether agents share the review queue. If they do, one that has most of it gets
    /// [`Code::OverShare`] in the place of another review, and nothing is recorded.
    pub fn share_reviews(&mut self, is_shared: bool) {
        self.askers = is_shared.then(|| self.askers.take().unwrap_or_default());
    }

    /// The governor that this connection last loaded. It asks the store nothing.
    pub fn last_governor(&self) -> Option<&Governor> {
        self.policies.last()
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
    /// `audit`, and each other change is an error. Commands that only ask write nothing.
    pub fn execute_all(&mut self, commands: &[Command]) -> Vec<Result<Outcome>> {
        let mut preparations = self.preparations(commands);
        for preparation in &mut preparations {
            while preparation.step(self) {
                preparation.pause();
            }
        }
        let only_asks = commands.iter().all(Command::is_query);
        let access = if only_asks { Access::Read } else { Access::Write };
        let run = |session: Session<'_>| session.run(commands);
        let fault = match self.in_session(access, Writing::Allowed, run) {
            Ok(answers) => return answers,
            Err(fault) => fault,
        };
        match fault.code {
            // One bad record, or one action on which an engine panics, must not fail its neighbours.
            Code::Damaged | Code::Internal if commands.len() > 1 => {
                return commands.chunks(1).flat_map(|one| self.execute_all(one)).collect();
            }
            Code::Unavailable => {
                let writing = if only_asks { Writing::Allowed } else { Writing::Failed(&fault) };
                if let Ok(answers) = self.in_session(Access::Read, writing, run) {
                    return answers;
                }
            }
            _ => {}
        }
        commands.iter().map(|command| unwritten(command, &fault, self.clock.now())).collect()
    }

    /// Brings the policy and the queue up to date, and runs `work`, in one transaction. Without
    /// the write lock, whatever it appends goes to the draft.
    pub(crate) fn in_session<T>(
        &mut self,
        access: Access,
        writing: Writing<'_>,
        work: impl FnOnce(Session<'_>) -> Result<T>,
    ) -> Result<T> {
        if access == Access::Write || matches!(writing, Writing::Failed(_)) {
            self.draft = Draft::default();
        }
        let Self { store, clock, policies, cache, draft, seen, askers, is_contended, .. } = self;
        let result = transact(&mut **store, access, |store| {
            // The clock is read under the lock, so that entries' times follow their order.
            let now = clock.now();
            let (mut preview, mut base) = (None, None);
            let store: &mut dyn Store = match access {
                Access::Write => store,
                Access::Read => {
                    base = draft.renew(store, now)?;
                    preview.insert(draft.over(store, now))
                }
            };
            let mut books = Books::open(store, cache)?;
            let stored = base.map_or(books.summary.head, |base| base.head);
            *is_contended = stored != seen.0;
            books.check_against(seen, &stored)?;
            let drafted_from = (access == Access::Read).then_some(stored.entries);
            let run = || {
                work(Session::begin(books, policies, writing, now, drafted_from, askers.as_mut())?)
            };
            let panicked =
                |_| Err(Error::new(Code::Internal, "an engine panicked, and nothing was recorded"));
            catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(panicked)
        });
        match (&result, access) {
            (Ok(_), Access::Read) => {}
            (Ok(_), Access::Write) if self.cache.head() == self.seen.0 => {}
            (Ok(_), Access::Write) => {
                self.seen = Seen(self.cache.head());
                self.fault = None;
            }
            (Err(error), _) => {
                self.cache = Cache::default();
                self.draft = Draft::default();
                if access == Access::Write
                    && error.code != Code::Internal
                    && !crate::needs_archive(error)
                {
                    self.fault = Some(Fault { error: error.clone(), head: self.seen.0 });
                }
            }
        }
        result
    }

    /// Whether another process had written just before the last commands ran.
    pub fn is_contended(&self) -> bool {
        self.is_contended
    }

    /// The clock's time.
    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    /// The end of the journal.
    pub fn head(&mut self) -> Result<Head> {
        self.read(|books| Ok(books.summary.head))
    }

    /// The governor that would make the next decision: that of the policy file if it has changed,
    /// and otherwise that of the journal's last policy.
    pub fn governor(&mut self) -> Result<Arc<Governor>> {
        let was_brief = std::mem::take(&mut self.policies.is_brief);
        let governor = self.in_session(Access::Read, Writing::Allowed, |session| {
            session.read(|_, governor| governor.clone())
        });
        self.policies.is_brief = was_brief;
        governor
    }

    /// The actions whose reviews have run out of time, and of which no entry says so yet.
    pub fn overdue(&mut self) -> Result<Vec<Name>> {
        let clock = self.now();
        self.read(|books| books.all_overdue(clock.max(books.summary.head.at)))
    }

    /// One bucket of a meter that the policy in force keeps: its events from each of these instants
    /// on, all read from one state. The difference of two is the total between them.
    pub fn tallies(
        &mut self,
        meter: MeterId,
        bucket: &str,
        instants: &[Timestamp],
    ) -> Result<Vec<Tally>> {
        self.in_session(Access::Read, Writing::Allowed, |session| {
            session.read(|books, _| {
                instants.iter().map(|&since| books.tally(meter, bucket, since)).collect()
            })
        })
    }

    /// Up to `limit` entries from `from_seq` on, with their numbers, just as they are stored. It
    /// works on a damaged ledger too. To go through a journal, [`Ledger::page`] takes less memory.
    pub fn entries(&mut self, from_seq: u64, limit: usize) -> Result<Vec<(u64, String)>> {
        let entries =
            transact(&mut *self.store, Access::Read, |store| store.entries(from_seq, limit))?;
        entries.into_iter().map(|(seq, bytes)| Ok((seq, text_of(seq, bytes)?))).collect()
    }

    /// The same, but at most a few hundred, and no more once they come to a megabyte. So it may give
    /// fewer than `limit` although there are more, and gives none only at the journal's end.
    pub fn page(&mut self, from_seq: u64, limit: usize) -> Result<Vec<(u64, String)>> {
        let entries = scan::page(&mut *self.store, from_seq, limit)?;
        entries.into_iter().map(|(seq, bytes)| Ok((seq, text_of(seq, bytes)?))).collect()
    }

    /// Every entry about one action, in order.
    pub fn history(&mut self, id: &str) -> Result<Vec<String>> {
        self.read(|books| {
            let entries = books.action(&Name::new(id))?.record.entries;
            entries.into_iter().map(|seq| books.line(seq)).collect()
        })
    }

    /// The entry that holds the policy with this digest.
    pub fn policy_entry(&mut self, digest: Digest) -> Result<String> {
        self.read(|books| {
            let seq = stored_at(books, digest)?;
            books.line(seq)
        })
    }

    /// Uses the side table in one transaction, which is committed if `work` succeeds.
    pub fn side<T>(
        &mut self,
        access: Access,
        work: impl FnOnce(&mut SideTable<'_>) -> Result<T>,
    ) -> Result<T> {
        transact(&mut *self.store, access, |store| work(&mut SideTable(store)))
    }

    /// Gives the store back.
    pub fn into_store(self) -> Box<dyn Store> {
        self.store.live
    }

    /// Reads the state just as it is stored.
    pub(crate) fn read<T>(&mut self, work: impl FnOnce(&mut Books<'_>) -> Result<T>) -> Result<T> {
        let Self { store, cache, seen, .. } = self;
        transact(&mut **store, Access::Read, |store| {
            let mut books = Books::open(store, cache)?;
            let stored = books.summary.head;
            books.check_against(seen, &stored)?;
            let value = work(&mut books)?;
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
