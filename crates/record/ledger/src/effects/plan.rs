//! Checks an attempt or an observation against the state, and says which command must follow it.

use super::{
    Attempt, Attempted, Begin, EffectState, Observation, Observe, Observed, Open, Refusal, Source,
    effect_of,
};
use crate::command::{Page, Settle};
use crate::plan::Planner;
use crate::respond;
use crate::state::{Step, Tracked, keys};
use crate::{Code, Error, Result};
use crate::{Command, State};
use outlay_core_types::{Amount, Constraints, Name, Request};
use outlay_protocol::parts;

impl Planner<'_, '_> {
    pub(crate) fn open_attempts(&mut self, page: &Page) -> Result<Open> {
        let (ids, next) = self.page::<Name>(keys::OPEN_ATTEMPTS, page)?;
        let open = ids.iter().map(|id| Ok(respond::in_full(&self.books.action(id)?, self.now)));
        Ok(parts::Open { open: open.collect::<Result<_>>()?, next }.into())
    }

    pub(crate) fn begin(&mut self, begin: &Begin) -> Result<Attempted> {
        let action = self.books.action(&begin.id)?;
        let attempt = match &begin.attempt {
            Some(attempt) => attempt.clone(),
            None => format!("try-{}", self.books.random.action_id(self.now)?).into(),
        };
        Request::check_name("attempt", &attempt)?;
        if let Some(user) = self.books.get::<Name>(&keys::named(keys::ATTEMPT_IDS, &attempt))? {
            return Err(Error::new(
                Code::IdConflict,
                format!("the attempt id {attempt:?} has been used, for {user:?}"),
            ));
        }
        if !action.can(Step::Attempt, self.now) {
            return Err(Error::wrong_state(format!(
                "{:?} is not held, or has been claimed already",
                action.id
            )));
        }
        let constraints = action.constraints();
        if begin.if_unconstrained && !constraints.is_empty() {
            return Err(Error::wrong_state(format!("{:?} has constraints", action.id)));
        }
        let no_rate = (constraints.rate_limit == Some(0))
            .then(|| "rate_limit is 0, which admits nothing".into());
        let objection = begin.objection.clone().or(no_rate);
        let owner = match begin.intent_key {
            Some(key) if objection.is_none() => self.books.owner_of(key)?,
            _ => None,
        };
        let refusal = objection
            .as_ref()
            .map(|_| Refusal::Constraint)
            .or(owner.as_ref().map(|_| Refusal::IntentTaken));
        match refusal {
            None => self.check_rate(&action)?,
            Some(_) if begin.keep_hold => return Err(not_released(&action.id, objection)),
            Some(_) => {}
        }
        let (effect, detail) =
            (effect_of(&action.request()), objection.filter(|detail| !detail.is_empty()));
        Ok(Attempted {
            attempt,
            detail,
            effect,
            id: action.id,
            intent_key: begin.intent_key,
            owner,
            refusal,
        })
    }

    /// Fails while the action's `rate_limit` has no room for it.
    pub(crate) fn check_rate(&mut self, action: &Tracked) -> Result<()> {
        let Some(limit) = action.constraints().rate_limit else { return Ok(()) };
        let cannot = format!("cannot claim {:?}: rate_limit is {limit} a minute", action.id);
        if limit == 0 {
            return Err(Error::wrong_state(cannot));
        }
        let Some(until) = self.books.throttled_until(action.action(), limit, self.now)? else {
            return Ok(());
        };
        let mut error = Error::wrong_state(format!("{cannot}, and has room again at {until}"));
        error.retry_at = Some(until);
        Err(error)
    }

