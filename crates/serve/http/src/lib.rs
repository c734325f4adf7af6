//! The HTTP that all of outlay shares.
//!
//! Every outgoing call trusts the same authorities and goes through the same proxy, and every port
//! is served by the same listener. Nothing here knows of tokens, actions or ledgers.

#[cfg(feature = "blocking")]
mod arrival;
#[cfg(feature = "blocking")]
mod blocking;
#[cfg(feature = "async")]
mod connector;
pub mod events;
#[cfg(feature = "listen")]
pub mod listen;
mod tls;

#[cfg(feature = "async")]
pub use connector::Connector;
pub use tls::{CA_FILE_VARIABLE, authorities, client_tls, cryptography, trusted};
#[cfg(feature = "blocking")]
pub use {
    arrival::{blocking::agent, may_have_arrived},
    blocking::config,
};

use std::net::IpAddr;

/// Whether a URL's host is this machine.
pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}
