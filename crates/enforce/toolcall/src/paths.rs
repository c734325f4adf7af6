//! Turns the paths in a call into targets: absolute, and also as symbolic links lead.

use glob::{MatchOptions, Pattern};
use outlay_core_types::{Resource, normalize};
use percent_encoding::percent_decode_str;
use std::{
    collections::BTreeSet,
    fs,
    path::{Component, Path, PathBuf},
};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;
pub(crate) const MAX_ENTRIES_LISTED: usize = 20_000;
/// The matcher backtracks at each star.
pub(crate) const MAX_STARS: usize = 4;
const MAX_MATCHES: usize = 400;

/// The folders against which a call's paths are read.
#[derive(Clone, Debug, Default)]
pub struct Places {
    base: Option<PathBuf>,
    home: Option<PathBuf>,
}

impl Places {
    /// Relative paths start at `base`, and `~` is `home`. Without one, such a path is refused.
    pub fn new(base: Option<PathBuf>, home: Option<PathBuf>) -> Self {
        Self { base: base.filter(|path| path.is_absolute()), home }
    }

    pub(crate) fn base(&self) -> Option<&Path> {
        self.base.as_deref()
    }

    pub(crate) fn starting_at(&self, base: &Path) -> Self {
        Self::new(Some(base.into()), self.home.clone())
    }

    pub(crate) fn absolute(&self, text: &str) -> Result<PathBuf, &'static str> {
        self.absolute_from(self.base(), text)
    }

    pub(crate) fn absolute_from(
        &self,
        folder: Option<&Path>,
        text: &str,
    ) -> Result<PathBuf, &'static str> {
        match text.strip_prefix('~') {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => {
                let home = self.home.as_ref().ok_or("starts at a home folder that is not known")?;
                Ok(home.join(rest.trim_start_matches('/')))
            }
            Some(_) => Err("starts at another user's home folder"),
            None if Path::new(text).is_absolute() => Ok(text.into()),
            None => Ok(folder.ok_or("is relative to a folder that is not known")?.join(text)),
        }
    }
}

/// The targets of one call, each once, in the order found.
#[derive(Debug, Default)]
pub(crate) struct Targets {
    found: Vec<Resource>,
    seen: BTreeSet<Resource>,
    entries_listed: usize,
}

impl Targets {
    pub(crate) fn into_vec(self) -> Vec<Resource> {
        self.found
    }

    pub(crate) fn add(&mut self, kind: &str, value: &str) {
        let resource = Resource::new(kind, value);
        if self.seen.insert(resource.clone()) {
            self.found.push(resource);
        }
    }

    /// Some programs drop `..` before they open a path and some leave it to the system, and after
    /// a symbolic link the two differ. So a path is a target in each of its meanings.
    pub(crate) fn add_path(&mut self, absolute: &Path) {
        let written = normalize(&portable(absolute)).into_owned();
        self.add("path", &written);
        self.add("path", &portable(&followed(Path::new(&written))));
        if absolute.components().any(|part| part == Component::ParentDir) {
            self.add("path", &portable(&followed(absolute)));
        }
        // There the file system ignores letter case, and this gives the file's own.
        if cfg!(target_os = "macos")
            && let Ok(real) = absolute.canonicalize()
        {
            self.add("path", &portable(&real));
        }
    }

    /// A `file:` URL is a path too.
    pub(crate) fn add_if_url(&mut self, text: &str, places: &Places) -> bool {
        if Resource::inferred(text).kind != "url" {
            return false;
        }
        self.add("url", text);
        let normal = normalize(text);
        let local = normal.strip_prefix("file://").map(|rest| rest.trim_start_matches("localhost"));
        if let Some(path) = local.and_then(|path| path.split(['?', '#']).next())
            && let Ok(path) = places.absolute(&percent_decode_str(path).decode_utf8_lossy())
        {
            self.add_path(&path);
        }
        true
    }

    /// The names that a shell would put for `pattern` in any of `folders`; `None` if that can't
    /// be told, or not quickly.
    pub(crate) fn matches(
        &mut self,
        pattern: &str,
        folders: &[PathBuf],
        places: &Places,
    ) -> Option<BTreeSet<String>> {
        if pattern.contains("**") || pattern.contains("[:") {
            return None;
        }
        let mut all = BTreeSet::new();
        for folder in folders.iter().map(|f| Some(&**f)).chain(folders.is_empty().then_some(None)) {
            let locate = |name: &str| places.absolute_from(folder, name).ok();
            let mut names = vec![String::new()];
            for segment in pattern.split_inclusive('/') {
                let mut longer = Vec::new();
                for name in &names {
                    if segment.contains(['*', '?', '[']) {
                        let entries = self.entries(&locate(name)?, segment)?;
                        longer.extend(entries.iter().map(|entry| format!("{name}{entry}")));
                    } else {
                        longer.push(format!("{name}{segment}"));
                    }
                }
                names = longer;
            }
            let exists = |name: &String| locate(name).is_some_and(|p| p.symlink_metadata().is_ok());
            all.extend(names.into_iter().filter(exists));
        }
        (all.len() <= MAX_MATCHES).then_some(all)
    }

    fn entries(&mut self, folder: &Path, segment: &str) -> Option<Vec<String>> {
        let (segment, slash) = segment.strip_suffix('/').map_or((segment, ""), |rest| (rest, "/"));
        if segment.matches('*').count() > MAX_STARS {
            return None;
        }
        let pattern = Pattern::new(segment).ok()?;
        let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
        let mut names = Vec::new();
        for entry in fs::read_dir(folder).into_iter().flatten() {
            self.entries_listed += 1;
            if self.entries_listed > MAX_ENTRIES_LISTED {
                return None;
            }
            let name = entry.ok()?.file_name().to_string_lossy().into_owned();
            if pattern.matches_with(&name, options) {
                names.push(name + slash);
            }
        }
        Some(names)
    }
}

/// Whether `path` lies in `folder`, as written or as links lead.
pub fn is_inside(path: &str, folder: &Path) -> bool {
    [folder, &followed(folder)].into_iter().any(|top| Path::new(path).starts_with(portable(top)))
}

/// Where a path leads. Unlike `canonicalize` it serves for a file that is yet to be made, even
/// behind a link.
fn followed(path: &Path) -> PathBuf {
    let parts = |path: &Path| -> Vec<PathBuf> { path.iter().rev().map(PathBuf::from).collect() };
    let (mut done, mut waiting, mut links) = (PathBuf::new(), parts(path), 0);
    while let Some(part) = waiting.pop() {
        match part.components().next() {
            Some(Component::ParentDir) => drop(done.pop()),
            Some(Component::CurDir) | None => {}
            Some(_) => {
                done.push(part);
                if links < MAX_LINKS
                    && let Ok(destination) = fs::read_link(&done)
                {
                    links += 1;
                    done.pop();
                    waiting.extend(parts(&destination));
                }
            }
        }
    }
    done
}

/// Patterns in a policy use `/` on every system.
fn portable(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
