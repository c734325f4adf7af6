//! The ledger as a token's holder may use it. Every route goes through here.

use crate::committer::{Committer, overloaded, uncertain};
use crate::{Settings, Token, lock, log::Log, metrics::Metrics, pool::Pool, token};
use outlay::types::Digest;
use outlay::{Code, Command, Error, Home, Outcome, Outlay, ledger::Ledger};
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

const READERS: usize = 2;
const MAX_ADVISED: usize = 128;
const MAX_REMEMBERED_TOKENS: usize = 16_384;

/// Checks tokens and runs commands, for the server's own routes and for merged ones. Clones are cheap.
#[derive(Clone)]
pub struct Service(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) settings: Settings,
    pub(crate) log: Log,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) committer: Committer,
    /// Has its own connection, so that a long listing keeps nobody from signing in.
    pub(crate) gate: Pool,
    pub(crate) stopping: watch::Sender<bool>,
    /// Bytes of large bodies that may be in memory at once.
    pub(crate) memory: Arc<Semaphore>,
    outlay: Outlay,
    readers: Pool,
    advised: Arc<Semaphore>,
    remembered: Mutex<HashMap<Digest, Arc<Token>>>,
    runtime: Handle,
}

impl Service {
    pub(crate) fn start(
        home: &Home,
        outlay: Outlay,
        settings: Settings,
        runtime: Handle,
    ) -> Result<Self, Error> {
        let (metrics, timeout) = (Arc::new(Metrics::default()), settings.timeout);
        Ok(Self(Arc::new(Shared {
            log: Log::start(settings.log)?,
            committer: Committer::new(outlay.clone(), settings.max_queue, timeout, metrics.clone()),
            gate: Pool::open(home, 1, timeout)?,
            readers: Pool::open(home, READERS, timeout)?,
            stopping: watch::Sender::new(false),
            memory: Arc::new(Semaphore::new(crate::body::budget(settings.max_body_bytes))),
            advised: Arc::new(Semaphore::new(MAX_ADVISED)),
            remembered: Mutex::default(),
            metrics,
            outlay,
            settings,
            runtime,
        })))
    }

    /// The token with this secret, if the store says that it is good now.
    pub async fn authenticate(&self, secret: &str) -> Result<Arc<Token>, Error> {
        self.look_up(token::digest_of(secret)?).await
    }

    /// [`Service::authenticate`], for a thread that may block.
    pub fn authenticate_blocking(&self, secret: &str) -> Result<Arc<Token>, Error> {
        self.0.runtime.block_on(self.authenticate(secret))
    }

    /// Checks that a token from earlier is still good.
    pub(crate) async fn confirm(&self, token: &Token) -> Result<(), Error> {
        self.look_up(token.digest()).await.map(drop)
    }

    /// Lends a connection that holds up no commit. It checks no token: that is the caller's to do.
    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Ledger) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        self.0.readers.run(work).await
    }

    /// The ledger itself, with no check of any kind.
    pub fn outlay(&self) -> &Outlay {
        &self.0.outlay
    }

    /// Whether browsers reach the server over HTTPS, by its own TLS or through a proxy.
    pub(crate) fn is_secure(&self) -> bool {
        let Settings { tls, public_url, .. } = &self.0.settings;
        tls.is_some() || public_url.as_ref().is_some_and(|url| url.starts_with("https://"))
    }

    /// Writes a line of the log about something that went wrong.
    pub fn warn(&self, event: &str, message: &str) {
        self.0.log.warn(event, serde_json::json!({ "message": message }));
    }

    /// Begins a graceful stop, as SIGTERM does.
    pub fn stop(&self) {
        self.0.stopping.send_replace(true);
    }

    /// Ends when a stop begins. An endless response must end with it.
    pub async fn stopping(&self) {
        let _ = self.0.stopping.subscribe().wait_for(|&stopping| stopping).await;
    }

    /// Blocks for `time`. Gives `false`, at once, when a stop begins.
    pub fn pause(&self, time: std::time::Duration) -> bool {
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

    /// Runs a command that [`Token::admit`] has passed.
    pub(crate) async fn run(
        &self,
        token: &Arc<Token>,
        command: Command,
        memory: Option<OwnedSemaphorePermit>,
    ) -> Result<Outcome, Error> {
        let is_decision = matches!(&command, Command::Authorize(request) if !request.dry_run);
        let answer = if is_decision && self.0.outlay.has_advisor() {
            self.confirm(token).await?;
            self.run_advised(command, memory).await
        } else if is_listing(&command) {
            self.confirm(token).await?;
            self.read(|ledger| ledger.execute(command)).await
        } else {
            self.0.committer.run(token.clone(), command, memory).await
        };
        match &answer {
            Ok(Outcome::Action(action)) if is_decision && !action.repeat => {
                self.0.metrics.decision(action);
            }
            Err(error) if error.code == Code::Unauthenticated => self.forget(token.digest()),
            _ => {}
        }
        answer
    }

    /// A model can take seconds, so it is asked on a thread of its own and nobody waits behind it.
    async fn run_advised(
        &self,
        command: Command,
        memory: Option<OwnedSemaphorePermit>,
    ) -> Result<Outcome, Error> {
        let turn = (self.0.advised.clone().try_acquire_owned())
            .map_err(|_| overloaded("too many decisions are waiting for the advisor"))?;
        let outlay = self.0.outlay.clone();
        let asked = tokio::task::spawn_blocking(move || {
            let _held = (turn, memory);
            outlay.execute(command)
        });
        match tokio::time::timeout(self.0.settings.timeout, asked).await {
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

/// A query whose cost grows with the ledger. No agent has one.
fn is_listing(command: &Command) -> bool {
    command.is_query()
        && command.id().is_none()
        && !matches!(command, Command::Status(_) | Command::Authorize(_))
}
