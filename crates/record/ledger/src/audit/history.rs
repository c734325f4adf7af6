//! Whether an entry is what the ledger would have written, given the entries before it.

use super::Underived;
use crate::Result;
use crate::entry::{Body, PolicyChange, Ruled};
use crate::plan::Planner;
use crate::policies::Policies;
use crate::recorded::clear_details;
use crate::state::Books;
use crate::{Recorded, State};
use outlay_core_types::{Json, Semantics};
use outlay_governor::Governor;

pub(super) enum Checked {
    Same,
    Differs(String),
    Unable(Underived),
}

pub(super) fn check(
    books: &mut Books<'_>,
    policies: &mut Policies,
    entry: &Recorded,
    counters_in_doubt: &mut bool,
) -> Result<Checked> {
    if entry.at < books.summary.head.at && !matches!(entry.body, Body::ResetClock(_)) {
        return Ok(Checked::Differs("it is dated before the entry that it follows".into()));
    }
    let command = match &entry.body {
        Body::Policy(change) => return Ok(check_policy(policies, change, books.semantics()?)),
        Body::Expire(about) => {
            let action = books.action(&about.id)?;
            let due =
                action.record.state == State::Pending && action.state(entry.at) == State::Expired;
            return Ok(if due {
                Checked::Same
            } else {
                Checked::Differs("the action was not due to expire".into())
            });
        }
        body => body.to_command(),
    };
    let Some(command) = command.filter(|command| !command.is_query()) else {
        return Ok(Checked::Differs("no command writes such an entry".into()));
    };

    let active = books.active_policy()?.unwrap_or_default();
    let args_withheld = |entry: &Recorded| entry.withheld.iter().any(|name| name == "args");
    if args_withheld(entry) {
        *counters_in_doubt |=
            active.meters.iter().any(|(_, meter)| meter.filter().reads_arguments());
    }
    let governor = policies.in_force(books);
    if entry.body.ruling().is_some() {
        let first = match &entry.body {
            Body::Approve(approved) => {
                books.action(&approved.id).and_then(|action| books.entry(action.seq())).map(Some)?
            }
            _ => None,
        };
        if args_withheld(first.as_ref().unwrap_or(entry)) {
            return Ok(Checked::Unable(Underived::ArgumentsWithheld));
        }
        if *counters_in_doubt {
            return Ok(Checked::Unable(Underived::CountersInDoubt));
        }
    }
    // An effect's digest covers all of its request.
    if let Body::Attempt(attempt) = &entry.body {
        let first = books.action(&attempt.id).and_then(|action| books.entry(action.seq()))?;
        if first.withheld.iter().any(|name| ["args", "claims", "purpose"].contains(&name.as_str()))
        {
            return Ok(Checked::Unable(Underived::RequestWithheld));
        }
    }
    let decides = entry.body.ruling().is_some() || matches!(entry.body, Body::Claim(_));
    let same_engines =
        governor.as_ref().is_ok_and(|governor| governor.custom_engines() == active.engines);
    if decides && !same_engines && (governor.is_ok() || !active.engines.is_empty()) {
        return Ok(Checked::Unable(Underived::EngineMissing));
    }

    let Some(mut planned) = Planner { books, now: entry.at, governor: &governor }.plan(&command)?
    else {
        return Ok(Checked::Differs("it repeats what had already been done".into()));
    };
    let mut stored = entry.body.clone();
    clear_details(&mut planned);
    clear_details(&mut stored);
    // A settlement goes without alerts while the policy file is bad, which the journal cannot show.
    if let (Body::Settle(planned), Body::Settle(stored)) = (&mut planned, &stored)
        && (stored.alerts.is_empty() || !same_engines)
    {
        planned.alerts.clone_from(&stored.alerts);
    }
    Ok(match planned.ruling().zip(stored.ruling()) {
        _ if planned == stored => Checked::Same,
        Some((planned, stored)) if planned != stored => {
            Checked::Differs(difference(planned, stored))
        }
        _ => Checked::Differs(format!(
            "it is not the {} entry that its history gives",
            stored.kind()
        )),
    })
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
            match policies.compile_under(document, change.semantics) {
                Ok(_) => Checked::Same,
                Err(error) => differs(&error.message),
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
