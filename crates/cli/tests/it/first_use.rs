//! What a new user does first, and the bad input that they meet.

use crate::support::{Ran, Sandbox, at};

const OPEN: &str = "version: 1\nname: open\nrules: [{id: all, when: {}, then: APPROVE}]\n";
const PAYMENT: [&str; 7] =
    ["authorize", "--amount", "0.25", "--counterparty", "acme", "--resource", "/data/quote"];

#[test]
fn the_first_command_approves_and_a_later_process_sees_the_hold() {
    let sandbox = Sandbox::empty();
    let ran = sandbox
        .run(&[&PAYMENT[..], &["--init"]].concat())
        .exits(0)
        .says("APPROVE by policy")
        .says("daily 49.75 of 50.00");
    assert!(!ran.stdout.contains('\x1b'));
    let status = sandbox.run(&["status", "--json"]).exits(0).json();
    assert_eq!([at(&status, "envelopes/daily/used"), at(&status, "held/count")], ["0.250000", "1"]);

    sandbox.write("deep/below/file", "");
    Ran::of(sandbox.command(&["holds"]).current_dir(sandbox.path("deep/below")), b"")
        .exits(0)
        .says("acme");
}

#[test]
fn no_ledger_is_made_by_accident_and_init_overwrites_nothing() {
    let sandbox = Sandbox::empty();
    sandbox.run(&PAYMENT).exits(1).says("outlay init");
    assert!(!sandbox.path(".outlay").exists());

    sandbox.write("policy.yaml", OPEN);
    sandbox.run(&["init"]).exits(0);
    sandbox.run(&["init", "--policy", "strict"]).exits(0).says("Nothing was changed");
    assert_eq!(std::fs::read_to_string(sandbox.path("policy.yaml")).unwrap(), OPEN);

    std::fs::remove_file(sandbox.path(".outlay/ledger.db")).unwrap();
    sandbox.run(&[&PAYMENT[..], &["--init"]].concat()).exits(3).says("is missing");
    sandbox.write(".outlay/ledger.db", "");
    sandbox.run(&PAYMENT).exits(3).says("not an outlay ledger");
}

