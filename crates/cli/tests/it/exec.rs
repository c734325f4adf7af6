//! `outlay exec`, with real commands.

use crate::support::{Ran, Sandbox, at};
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Stdio};

fn constrained(constraints: &str) -> Sandbox {
    Sandbox::with_policy(&format!(
        "version: 1
name: exec
envelopes: {{external: [{{name: all, limit: 100, window: lifetime}}]}}
rules:
  - {{id: no-rm, when: {{args.command: {{matches: 'rm **'}}}}, then: REJECT}}
  - {{id: small, when: {{amount: {{lte: 5}}}}, then: APPROVE, constraints: {constraints}}}
"
    ))
}

fn words<'a>(flags: &'a str, script: &'a str) -> Vec<&'a str> {
    ["exec"].into_iter().chain(flags.split_whitespace()).chain(["--", "sh", "-c", script]).collect()
}

fn exec(sandbox: &Sandbox, flags: &str, script: &str) -> Ran {
    sandbox.run(&words(flags, script))
}

/// Starts it, and waits for the script's first line.
fn started(sandbox: &Sandbox, flags: &str, script: &str) -> Child {
    let mut command = sandbox.command(&words(flags, script));
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    child
}

fn standing(sandbox: &Sandbox, id: &str) -> String {
    let shown = sandbox.run(&["show", id, "--json"]).json();
    format!("{} {}", at(&shown, "state"), at(&shown, "attempt/state"))
}

fn runs(sandbox: &Sandbox) -> usize {
    std::fs::read_to_string(sandbox.path("log")).unwrap_or_default().lines().count()
}

#[test]
fn the_command_gets_its_exact_arguments_and_streams() {
    let sandbox = constrained("{}");
    let printf =
        ["exec", "--amount", "1", "--", "printf", "%s|", "a b", "$HOME;", "*", "--json", ""];
    for _ in 0..2 {
        let ran = sandbox.run(&printf).exits(0);
        assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("a b|$HOME;|*|--json||", ""));
    }
    assert_eq!(sandbox.run_with_input(&words("--amount 1", "cat"), "piped").stdout, "piped");
    assert_eq!(at(&sandbox.run(&["status", "--json"]).json(), "envelopes/all/used"), "3.000000");

    let ran = exec(&sandbox, "--amount 1 --json --id j", "echo $OUTLAY_ACTION_ID").exits(0);
    let summary = ["state", "delivery", "receipt/exit_code"].map(|path| at(&ran.json(), path));
    assert_eq!(
        (summary, ran.stderr.as_str()),
        (["settled", "dispatched", "0"].map(String::from), "j\n")
    );
    sandbox.run(&["audit"]).exits(0);
}

#[test]
fn a_failure_keeps_its_status_and_ends_the_hold_as_asked() {
    let sandbox = constrained("{}");
    for (id, expected) in
        [("void", "voided absent"), ("settle", "settled applied"), ("hold", "held unknown")]
    {
        exec(&sandbox, &format!("--amount 1 --id {id} --on-failure {id}"), "exit 7").exits(7);
        assert_eq!(standing(&sandbox, id), expected);
    }
    sandbox
        .run(&["exec", "--amount", "1", "--id", "gone", "--", "no-such-program"])
        .exits(127)
        .says("no such program");
    assert_eq!(standing(&sandbox, "gone"), "voided absent");
}

#[test]
fn what_may_not_proceed_does_not_run() {
    let sandbox = constrained("{}");
    for (flags, script, why) in [
        ("--amount 1", "echo >> log; env /bin/rm -f x", "no-rm"),
        ("--amount -1", "echo >> log", "arithmetic"),
        ("--amount 1 --dry-run", "echo >> log", "dry run"),
        ("--amount 6", "echo >> log", "send the same command with --id x"),
    ] {
        assert_eq!(exec(&sandbox, flags, script).exits(2).says(why).stdout, "");
    }
    let rows = constrained("{max_rows: 5}");
    exec(&rows, "--amount 1 --id r", "echo >> log").exits(2).says("cannot enforce max_rows");
    assert_eq!(
        (standing(&rows, "r").as_str(), runs(&rows), runs(&sandbox)),
        ("voided absent", 0, 0)
    );
}

#[test]
fn a_refusal_after_an_approval_says_why() {
    let sandbox = Sandbox::with_policy(
        "{version: 1, name: ask, rules: [{id: ask, when: {}, then: REVIEW, constraints: {max_rows: 5}}]}",
    );
    exec(&sandbox, "--id a", "echo >> log").exits(2);
    sandbox.run(&["approve", "a", "--by", "olga"]).exits(0);
    exec(&sandbox, "--id a", "echo >> log").exits(2).says("cannot enforce max_rows");
    assert_eq!(runs(&sandbox), 0);
}

