//! What the policy's files were like when they were last applied, to tell when one loses much.
//!
//! The journal has every name, but not the list that each came from. So that is kept in a file in
//! `.outlay/`. Without the file, all lists are taken together and compared with the journal.

use super::stamp::Stamps;
use super::whole::Lengths;
use outlay_config::{Document, List};
use outlay_core_types::{Json, Setting, SettingError, fold};
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

const FORMAT: u64 = 1;
/// Of a longer list, this many names are kept, evenly spread over it.
const MAX_SAMPLE: usize = 200;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Applied {
    pub(super) lengths: Lengths,
    samples: BTreeMap<PathBuf, Vec<String>>,
}

impl Applied {
    pub(super) fn new(lists: &[List], stamps: &Stamps) -> Self {
        let lengths = stamps.0.iter().filter_map(|(path, it)| Some((path.clone(), (*it)?.length)));
        let mut samples = BTreeMap::<_, Vec<_>>::new();
        for list in lists {
            samples.entry(list.path.clone()).or_default().extend(sample(&list.names).cloned());
        }
        Self { lengths: lengths.collect(), samples }
    }

    /// `None` if the file is missing or cannot be understood. Its paths lie relative to `base`.
    pub(super) fn read(file: &Path, base: &Path) -> Option<Self> {
        let read = |root: &Setting<'_>| -> Result<Self, SettingError> {
            root.required("v", |format| format.integer(FORMAT as i64..=FORMAT as i64))?;
            let mut applied = Self::default();
            for (path, length) in root.section("lengths").entries()? {
                applied.lengths.insert(base.join(path), length.count()?);
            }
            for (path, names) in root.required("samples", Setting::entries)? {
                applied.samples.insert(base.join(path), names.list(Setting::text)?);
            }
            Ok(applied)
        };
        Document::read(file).and_then(|document| document.load(read)).ok()
    }

    pub(super) fn to_json(&self, base: &Path) -> Json {
        let relative = |path: &Path| path.strip_prefix(base).unwrap_or(path).display().to_string();
        let lengths = self.lengths.iter().map(|(path, &length)| (relative(path), length.into()));
        let samples = (self.samples.iter())
            .map(|(path, names)| (relative(path), Json::array(names.iter().map(String::as_str))));
        Json::object([
            ("v", FORMAT.into()),
            ("lengths", Json::object(lengths)),
            ("samples", Json::object(samples)),
        ])
    }

    /// The first of these lists that has lost most of its names, to no other list.
    pub(super) fn emptied<'a>(&self, lists: &'a [List]) -> Option<&'a List> {
        let listed: HashSet<_> =
            lists.iter().flat_map(|list| &list.names).map(|n| fold(n)).collect();
        let has_lost =
            |before: &Vec<String>| is_mostly_gone(before.iter().map(|n| fold(n)), &listed);
        lists.iter().find(|list| self.samples.get(&list.path).is_some_and(has_lost))
    }
}

/// Whether one policy lacks most of the names that another has. Both are in their normal form.
pub(super) fn loses_most_names(before: &Json, after: &Json) -> bool {
    fn names(policy: &Json) -> impl Iterator<Item = String> {
        let sections = policy.get("sanctions").and_then(Json::as_object).into_iter().flatten();
        let names = sections.filter_map(|(_, names)| names.as_array()).flatten();
        names.filter_map(Json::as_str).map(Into::into)
    }
    is_mostly_gone(names(before), &names(after).collect())
}

fn is_mostly_gone(before: impl Iterator<Item = String>, after: &HashSet<String>) -> bool {
    let (kept, gone): (Vec<_>, Vec<_>) = before.partition(|name| after.contains(name));
    gone.len() > kept.len()
}

fn sample(names: &[String]) -> impl Iterator<Item = &String> {
    names.iter().step_by(names.len().div_ceil(MAX_SAMPLE).max(1))
}
