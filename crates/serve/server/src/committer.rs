//! Sends commands to the handle's group commit, where their tokens are checked in one read.

use crate::{Role, Service, Token, call::Call, shares::Share};
use outlay::ledger::Ledger;
use outlay::{Check, Code, Command, Error, Outcome};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// Who sent a command, and what the command holds until it has run.
struct Sender {
    call: Arc<Call>,
    service: Service,
    place_in_queue: Cell<Option<Share>>,
}

impl Service {
    pub(crate) async fn commit(&self, call: Arc<Call>, command: Command) -> Result<Outcome, Error> {
        let (settings, mut place) = (self.settings(), self.0.queue.share_for(call.token.digest()));
        if !place.resize(1, settings.queue(), false) && call.token.role() != Role::Admin {
            self.0.metrics.over_share("queue");
            return Err(overloaded("too many commands are waiting"));
        }
        let sender = Sender { call, service: self.clone(), place_in_queue: Cell::new(Some(place)) };
        let mut pending = self.outlay().submit_checked(command, sender);
        match tokio::time::timeout(settings.timeout, &mut pending).await {
            Ok(mut answers) => answers.pop().unwrap_or_else(|| Err(uncertain())),
            Err(_) if pending.withdraw() => {
                Err(overloaded("the command's turn did not come in time"))
            }
            Err(_) => Err(uncertain()),
        }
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
            sender.service.0.metrics.group(passed);
            ledger.share_reviews(sender.service.0.shares_reviews.load(Relaxed));
        }
        results
    }
}

/// Every command was queued before this read, so a revocation that came before a request stops it.
fn check_tokens(ledger: &mut Ledger, waiting: &[(&Sender, &Command)]) -> Vec<Result<(), Error>> {
    let mut digests: Vec<_> =
        waiting.iter().map(|(sender, _)| sender.call.token.digest()).collect();
    digests.sort_unstable();
    digests.dedup();
    let tokens: BTreeMap<_, _> = match Token::check(ledger, &digests) {
        Ok(tokens) => digests.into_iter().zip(tokens).collect(),
        Err(fault) => return vec![Err(fault); waiting.len()],
    };
    let result = |(sender, _): &(&Sender, _)| match tokens.get(&sender.call.token.digest()) {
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
        if let Some(id) = sender.call.token.action_to_check(command).filter(|_| result.is_ok()) {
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
        *result = action.and_then(|action| sender.call.token.check_action(command, &action));
    }
}
