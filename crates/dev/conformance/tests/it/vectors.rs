//! The vectors in `vectors/`.

use outlay::ledger::MemoryStore;
use outlay::{Json, scenario::Scenario};
use outlay_audit::ChainCheck;
use outlay_conformance::{files_below, read_json};
use std::path::{Path, PathBuf};

#[test]
fn decisions() {
    for file in files("decisions") {
        let scenario = Scenario::read(&file).unwrap();
        let ran = scenario.run(Box::new(MemoryStore::default()), |ran| {
            assert!(ran.answer.is_ok() && ran.failures.is_empty(), "{file:?}: {ran:?}");
        });
        ran.unwrap();
    }
}

#[test]
fn chains() {
    for file in files("chain") {
        let (vector, mut check) = (read_json(&file).unwrap(), ChainCheck::default());
        for line in vector.get("lines").unwrap().as_array().unwrap() {
            check.push(line.as_str().unwrap());
        }
        let found = check.problems().iter().map(|problem| {
            let kind = Json::encode(&problem.kind).unwrap();
            Json::object([("seq", problem.seq.into()), ("kind", kind)])
        });
        assert_eq!(Some(&Json::array(found)), vector.get("problems"), "{file:?}");
    }
}

fn files(folder: &str) -> Vec<PathBuf> {
    let vectors = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../vectors");
    let files = files_below(&vectors.join(folder)).unwrap();
    assert!(!files.is_empty());
    files
}
