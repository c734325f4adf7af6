//! Where commands run: on the state directory's ledger, or on a server's.

use crate::output;
use outlay::gate::{Authority, Gate};
use outlay::{Command, Error, Outcome, Outlay};
use outlay_client::{Client, Identity};

/// A connection to a ledger or a server. Clones share it, and may go to other threads.
#[derive(Clone)]
pub(crate) enum Backend {
    Local(Outlay),
    Server(Client),
}

impl Backend {
    fn authority(&self) -> &dyn Authority {
        match self {
            Self::Local(outlay) => outlay,
            Self::Server(client) => client,
        }
    }

    /// A command ends soon after its action, so a close waits for a store that is away.
    pub(crate) fn gate(&self) -> Gate {
        Gate::new(self.clone()).with_patience(Gate::LAST_WAIT)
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
}

impl Authority for Backend {
    fn execute(&self, command: Command) -> Result<Outcome, Error> {
        self.authority().execute(command)
    }

    fn execute_all(&self, commands: Vec<Command>) -> Vec<Result<Outcome, Error>> {
        self.authority().execute_all(commands)
    }

    fn commits_together(&self) -> bool {
        self.authority().commits_together()
    }
}
