//! The state directory: `policy.yaml`, `outlay.yaml` and `.outlay/`.

use crate::policy_file::PolicyFile;
use crate::{Outlay, database};
use outlay_config::{Diagnostic, Document, STARTER_POLICY, STARTER_SETTINGS};
use outlay_core_types::Engine;
use outlay_ledger::{Audit, Clock, Error, Ledger, SystemClock};
use outlay_ledger_sqlite::SqliteStore;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

const POLICY: &str = "policy.yaml";
const STATE: &str = ".outlay";
const LEDGER: &str = "ledger.db";
/// Written after the ledger, so that it also tells a lost ledger from one that was never made.
const MARKER: &str = ".gitignore";

/// A state directory that exists, and how to open it.
#[derive(Clone)]
pub struct Home {
    dir: PathBuf,
    engines: Vec<Arc<dyn Engine>>,
    clock: Arc<dyn Clock>,
}

/// The [origin](Error::origin) of the error for a directory that has no ledger.
#[derive(Debug)]
pub struct NoLedger(pub PathBuf);

impl Home {
    /// The variable that names the directory.
    const DIR_VARIABLE: &'static str = "OUTLAY_DIR";
    /// The name of the settings file.
    pub const SETTINGS: &'static str = "outlay.yaml";

    /// Makes what is missing of a state directory, with the starter policy. It overwrites nothing.
    pub fn init(dir: impl AsRef<Path>) -> Result<Self, Error> {
        Self::init_with(dir, STARTER_POLICY)
    }

    /// The same, with this text as `policy.yaml` if there is none.
    pub fn init_with(dir: impl AsRef<Path>, policy: &str) -> Result<Self, Error> {
        Self::init_with_engines(dir, policy, &[])
    }

    /// The same, for a policy that needs custom engines.
    pub fn init_with_engines(
        dir: impl AsRef<Path>,
        policy: &str,
        engines: &[Arc<dyn Engine>],
    ) -> Result<Self, Error> {
        let home = Self::unchecked(dir.as_ref())?.with_engines(engines);
        // A policy that has gone missing beside a ledger is never replaced by the starter.
        if !home.state_dir().join(MARKER).exists() {
            make_state_dir(&home.state_dir())?;
            write_new(&home.policy_path(), policy.as_bytes())?;
            write_new(&home.settings_path(), STARTER_SETTINGS.as_bytes())?;
            if home.database_url()?.is_none() {
                SqliteStore::create(&home.ledger_path())?;
            }
            home.keys()?;
            write_new(&home.state_dir().join(MARKER), b"*\n")?;
        }
        if let Some(url) = home.database_url()? {
            home.init_database(&url)?;
        }
        Ok(home)
    }

    /// A state directory that has been made already.
    pub fn at(dir: impl AsRef<Path>) -> Result<Self, Error> {
        let home = Self::unchecked(dir.as_ref())?;
        if !home.state_dir().is_dir() && home.database_url()?.is_none() {
            let dir = home.dir.display();
            let message =
                format!("there is no ledger in {dir}: run `outlay init` there, or pass --init");
            return Err(Error::invalid(message).with_origin(NoLedger(home.dir)));
        }
        Ok(home)
    }

    /// The directory to use: `given`, or `OUTLAY_DIR`, or the nearest state directory from the
    /// working directory up, or else the working directory. It need not exist.
    pub fn locate(given: Option<&Path>) -> Result<PathBuf, Error> {
        if let Some(dir) = Self::named(given) {
            return Ok(dir);
        }
        let working = std::env::current_dir().map_err(|error| cannot(Path::new("."), &error))?;
        Ok(working.ancestors().find(|dir| dir.join(STATE).is_dir()).unwrap_or(&working).into())
    }

    /// `given`, or `OUTLAY_DIR`, with no search.
    pub fn named(given: Option<&Path>) -> Option<PathBuf> {
        let variable = std::env::var_os(Self::DIR_VARIABLE).filter(|dir| !dir.is_empty());
        given.map(Path::to_path_buf).or(variable.map(PathBuf::from))
    }

    fn unchecked(dir: &Path) -> Result<Self, Error> {
        let dir = std::path::absolute(dir).map_err(|error| cannot(dir, &error))?;
        Ok(Self { dir, engines: Vec::new(), clock: Arc::new(SystemClock) })
    }

