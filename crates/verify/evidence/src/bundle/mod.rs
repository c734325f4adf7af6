//! Bundles: everything about one action, in one signed file.

mod format;
mod make;
mod options;

pub use format::{Bundle, BundleError, Proven};
pub(crate) use make::{gather, seal};
pub use options::{BundleOptions, Withhold};
