//! Whole processes, from start to exit.

use crate::measure::{each, faster, in_turns, row, time};
use crate::peer::named;
use crate::workload::Scratch;
use std::fs::{self, File};
use std::process::{Command, Stdio};

pub(crate) const PAYMENT: &str = "decide --amount 0.01 --vendor acme --resource /data/quote";
pub(crate) const CALL: &str = r#"{"session_id": "s", "cwd": "/srv/app", "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "git status && ls src"}}"#;

/// The seconds that a command takes to succeed.
pub(crate) fn once(command: &mut Command) -> f64 {
    each(1, || assert!(command.stdout(Stdio::null()).status().unwrap().success(), "{command:?}"))
}

pub(crate) fn run() {
    let scratch = Scratch::on_disk();
    fs::write(scratch.home.policy_path(), outlay::config::STARTER_POLICY).unwrap();
    let mut ours = || once(&mut scratch.outlay(PAYMENT));
    row("outlay authorize, starter policy", time(in_turns(21, [&mut ours])[0]));
    if let Some(programs) = named("BENCH_TESORO") {
        let tesoro = |args: &str| {
            let mut command = Command::new(programs.join("tesoro"));
            command.args(args.split_whitespace()).current_dir(scratch.path());
            command
        };
        once(&mut tesoro("init"));
        // Its default policy allows ten a minute, and may ask for a review before that.
        let mut decide = || {
            each(1, || {
                let output = tesoro(PAYMENT).output().unwrap().stdout;
                assert!(String::from_utf8_lossy(&output).contains("rule "));
            })
        };
        let [us, them] = in_turns(9, [&mut ours, &mut decide]);
        faster("  in turns", us, "tesoro decide", them);
    }

    once(&mut scratch.outlay("init --dir hooked --policy hook"));
    fs::write(scratch.path().join("call"), CALL).unwrap();
    let mut hook = || {
        once(
            scratch
                .outlay("hook --dir hooked")
                .stdin(File::open(scratch.path().join("call")).unwrap()),
        )
    };
    row("outlay hook, its starter policy", time(in_turns(41, [&mut hook])[0]));
}
