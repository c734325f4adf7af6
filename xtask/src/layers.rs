//! The layers of the workspace. A crate may depend only on layers before its own.

use crate::workspace::Dependency;

pub(crate) const CORE_TYPES: &str = "outlay-core-types";
pub(crate) const BENCH: &str = "outlay-bench";
const TESTKIT: &str = "outlay-testkit";

pub(crate) struct Layer {
    pub(crate) name: &'static str,
    pub(crate) kind: Kind,
    /// Each crate by its [`short`] name.
    pub(crate) crates: &'static [&'static str],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// No `std`, so no clock, file, socket or random number.
    Pure,
    Runtime,
    /// Its crates may also use each other.
    WaysIn,
    /// Outside the product. Its crates may use each other, and our peers.
    Tools,
}

pub(crate) const ENGINES: &[&str] = &[
    "audit",
    "eiap",
    "escalation",
    "identity",
    "intent",
    "policy",
    "risk",
    "roi",
    "treasury",
    "trust",
];

pub(crate) const LAYERS: &[Layer] = &[
    layer("vocabulary", Kind::Pure, &["core-types"]),
    layer("engines", Kind::Pure, ENGINES),
    layer("governor", Kind::Pure, &["governor"]),
    layer("config", Kind::Runtime, &["config"]),
    layer("plumbing", Kind::Runtime, &["http", "protocol", "test-postgres"]),
    layer("ledger", Kind::Runtime, &["ledger"]),
    layer("stores", Kind::Runtime, &["ledger-postgres", "ledger-sqlite"]),
    layer("protocols", Kind::Runtime, &["client", "gate", "pricing", "toolcall"]),
    layer("evidence", Kind::Runtime, &["evidence"]),
    layer("verifier", Kind::Runtime, &["aegs", "verifier"]),
    layer("boundary", Kind::Runtime, &["boundary"]),
    layer("facade", Kind::Runtime, &["outlay"]),
    layer("advisor", Kind::Runtime, &["advisor"]),
    layer(
        "ways in",
        Kind::WaysIn,
        &["cli", "gateway", "hook", "import", "mcp", "python", "report", "server", "x402"],
    ),
    layer("tools", Kind::Tools, &["bench", "conformance", "sim", "testkit", "xtask"]),
];

const fn layer(name: &'static str, kind: Kind, crates: &'static [&'static str]) -> Layer {
    Layer { name, kind, crates }
}

/// `outlay-treasury` is `treasury`.
pub(crate) fn short(package: &str) -> &str {
    package.strip_prefix("outlay-").unwrap_or(package)
}

/// The layer of a package of ours, with its position.
pub(crate) fn of(package: &str) -> Option<(usize, &'static Layer)> {
    let ours = package.starts_with("outlay") || package == "xtask";
    LAYERS.iter().enumerate().find(|(_, layer)| ours && layer.crates.contains(&short(package)))
}

pub(crate) fn is(package: &str, kind: Kind) -> bool {
    of(package).is_some_and(|(_, layer)| layer.kind == kind)
}

/// Why `package` may not have this dependency on a crate of ours, if it may not.
pub(crate) fn objection(package: &str, dependency: &Dependency) -> Option<String> {
    let ((from, own), (to, other)) = (of(package)?, of(&dependency.name)?);
    if dependency.name == TESTKIT && dependency.is_dev() {
        None
    } else if package == TESTKIT && !dependency.is_dev() && dependency.name != CORE_TYPES {
        Some("every engine's tests build the test kit, so it needs core-types alone".into())
    } else if to < from || to == from && matches!(own.kind, Kind::WaysIn | Kind::Tools) {
        None
    } else if to == from {
        Some(format!("crates of the layer `{}` do not use each other", own.name))
    } else {
        Some(format!("the layer `{}` comes after `{}`", other.name, own.name))
    }
}
