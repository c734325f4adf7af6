//! Whether decisions can be made, and the chores that go on while no request comes.

use crate::committer::overloaded;
use crate::{Role, Service, Token, lock};
use outlay::types::Digest;
use outlay::{Error, ledger::Ledger};
use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use tokio::sync::watch;

/// How often the chores are done.
const ROUND: Duration = Duration::from_millis(500);
/// Anybody may ask for a check, and each holds up commits, so there is this pause between two.
const PAUSE: Duration = Duration::from_millis(20);
/// A ledger that takes longer than this over a check is not ready.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(crate) struct Health {
    /// Locked while a check runs. It has the last one's start and result.
    last: Arc<tokio::sync::Mutex<Option<Checked>>>,
    /// What the log last said was wrong.
    reported: Mutex<Option<Error>>,
    /// The policy that the log last named.
    policy: Mutex<Option<Digest>>,
    /// Whether a changed policy waits for its counters, which each check fills a little further.
    is_filling: AtomicBool,
    interruptions: watch::Sender<Interruptions>,
}

type Checked = (Instant, Result<(), Error>);

/// Why calls that are under way must end.
#[derive(Default, PartialEq)]
struct Interruptions {
    everyone: Option<Error>,
    by_token: HashMap<Digest, Error>,
}

impl Health {
    /// Ends, with the reason, once this token's calls must.
    pub(crate) async fn interruption(&self, token: Digest) -> Error {
        let why = |all: &Interruptions| all.by_token.get(&token).or(all.everyone.as_ref()).cloned();
        let mut changes = self.interruptions.subscribe();
        let found = changes.wait_for(|all| why(all).is_some()).await.ok().and_then(|all| why(&all));
        found.unwrap_or_else(|| Error::unavailable("the server has stopped"))
    }

    pub(crate) fn interrupt_everyone(&self, why: Error) {
        self.interruptions.send_modify(|all| all.everyone = Some(why));
    }

    /// Logs the policy that the ledger now decides under, if it is another than before.
    pub(crate) fn note_policy(&self, ledger: &Ledger) {
        let Some(governor) = ledger.last_governor() else { return };
        let digest = governor.digest();
        if lock(&self.policy).replace(digest) != Some(digest) {
            tracing::info!(
                event = "policy",
                name = governor.name().as_str(),
                digest = digest.to_string()
            );
        }
    }

    fn report(&self, result: &Result<(), Error>) {
        let fault = result.as_ref().err();
        match (std::mem::replace(&mut *lock(&self.reported), fault.cloned()), fault) {
            (Some(_), None) => tracing::info!(event = "ready"),
            (before, Some(error)) if before.as_ref() != fault => {
                tracing::error!(
                    event = "not-ready",
                    code = error.code.to_string(),
                    message = error.message
                );
            }
            _ => {}
        }
    }
}

impl Service {
    /// Fails unless a decision could be made now. It also records whatever has become due.
    pub(crate) async fn check_health(&self) -> Result<(), Error> {
        let (asked, service) = (Instant::now(), self.clone());
        let check = async move {
            let mut last = service.0.health.last.clone().lock_owned().await;
            match &*last {
                Some((began, result)) if *began >= asked => return Ok(result.clone()),
                Some((began, _)) => tokio::time::sleep_until((*began + PAUSE).into()).await,
                None => {}
            }
            // The lock goes along, so that a ledger that hangs takes one thread and no more.
            let upkeep = move || {
                let began = Instant::now();
                let result = service.outlay().with_ledger(|ledger| {
                    let result = ledger.upkeep().inspect(|()| service.0.health.note_policy(ledger));
                    service.0.health.is_filling.store(ledger.is_filling(), Relaxed);
                    result
                });
                last.insert((began, result)).1.clone()
            };
            tokio::task::spawn_blocking(upkeep).await
        };
        let result = tokio::time::timeout(PATIENCE, check).await.ok().and_then(Result::ok);
        let result = result.unwrap_or_else(|| Err(overloaded("the ledger does not answer")));
        self.0.health.report(&result);
        result
    }

    /// Does the chores until the server has stopped.
    pub(crate) async fn keep_up(self) {
        loop {
            // A fault of the store is reported by the check.
            drop(tokio::join!(self.check_health(), self.look_over_tokens()));
            tokio::time::sleep(if self.0.health.is_filling.load(Relaxed) { PAUSE } else { ROUND })
                .await;
        }
    }

    /// Ends the calls of tokens that are no longer good, and sees whether agents must share the queue.
    async fn look_over_tokens(&self) -> Result<(), Error> {
        let busy = self.0.calls.holders();
        let read = move |ledger: &mut Ledger| {
            let checked = busy.iter().copied().zip(Token::check(ledger, &busy)?);
            let ended = checked.filter_map(|(digest, token)| Some((digest, token.err()?)));
            Ok((ended.collect::<HashMap<_, _>>(), has_several_agents(ledger)?))
        };
        let (ended, has_several_agents) = self.0.gate.run(read).await?;
        self.0
            .health
            .interruptions
            .send_if_modified(|all| std::mem::replace(&mut all.by_token, ended) != all.by_token);
        self.0.shares_reviews.store(has_several_agents, Relaxed);
        Ok(())
    }
}

pub(crate) fn has_several_agents(ledger: &mut Ledger) -> Result<bool, Error> {
    let (now, mut agents) = (ledger.now(), HashSet::new());
    Token::any(ledger, |token| {
        if token.role() == Role::Agent && token.check_at(now).is_ok() {
            agents.insert(token.name().clone());
        }
        agents.len() > 1
    })
}
