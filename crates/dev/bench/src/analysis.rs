//! `outlay analyze`, as a whole process, with its witness.

use crate::measure::{each, row, time};
use crate::workload::{self, Scratch};
use outlay::Json;

pub(crate) fn run() {
    for (what, policy) in [
        ("the starter policy", workload::starter_policy()),
        ("1,000 rules, one for each vendor", workload::for_outlay(&workload::rules(1000))),
        ("1,000 rules, no index", workload::for_outlay(&workload::unindexed_rules(1000))),
        ("1,000 rules, each on its own path", with_rules(1000, on_a_path)),
        ("100,000 rules", workload::for_outlay(&workload::rules(100_000))),
        ("300 rules made to be hard", with_rules(300, entangled)),
    ] {
        let scratch = Scratch::on_disk();
        let (new, old) = (scratch.path().join("new.json"), scratch.path().join("old.json"));
        std::fs::write(&new, policy.to_string()).unwrap();
        std::fs::write(&old, policy.to_string().replacen("REJECT", "REVIEW", 1)).unwrap();
        let [alone, edited] = [None, Some(&old)].map(|against| {
            let mut command = scratch.outlay("analyze --json --policy");
            command
                .arg(&new)
                .args(against.iter().flat_map(|old| ["--against".as_ref(), old.as_os_str()]));
            let mut answer = Vec::new();
            let seconds = each(1, || answer = command.output().unwrap().stdout);
            let answer = String::from_utf8(answer).unwrap();
            assert!(answer.contains("at_most") || answer.contains("doubts"), "{answer}");
            let is_undecided =
                answer.contains(r#"undecided":true"#) || answer.contains(r#":"undecided""#);
            format!("{}{}", time(seconds), if is_undecided { ", undecided" } else { "" })
        });
        row(what, format!("{alone}; an edit {edited}"));
    }
}

fn with_rules(count: usize, when: fn(usize) -> String) -> Json {
    let rule = |at| {
        let then = if at % 3 == 0 { "REJECT" } else { "APPROVE" };
        format!(r#"{{"id": "r{at}", "when": {{{}}}, "then": "{then}"}}"#, when(at))
            .parse::<Json>()
            .unwrap()
    };
    let mut policy = workload::starter_policy();
    policy.as_object_mut().unwrap().insert("rules".into(), Json::array((0..count).map(rule)));
    policy
}

fn on_a_path(at: usize) -> String {
    format!(
        r#""resource": {{"matches": "/data/set-{at}/**"}}, "amount": {{"lte": {}}}"#,
        at % 20 + 1
    )
}

/// Three of sixty arguments in no order, which makes every decision diagram large.
fn entangled(at: usize) -> String {
    let argument = |(group, step): (usize, usize)| {
        format!(r#""args.a{}": {{"gt": {}}}"#, (at * step + at / 20) % 20 + group * 20, at % 7)
    };
    [(0, 7), (1, 11), (2, 13)].map(argument).join(", ")
}
