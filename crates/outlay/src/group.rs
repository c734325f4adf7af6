//! Group commit: requests that arrive while one sync is under way share the next.
//!
//! There is no thread of ours. One caller at a time leads: it runs everything that is waiting in one
//! transaction, hands out the answers, and passes the lead to the first who came since.

use outlay_ledger::{Code, Command, Error, Ledger, Outcome};
use std::collections::VecDeque;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The most commands in one transaction, which bounds how long other processes wait.
pub(crate) const MAX_GROUP: usize = 512;

type Answers = Vec<Result<Outcome, Error>>;

pub(crate) struct Group {
    ledger: Mutex<Ledger>,
    queue: Mutex<Queue>,
}

#[derive(Default)]
struct Queue {
    led: bool,
    waiting: VecDeque<(Vec<Command>, SyncSender<Turn>)>,
}

enum Turn {
    Answered(Answers),
    Lead(Vec<Command>),
}

impl Group {
    pub(crate) fn new(ledger: Ledger) -> Self {
        Self { ledger: Mutex::new(ledger), queue: Mutex::default() }
    }

    pub(crate) fn ledger(&self) -> MutexGuard<'_, Ledger> {
        lock(&self.ledger)
    }

    /// Runs up to [`MAX_GROUP`] commands, in order.
    pub(crate) fn run(&self, commands: Vec<Command>) -> Answers {
        let mut queue = lock(&self.queue);
        if !std::mem::replace(&mut queue.led, true) {
            drop(queue);
            return self.lead(commands);
        }
        let (count, (sender, turn)) = (commands.len(), sync_channel(1));
        queue.waiting.push_back((commands, sender));
        drop(queue);
        match turn.recv() {
            Ok(Turn::Answered(answers)) => answers,
            Ok(Turn::Lead(commands)) => self.lead(commands),
            Err(_) => {
                vec![
                    Err(Error::new(Code::Uncertain, "the thread that was committing has panicked"));
                    count
                ]
            }
        }
    }

    fn lead(&self, mut commands: Vec<Command>) -> Answers {
        let _pass_on = PassOn(self);
        let mut ledger = self.ledger();
        let (own, mut followers) = (commands.len(), Vec::new());
        let mut queue = lock(&self.queue);
        while let Some((more, sender)) =
            queue.waiting.pop_front_if(|(more, _)| commands.len() + more.len() <= MAX_GROUP)
        {
            followers.push((more.len(), sender));
            commands.extend(more);
        }
        drop(queue);
        let mut answers = ledger.execute_all(&commands).into_iter();
        drop(ledger);
        let own = answers.by_ref().take(own).collect();
        for (count, sender) in followers {
            let _ = sender.send(Turn::Answered(answers.by_ref().take(count).collect()));
        }
        own
    }
}

/// Passes the lead on however the leader leaves, so that nobody waits for ever.
struct PassOn<'a>(&'a Group);

impl Drop for PassOn<'_> {
    fn drop(&mut self) {
        let mut queue = lock(&self.0.queue);
        match queue.waiting.pop_front() {
            Some((commands, sender)) => drop(sender.send(Turn::Lead(commands))),
            None => queue.led = false,
        }
    }
}

/// A ledger is whole between transactions, so a panic elsewhere is no reason to stop using it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
