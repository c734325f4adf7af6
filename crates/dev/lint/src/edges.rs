//! What a pure crate may depend on. Its tests may use anything.

use crate::{Declaration, Report, Role, workspace::Package};

/// The outside crates that every pure crate may use.
const LIBRARIES: &[&str] =
    &["jiff", "outlay-core-types", "outlay-guest", "serde", "serde_json", "smol_str", "thiserror"];

pub(crate) fn check(
    package: &Package,
    declaration: &Declaration,
    declared: &[(&Package, Declaration)],
    report: &mut Report<'_>,
) {
    let workspace = report.workspace;
    let role_of = |name: &str| {
        declared.iter().find(|(other, _)| other.name == name).map(|(_, stated)| stated.role)
    };
    for dependency in package.dependencies.iter().filter(|edge| !edge.is_dev()) {
        let name = dependency.name.as_str();
        let engine = workspace.linked_by(name).into_iter().find(|linked| {
            declaration.role == Role::Engine && role_of(linked) == Some(Role::Engine)
        });
        let is_listed =
            LIBRARIES.contains(&name) || declaration.libraries.iter().any(|own| own == name);
        let (rule, reason) = if let Some(engine) = engine {
            ("layer", format!("{engine} is an engine, and engines share only facts"))
        } else if role_of(name).is_some() || is_listed {
            continue;
        } else if workspace.package(name).is_some() {
            ("pure", "it states no role, so nothing keeps it pure".into())
        } else {
            ("pure", "if you know that it is pure, add it to this crate's `libraries`".into())
        };
        let edge = format!("{} may not depend on {}", package.name, dependency.described());
        report.add(rule, &package.manifest_path, format!("{edge}: {reason}"));
    }
}
