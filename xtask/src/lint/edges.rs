//! Which crate may depend on which.

use super::Report;
use crate::{
    layers::{self, Kind},
    workspace::{Dependency, Package},
};

/// All that a pure crate may use from outside. `sha2` has a rule of its own as well.
const PURE_LIBRARIES: &[&str] = &[
    "encoding_rs",
    "jiff",
    "schemars",
    "serde",
    "serde_json",
    "sha2",
    "smol_str",
    "thiserror",
    "unicode-normalization",
];

/// What its tests may use besides.
const PURE_TEST_LIBRARIES: &[&str] = &["proptest", "static_assertions"];

/// Other policy engines, which only benchmarks may link.
const PEERS: &[&str] = &["biscuit-auth", "casbin", "cedar-policy", "oso", "regorus"];

pub(super) fn check(package: &Package, report: &mut Report<'_>) {
    let manifest = &package.manifest_path;
    if layers::of(&package.name).is_none() {
        let problem = format!("{} has no layer: give it one in xtask/src/layers.rs", package.name);
        report.add("layer", manifest, problem);
    }
    for dependency in &package.dependencies {
        if let Some((rule, reason)) = objection(&package.name, dependency) {
            let edge = format!("{} may not depend on {}", package.name, dependency.described());
            report.add(rule, manifest, format!("{edge}: {reason}"));
        }
    }
}

fn objection(package: &str, dependency: &Dependency) -> Option<(&'static str, String)> {
    let name = dependency.name.as_str();
    if layers::of(name).is_some() {
        return Some(("layer", layers::objection(package, dependency)?));
    }
    let listed = PURE_LIBRARIES.contains(&name)
        || dependency.is_dev() && PURE_TEST_LIBRARIES.contains(&name);
    if layers::is(package, Kind::Pure) && !listed {
        return Some(("pure", format!("a pure crate uses only {}", PURE_LIBRARIES.join(", "))));
    }
    let is_peer = PEERS.iter().any(|peer| {
        name.strip_prefix(peer).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
    });
    (is_peer && package != layers::BENCH).then(|| ("peer", "peers stay out of the product".into()))
}
