//! A server at a streamable HTTP endpoint.

use super::{Reached, Upstream};
use crate::{
    Error, headers,
    lines::Events,
    lock, log,
    message::{CANCELLED, INITIALIZE, MAX_BYTES, Message},
    reply::Reply,
    session::Session,
};
use outlay_core_types::Json;
use std::{
    collections::BTreeMap,
    io::BufReader,
    sync::{Arc, Mutex, Weak},
    thread,
    time::Duration,
};
use ureq::{
    Agent, Body,
    config::Config,
    http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Response, StatusCode, Uri},
};

const INITIALIZED: &str = "notifications/initialized";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// For what is sent in turn: the handshake, notifications and answers.
const IN_TURN_TIMEOUT: Duration = Duration::from_secs(60);
const GOODBYE_TIMEOUT: Duration = Duration::from_secs(3);
const RETRY: Duration = Duration::from_secs(1);
const MAX_RETRY: Duration = Duration::from_secs(30);
const MAX_FAILED_RETRIES: usize = 3;
const MAX_IDLE_AGENTS: usize = 8;

pub(super) struct Endpoint(Arc<Shared>);

struct Shared {
    url: Uri,
    headers: HeaderMap,
    config: Config,
    session: Weak<Session>,
    state: Mutex<State>,
    /// The client's `initialize`, with which a new session can be begun. It is locked while one is.
    greeting: Mutex<Option<Message>>,
}

#[derive(Default)]
struct State {
    /// What the handshake settled.
    headers: BTreeMap<&'static str, String>,
    /// Each open request has an agent to itself, since only a whole agent can be interrupted.
    open: BTreeMap<String, Exchange>,
    idle: Vec<Agent>,
    closed: bool,
}

struct Exchange {
    agent: Agent,
    is_stateless: bool,
}

type Lost = (Reached, String);

pub(super) fn connect(
    url: &str,
    headers: &[(String, String)],
    session: Weak<Session>,
) -> Result<Endpoint, Error> {
    let is_web = |url: &Uri| matches!(url.scheme_str(), Some("http" | "https"));
    let url = url.parse().ok().filter(is_web);
    let url = url.ok_or(Error::new("the server's address must start with http:// or https://"))?;
    let header = |(name, value): &(String, String)| {
        let pair = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
        pair.ok_or_else(|| Error::new(format!("the header {name:?} cannot be sent")))
    };
    let headers = headers.iter().map(header).collect::<Result<_, _>>()?;
    let config =
        outlay_http::config(&url, None).map_err(Error::new)?.timeout_connect(Some(CONNECT_TIMEOUT));
    let (config, state, greeting) = (config.build(), Mutex::default(), Mutex::default());
    Ok(Endpoint(Arc::new(Shared { url, headers, config, session, state, greeting })))
}

impl Upstream for Endpoint {
    fn send(&self, message: &Message, headers: Vec<(String, String)>) {
        let shared = self.0.clone();
        let Some(id) = message.request_id() else { return shared.notify(message) };
        let agent = shared.open(&id.to_string(), message.version().is_some());
        if message.method() == Some(INITIALIZE) {
            *lock(&shared.greeting) = Some(message.clone());
            return shared.finish(id, shared.shake_hands(&agent, message, id));
        }
        let (message, own_id) = (message.clone(), id.clone());
        let request = move || shared.request(&agent, &message, &own_id, headers);
        if let Err(error) = thread::Builder::new().spawn(request) {
            self.0.finish(id, Err((Reached::No, error.to_string())));
        }
    }

    fn close(&self) {
        let mut state = lock(&self.0.state);
        state.closed = true;
        std::mem::take(&mut state.open).into_values().for_each(|open| open.agent.shutdown());
        let has_session = state.headers.contains_key(headers::SESSION);
        drop(state);
        if has_session {
            let agent = outlay_http::agent(self.0.config.clone());
            // The server forgets an idle session in any case.
            drop(self.0.call(&agent, Method::DELETE, None, Vec::new(), Some(GOODBYE_TIMEOUT)));
        }
    }
}

impl Shared {
    fn open(&self, key: &str, is_stateless: bool) -> Agent {
        let mut state = lock(&self.state);
        let agent = state.idle.pop().unwrap_or_else(|| outlay_http::agent(self.config.clone()));
        state.open.insert(key.into(), Exchange { agent: agent.clone(), is_stateless });
        agent
    }

    fn is_open(&self, key: &str) -> bool {
        let state = lock(&self.state);
        !state.closed && state.open.contains_key(key)
    }

