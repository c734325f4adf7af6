//! Messages, positions and suggestions.

use crate::load;
use outlay_config::{Diagnostic, Document};

fn fault(body: &str) -> Diagnostic {
    load(&format!("version: 1\nname: demo\n{body}\n")).unwrap_err()
}

#[test]
fn each_fault_has_its_place_and_its_nearest_name() {
    for (body, expected) in [
        ("envelops: {}", "3:1: unknown key \"envelops\" (did you mean `envelopes`?)"),
        ("Rules: []", "3:1: unknown key \"Rules\" (did you mean `rules`?)"),
        ("default: REVEIW", "3:10: unknown value \"REVEIW\" (did you mean `REVIEW`?)"),
        ("rules:\n  - {id: a, when: {}}", "4:5: then is required"),
        (
            "rules:\n  - {id: a, when: {trust.scor: 1}, then: REJECT}",
            "4:20: unknown fact \"trust.scor\" (did you mean `trust.score`?)",
        ),
        (
            "rules:\n  - {id: a, when: {risk: read}, then: REJECT}",
            "4:20: unknown fact \"risk\" (did you mean `action.risk`?)",
        ),
        (
            "rules:\n  - {id: é, when: {tool: {match: a}}, then: REJECT}",
            "4:27: unknown comparator \"match\" (did you mean `matches`?)",
        ),
        (
            "rules:\n  - {id: a, when: {}, then: REJECT}\n  - {id: a, when: {}, then: REJECT}",
            "5:10: duplicate rule id \"a\"",
        ),
        (
            "rules:\n  - id: a\n    when:\n    then: APPROVE",
            "5:5: the condition is empty; to match every action, write {}",
        ),
    ] {
        assert_eq!(fault(body).to_string(), format!("p.yaml:{expected}"));
    }
}

#[test]
fn a_limit_that_is_no_amount_is_refused() {
    for limit in [".nan", ".inf", "NaN", "Infinity", "-1", "1e30", "'2,50'", "~"] {
        let fault = fault(&format!(
            "envelopes:\n  external:\n    - {{limit: {limit}, name: a, window: day}}"
        ));
        assert_eq!((fault.line(), fault.column()), (Some(5), Some(15)), "{fault}");
    }
}

#[test]
fn the_source_line_is_underlined() {
    assert_eq!(
        fault("identity: {requird: true}").render(false),
        "\
error: unknown key \"requird\"
 --> p.yaml:3:12
  |
3 | identity: {requird: true}
  |            ^^^^^^^
  = help: did you mean `required`?"
    );
    assert_eq!(
        fault("rules: [{id: 名前, when: {channel: both}, then: REJECT}]").render(false),
        "\
error: unknown value \"both\"
 --> p.yaml:3:34
  |
3 | rules: [{id: 名前, when: {channel: both}, then: REJECT}]
  |                                    ^^^^
  = help: expected one of external, internal"
    );
    assert!(fault("x: 1").render(true).starts_with("\x1b[1;31merror\x1b[0m"));
}

#[test]
fn text_from_a_file_cannot_drive_the_terminal() {
    let document = Document::parse("a\x1b[2J\n", "\"\\e[2J\\n\": 1 # \u{202e}\u{9b}\n").unwrap();
    let error = document.root().entries().unwrap()[0].1.error("bad \x1b]0;title\x07");
    let fault = document.explain(&error);
    assert!(!fault.to_string().contains(char::is_control));
    assert!(fault.render(false).chars().all(|c| c == '\n' || (' '..='~').contains(&c)));
}

#[test]
fn a_long_line_is_shown_only_around_the_fault() {
    let padding = "x".repeat(500);
    let text = format!(r#"{{"version":1,"name":"{padding}","nam":1,"$schema":"{padding}"}}"#);
    let fault = load(&text).unwrap_err();
    assert_eq!(fault.column(), Some(524));
    let rendered = fault.render(false);
    let lines: Vec<Vec<char>> = rendered.lines().map(|line| line.chars().collect()).collect();
    assert!(lines[3].len() < 200);
    assert_eq!(String::from_iter(&lines[3][lines[4].len() - 5..lines[4].len()]), "\"nam\"");
}

#[test]
fn a_policy_inside_another_document_is_placed_there() {
    let text = "steps:\n  - apply:\n      policy: {version: 1, name: a, rule: []}\n";
    let document = Document::parse("s.yaml", text).unwrap();
    let fault = document.governor_at(&["steps", "0", "apply", "policy"], ".".as_ref(), &[]);
    assert_eq!(
        fault.unwrap_err().to_string(),
        "s.yaml:3:37: unknown key \"rule\" (did you mean `rules`?)"
    );
}

#[test]
fn an_empty_file_is_no_policy() {
    assert_eq!(
        load("").unwrap_err().to_string(),
        "p.yaml:1:1: expected a policy, with a version and a name, found nothing"
    );
}
