//! Sanctions lists: how a policy names one, and what it holds.

mod plain;
mod table;

pub(crate) use plain::is_legal_form;

use crate::Diagnostic;
use outlay_core_types::{Request, Setting, SettingError, fold};
use std::path::{Path, PathBuf};

/// A sanctions list that has been read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct List {
    /// Its file.
    pub path: PathBuf,
    /// Its names and addresses, as they are written.
    pub names: Vec<String>,
    /// Parts of a plain list's lines that may be names.
    pub(crate) parts: Vec<String>,
    /// The file in which OFAC goes on with remarks that are too long for its main one.
    pub(crate) comments: Option<PathBuf>,
    /// Whether some remarks with addresses in them are cut off, and no such file is named.
    pub(crate) lacks_comments: bool,
    /// The keys and indexes that lead to where the policy names it.
    pub(crate) named_at: Vec<String>,
}

/// An item of `sanctions.files`.
#[derive(PartialEq)]
pub(crate) struct Source {
    path: PathBuf,
    format: Format,
}

#[derive(PartialEq)]
enum Format {
    Plain,
    OfacSdn {
        comments: Option<PathBuf>,
    },
    OfacAlt,
    /// A table with a header. The cells of these columns, joined, are a name.
    Columns {
        headings: Vec<String>,
        delimiter: u8,
    },
}

impl Source {
    /// Reads a path, or a mapping with a `path`. Paths lie relative to `base`.
    pub(crate) fn read(item: &Setting<'_>, base: &Path) -> Result<Self, SettingError> {
        let path = |path: &Setting<'_>| Ok(base.join(path.text()?));
        if item.json().as_object().is_none() {
            return Ok(Self { path: path(item)?, format: Format::Plain });
        }
        item.only_keys(&["path", "format", "comments", "column", "delimiter"])?;
        let (format, keys): (_, &[&str]) = match (item.get("format"), item.get("column")) {
            (Some(format), _) => match format.text()?.trim().to_ascii_lowercase().as_str() {
                "ofac-sdn" => {
                    let comments = item.optional("comments", path)?;
                    (Format::OfacSdn { comments }, &["format", "comments"])
                }
                "ofac-alt" => (Format::OfacAlt, &["format"]),
                other => return Err(format.unknown("format", other, ["ofac-sdn", "ofac-alt"])),
            },
            (None, Some(column)) => {
                let headings = column.one_or_many();
                let headings = headings.iter().map(Setting::text).collect::<Result<_, _>>()?;
                let delimiter = item.optional("delimiter", read_delimiter)?.unwrap_or(b',');
                (Format::Columns { headings, delimiter }, &["column", "delimiter"])
            }
            (None, None) => (Format::Plain, &[]),
        };
        let is_stray = |key: &str| key != "path" && !keys.contains(&key);
        if let Some((key, stray)) = item.entries()?.into_iter().find(|(key, _)| is_stray(key)) {
            return Err(stray.key_error(format!(
                "{key} does not fit this list: give either `format`, with `comments` for ofac-sdn, \
                 or `column`, with its `delimiter`"
            )));
        }
        Ok(Self { path: item.required("path", path)?, format })
    }

    pub(crate) fn load(&self) -> Result<List, Diagnostic> {
        let mut list = List { path: self.path.clone(), ..List::default() };
        match &self.format {
            Format::Plain => plain::read(&mut list),
            Format::OfacSdn { comments } => {
                list.comments.clone_from(comments);
                table::read_ofac_sdn(&mut list)
            }
            Format::OfacAlt => table::read_ofac_alt(&mut list),
            Format::Columns { headings, delimiter } => {
                table::read_columns(&mut list, headings, *delimiter)
            }
        }?;
        Ok(list)
    }
}

impl List {
    /// Every file that was read for it.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.path].into_iter().chain(&self.comments)
    }

    /// Adds a name unless it is blank, or says why it is none.
    fn add(&mut self, name: &str) -> Result<(), String> {
        if name.len() > Request::MAX_TARGET_BYTES {
            return Err(format!("a name is at most {} bytes long", Request::MAX_TARGET_BYTES));
        }
        if name.contains('\n') {
            return Err("this name runs on to the next line: is a closing quote missing?".into());
        }
        if !fold(name).is_empty() {
            self.names.push(name.into());
        }
        Ok(())
    }
}

fn read_delimiter(setting: &Setting<'_>) -> Result<u8, SettingError> {
    match setting.text()?.as_bytes() {
        [delimiter @ (b',' | b';' | b'|' | b'\t')] => Ok(*delimiter),
        _ => Err(setting.error(r#"the delimiter is ",", ";", "|" or "\t""#)),
    }
}