    /// Whether the exchange was still wanted.
    fn release(&self, key: &str) -> bool {
        let mut state = lock(&self.state);
        let Some(exchange) = state.open.remove(key) else { return false };
        if state.idle.len() < MAX_IDLE_AGENTS {
            state.idle.push(exchange.agent);
        }
        true
    }

    fn notify(self: Arc<Self>, message: &Message) {
        if let Some(id) = message.param("requestId").filter(|_| message.method() == Some(CANCELLED))
        {
            let (mut state, key) = (lock(&self.state), id.to_string());
            // Without a session, closing the stream is the cancellation.
            if state.open.get(&key).map_or(state.headers.is_empty(), |open| open.is_stateless) {
                return state.open.remove(&key).into_iter().for_each(|open| open.agent.shutdown());
            }
        }
        let agent = outlay_http::agent(self.config.clone());
        match self.call(&agent, Method::POST, Some(message), Vec::new(), Some(IN_TURN_TIMEOUT)) {
            Ok(response) if response.status().is_success() => {}
            Ok(response) => log(&format!("the server refused a message: {}", response.status())),
            Err((_, why)) => log(&format!("a message did not reach the server: {why}")),
        }
        if message.method() == Some(INITIALIZED) {
            lock(&self.state)
                .open
                .remove("")
                .into_iter()
                .for_each(|earlier| earlier.agent.shutdown());
            let agent = self.open("", false);
            // Without this stream the server only loses what it would have sent unasked.
            drop(
                thread::Builder::new().spawn(move || self.resume(&agent, None, Events::default())),
            );
        }
    }

    fn request(
        self: Arc<Self>,
        agent: &Agent,
        message: &Message,
        id: &Json,
        extra: Vec<(String, String)>,
    ) {
        let session = self.session_id().filter(|_| message.version().is_none());
        let post = || self.call(agent, Method::POST, Some(message), extra.clone(), None);
        let response = post().and_then(|response| match &session {
            // A server that has forgotten the session, as after a restart, has not acted on the request.
            Some(session) if response.status() == StatusCode::NOT_FOUND => {
                self.renew(session).and_then(|()| post())
            }
            _ => Ok(response),
        });
        self.finish(
            id,
            response.and_then(|response| self.read_answer(agent, message, id, response)),
        );
    }

    fn session_id(&self) -> Option<String> {
        lock(&self.state).headers.get(headers::SESSION).cloned()
    }

    /// Sends `initialize`, and keeps what it settles for all later requests.
    fn shake_hands(&self, agent: &Agent, greeting: &Message, id: &Json) -> Result<Reply, Lost> {
        let response =
            self.call(agent, Method::POST, Some(greeting), Vec::new(), Some(IN_TURN_TIMEOUT))?;
        let session_id = response.headers().get(headers::SESSION).cloned();
        let answer = self.read_answer(agent, greeting, id, response)?;
        let version = answer.get(&["result", "protocolVersion"]);
        let settled = [
            (headers::SESSION, session_id.as_ref().and_then(|id| id.to_str().ok())),
            (headers::VERSION, version.as_ref().and_then(Json::as_str)),
        ];
        if !answer.is_error() {
            let settled =
                settled.into_iter().filter_map(|(name, value)| Some((name, value?.into())));
            lock(&self.state).headers = settled.collect();
        }
        Ok(answer)
    }

    /// Begins a session in the place of one that has ended, unless another request just has.
    fn renew(self: &Arc<Self>, ended: &str) -> Result<(), Lost> {
        let failed = |why: &str| {
            (Reached::No, format!("it has ended the session, and began no other: {why}"))
        };
        let greeting = lock(&self.greeting);
        if self.session_id().as_deref() != Some(ended) {
            return Ok(());
        }
        let greeting = greeting.as_ref().and_then(|it| Some((it, it.request_id()?)));
        let (greeting, id) = greeting.ok_or_else(|| failed("the client never greeted it"))?;
        let agent = outlay_http::agent(self.config.clone());
        let answer = self.shake_hands(&agent, greeting, id).map_err(|(_, why)| failed(&why))?;
        if answer.is_error() {
            return Err(failed(answer.text()));
        }
        log("the server had ended the session, so a new one has begun");
        self.clone().notify(&Message::new(None, INITIALIZED, Json::Object(BTreeMap::new())));
        self.session.upgrade().inspect(|session| session.tools_may_have_changed());
        Ok(())
    }

    fn finish(&self, id: &Json, answer: Result<Reply, Lost>) {
        let was_wanted = self.release(&id.to_string());
        match (self.session.upgrade(), answer) {
            (Some(session), Ok(answer)) => session.answered(id, answer),
            (Some(session), Err((reached, why))) if was_wanted => session.lost(id, reached, &why),
            _ => {}
        }
    }

