//! What the gateway needs from the server that mounts it.

use outlay::Error;
use outlay_core_types::Request;
use std::pin::Pin;

/// Whoever made a call. The server puts an `Arc<dyn Caller>` in each request's extensions, or the
/// [`Error`] with which it turned the request's token down.
///
/// The call counts towards the caller's share of the server for as long as this lives.
pub trait Caller: Send + Sync {
    /// Fails unless its token is still good, and may call models.
    fn confirm(&self) -> Pin<Box<dyn Future<Output = Result<(), Error>> + Send + '_>>;

    /// Puts its agent and its fixed labels in a request.
    fn sign(&self, request: &mut Request) -> Result<(), Error>;

    /// Makes the call's part of the server's memory for bodies so many bytes, more or less than before.
    fn use_memory(&self, bytes: usize) -> Result<(), Error>;

    /// Ends, with the reason, if the call must be cut off: the token is revoked, or the server stops.
    fn interrupted(&self) -> Pin<Box<dyn Future<Output = Error> + Send + '_>>;
}
