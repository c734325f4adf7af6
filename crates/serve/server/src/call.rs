//! One request in flight: whose it is, and what it holds of the server.

use crate::committer::overloaded;
use crate::shares::Share;
use crate::{Role, Service, Token, lock, log, reply::Note, token::unauthenticated};
use axum::extract::{Request, State};
use axum::http::{Extensions, HeaderMap, header};
use axum::{middleware::Next, response::Response};
use outlay::{Code, Error};
use outlay_gateway::Caller;
use outlay_http::listen::{Kept, Spare};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::time::Instant;

/// Bodies that take no more than this are bounded by the number of calls, and need no share of memory.
const SMALL_BYTES: usize = 32 << 10;

/// A request whose token is known, although it may since have been revoked.
pub(crate) struct Call {
    pub(crate) token: Arc<Token>,
    service: Service,
    memory: Mutex<Share>,
    _place: Share,
    _connection: Option<Kept>,
}

/// Stands before every route. It gives the request its [`Call`], or the reason why it has none, and
/// counts and logs the answer. Each route refuses in its own form, and some need no token.
pub(crate) async fn attend(
    State(service): State<Service>,
    mut request: Request,
    next: Next,
) -> Response {
    let (method, uri, began) = (request.method().clone(), request.uri().clone(), Instant::now());
    let peer = request.extensions().get::<SocketAddr>().copied();
    let spare = request.extensions_mut().remove::<Spare>();
    let token = match secret_in(request.headers()) {
        Ok(secret) => service.recognize(secret).await,
        Err(error) => Err(error),
    };
    let call = token.clone().and_then(|token| Call::begin(&service, token, spare));
    let extensions = request.extensions_mut();
    match &call {
        Ok(call) => {
            extensions.insert(call.clone());
            extensions.insert::<Arc<dyn Caller>>(call.clone());
        }
        Err(error) => drop(extensions.insert(error.clone())),
    }
    let response = next.run(request).await;
    let command = response.extensions().get::<Note>().and_then(|note| note.command);
    service.0.metrics.request(command, response.status().as_u16(), began.elapsed());
    log::request(peer, token.ok().as_deref(), (&method, &uri), &response, began.elapsed());
    response
}

impl Call {
    /// An admin needs no place, so that no flood can keep one from freezing or revoking.
    fn begin(
        service: &Service,
        token: Arc<Token>,
        spare: Option<Spare>,
    ) -> Result<Arc<Self>, Error> {
        let shared = &service.0;
        let mut place = shared.calls.share_for(token.digest());
        if !place.resize(1, service.settings().calls(), spare.is_some())
            && token.role() != Role::Admin
        {
            shared.metrics.over_share("calls");
            return Err(overloaded("this token has its share of the calls under way"));
        }
        Ok(Arc::new(Self {
            memory: Mutex::new(shared.memory.share_for(token.digest())),
            service: service.clone(),
            token,
            _place: place,
            _connection: spare.as_ref().map(Spare::keep),
        }))
    }

    /// The call that [`attend`] has put in a request's extensions.
    pub(crate) fn of(extensions: &Extensions) -> Result<Arc<Self>, Error> {
        let refusal = || extensions.get::<Error>().cloned().unwrap_or_else(crate::token::unknown);
        extensions.get::<Arc<Self>>().cloned().ok_or_else(refusal)
    }
}

impl Caller for Call {
    fn confirm(&self) -> Pin<Box<dyn Future<Output = Result<(), Error>> + Send + '_>> {
        Box::pin(async {
            self.service.confirm(&self.token).await?;
            let why = format!("the role {} may not call models", self.token.role());
            self.token.may("authorize").then_some(()).ok_or(Error::new(Code::Forbidden, why))
        })
    }

    fn sign(&self, request: &mut outlay::Request) -> Result<(), Error> {
        request.agent = Some(self.token.name().clone());
        self.token.add_labels(request)
    }

    fn use_memory(&self, bytes: usize) -> Result<(), Error> {
        let (bytes, size) =
            (if bytes > SMALL_BYTES { bytes } else { 0 }, self.service.settings().memory());
        if lock(&self.memory).resize(bytes, size, false) {
            return Ok(());
        }
        self.service.0.metrics.over_share("memory");
        Err(match bytes > size.common {
            true => Error::invalid(format!(
                "the body would take {} MB of memory once it is read, and all bodies together may take {} (server.max_memory_mb)",
                bytes >> 20,
                size.common >> 20
            )),
            false => overloaded("too many large requests are under way"),
        })
    }

    fn interrupted(&self) -> Pin<Box<dyn Future<Output = Error> + Send + '_>> {
        Box::pin(self.service.0.health.interruption(self.token.digest()))
    }
}

/// The clients of Anthropic, Azure and Gemini each send their key in a header of its own.
fn secret_in(headers: &HeaderMap) -> Result<&str, Error> {
    let mut values = headers.get_all(header::AUTHORIZATION).iter();
    let only = values.next().filter(|_| values.next().is_none());
    let bearer = only.and_then(|value| value.to_str().ok()?.split_once(' '));
    let bearer = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    let api_key = || {
        ["x-api-key", "api-key", "x-goog-api-key"]
            .iter()
            .find_map(|name| headers.get(*name)?.to_str().ok())
    };
    bearer.map(|(_, secret)| secret.trim()).or_else(api_key).ok_or_else(|| {
        unauthenticated("send one outlay token, in the header `Authorization: Bearer <token>` or as the API key")
    })
}
