//! Where a tesoro directory keeps things, by its `tesoro.yaml`.

use crate::{Kind, Read, Report, Result, at};
use outlay::config::{Document, read_text};
use outlay::types::{Setting, Timestamp};
use outlay::{Error, Json};
use std::path::{Path, PathBuf};

const SETTINGS: [&str; 3] = ["tesoro.yaml", "tesoro.yml", "tesoro.json"];

/// The terms that tesoro decides by when no pack is named.
const BUILT_IN_PACK: &str = include_str!("built-in.yaml");

pub(crate) struct Source {
    pub(crate) settings: Document,
    pub(crate) pack: Document,
    /// What the pack is called if it has no `name`.
    pub(crate) pack_stem: String,
    pub(crate) journal: PathBuf,
}

impl Source {
    pub(crate) fn read(dir: &Path, report: &mut Report) -> Result<Self> {
        let settings = match SETTINGS.iter().map(|name| dir.join(name)).find(|it| it.exists()) {
            Some(file) => Document::read(&file),
            None if dir.join(".tesoro").is_dir() => Document::parse("tesoro.yaml", "{}"),
            None => {
                return Err(Error::invalid(format!(
                    "{} is not a tesoro directory: it has neither tesoro.yaml nor .tesoro/",
                    dir.display()
                )));
            }
        };
        let settings = settings.map_err(Error::invalid)?;
        let (pack, journal) = read_settings(&settings.root(), report)
            .map_err(|error| Error::invalid(settings.explain(&error)))?;
        let stem = pack.as_ref().and_then(|pack| Path::new(pack).file_stem());
        let pack_stem = stem.map_or("default".into(), |stem| stem.to_string_lossy().into());
        let pack = match pack {
            Some(pack) => Document::read(&dir.join(pack)),
            None => {
                report.note(Kind::Changed, "no pack is named, so tesoro 0.1.3's default was taken");
                Document::parse("the default pack", BUILT_IN_PACK)
            }
        };
        let journal = dir.join(journal.as_deref().unwrap_or(".tesoro/audit.jsonl"));
        Ok(Self { settings, pack: pack.map_err(Error::invalid)?, pack_stem, journal })
    }

    pub(crate) fn beside(&self, name: &str) -> PathBuf {
        self.journal.with_file_name(name)
    }

    /// Reads a side file, which may be absent. One that is unreadable is never taken for empty.
    pub(crate) fn side_file<T>(
        &self,
        name: &str,
        read: impl FnOnce(&Setting<'_>) -> Read<T>,
    ) -> Result<T> {
        let file = self.beside(name);
        let json = match file.try_exists().map_err(at(file.display()))? {
            true => {
                read_text(&file).map_err(Error::invalid)?.parse().map_err(at(file.display()))?
            }
            false => Json::Null,
        };
        read(&Setting::root(&json)).map_err(at(file.display()))
    }
}

/// A member that tesoro writes as null when it has none.
pub(crate) fn given<'a, T>(
    object: &Setting<'a>,
    key: &str,
    read: impl FnOnce(&Setting<'a>) -> Read<T>,
) -> Read<Option<T>> {
    object.get(key).filter(|value| !value.json().is_null()).as_ref().map(read).transpose()
}

pub(crate) fn instant(value: &Setting<'_>) -> Read<Timestamp> {
    value.text()?.parse().map_err(|error| value.error(error))
}

/// The pack's path and the journal's.
fn read_settings(
    root: &Setting<'_>,
    report: &mut Report,
) -> Read<(Option<String>, Option<String>)> {
    root.only_keys(&["profile", "policy", "channels", "evidence", "advisor"])?;
    root.section("evidence").only_keys(&["journal"])?;
    if let Some(profile) = given(root, "profile", Setting::text)?.filter(|name| name != "aegs-1") {
        let detail = format!("the profile {profile}: `outlay record` takes --profile each time");
        report.note(Kind::NotCarried, detail);
    }
    if !root.section("advisor").json().is_null() {
        report.note(Kind::NotCarried, "the advisor: set one up in outlay.yaml");
    }
    let journal = given(&root.section("evidence"), "journal", Setting::text)?;
    Ok((given(root, "policy", Setting::text)?, journal))
}
