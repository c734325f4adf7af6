//! Size, depth, time, connections and overload.

use super::{Running, eventually, head, header, home, lock_ledger, token};
use std::io::Write;
use std::process::Stdio;

fn padded(bytes: usize) -> String {
    format!("{{{}}}", " ".repeat(bytes - 2))
}

#[test]
fn bodies_and_heads_are_bounded_and_bad_ones_are_named() {
    let sandbox = home("");
    let (token, server) = (token(&sandbox, "agent ann"), Running::start(&sandbox));
    server.post(&token, "status", &padded(1 << 20)).is(200);
    server.post(&token, "status", &padded((1 << 20) + 1)).fails(413, "invalid");
    server.post(&token, "status", &padded(8 << 20)).fails(413, "invalid");
    let chunked = head("POST", "/v1/status", &token, "Transfer-Encoding: chunked\r\n");
    let chunks = format!("10000\r\n{}\r\n", " ".repeat(0x10000)).repeat(17);
    server.connect().send(&(chunked + &chunks)).reply().fails(413, "invalid");
    let long_head = head("GET", "/healthz", "", &format!("X-Pad: {}\r\n", "x".repeat(65 << 10)));
    server.connect().send(&long_head).reply().is(431);

    let nested =
        |depth| format!(r#"{{"args": {}1{}}}"#, r#"{"a":"#.repeat(depth), "}".repeat(depth));
    server.post(&token, "authorize", &nested(64)).is(200);
    for (body, cause) in [
        (nested(65), "deep"),
        (nested(100_000), "deep"),
        (r#"{"amount": 0.5}"#.into(), r#"write "0.5""#),
        (r#"{"amout": "1"}"#.into(), "amout"),
        ("amount=1".into(), "JSON object"),
        (String::new(), "JSON object"),
    ] {
        let message =
            server.post(&token, "authorize", &body).fails(400, "invalid").at("error/message");
        assert!(message.contains(cause), "{message}");
    }
    server
        .post(&token, "authorize", "\u{feff}{\r\n\"amount\": \"1\"\r\n}\r\n")
        .has("proceed", "true");
}

#[test]
fn a_slow_or_silent_peer_loses_its_connection() {
    let sandbox = home("server: {timeout: 1s, idle_timeout: 1s}");
    let (token, server) = (token(&sandbox, "agent ann"), Running::start(&sandbox));
    let (mut silent, mut half_a_head) = (server.connect(), server.connect());
    half_a_head.send("POST /v1/authorize HTTP/1.1\r\n");
    let half_a_body = head("POST", "/v1/authorize", &token, "Content-Length: 99\r\n") + "{";
    eventually(|| {
        server.connect().send(&half_a_body).try_reply().filter(|reply| reply.status == 408)
    });
    assert!(silent.try_reply().is_none());
    assert!(half_a_head.try_reply().is_none());
}

#[test]
fn a_peer_that_never_reads_loses_its_connection() {
    let sandbox = home("server: {idle_timeout: 1s}");
    let (token, server) = (token(&sandbox, "agent ann"), Running::start(&sandbox));
    let mut deaf = server.connect().0.into_inner();
    deaf.set_write_timeout(Some(super::PATIENCE)).unwrap();
    let requests = head("GET", "/openapi.json", &token, "").repeat(100);
    let error =
        std::iter::repeat_with(|| deaf.write_all(requests.as_bytes())).find_map(Result::err);
    assert_ne!(error.unwrap().kind(), std::io::ErrorKind::WouldBlock);
}

#[test]
fn a_connection_over_the_limit_gets_one_answer_and_is_closed() {
    let sandbox = home("server: {max_connections: 2, idle_timeout: 1h}");
    let (token, server) = (token(&sandbox, "agent ann"), Running::start(&sandbox));
    let mut open = [server.connect(), server.connect()];
    for connection in &mut open {
        connection.post(&token, "status", "").reply().is(200);
    }
    let spare = server.post(&token, "status", "").is(200);
    assert_eq!(header(&spare.head, "connection"), Some("close"));
    drop(open);
    eventually(|| {
        header(&server.post(&token, "status", "").head, "connection").is_none().then_some(())
    });
}

#[test]
fn a_full_queue_refuses_at_once_and_what_waited_still_runs() {
    let sandbox = home("server: {max_queue: 2, timeout: 1h}");
    let agent = token(&sandbox, "agent ann");
    let (token, server) = (token(&sandbox, "admin root"), Running::start(&sandbox));
    let authorize = |id: &str| {
        let mut connection = server.connect();
        connection.post(&agent, "authorize", &format!(r#"{{"id": "{id}", "amount": "1"}}"#));
        connection
    };
    let lock = lock_ledger(&sandbox, &server);
    let first = authorize("a");
    eventually(|| (server.metric(&token, "commit_commands_total") == 1).then_some(()));
    let waiting = [first, authorize("b"), authorize("c")];
    eventually(|| (server.metric(&token, "queue_length") == 2).then_some(()));
    authorize("d").reply().fails(503, "unavailable");
    server.get("", "/readyz").is(503);
    drop(lock);
    for mut connection in waiting {
        connection.reply().is(200).has("proceed", "true");
    }
    assert_eq!(server.metric(&token, "commit_groups_total"), 2, "b and c share a sync");
    server.post(&token, "show", r#"{"id": "d"}"#).fails(404, "unknown-id");
}

#[test]
fn a_time_out_says_whether_the_command_can_have_run() {
    let sandbox = home("server: {timeout: 3s}");
    let (token, server) = (token(&sandbox, "agent ann"), Running::start(&sandbox));
    let (begun, queued) = (r#"{"id": "a", "amount": "1"}"#, r#"{"id": "b", "amount": "1"}"#);
    let lock = lock_ledger(&sandbox, &server);
    eventually(|| {
        Some(server.post(&token, "authorize", begun)).filter(|reply| reply.status != 503)
    })
    .fails(504, "uncertain");
    server.post(&token, "authorize", queued).fails(503, "unavailable");
    drop(lock);
    let answer = |body| {
        eventually(|| {
            Some(server.post(&token, "authorize", body)).filter(|reply| reply.status == 200)
        })
    };
    answer(begun).has("repeat", "true").has("proceed", "true");
    eventually(|| (server.post(&token, "show", r#"{"id": "b"}"#).status == 404).then_some(()));
}

#[test]
fn large_bodies_share_a_budget_and_small_ones_pass_them() {
    let sandbox = home("server: {timeout: 1h}");
    let (token, server) = (token(&sandbox, "agent ann"), Running::start(&sandbox));
    let nearly_whole =
        head("POST", "/v1/status", &token, "Content-Length: 1048576\r\n") + &" ".repeat(1_040_000);
    let mut uploads = Vec::new();
    // A probe may take the place of an upload's last bytes, so there can be more than eight.
    eventually(|| {
        uploads.push(server.connect());
        uploads.last_mut()?.send(&nearly_whole);
        (server.post(&token, "status", &padded(1 << 20)).status == 503).then_some(())
    });
    assert!(uploads.len() >= 8);
    server.post(&token, "authorize", r#"{"amount": "1"}"#).has("proceed", "true");
    drop(uploads);
    eventually(|| (server.post(&token, "status", &padded(1 << 20)).status == 200).then_some(()));
}

#[test]
fn a_log_that_nobody_reads_delays_nothing() {
    let sandbox = home("");
    let token = token(&sandbox, "auditor eve");
    let server = Running::spawn(Running::command(&sandbox).stderr(Stdio::piped()));
    let (mut connection, request) =
        (server.connect(), head("GET", &format!("/v2/{}", "x".repeat(1000)), "", ""));
    for _ in 0..17_000 {
        connection.send(&request).reply().is(401);
    }
    assert!(server.metric(&token, "log_lines_dropped_total") > 0);
    server.stop();
}

#[test]
fn many_clients_of_two_servers_get_exactly_the_limit() {
    let sandbox = home("server: {timeout: 1h}");
    let token = token(&sandbox, "agent ann");
    let servers = [Running::start(&sandbox), Running::start(&sandbox)];
    let mut connections: Vec<_> = servers.iter().cycle().take(64).map(Running::connect).collect();
    let mut granted = 0;
    for _ in 0..3 {
        for connection in &mut connections {
            connection.post(&token, "authorize", r#"{"amount": "0.3"}"#);
        }
        let replies = connections.iter_mut().map(|connection| connection.reply().is(200));
        granted += replies.filter(|reply| reply.at("proceed") == "true").count();
    }
    assert_eq!(granted, 66);
    sandbox.run(&["audit"]).exits(0);
}
