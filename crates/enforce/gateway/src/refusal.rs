//! The gateway's own errors, in each provider's shape.

use axum::{
    http::{HeaderValue, StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use outlay::{Code, Error};
use outlay_core_types::{Json, Name};
use outlay_pricing::{Provider, QuoteError};

#[derive(Clone, Debug)]
pub(crate) struct Refusal {
    status: StatusCode,
    code: &'static str,
    message: String,
    /// The action in the journal, if it came that far.
    id: Option<Name>,
}

impl Refusal {
    pub(crate) fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into(), id: None }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid_request", message)
    }

    pub(crate) fn unavailable(message: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", message)
    }

    /// The provider failed us.
    pub(crate) fn upstream(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_GATEWAY, "upstream_failed", message)
    }

    pub(crate) fn timed_out() -> Self {
        Self::new(
            StatusCode::GATEWAY_TIMEOUT,
            "upstream_timeout",
            "the provider did not finish in time",
        )
    }

    pub(crate) fn about(self, id: &Name) -> Self {
        Self { id: Some(id.clone()), ..self }
    }

    pub(crate) fn into_response(self, provider: Provider) -> Response {
        let json = [(CONTENT_TYPE, "application/json")];
        let mut response = (self.status, json, self.body(provider).to_string()).into_response();
        if self.status.is_client_error() && self.status != StatusCode::TOO_MANY_REQUESTS {
            response.headers_mut().insert("x-should-retry", HeaderValue::from_static("false"));
        }
        if self.status == StatusCode::SERVICE_UNAVAILABLE {
            label(&mut response, "retry-after", "1");
        }
        if let Some(id) = &self.id {
            label(&mut response, "x-outlay-id", id);
        }
        response
    }

    /// For a stream whose status has been sent. Both SDKs raise on this event.
    pub(crate) fn into_event(self, provider: Provider) -> String {
        format!("event: error\ndata: {}\n\n", self.body(provider))
    }

    fn body(&self, provider: Provider) -> Json {
        let error = |kind: &str, extra: Option<(&str, Json)>| {
            let message = format!("outlay: {}", self.message);
            let members =
                [("type", kind.into()), ("code", self.code.into()), ("message", message.into())];
            Json::object(members.into_iter().chain(extra))
        };
        let (openai, anthropic) = match self.status.as_u16() {
            401 => ("invalid_request_error", "authentication_error"),
            402 => ("insufficient_quota", "billing_error"),
            403 => ("invalid_request_error", "permission_error"),
            404 => ("invalid_request_error", "not_found_error"),
            413 => ("invalid_request_error", "request_too_large"),
            429 => ("rate_limit_error", "rate_limit_error"),
            504 => ("server_error", "timeout_error"),
            500.. => ("server_error", "api_error"),
            _ => ("invalid_request_error", "invalid_request_error"),
        };
        match provider {
            Provider::Anthropic => {
                Json::object([("type", "error".into()), ("error", error(anthropic, None))])
            }
            _ => Json::object([("error", error(openai, Some(("param", Json::Null))))]),
        }
    }
}

impl From<QuoteError> for Refusal {
    fn from(error: QuoteError) -> Self {
        match error {
            QuoteError::Unpriced(message) => {
                Self::new(StatusCode::BAD_REQUEST, "unpriced", message)
            }
            other => Self::invalid(other.to_string()),
        }
    }
}

impl From<Error> for Refusal {
    fn from(Error { code, message, .. }: Error) -> Self {
        match code {
            Code::Unauthenticated => {
                Self::new(StatusCode::UNAUTHORIZED, "invalid_api_key", message)
            }
            Code::OverShare => Self::new(StatusCode::TOO_MANY_REQUESTS, "rate_limit", message),
            Code::Forbidden => Self::new(StatusCode::FORBIDDEN, "forbidden", message),
            Code::WrongState => Self::new(StatusCode::FORBIDDEN, "refused", message),
            _ => Self::unavailable(message),
        }
    }
}

/// Adds one of our own headers.
pub(crate) fn label(response: &mut Response, name: &'static str, value: &str) {
    if let Ok(value) = HeaderValue::from_str(value) {
        response.headers_mut().insert(name, value);
    }
}
