//! How outlay sets up TLS and its outgoing HTTP calls.

#[cfg(feature = "blocking")]
mod blocking;
mod tls;

#[cfg(feature = "blocking")]
pub use blocking::{blocking_tls, config};
pub use tls::{client_tls, cryptography, read_pem};

use std::net::IpAddr;

/// Whether a URL's host is this machine.
pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}
