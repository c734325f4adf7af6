//! Every scenario passes, gives the same answers on each store, and leaves a journal that audits.

use crate::Stores;
use outlay::ledger::{MemoryStore, Store};
use outlay::scenario::Scenario;
use outlay::{Json, Outcome};
use std::path::{Path, PathBuf};

#[test]
fn every_scenario_passes_alike_on_every_store() {
    let mut files = files_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../scenarios"));
    assert!(!files.is_empty());
    match std::env::var_os("OUTLAY_SHARED") {
        Some(shared) => files.extend(files_under(&Path::new(&shared).join("scenarios"))),
        None => eprintln!("skipped the outside scenarios: OUTLAY_SHARED is not set"),
    }
    let mut in_memory = Vec::new();
    for stores in Stores::all() {
        for (number, file) in files.iter().enumerate() {
            let answers = answers(&Scenario::read(file).unwrap(), file, stores.open(number));
            match in_memory.get(number) {
                Some(first) => assert_eq!(*first, answers, "{file:?}"),
                None => in_memory.push(answers),
            }
        }
    }
}

fn answers(scenario: &Scenario, file: &Path, store: Box<dyn Store>) -> Vec<Json> {
    let mut answers = Vec::new();
    let ledger = scenario.run(store, |ran| {
        assert!(
            ran.failures.is_empty(),
            "{file:?}, step {}: {:?}\n{:?}",
            ran.step,
            ran.failures,
            ran.answer
        );
        let Ok(outcome) = ran.answer else { return };
        assert_eq!(Outcome::from_json(ran.command, &outcome.to_json()).unwrap(), outcome);
        let mut json: Json = outcome.to_json().parse().unwrap();
        // Made ids are random, and so are the salts under a record's hashes.
        json.as_object_mut()
            .unwrap()
            .retain(|key, _| !["id", "seen", "evidence"].contains(&key.as_str()));
        answers.push(json);
    });
    let mut ledger = ledger.unwrap();
    for (_, line) in ledger.entries(0, usize::MAX).unwrap() {
        assert_eq!(
            line.parse::<Json>().unwrap().to_string(),
            line,
            "{file:?} has an entry that is not canonical"
        );
    }
    let audit = ledger.audit(&mut MemoryStore::default(), &mut |_| ()).unwrap();
    assert_eq!((audit.problems, audit.not_rederived), (Vec::new(), 0), "{file:?}");
    answers
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "yaml")).collect()
}
