//! The handle as the authority of an execution boundary, and as an agent loop's policy.

use crate::Outlay;
use outlay_boundary::{Authority, Boundary, Resolver};
use outlay_core_types::agent::{Directive, Failure, Policy};
use outlay_core_types::{Action, Request};
use outlay_gate::Gate;
use outlay_ledger::{Command, Error, Outcome, State};

impl Outlay {
    /// A gate that holds, claims and closes actions on this ledger, for a way in of your own.
    pub fn gate(&self) -> Gate {
        Gate::new(self.clone())
    }

    /// A boundary that runs what this ledger allows. The resolver says whom each agent acts for.
    ///
    /// ```
    /// use outlay::boundary::{Scope, adapters::Refunds};
    /// # use outlay::{Home, Request};
    /// # let folder = tempfile::tempdir()?;
    /// # let outlay = Home::init(folder.path())?.open()?;
    /// # let path = folder.path().join("refunds.db");
    ///
    /// let boundary = outlay.boundary(Scope::new("acme", "support"));
    /// let refunds = Refunds::create(&path)?;
    /// let request = Request::new().amount("50").counterparty("ada").args(r#"{"order": 17}"#.parse()?);
    /// let delivery = boundary.deliver(&refunds, request)?;
    /// # assert!(delivery.outcome.is_pending(), "{delivery:?}");
    /// # Ok::<(), Box<dyn std::error::Error + Send + Sync>>(())
    /// ```
    pub fn boundary(&self, resolver: impl Resolver + 'static) -> Boundary {
        Boundary::new(self.clone(), resolver)
    }
}

impl Authority for Outlay {
    fn execute(&self, command: Command) -> Result<Outcome, Error> {
        Self::execute(self, command)
    }

    fn execute_all(&self, commands: Vec<Command>) -> Vec<Result<Outcome, Error>> {
        Self::execute_all(self, commands)
    }

    fn commits_together(&self) -> bool {
        true
    }
}

/// An allowed action is held. It is still to be claimed, as a boundary does when it delivers it.
impl Policy for Outlay {
    fn decide(&self, id: &str, action: &Action) -> Result<Directive, Failure> {
        let outcome = self.authorize(Request::try_from(action)?.id(id))?;
        Ok(match outcome.state {
            _ if outcome.proceed => Directive::Allow,
            Some(State::Pending | State::Refused) | None => {
                Directive::new(outcome.verdict, &outcome.reasons, &outcome.rewrite)
            }
            Some(state) if outcome.claimed => Directive::Deny {
                reason: format!("it has been attempted already, and is {state}").into(),
            },
            Some(state) => Directive::Deny { reason: format!("it is {state}").into() },
        })
    }
}
