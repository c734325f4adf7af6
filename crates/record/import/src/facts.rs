//! Translates tesoro's `when`, fact by fact.

use crate::condition::{ALWAYS, Bounds, Condition, NEVER, UNTOLD};
use crate::spend::DEFAULT_AGENT;
use crate::{Kind, Read, Report};
use outlay::Json;
use outlay::types::{Action, Setting};
use std::collections::BTreeMap;

/// Derived facts are written out in full, so each could double the size of the last.
const MAX_SIZE: usize = 1000;

const RENAMED: [(&str, &str); 7] = [
    ("amount_usd", "amount"),
    ("channel", "channel"),
    ("resource", "resource"),
    ("risk.score", "risk.score"),
    ("trust.score", "trust.score"),
    ("vendor.id", "counterparty"),
    ("vendor.settled_count", "counterparty.settled"),
];
/// What a caller tells tesoro, and can tell us in `args`.
const TOLD: [&str; 4] =
    ["purpose", "vendor.jurisdiction", "vendor.jurisdiction_state", "vendor.tags"];

pub(crate) struct Translator<'a> {
    pub(crate) high_risk: Condition,
    pub(crate) derived: BTreeMap<String, Bounds>,
    pub(crate) report: &'a mut Report,
}

impl Translator<'_> {
    pub(crate) fn derive(&mut self, written: &Setting<'_>) -> Read<()> {
        let name = format!("derived.{}", written.required("name", Setting::text)?);
        let found =
            ["all", "any", "not"].into_iter().find_map(|key| Some((key, written.get(key)?)));
        let (joiner, clauses) = found.ok_or_else(|| written.error("expected all, any or not"))?;
        let clauses = clauses.list(|clause| self.when(clause, &name))?;
        let bounds = match joiner {
            "all" => Bounds::all(clauses),
            "any" => Bounds::any(clauses),
            _ => Bounds::all(clauses).negated(),
        };
        if bounds.may.size().max(bounds.must.size()) > MAX_SIZE {
            return Err(written.error(format!("written out, it has more than {MAX_SIZE} parts")));
        }
        self.derived.insert(name, bounds);
        Ok(())
    }

    pub(crate) fn when(&mut self, when: &Setting<'_>, owner: &str) -> Read<Bounds> {
        let mut parts = Vec::new();
        for (fact, test) in when.entries()? {
            if TOLD.contains(&fact) {
                let detail = format!(
                    "{owner} now reads {fact} from args.{fact}; a request without it gets the stricter answer"
                );
                self.report.note(Kind::Changed, detail);
            }
            parts.push(self.translate(fact, &test)?.unwrap_or_else(|| {
                let detail = format!(
                    "the test of {fact} in {owner}: where it would matter, the stricter answer is given"
                );
                self.report.note(Kind::NotCarried, detail);
                match (fact, binding_names(test.json())) {
                    ("budget.binding", Some(_)) => {
                        Bounds { may: Condition::fact("budget.ok", false), must: NEVER }
                    }
                    _ => UNTOLD,
                }
            }));
        }
        Ok(Bounds::all(parts))
    }

    /// `None` for a test that we cannot make.
    fn translate(&self, fact: &str, test: &Setting<'_>) -> Read<Option<Bounds>> {
        let json = test.json();
        let is = |name, value: bool| Bounds::from(Condition::fact(name, value));
        let state = |state| Bounds::from(Condition::compare("roi.ratio", "state", state));
        let (yes, no) = match fact {
            "budget.ok" => (is("budget.ok", true), is("budget.ok", false)),
            "vendor.is_new" => (is("trust.cold_start", true), is("trust.cold_start", false)),
            // The sanctions control rejects it, whatever a rule says.
            "vendor.sanctioned" => (NEVER.into(), ALWAYS.into()),
            "roi.known" => (state("measured"), state("absent")),
            "roi.justified" if truth(json).is_some() => {
                let than_one = |comparator| ratio(&Json::object([(comparator, 1u64.into())]));
                (than_one("gte"), than_one("lt"))
            }
            _ => match self.derived.get(fact) {
                Some(bounds) => (bounds.clone(), bounds.clone().negated()),
                None => return self.translate_value(fact, test),
            },
        };
        let cases = [(true, yes), (false, no)]
            .into_iter()
            .map(|(value, bounds)| Some(if passes(json, value)? { bounds } else { NEVER.into() }));
        Ok(cases.collect::<Option<_>>().map(Bounds::any))
    }

    fn translate_value(&self, fact: &str, test: &Setting<'_>) -> Read<Option<Bounds>> {
        let json = test.json();
        let comparators: Vec<&str> =
            json.as_object().map_or(vec!["eq"], |it| it.keys().map(String::as_str).collect());
        let operands: Vec<&Json> = json.as_object().map_or(vec![json], |it| it.values().collect());
        let values =
            || operands.iter().flat_map(|it| it.as_array().unwrap_or(std::slice::from_ref(*it)));
        let fails_on_null = !comparators.iter().any(|it| ["ne", "not_in"].contains(it));
        let renamed = RENAMED.iter().find(|(theirs, _)| *theirs == fact);
        Ok(match (fact, renamed) {
            _ if values().any(Json::is_null) => None,
            (_, Some((_, ours))) => Some(Condition::fact(ours, json.clone()).into()),
            ("agent_id", _) => {
                Some(agent(json, values().any(|it| *it == DEFAULT_AGENT.into()), fails_on_null))
            }
            ("roi.ratio", _) => fails_on_null.then(|| ratio(json)),
            ("risk.flags" | "trust.flags", _) if comparators == ["contains"] => {
                json.get("contains").and_then(Json::as_str).and_then(|flag| self.flag(fact, flag))
            }
            ("budget.binding" | "budget.headroom_usd" | "roi.justified", _) => None,
            ("risk.flags" | "trust.flags", _) => None,
            _ if TOLD.contains(&fact) => {
                let name = format!("args.{fact}");
                let (test, absent) = (
                    Condition::fact(&name, json.clone()),
                    Condition::compare(&name, "state", "absent"),
                );
                Some(Bounds {
                    may: Condition::any([test.clone(), absent.clone()]),
                    must: Condition::all([test, absent.negated()]),
                })
            }
            _ => return Err(test.key_error(format!("tesoro 0.1.3 has no fact {fact:?}"))),
        })
    }

    fn flag(&self, list: &str, flag: &str) -> Option<Bounds> {
        let full = |part| Condition::compare(part, "gte", 1u64);
        let condition = match (list, flag) {
            ("risk.flags", "high_risk") => self.high_risk.clone(),
            ("risk.flags", "velocity_burst") => full("risk.velocity"),
            ("risk.flags", "vendor_repriced") => full("risk.repricing"),
            ("risk.flags", "unknown_vendor") | ("trust.flags", "new_vendor") => {
                Condition::fact("trust.cold_start", true)
            }
            ("risk.flags", "disputed_history") | ("trust.flags", "disputes_on_record") => {
                Condition::fact("risk.disputed", true)
            }
            _ => return None,
        };
        Some(condition.into())
    }
}

