//! Reads a trust policy strictly: a slip in a guard must refuse, never pass.

use super::{Rule, TrustPolicy, UnusablePolicy};
use outlay_config::{Document, read_text};
use outlay_core_types::{Digest, Glob, Json, Name, Setting, SettingError};
use outlay_evidence::PublicKey;
use std::path::Path;

const MAX_BYTES: usize = 1 << 20;

type Read<T> = Result<T, SettingError>;
/// Gives `None` for a value that demands nothing, such as `"require_signed": false`.
type Reader = fn(&Setting<'_>) -> Read<Option<Rule>>;

const RULES: [(&str, Reader); 18] = [
    ("require_signed", |value| when(value, Rule::Signed)),
    ("allowed_signers", |value| list(value, key, Rule::Signers)),
    ("require_rederived", |value| when(value, Rule::Rederived)),
    ("forbid_unverified_claims", |value| when(value, Rule::VerifiedClaims)),
    ("allowed_evidence_sources", |value| list(value, |item| item.resource_glob(), Rule::Sources)),
    ("allowed_policies", |value| list(value, digest, Rule::Policies)),
    ("actions.allow", allowed_actions),
    ("actions.require_approval_gate", |value| when(value, Rule::ApprovalGate)),
    ("actions.forbid_real_send", |value| when(value, Rule::NoRealSend)),
    ("approvals.require", |value| people(value, Rule::Approvals(1))),
    ("approvals.allowed_approvers", |value| list(value, |item| item.name(), Rule::Approvers)),
    ("approvals.distinct_approvers", |value| people(value, Rule::NoRepeatedApprover)),
    ("chain.max_depth", |value| count(value).map(Rule::MaxDepth).map(Some)),
    ("chain.require_signed_upstreams", |value| when(value, Rule::SignedUpstreams)),
    ("chain.allowed_upstream_signers", |value| list(value, key, Rule::UpstreamSigners)),
    ("redaction.allow", |value| Ok((!value.bool()?).then_some(Rule::MaxWithheld(0)))),
    ("redaction.max_withheld", |value| count(value).map(Rule::MaxWithheld).map(Some)),
    ("ledger.require_inclusion", |value| when(value, Rule::Inclusion)),
];

impl TrustPolicy {
    /// Reads a trust policy from a file.
    pub fn read(path: &Path) -> Result<Self, UnusablePolicy> {
        let text = read_text(path).map_err(|error| UnusablePolicy(error.to_string()))?;
        Self::parse(&path.display().to_string(), &text)
    }

    /// `file` names the text in messages.
    pub fn parse(file: &str, text: &str) -> Result<Self, UnusablePolicy> {
        if text.len() > MAX_BYTES {
            return Err(UnusablePolicy(format!("{file}: a trust policy is at most 1 MiB long")));
        }
        let json: Json =
            text.parse().map_err(|error| UnusablePolicy(format!("{file}: {error}")))?;
        Self::from_json(&json).map_err(|mut error| {
            if !error.at_key {
                error.message = error.to_string();
            }
            UnusablePolicy(match Document::parse(file, text) {
                Ok(document) => document.explain(&error).to_string(),
                Err(_) => format!("{file}: {}", error.message),
            })
        })
    }

    fn from_json(json: &Json) -> Read<Self> {
        let root = Setting::root(json);
        mapping(&root)?.only_keys(&["name", "version", "rules"])?;
        let name: Name = root.required("name", |name| text(name)?.name())?;
        let version = root.required("version", |version| match version.json() {
            Json::String(_) => version.name().map(|_| version.json().clone()),
            _ => count(version).map(Json::from),
        })?;
        let rules = root.required("rules", |section| {
            let rules = read_section(section, "")?;
            if rules.is_empty() {
                Err(section.error("the policy demands nothing"))
            } else {
                Ok(rules)
            }
        })?;
        Ok(Self { name, version, sha256: Digest::untagged(&[json.to_string().as_bytes()]), rules })
    }
}

fn read_section(section: &Setting<'_>, prefix: &str) -> Read<Vec<(&'static str, Rule)>> {
    let inside = RULES.iter().filter_map(|(path, _)| path.strip_prefix(prefix)?.split('.').next());
    let mut keys: Vec<&str> = inside.collect();
    keys.dedup();
    mapping(section)?.only_keys(&keys)?;
    let mut rules = Vec::new();
    for (key, value) in keys.into_iter().filter_map(|key| Some((key, section.get(key)?))) {
        match RULES.iter().find(|(path, _)| path.strip_prefix(prefix) == Some(key)) {
            Some((path, read)) => rules.extend(read(&value)?.map(|rule| (*path, rule))),
            None => rules.extend(read_section(&value, &format!("{key}."))?),
        }
    }
    Ok(rules)
}

fn when(value: &Setting<'_>, rule: Rule) -> Read<Option<Rule>> {
    Ok(value.bool()?.then_some(rule))
}

/// `true`, or a number of different people.
fn people(value: &Setting<'_>, if_true: Rule) -> Read<Option<Rule>> {
    match value.json() {
        Json::Bool(_) => when(value, if_true),
        _ => Ok(Some(count(value)?).filter(|people| *people > 0).map(Rule::Approvals)),
    }
}

fn allowed_actions(value: &Setting<'_>) -> Read<Option<Rule>> {
    match value.json() {
        Json::Bool(allowed) => Ok((!allowed).then(|| Rule::Tools(Vec::<Glob>::new()))),
        _ => list(value, |item| item.glob(), Rule::Tools),
    }
}

fn list<T>(
    value: &Setting<'_>,
    read: fn(&Setting<'_>) -> Read<T>,
    rule: fn(Vec<T>) -> Rule,
) -> Read<Option<Rule>> {
    let items = typed(value, value.json().as_array().is_some(), "a list")?;
    Ok(Some(rule(items.list(|item| read(text(item)?))?)))
}

fn key(value: &Setting<'_>) -> Read<PublicKey> {
    value.text()?.parse().map_err(|error| value.error(error))
}

fn digest(value: &Setting<'_>) -> Read<Digest> {
    value.text()?.trim().to_ascii_lowercase().parse().map_err(|error| value.error(error))
}

fn count(value: &Setting<'_>) -> Read<u64> {
    typed(value, value.json().as_number().is_some(), "a whole number")?.count()
}

fn text<'v, 'j>(value: &'v Setting<'j>) -> Read<&'v Setting<'j>> {
    typed(value, value.json().as_str().is_some(), "text")
}

fn mapping<'v, 'j>(value: &'v Setting<'j>) -> Read<&'v Setting<'j>> {
    typed(value, value.json().as_object().is_some(), "a mapping")
}

/// `Setting` is lenient for YAML's sake: it would take null for a list, and `"2"` for a number.
fn typed<'v, 'j>(value: &'v Setting<'j>, fits: bool, expected: &str) -> Read<&'v Setting<'j>> {
    if fits {
        Ok(value)
    } else {
        Err(value.error(format!("expected {expected}, found {}", value.json().kind())))
    }
}
