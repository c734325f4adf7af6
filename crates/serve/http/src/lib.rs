//! How outlay sets up TLS and its outgoing HTTP calls.

#[cfg(any(feature = "async", feature = "blocking"))]
mod arrival;
#[cfg(feature = "blocking")]
mod blocking;
mod tls;

#[cfg(any(feature = "async", feature = "blocking"))]
pub use arrival::may_have_arrived;
pub use tls::{client_tls, cryptography, read_pem};
#[cfg(feature = "blocking")]
pub use {
    arrival::blocking::agent,
    blocking::{blocking_tls, config},
};

use std::net::IpAddr;

/// Whether a URL's host is this machine.
pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}
