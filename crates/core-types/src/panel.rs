//! Several engines that decide together: gate, measure, judge, fold, conclude.

use crate::engine::usual_asset;
use crate::{
    Action, Case, Decision, Engine, FactSpec, Facts, Finding, Meter, Name, Need, Needs, Role,
    Snapshot, Standing, Steps, Tally, Timestamp, Verdict, control,
};
use alloc::{format, string::ToString, sync::Arc, vec::Vec};

/// Engines in their order of attribution, and the one way in which they reach a decision.
///
/// A governor is a panel that a policy describes, and [`Standalone`](crate::Standalone) is one with
/// counters in memory. Every panel refuses a bad amount before any engine runs, and a frozen ledger
/// after them. Its verdict is the most severe that any engine finds.
#[derive(Clone)]
pub struct Panel {
    members: Vec<Member>,
    facts: Vec<FactSpec>,
    /// Every declared fact, not yet run.
    blank_facts: Facts,
    meters: Vec<Meter>,
    dispositive: Vec<&'static str>,
}

#[derive(Clone)]
struct Member {
    engine: Arc<dyn Engine>,
    name: &'static str,
    role: Role,
    first_fact: usize,
}

/// Why an engine cannot join a [`Panel`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PanelError {
    /// Another engine has this name, or it is empty.
    #[error("an engine cannot be named {0:?}: the name is taken")]
    NameTaken(&'static str),
    /// This fact is declared already.
    #[error("two engines declare the fact {0}")]
    FactTaken(&'static str),
    /// Another engine has this role.
    #[error("two engines have the role {0:?}")]
    RoleTaken(Role),
}

impl Default for Panel {
    fn default() -> Self {
        Self {
            members: Vec::new(),
            facts: Vec::new(),
            blank_facts: Facts::default(),
            meters: Vec::new(),
            dispositive: Self::DISPOSITIVE.into(),
        }
    }
}

impl Panel {
    /// The controls that are dispositive in every panel, in order of precedence.
    pub const DISPOSITIVE: [&'static str; 2] = [control::SANCTIONS, control::FREEZE];

    /// Adds an engine after the others.
    pub fn push(&mut self, engine: Arc<dyn Engine>, role: Role) -> Result<(), PanelError> {
        self.insert(usize::MAX, engine, role)
    }

    /// Adds an engine with `place` others before it in the order of attribution. Its facts follow
    /// all that are declared so far, wherever it stands.
    pub fn insert(
        &mut self,
        place: usize,
        engine: Arc<dyn Engine>,
        role: Role,
    ) -> Result<(), PanelError> {
        let name = engine.name();
        if name.is_empty() || self.members.iter().any(|member| member.name == name) {
            return Err(PanelError::NameTaken(name));
        }
        if role != Role::Plain && self.member_in(role).is_some() {
            return Err(PanelError::RoleTaken(role));
        }
        let facts = [self.facts.as_slice(), engine.facts()].concat();
        let mut names: Vec<&str> = facts.iter().map(FactSpec::name).collect();
        names.sort_unstable();
        if let Some([twice, _]) = names.array_windows().find(|[left, right]| left == right) {
            return Err(PanelError::FactTaken(twice));
        }
        self.meters.extend_from_slice(engine.meters());
        self.meters.sort_by_key(Meter::id);
        self.meters.dedup_by_key(|meter| meter.id());
        let member = Member { engine, name, role, first_fact: self.facts.len() };
        self.members.insert(place.min(self.members.len()), member);
        self.blank_facts = Facts::declared(&facts);
        self.facts = facts;
        Ok(())
    }

    /// Attributes a decision to this control whenever it has an opinion, unless one that was
    /// declared earlier has one too. It changes no verdict.
    pub fn declare_dispositive(&mut self, control: &'static str) {
        self.dispositive.push(control);
    }

    /// The engines, in their order of attribution.
    pub fn engines(&self) -> impl ExactSizeIterator<Item = &dyn Engine> {
        self.members.iter().map(|member| &*member.engine)
    }

    /// Every declared fact, at the position that it has in a decision's [`Facts`].
    pub fn facts(&self) -> &[FactSpec] {
        &self.facts
    }

    /// The counters that the engines need kept, each once, in order of id.
    pub fn meters(&self) -> &[Meter] {
        &self.meters
    }

    /// Gathers what the engines need for this action, and only that, by asking `answer`.
    pub fn snapshot<E>(
        &self,
        standing: Standing,
        action: &Action,
        now: Timestamp,
        mut answer: impl FnMut(&Need) -> Result<Tally, E>,
    ) -> Result<Snapshot, E> {
        let mut snapshot = Snapshot::default();
        if action.bad_amount.is_none() {
            let asset = self.asset(action);
            let case = Case { asset: &asset, ..Case::new(action, &standing, now) };
            for member in &self.members {
                let mut needs = Needs::default();
                member.engine.needs(&case, &mut needs);
                if !needs.as_slice().is_empty() {
                    let tallies: Result<Vec<Tally>, E> =
                        needs.as_slice().iter().map(&mut answer).collect();
                    snapshot.tallies.insert(member.name.into(), tallies?);
                }
            }
        }
        snapshot.standing = standing;
        Ok(snapshot)
    }

    /// Decides. The same arguments always give the same decision. If no engine has an opinion, its
    /// verdict is REJECT, with no finding behind it.
    pub fn decide(&self, snapshot: &Snapshot, action: &Action, now: Timestamp) -> Decision {
        let asset = self.asset(action);
        let advice = snapshot.advice.as_ref();
        let case = Case { asset: &asset, advice, ..Case::new(action, &snapshot.standing, now) };
        let steps = self.members.iter().map(|member| {
            let tallies = snapshot.tallies.iter().find(|(name, _)| **name == member.name);
            let tallies = tallies.map_or([].as_slice(), |(_, tallies)| tallies);
            Steps::new(&*member.engine, member.role, member.first_fact, tallies)
        });
        let mut decision = Decision::new(asset.clone(), self.blank_facts.blank());
        let steps: Vec<Steps<'_>> = steps.collect();
        run(&steps, &case, &self.dispositive, Verdict::Approve, &mut decision);
        decision
    }

    fn asset(&self, action: &Action) -> Name {
        let default = || self.member_in(Role::Budgets)?.engine.default_asset(action.channel);
        let asset = action.asset.as_ref().or_else(default);
        asset.cloned().unwrap_or(Name::fixed(usual_asset(action.channel)))
    }

    fn member_in(&self, role: Role) -> Option<&Member> {
        self.members.iter().find(|member| member.role == role)
    }
}

impl core::fmt::Debug for Panel {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_list().entries(self.engines().map(Engine::name)).finish()
    }
}

/// Fills in a blank decision. The engines conclude on a verdict that is at least `others`.
pub(crate) fn run(
    engines: &[Steps<'_>],
    case: &Case<'_>,
    dispositive: &[&str],
    others: Verdict,
    decision: &mut Decision,
) {
    if let Some(error) = case.action.bad_amount {
        let refusal = Finding::new(Verdict::Reject, error.code(), error.to_string());
        add(decision, control::ARITHMETIC, refusal);
        fold_into(decision, dispositive);
        return;
    }
    engines.iter().for_each(|engine| engine.measure(case, decision));
    for engine in engines {
        let before = decision.findings.len();
        engine.judge(case, decision);
        // Were its silence a refusal, another engine's REVIEW would loosen the decision.
        let is_silent = || decision.findings.iter().skip(before).all(|own| own.verdict.is_none());
        if engine.role() == Role::Approval && is_silent() {
            let detail = format!("{} did not approve it, and no other engine can", engine.name());
            add(decision, engine.name(), Finding::new(Verdict::Review, "not-approved", detail));
        }
    }
    if case.standing.frozen {
        let detail = "all spending is frozen until someone runs `outlay thaw`";
        add(decision, control::FREEZE, Finding::new(Verdict::Reject, "frozen", detail));
    }
    let judged = fold_into(decision, dispositive).map_or(others, |own| own.max(others));

    let found = decision.findings.len();
    engines.iter().for_each(|engine| engine.conclude(case, judged, decision));
    // A conclusion can add nothing but a refusal.
    let is_refused = decision.findings.len() != found;
    if is_refused {
        fold_into(decision, dispositive);
    }
    if is_refused || !judged.waits() {
        decision.review = None;
    }
}

fn add(decision: &mut Decision, control: &'static str, mut finding: Finding) {
    finding.control = control.into();
    decision.findings.push(finding);
}

/// With no opinion at all, a decision stays as it began: refused.
fn fold_into(decision: &mut Decision, dispositive: &[&str]) -> Option<Verdict> {
    let (verdict, control) = attribute(&decision.findings, dispositive)?;
    decision.control = control.clone();
    decision.verdict = verdict;
    Some(verdict)
}

/// The most severe verdict among the findings, and the control to which it is attributed: the
/// first to reach it, unless a `dispositive` one has an opinion. `None` when no finding has one.
#[inline]
pub fn attribute<'a>(findings: &'a [Finding], dispositive: &[&str]) -> Option<(Verdict, &'a Name)> {
    let rank = |control: &str| dispositive.iter().rev().position(|name| *name == control);
    let opinions = findings.iter().filter_map(|finding| Some((finding.verdict?, &finding.control)));
    opinions.reduce(|standing, next| {
        let takes_over = (rank(next.1), next.0) > (rank(standing.1), standing.0);
        (standing.0.max(next.0), if takes_over { next.1 } else { standing.1 })
    })
}
