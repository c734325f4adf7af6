//! Serves any number of clients over streamable HTTP.

mod clients;
mod guard;
mod stream;

use crate::{
    Error, Proxy, headers, lock,
    message::{INITIALIZE, MAX_BYTES, Message},
    reply::{
        HEADER_MISMATCH, INTERNAL_ERROR, INVALID_REQUEST, PROGRESS_TOKEN, Reply, SUBSCRIPTION_KEY,
        Sink,
    },
    stop_signal,
};
use axum::{
    Router,
    body::{Body, to_bytes},
    extract::State,
    http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header},
    response::{IntoResponse, Response},
    routing::any,
};
use clients::{Client, Clients};
use outlay_core_types::Json;
use std::{
    net::TcpListener,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

struct Endpoint {
    clients: Clients,
    token: Option<String>,
    last_id: AtomicU64,
}

struct Refusal(StatusCode, Reply);

type Handled = Result<Response, Refusal>;

pub(crate) fn serve(
    proxy: Proxy,
    listener: TcpListener,
    token: Option<String>,
    ready: impl FnOnce(),
) -> Result<(), Error> {
    guard::check_address(listener.local_addr()?.ip(), token.as_deref())?;
    proxy.server.check()?;
    listener.set_nonblocking(true)?;
    let clients = Clients::new(proxy);
    let endpoint = Arc::new(Endpoint { clients, token, last_id: AtomicU64::new(0) });
    let router = Router::new().route("/mcp", any(handle)).with_state(endpoint.clone());
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        let listener = tokio::net::TcpListener::from_std(listener)?;
        let signal = stop_signal()?;
        ready();
        // A client's stream has no end to wait for, so a signal drops the listener.
        tokio::select! {
            () = outlay_http::listen::serve(listener, router, (), std::future::pending()) => {}
            () = signal => {}
        }
        Ok::<_, std::io::Error>(())
    });
    endpoint.clients.end_all();
    runtime.shutdown_timeout(Duration::from_secs(1));
    Ok(served?)
}

async fn handle(
    State(endpoint): State<Arc<Endpoint>>,
    method: Method,
    headers: HeaderMap,
    body: Body,
) -> Handled {
    guard::admit(&headers, endpoint.token.as_deref()).map_err(|(code, why)| refuse(code, why))?;
    match (method, session_id(&headers)) {
        (Method::POST, _) => post(endpoint, &headers, body).await,
        (Method::GET, Some(id)) => Ok(listen(endpoint.client(&id)?)),
        (Method::DELETE, Some(id)) => {
            endpoint.client(&id)?;
            blocking(move || endpoint.clients.end(&id)).await?;
            Ok(StatusCode::NO_CONTENT.into_response())
        }
        _ => Ok((StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, "POST")]).into_response()),
    }
}

async fn post(endpoint: Arc<Endpoint>, headers: &HeaderMap, body: Body) -> Handled {
    let kind = headers.get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    if !kind.is_some_and(|kind| kind.to_ascii_lowercase().starts_with("application/json")) {
        return Err(refuse(StatusCode::UNSUPPORTED_MEDIA_TYPE, "send application/json"));
    }
    let too_long = |_| refuse(StatusCode::PAYLOAD_TOO_LARGE, "a message is at most 64 MiB long");
    let body = to_bytes(body, MAX_BYTES).await.map_err(too_long)?;
    let message = Message::parse(&body).map_err(|why| Refusal(StatusCode::BAD_REQUEST, why))?;
    if let (Some(id), Some(_)) = (message.request_id().cloned(), message.version()) {
        check_mirrored(&message, &id, headers)?;
        return without_session(endpoint, message, id).await;
    }
    let is_request = message.request_id().is_some();
    let (new_id, session) = match session_id(headers) {
        Some(id) => (None, endpoint.client(&id)?.session),
        None if is_request && message.method() == Some(INITIALIZE) => {
            let (id, session) = blocking(move || endpoint.clients.begin()).await??;
            (HeaderValue::try_from(id).ok(), session)
        }
        None => return Err(refuse(StatusCode::BAD_REQUEST, "Mcp-Session-Id is missing")),
    };
    let (sink, stream) = stream::channel();
    blocking(move || session.client_sent(message, sink)).await?;
    if !is_request {
        return Ok(StatusCode::ACCEPTED.into_response());
    }
    let mut response = stream.respond(false).await;
    response.headers_mut().extend(new_id.map(|id| (HeaderName::from_static(headers::SESSION), id)));
    Ok(response)
}

