//! Modules written by hand, as another language would write them, and modules that misbehave.

#![cfg(test)]

use outlay_core_types::{
    Action, Case, Engine, Json, Opinion, Setting, Standing, Timestamp, Verdict, run_alone,
};
use outlay_guest::wire::call;

/// A module named "hand", which runs `work` at the call `at`, and otherwise finds nothing.
fn module(at: u32, work: &str) -> String {
    format!(
        r#"(module (memory (export "memory") 1) (global $seen (mut i32) (i32.const 0))
        (data (i32.const 0) "\04\00\00\00hand\07\00\00\00\00\00\00\00\00\00\00\00")
        (data (i32.const 200) "\00\00\00\00\01\00\00\00\01\07\00\00\00APPROVE\02\00\00\00ok")
        (func $deep (call $deep))
        (func (export "outlay_v1_buffer") (param i32) (result i32) (i32.const 1024))
        (func (export "outlay_v1_call") (param $call i32) (result i64) (local $n i32)
          (if (i32.eq (local.get $call) (i32.const {at})) (then {work}))
          (if (i32.eqz (local.get $call)) (then (return (i64.const 20))))
          (if (i32.eq (local.get $call) (i32.const 1)) (then (return (i64.const 0x6400000001))))
          (i64.const 0x640000000d)))"#
    )
}

fn load(text: &str) -> Result<Box<dyn Engine>, String> {
    let (_, engine) = outlay_wasm::load(&wat::parse_str(text).unwrap())?;
    Ok(engine.configure(&Setting::root(&Json::Null)).map_err(|error| error.to_string())?.unwrap())
}

fn decide(engine: &dyn Engine) -> Opinion {
    let (action, standing) = (Action::default(), Standing::default());
    run_alone(engine, &Case::new(&action, &standing, Timestamp::EPOCH), |_| Default::default())
}

fn counting_to(rounds: u32) -> String {
    format!(
        "(loop (br_if 0 (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const {rounds}))))"
    )
}

#[test]
fn a_module_that_follows_the_interface_has_its_name_and_no_objection() {
    let engine = load(&module(call::JUDGE, "")).unwrap();
    assert_eq!((engine.name(), engine.version()), ("hand", 7));
    assert_eq!(decide(&*engine).findings, []);
}

#[test]
fn the_module_in_the_manual_asks_a_person() {
    let manual = include_str!("../../../../../docs/modules.md");
    let (text, _) = manual.split_once("```wat").unwrap().1.split_once("```").unwrap();
    let findings = decide(&*load(text).unwrap()).findings;
    let found = findings.iter().map(|own| (own.control.as_str(), own.code.as_str(), own.verdict));
    assert_eq!(Vec::from_iter(found), [("hold", "ask", Some(Verdict::Review))]);
}

#[test]
fn every_kind_of_failure_in_every_step_refuses_once_and_by_name() {
    for (work, why) in [
        ("unreachable", "trapped"),
        ("(drop (i32.load (i32.const -1)))", "trapped"),
        ("(loop (br 0))", "ran out of fuel"),
        ("(call $deep)", "too deep"),
        ("(drop (memory.grow (i32.const 600)))", "more memory"),
        ("(return (i64.const -1))", "no sense"),
        ("(return (i64.const 0))", "no sense"),
        ("(return (i64.const 20))", "no sense"),
    ] {
        for step in [call::MEASURE, call::JUDGE, call::CONCLUDE] {
            let findings = decide(&*load(&module(step, work)).unwrap()).findings;
            let [finding] = findings.as_slice() else { panic!("{work} at {step}: {findings:?}") };
            assert_eq!(
                (finding.verdict, finding.code.as_str()),
                (Some(Verdict::Reject), "engine-failed")
            );
            assert!(
                finding.control == "hand" && finding.detail.contains(why),
                "{work}: {finding:?}"
            );
        }
        for step in
            [call::DESCRIBE, call::CONFIGURE].into_iter().filter(|_| !work.contains("const 20"))
        {
            assert!(load(&module(step, work)).err().unwrap().contains(why), "{work} at {step}");
        }
    }
}

#[test]
fn an_approval_is_only_a_remark() {
    let findings =
        decide(&*load(&module(call::JUDGE, "(return (i64.const 0xc80000002d))")).unwrap()).findings;
    assert_eq!(
        Vec::from_iter(findings.iter().map(|own| (own.code.as_str(), own.verdict))),
        [("ok", None)]
    );
}

#[test]
fn nothing_is_left_of_one_decision_in_the_next() {
    let work = "(if (i32.or (global.get $seen) (i32.load (i32.const 500))) (then unreachable))
        (global.set $seen (i32.const 1)) (i32.store (i32.const 500) (i32.const 1))";
    let engine = load(&module(call::JUDGE, work)).unwrap();
    assert_eq!([decide(&*engine).findings, decide(&*engine).findings], [[], []]);
}

/// If this fails after an upgrade of wasmi, old decisions would no longer be derived again.
#[test]
fn fuel_runs_out_at_exactly_the_same_instruction() {
    const MOST_ROUNDS: u32 = 1_250_097;
    let passes = |rounds| {
        decide(&*load(&module(call::JUDGE, &counting_to(rounds))).unwrap()).findings.is_empty()
    };
    assert_eq!([passes(MOST_ROUNDS), passes(MOST_ROUNDS + 1)], [true, false]);
}

#[test]
fn what_could_differ_between_machines_is_refused_as_it_loads() {
    let sound = module(call::JUDGE, "");
    for (text, why) in [
        (module(call::JUDGE, "(drop (f64.const 1))"), "floating-point"),
        (sound.replace("(module", r#"(module (import "env" "now" (func))"#), r#"imports "now""#),
        (sound.replace("outlay_v1", "outlay_v2"), "upgrade outlay"),
        (sound.replace("outlay_v1_call", "main"), "does not export"),
        (sound.replace(r#""memory") 1"#, r#""memory") 600"#), "more memory"),
        (sound.replace("hand", "h nd"), "no space"),
    ] {
        let error = load(&text).err().unwrap();
        assert!(error.contains(why), "{error}");
    }
    assert!(outlay_wasm::load(b"#!/bin/sh").err().unwrap().contains("not a WebAssembly module"));
}
