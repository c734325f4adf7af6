//! The Python step: ruff, mypy, the wheel and pytest, in an environment under the target folder.

use super::{Run, all, programs::works, rust};
use crate::{Result, files, modules, shell, workspace::Workspace};
use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

pub(super) const PACKAGE: &str = "outlay-python";
pub(super) const REMEDY: &str = "install Python 3.11 or later, with its venv module";

pub(super) fn check(run: &mut Run) -> Result {
    let interpreter = interpreter();
    run.has(interpreter.is_some(), "ruff, mypy, the wheel and pytest", REMEDY);
    let Some(interpreter) = interpreter else { return Ok(()) };
    let modules = modules::build(&run.workspace)?;
    run.has(modules.is_some(), "the tests of WebAssembly engines", modules::REMEDY);
    let workspace = &run.workspace;
    let venv = Venv::prepare(interpreter, workspace)?;
    let sources = files::below(&workspace.root, "py")?;
    let (tests, product): (Vec<_>, Vec<_>) = sources.iter().partition(|file| {
        let inside = file.strip_prefix(&workspace.root).unwrap_or(file);
        inside.iter().any(|part| part == "tests")
    });
    let has_tests = tests.iter().any(|file| files::name(file).starts_with("test_"));
    all([
        shell::run(&mut venv.module("ruff check .")),
        // Examples import the package, so mypy needs it installed too.
        install_wheel(&venv, workspace).and_then(|()| {
            let types = check_types(&venv, workspace, &product);
            all([types, if has_tests { pytest(&venv, run, modules) } else { Ok(()) }])
        }),
    ])
}

/// `cargo xtask differential`, which needs tesoro from the same environment.
pub(crate) fn differential(args: &[String]) -> Result {
    let workspace = Workspace::here()?;
    env::set_current_dir(&workspace.root)?;
    let venv = Venv::prepare(interpreter().ok_or(REMEDY)?, &workspace)?;
    shell::run(&mut shell::cargo("build --quiet --package outlay-cli"))?;
    let binary = workspace.target.join(format!("debug/outlay{}", env::consts::EXE_SUFFIX));
    let mut script = venv.module("differential");
    shell::run(script.current_dir("tests/tesoro").arg(binary).args(args))
}

pub(super) fn interpreter() -> Option<&'static str> {
    let is_fit = "import ensurepip, sys, venv; sys.exit(sys.version_info < (3, 11))";
    ["python3", "python"].into_iter().find(|name| works(Command::new(name).args(["-c", is_fit])))
}

/// One run for each folder, since scripts in two folders may share a name.
fn check_types(venv: &Venv, workspace: &Workspace, sources: &[&PathBuf]) -> Result {
    let mut by_root: BTreeMap<&Path, Vec<&Path>> = BTreeMap::new();
    for file in sources {
        let root = file.ancestors().skip(1).find(|folder| !folder.join("__init__.py").exists());
        by_root.entry(root.unwrap_or(&workspace.root)).or_default().push(file);
    }
    all(by_root.into_iter().map(|(root, files)| {
        let project = root.ancestors().find(|folder| folder.join("pyproject.toml").exists());
        let mut mypy = venv.module("mypy --disallow-untyped-defs --cache-dir");
        mypy.arg(workspace.target.join("mypy")).current_dir(project.unwrap_or(&workspace.root));
        shell::run(mypy.args(files))
    }))
}

fn install_wheel(venv: &Venv, workspace: &Workspace) -> Result {
    let Some(package) = workspace.package(PACKAGE) else { return Ok(()) };
    let wheels = workspace.target.join("test-wheel");
    if wheels.exists() {
        fs::remove_dir_all(&wheels).map_err(files::naming(&wheels))?;
    }
    let mut build = venv.module("maturin build --profile dev --out");
    shell::run(build.arg(&wheels).current_dir(package.folder()))?;
    let mut install = venv.module("pip install --quiet --force-reinstall --no-deps");
    shell::run(install.args(files::below(&wheels, "whl")?))
}

fn pytest(venv: &Venv, run: &Run, modules: Option<PathBuf>) -> Result {
    // This builds the binary as the Rust tests do, so after them it compiles nothing.
    shell::run(rust::test_command(run).args(["--no-run", "--quiet"]))?;
    let binary = format!("debug/outlay{}", env::consts::EXE_SUFFIX);
    let mut pytest = venv.module("pytest -rs --durations=10 tests");
    // A test that hangs ends the run with its traceback.
    pytest.args(["-o", "faulthandler_timeout=600", "-o", "faulthandler_exit_on_timeout=true"]);
    pytest.envs(modules.map(|folder| ("OUTLAY_TEST_MODULES", folder)));
    shell::run(pytest.env("OUTLAY_BIN", run.workspace.target.join(binary)))
}

struct Venv {
    programs: PathBuf,
    path: std::ffi::OsString,
}

impl Venv {
    fn prepare(interpreter: &str, workspace: &Workspace) -> Result<Self> {
        let folder = workspace.target.join("venv");
        let programs = folder.join(if cfg!(windows) { "Scripts" } else { "bin" });
        let usual = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([programs.clone()].into_iter().chain(env::split_paths(&usual)))?;
        let venv = Self { programs, path };
        if !works(&mut venv.module("pip --version")) {
            shell::run(Command::new(interpreter).args(["-m", "venv", "--clear"]).arg(&folder))?;
        }
        shell::run(&mut venv.module("pip install --quiet --requirement tests/requirements.txt"))?;
        Ok(venv)
    }

    /// `python -m` with these space-separated arguments.
    fn module(&self, args: &str) -> Command {
        let mut command = shell::program(self.programs.join("python"));
        command.arg("-m").args(args.split_whitespace()).env("PATH", &self.path);
        command
    }
}