    /// Adds a custom engine. From its first command on, the ledger decides only with it.
    #[must_use]
    pub fn with_engine(mut self, engine: impl Engine + 'static) -> Self {
        self.engines.push(Arc::new(engine));
        self
    }

    /// Adds several custom engines.
    #[must_use]
    pub fn with_engines(mut self, engines: &[Arc<dyn Engine>]) -> Self {
        self.engines.extend_from_slice(engines);
        self
    }

    /// Sets the clock that its ledgers read.
    #[must_use]
    pub fn with_clock(self, clock: impl Clock + 'static) -> Self {
        Self { clock: Arc::new(clock), ..self }
    }

    /// Opens the ledger for any number of threads.
    pub fn open(&self) -> Result<Outlay, Error> {
        self.connect().map(Outlay::new)
    }

    /// A connection of its own, for one thread.
    pub fn connect(&self) -> Result<Ledger, Error> {
        let mut ledger = match self.database_url()? {
            Some(url) => Ledger::boxed(database::open(&url)?),
            None => Ledger::new(SqliteStore::open(&self.ledger_path())?),
        };
        if self.applies_edits()? {
            ledger = ledger.with_policy_source(Box::new(PolicyFile::new(self.clone())));
        }
        Ok(self
            .set_retention(ledger)?
            .with_projection(outlay_aegs::project)
            .with_clock(self.clock.clone())
            .with_engines(self.engines.clone()))
    }

    /// Verifies the chain, derives every decision again, and checks every projection.
    pub fn audit(&self) -> Result<Audit, Error> {
        self.connect()?.audit(&mut SqliteStore::scratch()?, &mut |_| ())
    }

    /// `outlay.yaml`. Each part of outlay reads its own section.
    pub fn settings(&self) -> Result<Document, Error> {
        outlay_config::read_settings(&self.settings_path()).map_err(refused)
    }

    /// The engines that were added to it.
    pub fn engines(&self) -> &[Arc<dyn Engine>] {
        &self.engines
    }

    /// The state directory.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Where the policy file is.
    pub fn policy_path(&self) -> PathBuf {
        self.dir.join(POLICY)
    }

    /// Where the settings file is.
    pub fn settings_path(&self) -> PathBuf {
        self.dir.join(Self::SETTINGS)
    }

    /// `.outlay/`, which holds the ledger and the keys.
    pub fn state_dir(&self) -> PathBuf {
        self.dir.join(STATE)
    }

    /// The SQLite file.
    pub fn ledger_path(&self) -> PathBuf {
        self.state_dir().join(LEDGER)
    }
}

impl std::fmt::Debug for Home {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Home").field("dir", &self.dir).finish_non_exhaustive()
    }
}

fn make_state_dir(path: &Path) -> Result<(), Error> {
    std::fs::create_dir_all(path).map_err(|error| cannot(path, &error))
}

/// Writes a whole file or nothing, and leaves one that exists alone.
fn write_new(path: &Path, content: &[u8]) -> Result<(), Error> {
    let write = || {
        let file = staged(path, content)?;
        file.as_file().sync_all()?;
        file.persist_noclobber(path).map(drop).map_err(|refused| refused.error)
    };
    match if path.exists() { Ok(()) } else { write() } {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(cannot(path, &error)),
        _ => Ok(()),
    }
}

/// Puts a whole file in the place of any that is there.
pub(crate) fn replace_file(path: &Path, content: &[u8]) -> io::Result<()> {
    staged(path, content)?.persist(path).map(drop).map_err(|refused| refused.error)
}

/// A file with this content beside `path`, which is yet to get its name.
fn staged(path: &Path, content: &[u8]) -> io::Result<tempfile::NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let mut file = builder.prefix(".new-").tempfile_in(path.parent().unwrap_or(path))?;
    file.write_all(content)?;
    Ok(file)
}

/// The error for a file that is refused. It keeps the diagnostic, so that its line can be shown.
pub(crate) fn refused(diagnostic: Diagnostic) -> Error {
    Error::invalid(&diagnostic).with_origin(diagnostic)
}

fn cannot(path: &Path, error: &io::Error) -> Error {
    Error::invalid(format!("{}: {error}", path.display()))
}
