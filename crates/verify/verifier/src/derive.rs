//! Runs each decision again, on the request, snapshot and policy that the bundle holds.

use crate::{Derivation, report::Examined};
use outlay_core_types::{
    Action, Decision, Digest, Engine, Json, Name, Semantics, Snapshot, Tally, Timestamp, Verdict,
    attribute,
};
use outlay_governor::{DISPOSITIVE, Governor, Listed};
use outlay_ledger::Recorded;
use outlay_ledger::entry::{Body, PolicyChange, Ruled};
use std::collections::{BTreeMap, btree_map::Entry};
use std::{convert::Infallible, fmt::Display, sync::Arc};

/// Why a decision is not re-derived.
type Shortfall = (Derivation, String);

/// Keeps each policy compiled, since upstream bundles mostly share theirs.
pub(crate) struct Deriver<'a> {
    engines: &'a [Arc<dyn Engine>],
    governors: BTreeMap<(Digest, Semantics, Vec<Name>), Result<Governor, String>>,
}

struct Inputs<'a> {
    action: &'a Action,
    args_withheld: bool,
    at: Timestamp,
}

impl<'a> Deriver<'a> {
    pub(crate) fn new(engines: &'a [Arc<dyn Engine>]) -> Self {
        Self { engines, governors: BTreeMap::new() }
    }

    pub(crate) fn check(
        &mut self,
        entries: &[Recorded],
        policies: &Policies<'_>,
        out: &mut Examined,
    ) {
        let Some(first) = entries.first() else { return };
        let Some(request) = first.body.request() else { return };
        if let Body::Import(import) = &first.body {
            let why =
                format!("it was imported from {:?}, and outlay did not decide it", import.source);
            out.fall_short(Derivation::NotEvaluable, why);
        }
        let args_withheld = first.withheld.iter().any(|name| name == "args");
        for entry in entries {
            let Some(ruled) = entry.body.ruling() else { continue };
            if !out.action.policies.contains(&ruled.policy) {
                out.action.policies.push(ruled.policy);
            }
            let action = Action::under(request, ruled.semantics);
            let inputs = Inputs { action: &action, args_withheld, at: entry.at };
            if let Err((derivation, why)) = self.derive(ruled, policies.get(&ruled.policy), &inputs)
            {
                out.fall_short(derivation, format!("entry {} {why}", entry.seq));
            }
        }
    }

    /// What a bundle says of its own limits excuses only what cannot be checked without them.
    fn derive(
        &mut self,
        ruled: &Ruled,
        policy: Option<&(&PolicyChange, &Json)>,
        inputs: &Inputs<'_>,
    ) -> Result<(), Shortfall> {
        let recorded = &ruled.decision;
        let lie = |why: String| Err((Derivation::Differs, why));
        let document = policy.map(|(_, document)| *document);
        if !follows_from_findings(recorded, document) {
            return lie(format!(
                "records {}, which its own findings do not give",
                verdict(recorded)
            ));
        }
        let Some((change, document)) = policy else {
            return Err((Derivation::IntegrityOnly, "names a policy that the bundle lacks".into()));
        };
        let unlisted = self.unlisted(change, document, recorded);
        let governor = match self.governors.entry((change.digest, ruled.semantics, unlisted)) {
            Entry::Occupied(known) => &*known.into_mut(),
            Entry::Vacant(new) => {
                let builder =
                    outlay_ledger::governor_builder().engines(self.engines).under(ruled.semantics);
                let builder = builder.as_recorded(document, &new.key().2).map_err(lacks)?;
                new.insert(builder.load(document).map_err(|error| error.to_string()))
            }
        };
        let difference = match governor {
            Ok(governor) => difference(governor, ruled, inputs),
            Err(cause) => Some(format!("names a policy that is refused: {cause}")),
        };
        let lacking = lacking_engine(change, recorded, governor.as_ref().ok());
        match (difference, lacking) {
            (Some(_), _) if inputs.args_withheld && reads_arguments(document, governor) => Err((
                Derivation::IntegrityOnly,
                "was decided on arguments that are withheld".into(),
            )),
            // A custom engine can only narrow, so it explains no APPROVE that the others do not give.
            (Some(_), Some(engine)) if !approves_too_much(governor, ruled, inputs) => {
                Err(lacks(format_args!("{engine:?}")))
            }
            (Some(why), _) => lie(why),
            (None, _) if inputs.args_withheld => {
                Err((Derivation::IntegrityOnly, "has arguments that are withheld".into()))
            }
            (None, _) => Ok(()),
        }
    }

    /// Those of our engines that took part though the policy does not list them. A bundle holds
    /// only the first entry of its policy, so one that was added later is known by its traces.
    fn unlisted(&self, change: &PolicyChange, document: &Json, recorded: &Decision) -> Vec<Name> {
        let first_finding =
            |name: &str| recorded.findings.iter().position(|finding| finding.control == name);
        let took_part = |engine: &&Arc<dyn Engine>| {
            change.engines.iter().any(|name| *name == engine.name())
                || first_finding(engine.name()).is_some()
                || (engine.facts().iter())
                    .any(|fact| recorded.facts.iter().any(|(name, _)| *name == fact.name()))
        };
        let listed = Listed::all_in(document);
        let mut names: Vec<Name> = (self.engines.iter().filter(took_part))
            .filter(|engine| engine.version() == 0)
            .filter(|engine| !listed.iter().any(|listed| listed.name == engine.name()))
            .map(|engine| engine.name().into())
            .collect();
        // Their order shows nowhere but in the order of the findings.
        names.sort_by_key(|name| first_finding(name));
        names
    }
}

