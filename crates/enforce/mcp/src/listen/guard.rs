//! Who may call the HTTP endpoint.

use crate::Error;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use outlay_http::is_loopback;
use std::net::IpAddr;
use subtle::ConstantTimeEq;

pub(super) fn check_address(address: IpAddr, token: Option<&str>) -> Result<(), Error> {
    if token.is_none() && !address.is_loopback() {
        return Err(Error::new("an address that other machines can reach needs --token-env"));
    }
    Ok(())
}

/// With no token the proxy listens on loopback alone, and must still keep web pages out.
pub(super) fn admit(
    headers: &HeaderMap,
    token: Option<&str>,
) -> Result<(), (StatusCode, &'static str)> {
    let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let is_local = |at: &str| at.parse::<Uri>().is_ok_and(|at| at.host().is_some_and(is_loopback));
    if text(header::ORIGIN).is_some_and(|origin| !is_local(origin)) {
        return Err((StatusCode::FORBIDDEN, "requests from web pages are not accepted"));
    }
    let Some(token) = token else {
        let for_us = text(header::HOST).is_some_and(is_local);
        return for_us.then_some(()).ok_or((StatusCode::FORBIDDEN, "the Host is not this machine"));
    };
    match text(header::AUTHORIZATION).and_then(|value| value.split_once(' ')) {
        Some((scheme, given))
            if scheme.eq_ignore_ascii_case("bearer")
                && bool::from(given.as_bytes().ct_eq(token.as_bytes())) =>
        {
            Ok(())
        }
        _ => Err((StatusCode::UNAUTHORIZED, "the bearer token is missing or wrong")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::net::Ipv4Addr;

    #[test]
    fn only_loopback_goes_without_a_token() {
        assert!(check_address(Ipv4Addr::LOCALHOST.into(), None).is_ok());
        assert!(check_address(Ipv4Addr::UNSPECIFIED.into(), None).is_err());
        assert!(check_address(Ipv4Addr::UNSPECIFIED.into(), Some("secret")).is_ok());
    }
}
