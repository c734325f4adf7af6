//! Reads a policy and its lists only once nobody seems to be writing them.

use super::stamp::{Stamp, Stamps};
use outlay_config::LoadedPolicy;
use outlay_core_types::Engine;
use outlay_ledger::Error;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

/// How long a file must have been left alone. It is longer than a tick of the file system's clock,
/// so that any later write gives the file another stamp.
const REST: Duration = Duration::from_millis(50);
/// The same for a file that has become shorter, as a half-written one has.
const REST_IF_SHORTER: Duration = Duration::from_secs(1);
const REST_IF_COARSE: Duration = Duration::from_secs(2);
/// How long a command waits for files that keep changing.
const PATIENCE: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(10);

/// The length of each file when it was last applied.
pub(super) type Lengths = BTreeMap<PathBuf, u64>;

/// Gives the policy, and the stamps that its files had before, while and after they were read.
pub(super) fn read(
    path: &Path,
    engines: &[Arc<dyn Engine>],
    lengths: &Lengths,
) -> Result<(LoadedPolicy, Stamps), Error> {
    let own = path.to_path_buf();
    let mut watched = Stamps::of(lengths.keys().chain([&own]));
    let mut patience = PATIENCE;
    loop {
        watched =
            await_rest(watched, lengths, &mut patience).ok_or_else(|| still_changing(path))?;
        let read_at = SystemTime::now();
        let loaded = LoadedPolicy::read(path, engines);
        let files = loaded.iter().flat_map(|policy| &policy.files);
        let stamps = Stamps::of(files.chain([&own]));
        // Which lists a policy names is known only now, so a new one must have been at rest already.
        let was_at_rest = |(path, stamp): (&PathBuf, &Option<Stamp>)| {
            watched.0.contains_key(path)
                || stamp.is_some_and(|stamp| age(&stamp, read_at) >= rest(&stamp, None))
        };
        if stamps.0.iter().all(was_at_rest) && watched.hold() {
            return Ok((loaded.map_err(crate::home::refused)?, stamps));
        }
        patience = patience.checked_sub(REST).ok_or_else(|| still_changing(path))?;
        watched = Stamps::of(watched.0.keys().chain(stamps.0.keys()));
    }
}

/// Waits until every file has been left alone for long enough. `None` if patience runs out first.
fn await_rest(mut stamps: Stamps, lengths: &Lengths, patience: &mut Duration) -> Option<Stamps> {
    let mut unchanged_since = Instant::now();
    loop {
        // A file's time may lie ahead of this machine's clock, so what has been watched counts too.
        let (now, watched_for) = (SystemTime::now(), unchanged_since.elapsed());
        let is_at_rest = |(path, stamp): (&PathBuf, &Option<Stamp>)| {
            stamp.is_none_or(|it| age(&it, now).max(watched_for) >= rest(&it, lengths.get(path)))
        };
        if stamps.0.iter().all(is_at_rest) {
            return Some(stamps);
        }
        *patience = patience.checked_sub(POLL)?;
        std::thread::sleep(POLL);
        if !stamps.hold() {
            stamps = Stamps::of(stamps.0.keys());
            unchanged_since = Instant::now();
        }
    }
}

fn rest(stamp: &Stamp, last_length: Option<&u64>) -> Duration {
    // A file that was renamed into place after its last write is whole, however short.
    let is_written_in_place = stamp.written == stamp.changed;
    if stamp.is_coarse() {
        REST_IF_COARSE
    } else if is_written_in_place && last_length.is_some_and(|&last| stamp.length < last) {
        REST_IF_SHORTER
    } else {
        REST
    }
}

fn age(stamp: &Stamp, now: SystemTime) -> Duration {
    now.duration_since(stamp.changed).unwrap_or_default()
}

fn still_changing(path: &Path) -> Error {
    let path = path.display();
    Error::invalid(format!("{path}, or a list that it names, is still being written: try again"))
}
