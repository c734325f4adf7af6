//! OpenAI's protocol as Azure serves it: other URLs, and the key in another header.

use super::{Api, Demand, Progress, Protocol, Route, Wire, is_plain_name, openai::OpenAi};
use crate::{QuoteError, Terms, members::Members};
use outlay_core_types::Json;

pub(super) struct Azure;

impl Wire for Azure {
    fn name(&self) -> &'static str {
        "azure"
    }

    fn served(&self) -> &'static str {
        "/chat/completions, /responses and /embeddings, under /openai/v1 or /openai/deployments/NAME"
    }

    fn route(&self, method: &str, path: &str, query: &str) -> Option<Route> {
        if !query.is_empty() && !query.strip_prefix("api-version=").is_some_and(is_plain_name) {
            return None;
        }
        let under = |base: &str, rest: &str, deployment| {
            OpenAi::route_under(Protocol::AZURE, (method, base, rest, query), deployment)
        };
        let path = path.strip_prefix("/openai").unwrap_or(path);
        if let Some(rest) = path.strip_prefix("/deployments/") {
            let (name, rest) = rest.split_at_checked(rest.find('/')?)?;
            let name = Some(name).filter(|name| is_plain_name(name))?;
            return under(&format!("/openai/deployments/{name}"), rest, Some(name));
        }
        match path.strip_prefix("/v1") {
            Some(rest) => under("/openai/v1", rest, None),
            None => under("/openai", path, None),
        }
    }

    fn needless_suffixes(&self) -> &'static [&'static str] {
        &["/openai/v1", "/openai"]
    }

    fn key_header(&self, secret: &str) -> (&'static str, String) {
        ("api-key", secret.into())
    }

    fn error(&self, status: u16, code: &str, message: &str) -> Json {
        OpenAi.error(status, code, message)
    }

    fn demand(&self, api: &Api, body: &Json, terms: &Terms) -> Result<Demand, QuoteError> {
        OpenAi.demand(api, body, terms)
    }

    fn read_answer(&self, api: &Api, answer: &Members<'_>, progress: &mut Progress) {
        OpenAi.read_answer(api, answer, progress);
    }

    fn read_event(&self, api: &Api, event: &Members<'_>, progress: &mut Progress) {
        OpenAi.read_event(api, event, progress);
    }
}
