//! Why evidence could not be made or read.

use std::{io, path::Path};

/// Why evidence could not be made or read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Text that is not what it should be, or a request that cannot be met.
    #[error("{0}")]
    Invalid(String),
    /// A file, a folder or a witness that could not be reached.
    #[error("{0}")]
    Unavailable(String),
    /// The journal contradicts itself or its anchor.
    #[error("{0}")]
    Inconsistent(String),
}

impl Error {
    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::Invalid(message.into())
    }

    pub(crate) fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Unavailable(format!("{}: {cause}", path.display()))
    }

    /// Names the file in which the fault lies.
    pub(crate) fn in_file(self, path: &Path) -> Self {
        Self::Invalid(format!("{}: {self}", path.display()))
    }
}