    /// `None` when it tells nothing new. An adapter's own report is always kept.
    pub(crate) fn observe(&mut self, observe: &Observe) -> Result<Option<Observed>> {
        let action = self.books.action(&observe.id)?;
        let attempt =
            action.record.attempt.as_deref().filter(|_| action.can(Step::Observe, self.now));
        let attempt = attempt
            .ok_or_else(|| Error::wrong_state(format!("{:?} was never dispatched", action.id)))?;
        let Observe { id, source, by, observation, .. } = observe.clone();
        outlay_core_types::check_quantities(&observation.quantities)?;
        let Observation { state, amount, detail, receipt, .. } = observation;
        if amount.is_some_and(|amount| amount > Amount::MAX) {
            return Err(Error::invalid(outlay_core_types::AmountError::TooLarge));
        }
        if receipt.as_ref().is_some_and(|receipt| receipt.is_deeper_than(Request::MAX_ARGS_DEPTH)) {
            return Err(Error::invalid(format!(
                "the receipt is nested more than {} deep",
                Request::MAX_ARGS_DEPTH
            )));
        }
        let receipt = receipt.filter(|receipt| !receipt.is_null());
        let entry = Observed {
            amount,
            attempt: attempt.id.clone(),
            by,
            detail,
            id,
            receipt,
            source,
            state,
        };
        let mut after = attempt.clone();
        after.observe(&entry);
        let is_news = match source {
            Source::Adapter => true,
            Source::Destination => after != *attempt,
            Source::Operator => self.resolves(&action, attempt, &entry, after != *attempt)?,
            _ => return Err(Error::invalid("the observation's source is not known")),
        };
        Ok(is_news.then_some(entry))
    }

    fn resolves(
        &mut self,
        action: &Tracked,
        attempt: &Attempt,
        entry: &Observed,
        changes: bool,
    ) -> Result<bool> {
        let by = entry.by.clone().unwrap_or_default();
        Request::check_name("by", &by)?;
        self.refuse_self_approval(action, &by)?;
        match (entry.state, entry.amount, action.action().amount) {
            (EffectState::Unknown, ..) => {
                Err(Error::invalid("an operator resolves an effect as applied, partial or absent"))
            }
            (EffectState::Absent, Some(_), _) => {
                Err(Error::invalid("an absent effect has no amount"))
            }
            (EffectState::Partial, None, Some(_)) => {
                Err(Error::invalid("a partial effect needs the amount that it cost"))
            }
            _ if changes => Ok(true),
            (state, amount, asked)
                if state == attempt.state && amount.or(asked) == attempt.amount.or(asked) =>
            {
                Ok(false)
            }
            _ => Err(Error::wrong_state(format!(
                "the effect of {:?} is {}, and a success is never overwritten; `refund` gives money back",
                action.id, attempt.state
            ))),
        }
    }
}

/// The answer to an attempt that is refused, for a caller who may not free the hold.
fn not_released(id: &Name, objection: Option<String>) -> Error {
    let why = objection.as_deref().unwrap_or("another action has its intent key");
    Error::new(
        Code::Forbidden,
        format!(
            "{id:?} cannot run ({why}), and freeing its hold needs a token made with --may-release"
        ),
    )
}

/// The command that belongs in one transaction with this entry.
pub(crate) fn sequel(entry: &Attempted) -> Command {
    if entry.refusal.is_some() { Command::void(&entry.id) } else { Command::claim(&entry.id) }
}

impl Tracked {
    pub(crate) fn constraints(&self) -> Constraints {
        crate::respond::constraints(&self.shown().decision, &self.latest().decision)
    }

    /// The command that brings the money in line with an attempt that has been closed.
    pub(crate) fn closing(&self, seen: &Observation) -> Option<Command> {
        let attempt = self.record.attempt.as_deref().filter(|attempt| !attempt.open)?;
        match (self.record.state, attempt.state.happened()) {
            (State::Held | State::Voided, true) => {
                let mut settle = Settle::new(&self.id, attempt.amount);
                settle.estimated = seen.estimated;
                settle.quantities.clone_from(&seen.quantities);
                Some(Command::Settle(settle))
            }
            (State::Held, false) => Some(Command::void(&self.id)),
            _ => None,
        }
    }

    /// Whether its effect is known to have happened, whatever became of its hold.
    pub(crate) fn took_effect(&self) -> bool {
        self.record.attempt.as_ref().is_some_and(|attempt| attempt.state.happened())
    }
}
