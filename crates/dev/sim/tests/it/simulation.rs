//! The simulation, briefly. `cargo xtask sim` runs it long.

use crate::Stores;
use outlay_sim::{Coverage, run_episode};

/// In the first, a clock that is ahead ends a grant, and is then reset. The others have ties between buckets.
#[test]
fn rare_episodes_agree_with_the_model() {
    for (seed, steps) in [(697, 1000), (168, 400), (258, 400)] {
        let store = Box::new(outlay::ledger::MemoryStore::default());
        assert_eq!(run_episode(seed, steps, store, &mut Coverage::new()), Ok(()));
    }
}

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
        "alert of a share",
        "alert of a refusal",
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
