//! Cuts the long values of an action, so that a report's size follows its number of decisions.

use crate::Detail;
use outlay::{Error, Json};
use serde_json::value::{RawValue, to_raw_value};

/// An action up to this size is given whole.
const WHOLE_BYTES: usize = 16 << 10;
const TEXT_CHARS: usize = 4000;
const LIST_ITEMS: usize = 20;
const TEXT_IN_A_LIST_CHARS: usize = 300;

/// The action as JSON. If anything had to be cut from it, it has `"cut": true`.
pub(crate) fn shortened(detail: &Detail) -> Result<Box<RawValue>, Error> {
    let whole = to_raw_value(detail).map_err(Error::invalid)?;
    if whole.get().len() <= WHOLE_BYTES {
        return Ok(whole);
    }
    let mut action: Json = whole.get().parse().map_err(Error::invalid)?;
    if cut(&mut action, TEXT_CHARS)
        && let Some(members) = action.as_object_mut()
    {
        members.insert("cut".into(), true.into());
    }
    to_raw_value(&action).map_err(Error::invalid)
}

/// Gives whether anything was cut.
fn cut(value: &mut Json, chars: usize) -> bool {
    match value {
        Json::String(text) => {
            let Some((end, _)) = text.char_indices().nth(chars) else { return false };
            text.replace_range(end.., &format!("… (cut from {} bytes)", text.len()));
            true
        }
        Json::Array(items) => {
            let is_long = items.len() > LIST_ITEMS;
            items.truncate(LIST_ITEMS);
            items.iter_mut().fold(is_long, |any, item| cut(item, TEXT_IN_A_LIST_CHARS) | any)
        }
        Json::Object(members) => {
            members.values_mut().fold(false, |any, item| cut(item, chars) | any)
        }
        _ => false,
    }
}
