//! An action's record, and the indexes and counters that follow from it.

use super::counters::APART;
use super::erased::Residue;
use super::{Books, decode, keys};
use crate::arguments::{give_back, lend};
use crate::entry::{Body, Ruled, Settled};
use crate::view::GivenAnswer;
use crate::{Code, Error, Result};
use crate::{Recorded, State};
use outlay_core_types::{
    Action, Agent, Amount, Case, Digest, Domain, Duration, Event, Json, Meter, Name, Per,
    Quantities, Request, Review, Semantics, Tally, Timestamp, is_default,
};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// What has happened to an action. Its request and decisions stay in the journal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) state: State,
    /// Every entry about it, the first of which holds the request.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) entries: Vec<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) marks: Vec<Mark>,
    /// The entry whose findings stand, when that is not the first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) shown: Option<u64>,
    /// The entry that last decided it, when that is not the first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) latest: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) deadline: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) approvals: Vec<Name>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) denied_by: Option<Name>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) claimed: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) settled: Option<Amount>,
    /// The quantities that its settlement stated.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) quantities: Quantities,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) estimated: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) refunded: Option<Amount>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) attempt: Option<Box<crate::effects::Attempt>>,
}

/// An event that meters count, with the time at which they count it and the entry that caused it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(from = "(Event, i64, u64)", into = "(Event, i64, u64)")]
pub(super) struct Mark {
    pub(super) event: Event,
    pub(super) at: Timestamp,
    pub(super) seq: u64,
}

impl Mark {
    /// Whether the meter counts this kind of event.
    pub(super) fn is_for(&self, meter: &Meter) -> bool {
        self.event == meter.event().counted_at()
    }
}

impl From<(Event, i64, u64)> for Mark {
    fn from((event, micros, seq): (Event, i64, u64)) -> Self {
        Self { event, at: Timestamp::from_micros(micros), seq }
    }
}

impl From<Mark> for (Event, i64, u64) {
    fn from(mark: Mark) -> Self {
        (mark.event, mark.at.micros(), mark.seq)
    }
}

impl Record {
    pub(super) fn new(state: State) -> Self {
        Self {
            state,
            entries: Vec::new(),
            marks: Vec::new(),
            shown: None,
            latest: None,
            deadline: None,
            approvals: Vec::new(),
            denied_by: None,
            claimed: false,
            settled: None,
            quantities: Quantities::new(),
            estimated: false,
            refunded: None,
            attempt: None,
        }
    }

    pub(super) fn settle(&mut self, settled: &Settled) {
        self.state = State::Settled;
        self.settled = settled.amount;
        self.estimated = settled.estimated;
        self.quantities.clone_from(&settled.quantities);
    }
}

/// An action's first entry.
pub(super) struct Opening {
    pub(super) seq: u64,
    pub(super) at: Timestamp,
    /// Its arguments are in `action` alone.
    pub(super) request: Request,
    pub(super) action: Action,
    pub(super) ruling: Arc<Ruled>,
}

impl Opening {
    pub(super) fn new(seq: u64, at: Timestamp, mut request: Request, ruling: Ruled) -> Self {
        let action = lend(&mut request, ruling.semantics);
        Self { seq, at, action, request, ruling: Arc::new(ruling) }
    }

    /// `None` for any other kind of entry.
    pub(super) fn of(seq: u64, Recorded { at, body, .. }: Recorded) -> Option<Self> {
        let (ruling, request) = match body {
            Body::Authorize(body) => (body.ruling, body.request),
            Body::Import(body) => (body.stand_in(), body.request),
            _ => return None,
        };
        Some(Self::new(seq, at, request, ruling))
    }
}

/// An action with its request and decisions loaded.
#[derive(Clone)]
pub(crate) struct Tracked {
    pub(crate) id: Name,
    pub(crate) record: Record,
    pub(super) opening: Arc<Opening>,
    pub(super) shown: Arc<Ruled>,
    pub(super) latest: Arc<Ruled>,
    /// The answers that stand. They are read from the journal, since a note is sealed.
    pub(crate) answers: Vec<GivenAnswer>,
    pub(crate) erased: Option<Arc<Residue>>,
}