fn lacks(engine: impl Display) -> Shortfall {
    let why = format!("was decided with the custom engine {engine}, which this program lacks");
    (Derivation::NotEvaluable, why)
}

/// Without the policy, which may declare controls dispositive, only the verdict can be checked.
fn follows_from_findings(recorded: &Decision, policy: Option<&Json>) -> bool {
    let listed = policy.map(Listed::all_in).unwrap_or_default();
    let declared = listed.iter().filter(|own| own.dispositive).map(|own| own.name.as_str());
    let dispositive: Vec<&str> = DISPOSITIVE.into_iter().chain(declared).collect();
    attribute(&recorded.findings, &dispositive).is_some_and(|(verdict, control)| {
        verdict == recorded.verdict && (policy.is_none() || *control == recorded.control)
    })
}

/// Policies, by the digests that their documents really have.
pub(crate) type Policies<'a> = BTreeMap<Digest, (&'a PolicyChange, &'a Json)>;

/// The policies in these entries, and the numbers of the entries that hold none.
pub(crate) fn policies<'a>(
    entries: impl IntoIterator<Item = &'a Recorded>,
) -> (Policies<'a>, Vec<u64>) {
    let (mut policies, mut others) = (BTreeMap::new(), Vec::new());
    for entry in entries {
        match &entry.body {
            Body::Policy(change @ PolicyChange { document: Some(document), .. })
                if Governor::digest_of(document) == change.digest =>
            {
                policies.insert(change.digest, (change, document));
            }
            _ => others.push(entry.seq),
        }
    }
    (policies, others)
}

fn difference(governor: &Governor, ruled: &Ruled, inputs: &Inputs<'_>) -> Option<String> {
    let (recorded, derived) =
        (without_wording(ruled.decision.clone()), decide(governor, ruled, inputs));
    if verdict(&recorded) != verdict(&derived) {
        return Some(format!(
            "records {}, and its inputs give {}",
            verdict(&recorded),
            verdict(&derived)
        ));
    }
    if recorded != derived {
        return Some("records other readings or findings than its inputs give".into());
    }
    let blank = |_: &_| Ok::<_, Infallible>(Tally::default());
    let Ok(asked) =
        governor.snapshot(ruled.snapshot.standing.clone(), inputs.action, inputs.at, blank);
    let shape = |snapshot: &Snapshot| -> Vec<_> {
        snapshot.tallies.iter().map(|(engine, tallies)| (engine.clone(), tallies.len())).collect()
    };
    (shape(&asked) != shape(&ruled.snapshot))
        .then(|| "has a snapshot with other totals than its policy asks for".into())
}

fn decide(governor: &Governor, ruled: &Ruled, inputs: &Inputs<'_>) -> Decision {
    without_wording(governor.decide(&ruled.snapshot, inputs.action, inputs.at).into_decision())
}

/// The sentences of findings are no part of a decision, and may be withheld.
fn without_wording(mut decision: Decision) -> Decision {
    decision.findings.iter_mut().for_each(|finding| finding.detail = Name::default());
    decision
}

fn approves_too_much(
    governor: &Result<Governor, String>,
    ruled: &Ruled,
    inputs: &Inputs<'_>,
) -> bool {
    let refuses = |governor| decide(governor, ruled, inputs).verdict != Verdict::Approve;
    ruled.decision.verdict == Verdict::Approve && governor.as_ref().is_ok_and(refuses)
}

/// A custom engine that the policy's entry names, or a fact or finding that only one could give,
/// or one of ours that has other facts than it had then.
fn lacking_engine(
    change: &PolicyChange,
    recorded: &Decision,
    governor: Option<&Governor>,
) -> Option<Name> {
    let Some(governor) = governor else { return change.engines.first().cloned() };
    let is_ours = |name: &Name| governor.panel().engines().any(|engine| *name == engine.name());
    let controls = recorded.findings.iter().map(|finding| &finding.control);
    let named =
        change.engines.iter().chain(controls.filter(|name| !Governor::is_own_control(name)));
    let facts = recorded.facts.iter().map(|(name, _)| name).filter(|name| !governor.declares(name));
    let changed = governor.custom_engines().into_iter();
    let changed = changed.filter(|_| !governor.declares_exactly(&recorded.facts));
    named.filter(|name| !is_ours(name)).chain(facts).cloned().chain(changed).next()
}

/// Whether arguments could matter: a policy reaches them only by the name `args`, or by a rewrite.
fn reads_arguments(document: &Json, governor: &Result<Governor, String>) -> bool {
    let text = document.to_string();
    ["\"args", "\"rewrite\""].iter().any(|word| text.contains(word))
        || governor.as_ref().is_ok_and(|governor| {
            governor.panel().engines().any(|engine| !Governor::is_own_control(engine.name()))
        })
}

fn verdict(decision: &Decision) -> String {
    format!("{} by {}", decision.verdict, decision.control)
}
