//! Finds decisions, the newest first, with a bound on the work of each page.

use super::{Index, Sum, fault, sealed::Texts, signed};
use crate::{Span, csv, decision::Row, keys::Key};
use outlay::ledger::Ledger;
use outlay::types::{Keyword, fold_case};
use outlay::{Channel, Error, State, Verdict};
use rusqlite::params;
use serde::{Deserialize, Deserializer, Serialize};
use std::collections::{BTreeMap, BTreeSet};

const LISTED: usize = 25;
const CSV_ROWS: usize = 5000;
const MAX_PAGE_BYTES: usize = 2 << 20;
/// One page looks through this many entries at most, and may so be empty and still have a next.
const MAX_SCANNED: u64 = if cfg!(test) { 64 } else { 200_000 };
/// It also ends once it has looked for words in this many entries of the journal itself.
const MAX_OPENED: usize = if cfg!(test) { 8 } else { 10_000 };
const MAX_WORDS: usize = 16;

/// A row that has text in the journal has words that begin with a tab.
const SELECT: &str = "SELECT words, row FROM actions WHERE entry >= ?1 AND entry < ?2
    AND at >= ?3 AND at < ?4 AND (?5 IS NULL OR state IN (?5, ?6)) AND (?7 IS NULL OR control = ?7)
    AND (?8 IS NULL OR channel = ?8) AND instr(words, ?9)
    AND (instr(words, ?10) OR unicode(words) = 9) ORDER BY entry DESC";

/// Which decisions to find. All of its conditions must hold.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Search {
    /// Only actions on these days.
    #[serde(alias = "days")]
    pub(crate) period: Span,
    /// Words, each of which must occur, in any letter case.
    pub(crate) q: String,
    pub(crate) state: Option<State>,
    /// Only actions that this control decided.
    pub(crate) control: Option<String>,
    pub(crate) channel: Option<Channel>,
    /// Only actions with this mark.
    pub(crate) mark: Option<String>,
    /// Only the actions that count in one group of spend: a JSON object of keys and their values.
    #[serde(deserialize_with = "json_in_text")]
    pub(crate) group: Option<BTreeMap<Key, String>>,
    /// The `next` of the page before.
    pub(crate) before: Option<u64>,
}

/// A page of decisions. The search is over only when there is no `next`.
#[derive(Debug, Serialize)]
pub struct Found<T> {
    pub(crate) rows: T,
    pub(crate) next: Option<u64>,
}

impl Index {
    /// A page for a list.
    pub fn list(
        &self,
        ledger: &mut Ledger,
        search: &Search,
    ) -> Result<Found<impl Serialize + use<>>, Error> {
        let mut found = self.find(ledger, search, LISTED)?;
        found.rows.iter_mut().for_each(Row::shorten);
        Ok(found)
    }

    /// A piece of a CSV file. The first has the header.
    pub fn csv(&self, ledger: &mut Ledger, search: &Search) -> Result<Found<String>, Error> {
        let Found { rows, next } = self.find(ledger, search, CSV_ROWS)?;
        let header = search.before.is_none().then(csv::decisions_header);
        Ok(Found { rows: header.into_iter().chain(rows.iter().map(csv::decision)).collect(), next })
    }

    /// What a page's worth of matches add up to, for each channel.
    pub fn sum(
        &self,
        ledger: &mut Ledger,
        search: &Search,
    ) -> Result<Found<impl Serialize + use<>>, Error> {
        let mut rows = BTreeMap::<&str, Sum>::new();
        let next = self.scan(ledger, search, |row, _| {
            rows.entry(row.channel.as_str()).or_default().add(Sum::of(&row));
            Ok(true)
        })?;
        Ok(Found { rows, next })
    }

