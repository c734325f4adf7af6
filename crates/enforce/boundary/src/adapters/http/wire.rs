//! One HTTP exchange, and what its answer says about the effect.

use outlay_core_types::{Digest, Json, agent::Failure};
use outlay_ledger::effects::Observation;
use std::{io, time::Duration};
use ureq::{
    Body, Error,
    http::{HeaderMap, Method, Request, Response, header::CONTENT_TYPE, request::Builder},
};

pub(super) struct Exchange<'a> {
    pub(super) headers: &'a HeaderMap,
    pub(super) timeout: Duration,
    pub(super) max_answer_bytes: u64,
}

impl Exchange<'_> {
    pub(super) fn send(&self, method: Method, url: &str, key: Digest, body: &str) -> Observation {
        let request = Request::builder().method(method).uri(url);
        let request = request.header("Idempotency-Key", key.to_string());
        let mut answer = match self.run(request.header(CONTENT_TYPE, "application/json"), body) {
            Ok(answer) => answer,
            Err(error) if !outlay_http::may_have_arrived(&error) => {
                return Observation::absent(format!("nothing was sent: {error}"));
            }
            Err(error) => return Observation::unknown(format!("no answer came: {error}")),
        };
        let status = answer.status().as_u16();
        let detail = format!("the destination answered {}", answer.status());
        let observation = match status {
            // Accepted for later, done in part, timed out, or the same key is being worked on.
            202 | 207 | 408 | 409 | 499 => Observation::unknown(detail),
            200..=299 => Observation::applied(),
            400..=499 => Observation::absent(detail),
            _ => Observation::unknown(detail),
        };
        let body = ("body", self.read(&mut answer).unwrap_or_default());
        observation.receipt(Json::object([body, ("status", u64::from(status).into())]))
    }

    /// Only a stated `absent` is one: a bare 404 may be a wrong path.
    pub(super) fn look_up(&self, url: &str) -> Result<Observation, Failure> {
        let mut answer = self.run(Request::get(url), ())?;
        let (status, body) = (answer.status(), self.read(&mut answer)?);
        let state = body.get("state").filter(|_| matches!(status.as_u16(), 200 | 404));
        let state = state.and_then(Json::as_str);
        let state = state.ok_or_else(|| format!("the answer was {status}, with no state"))?;
        let mut found = Observation::new(state.parse()?);
        found.amount = match body.get("amount") {
            None | Some(Json::Null) => None,
            Some(Json::String(amount)) => Some(amount.parse()?),
            Some(_) => return Err("its amount must be a string, such as \"2.50\"".into()),
        };
        Ok(found.receipt(body))
    }

    /// A fresh connection and no redirects, so that nothing is ever sent twice or elsewhere.
    fn run(&self, request: Builder, body: impl ureq::AsSendBody) -> Result<Response<Body>, Error> {
        let mut request = request.body(body)?;
        request.headers_mut().extend(self.headers.clone());
        let config = outlay_http::config(request.uri(), None).map_err(Error::BadUri)?;
        outlay_http::agent(config.timeout_global(Some(self.timeout)).build()).run(request)
    }

    /// JSON where it is JSON, else text. The limit counts bytes after decompression.
    fn read(&self, answer: &mut Response<Body>) -> Result<Json, Failure> {
        use io::Read as _;
        let (mut bytes, most) = (Vec::new(), self.max_answer_bytes);
        if answer.body_mut().as_reader().take(most + 1).read_to_end(&mut bytes)? as u64 > most {
            return Err(format!("the answer is over {most} bytes").into());
        }
        let text = String::from_utf8_lossy(&bytes);
        let json =
            text.parse().ok().filter(|json: &Json| !json.is_deeper_than(Json::MAX_DEPTH / 2));
        Ok(json.unwrap_or_else(|| text.as_ref().into()))
    }
}
