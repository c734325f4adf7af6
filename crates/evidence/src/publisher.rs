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
        anchors: Vec<Anchor>,
        every: Duration,
        mut warn: impl FnMut(&Anchor, &Error) + Send + 'static,
    ) -> Result<Self, Error> {
        let mut targets: Vec<Target> = anchors.into_iter().map(Target::new).collect();
        let mut round = move || {
            let size = ledger.head().ok().map(|head| head.entries);
            let mut notary = Notary::new(&mut ledger, &keys_folder);
            let is_behind = |target: &&mut Target| size.is_none() || target.published != size;
            for target in targets.iter_mut().filter(is_behind) {
                target.publish(&mut notary, &mut warn);
            }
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

struct Target {
    anchor: Anchor,
    published: Option<u64>,
    failure: Option<Error>,
}

impl Target {
    fn new(anchor: Anchor) -> Self {
        Self { anchor, published: None, failure: None }
    }

    fn publish(&mut self, notary: &mut Notary<'_>, warn: &mut impl FnMut(&Anchor, &Error)) {
        let result = notary.publish(&self.anchor);
        if let Err(error) = &result
            && self.failure.as_ref() != Some(error)
        {
            warn(&self.anchor, error);
        }
        self.published = result.as_ref().ok().map(|checkpoint| checkpoint.head().size);
        self.failure = result.err();
    }
}
