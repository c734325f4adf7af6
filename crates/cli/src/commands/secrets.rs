//! Secrets come from the environment, since anyone can read a command line.
//!
//! No message repeats a variable's name, which may be the secret itself, given by mistake.

use crate::exit::Failure;

/// The name and the value of the header that a `--header-env` stands for.
pub(super) fn header(pair: &str) -> Result<(String, String), Failure> {
    let (name, variable) = (pair.split_once('='))
        .filter(|(name, _)| !name.contains(':'))
        .ok_or_else(|| Failure::invalid("write --header-env as HEADER=VARIABLE"))?;
    Ok((name.into(), read(&format!("--header-env {name}"), variable)?))
}

/// The value of the variable that `flag` names.
pub(super) fn read(flag: &str, variable: &str) -> Result<String, Failure> {
    let value = std::env::var(variable).ok().map(|value| value.trim().to_owned());
    (value.filter(|value| !value.is_empty()))
        .ok_or_else(|| Failure::invalid(format!("{flag}: its variable is not set, or is empty")))
}
