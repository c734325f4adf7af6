//! The labels and quantities that a request may carry.

use crate::{Name, RequestError, is_invisible};
use alloc::{collections::BTreeMap, format};
use core::{fmt, marker::PhantomData};
use serde::{Deserialize, Deserializer, de};

/// Short texts for grouping actions, by name: `customer` might be `acme`.
pub type Labels = BTreeMap<Name, Name>;

/// Whole numbers that are held and settled as money is, by name: `tokens` might be 1,200.
pub type Quantities = BTreeMap<Name, u64>;

const MAX_ENTRIES: usize = 32;
const MAX_NAME_BYTES: usize = 64;
const MAX_LABEL_BYTES: usize = 256;
const MAX_QUANTITY: u64 = 10u64.pow(15);

/// Checks that there are at most 32 labels, with valid names, and values of at most 256 bytes.
///
/// A value that only looks like another would get a budget of its own, so surrounding space and
/// invisible characters are refused.
pub fn check_labels(labels: &Labels) -> Result<(), RequestError> {
    check_names("labels", labels)?;
    for (name, value) in labels {
        let fault = if value.is_empty() {
            "is empty".into()
        } else if value.len() > MAX_LABEL_BYTES {
            format!("has {} bytes; the limit is {MAX_LABEL_BYTES}", value.len())
        } else if value.trim() != value.as_str() {
            "begins or ends with a space".into()
        } else if let Some(unseen) = value.chars().find(|&c| c.is_control() || is_invisible(c)) {
            format!("holds the invisible character U+{:04X}", u32::from(unseen))
        } else {
            continue;
        };
        return Err(RequestError(format!("labels.{name} {fault}")));
    }
    Ok(())
}

/// Checks that there are at most 32 quantities, with valid names, and none above 10^15.
pub fn check_quantities(quantities: &Quantities) -> Result<(), RequestError> {
    check_names("quantities", quantities)?;
    match quantities.iter().find(|&(_, &quantity)| quantity > MAX_QUANTITY) {
        Some((name, _)) => Err(RequestError(format!("quantities.{name} is more than 10^15"))),
        None => Ok(()),
    }
}

/// Checks the name of a label or a quantity: 1 to 64 ASCII letters, digits, `_`, `-` or `.`.
pub fn check_label_name(name: &str) -> Result<(), RequestError> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
    if (1..=MAX_NAME_BYTES).contains(&name.len()) && name.bytes().all(is_allowed) {
        return Ok(());
    }
    let start: alloc::string::String = name.chars().take(MAX_NAME_BYTES).collect();
    Err(RequestError(format!(
        "{start:?} is not a name: use 1 to {MAX_NAME_BYTES} ASCII letters, digits, `_`, `-` or `.`"
    )))
}

fn check_names<T>(field: &str, values: &BTreeMap<Name, T>) -> Result<(), RequestError> {
    crate::request::at_most(field, values.len(), MAX_ENTRIES, "items")?;
    let checked = values.keys().try_for_each(|name| check_label_name(name));
    checked.map_err(|error| RequestError(format!("{field}: {error}")))
}

/// For `deserialize_with`: reads labels or quantities, and refuses a name that is given twice.
pub fn named_once<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    input: D,
) -> Result<BTreeMap<Name, T>, D::Error> {
    input.deserialize_map(NamedOnce(PhantomData))
}

struct NamedOnce<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> de::Visitor<'de> for NamedOnce<T> {
    type Value = BTreeMap<Name, T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a mapping from names to values")
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut values = BTreeMap::new();
        while let Some((name, value)) = map.next_entry::<Name, T>()? {
            if values.insert(name.clone(), value).is_some() {
                return Err(de::Error::custom(format!("duplicate key {name:?}")));
            }
        }
        Ok(values)
    }
}
