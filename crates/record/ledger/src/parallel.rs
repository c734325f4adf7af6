//! Spreads the reading of entries, which is most of any long pass, over the cores.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

const MAX_THREADS: usize = 8;
const ITEMS_AT_A_TIME: usize = 8;
/// Fewer items than this are not worth a thread.
const ITEMS_FOR_A_THREAD: usize = 128;

static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS));

/// Maps the items, and gives the results in order.
pub fn in_parallel<'a, T: Sync, U: Send>(
    items: &'a [T],
    map: impl Fn(&'a T) -> U + Sync,
) -> Vec<U> {
    beside(|| (), items, map).1
}

/// The same, while this thread does `first`. It then joins in.
pub(crate) fn beside<'a, T: Sync, U: Send, V>(
    first: impl FnOnce() -> V,
    items: &'a [T],
    map: impl Fn(&'a T) -> U + Sync,
) -> (V, Vec<U>) {
    let taken = AtomicUsize::new(0);
    let work = || {
        let next = || {
            let index = taken.fetch_add(1, Relaxed);
            let part = items.chunks(ITEMS_AT_A_TIME).nth(index)?;
            Some((index, part.iter().map(&map).collect::<Vec<_>>()))
        };
        std::iter::from_fn(next).collect::<Vec<_>>()
    };
    thread::scope(|scope| {
        let threads = (*CORES).min(items.len() / ITEMS_FOR_A_THREAD);
        // Work that no thread could be started for is left to this one.
        let start = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
        let others: Vec<_> = (1..threads).filter_map(start).collect();
        let (value, mut parts) = (first(), work());
        for other in others {
            parts.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        parts.sort_unstable_by_key(|(index, _)| *index);
        let mut results = Vec::with_capacity(items.len());
        parts.into_iter().for_each(|(_, part)| results.extend(part));
        (value, results)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_item_is_mapped_once_and_keeps_its_place() {
        for length in [0, 1, 255, 256, 5001] {
            let items: Vec<usize> = (0..length).collect();
            assert_eq!(super::in_parallel(&items, |item| *item), items);
        }
    }
}
