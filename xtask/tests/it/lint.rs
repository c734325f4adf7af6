//! `cargo xtask lint` and `cargo xtask graph`.

use crate::scratch::{FORBIDDEN_EDGES, PURE_ROOT, Scratch, folder};

const QUICK: &str = "lint --no-build";
const TREASURY: &str = "crates/engines/treasury/src/lib.rs";

#[test]
fn what_the_rules_allow_passes() {
    let scratch = Scratch::new();
    scratch.link("treasury", "dev-dependencies", "testkit");
    scratch.append(
        TREASURY,
        r#"
        /// No f64, no HashMap, and not 0.5.
        pub fn shared(pair: ((u8, u8), u8)) -> alloc::sync::Arc<(u8, &'static str)> {
            let path = (0..1).len().max(0x1e5 - 0xf32 / 0x10);
            alloc::sync::Arc::new((pair.0.1, if path > 1.max(2) { "1.5 f64" } else { "Cell" }))
        }
        pub struct AtomicUnits;
        #[cfg(test)]
        extern crate std;
        #[cfg(test)]
        mod tests;
        #[cfg(test)]
        mod more { const HALF: f64 = 0.5; }"#,
    );
    scratch.write(
        "crates/engines/treasury/src/tests.rs",
        "\u{feff}//! Tests.\r\nconst HALF: f64 = 0.5;\r\n",
    );
    scratch.write("crates/record/ledger/src/timing.rs", "//! Not pure.\nconst HALF: f64 = 0.5;");
    scratch.xtask("graph").passes();
    scratch.xtask("lint").passes().saying("8 crates keep the rules");
}

#[test]
fn an_engine_reaches_no_other_crate_by_any_kind_of_edge() {
    for (edge, reached) in FORBIDDEN_EDGES {
        let scratch = Scratch::new();
        scratch.depend("treasury", edge);
        let problem = format!("[layer] outlay-treasury may not depend on {reached}");
        scratch.xtask(QUICK).fails().saying(&problem);
    }
}

#[test]
fn the_other_layers_hold_too() {
    let scratch = Scratch::new();
    scratch.add_crate("stray");
    scratch.link("governor", "dependencies", "ledger");
    scratch.link("trust", "dependencies", "testkit");
    scratch.link("testkit", "dependencies", "ledger");
    scratch.use_library("treasury", "rand", "");
    scratch.use_library("trust", "proptest", "");
    scratch.use_library("server", "cedar-policy-core", "");
    (scratch.xtask(QUICK).fails())
        .saying("[layer] outlay-stray has no layer")
        .saying("[tier] outlay-stray has no stability tier")
        .saying("[layer] outlay-governor may not depend on outlay-ledger")
        .saying("[layer] outlay-trust may not depend on outlay-testkit")
        .saying("[layer] outlay-testkit may not depend on outlay-ledger")
        .saying("[pure] outlay-treasury may not depend on rand")
        .saying("[pure] outlay-trust may not depend on proptest")
        .saying("[peer] outlay-server may not depend on cedar-policy-core");
}

#[test]
fn each_impurity_is_named_with_its_line() {
    let planted = [
        ("fn half(x: f32) {}", "`f32` is a float"),
        ("const BITS: u64 = 0.1_f64.to_bits();", "`0.1_f64` is a float"),
        ("const TEN: bool = 1e1 > 0e0;", "`0e0` is a float"),
        ("fn two() { let _ = 2f32; }", "`2f32` is a float"),
        ("fn range() { let _ = ..1.5; }", "`1.5` is a float"),
        ("fn seconds(d: Duration) { d.as_secs_f64(); }", "`as_secs_f64` is a float"),
        ("macro_rules! half { () => { 0.5 } }", "`0.5` is a float"),
        ("#[cfg(test)] use a::b; type Real = r#f64;", "`f64` is a float"),
        ("struct S { #[cfg(test)] a: u8, b: f64 }", "`f64` is a float"),
        ("#[cfg(not(test))] type Real = f64;", "`f64` is a float"),
        ("use a::HashMap as Map;", "`HashMap` has a random order"),
        ("struct Count(core::cell::Cell<u8>);", "`Cell` is interior mutability"),
        ("static SEEN: AtomicU64 = zero();", "`AtomicU64` is interior mutability"),
        ("use core::sync::atomic::*;", "`sync::atomic` is interior mutability"),
        ("struct Shared(Mutex<u8>);", "`Mutex` is interior mutability"),
        ("fn now() { extern crate std; }", "`extern crate std` undoes"),
        ("include!(\"../other.txt\");", "`include` brings in code"),
        ("#[path = \"../other.rs\"] mod other;", "`path` brings in code"),
        (
            "#[expect(clippy::arithmetic_side_effects, reason = \"small\")] fn add() {}",
            "`clippy::arithmetic_side_effects` is switched off",
        ),
        (
            "#[cfg_attr(all(), allow(unused, clippy::restriction))] fn add() {}",
            "`clippy::restriction` is switched off",
        ),
    ];
    let scratch = Scratch::new();
    let code = planted.map(|(code, _)| code).join("\n");
    scratch.write("crates/governor/src/deep/inner.rs", &format!("//! Planted.\n{code}"));
    let mut ending = scratch.xtask(QUICK).fails();
    for (line, (_, problem)) in (2..).zip(planted) {
        ending = ending.saying(&format!("inner.rs:{line}: [pure] {problem}"));
    }
}

