//! Runs a journal's commands again under another policy, with budgets that evolve under it.

mod report;
mod spend;

pub use report::{Change, Decided, Money, Shift, WhatIfReport};

use crate::Error;
use outlay_audit::ChainCheck;
use outlay_core_types::{Amount, Digest, Engine, Json, Request, Timestamp};
use outlay_ledger::{
    Code, Command, Ledger, Outcome, Recorded, ScriptedClock, State, Store, entry::Body,
};
use spend::Spend;
use std::{collections::BTreeMap, sync::Arc};

/// The question "what would this policy have done?".
#[derive(Clone)]
#[non_exhaustive]
pub struct WhatIf {
    /// The policy document to try.
    pub policy: Json,
    /// When the policy would have come into force. Until then, history is as it was.
    pub since: Timestamp,
    /// Entries from this time on are left out.
    pub until: Timestamp,
    /// The custom engines that the policies need.
    pub engines: Vec<Arc<dyn Engine>>,
}

impl WhatIf {
    /// Asks about the whole journal.
    pub fn new(policy: Json) -> Self {
        Self { policy, since: Timestamp::EPOCH, until: Timestamp::MAX, engines: Vec::new() }
    }

    /// Answers it in `scratch`, an empty store, and changes nothing in `ledger`. `progress` is
    /// called for each entry.
    pub fn run(
        &self,
        ledger: &mut Ledger,
        scratch: Box<dyn Store>,
        progress: &mut dyn FnMut(),
    ) -> Result<WhatIfReport, Error> {
        let clock = ScriptedClock::default();
        let world = Ledger::boxed(scratch).with_clock(Arc::new(clock.clone()));
        let mut run = Run {
            question: self,
            world: world.with_engines(self.engines.clone()),
            clock,
            documents: BTreeMap::new(),
            began_at: None,
            spent: Spend::default(),
            report: WhatIfReport::default(),
        };
        let mut chain = ChainCheck::default();
        let mut lines = Lines::new(0, ledger)?;
        while let Some(line) = lines.next(ledger)? {
            let entry = chain.push(&line);
            let Some(entry) = entry.filter(|_| chain.is_valid()) else {
                return Err(Error::damaged(format!("entry {} is broken", chain.entries() - 1)));
            };
            if entry.at() < self.until {
                run.step(Recorded::from_entry(&entry)?, ledger)?;
            }
            progress();
        }
        run.finish()
    }
}

struct Run<'a> {
    question: &'a WhatIf,
    /// The ledger as it would have been.
    world: Ledger,
    clock: ScriptedClock,
    documents: BTreeMap<Digest, Json>,
    /// The size of that ledger when the policy in question came into force.
    began_at: Option<u64>,
    spent: Spend,
    report: WhatIfReport,
}

impl Run<'_> {
    fn step(&mut self, mut entry: Recorded, ledger: &mut Ledger) -> Result<(), Error> {
        self.clock.set(entry.at);
        if entry.at >= self.question.since {
            self.begin()?;
        }
        if let (Body::Policy(change), None) = (&entry.body, self.began_at) {
            self.documents.extend(change.document.clone().map(|policy| (change.digest, policy)));
            let policy = self.documents.get(&change.digest).cloned().unwrap_or_default();
            return self.world.execute(Command::apply(policy)).map(drop);
        }
        let arguments = entry.take_arguments();
        let command = entry.body.to_command_with(arguments);
        let outcome = match command.map(|command| self.world.execute(command)) {
            // An answer or a settlement may find its action in another state than it did then.
            Some(Err(error)) if entry.body.request().is_none() && is_refusal(&error) => None,
            outcome => outcome.transpose()?,
        };
        let Some(began_at) = self.began_at else { return Ok(()) };
        if let (Body::Authorize(then), Some(Outcome::Action(now))) = (&entry.body, &outcome) {
            let is_changed = then.ruling.decision.verdict != now.verdict;
            let cost = if is_changed { cost_of(&then.request, ledger)? } else { None };
            self.report.compare(&entry, then, now, cost);
        }
        self.spent.follow(&entry.body, &mut self.world, began_at)
    }

    fn begin(&mut self) -> Result<u64, Error> {
        if let Some(began_at) = self.began_at {
            return Ok(began_at);
        }
        self.world.execute(Command::apply(self.question.policy.clone()))?;
        let governor = self.world.governor()?;
        (self.report.policy, self.report.policy_digest) =
            (governor.name().clone(), governor.digest());
        Ok(*self.began_at.insert(self.world.head()?.entries))
    }

    fn finish(mut self) -> Result<WhatIfReport, Error> {
        let began_at = self.begin()?;
        let (mut would_spend, mut lines) =
            (Spend::default(), Lines::new(began_at, &mut self.world)?);
        while let Some(line) = lines.next(&mut self.world)? {
            let entry = Recorded::without_arguments(&outlay_audit::Entry::parse(&line)?)?;
            would_spend.follow(&entry.body, &mut self.world, began_at)?;
        }
        self.report.shifts.sort_by_key(|shift| std::cmp::Reverse(shift.count));
        Ok(WhatIfReport { spent: self.spent.total, would_spend: would_spend.total, ..self.report })
    }
}

/// What a provisional hold really came to, once it has ended. A model call's hold is far above its
/// cost, and one that was refused has no cost that anybody knows.
fn cost_of(request: &Request, ledger: &mut Ledger) -> Result<Option<Amount>, Error> {
    let is_model_call = request.id.as_ref().is_some_and(|id| id.starts_with("gateway:"));
    let Some(id) = request.id.as_ref().filter(|_| request.provisional || is_model_call) else {
        return Ok(None);
    };
    let action = ledger.execute(Command::show(id))?.into_action()?;
    Ok(match action.state {
        Some(State::Held | State::Pending) => None,
        Some(State::Settled) => action.amount,
        _ => Some(Amount::ZERO),
    })
}

fn is_refusal(error: &Error) -> bool {
    !matches!(error.code, Code::Unavailable | Code::Uncertain | Code::Damaged | Code::Internal)
}

/// A journal's lines, up to where it ended when the reading began.
struct Lines {
    next: u64,
    end: u64,
    chunk: std::vec::IntoIter<(u64, String)>,
}

impl Lines {
    fn new(from: u64, ledger: &mut Ledger) -> Result<Self, Error> {
        Ok(Self { next: from, end: ledger.head()?.entries, chunk: Vec::new().into_iter() })
    }

    fn next(&mut self, ledger: &mut Ledger) -> Result<Option<String>, Error> {
        if self.next >= self.end {
            return Ok(None);
        }
        if self.chunk.len() == 0 {
            self.chunk = ledger.page(self.next, usize::MAX)?.into_iter();
        }
        self.next += 1;
        Ok(Some(self.chunk.next().ok_or_else(|| Error::damaged("the journal ends early"))?.1))
    }
}
