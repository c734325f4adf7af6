//! Writes what entries say into the index's rows and totals.

use super::{Index, Peaks, Sum, fault, mark, peaks, search, signed, sums::Changes};
use crate::{calendar::Calendar, decision::Row};
use outlay::ledger::{Recorded, entry::Body, in_parallel};
use outlay::types::{Keyword, Name, Timestamp};
use outlay::{Error, State};
use outlay_audit::{Entry, Examined, Problem, ProblemKind};
use rusqlite::{OptionalExtension, params};
use std::{collections::HashMap, convert::identity};

impl Index {
    /// Takes these waiting actions as expired, ahead of the entries that will say so.
    pub(crate) fn expire(&mut self, ids: &[Name]) -> Result<(), Error> {
        ids.iter().try_for_each(|id| {
            let mut step = Step::default();
            if let Some(row) = self.edit(&mut step, id)? {
                row.state = State::Expired;
            }
            self.save(step)
        })
    }

    pub(super) fn take(&mut self, lines: &[(u64, String)], clock: Timestamp) -> Result<(), Error> {
        let mut step = Step::default();
        let read = in_parallel(lines, |(seq, line)| {
            let examined = Examined::new(line);
            let news = examined.as_ref().ok().map(|examined| News::of(*seq, examined.entry()));
            (*seq, examined, news)
        });
        for (seq, examined, news) in read {
            let Some((entry, news)) = self.chain.push_examined(examined).zip(news) else {
                continue;
            };
            let at = entry.at();
            match news {
                Ok(news) => {
                    self.progress.begun.get_or_insert((clock, at));
                    self.progress.ledger_time = at;
                    self.project(&mut step, seq, at, news)?;
                }
                Err(error) => self.chain.report(Problem::new(
                    ProblemKind::Unreadable,
                    Some(seq),
                    error.message,
                )),
            }
        }
        self.progress.last = lines.last().map(mark);
        self.save(step)
    }

    fn project(
        &mut self,
        step: &mut Step,
        seq: u64,
        at: Timestamp,
        news: News,
    ) -> Result<(), Error> {
        let (channel, filled) = match news {
            News::Opened(row, filled) => {
                let channel = row.channel;
                step.rows.insert(row.id.clone(), *row);
                (channel, filled)
            }
            News::Other(Body::ResetClock(_)) => return self.bring_back(step, at),
            News::Other(
                Body::Claim(_) | Body::Attempt(_) | Body::Observe(_) | Body::Dispute(_),
            ) => {
                return Ok(());
            }
            News::Other(body) => {
                let row = body.id().map(|id| self.edit(step, id)).transpose()?.flatten();
                let Some(row) = row else { return Ok(()) };
                row.advance(seq, at, &body);
                (row.channel, filled_by(row, &body))
            }
        };
        if !filled.is_empty() {
            step.peaks.note(channel, self.calendar.day_of(at), filled);
        }
        Ok(())
    }

    /// Dates every future action now, as the ledger's counters do.
    fn bring_back(&mut self, step: &mut Step, now: Timestamp) -> Result<(), Error> {
        self.progress.begun = self.progress.begun.map(|(read, written)| (read, written.min(now)));
        self.save(std::mem::take(step))?;
        self.rewrite_after(now.micros(), |index, step, row| {
            index.take_out(step, row);
            row.at = now;
        })
    }

    /// Adds the totals up again by other days, from the actions alone.
    pub(super) fn change_zone(&mut self, calendar: Calendar) -> Result<(), Error> {
        self.db.execute_batch("DELETE FROM sums; DELETE FROM peaks").map_err(fault)?;
        self.progress.days.clear();
        self.progress.zone = calendar.name().into();
        self.calendar = calendar;
        self.rewrite_after(i64::MIN, |_, _, _| ())
    }

