//! An action's record as bytes. There is a row for every action for ever, archived or not.
//!
//! Version 1 of the semantics stores JSON. From version 2 on, what nearly every record has is
//! written as numbers, and only the rest follows as JSON.

use super::actions::{Mark, Record};
use super::series::{put, take};
use crate::State;
use outlay_core_types::{Amount, Event, Timestamp};

/// The first byte. That of JSON is `{`.
const PACKED: u8 = 2;
/// A state or an event is stored as its place here, so these lists only ever grow at the end.
const STATES: [State; 7] = [
    State::Held,
    State::Pending,
    State::Refused,
    State::Settled,
    State::Voided,
    State::Denied,
    State::Expired,
];
const EVENTS: [Event; 5] =
    [Event::Allowed, Event::Refused, Event::Settled, Event::Voided, Event::Disputed];

impl Record {
    /// `None` if it has something that only JSON can hold.
    pub(super) fn packed(&self) -> Option<Vec<u8>> {
        let Self {
            state,
            entries,
            marks,
            claimed,
            settled,
            shown,
            latest,
            deadline,
            approvals,
            denied_by,
            quantities,
            estimated,
            refunded,
            attempt,
        } = self;
        let mut out = Vec::with_capacity(64);
        out.extend([PACKED, place(&STATES, state)?, (*claimed).into()]);
        put(&mut out, settled.map_or(Some(0), |amount| amount.atomic().checked_add(1))?);
        put(&mut out, entries.len() as u128);
        let mut last = 0;
        for &seq in entries {
            put(&mut out, seq.checked_sub(std::mem::replace(&mut last, seq))?.into());
        }
        put(&mut out, marks.len() as u128);
        let mut last = 0;
        for Mark { event, at, seq } in marks {
            out.push(place(&EVENTS, event)?);
            put(&mut out, entries.binary_search(seq).ok()? as u128);
            let gap = at.micros().checked_sub(std::mem::replace(&mut last, at.micros()))?;
            put(&mut out, gap.try_into().ok()?);
        }
        let is_reviewed = shown.is_some()
            || latest.is_some()
            || deadline.is_some()
            || !approvals.is_empty()
            || denied_by.is_some();
        if is_reviewed
            || !quantities.is_empty()
            || *estimated
            || refunded.is_some()
            || attempt.is_some()
        {
            let rest = Self {
                entries: Vec::new(),
                marks: Vec::new(),
                claimed: false,
                settled: None,
                ..self.clone()
            };
            serde_json::to_writer(&mut out, &rest).ok()?;
        }
        Some(out)
    }

    /// Reads either form.
    pub(super) fn from_row(row: &[u8]) -> Option<Self> {
        let [PACKED, state, claimed @ (0 | 1), numbers @ ..] = row else {
            return serde_json::from_slice(row).ok();
        };
        let mut bytes = numbers.iter();
        let settled = take::<u128>(&mut bytes)?.checked_sub(1).map(Amount::total);
        let (mut entries, mut seq) = (Vec::new(), 0u64);
        for _ in 0..take::<usize>(&mut bytes)? {
            seq = seq.checked_add(take(&mut bytes)?)?;
            entries.push(seq);
        }
        let (mut marks, mut micros) = (Vec::new(), 0i64);
        for _ in 0..take::<usize>(&mut bytes)? {
            let event = *EVENTS.get(usize::from(*bytes.next()?))?;
            let seq = *entries.get(take::<usize>(&mut bytes)?)?;
            micros = micros.checked_add(take(&mut bytes)?)?;
            marks.push(Mark { event, at: Timestamp::from_micros(micros), seq });
        }
        let state = *STATES.get(usize::from(*state))?;
        let rest = match bytes.as_slice() {
            [] => Self::new(state),
            json => serde_json::from_slice(json).ok()?,
        };
        Some(Self { state, entries, marks, claimed: *claimed == 1, settled, ..rest })
    }
}

fn place<T: PartialEq>(all: &[T], one: &T) -> Option<u8> {
    all.iter().position(|other| other == one)?.try_into().ok()
}