#[test]
fn exit_codes_tell_refusals_from_mistakes() {
    let sandbox = Sandbox::with_policy(OPEN);
    for amount in ["-5", "999999999999999999999999999999", "NaN", "2,50", ""] {
        let ran = sandbox.run(&["authorize", "--json", "--amount", amount]).exits(2);
        assert_eq!(at(&ran.json(), "control"), "arithmetic", "{amount}");
    }
    sandbox.run(&["authorize", "--dry-run", "--amount", "1"]).exits(2).says("APPROVE");
    assert_eq!(
        at(&sandbox.run(&["settle", "nobody", "--json"]).exits(1).json(), "error/code"),
        "unknown-id"
    );
    sandbox.run(&["authorize", "--args", r#"{"a": 1, "a": 2}"#]).exits(1).says("duplicate key");
    sandbox.run(&["authorize", "--amont", "1"]).exits(4).says("--amount");
    sandbox.run(&["authorize", "--help"]).exits(0).says("Examples:");
    sandbox.run(&["completions", "zsh"]).exits(0).says("authorize");
}

#[test]
fn a_bad_policy_stops_decisions_and_never_settle_void_or_freeze() {
    let sandbox = Sandbox::with_policy(OPEN);
    for id in ["a", "b"] {
        sandbox.run(&["authorize", "--id", id, "--amount", "1"]).exits(0);
    }
    sandbox.write("policy.yaml", format!("{OPEN}envelops: {{}}\n"));
    sandbox.run(&PAYMENT).exits(1).says("policy.yaml:4:1").says("envelopes");
    sandbox.run(&["settle", "a"]).exits(0);
    std::fs::remove_file(sandbox.path("policy.yaml")).unwrap();
    sandbox.run(&[&PAYMENT[..], &["--init"]].concat()).exits(1).says("policy.yaml");
    sandbox.run(&["void", "b"]).exits(0);
    sandbox.run(&["freeze", "--reason", "drill"]).exits(0);
    sandbox.write("policy.yaml", OPEN);
    sandbox.run(&PAYMENT).exits(2).says("REJECT by freeze");
}

#[test]
fn a_changed_file_is_applied_once_and_an_applied_policy_stays() {
    let sandbox = Sandbox::with_policy(OPEN);
    sandbox.write("list.txt", "someone\n");
    sandbox.write("policy.yaml", format!("{OPEN}sanctions: {{files: [list.txt]}}\n"));
    sandbox.run(&PAYMENT).exits(0);
    sandbox.write("list.txt", "\u{feff}someone\r\n\r\n ACME \r\n");
    sandbox.run(&PAYMENT).exits(2).says("by sanctions");
    sandbox.write("other.yaml", OPEN);
    sandbox.run(&["apply", "other.yaml"]).exits(0);
    sandbox.run(&PAYMENT).exits(0);
    sandbox.run(&["audit"]).exits(0);
}

#[test]
fn one_bad_batch_line_does_not_stop_the_rest() {
    let sandbox = Sandbox::with_policy(OPEN);
    let deep = format!(r#"{{"authorize": {{"args": {{"a": {}}}}}}}"#, "[".repeat(100_000));
    let lines: [&[u8]; 9] = [
        b"\xef\xbb\xbf{\"authorize\": {\"id\": \"a\", \"amount\": \"1\"}}\r",
        b"  \r",
        br#"{"authorize": {"amount": 2.5}}"#,
        br#"{"authorize": {"amont": "1"}}"#,
        br#"{"authorize": {"amount": "1", "amount": "2"}}"#,
        br#"{"void": {"id": "a"}, "settle": {"id": "a"}}"#,
        b"\xff{",
        deep.as_bytes(),
        br#"{"settle": {"id": "a"}}"#,
    ];
    let answers = sandbox.run_with_input(&["batch"], lines.join(&b'\n')).exits(0).json_lines();
    let states: Vec<_> = answers
        .iter()
        .map(|answer| {
            at(answer, if answer.get("error").is_some() { "error/code" } else { "state" })
        })
        .collect();
    assert_eq!(
        states,
        ["held", "invalid", "invalid", "invalid", "invalid", "invalid", "invalid", "settled"]
    );
    let message = at(&answers[1], "error/message");
    assert!(message.starts_with("line 3:") && message.contains(r#"write "2.5""#), "{message}");
}

#[test]
fn a_counterpartys_text_cannot_steer_the_terminal() {
    let sandbox = Sandbox::with_policy(
        "version: 1\nname: wary\nenvelopes: {external: [{name: v, limit: 1, window: day, per: counterparty}]}",
    );
    let text = "x\x1b[2J\nAPPROVE\u{202e}";
    let mut shown = sandbox
        .run(&[
            "authorize",
            "--id",
            text,
            "--amount",
            "2",
            "--vendor",
            text,
            "--purpose",
            text,
            "--agent",
            text,
        ])
        .stdout;
    for args in [
        &["reviews"][..],
        &["approve", text, "--by", "finance"],
        &["show", text],
        &["status"],
        &["alerts"],
    ] {
        shown += &sandbox.run(args).exits(0).stdout;
    }
    assert!(!shown.contains(['\x1b', '\u{202e}']) && !shown.contains("\nAPPROVE"), "{shown}");
    assert_eq!(at(&sandbox.run(&["show", text, "--json"]).json(), "request/purpose"), text);
}

#[test]
fn a_failed_expectation_is_named_and_exits_1() {
    let sandbox = Sandbox::empty();
    sandbox.write("s.yaml", "steps:\n  - {authorize: {amount: 0.1}, times: 2}\n  - {authorize: {amount: 900}, expect: {proceed: true}}\n");
    sandbox.run(&["simulate", "s.yaml"]).exits(1).says("step 2: proceed: expected true, got false");
    assert_eq!(sandbox.run(&["simulate", "--json", "s.yaml"]).exits(1).json_lines().len(), 3);
}

#[test]
fn check_reads_the_settings_too() {
    let sandbox = Sandbox::with_policy(OPEN);
    for settings in [
        "hook: {toolz: []}",
        "mcp: {toolz: []}",
        "store: mysql://db",
        "anchors: 5",
        "retention: {erase_afer: 9d}",
        "advisor: {modle: x}",
        "server: {lisen: x}",
        "webhooks: [{url: 'ftp://localhost', format: slack}]",
    ] {
        sandbox.write("outlay.yaml", settings);
        sandbox.run(&["check"]).exits(1).says("outlay.yaml:1:");
    }
}

#[test]
fn check_needs_no_secret_and_says_where_it_stopped() {
    let sandbox = Sandbox::with_policy(OPEN);
    let webhooks = "webhooks: [{url_env: OUTLAY_TEST_URL, format: slack}]";
    sandbox.write("outlay.yaml", webhooks);
    sandbox.run(&["check"]).exits(0).says("OUTLAY_TEST_URL").says("not checked");
    Ran::of(sandbox.command(&["check"]).env("OUTLAY_TEST_URL", "ftp://localhost"), b"").exits(1);
    sandbox.write("outlay.yaml", format!("{webhooks}\nserver: {{max_queue: 0}}"));
    sandbox.run(&["check"]).exits(1).says("outlay.yaml:2:");
}

#[test]
fn a_secret_given_in_place_of_its_variable_is_not_repeated() {
    let sandbox = Sandbox::with_policy(OPEN);
    for flags in [
        ["--header-env", "Authorization=Bearer s3cret"].as_slice(),
        &["--header-env", "Authorization: Basic s3cret=="],
        &["--listen", "127.0.0.1:0", "--token-env", "s3cret"],
    ] {
        let ran = sandbox.run(&[&["mcp", "--url", "http://127.0.0.1:0/mcp"], flags].concat());
        assert!(!ran.exits(1).says("-env").stderr.contains("s3cret"));
    }
}

#[test]
fn the_help_has_every_command_in_one_group() {
    let sandbox = Sandbox::empty();
    let help = sandbox.run(&["--help"]).exits(0).says("Write a policy:").says("--json").stdout;
    // The script for fish names each command that is not hidden, with its description.
    let script = sandbox.run(&["completions", "fish"]).exits(0).stdout;
    let offered = script.lines().filter(|line| line.contains("needs_command\" -f -a"));
    let names = Vec::from_iter(offered.filter_map(|line| line.split('"').nth(3)));
    assert!(names.len() > 50, "{names:?}");
    for name in
        names.into_iter().filter(|name| !["help", "decide", "intent", "identity"].contains(name))
    {
        assert_eq!(help.matches(&format!("\n  {name:<16}")).count(), 1, "{name}");
    }
}

#[test]
fn who_registered_an_agent_is_in_that_entry_alone() {
    let sandbox = Sandbox::with_policy(OPEN);
    sandbox.run(&["register-agent", "ada", "--by", "olga"]).exits(0);
    sandbox.run(&["register-agent", "ada", "--by", "piet"]).exits(0);
    sandbox.run(&["authorize", "--agent", "ada", "--amount", "1"]).exits(0);
    let journal = sandbox.run(&["export"]).exits(0).stdout;
    let naming = Vec::from_iter(journal.lines().filter(|line| line.contains("olga")));
    assert!(matches!(naming[..], [entry] if entry.contains("register_agent")), "{journal}");
    assert!(!journal.contains("piet"), "a repeat that changes nothing makes no entry");
    sandbox.run(&["audit"]).exits(0);
}
