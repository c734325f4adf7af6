//! The advisor on a real ledger, against a scripted provider on loopback.

#![cfg(test)]

mod advice;
mod hostile;
mod provider;

use outlay::{ActionOutcome, Command, Home, Json, Outlay, Request, State, Verdict};
use outlay_core_types::Reading;
use provider::{Provider, Script};

const POLICY: &str = "version: 1
name: advised
envelopes:
  external: [{name: daily, limit: 100000, window: lifetime}, {name: each, limit: 500, window: action}]
  internal: [{name: advice, limit: 1, window: lifetime}]
rules:
  - {id: running-cost, when: {channel: internal}, then: APPROVE}
  - {id: banned, when: {amount: 40}, then: REJECT}
  - {id: urgent, when: {amount: 30}, then: ESCALATE}
  - {id: unsure, when: {amount: 20}, then: REVIEW}
  - {id: rest, when: {}, then: APPROVE}
";

struct Setup {
    outlay: Outlay,
    home: Home,
    provider: Provider,
    _folder: tempfile::TempDir,
}

/// `more` is added to the `advisor` section, as members of a YAML flow mapping.
fn setup(policy: &str, more: &str, script: Script) -> Setup {
    let (folder, provider) = (tempfile::tempdir().unwrap(), Provider::start(script));
    let home = Home::init_with(folder.path(), policy).unwrap();
    let timeout = if more.contains("timeout") { "" } else { "timeout: 120s," };
    let settings = format!(
        "advisor: {{upstream: '{}/v1', model: m, prices: {{m: {{input: 1, output: 2}}}}, {timeout} {more}}}",
        provider.url
    );
    std::fs::write(home.settings_path(), settings).unwrap();
    Setup { outlay: outlay_advisor::open(&home).unwrap(), home, provider, _folder: folder }
}

impl Setup {
    fn pay(&self, amount: &str) -> ActionOutcome {
        self.outlay.authorize(Request::new().amount(amount).counterparty("acme")).unwrap()
    }

    fn spent_on_advice(&self) -> String {
        let status = self.outlay.execute(
            r#"{"status": {"channel": "internal", "amount": "0"}}"#.parse::<Command>().unwrap(),
        );
        let status: Json = status.unwrap().to_json().parse().unwrap();
        let used = ["envelopes", "advice", "used"].into_iter().try_fold(&status, Json::step);
        used.unwrap().as_str().unwrap().into()
    }

    fn journal(&self) -> String {
        let entries = self.outlay.with_ledger(|ledger| ledger.entries(0, 10_000)).unwrap();
        entries.into_iter().map(|(_, entry)| entry + "\n").collect()
    }
}

fn is_not_run(outcome: &ActionOutcome) -> bool {
    *outcome.facts.get("eiap.advice") == Reading::NotRun
}
