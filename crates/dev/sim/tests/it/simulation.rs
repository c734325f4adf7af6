//! The simulation, briefly. `cargo xtask sim` runs it long.

use crate::Stores;
use outlay_sim::{Coverage, run_episode};

#[test]
fn every_store_agrees_with_the_model() {
    let mut coverage = Coverage::new();
    for stores in Stores::all() {
        let seeds = if matches!(stores, Stores::Memory) { 0..20 } else { 20..23 };
        for seed in seeds {
            assert_eq!(run_episode(seed, 400, stores.open(seed as usize), &mut coverage), Ok(()));
        }
    }
    let reached = [
        "APPROVE by policy",
        "REVIEW by treasury",
        "REJECT by escalation",
        "approve held",
        "approve refused",
        "refund settled",
        "show expired",
        "clock back",
        "failed append",
        "lost commit",
        "reset_clock",
        "restart",
        "grant",
        "revoke_grant",
        "observed",
        "REJECT by policy",
        "settlement tried again",
        "store vanished",
        "store went back",
        "reader with a wrong clock",
    ];
    for what in reached {
        assert!(coverage.contains_key(what), "the simulation never reached {what:?}: {coverage:?}");
    }
}
