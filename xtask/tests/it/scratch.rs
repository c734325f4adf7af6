//! A tiny workspace with our crates' names, our `deny.toml`, and no problem until one is planted.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};
use tempfile::TempDir;

pub(crate) const PURE_ROOT: &str = "//! A crate.
#![no_std]
#![forbid(unsafe_code)]
#![deny(clippy::arithmetic_side_effects, clippy::float_arithmetic, clippy::as_conversions)]
extern crate alloc;
";

/// Each way in which `treasury` may reach a crate that it must not, with that crate's name.
pub(crate) const FORBIDDEN_EDGES: [(&str, &str); 8] = [
    ("[dependencies.outlay-trust]\npath = '../trust'", "outlay-trust"),
    ("[dependencies.outlay-ledger]\npath = '../../record/ledger'", "outlay-ledger"),
    ("[dependencies.serde]\npackage = 'outlay-trust'\npath = '../trust'", "outlay-trust"),
    ("[dev-dependencies.outlay-trust]\npath = '../trust'", "outlay-trust"),
    (
        "[dev-dependencies.books]\npackage = 'outlay-ledger'\npath = '../../record/ledger'",
        "outlay-ledger",
    ),
    ("[build-dependencies.outlay-ledger]\npath = '../../record/ledger'", "outlay-ledger"),
    ("[dependencies.outlay-trust]\npath = '../trust'\noptional = true", "outlay-trust"),
    ("[target.'cfg(windows)'.dependencies.outlay-trust]\npath = '../trust'", "outlay-trust"),
];

const CRATES: [(&str, &[&str]); 8] = [
    ("core-types", &[]),
    ("treasury", &["core-types"]),
    ("trust", &["core-types"]),
    ("governor", &["treasury", "trust"]),
    ("ledger", &["core-types"]),
    ("server", &["governor", "ledger"]),
    ("testkit", &["core-types"]),
    ("cli", &["server"]),
];

/// Where a crate lives, which gives it its layer.
pub(crate) fn folder(name: &str) -> String {
    let group = match name {
        "treasury" | "trust" => "engines/",
        "ledger" => "record/",
        "server" => "serve/",
        "bench" => "dev/",
        _ => "",
    };
    format!("crates/{group}{name}")
}

pub(crate) struct Scratch(TempDir);

/// How a command ended, and all that it printed.
#[derive(Debug)]
pub(crate) struct Ending {
    passed: bool,
    pub(crate) text: String,
}

impl Scratch {
    pub(crate) fn new() -> Self {
        let scratch = Self(TempDir::new().unwrap());
        let workspace = "[workspace]\nresolver = '3'\nmembers = []\nexclude = ['outside']";
        scratch.write("Cargo.toml", workspace);
        let ours = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
        for file in ["deny.toml", "ARCHITECTURE.md"] {
            scratch.write(file, &fs::read_to_string(ours.join(file)).unwrap());
        }
        scratch.write("docs/stability.md", "");
        for (name, uses) in CRATES {
            scratch.add_crate(name);
            for used in uses {
                scratch.link(name, "dependencies", used);
            }
        }
        scratch.xtask("graph").passes();
        scratch
    }

    pub(crate) fn add_crate(&self, name: &str) {
        let folder = folder(name);
        self.package(&folder, &format!("outlay-{name}"), PURE_ROOT);
        self.replace("Cargo.toml", "members = [", &format!("members = ['{folder}', "));
        if name != "stray" {
            self.append("docs/stability.md", &format!("| stable | `outlay-{name}` |"));
        }
        let role = match name {
            "treasury" | "trust" => "engine",
            "core-types" | "governor" => "pure",
            _ => return,
        };
        let table = format!("[package.metadata.outlay]\nrole = '{role}'\nstrict = true");
        let table = if name == "core-types" { table + "\nlibraries = ['sha2']" } else { table };
        self.append(&format!("{folder}/Cargo.toml"), &table);
    }

    /// Makes one of our crates depend on another, under this table of its manifest.
    pub(crate) fn link(&self, user: &str, table: &str, used: &str) {
        let path = self.path(&folder(used));
        self.depend(user, &format!("[{table}.outlay-{used}]\npath = '{}'", path.display()));
    }

    /// Makes a crate depend on a stand-in for an outside library, so that nothing is downloaded.
    pub(crate) fn use_library(&self, user: &str, library: &str, source: &str) {
        self.package(&format!("outside/{library}"), library, source);
        let path = self.path(&format!("outside/{library}"));
        self.depend(user, &format!("[dependencies.{library}]\npath = '{}'", path.display()));
    }

    fn package(&self, folder: &str, name: &str, source: &str) {
        let manifest = format!(
            "[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2024'\n\
             rust-version = '1.85'\ndescription = 'A crate'\nlicense = 'Apache-2.0'\n\
             keywords = ['a']\ncategories = ['finance']\n[lints]\n"
        );
        self.write(&format!("{folder}/Cargo.toml"), &manifest);
        self.write(&format!("{folder}/src/lib.rs"), source);
    }

    pub(crate) fn depend(&self, user: &str, table: &str) {
        self.append(
            &format!("{}/Cargo.toml", folder(user)),
            &format!("{table}\nversion = '0.1.0'"),
        );
    }

    pub(crate) fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    pub(crate) fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    pub(crate) fn write(&self, file: &str, text: &str) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), text).unwrap();
    }

    pub(crate) fn append(&self, file: &str, text: &str) {
        self.write(file, &format!("{}{text}\n", self.read(file)));
    }

    pub(crate) fn replace(&self, file: &str, from: &str, to: &str) {
        assert!(self.read(file).contains(from), "{file} has no {from:?}");
        self.write(file, &self.read(file).replace(from, to));
    }

    pub(crate) fn xtask(&self, args: &str) -> Ending {
        self.run(Command::new(env!("CARGO_BIN_EXE_xtask")).args(args.split(' ')))
    }

    pub(crate) fn run(&self, command: &mut Command) -> Ending {
        command.current_dir(self.0.path()).env("CARGO_TARGET_DIR", self.path("target"));
        command.env_remove("OUTLAY_SHARED");
        let output = command.env("CARGO_TERM_COLOR", "never").output().unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into();
        Ending { passed: output.status.success(), text }
    }
}

impl Ending {
    #[track_caller]
    pub(crate) fn passes(self) -> Self {
        assert!(self.passed, "it failed:\n{}", self.text);
        self
    }

    #[track_caller]
    pub(crate) fn fails(self) -> Self {
        assert!(!self.passed, "it passed:\n{}", self.text);
        self
    }

    #[track_caller]
    pub(crate) fn saying(self, words: &str) -> Self {
        assert!(self.text.contains(words), "{words:?} is not in:\n{}", self.text);
        self
    }
}
