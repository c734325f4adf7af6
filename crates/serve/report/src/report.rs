//! The dashboard or one table at one instant, as a file.

use crate::shorten::shortened;
use crate::{Activity, Breakdown, Detail, Index, Keys, Page, Search, Span, Standing, WorstDay};
use crate::{csv, decision::Row, keys::Key};
use outlay::ledger::{Ledger, needs_archive};
use outlay::{Code, Error, Home, Json};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::collections::{BTreeMap, BTreeSet};

/// The search of an HTML report knows this much of the different words in an action's long texts.
const MAX_WORDS_BYTES: usize = 64 << 10;

/// Which report to make, or which piece of it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Report {
    /// The table to give as CSV. Without one it is the dashboard, as HTML.
    pub table: Option<Table>,
    /// The days that it covers.
    pub period: Span,
    /// What spend is grouped by.
    pub by: Keys,
    /// How many of the latest decisions the HTML lists.
    pub decisions: u16,
    /// The `next` of the piece before.
    pub before: Option<u64>,
}

/// What a CSV file lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Table {
    /// Every action.
    Decisions,
    /// Each envelope's fullest buckets.
    Budgets,
    /// Spend in groups.
    Spend,
}

/// A piece of a report's text.
#[derive(Debug, Serialize, Deserialize)]
pub struct Piece {
    /// None while a server is still reading its journal.
    pub text: Option<String>,
    /// What to ask for as `before`, if there is more.
    pub next: Option<u64>,
    /// How many entries have been read.
    pub entries: u64,
    /// Whether their chain is unbroken.
    pub valid: bool,
}

/// How the journal stands to each anchor that `outlay.yaml` names, or why that cannot be told.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Anchors {
    /// How each anchor compares with the journal.
    States(Json),
    /// Why the anchors could not be read.
    Unknown(String),
}

#[derive(Serialize)]
struct Embedded<'a> {
    standing: &'a Standing,
    activity: Activity,
    anchors: Option<&'a Anchors>,
    worst: WorstDay,
    /// By their keys, and the keys to open with.
    breakdowns: BTreeMap<String, Breakdown>,
    by: String,
    rows: Vec<Listed>,
}

#[derive(Serialize)]
struct Listed {
    #[serde(flatten)]
    row: Row,
    words: String,
    /// Its value of each key.
    values: BTreeMap<String, String>,
    /// None where its entries are damaged or archived.
    detail: Option<Box<RawValue>>,
}

impl Anchors {
    /// Asks each anchor, which can take many seconds.
    pub fn ask(home: &Home) -> Self {
        let states =
            home.anchor_states().and_then(|states| Json::encode(&states).map_err(Error::invalid));
        states.map_or_else(|error| Self::Unknown(error.message), Self::States)
    }
}

impl Index {
    /// Reads and checks every entry. `progress` is told how many have been read.
    pub fn whole(ledger: &mut Ledger, progress: &mut dyn FnMut(u64)) -> Result<Self, Error> {
        let mut index = Self::new()?;
        while !index.follow(ledger)? {
            progress(index.entries());
        }
        index.expire(&ledger.overdue()?)?;
        Ok(index)
    }
}

impl Report {
    /// The most decisions that the HTML lists.
    pub const MAX_DECISIONS: u16 = 20_000;

    /// Whether a file that begins so is a report, which a new one may replace.
    pub fn recognizes(start: &[u8]) -> bool {
        let start = String::from_utf8_lossy(start);
        start.starts_with(crate::html::START) || csv::is_ours(&start)
    }

    /// The piece that it asks for. Only the HTML shows `anchors`.
    pub fn piece(
        &self,
        index: &Index,
        ledger: &mut Ledger,
        anchors: Option<&Anchors>,
    ) -> Result<Piece, Error> {
        let (text, next) = match self.table {
            None => (self.html(index, ledger, anchors)?, None),
            Some(Table::Decisions) => {
                let found = index.csv(ledger, &self.search())?;
                (found.rows, found.next)
            }
            Some(Table::Budgets) => {
                (csv::budgets(&Standing::read(ledger, self.period, &Default::default())?), None)
            }
            Some(Table::Spend) => {
                (csv::spend(&self.by, &index.groups(self.period, &self.by, usize::MAX)?), None)
            }
        };
        Ok(Piece {
            text: Some(text),
            next,
            entries: index.entries(),
            valid: index.chain_is_valid(),
        })
    }

    fn search(&self) -> Search {
        Search { period: self.period, before: self.before, ..Search::default() }
    }

    /// The page. Its totals cover the whole span; its list has the latest decisions.
    fn html(
        &self,
        index: &Index,
        ledger: &mut Ledger,
        anchors: Option<&Anchors>,
    ) -> Result<String, Error> {
        let singles = index.summed_keys().into_iter().map(|key| Keys(vec![key]));
        let groupings =
            Vec::from_iter(singles.chain([self.by.clone()]).filter(|by| !by.0.is_empty()));
        let breakdown = |by: &Keys| Ok((by.to_string(), index.breakdown(self.period, by)?));
        let keys = groupings.iter().flat_map(|by| &by.0).collect();
        let standing = Standing::read(ledger, self.period, &index.peaks(self.period)?)?;
        let json = serde_json::to_string(&Embedded {
            standing: &standing,
            activity: index.activity(self.period)?,
            anchors,
            worst: WorstDay::read(ledger, None)?,
            breakdowns: groupings.iter().map(breakdown).collect::<Result<_, Error>>()?,
            by: self.by.to_string(),
            rows: self.rows(index, ledger, &keys)?,
        });
        let title = format!("Spending report: {}", standing.overview.policy);
        let budgets = csv::budget_rows(&standing);
        Ok(Page::report(&title, &json.map_err(Error::invalid)?, csv::BUDGETS, &budgets).html)
    }

    fn rows(
        &self,
        index: &Index,
        ledger: &mut Ledger,
        keys: &BTreeSet<&Key>,
    ) -> Result<Vec<Listed>, Error> {
        let wanted = usize::from(self.decisions.min(Self::MAX_DECISIONS));
        let (mut rows, mut search) = (Vec::new(), self.search());
        while rows.len() < wanted {
            let found = index.find(ledger, &search, wanted - rows.len())?;
            for mut row in found.rows {
                let detail = match Detail::read(ledger, &row.id) {
                    Err(error) if error.code != Code::Unavailable && !index.chain_is_valid() => {
                        None
                    }
                    Err(error) if needs_archive(&error) => None,
                    detail => Some(shortened(&detail?)?),
                };
                let values = keys.iter().map(|key| (key.to_string(), row.value_of(key)));
                let values = values.filter(|(_, value)| !value.is_empty()).collect();
                let words = different_words(&(row.words() + &row.sealed_words()));
                row.shorten();
                rows.push(Listed { row, words, values, detail });
            }
            search.before = found.next;
            if found.next.is_none() {
                break;
            }
        }
        Ok(rows)
    }
}

fn different_words(text: &str) -> String {
    let (mut seen, mut words) = (BTreeSet::new(), String::new());
    for word in text.split_whitespace() {
        if words.len() + word.len() < MAX_WORDS_BYTES && seen.insert(word) {
            words.extend([word, " "]);
        }
    }
    words
}
