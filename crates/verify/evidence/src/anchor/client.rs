//! The client's side of the C2SP witness protocol.

use crate::{
    Checkpoint, Error, PublicKey,
    checkpoint::{encode_hash, origin_hash, parse_size},
};
use outlay_core_types::Digest;

/// What a witness says to a checkpoint.
pub(super) enum Answer {
    Cosigned(Checkpoint),
    /// It stands at this size.
    Conflict(u64),
    BadProof,
}

pub(super) fn add_checkpoint(
    url: &str,
    old_size: u64,
    proof: &[Digest],
    checkpoint: &Checkpoint,
    log_key: &PublicKey,
) -> Result<Answer, Error> {
    let proof: String = proof.iter().map(|hash| encode_hash(*hash) + "\n").collect();
    let request = format!("old {old_size}\n{proof}\n{checkpoint}");
    match exchange(&format!("{url}/add-checkpoint"), Some(&request))? {
        (200, lines) if !lines.is_empty() => (format!("{checkpoint}{lines}").parse().ok())
            .filter(|cosigned: &Checkpoint| cosigned.head() == checkpoint.head())
            .map(Answer::Cosigned)
            .ok_or_else(|| unexpected(url, 200)),
        // A witness need not state its size when that is the size we named.
        (409, size) => Ok(Answer::Conflict(parse_size(size.trim()).unwrap_or(old_size))),
        (422, _) => Ok(Answer::BadProof),
        (status @ (403 | 404), _) => Err(Error::unavailable(format!(
            "{url} does not know this journal's key (HTTP {status}): give its operator {log_key}"
        ))),
        (status, _) => Err(unexpected(url, status)),
    }
}

pub(super) fn latest(url: &str, origin: &str) -> Result<Option<Checkpoint>, Error> {
    match exchange(&format!("{url}/{}/checkpoint", origin_hash(origin)), None)? {
        (200, note) => note.parse().map(Some).map_err(|e| Error::invalid(format!("{url}: {e}"))),
        (404, _) => Ok(None),
        (status, _) => Err(unexpected(url, status)),
    }
}

fn unexpected(url: &str, status: u16) -> Error {
    Error::unavailable(format!("{url} did not answer as a witness does (HTTP {status})"))
}

#[cfg(feature = "witness-client")]
fn exchange(url: &str, body: Option<&str>) -> Result<(u16, String), Error> {
    const TIME_LIMIT: std::time::Duration = std::time::Duration::from_secs(20);
    let call = || {
        let uri = url.parse().map_err(ureq::http::Error::from)?;
        let config = outlay_http::config(&uri, None)
            .map_err(std::io::Error::other)?
            .timeout_global(Some(TIME_LIMIT));
        let agent = config.build().new_agent();
        let mut response = match body {
            Some(body) => agent.post(url).send(body)?,
            None => agent.get(url).call()?,
        };
        // The limit of `ureq` counts bytes before they are decompressed.
        let mut text = String::new();
        let reader = response.body_mut().as_reader();
        let mut limited = std::io::Read::take(reader, Checkpoint::MAX_BYTES as u64 + 1);
        std::io::Read::read_to_string(&mut limited, &mut text)?;
        Ok((response.status().as_u16(), text))
    };
    call().map_err(|cause: ureq::Error| Error::unavailable(format!("{url}: {cause}")))
}

#[cfg(not(feature = "witness-client"))]
fn exchange(url: &str, _body: Option<&str>) -> Result<(u16, String), Error> {
    Err(Error::unavailable(format!("{url}: this build lacks the feature `witness-client`")))
}
