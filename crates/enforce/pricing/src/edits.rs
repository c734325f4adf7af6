//! The few changes to a request that its hold depends on. All other bytes stay as they were.

use crate::members::Members;
use serde_json::value::RawValue;

/// Sets the value at a dotted path. A step that is a number goes into a list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Edit {
    pub(crate) path: String,
    /// JSON text.
    value: String,
}

impl Edit {
    pub(crate) fn new(path: &str, value: impl ToString) -> Self {
        Self { path: path.into(), value: value.to_string() }
    }

    /// The top-level field that it changes.
    pub(crate) fn field(&self) -> &str {
        self.path.split('.').next().unwrap_or_default()
    }
}

pub(crate) fn apply(body: &str, edits: &[Edit]) -> Result<String, serde_json::Error> {
    let mut members = Members::parse(body)?;
    for edit in edits {
        set_member(&mut members, &edit.path, &edit.value)?;
    }
    Ok(members.to_string())
}

fn set_member(members: &mut Members<'_>, path: &str, value: &str) -> Result<(), serde_json::Error> {
    let (key, changed) = match path.split_once('.') {
        Some((key, rest)) => (key, with(members.get(key).unwrap_or("{}"), rest, value)?),
        None => (path, value.into()),
    };
    members.set(key, changed);
    Ok(())
}

/// The text of an object or a list, with a value set inside it.
fn with(holder: &str, path: &str, value: &str) -> Result<String, serde_json::Error> {
    let step =
        path.split_once('.').and_then(|(step, rest)| Some((step.parse::<usize>().ok()?, rest)));
    let Some((index, rest)) = step else {
        let mut members = Members::parse(holder)?;
        set_member(&mut members, path, value)?;
        return Ok(members.to_string());
    };
    let items = serde_json::from_str::<Vec<&RawValue>>(holder)?.into_iter().enumerate();
    let items = items.map(|(at, item)| match at == index {
        true => with(item.get(), rest, value),
        false => Ok(item.get().into()),
    });
    Ok(format!("[{}]", items.collect::<Result<Vec<_>, _>>()?.join(",")))
}
