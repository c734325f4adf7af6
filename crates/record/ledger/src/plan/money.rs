//! The end of a hold, and what can happen to a settlement.

use super::{Planner, alerts, read_amount};
use crate::State;
use crate::command::{Refund, Settle};
use crate::entry::{About, Body, Refunded, Settled};
use crate::state::{Tracked, keys};
use crate::view::Alert;
use crate::{Error, Result};
use outlay_core_types::{Amount, Event, Name, Request};

impl Planner<'_, '_> {
    pub(super) fn settle(&mut self, settle: &Settle) -> Result<Option<Body>> {
        let amount = settle.stated_amount()?;
        let action = self.books.action(&settle.id)?;
        let amount = amount.or(action.action().amount);
        let settled = action.record.settled.unwrap_or_default();
        match action.state(self.now) {
            // An effect that turns up after its hold was freed is spend all the same.
            state @ (State::Held | State::Voided)
                if state == State::Held || action.took_effect() =>
            {
                let alerts = self.overrun_alerts(&action, amount.unwrap_or_default())?;
                Ok(Some(Body::Settle(Settled {
                    alerts,
                    amount,
                    estimated: settle.estimated,
                    id: action.id,
                })))
            }
            State::Settled if amount.unwrap_or_default() == settled => Ok(None),
            State::Settled => Err(Error::wrong_state(format!(
                "{:?} has been settled for {settled} already; `refund` gives money back",
                action.id
            ))),
            _ => Err(self.cannot("settle", &action)),
        }
    }

    /// A bad policy never stops a settlement: it only goes without alerts.
    fn overrun_alerts(&mut self, action: &Tracked, amount: Amount) -> Result<Vec<Alert>> {
        let (Ok(governor), true) = (self.governor(), amount > action.asked()) else {
            return Ok(Vec::new());
        };
        let mut priced = action.action().clone();
        priced.amount = Some(amount);
        let decision = match self.decide(&priced, action.latest().snapshot.standing.clone(), None) {
            Ok(ruling) => ruling.decision,
            Err(error) if error.is_fault() => return Err(error),
            Err(_) => return Ok(Vec::new()),
        };
        let times = (action.time_of(Event::Allowed).unwrap_or_default(), self.now);
        Ok(alerts::on_overrun(
            &governor,
            priced.channel,
            &decision,
            amount.saturating_sub(action.asked()),
            times,
        ))
    }

    pub(super) fn void(&mut self, id: &Name) -> Result<Option<Body>> {
        let action = self.books.action(id)?;
        match action.state(self.now) {
            State::Held | State::Pending => Ok(Some(Body::Void(About { id: action.id }))),
            State::Voided => Ok(None),
            _ => Err(self.cannot("void", &action)),
        }
    }

    pub(super) fn dispute(&mut self, id: &Name) -> Result<Option<Body>> {
        let action = self.books.action(id)?;
        match action.state(self.now) {
            State::Settled if action.time_of(Event::Disputed).is_some() => Ok(None),
            State::Settled => Ok(Some(Body::Dispute(About { id: action.id }))),
            _ => Err(self.cannot("dispute", &action)),
        }
    }

    pub(super) fn refund(&mut self, refund: &Refund) -> Result<Option<Body>> {
        let amount =
            read_amount("amount", refund.amount.as_deref(), refund.amount_atomic.as_ref())?;
        let action = self.books.action(&refund.id)?;
        if action.state(self.now) != State::Settled {
            return Err(self.cannot("refund", &action));
        }
        if let Some(key) = &refund.key {
            Request::check_name("key", key)?;
            if self.books.get::<Amount>(&keys::refund(action.seq(), key))?.is_some() {
                return Ok(None);
            }
        }
        let left = action.net();
        match amount.unwrap_or(left) {
            amount if amount > left => Err(Error::invalid(format!(
                "cannot refund {amount}: only {left} of {:?} is left",
                action.id
            ))),
            Amount::ZERO => Ok(None),
            amount => {
                Ok(Some(Body::Refund(Refunded { amount, id: action.id, key: refund.key.clone() })))
            }
        }
    }
}