    pub(crate) fn find(
        &self,
        ledger: &mut Ledger,
        search: &Search,
        limit: usize,
    ) -> Result<Found<Vec<Row>>, Error> {
        let (mut rows, mut bytes) = (Vec::<Row>::new(), 0);
        let next = self.scan(ledger, search, |mut row, texts| {
            let has_room = rows.len() < limit && bytes < MAX_PAGE_BYTES;
            if has_room {
                texts.fill_in(&mut row)?;
                bytes += row.text_bytes();
                rows.push(row);
            }
            Ok(has_room)
        })?;
        Ok(Found { rows, next })
    }

    /// Offers each match until `take` declines one, and gives where the next page begins.
    fn scan(
        &self,
        ledger: &mut Ledger,
        search: &Search,
        mut take: impl FnMut(Row, &mut Texts<'_>) -> Result<bool, Error>,
    ) -> Result<Option<u64>, Error> {
        let text = fold_case(&search.q);
        let words: Vec<&str> = text.split_whitespace().collect();
        if words.len() > MAX_WORDS {
            return Err(Error::invalid(format!("a search has at most {MAX_WORDS} words")));
        }
        let range = self.range(search.period);
        let entries = self.entries_in(&range);
        let end = search.before.map_or(entries.end, |before| before.min(entries.end));
        let floor = entries.start.max(end.saturating_sub(MAX_SCANNED));
        // These have run out of time, ahead of the entries that will say so.
        let overdue = BTreeSet::from_iter(ledger.overdue()?);
        let stored_as = |state| if state == State::Expired { State::Pending } else { state };
        let exact = search.group.iter().flat_map(BTreeMap::values).chain(&search.mark);

        let mut select = self.db.prepare_cached(SELECT).map_err(fault)?;
        let conditions = params![
            signed(floor),
            signed(end),
            range.start.micros(),
            range.end.micros(),
            search.state.map(|state| state.to_string()),
            search.state.map(|state| stored_as(state).to_string()),
            search.control,
            search.channel.map(Channel::as_str),
            fold_case(exact.max_by_key(|value| value.len()).map_or("", String::as_str)),
            words.iter().max_by_key(|word| word.len()).unwrap_or(&""),
        ];
        let stored =
            select.query_map(conditions, |row| Ok((row.get(0)?, row.get(1)?))).map_err(fault)?;
        let (mut texts, mut opened) = (Texts::new(ledger), 0);
        for candidate in stored {
            let (mut searched, row): (String, String) = candidate.map_err(fault)?;
            let mut row: Row = serde_json::from_str(&row).map_err(fault)?;
            if row.state == State::Pending && overdue.contains(&row.id) {
                row.state = State::Expired;
            }
            let here = Some(row.entry.saturating_add(1));
            let has_words = |searched: &str| words.iter().all(|word| searched.contains(word));
            if !search.admits(&row) {
                continue;
            }
            if !has_words(&searched) && searched.starts_with('\t') {
                if opened >= MAX_OPENED {
                    return Ok(here);
                }
                opened += 1;
                texts.fill_in(&mut row)?;
                searched.push_str(&row.sealed_words());
            }
            if has_words(&searched) && !take(row, &mut texts)? {
                return Ok(here);
            }
        }
        Ok((floor > entries.start).then_some(floor))
    }
}

impl Search {
    fn admits(&self, row: &Row) -> bool {
        let counts_in = |group: &BTreeMap<Key, String>| {
            row.allowed && group.iter().all(|(key, value)| row.value_of(key) == *value)
        };
        self.state.is_none_or(|state| state == row.listed_as())
            && self.mark.as_ref().is_none_or(|mark| row.marks.contains(mark))
            && self.group.as_ref().is_none_or(counts_in)
    }
}

/// What the index keeps for a search to look through.
pub(super) fn words_of(row: &Row) -> String {
    // The sentence for a plain approval only repeats the rule, which is among the words already.
    let has_text = row.has_purpose || row.verdict != Verdict::Approve;
    [if has_text { "\t" } else { " " }, &row.words()].concat()
}

fn json_in_text<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<BTreeMap<Key, String>>, D::Error> {
    serde_json::from_str(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}
