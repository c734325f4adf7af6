//! The engine's laws, and the command that is built with it.

use duplicate_invoice::DuplicateInvoice;
use outlay_core_types::{Engine, Json, Request, Setting};
use std::process::Command;

#[test]
fn it_keeps_the_laws() {
    let engine =
        DuplicateInvoice::default().configure(&Setting::root(&Json::Null)).unwrap().unwrap();
    let example = Request::new().counterparty("acme").args(r#"{"invoice": 7}"#.parse().unwrap());
    outlay_testkit::Check::new(&*engine).example(example).run().assert_passed();
}

#[test]
fn the_command_decides_with_it_and_derives_its_decisions_again() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("policy.yaml"), include_str!("../policy.yaml")).unwrap();
    let run = |line: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_duplicate-invoice"));
        command
            .args(line.split(' '))
            .current_dir(&folder)
            .env_clear()
            .status()
            .unwrap()
            .code()
            .unwrap()
    };
    let pay = |id: &str, payee: &str| {
        run(&format!(
            r#"authorize --id {id} --tool pay --counterparty {payee} --args {{"invoice":7}}"#
        ))
    };
    assert_eq!([run("init"), run("check")], [0, 0]);
    assert_eq!([pay("a", "acme"), pay("b", "ACME"), pay("c", "globex")], [0, 2, 0]);
    assert_eq!([run("void a"), pay("d", "acme")], [0, 0]);
    for line in [
        "audit --require-rederived",
        "replay --policy policy.yaml",
        "bundle b --out b.json",
        "verify b.json",
    ] {
        assert_eq!(run(line), 0, "{line}");
    }
}
