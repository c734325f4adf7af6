//! The handle that an application holds.

use crate::advice::{Advisor, consult};
use crate::group::{AnyCheck, Check, Group, MAX_GROUP, Pending, Reply};
use outlay_core_types::{Amount, Json, Request};
use outlay_ledger::{
    ActionOutcome, Code, Command, Error, Ledger, MemoryStore, Outcome, Permit, Preparation,
};
use std::sync::Arc;
use std::time::Duration;

/// A ledger that any number of threads can share. Clones are cheap, and commit together.
///
/// Every call blocks until its answer is durable, except [`Outlay::submit`]. Async code takes an
/// [`AsyncOutlay`](crate::AsyncOutlay).
#[derive(Clone)]
pub struct Outlay {
    group: Arc<Group>,
    advisor: Option<Arc<dyn Advisor>>,
}

impl Outlay {
    /// A handle that threads can share, around this ledger.
    pub fn new(ledger: Ledger) -> Self {
        Self {
            group: Arc::new(Group::new(ledger.with_projection(outlay_aegs::project))),
            advisor: None,
        }
    }

    /// A ledger that lasts as long as the handle, under this policy.
    pub fn in_memory(policy: Json) -> Result<Self, Error> {
        let outlay = Self::new(Ledger::new(MemoryStore::default()));
        outlay.execute(Command::apply(policy))?;
        Ok(outlay)
    }

    /// Sets the advisor, which is asked outside the decision's path.
    #[must_use]
    pub fn with_advisor(self, advisor: Arc<dyn Advisor>) -> Self {
        Self { advisor: Some(advisor), ..self }
    }

    /// Whether an advisor is set.
    pub fn has_advisor(&self) -> bool {
        self.advisor.is_some()
    }

    /// Runs one command.
    pub fn execute(&self, command: Command) -> Result<Outcome, Error> {
        self.execute_all(vec![command])
            .pop()
            .unwrap_or_else(|| Err(Error::new(Code::Internal, "no answer")))
    }

    /// Runs commands in order, with as few syncs as it can, and gives an answer for each.
    pub fn execute_all(&self, commands: Vec<Command>) -> Vec<Result<Outcome, Error>> {
        let _prepared = self.prepare_for(&commands);
        if let Some(advisor) = &self.advisor {
            let plain = Self { group: self.group.clone(), advisor: None };
            return commands
                .into_iter()
                .map(|command| plain.execute(consult(&**advisor, &plain, command)))
                .collect();
        }
        let mut answers = Vec::with_capacity(commands.len());
        let mut commands = commands.into_iter();
        while commands.len() > 0 {
            answers.extend(self.group.run(commands.by_ref().take(MAX_GROUP).collect()));
        }
        answers
    }

    /// Fills the counters that an `apply` among these commands adds, and lets other commands in
    /// between the steps.
    fn prepare_for(&self, commands: &[Command]) -> Vec<Preparation> {
        if !commands.iter().any(is_apply) {
            return Vec::new();
        }
        let mut preparations = self.with_ledger(|ledger| ledger.preparations(commands));
        for preparation in &mut preparations {
            while self.with_ledger(|ledger| preparation.step(ledger)) {
                preparation.pause();
            }
        }
        preparations
    }

    /// Queues commands for one transaction and returns at once, so that async code can await their
    /// answers with no thread blocked for it. They share a sync with every other caller's.
    ///
    /// An advisor or an `apply` can take seconds, so such commands get a thread of their own.
    pub fn submit(&self, commands: Vec<Command>) -> Pending {
        let is_decision =
            |command: &Command| matches!(command, Command::Authorize(r) if !r.dry_run);
        if !(commands.iter().any(is_apply)
            || (self.has_advisor() && commands.iter().any(is_decision)))
        {
            return self.group.submit(commands, None);
        }
        let (outlay, (reply, pending)) = (self.clone(), Reply::new(commands.len()));
        let advise = move || {
            if reply.begin() {
                reply.answer_from(outlay.execute_all(commands).into_iter());
            }
        };
        // If no thread can start, the reply is dropped, which answers with an error.
        drop(std::thread::Builder::new().name("advised".into()).spawn(advise));
        pending
    }

    /// Queues a command that runs only if it passes `check` when its turn comes. No advisor is asked.
    pub fn submit_checked(&self, command: Command, check: impl Check) -> Pending {
        self.group.submit(vec![command], Some(AnyCheck::new(check)))
    }

    /// Shows `observer` the commands and answers of each transaction of this handle and its clones,
    /// before their callers get them. Every command waits for it, so it must be quick and must not
    /// use the handle.
    pub fn after_each_transaction(
        &self,
        observer: impl Fn(&Ledger, &[Command], &[Result<Outcome, Error>]) + Send + 'static,
    ) {
        self.group.observe(Box::new(observer));
    }

    /// Decides, and holds the money if the action may proceed. A refusal is an outcome, not an error.
    pub fn authorize(&self, request: Request) -> Result<ActionOutcome, Error> {
        self.execute(request.into())?.into_action()
    }

    /// Takes a held action for execution, once.
    pub fn claim(&self, id: &str) -> Result<Permit, Error> {
        let permit = self.execute(Command::claim(id))?.into_action()?.take_permit();
        permit.ok_or_else(|| Error::new(Code::Internal, "the claim gave no permit"))
    }

    /// Records what the action cost: `amount`, or else as held.
    pub fn settle(&self, id: &str, amount: Option<Amount>) -> Result<ActionOutcome, Error> {
        self.execute(Command::settle(id, amount))?.into_action()
    }

    /// Frees a hold, or withdraws a pending action.
    pub fn void(&self, id: &str) -> Result<ActionOutcome, Error> {
        self.execute(Command::void(id))?.into_action()
    }

    /// The action with this id, as it stands.
    pub fn show(&self, id: &str) -> Result<ActionOutcome, Error> {
        self.execute(Command::show(id))?.into_action()
    }

    /// The action's AEGS Decision Record, under `aegs-1` and for an auditor.
    pub fn record(&self, id: &str) -> Result<Json, Error> {
        match self.execute(Command::Record(outlay_ledger::command::Record::new(id)))? {
            Outcome::Record(record) => Ok(record),
            _ => Err(Error::new(Code::Internal, "the answer is not a record")),
        }
    }

    /// Blocks until the action is no longer pending, or `patience` runs out, and gives it as it
    /// then stands. Without `patience` it waits until a person answers or the review expires.
    pub fn wait(&self, id: &str, patience: Option<Duration>) -> Result<ActionOutcome, Error> {
        self.gate().wait(self.show(id)?, patience)
    }

    /// Lends the ledger itself, to read the journal or use the side table. Commands wait
    /// meanwhile, so for long work take a connection of your own from [`crate::Home::connect`].
    pub fn with_ledger<T>(&self, work: impl FnOnce(&mut Ledger) -> T) -> T {
        work(&mut self.group.ledger())
    }
}

fn is_apply(command: &Command) -> bool {
    matches!(command, Command::Apply(_))
}

impl std::fmt::Debug for Outlay {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Outlay").finish_non_exhaustive()
    }
}
