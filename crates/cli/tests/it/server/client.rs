//! The command line against a server.

use super::receiver::Receiver;
use super::{POLICY, Running, eventually, home, token};
use crate::support::{Ran, Sandbox, at};
use std::process::Stdio;

#[test]
fn the_commands_work_from_a_machine_with_no_state() {
    let (sandbox, elsewhere) = (home(""), Sandbox::empty());
    let [ann, fin, root] =
        ["agent ann", "reviewer fin", "admin root"].map(|words| token(&sandbox, words));
    let server = Running::start(&sandbox);
    let command = |token: &str, line: &str| {
        let mut command = elsewhere.command(&line.split(' ').collect::<Vec<_>>());
        command.env("OUTLAY_SERVER", server.url() + "/").env("OUTLAY_TOKEN", token);
        command
    };
    let run = |token: &str, line: &str| Ran::of(&mut command(token, line), b"");

    run(&ann, "authorize --id a --amount 2").exits(0).says("APPROVE");
    run(&ann, "authorize --amount 99").exits(2).says("REJECT");
    run(&ann, "settle a --amount 1").exits(1).says("--may-release");
    run(&ann, "settle a").exits(0);
    run(&ann, "status").exits(0).says("18.00");
    run(&fin, "status").exits(0).says("fleet");
    assert_eq!(at(&run(&ann, "freeze --json").exits(1).json(), "error/code"), "forbidden");
    run(&ann, &format!("--token {root} refund a --amount 1")).exits(0);

    let waiting = command(&ann, "authorize --id b --amount 9 --wait")
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn();
    eventually(|| (run(&fin, "approve b").code == 0).then_some(()));
    assert_eq!(waiting.unwrap().wait().unwrap().code(), Some(0));

    let lines = b"{\"authorize\": {\"id\": \"c\", \"amount\": \"1\"}}\n{\"thaw\": {}}\n{\"claim\": {\"id\": \"c\"}}\n";
    let answers = Ran::of(&mut command(&ann, "batch"), lines).exits(0).json_lines();
    assert_eq!(
        answers.iter().map(|answer| at(answer, "proceed")).collect::<Vec<_>>(),
        ["true", "null", "true"]
    );

    elsewhere.write("next.yaml", POLICY.replace("fleet", "next"));
    run(&root, "apply next.yaml").exits(0).says("next");
    for line in ["show b --json", "export"] {
        let local = sandbox.run(&line.split(' ').collect::<Vec<_>>()).exits(0).stdout;
        assert_eq!(run(&fin, line).exits(0).stdout, local);
    }
    run(&root, "token list --init").exits(1).says("without --server");
    assert!(!elsewhere.path(".outlay").exists());
}

#[test]
fn the_journal_and_the_listings_come_in_pages() {
    let sandbox = home("");
    let lines =
        (0..300).map(|id| format!("{{\"authorize\": {{\"id\": \"{id}\", \"amount\": \"9\"}}}}\n"));
    sandbox.run_with_input(&["batch"], lines.collect::<String>()).exits(0);
    let (token, server) = (token(&sandbox, "auditor eve"), Running::start(&sandbox));
    let exported = sandbox.run(&["export", "--server", &server.url(), "--token", &token]).exits(0);
    assert_eq!(exported.stdout, sandbox.run(&["export"]).stdout);
    server.get(&token, "/v1/journal?from=5&limit=2").has("entries/1/seq", "6").has("next", "7");
    server.get(&token, "/v1/journal?from=300").has("next", "null").has("length", "301");
    for query in ["limit=0", "limit=1001", "from=x", "form=1"] {
        server.get(&token, &format!("/v1/journal?{query}")).fails(400, "invalid");
    }
    let next = server.post(&token, "reviews", r#"{"limit": 299}"#).at("next");
    let last = server.post(&token, "reviews", &format!(r#"{{"after": "{next}"}}"#));
    last.has("reviews/0/id", "299").has("next", "null");
}

#[test]
fn what_is_not_an_outlay_server_never_gives_permission() {
    let (sandbox, other) = (home(""), Receiver::start());
    let authorize = |url: &str| {
        let ran =
            sandbox.run(&["authorize", "--amount", "1", "--json", "--server", url, "--token", "t"]);
        at(&ran.exits(1).json(), "error/code")
    };
    let redirect = format!("307 Temporary Redirect\r\nLocation: {}/elsewhere", other.url);
    for (status, code) in [
        (Some("200 OK"), "uncertain"),
        (Some("502 Bad Gateway"), "uncertain"),
        (Some(&redirect), "unavailable"),
        (None, "uncertain"),
    ] {
        let url = other.url.clone();
        std::thread::scope(|scope| {
            let asked = scope.spawn(|| authorize(&url));
            let call = other.next();
            drop(status.map(|status| call.answer(status)));
            assert_eq!(asked.join().unwrap(), code, "{status:?}");
        });
    }
    // Nothing listens on the near end of a connection, and nobody else can take its port.
    let taken = std::net::TcpStream::connect(other.url.trim_start_matches("http://")).unwrap();
    let stopped = format!("http://{}", taken.local_addr().unwrap());
    assert_eq!(authorize(&stopped), "unavailable");
    assert_eq!(authorize(stopped.trim_start_matches("http://")), "invalid");
    sandbox.run(&["status", "--server", &stopped]).exits(1).says("OUTLAY_TOKEN");
    sandbox.run(&["status", "--token", "t"]).exits(1).says("--server");
    sandbox.run(&["approve", "a"]).exits(4).says("--by");
    assert_eq!(sandbox.run(&["export"]).exits(0).stdout, "", "the local ledger is untouched");
}
