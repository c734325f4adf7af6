//! The identity engine, run alone.
#![cfg(test)]

use outlay_core_types::{Verdict::*, *};
use outlay_identity::{Identity, clamp};

const NOW: &str = "2026-03-02T09:00:00Z";

fn read(policy: &str) -> Result<Identity, SettingError> {
    Identity::read(&Setting::root(&policy.parse().unwrap()))
}

fn lineage(agents: &str) -> Vec<Agent> {
    format!("[{agents}]").parse::<Json>().unwrap().decode().unwrap()
}

fn judge(identity: &Identity, agents: &str, request: Request) -> Opinion {
    let mut standing = Standing::default();
    standing.lineage = lineage(agents);
    let action = request.agent("kid").into();
    run_alone(identity, &Case::new(&action, &standing, NOW.parse().unwrap()), |_| Tally::default())
}

/// What is found when `kid` has these fields, checked to be the same when only its parent's
/// parent has them.
#[track_caller]
fn found(fields: &str, request: Request) -> Vec<(Verdict, String)> {
    let own = format!(r#"{{"agent": "kid", {fields}}}"#);
    let inherited = format!(
        r#"{{"agent": "kid", "parent": "mid", "max_amount": "100.000000"}},
           {{"agent": "mid", "parent": "lead"}}, {{"agent": "lead", {fields}}}"#
    );
    let [own, inherited] = [(own, "kid"), (inherited, "lead")].map(|(agents, subject)| {
        let findings = judge(&Identity::default(), &agents, request.clone()).findings;
        assert!(findings.iter().all(|finding| finding.subject.as_deref() == Some(subject)));
        findings.iter().map(|f| (f.verdict.unwrap(), f.code.to_string())).collect::<Vec<_>>()
    });
    assert_eq!(own, inherited);
    own
}

#[test]
fn a_stranger_is_refused_only_when_identity_is_required() {
    let required = read(r#"{"identity": {"required": true}}"#).unwrap();
    let stranger = judge(&required, "", Request::new());
    assert_eq!(stranger.verdict(), Some(Reject));
    assert_eq!(stranger.findings[0].detail, "the agent kid is not registered");
    assert_eq!(stranger.facts.get("identity.registered"), &Reading::Measured(false.into()));
    assert_eq!(judge(&required, r#"{"agent": "kid"}"#, Request::new()).verdict(), None);
    assert_eq!(judge(&Identity::default(), "", Request::new()).verdict(), None);
}

#[test]
fn a_missing_parent_fails_closed() {
    let orphan = r#"{"agent": "kid", "parent": "lead"}"#;
    let opinion = judge(&Identity::default(), orphan, Request::new());
    assert_eq!(opinion.verdict(), Some(Reject));
    assert_eq!(opinion.findings[0].detail, "the agent lead, for whom kid acts, is not registered");
}

#[test]
fn status_and_expiry_hold_for_the_whole_chain() {
    assert_eq!(found(r#""status": "revoked""#, Request::new()), [(Reject, "revoked".into())]);
    assert_eq!(found(r#""status": "suspended""#, Request::new()), [(Escalate, "suspended".into())]);
    let expiry = |at: &str| found(&format!(r#""expires": "{at}""#), Request::new());
    assert_eq!(expiry(NOW), [(Reject, "expired".into())]);
    assert_eq!(expiry("2026-03-02T09:00:00.000001Z"), []);
}

#[test]
fn a_delegate_never_spends_more_than_its_delegator() {
    let ask = |amount| found(r#""max_amount": "6.000000""#, Request::new().amount(amount));
    assert_eq!(ask("6"), []);
    assert_eq!(ask("6.000001"), [(Reject, "over-max-amount".into())]);
}

#[test]
fn the_clamp_names_the_narrowest_link() {
    let chain = lineage(
        r#"{"agent": "a"}, {"agent": "b", "max_amount": "3.000000"},
           {"agent": "c", "max_amount": "0.000000"}, {"agent": "d", "max_amount": "9.000000"}"#,
    );
    assert_eq!(clamp(&chain), Some((Amount::ZERO, &"c".into())));
    assert_eq!(clamp(&chain[..1]), None);
}

#[test]
fn one_live_capability_must_cover_the_tool_and_every_target() {
    let grants = format!(
        r#""capabilities": [{{"tool": "fs.*", "targets": ["/a/**", "/b/**"]}},
            {{"tool": "fs.*", "targets": ["/c/**"]}}, {{"tool": "ping"}},
            {{"tool": "old", "expires": "{NOW}"}}]"#
    );
    for (tool, targets, allowed) in [
        (Some("fs.copy"), &["/a/x", "/b/y"][..], true),
        (Some("fs.read"), &["/c/x"], true),
        (Some("ping"), &[], true),
        (Some("fs.copy"), &["/a/x", "/c/y"], false),
        (Some("fs.read"), &["/a/../etc/shadow"], false),
        (Some("fs.read"), &[], false),
        (Some("pay"), &["/a/x"], false),
        (Some("old"), &[], false),
        (None, &["/a/x"], false),
    ] {
        let mut request = Request::new();
        request.tool = tool.map(Name::new);
        request.targets = targets.iter().map(|target| Resource::inferred(target)).collect();
        let expected = (!allowed).then(|| (Reject, "outside-capabilities".into()));
        assert_eq!(found(&grants, request), Vec::from_iter(expected), "{tool:?} {targets:?}");
    }
    assert_eq!(found(r#""capabilities": []"#, Request::new().tool("ping")).len(), 1);
}

#[test]
fn settings_state_the_default_and_refuse_a_misspelling() {
    let normal = |policy: &str| Json::object(read(policy).unwrap().settings()).to_string();
    assert_eq!(normal("{}"), r#"{"identity":{"required":false}}"#);
    let required = r#"{"identity":{"required":true}}"#;
    assert_eq!(normal(required), required);
    let error = read(r#"{"identity": {"require": true}}"#).unwrap_err();
    assert_eq!(error.to_string(), r#"identity.require: unknown key "require""#);
}
