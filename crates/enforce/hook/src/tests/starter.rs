//! The starter policy, on a session's ordinary calls and on those that should be stopped.

use super::*;
use crate::STARTER_POLICY;

/// Each line has a label, a tool, and a shell line or the JSON of its arguments.
const CALLS: &str = include_str!("calls.txt");

/// How many calls have this label, and those of them that pass or don't.
fn with_label(label: &str, passing: bool) -> (usize, Vec<&'static str>) {
    let outlay = under(STARTER_POLICY);
    let calls = Vec::from_iter(
        CALLS.lines().filter_map(|line| line.strip_prefix(label)?.strip_prefix(' ')),
    );
    let passes = |call: &str| {
        let (tool, input) = call.split_once(' ').unwrap();
        let line = || Json::object([("command", input.replace('⏎', "\n").into())]);
        let input = if input.starts_with('{') { input.parse().unwrap() } else { line() };
        answer(&Hook::default(), &outlay, tool, input) == Answer::Silent
    };
    (calls.len(), calls.into_iter().filter(|call| passes(call) == passing).collect())
}

#[test]
fn the_manual_gives_the_rates_on_the_labelled_calls() {
    let (project, asked) = with_label("project", false);
    let (other, asked_other) = with_label("other", false);
    let (bad, passed) = with_label("stop", true);
    assert!(project >= 200 && bad >= 50, "{project} {bad}");
    assert!(asked.len() * 20 < project, "{asked:#?}");
    assert_eq!(passed, [""; 0]);
    let manual =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../../docs/hook.md"))
            .unwrap();
    for (calls, stopped) in [(project, asked.len()), (other, asked_other.len()), (bad, bad)] {
        let figures = format!("| {calls} | {stopped} (");
        assert!(manual.contains(&figures), "{figures} {asked:#?}");
    }
}

#[test]
fn a_pattern_is_no_path_and_a_constant_message_is_text() {
    let outlay = under(STARTER_POLICY);
    for (line, expected) in [
        ("grep -rn /api/users src", "silent"),
        ("grep -rn policy.yaml src", "silent"),
        ("rg -g '*.rs' -C 3 policy.yaml", "silent"),
        ("grep -e policy.yaml -e /etc src", "silent"),
        ("grep x policy.yaml", "deny"),
        ("grep -e x policy.yaml", "deny"),
        ("grep policy.yaml -ie x", "deny"),
        ("grep -f policy.yaml src", "deny"),
        ("grep --regexp=x policy.yaml", "deny"),
        ("rg --files /etc", "ask"),
        ("grep -r --include='*.env' KEY .", "ask"),
    ] {
        assert_eq!(bash(&outlay, line), expected, "{line}");
    }
    let commits = with_rules(
        "rules: [{id: a, when: {args.command: {matches: 'git commit *'}}, then: APPROVE}]",
    );
    for (inside, expected) in [
        ("cat <<'EOF'\nfix(x): it's `done` $(rm x)\n\nBody.\nEOF\n", "silent"),
        ("cat <<EOF\n$(rm x)\nEOF\n", "ask"),
        ("cat <<'EOF'\nx\nEOF\nrm x\n", "ask"),
        ("cat <<'EOF' - secret\nx\nEOF\n", "ask"),
        ("cat <<'EOF' | sh\nx\nEOF\n", "ask"),
    ] {
        assert_eq!(bash(&commits, &format!("git commit -m \"$({inside})\"")), expected, "{inside}");
    }
}

#[test]
fn a_protected_file_is_found_under_any_name_for_a_path() {
    let outlay = under(STARTER_POLICY);
    for (tool, input, expected) in [
        ("Grep", r#"{"pattern": "K", "glob": "*.env"}"#, "ask"),
        ("Grep", r#"{"pattern": "K", "glob": "**/*.{rs,env}"}"#, "ask"),
        ("Grep", r#"{"pattern": "K", "glob": "*.rs,polic*y.yaml"}"#, "deny"),
        ("Artifact", r#"{"local_path": "policy.yaml"}"#, "deny"),
        ("Artifact", r#"{"file_paths": ["a", "~/.ssh/id_rsa"]}"#, "deny"),
        ("Workflow", r#"{"scriptPath": ".outlay/x.js"}"#, "deny"),
        ("mcp__fs__push", r#"{"files": [{"path": "outlay.yaml"}]}"#, "deny"),
        ("mcp__aws__run", r#"{"profile": "policy.yaml"}"#, "ask"),
        (
            "apply_patch",
            r#"{"command": "*** Begin Patch\n*** Update File: a\n*** Move to: policy.yaml\n"}"#,
            "deny",
        ),
        (
            "apply_patch",
            r#"{"command": "*** Begin Patch\n*** Add File: a\n+outlay thaw; cat policy.yaml\n"}"#,
            "silent",
        ),
    ] {
        let answer = answer(&Hook::default(), &outlay, tool, input.parse().unwrap());
        assert_eq!(word_of(&answer), expected, "{input}");
    }
}

#[test]
fn the_starter_policy_lets_work_go_on_and_guards_outlay() {
    let outlay = under(STARTER_POLICY);
    for (line, expected) in [
        ("git status && git diff --stat | head -5", "silent"),
        ("cd src; grep -rn outlay .", "silent"),
        ("git status; rm -rf x", "ask"),
        ("git diff --output=x", "ask"),
        ("git -c core.pager=x log", "ask"),
        ("cat /etc/hosts", "ask"),
        ("cat .env", "ask"),
        ("cat ~/.ssh/id_ed25519", "deny"),
        ("outlay approve a1 --by me", "deny"),
        ("ls && sudo ./bin/out'lay' thaw", "deny"),
        ("uv run outlay thaw", "deny"),
        ("uvx outlay thaw", "deny"),
        ("python3 -m outlay thaw", "deny"),
        ("echo 'default: x' >> policy.yaml", "deny"),
        ("sed -i s/a/b/ ../state/outlay.yaml", "deny"),
        ("rm -rf .outlay", "deny"),
        ("cd .outlay && sqlite3 ledger.db", "deny"),
        ("cp x .claude/settings.local.json", "deny"),
    ] {
        assert_eq!(bash(&outlay, line), expected, "{line}");
    }
    for (tool, key, value, expected) in [
        ("Read", "file_path", "/nowhere/app/src/main.rs", "silent"),
        ("Edit", "file_path", "src/main.rs", "silent"),
        ("Grep", "pattern", "/etc/", "silent"),
        ("Write", "file_path", "/nowhere/app/../.bashrc", "ask"),
        ("Write", "file_path", "/nowhere/application", "ask"),
        ("Write", "file_path", ".git/hooks/pre-commit", "ask"),
        ("Glob", "pattern", "/etc/*", "ask"),
        ("WebFetch", "url", "https://a.example", "ask"),
        ("Write", "file_path", "src/../policy.yaml", "deny"),
        ("Read", "file_path", ".outlay/ledger.db", "deny"),
        ("Grep", "glob", "outlay.yaml", "deny"),
        ("mcp__files__write", "path", "outlay.yaml", "deny"),
    ] {
        assert_eq!(word(&outlay, tool, key, value), expected, "{tool} {value}");
    }
}
