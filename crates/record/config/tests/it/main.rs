//! Files as users write them, and what they are told.
#![cfg(test)]
#![cfg(feature = "governor")]

mod diagnostics;
mod files;
mod lists;
mod mutations;
mod syntax;
mod tables;
mod templates;
mod warnings;

use outlay_config::{Diagnostic, Document};
use outlay_governor::Governor;

fn load(text: &str) -> Result<Governor, Diagnostic> {
    Ok(Document::parse("p.yaml", text)?.governor_at(&[], ".".as_ref(), &[])?.0)
}
