//! The HTTP adapter against a scripted server on loopback.

use crate::shop::{Shop, json};
use outlay_boundary::{Delivery, EffectState, Status, adapters::Http};
use outlay_core_types::Request;
use outlay_ledger::{Code, State};
use std::io::{BufRead, BufReader, Read, Write};
use std::{net::TcpListener, sync::mpsc, time::Duration};

const HANG_UP: (u16, &str) = (0, "");
const HANG: (u16, &str) = (1, "");

/// Gives each connection the next answer, and passes on each request before it answers.
fn serve(answers: Vec<(u16, &'static str)>) -> (String, mpsc::Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (base, (sender, requests)) =
        (format!("http://{}/v1", listener.local_addr().unwrap()), mpsc::channel());
    std::thread::spawn(move || {
        for answer @ (status, body) in answers {
            let (mut stream, mut request) =
                (BufReader::new(listener.accept().unwrap().0), String::new());
            while !request.ends_with("\r\n\r\n") && stream.read_line(&mut request).unwrap_or(0) > 0
            {
            }
            let length = request.lines().find_map(|line| line.strip_prefix("content-length: "));
            let length = length.map_or(0, |length| length.parse().unwrap());
            let _ = stream.by_ref().take(length).read_to_string(&mut request);
            let _ = sender.send(request);
            let head = format!(
                "HTTP/1.1 {status} X\r\nlocation: /v1/moved\r\ncontent-length: {}",
                body.len()
            );
            let _ = match answer {
                HANG_UP => Ok(()),
                HANG => stream.read(&mut [0]).map(drop),
                _ => write!(stream.get_mut(), "{head}\r\n\r\n{body}"),
            };
        }
    });
    (base, requests)
}

fn adapter(base: &str, patience: u64) -> Http {
    let http = Http::new("pay", base).unwrap().header("Authorization", "Bearer s3cret").unwrap();
    let http = http.amount_at("amount").counterparty_at("to").intent_at(&["to", "invoice"]);
    http.lookup("/effects/{key}", Duration::from_secs(patience)).unwrap()
}

fn payment() -> Request {
    Request::new()
        .id("p")
        .args(json(r#"{"path": "/pay", "body": {"amount": 7.50, "to": "ada", "invoice": 4}}"#))
}

fn seen(delivery: &Delivery) -> (EffectState, State) {
    (delivery.outcome.attempt.as_ref().unwrap().state, delivery.outcome.state.unwrap())
}

#[test]
fn one_request_carries_the_effect_as_its_key_and_no_secret_is_journalled() {
    let (shop, (base, requests)) = (Shop::new(), serve(vec![(201, r#"{"id": 9}"#), (201, "")]));
    let http = adapter(&base, 0);
    let delivery = shop.boundary.deliver(&http, payment()).unwrap();
    let Status::Dispatched(observation) = &delivery.status else { panic!("{delivery:?}") };
    assert_eq!(observation.receipt, Some(json(r#"{"status": 201, "body": {"id": 9}}"#)));
    assert_eq!(
        (delivery.outcome.amount, delivery.outcome.counterparty),
        ("7.5".parse().ok(), Some("ada".into()))
    );

    let (request, effect) = (requests.recv().unwrap(), delivery.outcome.attempt.unwrap().effect);
    assert!(
        request.starts_with("POST /v1/pay ")
            && request.ends_with(r#"{"amount":7.5,"invoice":4,"to":"ada"}"#)
    );
    assert!(
        request.contains(&format!("idempotency-key: {effect}\r\n"))
            && request.contains("Bearer s3cret")
    );
    assert_eq!(shop.boundary.deliver(&http, payment()).unwrap().status, Status::Duplicate);
    assert!(matches!(
        shop.boundary.deliver(&http, payment().id("q")).unwrap().status,
        Status::Refused(_)
    ));
    assert!(requests.try_recv().is_err());
    assert!(!format!("{:?} {http:?}", shop.ledger().entries(0, 99).unwrap()).contains("s3cret"));
}

#[test]
fn only_a_clear_answer_ends_the_hold() {
    let (absent, unknown) =
        ((EffectState::Absent, State::Voided), (EffectState::Unknown, State::Held));
    for (answer, expected) in [
        ((422, "no"), absent),
        ((202, ""), unknown),
        ((307, ""), unknown),
        ((409, ""), unknown),
        ((503, ""), unknown),
        (HANG_UP, unknown),
    ] {
        let (shop, (base, requests)) = (Shop::new(), serve(vec![answer, (200, "")]));
        assert_eq!(
            seen(&shop.boundary.deliver(&adapter(&base, 0), payment()).unwrap()),
            expected,
            "{answer:?}"
        );
        assert_eq!(requests.try_iter().count(), 1);
    }
}

#[test]
fn a_time_out_is_unknown() {
    let (shop, (base, _requests)) =
        (Shop::constrained(r#"{"timeout_seconds": 0.3}"#), serve(vec![HANG]));
    let delivery = shop.boundary.deliver(&adapter(&base, 0), payment()).unwrap();
    assert_eq!(seen(&delivery), (EffectState::Unknown, State::Held));
}

#[test]
fn reconciling_asks_and_never_sends_again() {
    let (held, settled) = (State::Held, State::Settled);
    for (answer, patience, state, amount) in [
        ((200, r#"{"state": "applied", "amount": "7.00"}"#), 3600, settled, "7"),
        ((200, r#"{"state": "Partial", "amount": "2"}"#), 0, held, "7.5"),
        ((404, r#"{"state": "absent"}"#), 0, State::Voided, "7.5"),
        ((404, r#"{"state": "absent"}"#), 3600, held, "7.5"),
        ((404, "no such route"), 0, held, "7.5"),
        ((500, r#"{"state": "absent"}"#), 0, held, "7.5"),
        ((200, r#"{"state": "applied", "amount": "-1"}"#), 0, held, "7.5"),
    ] {
        let (shop, (base, requests)) = (Shop::new(), serve(vec![HANG_UP, answer]));
        let effect = shop
            .boundary
            .deliver(&adapter(&base, patience), payment())
            .unwrap()
            .outcome
            .attempt
            .unwrap()
            .effect;
        let rebuilt = Http::of(&shop.boundary.dispatched("p").unwrap()).unwrap();
        let outcome = shop.boundary.reconcile("p", &rebuilt).unwrap().outcome;
        assert_eq!(
            (outcome.state, outcome.amount),
            (Some(state), amount.parse().ok()),
            "{answer:?}"
        );
        assert!(requests.iter().nth(1).unwrap().starts_with(&format!("GET /v1/effects/{effect} ")));
    }
}

#[test]
fn what_the_adapter_cannot_vouch_for_is_never_sent() {
    let (base, requests) = serve(vec![(200, "")]);
    let (shop, http) = (Shop::new(), adapter(&base, 0));
    let at = |path: &str| {
        let mut request = payment();
        request.args.as_mut().unwrap().as_object_mut().unwrap().insert("path".into(), path.into());
        request
    };
    let paths =
        ["/../admin", "/%2E%2e/admin", "/a/..%2fb", "x", "/a#b", "/a b", "/a\r\nX: y"].map(at);
    for request in paths.into_iter().chain([payment().amount("1"), payment().counterparty("eve")]) {
        assert_eq!(shop.boundary.deliver(&http, request).unwrap_err().code, Code::Invalid);
    }
    for constraints in [r#"{"max_rows": 10}"#, r#"{"max_size_mb": 0.00001}"#] {
        let delivery = Shop::constrained(constraints).boundary.deliver(&http, payment()).unwrap();
        assert!(matches!(delivery.status, Status::Refused(_)), "{delivery:?}");
    }
    assert!(requests.try_recv().is_err());
}
