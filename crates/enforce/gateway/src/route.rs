//! The routes that are served. Any other is refused, since we can't tell what it costs.

use crate::refusal::Refusal;
use axum::http::{Method, StatusCode, Uri};
use outlay_core_types::Keyword;
use outlay_pricing::{Api, Provider};

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Route {
    /// `None` for a route that costs nothing.
    pub(crate) billable: Option<Api>,
    /// The path and query, from the provider's base URL.
    pub(crate) target: String,
}

/// Where a provider's SDK is pointed.
pub(crate) fn base(provider: Provider) -> &'static str {
    if provider == Provider::Anthropic { "/anthropic" } else { "/openai/v1" }
}

impl Route {
    pub(crate) fn find(provider: Provider, method: &Method, uri: &Uri) -> Result<Self, Refusal> {
        let path = uri.path().strip_prefix(base(provider)).unwrap_or("");
        let apis = || Api::ALL.iter().copied().filter(|api| api.provider() == provider);
        let billable = apis().find(|api| method == Method::POST && api.path() == path);
        if billable.is_none() && !is_free(provider, method, path) {
            let served: Vec<_> = apis().map(|api| [base(provider), api.path()].concat()).collect();
            let message = format!(
                "{method} {} is unpriced, so it is not served. For {}, the gateway takes POST on {}",
                uri.path(),
                provider.as_str(),
                served.join(", ")
            );
            return Err(Refusal::new(StatusCode::NOT_FOUND, "unpriced_route", message));
        }
        match uri.query() {
            None | Some("") => Ok(Self { billable, target: path.into() }),
            Some(query) if query == "beta=true" || method == Method::GET => {
                Ok(Self { billable, target: format!("{path}?{query}") })
            }
            Some(_) => Err(Refusal::invalid("this route takes no query")),
        }
    }
}

fn is_free(provider: Provider, method: &Method, path: &str) -> bool {
    let is_anthropic = provider == Provider::Anthropic;
    let is_model = |id: &str| {
        id.starts_with(|c: char| c.is_ascii_alphanumeric())
            && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:@".contains(c))
    };
    match path.strip_prefix(if is_anthropic { "/v1/models" } else { "/models" }) {
        Some(rest) => {
            method == Method::GET
                && (rest.is_empty() || rest.strip_prefix('/').is_some_and(is_model))
        }
        None => is_anthropic && method == Method::POST && path == "/v1/messages/count_tokens",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find(provider: Provider, line: &str) -> Option<(Option<Api>, String)> {
        let (method, uri) = line.split_once(' ').unwrap();
        let route = Route::find(provider, &method.parse().unwrap(), &uri.parse().unwrap());
        route.ok().map(|route| (route.billable, route.target))
    }

    #[test]
    fn known_routes_keep_their_path_and_query() {
        assert_eq!(
            find(Provider::Anthropic, "POST /anthropic/v1/messages?beta=true"),
            Some((Some(Api::Messages), "/v1/messages?beta=true".into()))
        );
        assert_eq!(
            find(Provider::OpenAi, "GET /openai/v1/models/m-4.1"),
            Some((None, "/models/m-4.1".into()))
        );
    }

    #[test]
    fn no_other_spelling_reaches_the_provider() {
        for line in [
            "GET /openai/v1/chat/completions",
            "POST /openai/v1/chat/completions/",
            "POST /openai/v1/chat/completions?model=dear",
            "POST /openai/chat/completions",
            "POST /openai/v1/v1/messages",
            "POST /openai/v1/responses/compact",
            "POST /openai/v1/models",
            "DELETE /openai/v1/models/m",
            "GET /openai/v1/models/..",
            "GET /openai/v1/models/m/../../files",
            "GET /openai/v1/models/m%2f..%2f..%2ffiles",
            "GET /openai/v1/modelsx",
        ] {
            assert_eq!(find(Provider::OpenAi, line), None, "{line}");
        }
    }
}
