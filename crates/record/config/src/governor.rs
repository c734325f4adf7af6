//! Loads a whole policy, with the lists that it names, into a governor.

use crate::{Diagnostic, Document, List, doubt};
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
    let LoadedPolicy { governor, files, .. } = LoadedPolicy::read(path, custom)?;
    Ok((governor, files))
}

/// A policy file that has been loaded, with all that was read for it.
#[derive(Debug)]
#[non_exhaustive]
pub struct LoadedPolicy {
    /// What decides under it.
    pub governor: Governor,
    /// Every other file that was read for it.
    pub files: Vec<PathBuf>,
    /// Its sanctions lists.
    pub lists: Vec<List>,
    document: Document,
}

impl LoadedPolicy {
    /// Loads a policy file, and the files that it names, which lie relative to it.
    pub fn read(path: &Path, custom: &[Arc<dyn Engine>]) -> Result<Self, Diagnostic> {
        let document = Document::read(path)?;
        let base = path.parent().unwrap_or(Path::new(""));
        let (governor, lists) = document.governor_with_lists(&[], base, custom)?;
        Ok(Self { governor, files: files_of(&lists), lists, document })
    }

    /// What in it cannot do what its author most likely meant, each with what to write instead.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        doubt::warnings(&self.document, &self.lists)
    }

    /// A warning at the place where the policy names one of its lists.
    pub fn warning_about(&self, list: &List, message: &str, advice: &str) -> Diagnostic {
        self.document.explain(&doubt::about_list(list, message)).into_warning(advice)
    }
}

fn files_of(lists: &[List]) -> Vec<PathBuf> {
    lists.iter().flat_map(List::files).cloned().collect()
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
        let (governor, lists) = self.governor_with_lists(path, base, custom)?;
        Ok((governor, files_of(&lists)))
    }

    fn governor_with_lists(
        &self,
        path: &[&str],
        base: &Path,
        custom: &[Arc<dyn Engine>],
    ) -> Result<(Governor, Vec<List>), Diagnostic> {
        let (policy, lists) = self.policy_at(path, base)?;
        let governor = Governor::load(&policy, custom).map_err(|e| self.explain_under(path, e))?;
        Ok((governor, lists))
    }
}
