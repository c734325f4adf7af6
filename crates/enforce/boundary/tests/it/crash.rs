//! Real processes, killed at each step of a delivery, and racing for one effect.

use crate::shop::{self, Shop, refund};
use outlay_boundary::{adapters::Refunds, *};
use outlay_core_types::{Json, Request, agent::Failure};
use outlay_ledger::{Command, Error, Ledger, Outcome, State};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::{env, path::Path, sync::Mutex};

/// Not a test of its own: the others run it as a child, which delivers one refund.
#[test]
#[ignore = "run by the other tests, as a child process"]
fn worker() {
    let Ok(folder) = env::var("WORKER_FOLDER") else { return };
    let folder = Path::new(&folder);
    let boundary = Boundary::new(Pausing(Mutex::new(shop::ledger(folder))), shop::scope());
    let (adapter, id) = (Pausing(shop::refunds(folder)), env::var("WORKER_ID").unwrap());
    pause("start");
    if env::var("WORKER_STOP").unwrap().contains("inquiry") {
        boundary.reconcile(&id, &adapter).unwrap();
        return;
    }
    let delivery = boundary.deliver(&adapter, refund("50").id(&id)).unwrap();
    println!("\nworker: {}", matches!(delivery.status, Status::Dispatched(_)));
}

/// At the step that the parent named, tells it so and waits for it.
fn pause(step: &str) {
    if env::var("WORKER_STOP").unwrap() == step {
        println!("\nworker: paused");
        std::io::stdin().read_line(&mut String::new()).unwrap();
    }
}

struct Pausing<T>(T);

impl<T> Pausing<T> {
    fn around<R>(&self, step: &str, work: impl FnOnce(&T) -> R) -> R {
        pause(&format!("before {step}"));
        let result = work(&self.0);
        pause(&format!("after {step}"));
        result
    }
}

impl Authority for Pausing<Mutex<Ledger>> {
    fn execute(&self, command: Command) -> Result<Outcome, Error> {
        self.around(command.name(), |ledger| ledger.execute(command))
    }
}

impl Adapter for Pausing<Refunds> {
    fn kind(&self) -> &str {
        self.0.kind()
    }
    fn tool(&self) -> &str {
        self.0.tool()
    }
    fn destination(&self) -> Json {
        self.0.destination()
    }
    fn describe(&self, request: Request) -> Result<Request, Failure> {
        self.0.describe(request)
    }
    fn intent_key(&self, operation: &Operation) -> Option<Json> {
        self.0.intent_key(operation)
    }
    fn dispatch(&self, dispatch: Dispatch<'_>) -> Observation {
        self.around("dispatch", |refunds| refunds.dispatch(dispatch))
    }
    fn observe(&self, inquiry: &Inquiry<'_>) -> Observation {
        self.around("inquiry", |refunds| refunds.observe(inquiry))
    }
}

struct Worker {
    child: Child,
    lines: std::io::Lines<BufReader<std::process::ChildStdout>>,
}

impl Worker {
    fn paused(shop: &Shop, id: &str, step: &str) -> Self {
        let mut child = std::process::Command::new(env::current_exe().unwrap())
            .args(["--exact", "crash::worker", "--ignored", "--nocapture"])
            .env("WORKER_FOLDER", shop.folder.path())
            .envs([("WORKER_ID", id), ("WORKER_STOP", step)])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut worker =
            Self { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child };
        assert_eq!(worker.says(), "paused", "{step}");
        worker
    }

    fn says(&mut self) -> String {
        let said = |line: std::io::Result<String>| {
            Some(line.unwrap().strip_prefix("worker: ")?.to_owned())
        };
        self.lines.find_map(said).unwrap()
    }

