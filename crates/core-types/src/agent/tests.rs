//! Saved runs, ceilings and directives.

use super::*;
use crate::{Action, Amount, Duration, Edit, Finding, Json, Request, Verdict};
use alloc::{format, string::ToString, vec};

/// Written by `RunState.to_dict()` of autourgos-core 0.2.1.
const PAUSED: &str = include_str!("fixtures/paused.json");

fn json(text: &str) -> Json {
    text.parse().unwrap()
}

fn amount(text: &str) -> Amount {
    text.parse().unwrap()
}

#[test]
fn a_saved_run_comes_back_with_every_value_and_spelling() {
    let written = PAUSED.parse::<RunState>().unwrap().to_string();
    assert_eq!(json(&written), json(PAUSED));
    for number in [":120.0,", ":1e+23,", ":2.5e-09,", ":-0.0}", ":18446744073709551617,", ":90.0,"]
    {
        assert!(written.contains(number), "{number} in {written}");
    }
    let windows = format!("\u{feff}{}", PAUSED.replace('\n', "\r\n"));
    assert_eq!(windows.parse::<RunState>().unwrap().to_string(), written);
}

#[test]
fn unknown_members_and_explicit_nothings_are_kept_at_every_level() {
    let text = PAUSED.replace("{\n", "{\"later\": [1.0],\n").replace(
        r#""role": "user","#,
        r#""role": "user", "tool_calls": [], "tool_call_id": null,"#,
    );
    assert_eq!(json(&text.parse::<RunState>().unwrap().to_string()), json(&text));
}

#[test]
fn a_bad_run_is_refused_by_place() {
    for (from, to, message) in [
        (r#""role": "tool""#, r#""role": 7"#, "messages[3].role: expected text, found 7"),
        (r#""run_id""#, r#""runid""#, "run_id: missing"),
        (r#""max_effects": 2"#, r#""max_effects": -1"#, "budget.max_effects: expected null, or"),
        (r#""max_effects": 2"#, r#""max_effects": "2""#, "budget.max_effects: expected null, or"),
        (r#""max_effects": 2"#, r#""max_effects": NaN"#, "the run state: expected value at line"),
        (r#""desk": "travel""#, r#""outlay": {"v": 2}"#, "meta.outlay: it is in format 2"),
    ] {
        let error = PAUSED.replace(from, to).parse::<RunState>().unwrap_err().to_string();
        assert!(error.starts_with(message), "{error}");
    }
}

struct Model {
    calls: u64,
    fails: bool,
}

impl LlmProvider for Model {
    fn at_most(&self, _: &[Message], _: &[ToolSpec]) -> Usage {
        Usage::model(100, amount("0.10"))
    }

    fn complete(&mut self, _: &[Message], _: &[ToolSpec]) -> Result<ModelResponse, Failure> {
        self.calls = self.calls.saturating_add(1);
        let response = ModelResponse::answer("hello").using(60, amount("0.05"));
        if self.fails { Err("down".into()) } else { Ok(response) }
    }
}

#[test]
fn each_ceiling_stops_the_model_before_it_is_passed_even_across_pauses() {
    for (budget, fails, ceiling, calls) in [
        (Budget::new().max_iterations(3), false, Ceiling::Iterations, 3),
        (Budget::new().max_iterations(0), false, Ceiling::Iterations, 0),
        (Budget::new().max_tokens(220), false, Ceiling::Tokens, 3),
        (Budget::new().max_tokens(219), false, Ceiling::Tokens, 2),
        (Budget::new().max_cost(amount("0.30")), false, Ceiling::Cost, 5),
        (Budget::new().max_cost(amount("0.30")), true, Ceiling::Cost, 3),
        (Budget::new().max_time(Duration::from_seconds(4)), false, Ceiling::Seconds, 4),
    ] {
        let (mut state, mut model) = (RunState::new("r", "g", budget), Model { calls: 0, fails });
        let stopped = (0..10).find_map(|_| {
            state = state.to_string().parse().unwrap();
            let asked = state.ask(&mut model, &[]);
            state.record(Usage::time(Duration::from_seconds(1)));
            if let Err(StepError::Exceeded(over)) = asked { Some(over.ceiling) } else { None }
        });
        assert_eq!((stopped, model.calls), (Some(ceiling), calls));
    }
}

#[test]
fn a_ceiling_from_a_float_is_compared_exactly() {
    let mut state: RunState = PAUSED.parse().unwrap();
    assert!(state.admit(Usage::effect(amount("0.799999"))).is_ok());
    let over = state.admit(Usage::effect(amount("0.80"))).unwrap_err().to_string();
    assert_eq!(over, "the run's max_cost is 0.7999999999999999, and going on needs 0.8");
    state.record(Usage::effect(Amount::ZERO).plus(Usage::effect(Amount::ZERO)));
    assert_eq!(state.admit(Usage::effect(Amount::ZERO)).unwrap_err().ceiling, Ceiling::Effects);
}

#[test]
fn a_rewrite_is_offered_only_when_nothing_else_refuses() {
    let edits = [Edit::new("rows".into(), 100u64.into())];
    let cap = Finding::new(Verdict::Reject, "rewrite", "too many");
    let frozen = Finding::new(Verdict::Reject, "frozen", "frozen");
    assert_eq!(
        Directive::new(Verdict::Reject, core::slice::from_ref(&cap), &edits),
        Directive::Rewrite { reason: "too many".into(), edits: edits.to_vec() }
    );
    let denied = Directive::new(Verdict::Reject, &[cap, frozen], &edits);
    assert_eq!(denied, Directive::Deny { reason: "frozen".into() });
    let ask = [Finding::new(Verdict::Escalate, "big", "ask")];
    let confirm = Directive::Confirm { reason: "ask".into() };
    assert_eq!(Directive::new(Verdict::Escalate, &ask, &[]), confirm);
    assert_eq!(Directive::new(Verdict::Approve, &[], &[]), Directive::Allow);
}

#[test]
fn edits_reach_into_mappings_and_lists() {
    let call = ToolCall::new("c", "query", json(r#"{"a": [{"n": 9}], "s": "x"}"#));
    let edit = |path: &'static str| Edit::new(path.into(), 1u64.into());
    let rewritten = call.rewritten(&[edit("a.0.n"), edit("b.c")]).unwrap();
    assert_eq!(rewritten.arguments, json(r#"{"a": [{"n": 1}], "b": {"c": 1}, "s": "x"}"#));
    assert!(call.rewritten(&[edit("s.t")]).is_err() && call.rewritten(&[edit("a.1")]).is_err());
}

#[test]
fn an_action_asks_for_itself_and_a_bad_amount_never_becomes_none() {
    let request = Request::new().amount("2.5").resource("/a/../b").counterparty(" Acme").tool("t");
    let action = Action::new(&request);
    assert_eq!(Action::new(&Request::try_from(&action).unwrap()), action);
    assert!(Request::try_from(&Action::new(&request.amount("-1"))).is_err());
}

#[test]
fn a_result_answers_its_call() {
    let call = ToolCall::new("c", "other", Json::Null);
    let tool = ToolBinding::new(ToolSpec::new("t", "", Json::Null), |_| panic!("ran"));
    let mut state = RunState::new("r", "g", Budget::new());
    state.pending_tool_calls = vec![call.clone()];
    state.answer(&tool.call(&call));
    assert_eq!(state.pending_tool_calls, []);
    assert_eq!(state.messages[0].text(), Some(r#"Error: there is no tool "other""#));
}