/// Clients that share a connection may choose the same ids, so the server is given ours.
async fn without_session(endpoint: Arc<Endpoint>, mut message: Message, id: Json) -> Handled {
    let ours = Json::from(endpoint.last_id.fetch_add(1, Ordering::Relaxed) + 1);
    let token = message.meta("progressToken").cloned();
    message.set(&[], "id", ours.clone());
    if token.is_some() {
        message.set(&["params", "_meta"], "progressToken", ours.clone());
    }
    let (client, mut stream) = stream::channel();
    let sink: Sink = Arc::new(move |mut reply: Reply| {
        if reply.is_answer() {
            reply.replace(&["id"], &id);
            reply.replace(&["result", "_meta", SUBSCRIPTION_KEY], &id);
        } else {
            reply.replace(&["params", "_meta", SUBSCRIPTION_KEY], &id);
            token.iter().for_each(|token| reply.replace(&PROGRESS_TOKEN, token));
        }
        client(reply);
    });
    // The stream goes along, so that a client who leaves at any moment cancels its request.
    let stream = blocking(move || {
        let session = endpoint.clients.shared()?;
        session.client_sent(message, sink.clone());
        let cancel = Message::cancelling(&ours, "the client left");
        stream.on_leave(move || session.client_sent(cancel, sink));
        Ok::<_, Error>(stream)
    });
    Ok(stream.await??.respond(true).await)
}

fn listen(client: Client) -> Response {
    let (sink, mut stream) = stream::channel();
    let address = Arc::as_ptr(&sink).addr();
    lock(&client.outbox).attach(sink);
    stream.on_leave(move || lock(&client.outbox).detach(address));
    stream.events(None)
}

fn check_mirrored(message: &Message, id: &Json, headers: &HeaderMap) -> Result<(), Refusal> {
    // Clients repeat a task's id only if they know that extension.
    let is_optional = |name| name == "mcp-name" && message.param("taskId").is_some();
    for (name, value) in headers::mirrored(message) {
        let sent = headers.get_all(name).iter().map(|sent| headers::decode(sent.to_str().ok()?));
        match sent.collect::<Vec<_>>().as_slice() {
            [Some(sent)] if sent == value => {}
            [] if is_optional(name) => {}
            _ => {
                let why = format!("the header {name} does not match the body");
                return Err(Refusal(
                    StatusCode::BAD_REQUEST,
                    Reply::error(id, HEADER_MISMATCH, &why),
                ));
            }
        }
    }
    Ok(())
}

impl Endpoint {
    fn client(&self, id: &str) -> Result<Client, Refusal> {
        self.clients.find(id).ok_or_else(|| refuse(StatusCode::NOT_FOUND, "the session is over"))
    }
}

fn session_id(headers: &HeaderMap) -> Option<String> {
    headers.get(headers::SESSION).map(|id| id.to_str().unwrap_or_default().into())
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(Error::new)
}

fn refuse(status: StatusCode, why: &str) -> Refusal {
    Refusal(status, Reply::error(&Json::Null, INVALID_REQUEST, why))
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let reply = Reply::error(&Json::Null, INTERNAL_ERROR, &error.to_string());
        Self(StatusCode::SERVICE_UNAVAILABLE, reply)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = stream::json(self.0, &self.1);
        if self.0 == StatusCode::UNAUTHORIZED {
            response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
