//! `outlay hook`, as a host runs it.

use crate::support::{Ran, Sandbox, at};
use outlay::Json;

fn starter() -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.run(&["init", "--policy", "hook"]).exits(0);
    sandbox
}

fn event(sandbox: &Sandbox, tool: &str, key: &str, value: &str) -> String {
    let event = Json::object([
        ("session_id", "s1".into()),
        ("hook_event_name", "PreToolUse".into()),
        ("cwd", sandbox.path("").to_str().into()),
        ("tool_name", tool.into()),
        ("tool_input", Json::object([(key, value.into())])),
        ("tool_use_id", "the same each time".into()),
    ]);
    event.to_string()
}

fn hook(sandbox: &Sandbox, flags: &[&str], input: impl AsRef<[u8]>) -> Ran {
    let mut command = sandbox.command(&["hook", "--dir", "."]);
    Ran::of(command.args(flags).env_remove("CLAUDE_PROJECT_DIR"), input.as_ref())
}

fn decision(ran: Ran) -> String {
    match ran.exits(0) {
        ran if ran.stdout.is_empty() => "silent".into(),
        ran => {
            assert_eq!(at(&ran.json(), "hookSpecificOutput/hookEventName"), "PreToolUse");
            at(&ran.json(), "hookSpecificOutput/permissionDecision")
        }
    }
}

#[test]
fn each_verdict_has_its_answer_and_all_are_recorded() {
    let sandbox = starter();
    for (line, plain, granting) in [
        ("git status", "silent", "allow"),
        ("git status; rm -rf x", "ask", "ask"),
        ("git status && outlay thaw", "deny", "deny"),
        ("echo >> pol*.yaml", "deny", "deny"),
    ] {
        let event = event(&sandbox, "Bash", "command", line);
        assert_eq!(decision(hook(&sandbox, &[], &event)), plain, "{line}");
        assert_eq!(decision(hook(&sandbox, &["--grant"], &event)), granting, "{line}");
    }
    sandbox.run(&["export"]).exits(0).says(r#"["git status","rm -rf x"]"#);
    sandbox.run(&["audit"]).exits(0);
    assert_eq!(at(&sandbox.run(&["reviews", "--json"]).json(), "reviews"), "[]");
}

#[cfg(unix)]
#[test]
fn a_link_does_not_hide_a_file() {
    let sandbox = starter();
    std::os::unix::fs::symlink("policy.yaml", sandbox.path("notes.txt")).unwrap();
    let event = event(&sandbox, "Write", "file_path", "notes.txt");
    assert_eq!(decision(hook(&sandbox, &["--grant"], event)), "deny");
}

#[test]
fn a_frozen_ledger_denies() {
    let sandbox = starter();
    sandbox.run(&["freeze", "--reason", "drill"]).exits(0);
    assert_eq!(decision(hook(&sandbox, &[], event(&sandbox, "Bash", "command", "ls"))), "deny");
}

#[test]
fn bad_input_blocks() {
    let sandbox = starter();
    let good = event(&sandbox, "Bash", "command", "ls");
    for (input, says) in [
        (String::new(), "the hook's input"),
        ("{}".into(), "tool_name is missing"),
        (good.replace(r#""ls""#, r#""ls","command":"rm x""#), "duplicate key"),
        (good.replace(r#"{"command":"ls"}"#, r#""ls""#), "must be an object"),
        (good.replace(r#""ls""#, "{}"), "cannot be read"),
        (good.replace("PreToolUse", "UserPromptSubmit"), "install the hook for PreToolUse"),
        (event(&sandbox, "Bash", "command", &"(".repeat(1 << 20)), "too complex"),
        (" ".repeat(17 << 20), "longer than 16 MiB"),
    ] {
        assert_eq!(hook(&sandbox, &["--grant"], input).exits(2).says(says).stdout, "");
    }
    hook(&sandbox, &[], b"\xff").exits(2).says("UTF-8");
    assert_eq!(decision(hook(&sandbox, &[], format!("\u{feff}{good}\r\n"))), "silent");
}

#[test]
fn any_failure_of_ours_blocks() {
    for (file, content, says) in [
        ("policy.yaml", Some("version: 1\nname: x\nrulez: []"), "rulez"),
        ("policy.yaml", None, "policy.yaml"),
        ("outlay.yaml", Some("hook: {tool: []}"), "tools"),
        (".outlay/ledger.db", Some("not a database, though it is long enough"), "ledger"),
        (".outlay/ledger.db", None, "ledger"),
    ] {
        let sandbox = starter();
        match content {
            Some(content) => sandbox.write(file, content),
            None => std::fs::remove_file(sandbox.path(file)).unwrap(),
        }
        let ran = hook(&sandbox, &["--json"], event(&sandbox, "Bash", "command", "ls"));
        assert!(ran.exits(2).stderr.contains(says), "{file}");
    }
    let sandbox = Sandbox::empty();
    hook(&sandbox, &[], event(&sandbox, "Bash", "command", "ls")).exits(2).says("no ledger");
    hook(&sandbox, &["--grnat"], "").exits(2);
}

#[test]
fn the_directory_is_never_searched_for() {
    let sandbox = starter();
    let event = event(&sandbox, "Bash", "command", "git status");
    sandbox.run_with_input(&["hook"], &event).exits(2).says("--dir");
    let named = Ran::of(sandbox.command(&["hook"]).env("OUTLAY_DIR", "."), event.as_bytes());
    assert_eq!(decision(named), "silent");
}

#[test]
fn what_install_writes_blocks_even_when_our_program_fails() {
    let sandbox = starter();
    for (host, at_line, event, blocked) in [
        (
            "claude",
            "hooks/PreToolUse/0/hooks/0/command",
            r#"{"tool_name": "a", "tool_input": {}}"#,
            2,
        ),
        ("copilot", "hooks/preToolUse/0/bash", r#"{"toolName": "a", "toolArgs": "{}"}"#, 0),
    ] {
        sandbox.run(&["hook", "install", "--host", host, "--settings", host]).exits(0);
        let line =
            at(&std::fs::read_to_string(sandbox.path(host)).unwrap().parse().unwrap(), at_line);
        let run = |line: &str, input: &str| {
            Ran::of(std::process::Command::new("sh").args(["-c", line]), input.as_bytes())
        };
        assert_eq!(decision(run(&line, event)), "ask");
        for failed in [run(&line, "not JSON"), run(&format!("/gone{line}"), "")] {
            assert_eq!(
                failed.exits(blocked).stdout.contains(r#""permissionDecision":"deny""#),
                blocked == 0
            );
        }
        sandbox.run(&["hook", "uninstall", "--host", host, "--settings", host]).exits(0);
        assert!(!std::fs::read_to_string(sandbox.path(host)).unwrap().contains("hook"));
    }
}
