//! What each host is told, and what its later events leave in the ledger.

use super::*;
use outlay::{Outcome, Request, State};
use std::time::Duration;

const RULES: &str = "envelopes: {external: [{name: calls, limit: 100, window: day}]}
rules:
  - {id: ask, when: {args.command: {matches: 'rm *'}}, then: REVIEW}
  - {id: cap, when: {args.limit: {gt: 10}}, then: APPROVE, rewrite: {cap: {args.limit: 10}}}
  - {id: rest, when: {}, then: APPROVE}";

/// Each host's marks, with `{}` for the arguments.
const CLAUDE: &str =
    r#""hook_event_name": "PreToolUse", "tool_use_id": "t", "tool_name": "Bash", "tool_input": {}"#;
const SKILL: &str = r#""hook_event_name": "PreSkillShellCommand", "tool_use_id": "t", "tool_name": "Bash", "tool_input": {}"#;
const CODEX: &str = r#""hook_event_name": "PreToolUse", "turn_id": "1", "tool_use_id": "t", "tool_name": "Bash", "tool_input": {}"#;
const GEMINI: &str = r#""hook_event_name": "BeforeTool", "timestamp": "now", "tool_name": "run_shell_command", "tool_input": {}"#;
const COPILOT: &str = r#""timestamp": 1, "toolName": "bash", "toolArgs": {}"#;
const REMOVE: &str = r#"{"command": "rm victim"}"#;

fn send(hook: &Hook, outlay: &Outlay, members: &str, arguments: &str) -> String {
    let text = format!(
        r#"{{"session_id": "s", "cwd": "/nowhere", {}}}"#,
        members.replace("{}", arguments)
    );
    let event = Event::parse(text.as_bytes(), Some(crate::Host::CLAUDE)).unwrap();
    let prices = r#"[{"match": "*", "price": "0.000001"}]"#.parse().unwrap();
    let tools = outlay_toolcall::ToolMap::read(&Setting::root(&prices)).unwrap();
    Hook { tools, ..hook.clone() }
        .answer(&outlay.gate(), &event)
        .unwrap()
        .to_json(&event)
        .map(|it| it.to_string())
        .unwrap_or_default()
}

/// Each call costs one atomic unit.
fn counted(outlay: &Outlay) -> u128 {
    let Ok(Outcome::Status(status)) = outlay.execute(Command::Status(Request::new())) else {
        panic!()
    };
    status.envelopes["calls"].used.unwrap().units()
}

#[test]
fn a_host_that_cannot_ask_is_never_told_to_and_a_review_that_nobody_answers_is_a_denial() {
    let hasty = Hook { wait: Some(Duration::from_millis(1)), grant: true, ..Hook::default() };
    for (marks, denial) in [
        (CODEX, r#""hookEventName":"PreToolUse","permissionDecision":"deny""#),
        (SKILL, r#""hookEventName":"PreSkillShellCommand","permissionDecision":"deny""#),
        (GEMINI, r#"{"decision":"deny""#),
    ] {
        let outlay = with_rules(RULES);
        for arguments in [REMOVE, r#"{"command": "$X victim"}"#] {
            let said = send(&hasty, &outlay, marks, arguments);
            assert!(said.contains(denial), "{said}");
        }
        assert_eq!(counted(&outlay), 0);
        assert_nothing_is_open(&outlay);
    }
}

#[test]
fn there_a_person_answers_in_the_inbox() {
    for marks in [CODEX, SKILL, GEMINI] {
        for (answer, said) in
            [(Command::approve as fn(&str, &str) -> Command, ""), (Command::deny, "dana denied it")]
        {
            let outlay = with_rules(RULES);
            std::thread::scope(|scope| {
                let hook = scope.spawn(|| send(&Hook::default(), &outlay, marks, REMOVE));
                while !hook.is_finished() {
                    let Ok(Outcome::Reviews(page)) =
                        outlay.execute(Command::Reviews(Page::default()))
                    else {
                        panic!()
                    };
                    page.reviews.iter().for_each(|it| drop(outlay.execute(answer(&it.id, "dana"))));
                }
                let told = hook.join().unwrap();
                assert!(told.contains(said) && told.is_empty() == said.is_empty(), "{told}");
            });
            assert_eq!(counted(&outlay), u128::from(said.is_empty()));
        }
    }
}

#[test]
fn a_rewrite_is_passed_on_only_to_a_host_that_applies_it() {
    for (marks, said, calls) in [
        (CLAUDE, r#""updatedInput":{"limit":10}"#, 1),
        (GEMINI, r#""tool_input":{"limit":10}"#, 1),
        (COPILOT, r#""modifiedArgs":{"limit":10}"#, 1),
        (
            CODEX,
            r#""deny","permissionDecisionReason":"outlay: the policy wants other arguments"#,
            0,
        ),
    ] {
        let outlay = with_rules(RULES);
        let told = send(&Hook::default(), &outlay, marks, r#"{"limit": 99}"#);
        assert!(told.contains(said), "{told}");
        assert_eq!(counted(&outlay), calls);
    }
}

#[test]
fn a_call_that_the_hosts_user_allowed_counts_once_it_has_run() {
    let text_of_arguments = Json::from(REMOVE).to_string();
    for (marks, ran, arguments) in [
        (CLAUDE, CLAUDE.replace("PreToolUse", "PostToolUse"), REMOVE),
        (CLAUDE, CLAUDE.replace("PreToolUse", "PostToolUseFailure"), r#"{"command": "$X"}"#),
        (
            COPILOT,
            format!(r#"{COPILOT}, "toolResult": "cut in a pair \ud83d""#),
            &text_of_arguments,
        ),
    ] {
        let (outlay, hook) = (with_rules(RULES), Hook::default());
        for round in 0..6 {
            assert!(
                send(&hook, &outlay, marks, arguments).contains(r#""permissionDecision":"ask""#)
            );
            assert_eq!(counted(&outlay), round);
            for _twice in 0..2 {
                assert_eq!(send(&hook, &outlay, &ran, arguments), "");
            }
            assert_eq!(counted(&outlay), round + 1);
        }
        assert_nothing_is_open(&outlay);
    }
}

#[test]
fn a_call_that_the_host_refused_counts_for_nothing_unless_it_turns_out_to_have_run() {
    let hook = Hook { follows: true, ..Hook::default() };
    for ending in [
        r#""hook_event_name": "PostToolBatch", "tool_calls": [{"tool_use_id": "t"}]"#,
        r#""hook_event_name": "PermissionDenied", "tool_use_id": "t""#,
        r#""hook_event_name": "Stop""#,
    ] {
        let outlay = with_rules(RULES);
        send(&hook, &outlay, CLAUDE, r#"{"command": "ls"}"#);
        let Ok(Outcome::Holds(held)) = outlay.execute(Command::Holds(Page::default())) else {
            panic!()
        };
        let stands = || (outlay.show(&held.holds[0].id).unwrap().state.unwrap(), counted(&outlay));
        assert_eq!(stands(), (State::Held, 1));
        send(&hook, &outlay, ending, "");
        assert_eq!(stands(), (State::Voided, 0));
        send(&hook, &outlay, &CLAUDE.replace("PreToolUse", "PostToolUse"), r#"{"command": "ls"}"#);
        send(&hook, &outlay, ending, "");
        assert_eq!(stands(), (State::Settled, 1));
    }
}
