//! The Decision Record, projected from an action's entries and stored nowhere.

use crate::{Audience, HASH_BITS, HASH_FUNCTION, Profile, identity};
use outlay_core_types::{
    Action, Amount, Decision, EnvelopeReading, Finding, Json, Keyword, Name, Number, Reading,
    Request, Verdict, control,
};
use outlay_ledger::command::Record;
use outlay_ledger::entry::{Approval, Body, Ruled};
use outlay_ledger::{Error, Recorded, State, Trail};

/// The record that was asked for. It is what a ledger takes as its projection.
pub fn project(asked: &Record, trail: &Trail<'_>) -> Result<Json, Error> {
    let profile: Profile = asked.profile.as_deref().map_or(Ok(Profile::default()), str::parse)?;
    let audience: Audience =
        asked.audience.as_deref().map_or(Ok(Audience::default()), str::parse)?;
    let (Some(ruling), Some(request)) = (trail.decided.body.ruling(), &trail.outcome.request)
    else {
        return Err(Error::invalid("the action has no decision"));
    };
    let source = Source { trail, ruling, decision: &ruling.decision, request };
    let mut record = source.record();
    let implementation = source.implementation(profile, audience, &profile.unmet(&record));
    if let Some(members) = record.as_object_mut() {
        members.insert("implementation".into(), implementation);
    }
    Ok(audience.disclose_record(record))
}

/// Every finding, whether or not it narrowed. One with no opinion has a null verdict.
pub fn reasons(findings: &[Finding]) -> Json {
    Json::array(findings.iter().map(|finding| {
        Json::object([
            ("source", (&finding.control).into()),
            ("code", (&finding.code).into()),
            ("detail", (&finding.detail).into()),
            ("verdict", finding.verdict.map(Verdict::as_str).into()),
        ])
    }))
}

struct Source<'a> {
    trail: &'a Trail<'a>,
    ruling: &'a Ruled,
    decision: &'a Decision,
    request: &'a Request,
}

