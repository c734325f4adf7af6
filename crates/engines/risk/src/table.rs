//! One factor's points, by pattern.

use alloc::{format, vec::Vec};
use core::cmp::Reverse;
use outlay_core_types::{Glob, Json, Setting, SettingError};

const DEFAULT: &str = "default";

#[derive(Clone, Debug)]
pub(crate) struct Table {
    /// Highest first, so that the first match is the answer.
    rows: Vec<(Glob, i64)>,
    default: i64,
}

impl Table {
    pub(crate) fn read(
        setting: &Setting<'_>,
        most: i64,
        compile: fn(&str) -> Glob,
    ) -> Result<Self, SettingError> {
        let mut table = Self { rows: Vec::new(), default: most };
        for (key, row) in setting.entries()? {
            let points = row.integer(0..=most)?;
            if key == DEFAULT {
                table.default = points;
                continue;
            }
            let pattern = row.key_glob(compile)?;
            if pattern.as_str().trim().eq_ignore_ascii_case(DEFAULT) {
                return Err(row.key_error(format!("{key:?} is too like {DEFAULT}: write that")));
            }
            table.rows.push((pattern, points));
        }
        table.rows.sort_by_key(|&(_, points)| Reverse(points));
        Ok(table)
    }

    /// The highest that any of the names scores; the default when there is no name.
    #[inline]
    pub(crate) fn highest<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> i64 {
        let points = |name| {
            let row = self.rows.iter().find(|(pattern, _)| pattern.matches(name));
            row.map_or(self.default, |&(_, points)| points)
        };
        names.into_iter().map(points).max().unwrap_or(self.default)
    }

    /// Of two spellings of one pattern, the higher is written last, and stays.
    pub(crate) fn settings(&self) -> Json {
        let rows = self.rows.iter().rev().map(|(pattern, points)| (pattern.as_str(), *points));
        Json::object(
            rows.chain([(DEFAULT, self.default)]).map(|(key, points)| (key, points.into())),
        )
    }
}
