//! One request, from its token to its settlement.

use crate::{
    Caller, Gateway, Providers, Report, blocking,
    client::{Client, Failure, read_whole},
    hold::Hold,
    incoming,
    refusal::{Refusal, label},
    relay::Relay,
};
use axum::{
    body::{Body, Bytes},
    http::{self, header, request::Parts, response},
    response::Response,
};
use hyper::body::Incoming;
use outlay::ledger::{Clock, SystemClock};
use outlay::{Error, Request};
use outlay_core_types::Json;
use outlay_pricing::{Api, Bill, Charge, Prompt, Quote, Route};
use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};
use tokio::{
    sync::oneshot,
    time::{Instant, sleep_until},
};

pub(crate) type Reply = oneshot::Sender<Result<Response, Refusal>>;

/// A request whose token is good and whose body has arrived.
pub(crate) struct Call {
    pub(crate) gateway: Gateway,
    pub(crate) providers: Arc<Providers>,
    pub(crate) client: Arc<Client>,
    pub(crate) head: Parts,
    pub(crate) body: Bytes,
    caller: Arc<dyn Caller>,
    target: String,
}

/// A call with its price, and with who makes it.
pub(crate) struct Priced {
    pub(crate) call: Arc<outlay_pricing::Call>,
    identity: Request,
}

/// How the provider began to answer.
enum Started {
    Stream(Response<Incoming>),
    Whole(response::Parts, Result<Bytes, Refusal>),
}

pub(crate) async fn answer(
    gateway: Gateway,
    providers: Arc<Providers>,
    client: Arc<Client>,
    request: http::Request<Body>,
) -> Result<Response, Refusal> {
    let (began, (mut head, body)) = (SystemTime::now(), request.into_parts());
    let Some(caller) = head.extensions.remove::<Arc<dyn Caller>>() else {
        return Err(head
            .extensions
            .remove::<Error>()
            .map_or_else(Refusal::interrupted, Refusal::from));
    };
    caller.confirm().await?;
    let body = incoming::body(body, providers.max_request_bytes, &*caller).await?;
    let Route { api, target } = client.route(&head.method, &head.uri)?;
    let call = Call { gateway, providers, caller, client, head, target, body };
    let Some(api) = api else { return call.free().await };
    // A task of its own, so that a caller who hangs up can't stop it between hold and settlement.
    let (reply, response) = oneshot::channel();
    let running = call.gateway.0.running.subscribe();
    tokio::spawn(async move {
        let report = Report::new(&call.client.upstream.terms.name, api.tool, began);
        call.paid(api, report, reply).await;
        drop(running);
    });
    response.await.unwrap_or_else(|_| Err(Refusal::interrupted()))
}

/// When a call must end: at its deadline, or as soon as its caller is cut off.
pub(crate) struct End {
    deadline: Instant,
    caller: Arc<dyn Caller>,
}

impl End {
    pub(crate) async fn bound<T>(&self, work: impl Future<Output = T>) -> Result<T, Refusal> {
        tokio::select! {
            biased;
            why = self.caller.interrupted() => Err(why.into()),
            done = work => Ok(done),
            () = sleep_until(self.deadline) => Err(Refusal::timed_out()),
        }
    }
}

impl Priced {
    /// The action to authorize for a quote.
    pub(crate) fn request(&self, quote: &Quote) -> Request {
        made_by(&self.identity, quote.request())
    }
}

fn made_by(identity: &Request, mut request: Request) -> Request {
    request.agent.clone_from(&identity.agent);
    request.run.clone_from(&identity.run);
    request.intent.clone_from(&identity.intent);
    request.labels.clone_from(&identity.labels);
    request
}

impl Call {
    async fn free(self) -> Result<Response, Refusal> {
        let exchange = async {
            let answer = self.send(&self.target, self.body.clone()).await;
            let (head, body) = answer.map_err(|failure| failure.refusal)?.into_parts();
            self.client.whole(&head, read_whole(body).await?)
        };
        self.end_after(self.providers.timeout).bound(exchange).await?
    }

    async fn paid(self, api: Api, mut report: Report, mut reply: Reply) {
        let (gateway, client) = (self.gateway.clone(), self.client.clone());
        let (mut quote, mut hold) = match self.admit(api.clone(), &mut report, &mut reply).await {
            Ok(admitted) => admitted,
            Err(mut refusal) => {
                if refusal.is_unpriced()
                    && let Some(action) = self.action_without_amount(&api, &report)
                {
                    refusal = self.record_unpriced(action, refusal).await;
                }
                refusal.note_in(&mut report);
                gateway.0.watcher.ended(&report);
                return drop(reply.send(Err(refusal)));
            }
        };
        let end = self.end_after(hold.limits.at_most(self.providers.timeout));
        let started = self.start(&mut quote, &end, &reply).await;
        drop(self);
        drop(end.caller.use_memory(0));
        report.id = Some(hold.id.clone());
        report.lowered_to = quote.is_lowered().then(|| quote.cap());
        let (bill, result) = match started {
            Ok(Started::Stream(answer)) => {
                let (head, answer) = answer.into_parts();
                let (mut relay, body) = Relay::new(answer, end.caller.clone());
                let mut response = labelled(client.answer(&head, body), &report);
                label(&mut response, "x-accel-buffering", "no");
                drop(reply.send(Ok(response)));
                let (bill, last) = relay.run(&quote, &end, &mut report).await;
                // The caller sees the last event only now, so its next call finds the hold released.
                gateway.close(&mut hold, &quote, bill, report).await;
                let protocol = client.upstream.protocol;
                return relay
                    .finish(last.unwrap_or_else(|why| why.into_event(protocol).into()))
                    .await;
            }
            Ok(Started::Whole(head, body)) => {
                let bill = quote.bill(head.status.as_u16(), body.as_deref().unwrap_or_default());
                (bill, body.and_then(|body| client.whole(&head, body)))
            }
            Err((charge, refusal)) => (charge.into(), Err(refusal)),
        };
        let mut response = match result {
            Ok(response) if response.status().is_success() => response,
            Ok(response) => {
                report.result = Report::PROVIDER_ERROR;
                response
            }
            Err(refusal) => {
                refusal.note_in(&mut report);
                refusal.into_response(client.upstream.protocol)
            }
        };
        if bill.charge != Charge::Nothing {
            label(&mut response, "x-outlay-cost", &bill.charge.amount().to_string());
            // An SDK would send a failed call again, and each try would be charged.
            if !response.status().is_success() {
                label(&mut response, "x-should-retry", "false");
            }
        }
        let response = labelled(response, &report);
        gateway.close(&mut hold, &quote, bill, report).await;
        drop(reply.send(Ok(response)));
    }

