//! Room beyond the limit on connections, so that a full server can still hear who is calling.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};
use tokio::task::AbortHandle;

/// An extension of a request that came when every ordinary place was taken. Its connection serves
/// no other request, and is closed when a newer one needs its place, unless it is kept.
#[derive(Clone, Debug)]
pub struct Spare(Weak<()>);

/// Keeps a spare connection open for as long as it lives.
#[derive(Debug)]
pub struct Kept {
    _count: Option<Arc<()>>,
}

impl Spare {
    /// Call it once the caller is known to deserve the place.
    pub fn keep(&self) -> Kept {
        Kept { _count: self.0.upgrade() }
    }
}

/// The spare connections, the oldest first. Each has a count of those who keep it.
#[derive(Default)]
pub(super) struct Spares(VecDeque<(Arc<()>, AbortHandle)>);

impl Spares {
    /// Starts a connection's task, unless all of the `places` are kept.
    pub(super) fn start(&mut self, places: usize, spawn: impl FnOnce(Spare) -> AbortHandle) {
        self.0.retain(|(_, task)| !task.is_finished());
        if self.0.len() >= places {
            let unkept = self.0.iter().position(|(count, _)| Arc::strong_count(count) == 1);
            let Some((_, task)) = unkept.and_then(|oldest| self.0.remove(oldest)) else { return };
            task.abort();
        }
        let count = Arc::new(());
        let task = spawn(Spare(Arc::downgrade(&count)));
        self.0.push_back((count, task));
    }
}