/// The envelopes that a test of `budget.binding` asks for, if it is that plain.
pub(crate) fn binding_names(test: &Json) -> Option<Vec<&str>> {
    let only = |key| test.get(key).filter(|_| test.as_object().is_some_and(|it| it.len() == 1));
    match only("in") {
        Some(names) => names.as_array()?.iter().map(Json::as_str).collect(),
        None => Some(vec![only("eq").unwrap_or(test).as_str()?]),
    }
}

/// Our unnamed agent stands for tesoro's, so a test that names theirs covers ours.
fn agent(test: &Json, names_default: bool, is_positive: bool) -> Bounds {
    let (theirs, ours) =
        (Condition::fact("agent", test.clone()), Condition::fact("agent", Action::DEFAULT_AGENT));
    match (names_default, is_positive) {
        (false, _) => theirs,
        (true, true) => Condition::any([theirs, ours]),
        (true, false) => Condition::all([theirs, ours.negated()]),
    }
    .into()
}

/// tesoro has no ratio for a price of zero.
fn ratio(test: &Json) -> Bounds {
    let test = Condition::fact("roi.ratio", test.clone());
    Bounds {
        must: Condition::all([test.clone(), Condition::compare("amount", "gt", 0u64)]),
        may: test,
    }
}

/// Whether a truth value passes a test.
pub(crate) fn passes(test: &Json, value: bool) -> Option<bool> {
    let Some(comparisons) = test.as_object() else { return Some(truth(test)? == value) };
    comparisons.iter().try_fold(true, |so_far, (comparator, operand)| {
        let listed = || operand.as_array()?.iter().map(truth).collect::<Option<Vec<_>>>();
        let holds = match comparator.as_str() {
            "eq" => truth(operand)? == value,
            "ne" => truth(operand)? != value,
            "in" => listed()?.contains(&value),
            "not_in" => !listed()?.contains(&value),
            _ => return None,
        };
        Some(so_far && holds)
    })
}

/// tesoro's YAML has more words for true and false than ours.
fn truth(value: &Json) -> Option<bool> {
    match value.as_str().map(str::to_ascii_lowercase).as_deref() {
        Some("yes" | "on" | "true") => Some(true),
        Some("no" | "off" | "false") => Some(false),
        _ => value.as_bool(),
    }
}
