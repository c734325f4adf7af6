//! What a payment adds to the gate: it is signed only while it runs, and checked before it leaves.

use crate::{Assets, Offer, Receipts, Signed, wire};
use outlay_core_types::{Json, Name, Request};
use outlay_gate::{Admission, Gate, Observation, Reason, Refused, Runner, Running};
use outlay_protocol::{ActionOutcome, Authority, Command, Error, Outcome, State};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{error, fmt};

/// A function that runs commands, as an [`Authority`].
struct Execute<F>(F);

/// Stands between a 402 and a signer. Any number of threads may share one.
pub struct Guard {
    gate: Gate,
    assets: Assets,
    receipts: Receipts,
    /// The URL and id of each payment that left and was not settled.
    unresolved: Mutex<Vec<(String, Name)>>,
}

/// Why there is no payment to send.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PayError {
    /// If it is pending, pay again with its id once a person has approved.
    #[error("the payment may not proceed: {}", .0.reason())]
    Refused(Box<ActionOutcome>),
    /// It is allowed, but under a constraint that stops it, such as `rate_limit`.
    #[error("the payment may not proceed: {0}")]
    Constrained(Box<Refused>),
    /// This earlier payment for the same URL may have been taken.
    #[error("the earlier payment {0:?} for this URL may have been taken: settle or void it first")]
    Unresolved(Name),
    /// The signer failed.
    #[error("the signer failed: {0}")]
    Signer(Box<dyn error::Error + Send + Sync>),
    /// The ledger failed.
    #[error(transparent)]
    Ledger(#[from] Error),
}

/// A payment that is held, claimed, signed and checked. Dropping it keeps the hold.
#[must_use = "send its header, and then call `finish`"]
pub struct Payment<'a> {
    guard: &'a Guard,
    offer: Offer,
    url: String,
    id: Name,
    payload: Json,
    signed: Signed,
    /// `None` once it is finished.
    running: Option<Running>,
    is_settled: bool,
}

impl Guard {
    /// `execute` runs a command, on a local ledger or a server.
    pub fn new(
        execute: impl Fn(Command) -> Result<Outcome, Error> + Send + Sync + 'static,
    ) -> Self {
        Self::behind(Gate::new(Execute(execute)))
    }

    /// The same, for a gate that has its own patience and warnings.
    pub fn behind(gate: Gate) -> Self {
        let (assets, receipts, unresolved) = Default::default();
        Self { gate, assets, receipts, unresolved }
    }

    /// Sets the assets that may be paid in.
    #[must_use]
    pub fn with_assets(self, assets: Assets) -> Self {
        Self { assets, ..self }
    }

    /// Sets whether a seller's receipt is believed.
    #[must_use]
    pub fn with_receipts(self, receipts: Receipts) -> Self {
        Self { receipts, ..self }
    }

    /// The first of [`Offer::read_all`].
    pub fn choose(&self, header: Option<&str>, body: &[u8]) -> Result<Offer, Error> {
        let first = Offer::read_all(header, body, &self.assets)?.into_iter().next();
        first.ok_or_else(|| Error::invalid("the 402 makes no offer"))
    }

    /// Calls `sign` for the payment payload only once the offer is authorized and claimed.
    /// `base` gives the id, agent, run, intent and purpose.
    pub fn pay<E: Into<Box<dyn error::Error + Send + Sync>>>(
        &self,
        offer: &Offer,
        url: &str,
        base: Request,
        sign: impl FnOnce(&Offer) -> Result<Json, E>,
    ) -> Result<Payment<'_>, PayError> {
        self.refuse_a_second(url)?;
        let running = self.admit(offer.request(url, base))?;
        let checked = if offer.is_payable() {
            let payload = sign(offer).map_err(|error| PayError::Signer(error.into()));
            payload.and_then(|payload| Ok((offer.check(&payload)?, payload)))
        } else {
            Err(Error::invalid("the token is not in the guard's table of assets").into())
        };
        match checked {
            Ok((signed, payload)) => Ok(Payment {
                guard: self,
                offer: offer.clone(),
                url: url.into(),
                id: running.id().clone(),
                payload,
                signed,
                running: Some(running),
                is_settled: false,
            }),
            Err(error) => {
                drop(running.close(Observation::absent("no signature was given out")));
                Err(error)
            }
        }
    }

    fn admit(&self, request: Request) -> Result<Running, PayError> {
        let runner = Runner::new("the x402 guard");
        let runner = if request.id.is_none() { runner.one_off() } else { runner };
        match self.gate.admit(request, &runner)? {
            Admission::Running(running) => Ok(*running),
            Admission::Pending(outcome) => Err(PayError::Refused(outcome)),
            Admission::Refused(refused) => Err(match refused.reason {
                Reason::NotAllowed | Reason::Duplicate => PayError::Refused(refused.outcome.into()),
                Reason::Stopped(error) if error.retry_at.is_none() => error.into(),
                _ => PayError::Constrained(refused),
            }),
        }
    }

    fn refuse_a_second(&self, url: &str) -> Result<(), PayError> {
        let earlier: Vec<_> = self.unresolved().iter().filter(|(u, _)| u == url).cloned().collect();
        for (_, id) in earlier {
            if self.gate.ask(Command::show(&id))?.state == Some(State::Held) {
                return Err(PayError::Unresolved(id));
            }
            self.unresolved().retain(|(_, other)| *other != id);
        }
        Ok(())
    }

    fn unresolved(&self) -> MutexGuard<'_, Vec<(String, Name)>> {
        self.unresolved.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<F: Fn(Command) -> Result<Outcome, Error> + Send + Sync> Authority for Execute<F> {
    fn execute(&self, command: Command) -> Result<Outcome, Error> {
        (self.0)(command)
    }
}

impl fmt::Debug for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Guard").finish_non_exhaustive()
    }
}

impl Payment<'_> {
    /// The id of the action that holds the money.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// What was signed.
    pub fn signed(&self) -> &Signed {
        &self.signed
    }

    /// The name and value of the header that pays.
    pub fn header(&self) -> (&'static str, String) {
        let name = if self.offer.version() == 1 { "X-PAYMENT" } else { "PAYMENT-SIGNATURE" };
        (name, wire::encode_header(&self.payload))
    }

    /// Settles, given the paid request's HTTP status and its `PAYMENT-RESPONSE` or
    /// `X-PAYMENT-RESPONSE` header. A failure keeps the hold, since the seller has the signature.
    pub fn finish(mut self, status: u16, receipt: Option<&str>) -> Result<ActionOutcome, Error> {
        let seen = self.offer.observation(status, receipt, self.guard.receipts);
        let finished = || Error::wrong_state("the payment has been finished already");
        let outcome = self.running.take().ok_or_else(finished)?.close(seen)?;
        self.is_settled = outcome.state == Some(State::Settled);
        Ok(outcome)
    }
}

/// Leaves out the payload, which is as good as money.
impl fmt::Debug for Payment<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Payment").field("id", &self.id).finish_non_exhaustive()
    }
}

impl Drop for Payment<'_> {
    fn drop(&mut self) {
        if !self.is_settled {
            self.guard.unresolved().push((std::mem::take(&mut self.url), self.id.clone()));
        }
    }
}
