//! Turns a body into an entry and back, sealing its arguments and free text.

use crate::entry::{Body, Ruled};
use crate::{Command, random::Random};
use crate::{Error, Result};
use outlay_audit::{Draft, Entry, Head, MAX_ENTRY_BYTES};
use outlay_core_types::{
    Digest, Json, Name, Request, Semantics, Timestamp, UnknownSemantics, is_default,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::{mem, str::FromStr};

/// A journal entry with its body read, and its sealed values put back in their places.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Recorded {
    /// Its place in the journal, from 0.
    pub seq: u64,
    /// The ledger's time when it was written.
    pub at: Timestamp,
    /// The hash that it states.
    pub hash: Digest,
    /// What it records.
    pub body: Body,
    /// The sealed values that the entry does not open. Their places are empty.
    pub withheld: Vec<String>,
}

impl Recorded {
    /// Reads the body. It does not check the hash: [`Entry::hash_matches`] does.
    pub fn from_entry(entry: &Entry<'_>) -> Result<Self> {
        Self::read(entry, None)
    }

    /// The same, with a request's arguments left out. They can take a hundred times their length
    /// in memory, so a reader that has no use for them should not ask for them.
    pub fn without_arguments(entry: &Entry<'_>) -> Result<Self> {
        Self::read(entry, Some("args"))
    }

    /// Takes a request's arguments out, for [`Body::to_command_with`].
    pub fn take_arguments(&mut self) -> Option<Json> {
        self.body.request_mut()?.args.take()
    }

    /// Puts back what [`Recorded::take_arguments`] took, from the entry that this was read from.
    pub(crate) fn read_arguments(&mut self, entry: &Entry<'_>) {
        if let Some(request) = self.body.request_mut() {
            Opener { entry, skipped: None, result: Ok(()) }.visit("args", &mut request.args);
        }
    }

    fn read(entry: &Entry<'_>, skipped: Option<&'static str>) -> Result<Self> {
        let (seq, kind) = (entry.seq(), entry.kind());
        let unreadable = |error| Error::damaged(format!("entry {seq} cannot be read: {error}"));
        let body = Body::read(kind, entry.body()).ok_or_else(|| {
            Error::invalid(format!("entry {seq} is a {kind:?} entry, which needs a newer outlay"))
        })?;
        let mut body = body.map_err(|error| match newer_semantics(entry.body()) {
            Some(newer) => Error::invalid(format!("entry {seq} was made under {newer}")),
            None => unreadable(error),
        })?;
        let mut opener = Opener { entry, skipped, result: Ok(()) };
        each_sealed(&mut body, &mut opener);
        opener.result.map_err(unreadable)?;
        let withheld = entry.withheld().map(Into::into).collect();
        Ok(Self { seq, at: entry.at(), hash: entry.hash(), body, withheld })
    }
}

/// The version of the semantics that a body names, if that is newer than this program's. Such a
/// body may have any other fields, so only this one is read.
fn newer_semantics(body: &str) -> Option<UnknownSemantics> {
    #[derive(Deserialize)]
    struct Versioned {
        ruling: Option<Box<Versioned>>,
        semantics: Option<u64>,
    }
    let body: Versioned = serde_json::from_str(body).ok()?;
    let number = body.semantics.or_else(|| body.ruling?.semantics)?;
    (number > Semantics::CURRENT.number().into()).then_some(UnknownSemantics(number))
}

impl FromStr for Recorded {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::from_entry(&Entry::parse(text)?)
    }
}

/// Writes the next entry. The body is borrowed mutably only to take its sealed values out while
/// the rest is written.
pub(crate) fn write(
    head: &mut Head,
    at: Timestamp,
    body: &mut Body,
    random: &mut Random,
) -> Result<String> {
    let mut taker = Taker { sealed: Vec::new(), taken: Vec::new() };
    each_sealed(body, &mut taker);
    let mut text = Vec::with_capacity(2048);
    let written = body.write(&mut text);
    each_sealed(body, &mut Restorer(taker.taken.into_iter()));
    written.map_err(Error::invalid)?;
    let text = String::from_utf8(text).map_err(Error::invalid)?;

    let limit =
        if matches!(body, Body::Policy(_)) { MAX_ENTRY_BYTES / 2 } else { Command::MAX_BYTES };
    let size = text.len() + taker.sealed.iter().map(|(_, value)| value.len()).sum::<usize>();
    if size > limit {
        return Err(Error::invalid(format!(
            "the entry would be {size} bytes long; the limit is {limit}"
        )));
    }
    let mut draft = Draft::new(body.kind(), &text);
    for (name, value) in &taker.sealed {
        draft.seal(name, value, random.salt()?);
    }
    Ok(head.append(at, &draft))
}

/// Takes the sentences out of a body's findings. Their wording is no part of a decision.
pub(crate) fn clear_details(body: &mut Body) {
    let ruling = match body {
        Body::Authorize(body) => &mut body.ruling,
        Body::Approve(body) => &mut body.ruling,
        Body::Attempt(body) => return body.detail = None,
        _ => return,
    };
    ruling.decision.findings.iter_mut().for_each(|finding| finding.detail = Name::default());
}

