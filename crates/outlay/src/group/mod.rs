//! Group commit: commands that arrive while one sync is under way share the next.
//!
//! One thread at a time leads. It runs everything that is waiting in one transaction, hands out the
//! answers, and passes the lead to the first who came since. A caller that blocks leads on its own
//! thread, so a program with only such callers has no thread of ours. A caller that awaits cannot
//! lead, so a committer thread is started for it, which keeps the lead until work stops coming.

mod check;
mod pending;
#[cfg(test)]
mod tests;

pub use check::Check;
pub use pending::Pending;

pub(crate) use check::AnyCheck;
pub(crate) use pending::{Answers, Reply};

use outlay_ledger::{Command, Error, Ledger, Outcome};
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// The most commands that are gathered for one transaction, which bounds how long other processes wait.
pub(crate) const MAX_GROUP: usize = 512;
/// The committer waits for more callers no longer than its last transaction took, and no longer than this.
const MAX_PATIENCE: Duration = Duration::from_millis(2);
/// The committer ends after this long without work.
const MAX_IDLE: Duration = Duration::from_secs(1);

pub(crate) type Observer = Box<dyn Fn(&Ledger, &[Command], &[Result<Outcome, Error>]) + Send>;

/// A ledger, and the queue for its next transaction.
pub(crate) struct Group(Arc<Shared>);

struct Shared {
    ledger: Mutex<Ledger>,
    observers: Mutex<Vec<Observer>>,
    queue: Mutex<Queue>,
    long_enough: Condvar,
}

#[derive(Default)]
struct Queue {
    jobs: VecDeque<Job>,
    is_led: bool,
    /// The length at which to wake the committer, while it sleeps.
    awaited: Option<usize>,
    /// The last handle is gone, so the committer need not wait for more work.
    is_closed: bool,
}

/// One caller's commands.
struct Job {
    commands: Vec<Command>,
    check: Option<AnyCheck>,
    reply: Reply,
    /// Whether the caller blocks, and so has a thread on which it can lead.
    can_lead: bool,
}

impl Group {
    pub(crate) fn new(ledger: Ledger) -> Self {
        Self(Arc::new(Shared {
            ledger: Mutex::new(ledger),
            observers: Mutex::default(),
            queue: Mutex::default(),
            long_enough: Condvar::new(),
        }))
    }

    pub(crate) fn ledger(&self) -> MutexGuard<'_, Ledger> {
        lock(&self.0.ledger)
    }

    pub(crate) fn observe(&self, observer: Observer) {
        lock(&self.0.observers).push(observer);
    }

    /// Runs commands in order, and blocks until they are answered.
    pub(crate) fn run(&self, commands: Vec<Command>) -> Answers {
        let (reply, pending) = Reply::new(commands.len());
        self.0.push(Job { commands, check: None, reply, can_lead: true });
        pending.wait(|| {
            let _lead = Lead(&self.0);
            self.0.commit_next_group();
        })
    }

    /// Queues commands, and returns at once.
    pub(crate) fn submit(&self, commands: Vec<Command>, check: Option<AnyCheck>) -> Pending {
        let (reply, pending) = Reply::new(commands.len());
        self.0.push(Job { commands, check, reply, can_lead: false });
        pending
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        lock(&self.0.queue).is_closed = true;
        self.0.long_enough.notify_one();
    }
}

impl Shared {
    fn push(self: &Arc<Self>, job: Job) {
        let mut queue = lock(&self.queue);
        queue.jobs.push_back(job);
        if !queue.is_led {
            self.choose_leader(&mut queue);
        } else if queue.awaited == Some(queue.jobs.len()) {
            drop(queue);
            self.long_enough.notify_one();
        }
    }