    fn read_answer(
        &self,
        agent: &Agent,
        message: &Message,
        id: &Json,
        response: Response<Body>,
    ) -> Result<Reply, Lost> {
        let (status, mut body) = (response.status(), response.into_body());
        if status.is_success() && body.mime_type() == Some("text/event-stream") {
            let mut events = Events::default();
            let answer = self.relay(body, Some(id), &mut events);
            let can_resume = events.last_id.is_some() && message.version().is_none();
            let answer =
                answer.or_else(|| can_resume.then(|| self.resume(agent, Some(id), events))?);
            return answer.ok_or((Reached::Perhaps, "its stream ended with no answer".into()));
        }
        let text = body.with_config().limit(MAX_BYTES as u64).read_to_string().unwrap_or_default();
        match Reply::parse(&text).filter(Reply::is_answer) {
            Some(answer) if status.is_success() || answer.is_rejection() => Ok(answer),
            _ => {
                let was_refused = status.is_redirection()
                    || (status.is_client_error() && status != StatusCode::REQUEST_TIMEOUT);
                let reached = if was_refused { Reached::No } else { Reached::Perhaps };
                Err((reached, format!("it answered HTTP {status} {text:.300}")))
            }
        }
    }

    /// Passes a stream's messages on, until the answer to `id` or the end.
    fn relay(&self, body: Body, id: Option<&Json>, events: &mut Events) -> Option<Reply> {
        let mut input = BufReader::new(body.into_reader());
        while let Ok(Some(data)) = events.next(&mut input) {
            match Reply::parse(&data) {
                Some(answer) if answer.is_answer() && id.is_some() => return Some(answer),
                Some(reply) => self.session.upgrade()?.server_sent(reply, id),
                None => log(&format!("the server sent something that is not MCP: {data:.200}")),
            }
        }
        None
    }

    /// Listens with GET: for the rest of a request's stream, or with no `id` for anything else.
    fn resume(&self, agent: &Agent, id: Option<&Json>, mut events: Events) -> Option<Reply> {
        let key = id.map(Json::to_string).unwrap_or_default();
        let (mut failures, mut pause) = (0, id.is_some());
        while failures < MAX_FAILED_RETRIES && self.is_open(&key) {
            if std::mem::replace(&mut pause, true) {
                thread::sleep(events.retry.unwrap_or(RETRY).clamp(RETRY / 20, MAX_RETRY));
            }
            let from = events.last_id.iter().map(|id| ("last-event-id".into(), id.clone()));
            match self.call(agent, Method::GET, None, from.collect(), None) {
                Ok(response) if response.status().is_client_error() => break,
                Ok(response) if response.body().mime_type() == Some("text/event-stream") => {
                    failures = 0;
                    if let Some(answer) = self.relay(response.into_body(), id, &mut events) {
                        return Some(answer);
                    }
                }
                _ => failures += 1,
            }
        }
        None
    }

    fn call(
        &self,
        agent: &Agent,
        method: Method,
        message: Option<&Message>,
        extra: Vec<(String, String)>,
        timeout: Option<Duration>,
    ) -> Result<Response<Body>, Lost> {
        let mut request = Request::builder().method(method).uri(&self.url);
        request.headers_mut().into_iter().for_each(|all| all.extend(self.headers.clone()));
        let protocol: Vec<_> = match message.filter(|message| message.version().is_some()) {
            Some(message) => {
                headers::mirrored(message).map(|(k, v)| (k, headers::encode(v))).collect()
            }
            None if message.and_then(Message::method) == Some(INITIALIZE) => Vec::new(),
            None => lock(&self.state).headers.clone().into_iter().collect(),
        };
        for (name, value) in protocol.into_iter().map(|(k, v)| (k.to_owned(), v)).chain(extra) {
            request = request.header(name, value);
        }
        let request = request.header("accept", "application/json, text/event-stream");
        match message {
            Some(message) => {
                let request = request.header("content-type", "application/json");
                run(agent, request.body(message.text()), timeout)
            }
            None => run(agent, request.body(()), timeout),
        }
    }
}

fn run(
    agent: &Agent,
    request: Result<Request<impl ureq::AsSendBody>, ureq::http::Error>,
    timeout: Option<Duration>,
) -> Result<Response<Body>, Lost> {
    let request = request.map_err(|error| (Reached::No, error.to_string()))?;
    agent.run(agent.configure_request(request).timeout_global(timeout).build()).map_err(|error| {
        let may_have_arrived = outlay_http::may_have_arrived(&error);
        (if may_have_arrived { Reached::Perhaps } else { Reached::No }, error.to_string())
    })
}
