//! Writes JSON with each number spelled as it was read.
//!
//! Python tells `50.0` from `50`, and its `1e+23` is not its `100000000000000000000000`, so the
//! canonical spelling would change a saved run.

use crate::Json;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

pub(super) struct AsRead<'a>(pub(super) &'a Json);

impl Serialize for AsRead<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Json::Array(items) => serializer.collect_seq(items.iter().map(AsRead)),
            Json::Object(members) => {
                serializer.collect_map(members.iter().map(|(key, value)| (key, AsRead(value))))
            }
            // A number may also have been read from text that JSON forbids, such as `.5`.
            Json::Number(number) => {
                match number.spelling().map(serde_json::from_str::<&RawValue>) {
                    Some(Ok(spelling)) => spelling.serialize(serializer),
                    _ => number.serialize(serializer),
                }
            }
            other => other.serialize(serializer),
        }
    }
}
