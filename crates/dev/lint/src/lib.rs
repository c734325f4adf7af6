//! The rules that keep an engine's decisions the same on every machine, for ever.
//!
//! A crate states its [`Role`] in its own manifest, and [`check`] holds it to that role. The
//! command `outlay-lint` does no more than call it. outlay's own `cargo xtask lint` calls it too,
//! and adds house rules with the same modules, which are public for that purpose alone.

mod edges;
pub mod files;
mod no_std;
mod pure;
mod report;
mod role;
pub mod shell;
pub mod source;
pub mod workspace;

pub use report::Report;
pub use role::{Declaration, Role};

/// The result of anything that can keep the lint from running. A broken rule is in the [`Report`].
pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Whether to run the one rule that compiles anything, `no-std`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Build {
    /// Strict crates are built with no `std` to link.
    Run,
    /// Only manifests and source are read.
    Skip,
}

/// Checks each crate that states a role, and says how many do.
pub fn check(report: &mut Report<'_>, build: Build) -> Result<usize> {
    let declared = role::all_in(report.workspace)?;
    for (package, declaration) in &declared {
        edges::check(package, declaration, &declared, report);
        pure::check(package, declaration, report)?;
    }
    let strict = declared.iter().filter(|(_, declaration)| declaration.strict);
    let strict: Vec<&str> = strict.map(|(package, _)| package.name.as_str()).collect();
    if build == Build::Run && !strict.is_empty() {
        no_std::check(&strict, report)?;
    }
    Ok(declared.len())
}
