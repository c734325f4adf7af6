//! Which crate may depend on which, and the role that its folder asks of it.

use crate::{Result, layers, workspace::Package};
use outlay_lint::{Declaration, Report, Role};

/// Other policy engines, which only benchmarks may link.
const PEERS: &[&str] = &["biscuit-auth", "casbin", "cedar-policy", "oso", "regorus"];

pub(super) fn check(package: &Package, report: &mut Report<'_>) -> Result {
    let workspace = report.workspace;
    let manifest = &package.manifest_path;
    match layers::of(workspace, &package.name) {
        Some((_, layer)) => check_role(package, layer.role, report)?,
        None => {
            let advice = "move it to a folder that xtask/src/layers.rs lists";
            report.add("layer", manifest, format!("{} has no layer: {advice}", package.name));
        }
    }
    for dependency in &package.dependencies {
        let edge = format!("{} may not depend on {}", package.name, dependency.described());
        if let Some(reason) = layers::objection(workspace, package, dependency) {
            report.add("layer", manifest, format!("{edge}: {reason}"));
        } else if is_peer(&dependency.name) && package.name != layers::BENCH {
            report.add("peer", manifest, format!("{edge}: peers stay out of the product"));
        }
    }
    Ok(())
}

/// A crate of the pure core cannot leave the rules of `outlay-lint` by saying nothing.
fn check_role(package: &Package, wanted: Option<Role>, report: &mut Report<'_>) -> Result {
    let Some(wanted) = wanted else { return Ok(()) };
    if !Declaration::of(package)?.is_some_and(|stated| stated.role == wanted && stated.strict) {
        let role = if wanted == Role::Engine { "engine" } else { "pure" };
        let problem = format!(
            "{} needs `role = {role:?}` and `strict = true` under [package.metadata.outlay]",
            package.name
        );
        report.add("role", &package.manifest_path, problem);
    }
    Ok(())
}

fn is_peer(name: &str) -> bool {
    PEERS.iter().any(|peer| {
        name.strip_prefix(peer).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
    })
}
