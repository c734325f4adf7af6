//! The guard, on a real ledger in memory.
#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

use base64::{Engine, engine::general_purpose::STANDARD};
use outlay::{ActionOutcome, Json, Outlay, Request, State};
use outlay_x402::{Assets, Guard, Offer, PayError, Payment, Receipts};

const URL: &str = "https://me:secret@seller.example/quote?key=secret";
const USDC: &str = "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913";
const SELLER: &str = "0x1111111111111111111111111111111111111111";
const OTHER: &str = "0x2222222222222222222222222222222222222222";

fn ledger() -> (Outlay, Guard) {
    let policy = r#"{"version": 1, "name": "t",
        "rules": [{"id": "small", "when": {"amount": {"lt": 1}}, "then": "APPROVE"}]}"#;
    let outlay = Outlay::in_memory(policy.parse().unwrap()).unwrap();
    (outlay.clone(), Guard::new(move |command| outlay.execute(command)))
}

fn terms(scheme: &str, token: &str, units: &str) -> String {
    format!(
        r#"{{"scheme": "{scheme}", "network": "eip155:8453", "asset": "{token}",
            "payTo": "{SELLER}", "amount": "{units}"}}"#
    )
}

fn challenge(terms: &str) -> String {
    format!(r#"{{"x402Version": 2, "accepts": [{terms}]}}"#)
}

fn offer(guard: &Guard, token: &str, units: &str) -> Offer {
    guard.choose(Some(&STANDARD.encode(challenge(&terms("exact", token, units)))), b"").unwrap()
}

fn payload(offer: &Offer) -> String {
    let (accepted, value) = (offer.json(), offer.json().get("amount").unwrap());
    format!(
        r#"{{"x402Version": 2, "accepted": {accepted}, "payload": {{"authorization":
            {{"from": "{OTHER}", "to": "{SELLER}", "value": {value}, "validBefore": "9", "nonce": "0x7"}}}}}}"#
    )
}

fn pay<'a>(guard: &'a Guard, offer: &Offer, id: &str) -> Result<Payment<'a>, PayError> {
    guard.pay(offer, URL, Request::new().id(id), |offer| payload(offer).parse::<Json>())
}

fn refusal(guard: &Guard, offer: &Offer) -> ActionOutcome {
    let paid = guard.pay(offer, URL, Request::new(), |_| Err("it must not be signed"));
    if let Err(PayError::Refused(outcome)) = paid { Some(*outcome) } else { None }.unwrap()
}

