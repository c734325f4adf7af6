//! A ledger with some history, and ways to forge its bundles from the documented format alone.

use base64::{Engine as _, prelude::BASE64_STANDARD};
use ed25519_dalek::{Signer, SigningKey};
use outlay_core_types::{Digest, Domain, Engine, Json};
use outlay_evidence::{BundleOptions, Notary, TreeHead, Withhold};
use outlay_ledger::{Command, Ledger, MemoryStore, ScriptedClock};
use outlay_verifier::{Report, Verifier};
use std::sync::Arc;
use tempfile::TempDir;

const POLICY: &str = r#"{"version": 1, "name": "test", "escalation": {"quorum": 2},
    "envelopes": {"external": [{"name": "daily", "limit": 50, "window": "day"}]},
    "rules": [{"id": "no-drop", "when": {"args.sql": {"contains": "DROP"}}, "then": "REJECT"},
              {"id": "small", "when": {"amount": {"lt": 1}}, "then": "APPROVE"}]}"#;

const HISTORY: &str = r#"{"authorize": {"id": "bystander", "amount": "0.1", "purpose": "unrelated words"}}
    {"authorize": {"id": "quote", "amount": "0.2", "tool": "quote"}}
    {"authorize": {"id": "left", "amount": "0.2", "upstream": ["quote"]}}
    {"authorize": {"id": "right", "amount": "0.2", "upstream": ["quote"]}}
    {"authorize": {"id": "pay", "amount": "5", "tool": "bank.pay", "args": {"iban": "secret-iban", "fee": 0.10}, "purpose": "secret-purpose", "upstream": ["left", "right"], "claims": [{"text": "secret-claim", "source": "contracts/7", "verified": true}]}}
    {"approve": {"id": "pay", "by": "ana", "note": "secret-note"}}
    {"approve": {"id": "pay", "by": "Ben"}}
    {"claim": {"id": "pay"}}
    {"settle": {"id": "pay", "amount": "4.5"}}
    {"refund": {"id": "pay", "amount": "1"}}
    {"authorize": {"id": "drop", "amount": "0.5", "args": {"sql": "DROP secret-table"}}}
    {"authorize": {"id": "waiting", "amount": "7", "claims": [{"text": "a"}, {"text": "b", "source": "contracts/../blog"}]}}
    {"authorize": {"id": "orphan", "amount": "0.1", "upstream": ["elsewhere", "orphan"]}}"#;

pub(crate) struct World {
    pub(crate) ledger: Ledger,
    keys: TempDir,
}

impl World {
    pub(crate) fn new() -> Self {
        let mut world = Self::empty(POLICY, Vec::new());
        world.run(HISTORY);
        world
    }

    pub(crate) fn empty(policy: &str, engines: Vec<Arc<dyn Engine>>) -> Self {
        let clock = Arc::new(ScriptedClock::new("2026-03-02T09:00:00Z".parse().unwrap()));
        let mut ledger =
            Ledger::new(MemoryStore::default()).with_clock(clock).with_engines(engines);
        ledger.execute(Command::apply(policy.parse().unwrap())).unwrap();
        Self { ledger, keys: tempfile::tempdir().unwrap() }
    }

    /// The same ledger, in a program with other engines.
    pub(crate) fn with_engines(self, engines: Vec<Arc<dyn Engine>>) -> Self {
        Self { ledger: Ledger::boxed(self.ledger.into_store()).with_engines(engines), ..self }
    }

    pub(crate) fn run(&mut self, commands: &str) {
        for line in commands.lines() {
            self.ledger.execute(line.parse().unwrap()).unwrap();
        }
    }

    pub(crate) fn execute(&mut self, command: impl Into<Command>) {
        self.ledger.execute(command.into()).unwrap();
    }

    pub(crate) fn journal(&mut self, entries: usize) -> Vec<String> {
        self.ledger.entries(0, entries).unwrap().into_iter().map(|(_, line)| line).collect()
    }

