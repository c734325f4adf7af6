//! One call's money in the ledger: held and claimed before the call, and closed after it.

use crate::{
    blocking,
    call::{Call, Priced},
    refusal::{Refusal, UNPRICED},
};
use axum::http::StatusCode;
use outlay::ActionOutcome;
use outlay::gate::{Admission, Gate, Limit, Limits, Reason, Refused, Runner, Running, fresh_id};
use outlay_core_types::{Keyword, Name, Request, control};
use outlay_pricing::{Bill, Charge, Quote};

/// The server lets no agent settle or void an action whose id starts with this.
const ID_PREFIX: &str = "gateway:";
/// A refusal may quote a field's name, and a caller can make that as long as its request.
const MAX_RECORDED_CHARS: usize = 500;

/// A running call. If it is dropped before it is closed, all of its hold is charged as an estimate.
pub(crate) struct Hold {
    /// `None` once closed.
    running: Option<Running>,
    pub(crate) id: Name,
    pub(crate) limits: Limits,
}

impl Call {
    /// Takes the quote's hold. A refusal by an envelope says how that envelope stands.
    pub(crate) async fn hold(
        &self,
        priced: &Priced,
        quote: Quote,
    ) -> Result<(Quote, Hold), Refusal> {
        let (gate, request, bytes) =
            (self.gateway.0.gate.clone(), priced.request(&quote), self.body.len());
        match blocking(move || Hold::take(&gate, request, bytes)).await {
            Ok(hold) => Ok((quote, hold)),
            Err(mut refusal) => {
                if let Some(envelope) = refusal.envelope.take()
                    && let Some(account) = self.room_for(priced, &quote).await.account_of(&envelope)
                {
                    refusal.message = format!("{}. {account}", refusal.message);
                }
                Err(refusal)
            }
        }
    }

    /// Puts the refusal of a call with no price in the journal, with its message as the purpose.
    /// The amount is the word `unpriced`: no policy can approve an amount that is not a number.
    pub(crate) async fn record_unpriced(&self, mut action: Request, refusal: Refusal) -> Refusal {
        let Ok(id) = fresh_id(ID_PREFIX) else { return refusal };
        action.amount = Some(UNPRICED.into());
        action.purpose = Some(refusal.message.chars().take(MAX_RECORDED_CHARS).collect());
        match self.gateway.0.ledger.authorize(action.id(&id)).await {
            Ok(_) => refusal.about(&id),
            // The call is refused all the same, and the log has it.
            Err(_) => refusal,
        }
    }
}

impl Hold {
    /// Takes a call whose body has so many bytes through the gate. It blocks.
    fn take(gate: &Gate, request: Request, bytes: usize) -> Result<Self, Refusal> {
        let id = fresh_id(ID_PREFIX)?;
        let runner = Runner::new("the gateway")
            .enforcing(&[Limit::Size, Limit::Time])
            .sending(bytes)
            .one_off();
        let refusal = match gate.admit(request.id(&id), &runner)? {
            Admission::Running(running) => {
                return Ok(Self { id, limits: running.limits(), running: Some(*running) });
            }
            Admission::Pending(outcome) => {
                drop(gate.withdraw(&id));
                not_allowed(&outcome)
            }
            Admission::Refused(why) => refused(&why),
        };
        Err(refusal.about(&id))
    }

    /// Returns once the charge is durable, or the gate has kept it for a store that is away.
    pub(crate) async fn close(&mut self, bill: &Bill) {
        if let Some(running) = self.running.take() {
            let observation = bill.observation();
            drop(tokio::task::spawn_blocking(move || running.close(observation)).await);
        }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        if let Some(running) = self.running.take() {
            let held = running.outcome().amount.unwrap_or_default();
            drop(running.close(Bill::from(Charge::Estimate(held)).observation()));
        }
    }
}

fn refused(refused: &Refused) -> Refusal {
    let (status, code) = match &refused.reason {
        Reason::NotAllowed => return not_allowed(&refused.outcome),
        Reason::Objection(_) => (StatusCode::FORBIDDEN, "constraint"),
        Reason::Stopped(error) if error.retry_at.is_some() => {
            (StatusCode::TOO_MANY_REQUESTS, "rate_limit")
        }
        _ => (StatusCode::FORBIDDEN, "refused"),
    };
    Refusal::new(status, code, refused.to_string())
}

fn not_allowed(outcome: &ActionOutcome) -> Refusal {
    let ActionOutcome { verdict, control, .. } = outcome;
    let message = format!("{} by {control}: {}", verdict.as_str(), outcome.reason());
    match control.as_str() {
        _ if verdict.waits() => Refusal::new(
            StatusCode::FORBIDDEN,
            "needs_review",
            format!("{message}. A model call can't wait for a person, so it is withdrawn"),
        ),
        control::TREASURY if outcome.binding.is_some() => {
            let mut refusal =
                Refusal::new(StatusCode::PAYMENT_REQUIRED, "budget_exceeded", message);
            refusal.envelope.clone_from(&outcome.binding);
            refusal
        }
        control::AUDIT => Refusal::unavailable(message),
        _ => Refusal::new(StatusCode::FORBIDDEN, "refused", message),
    }
}
