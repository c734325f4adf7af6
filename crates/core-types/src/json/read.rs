//! Builds a value from text whose grammar `serde_json` has checked.
//!
//! Its own values would round numbers, and asking it for each level's source text would read a deep
//! value once for each level. This reads every byte once.

use super::{Json, JsonError};
use alloc::{collections::BTreeMap, format, string::String, vec::Vec};
use serde_json::value::RawValue;

pub(super) fn value(checked: &RawValue) -> Result<Json, JsonError> {
    Reader { rest: checked.get() }.value(Json::MAX_DEPTH)
}

struct Reader<'a> {
    rest: &'a str,
}

impl<'a> Reader<'a> {
    /// Reads the next value, in which lists and mappings may nest `depth` deep.
    fn value(&mut self, depth: usize) -> Result<Json, JsonError> {
        let too_deep = || JsonError(format!("nested more than {} deep", Json::MAX_DEPTH));
        let inner = || depth.checked_sub(1).ok_or_else(too_deep);
        if self.skip('[') {
            return self.items(inner()?).map(Json::Array);
        }
        if self.skip('{') {
            return self.members(inner()?).map(Json::Object);
        }
        if self.rest.starts_with('"') {
            return self.string().map(Json::String);
        }
        let ends = |c: char| c.is_ascii_whitespace() || matches!(c, ',' | ']' | '}');
        Ok(match self.take(self.rest.find(ends).unwrap_or(self.rest.len())) {
            "null" => Json::Null,
            "true" => Json::Bool(true),
            "false" => Json::Bool(false),
            number => Json::Number(number.parse().map_err(|error| JsonError(format!("{error}")))?),
        })
    }

    fn items(&mut self, depth: usize) -> Result<Vec<Json>, JsonError> {
        let mut items = Vec::new();
        while !self.skip(']') {
            items.push(self.value(depth)?);
            self.skip(',');
        }
        items.shrink_to_fit();
        Ok(items)
    }

    fn members(&mut self, depth: usize) -> Result<BTreeMap<String, Json>, JsonError> {
        let mut members = BTreeMap::new();
        while !self.skip('}') {
            let key = self.string()?;
            if members.contains_key(&key) {
                return Err(JsonError(format!("duplicate key {key:?}")));
            }
            self.skip(':');
            members.insert(key, self.value(depth)?);
            self.skip(',');
        }
        Ok(members)
    }

    fn string(&mut self) -> Result<String, JsonError> {
        let mut strings = serde_json::Deserializer::from_str(self.rest).into_iter();
        let string = strings.next().ok_or_else(|| JsonError("the text ends early".into()))?;
        self.take(strings.byte_offset());
        string.map_err(JsonError::without_position)
    }

    /// Steps over white space, and then over `mark` if that comes next. Gives whether it did.
    fn skip(&mut self, mark: char) -> bool {
        self.rest = self.rest.trim_ascii_start();
        self.rest.strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at_checked(bytes).unwrap_or_default();
        self.rest = rest;
        taken
    }
}
