//! The ledger as a token's holder may use it. Every route goes through here.

use crate::committer::{overloaded, uncertain};
use crate::health::{Health, has_several_agents};
use crate::shares::{Allowances, Shares};
use crate::wait::Waiters;
use crate::{Settings, Token, call::Call, lock, metrics::Metrics, pool::Pool, token, webhooks};
use outlay::types::{Digest, Duration};
use outlay::{Code, Command, Error, Home, Outcome, Outlay, State, ledger::Ledger};
use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, watch};
use tracing_appender::non_blocking::ErrorCounter;

const READERS: usize = 2;
const MAX_ADVISED: usize = 128;
const MAX_REMEMBERED_TOKENS: usize = 16_384;
/// So much of a body that is not refused is free of its token's allowance, so that ordinary work
/// never uses any.
const FREE_BYTES: usize = 4 << 10;
/// A refusal costs at least this much of it.
const REFUSAL_BYTES: usize = 512;

/// Checks tokens and runs commands, for every route. Clones are cheap.
#[derive(Clone)]
pub struct Service(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) home: Home,
    pub(crate) health: Health,
    pub(crate) metrics: Metrics,
    /// Has its own connection, so that a long listing keeps nobody from signing in.
    pub(crate) gate: Pool,
    pub(crate) stopping: watch::Sender<bool>,
    /// Each thread that the stop must wait for holds a receiver.
    pub(crate) threads: watch::Sender<()>,
    pub(crate) calls: Shares,
    pub(crate) queue: Shares,
    pub(crate) memory: Shares,
    pub(crate) waiters: Waiters,
    /// Whether several agents have tokens, so that none may fill the review queue.
    pub(crate) shares_reviews: AtomicBool,
    /// What a reload replaces: the settings, and the ledger's handle with its advisor.
    configured: Mutex<(Arc<Settings>, Outlay)>,
    journal: Allowances,
    readers: Pool,
    advised: Arc<Semaphore>,
    remembered: Mutex<HashMap<Digest, Arc<Token>>>,
    runtime: Handle,
}

impl Service {
    pub(crate) fn start(
        home: &Home,
        outlay: Outlay,
        settings: Arc<Settings>,
        lines_dropped: ErrorCounter,
        runtime: Handle,
    ) -> Result<Self, Error> {
        let service = Self(Arc::new(Shared {
            home: home.clone(),
            health: Health::default(),
            metrics: Metrics::new(lines_dropped),
            gate: Pool::open(home, 1, settings.timeout)?,
            readers: Pool::open(home, READERS, settings.timeout)?,
            stopping: watch::Sender::new(false),
            threads: watch::Sender::new(()),
            calls: Shares::default(),
            queue: Shares::default(),
            memory: Shares::default(),
            waiters: Waiters::default(),
            shares_reviews: outlay.with_ledger(has_several_agents)?.into(),
            journal: Allowances::default(),
            advised: Arc::new(Semaphore::new(MAX_ADVISED)),
            remembered: Mutex::default(),
            configured: Mutex::new((settings.clone(), outlay.clone())),
            runtime,
        }));
        let watcher = Arc::downgrade(&service.0);
        outlay.after_each_transaction(move |ledger, _, _| {
            watcher.upgrade().inspect(|shared| shared.health.note_policy(ledger));
        });
        service.put_in_force(settings, outlay).map(|()| service)
    }

    /// Goes on under other settings, and with another handle on the same ledger. After an error,
    /// nothing has changed.
    pub fn reconfigure(&self, settings: Settings, outlay: Outlay) -> Result<(), Error> {
        if settings.listen != self.settings().listen {
            return Err(Error::invalid("server.listen has changed, which needs a restart"));
        }
        let before = self.settings();
        self.put_in_force(Arc::new(settings.prepared()?), outlay).map(|()| before.retire())
    }

    fn put_in_force(&self, settings: Arc<Settings>, outlay: Outlay) -> Result<(), Error> {
        let couriers = webhooks::couriers(self, &settings)?;
        settings.log.put_in_force();
        *lock(&self.0.configured) = (settings, outlay);
        couriers.into_iter().for_each(|courier| self.background(|_| courier.run()));
        Ok(())
    }

    pub(crate) fn settings(&self) -> Arc<Settings> {
        lock(&self.0.configured).0.clone()
    }

    /// Runs `work` on a thread. It must end when [`Service::pause`] says so.
    pub(crate) fn background(&self, work: impl FnOnce(Self) + Send + 'static) {
        let (service, running) = (self.clone(), self.0.threads.subscribe());
        self.0.runtime.spawn_blocking(move || {
            work(service);
            drop(running);
        });
    }

    /// Checks that a token from earlier is still good.
    pub(crate) async fn confirm(&self, token: &Token) -> Result<(), Error> {
        self.look_up(token.digest()).await.map(drop)
    }

