//! Loads a whole policy, with the lists that it names, into a governor.

use crate::{Diagnostic, Document, List, doubt};
use outlay_core_types::Engine;
use outlay_governor::Governor;
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

/// Loads a policy file. Also gives the lists and modules that it read, which lie relative to it.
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
        let (governor, files, lists) = document.governor_with_files(&[], base, custom)?;
        Ok(Self { governor, files, lists, document })
    }

    /// What in it cannot do what its author most likely meant, each with what to write instead.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        doubt::warnings(&self.document, &self.lists)
    }

    /// Warnings about other things, each from the keys and indexes of its place, a message and advice.
    pub fn warnings_at<'a>(
        &self,
        found: impl Iterator<Item = (Vec<String>, String, &'a str)>,
    ) -> Vec<Diagnostic> {
        doubt::placed(&self.document, found)
    }

    /// A warning at the place where the policy names one of its lists.
    pub fn warning_about(&self, list: &List, message: &str, advice: &str) -> Diagnostic {
        self.document.explain(&doubt::about_list(list, message)).into_warning(advice)
    }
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
        let (governor, files, _) = self.governor_with_files(path, base, custom)?;
        Ok((governor, files))
    }

    fn governor_with_files(
        &self,
        path: &[&str],
        base: &Path,
        custom: &[Arc<dyn Engine>],
    ) -> Result<(Governor, Vec<PathBuf>, Vec<List>), Diagnostic> {
        let explain = |error| self.explain_under(path, error);
        let (mut policy, lists) = self.policy_at(path, base)?;
        let modules = crate::modules::embed(&mut policy, base).map_err(explain)?;
        let builder = Governor::builder().engines(custom);
        #[cfg(feature = "wasm")]
        let builder = builder.modules(outlay_wasm::load_base64);
        let files = lists.iter().flat_map(List::files).cloned().chain(modules).collect();
        Ok((builder.load(&policy).map_err(explain)?, files, lists))
    }
}