    pub(crate) fn notary(&mut self) -> Notary<'_> {
        Notary::new(&mut self.ledger, self.keys.path())
    }

    pub(crate) fn bundle(&mut self, id: &str) -> String {
        self.withholding(id, &[])
    }

    pub(crate) fn withholding(&mut self, id: &str, withhold: &[Withhold]) -> String {
        let mut options = BundleOptions::default();
        options.withhold = withhold.into();
        self.notary().bundle(id, &options).unwrap().to_string()
    }
}

pub(crate) fn verify(text: &str) -> Report {
    Verifier::default().verify(text).unwrap()
}

/// The value at a dotted path.
pub(crate) fn at<'a>(json: &'a mut Json, path: &str) -> &'a mut Json {
    path.split('.').fold(json, |json, step| match json {
        Json::Array(items) => &mut items[step.parse::<usize>().unwrap()],
        other => other.as_object_mut().unwrap().entry(step.into()).or_default(),
    })
}

pub(crate) fn items<'a>(json: &'a mut Json, path: &str) -> &'a mut Vec<Json> {
    match at(json, path) {
        Json::Array(items) => Some(items),
        _ => None,
    }
    .unwrap()
}

pub(crate) fn edited(text: &str, edit: impl FnOnce(&mut Json)) -> String {
    let mut json: Json = text.parse().unwrap();
    edit(&mut json);
    json.to_string()
}

/// Edits a bundle, and makes every hash, proof and signature afresh under a new key.
pub(crate) fn forged(text: &str, edit: impl FnOnce(&mut Json)) -> String {
    edited(text, |bundle| {
        edit(bundle);
        let key = SigningKey::from_bytes(&[7; 32]);
        let public = [&[1], key.verifying_key().as_bytes().as_slice()].concat();
        let id = Digest::untagged(&[b"forger\n", &public]);
        let sign = |message: &str| key.sign(message.as_bytes()).to_bytes();

        let head = replant(bundle);
        let note =
            format!("forger\n{}\n{}\n", head.size, BASE64_STANDARD.encode(head.root.as_bytes()));
        let signature = BASE64_STANDARD.encode([&id.as_bytes()[..4], &sign(&note)].concat());
        *at(bundle, "checkpoint") = format!("{note}\n\u{2014} forger {signature}\n").into();
        *at(bundle, "signer") = format!("forger+{id:.8}+{}", BASE64_STANDARD.encode(public)).into();
        let digest = digest_without(bundle, "outlay/bundle/v1", ["attached", "signature"]);
        *at(bundle, "signature") =
            BASE64_STANDARD.encode(sign(&format!("outlay/bundle/v1\n{digest}\n"))).into();
    })
}

/// Rehashes each entry, and proves it in a tree of 32 leaves.
fn replant(bundle: &mut Json) -> TreeHead {
    let seq_of =
        |proven: &mut Json| at(proven, "entry.seq").as_number().unwrap().to_u64().unwrap() as usize;
    let mut leaves = [Digest::default(); 32];
    for list in ["entries", "policies"] {
        for proven in items(bundle, list) {
            let hash = digest_without(at(proven, "entry"), "outlay/entry/v1", ["hash", "open"]);
            *at(proven, "entry.hash") = hash.to_string().into();
            leaves[seq_of(proven)] = hash;
        }
    }
    for list in ["entries", "policies"] {
        for proven in items(bundle, list) {
            let seq = seq_of(proven);
            let sibling = |level: usize| leaves.chunks(1 << level).nth((seq >> level) ^ 1).unwrap();
            let proof = (0..5).map(|level| TreeHead::of(sibling(level).to_vec()).root.to_string());
            *at(proven, "proof") = Json::array(proof);
        }
    }
    TreeHead::of(leaves)
}

fn digest_without(json: &Json, tag: &'static str, left_out: [&str; 2]) -> Digest {
    let mut members = json.as_object().unwrap().clone();
    members.retain(|key, _| !left_out.contains(&key.as_str()));
    Digest::of_json(Domain::new(tag), &Json::Object(members))
}
