//! Loads a whole policy, with the lists that it names, into a governor.

use crate::{Diagnostic, Document};
use outlay_core_types::Engine;
use outlay_governor::Governor;
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

/// Loads a policy file. Also gives the list files that it read, which lie relative to it.
pub fn load_policy(
    path: &Path,
    custom: &[Arc<dyn Engine>],
) -> Result<(Governor, Vec<PathBuf>), Diagnostic> {
    Document::read(path)?.governor_at(&[], path.parent().unwrap_or(Path::new("")), custom)
}

impl Document {
    /// Loads the policy that the keys and list indexes of `path` lead to in this document, and
    /// gives the list files that it read, which lie relative to `base`.
    pub fn governor_at(
        &self,
        path: &[&str],
        base: &Path,
        custom: &[Arc<dyn Engine>],
    ) -> Result<(Governor, Vec<PathBuf>), Diagnostic> {
        let (policy, files) = self.policy_at(path, base)?;
        let governor = Governor::load(&policy, custom).map_err(|e| self.explain_under(path, e))?;
        Ok((governor, files))
    }
}
