//! One rule: whether it matches, and what it then finds.

use crate::{
    condition::Condition,
    fact::{Fact, Known, View, Vocabulary},
    form,
    rewrite::Rewrite,
    truth::Truth,
};
use alloc::{collections::BTreeMap, format, string::String, vec::Vec};
use outlay_core_types::{
    Action, Constraints, Edit, Finding, Json, Keyword, Mode, Name, Reading, Setting, SettingError,
    Verdict, fold,
};

const KEYS: [&str; 9] =
    ["id", "when", "then", "priority", "reason", "constraints", "approvers", "rewrite", "mode"];
const MAX_PRIORITY: i64 = 1_000_000_000;
const MAX_REASON_BYTES: usize = 4096;
/// Beyond this many pairs of a command and a target, `args.command` is unknown.
const MAX_PAIRS: usize = 65_536;

#[derive(Debug)]
pub(crate) struct Rule {
    pub(crate) id: Name,
    pub(crate) when: Condition,
    pub(crate) then: Verdict,
    pub(crate) priority: i64,
    pub(crate) mode: Mode,
    pub(crate) constraints: Option<Constraints>,
    pub(crate) approvers: Vec<Name>,
    rewrite: Rewrite,
    reason: Option<Name>,
    detail: Name,
    reads_targets: bool,
    reads_commands: bool,
    reads_arguments: bool,
}

impl Rule {
    pub(crate) fn read(setting: &Setting<'_>, facts: Vocabulary<'_>) -> Result<Self, SettingError> {
        setting.only_keys(&KEYS)?;
        let id = setting.required("id", Setting::name)?;
        let when = setting.required("when", |when| Condition::read(when, facts))?;
        let then: Verdict = setting.required("then", Setting::keyword)?;
        let reason = setting.optional("reason", read_reason)?.filter(|text| !text.is_empty());
        let priority = setting.optional("priority", |p| p.integer(-MAX_PRIORITY..=MAX_PRIORITY))?;
        let constraints = Constraints::read(&setting.section("constraints"))?;
        let reads = |is: fn(&Fact) -> bool| when.comparisons().iter().any(|c| c.facts().any(is));
        let mode = setting.optional("mode", Setting::keyword)?.unwrap_or_default();
        if mode == Mode::Observe && then == Verdict::Approve {
            let message = "an approving rule stops nothing, so there is nothing to observe: try it with `outlay replay --policy`";
            return Err(setting.section("mode").error(message));
        }
        Ok(Self {
            priority: priority.unwrap_or(0),
            constraints: (!constraints.is_empty()).then_some(constraints),
            approvers: read_approvers(&setting.section("approvers"), then)?,
            rewrite: Rewrite::read(&setting.section("rewrite"))?,
            detail: reason.clone().unwrap_or_else(|| format!("rule {id} matched").into()),
            reads_targets: reads(|fact| *fact == Fact::Resource),
            reads_commands: reads(|fact| *fact == Fact::Command),
            reads_arguments: reads(|fact| matches!(fact, Fact::Command | Fact::Argument(_))),
            id,
            mode,
            when,
            then,
            reason,
        })
    }

    /// A tightening rule needs one target and command to match, and an approving rule all.
    #[inline]
    pub(crate) fn truth(&self, known: &Known<'_>) -> Truth {
        let tightening = self.then != Verdict::Approve;
        let targets = known.case.action.targets.as_slice();
        let target = targets.first().map(|target| target.value.as_str());
        let view = known.view(target, tightening);
        if self.reads_commands || (self.reads_targets && targets.len() > 1) {
            return self.truth_of_each(view);
        }
        self.when.truth(&view)
    }

    #[inline(never)]
    fn truth_of_each(&self, view: View<'_>) -> Truth {
        let truths = self.views(view).map(|view| self.when.truth(&view));
        if view.tightening { Truth::any(truths) } else { Truth::all(truths) }
    }

    #[inline]
    pub(crate) fn fires_on(&self, truth: Truth) -> bool {
        truth == Truth::True || (truth == Truth::Untold && self.then != Verdict::Approve)
    }