    /// Who called which model, once the body has been read that far.
    fn action_without_amount(&self, api: &Api, report: &Report) -> Option<Request> {
        let identity = incoming::identity(&self.head.headers, &*self.caller).ok()?;
        let action = api.request(&self.client.upstream.terms.name, report.model.as_deref()?);
        Some(made_by(&identity, action))
    }

    /// Prices the call, and takes its hold.
    async fn admit(
        &self,
        api: Api,
        report: &mut Report,
        reply: &mut Reply,
    ) -> Result<(Quote, Hold), Refusal> {
        let parent = self.head.headers.get("traceparent").and_then(|value| value.to_str().ok());
        report.trace_parent = parent.map(Into::into);
        let identity = incoming::identity(&self.head.headers, &*self.caller)?;
        report.agent.clone_from(&identity.agent);
        report.run.clone_from(&identity.run);
        let (gateway, providers) = (self.gateway.clone(), self.providers.clone());
        let (client, caller, body) = (self.client.clone(), self.caller.clone(), self.body.clone());
        let (model, call) = blocking(move || {
            caller.use_memory(incoming::COPIES * body.len() + Json::footprint(&body))?;
            let (prompt, now) = (Prompt::parse(&api, &body)?, SystemClock.now());
            let call =
                outlay_pricing::Call::new(&prompt, &providers.prices, &client.upstream.terms, now);
            let call = call.map(|call| match providers.fitting {
                Some(_) => call.to_be_fitted(&prompt, &gateway.0.conversations),
                None => call,
            });
            Ok((prompt.model().to_owned(), call))
        })
        .await?;
        report.model = Some(model);
        self.caller.use_memory(incoming::COPIES * self.body.len())?;
        let priced = Priced { call: Arc::new(call?), identity };
        match self.providers.fitting {
            Some(fitting) => self.fit(&priced, fitting, reply).await,
            None => self.hold(&priced, Quote::new(&priced.call, None)?).await,
        }
    }

    /// Sends the request, and again without a field of ours if the provider refuses it for that.
    async fn start(
        &self,
        quote: &mut Quote,
        end: &End,
        reply: &Reply,
    ) -> Result<Started, (Charge, Refusal)> {
        loop {
            if reply.is_closed() {
                return Err((Charge::Nothing, Refusal::interrupted()));
            }
            let body = quote.rewritten(&self.body).map_err(|why| (Charge::Nothing, why.into()))?;
            let sent = self.send(&self.target, body.map_or_else(|| self.body.clone(), Into::into));
            let (head, answer) = match end.bound(sent).await {
                Ok(Ok(answer)) if is_stream(&answer) => return Ok(Started::Stream(answer)),
                Ok(Ok(answer)) => answer.into_parts(),
                Ok(Err(failure)) if !failure.was_sent => {
                    return Err((Charge::Nothing, failure.refusal));
                }
                Ok(Err(Failure { refusal, .. })) | Err(refusal) => {
                    return Err((quote.unknown(), refusal));
                }
            };
            let body = end.bound(read_whole(answer)).await.flatten();
            match body
                .as_ref()
                .ok()
                .and_then(|body| quote.amended_after(head.status.as_u16(), body))
            {
                Some(amended) => *quote = amended,
                None => return Ok(Started::Whole(head, body)),
            }
        }
    }

    pub(crate) async fn send(
        &self,
        target: &str,
        body: Bytes,
    ) -> Result<Response<Incoming>, Failure> {
        self.client.send(self.head.method.clone(), target, &self.head.headers, body).await
    }

    pub(crate) fn end_after(&self, time: Duration) -> End {
        End { deadline: Instant::now() + time, caller: self.caller.clone() }
    }
}

impl Gateway {
    /// Records the bill, and lets the calls that wait for room look again.
    async fn close(&self, hold: &mut Hold, quote: &Quote, bill: Bill, report: Report) {
        self.0.conversations.remember(quote, &bill);
        hold.close(&bill).await;
        self.0.turns.announce_room();
        self.0.watcher.ended(&Report { bill, ..report });
    }
}

fn labelled(mut response: Response, report: &Report) -> Response {
    report.id.as_ref().inspect(|id| label(&mut response, "x-outlay-id", id));
    report
        .lowered_to
        .inspect(|cap| label(&mut response, "x-outlay-max-output-tokens", &cap.to_string()));
    response
}

fn is_stream<B>(answer: &Response<B>) -> bool {
    let kind = answer.headers().get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    answer.status().is_success()
        && kind.is_some_and(|kind| kind.to_ascii_lowercase().starts_with("text/event-stream"))
}
