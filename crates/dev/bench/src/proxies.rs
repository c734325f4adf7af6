//! What the MCP proxy adds to a call.

use crate::measure::{each, in_turns, row, time};
use crate::peer::Peer;
use crate::workload::Scratch;
use outlay::Json;
use std::process::Command;

pub(crate) const ECHO_SERVER: &str = "--echo-server";
const CALLS: usize = 501;

pub(crate) fn run() {
    for (scratch, how) in Scratch::with_and_without_syncs() {
        row(&format!("the MCP proxy adds, {how}"), time(mcp(&scratch)));
    }
}

/// An MCP server whose one tool does nothing.
pub(crate) fn echo_server() {
    for line in std::io::stdin().lines() {
        if let Some(id) = line.unwrap().parse::<Json>().unwrap().get("id") {
            println!(
                r#"{{"jsonrpc":"2.0","id":{id},"result":{{"content":[{{"type":"text","text":"done"}}]}}}}"#
            );
        }
    }
}

fn mcp(scratch: &Scratch) -> f64 {
    let server = std::env::current_exe().unwrap();
    let caller = |command: &mut Command| {
        let (mut peer, mut id) = (Peer::start(command.arg(ECHO_SERVER)), 0);
        move || {
            id += 1;
            let call = format!(
                r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":"echo","arguments":{{"n":{id}}}}}}}"#
            );
            each(1, || assert!(peer.ask(&call).to_string().contains("done")))
        }
    };
    let [through, direct] = in_turns(
        CALLS,
        [
            &mut caller(scratch.outlay("mcp --").arg(&server)),
            &mut caller(&mut Command::new(&server)),
        ],
    );
    through - direct
}
