//! The nine deciding engines keep the laws, with their defaults and with everything switched on.

use outlay_core_types::{Engine, FactSpec, Json, Setting, SettingError};
use outlay_eiap::Eiap;
use outlay_escalation::Escalation;
use outlay_identity::Identity;
use outlay_intent::Intents;
use outlay_policy::Policy;
use outlay_risk::Risk;
use outlay_roi::Roi;
use outlay_testkit::{Check, check};
use outlay_treasury::Treasury;
use outlay_trust::Trust;

const EVERYTHING: &str = r#"{
  "timezone": "Europe/Berlin",
  "envelopes": {
    "external": [
      {"name": "each", "limit": 5, "window": "action", "earned": [{"settled": 10, "limit": 20}]},
      {"name": "daily", "limit": 50, "window": "day"},
      {"name": "weekly", "limit": 500, "window": "week", "per": "team"},
      {"name": "vendor", "limit": 100, "window": "30d", "per": "counterparty"},
      {"name": "burst", "count": 10, "window": "60s", "per": "agent", "hard": true}
    ],
    "internal": [
      {"name": "big", "limit": 5, "window": "month", "per": "resource", "match": {"resource": "llm:*"}},
      {"name": "run", "limit": 9, "window": "lifetime", "per": "run"}
    ]
  },
  "identity": {"required": true},
  "escalation": {"quorum": 2, "max_pending": 5},
  "sanctions": {"counterparties": ["bad-co"]},
  "trust": {"review_below": 0.2},
  "risk": {"review_at": 0.6, "points": {
    "actor": {"default": 10, "reader-*": 5}, "capability": {"default": 25, "fs.read": 5},
    "resource": {"default": 20, "/data/**": 5}, "history": {"per_refusal": 5, "window": "24h"},
    "constraints": {"max_rows": 10}
  }},
  "roi": {"expected": {"/data/*": 0.02}, "review_below": 1},
  "eiap": {"cost": 0.004, "unpriced_exposure": 1},
  "rules": [
    {"id": "secrets", "when": {"resource": {"matches": "/etc/**"}}, "then": "REJECT"},
    {"id": "rows", "when": {"args.rows": {"gt": 100}}, "then": "ESCALATE"},
    {"id": "stranger", "when": {"not": {"trust.score": {"gte": 0.2}}}, "then": "REVIEW"},
    {"id": "small", "when": {"any": [{"amount": {"lt": 1}}, {"risk.score": {"lt": 0.35}}]}, "then": "APPROVE"}
  ]
}"#;

fn keeps_the_laws<E: Engine>(
    read: impl Fn(&Setting<'_>) -> Result<E, SettingError>,
    others: &[FactSpec],
) {
    for policy in ["{}", EVERYTHING] {
        let engine = read(&Setting::root(&policy.parse().unwrap())).unwrap();
        Check::new(&engine).reading(others).run().assert_passed();
    }
}

fn scores() -> Vec<FactSpec> {
    let root = Setting::root(&Json::Null);
    let (trust, risk, roi) = (Trust::read(&root), Risk::read(&root), Roi::read(&root));
    [trust.unwrap().facts(), risk.unwrap().facts(), roi.unwrap().facts()].concat()
}

#[test]
fn identity() {
    keeps_the_laws(Identity::read, &[]);
}

#[test]
fn intent() {
    check(&Intents::default()).assert_passed();
}

#[test]
fn treasury() {
    keeps_the_laws(Treasury::read, &[]);
}

#[test]
fn trust() {
    keeps_the_laws(Trust::read, &[]);
}

#[test]
fn risk() {
    keeps_the_laws(Risk::read, &[]);
}

#[test]
fn roi() {
    keeps_the_laws(Roi::read, &[]);
}

#[test]
fn policy() {
    keeps_the_laws(|root| Policy::read(root, &scores()), &scores());
}

#[test]
fn eiap() {
    keeps_the_laws(Eiap::read, &scores());
}

#[test]
fn escalation() {
    keeps_the_laws(Escalation::read, &[]);
}
