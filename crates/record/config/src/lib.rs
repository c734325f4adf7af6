//! Reads policy and settings files, in YAML or JSON, and says where they are wrong.
//!
//! ```
//! use outlay_config::Document;
//!
//! let document = Document::parse("shop.yaml", "name: demo\nlimt: 5\n")?;
//! let error = document.root().only_keys(&["name", "limit"]).unwrap_err();
//! assert_eq!(
//!     document.explain(&error).to_string(),
//!     "shop.yaml:2:1: unknown key \"limt\" (did you mean `limit`?)"
//! );
//! # Ok::<(), outlay_config::Diagnostic>(())
//! ```
//!
//! Without the default feature `governor` it links no engine, and [`Document::load`] reads the
//! document of an engine that is used alone.

mod diagnostic;
mod document;
#[cfg(feature = "governor")]
mod doubt;
mod file;
#[cfg(feature = "governor")]
mod governor;
mod list;
#[cfg(feature = "governor")]
mod modules;
mod nearest;
mod place;
mod policy;
mod settings;
mod yaml;

pub use diagnostic::Diagnostic;
pub use document::Document;
pub use file::read_text;
#[cfg(feature = "governor")]
pub use governor::{LoadedPolicy, load_policy};
pub use list::List;
pub use settings::read_settings;

/// The commented policy that a new directory starts with.
pub const STARTER_POLICY: &str = include_str!("../templates/starter.yaml");
/// A commented policy under which little passes without a person.
pub const STRICT_POLICY: &str = include_str!("../templates/strict.yaml");
/// The `outlay.yaml` that a new directory starts with. It sets nothing.
pub const STARTER_SETTINGS: &str = include_str!("../templates/outlay.yaml");
