//! Decision Records of every kind of action, checked against the real schemas where they are at hand.

use outlay::config::Document;
use outlay::ledger::command::Advised;
use outlay::types::Advice;
use outlay::{Code, Command, Json, Outlay, Request, Verdict};
use outlay_conformance::Schema;

const POLICY: &str = "{version: 1, name: house-rules, rules: [{id: small, when: {amount: {lt: 1}}, then: APPROVE}],
    envelopes: {external: [{name: cap, limit: 777, window: action}, {name: daily, limit: 888, window: day}]}}";

struct Books(Outlay);

impl Books {
    fn after(commands: &[&str]) -> Self {
        let policy = Document::parse("policy", POLICY).unwrap().json().clone();
        let books = Self(Outlay::in_memory(policy).unwrap());
        commands.iter().for_each(|command| drop(books.run(command).unwrap()));
        books
    }

    fn run(&self, command: &str) -> Result<Json, outlay::Error> {
        let command = Document::parse("command", command).unwrap().json().to_string();
        Ok(self.0.execute(command.parse()?)?.to_json().parse().unwrap())
    }

    fn record(&self, fields: &str) -> Json {
        let record = self.run(&format!("record: {{{fields}}}")).unwrap();
        if let Some(suite) = crate::suite() {
            Schema::read(&suite, "decision-record").unwrap().check(&record).unwrap();
            let identity = record.get("implementation").unwrap().get("identity").unwrap();
            if !identity.is_null() {
                Schema::read(&suite, "agent-identity").unwrap().check(identity).unwrap();
            }
        }
        record
    }
}

#[track_caller]
fn has(record: &Json, expected: &[(&str, &str)]) {
    for (path, wanted) in expected {
        let found = path.split('/').try_fold(record, Json::step);
        let found = found.map(|it| it.as_str().map_or_else(|| it.to_string(), Into::into));
        assert_eq!(found.as_deref().unwrap_or("missing"), *wanted, "{path} in {record:#}");
    }
}

#[test]
fn a_record_follows_its_action() {
    let books = Books::after(&["authorize: {id: a, amount: '5', counterparty: acme}"]);
    let entry: Json = books.0.with_ledger(|it| it.history("a")).unwrap().concat().parse().unwrap();
    let link = |key| entry.get(key).unwrap().as_str().unwrap();
    let decided = [
        ("decision", "REVIEW"),
        ("policy/id", "house-rules"),
        ("evidence/evidenceHash", link("hash")),
        ("evidence/previousHash", link("prev")),
        ("budgetState/envelopes/0/used", "not-applicable"),
        ("budgetState/envelopes/1/used", "0.000000"),
        ("budgetState/envelopes/1/window", "day"),
    ];
    has(&books.record("id: a"), &[("humanReview", "null"), ("settlement", "null")]);
    books.run("approve: {id: a, by: finance, note: agreed}").unwrap();
    books.run("settle: {id: a, amount: '4'}").unwrap();
    books.run("apply: {policy: {version: 1, name: later}}").unwrap();
    let record = books.record("id: a");
    has(&record, &decided);
    has(&record, &[("humanReview/note", "agreed"), ("settlement/amount", "4.000000")]);
    has(&record, &[("action/amount", "5.000000")]);
    assert_eq!(books.run("record: {id: b}").unwrap_err().code, Code::UnknownId);
}

#[test]
fn a_refusal_at_approval_is_the_decision_that_stands() {
    let books = Books::after(&[
        "authorize: {id: a, amount: '5'}",
        "authorize: {id: b, amount: '5'}",
        "freeze: {}",
        "approve: {id: a, by: finance}",
        "deny: {id: b, by: finance}",
    ]);
    let refused = [("decision", "REJECT"), ("authorization/decidingEngine", "freeze")];
    has(&books.record("id: a"), &refused);
    has(&books.record("id: a"), &[("evidence/chainSequence", "4")]);
    has(&books.record("id: b"), &[("humanReview/type", "denial")]);
}

#[test]
fn what_did_not_run_is_not_zero() {
    let books = Books::after(&["authorize: {id: tool, tool: list}"]);
    let tool = [
        ("implementation/amountState", "absent"),
        ("assessments/trust/indicators/0", "cold-start"),
        ("assessments/sanctions/level", "not-listed"),
        ("assessments/aml", "missing"),
        ("actor/known", "false"),
        ("intentId", "null"),
    ];
    has(&books.record("id: tool"), &tool);
    for amount in ["-3", "NaN", "1e99", "", "123456789012345678901234567890"] {
        books.run(&format!("authorize: {{id: 'x{amount}', amount: '{amount}'}}")).unwrap();
        let refused = [
            ("implementation/amountAsSent", amount),
            ("implementation/compliance/unmet", r#"["BudgetEnvelope"]"#),
            ("assessments/risk/assessed", "false"),
            ("assessments/risk/score", "null"),
            ("assessments/sanctions/assessed", "false"),
        ];
        has(&books.record(&format!("id: 'x{amount}'")), &refused);
    }
}

#[test]
fn a_profile_changes_no_verdict() {
    let books = Books::after(&["authorize: {id: a, amount: '0.5'}"]);
    for (profile, conformant) in [("aegs-1", "true"), ("aegs-2", "true"), ("none", "missing")] {
        let record = books.record(&format!("id: a, profile: {profile}"));
        has(&record, &[("decision", "APPROVE"), ("implementation/profile", profile)]);
        has(&record, &[("implementation/compliance/conformant", conformant)]);
    }
    assert_eq!(books.run("record: {id: a, profile: aegs-9}").unwrap_err().code, Code::Invalid);
}

#[test]
fn a_vendor_sees_no_limit() {
    let books = Books::after(&[
        "register_agent: {agent: the-boss}",
        "register_agent: {agent: buyer, parent: the-boss, max_amount: '999'}",
        "authorize: {id: a, agent: buyer, amount: '800', purpose: a secret plan}",
    ]);
    let (all, some) = (books.record("id: a"), books.record("id: a, audience: vendor"));
    for private in ["777.0", "888.0", "999.0", "the-boss", "secret plan", "house-rules", "score"] {
        assert!(all.to_string().contains(private), "{private}");
        assert!(!some.to_string().contains(private), "{private}");
    }
    has(&some, &[("decision", "REVIEW"), ("implementation/identity/agentId", "buyer")]);
    assert_eq!(books.run("record: {id: a, audience: press}").unwrap_err().code, Code::Invalid);
}

#[test]
fn advice_is_recorded_beside_the_verdict_without_it() {
    let books = Books::after(&[]);
    for (id, answer, verdict) in [("a", Some(Verdict::Review), "REVIEW"), ("b", None, "APPROVE")] {
        let advised =
            Advised::new(Request::new().id(id).amount("0.5"), Advice::new("m", answer), None);
        books.0.execute(Command::Advised(advised)).unwrap();
        let record = books.record(&format!("id: {id}"));
        has(&record, &[("decision", verdict), ("authorization/deterministicVerdict", "APPROVE")]);
        has(&record, &[("intelligence/consulted", &answer.is_some().to_string())]);
    }
}
