//! Runs commands inside one transaction.

use crate::effects::Begin;
use crate::entry::{About, Body};
use crate::plan::Planner;
use crate::policies::Policies;
use crate::respond;
use crate::state::{Askers, Books, Tracked};
use crate::view::Done;
use crate::{Command, Outcome};
use crate::{Error, Result};
use outlay_core_types::{Action, AgentStatus, Duration, Meter, Name, Request, Timestamp};
use outlay_governor::Governor;
use outlay_protocol::parts::{Asked, attach_permit};
use std::sync::Arc;

/// A clock that is further behind the ledger than this is reported.
const FAR_BEHIND: Duration = Duration::from_seconds(60);

/// What a transaction does when it has something to append.
#[derive(Clone, Copy)]
pub(crate) enum Writing<'a> {
    Allowed,
    /// The store has just refused to write. Each command that would is answered with this.
    Failed(&'a Error),
}

impl Writing<'_> {
    fn append(self, books: &mut Books<'_>, body: Body, at: Timestamp) -> Result<Option<Tracked>> {
        match self {
            Self::Allowed => books.append(body, at),
            Self::Failed(cause) => Err(cause.clone()),
        }
    }
}

pub(crate) struct Session<'a> {
    books: Books<'a>,
    policies: &'a mut Policies,
    writing: Writing<'a>,
    clock: Timestamp,
    now: Timestamp,
    /// The journal's last policy.
    in_force: Result<Arc<Governor>>,
    /// Why no new decision may be made under it.
    obstacle: Option<Error>,
    /// In a transaction that only reads, the number from which entries are not in the store.
    drafted_from: Option<u64>,
    /// Who waits for a person, where agents share the queue.
    askers: Option<&'a mut Askers>,
}

impl<'a> Session<'a> {
    /// Brings the policy and the queue up to date.
    pub(crate) fn begin(
        mut books: Books<'a>,
        policies: &'a mut Policies,
        writing: Writing<'a>,
        clock: Timestamp,
        drafted_from: Option<u64>,
        askers: Option<&'a mut Askers>,
    ) -> Result<Self> {
        let now = clock.max(books.summary.head.at);
        books.prefetch_used()?;
        let (mut obstacle, in_force) = update_policy(&mut books, policies, writing, now)?;
        if drafted_from.is_none() {
            if let Some((waiting, _)) = &policies.waiting {
                match books.fill_ahead(waiting.meters()) {
                    Err(away) if crate::needs_archive(&away) => obstacle = Some(away),
                    filled => filled?,
                }
            } else if let (None, Ok(governor)) = (&obstacle, &in_force) {
                policies.keep_excerpts(&mut books, governor)?;
            }
        }
        let mut session =
            Self { books, policies, writing, clock, now, in_force, obstacle, drafted_from, askers };
        while let Some(id) =
            session.books.overdue(now)?.filter(|_| !matches!(writing, Writing::Failed(_)))
        {
            session.append(Body::Expire(About { id }), now)?;
        }
        Ok(session)
    }

    /// Runs each command. Only a fault of the store ends the transaction.
    pub(crate) fn run(mut self, commands: &[Command]) -> Result<Vec<Result<Outcome>>> {
        self.books.prefetch_for(commands)?;
        let mut results = Vec::with_capacity(commands.len());
        for command in commands {
            results.push(match (self.answer(command), self.writing) {
                (Err(error), Writing::Failed(_)) if error.is_fault() => {
                    unwritten(command, &error, self.now)
                }
                (result, _) => survivable(result)?,
            });
        }
        self.books.flush()?;
        Ok(results)
    }

    /// Runs no command. The inner error is why no new decision can be made.
    pub(crate) fn finish(mut self) -> Result<Result<()>> {
        self.books.flush()?;
        Ok(self.deciding_governor().map(drop))
    }

    /// Runs no command, and takes one step in filling these meters. Gives whether more are needed.
    pub(crate) fn fill_ahead(mut self, meters: &[Meter]) -> Result<bool> {
        let before = self.books.backlog(meters)?;
        self.books.fill_ahead(meters)?;
        self.books.flush()?;
        let after = self.books.backlog(meters)?;
        Ok(after.is_some() && after != before)
    }