    /// Gives the lead to the first caller in the queue, or to a committer on its behalf.
    fn choose_leader(self: &Arc<Self>, queue: &mut Queue) {
        queue.is_led = true;
        while let Some(first) = queue.jobs.front() {
            if first.can_lead {
                return first.reply.ask_to_lead();
            }
            let shared = self.clone();
            let committer = std::thread::Builder::new().name("committer".into());
            let Err(error) = committer.spawn(move || shared.commit_until_idle()) else { return };
            if let Some(job) = queue.jobs.pop_front() {
                job.reply.refuse(&Error::unavailable(format!("cannot start a thread: {error}")));
            }
        }
        queue.is_led = false;
    }

    fn commit_until_idle(self: &Arc<Self>) {
        let _lead = Lead(self);
        let (mut answered, mut took) = (0, Duration::ZERO);
        while self.wait_for_callers(answered, took.min(MAX_PATIENCE)) {
            let began = Instant::now();
            // A panic drops the group's replies, which tells its callers that they are uncertain.
            answered = catch_unwind(AssertUnwindSafe(|| self.commit_next_group())).unwrap_or(0);
            took = began.elapsed();
        }
    }

    /// Gives whether any caller is waiting.
    ///
    /// The callers just `answered` are likely to come again, so it waits up to `patience` for half
    /// of all callers. One half then commits while the other is served, and no sync goes to a few.
    /// While other processes take turns at the store, it is busy anyway, so it waits for them all.
    fn wait_for_callers(&self, answered: usize, patience: Duration) -> bool {
        let is_short =
            |queue: &mut Queue| !queue.is_closed && Some(queue.jobs.len()) < queue.awaited;
        let is_contended = answered > 0 && lock(&self.ledger).is_contended();
        let mut queue = lock(&self.queue);
        let callers = queue.jobs.len() + answered;
        let enough = MAX_GROUP.min(if is_contended { callers } else { callers / 2 });
        for (length, time) in [(enough, patience), (1, MAX_IDLE)] {
            queue.awaited = Some(length);
            let waited = self.long_enough.wait_timeout_while(queue, time, is_short);
            (queue, _) = waited.unwrap_or_else(PoisonError::into_inner);
        }
        queue.awaited = None;
        !queue.jobs.is_empty()
    }

    /// Runs the first jobs in one transaction, and gives how many callers it answered.
    fn commit_next_group(&self) -> usize {
        let mut ledger = lock(&self.ledger);
        let mut jobs = check::refuse_failures(&mut ledger, self.take_jobs());
        let commands: Vec<_> = jobs.iter_mut().flat_map(|job| job.commands.drain(..)).collect();
        if jobs.is_empty() {
            return 0;
        }
        let answers = ledger.execute_all(&commands);
        for observer in lock(&self.observers).iter() {
            observer(&ledger, &commands, &answers);
        }
        drop(ledger);
        drop(commands);
        let (mut answers, callers) = (answers.into_iter(), jobs.len());
        for Job { check, reply, .. } in jobs {
            drop(check);
            reply.answer_from(&mut answers);
        }
        callers
    }

    /// The first job, however long, and those that fit behind it. Withdrawn ones are left out.
    fn take_jobs(&self) -> Vec<Job> {
        let (mut queue, mut jobs, mut length) = (lock(&self.queue), Vec::new(), 0);
        while let Some(job) =
            queue.jobs.pop_front_if(|job| length == 0 || length + job.commands.len() <= MAX_GROUP)
        {
            length += job.commands.len();
            // Its answer has a copy of a request of any size, so many must not be held at once.
            let shows = job.commands.iter().any(|command| matches!(command, Command::Show(_)));
            jobs.push(job);
            if shows {
                break;
            }
        }
        drop(queue);
        jobs.retain(|job| job.reply.begin());
        jobs
    }
}

/// Passes the lead on however the leader leaves, so that nobody waits for ever.
struct Lead<'a>(&'a Arc<Shared>);

impl Drop for Lead<'_> {
    fn drop(&mut self) {
        self.0.choose_leader(&mut lock(&self.0.queue));
    }
}

/// A ledger is whole between transactions, so a panic elsewhere is no reason to stop using it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
