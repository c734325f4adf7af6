//! Whether an edit lets anything through with no person that the old policy stopped.
//!
//! It is shown for one action on any ledger: whatever the new policy approves, the old one does.

use crate::calendar::{self, DAY, MAX_SPAN};
use crate::diagram::Set;
use crate::idle::is_coarser;
use crate::model::{Approval, Detail, Model, highest_limit};
use crate::space::{Constants, Reading, Space};
use crate::witness::{self, Draft, Hunt, Scenario};
use crate::words::listed;
use crate::{Policy, STEPS, on_large_stack};
use outlay_core_types::{Channel, Json, Keyword, Quantity, Verdict, Window, control, fold};
use outlay_governor::EnvelopeSpec;
use outlay_governor::form::{Rule, When};
use outlay_ledger::Error;
use std::collections::BTreeSet;

/// So many of the names that left a sanctions list are tried.
const MAX_NAMES: usize = 8;

/// What a new policy allows that an old one did not.
#[derive(Debug, Default)]
pub struct Edit {
    /// Why it is not proven to allow nothing new. If this is empty, it is.
    pub doubts: Vec<String>,
    /// A history, run under both, whose last request only the new policy lets through.
    pub witness: Option<Scenario>,
    /// What the old policy says to that request.
    pub old_answer: Option<String>,
}

/// Actions that the new policy may approve, and that the old one may stop.
struct Doubt<'a> {
    about: String,
    actions: Set,
    /// The old envelope that they might fill.
    envelope: Option<&'a EnvelopeSpec>,
}

impl Edit {
    /// Compares two policies.
    pub fn between(old: &Policy<'_>, new: &Policy<'_>) -> Result<Self, Error> {
        on_large_stack(|| Self::compare(old, new))?
    }

    fn compare(old: &Policy<'_>, new: &Policy<'_>) -> Result<Self, Error> {
        let mut constants = Constants::default();
        old.gather(&mut constants);
        new.gather(&mut constants);
        let delisted = delisted(old, new);
        for name in delisted.iter().take(MAX_NAMES) {
            constants.word("counterparty", &fold(name));
        }
        let space = Space::new(constants);
        space.allow(2 * STEPS);
        let pair =
            Pair::new(Model { space: &space, policy: old }, Model { space: &space, policy: new });
        let mut doubts = pair.of_rules();
        doubts.extend(pair.of_envelopes());
        doubts.extend(pair.of_other_controls(&delisted));
        doubts.extend(pair.of_constraints());
        if space.is_spent() {
            let doubts = vec!["the policies are too large to compare".into()];
            return Ok(Self { doubts, ..Self::default() });
        }
        doubts.retain(|doubt| doubt.actions != Set::NONE);
        space.allow(STEPS);
        let hunts = doubts.iter().take(witness::MAX_DRAFTS).map(|doubt| pair.hunt(doubt));
        let (witness, old_answer) = witness::tell_apart(old, new, hunts)?.unzip();
        Ok(Self {
            doubts: doubts.into_iter().map(|doubt| doubt.about).collect(),
            witness,
            old_answer,
        })
    }
}

struct Pair<'a> {
    old: Model<'a>,
    new: Model<'a>,
    /// What each new rule may approve that no other new control stops.
    approvals: Vec<Approval<'a>>,
    /// All of that together. It is only needed, and only made, if more than the rules have changed.
    allowed: std::cell::OnceCell<Set>,
    admitted: Set,
}

impl<'a> Pair<'a> {
    fn new(old: Model<'a>, new: Model<'a>) -> Self {
        let impossible = old.or(old.impossible(), old.fact_is("budget.ok", 0));
        let admitted = new.without(new.admitted(highest_limit), impossible);
        Self {
            old,
            new,
            approvals: new.approvals(Detail::Whole),
            allowed: Default::default(),
            admitted,
        }
    }

    fn allowed_in(&self, actions: Set) -> Set {
        let new = self.new;
        let actions = new.and(actions, self.admitted);
        let approved = || new.any(self.approvals.iter().map(|approval| approval.may));
        match actions {
            Set::NONE => Set::NONE,
            _ => new.and(actions, *self.allowed.get_or_init(approved)),
        }
    }

