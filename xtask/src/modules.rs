//! Builds the example engine as WebAssembly, for the tests and the benchmarks.

use crate::{Result, files, shell, workspace::Workspace};
use std::{
    env, fs,
    path::{Path, PathBuf},
};

const TARGET: &str = "wasm32-unknown-unknown";
pub(crate) const REMEDY: &str = "rustup target add wasm32-unknown-unknown";

/// Builds both versions, and gives their folder. It gives nothing when no compiler on `PATH` has
/// the target.
pub(crate) fn build(workspace: &Workspace) -> Result<Option<PathBuf>> {
    let Some(compiler) = compiler() else { return Ok(None) };
    let (example, folder) =
        (workspace.root.join("examples/wasm-engine"), workspace.target.join("modules"));
    fs::copy(workspace.root.join("Cargo.lock"), example.join("Cargo.lock"))?;
    for (features, name) in [("", "office_hours.wasm"), ("weekends", "office_hours_2.wasm")] {
        let mut build = shell::cargo("build --quiet --release --target");
        build.args([TARGET, "--features", features, "--target-dir"]).arg(&folder);
        shell::run(build.env("RUSTC", &compiler).current_dir(&example))?;
        let built = folder.join(TARGET).join("release/office_hours.wasm");
        fs::copy(&built, folder.join(name)).map_err(files::naming(&built))?;
    }
    Ok(Some(folder))
}

fn compiler() -> Option<PathBuf> {
    let file = format!("rustc{}", env::consts::EXE_SUFFIX);
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(&file)).find(|rustc| {
        let asked =
            shell::program(rustc).args(["--print=target-libdir", "--target", TARGET]).output();
        asked.is_ok_and(|said| Path::new(String::from_utf8_lossy(&said.stdout).trim()).is_dir())
    })
}
