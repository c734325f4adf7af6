//! A few connections for reading, so that no reader holds up a commit.

use crate::{committer::overloaded, lock};
use outlay::{Code, Error, Home, ledger::Ledger};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::sync::Semaphore;

#[derive(Clone)]
pub(crate) struct Pool {
    home: Arc<Home>,
    idle: Arc<Mutex<Vec<Ledger>>>,
    turns: Arc<Semaphore>,
    timeout: Duration,
}

impl Pool {
    pub(crate) fn open(home: &Home, size: usize, timeout: Duration) -> Result<Self, Error> {
        let idle = (0..size).map(|_| home.connect()).collect::<Result<_, _>>()?;
        let (home, idle) = (Arc::new(home.clone()), Arc::new(Mutex::new(idle)));
        Ok(Self { home, idle, turns: Arc::new(Semaphore::new(size)), timeout })
    }

    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Ledger) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let pool = self.clone();
        let done = async move {
            let turn = pool.turns.clone().acquire_owned().await;
            let lend = move || {
                let idle = lock(&pool.idle).pop();
                // Only a panic loses a connection.
                let mut ledger = idle.map_or_else(|| pool.home.connect(), Ok)?;
                let result = work(&mut ledger);
                lock(&pool.idle).push(ledger);
                drop(turn);
                result
            };
            let panicked = |_| Err(Error::new(Code::Internal, "a read of the ledger panicked"));
            tokio::task::spawn_blocking(lend).await.unwrap_or_else(panicked)
        };
        let late = |_| Err(overloaded("the ledger could not be read in time"));
        tokio::time::timeout(self.timeout, done).await.unwrap_or_else(late)
    }
}