    fn doubt(&self, about: String, actions: Set) -> Doubt<'a> {
        Doubt { about, actions: self.allowed_in(actions), envelope: None }
    }

    fn differs(&self, section: &str) -> bool {
        self.old.policy.section(section) != self.new.policy.section(section)
    }

    /// An action is safe if one old rule approves every target that the new rule could.
    fn of_rules(&self) -> Vec<Doubt<'a>> {
        let (old, new) = (self.old, self.new);
        let comparisons =
            old.policy.rules.iter().map(|rule| &rule.when).flat_map(When::comparisons);
        let mut facts = BTreeSet::from_iter(comparisons.map(|it| it.fact.as_str())).into_iter();
        let is_same = |fact| old.policy.meaning(fact) == new.policy.meaning(fact);
        let read_same =
            ["history", "engines", "trust", "risk", "roi"].iter().all(|it| !self.differs(it));
        if !self.differs("rules") && read_same && facts.all(is_same) {
            return Vec::new();
        }
        let olds = old.approvals(Detail::Whole);
        let doubt = |approval: &Approval<'a>| {
            let targets = new.and(approval.may, self.admitted);
            let (mut left, mut untried) = (targets, Vec::from_iter(&olds));
            while let Some(point) = new.sample(left).filter(|_| !new.is_spent()) {
                match untried.iter().position(|it| new.contains(it.must, &point)) {
                    Some(at) => {
                        let outside = new.without(targets, untried.remove(at).must);
                        left = new.and(left, new.for_some_target(outside));
                    }
                    None => break,
                }
            }
            let who =
                approval.rule.map_or("the policy".into(), |rule| format!("the rule {}", rule.id));
            let about = format!("{who} may approve what the old rules did not");
            // One target that no old rule approves is the plainest witness.
            let plainest = match left {
                Set::NONE => left,
                _ => olds.iter().fold(left, |rest, it| new.without(rest, it.must)),
            };
            Doubt {
                about,
                actions: if plainest == Set::NONE { left } else { plainest },
                envelope: None,
            }
        };
        self.approvals.iter().map(doubt).collect()
    }

    fn of_envelopes(&self) -> Vec<Doubt<'a>> {
        let (old, new) = (self.old, self.new);
        let news = Vec::from_iter(new.policy.enforced().map(|it| (it, new.touches(it))));
        let mut doubts = Vec::new();
        for envelope in old.policy.enforced() {
            let (name, touched) = (&envelope.name, old.touches(envelope));
            let needs_target = |it: &EnvelopeSpec| {
                it.required.as_ref().is_some_and(|key| key.fields().contains(&"resource".into()))
            };
            let mut lacking = old.lacks(envelope);
            if needs_target(envelope)
                && !news
                    .iter()
                    .any(|(it, covered)| needs_target(it) && new.is_within(touched, *covered))
            {
                lacking =
                    old.or(lacking, old.and(touched, old.is_word("resource", Reading::Own, "")));
            }
            doubts.push(self.doubt(format!("an action may lack what {name} requires"), lacking));
            new.charge(news.len());
            let is_kept = news.iter().any(|(other, covered)| {
                self.is_as_tight(other, envelope) && new.is_within(touched, *covered)
            });
            if !is_kept {
                let stopped = match envelope.span {
                    Window::Action => old.exceeds(envelope, envelope.limit.units()),
                    _ => old.and(touched, old.asks(envelope, 1, i128::MAX)),
                };
                let about = format!(
                    "no new envelope is as tight as {name} on the {} channel",
                    envelope.channel
                );
                doubts.push(Doubt { envelope: Some(envelope), ..self.doubt(about, stopped) });
            }
        }
        doubts
    }

    /// Whether the new envelope never has more room than the old, for an action that touches both.
    fn is_as_tight(&self, new: &EnvelopeSpec, old: &EnvelopeSpec) -> bool {
        let zones = (&self.new.policy.zone, &self.old.policy.zone);
        let earned_alike = (&new.filter, &new.key) == (&old.filter, &old.key);
        let old_at = |step: &outlay_governor::EarnedStep| {
            let mut reached = old.earned.iter().filter(|_| earned_alike);
            let reached =
                reached.rfind(|it| it.settled <= step.settled && it.payments <= step.payments);
            reached.map_or(old.limit.units(), |it| it.limit.atomic())
        };
        is_coarser(new, old)
            && calendar::contains((new.span, zones.0), (old.span, zones.1))
            && new.limit.units() <= old.limit.units()
            && new.earned.iter().all(|step| step.limit.atomic() <= old_at(step))
    }

    fn of_other_controls(&self, delisted: &[&str]) -> Vec<Doubt<'a>> {
        let (old, new) = (self.old, self.new);
        let mut doubts =
            vec![self.doubt("more assets are listed".into(), old.has_unlisted_asset())];
        for (control, stopped) in old.objections() {
            doubts.push(self.doubt(format!("{control} may object to less"), stopped));
        }
        if !delisted.is_empty() {
            let names = delisted.iter().take(MAX_NAMES);
            let paid =
                new.any(names.map(|name| new.is_word("counterparty", Reading::Own, &fold(name))));
            let names = listed(delisted.iter().map(|name| name.to_string()), ", ");
            // A listed name has many spellings, and may be a target too.
            let about = format!("no longer sanctioned: {names}");
            let by_name = self.doubt(about.clone(), paid);
            doubts.push(if by_name.actions == Set::NONE {
                self.doubt(about, Set::ALL)
            } else {
                by_name
            });
        }
        let reads_asset = |policy: &Policy<'_>| {
            ["rules", "envelopes", "history"]
                .iter()
                .any(|it| policy.section(it).to_string().contains("\"asset\""))
        };
        let has_new_default = |&channel: &Channel| {
            old.policy.assets(channel).first() != new.policy.assets(channel).first()
        };
        let engines =
            |policy: &Policy<'_>| policy.section("engines").as_array().unwrap_or_default().to_vec();
        let (had, has) = (engines(old.policy), engines(new.policy));
        let takes_away = |entry: &Json| entry.get("replaces").or(entry.get("enabled")).is_some();
        let others_see =
            ["envelopes", "assets", "timezone", control::TRUST, control::RISK, control::ROI];
        let unmodelled = [
            (
                "the default asset",
                Channel::ALL.iter().any(has_new_default) && reads_asset(old.policy),
            ),
            ("when the advisor is asked", self.differs(control::EIAP)),
            (
                "the points of risk",
                self.differs("risk.points") && !old.policy.section("risk.points").is_null(),
            ),
            ("an engine", had.iter().any(|entry| !has.contains(entry))),
            (
                "a built-in engine",
                has.iter().any(|entry| !had.contains(entry) && takes_away(entry)),
            ),
            (
                "a fact that a custom engine may read",
                !old.policy.custom_engines().is_empty()
                    && others_see.iter().any(|it| self.differs(it)),
            ),
        ];
        let changed = unmodelled.into_iter().filter(|(_, has_changed)| *has_changed);
        doubts.extend(changed.map(|(what, _)| self.doubt(format!("{what} has changed"), Set::ALL)));
        doubts
    }

    fn of_constraints(&self) -> Vec<Doubt<'a>> {
        let written =
            |rule: &Rule| (rule.then == Verdict::Approve, rule.mode, format!("{:?}", rule.when));
        let constraining = |model: Model<'a>| {
            let rules = model.policy.rules.iter();
            rules.filter_map(|rule| Some((rule, rule.constraints.as_ref()?, written(rule))))
        };
        let news = Vec::from_iter(constraining(self.new));
        let dropped = constraining(self.old).filter(|(_, constraints, when)| {
            !news.iter().filter(|it| it.2 == *when).any(|(_, kept, _)| {
                let mut both = (*kept).clone();
                both.intersect(constraints);
                both == **kept
            })
        });
        let doubt = |(rule, ..): (&Rule, _, _)| {
            self.doubt(
                format!("the constraints of {} may be looser", rule.id),
                self.old.fires(rule),
            )
        };
        dropped.map(doubt).collect()
    }

    fn hunt(&self, doubt: &Doubt<'_>) -> Hunt {
        let (old, new) = (self.old, self.new);
        let filled = doubt.envelope.filter(|envelope| envelope.span != Window::Action);
        let (mut regions, mut steady, mut span) = (Vec::new(), Vec::new(), DAY);
        if let Some(envelope) = filled {
            // One action may be enough. Otherwise it takes many small ones, or a few large ones.
            regions.push(new.and(doubt.actions, old.exceeds(envelope, envelope.limit.units())));
            steady = envelope.key.fields();
            span = calendar::lengths(envelope.span, &old.policy.zone)
                .map_or(MAX_SPAN, |it| it.1.min(MAX_SPAN));
        }
        regions.push(doubt.actions);
        // Filling a wide envelope may take all that several rules approve.
        let by_rule = self.approvals.iter().take(filled.map_or(0, |_| witness::MAX_DRAFTS));
        regions.extend(by_rule.map(|approval| new.and(approval.may, doubt.actions)));
        let mut drafts = Draft::all_in(new, regions, &steady);
        let enough = match filled.map(|envelope| envelope.limit) {
            Some(Quantity::Money(limit)) => Some(limit.atomic().saturating_mul(2).max(1)),
            _ => None,
        };
        drafts.iter_mut().for_each(|draft| draft.moderate(enough, filled));
        let approved = |amounts: Set| {
            let mut channels = Channel::ALL.iter().map(|&channel| new.on(channel));
            let channel = channels.find(|on| new.meets(*on, doubt.actions));
            let amounts = new.and(amounts, channel.unwrap_or(Set::ALL));
            let first = self.approvals.iter().take(witness::MAX_DRAFTS);
            Draft::all_in(new, first.map(|it| new.all([it.may, self.admitted, amounts])), &[])
        };
        let (dear, practice) =
            (approved(Set::ALL), approved(new.range(new.amount(), i128::MIN, 1)));
        Hunt { drafts, dear, practice, span, repeats: filled.is_some() }
    }
}

/// The names that the old policy stops, and the new one does not.
fn delisted<'a>(old: &'a Policy<'_>, new: &Policy<'_>) -> Vec<&'a str> {
    let gone = |list: &str, kept: Vec<&str>| {
        let kept = BTreeSet::from_iter(kept);
        Vec::from_iter(old.words(list).into_iter().filter(|name| !kept.contains(name)))
    };
    let [whole, partial] = ["sanctions.counterparties", "sanctions.partial"];
    [gone(whole, new.words(whole)), gone(partial, [new.words(whole), new.words(partial)].concat())]
        .concat()
}
