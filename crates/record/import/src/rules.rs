//! Converts a pack's rules. In tesoro the first match decides; here a REJECT wins wherever it stands.

use crate::condition::{ALWAYS, Bounds, Condition, NEVER};
use crate::facts::{Translator, binding_names, passes};
use crate::source::given;
use crate::{Kind, Read, Report};
use outlay::types::{Keyword, Setting};
use outlay::{Json, Verdict};
use std::collections::{BTreeMap, BTreeSet};

pub(crate) struct Rules {
    pub(crate) list: Vec<Json>,
    pub(crate) default: Verdict,
    /// The envelopes whose breach a rule rejects.
    pub(crate) hard: BTreeSet<String>,
    /// The rules so far, as tesoro would try them.
    earlier: Vec<(Verdict, Bounds)>,
}

impl Rules {
    pub(crate) fn read(pack: &Setting<'_>, high_risk: Json, report: &mut Report) -> Read<Self> {
        let high_risk = Condition::compare("risk.score", "gte", high_risk);
        let mut translator = Translator { high_risk, derived: BTreeMap::new(), report };
        pack.section("derived").list(|derived| translator.derive(derived))?;
        let place = |rule: &Setting<'_>| {
            let priority = given(rule, "priority", |it| it.integer(i64::MIN..=i64::MAX))?;
            Ok((priority.unwrap_or(500), rule.required("id", Setting::text)?))
        };
        let written = pack.required("rules", Setting::items)?.into_iter();
        let mut written =
            written.map(|rule| Ok((place(&rule)?, rule))).collect::<Read<Vec<_>>>()?;
        written.sort_by(|left, right| left.0.cmp(&right.0));

        let (list, hard, earlier) = Default::default();
        let mut rules = Self { list, default: Verdict::Review, hard, earlier };
        for ((_, id), rule) in written {
            rules.convert(&id, &rule, &mut translator)?;
        }
        Ok(rules)
    }

    fn convert(&mut self, id: &str, written: &Setting<'_>, with: &mut Translator<'_>) -> Read<()> {
        let (when, then): (_, Verdict) =
            (written.section("when"), written.required("then", Setting::keyword)?);
        let reason = given(written, "reason", Setting::text)?.unwrap_or_default();
        let mut note = |kind, what: &str| with.report.note(kind, format!("the rule {id}{what}"));
        for (key, _) in written.entries()? {
            if !["id", "priority", "when", "then", "reason"].contains(&key) {
                note(Kind::NotCarried, &format!("'s key {key}, which tesoro ignores"));
            }
        }
        if self.earlier.last().is_some_and(|(_, bounds)| bounds.must == ALWAYS) {
            note(Kind::NotCarried, ", which no request reaches");
            return Ok(());
        }
        if let Some(names) = only_binding(when.json()).filter(|_| then == Verdict::Reject) {
            note(Kind::Changed, &format!(" is now `hard: true` on {}", names.join(", ")));
            self.hard.extend(names.iter().map(|name| name.replace("emergency_reserve", "balance")));
            return Ok(());
        }
        let bounds = with.when(&when, &format!("the rule {id}"))?;
        match then {
            _ if bounds.may == NEVER => {
                let detail =
                    format!("the rule {id} is left to the sanctions control, or never matches");
                with.report.note(Kind::Changed, detail);
            }
            Verdict::Approve => {
                if !bounds.may.excludes(&with.high_risk) {
                    let risky = Condition::all([bounds.may.clone(), with.high_risk.clone()]);
                    let reason = "a high risk score turns this approval into an escalation";
                    self.push(&format!("{id}/high-risk"), risky, Verdict::Escalate, reason);
                }
                self.push(id, bounds.must.clone(), then, &reason);
            }
            // As the default it would be hidden by a rule that fires in doubt.
            Verdict::Reject if bounds.must == ALWAYS && self.earlier.iter().all(is_exact) => {
                self.default = then
            }
            _ => self.push(id, bounds.may.clone(), then, &reason),
        }
        self.earlier.push((then, bounds));
        Ok(())
    }

    /// A rule that is tried out of turn applies only where no milder one before it would have.
    fn push(&mut self, id: &str, mut when: Condition, then: Verdict, reason: &str) {
        let rivals =
            || self.earlier.iter().filter(|(it, bounds)| *it < then && !bounds.may.excludes(&when));
        // A REVIEW that fires in doubt must not hide an escalation.
        let jumps = then == Verdict::Escalate
            && rivals().any(|(it, bounds)| *it == Verdict::Review && bounds.may != bounds.must);
        if jumps || then == Verdict::Reject {
            let milder = Condition::any(rivals().map(|(_, bounds)| bounds.must.clone()));
            when = Condition::all([when, milder.negated()]);
        }
        if when == NEVER {
            return;
        }
        let mut written = rule(id, when.to_json(), then, reason);
        if let Some(members) = written.as_object_mut().filter(|_| jumps) {
            members.insert("priority".into(), 1u64.into());
        }
        self.list.push(written);
    }
}

pub(crate) fn rule(id: &str, when: Json, then: Verdict, reason: &str) -> Json {
    let reason = (!reason.trim().is_empty()).then(|| ("reason", reason.into()));
    let members = [("id", id.into()), ("when", when), ("then", then.as_str().into())];
    Json::object(members.into_iter().chain(reason))
}

fn is_exact((then, bounds): &(Verdict, Bounds)) -> bool {
    !then.waits() || bounds.may == bounds.must
}

/// The envelopes that a rule names, if it asks for nothing but that one of them binds.
fn only_binding(when: &Json) -> Option<Vec<&str>> {
    let is_implied = |(fact, test): (&String, &Json)| {
        fact == "budget.binding" || fact == "budget.ok" && passes(test, false) == Some(true)
    };
    binding_names(when.get("budget.binding")?)
        .filter(|_| when.as_object().is_some_and(|members| members.iter().all(is_implied)))
}
