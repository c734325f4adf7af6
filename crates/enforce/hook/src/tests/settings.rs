//! Installing the hook, and importing Claude Code's permissions.

use super::*;
use crate::{Host, Permissions, STARTER_POLICY, uninstalled};
use outlay::types::Keyword;
use std::time::Duration;

const THEIRS: &str = r#"{
  // A comment stays.
  "version": 1,
  "zebra": 1.10,
  "hooks": {
    "PreToolUse": [
      {"matcher": "Bash", "hooks": [{"type": "command", "command": "lint hook"}]}
    ]
  }
}
"#;

#[test]
fn installing_keeps_what_is_there_and_can_be_repeated_and_undone() {
    for host in Host::ALL {
        for before in [THEIRS, &THEIRS.replace('\n', "\r\n"), "{\n  \"version\": 1\n}\n"] {
            let install = |settings: &str| {
                host.installed(settings, "/a/guard hook", Duration::from_secs(60)).unwrap()
            };
            let once = install(before);
            assert!(once.contains("/a/guard hook || "), "{once}");
            assert_eq!(install(&once), once);
            assert_eq!(uninstalled(&once).unwrap(), before);
        }
        assert!(host.installed("", "x hook", Duration::ZERO).unwrap().parse::<Json>().is_ok());
        for broken in ["[]", "{", r#"{"hooks": 1}"#] {
            assert!(host.installed(broken, "x hook", Duration::ZERO).is_err(), "{broken}");
        }
    }
}

#[test]
fn claude_codes_rules_decide_as_they_did_and_the_rest_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("settings.json");
    let settings = r#"{"permissions": {"defaultMode": "plan",
        "allow": ["Bash(npm test:*)", "Bash(make)", "Bash(git push *)", "WebFetch(domain:docs.example)", "mcp__notes",
                  "Bash(a && b)", "Edit(src/**)", "Agent(Explore)"],
        "ask": ["Bash(git commit:*)"],
        "deny": ["Bash(git push --force:*)", "Read(./secrets)", "Edit(*.lock)", "mcp__notes__wipe"]}}"#;
    std::fs::write(&path, format!("\u{feff}{settings}")).unwrap();
    let mut permissions = Permissions::default();
    permissions.add(&path, None).unwrap();
    let left = Vec::from_iter(permissions.left.iter().map(|(rule, _)| rule.as_str()));
    assert_eq!(
        left,
        ["defaultMode", "allow: Bash(a && b)", "allow: Edit(src/**)", "allow: Agent(Explore)"]
    );
    let policy = permissions.merged_into(STARTER_POLICY).unwrap();
    assert_eq!(permissions.merged_into(&policy).unwrap(), policy);

    let outlay = under(&policy);
    for (tool, key, value, expected) in [
        ("Bash", "command", "npm test -- -u | tail -5", "silent"),
        ("Bash", "command", "npm testx", "ask"),
        ("Bash", "command", "make", "silent"),
        ("Bash", "command", "make clean", "ask"),
        ("Bash", "command", "npm test > /etc/x", "ask"),
        ("Bash", "command", "git push origin", "silent"),
        ("Bash", "command", "git push --force origin", "deny"),
        ("Bash", "command", "git commit -m x", "ask"),
        ("Bash", "command", "cat secrets/a", "deny"),
        ("Read", "file_path", "Cargo.lock", "silent"),
        ("Edit", "file_path", "a/Cargo.lock", "deny"),
        ("WebFetch", "url", "https://docs.example/a", "silent"),
        ("WebFetch", "url", "https://docs.example.evil.example/a", "ask"),
        ("mcp__notes__add", "text", "a", "silent"),
        ("mcp__notes__wipe", "text", "a", "deny"),
    ] {
        assert_eq!(word(&outlay, tool, key, value), expected, "{tool} {value}");
    }
}
