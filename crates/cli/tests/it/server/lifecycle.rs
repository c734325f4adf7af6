//! Starting, failing and stopping.

use super::receiver::Receiver;
use super::{POLICY, Running, eventually, home, lock_ledger, logged, token};
use crate::support::{Sandbox, at};
use outlay::Json;
use std::net::TcpStream;

#[test]
fn a_stop_finishes_what_is_under_way() {
    let sandbox = home("server: {grace: 1h, timeout: 1h, idle_timeout: 1h}");
    let (token, server) = (token(&sandbox, "admin root"), Running::start(&sandbox));
    let (mut busy, mut idle, _silent) = (server.connect(), server.connect(), server.connect());
    idle.post(&token, "reviews", "").reply().is(200);
    let lock = lock_ledger(&sandbox, &server);
    busy.post(&token, "authorize", r#"{"id": "a", "amount": "1"}"#);
    eventually(|| (server.metric(&token, "commit_commands_total") == 1).then_some(()));
    server.terminate();
    assert!(idle.try_reply().is_none());
    eventually(|| TcpStream::connect(&server.address).err());
    drop(lock);
    busy.reply().is(200).has("proceed", "true");
    assert_eq!(server.exit_code(), Some(0));

    let lines: Vec<Json> = logged(&sandbox).lines().map(|line| line.parse().unwrap()).collect();
    let request = lines.iter().find(|line| at(line, "id") == "a").unwrap();
    let fields = ["name", "path", "status", "verdict"].map(|field| at(request, field));
    assert_eq!(fields, ["root", "/v1/authorize", "200", "APPROVE"]);
    assert_eq!(at(lines.last().unwrap(), "event"), "stopped");
}

#[test]
fn a_stop_waits_no_longer_than_the_grace() {
    let sandbox = home("server: {grace: 1s, timeout: 1h}");
    let (token, server) = (token(&sandbox, "admin root"), Running::start(&sandbox));
    let (mut busy, _lock) = (server.connect(), lock_ledger(&sandbox, &server));
    busy.post(&token, "authorize", "{}");
    eventually(|| (server.metric(&token, "commit_commands_total") == 1).then_some(()));
    server.terminate();
    assert_eq!(server.exit_code(), Some(1));
    assert!(busy.try_reply().is_none());
}

#[test]
fn what_was_answered_survives_a_kill() {
    let sandbox = home("");
    let (token, request) = (token(&sandbox, "agent ann"), r#"{"id": "a", "amount": "1"}"#);
    Running::start(&sandbox).post(&token, "authorize", request).has("repeat", "false");
    Running::start(&sandbox).post(&token, "authorize", request).has("repeat", "true");
}

#[test]
fn a_bad_policy_stops_decisions_but_not_settlements() {
    let sandbox = home("");
    let token = token(&sandbox, "agent ann");
    Running::start(&sandbox).post(&token, "authorize", r#"{"id": "a", "amount": "1"}"#).is(200);
    sandbox.write("policy.yaml", "version: 1\nnmae: typo\n");
    let server = Running::start(&sandbox);
    server.post(&token, "authorize", r#"{"amount": "1"}"#).fails(400, "invalid");
    server.post(&token, "settle", r#"{"id": "a"}"#).is(200);
    eventually(|| logged(&sandbox).contains("nmae").then_some(()));
    sandbox.write("policy.yaml", POLICY);
    server.post(&token, "authorize", r#"{"amount": "1"}"#).has("proceed", "true");
}

#[test]
fn nothing_proceeds_while_the_ledger_is_away() {
    let sandbox = home("");
    let (token, server) = (token(&sandbox, "agent ann"), Running::start(&sandbox));
    server.post(&token, "authorize", r#"{"amount": "1"}"#).is(200);
    std::fs::rename(sandbox.path(".outlay"), sandbox.path("away")).unwrap();
    assert!(server.post(&token, "authorize", r#"{"amount": "1"}"#).status >= 500);
    assert!(!server.get("", "/readyz").is(503).body.contains("ledger.db"));
    server.get("", "/healthz").is(200);
    std::fs::rename(sandbox.path("away"), sandbox.path(".outlay")).unwrap();
    server.post(&token, "status", "").has("envelopes/each/used", "1.000000");
}

#[test]
fn bad_settings_are_refused_with_their_place() {
    for (settings, problem) in [
        ("server: {max_conections: 5}", "max_connections"),
        ("server: {max_queue: 0}", "outlay.yaml:1:21"),
        ("server: {timeout: 30}", "length of time"),
        ("server: {tls: {cert: outlay.yaml, key: outlay.yaml}}", "no PEM certificate"),
        ("server: {listen: localhost}", "127.0.0.1:8402"),
        ("webhooks: [{url: 'http://hook.invalid/'}]", "secret_env"),
        ("webhooks: [{url_env: NO_SUCH_VARIABLE}]", "NO_SUCH_VARIABLE"),
        ("webhooks: [{url: 'ftp://hook.invalid/', format: slack}]", "https://"),
    ] {
        home(settings).run(&["serve"]).exits(1).says(problem);
    }
    Sandbox::empty().run(&["serve"]).exits(1).says("outlay init");
    let sandbox = home("");
    let server = Running::start(&sandbox);
    sandbox.run(&["serve", "--listen", &server.address]).exits(1).says("cannot listen");
}

#[test]
fn the_last_checkpoint_covers_the_whole_journal() {
    let anchor = tempfile::tempdir().unwrap();
    let sandbox = home(&format!("anchors: [{{to: {:?}, every: 1h}}]", anchor.path()));
    let (token, server) = (token(&sandbox, "agent ann"), Running::start(&sandbox));
    server.post(&token, "authorize", r#"{"amount": "1"}"#).is(200);
    server.stop();
    let states = outlay::Home::at(sandbox.path("")).unwrap().anchor_states().unwrap();
    assert_eq!(at(&Json::encode(&states).unwrap(), "0/unattested"), "0");
}

#[test]
fn a_slow_advisor_holds_up_nobody_else() {
    let model = Receiver::start();
    let sandbox = home(&format!(
        "server: {{timeout: 1h}}\nadvisor: {{model: m, upstream: '{}', timeout: 10m, prices: {{m: {{input: 0, output: 0}}}}}}",
        model.url
    ));
    sandbox.write(
        "policy.yaml",
        "{version: 1, name: open, rules: [{id: all, when: {}, then: APPROVE}]}",
    );
    let (token, server) = (token(&sandbox, "agent ann"), Running::start(&sandbox));
    let mut large = server.connect();
    large.post(&token, "authorize", r#"{"amount": "1000"}"#);
    let question = model.next();
    server.post(&token, "authorize", r#"{"id": "a", "amount": "0.0001"}"#).has("proceed", "true");
    server.post(&token, "settle", r#"{"id": "a"}"#).is(200);
    question.answer("500 Internal Server Error");
    large.reply().is(200).has("agent", "ann");
}
