//! What a real policy costs beside a starter policy: long lists, many rules, a module, many customers.

use crate::measure::{each, in_turns, row, time};
use crate::peer::named;
use crate::processes::{CALL, PAYMENT, once};
use crate::workload::{Scratch, payment};
use outlay::Command;
use std::fs::{self, File};

/// Edits a starter policy, and may write files beside it.
type Edit<'a> = &'a dyn Fn(&Scratch, String) -> String;

pub(crate) fn run() {
    let module = named("BENCH_MODULE");
    let with_module = |scratch: &Scratch, policy: String| {
        fs::copy(module.as_ref().unwrap(), scratch.path().join("hours.wasm")).unwrap();
        policy + "\nengines: [{module: hours.wasm, settings: {open: 0, close: 24}}]\n"
    };
    let mut edits: Vec<(&str, Edit<'_>)> =
        vec![("200,000 listed names", &with_names), ("10,000 rules", &with_rules)];
    if module.is_some() {
        edits.push(("the example module", &with_module));
        decisions_with(&with_module);
    }
    for (what, edit) in edits {
        for (command, starter) in [(PAYMENT, "starter"), ("hook", "hook")] {
            let [mut large, mut small] = [edit, &|_, policy| policy].map(|edit| {
                let scratch = edited(starter, edit);
                move || {
                    let call = File::open(scratch.path().join("call")).unwrap();
                    once(scratch.outlay(command).stdin(call))
                }
            });
            // The first process applies the policy, and a median leaves that turn out.
            let [large, small] = in_turns(21, [&mut large, &mut small]);
            let name = if command == PAYMENT { "authorize" } else { command };
            compare(&format!("outlay {name}, with {what}"), large, small);
        }
    }
    customers();
}

fn compare(what: &str, large: f64, small: f64) {
    row(
        what,
        format!("{}; without {}: {:.2} times the cost", time(large), time(small), large / small),
    );
}

fn edited(starter: &str, edit: Edit<'_>) -> Scratch {
    let scratch = Scratch::on_disk();
    once(&mut scratch.outlay(&format!("init --dir starter --policy {starter}")));
    let policy = fs::read_to_string(scratch.path().join("starter/policy.yaml")).unwrap();
    fs::write(scratch.home.policy_path(), edit(&scratch, policy)).unwrap();
    fs::write(scratch.path().join("call"), CALL).unwrap();
    scratch
}

fn with_names(scratch: &Scratch, policy: String) -> String {
    let names: String =
        (0..200_000).map(|number| format!("Listed Trading {number} Ltd\n")).collect();
    fs::write(scratch.path().join("names.txt"), names).unwrap();
    policy.replace("sanctions:", "").replace("counterparties: []", "")
        + "\nsanctions: {files: [names.txt]}\n"
}

fn with_rules(_: &Scratch, policy: String) -> String {
    let rule = |number| {
        format!(
            "  - {{id: v{number}, when: {{counterparty: vendor-{number}, amount: {{lt: 5}}}}, then: APPROVE}}\n"
        )
    };
    assert!(policy.contains("\nrules:\n"));
    policy
        .replace("\nrules:\n", &format!("\nrules:\n{}", (0..10_000).map(rule).collect::<String>()))
}

/// Dry runs, so that no disk hides the difference.
fn decisions_with(module: Edit<'_>) {
    let commands = vec![Command::from(payment(0, 1).dry_run()); 500];
    let [mut with, mut without] = [module, &|_, policy| policy].map(|edit| {
        let (scratch, commands) = (edited("starter", edit), &commands);
        once(&mut scratch.outlay("apply"));
        let mut ledger = scratch.home.connect().unwrap();
        move || {
            let _keeps_the_folder = &scratch;
            each(commands.len(), || assert!(ledger.execute_all(commands).iter().all(Result::is_ok)))
        }
    });
    let [with, without] = in_turns(15, [&mut with, &mut without]);
    row("the example module adds to a decision", time(with - without));
}

/// Both ledgers have 100,000 entries, and a budget for each customer.
fn customers() {
    let [mut many, mut one] = [100_000, 1].map(|customers: usize| {
        let scratch = Scratch::on_disk();
        let envelope =
            "  external:\n    - {name: each, limit: 1e12, window: month, per: labels.customer}\n";
        let policy = fs::read_to_string(scratch.home.policy_path()).unwrap();
        fs::write(scratch.home.policy_path(), policy.replace("  external:\n", envelope)).unwrap();
        once(&mut scratch.outlay("apply"));
        let (mut ledger, mut numbers) = (scratch.home.connect().unwrap(), 0usize..);
        let mut commit = move |group: usize| {
            let _keeps_the_folder = &scratch;
            let request = |number: usize| {
                let customer = number.wrapping_mul(2_654_435_761) % customers;
                Command::from(payment(0, 1).label("customer", &format!("customer-{customer}")))
            };
            let commands: Vec<Command> = numbers.by_ref().take(group).map(request).collect();
            let mut answers = ledger.execute_all(&commands).into_iter();
            assert!(answers.all(|answer| answer.unwrap().into_action().unwrap().proceed));
        };
        (0..400).for_each(|_| commit(250));
        move || each(250, || (0..250).for_each(|_| commit(1)))
    });
    let [many, one] = in_turns(9, [&mut many, &mut one]);
    compare("a durable decision, with 100,000 customers", many, one);
}