    fn resume(&mut self) {
        writeln!(self.child.stdin.as_ref().unwrap()).unwrap();
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

#[test]
fn a_kill_at_any_step_ends_in_one_refund_and_true_books() {
    use EffectState::{Absent, Applied};
    // The step, the refunds made by then, and what the destination says if the attempt is open.
    for (step, made, found) in [
        ("before authorize", 0, None),
        ("after authorize", 0, None),
        ("before attempt", 0, None),
        ("after attempt", 0, Some(Absent)),
        ("before dispatch", 0, Some(Absent)),
        ("after dispatch", 1, Some(Applied)),
        ("before observe", 1, Some(Applied)),
        ("after observe", 1, None),
    ] {
        let shop = Shop::new();
        let deliver = |id| shop.boundary.deliver(&shop.refunds, refund("50").id(id)).unwrap();
        drop(Worker::paused(&shop, "r", step));
        assert_eq!(shop.paid().len(), made, "{step}");
        assert_eq!(
            shop.boundary.unresolved().unwrap().len(),
            usize::from(found.is_some()),
            "{step}"
        );

        let again = deliver("r");
        if let Some(found) = found {
            assert_eq!((again.status, again.outcome.state), (Status::Duplicate, Some(State::Held)));
            assert!(matches!(deliver("blind-retry").status, Status::Refused(_)), "{step}");
            assert_eq!(shop.paid().len(), made, "{step}");

            drop(Worker::paused(&shop, "r", "after inquiry"));
            assert_eq!(shop.show("r").state, Some(State::Held), "{step}");
            let reconciled = shop.boundary.reconcile("r", &shop.refunds).unwrap();
            assert_eq!(reconciled.observation.state, found, "{step}");
        }
        let state = if found == Some(Absent) { State::Voided } else { State::Settled };
        assert_eq!(shop.show("r").state, Some(state), "{step}");
        assert_eq!(deliver("new-proposal").is_applied(), found == Some(Absent), "{step}");
        assert_eq!(shop.paid(), ["acme ada 17 50.000000"], "{step}");
        assert_eq!(shop.boundary.unresolved().unwrap(), []);
        shop.assert_audited();
    }
}

#[test]
fn a_slow_sender_cannot_pay_after_its_refund_was_found_absent() {
    let shop = Shop::new();
    let mut slow = Worker::paused(&shop, "r", "before dispatch");
    assert_eq!(
        shop.boundary.reconcile("r", &shop.refunds).unwrap().outcome.state,
        Some(State::Voided)
    );
    slow.resume();
    assert_eq!(slow.says(), "true");
    assert_eq!((shop.paid().len(), shop.show("r").state), (0, Some(State::Voided)));
}

#[test]
fn only_the_destination_that_was_used_can_say_absent() {
    let shop = Shop::new();
    drop(Worker::paused(&shop, "r", "after dispatch"));
    let other = Refunds::create(&shop.folder.path().join("other.db")).unwrap();
    assert!(
        shop.boundary
            .reconcile("r", &other)
            .unwrap_err()
            .message
            .contains("only that can be asked")
    );
    std::fs::remove_file(shop.folder.path().join("refunds.db")).unwrap();
    let gone = Refunds::of(&shop.boundary.dispatched("r").unwrap()).unwrap();
    let reconciled = shop.boundary.reconcile("r", &gone).unwrap();
    assert_eq!(
        (reconciled.observation.state, reconciled.outcome.state),
        (EffectState::Unknown, Some(State::Held))
    );
}

#[test]
fn many_processes_make_one_effect() {
    // One effect delivered twelve times, and twelve proposals of one refund.
    for (ids, step) in [(1, "start"), (1, "before attempt"), (12, "before attempt")] {
        let shop = Shop::new();
        let mut workers: Vec<_> =
            (0..12).map(|n| Worker::paused(&shop, &format!("r{}", n % ids), step)).collect();
        workers.iter_mut().for_each(Worker::resume);
        assert_eq!(workers.iter_mut().map(Worker::says).filter(|said| said == "true").count(), 1);
        assert_eq!(shop.paid().len(), 1);
        let states: Vec<_> = (0..ids).map(|n| shop.show(&format!("r{n}")).state.unwrap()).collect();
        assert_eq!(
            states.into_iter().filter(|state| *state != State::Voided).collect::<Vec<_>>(),
            [State::Settled]
        );
        shop.assert_audited();
    }
}