#[test]
fn an_approval_runs_that_command_once_among_many_processes() {
    let sandbox = constrained("{}");
    exec(&sandbox, "--amount 10 --id a", "echo >> log").exits(2);
    sandbox.run(&["approve", "a", "--by", "olga"]).exits(0);
    exec(&sandbox, "--amount 11 --id a", "echo >> log").exits(1);
    exec(&sandbox, "--amount 10 --id a", "echo  >> log").exits(1);
    sandbox.run(&["freeze"]).exits(0);
    exec(&sandbox, "--amount 10 --id a", "echo >> log").exits(2).says("a is held");
    sandbox.run(&["thaw"]).exits(0);
    assert_eq!(runs(&sandbox), 0);

    let start = |_| {
        sandbox
            .command(&words("--amount 10.0 --id a", "echo >> log"))
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    let children: Vec<_> = (0..8).map(start).collect();
    let mut codes: Vec<_> =
        children.into_iter().map(|mut child| child.wait().unwrap().code().unwrap()).collect();
    codes.sort_unstable();
    assert_eq!((codes, runs(&sandbox)), (vec![0, 2, 2, 2, 2, 2, 2, 2], 1));
}

#[test]
fn it_waits_for_a_person() {
    let sandbox = constrained("{}");
    let mut command = sandbox.command(&words("--amount 10 --id a --wait", "echo >> log"));
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    sandbox.run(&["approve", "a", "--by", "olga"]).exits(0);
    assert_eq!((child.wait().unwrap().code(), runs(&sandbox)), (Some(0), 1));
}

#[test]
fn limits_stop_the_command_with_all_that_it_started() {
    // The helper returns only when the pipes close, so a `sleep` that survived would hang it.
    let timed = constrained("{timeout_seconds: 0.2}");
    exec(&timed, "--amount 1 --id t", "sleep 3600 & sleep 3600")
        .exits(124)
        .says("outlay reconcile t");
    assert_eq!(standing(&timed, "t"), "held unknown");
    exec(&constrained("{}"), "--amount 1 --timeout 100ms", "sleep 3600").exits(124);

    let sized = constrained("{max_size_mb: 0.00001}");
    assert_eq!(
        exec(&sized, "--amount 1", "sleep 3600 & printf 0123456789").exits(0).stdout,
        "0123456789"
    );
    assert_eq!(exec(&sized, "--amount 1", "printf 0123456789x").exits(124).stdout, "0123456789");
    assert_eq!(exec(&sized, "--amount 1", "yes").exits(124).stdout, "y\ny\ny\ny\ny\n");
}

#[test]
fn the_rate_limit_leaves_no_hold_that_nobody_will_use() {
    let sandbox = constrained("{rate_limit: 1}");
    // A machine slow enough to take a minute over the first two needs more tries.
    let stopped =
        (0..5).map(|_| exec(&sandbox, "--amount 1", "true")).find(|ran| ran.code != 0).unwrap();
    stopped.exits(2).says("rate_limit is 1 a minute").says("is voided");
}

#[test]
fn a_signal_reaches_the_command_and_a_kill_leaves_it_unknown() {
    let sandbox = constrained("{}");
    let mut child = started(&sandbox, "--amount 1 --id term", "echo; exec sleep 3600");
    sandbox.program("sh").args(["-c", &format!("kill -TERM {}", child.id())]).status().unwrap();
    assert_eq!(
        (child.wait().unwrap().code(), standing(&sandbox, "term").as_str()),
        (Some(143), "held unknown")
    );

    let script = "echo >> log; echo; read line";
    let mut child = started(&sandbox, "--amount 2 --id kill", script);
    child.kill().unwrap();
    child.wait().unwrap();
    child.stdout.take().unwrap().read_to_end(&mut Vec::new()).unwrap();
    exec(&sandbox, "--amount 2 --id kill", script).exits(2).says("has been run before");
    assert_eq!((standing(&sandbox, "kill").as_str(), runs(&sandbox)), ("held unknown", 1));

    sandbox.run(&["rebuild"]).exits(0);
    sandbox.run(&["reconcile"]).exits(0).says("2 attempts still open");
    sandbox.run(&["reconcile", "kill", "--as", "absent", "--by", "default"]).exits(1);
    sandbox
        .run(&["reconcile", "kill", "--as", "partial", "--amount", "0.5", "--by", "olga"])
        .exits(0);
    sandbox.run(&["reconcile", "term", "--as", "absent", "--by", "olga"]).exits(0);
    sandbox
        .run(&["reconcile", "kill", "--as", "absent", "--by", "olga"])
        .exits(1)
        .says("never overwritten");
    assert_eq!(at(&sandbox.run(&["status", "--json"]).json(), "envelopes/all/used"), "0.500000");
    sandbox.run(&["reconcile"]).says("No effect is unknown");
    sandbox.run(&["audit"]).exits(0);
}

#[test]
fn a_claim_shows_its_constraints_and_keeps_the_rate() {
    let rule = "{id: slow, when: {}, then: APPROVE, constraints: {rate_limit: 1}}";
    let sandbox = Sandbox::with_policy(&format!("version: 1\nname: paced\nrules: [{rule}]\n"));
    for id in ["a", "b"] {
        sandbox.run(&["authorize", "--id", id, "--tool", "mail.send"]).exits(0);
    }
    sandbox.run(&["claim", "a"]).exits(0).says("rate_limit");
    let second = sandbox.run(&["claim", "b"]).says("rate_limit");
    assert_ne!(second.code, 0);
    sandbox.run(&["audit", "--require-rederived"]).exits(0);
}
