//! The `retention` section of `outlay.yaml`, and the archiving of a state directory's ledger.

use crate::{Home, Outlay};
use outlay_core_types::{Duration, Setting, SettingError, Timestamp};
use outlay_evidence::Notary;
use outlay_ledger::{Archived, Error, Ledger};
use std::path::{Path, PathBuf};

impl Home {
    /// Moves the entries from before a time into files in `folder`, while others go on writing.
    /// `progress` is told how many entries are archived.
    pub fn archive(
        &self,
        before: Timestamp,
        folder: &Path,
        progress: &mut dyn FnMut(u64),
    ) -> Result<Archived, Error> {
        let mut ledger = self.connect()?;
        Notary::new(&mut ledger, &self.state_dir()).prepare_proofs()?;
        ledger.archive(before, folder, progress)
    }

    /// The folder in which a backup has its own copies of the archive files.
    #[doc(hidden)]
    pub fn archive_copies(&self) -> PathBuf {
        self.state_dir().join("archive-copies")
    }

    /// The age at which actions are erased, and the folder of the archive, if they are set.
    #[doc(hidden)]
    pub fn retention(&self) -> Result<(Option<Duration>, Option<PathBuf>), Error> {
        let settings = self.settings()?;
        let section = settings.root().section("retention");
        let read = || -> Result<_, SettingError> {
            section.only_keys(&["erase_after", "archive"])?;
            let age = section.optional("erase_after", Setting::duration)?;
            let folder = section.optional("archive", Setting::text)?;
            Ok((age, folder.map(|folder| self.dir().join(folder))))
        };
        read().map_err(|error| crate::home::refused(settings.explain(&error)))
    }

    pub(crate) fn set_retention(&self, mut ledger: Ledger) -> Result<Ledger, Error> {
        let (age, folder) = self.retention()?;
        if let Some(age) = age {
            ledger = ledger.with_retention(age);
        }
        if let Some(folder) = folder {
            ledger = ledger.with_archive_folder(folder);
        }
        Ok(ledger.with_archive_copies(self.archive_copies()))
    }
}

impl Outlay {
    /// The name under which the journal records an erasure by age.
    pub const RETENTION: &'static str = "retention";

    /// Takes one short step in erasing the actions that `retention.erase_after` makes due, and gives
    /// whether to call it again at once. It does nothing without that setting, and only reads while
    /// nothing is due.
    pub fn apply_retention(&self) -> Result<bool, Error> {
        self.with_ledger(|ledger| Ok(ledger.apply_retention(Self::RETENTION)?.is_some()))
    }
}
