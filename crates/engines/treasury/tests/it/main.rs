//! The treasury engine, run alone.
#![cfg(test)]

mod deciding;
mod settings;
mod windows;

use outlay_core_types::{Setting, SettingError};
use outlay_treasury::Treasury;

fn read(policy: &str) -> Result<Treasury, SettingError> {
    Treasury::read(&Setting::root(&policy.parse().unwrap()))
}

fn external(envelopes: &str) -> String {
    format!(r#"{{"envelopes": {{"external": [{envelopes}]}}}}"#)
}
