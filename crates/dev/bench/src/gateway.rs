//! What the model gateway adds to a call, beside LiteLLM's proxy and a bare nginx hop.

use crate::http::{self, Connection, Served};
use crate::load::Load;
use crate::measure::{each, in_turns, row, time};
use crate::peer::{Peer, named};
use crate::workload::Scratch;
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// The argument with which this program is started again inside a network namespace.
pub(crate) const ISOLATED: &str = "--gateway-with-peers";
const ROUTE: &str = "/openai/v1/chat/completions";
const ANSWER: &str = r#"{"id": "c", "object": "chat.completion", "created": 1, "model": "small", "choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "done"}}], "usage": {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12}}"#;
const CONNECTIONS: usize = 32;

/// The other proxies are run only where nothing but loopback can be reached.
pub(crate) fn run() {
    let isolated = || {
        let mut shell = Command::new("unshare");
        shell.args(["--net", "sh", "-c", r#"ip link set lo up && exec "$0" "$1""#]);
        shell
    };
    if isolated().args(["true", ""]).status().is_ok_and(|status| status.success()) {
        let this = std::env::current_exe().unwrap();
        assert!(isolated().arg(this).arg(ISOLATED).status().unwrap().success());
    } else {
        println!("  (a network namespace needs root and iproute2, so the peers are left out)");
        measure(false);
    }
}

pub(crate) fn measure(with_peers: bool) {
    let provider = provider();
    for (scratch, how) in Scratch::with_and_without_syncs() {
        let settings = format!(
            "gateway:\n  hold: fit\n  openai: {{upstream: \"http://{provider}/v1\"}}\n  \
             prices: {{small: {{input: 0.001, output: 0.002, max_output_tokens: 1000}}}}\n"
        );
        std::fs::write(scratch.home.settings_path(), settings).unwrap();
        let served = Served::start(&scratch, "agent");
        let ours = Proxy { address: &served.address, route: ROUTE, token: &served.token };
        ours.report(&format!("the gateway, {how}"), &provider, 200);
    }
    if !with_peers {
        return;
    }
    let scratch = Scratch::on_disk();
    let folder = scratch.home.settings_path().parent().unwrap().to_owned();
    if let Some(program) = named("BENCH_NGINX") {
        let _nginx = nginx(&program, &folder, &provider);
        Proxy { address: NGINX, route: ROUTE, token: KEY }.report("nginx", &provider, 200);
    }
    if let Some(programs) = named("BENCH_LITELLM") {
        let _litellm = litellm(&programs, &folder, &provider);
        let theirs = Proxy { address: LITELLM, route: "/v1/chat/completions", token: KEY };
        theirs.report("LiteLLM", &provider, 10);
    }
}

struct Proxy<'a> {
    address: &'a str,
    route: &'a str,
    token: &'a str,
}

impl Proxy<'_> {
    /// Prints what it adds to a short call and to a long one, and its rate under load.
    fn report(&self, name: &str, provider: &str, calls_on_each_connection: usize) {
        let (short, long) = (request(1), request(500_000 / PARAGRAPH.len()));
        let added = |body: &str| {
            let caller = |address: &str| {
                let mut connection = Connection::to(address);
                move || {
                    each(1, || {
                        let answer = connection.post(self.route, self.token, body);
                        assert!(answer.contains("chat.completion"), "{answer}");
                    })
                }
            };
            let [through, direct] =
                in_turns(201, [&mut caller(self.address), &mut caller(provider)]);
            time(through - direct)
        };
        let (to_short, to_long) = (added(&short), added(&long));
        let message = http::message(&http::head("POST", self.route, self.token), &short);
        let requests = vec![message; calls_on_each_connection];
        let mut load = Load::of(&[self.address], CONNECTIONS, requests, "chat.completion");
        let rate = 1.0 / each(CONNECTIONS * calls_on_each_connection, || drop(load.run()));
        row(name, format!("adds {to_short}, and {to_long} at 500 KB; {rate:.0}/s"));
    }
}

const PARAGRAPH: &str = r#"fn main() {\n    println!(\"Say done, and nothing more.\");\n}\nThat is one file of the project, as a coding agent would show it to the model. "#;

/// A conversation of so many paragraphs, twenty to a message.
fn request(paragraphs: usize) -> String {
    let message =
        format!(r#"{{"role": "user", "content": "{}"}}"#, PARAGRAPH.repeat(paragraphs.min(20)));
    let messages = vec![message; paragraphs.div_ceil(20)].join(", ");
    format!(r#"{{"model": "small", "max_tokens": 100, "messages": [{messages}]}}"#)
}

/// Starts a provider that answers at once, and gives its address.
fn provider() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut caller in listener.incoming().flatten().map(Connection::new) {
            std::thread::spawn(move || {
                while caller.receive().is_some() {
                    caller.send("HTTP/1.1 200 OK", ANSWER);
                }
            });
        }
    });
    address
}

// Every port is free in the namespace.
const NGINX: &str = "127.0.0.1:8001";
const LITELLM: &str = "127.0.0.1:8002";
const KEY: &str = "sk-made-up-for-the-benchmark-0123456789";

fn nginx(program: &Path, folder: &Path, provider: &str) -> Peer {
    let settings = format!(
        "daemon off; master_process off; pid nginx.pid; events {{}}
         http {{
           access_log off; keepalive_requests 1000000; client_body_buffer_size 1m;
           client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
           uwsgi_temp_path .; scgi_temp_path .; root .;
           upstream provider {{ server {provider}; keepalive 64; }}
           server {{
             listen {NGINX};
             location / {{
               proxy_pass http://provider; proxy_http_version 1.1; proxy_set_header Connection '';
             }}
           }}
         }} user root;"
    );
    std::fs::write(folder.join("nginx.conf"), settings).unwrap();
    let mut command = bare(program, folder);
    listening(command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder), NGINX)
}

/// One worker and no database, which is LiteLLM at its fastest: it keeps no budgets then.
fn litellm(programs: &Path, folder: &Path, provider: &str) -> Peer {
    let settings = format!(
        "model_list:\n- model_name: small\n  litellm_params:\n    \
         {{model: openai/small, api_base: 'http://{provider}/v1', api_key: {KEY}}}\n\
         general_settings: {{master_key: {KEY}}}\n"
    );
    std::fs::write(folder.join("litellm.yaml"), settings).unwrap();
    let (host, port) = LITELLM.split_once(':').unwrap();
    let mut command = bare(&programs.join("litellm"), folder);
    command.env("LITELLM_LOCAL_MODEL_COST_MAP", "True").env("LITELLM_LOG", "ERROR");
    listening(command.args(["--config", "litellm.yaml", "--host", host, "--port", port]), LITELLM)
}

/// A command with a scratch home and nothing else in its environment.
fn bare(program: &Path, home: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("HOME", home).current_dir(home);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

fn listening(command: &mut Command, address: &str) -> Peer {
    let (peer, start) = (Peer::silent(command), Instant::now());
    while TcpStream::connect(address).is_err() {
        assert!(start.elapsed() < Duration::from_secs(120), "{command:?} does not listen");
        std::thread::sleep(Duration::from_millis(100));
    }
    peer
}
