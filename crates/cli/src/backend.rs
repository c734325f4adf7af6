//! Where commands run: on the state directory's ledger, or on a server's.

use crate::output;
use outlay::boundary::{Authority, EffectState};
use outlay::ledger::effects::{Begin, Observe, Step};
use outlay::types::Constraints;
use outlay::{ActionOutcome, Code, Command, Error, Outcome, Outlay};
use outlay_client::{Client, Identity};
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
        pending: &ActionOutcome,
        patience: Option<Duration>,
    ) -> Result<ActionOutcome, Error> {
        pending.await_answer(patience, |id| self.act(Command::show(id)))
    }

    /// Says at the start what a server's token would make go wrong at each tool call.
    pub(crate) fn check_token(&self, agent: Option<&str>) -> Result<(), Error> {
        let Self::Server(client) = self else { return Ok(()) };
        let Identity { name, role, may_release, .. } = client.whoami()?;
        match (role.as_str(), agent.filter(|agent| *agent != name)) {
            ("admin", _) => {}
            ("agent", Some(other)) => {
                return Err(Error::invalid(format!(
                    "the token is the agent {name:?}, but --agent or outlay.yaml names {other:?}"
                )));
            }
            ("agent", None) if may_release => {}
            ("agent", None) => output::note(
                "warning: the token was made without --may-release, so a call that never runs keeps its hold or its review",
            ),
            _ => {
                return Err(Error::invalid(format!(
                    "tool calls need an agent's token, and this one's role is {role}"
                )));
            }
        }
        Ok(())
    }

    /// The variable that a program which we start must not see: with it, it could act as we do.
    pub(crate) fn secret_variable(&self) -> Option<&'static str> {
        matches!(self, Self::Server(_)).then_some(outlay_client::TOKEN_VARIABLE)
    }

    /// A server takes no attempts, which speak for an adapter. The claim alone stands for one.
    fn claim_for(&self, Begin { id, objection, intent_key, .. }: &Begin) -> Result<Outcome, Error> {
        if intent_key.is_some() {
            return Err(Error::invalid("an intent key cannot be kept through a server"));
        }
        if let Some(why) = objection {
            let stays_held = |_| Error::new(Code::WrongState, why);
            return self.execute(Command::void(id)).map_err(stays_held);
        }
        let request = self.act(Command::show(id))?.request;
        let mut claimed = self.act(Command::claim(id))?;
        claimed.request = request;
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

    /// A rate is kept by counting attempts.
    fn objection(&self, constraints: &Constraints) -> Option<String> {
        (matches!(self, Self::Server(_)) && constraints.rate_limit.is_some())
            .then(|| "rate_limit cannot be kept through a server".into())
    }
}
