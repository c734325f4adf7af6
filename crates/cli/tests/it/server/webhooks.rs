//! Deliveries, retries and chat formats. Signatures are checked with the standard's own library, in Python.

use super::receiver::{Call, Receiver};
use super::{Running, eventually, header, home, logged, token};
use crate::support::{Sandbox, at};

fn hooked(receiver: &Receiver, more: &str) -> Sandbox {
    home(&format!(
        "webhooks: [{{url: '{}/private-path', secret_env: HOOK_SECRET, {more}}}]",
        receiver.url
    ))
}

fn field(call: &Call, path: &str) -> String {
    at(&call.body.parse().unwrap(), path)
}

fn ask_for_review(sandbox: &Sandbox, id: &str) {
    sandbox.run(&["authorize", "--id", id, "--amount", "9"]).exits(2);
}

#[test]
fn reviews_and_alerts_are_sent_and_history_is_not() {
    let receiver = Receiver::start();
    let sandbox = hooked(&receiver, "");
    ask_for_review(&sandbox, "before-the-webhook");
    let (token, server) = (token(&sandbox, "agent ann"), Running::start(&sandbox));
    server
        .post(&token, "authorize", r#"{"id": "big", "amount": "9", "args": {"key": "hunter2"}}"#)
        .is(200);
    let review = receiver.next().answer("204 No Content");
    let fields = ["type", "data/id", "data/agent", "data/amount"].map(|path| field(&review, path));
    assert_eq!(fields, ["review.pending", "big", "ann", "9.000000"]);
    assert!(!review.body.contains("hunter2"));

    for _ in 0..4 {
        server.post(&token, "authorize", r#"{"amount": "4"}"#).has("proceed", "true");
    }
    let alert = receiver.next().answer("200 OK");
    let fields =
        ["type", "data/envelope", "data/bucket", "data/used"].map(|path| field(&alert, path));
    assert_eq!(fields, ["budget.alert", "each", "ann", "16.000000"]);
    server.stop();
    assert!(!receiver.has_more());
    assert!(!logged(&sandbox).contains("private-path"));
}

#[test]
fn a_retry_survives_a_restart_and_keeps_its_id() {
    let receiver = Receiver::start();
    let sandbox = hooked(&receiver, "");
    let server = Running::start(&sandbox);
    ask_for_review(&sandbox, "a");
    let first = receiver.next();
    server.terminate();
    eventually(|| logged(&sandbox).contains("stopping").then_some(()));
    let first =
        first.answer(&format!("307 Temporary Redirect\r\nLocation: {}/elsewhere", receiver.url));
    assert_eq!(server.exit_code(), Some(0));
    assert!(!receiver.has_more());

    let _server = Running::start(&sandbox);
    for status in ["500 Internal Server Error", "200 OK"] {
        let again = receiver.next().answer(status);
        assert!(again.head.starts_with("post /private-path "));
        assert_eq!(header(&again.head, "webhook-id"), header(&first.head, "webhook-id"));
        assert_eq!(again.body, first.body);
    }
}

#[test]
fn neither_a_kill_in_mid_delivery_nor_a_stopped_server_loses_an_event() {
    let receiver = Receiver::start();
    let sandbox = hooked(&receiver, "timeout: 2s");
    let server = Running::start(&sandbox);
    ask_for_review(&sandbox, "in-flight");
    let _unanswered = receiver.next();
    drop(server);
    ask_for_review(&sandbox, "answered-meanwhile");
    sandbox.run(&["deny", "answered-meanwhile", "--by", "fin"]).exits(0);
    ask_for_review(&sandbox, "while-down");
    let _server = Running::start(&sandbox);
    let mut ids = std::collections::BTreeSet::new();
    while ids.len() < 2 {
        ids.insert(field(&receiver.next().answer("200 OK"), "data/id"));
    }
    assert_eq!(Vec::from_iter(ids), ["in-flight", "while-down"]);
}

#[test]
fn two_servers_deliver_each_event_once() {
    let receiver = Receiver::start();
    let sandbox = hooked(&receiver, "timeout: 1h");
    let token = token(&sandbox, "agent ann");
    let servers = [Running::start(&sandbox), Running::start(&sandbox)];
    let ids: Vec<_> = (10..30).map(|id| id.to_string()).collect();
    for (id, server) in ids.iter().zip(servers.iter().cycle()) {
        server.post(&token, "authorize", &format!(r#"{{"id": "{id}", "amount": "9"}}"#)).is(200);
    }
    let mut told: Vec<_> =
        ids.iter().map(|_| field(&receiver.next().answer("200 OK"), "data/id")).collect();
    told.sort();
    assert_eq!(told, ids);
    servers.into_iter().for_each(Running::stop);
    assert!(!receiver.has_more());
}

#[test]
fn a_callers_text_stays_text_in_a_chat_room() {
    let (slack, discord) = (Receiver::start(), Receiver::start());
    let sandbox = home(&format!(
        "server: {{public_url: 'https://outlay.example/'}}
webhooks:
  - {{url: '{}', format: slack, events: review.pending}}
  - {{url: '{}', format: Discord}}",
        slack.url, discord.url
    ));
    let _server = Running::start(&sandbox);
    let hostile = format!("`<!channel>\n@everyone & [x](y) {}", "long".repeat(1000));
    sandbox.run(&["authorize", "--amount", "9", "--counterparty", &hostile]).exits(2);

    let text = field(&slack.next().answer("200 OK"), "text");
    assert!(text.contains("`'&lt;!channel&gt; @everyone &amp; [x](y) long"), "{text}");
    assert!(text.ends_with("\nhttps://outlay.example/"), "{text}");
    let message = discord.next().answer("200 OK");
    assert_eq!(field(&message, "allowed_mentions"), r#"{"parse":[]}"#);
    assert!((1..2000).contains(&field(&message, "content").len()));
}
