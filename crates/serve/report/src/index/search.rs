//! Finds decisions, the newest first, with a bound on the work of each page.

use super::{Index, fault, signed};
use crate::{Span, csv, decision::Row};
use outlay::types::{Keyword, fold_case};
use outlay::{Channel, Error, State};
use rusqlite::params;
use serde::{Deserialize, Serialize};

const LISTED: usize = 25;
const CSV_ROWS: usize = 5000;
const MAX_PAGE_BYTES: usize = 2 << 20;
/// One page looks through this many entries at most, and may so be empty and still have a next.
const MAX_SCANNED: u64 = if cfg!(test) { 64 } else { 200_000 };
const MAX_WORDS: usize = 16;

const SELECT: &str = "SELECT words, row FROM actions WHERE entry >= ?1 AND entry < ?2 AND at >= ?3
    AND (?4 IS NULL OR state = ?4) AND (?5 IS NULL OR control = ?5) AND (?6 IS NULL OR channel = ?6)
    AND instr(words, ?7) ORDER BY entry DESC";

/// Which decisions to find. All of its conditions must hold.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Search {
    /// Only actions on these days.
    pub days: Span,
    /// Words, each of which must occur, in any letter case.
    pub q: String,
    /// Only actions in this state.
    pub state: Option<State>,
    /// Only actions that this control decided.
    pub control: Option<String>,
    /// Only actions on this channel.
    pub channel: Option<Channel>,
    /// The `next` of the page before.
    pub before: Option<u64>,
}

/// A page of decisions. The search is over only when there is no `next`.
#[derive(Debug, Serialize)]
pub struct Found<T> {
    pub(crate) rows: T,
    pub(crate) next: Option<u64>,
}

impl Index {
    /// A page for a list.
    pub fn list(&self, search: &Search) -> Result<Found<impl Serialize + use<>>, Error> {
        let mut found = self.find(search, LISTED)?;
        found.rows.iter_mut().for_each(Row::shorten);
        Ok(found)
    }

    /// A piece of a CSV file. The first has the header.
    pub fn csv(&self, search: &Search) -> Result<Found<String>, Error> {
        let Found { rows, next } = self.find(search, CSV_ROWS)?;
        let header = search.before.is_none().then(csv::decisions_header);
        Ok(Found { rows: header.into_iter().chain(rows.iter().map(csv::decision)).collect(), next })
    }

    pub(crate) fn find(&self, search: &Search, limit: usize) -> Result<Found<Vec<Row>>, Error> {
        let text = fold_case(&search.q);
        let words: Vec<&str> = text.split_whitespace().collect();
        if words.len() > MAX_WORDS {
            return Err(Error::invalid(format!("a search has at most {MAX_WORDS} words")));
        }
        let from = self.calendar.start(search.days, self.now());
        let end = self.last.map_or(0, |(seq, _)| seq.saturating_add(1));
        let end = search.before.map_or(end, |before| before.min(end));
        let first = self.first_entries.range(from..).map(|(_, &entry)| entry).min().unwrap_or(end);
        let floor = first.max(end.saturating_sub(MAX_SCANNED));

        let mut select = self.db.prepare_cached(SELECT).map_err(fault)?;
        let conditions = params![
            signed(floor),
            signed(end),
            from.micros(),
            search.state.map(|state| state.to_string()),
            search.control,
            search.channel.map(Channel::as_str),
            words.iter().max_by_key(|word| word.len()).unwrap_or(&""),
        ];
        let stored =
            select.query_map(conditions, |row| Ok((row.get(0)?, row.get(1)?))).map_err(fault)?;
        let (mut rows, mut bytes) = (Vec::<Row>::new(), 0);
        for candidate in stored {
            let (searched, row): (String, String) = candidate.map_err(fault)?;
            if !words.iter().all(|word| searched.contains(word)) {
                continue;
            }
            if rows.len() >= limit || bytes >= MAX_PAGE_BYTES {
                return Ok(Found { next: rows.last().map(|row| row.entry), rows });
            }
            bytes += row.len();
            rows.push(serde_json::from_str(&row).map_err(fault)?);
        }
        Ok(Found { rows, next: (floor > first).then_some(floor) })
    }
}
