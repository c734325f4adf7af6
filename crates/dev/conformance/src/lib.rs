//! Runs a folder of AEGS vectors and cases through the product's own code.
//!
//! Each operation builds the product's inputs and reports what came out, under the names that
//! expectations use. An operation, input or expectation that is not understood is a failure.

#![allow(missing_docs, reason = "it is not published")]

mod arithmetic;
mod cases;
mod chain;
mod envelopes;
mod records;
mod schema;
mod vectors;
mod verdicts;

pub use cases::{Scored, level, run_cases};
pub use schema::Schema;
pub use vectors::{Answerer, run_vector, run_vectors};

use outlay::Json;
use std::path::{Path, PathBuf};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// What an operation found, by the name of the expectation that it answers.
type Found = Vec<(&'static str, Json)>;

pub fn read_json(path: &Path) -> Result<Json> {
    Ok(outlay::config::read_text(path)?.parse()?)
}

/// Every JSON file below a folder, in order.
pub fn files_below(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let listing = std::fs::read_dir(folder);
    for entry in listing.map_err(|error| format!("{}: {error}", folder.display()))? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            files.extend(files_below(&entry.path())?);
        } else if entry.path().extension().is_some_and(|end| end.eq_ignore_ascii_case("json")) {
            files.push(entry.path());
        }
    }
    files.sort();
    Ok(files)
}

/// A member, unless it is missing or null.
fn given<'a>(object: &'a Json, key: &str) -> Option<&'a Json> {
    object.get(key).filter(|value| !value.is_null())
}

fn needed<'a>(object: &'a Json, key: &str) -> Result<&'a Json> {
    Ok(given(object, key).ok_or_else(|| format!("{key} is missing"))?)
}

fn text<'a>(object: &'a Json, key: &str) -> Result<&'a str> {
    Ok(needed(object, key)?.as_str().ok_or_else(|| format!("{key} is not text"))?)
}

fn count(object: &Json, key: &str) -> Result<usize> {
    Ok(needed(object, key)?.decode()?)
}

fn flag(object: &Json, key: &str) -> bool {
    object.get(key) == Some(&Json::Bool(true))
}

fn items<'a>(object: &'a Json, key: &str) -> &'a [Json] {
    object.get(key).and_then(Json::as_array).unwrap_or_default()
}

fn words<'a>(object: &'a Json, key: &str) -> Vec<&'a str> {
    items(object, key).iter().filter_map(Json::as_str).collect()
}

fn number(value: usize) -> Json {
    (value as u64).into()
}

/// Refuses a member that nothing here would read.
fn only_keys(object: &Json, keys: &[&str]) -> Result<()> {
    Ok(outlay::types::Setting::root(object).only_keys(keys)?)
}
