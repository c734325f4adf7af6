//! Every connection of this process, all of which are closed before a fork.
//!
//! SQLite notes for each process which file locks it has, and shares the note between connections.
//! A child inherits the note and not the locks, so even a new connection there would write
//! unprotected once the parent had gone, and closing the old one could delete the log. So a fork
//! waits for the calls under way and closes everything, and both sides connect again when next
//! used. The gate is made of atomics, since a lock could be inherited held.

use crate::backend::Backend;
use outlay::Error;
use pyo3::prelude::*;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{process, thread, time::Duration};

const POLL: Duration = Duration::from_micros(200);
const NOBODY: u32 = 0;

/// Touched only with a [`Pass`], or by the thread that is forking.
static OPEN: Mutex<BTreeMap<u64, Arc<Backend>>> = Mutex::new(BTreeMap::new());
/// The process that may have put something in [`OPEN`].
static OWNER: AtomicU32 = AtomicU32::new(NOBODY);
/// The process that is about to fork.
static FORKING: AtomicU32 = AtomicU32::new(NOBODY);
static PASSES: AtomicUsize = AtomicUsize::new(0);

/// While one exists, the process does not fork.
pub(crate) struct Pass(());

impl Pass {
    pub(crate) fn wait() -> Result<Self, Error> {
        loop {
            if let Some(pass) = Self::now()? {
                return Ok(pass);
            }
            thread::sleep(POLL);
        }
    }

    pub(crate) fn with<T>(
        &self,
        key: u64,
        connect: impl FnOnce() -> Result<Backend, Error>,
        work: impl FnOnce(&Backend) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let known = open().get(&key).cloned();
        let backend = match known {
            Some(backend) => backend,
            None => {
                let fresh = Arc::new(connect()?);
                open().entry(key).or_insert_with(|| fresh.clone()).clone()
            }
        };
        work(&backend)
    }

    /// It never waits: the collector may call it from the thread that is forking, and a fork
    /// closes everything anyway.
    pub(crate) fn close(key: u64) {
        if let Ok(Some(_pass)) = Self::now() {
            let backend = open().remove(&key);
            drop(backend);
        }
    }

    fn now() -> Result<Option<Self>, Error> {
        if has_inherited() {
            return Err(Error::unavailable(
                "this process was forked without Python's fork hooks, and so has its parent's \
                 connections: make the first Governor after the fork",
            ));
        }
        PASSES.fetch_add(1, SeqCst);
        let (pass, this) = (Self(()), process::id());
        if FORKING.load(SeqCst) == this {
            return Ok(None);
        }
        OWNER.store(this, SeqCst);
        Ok(Some(pass))
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        PASSES.fetch_sub(1, SeqCst);
    }
}

#[pyfunction]
pub(crate) fn before_fork(py: Python<'_>) {
    if has_inherited() {
        return;
    }
    py.detach(|| {
        while FORKING.swap(process::id(), SeqCst) == process::id() {
            thread::sleep(POLL);
        }
        while PASSES.load(SeqCst) > 0 {
            thread::sleep(POLL);
        }
        open().clear();
        OWNER.store(NOBODY, SeqCst);
    });
}

#[pyfunction]
pub(crate) fn after_fork_in_parent() {
    FORKING.store(NOBODY, SeqCst);
}

/// A thread that was only trying the gate may have been counted, and does not exist here.
#[pyfunction]
pub(crate) fn after_fork_in_child() {
    PASSES.store(0, SeqCst);
    FORKING.store(NOBODY, SeqCst);
}

fn has_inherited() -> bool {
    ![NOBODY, process::id()].contains(&OWNER.load(SeqCst))
}

fn open() -> MutexGuard<'static, BTreeMap<u64, Arc<Backend>>> {
    OPEN.lock().unwrap_or_else(PoisonError::into_inner)
}