impl Source<'_> {
    fn record(&self) -> Json {
        let Trail { outcome, decided, previous, policy, .. } = self.trail;
        let policy = [
            ("id", policy.get("name").cloned().into()),
            ("version", self.ruling.policy.to_string().into()),
        ];
        let evidence = [
            ("evidenceHash", decided.hash.to_string().into()),
            ("chainSequence", decided.seq.into()),
            ("previousHash", previous.map(|hash| hash.to_string()).into()),
        ];
        Json::object([
            ("aegsVersion", crate::VERSION.into()),
            ("decisionId", (&outcome.id).into()),
            ("agentId", (&outcome.agent).into()),
            ("intentId", self.decision.intents.first().into()),
            ("actor", self.actor()),
            ("action", self.action()),
            ("decision", self.decision.verdict.as_str().into()),
            ("authorization", self.authorization()),
            ("budgetState", self.budget().into()),
            ("assessments", self.assessments()),
            ("intelligence", self.intelligence()),
            ("policy", Json::object(policy)),
            ("humanReview", self.trail.entries.iter().rev().find_map(|e| self.review(e)).into()),
            ("settlement", self.settlement().into()),
            ("timestamp", decided.at.to_string().into()),
            ("evidence", Json::object(evidence)),
        ])
    }

    /// The schema is open only here, so this holds what it has no field for.
    fn implementation(&self, profile: Profile, audience: Audience, unmet: &[&str]) -> Json {
        let outcome = &self.trail.outcome;
        let agent = self.ruling.snapshot.standing.lineage.first();
        let compliance = (profile != Profile::None).then(|| {
            Json::object([
                ("profile", profile.name().into()),
                ("conformant", unmet.is_empty().into()),
                ("unmet", Json::array(unmet.iter().copied())),
            ])
        });
        let targets = outcome.targets.iter().map(|target| &target.value);
        Json::object([
            ("name", "outlay".into()),
            ("version", env!("CARGO_PKG_VERSION").into()),
            ("hash", format!("{HASH_FUNCTION}, {HASH_BITS} bits").into()),
            ("profile", profile.name().into()),
            ("compliance", compliance.into()),
            ("audience", audience.name().into()),
            ("identity", agent.map(|it| audience.disclose_identity(&identity(it))).into()),
            ("amountState", self.amount().1.into()),
            ("amountAsSent", self.amount_as_sent().into()),
            ("state", outcome.state.map(|state| state.to_string()).into()),
            ("tool", outcome.tool.as_ref().into()),
            ("targets", Json::array(targets)),
            ("tightest", self.decision.tightest.as_ref().into()),
            ("approvals", Json::array(&outcome.approvals)),
            ("deniedBy", outcome.denied_by.as_ref().into()),
            ("refunded", outcome.refunded.into()),
            ("disputed", outcome.disputed.into()),
        ])
    }

    fn actor(&self) -> Json {
        let agent = self.ruling.snapshot.standing.lineage.first();
        // The arithmetic gate refuses before identity runs.
        if !self.ran("identity.registered") {
            return Json::Null;
        }
        Json::object([
            ("known", agent.is_some().into()),
            ("status", agent.map(|agent| agent.status.as_str()).into()),
            ("delegatedFrom", agent.and_then(|agent| agent.parent.as_ref()).into()),
        ])
    }

    fn action(&self) -> Json {
        let outcome = &self.trail.outcome;
        let resource = outcome.targets.first().map(|target| &target.value);
        let counterparty = outcome
            .counterparty
            .iter()
            .map(|name| ("counterparty", Json::object([("id", name.into())])));
        let members = [
            ("channel", outcome.channel.as_str().into()),
            ("resource", resource.or(outcome.tool.as_ref()).map_or("", Name::as_str).into()),
            ("amount", self.amount().0.into()),
            ("asset", (&self.decision.asset).into()),
            ("purpose", self.request.purpose.as_deref().into()),
        ];
        Json::object(members.into_iter().chain(counterparty))
    }

    /// The schema needs a decimal even where there is none, so a state goes beside it.
    fn amount(&self) -> (String, &'static str) {
        let action = Action::new(self.request);
        if action.bad_amount.is_none() {
            let state = if action.amount.is_some() { "measured" } else { "absent" };
            return (action.amount.unwrap_or_default().to_string(), state);
        }
        let number = self.request.amount.as_ref().and_then(|text| text.parse::<Number>().ok());
        let plain = number.map(|number| number.to_string()).filter(|text| !text.contains('e'));
        (plain.unwrap_or_else(|| Amount::ZERO.to_string()), "refused")
    }

    fn amount_as_sent(&self) -> Option<String> {
        let atomic = self.request.amount_atomic.as_ref();
        self.request.amount.clone().or(atomic.map(|atomic| format!("{atomic} atomic units")))
    }

    fn authorization(&self) -> Json {
        Json::object([
            ("decidingEngine", (&self.decision.control).into()),
            ("matchedRule", self.decision.rule.as_ref().into()),
            ("deterministicVerdict", self.verdict_without_advice().as_str().into()),
            ("reasons", reasons(&self.decision.findings)),
        ])
    }

    fn verdict_without_advice(&self) -> Verdict {
        let findings = self.decision.findings.iter().filter(|it| it.control != control::EIAP);
        findings.filter_map(|finding| finding.verdict).max().unwrap_or(self.decision.verdict)
    }

    fn budget(&self) -> Option<Json> {
        let ok = self.decision.facts.get("budget.ok").measured()?.as_bool()?;
        Some(Json::object([
            ("ok", ok.into()),
            ("binding", self.decision.binding.as_ref().into()),
            ("envelopes", Json::array(self.decision.envelopes.iter().map(|it| self.envelope(it)))),
        ]))
    }

    fn envelope(&self, reading: &EnvelopeReading) -> Json {
        let channel = self.trail.outcome.channel.as_str();
        let listed = self.trail.policy.get("envelopes").and_then(|all| all.get(channel));
        let mut listed = listed.and_then(Json::as_array).unwrap_or_default().iter();
        let written =
            listed.find(|it| it.get("name").and_then(Json::as_str) == Some(&reading.name));
        // The schema needs `used` as text, and the standard forbids a figure for a ceiling.
        let used = reading.used.map_or("not-applicable".into(), |used| used.to_string());
        Json::object([
            ("name", (&reading.name).into()),
            // A record has no arguments, and so no bucket that is made from them.
            ("bucket", if reading.sealed { "(sealed)".into() } else { (&reading.bucket).into() }),
            ("window", written.and_then(|it| it.get("window")).cloned().into()),
            ("limit", reading.limit.to_string().into()),
            ("used", used.into()),
            ("headroom", reading.headroom().to_string().into()),
            ("cumulative", reading.used.is_some().into()),
        ])
    }

    /// There is no `aml` here, because there is no such control.
    fn assessments(&self) -> Json {
        let is = |fact| self.decision.facts.get(fact).measured().and_then(|it| it.as_bool());
        let listed = self.decision.findings.iter().any(|it| it.control == control::SANCTIONS);
        let screened = self.decision.control != control::ARITHMETIC;
        let sanctions = [
            ("assessed", screened.into()),
            ("level", screened.then_some(if listed { "listed" } else { "not-listed" }).into()),
            ("detail", "whole names, against the policy's own lists".into()),
        ];
        let ratio = self.decision.facts.get("roi.ratio");
        let roi = [
            ("assessed", self.ran("roi.ratio").into()),
            ("level", ratio.measured().map(Json::from).into()),
            ("detail", format!("the ratio of value to cost is {}", ratio.state()).into()),
        ];
        let cold_start = (is("trust.cold_start") == Some(true)).then_some("cold-start");
        let disputed = (is("risk.disputed") == Some(true)).then_some("disputed");
        Json::object([
            ("trust", self.score("trust.score", cold_start)),
            ("risk", self.score("risk.score", disputed)),
            ("roi", Json::object(roi)),
            ("sanctions", Json::object(sanctions)),
        ])
    }

    fn score(&self, fact: &str, indicator: Option<&str>) -> Json {
        let score = self.decision.facts.decimal(fact);
        Json::object([
            ("assessed", self.ran(fact).into()),
            ("score", score.and_then(|it| it.to_string().parse::<Number>().ok()).into()),
            ("indicators", Json::array(indicator)),
        ])
    }

    fn intelligence(&self) -> Json {
        let advice = self.ruling.snapshot.advice.as_ref();
        let answer = advice.and_then(|advice| advice.verdict);
        let skipped = match (advice, answer) {
            (None, _) => Some("no advisor was asked"),
            (_, None) => Some("not-run: the advisor gave no answer"),
            _ => None,
        };
        let changed = self.verdict_without_advice() != self.decision.verdict;
        Json::object([
            ("consulted", answer.is_some().into()),
            ("skipReason", skipped.into()),
            ("model", advice.map(|advice| &advice.model).into()),
            ("recommendation", answer.map(Verdict::as_str).into()),
            ("changedVerdict", answer.map(|_| changed).into()),
        ])
    }

    fn review(&self, entry: &Recorded) -> Option<Json> {
        let (kind, note, lifted) = match &entry.body {
            Body::Approve(body) if body.result == Approval::Held => {
                ("approval", body.note.as_deref(), Some(self.decision.verdict.as_str()))
            }
            Body::Deny(body) => ("denial", body.note.as_deref(), None),
            Body::Expire(_) => ("expired", None, None),
            _ => return None,
        };
        Some(Json::object([
            ("type", kind.into()),
            ("at", entry.at.to_string().into()),
            ("note", note.into()),
            ("overrodeVerdict", lifted.into()),
        ]))
    }

    fn settlement(&self) -> Option<Json> {
        let outcome = &self.trail.outcome;
        let paid = outcome.state == Some(State::Settled);
        (paid || outcome.state == Some(State::Voided)).then(|| {
            Json::object([
                ("settled", paid.into()),
                ("success", paid.into()),
                ("amount", outcome.amount.filter(|_| paid).into()),
            ])
        })
    }

    fn ran(&self, fact: &str) -> bool {
        *self.decision.facts.get(fact) != Reading::NotRun
    }
}
