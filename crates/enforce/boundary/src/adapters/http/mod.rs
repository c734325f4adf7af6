//! Sends one JSON request with an idempotency key, and never sends it again.

mod wire;

use super::{only_args, touching};
use crate::{
    Adapter, Dispatch, Inquiry, Limit, Limits, Operation,
    operation::{arg, set_arg},
};
use outlay_core_types::{Action, Amount, Json, Request, Resource, Risk, agent::Failure};
use outlay_ledger::effects::{EffectState, Observation};
use std::time::Duration;
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Method, Uri};

const METHODS: [&str; 4] = ["POST", "PUT", "PATCH", "DELETE"];
const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_ANSWER_BYTES: u64 = 1_000_000;

/// Sends `args.body` to `args.path` under one base URL, by `args.method` (default `POST`).
///
/// The effect's digest is the `Idempotency-Key`. The receipt has the answer's `status` and `body`.
#[derive(Clone, Debug)]
pub struct Http {
    tool: String,
    base: String,
    headers: HeaderMap,
    lookup: Option<Lookup>,
    amount_at: Option<String>,
    counterparty_at: Option<String>,
    intent_at: Vec<String>,
}

#[derive(Clone, Debug)]
struct Lookup {
    path: String,
    patience: Duration,
}

impl Http {
    /// The name of this adapter in an operation's record.
    pub const KIND: &'static str = "http";

    /// `base` is an `http` or `https` URL with no credentials, query or fragment.
    pub fn new(tool: &str, base: &str) -> Result<Self, Failure> {
        let uri: Uri = base.parse().map_err(|error| format!("the base URL: {error}"))?;
        if !matches!(uri.scheme_str(), Some("http" | "https")) || base.contains(['@', '?', '#']) {
            return Err("the base URL is http or https, with no credentials or query".into());
        }
        Ok(Self {
            tool: tool.into(),
            base: base.trim_end_matches('/').into(),
            headers: HeaderMap::new(),
            lookup: None,
            amount_at: None,
            counterparty_at: None,
            intent_at: Vec::new(),
        })
    }

    /// The adapter that an operation was bound to, without its headers.
    pub fn of(operation: &Operation) -> Option<Self> {
        let destination =
            Some(operation.destination()).filter(|_| operation.adapter() == Self::KIND)?;
        let tool = operation.action().tool.as_deref()?;
        let http = Self::new(tool, destination.get("base")?.as_str()?).ok()?;
        let Some(path) = destination.get("lookup").and_then(Json::as_str) else {
            return Some(http);
        };
        let patience = destination.get("patience_seconds")?.as_number()?.to_u64()?;
        http.lookup(path, Duration::from_secs(patience)).ok()
    }

    /// The URL that requests go below.
    pub fn base(&self) -> &str {
        &self.base
    }

    /// A header for every request, such as a credential. It is never journalled or printed.
    pub fn header(mut self, name: &str, value: &str) -> Result<Self, Failure> {
        let name =
            HeaderName::try_from(name).map_err(|_| format!("{name:?} is no header's name"))?;
        let value = HeaderValue::try_from(value);
        let mut value = value.map_err(|_| format!("the value of {name} cannot be a header's"))?;
        value.set_sensitive(true);
        self.headers.insert(name, value);
        Ok(self)
    }

    /// Where to ask about an effect: a path with `{key}` in it, which answers `{"state": ...}`.
    ///
    /// A request may still be on its way, so `absent` is believed only once the attempt is older
    /// than `patience`. Make that longer than the destination can take.
    pub fn lookup(self, path: &str, patience: Duration) -> Result<Self, Failure> {
        if !path.contains("{key}") {
            return Err("the look-up path needs {key} in it".into());
        }
        self.url(&path.replace("{key}", "key"))?;
        Ok(Self { lookup: Some(Lookup { path: path.into(), patience }), ..self })
    }

    /// The dotted path in the body of the amount, in whole units. The request's must be the same.
    #[must_use]
    pub fn amount_at(self, path: &str) -> Self {
        Self { amount_at: Some(format!("body.{path}")), ..self }
    }

    /// The dotted path in the body of the counterparty. The request's must be the same.
    #[must_use]
    pub fn counterparty_at(self, path: &str) -> Self {
        Self { counterparty_at: Some(format!("body.{path}")), ..self }
    }

    /// The dotted paths in the body whose values together are the intent key.
    #[must_use]
    pub fn intent_at(self, paths: &[&str]) -> Self {
        Self { intent_at: paths.iter().map(|path| format!("body.{path}")).collect(), ..self }
    }

    /// A path that a server might read as leaving the base is refused, not tidied.
    fn url(&self, path: &str) -> Result<String, Failure> {
        let segments = path.split('?').next().unwrap_or_default().to_ascii_lowercase();
        let segments = segments.replace("%2e", ".").replace("%2f", "/").replace("%5c", "\\");
        let climbs = segments.split(['/', '\\', ';']).any(|segment| segment == "..");
        if climbs || path.contains('#') || !(path.is_empty() || path.starts_with('/')) {
            return Err(format!("the path {path:?} must start with / and hold no .. or #").into());
        }
        let url = format!("{}{path}", self.base);
        url.parse::<Uri>().map_err(|error| format!("the path {path:?}: {error}"))?;
        Ok(url)
    }

