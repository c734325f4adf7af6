//! One call's money in the ledger: held and claimed before the call, and closed after it.

use crate::refusal::Refusal;
use axum::http::StatusCode;
use outlay::{ActionOutcome, Code, Error, Outlay};
use outlay_core_types::{Amount, Constraints, Keyword, Name, Request, control};
use outlay_pricing::Charge;
use std::{io::Write, thread, time::Duration};

/// The pauses before each try to close a hold.
const PAUSES: [Duration; 3] = [Duration::ZERO, Duration::from_millis(200), Duration::from_secs(2)];

/// A claimed hold. If it is dropped before it is closed, all of it is charged as an estimate.
pub(crate) struct Hold {
    /// `None` once closed.
    ledger: Option<Outlay>,
    amount: Amount,
    pub(crate) id: Name,
    pub(crate) constraints: Constraints,
}

impl Hold {
    /// Authorizes and claims. It blocks.
    pub(crate) fn take(ledger: &Outlay, request: Request) -> Result<Self, Refusal> {
        let decided = ledger.authorize(request).map_err(failed)?;
        if !decided.proceed {
            if decided.is_pending() {
                close(ledger, &decided.id, Charge::Nothing);
            }
            return Err(refused(&decided).about(&decided.id));
        }
        let ActionOutcome { id, amount, .. } = decided;
        match ledger.claim(&id) {
            Ok(permit) => Ok(Self {
                ledger: Some(ledger.clone()),
                amount: amount.unwrap_or_default(),
                id,
                constraints: permit.constraints().clone(),
            }),
            Err(error) => {
                close(ledger, &id, Charge::Nothing);
                Err(failed(error).about(&id))
            }
        }
    }

    /// Returns once the charge is durable.
    pub(crate) async fn close(&mut self, charge: Charge) {
        if let Some(ledger) = self.ledger.take() {
            let id = self.id.clone();
            let _ = tokio::task::spawn_blocking(move || close(&ledger, &id, charge)).await;
        }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        if let Some(ledger) = self.ledger.take() {
            close(&ledger, &self.id, Charge::Estimate(self.amount));
        }
    }
}

/// The answer is paid for whatever happens here, so a failure is reported and the hold stays.
fn close(ledger: &Outlay, id: &str, charge: Charge) {
    let command = charge.command(id);
    let mut failure = None;
    for pause in PAUSES {
        thread::sleep(pause);
        failure = ledger.execute(command.clone()).err();
        if !failure
            .as_ref()
            .is_some_and(|error| matches!(error.code, Code::Unavailable | Code::Uncertain))
        {
            break;
        }
    }
    if let Some(error) = failure {
        let (name, fields) = (command.name(), command.fields().unwrap_or_default());
        let _ = writeln!(std::io::stderr(), "gateway: could not {name} {id} ({fields}): {error}");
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

fn failed(error: Error) -> Refusal {
    match error.code {
        Code::WrongState => Refusal::new(StatusCode::FORBIDDEN, "refused", error.message),
        _ => Refusal::unavailable(error.message),
    }
}
