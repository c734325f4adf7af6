//! Where commands run: on the state directory's ledger, or on a server's.

use outlay::boundary::{Authority, EffectState};
use outlay::ledger::effects::{Begin, Observe, Step};
use outlay::{ActionOutcome, Code, Command, Error, Outcome, Outlay};
use outlay_client::Client;
use std::time::Duration;

/// Other threads may have one.
#[derive(Clone)]
pub(crate) enum Backend {
    Local(Outlay),
    Server(Client),
}

impl Backend {
    pub(crate) fn act(&self, command: impl Into<Command>) -> Result<ActionOutcome, Error> {
        self.execute(command.into())?.into_action()
    }

    /// Blocks until the action is no longer pending, or `patience` runs out.
    pub(crate) fn wait(
        &self,
        id: &str,
        patience: Option<Duration>,
    ) -> Result<ActionOutcome, Error> {
        ActionOutcome::once_answered(patience, || self.act(Command::show(id)))
    }

    /// The variable that a program which we start must not see: with it, it could act as we do.
    pub(crate) fn secret_variable(&self) -> Option<&'static str> {
        matches!(self, Self::Server(_)).then_some(outlay_client::TOKEN_VARIABLE)
    }

    /// A server takes no attempts, which speak for an adapter. The claim alone stands for one.
    fn claim_for(&self, begin: &Begin) -> Result<Outcome, Error> {
        let shown = self.act(Command::show(&begin.id))?;
        let unkept = (shown.constraints.rate_limit)
            .map(|_| "rate_limit cannot be kept through a server")
            .or(begin.intent_key.map(|_| "an intent key cannot be kept through a server"));
        if let Some(why) = begin.objection.as_deref().or(unkept) {
            return Err(Error::new(Code::WrongState, why));
        }
        let mut claimed = self.act(Command::claim(&begin.id))?;
        claimed.request = shown.request;
        Ok(Outcome::Action(claimed.into()))
    }

    /// An effect that is in doubt keeps its hold.
    fn close_for(&self, Observe { id, observation, .. }: &Observe) -> Result<Outcome, Error> {
        let mut outcome = self.act(match observation.state {
            EffectState::Applied => Command::settle(id, observation.amount),
            EffectState::Absent => Command::void(id),
            EffectState::Partial | EffectState::Unknown => Command::show(id),
        })?;
        outcome.request = None;
        Ok(Outcome::Action(outcome.into()))
    }
}

impl Authority for Backend {
    fn execute(&self, command: Command) -> Result<Outcome, Error> {
        match (self, command) {
            (Self::Local(outlay), command) => outlay.execute(command),
            (_, Command::Effect(Step::Begin(begin))) => self.claim_for(&begin),
            (_, Command::Effect(Step::Observe(observe))) => self.close_for(&observe),
            (Self::Server(client), command) => client.execute(&command),
        }
    }

    fn execute_all(&self, commands: Vec<Command>) -> Vec<Result<Outcome, Error>> {
        match self {
            Self::Local(outlay) => outlay.execute_all(commands),
            Self::Server(_) => commands.into_iter().map(|one| self.execute(one)).collect(),
        }
    }
}