    fn call(&self, request: &Request) -> Result<(Method, String), Failure> {
        let text = |key, default| match arg(request, key) {
            Some(value) => value.as_str().ok_or_else(|| format!("args.{key} is text")),
            None => Ok(default),
        };
        let method = text("method", "POST")?.to_ascii_uppercase();
        if !METHODS.contains(&method.as_str()) {
            return Err(format!("args.method is one of {}", METHODS.join(", ")).into());
        }
        Ok((method.parse()?, self.url(text("path", "")?)?))
    }
}

impl Adapter for Http {
    fn kind(&self) -> &str {
        Self::KIND
    }

    fn tool(&self) -> &str {
        &self.tool
    }

    fn destination(&self) -> Json {
        let lookup = self.lookup.iter().flat_map(|Lookup { path, patience }| {
            [("lookup", path.as_str().into()), ("patience_seconds", patience.as_secs().into())]
        });
        Json::object(lookup.chain([("base", self.base.as_str().into())]))
    }

    fn describe(&self, mut request: Request) -> Result<Request, Failure> {
        only_args(&request, &["method", "path", "body"])?;
        let (method, url) = self.call(&request)?;
        let asked = Action::new(&request);
        if let Some(path) = &self.amount_at {
            let text = scalar(&asked, path)?;
            let amount: Amount = text.parse().map_err(|error| format!("args.{path}: {error}"))?;
            if asked.bad_amount.is_some() || asked.amount.is_some_and(|asked| asked != amount) {
                return Err(format!("args.{path} is {amount}, which is not the amount").into());
            }
            (request.amount, request.amount_atomic) = (Some(amount.to_string()), None);
        }
        if let Some(path) = &self.counterparty_at {
            let name = scalar(&asked, path)?;
            if asked
                .counterparty_key
                .as_ref()
                .is_some_and(|key| *key != *outlay_core_types::fold(&name))
            {
                return Err(
                    format!("args.{path} is {name:?}, which is not the counterparty").into()
                );
            }
            request = request.counterparty(&name);
        }
        self.intent_at.iter().try_for_each(|path| scalar(&asked, path).map(drop))?;
        set_arg(&mut request, "method", method.as_str().into());
        let risk = if method == Method::DELETE { Risk::Destructive } else { Risk::Write };
        Ok(touching(request, Resource::new("url", &url), risk))
    }

    fn intent_key(&self, operation: &Operation) -> Option<Json> {
        let values = self.intent_at.iter().filter_map(|path| scalar(operation.action(), path).ok());
        let values = values.map(|value| outlay_core_types::fold(&value));
        (!self.intent_at.is_empty()).then(|| Json::array(values))
    }

    /// The size bounds the body that is sent, and the part of the answer that is read.
    fn accept(&self, operation: &Operation, limits: &Limits) -> Result<(), Failure> {
        limits.only(&[Limit::Size, Limit::Time])?;
        limits.admit_bytes(body(operation).len())
    }

    fn dispatch(&self, dispatch: Dispatch<'_>) -> Observation {
        let (method, url) = match self.call(dispatch.operation().request()) {
            Ok(call) => call,
            Err(error) => return Observation::absent(error.to_string()),
        };
        let limits = dispatch.limits();
        let exchange = wire::Exchange {
            headers: &self.headers,
            timeout: limits.timeout.unwrap_or(TIMEOUT),
            max_answer_bytes: limits.max_bytes.unwrap_or(u64::MAX).min(MAX_ANSWER_BYTES),
        };
        exchange.send(method, &url, dispatch.effect(), &body(dispatch.operation()))
    }

    fn observe(&self, inquiry: &Inquiry<'_>) -> Observation {
        let Some(Lookup { path, patience }) = &self.lookup else {
            return Observation::unknown("the destination has no look-up path");
        };
        let url = format!("{}{}", self.base, path.replace("{key}", &inquiry.effect.to_string()));
        let exchange = wire::Exchange {
            headers: &self.headers,
            timeout: TIMEOUT,
            max_answer_bytes: MAX_ANSWER_BYTES,
        };
        match exchange.look_up(&url) {
            Ok(found) if found.state == EffectState::Absent && inquiry.age < *patience => {
                Observation::unknown("it has not arrived, but still may: ask again later")
            }
            Ok(found) => found,
            Err(error) => Observation::unknown(format!("the look-up failed: {error}")),
        }
    }
}

fn body(operation: &Operation) -> String {
    operation.action().arg("body").map(Json::to_string).unwrap_or_default()
}

fn scalar(action: &Action, path: &str) -> Result<String, Failure> {
    match action.arg(path) {
        Some(Json::String(text)) => Ok(text.clone()),
        Some(Json::Number(number)) => Ok(number.to_string()),
        _ => Err(format!("args.{path} must be there, as text or a number").into()),
    }
}