    /// Lends a connection that holds up no commit. It checks no token: that is the caller's to do.
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Ledger) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        self.0.readers.run(work).await
    }

    /// The ledger itself, with no check of any kind.
    pub(crate) fn outlay(&self) -> Outlay {
        lock(&self.0.configured).1.clone()
    }

    /// Writes a line of the log about something that went wrong.
    pub fn warn(&self, event: &str, message: &str) {
        tracing::warn!(event, message);
    }

    /// Begins a graceful stop, as SIGTERM does.
    pub fn stop(&self) {
        self.0.stopping.send_replace(true);
    }

    /// Ends when a stop begins. An endless response must end with it.
    pub(crate) async fn stopping(&self) {
        let _ = self.0.stopping.subscribe().wait_for(|&stopping| stopping).await;
    }

    /// Blocks for `time`. Gives `false`, at once, when a stop begins.
    pub(crate) fn pause(&self, time: std::time::Duration) -> bool {
        self.0
            .runtime
            .block_on(async { tokio::time::timeout(time, self.stopping()).await.is_err() })
    }

    /// The token with this secret, which may since have been revoked. It saves a read for a command,
    /// whose token is checked again before it runs.
    pub(crate) async fn recognize(&self, secret: &str) -> Result<Arc<Token>, Error> {
        let digest = token::digest_of(secret)?;
        let remembered = lock(&self.0.remembered).get(&digest).cloned();
        match remembered {
            Some(token) => Ok(token),
            None => self.look_up(digest).await,
        }
    }

    /// Runs a command that [`Token::admit`] has passed, and whose body had so many bytes.
    pub(crate) async fn run(
        &self,
        call: &Arc<Call>,
        command: Command,
        bytes: usize,
    ) -> Result<Outcome, Error> {
        let (token, writes) = (&call.token, !command.is_query());
        let is_decision = writes && matches!(command, Command::Authorize(_));
        // What is under way can always be closed, and an operator is never held back.
        let is_metered =
            token.role() == crate::Role::Agent && (is_decision || (writes && bytes > FREE_BYTES));
        let answer = if let Some(wait) = self.0.journal.wait(token.digest()).filter(|_| is_metered)
        {
            self.0.metrics.over_share("journal");
            return self.confirm(token).await.and(Err(journal_share_used(wait)));
        } else if matches!(command, Command::Apply(_))
            || (is_decision && self.outlay().has_advisor())
        {
            self.confirm(token).await?;
            self.run_apart(call.clone(), command).await
        } else if is_listing(&command) {
            self.confirm(token).await?;
            self.read(|ledger| ledger.execute(command)).await
        } else {
            self.commit(call.clone(), command).await
        };
        match &answer {
            Ok(Outcome::Action(action)) if writes && !action.repeat => {
                let cost = match action.state {
                    Some(State::Refused) => bytes.max(REFUSAL_BYTES),
                    _ => bytes.saturating_sub(FREE_BYTES),
                };
                if is_metered && cost > 0 {
                    self.0.journal.charge(
                        token.digest(),
                        cost,
                        self.settings().journal_bytes_an_hour,
                    );
                }
                if is_decision {
                    self.0.metrics.decision(action);
                }
            }
            Err(error) if error.code == Code::OverShare => self.0.metrics.over_share("reviews"),
            Err(error) if error.code == Code::Unauthenticated => self.forget(token.digest()),
            _ => {}
        }
        answer
    }

    /// A model or a new policy can take seconds, so each gets a thread and nobody waits behind it.
    async fn run_apart(&self, call: Arc<Call>, command: Command) -> Result<Outcome, Error> {
        let turn = (self.0.advised.clone().try_acquire_owned())
            .map_err(|_| overloaded("too many decisions are waiting for the advisor"))?;
        let (outlay, shares) =
            (self.outlay(), self.0.shares_reviews.load(std::sync::atomic::Ordering::Relaxed));
        let asked = tokio::task::spawn_blocking(move || {
            let _held = (turn, call);
            outlay.with_ledger(|ledger| ledger.share_reviews(shares));
            outlay.execute(command)
        });
        match tokio::time::timeout(self.settings().timeout, asked).await {
            Ok(Ok(answer)) => answer,
            _ => Err(uncertain()),
        }
    }

    async fn look_up(&self, digest: Digest) -> Result<Arc<Token>, Error> {
        let found = self.0.gate.run(move |ledger| Token::check(ledger, &[digest])).await?.pop();
        let token = found.unwrap_or_else(|| Err(token::unknown()));
        let token = Arc::new(token.inspect_err(|_| self.forget(digest))?);
        let mut remembered = lock(&self.0.remembered);
        if remembered.len() >= MAX_REMEMBERED_TOKENS {
            remembered.clear();
        }
        remembered.insert(digest, token.clone());
        Ok(token)
    }

    fn forget(&self, digest: Digest) {
        lock(&self.0.remembered).remove(&digest);
    }
}

impl std::fmt::Debug for Service {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Service").finish_non_exhaustive()
    }
}

fn journal_share_used(wait: std::time::Duration) -> Error {
    use outlay::ledger::{Clock, SystemClock};
    let why = "this token has written its share of the journal for now, in refused or large requests (server.journal_mb_per_hour)";
    let mut error = Error::new(Code::OverShare, why);
    let wait = Duration::from_micros(wait.as_micros().try_into().unwrap_or(i64::MAX));
    error.retry_at = Some(SystemClock.now().plus(wait));
    error
}

/// A query whose cost grows with the ledger. No agent has one.
fn is_listing(command: &Command) -> bool {
    command.is_query()
        && command.id().is_none()
        && !matches!(command, Command::Status(_) | Command::Authorize(_))
}