    /// Saves anew, a batch at a time, each action that is dated after an instant.
    fn rewrite_after(
        &mut self,
        micros: i64,
        change: impl Fn(&mut Self, &mut Step, &mut Row),
    ) -> Result<(), Error> {
        let sql = "SELECT row FROM actions WHERE entry > ? AND at > ? ORDER BY entry LIMIT 1024";
        let mut after = -1;
        loop {
            let batch: Vec<String> = (self.db.prepare_cached(sql))
                .and_then(|mut select| {
                    select.query_map([after, micros], |row| row.get(0))?.collect()
                })
                .map_err(fault)?;
            if batch.is_empty() {
                return Ok(());
            }
            let mut step = Step::default();
            for stored in batch {
                let mut row: Row = serde_json::from_str(&stored).map_err(fault)?;
                after = signed(row.entry);
                change(self, &mut step, &mut row);
                step.rows.insert(row.id.clone(), row);
            }
            self.save(step)?;
        }
    }

    /// An action's row, taken out of the totals until the step is saved.
    fn edit<'s>(&mut self, step: &'s mut Step, id: &Name) -> Result<Option<&'s mut Row>, Error> {
        if !step.rows.contains_key(id) {
            let stored: Option<String> = (self
                .db
                .prepare_cached("SELECT row FROM actions WHERE id = ?"))
            .and_then(|mut select| select.query_row([id.as_str()], |row| row.get(0)).optional())
            .map_err(fault)?;
            if let Some(row) =
                stored.as_deref().map(serde_json::from_str::<Row>).transpose().map_err(fault)?
            {
                self.take_out(step, &row);
                step.rows.insert(id.clone(), row);
            }
        }
        Ok(step.rows.get_mut(id))
    }

    fn take_out(&mut self, step: &mut Step, row: &Row) {
        let day = self.calendar.day_of(row.at);
        step.changes.count(row, day, &mut self.progress.labels, Sum::negated);
    }

    fn save(&mut self, Step { rows, mut changes, peaks }: Step) -> Result<(), Error> {
        let mut rows: Vec<Row> = rows.into_values().collect();
        rows.sort_unstable_by_key(|row| row.entry);
        let mut put = self
            .db
            .prepare_cached("REPLACE INTO actions VALUES (?, ?, ?, ?, ?, ?, ?, ?)")
            .map_err(fault)?;
        for mut row in rows {
            let day = self.calendar.day_of(row.at);
            row.date = self.calendar.date_of(row.at);
            changes.count(&row, day, &mut self.progress.labels, identity);
            let ends = self.progress.days.entry(day.micros()).or_insert((row.entry, row.entry));
            *ends = (row.entry.min(ends.0), row.entry.max(ends.1));
            put.execute(params![
                signed(row.entry),
                row.id.as_str(),
                row.at.micros(),
                row.listed_as().to_string(),
                row.control.as_str(),
                row.channel.as_str(),
                search::words_of(&row),
                serde_json::to_string(&row).map_err(fault)?,
            ])
            .map_err(fault)?;
        }
        peaks.save(&self.db)?;
        changes.save(&self.db).map_err(fault)
    }
}

/// What an entry says.
enum News {
    Opened(Box<Row>, Vec<peaks::Filled>),
    Other(Body),
}

impl News {
    fn of(seq: u64, entry: &Entry<'_>) -> Result<Self, Error> {
        let Recorded { at, body, .. } = Recorded::without_arguments(entry)?;
        let Some(row) = Row::opened_by(seq, at, &body) else { return Ok(Self::Other(body)) };
        let filled = filled_by(&row, &body);
        Ok(Self::Opened(row.into(), filled))
    }
}

/// What one step has changed. Most actions are settled within it, and so are written once.
#[derive(Default)]
struct Step {
    rows: HashMap<Name, Row>,
    changes: Changes,
    peaks: Peaks,
}

/// The buckets that an entry fills, if it allows its action.
fn filled_by(row: &Row, body: &Body) -> Vec<peaks::Filled> {
    let allowing = body.ruling().filter(|_| row.allowed);
    allowing.map(|ruling| Peaks::filled_by(row, &ruling.decision)).unwrap_or_default()
}