impl Tracked {
    pub(crate) fn seq(&self) -> u64 {
        self.opening.seq
    }

    pub(crate) fn at(&self) -> Timestamp {
        self.opening.at
    }

    pub(crate) fn request(&self) -> Request {
        let mut request = self.opening.request.clone();
        give_back(&mut request, self.action().args.clone());
        request
    }

    /// The request without its arguments, which costs no copy.
    pub(crate) fn bare_request(&self) -> &Request {
        &self.opening.request
    }

    pub(crate) fn action(&self) -> &Action {
        &self.opening.action
    }

    /// The agent and its ancestors, as they were registered when the request came.
    pub(crate) fn first_lineage(&self) -> &[Agent] {
        &self.opening.ruling.snapshot.standing.lineage
    }

    /// The decision whose findings people are shown, and whose verdict stands.
    pub(crate) fn shown(&self) -> &Ruled {
        &self.shown
    }

    /// The entry that holds [`Tracked::shown`].
    pub(crate) fn shown_seq(&self) -> u64 {
        self.record.shown.unwrap_or(self.seq())
    }

    /// The last decision, which says in which buckets the action counts.
    pub(crate) fn latest(&self) -> &Ruled {
        &self.latest
    }

    /// A pending action is expired from its deadline on, even before an entry says so.
    pub(crate) fn state(&self, now: Timestamp) -> State {
        match self.record.deadline {
            Some(deadline) if deadline <= now => State::Expired,
            _ => self.record.state,
        }
    }

    pub(crate) fn review(&self) -> Option<&Review> {
        self.latest.decision.review.as_ref().or(self.shown.decision.review.as_ref())
    }

    /// Names the findings that an approval would lift, on this very action.
    pub(crate) fn seen(&self) -> Digest {
        let findings =
            self.shown.decision.findings.iter().filter(|f| f.verdict.is_some_and(|v| v.waits()));
        let findings: Vec<_> =
            findings.map(|f| (&f.control, &f.code, &f.subject, f.verdict)).collect();
        let text = serde_json::to_vec(&(&self.id, findings)).unwrap_or_default();
        Digest::of(Domain::new("outlay/seen/v1"), &[&text])
    }

    pub(crate) fn time_of(&self, event: Event) -> Option<Timestamp> {
        self.record.marks.iter().find(|mark| mark.event == event).map(|mark| mark.at)
    }

    pub(crate) fn asked(&self) -> Amount {
        self.action().amount.unwrap_or_default()
    }

    /// The settlement less its refunds.
    pub(crate) fn net(&self) -> Amount {
        self.record
            .settled
            .unwrap_or_default()
            .saturating_sub(self.record.refunded.unwrap_or_default())
    }

    /// Whether it holds only the most that it can cost, which is not yet spend.
    pub(crate) fn is_provisionally_held(&self) -> bool {
        self.bare_request().provisional && self.record.state == State::Held
    }

    /// The action as a settlement would leave it.
    pub(crate) fn as_settled(&self, settled: &Settled) -> Self {
        let mut after = self.clone();
        after.record.settle(settled);
        after
    }

    /// The quantities as held, or as settled where the settlement stated them.
    pub(crate) fn quantities(&self) -> Quantities {
        let mut quantities = self.action().quantities.clone();
        quantities.extend(self.record.quantities.clone());
        quantities
    }

    /// What the action, as it now stands, adds to each of its buckets in a meter.
    pub(crate) fn weight_in(&self, meter: &Meter) -> Tally {
        let (asked, settled) = match meter.quantity() {
            None => (self.asked(), self.net()),
            Some(name) => {
                let asked = self.action().quantities.get(name);
                let total =
                    |quantity: Option<&u64>| Amount::total(quantity.map_or(0, |&n| n.into()));
                (total(asked), total(self.record.quantities.get(name).or(asked)))
            }
        };
        let state = self.record.state;
        meter.weight(asked, (state == State::Settled).then_some(settled), state == State::Voided)
    }