trait Sealable: Serialize + DeserializeOwned + Default + PartialEq + 'static {}
impl<T: Serialize + DeserializeOwned + Default + PartialEq + 'static> Sealable for T {}

trait Visitor {
    fn visit<T: Sealable>(&mut self, name: &'static str, place: &mut T);
}

/// The one list of what is sealed, and under which name.
fn each_sealed(body: &mut Body, visitor: &mut impl Visitor) {
    in_buckets(body, visitor);
    match body {
        Body::Authorize(body) => {
            visitor.visit("advice", &mut body.advice);
            in_request(&mut body.request, visitor);
            in_ruling(&mut body.ruling, visitor);
        }
        Body::Import(body) => in_request(&mut body.request, visitor),
        Body::Approve(body) => {
            visitor.visit("note", &mut body.note);
            in_ruling(&mut body.ruling, visitor);
        }
        Body::Attempt(body) => {
            visitor.visit("detail", &mut body.detail);
            visitor.visit("effect", &mut body.effect);
            visitor.visit("intent_key", &mut body.intent_key);
            visitor.visit("owner", &mut body.owner);
        }
        Body::Observe(body) => {
            visitor.visit("detail", &mut body.detail);
            visitor.visit("receipt", &mut body.receipt);
        }
        Body::Deny(body) => visitor.visit("note", &mut body.note),
        Body::DeclareIntent(body) => visitor.visit("purpose", &mut body.purpose),
        Body::Freeze(body) | Body::Thaw(body) => visitor.visit("reason", &mut body.reason),
        Body::Grant(body) => visitor.visit("reason", &mut body.reason),
        Body::RevokeGrant(body) => visitor.visit("reason", &mut body.reason),
        Body::Erase(body) => visitor.visit("reason", &mut body.reason),
        Body::ResetClock(body) => visitor.visit("reason", &mut body.reason),
        _ => {}
    }
}

/// Seals the buckets that are made from arguments as one list: the readings', the grants', and
/// then the alerts'.
fn in_buckets(body: &mut Body, visitor: &mut impl Visitor) {
    let (ruling, alerts) = match body {
        Body::Authorize(body) => (Some(&mut body.ruling), &mut body.alerts),
        Body::Approve(body) => (Some(&mut body.ruling), &mut body.alerts),
        Body::Settle(body) => (None, &mut body.alerts),
        Body::Grant(body) if body.grant.sealed => {
            return visit_all("buckets", vec![&mut body.grant.bucket], visitor);
        }
        _ => return,
    };
    let mut places = Vec::new();
    if let Some(Ruled { decision, snapshot, .. }) = ruling {
        let readings = decision.envelopes.iter_mut().filter(|reading| reading.sealed);
        places.extend(readings.map(|reading| &mut reading.bucket));
        let grants = snapshot.standing.grants.iter_mut().filter(|grant| grant.sealed);
        places.extend(grants.map(|grant| &mut grant.bucket));
    }
    places.extend(alerts.iter_mut().filter(|alert| alert.sealed).map(|alert| &mut alert.bucket));
    visit_all("buckets", places, visitor);
}

/// Visits texts that stand in several places as one list.
fn visit_all(name: &'static str, mut places: Vec<&mut Name>, visitor: &mut impl Visitor) {
    let mut texts: Vec<Name> = places.iter_mut().map(|place| mem::take(*place)).collect();
    visitor.visit(name, &mut texts);
    places.into_iter().zip(texts).for_each(|(place, text)| *place = text);
}

fn in_request(request: &mut Request, visitor: &mut impl Visitor) {
    visitor.visit("args", &mut request.args);
    visitor.visit("claims", &mut request.claims);
    visitor.visit("purpose", &mut request.purpose);
}

fn in_ruling(ruling: &mut Ruled, visitor: &mut impl Visitor) {
    let details = ruling.decision.findings.iter_mut().map(|finding| &mut finding.detail);
    visit_all("details", details.collect(), visitor);
}

struct Taker {
    sealed: Vec<(&'static str, String)>,
    taken: Vec<Option<Box<dyn std::any::Any>>>,
}

impl Visitor for Taker {
    fn visit<T: Sealable>(&mut self, name: &'static str, place: &mut T) {
        if is_default(place) {
            return self.taken.push(None);
        }
        self.sealed.push((name, serde_json::to_string(place).unwrap_or_default()));
        self.taken.push(Some(Box::new(mem::take(place))));
    }
}

struct Restorer(std::vec::IntoIter<Option<Box<dyn std::any::Any>>>);

impl Visitor for Restorer {
    fn visit<T: Sealable>(&mut self, _: &'static str, place: &mut T) {
        if let Some(Ok(value)) = self.0.next().flatten().map(<Box<dyn std::any::Any>>::downcast) {
            *place = *value;
        }
    }
}

struct Opener<'a> {
    entry: &'a Entry<'a>,
    skipped: Option<&'static str>,
    result: serde_json::Result<()>,
}

impl Visitor for Opener<'_> {
    fn visit<T: Sealable>(&mut self, name: &'static str, place: &mut T) {
        if self.skipped == Some(name) {
            return;
        }
        match self.entry.opened(name).map(serde_json::from_str) {
            Some(Ok(value)) => *place = value,
            Some(Err(error)) => self.result = Err(error),
            None => {}
        }
    }
}
