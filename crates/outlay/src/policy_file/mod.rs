//! `policy.yaml` and its lists, read again whenever one of them has changed.

mod applied;
mod stamp;
mod whole;

use crate::home::{Home, refused, replace_file};
use applied::Applied;
use outlay_config::{Diagnostic, List, LoadedPolicy};
use outlay_core_types::{Engine, Json, Setting};
use outlay_governor::Governor;
use outlay_ledger::{Error, PolicySource};
use stamp::Stamps;
use std::path::Path;
use std::sync::Arc;

const APPLIED: &str = "applied.json";
const LOST_NAMES: &str = "has lost all or most of its names";
const CONFIRM: &str = "put it back, or confirm the change with `outlay apply`";

pub(crate) struct PolicyFile {
    home: Home,
    loaded: Option<Loaded>,
}

struct Loaded {
    governor: Arc<Governor>,
    stamps: Stamps,
    /// Its lists, until the ledger has accepted it.
    unaccepted: Option<Vec<List>>,
}

impl PolicyFile {
    pub(crate) fn new(home: Home) -> Self {
        Self { home, loaded: None }
    }
}

impl PolicySource for PolicyFile {
    fn current(&mut self) -> Result<Arc<Governor>, Error> {
        if let Some(loaded) = self.loaded.as_ref().filter(|loaded| loaded.stamps.hold()) {
            return Ok(loaded.governor.clone());
        }
        self.loaded = None;
        let lengths = self.home.applied().unwrap_or_default().lengths;
        let (policy, stamps) =
            whole::read(&self.home.policy_path(), self.home.engines(), &lengths)?;
        let governor = Arc::new(policy.governor);
        self.loaded =
            Some(Loaded { governor: governor.clone(), stamps, unaccepted: Some(policy.lists) });
        Ok(governor)
    }

    fn check_change(
        &mut self,
        in_force: &mut dyn FnMut() -> Result<Json, Error>,
    ) -> Result<(), Error> {
        let Some(Loaded { governor, unaccepted: Some(lists), .. }) = &self.loaded else {
            return Ok(());
        };
        let list = match self.home.applied() {
            Some(applied) => {
                applied.emptied(lists).map(|it| format!("the list {}", it.path.display()))
            }
            None if lists.is_empty() => None,
            None => applied::loses_most_names(&in_force()?, governor.document())
                .then(|| "a sanctions list".into()),
        };
        list.map_or(Ok(()), |list| Err(Error::invalid(format!("{list} {LOST_NAMES}: {CONFIRM}"))))
    }

    fn note(&self) -> Option<String> {
        self.loaded.as_ref()?.stamps.note(self.home.dir())
    }

    fn is_as_noted(&self, note: &str) -> bool {
        Stamps::are_as_noted(note, self.home.dir())
    }

    fn accepted(&mut self) {
        let Some(loaded) = &mut self.loaded else { return };
        let Some(lists) = loaded.unaccepted.take() else { return };
        let applied = Applied::new(&lists, &loaded.stamps);
        if self.home.applied().as_ref() != Some(&applied) {
            let file = self.home.state_dir().join(APPLIED);
            let text = applied.to_json(self.home.dir()).to_string();
            // With no file the journal is asked, which is safer than asking an outdated one.
            if replace_file(&file, text.as_bytes()).is_err() {
                drop(std::fs::remove_file(file));
            }
        }
    }
}

impl Home {
    /// Loads any policy file as a ledger loads its own: once it and its lists are no longer being
    /// written. If the policy is refused, the error's origin is a [`Diagnostic`].
    pub fn load_whole(path: &Path, engines: &[Arc<dyn Engine>]) -> Result<LoadedPolicy, Error> {
        Ok(whole::read(path, engines, &Default::default())?.0)
    }

    /// Whether an edit of `policy.yaml` is applied by the next command. It is not on PostgreSQL,
    /// where machines would put back each other's files, nor with `apply: manual` in `outlay.yaml`.
    pub fn applies_edits(&self) -> Result<bool, Error> {
        let is_automatic = |mode: &Setting<'_>| match mode.text()?.trim().to_lowercase().as_str() {
            "auto" => Ok(true),
            "manual" => Ok(false),
            other => Err(mode.unknown("value", other, ["auto", "manual"])),
        };
        let mode = self.settings()?.load(|root| root.optional("apply", is_automatic));
        Ok(mode.map_err(refused)?.unwrap_or(true) && self.database_url()?.is_none())
    }

    /// A warning, if one of this policy's lists has lost most names since it was last applied here.
    pub fn lost_names(&self, policy: &LoadedPolicy) -> Option<Diagnostic> {
        let list = self.applied()?.emptied(&policy.lists)?;
        Some(policy.warning_about(list, LOST_NAMES, CONFIRM))
    }

    fn applied(&self) -> Option<Applied> {
        Applied::read(&self.state_dir().join(APPLIED), self.dir())
    }
}
