//! A blocking client for `outlay serve`. It takes the same commands as a local ledger, and gives
//! the same outcomes and errors.
//!
//! ```no_run
//! use outlay_client::Client;
//! use outlay_protocol::Command;
//!
//! // The token comes from OUTLAY_TOKEN.
//! let client = Client::new("https://outlay.example.com", None)?;
//! let command: Command = r#"{"authorize": {"id": "a1", "amount": "0.25"}}"#.parse()?;
//! if client.execute(&command)?.into_action()?.proceed {
//!     client.execute(&Command::claim("a1"))?;
//! }
//! # Ok::<(), outlay_protocol::Error>(())
//! ```

#[doc(hidden)]
pub mod transport;

use outlay_protocol::{Authority, Code, Command, Error, Outcome};
use serde::Deserialize;
use std::{fmt, path::Path, time::Duration};
use ureq::http::{HeaderValue, Response, header::AUTHORIZATION};

#[doc(hidden)]
pub const TOKEN_VARIABLE: &str = "OUTLAY_TOKEN";
const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_ANSWER_BYTES: u64 = 256 << 20;

/// A server and a token. Clones share their connections, and any number of threads may use one.
///
/// Nothing is retried. After [`Code::Unavailable`] nothing has happened; after [`Code::Uncertain`],
/// repeat the command with the same id to learn what did.
#[derive(Clone)]
pub struct Client {
    url: String,
    authorization: HeaderValue,
    agent: ureq::Agent,
    timeout: Duration,
}

impl Client {
    /// Connects at the first command. Without `token`, it reads `OUTLAY_TOKEN`.
    /// `OUTLAY_CA_FILE` names a PEM file of authorities to trust in place of the public ones.
    pub fn new(url: &str, token: Option<&str>) -> Result<Self, Error> {
        let url = url.trim().trim_end_matches('/');
        let ca_file =
            std::env::var_os(outlay_http::CA_FILE_VARIABLE).filter(|path| !path.is_empty());
        let address = transport::address(url)?;
        if address.query().is_some()
            || address.authority().is_some_and(|a| a.as_str().contains('@'))
        {
            return Err(Error::invalid("a server's URL has no query, user name or password"));
        }
        let agent = transport::agent(&address, ca_file.as_deref().map(Path::new))?;
        Ok(Self { url: url.into(), authorization: bearer(token)?, agent, timeout: TIMEOUT })
    }

    /// Trusts only the certificate authorities in this PEM file.
    pub fn with_ca_file(self, path: impl AsRef<Path>) -> Result<Self, Error> {
        let agent = transport::agent(&transport::address(&self.url)?, Some(path.as_ref()))?;
        Ok(Self { agent, ..self })
    }

    /// How long one call may take. The default is a minute.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The server's address.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Runs one command. A refusal is an outcome, not an error.
    pub fn execute(&self, command: &Command) -> Result<Outcome, Error> {
        let request = self.agent.post(format!("{}/v1/{}", self.url, command.name()));
        let request = request.config().timeout_global(Some(self.timeout)).build();
        let request = request.header(AUTHORIZATION, &self.authorization);
        let sent = request.content_type("application/json").send(command.fields()?);
        let lost = if command.is_query() { Code::Unavailable } else { Code::Uncertain };
        Outcome::from_json(command.name(), &self.answer(sent, lost)?)
            .map_err(|error| Error::new(lost, format!("{}: {error}", self.url)))
    }

    /// Up to `limit` entries of the journal from `from_seq` on, with their numbers, just as they
    /// are stored. Only an empty list marks the end: long entries come fewer at a time.
    pub fn entries(&self, from_seq: u64, limit: usize) -> Result<Vec<(u64, String)>, Error> {
        #[derive(Deserialize)]
        struct Page {
            entries: Vec<Numbered>,
        }
        #[derive(Deserialize)]
        struct Numbered {
            seq: u64,
            entry: String,
        }
        let page: Page = self.get(&format!("v1/journal?from={from_seq}&limit={limit}"), &[])?;
        Ok(page.entries.into_iter().map(|line| (line.seq, line.entry)).collect())
    }

    /// How many entries the journal has.
    pub fn journal_length(&self) -> Result<u64, Error> {
        #[derive(Deserialize)]
        struct Page {
            length: u64,
        }
        self.get("v1/journal?limit=1", &[]).map(|page: Page| page.length)
    }

    /// Whose token this is.
    pub fn whoami(&self) -> Result<Identity, Error> {
        self.get("v1/whoami", &[])
    }

    /// Reads any route. `outlay report` asks the pages' own, which are not a stable interface.
    #[doc(hidden)]
    pub fn get<T: serde::de::DeserializeOwned>(
        &self,
        path: &str,
        query: &[(&str, String)],
    ) -> Result<T, Error> {
        let request = self.agent.get(format!("{}/{path}", self.url));
        let request = request.query_pairs(query.iter().map(|(name, value)| (name, value)));
        let request = request.config().timeout_global(Some(self.timeout)).build();
        let sent = request.header(AUTHORIZATION, &self.authorization).call();
        serde_json::from_str(&self.answer(sent, Code::Unavailable)?).map_err(|error| {
            Error::unavailable(format!("{} does not answer as outlay does: {error}", self.url))
        })
    }

    /// `lost` is the code for a request that may have arrived.
    fn answer(
        &self,
        sent: Result<Response<ureq::Body>, ureq::Error>,
        lost: Code,
    ) -> Result<String, Error> {
        #[derive(Deserialize)]
        struct Failure {
            error: Error,
        }
        let url = &self.url;
        let broken = |error: ureq::Error| match outlay_http::may_have_arrived(&error) {
            true => Error::new(lost, format!("no answer came from {url}: {error}")),
            false => Error::unavailable(format!("cannot reach {url}: {error}")),
        };
        let mut response = sent.map_err(broken)?;
        let status = response.status();
        let text = response.body_mut().with_config().limit(MAX_ANSWER_BYTES).read_to_string();
        let text = text.map_err(|error| {
            Error::new(lost, format!("the answer from {url} cannot be read: {error}"))
        })?;
        match serde_json::from_str::<Failure>(&text) {
            _ if status == 200 => Ok(text),
            Ok(failure) => Err(failure.error),
            Err(_) => Err(Error::new(
                if status.is_server_error() { lost } else { Code::Unavailable },
                format!("{url} answered {status}, and not as outlay does: check the URL"),
            )),
        }
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("url", &self.url).finish_non_exhaustive()
    }
}

/// What a server knows of a token.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Identity {
    /// The name of the token's holder.
    pub name: String,
    /// `agent`, `reviewer`, `auditor` or `admin`.
    pub role: String,
    /// Whether the token may free money that is held.
    pub may_release: bool,
}

fn bearer(token: Option<&str>) -> Result<HeaderValue, Error> {
    let token = token.map(String::from).or_else(|| std::env::var(TOKEN_VARIABLE).ok());
    let token = token.as_deref().unwrap_or_default().trim_start_matches('\u{feff}').trim();
    let refused = |why: &str| Error::new(Code::Unauthenticated, why);
    if token.is_empty() {
        return Err(refused("a server needs a token: pass one, or set OUTLAY_TOKEN"));
    }
    let mut value = HeaderValue::try_from(format!("Bearer {token}"))
        .map_err(|_| refused("the token has characters that no token has"))?;
    value.set_sensitive(true);
    Ok(value)
}

impl Authority for Client {
    fn execute(&self, command: Command) -> Result<Outcome, Error> {
        Self::execute(self, &command)
    }
}
