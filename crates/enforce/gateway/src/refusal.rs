//! The gateway's own errors, in each provider's shape.

use crate::Report;
use axum::{
    http::{HeaderValue, StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use outlay::{Code, Error};
use outlay_core_types::Name;
use outlay_pricing::{Protocol, QuoteError};

/// The code for a call whose cost has no known bound.
pub(crate) const UNPRICED: &str = "unpriced";

#[derive(Clone, Debug)]
pub(crate) struct Refusal {
    status: StatusCode,
    code: &'static str,
    pub(crate) message: String,
    /// The envelope that has no room for the call.
    pub(crate) envelope: Option<Name>,
    /// The action in the journal, if it came that far.
    id: Option<Name>,
}

impl Refusal {
    pub(crate) fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into(), envelope: None, id: None }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid_request", message)
    }

    pub(crate) fn unavailable(message: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", message)
    }

    pub(crate) fn interrupted() -> Self {
        Self::unavailable("the call was interrupted")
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

    pub(crate) fn is_unpriced(&self) -> bool {
        self.code == UNPRICED
    }

    pub(crate) fn about(self, id: &Name) -> Self {
        Self { id: Some(id.clone()), ..self }
    }

    pub(crate) fn note_in(&self, report: &mut Report) {
        report.result = self.code;
        report.reason = Some(self.message.clone());
        report.id = self.id.clone().or(report.id.take());
    }

    pub(crate) fn into_response(self, protocol: Protocol) -> Response {
        let body = protocol.error(self.status.as_u16(), self.code, &self.signed_message());
        let json = [(CONTENT_TYPE, "application/json")];
        let mut response = (self.status, json, body.to_string()).into_response();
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

    /// For a stream whose status has been sent. The SDKs raise on this event.
    pub(crate) fn into_event(self, protocol: Protocol) -> String {
        protocol.error_event(self.status.as_u16(), self.code, &self.signed_message())
    }

    fn signed_message(&self) -> String {
        format!("outlay: {}", self.message)
    }
}

impl From<QuoteError> for Refusal {
    fn from(error: QuoteError) -> Self {
        match error {
            QuoteError::Unpriced(message) => Self::new(StatusCode::BAD_REQUEST, UNPRICED, message),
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
