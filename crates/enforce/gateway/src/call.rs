//! One request, from its token to its settlement.

use crate::{
    Shared,
    client::{Client, read_whole},
    hold::Hold,
    refusal::{Refusal, label},
    relay::Relay,
    route::Route,
};
use axum::{
    body::{Body, Bytes},
    http::{HeaderMap, Request, StatusCode, header, request::Parts},
    response::Response,
};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use outlay::{Code, Error};
use outlay_core_types::Name;
use outlay_pricing::{Api, Charge, Quote};
use std::{sync::Arc, time::Duration};
use tokio::{
    sync::oneshot,
    time::{Instant, timeout, timeout_at},
};

/// How long a caller has to send its request.
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(120);

type Reply = oneshot::Sender<Result<Response, Refusal>>;

/// A request whose token is good and whose body has arrived.
struct Call {
    shared: Arc<Shared>,
    client: Arc<Client>,
    head: Parts,
    target: String,
    body: Bytes,
}

pub(crate) async fn answer(
    shared: Arc<Shared>,
    client: Arc<Client>,
    request: Request<Body>,
) -> Result<Response, Refusal> {
    let (head, body) = request.into_parts();
    let agent = authenticate(&shared, &head.headers).await?;
    let body = read_body(body, shared.max_request_bytes).await?;
    let Route { billable, target } =
        Route::find(client.upstream.provider, &head.method, &head.uri)?;
    let call = Call { shared, client, head, target, body };
    let Some(api) = billable else { return call.free().await };
    // A task of its own, so that a caller who hangs up can't stop it between hold and settlement.
    let (reply, response) = oneshot::channel();
    let running = call.shared.running.subscribe();
    tokio::spawn(async move {
        match blocking(move || call.admit(api, agent)).await {
            Ok((call, quote, hold)) => call.paid(&quote, hold, reply).await,
            Err(refusal) => drop(reply.send(Err(refusal))),
        }
        drop(running);
    });
    response.await.unwrap_or_else(|_| Err(interrupted()))
}

impl Call {
    async fn free(self) -> Result<Response, Refusal> {
        let exchange = async {
            let sent =
                self.client.send(self.head.method, &self.target, &self.head.headers, self.body);
            let (head, body) = sent.await.map_err(|failure| failure.refusal)?.into_parts();
            self.client.whole(&head, read_whole(body).await?)
        };
        timeout(self.shared.timeout, exchange).await.unwrap_or_else(|_| Err(Refusal::timed_out()))
    }

    /// Prices the call and takes its hold. It blocks.
    fn admit(mut self, api: Api, agent: Name) -> Result<(Self, Quote, Hold), Refusal> {
        let mut quote =
            Quote::new(api, &self.body, &self.shared.prices, &self.client.upstream.terms)?;
        if let Some(body) = quote.take_rewritten_body() {
            self.body = body.into();
        }
        let mut request = quote.request();
        request.agent = Some(agent);
        request.run = name_in(&self.head.headers, "x-outlay-run")?;
        request.intent = name_in(&self.head.headers, "x-outlay-intent")?;
        request.check().map_err(|error| Refusal::invalid(error.to_string()))?;
        let hold = Hold::take(&self.shared.gate, request, self.body.len())?;
        Ok((self, quote, hold))
    }

    async fn paid(self, quote: &Quote, mut hold: Hold, reply: Reply) {
        let allowed = hold.limits.at_most(self.shared.timeout);
        let (charge, result) = match self.start(quote, allowed, &reply).await {
            Ok((answer, deadline)) if is_stream(&answer) => {
                let (head, answer) = answer.into_parts();
                let (relay, body) = Relay::new();
                let mut response = self.client.answer(&head, body);
                label(&mut response, "x-outlay-id", &hold.id);
                label(&mut response, "x-accel-buffering", "no");
                drop(reply.send(Ok(response)));
                let provider = self.client.upstream.provider;
                drop(self);
                return relay.run(answer, provider, quote, hold, deadline).await;
            }
            Ok((answer, deadline)) => {
                let (head, answer) = answer.into_parts();
                let body = timeout_at(deadline, read_whole(answer)).await;
                let body = body.unwrap_or_else(|_| Err(Refusal::timed_out()));
                let charge =
                    quote.charge(head.status.as_u16(), body.as_deref().unwrap_or_default());
                (charge, body.and_then(|body| self.client.whole(&head, body)))
            }
            Err((charge, refusal)) => (charge, Err(refusal)),
        };
        hold.close(charge).await;
        let result = result.map_err(|refusal| refusal.about(&hold.id)).map(|mut response| {
            label(&mut response, "x-outlay-id", &hold.id);
            if let Charge::Reported(cost) | Charge::Estimate(cost) = charge {
                label(&mut response, "x-outlay-cost", &cost.to_string());
            }
            response
        });
        drop(reply.send(result));
    }

    /// Sends the request. Gives the start of the answer, and the time by which it must end.
    async fn start(
        &self,
        quote: &Quote,
        allowed: Duration,
        reply: &Reply,
    ) -> Result<(Response<hyper::body::Incoming>, Instant), (Charge, Refusal)> {
        if reply.is_closed() {
            return Err((Charge::Nothing, interrupted()));
        }
        let deadline = Instant::now() + allowed;
        let sent = self.client.send(
            self.head.method.clone(),
            &self.target,
            &self.head.headers,
            self.body.clone(),
        );
        match timeout_at(deadline, sent).await {
            Ok(Ok(answer)) => Ok((answer, deadline)),
            Ok(Err(failure)) if failure.was_sent => Err((quote.unknown(), failure.refusal)),
            Ok(Err(failure)) => Err((Charge::Nothing, failure.refusal)),
            Err(_) => Err((quote.unknown(), Refusal::timed_out())),
        }
    }
}

async fn authenticate(shared: &Arc<Shared>, headers: &HeaderMap) -> Result<Name, Refusal> {
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let bearer = text("authorization").and_then(|value| value.split_once(' '));
    let bearer = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    let token = (bearer.map(|(_, token)| token.trim()).or(text("x-api-key")).map(str::to_owned))
        .ok_or_else(|| Error::new(Code::Unauthenticated, "give an outlay token as the API key"))?;
    let shared = Arc::clone(shared);
    blocking(move || Ok((shared.authenticate)(&token)?)).await
}

async fn read_body(body: Body, limit: usize) -> Result<Bytes, Refusal> {
    match timeout(UPLOAD_TIMEOUT, Limited::new(body, limit).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(Refusal::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            "too_large",
            format!("a request is at most {limit} bytes (`max_request_mb`)"),
        )),
        _ => Err(Refusal::invalid("the request's body did not arrive")),
    }
}

fn name_in(headers: &HeaderMap, header: &str) -> Result<Option<Name>, Refusal> {
    let text = headers.get(header).map(|value| str::from_utf8(value.as_bytes())).transpose();
    Ok(text.map_err(|_| Refusal::invalid(format!("{header} is not UTF-8 text")))?.map(Name::new))
}

fn is_stream<B>(answer: &Response<B>) -> bool {
    let kind = answer.headers().get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    answer.status().is_success()
        && kind.is_some_and(|kind| kind.to_ascii_lowercase().starts_with("text/event-stream"))
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|_| Err(interrupted()))
}

fn interrupted() -> Refusal {
    Refusal::unavailable("the call was interrupted")
}
