//! The example, run as its header says.

use super::*;
use outlay::{Command, Home, Outcome};

fn run(folder: &Path, budget: Budget) -> (RunState, String) {
    let mut log = Vec::new();
    (start_or_resume(folder, budget, &mut log).unwrap(), String::from_utf8(log).unwrap())
}

fn answer_review(folder: &Path, answer: fn(&str, &str) -> Command) {
    let outlay = Home::at(folder).unwrap().open().unwrap();
    let Ok(Outcome::Reviews(page)) = outlay.execute(Command::Reviews(Default::default())) else {
        panic!()
    };
    outlay.execute(answer(&page.reviews[0].id, "olga")).unwrap();
}

fn effects(folder: &Path) -> usize {
    let mut ledger = Home::at(folder).unwrap().connect().unwrap();
    let records = outlay::boundary::Export::new(&mut ledger).unwrap().map(Result::unwrap);
    records.filter(|record| record.get("type") == Some(&"effect".into())).count()
}

#[test]
fn it_rewrites_pauses_and_resumes_to_one_refund() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, saved) = (folder.path(), folder.path().join("run.json"));
    let (paused, log) = run(folder, Budget::new());
    assert!(log.contains("Rewrite") && log.contains("Allow") && log.contains("Confirm"), "{log}");
    assert_eq!(paused.messages[2].text(), Some("17: 50.00\n12: 8.00"));
    assert_eq!((run(folder, Budget::new()).0.status.as_str(), effects(folder)), ("paused", 0));

    answer_review(folder, Command::approve);
    let (done, _) = run(folder, Budget::new());
    assert_eq!(done.messages.last().unwrap().text(), Some("Order 17: refunded 50.000000"));
    assert_eq!((done.status.as_str(), done.used().cost), ("done", "50.012".parse().unwrap()));

    // As after a crash between the refund and the saving of the state.
    fs::write(saved, paused.to_string()).unwrap();
    assert!(run(folder, Budget::new()).1.contains("attempted already"));
    assert_eq!(effects(folder), 1);
}

#[test]
fn a_denial_reaches_the_model() {
    let folder = tempfile::tempdir().unwrap();
    run(folder.path(), Budget::new());
    answer_review(folder.path(), Command::deny);
    let (done, _) = run(folder.path(), Budget::new());
    assert_eq!(done.messages.last().unwrap().text(), Some("Order 17: Error: it is denied"));
    assert_eq!(effects(folder.path()), 0);
}

#[test]
fn each_ceiling_stops_the_run() {
    for (budget, ceiling) in [
        (Budget::new().max_iterations(1), "max_iterations"),
        (Budget::new().max_time(Duration::from_micros(1)), "max_execution_seconds"),
        (Budget::new().max_tokens(1399), "max_tokens"),
        (Budget::new().max_cost("50".parse().unwrap()), "max_cost"),
        (Budget::new().max_effects(0), "max_effects"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let (state, _) = run(folder.path(), budget);
        assert!(state.meta["stopped"].to_string().contains(ceiling), "{state}");
        assert_eq!(state.status, "failed");
    }
}

#[test]
fn shared_samples_of_saved_runs_come_back_unchanged() {
    let Some(shared) = std::env::var_os("OUTLAY_SHARED") else { return };
    let files =
        fs::read_dir(Path::new(&shared).join("runstate")).unwrap().map(|file| file.unwrap().path());
    let files: Vec<_> =
        files.filter(|file| file.extension().is_some_and(|e| e == "json")).collect();
    assert!(!files.is_empty());
    for text in files.iter().map(|file| fs::read_to_string(file).unwrap()) {
        let written = text.parse::<RunState>().unwrap().to_string();
        assert_eq!(written.parse::<outlay::Json>(), text.parse());
    }
}
