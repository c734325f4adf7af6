//! The answers to a review that stand, with their notes.

use crate::entry::{Approval, Body};
use crate::view::GivenAnswer;
use outlay_core_types::Timestamp;
use outlay_protocol::parts;

/// Brings an action's answers in line with its next entry.
pub(super) fn follow(answers: &mut Vec<GivenAnswer>, body: &Body, at: Timestamp) {
    let (by, note, identity) = match body {
        Body::Approve(it) if matches!(it.result, Approval::NewFinding | Approval::Refused) => {
            return answers.clear();
        }
        Body::Approve(it) => (&it.by, &it.note, &it.identity),
        Body::Deny(it) => (&it.by, &it.note, &it.identity),
        _ => return,
    };
    let (note, identity, ruling) = (note.clone(), identity.clone(), body.ruling());
    let approved = ruling.is_some();
    let mut answer =
        GivenAnswer::from(parts::GivenAnswer { by: by.clone(), approved, note, identity, at });
    let is_earlier = |earlier: &&mut GivenAnswer| {
        ruling.is_some_and(|it| it.semantics.fold(&earlier.by) == it.semantics.fold(by))
    };
    match answers.iter_mut().find(is_earlier) {
        Some(earlier) => {
            answer.note = answer.note.or(earlier.note.take());
            *earlier = answer;
        }
        None => answers.push(answer),
    }
}