    /// The buckets of a meter that it counts in, but for those whose text has been erased.
    pub(crate) fn buckets_in(&self, meter: &Meter) -> Vec<Name> {
        if let Some(buckets) = self.erased_buckets_in(meter) {
            return if meter.has_sealed_buckets() { Vec::new() } else { buckets.to_vec() };
        }
        let ruling = self.latest();
        let mut case = Case::new(self.action(), &ruling.snapshot.standing, self.at());
        case.asset = &ruling.decision.asset;
        if meter.per() == Per::Intent && meter.counts(&case) {
            return ruling.decision.intents.clone();
        }
        let mut buckets = Vec::new();
        meter.each_bucket(&case, |bucket| buckets.push(bucket.clone()));
        buckets
    }
}

impl Books<'_> {
    pub(crate) fn find_action(&mut self, id: &Name) -> Result<Option<Tracked>> {
        self.record(id)?.map(|record| self.track(id.clone(), record)).transpose()
    }

    pub(crate) fn action(&mut self, id: &Name) -> Result<Tracked> {
        Request::check_name("id", id)?;
        self.find_action(id)?
            .ok_or_else(|| Error::new(Code::UnknownId, format!("there is no action {id:?}")))
    }

    /// The action whose first entry has this number.
    pub(crate) fn action_at(&mut self, seq: u64) -> Result<Tracked> {
        let id = self.opening(seq)?.request.id.clone().unwrap_or_default();
        self.find_action(&id)?.ok_or_else(|| super::unreadable(&keys::named(keys::ACTIONS, &id)))
    }

    /// About how much memory the action's first entry takes once it is parsed.
    pub(crate) fn footprint(&mut self, id: &str) -> Result<usize> {
        let first = self.record(id)?.and_then(|record| record.entries.first().copied());
        Ok(Json::footprint(self.line(first.unwrap_or_default())?.as_bytes()))
    }

    pub(crate) fn record(&mut self, id: &str) -> Result<Option<Record>> {
        let key = keys::named(keys::ACTIONS, id);
        let read = |row: &Vec<u8>| Record::from_row(row).ok_or_else(|| super::unreadable(&key));
        self.cache.rows.get(self.store, &key)?.map(read).transpose()
    }

    pub(super) fn track(&mut self, id: Name, record: Record) -> Result<Tracked> {
        let opening = self.opening(record.entries.first().copied().unwrap_or_default())?;
        if opening.request.id.as_ref() != Some(&id) {
            return Err(Error::damaged(format!("the action {id:?} points at another's entry")));
        }
        let mut ruling =
            |seq: Option<u64>| match seq.map(|seq| self.entry(seq)).transpose()?.map(|e| e.body) {
                None => Ok(opening.ruling.clone()),
                Some(Body::Approve(approved)) => Ok(Arc::new(approved.ruling)),
                Some(_) => Err(Error::damaged(format!(
                    "the action {id:?} points at an entry with no decision"
                ))),
            };
        let (shown, latest) = (ruling(record.shown)?, ruling(record.latest)?);
        let mut answers = Vec::new();
        if !record.approvals.is_empty() || record.denied_by.is_some() {
            for &seq in record.entries.iter().skip(1) {
                let entry = self.entry(seq)?;
                super::answers::follow(&mut answers, &entry.body, entry.at);
            }
        }
        // An open action is never erased yet, and only a replay knows that it will be.
        let may_be_erased =
            self.cache.knows_erasures || !matches!(record.state, State::Held | State::Pending);
        let erased = if may_be_erased { self.residue(&id)? } else { None };
        Ok(Tracked { id, record, opening, shown, latest, answers, erased })
    }

    fn opening(&mut self, seq: u64) -> Result<Arc<Opening>> {
        if let Some(opening) = self.cache.openings.get(seq) {
            return Ok(opening);
        }
        self.cache.openings.trim();
        let line = self.line(seq)?;
        let opening = Opening::of(seq, self.read(seq, &line)?);
        let opening =
            opening.ok_or_else(|| Error::damaged(format!("entry {seq} holds no request")))?;
        Ok(self.cache.openings.remember(opening, Json::footprint(line.as_bytes())))
    }

    /// Stores an action's new state, and brings the counters, the holds and the queue in line with it.
    pub(super) fn save(&mut self, before: Option<&Tracked>, after: &Tracked) -> Result<()> {
        let policy = self.active_policy()?.unwrap_or_default();
        let filling = if before.is_some() { self.filling()? } else { Vec::new() };
        for &mark in &after.record.marks {
            let counted = before.filter(|before| before.time_of(mark.event).is_some());
            self.count(&policy.meters, mark, counted, after)?;
            for (meter, _) in filling.iter().filter(|(_, next)| mark.seq < *next) {
                self.count(&[(APART, meter.clone())], mark, counted, after)?;
            }
        }
        let was_held = before.is_some_and(|before| before.record.state == State::Held);
        if was_held != (after.record.state == State::Held) {
            self.index_hold(after, !was_held)?;
        }
        self.index_deadline(
            &after.id,
            after.seq(),
            before.and_then(|b| b.record.deadline),
            after.record.deadline,
        );
        self.put_record(&after.id, &after.record)
    }

    pub(super) fn put_record(&mut self, id: &str, record: &Record) -> Result<()> {
        let packed = if self.semantics()? > Semantics::V1 { record.packed() } else { None };
        let row = packed.unwrap_or_else(|| super::encode(record));
        self.cache.rows.set(keys::named(keys::ACTIONS, id), Some(row));
        Ok(())
    }

    fn index_deadline(
        &mut self,
        id: &Name,
        seq: u64,
        before: Option<Timestamp>,
        after: Option<Timestamp>,
    ) {
        if before == after {
            return;
        }
        if let Some(deadline) = before {
            self.delete(keys::pending(deadline, seq));
            self.summary.pending = self.summary.pending.saturating_sub(1);
        }
        if let Some(deadline) = after {
            self.put(keys::pending(deadline, seq), id);
            self.summary.pending += 1;
            self.cache.no_expiry_before = self.cache.no_expiry_before.min(deadline);
        }
    }

    /// The first pending action whose time has run out.
    pub(crate) fn overdue(&mut self, now: Timestamp) -> Result<Option<Name>> {
        if self.summary.pending == 0 || now < self.cache.no_expiry_before {
            return Ok(None);
        }
        let Some((key, id)) = self.scan(keys::PENDING, &[], 1)?.pop() else { return Ok(None) };
        let id: Name = decode(&key, &id)?;
        let deadline = self.record(&id)?.and_then(|record| record.deadline);
        self.cache.no_expiry_before = deadline.ok_or_else(|| super::unreadable(&key))?;
        Ok((self.cache.no_expiry_before <= now).then_some(id))
    }

    /// Dates every future event now, and brings deadlines back by as much as the clock.
    pub(super) fn bring_back(&mut self, now: Timestamp, by: Duration) -> Result<()> {
        self.each_row(keys::ACTIONS, |books, (key, value)| {
            let mut record = Record::from_row(&value).ok_or_else(|| super::unreadable(&key))?;
            let deadline = record.deadline.map(|deadline| deadline.minus(by));
            if deadline.is_some() || record.marks.iter().any(|mark| mark.at > now) {
                let id = Name::new(&String::from_utf8_lossy(key.get(1..).unwrap_or_default()));
                let seq = record.entries.first().copied().unwrap_or_default();
                books.index_deadline(&id, seq, record.deadline, deadline);
                record.deadline = deadline;
                record.marks.iter_mut().for_each(|mark| mark.at = mark.at.min(now));
                books.put_record(&id, &record)?;
            }
            Ok(())
        })?;
        self.recount()
    }
}
