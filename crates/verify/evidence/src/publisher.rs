//! Publishes in the background, for programs that run long.

use crate::{Anchor, Error, Notary};
use outlay_ledger::Ledger;
use std::{
    path::PathBuf,
    sync::mpsc::{self, RecvTimeoutError, Sender},
    thread::{self, JoinHandle},
    time::Duration,
};

/// Publishes at once, then regularly, and a last time when it is dropped.
#[derive(Debug)]
#[must_use = "publishing stops when this is dropped"]
pub struct Publisher {
    stop: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Publisher {
    /// `ledger` is a connection of its own, so that no decision waits for an anchor. `warn` hears
    /// of a failure when it begins or changes; the next round tries again.
    pub fn start(
        mut ledger: Ledger,
        keys_folder: PathBuf,
        anchor: Anchor,
        every: Duration,
        mut warn: impl FnMut(&Error) + Send + 'static,
    ) -> Result<Self, Error> {
        let mut last = None;
        let mut round = move || {
            if last == Some(ledger.head().map(|head| head.entries)) && matches!(last, Some(Ok(_))) {
                return;
            }
            let published = Notary::new(&mut ledger, &keys_folder).publish(&anchor);
            let result = Some(published.map(|checkpoint| checkpoint.head().size));
            if let Some(Err(error)) = result.as_ref().filter(|_| result != last) {
                warn(error);
            }
            last = result;
        };
        let (stop, stopped) = mpsc::channel();
        let run = move || {
            round();
            while stopped.recv_timeout(every) == Err(RecvTimeoutError::Timeout) {
                round();
            }
            round();
        };
        let thread = thread::Builder::new().name("anchors".into()).spawn(run);
        Ok(Self { stop, thread: Some(thread.map_err(Error::unavailable)?) })
    }
}

impl Drop for Publisher {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
