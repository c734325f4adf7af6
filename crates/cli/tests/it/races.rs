//! Real processes that race for one budget, or are killed while they write.

use crate::support::{Ran, Sandbox, at};
use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::thread;
use std::time::Duration;

pub(crate) fn lifetime_limit(limit: &str) -> String {
    format!(
        "version: 1\nname: race\nenvelopes: {{external: [{{name: total, limit: {limit}, window: lifetime, hard: true}}]}}\n\
         rules: [{{id: all, when: {{}}, then: APPROVE}}]\n"
    )
}

fn at_once(count: usize, run: impl Fn(usize) -> Ran + Sync) -> Vec<Ran> {
    thread::scope(|scope| {
        let run = &run;
        let racers: Vec<_> = (0..count).map(|racer| scope.spawn(move || run(racer))).collect();
        racers.into_iter().map(|racer| racer.join().unwrap()).collect()
    })
}

#[test]
fn twenty_new_agents_at_once_get_exactly_three_holds() {
    let sandbox = Sandbox::empty();
    sandbox.write("policy.yaml", lifetime_limit("1"));
    // They race to make the ledger, too.
    let runs = at_once(20, |racer| {
        sandbox.run(&["authorize", "--init", "--amount", "0.30", "--agent", &racer.to_string()])
    });
    let codes = |code| {
        runs.iter().filter(|ran| ran.code == code && !ran.stdout.contains("by audit")).count()
    };
    assert_eq!((codes(0), codes(2)), (3, 17), "{runs:#?}");
    sandbox.run(&["audit"]).exits(0);
}

#[test]
fn sixteen_processes_are_granted_exactly_the_limit() {
    let sandbox = Sandbox::with_policy(&lifetime_limit("100"));
    let runs = at_once(16, |_| {
        sandbox.run_with_input(&["batch"], "{\"authorize\": {\"amount\": \"0.25\"}}\n".repeat(40))
    });
    let controls: Vec<_> =
        runs.iter().flat_map(Ran::json_lines).map(|answer| at(&answer, "control")).collect();
    let count = |control: &str| controls.iter().filter(|found| *found == control).count();
    assert_eq!((count("policy"), count("treasury")), (400, 240));
    assert_eq!(
        at(&sandbox.run(&["status", "--json"]).json(), "envelopes/total/used"),
        "100.000000"
    );
    sandbox.run(&["audit"]).exits(0);
}

#[test]
fn an_approved_action_is_claimed_by_one_of_many() {
    let sandbox = Sandbox::with_policy("version: 1\nname: wary\n");
    let mut waiting = sandbox.command(&["authorize", "--id", "a", "--amount", "10", "--wait"]);
    let mut waiting = waiting.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut told = String::new();
    BufReader::new(waiting.stderr.as_mut().unwrap()).read_line(&mut told).unwrap();
    assert!(told.contains("outlay approve a"), "{told}");
    sandbox.run(&["approve", "a", "--by", "finance"]).exits(0);
    assert!(waiting.wait().unwrap().success());

    sandbox.run(&["authorize", "--id", "a", "--amount", "11"]).exits(1).says("different request");
    assert_eq!(
        at_once(8, |_| sandbox.run(&["claim", "a"])).iter().filter(|ran| ran.code == 0).count(),
        1
    );
}

#[test]
fn waiting_ends_when_time_runs_out() {
    let sandbox =
        Sandbox::with_policy("version: 1\nname: brief\nescalation: {review_timeout: 300ms}\n");
    assert_eq!(
        at(
            &sandbox.run(&["authorize", "--amount", "1", "--wait", "--json"]).exits(2).json(),
            "state"
        ),
        "expired"
    );
}

#[test]
fn every_answered_decision_survives_two_hundred_kills() {
    let sandbox = Sandbox::with_policy(&lifetime_limit("1000000"));
    let mut answered = BTreeSet::new();
    for round in 0..200u64 {
        let mut writer = sandbox
            .command(&["batch"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut input, mut output) =
            (writer.stdin.take().unwrap(), BufReader::new(writer.stdout.take().unwrap()));
        let mut send = |number: u64| {
            writeln!(input, r#"{{"authorize": {{"id": "{round}-{number}", "amount": "1"}}}}"#)
                .unwrap()
        };
        let mut heard = Vec::new();
        // One round in ten is killed as it opens the ledger; the rest, somewhere in a commit.
        if round % 10 != 0 {
            send(0);
            output.read_until(b'\n', &mut heard).unwrap();
        }
        for number in 1..6 {
            send(number);
            thread::sleep(Duration::from_micros(round * 37 % 900));
        }
        writer.kill().unwrap();
        writer.wait().unwrap();
        std::io::copy(&mut output, &mut heard).unwrap();
        for line in String::from_utf8_lossy(&heard)
            .split_inclusive('\n')
            .filter(|line| line.ends_with('\n'))
        {
            let answer = line.parse().unwrap();
            assert_eq!(at(&answer, "state"), "held");
            answered.insert(at(&answer, "id"));
        }
    }
    let entries = sandbox.run(&["export"]).exits(0).json_lines();
    let recorded: BTreeSet<_> =
        entries.iter().skip(1).map(|entry| at(entry, "body/request/id")).collect();
    assert!(answered.len() >= 180 && answered.is_subset(&recorded));
    assert!(recorded.len() < 200 * 6 - 20, "no writer was killed before it had finished");
    assert_eq!(
        at(&sandbox.run(&["status", "--json"]).json(), "envelopes/total/used"),
        format!("{}.000000", recorded.len())
    );
    sandbox.run(&["audit"]).exits(0);
}

#[test]
fn a_backup_taken_under_writes_is_whole() {
    let sandbox = Sandbox::with_policy(&lifetime_limit("1000000"));
    sandbox.run(&["authorize", "--id", "early", "--amount", "1"]).exits(0);
    at_once(4, |racer| match racer {
        0 | 1 => sandbox.run(&["backup", &format!("copy{racer}")]).exits(0),
        _ => {
            sandbox.run_with_input(&["batch"], "{\"authorize\": {\"amount\": \"1\"}}\n".repeat(200))
        }
    });
    for copy in ["copy0", "copy1"] {
        sandbox.run(&["audit", "--dir", copy]).exits(0);
        sandbox.run(&["settle", "early", "--dir", copy]).exits(0);
    }
    sandbox.run(&["backup", "copy0"]).exits(1).says("overwrites nothing");
}
