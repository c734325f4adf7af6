//! One call's money in the ledger: held and claimed before the call, and closed after it.

use crate::{Shared, refusal::Refusal};
use axum::http::StatusCode;
use outlay::ledger::{Clock, SystemClock};
use outlay::{ActionOutcome, Code, Command, Error};
use outlay_core_types::{Amount, Constraints, Keyword, Name, Request, control};
use outlay_pricing::Charge;
use std::{sync::Arc, thread, time::Duration};

/// The server lets no agent settle or void an action whose id starts with this.
const ID_PREFIX: &str = "gateway:";
/// The pauses before each try to close a hold.
const PAUSES: [Duration; 3] = [Duration::ZERO, Duration::from_millis(200), Duration::from_secs(2)];

/// A claimed hold. If it is dropped before it is closed, all of it is charged as an estimate.
pub(crate) struct Hold {
    /// `None` once closed.
    shared: Option<Arc<Shared>>,
    amount: Amount,
    pub(crate) id: Name,
    pub(crate) constraints: Constraints,
}

impl Hold {
    /// Authorizes and claims, in one sync. It blocks.
    pub(crate) fn take(shared: &Arc<Shared>, request: Request) -> Result<Self, Refusal> {
        let id = new_id()?;
        let commands = vec![request.id(&id).into(), Command::claim(&id)];
        let mut answers = shared.ledger.execute_all(commands).into_iter();
        let mut next = || {
            answers.next().unwrap_or_else(|| Err(Error::unavailable("no answer")))?.into_action()
        };
        let (decided, permit) = (next(), next().map(|mut claimed| claimed.take_permit()));
        let (refusal, is_open) = match (decided, permit) {
            (Ok(decided), Ok(Some(permit))) => {
                let (amount, constraints) =
                    (decided.amount.unwrap_or_default(), permit.constraints().clone());
                return Ok(Self { shared: Some(Arc::clone(shared)), amount, id, constraints });
            }
            (Ok(decided), Err(error)) if decided.proceed => (error.into(), true),
            (Ok(decided), _) => (refused(&decided), decided.is_pending()),
            (Err(error), _) if error.code == Code::Uncertain => (error.into(), true),
            (Err(error), _) => return Err(error.into()),
        };
        if is_open {
            close(shared, &id, Charge::Nothing);
        }
        Err(refusal.about(&id))
    }

    /// Returns once the charge is durable.
    pub(crate) async fn close(&mut self, charge: Charge) {
        if let Some(shared) = self.shared.take() {
            let id = self.id.clone();
            let _ = tokio::task::spawn_blocking(move || close(&shared, &id, charge)).await;
        }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        if let Some(shared) = self.shared.take() {
            close(&shared, &self.id, Charge::Estimate(self.amount));
        }
    }
}

/// The answer is paid for whatever happens here, so a failure is reported and the hold stays.
fn close(shared: &Shared, id: &str, charge: Charge) {
    let command = charge.command(id);
    let mut failure = None;
    for pause in PAUSES {
        thread::sleep(pause);
        failure = shared.ledger.execute(command.clone()).err();
        if !failure
            .as_ref()
            .is_some_and(|error| matches!(error.code, Code::Unavailable | Code::Uncertain))
        {
            break;
        }
    }
    if let Some(error) = failure {
        let (name, fields) = (command.name(), command.fields().unwrap_or_default());
        (shared.warn)(&format!("could not {name} {fields}: {error}"));
    }
}

fn refused(outcome: &ActionOutcome) -> Refusal {
    let ActionOutcome { verdict, control, .. } = outcome;
    let message = format!("{} by {control}: {}", verdict.as_str(), outcome.reason());
    match control.as_str() {
        _ if verdict.waits() => Refusal::new(
            StatusCode::FORBIDDEN,
            "needs_review",
            format!("{message}. A model call can't wait for a person, so it is withdrawn"),
        ),
        control::TREASURY if outcome.binding.is_some() => {
            Refusal::new(StatusCode::PAYMENT_REQUIRED, "budget_exceeded", message)
        }
        control::AUDIT => Refusal::unavailable(message),
        _ => Refusal::new(StatusCode::FORBIDDEN, "refused", message),
    }
}

/// The time comes first, so that new ids sit together in the store's index.
fn new_id() -> Result<Name, Error> {
    let millis = SystemClock.now().micros() / 1000;
    Ok(format!("{ID_PREFIX}{millis:011x}{:016x}", getrandom::u64().map_err(Error::unavailable)?)
        .into())
}