#[test]
fn a_pure_crate_states_its_attributes_and_has_no_build_script() {
    let scratch = Scratch::new();
    scratch.write(TREASURY, "//! Bare.\n#![cfg_attr(test, no_std)]\nmod inner { #![no_std] }");
    scratch.write("crates/engines/trust/build.rs", "//! Reads the clock.\nfn main() {}");
    (scratch.xtask(QUICK).fails())
        .saying("`#![no_std]` is missing")
        .saying("`#![forbid(unsafe_code)]` is missing")
        .saying("`#![deny(clippy::arithmetic_side_effects)]` is missing")
        .saying("build.rs: [pure] a build script");
}

#[test]
fn std_that_the_scan_cannot_see_fails_the_build() {
    let disguised = Scratch::new();
    disguised
        .append(TREASURY, "macro_rules! link { ($x:ident) => { extern crate $x; } } link!(std);");
    let borrowed = Scratch::new();
    borrowed.use_library("treasury", "serde", "pub use std::time::SystemTime;");
    for scratch in [disguised, borrowed] {
        scratch.xtask(QUICK).passes();
        scratch.xtask("lint").fails().saying("[no-std]").saying("can't find crate for `std`");
    }
}

#[test]
fn a_second_hasher_is_refused_anywhere() {
    let scratch = Scratch::new();
    scratch.use_library("ledger", "sha2", "");
    scratch.use_library("cli", "blake3", "");
    scratch.use_library("core-types", "sha2", "");
    scratch.write("crates/core-types/src/other.rs", "//! Planted.\nuse sha2::Sha256;");
    scratch.write("crates/serve/server/tests/tls.rs", "//! Planted.\nuse ring::digest::digest;");
    (scratch.xtask(QUICK).fails())
        .saying("ledger/Cargo.toml: [hash] sha2 is a second hasher")
        .saying("cli/Cargo.toml: [hash] blake3 is a second hasher")
        .saying("other.rs:2: [hash] `sha2` is a second hasher")
        .saying("tls.rs:2: [hash] `ring` is a second hasher");
}

#[test]
fn sha2_has_three_places() {
    let scratch = Scratch::new();
    scratch.add_crate("bench");
    scratch.replace("crates/dev/bench/Cargo.toml", "[lints]", "publish = false\n[lints]");
    let signing =
        "use sha2::Sha256;\ntype A = Hmac<Sha256>;\nfn b() { Hmac::<sha2::Sha256>::new(); }";
    for (user, file, code) in [
        ("core-types", "hash", "use sha2::{Digest, Sha256};"),
        ("bench", "yardstick", "use sha2::{Digest, Sha256};"),
        ("server", "hmac", signing),
    ] {
        scratch.use_library(user, "sha2", "");
        scratch
            .write(&format!("{}/src/{file}.rs", folder(user)), &format!("//! Hashes.\n{code}\n"));
    }
    scratch.xtask("graph").passes();
    scratch.xtask(QUICK).passes();

    scratch.append(
        "crates/serve/server/src/hmac.rs",
        "fn c() { Sha256::new(); }\nuse sha2::Sha256 as H;",
    );
    scratch.replace("crates/dev/bench/Cargo.toml", "publish = false\n", "");
    (scratch.xtask(QUICK).fails())
        .saying("hmac.rs:5: [hash]")
        .saying("hmac.rs:6: [hash]")
        .saying("bench/Cargo.toml: [hash]");
}

#[test]
fn house_rules_are_kept() {
    let scratch = Scratch::new();
    scratch.write(TREASURY, PURE_ROOT.trim_start_matches("//! A crate."));
    scratch.replace("crates/engines/trust/Cargo.toml", "Apache-2.0", "GPL-3.0-only");
    scratch.replace("crates/cli/Cargo.toml", "description = 'A crate'\n", "");
    scratch.replace("crates/cli/Cargo.toml", "[lints]\n", "");
    scratch.replace("crates/record/ledger/Cargo.toml", "[lints]", "publish = false\n[lints]");
    (scratch.xtask(QUICK).fails())
        .saying("treasury/src/lib.rs: [docs]")
        .saying("outlay-trust needs `license.workspace = true`")
        .saying("outlay-cli needs a description")
        .saying("outlay-cli needs a `[lints]` table")
        .saying("it needs a published version of outlay-ledger");
}

#[test]
fn the_stated_graph_follows_the_real_one() {
    let scratch = Scratch::new();
    let prose = format!("Before.\n{}After.\n", scratch.read("ARCHITECTURE.md"));
    scratch.write("ARCHITECTURE.md", &prose);
    scratch.link("ledger", "dependencies", "governor");
    scratch.xtask(QUICK).fails().saying("ARCHITECTURE.md: [graph]").saying("deny.toml: [graph]");

    scratch.xtask("graph").passes();
    scratch.xtask(QUICK).passes();
    let expected = prose.replace("| record | `ledger` |  |", "| record | `ledger` | `governor` |");
    assert_ne!(expected, prose);
    assert_eq!(scratch.read("ARCHITECTURE.md"), expected);

    scratch.write("ARCHITECTURE.md", "No block.");
    scratch.xtask(QUICK).fails().saying("ARCHITECTURE.md needs a line with");
}