    /// Runs no command, and lets `work` read the state and the policy in force.
    pub(crate) fn read<T>(
        mut self,
        work: impl FnOnce(&mut Books<'_>, &Result<Arc<Governor>>) -> Result<T>,
    ) -> Result<T> {
        let value = work(&mut self.books, &self.in_force)?;
        self.books.flush().map(|()| value)
    }

    /// Runs no command, and lets `work` change the books at the ledger's time.
    pub(crate) fn write<T>(
        mut self,
        work: impl FnOnce(&mut Books<'_>, Timestamp) -> Result<T>,
    ) -> Result<T> {
        let value = work(&mut self.books, self.now)?;
        self.books.flush().map(|()| value)
    }

    fn answer(&mut self, command: &Command) -> Result<Outcome> {
        let (now, mut warnings) = (self.now, self.clock_warning());
        warnings.extend(self.policies.waiting.iter().map(|(waiting, next)| {
            format!(
                "the changed policy {:?} waits while its new counters are filled, which have reached entry {next} of {}; until then the old one rules, and `outlay apply` finishes the work",
                waiting.name(),
                self.books.summary.head.entries
            )
        }));
        let recorded = self.drafted_from.unwrap_or(self.books.summary.head.entries);
        let mut asker = Planner { books: &mut self.books, now, governor: &self.in_force };
        if command.is_query() {
            warnings.extend(
                self.obstacle
                    .iter()
                    .map(|obstacle| format!("no new decision can be made: {obstacle}")),
            );
        }
        Ok(match command.into() {
            Asked::Show(by) => {
                let mut outcome = respond::in_full(&asker.books.action(&by.id)?, now);
                outcome.warnings = warnings;
                Outcome::Action(Box::new(outcome))
            }
            Asked::Record(asked) => {
                Outcome::Record(asker.record(asked, self.policies.projection, recorded)?)
            }
            Asked::Status(request) => Outcome::Status(asker.status(request, warnings)?),
            Asked::Overview(_) => {
                let mut overview = asker.overview(warnings)?;
                overview.entries = recorded;
                Outcome::Overview(Box::new(overview))
            }
            Asked::Reviews(page) => Outcome::Reviews(asker.reviews(page)?),
            Asked::Holds(page) => Outcome::Holds(asker.holds(page)?),
            Asked::Alerts(page) => Outcome::Alerts(asker.alerts(page)?),
            Asked::Agents(page) => Outcome::Agents(asker.agents(page)?),
            Asked::Intents(page) => Outcome::Intents(asker.intents(page)?),
            Asked::Grants(page) => Outcome::Grants(asker.grants(page)?),
            Asked::Attempts(page) => Outcome::Attempts(asker.open_attempts(page)?),
            Asked::Attempt(begin) => self.begin_attempt(begin.clone())?,
            Asked::Observe(observe) => {
                let observed = self.change(command)?;
                match self.books.action(&observe.id)?.closing(&observe.observation) {
                    Some(closing) => self.change(&closing)?,
                    None => observed,
                }
            }
            Asked::Apply(apply) => {
                let governor = self.policies.compile(&apply.policy)?;
                Outcome::Done(self.apply(governor, apply.by.as_ref())?)
            }
            Asked::Authorize(_)
            | Asked::Advised(_)
            | Asked::Import(_)
            | Asked::Claim(_)
            | Asked::Settle(_)
            | Asked::Void(_)
            | Asked::Dispute(_)
            | Asked::Refund(_)
            | Asked::Approve(_)
            | Asked::Deny(_)
            | Asked::RegisterAgent(_)
            | Asked::SuspendAgent(_)
            | Asked::ResumeAgent(_)
            | Asked::RevokeAgent(_)
            | Asked::DeclareIntent(_)
            | Asked::RevokeIntent(_)
            | Asked::Grant(_)
            | Asked::RevokeGrant(_)
            | Asked::Freeze(_)
            | Asked::Thaw(_)
            | Asked::ResetClock(_) => match self.change(command)? {
                Outcome::Action(mut outcome) => {
                    outcome.warnings = warnings;
                    Outcome::Action(outcome)
                }
                outcome => outcome,
            },
        })
    }

    fn apply(&mut self, governor: Arc<Governor>, by: Option<&Name>) -> Result<Done> {
        by.iter().try_for_each(|by| Request::check_name("by", by))?;
        let source = self.books.active_policy()?.and_then(|active| active.source);
        let mut change = self.policies.change(&mut self.books, governor.clone(), source)?;
        if let Some(Body::Policy(change)) = &mut change {
            change.by = by.cloned();
        }
        let repeat = change.is_none();
        change.map(|change| self.append(change, self.now)).transpose()?;
        (self.obstacle, self.in_force) =
            update_policy(&mut self.books, self.policies, self.writing, self.now)?;
        let mut done = Done::new(repeat);
        done.policy = Some(governor.name().clone());
        done.policy_digest = Some(governor.digest());
        Ok(done)
    }

    /// Appends an attempt with its claim or void, or neither.
    fn begin_attempt(&mut self, mut begin: Begin) -> Result<Outcome> {
        let action = self.books.action(&begin.id)?;
        if action.constraints().audit_required && !self.books.is_durable() {
            begin.objection =
                Some("audit_required needs a ledger that outlives the process".into());
        }
        let governor = self.deciding_governor();
        let mut planner = Planner { books: &mut self.books, now: self.now, governor: &governor };
        let attempt = planner.begin(&begin)?;
        let sequel = crate::effects::sequel(&attempt);
        planner.plan(&sequel)?;
        self.append(Body::Attempt(attempt), self.now)?;
        let mut begun = self.change(&sequel)?.into_action()?;
        // A permit cannot cross the wire, so a runner gets the journal's copy of the request instead.
        begun.request = begun.proceed.then(|| Box::new(action.request()));
        Ok(Outcome::Action(Box::new(begun)))
    }

    fn deciding_governor(&self) -> Result<Arc<Governor>> {
        self.obstacle.clone().map_or_else(|| self.in_force.clone(), Err)
    }

    /// Plans a command, appends its entry if it has one, and says how things now stand.
    fn change(&mut self, command: &Command) -> Result<Outcome> {
        let at = if matches!(command, Command::ResetClock(_)) { self.clock } else { self.now };
        let governor = self.deciding_governor();
        let body =
            Planner { books: &mut self.books, now: at, governor: &governor }.plan(command)?;
        let (repeat, dry_run) = (body.is_none(), command.is_query());
        if let (Some(Body::Authorize(new)), Some(askers), Ok(governor)) =
            (&body, &mut self.askers, &governor)
            && new.ruling.decision.verdict.waits()
            && !dry_run
        {
            let agent = new.request.agent.as_deref().unwrap_or(Action::DEFAULT_AGENT);
            self.books.check_queue_share(agent, governor, askers, at)?;
        }
        let alerts = body.iter().flat_map(Body::alerts).cloned().collect();
        let action = match body {
            Some(Body::Authorize(body)) if dry_run => {
                return Ok(Outcome::Action(Box::new(respond::unrecorded(
                    body.request,
                    &body.ruling.decision,
                    at,
                ))));
            }
            Some(body) => self.append(body, at)?,
            None => command.id().map(|id| self.books.action(id)).transpose()?,
        };
        self.now = at;
        let Some(action) = action else {
            return Ok(Outcome::Done(done(command, repeat, at, &mut self.books)?));
        };
        let mut outcome = respond::of(&action, at);
        outcome.repeat = repeat;
        outcome.dry_run = dry_run;
        outcome.alerts = alerts;
        outcome.proceed &= !dry_run;
        if matches!(command, Command::Claim(_)) {
            attach_permit(&mut outcome, action.request());
        }
        Ok(Outcome::Action(Box::new(outcome)))
    }

    fn append(&mut self, body: Body, at: Timestamp) -> Result<Option<Tracked>> {
        self.writing.append(&mut self.books, body, at)
    }

    fn clock_warning(&self) -> Vec<String> {
        let (clock, now) = (self.clock, self.now);
        Vec::from_iter((now.since(clock) > FAR_BEHIND).then(|| {
            format!(
                "the clock ({clock}) is behind the ledger ({now}), so windows do not move: mend the clock, or if it is right, run `outlay reset-clock`"
            )
        }))
    }
}

/// Applies a changed policy. Gives why no new decision may be made, and the policy in force.
fn update_policy(
    books: &mut Books<'_>,
    policies: &mut Policies,
    writing: Writing<'_>,
    now: Timestamp,
) -> Result<(Option<Error>, Result<Arc<Governor>>)> {
    let obstacle = match (survivable(policies.due(books))?, writing) {
        (Ok(Some(_)), Writing::Failed(cause)) => Some(cause.clone()),
        (Ok(Some(change)), _) => survivable(writing.append(books, change, now))?.err(),
        (due, _) => due.err(),
    };
    Ok((obstacle, survivable(policies.in_force(books))?))
}

/// Parts a fault, which ends the transaction, from an error that is one command's answer.
fn survivable<T>(result: Result<T>) -> Result<Result<T>> {
    match result {
        Err(error) if error.is_fault() => Err(error),
        other => Ok(other),
    }
}

/// The answer to a command that met a fault: an authorization that the store would not take is
/// refused by `audit`.
pub(crate) fn unwritten(command: &Command, fault: &Error, now: Timestamp) -> Result<Outcome> {
    let request = match command {
        Command::Authorize(request) => request,
        Command::Advised(advised) => &advised.request,
        _ => return Err(fault.clone()),
    };
    if fault.code != crate::Code::Unavailable {
        return Err(fault.clone());
    }
    request.check()?;
    Ok(Outcome::Action(Box::new(respond::append_failed(request, &fault.message, now))))
}

fn done(command: &Command, repeat: bool, now: Timestamp, books: &mut Books<'_>) -> Result<Done> {
    let mut done = Done::new(repeat);
    match command {
        Command::RegisterAgent(register) => done.agent = Some(register.agent.clone()),
        Command::SuspendAgent(by) | Command::ResumeAgent(by) | Command::RevokeAgent(by) => {
            done.agent = Some(by.agent.clone());
        }
        Command::DeclareIntent(declare) => {
            (done.intent, done.status) = (Some(declare.intent.clone()), Some(AgentStatus::Active));
        }
        Command::RevokeIntent(by) => {
            (done.intent, done.status) = (Some(by.intent.clone()), Some(AgentStatus::Revoked))
        }
        Command::Grant(give) => done.grant = Some(give.grant.clone()),
        Command::RevokeGrant(revoke) => done.grant = Some(revoke.grant.clone()),
        Command::ResetClock(_) => done.now = Some(now),
        Command::Freeze(_) | Command::Thaw(_) => done.frozen = Some(books.summary.frozen),
        _ => {}
    }
    if let Some(grant) = &done.grant {
        done.grant_status = books.grant(grant)?.map(|given| given.status(now));
    }
    if let Some(agent) = &done.agent {
        done.status = books.agent(agent)?.map(|agent| agent.status);
    }
    Ok(done)
}
