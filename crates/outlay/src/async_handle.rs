//! The handle for async code.

use crate::Outlay;
use futures_timer::Delay;
use outlay_core_types::{Amount, Request};
use outlay_ledger::{ActionOutcome, Code, Command, Error, Outcome, Permit};
use std::time::Duration;

/// How often a wait looks again. Another process may be the one that records the answer.
const POLL: Duration = Duration::from_millis(100);

/// An [`Outlay`] whose calls are awaited. It works under any runtime, and blocks none of its threads.
///
/// Dropping a call withdraws its command, unless that has begun. So give a request an `id` if its
/// call may be cancelled: asking again with that id then tells what became of it.
///
/// ```
/// use outlay::{AsyncOutlay, Outlay, Request};
/// use std::time::Duration;
///
/// # tokio::runtime::Builder::new_current_thread().enable_time().build()?.block_on(async {
/// let policy = r#"{"version": 1, "name": "ask-a-person"}"#.parse()?;
/// let outlay = AsyncOutlay::from(Outlay::in_memory(policy)?);
/// let asked = outlay.authorize(Request::new().amount("900")).await?;
///
/// // Nobody answers, so the wait is given up and the request withdrawn.
/// let patience = Duration::from_millis(10);
/// assert!(tokio::time::timeout(patience, outlay.wait(&asked.id)).await.is_err());
/// outlay.void(&asked.id).await?;
/// assert_eq!(outlay.wait(&asked.id).await?.state, Some(outlay::State::Voided));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// # })?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct AsyncOutlay(Outlay);

impl From<Outlay> for AsyncOutlay {
    fn from(outlay: Outlay) -> Self {
        Self(outlay)
    }
}

impl AsyncOutlay {
    /// Runs any command, and answers once the result is durable.
    pub async fn execute(&self, command: Command) -> Result<Outcome, Error> {
        let answer = self.0.submit(vec![command]).await.pop();
        answer.unwrap_or_else(|| Err(Error::new(Code::Internal, "no answer")))
    }

    /// Decides, and holds the money if the action may proceed. A refusal is an outcome, not an error.
    pub async fn authorize(&self, request: Request) -> Result<ActionOutcome, Error> {
        self.execute(request.into()).await?.into_action()
    }

    /// Takes a held action for execution, once.
    pub async fn claim(&self, id: &str) -> Result<Permit, Error> {
        let permit = self.execute(Command::claim(id)).await?.into_action()?.take_permit();
        permit.ok_or_else(|| Error::new(Code::Internal, "the claim gave no permit"))
    }

    /// Records what the action cost: `amount`, or else as held.
    pub async fn settle(&self, id: &str, amount: Option<Amount>) -> Result<ActionOutcome, Error> {
        self.execute(Command::settle(id, amount)).await?.into_action()
    }

    /// Frees a hold, or withdraws a pending action.
    pub async fn void(&self, id: &str) -> Result<ActionOutcome, Error> {
        self.execute(Command::void(id)).await?.into_action()
    }

    /// The action as it stands.
    pub async fn show(&self, id: &str) -> Result<ActionOutcome, Error> {
        self.execute(Command::show(id)).await?.into_action()
    }

    /// The action, once a person has answered or its review has expired. A wait only reads, so it
    /// can be cancelled at any point.
    pub async fn wait(&self, id: &str) -> Result<ActionOutcome, Error> {
        loop {
            let outcome = self.show(id).await?;
            if !outcome.is_pending() {
                return Ok(outcome);
            }
            Delay::new(POLL).await;
        }
    }
}
