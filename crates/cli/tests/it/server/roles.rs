//! Tokens, and what each role may do.

use super::{Running, eventually, head, header, home, logged, token};
use crate::support::at;
use outlay::ledger::store::Access;
use outlay::{Command, Home};

#[test]
fn only_health_answers_without_a_token() {
    let sandbox = home("");
    let (admin, server) = (token(&sandbox, "admin root"), Running::start(&sandbox));
    for path in ["/healthz", "/readyz", "/health"] {
        server.get("", path).is(200).has("status", "ok");
    }
    let stranger = token(&home(""), "admin root");
    for token in ["", "nonsense", &stranger] {
        for name in Command::NAMES {
            server.post(token, name, "{}").fails(401, "unauthenticated");
        }
        for path in ["/metrics", "/openapi.json", "/v1/journal", "/v1/whoami", "/v1/show", "/v2/x"]
        {
            let reply = server.get(token, path).fails(401, "unauthenticated");
            assert_eq!(header(&reply.head, "www-authenticate"), Some("bearer"));
        }
    }
    let twice = head("GET", "/v1/whoami", &admin, &format!("Authorization: Bearer {admin}\r\n"));
    server.connect().send(&twice).reply().is(401);
    server.get(&admin, "/v1/show").fails(405, "invalid");
    server.post(&admin, "advised", "{}").fails(404, "invalid");
}

#[test]
fn each_role_has_its_commands_and_no_others() {
    let sandbox = home("");
    let server = Running::start(&sandbox);
    let reading = "show record status overview reviews holds attempts alerts agents intents grants journal metrics";
    for (role, granted) in [
        ("agent a", "authorize claim attempt observe show settle status".into()),
        ("agent b --may-release", "authorize claim attempt observe show settle status void".into()),
        ("auditor c", reading.into()),
        ("reviewer d", format!("{reading} approve deny")),
        ("admin e", format!("{reading} {}", Command::NAMES.join(" "))),
    ] {
        let token = token(&sandbox, role);
        let commands = Command::NAMES.iter().map(|&name| (name, server.post(&token, name, "[]")));
        let routes = [
            ("journal", server.get(&token, "/v1/journal")),
            ("metrics", server.get(&token, "/metrics")),
        ];
        for (name, reply) in commands.chain(routes) {
            let expected = granted.split(' ').any(|granted| granted == name);
            assert_eq!(reply.status != 403, expected, "{role}, {name}: {reply:?}");
        }
    }
}

