//! Brings a tesoro directory over: its policy pack, spend, intents, identities and freeze.
//!
//! Everything is read and built in memory first, so a failure leaves nothing behind.

mod condition;
mod config;
mod facts;
mod history;
mod journal;
mod pack;
mod place;
mod registry;
mod report;
mod rules;
mod source;
mod spend;
mod yaml;

pub use registry::glob;
pub use report::{Kind, Note, Report};

use outlay::ledger::{Clock, Ledger, MemoryStore, ScriptedClock, SystemClock};
use outlay::{Command, Error};
use std::{path::Path, sync::Arc};

type Result<T> = std::result::Result<T, Error>;
type Read<T> = std::result::Result<T, outlay::types::SettingError>;

/// Reads the tesoro directory `from`, which it never changes, and makes the state directory `into`.
pub fn tesoro(from: &Path, into: &Path) -> Result<Report> {
    place::check_vacant(into)?;
    let (mut report, now) = (Report::default(), SystemClock.now());
    let source = source::Source::read(from, &mut report)?;
    let pack = pack::Pack::read(&source, &mut report)?;
    let lines = journal::read(&source.journal, &mut report)?;
    let rows = history::read(&source.beside("history.db"), &mut report)?;
    let book = spend::reconcile(&lines, &rows, &pack, &mut report)?;
    let registry = registry::Registry::read(&source, &book, now, &mut report)?;
    let policy = pack.into_policy(&registry, book.sanctioned.iter().map(String::as_str));

    let start = book.spends.first().map_or(now, |spend| spend.at.min(now));
    let clock = ScriptedClock::new(start);
    let mut ledger = Ledger::new(MemoryStore::default()).with_clock(Arc::new(clock.clone()));
    run(&mut ledger, "the converted policy", &[Command::apply(policy.clone())])?;
    run(&mut ledger, "identities and intents", &registry.openings)?;
    for spend in &book.spends {
        if spend.at > now {
            report.note(Kind::Disagreement, format!("{} is dated ahead: it counts now", spend.id));
        }
        clock.set(spend.at.min(now));
        run(&mut ledger, &spend.id, &spend.commands())?;
    }
    clock.set(now);
    run(&mut ledger, "revocations and the freeze", &registry.closings)?;
    place::put(into, &yaml::write(&policy)?, ledger.into_store(), &report)?;
    Ok(report)
}

fn run(ledger: &mut Ledger, what: &str, commands: &[Command]) -> Result<()> {
    let mut answers = ledger.execute_all(commands).into_iter();
    answers.try_for_each(|answer| answer.map(drop)).map_err(at(what))
}

/// Puts a place in front of an error.
fn at<E: std::fmt::Display>(place: impl std::fmt::Display) -> impl Fn(E) -> Error {
    move |error| Error::invalid(format!("{place}: {error}"))
}
