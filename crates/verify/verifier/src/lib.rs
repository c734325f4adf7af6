//! Checks a bundle with no ledger and no network: its integrity, then its decisions, then the
//! auditor's own rules.
//!
//! ```
//! use outlay_verifier::{Status, TrustPolicy, Verifier};
//! # use outlay_ledger::{Command, Ledger, MemoryStore};
//! # let (mut ledger, keys) = (Ledger::new(MemoryStore::default()), tempfile::tempdir()?);
//! # ledger.execute(Command::apply(r#"{"version": 1, "name": "demo"}"#.parse()?))?;
//! # ledger.execute(outlay_core_types::Request::new().id("a").amount("4").into())?;
//! # let mut notary = outlay_evidence::Notary::new(&mut ledger, keys.path());
//! # let bundle = notary.bundle("a", &Default::default())?.to_string();
//!
//! let report = Verifier::default().verify(&bundle)?;
//! assert_eq!(report.status(), Status::Pass);
//!
//! let policy = r#"{"name": "four-eyes", "version": 1, "rules": {"approvals": {"require": 2}}}"#;
//! let report = report.under(TrustPolicy::parse("four-eyes.json", policy));
//! assert_eq!(report.status(), Status::PolicyViolated);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod course;
mod derive;
mod integrity;
mod report;
mod trust;
mod upstream;
mod verifier;

pub use report::{ActionReport, Derivation, Problem, Report, Status};
pub use trust::{Compliance, Judgement, TrustPolicy, UnusablePolicy, Violation};
pub use verifier::{Unreadable, Verifier};
