//! Reads policy and settings files, in YAML or JSON, and says where they are wrong.
//!
//! ```
//! use outlay_config::Document;
//!
//! let document = Document::parse("policy.yaml", "version: 1\nname: demo\nenvelops: {}\n")?;
//! let error = document.governor_at(&[], ".".as_ref(), &[]).unwrap_err();
//! assert_eq!(
//!     error.to_string(),
//!     "policy.yaml:3:1: unknown key \"envelops\" (did you mean `envelopes`?)"
//! );
//! # Ok::<(), outlay_config::Diagnostic>(())
//! ```

mod diagnostic;
mod document;
mod file;
mod list;
mod nearest;
mod policy;
mod settings;
mod yaml;

pub use diagnostic::Diagnostic;
pub use document::Document;
pub use file::read_text;
pub use nearest::nearest;
pub use policy::load_policy;
pub use settings::read_settings;

/// The commented policy that a new directory starts with.
pub const STARTER_POLICY: &str = include_str!("../templates/starter.yaml");
/// A commented policy under which little passes without a person.
pub const STRICT_POLICY: &str = include_str!("../templates/strict.yaml");
/// The `outlay.yaml` that a new directory starts with. It sets nothing.
pub const STARTER_SETTINGS: &str = include_str!("../templates/outlay.yaml");
