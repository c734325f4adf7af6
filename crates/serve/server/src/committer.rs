//! Sends commands to the handle's group commit, where their tokens are checked in one read.

use crate::{Token, metrics::Metrics};
use outlay::ledger::Ledger;
use outlay::{Check, Code, Command, Error, Outcome, Outlay};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub(crate) struct Committer {
    outlay: Outlay,
    max_queue: usize,
    places: Arc<Semaphore>,
    timeout: Duration,
    metrics: Arc<Metrics>,
}

/// Who sent a command, and what the command holds until it has run.
struct Sender {
    token: Arc<Token>,
    metrics: Arc<Metrics>,
    place_in_queue: Cell<Option<OwnedSemaphorePermit>>,
    _memory: Option<OwnedSemaphorePermit>,
}

impl Committer {
    pub(crate) fn new(
        outlay: Outlay,
        max_queue: usize,
        timeout: Duration,
        metrics: Arc<Metrics>,
    ) -> Self {
        Self { outlay, max_queue, places: Arc::new(Semaphore::new(max_queue)), timeout, metrics }
    }

    /// `memory` is the command's share of the budget for large bodies.
    pub(crate) async fn run(
        &self,
        token: Arc<Token>,
        command: Command,
        memory: Option<OwnedSemaphorePermit>,
    ) -> Result<Outcome, Error> {
        let place = self.places.clone().try_acquire_owned();
        let place = place.map_err(|_| overloaded("too many commands are waiting"))?;
        let sender = Sender {
            token,
            metrics: self.metrics.clone(),
            place_in_queue: Cell::new(Some(place)),
            _memory: memory,
        };
        let mut pending = self.outlay.submit_checked(command, sender);
        match tokio::time::timeout(self.timeout, &mut pending).await {
            Ok(mut answers) => answers.pop().unwrap_or_else(|| Err(uncertain())),
            Err(_) if pending.withdraw() => {
                Err(overloaded("the command's turn did not come in time"))
            }
            Err(_) => Err(uncertain()),
        }
    }

    pub(crate) fn waiting(&self) -> usize {
        self.max_queue - self.places.available_permits()
    }
}

pub(crate) fn overloaded(why: &str) -> Error {
    Error::unavailable(format!("the server is overloaded: {why}; nothing was done, so try again"))
}

pub(crate) fn uncertain() -> Error {
    let message = "the ledger did not answer in time; repeat the command with the same id to learn what happened";
    Error::new(Code::Uncertain, message)
}

impl Check for Sender {
    fn check_all(ledger: &mut Ledger, waiting: &[(&Self, &Command)]) -> Vec<Result<(), Error>> {
        waiting.iter().for_each(|(sender, _)| drop(sender.place_in_queue.take()));
        let mut results = check_tokens(ledger, waiting);
        check_actions(ledger, waiting, &mut results);
        let passed = results.iter().filter(|result| result.is_ok()).count();
        if let Some((sender, _)) = waiting.first().filter(|_| passed > 0) {
            sender.metrics.group(passed);
        }
        results
    }
}

/// Every command was queued before this read, so a revocation that came before a request stops it.
fn check_tokens(ledger: &mut Ledger, waiting: &[(&Sender, &Command)]) -> Vec<Result<(), Error>> {
    let mut digests: Vec<_> = waiting.iter().map(|(sender, _)| sender.token.digest()).collect();
    digests.sort_unstable();
    digests.dedup();
    let tokens: BTreeMap<_, _> = match Token::check(ledger, &digests) {
        Ok(tokens) => digests.into_iter().zip(tokens).collect(),
        Err(fault) => return vec![Err(fault); waiting.len()],
    };
    let result = |(sender, _): &(&Sender, _)| match tokens.get(&sender.token.digest()) {
        Some(token) => token.as_ref().map(drop).map_err(Error::clone),
        None => Err(crate::token::unknown()),
    };
    waiting.iter().map(result).collect()
}

/// An id that is unknown now is refused now: by its turn, it might be another agent's.
fn check_actions(
    ledger: &mut Ledger,
    waiting: &[(&Sender, &Command)],
    results: &mut [Result<(), Error>],
) {
    let (mut shows, mut unchecked) = (Vec::new(), Vec::new());
    for ((sender, command), result) in waiting.iter().zip(results) {
        if let Some(id) = sender.token.action_to_check(command).filter(|_| result.is_ok()) {
            shows.push(Command::show(id));
            unchecked.push((sender, command, result));
        }
    }
    if shows.is_empty() {
        return;
    }
    for ((sender, command, result), shown) in unchecked.into_iter().zip(ledger.execute_all(&shows))
    {
        let action = shown.and_then(Outcome::into_action);
        *result = action.and_then(|action| sender.token.check_action(command, &action));
    }
}
