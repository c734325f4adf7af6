//! Narrowing, attribution and the clamp on delegation.

use crate::{Found, Result, flag, given, items, only_keys, text, words};
use outlay::types::{Agent, Finding, Keyword, Name, Number, Snapshot, Standing, Tally, Timestamp};
use outlay::{Amount, Json, Request};
use outlay_governor::Governor;

/// The product's fold takes none of these inputs, so the runner drops them. It also always names a
/// control, so the runner works out whether that one narrowed the verdict.
pub(crate) fn is_helped(input: &Json, expected: &Json) -> bool {
    let dropped = ["advisorUnavailable", "assessorUnreachable", "profile", "riskScore"];
    dropped.iter().any(|key| given(input, key).is_some())
        || expected.get("attributedControl").is_some_and(Json::is_null)
}

pub(crate) fn resolve(input: &Json) -> Result<Found> {
    let mut findings = match given(input, "standing").filter(|_| !flag(input, "noRuleMatched")) {
        Some(verdict) => {
            vec![finding(text(input, "standingControl").unwrap_or_default(), Some(verdict))?]
        }
        None => when_no_rule_matches()?,
    };
    let standing = findings.len();
    for proposal in items(input, "proposals") {
        only_keys(proposal, &["control", "verdict", "recordsEvidence"])?;
        findings.push(finding(text(proposal, "control")?, given(proposal, "verdict"))?);
    }
    let (verdict, control) = outlay::types::attribute(&findings, &words(input, "dispositive"))
        .ok_or("nobody has an opinion")?;
    let narrowed = findings.iter().skip(standing).any(|it| std::ptr::eq(&it.control, control));
    let reasons = outlay_aegs::reasons(&findings);
    let sources = reasons.as_array().unwrap_or_default().iter().filter_map(|it| it.get("source"));
    Ok(vec![
        ("verdict", verdict.as_str().into()),
        ("attributedControl", control.into()),
        ("narrowed", narrowed.into()),
        ("evidenced", Json::array(sources.cloned())),
    ])
}

pub(crate) fn clamp(input: &Json) -> Result<Found> {
    let read = |step: &Json| -> Result<Agent> {
        only_keys(step, &["agent", "perActionAtomic"])?;
        let limit: Option<Number> = given(step, "perActionAtomic").map(Json::decode).transpose()?;
        let mut agent = Agent::new(text(step, "agent")?);
        agent.max_amount = limit.as_ref().map(Amount::from_atomic_number).transpose()?;
        Ok(agent)
    };
    let chain = items(input, "chain").iter().map(read).collect::<Result<Vec<_>>>()?;
    let (limit, agent) = outlay_identity::clamp(&chain).unzip();
    let atomic = limit.map(|limit| Number::from(limit.atomic()));
    Ok(vec![("effectiveAtomic", atomic.into()), ("limitedBy", agent.into())])
}

fn finding(control: &str, verdict: Option<&Json>) -> Result<Finding> {
    let mut finding = Finding::remark("proposed", "");
    (finding.control, finding.verdict) =
        (Name::new(control), verdict.map(Json::decode).transpose()?);
    Ok(finding)
}

fn when_no_rule_matches() -> Result<Vec<Finding>> {
    let governor = Governor::load(&r#"{"version": 1, "name": "no-rules"}"#.parse()?, &[])?;
    let (action, now) = (Request::new().amount("1").into(), Timestamp::EPOCH);
    let snapshot: Result<Snapshot> =
        governor.snapshot(Standing::default(), &action, now, |_| Ok(Tally::default()));
    Ok(governor.decide(&snapshot?, &action, now).into_decision().findings)
}