    /// Says so if an argument of the wrong type is what leaves the rule untold.
    #[inline]
    pub(crate) fn wrong_type(&self, known: &Known<'_>) -> Option<String> {
        if !self.reads_arguments {
            return None;
        }
        // As a tightening rule sees it, so that a rule for some other tool stays silent.
        let view = known.view(None, true);
        let mut untold = self.views(view).filter(|view| self.when.truth(view) == Truth::Untold);
        untold.find_map(|view| self.when.comparisons().iter().find_map(|c| c.wrong_type(&view)))
    }

    /// Whether it has an effect even when another rule wins.
    #[inline]
    pub(crate) fn matters_anyway(&self) -> bool {
        self.constraints.is_some() || self.mode == Mode::Observe
    }

    pub(crate) fn would_rewrite(&self, action: &Action) -> bool {
        self.rewrite.changes(action).next().is_some()
    }

    #[inline]
    pub(crate) fn edits(&self, action: &Action) -> Vec<Edit> {
        self.rewrite.changes(action).cloned().collect()
    }

    #[inline]
    pub(crate) fn finding(&self, edits: &[Edit]) -> Finding {
        if edits.is_empty() {
            let finding = Finding::new(self.then, "rule", self.detail.clone());
            return finding.about(&self.id).liftable_by(&self.approvers);
        }
        let changes: Vec<_> =
            edits.iter().map(|edit| format!("args.{} = {}", edit.path, edit.value)).collect();
        let detail = format!("{}; propose it again with {}", self.detail, changes.join(", "));
        Finding::new(Verdict::Reject, "rewrite", detail).about(&self.id)
    }

    pub(crate) fn form(&self, place: usize) -> form::Rule {
        form::Rule {
            id: self.id.clone(),
            place,
            when: form::When::of(&self.when),
            then: self.then,
            mode: self.mode,
            constraints: self.constraints.clone(),
            caps: self.rewrite.caps.clone(),
            sets: self.rewrite.sets.clone(),
        }
    }

    pub(crate) fn to_json(&self) -> Json {
        let stated = [
            ("id", (&self.id).into()),
            ("when", self.when.to_json()),
            ("then", self.then.as_str().into()),
            ("priority", self.priority.into()),
            ("constraints", (&self.constraints.clone().unwrap_or_default()).into()),
            ("approvers", Json::array(&self.approvers)),
            ("rewrite", self.rewrite.to_json()),
        ];
        let reason = self.reason.as_ref().map(|reason| ("reason", reason.into()));
        let mode = (self.mode != Mode::Enforce).then(|| ("mode", self.mode.as_str().into()));
        Json::object(stated.into_iter().chain(reason).chain(mode))
    }

    /// The action with each of the targets and commands that the rule can tell apart.
    #[inline]
    fn views<'a>(&self, view: View<'a>) -> impl Iterator<Item = View<'a>> {
        let action = view.case.action;
        let targets = if self.reads_targets { action.targets.as_slice() } else { &[] };
        let command = if self.reads_commands { action.arg("command") } else { None };
        let is_line = |items: &&[Json]| items.iter().all(|item| item.as_str().is_some());
        let (commands, otherwise) = match command.and_then(Json::as_array).filter(is_line) {
            Some(line) if line.len().saturating_mul(targets.len()) > MAX_PAIRS => {
                ([].as_slice(), Reading::Unknown)
            }
            line => (line.unwrap_or_default(), Reading::or_absent(command)),
        };
        (0..commands.len().max(1)).flat_map(move |at| {
            let command = commands.get(at).map_or(otherwise, Reading::Measured);
            (0..targets.len().max(1)).map(move |at| {
                let target = targets.get(at).map(|target| target.value.as_str());
                View { target, command, ..view }
            })
        })
    }
}

fn read_reason(setting: &Setting<'_>) -> Result<Name, SettingError> {
    match setting.text()?.trim() {
        reason if reason.len() <= MAX_REASON_BYTES => Ok(Name::new(reason)),
        _ => Err(setting.error(format!("a reason is at most {MAX_REASON_BYTES} bytes long"))),
    }
}

fn read_approvers(setting: &Setting<'_>, then: Verdict) -> Result<Vec<Name>, SettingError> {
    let names = setting.list(Setting::name)?;
    if !names.is_empty() && !then.waits() {
        return Err(setting.key_error(format!(
            "approvers answer a REVIEW or an ESCALATE, and nobody is asked about this {then}"
        )));
    }
    let people = names.iter().map(|name| (fold(name), Name::new(name.trim())));
    Ok(BTreeMap::from_iter(people).into_values().collect())
}
