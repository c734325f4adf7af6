//! Applies `retention.erase_after` for as long as a server runs.

use outlay::{Error, Outlay};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

/// The pause when nothing is due, and the one between steps, in which decisions get their turn.
const IDLE: Duration = Duration::from_secs(60);
const BUSY: Duration = Duration::from_millis(50);

/// Dropping it waits for the step that is under way.
pub(super) struct Forgetting(Option<(Sender<()>, JoinHandle<()>)>);

impl Forgetting {
    pub(super) fn start(outlay: Outlay, warn: impl Fn(&Error) + Send + 'static) -> Self {
        let (stop, stopped) = mpsc::channel();
        let thread = thread::spawn(move || {
            let mut pause = Duration::ZERO;
            while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                let has_more = outlay.apply_retention().inspect_err(&warn).unwrap_or(false);
                pause = if has_more { BUSY } else { IDLE };
            }
        });
        Self(Some((stop, thread)))
    }
}

impl Drop for Forgetting {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            drop(thread.join());
        }
    }
}
