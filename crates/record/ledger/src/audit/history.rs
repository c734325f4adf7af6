//! Whether an entry is what the ledger would have written, given the entries before it.

use super::Underived;
use crate::Result;
use crate::entry::{Body, ErasedAction, PolicyChange, Ruled};
use crate::plan::Planner;
use crate::policies::{Policies, Unloadable};
use crate::recorded::clear_details;
use crate::state::{ActivePolicy, Books, Step};
use crate::{Command, Recorded};
use outlay_core_types::{Json, Name, Semantics};
use outlay_governor::Governor;

pub(super) enum Checked {
    Same,
    Differs(String),
    Unable(Underived),
}

/// What the entries so far have withheld, with no erasure to say how it was counted.
#[derive(Default)]
pub(super) struct Doubts {
    lacks_arguments: bool,
    /// Set once a counter that reads arguments has missed some.
    counters: bool,
}

/// `arguments` are those that were taken out of `entry`.
pub(super) fn check(
    books: &mut Books<'_>,
    policies: &mut Policies,
    entry: &Recorded,
    arguments: Option<Json>,
    doubts: &mut Doubts,
) -> Result<Checked> {
    if entry.at < books.summary.head.at && !matches!(entry.body, Body::ResetClock(_)) {
        return Ok(Checked::Differs("it is dated before the entry that it follows".into()));
    }
    let command = match &entry.body {
        Body::Policy(change) => return Ok(check_policy(policies, change, books.semantics()?)),
        Body::Expire(about) => {
            return Ok(if books.action(&about.id)?.can(Step::Expire, entry.at) {
                Checked::Same
            } else {
                Checked::Differs("the action was not due to expire".into())
            });
        }
        Body::Erase(erased) => {
            for ErasedAction { id, .. } in &erased.actions {
                if books.action(id)?.is_open() {
                    return Ok(Checked::Differs(format!("it erases {id:?}, which was still open")));
                }
            }
            return Ok(Checked::Same);
        }
        body => body.to_command_with(arguments),
    };
    let Some(mut command) = command.filter(|command| !command.is_query()) else {
        return Ok(Checked::Differs("no command writes such an entry".into()));
    };

    let active = books.active_policy()?.unwrap_or_default();
    let args_withheld = |entry: &Recorded| entry.withheld.iter().any(|name| name == "args");
    let withholds = |name: &str| entry.withheld.iter().any(|withheld| withheld == name);
    let is_erased = entry.body.id().map(|id| books.residue(id)).transpose()?.flatten().is_some();
    let unable = |why| Ok(Checked::Unable(if is_erased { Underived::Erased } else { why }));
    doubts.lacks_arguments |= !is_erased && (withholds("args") || withholds("buckets"));
    let counters_in_doubt = &mut doubts.counters;
    if doubts.lacks_arguments {
        *counters_in_doubt |= active.meters.iter().any(|(_, meter)| meter.reads_arguments());
    }
    if matches!(entry.body, Body::Grant(_)) && withholds("buckets") {
        *counters_in_doubt = true;
        return Ok(Checked::Unable(Underived::ArgumentsWithheld));
    }
    let loaded = policies.load_active(books);
    let same_engines = match &loaded {
        Ok(Ok(governor)) => has_same_shape(governor, &active, entry.body.ruling()),
        // An engine that has changed may lack a fact that the rules name, or refuse its settings.
        Ok(Err(Unloadable::Refused(_))) => active.engines.is_empty(),
        Ok(Err(Unloadable::Lacks(_))) => false,
        Err(_) => true,
    };
    let governor = loaded.and_then(|loaded| Ok(loaded?));
    if entry.body.ruling().is_some() {
        let first = match &entry.body {
            Body::Approve(approved) => books
                .action(&approved.id)
                .and_then(|action| books.bare_entry(action.seq()))
                .map(Some)?,
            _ => None,
        };
        if args_withheld(first.as_ref().unwrap_or(entry)) || withholds("buckets") {
            return unable(Underived::ArgumentsWithheld);
        }
        if *counters_in_doubt {
            return Ok(Checked::Unable(Underived::CountersInDoubt));
        }
    }
    // An effect's digest covers all of its request.
    if let Body::Attempt(attempt) = &entry.body {
        let first = books.action(&attempt.id).and_then(|action| books.bare_entry(action.seq()))?;
        if first.withheld.iter().any(|name| ["args", "claims", "purpose"].contains(&name.as_str()))
            || withholds("effect")
        {
            return unable(Underived::RequestWithheld);
        }
    }
    let decides =
        entry.body.ruling().is_some() || matches!(entry.body, Body::Claim(_) | Body::Grant(_));
    if decides && !same_engines {
        return Ok(Checked::Unable(Underived::EngineMissing));
    }

    // A second approval is recorded only for its new note, so a withheld one needs a stand-in.
    let lacks_note = withholds("note");
    if let (Command::Approve(answer), true) = (&mut command, lacks_note) {
        answer.note = Some(entry.hash.to_string());
    }
    let Some(mut planned) =
        Planner { books, now: entry.at, governor: &governor }.plan_owned(command)?
    else {
        return Ok(Checked::Differs("it repeats what had already been done".into()));
    };
    planned.request_mut().and_then(|request| request.args.take());
    if let (Body::Approve(planned), true) = (&mut planned, lacks_note) {
        planned.note = None;
    }
    let mut stored = entry.body.clone();
    clear_details(&mut planned);
    clear_details(&mut stored);
    // A settlement goes without alerts while the policy file is bad, which the journal cannot show.
    if let (Body::Settle(planned), Body::Settle(stored)) = (&mut planned, &stored)
        && (stored.alerts.is_empty()
            || !same_engines
            || *counters_in_doubt
            || (is_erased && active.meters.iter().any(|(_, meter)| meter.has_sealed_buckets()))
            || withholds("buckets"))
    {
        planned.alerts.clone_from(&stored.alerts);
    }
    Ok(match planned.ruling().zip(stored.ruling()) {
        _ if planned == stored => Checked::Same,
        Some((planned, stored)) if planned != stored => {
            Checked::Differs(difference(planned, stored) + &doubt(&active.engines))
        }
        _ => Checked::Differs(format!(
            "it is not the {} entry that its history gives",
            stored.kind()
        )),
    })
}

