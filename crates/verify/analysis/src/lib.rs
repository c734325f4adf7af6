//! Answers three questions about a policy: the most that it lets agents spend with no person
//! ([`WorstCase`]), which of its rules and envelopes do nothing ([`Idle`]), and whether an edit
//! allows anything new ([`Edit`]).
//!
//! The engines' compiled rules become sets of points (`conditions`, `model`), in a space where each
//! real action is a point (`space`, `texts`, `diagram`). The sets err only by being too large, so a
//! bound is never too low. Whatever claims that something *can* happen is a `witness`, which is run
//! on a real ledger first.

mod bound;
mod calendar;
mod conditions;
mod cover;
mod diagram;
mod edit;
mod idle;
mod limit;
mod live;
mod model;
mod policy;
mod space;
mod texts;
mod witness;
mod words;

pub use bound::{Bound, Term, Unattended, WorstCase};
pub use calendar::MAX_SPAN;
pub use edit::Edit;
pub use idle::{Finding, Idle, IdleEnvelope, IdleRule};
pub use live::Live;
pub use policy::Policy;
pub use witness::Scenario;
pub use words::{LEFT_OUT, in_words};

use outlay_ledger::Error;

/// The counted work of one search, which takes about a second. Time is never measured, so that an
/// answer is the same on every machine.
const STEPS: usize = 30_000_000;

/// The searches recurse once for each variable and each bucket, and a policy may have many thousands.
fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, Error> {
    const BYTES: usize = 1 << 30;
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(BYTES).spawn_scoped(scope, work);
        let thread = thread
            .map_err(|error| Error::invalid(format!("cannot start the analysis: {error}")))?;
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
