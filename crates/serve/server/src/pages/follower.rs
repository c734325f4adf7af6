//! Keeps the pages' index at the end of the journal, on a connection of its own.

use crate::{Service, lock};
use outlay::{Error, Home, ledger::Ledger};
use outlay_report::Index;
use std::sync::Arc;
use std::time::{Duration, Instant};

const REST: Duration = Duration::from_millis(500);
const REST_AFTER_FAILURE: Duration = Duration::from_secs(10);
const WATCHED_FOR: Duration = Duration::from_secs(300);
/// While nobody is looking, a journal that grows by more entries a second than this is left for
/// later, so that deciding has the processor.
const CALM_RATE: u64 = 1000;
/// A long read would fill the connection's cache with pages that are never wanted again.
const STEPS_ON_A_CONNECTION: u32 = 4;
/// A backup leaves out the files that are named after the ledger, and this one needs no copy.
const INDEX_ENDING: &str = "db.index";

#[derive(Clone)]
pub(super) struct Follower {
    /// A fair lock, so that a question waits for one step at most.
    reader: Arc<tokio::sync::Mutex<Reader>>,
    last_asked: Arc<std::sync::Mutex<Option<Instant>>>,
}

struct Reader {
    home: Arc<Home>,
    ledger: Option<Ledger>,
    index: Option<Index>,
    steps_behind: u32,
    steps_checked: u32,
}

impl Follower {
    pub(super) fn new(home: Arc<Home>) -> Self {
        let reader = Reader { home, ledger: None, index: None, steps_behind: 0, steps_checked: 0 };
        Self { reader: Arc::new(reader.into()), last_asked: Arc::default() }
    }

    /// Follows until the server stops.
    pub(super) fn run(&self, service: &Service) {
        let (mut rest, mut last_head, mut last_error) = (REST, None, None);
        while service.pause(rest) {
            let error = self.round(service, &mut last_head).err();
            if let Some(error) = error.as_ref().filter(|_| error != last_error) {
                service.warn("pages", &error.message);
            }
            rest = if error.is_some() { REST_AFTER_FAILURE } else { REST };
            last_error = error;
        }
    }

    /// The answer, if the index is current, and how many entries it has read.
    pub(super) async fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(&Index, &mut Ledger) -> Result<T, Error> + Send + 'static,
    ) -> Result<(Option<T>, u64), Error> {
        *lock(&self.last_asked) = Some(Instant::now());
        let mut reader = self.reader.clone().lock_owned().await;
        let answer = move || {
            let (index, ledger) = reader.step()?;
            let is_current = index.is_current(ledger.now());
            Ok((is_current.then(|| question(index, ledger)).transpose()?, index.entries()))
        };
        tokio::task::spawn_blocking(answer).await.map_err(Error::unavailable)?
    }

    /// The same, where an index that is behind is an error.
    pub(super) async fn insist<T: Send + 'static>(
        &self,
        question: impl FnOnce(&Index, &mut Ledger) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let (answer, _) = self.ask(question).await?;
        answer.ok_or_else(|| Error::unavailable("the journal is still being read"))
    }

    /// Catches up, for as long as somebody is looking or the journal is calm.
    fn round(
        &self,
        service: &Service,
        last_head: &mut Option<(Instant, u64)>,
    ) -> Result<(), Error> {
        loop {
            let mut reader = self.reader.blocking_lock();
            let entries = reader.ledger()?.head()?.entries;
            let is_calm =
                last_head.replace((Instant::now(), entries)).is_some_and(|(at, before)| {
                    u128::from(entries.saturating_sub(before)) * 1000
                        <= at.elapsed().as_millis() * u128::from(CALM_RATE)
                });
            let is_watched = lock(&self.last_asked).is_some_and(|at| at.elapsed() < WATCHED_FOR);
            // An empty journal has no policy yet.
            if entries == 0 || !(is_calm || is_watched) {
                return Ok(());
            }
            reader.step()?;
            let is_whole = reader.steps_behind == 0 && reader.check_again()?;
            drop(reader);
            if is_whole || !service.pause(Duration::ZERO) {
                return Ok(());
            }
        }
    }
}

impl Reader {
    fn ledger(&mut self) -> Result<&mut Ledger, Error> {
        let ledger = self.ledger.take().map_or_else(|| self.home.connect(), Ok)?;
        Ok(self.ledger.insert(ledger))
    }

    fn step(&mut self) -> Result<(&mut Index, &mut Ledger), Error> {
        if self.steps_behind % STEPS_ON_A_CONNECTION == STEPS_ON_A_CONNECTION - 1 {
            self.ledger = None;
        }
        let ledger = self.ledger.take().map_or_else(|| self.home.connect(), Ok)?;
        let ledger = self.ledger.insert(ledger);
        let index = self.index.take().map_or_else(|| open_index(&self.home), Ok)?;
        let index = self.index.insert(index);
        self.steps_behind = if index.follow(ledger)? { 0 } else { self.steps_behind + 1 };
        Ok((index, ledger))
    }

    /// Gives whether all that an earlier run read has been checked.
    fn check_again(&mut self) -> Result<bool, Error> {
        let (Some(index), Some(ledger)) = (&mut self.index, &mut self.ledger) else {
            return Ok(true);
        };
        let is_done = index.check_again(ledger)?;
        self.steps_checked += u32::from(!is_done);
        if !is_done && self.steps_checked.is_multiple_of(STEPS_ON_A_CONNECTION) {
            self.ledger = None;
        }
        Ok(is_done)
    }
}

/// The pages work without the kept file, as they must for a second server on the same directory.
fn open_index(home: &Home) -> Result<Index, Error> {
    Index::kept(&home.ledger_path().with_extension(INDEX_ENDING)).or_else(|error| {
        let message = format!("{}; the totals are not kept for the next start", error.message);
        tracing::warn!(event = "pages", message);
        Index::new()
    })
}
