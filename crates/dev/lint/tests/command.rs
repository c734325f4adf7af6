//! The installed command, in a workspace that is not outlay's.

#![cfg(test)]

use std::{fs, path::Path, process::Command};

const ENGINE: &str = "[package.metadata.outlay]\nrole = 'engine'\n";

fn add_crate(root: &Path, name: &str, tables: &str, source: &str) {
    fs::create_dir_all(root.join(name).join("src")).unwrap();
    let manifest =
        format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2024'\n{tables}");
    fs::write(root.join(name).join("Cargo.toml"), manifest).unwrap();
    fs::write(root.join(name).join("src/lib.rs"), source).unwrap();
    fs::write(root.join("Cargo.toml"), "[workspace]\nresolver = '3'\nmembers = ['*-*']").unwrap();
}

/// The exit code, and all that was printed.
fn lint(root: &Path) -> (i32, String) {
    let done = Command::new(env!("CARGO_BIN_EXE_outlay-lint")).arg(root).output().unwrap();
    let said = String::from_utf8([done.stdout, done.stderr].concat()).unwrap();
    (done.status.code().unwrap(), said)
}

#[test]
fn an_impure_engine_is_told_where_and_what_to_use() {
    let root = tempfile::tempdir().unwrap();
    let source = "//! An engine.\nuse std::collections::HashMap;\npub fn half() -> f64 { 0.5 }\n\
                  pub fn now() { std::time::SystemTime::now(); }\n";
    add_crate(root.path(), "my-engine", ENGINE, source);
    let (code, said) = lint(root.path());
    assert_eq!(code, 1, "{said}");
    let shown = include_str!("../README.md").lines().filter(|line| line.starts_with("src/lib.rs"));
    assert_eq!(shown.clone().count(), 3);
    for line in shown {
        assert!(said.contains(line), "{line} is not in:\n{said}");
    }
}

#[test]
fn only_crates_with_a_role_are_checked() {
    let root = tempfile::tempdir().unwrap();
    add_crate(root.path(), "my-app", "", "pub const HALF: f64 = 0.5;");
    assert_eq!(lint(root.path()).0, 2);
    add_crate(root.path(), "my-engine", ENGINE, "pub const HALF: u8 = 50;");
    assert_eq!(lint(root.path()).0, 0);
}

#[test]
fn an_engine_links_no_other_engine_and_no_unlisted_crate() {
    let root = tempfile::tempdir().unwrap();
    add_crate(root.path(), "my-app", "", "");
    add_crate(root.path(), "my-first", ENGINE, "");
    let uses = "[dependencies]\nmy-first.path = '../my-first'\nmy-app.path = '../my-app'";
    add_crate(root.path(), "my-second", &format!("{ENGINE}{uses}"), "");
    let (code, said) = lint(root.path());
    assert_eq!(code, 1);
    assert!(said.contains("[layer] my-second may not depend on my-first"), "{said}");
    assert!(said.contains("[pure] my-second may not depend on my-app"), "{said}");
}
