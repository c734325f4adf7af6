//! Where an anchor is.

use crate::{Error, PublicKey, files};
use std::{
    fmt,
    path::{Component, Path, PathBuf},
};

/// Somewhere that the journal's owner cannot quietly rewrite: a witness, or a folder elsewhere.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Anchor(pub(crate) Place);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Folder(PathBuf),
    Witness { url: String, key: Option<PublicKey> },
}

impl Anchor {
    /// Reads an `http` or `https` URL as a witness, and a path as a folder, relative to `base`.
    pub fn parse(text: &str, base: &Path) -> Result<Self, Error> {
        let text = text.trim();
        let is_host_and_port = text
            .rsplit_once(':')
            .is_some_and(|(host, port)| port.parse::<u16>().is_ok() && !host.contains(['/', '\\']));
        let problem = match text.split_once("://") {
            Some((scheme, rest)) => match scheme.to_ascii_lowercase().as_str() {
                "file" if rest.starts_with('/') => return Ok(Self(Place::Folder(rest.into()))),
                "http" | "https" if rest.split('/').next().is_some_and(|h| h.contains('@')) => {
                    "a witness's URL takes no user name or password".into()
                }
                scheme @ ("http" | "https") => {
                    let url = format!("{scheme}://{}", rest.trim_end_matches('/'));
                    return Ok(Self(Place::Witness { url, key: None }));
                }
                _ => format!("an anchor is a witness's URL or a folder, not {scheme}://: mount it"),
            },
            None if text.is_empty() => "an anchor is a witness's URL or a folder".into(),
            None if is_host_and_port => {
                format!("write https://{text} or http://{text} for a witness")
            }
            None if text.starts_with("~/") => format!("{text}: spell out the home folder"),
            None => return Ok(Self(Place::Folder(base.join(text)))),
        };
        Err(Error::invalid(problem))
    }

    /// Accepts only answers that this witness key has cosigned.
    pub fn with_witness_key(self, key: PublicKey) -> Result<Self, Error> {
        match self.0 {
            Place::Folder(_) => Err(Error::invalid("a folder has no witness key")),
            Place::Witness { .. } if !key.is_witness() => {
                Err(Error::invalid(format!("{key} is a journal's key, not a witness's")))
            }
            Place::Witness { url, .. } => Ok(Self(Place::Witness { url, key: Some(key) })),
        }
    }

    /// Whether it is a witness, and not a folder.
    pub fn is_witness(&self) -> bool {
        matches!(self.0, Place::Witness { .. })
    }

    /// Refuses a folder inside the ledger's own directory, wherever its links lead.
    pub fn outside(self, state_directory: &Path) -> Result<Self, Error> {
        if let Place::Folder(folder) = &self.0
            && resolve(folder)?.starts_with(resolve(state_directory)?)
        {
            return Err(Error::invalid(format!(
                "{self} is inside the ledger's own directory, so it is no anchor: whoever can cut \
                 the journal can rewrite it too. Use a witness, or a folder on other storage"
            )));
        }
        Ok(self)
    }
}

impl fmt::Display for Anchor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Place::Folder(folder) => folder.display().fmt(f),
            Place::Witness { url, .. } => url.fmt(f),
        }
    }
}

/// The real path, of which the last parts need not exist yet.
fn resolve(path: &Path) -> Result<PathBuf, Error> {
    let mut real = PathBuf::new();
    for part in std::path::absolute(path).map_err(files::failed_at(path))?.components() {
        match part {
            Component::ParentDir => drop(real.pop()),
            part => real.push(part),
        }
        real = real.canonicalize().unwrap_or(real);
    }
    Ok(real)
}
