//! Flags of the form NAME=VALUE: labels and quantities.

use crate::exit::Failure;
use outlay::types::{Name, Number};
use std::collections::BTreeMap;

pub(crate) fn label(text: &str) -> Result<(Name, Name), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write the name first, as in customer=acme")?;
    Ok((Name::new(name), Name::new(value)))
}

pub(crate) fn quantity(text: &str) -> Result<(Name, u64), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write the name first, as in tokens=1200")?;
    let whole = value.parse::<Number>().ok().and_then(|number| number.to_u64());
    Ok((Name::new(name), whole.ok_or("a quantity is a whole number, 0 or more")?))
}

/// Refuses a name that is given twice, since either value might be the one that was meant.
pub(crate) fn once_each<T>(
    flag: &str,
    pairs: Vec<(Name, T)>,
) -> Result<BTreeMap<Name, T>, Failure> {
    let mut all = BTreeMap::new();
    for (name, value) in pairs {
        if all.insert(name.clone(), value).is_some() {
            return Err(Failure::invalid(format!("{flag}: {name:?} is given twice")));
        }
    }
    Ok(all)
}
