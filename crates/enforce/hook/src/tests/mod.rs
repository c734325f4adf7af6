//! Calls, the answers to them, and what they leave in the ledger.

mod hosts;
mod settings;
mod starter;

use crate::{Answer, Event, Hook};
use outlay::{Command, Json, Outlay, config::Document, ledger::command::Page, types::Setting};

fn under(policy: &str) -> Outlay {
    Outlay::in_memory(Document::parse("policy.yaml", policy).unwrap().root().json().clone())
        .unwrap()
}

fn with_rules(rules: &str) -> Outlay {
    under(&format!("version: 1\nname: test\n{rules}"))
}

fn answer(hook: &Hook, outlay: &Outlay, tool: &str, input: Json) -> Answer {
    let event = [("tool_name", tool.into()), ("tool_input", input), ("cwd", "/nowhere/app".into())];
    let event = Event::parse(Json::object(event).to_string().as_bytes(), None).unwrap();
    let hook = Hook { home: Some("/nowhere".into()), ..hook.clone() };
    hook.answer(&outlay.gate(), &event).unwrap()
}

fn word(outlay: &Outlay, tool: &str, key: &str, value: &str) -> &'static str {
    word_of(&answer(&Hook::default(), outlay, tool, Json::object([(key, value.into())])))
}

fn word_of(answer: &Answer) -> &'static str {
    match answer {
        Answer::Silent => "silent",
        Answer::Allow { .. } => "allow",
        Answer::Ask { .. } => "ask",
        Answer::Deny { .. } => "deny",
    }
}

fn bash(outlay: &Outlay, line: &str) -> &'static str {
    word(outlay, "Bash", "command", line)
}

fn assert_nothing_is_open(outlay: &Outlay) {
    for list in [Command::Reviews(Page::default()), Command::Holds(Page::default())] {
        let listed = outlay.execute(list).unwrap().to_json();
        assert!(!listed.contains(r#""id""#), "{listed}");
    }
}

#[test]
fn every_command_of_a_line_is_matched() {
    let outlay = with_rules(
        "rules:
  - {id: fetch, when: {args.command: git fetch}, then: APPROVE}
  - {id: clean, when: {args.command: {matches: 'git clean *'}}, then: REJECT}",
    );
    for (line, expected) in [
        ("git fetch", "silent"),
        ("git fetch 2>&1", "silent"),
        ("git fetch && git clean -fd", "deny"),
        ("sudo /usr/bin/git -C a/b clean -fd c/d", "deny"),
        ("git fetch; touch x", "ask"),
        ("git fetch > x", "ask"),
        ("./git fetch", "ask"),
        ("GIT_SSH=x git fetch", "ask"),
        ("", "ask"),
    ] {
        assert_eq!(bash(&outlay, line), expected, "{line}");
    }
    assert_eq!(word(&outlay, "mcp__shell__run", "command", "git fetch; git clean -f"), "deny");
    assert_nothing_is_open(&outlay);
}

#[test]
fn no_rule_approves_an_unclear_line() {
    let outlay = with_rules("rules: [{id: all, when: {}, then: APPROVE}]");
    assert_eq!(bash(&outlay, "rm x"), "silent");
    assert_eq!(bash(&outlay, "$(echo rm) x"), "ask");
    assert_eq!(word(&outlay, "PowerShell", "command", "ls"), "ask");
    assert_nothing_is_open(&outlay);
}

#[test]
fn asking_never_fills_the_queue_and_passing_counts() {
    let outlay = with_rules(
        "escalation: {max_pending: 1}
envelopes: {external: [{name: two, count: 2, window: day, hard: true}]}
rules: [{id: ls, when: {args.command: ls}, then: APPROVE}]",
    );
    let words = ["a", "b", "c", "ls", "ls", "ls"].map(|line| bash(&outlay, line));
    assert_eq!(words, ["ask", "ask", "ask", "silent", "silent", "deny"]);
}

#[test]
fn what_the_host_cannot_enforce_is_denied() {
    let outlay = with_rules(
        "rules:
  - {id: a, when: {args.command: a}, then: APPROVE, constraints: {max_rows: 5}}
  - {id: b, when: {args.command: b}, then: APPROVE, constraints: {rate_limit: 1}}
  - {id: c, when: {args.command: c}, then: REVIEW, approvers: [dana]}
  - {id: d, when: {args.command: d}, then: REVIEW, constraints: {timeout_seconds: 5}}",
    );
    assert_eq!(
        ["a", "b", "b", "c", "d"].map(|line| bash(&outlay, line)),
        ["deny", "silent", "deny", "deny", "deny"]
    );
    assert_eq!(bash(&with_rules("escalation: {quorum: 2}"), "a"), "deny");
    assert_nothing_is_open(&outlay);
}

#[test]
fn a_rewritten_call_is_decided_afresh_and_never_passes_in_silence() {
    let outlay = with_rules(
        "rules:
  - {id: cap, when: {tool: Read}, then: APPROVE, rewrite: {cap: {args.limit: 10}}}
  - {id: swap, when: {args.command: a}, then: APPROVE, rewrite: {set: {args.command: 'b; rm x'}}}
  - {id: rm, when: {args.command: {matches: 'rm *'}}, then: REJECT}",
    );
    let read = |hook| answer(&hook, &outlay, "Read", r#"{"limit": 99, "a": 1}"#.parse().unwrap());
    let capped = Some(r#"{"limit": 10, "a": 1}"#.parse().unwrap());
    assert!(matches!(read(Hook::default()), Answer::Ask { input, .. } if input == capped));
    let granting = Hook { grant: true, ..Hook::default() };
    assert!(matches!(read(granting), Answer::Allow { input, .. } if input == capped));
    assert_eq!(bash(&outlay, "a"), "deny");
}

#[test]
fn settings_give_a_tool_its_price() {
    let settings = r#"{"tools": [{"match": "WebSearch", "price": 0.6, "channel": "internal"}]}"#;
    let hook = Hook::read(&Setting::root(&settings.parse().unwrap())).unwrap();
    let outlay = with_rules(
        "envelopes: {internal: [{name: day, limit: 1, window: day}]}
rules: [{id: all, when: {}, then: APPROVE}]",
    );
    let search = || answer(&hook, &outlay, "WebSearch", "{}".parse().unwrap());
    assert_eq!(search(), Answer::Silent);
    assert!(matches!(search(), Answer::Deny { reason } if reason.contains("treasury")));
}