#[test]
fn a_payment_is_claimed_before_it_is_signed_and_settles_on_its_receipt() {
    let (outlay, guard) = ledger();
    let sign = |offer: &Offer| {
        assert!(outlay.show("a").unwrap().claimed);
        payload(offer).parse::<Json>()
    };
    let offer = offer(&guard, USDC, "10000");
    let payment = guard.pay(&offer, URL, Request::new().id("a"), sign).unwrap();
    assert_eq!((payment.header().0, payment.signed().nonce.as_str()), ("PAYMENT-SIGNATURE", "0x7"));
    let outcome = payment.finish(200, Some(&STANDARD.encode(r#"{"success": true}"#))).unwrap();
    assert_eq!((outcome.state, outcome.amount), (Some(State::Settled), "0.01".parse().ok()));
    let request = outlay.show("a").unwrap().request.unwrap();
    assert_eq!(request.resource.as_deref(), Some("https://seller.example/quote"));
    assert!(matches!(pay(&guard, &offer, "a"), Err(PayError::Refused(_))));
}

#[test]
fn an_unknown_token_and_a_huge_amount_are_refused_on_the_record() {
    let (_, guard) = ledger();
    assert_eq!(refusal(&guard, &offer(&guard, OTHER, "10000")).control.as_str(), "treasury");
    for digits in [30, 39, 78] {
        let outcome = refusal(&guard, &offer(&guard, USDC, &"9".repeat(digits)));
        assert!(outcome.reasons.iter().any(|reason| reason.code.as_str() == "too-large"));
    }
}

#[test]
fn a_signature_that_left_stays_counted_and_stops_a_second() {
    for is_answered in [true, false] {
        let (outlay, guard) = ledger();
        let offer = offer(&guard, USDC, "10000");
        let payment = pay(&guard, &offer, "a").unwrap();
        if is_answered {
            payment.finish(402, Some(&STANDARD.encode(r#"{"success": false}"#))).unwrap();
        } else {
            drop(payment);
        }
        assert_eq!(outlay.show("a").unwrap().state, Some(State::Held));
        assert!(matches!(pay(&guard, &offer, "b"), Err(PayError::Unresolved(_))));
        outlay.void("a").unwrap();
        assert!(pay(&guard, &offer, "b").is_ok());
    }
}

#[test]
fn a_payload_that_differs_is_voided() {
    let (outlay, guard) = ledger();
    let offer = offer(&guard, USDC, "10000");
    let allowance =
        r#""extensions": {"eip2612GasSponsoring": {"info": {"signature": "0x"}}}, "payload""#;
    let changes = [
        (r#""to": "0x1"#, r#""to": "0x3"#),
        (r#""value": "1"#, r#""value": "2"#),
        ("8453", "1"),
        (r#""validBefore": "9""#, r#""validBefore": "99999999999""#),
        (USDC, OTHER),
        (r#""x402Version": 2"#, r#""x402Version": 1"#),
        ("authorization", "transaction"),
        (r#""payload""#, allowance),
    ];
    for (from, to) in changes {
        let sign = |offer: &Offer| payload(offer).replace(from, to).parse::<Json>();
        let error = guard.pay(&offer, URL, Request::new().id(from), sign).unwrap_err();
        assert!(error.to_string().contains("not what was authorized"), "{error}");
        assert_eq!(outlay.show(from).unwrap().state, Some(State::Voided));
    }
}

#[test]
fn the_policy_sees_how_long_the_signature_will_last() {
    for (stated, seen) in [("60", 60_u64), ("0", 3600), ("-1", 3600), ("null", 3600)] {
        let terms =
            terms("exact", USDC, "1").replace('{', &format!(r#"{{"maxTimeoutSeconds": {stated},"#));
        let offer = Offer::read(2, &terms.parse().unwrap(), &Assets::default()).unwrap();
        let args = offer.request(URL, Request::new()).args.unwrap();
        assert_eq!(args.get("valid_seconds"), Some(&seen.into()));
    }
}

#[test]
fn nothing_is_signed_under_a_constraint_that_stops_it() {
    for constraints in [r#"{"rate_limit": 0}"#, r#"{"max_rows": 1}"#] {
        let policy = format!(
            r#"{{"version": 1, "name": "t",
                "rules": [{{"id": "all", "when": {{}}, "then": "APPROVE", "constraints": {constraints}}}]}}"#
        );
        let outlay = Outlay::in_memory(policy.parse().unwrap()).unwrap();
        let guard = Guard::behind(outlay.gate());
        let paid =
            guard.pay(&offer(&guard, USDC, "1"), URL, Request::new().id("a"), |_| Err("signed"));
        assert!(matches!(paid, Err(PayError::Constrained(_))), "{paid:?}");
        assert_eq!(outlay.show("a").unwrap().state, Some(State::Voided));
    }
}

#[test]
fn other_decimals_round_up() {
    let cases = [(18, "1", "0.000001"), (18, "2000000000000", "0.000002"), (2, "150", "1.5")];
    for (decimals, units, amount) in cases {
        let assets = Assets::default().with("eip155:8453", OTHER, "USD", decimals).unwrap();
        let guard = ledger().1.with_assets(assets);
        assert_eq!(offer(&guard, OTHER, units).amount(), amount.parse().ok());
    }
    assert!(Assets::default().with("eip155:8453", USDC, "USDC", 18).is_err());
}

#[test]
fn a_receipt_lowers_only_a_trusted_upto() {
    let settled = |scheme, units: &str, receipts| {
        let json = terms(scheme, USDC, "10000").parse().unwrap();
        let offer = Offer::read(2, &json, &Assets::default()).unwrap();
        let receipt = STANDARD.encode(format!(r#"{{"success": true, "amount": "{units}"}}"#));
        offer.observation(200, Some(&receipt), receipts).amount.map(|amount| amount.to_string())
    };
    assert_eq!(settled("upto", "3", Receipts::Trusted).as_deref(), Some("0.000003"));
    assert_eq!(settled("upto", "99999", Receipts::Trusted).as_deref(), Some("0.010000"));
    assert_eq!(settled("upto", "3", Receipts::Doubted), None);
    assert_eq!(settled("exact", "3", Receipts::Trusted).as_deref(), Some("0.010000"));
}

#[test]
fn a_malformed_challenge_is_named() {
    let (_, guard) = ledger();
    let good = challenge(&terms("exact", USDC, "10000"));
    let problem = |body: &str| guard.choose(None, body.as_bytes()).unwrap_err().message;
    for units in ["0x10", "1e3", "1_000", "-1", "1.5", "010", " 1", "١"] {
        assert!(problem(&good.replace("10000", units)).contains("accepts[0]: amount must be"));
    }
    assert!(problem(&good.replace(": 2,", ": 3,")).contains("x402Version is 3"));
    assert!(problem(&good.replace("exact", "stream")).contains("scheme"));
    assert!(problem(&good.replace(SELLER, "merchant")).contains("payTo"));
    assert!(problem(&good.replace("\"payTo", "\"amount\": \"1\", \"payTo")).contains("JSON"));
    assert!(problem(&" ".repeat(2 << 20)).contains("bytes long"));
    for cut in 0..good.len() {
        assert!(guard.choose(None, good.as_bytes().get(..cut).unwrap()).is_err());
    }
    assert!(guard.choose(None, format!("\u{feff}{good}\r\n").as_bytes()).is_ok());
}
