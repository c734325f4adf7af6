//! The layers of the workspace, which are its folders. A crate may depend only on layers before
//! its own, and on its neighbours in the same folder.

use crate::workspace::{Dependency, Package, Workspace};
use outlay_lint::Role;

pub(crate) const CORE_TYPES: &str = "outlay-core-types";
pub(crate) const BENCH: &str = "outlay-bench";
const TESTKIT: &str = "outlay-testkit";

pub(crate) struct Layer {
    /// The crate's own folder, or the one that holds it.
    pub(crate) folder: &'static str,
    /// The role that each of its crates must state, which `outlay-lint` then holds it to.
    pub(crate) role: Option<Role>,
}

pub(crate) const LAYERS: &[Layer] = &[
    layer("crates/core-types", Some(Role::Pure)),
    layer("crates/engines", Some(Role::Engine)),
    layer("crates/governor", Some(Role::Pure)),
    layer("crates/guest", None),
    layer("crates/testkit", None),
    layer("crates/record", None),
    layer("crates/verify", None),
    layer("crates/outlay", None),
    layer("crates/enforce", None),
    layer("crates/serve", None),
    layer("crates/cli", None),
    layer("crates/python", None),
    layer("crates/dev", None),
    layer("tests/release", None),
    layer("xtask", None),
];

/// The edges that lead to a later layer, each as the start of the user's folder and what it uses.
const EXCEPTIONS: &[(&str, &str)] = &[
    // Outgoing connections are set up in one place.
    ("crates/record", "outlay-http"),
    ("crates/verify", "outlay-http"),
    ("crates/enforce", "outlay-http"),
    // The library hands out a boundary on its own ledger.
    ("crates/outlay", "outlay-boundary"),
    ("crates/outlay", "outlay-gate"),
    // An import makes a whole state directory.
    ("crates/record/import", "outlay"),
];

/// Crates that speak only the protocol. They link no ledger and no engine that decides, by any path.
const PROTOCOL_ONLY: &[&str] = &[
    "outlay-client",
    "outlay-gate",
    "outlay-http",
    "outlay-pricing",
    "outlay-protocol",
    "outlay-toolcall",
    "outlay-x402",
];

const fn layer(folder: &'static str, role: Option<Role>) -> Layer {
    Layer { folder, role }
}

/// `outlay-treasury` is `treasury`.
pub(crate) fn short(package: &str) -> &str {
    package.strip_prefix("outlay-").unwrap_or(package)
}

/// The layer of a package of ours, with its position.
pub(crate) fn of(workspace: &Workspace, package: &str) -> Option<(usize, &'static Layer)> {
    let package = workspace.package(package)?;
    LAYERS.iter().enumerate().find(|(_, layer)| is_in(workspace, package, layer.folder))
}

/// Whether it is an engine with a part in decisions, as all are but `audit`.
pub(crate) fn decides(workspace: &Workspace, package: &str) -> bool {
    package != "outlay-audit"
        && of(workspace, package).is_some_and(|(_, layer)| layer.role == Some(Role::Engine))
}

/// Why `package` may not have this dependency on a crate of ours, if it may not.
pub(crate) fn objection(
    workspace: &Workspace,
    package: &Package,
    dependency: &Dependency,
) -> Option<String> {
    let (user, used) = (package.name.as_str(), dependency.name.as_str());
    let ((from, own), (to, other)) = (of(workspace, user)?, of(workspace, used)?);
    let is_exception = || {
        let mut exceptions = EXCEPTIONS.iter();
        exceptions.any(|(folder, name)| *name == used && is_in(workspace, package, folder))
    };
    let links_an_engine = || workspace.linked_by(used).iter().any(|name| decides(workspace, name));
    if dependency.is_dev() && (used == TESTKIT || own.role.is_none()) {
        None
    } else if user == TESTKIT && used != CORE_TYPES && !dependency.optional {
        Some("every engine's tests build the test kit, so it needs core-types alone".into())
    } else if PROTOCOL_ONLY.contains(&user) && links_an_engine() {
        Some("it speaks only the protocol, and this would link the engines".into())
    } else if to == from && own.role.is_some() {
        Some(format!("the crates in {} do not use each other", own.folder))
    } else if to > from && !is_exception() {
        Some(format!("{} comes after {}", other.folder, own.folder))
    } else {
        None
    }
}

fn is_in(workspace: &Workspace, package: &Package, folder: &str) -> bool {
    package.folder().starts_with(workspace.root.join(folder))
}
