//! AEGS 0.1: Decision Records projected from the journal, profiles, disclosure and the declaration.

mod declaration;
mod disclose;
mod profile;
mod record;
mod state;

pub use declaration::{HASH_BITS, HASH_FUNCTION, declaration};
pub use disclose::{Audience, identity};
pub use profile::{CONTROLS, Profile, Requirement, is_defined_control, record_path};
pub use record::{project, reasons};
pub use state::FieldState;

/// The version of the standard.
pub const VERSION: &str = "0.1";