/// A custom engine with other facts or meters than the journal shows is another version of it,
/// whether or not its author has said so.
fn has_same_shape(governor: &Governor, active: &ActivePolicy, ruled: Option<&Ruled>) -> bool {
    let same_meters = || active.meters.iter().map(|(_, meter)| meter).eq(governor.meters());
    let same_facts = |ruled: &Ruled| governor.declares_exactly(&ruled.decision.facts);
    active.engines.is_empty() || (same_meters() && ruled.is_none_or(same_facts))
}

fn check_policy(policies: &Policies, change: &PolicyChange, before: Semantics) -> Checked {
    let differs = |detail: &str| Checked::Differs(detail.into());
    let digest_matches = |document: &Json| Governor::digest_of(document) == change.digest;
    match &change.document {
        _ if change.semantics < before => differs("it goes back to an earlier semantics"),
        Some(document) if !digest_matches(document) => {
            differs("the policy does not give its digest")
        }
        Some(document) if change.engines.is_empty() => {
            match policies.compile_as_recorded(document, &[], change.semantics) {
                Err(Unloadable::Refused(error)) => differs(&error.message),
                Ok(_) | Err(Unloadable::Lacks(_)) => Checked::Same,
            }
        }
        _ => Checked::Same,
    }
}

fn difference(planned: &Ruled, stored: &Ruled) -> String {
    let (derived, recorded) = (&planned.decision, &stored.decision);
    if planned.policy != stored.policy {
        "it names another policy than the one in force".into()
    } else if planned.semantics != stored.semantics {
        format!("it names semantics {}, and {} was in force", stored.semantics, planned.semantics)
    } else if (derived.verdict, &derived.control) != (recorded.verdict, &recorded.control) {
        format!(
            "it records {} by {}, and its history gives {} by {}",
            recorded.verdict, recorded.control, derived.verdict, derived.control
        )
    } else if planned.snapshot != stored.snapshot {
        "its snapshot is not the state that its history gives".into()
    } else {
        "its readings or findings are not those that its history gives".into()
    }
}

/// The journal cannot tell a forgery from an engine that was changed under its old version.
fn doubt(engines: &[Name]) -> String {
    match engines {
        [] => String::new(),
        _ => format!(" (unless {} has changed without a new version)", engines.join(" or ")),
    }
}
