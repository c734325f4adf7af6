//! The boundary's part of the journal, in a form that stays the same for those who consume it.

use crate::{Attempt, Operation};
use outlay_audit::Entry;
use outlay_core_types::Json;
use outlay_ledger::effects::Observed;
use outlay_ledger::{Error, Ledger, Recorded, entry::Body};
use std::collections::VecDeque;

/// A ledger's operations, each followed by its attempt, its observations and its effect.
///
/// The first record is a `header` and the last an `end`, so that a cut file shows. It reads the
/// journal as it was when the export began, in bounded memory, and stops at a damaged entry.
#[derive(Debug)]
pub struct Export<'a> {
    ledger: &'a mut Ledger,
    next_seq: u64,
    entries: u64,
    operations: u64,
    ready: VecDeque<Json>,
    ended: bool,
}

impl<'a> Export<'a> {
    /// Members may be added within a version. A change of meaning raises it.
    pub const VERSION: u64 = 1;

    /// An export from this ledger.
    pub fn new(ledger: &'a mut Ledger) -> Result<Self, Error> {
        let head = ledger.head()?;
        let header = [
            ("format", "outlay-effects".into()),
            ("version", Self::VERSION.into()),
            ("entries", head.entries.into()),
            ("head", head.hash.map(|hash| hash.to_string()).into()),
        ];
        let ready = [record("header", header)].into();
        Ok(Self { ledger, next_seq: 0, entries: head.entries, operations: 0, ready, ended: false })
    }

    fn read_more(&mut self) -> Result<(), Error> {
        if self.next_seq == self.entries {
            self.ended = true;
            self.ready.push_back(record("end", [("operations", self.operations.into())]));
            return Ok(());
        }
        let wanted = usize::try_from(self.entries - self.next_seq).unwrap_or(usize::MAX);
        let lines = self.ledger.page(self.next_seq, wanted)?;
        let missing = |seq| Error::damaged(format!("entry {seq} is missing"));
        if lines.is_empty() {
            return Err(missing(self.next_seq));
        }
        for (seq, line) in lines {
            if seq != self.next_seq {
                return Err(missing(self.next_seq));
            }
            self.next_seq += 1;
            let entry = intact(&line)?;
            if entry.kind() == "attempt" {
                self.add(&Recorded::from_entry(&entry)?)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, entry: &Recorded) -> Result<(), Error> {
        let Body::Attempt(attempted) = &entry.body else { return Ok(()) };
        let mut attempt = Attempt::begun(attempted, entry.at);
        let keys = [
            ("action", (&attempted.id).into()),
            ("attempt", (&attempt.id).into()),
            ("effect", attempt.effect.to_string().into()),
        ];
        let (mut observations, mut held, mut known_at) = (Vec::new(), None, entry.at);
        for line in self.ledger.history(&attempted.id)? {
            let step = Recorded::from_entry(&intact(&line)?)?;
            match &step.body {
                _ if step.seq >= self.entries => break,
                Body::Authorize(authorized) => {
                    let operation = Operation::recorded(authorized.request.clone());
                    held = operation.action().amount;
                    self.push("operation", &keys, operation_members(&step, &operation)?);
                }
                Body::Observe(observed) => {
                    let before = attempt.clone();
                    attempt.observe(observed);
                    known_at = if attempt == before { known_at } else { step.at };
                    observations.push(observation_members(&step, observed)?);
                }
                _ => {}
            }
        }
        let members = [
            ("state", attempt.state.to_string().into()),
            ("open", attempt.open.into()),
            ("intent_key", attempt.intent_key.map(|key| key.to_string()).into()),
            ("refusal", Json::encode(&attempt.refusal).map_err(Error::invalid)?),
            ("owner", attempt.owner.as_ref().into()),
            ("detail", attempted.detail.clone().into()),
        ];
        self.push("attempt", &keys, place(entry).into_iter().chain(members).collect());
        observations.into_iter().for_each(|members| self.push("observation", &keys, members));
        if attempt.state.happened() {
            let amount = attempt.amount.or(held.filter(|_| !attempt.open));
            let state = ("state", attempt.state.to_string().into());
            let members =
                vec![state, ("amount", amount.into()), ("at", known_at.to_string().into())];
            self.push("effect", &keys, members);
        }
        self.operations += 1;
        Ok(())
    }

    fn push(&mut self, kind: &str, keys: &[Member], members: Vec<Member>) {
        self.ready.push_back(record(kind, keys.iter().cloned().chain(members)));
    }
}

impl Iterator for Export<'_> {
    type Item = Result<Json, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.ready.is_empty() && !self.ended {
            if let Err(error) = self.read_more() {
                (self.ended, self.ready) = (true, VecDeque::new());
                return Some(Err(error));
            }
        }
        self.ready.pop_front().map(Ok)
    }
}

type Member = (&'static str, Json);

fn record(kind: &str, members: impl IntoIterator<Item = Member>) -> Json {
    let members = members.into_iter().filter(|(_, value)| !value.is_null());
    Json::object(members.chain([("type", kind.into())]))
}

fn place(entry: &Recorded) -> [Member; 2] {
    [("seq", entry.seq.into()), ("at", entry.at.to_string().into())]
}

fn operation_members(entry: &Recorded, operation: &Operation) -> Result<Vec<Member>, Error> {
    let members = [
        ("adapter", operation.adapter().into()),
        ("destination", operation.destination().clone()),
        ("institution", operation.institution().into()),
        ("domain", operation.domain().into()),
        ("request", Json::encode(operation.request()).map_err(Error::invalid)?),
    ];
    Ok(place(entry).into_iter().chain(members).collect())
}

fn observation_members(entry: &Recorded, observed: &Observed) -> Result<Vec<Member>, Error> {
    let members = [
        ("source", Json::encode(&observed.source).map_err(Error::invalid)?),
        ("by", observed.by.as_ref().into()),
        ("state", observed.state.to_string().into()),
        ("amount", observed.amount.into()),
        ("detail", observed.detail.clone().into()),
        ("receipt", observed.receipt.clone().into()),
    ];
    Ok(place(entry).into_iter().chain(members).collect())
}

fn intact(line: &str) -> Result<Entry<'_>, Error> {
    let entry = Entry::parse(line)?;
    if !entry.hash_matches() || entry.broken_openings().next().is_some() {
        return Err(Error::damaged(format!("entry {} has been changed", entry.seq())));
    }
    Ok(entry)
}
