//! Who may do what. The table of commands names each one's callers.

use crate::{Role, Token};
use outlay::ledger::command::Import;
use outlay::ledger::effects::{EffectState, Observe, Source};
use outlay::types::{Amount, Name, Quantities, fold};
use outlay::{ActionOutcome, Code, Command, Error, Request, State};
use outlay_protocol::parts::{COMMANDS, Callers};

/// Routes that are not commands. They are granted by name as commands are, and to readers.
const READING_ROUTES: &[&str] = &["journal", "metrics"];
/// How the ids of the gateway's actions start. It alone learns what they cost.
const METERED: &str = "gateway:";

impl Role {
    pub(crate) fn may(self, command: &str, may_release: bool) -> bool {
        let reads = matches!(self, Self::Auditor | Self::Reviewer);
        self == Self::Admin
            || match callers_of(command) {
                Callers::Everyone => true,
                Callers::Agents => self == Self::Agent,
                Callers::Releasers => self == Self::Agent && may_release,
                Callers::Readers => reads,
                Callers::Reviewers => self == Self::Reviewer,
                Callers::Importers | Callers::Admins => false,
            }
    }
}

impl Token {
    /// Whether its role has the command with this name. An agent has it for its own actions only.
    pub fn may(&self, command: &str) -> bool {
        self.role().may(command, self.may_release())
            || (self.may_import() && callers_of(command) == Callers::Importers)
    }

    pub(crate) fn require(&self, command: &str) -> Result<(), Error> {
        match self.role() {
            _ if self.may(command) => Ok(()),
            Role::Agent if callers_of(command) == Callers::Releasers => Err(needs_release(command)),
            Role::Agent if callers_of(command) == Callers::Importers => {
                Err(forbidden("to import, an agent needs a token made with --may-import"))
            }
            role => Err(forbidden(format!("the role {role} may not use {command}"))),
        }
    }

    /// Checks all that can be told from the command alone, and puts the token's name in it.
    pub(crate) fn admit(&self, mut command: Command) -> Result<Command, Error> {
        self.require(command.name())?;
        let name = self.name();
        if let Command::Authorize(request)
        | Command::Status(request)
        | Command::Import(Import { request, .. }) = &mut command
        {
            self.add_labels(request)?;
        }
        match (self.role(), &mut command) {
            (
                Role::Agent,
                Command::Authorize(request)
                | Command::Status(request)
                | Command::Import(Import { request, .. }),
            ) => {
                let agent = request.agent.get_or_insert_with(|| name.clone());
                if agent != name {
                    return Err(forbidden(format!(
                        "this token is the agent {name:?}, and no other"
                    )));
                }
            }
            (Role::Agent, Command::Advised(_)) => {
                return Err(forbidden("an agent cannot bring its own advice"));
            }
            (Role::Agent, Command::Attempt(begin)) => begin.keep_hold |= !self.may_release(),
            (Role::Agent, Command::Observe(observe)) if observe.source == Source::Operator => {
                return Err(forbidden("an agent cannot speak as an operator"));
            }
            (_, Command::Observe(observe)) if observe.source == Source::Operator => {
                self.sign(observe.by.get_or_insert_default())?;
            }
            (_, Command::Approve(answer) | Command::Deny(answer)) => {
                if answer.identity.is_some() {
                    return Err(forbidden("only the server fills in `identity`, from a sign-in"));
                }
                answer.identity = self.identity().map(Into::into);
                self.sign(&mut answer.by)?;
            }
            _ => {}
        }
        if let Some(by) = command.operator_mut() {
            self.sign(by.get_or_insert_default())?;
        }
        Ok(command)
    }

    /// Fills in who acts. Only an admin's token may name somebody else, as a bridge from a chat
    /// tool must. A session is one person's, whatever its role.
    fn sign(&self, by: &mut Name) -> Result<(), Error> {
        let name = self.name();
        if by.is_empty() || fold(by) == fold(name) {
            by.clone_from(name);
        } else if self.role() != Role::Admin || self.identity().is_some() {
            return Err(forbidden(format!("this token answers as {name:?}, and no other")));
        }
        Ok(())
    }

    /// Adds the labels that are fixed on the token, and refuses a request that contradicts one.
    pub(crate) fn add_labels(&self, request: &mut Request) -> Result<(), Error> {
        for (label, fixed) in self.labels() {
            if request.labels.entry(label.clone()).or_insert_with(|| fixed.clone()) != fixed {
                return Err(forbidden(format!(
                    "this token's label {label} is {fixed:?}, and no other"
                )));
            }
        }
        Ok(())
    }

    /// The action that must pass [`Token::check_action`] before the command may run.
    ///
    /// An authorization needs no look: its agent is part of the request, so another's id is a conflict.
    pub(crate) fn action_to_check<'a>(&self, command: &'a Command) -> Option<&'a Name> {
        let is_bound = self.role() == Role::Agent
            && !matches!(command, Command::Authorize(_) | Command::Import(_));
        command.id().filter(|_| is_bound)
    }

    /// It reads only an action's agent, its labels and what it asked for. These never change, so the
    /// check holds whatever happens between it and the command.
    pub(crate) fn check_action(
        &self,
        command: &Command,
        action: &ActionOutcome,
    ) -> Result<(), Error> {
        if action.agent != *self.name() {
            return Err(forbidden(format!("{:?} is another agent's action", action.id)));
        }
        // One agent may have a token for each customer.
        if self.labels().iter().any(|(label, fixed)| action.labels.get(label) != Some(fixed)) {
            return Err(forbidden(format!("{:?} has other labels than this token", action.id)));
        }
        if action.id.starts_with(METERED) && !command.is_query() {
            return Err(forbidden("the gateway settles its calls itself"));
        }
        let is_less = |amount: Option<Amount>, quantities: &Quantities| {
            let has_less = |(name, stated)| Some(stated) < action.quantities.get(name);
            action.state != Some(State::Settled)
                && (amount.is_some_and(|_| amount < action.amount)
                    || quantities.iter().any(has_less))
        };
        match command {
            _ if self.may_release() => Ok(()),
            Command::Settle(settle) if is_less(settle.stated_amount()?, &settle.quantities) => {
                Err(needs_release("settle for less than was held"))
            }
            Command::Observe(Observe { observation, .. })
                if is_less(observation.amount, &observation.quantities) =>
            {
                Err(needs_release("settle for less than was held"))
            }
            Command::Observe(observe) if observe.observation.state == EffectState::Absent => {
                Err(needs_release("void"))
            }
            _ => Ok(()),
        }
    }
}

fn callers_of(name: &str) -> Callers {
    match COMMANDS.iter().find(|row| row.name == name) {
        Some(row) => row.callers,
        None if READING_ROUTES.contains(&name) => Callers::Readers,
        None => Callers::Admins,
    }
}

fn needs_release(deed: &str) -> Error {
    forbidden(format!("to {deed}, an agent needs a token made with --may-release"))
}

fn forbidden(why: impl std::fmt::Display) -> Error {
    Error::new(Code::Forbidden, why)
}
