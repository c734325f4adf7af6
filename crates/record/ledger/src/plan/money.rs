//! The end of a hold, and what can happen to a settlement.

use super::{Planner, read_amount};
use crate::State;
use crate::command::{Refund, Settle};
use crate::entry::{About, Body, Refunded, Settled};
use crate::state::{Step, keys};
use crate::{Error, Result};
use outlay_core_types::{Amount, Event, Name, Request, check_quantities};

impl Planner<'_, '_> {
    pub(super) fn settle(&mut self, settle: &Settle) -> Result<Option<Body>> {
        let amount = settle.stated_amount()?;
        check_quantities(&settle.quantities)?;
        let action = self.books.action(&settle.id)?;
        let amount = amount.or(action.action().amount);
        let settled = action.record.settled.unwrap_or_default();
        match action.state(self.now) {
            _ if action.can(Step::Settle, self.now) => {
                let mut settled = Settled {
                    alerts: Vec::new(),
                    amount,
                    estimated: settle.estimated,
                    id: action.id.clone(),
                    quantities: settle.quantities.clone(),
                };
                settled.alerts = self.settlement_alerts(&action, &settled)?;
                Ok(Some(Body::Settle(settled)))
            }
            State::Settled if amount.unwrap_or_default() == settled => {
                let mut stated = action.action().quantities.clone();
                stated.extend(settle.quantities.clone());
                match stated == action.quantities() {
                    true => Ok(None),
                    false => Err(Error::wrong_state(format!(
                        "{:?} has been settled with other quantities already",
                        action.id
                    ))),
                }
            }
            State::Settled => Err(Error::wrong_state(format!(
                "{:?} has been settled for {settled} already; `refund` gives money back",
                action.id
            ))),
            _ => Err(self.cannot("settle", &action)),
        }
    }

    pub(super) fn void(&mut self, id: &Name) -> Result<Option<Body>> {
        let action = self.books.action(id)?;
        match action.state(self.now) {
            _ if action.can(Step::Void, self.now) => Ok(Some(Body::Void(About { id: action.id }))),
            State::Voided => Ok(None),
            _ => Err(self.cannot("void", &action)),
        }
    }

    pub(super) fn dispute(&mut self, id: &Name) -> Result<Option<Body>> {
        let action = self.books.action(id)?;
        match action.state(self.now) {
            State::Settled if action.time_of(Event::Disputed).is_some() => Ok(None),
            _ if action.can(Step::Amend, self.now) => {
                Ok(Some(Body::Dispute(About { id: action.id })))
            }
            _ => Err(self.cannot("dispute", &action)),
        }
    }

    pub(super) fn refund(&mut self, refund: &Refund) -> Result<Option<Body>> {
        let amount =
            read_amount("amount", refund.amount.as_deref(), refund.amount_atomic.as_ref())?;
        let action = self.books.action(&refund.id)?;
        if !action.can(Step::Amend, self.now) {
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
            amount => Ok(Some(Body::Refund(Refunded {
                amount,
                by: refund.by.clone(),
                id: action.id,
                key: refund.key.clone(),
            }))),
        }
    }
}
