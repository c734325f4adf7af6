//! cargo-deny with our `deny.toml`: a second guard, which shares no code with the lint.

use crate::scratch::{Ending, FORBIDDEN_EDGES, Scratch};
use std::{env, process::Command};

fn is_installed() -> bool {
    let is_there = Command::new("cargo-deny").arg("--version").output().is_ok();
    if !is_there {
        assert!(env::var("OUTLAY_TEST_ALL").as_deref() != Ok("1"), "cargo-deny is not on PATH");
        eprintln!("skipped: cargo-deny is not on PATH");
    }
    is_there
}

fn deny(scratch: &Scratch) -> Ending {
    let args = "--offline check --allow unused-wrapper bans licenses sources";
    scratch.run(Command::new("cargo-deny").args(args.split(' ')))
}

#[test]
fn a_forbidden_edge_is_banned_even_after_the_graph_is_rewritten() {
    if !is_installed() {
        return;
    }
    deny(&Scratch::new()).passes();
    for (edge, reached) in FORBIDDEN_EDGES {
        let scratch = Scratch::new();
        scratch.depend("treasury", edge);
        scratch.xtask("graph").passes();
        deny(&scratch).fails().saying(&format!("crate '{reached} = 0.1.0' is explicitly banned"));
    }
}

#[test]
fn a_second_hasher_a_peer_and_a_licence_are_refused() {
    if !is_installed() {
        return;
    }
    let scratch = Scratch::new();
    scratch.use_library("core-types", "sha2", "");
    deny(&scratch).passes();

    scratch.use_library("ledger", "sha2", "");
    scratch.use_library("server", "cedar-policy", "");
    scratch.use_library("cli", "copyleft", "");
    scratch.replace("outside/copyleft/Cargo.toml", "Apache-2.0", "GPL-3.0-only");
    (deny(&scratch).fails())
        .saying("crate 'sha2 = 0.1.0' is explicitly banned")
        .saying("crate 'cedar-policy = 0.1.0' is explicitly banned")
        .saying("failed to satisfy license requirements");
}
