//! One thread runs the waiting commands together: one look at their tokens, and one sync.

use crate::{Token, metrics::Metrics, queue::Queue};
use outlay::ledger::Ledger;
use outlay::{Code, Command, Error, Outcome, Outlay};
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};
use tokio::sync::{OwnedSemaphorePermit, oneshot};

/// A command waits for company no longer than the last transaction took, and no longer than this.
const MAX_PATIENCE: Duration = Duration::from_millis(2);

type Answer = Result<Outcome, Error>;

pub(crate) struct Committer {
    queue: Arc<Queue<Job>>,
    timeout: Duration,
}

struct Job {
    token: Arc<Token>,
    command: Command,
    caller: Caller,
}

struct Caller {
    reply: oneshot::Sender<Answer>,
    /// Set by whoever comes first: the committer to run the job, or the caller to withdraw it.
    taken: Arc<AtomicBool>,
    _memory: Option<OwnedSemaphorePermit>,
}

impl Committer {
    pub(crate) fn start(
        outlay: Outlay,
        max_queue: usize,
        timeout: Duration,
        metrics: Arc<Metrics>,
    ) -> Result<Self, Error> {
        let queue = Arc::new(Queue::new(max_queue));
        let waiting = queue.clone();
        crate::spawn("committer", move || commit_groups(&waiting, &outlay, &metrics))?;
        Ok(Self { queue, timeout })
    }

    /// `memory` is the command's share of the budget for large bodies.
    pub(crate) async fn run(
        &self,
        token: Arc<Token>,
        command: Command,
        memory: Option<OwnedSemaphorePermit>,
    ) -> Answer {
        let ((reply, answer), taken) = (oneshot::channel(), Arc::new(AtomicBool::new(false)));
        let caller = Caller { reply, taken: taken.clone(), _memory: memory };
        if !self.queue.push(Job { token, command, caller }) {
            return Err(overloaded("too many commands are waiting"));
        }
        match tokio::time::timeout(self.timeout, answer).await {
            Ok(Ok(answer)) => answer,
            _ if taken.swap(true, SeqCst) => Err(uncertain()),
            _ => Err(overloaded("the command's turn did not come in time")),
        }
    }

    pub(crate) fn waiting(&self) -> usize {
        self.queue.len()
    }
}

impl Drop for Committer {
    fn drop(&mut self) {
        self.queue.close();
    }
}

pub(crate) fn overloaded(why: &str) -> Error {
    Error::unavailable(format!("the server is overloaded: {why}; nothing was done, so try again"))
}

pub(crate) fn uncertain() -> Error {
    let message = "the ledger did not answer in time; repeat the command with the same id to learn what happened";
    Error::new(Code::Uncertain, message)
}

fn commit_groups(waiting: &Queue<Job>, outlay: &Outlay, metrics: &Metrics) {
    let (mut answered, mut took) = (0, Duration::ZERO);
    while let Some(jobs) = waiting.take(answered, took.min(MAX_PATIENCE)) {
        let began = Instant::now();
        // A panic drops the group's replies, which its callers report as uncertain.
        let run = || outlay.with_ledger(|ledger| commit(ledger, jobs, metrics));
        let answers = catch_unwind(AssertUnwindSafe(run)).unwrap_or_default();
        (answered, took) = (answers.len(), began.elapsed());
        for (caller, answer) in answers {
            let _ = caller.reply.send(answer);
        }
    }
}

fn commit(ledger: &mut Ledger, mut jobs: Vec<Job>, metrics: &Metrics) -> Vec<(Caller, Answer)> {
    jobs.retain(|job| !job.caller.reply.is_closed() && !job.caller.taken.swap(true, SeqCst));
    let verdicts = check_tokens(ledger, &jobs);
    let jobs = refuse(jobs, verdicts);
    let verdicts = check_actions(ledger, &jobs);
    let (commands, callers): (Vec<_>, Vec<_>) =
        refuse(jobs, verdicts).into_iter().map(|job| (job.command, job.caller)).unzip();
    if commands.is_empty() {
        return Vec::new();
    }
    metrics.group(commands.len());
    callers.into_iter().zip(ledger.execute_all(&commands)).collect()
}

/// Every job was queued before this read, so a revocation that came before a request stops it.
fn check_tokens(ledger: &mut Ledger, jobs: &[Job]) -> Vec<Result<(), Error>> {
    let mut digests: Vec<_> = jobs.iter().map(|job| job.token.digest()).collect();
    digests.sort_unstable();
    digests.dedup();
    let tokens: BTreeMap<_, _> = match Token::check(ledger, &digests) {
        Ok(tokens) => digests.into_iter().zip(tokens).collect(),
        Err(fault) => return vec![Err(fault); jobs.len()],
    };
    let verdict = |job: &Job| match tokens.get(&job.token.digest()) {
        Some(token) => token.as_ref().map(drop).map_err(Error::clone),
        None => Err(crate::token::unknown()),
    };
    jobs.iter().map(verdict).collect()
}

/// An id that is unknown now is refused now: by its turn, it might be another agent's.
fn check_actions(ledger: &mut Ledger, jobs: &[Job]) -> Vec<Result<(), Error>> {
    let ids = jobs.iter().filter_map(|job| job.token.action_to_check(&job.command));
    let shows: Vec<_> = ids.map(|id| Command::show(id)).collect();
    let mut actions =
        if shows.is_empty() { Vec::new() } else { ledger.execute_all(&shows) }.into_iter();
    let verdict = |Job { token, command, .. }: &Job| {
        if token.action_to_check(command).is_none() {
            return Ok(());
        }
        let action = actions.next().unwrap_or_else(|| Err(Error::new(Code::Internal, "no answer")));
        token.check_action(command, &action?.into_action()?)
    };
    jobs.iter().map(verdict).collect()
}

/// Answers the jobs that failed a check, and gives the rest.
fn refuse(jobs: Vec<Job>, verdicts: Vec<Result<(), Error>>) -> Vec<Job> {
    let passed = |(job, verdict): (Job, Result<(), Error>)| match verdict {
        Ok(()) => Some(job),
        Err(error) => {
            let _ = job.caller.reply.send(Err(error));
            None
        }
    };
    jobs.into_iter().zip(verdicts).filter_map(passed).collect()
}
