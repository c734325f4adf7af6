//! The rules, in three languages, and the requests.

use outlay::config::{Document, STARTER_POLICY};
use outlay::{Amount, Home, Json, Request};
use std::path::Path;
use std::process::Command;

/// One condition in each language: ours, tesoro's, Cedar's.
type Condition = [String; 3];

pub(crate) struct Rule {
    approves: bool,
    counterparty: Option<String>,
    conditions: Vec<Condition>,
}

fn compare(facts: [&str; 3], (word, sign): (&str, &str), millionths: u128) -> Condition {
    let ([ours, tesoro, cedar], value) = (facts, Amount::total(millionths));
    [
        format!(r#""{ours}": {{"{word}": {value}}}"#),
        format!(r#""{tesoro}": {{"{word}": {value}}}"#),
        format!("context.{cedar} {sign} {millionths}"),
    ]
}

fn resource(path: &str) -> Condition {
    [
        format!(r#""resource": "{path}""#),
        format!(r#""resource": "{path}""#),
        format!(r#"context.resource == "{path}""#),
    ]
}

/// Four refusals, three general approvals, and an approval for each of as many vendors as it takes.
pub(crate) fn rules(count: usize) -> Vec<Rule> {
    const AMOUNT: [&str; 3] = ["amount", "amount_usd", "amount"];
    let below = |millionths| compare(AMOUNT, ("lt", "<"), millionths);
    let risk = |sign, millionths| compare(["risk.score", "risk.score", "risk"], sign, millionths);
    let trusted = || compare(["trust.score", "trust.score", "trust"], ("gte", ">="), 100_000);
    let rule = |approves, counterparty: Option<&str>, conditions| Rule {
        approves,
        counterparty: counterparty.map(Into::into),
        conditions,
    };
    let general = [
        rule(false, Some("bad-co"), vec![]),
        rule(false, None, vec![resource("/admin")]),
        rule(false, None, vec![compare(AMOUNT, ("gt", ">"), 9_000_000)]),
        rule(false, None, vec![risk(("gte", ">="), 950_000)]),
        rule(true, None, vec![resource("/data/free"), below(100_000)]),
        rule(
            true,
            None,
            vec![resource("/data/quote"), below(1_000_000), risk(("lt", "<"), 900_000)],
        ),
        rule(true, None, vec![below(50_000), trusted()]),
    ];
    let vendors = (0..).map(|vendor| {
        rule(true, Some(&format!("vendor-{vendor}")), vec![below(5_000_000), trusted()])
    });
    general.into_iter().chain(vendors).take(count).collect()
}

/// The twelve rules, and refusals that compare only numbers. No index can rule those out, and none
/// of them matches, so each is tried for every request.
pub(crate) fn unindexed_rules(count: usize) -> Vec<Rule> {
    let refusals = (0..).map(|step: u128| Rule {
        approves: false,
        counterparty: None,
        conditions: vec![
            compare(["risk.score", "risk.score", "risk"], ("gte", ">="), 900_000 + step),
            compare(["amount", "amount_usd", "amount"], ("gt", ">"), 8_000_000 - step),
        ],
    });
    rules(12).into_iter().chain(refusals).take(count).collect()
}

/// Our rules (0) or tesoro's (1), which are written alike.
fn as_json(rules: &[Rule], language: usize, counterparty_fact: &str) -> Json {
    Json::array(rules.iter().enumerate().map(|(index, rule)| {
        let counterparty = rule.counterparty.iter().map(|name| format!(r#""{counterparty_fact}": "{name}""#));
        let when: Vec<_> = counterparty.chain(rule.conditions.iter().filter_map(|each| each.get(language).cloned())).collect();
        let then = if rule.approves { "APPROVE" } else { "REJECT" };
        let priority = if language == 0 { 0 } else { index };
        let text = format!(r#"{{"id": "r{index}", "priority": {priority}, "when": {{{}}}, "then": "{then}", "reason": "rule {index}"}}"#, when.join(", "));
        text.parse::<Json>().unwrap()
    }))
}

pub(crate) fn starter_policy() -> Json {
    Document::parse("starter", STARTER_POLICY).unwrap().json().clone()
}

/// The starter policy's envelopes, under these rules.
pub(crate) fn for_outlay(rules: &[Rule]) -> Json {
    let mut policy = starter_policy();
    policy.as_object_mut().unwrap().insert("rules".into(), as_json(rules, 0, "counterparty"));
    policy
}

pub(crate) fn for_tesoro(rules: &[Rule]) -> Json {
    as_json(rules, 1, "vendor.id")
}

/// The vendor is in the scope, which is Cedar's cheapest condition and the first that it tries.
pub(crate) fn for_cedar(rules: &[Rule]) -> Json {
    let policy = |rule: &Rule| {
        let effect = if rule.approves { "permit" } else { "forbid" };
        let scope = rule
            .counterparty
            .iter()
            .map(|name| format!(r#" == Vendor::"{name}""#))
            .collect::<String>();
        let conditions = rule
            .conditions
            .iter()
            .map(|[.., cedar]| format!(" when {{ {cedar} }}"))
            .collect::<String>();
        format!("{effect}(principal, action, resource{scope}){conditions};\n")
    };
    rules.iter().map(policy).collect::<String>().into()
}

/// A mix of approvals, refusals and requests that no rule matches.
pub(crate) fn mixed_requests(vendors: usize) -> Vec<Request> {
    let amounts = ["0.01", "0.25", "0.25", "0.8", "2.5", "0.04", "9.5"].into_iter().cycle();
    let resources = [
        "/data/quote",
        "/data/quote",
        "/data/bars",
        "/data/free",
        "/data/quote",
        "/data/bars",
        "/data/quote",
        "/data/news",
        "/admin",
    ];
    let requests = amounts.zip(resources.into_iter().cycle()).enumerate().map(
        |(number, (amount, resource))| {
            let counterparty = if number % 16 == 15 {
                "bad-co".into()
            } else {
                format!("vendor-{}", number * 7919 % (vendors + 1))
            };
            Request::new().amount(amount).counterparty(&counterparty).resource(resource)
        },
    );
    requests.take(64).collect()
}

/// A request as the peers read it.
pub(crate) fn for_peers(request: &Request) -> Vec<(&'static str, Json)> {
    let millionths = request.amount.as_ref().unwrap().parse::<Amount>().unwrap().atomic() as u64;
    vec![
        ("amount", millionths.into()),
        ("counterparty", request.counterparty.as_ref().into()),
        ("resource", request.resource.as_ref().into()),
    ]
}

/// Five cumulative envelopes with room for any run, one of them a hot rolling window.
const ROOMY: &str = "version: 1
name: bench
envelopes:
  external:
    - {name: per-payment, limit: 10, window: action}
    - {name: hot, limit: 1e12, window: 10m}
    - {name: daily, limit: 1e12, window: day}
    - {name: ever, limit: 1e12, window: lifetime}
    - {name: per-vendor, limit: 1e12, window: 30d, per: counterparty}
    - {name: rate, count: 1000000000, window: 60s, per: agent}
  internal:
    - {name: daily, limit: 1e12, window: day}
rules:
  - {id: large, when: {amount: {gt: 5}}, then: REVIEW}
  - {id: rest, when: {}, then: APPROVE}
";

/// A payment that [`ROOMY`] approves.
pub(crate) fn payment(number: usize, vendors: usize) -> Request {
    let vendor = number.wrapping_mul(2_654_435_761) % vendors;
    Request::new().amount("0.25").counterparty(&format!("vendor-{vendor}")).resource("/data/quote")
}

/// A state directory that goes away with this value.
pub(crate) struct Scratch {
    pub(crate) home: Home,
    folder: tempfile::TempDir,
}

impl Scratch {
    /// A ledger in memory, where a sync is free, and one on disk, each with words for a row.
    pub(crate) fn with_and_without_syncs() -> impl Iterator<Item = (Self, &'static str)> {
        let memory = std::path::Path::new("/dev/shm");
        let in_memory = memory.is_dir().then(|| (Self::inside(memory), "beyond its syncs"));
        in_memory.into_iter().chain([(Self::on_disk(), "with its syncs")])
    }

    /// Beside the programs, since the temporary folder may be in memory.
    pub(crate) fn on_disk() -> Self {
        Self::inside(std::env::current_exe().unwrap().parent().unwrap())
    }

    pub(crate) fn inside(parent: &Path) -> Self {
        let folder = tempfile::tempdir_in(parent).unwrap();
        Self { home: Home::init_with(folder.path(), ROOMY).unwrap(), folder }
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    /// The `outlay` binary on this directory.
    pub(crate) fn outlay(&self, args: &str) -> Command {
        let mut command = Command::new(std::env::current_exe().unwrap().with_file_name("outlay"));
        command
            .args(args.split_whitespace())
            .env("OUTLAY_DIR", self.path())
            .current_dir(self.path());
        command
    }

    /// The bytes of one decision's entry, for the bare stores to write.
    pub(crate) fn sample_entry(&self) -> String {
        let mut ledger = self.home.connect().unwrap();
        let seq = ledger.execute(payment(0, 1).into()).unwrap().into_action().unwrap().seq.unwrap();
        ledger.entries(seq, 1).unwrap().remove(0).1
    }
}
