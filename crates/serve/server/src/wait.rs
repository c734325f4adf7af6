//! `POST /v1/wait`: a `show` that holds its answer back while the action waits for a person.
//!
//! One task watches the ledger for all who wait, so they cost no thread and no place in the queue,
//! and an answer that another process records is noticed like any other.

use crate::committer::overloaded;
use crate::reply::{Failure, Note, json};
use crate::{Service, body, call::Call, lock, shares::Shares};
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use outlay::types::Name;
use outlay::{ActionOutcome, Command, Error, Outcome, ledger::Ledger};
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::sync::watch;

const MAX_SECONDS: u32 = 300;
const ROUND: Duration = Duration::from_millis(100);

/// Names an action, and how long to wait for its review.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Wait {
    /// The action's id.
    id: Name,
    /// The longest wait. After it, the action is given as it stands.
    #[serde(default = "usual_seconds")]
    #[schemars(range(max = MAX_SECONDS))]
    seconds: u32,
}

fn usual_seconds() -> u32 {
    30
}

/// Those who wait, and the actions that they wait for.
#[derive(Default)]
pub(crate) struct Waiters {
    /// Dropping an action's sender wakes everybody who waits for it.
    actions: Mutex<HashMap<Name, watch::Sender<()>>>,
    places: Shares,
}

pub(crate) async fn route(State(service): State<Service>, request: Request) -> Response {
    let mut note = Note::default();
    let (head, body) = request.into_parts();
    let answer = async {
        let call = Call::of(&head.extensions)?;
        service.confirm(&call.token).await?;
        let text = body::read(&call, body, &service.settings()).await?;
        let wait: Wait = serde_json::from_str(&text)
            .map_err(|error| Error::invalid(format!("wait: {error}")))?;
        if wait.seconds > MAX_SECONDS {
            return Err(Error::invalid(format!("seconds must be from 0 to {MAX_SECONDS}")).into());
        }
        let show = call.token.admit(Command::show(&wait.id))?;
        let outcome = service.wait(&call, show, &wait).await?;
        note.id = Some(wait.id);
        Ok::<_, Failure>(json(outcome.to_json()))
    };
    let mut response = answer.await.into_response();
    response.extensions_mut().insert(note);
    response
}

impl Service {
    async fn wait(&self, call: &Arc<Call>, show: Command, wait: &Wait) -> Result<Outcome, Error> {
        let (waiters, token) = (&self.0.waiters, call.token.digest());
        // It comes before the first look, so that no answer can fall between the two.
        let mut ended = lock(&waiters.actions).entry(wait.id.clone()).or_default().subscribe();
        let outcome = self.run(call, show.clone(), 0).await?;
        if wait.seconds == 0 || !is_pending(&outcome) {
            return Ok(outcome);
        }
        let mut place = waiters.places.share_for(token);
        if !place.resize(1, self.settings().waits(), false) {
            self.0.metrics.over_share("waits");
            return Err(overloaded("too many calls are waiting for reviews"));
        }
        tokio::select! {
            _ = ended.changed() => {}
            () = tokio::time::sleep(Duration::from_secs(wait.seconds.into())) => {}
            () = self.stopping() => {}
            why = self.0.health.interruption(token) => return Err(why),
        }
        // A read of its own, since hundreds that end together would overflow the queue. The first
        // look showed that the action is the caller's, which never changes.
        self.confirm(&call.token).await?;
        self.read(|ledger| ledger.execute(show)).await
    }

    /// Wakes those whose actions are no longer pending, until the server has stopped.
    pub(crate) async fn watch_reviews(self) {
        let mut seen = None;
        loop {
            tokio::time::sleep(ROUND).await;
            if !self.0.waiters.waited_for().is_empty() {
                let service = self.clone();
                // A fault of the store is reported by the check of health.
                seen = self.read(move |ledger| service.0.waiters.wake(ledger, seen)).await.ok();
            }
        }
    }
}

impl Waiters {
    /// Forgets the actions that nobody waits for any more, and gives the others.
    fn waited_for(&self) -> Vec<Name> {
        let mut actions = lock(&self.actions);
        actions.retain(|_, sender| !sender.is_closed());
        actions.keys().cloned().collect()
    }

    /// Looks at the actions if the journal has grown beyond `seen` entries, and gives its length.
    /// An expiry is an entry too, which the check of health records.
    fn wake(&self, ledger: &mut Ledger, seen: Option<u64>) -> Result<u64, Error> {
        let entries = ledger.head()?.entries;
        if seen == Some(entries) {
            return Ok(entries);
        }
        let ids = self.waited_for();
        let shows: Vec<_> = ids.iter().map(|id| Command::show(id)).collect();
        let mut result = Ok(entries);
        for (id, shown) in ids.iter().zip(ledger.execute_all(&shows)) {
            match shown {
                Ok(outcome) if is_pending(&outcome) => {}
                Ok(_) => drop(lock(&self.actions).remove(id)),
                Err(error) => result = Err(error),
            }
        }
        result
    }
}

fn is_pending(outcome: &Outcome) -> bool {
    outcome.as_action().is_some_and(ActionOutcome::is_pending)
}