#[test]
fn an_agent_acts_as_itself_and_sees_nobody_else() {
    let sandbox = home("");
    let (ann, bob) = (token(&sandbox, "agent ann"), token(&sandbox, "agent bob --may-release"));
    let server = Running::start(&sandbox);
    let request = r#"{"id": "a", "amount": "3.21"}"#;
    server.post(&ann, "authorize", request).is(200).has("agent", "ann").has("proceed", "true");
    server.post(&ann, "authorize", request).is(200).has("repeat", "true");

    for agent in ["ann", "Bob", "bob ", "default"] {
        for command in ["authorize", "status"] {
            server
                .post(&bob, command, &format!(r#"{{"agent": "{agent}"}}"#))
                .fails(403, "forbidden");
        }
    }
    for command in ["show", "claim", "settle", "void"] {
        let reply = server.post(&bob, command, r#"{"id": "a"}"#).fails(403, "forbidden");
        assert!(!reply.body.contains("ann"), "{reply:?}");
        server.post(&bob, command, r#"{"id": "nobody"}"#).fails(404, "unknown-id");
    }
    for repeat in [request, r#"{"id": "a", "amount": "3.21", "dry_run": true}"#] {
        server.post(&bob, "authorize", repeat).fails(409, "id-conflict");
    }
    for fields in ["", r#"{"id": "a"}"#, r#"{"agent": null}"#] {
        let status = server.post(&bob, "status", fields).is(200);
        status.has("envelopes/each/bucket", "bob").has("envelopes/each/used", "0.000000");
    }
    server.post(&ann, "claim", r#"{"id": "a"}"#).is(200).has("proceed", "true");
    server.post(&ann, "claim", r#"{"id": "a"}"#).fails(409, "wrong-state");
    server.post(&ann, "authorize", r#"{"amount": "99"}"#).is(200).has("proceed", "false");
}

#[test]
fn no_spelling_of_less_frees_money_without_the_right_to() {
    let sandbox = home("");
    let (plain, trusted) =
        (token(&sandbox, "agent ann"), token(&sandbox, "agent ann --may-release"));
    let server = Running::start(&sandbox);
    for id in ["a", "b", "c", "d", "e"] {
        server.post(&plain, "authorize", &format!(r#"{{"id": "{id}", "amount": "2"}}"#)).is(200);
    }
    let settle =
        |token, id, rest| server.post(token, "settle", &format!(r#"{{"id": "{id}"{rest}}}"#));
    for less in [
        r#", "amount": "0""#,
        r#", "amount": "1.999999""#,
        r#", "amount": "1.9999994""#,
        r#", "amount": " $1.50 ""#,
        r#", "amount": "2e-1""#,
        r#", "amount_atomic": 1999999"#,
        r#", "amount": null, "amount_atomic": 2"#,
        r#", "amount": "1", "estimated": true"#,
    ] {
        settle(&plain, "a", less).fails(403, "forbidden");
    }
    for malformed in [
        r#", "amount": "-1""#,
        r#", "amount": 1"#,
        r#", "amount": "2", "amount_atomic": 1"#,
        r#", "amount": "2", "amount": "1""#,
    ] {
        settle(&plain, "a", malformed).fails(400, "invalid");
    }
    server.post(&plain, "void", r#"{"id": "a"}"#).fails(403, "forbidden");
    server.post(&plain, "status", "").has("envelopes/each/used", "10.000000");

    settle(&plain, "a", "").is(200).has("amount", "2.000000");
    settle(&plain, "a", r#", "amount": "1""#).fails(409, "wrong-state");
    settle(&plain, "b", r#", "amount_atomic": 2000000"#).is(200);
    settle(&plain, "c", r#", "amount": "3""#).is(200).has("overrun", "true");
    settle(&trusted, "d", r#", "amount": "0.5""#).is(200);
    server.post(&trusted, "void", r#"{"id": "e"}"#).is(200);
    server.post(&plain, "status", "").has("envelopes/each/used", "7.500000");
}

#[test]
fn a_reviewer_answers_in_one_name() {
    let sandbox = home("");
    sandbox.write("policy.yaml", "{version: 1, name: two, escalation: {quorum: 2}}");
    let [ann, fin, own, root] = ["agent ann", "reviewer fin", "reviewer ann", "admin root"]
        .map(|words| token(&sandbox, words));
    let server = Running::start(&sandbox);
    server.post(&ann, "authorize", r#"{"id": "a", "amount": "9"}"#).has("state", "pending");
    for command in ["approve", "deny"] {
        server.post(&fin, command, r#"{"id": "a", "by": "boss"}"#).fails(403, "forbidden");
    }
    server.post(&own, "approve", r#"{"id": "a"}"#).fails(403, "self-approval");
    for fields in [r#"{"id": "a"}"#, r#"{"id": "a", "by": null}"#, r#"{"id": "a", "by": "FIN"}"#] {
        server.post(&fin, "approve", fields).has("approvals", r#"["fin"]"#).has("state", "pending");
    }
    let second = server.post(&root, "approve", r#"{"id": "a", "by": "boss"}"#);
    second.has("approvals", r#"["fin","boss"]"#).has("proceed", "true");
}

#[test]
fn a_revocation_bites_at_once_on_every_server() {
    let sandbox = home("");
    let servers = [Running::start(&sandbox), Running::start(&sandbox)];
    for (command, fields) in
        [("authorize", "{}"), ("reviews", "{}"), ("authorize", "{"), ("show", r#"{"id": "x"}"#)]
    {
        let token = token(&sandbox, "admin root");
        let mut connections = servers.each_ref().map(Running::connect);
        for connection in &mut connections {
            connection.post(&token, "status", "").reply().is(200);
        }
        sandbox.run(&["token", "revoke", &token]).exits(0);
        for connection in &mut connections {
            connection.post(&token, command, fields).reply().fails(401, "unauthenticated");
        }
    }
    assert_eq!(sandbox.run(&["export"]).exits(0).json_lines().len(), 1, "only the policy");
}

#[test]
fn tokens_are_listed_revoked_by_id_or_name_and_expire() {
    let sandbox = home("");
    let [first, second, other, brief] =
        ["agent ann", "agent ann", "agent bob", "agent cy --expires 1s"]
            .map(|words| token(&sandbox, words));
    let server = Running::start(&sandbox);
    let works = |token: &str| server.post(token, "status", "").status == 200;
    let id = at(&sandbox.run(&["token", "list", "--json"]).json(), "tokens/0/id");
    server.get(&first, "/v1/whoami").has("id", &id).has("role", "agent");
    sandbox.run(&["token", "revoke", &id]).exits(0);
    assert_eq!([works(&first), works(&second)], [false, true]);
    sandbox.run(&["token", "revoke", "ann"]).exits(0);
    assert_eq!([works(&second), works(&other)], [false, true]);
    eventually(|| (!works(&brief)).then_some(()));
    sandbox.run(&["token", "list"]).exits(0).says("revoked").says("expired").says("active");
    sandbox.run(&["token", "revoke", "nobody"]).exits(1);
    sandbox.run(&["token", "create", "--role", "admin", "--name", "x", "--may-release"]).exits(1);
    sandbox.run(&["token", "create", "--role", "agent", "--name", " "]).exits(1);

    server.stop();
    let secret = other.trim_start_matches("outlay_");
    assert!(!logged(&sandbox).contains(secret));
    for file in std::fs::read_dir(sandbox.path(".outlay")).unwrap() {
        let bytes = std::fs::read(file.unwrap().path()).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&bytes).contains(secret));
    }
}

#[test]
fn a_token_in_a_newer_format_is_refused_by_name() {
    let sandbox = home("");
    let (token, server) = (token(&sandbox, "admin root"), Running::start(&sandbox));
    server.post(&token, "status", "").is(200);
    let mut ledger = Home::at(sandbox.path("")).unwrap().connect().unwrap();
    let rewritten = ledger.side(Access::Write, |side| {
        let (key, _) = side.scan("token/", None, 1)?.remove(0);
        side.put(&key, br#"{"version": 3, "grants": []}"#)
    });
    rewritten.unwrap();
    assert!(server.post(&token, "status", "").is(503).at("error/message").contains("version 3"));
}

#[test]
fn attempts_give_an_agent_no_new_way_to_free_money() {
    let sandbox = home("");
    let (ann, bob) = (token(&sandbox, "agent ann"), token(&sandbox, "agent bob --may-release"));
    let server = Running::start(&sandbox);
    let key = format!(r#""intent_key": "{}""#, outlay::types::Digest::from_bytes([7; 32]));
    let attempt = |token, id: &str, more: &str| {
        server.post(token, "authorize", &format!(r#"{{"id": "{id}", "amount": "4"}}"#)).is(200);
        server.post(token, "attempt", &format!(r#"{{"id": "{id}", {more}}}"#))
    };
    let observe = |token, id: &str, source: &str, seen: &str| {
        let body = format!(r#"{{"id": "{id}", "source": "{source}", "observation": {{{seen}}}}}"#);
        server.post(token, "observe", &body)
    };
    attempt(&ann, "a", &key).is(200).has("attempt/state", "unknown").has("request/agent", "ann");
    attempt(&ann, "same-key", &key).fails(403, "forbidden");
    attempt(&ann, "objects", r#""objection": "no", "keep_hold": false"#).fails(403, "forbidden");
    for source in ["adapter", "destination"] {
        observe(&ann, "a", source, r#""state": "absent""#).fails(403, "forbidden");
        observe(&ann, "a", source, r#""state": "applied", "amount": "3""#).is(403);
        observe(&ann, "a", source, r#""state": "partial", "amount": "3""#).is(403);
    }
    observe(&ann, "a", "operator", r#""state": "applied""#).is(403);
    observe(&bob, "a", "adapter", r#""state": "absent""#).is(403);
    server.post(&ann, "status", "{}").has("envelopes/each/used", "12.000000");

    observe(&ann, "a", "adapter", r#""state": "applied", "receipt": {"n": 1}"#)
        .has("state", "settled");
    attempt(&bob, "b", &key).has("state", "voided").has("attempt/refusal", "intent-taken");
    attempt(&bob, "c", r#""attempt": "first""#).is(200);
    observe(&bob, "c", "adapter", r#""state": "absent""#).has("state", "voided");
    sandbox.run(&["audit"]).exits(0);
}
