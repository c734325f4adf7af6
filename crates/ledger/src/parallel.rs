//! Checks entries against themselves, on every core.

use outlay_audit::{EntryError, Examined};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

const MAX_THREADS: usize = 8;
const LINES_AT_A_TIME: usize = 8;
/// Fewer lines than this are not worth a thread.
const LINES_FOR_A_THREAD: usize = 64;

static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS));

pub(super) type Examination<'a> = Result<Examined<'a>, EntryError>;

pub(super) fn one(line: &[u8]) -> Examination<'_> {
    let text = str::from_utf8(line).map_err(|_| EntryError::Malformed("it is not text".into()));
    text.and_then(Examined::new)
}

/// Gives the results in order. This thread does `first`, and then joins in.
pub(super) fn all<T>(lines: &[Vec<u8>], first: impl FnOnce() -> T) -> (Vec<Examination<'_>>, T) {
    let taken = AtomicUsize::new(0);
    let work = || {
        let next = || {
            let index = taken.fetch_add(1, Relaxed);
            let part = lines.chunks(LINES_AT_A_TIME).nth(index)?;
            Some((index, part.iter().map(|line| one(line)).collect::<Vec<_>>()))
        };
        std::iter::from_fn(next).collect::<Vec<_>>()
    };
    thread::scope(|scope| {
        let threads = (*CORES).min(lines.len() / LINES_FOR_A_THREAD);
        // Work that no thread could be started for is left to this one.
        let start = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
        let others: Vec<_> = (1..threads).filter_map(start).collect();
        let (value, mut parts) = (first(), work());
        for other in others {
            parts.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        parts.sort_unstable_by_key(|(index, _)| *index);
        (parts.into_iter().flat_map(|(_, part)| part).collect(), value)
    })
}
