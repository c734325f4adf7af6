//! The dashboard at one instant, as a file.

use crate::shorten::shortened;
use crate::{Activity, Detail, Index, Page, Search, Span, Standing, csv, decision::Row};
use outlay::ledger::Ledger;
use outlay::{Code, Error, Home, Json};
use serde::Serialize;
use serde_json::value::RawValue;

/// A ledger whose whole journal has been read.
#[derive(Debug)]
pub struct Report {
    ledger: Ledger,
    standing: Standing,
    index: Index,
    span: Span,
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
    anchors: &'a Anchors,
    rows: Vec<Row>,
    /// One for each row; none where its entries are damaged.
    details: Vec<Option<Box<RawValue>>>,
}

impl Anchors {
    /// Asks each anchor, which can take many seconds.
    pub fn ask(home: &Home) -> Self {
        let states =
            home.anchor_states().and_then(|states| Json::encode(&states).map_err(Error::invalid));
        states.map_or_else(|error| Self::Unknown(error.message), Self::States)
    }
}

impl Report {
    /// Reads and checks every entry. `progress` is told how many have been read.
    pub fn read(
        mut ledger: Ledger,
        span: Span,
        progress: &mut dyn FnMut(u64),
    ) -> Result<Self, Error> {
        let mut index = Index::new()?;
        while !index.follow(&mut ledger)? {
            progress(index.entries());
        }
        index.expire(&ledger.overdue()?)?;
        Ok(Self { standing: Standing::read(&mut ledger, span)?, ledger, index, span })
    }

    /// Whether a file that begins so is a report, which a new one may replace.
    pub fn recognizes(start: &[u8]) -> bool {
        let unmarked = start.strip_prefix(csv::BOM.as_bytes()).unwrap_or(start);
        [crate::html::START, csv::DECISIONS, csv::BUDGETS]
            .iter()
            .any(|ours| unmarked.starts_with(ours.as_bytes()))
    }

    /// How many entries there are.
    pub fn entries(&self) -> u64 {
        self.index.entries()
    }

    /// Whether the journal's chain is unbroken.
    pub fn chain_is_valid(&self) -> bool {
        self.index.chain_is_valid()
    }

    /// The page. Its totals cover the whole span; its list has the latest `decisions`.
    pub fn html(&mut self, anchors: &Anchors, decisions: usize) -> Result<String, Error> {
        let (mut rows, mut search) = (Vec::new(), Search { days: self.span, ..Search::default() });
        while rows.len() < decisions {
            let mut found = self.index.find(&search, decisions - rows.len())?;
            found.rows.iter_mut().for_each(Row::shorten);
            rows.extend(found.rows);
            search.before = found.next;
            if found.next.is_none() {
                break;
            }
        }
        let detail = |row: &Row| match Detail::read(&mut self.ledger, &row.id) {
            Err(error) if error.code != Code::Unavailable && !self.index.chain_is_valid() => {
                Ok(None)
            }
            detail => detail.and_then(|detail| shortened(&detail)).map(Some),
        };
        let details = rows.iter().map(detail).collect::<Result<_, _>>()?;
        let (standing, activity) = (&self.standing, self.index.activity(self.span)?);
        let json = serde_json::to_string(&Embedded { standing, activity, anchors, rows, details });
        let title = format!("Spending report: {}", standing.overview.policy);
        let budgets = csv::budget_rows(&standing.overview);
        Ok(Page::report(&title, &json.map_err(Error::invalid)?, csv::BUDGETS, &budgets).html)
    }

    /// Every decision of the span as CSV, the newest first, in pieces.
    pub fn decisions_csv(&self) -> impl Iterator<Item = Result<String, Error>> {
        let mut search = Some(Search { days: self.span, ..Search::default() });
        std::iter::from_fn(move || {
            let asked = search.take()?;
            Some(self.index.csv(&asked).map(|found| {
                search = found.next.map(|next| Search { before: Some(next), ..asked });
                found.rows
            }))
        })
    }

    /// The budgets as CSV.
    pub fn budgets_csv(&self) -> String {
        csv::budgets(&self.standing.overview)
    }
}
