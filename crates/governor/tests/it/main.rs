//! What holds of every decision and every policy.
#![cfg(test)]

mod alone;
mod deciding;
mod engines;
mod loading;
mod schema;
mod semantics;

use outlay_core_types::Json;
use proptest::test_runner::{Config, RngSeed};

/// Sets something in every section.
const POLICY: &str = r#"{
    "version": 1, "name": "everything", "timezone": "Europe/Berlin", "default": "ESCALATE",
    "assets": {"external": ["USDC", "EURC"]}, "alerts": {"share": 0.5},
    "envelopes": {
        "external": [
            {"name": "cap", "limit": 10, "window": "action", "earned": [{"settled": 5, "limit": 20}]},
            {"name": "vendor", "limit": 100, "window": "30d", "per": "counterparty", "hard": true}],
        "internal": [{"name": "rate", "count": 9, "window": "day", "match": {"resource": "llm:*"}}]},
    "sanctions": {"counterparties": ["bad-co", "0xAB"]}, "identity": {"required": false},
    "escalation": {"quorum": 1, "timeout": "90s", "approvers": ["al", "bo"]},
    "trust": {"cold_start": 0.3, "review_below": 0.1}, "eiap": {"cost": 0.01},
    "risk": {"reject_at": 0.9, "points": {"actor": {"default": 0}, "resource": {"/etc/**": 25, "default": 0}}},
    "roi": {"expected": {"/market/*": 2}, "review_below": 1},
    "rules": [
        {"id": "secrets", "when": {"resource": {"matches": "/etc/**"}}, "then": "REJECT"},
        {"id": "rows", "when": {"tool": "query", "not": {"args.rows": {"between": [1, 100]}}},
         "then": "REVIEW", "approvers": ["al"], "priority": 1, "reason": "many rows"},
        {"id": "export", "when": {"tool": "export"}, "then": "APPROVE",
         "rewrite": {"cap": {"args.rows": 100}, "set": {"args.region": "eu"}}},
        {"id": "small", "when": {"any": [{"amount": {"lt": 15}}, {"tool": {"in": ["query"]}}]},
         "then": "APPROVE", "constraints": {"max_size_mb": 1.5}}]
}"#;

fn policy() -> Json {
    POLICY.parse().unwrap()
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
