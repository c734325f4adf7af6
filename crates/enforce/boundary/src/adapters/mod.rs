//! The adapters that come with outlay.

#[cfg(feature = "http")]
mod http;
mod process;
#[cfg(feature = "sqlite")]
mod refunds;

#[cfg(feature = "http")]
pub use http::Http;
pub use process::{OnFailure, Process};
#[cfg(feature = "sqlite")]
pub use refunds::Refunds;

use outlay_core_types::{Request, Resource, Risk, agent::Failure};

/// An argument that an adapter would ignore could mislead a rule or an approver.
fn only_args(request: &Request, known: &[&str]) -> Result<(), Failure> {
    let mut keys = request.args.iter().filter_map(|args| args.as_object()).flat_map(|a| a.keys());
    match keys.find(|key| !known.contains(&key.as_str())) {
        Some(key) => Err(format!("args has {key:?}, and takes only {}", known.join(", ")).into()),
        None => Ok(()),
    }
}

/// Adds the real target, and raises the risk to what the adapter knows it to be.
#[cfg_attr(not(any(feature = "http", feature = "sqlite")), expect(dead_code, reason = "no user"))]
fn touching(mut request: Request, target: Resource, risk: Risk) -> Request {
    if !request.targets.contains(&target) {
        request.targets.push(target);
    }
    request.risk = request.risk.max(Some(risk));
    request
}
