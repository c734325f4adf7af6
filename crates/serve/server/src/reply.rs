//! Outcomes and errors as HTTP.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use outlay::types::Name;
use outlay::{Code, Error, Verdict};

fn status_of(error: &Error) -> StatusCode {
    match error.code {
        Code::Invalid => StatusCode::BAD_REQUEST,
        Code::Unauthenticated => StatusCode::UNAUTHORIZED,
        Code::Forbidden | Code::SelfApproval | Code::NotApprover => StatusCode::FORBIDDEN,
        Code::UnknownId => StatusCode::NOT_FOUND,
        Code::IdConflict | Code::WrongState => StatusCode::CONFLICT,
        Code::OverShare => StatusCode::TOO_MANY_REQUESTS,
        Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        Code::Uncertain => StatusCode::GATEWAY_TIMEOUT,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

/// What a route tells the log and the metrics, in its response's extensions.
#[derive(Clone, Default)]
pub(crate) struct Note {
    pub(crate) command: Option<&'static str>,
    pub(crate) id: Option<Name>,
    pub(crate) verdict: Option<Verdict>,
}

/// An error on its way out.
pub(crate) struct Failure {
    status: StatusCode,
    error: Error,
}

impl Failure {
    pub(crate) fn with_status(status: StatusCode, error: Error) -> Self {
        Self { status, error }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { status: status_of(&error), error }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let mut response = json(self.error.to_json());
        *response.status_mut() = self.status;
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::SERVICE_UNAVAILABLE => Some((header::RETRY_AFTER, "1")),
            StatusCode::TOO_MANY_REQUESTS => Some((header::RETRY_AFTER, "30")),
            _ => None,
        };
        response
            .headers_mut()
            .extend(advice.map(|(name, text)| (name, HeaderValue::from_static(text))));
        response.extensions_mut().insert(self.error);
        response
    }
}

pub(crate) fn json(body: impl Into<axum::body::Body>) -> Response {
    typed("application/json", body)
}

pub(crate) fn typed(content_type: &'static str, body: impl Into<axum::body::Body>) -> Response {
    let mut response = Response::new(body.into());
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}
