//! Runs each decision again, on the request, snapshot and policy that the bundle holds.

use crate::{Derivation, integrity::Contents, report::Examined};
use outlay_core_types::{
    Action, Decision, Digest, Engine, Json, Name, Semantics, Snapshot, Tally, Timestamp, Verdict,
};
use outlay_governor::{Governor, fold};
use outlay_ledger::entry::{Body, PolicyChange, Ruled};
use std::{collections::BTreeMap, convert::Infallible, sync::Arc};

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

    pub(crate) fn check(&mut self, contents: &Contents, out: &mut Examined) {
        let policies = policies(contents, out);
        let Some(first) = contents.entries.first() else { return };
        let Some(request) = first.body.request() else { return };
        if let Body::Import(import) = &first.body {
            let why =
                format!("it was imported from {:?}, and outlay did not decide it", import.source);
            out.fall_short(Derivation::NotEvaluable, why);
        }
        let args_withheld = first.withheld.iter().any(|name| name == "args");
        for entry in &contents.entries {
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
        if fold(&recorded.findings) != Some((recorded.verdict, &recorded.control)) {
            return lie(format!(
                "records {}, which its own findings do not give",
                verdict(recorded)
            ));
        }
        let Some((change, document)) = policy else {
            return Err((Derivation::IntegrityOnly, "names a policy that the bundle lacks".into()));
        };
        let governor = self.governor(change, document, ruled);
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
            (Some(_), Some(engine)) if !approves_too_much(governor, ruled, inputs) => Err((
                Derivation::NotEvaluable,
                format!("was decided with a custom engine that this program lacks ({engine:?})"),
            )),
            (Some(why), _) => lie(why),
            (None, _) if inputs.args_withheld => {
                Err((Derivation::IntegrityOnly, "has arguments that are withheld".into()))
            }
            (None, _) => Ok(()),
        }
    }

    /// Loads a policy with those of our engines that it names or that left a trace in the decision.
    fn governor(
        &mut self,
        change: &PolicyChange,
        document: &Json,
        ruled: &Ruled,
    ) -> &Result<Governor, String> {
        let recorded = &ruled.decision;
        let took_part = |engine: &&Arc<dyn Engine>| {
            change.engines.iter().any(|name| *name == engine.name())
                || recorded.findings.iter().any(|finding| finding.control == engine.name())
                || (engine.facts().iter())
                    .any(|fact| recorded.facts.iter().any(|(name, _)| *name == fact.name()))
        };
        let engines: Vec<_> = self.engines.iter().filter(took_part).cloned().collect();
        let names = engines.iter().map(|engine| engine.name().into()).collect();
        (self.governors.entry((change.digest, ruled.semantics, names))).or_insert_with(|| {
            Governor::load_under(document, &engines, ruled.semantics)
                .map_err(|error| error.to_string())
        })
    }
}

/// The bundle's policies, by the digests that their documents really have.
fn policies<'a>(
    contents: &'a Contents,
    out: &mut Examined,
) -> BTreeMap<Digest, (&'a PolicyChange, &'a Json)> {
    let mut policies = BTreeMap::new();
    for entry in &contents.policies {
        match &entry.body {
            Body::Policy(change @ PolicyChange { document: Some(document), .. })
                if Governor::digest_of(document) == change.digest =>
            {
                policies.insert(change.digest, (change, document));
            }
            _ => {
                let why = format!("entry {} holds no policy that gives its digest", entry.seq);
                out.fall_short(Derivation::Differs, why);
            }
        }
    }
    policies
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

/// A custom engine that the policy's entry names, or a fact or finding that only one could give.
fn lacking_engine(
    change: &PolicyChange,
    recorded: &Decision,
    governor: Option<&Governor>,
) -> Option<Name> {
    let Some(governor) = governor else { return change.engines.first().cloned() };
    let ours = governor.custom_engines();
    let controls = recorded.findings.iter().map(|finding| &finding.control);
    let named =
        change.engines.iter().chain(controls.filter(|name| !Governor::is_own_control(name)));
    let facts = recorded.facts.iter().map(|(name, _)| name).filter(|name| !governor.declares(name));
    named.filter(|name| !ours.contains(name)).chain(facts).next().cloned()
}

/// Whether arguments could matter: a policy reaches them only by the name `args`, or by a rewrite.
fn reads_arguments(document: &Json, governor: &Result<Governor, String>) -> bool {
    let text = document.to_string();
    ["\"args", "\"rewrite\""].iter().any(|word| text.contains(word))
        || governor.as_ref().is_ok_and(|governor| !governor.custom_engines().is_empty())
}

fn verdict(decision: &Decision) -> String {
    format!("{} by {}", decision.verdict, decision.control)
}
