//! The analysis, held against the real governor.
#![expect(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod agent;
mod cases;
mod exhaustive;
mod random;

use outlay_analysis::{Edit, Idle, Policy, Unattended, WorstCase};
use outlay_core_types::Json;
use outlay_governor::Governor;

fn load(document: &Json) -> Governor {
    Governor::load(document, &[]).unwrap_or_else(|error| panic!("{error}: {document}"))
}

fn worst(governor: &Governor, span: &str) -> Unattended {
    WorstCase::within(span.parse().unwrap()).of(&Policy::new(governor, &[])).unwrap()
}

fn idle(governor: &Governor) -> Idle {
    Idle::of(&Policy::new(governor, &[])).unwrap()
}

fn edit(old: &Governor, new: &Governor) -> Edit {
    Edit::between(&Policy::new(old, &[]), &Policy::new(new, &[])).unwrap()
}
