//! One request, from its token to its settlement.

use crate::{
    Caller, Gateway, Providers,
    client::{Client, Failure, read_whole},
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
use http_body::Body as _;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use outlay::{Error, gate::Gate};
use outlay_core_types::{Json, Labels, Name};
use outlay_pricing::{Api, Charge, Quote};
use std::{sync::Arc, time::Duration};
use tokio::{
    sync::oneshot,
    time::{Instant, sleep_until, timeout},
};

/// How long a caller has to send its request.
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(120);
/// While a call is priced, its body is there as it came and as it is rewritten, beside its parsed form.
const COPIES: usize = 2;

type Reply = oneshot::Sender<Result<Response, Refusal>>;

/// A request whose token is good and whose body has arrived.
struct Call {
    providers: Arc<Providers>,
    caller: Arc<dyn Caller>,
    client: Arc<Client>,
    head: Parts,
    target: String,
    body: Bytes,
}

pub(crate) async fn answer(
    gateway: Gateway,
    providers: Arc<Providers>,
    client: Arc<Client>,
    request: Request<Body>,
) -> Result<Response, Refusal> {
    let (mut head, body) = request.into_parts();
    let Some(caller) = head.extensions.remove::<Arc<dyn Caller>>() else {
        return Err(head.extensions.remove::<Error>().map_or_else(interrupted, Refusal::from));
    };
    caller.confirm().await?;
    let upload = timeout(UPLOAD_TIMEOUT, read_body(body, providers.max_request_bytes, &*caller));
    let body = upload.await.map_err(|_| not_arrived())??;
    let Route { billable, target } =
        Route::find(client.upstream.provider, &head.method, &head.uri)?;
    let call = Call { providers, caller, client, head, target, body };
    let Some(api) = billable else { return call.free().await };
    // A task of its own, so that a caller who hangs up can't stop it between hold and settlement.
    let (reply, response) = oneshot::channel();
    let running = gateway.running.subscribe();
    tokio::spawn(async move {
        match blocking(move || call.admit(api, &gateway.gate)).await {
            Ok((call, quote, hold)) => call.paid(&quote, hold, reply).await,
            Err(refusal) => drop(reply.send(Err(refusal))),
        }
        drop(running);
    });
    response.await.unwrap_or_else(|_| Err(interrupted()))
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

impl Call {
    async fn free(self) -> Result<Response, Refusal> {
        let exchange = async {
            let (head, body) = self.send().await.map_err(|failure| failure.refusal)?.into_parts();
            self.client.whole(&head, read_whole(body).await?)
        };
        self.end_after(self.providers.timeout).bound(exchange).await?
    }

    /// Prices the call and takes its hold. It blocks.
    fn admit(mut self, api: Api, gate: &Gate) -> Result<(Self, Quote, Hold), Refusal> {
        self.caller.use_memory(COPIES * self.body.len() + Json::footprint(&self.body))?;
        let mut quote =
            Quote::new(api, &self.body, &self.providers.prices, &self.client.upstream.terms)?;
        if let Some(body) = quote.take_rewritten_body() {
            self.body = body.into();
        }
        self.caller.use_memory(self.body.len())?;
        let mut request = quote.request();
        request.run = name_in(&self.head.headers, "x-outlay-run")?;
        request.intent = name_in(&self.head.headers, "x-outlay-intent")?;
        request.labels = labels_in(&self.head.headers)?;
        self.caller.sign(&mut request)?;
        request.check().map_err(|error| Refusal::invalid(error.to_string()))?;
        let hold = Hold::take(gate, request, self.body.len())?;
        Ok((self, quote, hold))
    }

    async fn paid(self, quote: &Quote, mut hold: Hold, reply: Reply) {
        let end = self.end_after(hold.limits.at_most(self.providers.timeout));
        let (started, client) = (self.start(quote, &end, &reply).await, self.client.clone());
        drop(self);
        drop(end.caller.use_memory(0));
        let (bill, result) = match started {
            Ok(answer) if is_stream(&answer) => {
                let (head, answer) = answer.into_parts();
                let (relay, body) = Relay::new(end.caller.clone());
                let mut response = client.answer(&head, body);
                label(&mut response, "x-outlay-id", &hold.id);
                label(&mut response, "x-accel-buffering", "no");
                drop(reply.send(Ok(response)));
                return relay.run(answer, client.upstream.provider, quote, hold, end).await;
            }
            Ok(answer) => {
                let (head, answer) = answer.into_parts();
                let body = end.bound(read_whole(answer)).await.flatten();
                let bill = quote.bill(head.status.as_u16(), body.as_deref().unwrap_or_default());
                (bill, body.and_then(|body| client.whole(&head, body)))
            }
            Err((charge, refusal)) => (charge.into(), Err(refusal)),
        };
        let charge = bill.charge;
        hold.close(bill).await;
        let result = result.map_err(|refusal| refusal.about(&hold.id)).map(|mut response| {
            label(&mut response, "x-outlay-id", &hold.id);
            if let Charge::Reported(cost) | Charge::Estimate(cost) = charge {
                label(&mut response, "x-outlay-cost", &cost.to_string());
            }
            response
        });
        drop(reply.send(result));
    }

    /// Sends the request, and gives the start of the answer.
    async fn start(
        &self,
        quote: &Quote,
        end: &End,
        reply: &Reply,
    ) -> Result<Response<Incoming>, (Charge, Refusal)> {
        if reply.is_closed() {
            return Err((Charge::Nothing, interrupted()));
        }
        match end.bound(self.send()).await {
            Ok(Ok(answer)) => Ok(answer),
            Ok(Err(failure)) if !failure.was_sent => Err((Charge::Nothing, failure.refusal)),
            Ok(Err(Failure { refusal, .. })) | Err(refusal) => Err((quote.unknown(), refusal)),
        }
    }

    async fn send(&self) -> Result<Response<Incoming>, Failure> {
        let Self { head, target, body, .. } = self;
        self.client.send(head.method.clone(), target, &head.headers, body.clone()).await
    }

    fn end_after(&self, time: Duration) -> End {
        End { deadline: Instant::now() + time, caller: self.caller.clone() }
    }
}

/// Memory is taken before the bytes come, so a server that has none left says so at once.
async fn read_body(mut body: Body, limit: usize, caller: &dyn Caller) -> Result<Bytes, Refusal> {
    let make_room = |length: usize| match length <= limit {
        true => Ok(caller.use_memory(length + COPIES * length)?),
        false => Err(Refusal::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            "too_large",
            format!("a request is at most {limit} bytes (`max_request_mb`)"),
        )),
    };
    let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    make_room(announced)?;
    let mut bytes = Vec::with_capacity(announced);
    while let Some(frame) = body.frame().await {
        let data = frame.map_err(|_| not_arrived())?.into_data().unwrap_or_default();
        if bytes.len() + data.len() > announced {
            make_room(bytes.len() + data.len())?;
        }
        bytes.extend_from_slice(&data);
    }
    Ok(bytes.into())
}

fn not_arrived() -> Refusal {
    Refusal::invalid("the request's body did not arrive")
}

/// Reads `x-outlay-labels: customer=acme, feature=search`. The header may be repeated.
fn labels_in(headers: &HeaderMap) -> Result<Labels, Refusal> {
    let invalid = |why: &str| Refusal::invalid(format!("x-outlay-labels: {why}"));
    let mut labels = Labels::new();
    for value in headers.get_all("x-outlay-labels") {
        let text = str::from_utf8(value.as_bytes()).map_err(|_| invalid("it is not UTF-8 text"))?;
        for pair in text.split(',').filter(|pair| !pair.trim().is_empty()) {
            let form = || invalid("write each label as in customer=acme, with commas between them");
            let (name, value) = pair.split_once('=').ok_or_else(form)?;
            if labels.insert(Name::new(name.trim()), Name::new(value.trim())).is_some() {
                return Err(invalid(&format!("{:?} is given twice", name.trim())));
            }
        }
    }
    Ok(labels)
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
