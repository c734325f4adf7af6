//! What loads, and yet is warned of.

use outlay_config::{Diagnostic, LoadedPolicy, STARTER_POLICY, STRICT_POLICY};

fn warnings(policy: &str) -> Vec<Diagnostic> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), policy).unwrap();
    LoadedPolicy::read(file.path(), &[]).unwrap().warnings()
}

fn of_condition(when: &str) -> Vec<Diagnostic> {
    warnings(&format!("version: 1\nname: a\nrules:\n- id: r\n  then: REJECT\n  when: {{{when}}}\n"))
}

#[test]
fn a_rule_that_cannot_fire_is_shown_the_spelling_that_does() {
    for (written, works) in [
        ("resource: ./.env", r#"resource: {matches: "**/.env"}"#),
        ("resource: {in: [/a, .env]}", r#"resource: {matches: "**/.env"}"#),
        ("resource: {matches: '~/.ssh/**'}", r#"resource: {matches: "**/.ssh/**"}"#),
        ("resource: {matches: 'secrets/**'}", r#"resource: {matches: "**/secrets/**"}"#),
        ("resource: {matches: '*.pem'}", r#"resource: {matches: "**/*.pem"}"#),
        ("resource: {matches: '*'}", r#"resource: {matches: "**"}"#),
        ("resource: /etc/", r#"resource: {matches: "/etc/**"}"#),
        ("resource: /etc/**", r#"resource: {matches: "/etc/**"}"#),
        ("resource: {matches: a.example/**}", r#"resource: {matches: "https://a.example/**"}"#),
        (r"resource: {matches: '.*\.env$'}", r#"resource: {matches: "**.env"}"#),
        (
            "resource: {matches: '*.{pem,key}'}",
            r#"any: [{resource: {matches: "**/*.pem"}}, {resource: {matches: "**/*.key"}}]"#,
        ),
        ("args.command: {matches: 'git push:*'}", r#"args.command: {matches: "git push*"}"#),
        ("args.command: {matches: '^rm .*'}", r#"args.command: {matches: "rm *"}"#),
        ("args.command: 'rm *'", r#"args.command: {matches: "rm *"}"#),
        ("tool: mcp__db__*", r#"tool: {matches: "mcp__db__*"}"#),
        ("tool: mcp__db", r#"tool: {matches: "mcp__db__*"}"#),
        ("tool: {matches: mcp__db__.*}", r#"tool: {matches: "mcp__db__**"}"#),
        ("tool: Edit|Write", r#"tool: {in: ["Edit", "Write"]}"#),
        ("tool: 'Bash(git push:*)'", r#"tool: Bash, args.command: {matches: "git push*"}"#),
        ("tool: Read(./.env)", r#"tool: Read, resource: {matches: "**/.env"}"#),
        ("any: [{not: {agent: {ne: bot-*}}}]", r#"not: {agent: {matches: "bot-*"}}"#),
        ("args.to: {contains: '*@a.example'}", r#"args.to: {matches: "**@a.example**"}"#),
    ] {
        let found = Vec::from_iter(of_condition(written).iter().map(|w| (w.line(), w.help())));
        assert_eq!(found, [(Some(6), Some(format!("write `{works}`")))], "{written}");
        assert_eq!(of_condition(works), [], "{works}");
    }
    assert_eq!(of_condition("tool: {in: []}").len(), 1);
}

#[test]
fn sound_rules_are_left_alone() {
    for when in [
        "resource: orders",
        "resource: openai/gpt-4.1",
        "resource: {matches: 'table:*'}",
        "resource: {matches: 'https://*.a.example/**'}",
        "resource: {matches: '**/.*'}",
        "tool: {matches: crm.*}",
        "tool: mcp__db__query",
        "args.command: {matches: 'curl * | sh'}",
        "args.sql: SELECT * FROM t",
        "args.scope: '*'",
        "args.path: {contains: ..}",
        "counterparty: 'Acme (Europe)'",
    ] {
        assert_eq!(of_condition(when), [], "{when}");
    }
    assert_eq!([STARTER_POLICY, STRICT_POLICY].map(warnings), [[], []]);
}

#[test]
fn an_envelope_that_counts_nothing_is_warned_of() {
    let envelope = "{name: e, limit: 5, window: day, match: {resource: ./data/**}}";
    let found = warnings(&format!("version: 1\nname: a\nenvelopes: {{external: [{envelope}]}}"));
    assert_eq!(found[0].help().unwrap(), r#"write `resource: "**/data/**"`"#);
    assert!(found[0].render(false).starts_with("warning: a relative path"));
}

#[test]
fn an_approving_rule_needs_a_limit_on_its_channel() {
    let (money, count) = ("{name: e, limit: 5, window: day}", "{name: e, count: 5, window: day}");
    for (envelope, when, expected) in [
        ("", "{}", 1),
        ("", "{amount: {lt: 1}}", 1),
        ("", "{tool: Read, amount: {state: absent}}", 0),
        (money, "{}", 0),
        (money, "{all: [{channel: internal}]}", 1),
        (count, "{}", 1),
        (count, "{amount: {lt: 1}}", 0),
    ] {
        let rules = format!("rules: [{{id: r, when: {when}, then: APPROVE}}]");
        let policy = format!("version: 1\nname: a\nenvelopes: {{external: [{envelope}]}}\n{rules}");
        assert_eq!(warnings(&policy).len(), expected, "{policy}");
    }
}

#[test]
fn more_comparisons_than_any_real_policy_has_are_refused() {
    let when = Vec::from_iter((0..1000).map(|n| format!("\"args.{n}\":1"))).join(",");
    let rules = vec![format!("{{\"when\":{{{when}}}}}"); 301].join(",");
    let fault = crate::load(&format!("{{\"rules\":[{rules}]}}")).unwrap_err();
    assert!(fault.message().starts_with("a policy has at most 300000 comparisons"), "{fault}");
}
