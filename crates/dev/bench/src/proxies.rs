//! What the MCP proxy and the model gateway add to a call. With the ledger in memory a sync is free,
//! which leaves what they add beyond their syncs.

use crate::http::{Connection, Served};
use crate::measure::{each, in_turns, row, time};
use crate::peer::Peer;
use crate::workload::Scratch;
use outlay::Json;
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;

pub(crate) const ECHO_SERVER: &str = "--echo-server";
const CALLS: usize = 501;

pub(crate) fn run() {
    let in_memory = Path::new("/dev/shm")
        .is_dir()
        .then(|| (Scratch::inside("/dev/shm".as_ref()), "beyond its syncs"));
    for (scratch, how) in in_memory.into_iter().chain([(Scratch::on_disk(), "with its syncs")]) {
        row(&format!("the MCP proxy adds, {how}"), time(mcp(&scratch)));
        row(&format!("the gateway adds, {how}"), time(gateway(&scratch)));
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

fn gateway(scratch: &Scratch) -> f64 {
    const REQUEST: &str = r#"{"model": "small", "max_tokens": 100, "messages": [{"role": "user", "content": "Say done."}]}"#;
    const ANSWER: &str = r#"{"id": "c", "object": "chat.completion", "model": "small", "choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "done"}}], "usage": {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12}}"#;
    let provider = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = provider.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut caller in provider.incoming().flatten().map(Connection::new) {
            std::thread::spawn(move || {
                while caller.receive().is_some() {
                    caller.send("HTTP/1.1 200 OK", ANSWER);
                }
            });
        }
    });
    let settings = format!(
        "gateway:\n  openai: {{upstream: \"http://{address}/v1\"}}\n  prices: {{small: {{input: 1, output: 2, max_output_tokens: 1000}}}}\n"
    );
    std::fs::write(scratch.home.settings_path(), settings).unwrap();
    let served = Served::start(scratch, "agent");
    let caller = |address: &str| {
        let (mut connection, token) = (Connection::to(address), served.token.clone());
        move || {
            each(1, || {
                assert!(
                    connection
                        .post("/openai/v1/chat/completions", &token, REQUEST)
                        .contains("chat.completion")
                )
            })
        }
    };
    let [through, direct] = in_turns(CALLS, [&mut caller(&served.address), &mut caller(&address)]);
    through - direct
}
