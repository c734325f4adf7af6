//! The laws, and how each is put to the test on one case.

use crate::{
    generate,
    trial::{Panic, Trial},
};
use outlay_core_types::{Amount, Decision, Engine, Json, Reading, Tally, Value, Verdict};
use std::fmt;

/// Something that must hold of every engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Law {
    /// No step panics, whatever the action, and even when tallies are missing.
    NeverPanics,
    /// The same case gives the same needs, facts and findings. Replay depends on it.
    Deterministic,
    /// It asks only about the meters that it declares, since the ledger keeps no others.
    DeclaredMeters,
    /// It publishes only the facts that it declares, each with its declared type.
    DeclaredFacts,
    /// It reads only the tallies that it asked for.
    DeclaredReads,
    /// What it does not know is never taken for zero. A fact that depends on a missing tally is
    /// unknown, and if some value of a missing tally or of an unknown fact would make the engine
    /// object, then it objects.
    FourStates,
    /// It asks only for buckets in which some action could count. Any other is empty for ever.
    FillableBuckets,
}

/// `Deterministic` is first, because an engine that remembers shows it only on a case that is new to it.
pub(crate) const ALL: [Law; 7] = [
    Law::Deterministic,
    Law::NeverPanics,
    Law::DeclaredMeters,
    Law::DeclaredFacts,
    Law::DeclaredReads,
    Law::FourStates,
    Law::FillableBuckets,
];

/// Stand-ins for a tally that the engine was not given.
const GUESSES: [Tally; 3] = [
    Tally { count: 0, amount: Amount::ZERO },
    Tally { count: 3, amount: Amount::total(7_000_000) },
    Tally { count: 1 << 40, amount: Amount::MAX },
];

/// What is wrong, if anything, unless the engine panicked first.
pub(crate) type Breach = Result<Option<String>, Panic>;

impl Law {
    pub(crate) fn breach(self, engine: &dyn Engine, trial: &Trial) -> Option<String> {
        let test = match self {
            Self::NeverPanics => survives,
            Self::Deterministic => repeats_itself,
            Self::DeclaredMeters => asks_as_declared,
            Self::DeclaredFacts => publishes_as_declared,
            Self::DeclaredReads => reads_no_further,
            Self::FourStates => keeps_states_apart,
            Self::FillableBuckets => crate::buckets::are_fillable,
        };
        test(engine, trial).unwrap_or_else(|Panic(message)| {
            (self == Self::NeverPanics).then(|| format!("it panicked: {message}"))
        })
    }
}

impl fmt::Display for Law {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NeverPanics => "never panics",
            Self::Deterministic => "is deterministic",
            Self::DeclaredMeters => "asks only for declared meters",
            Self::DeclaredFacts => "publishes only declared facts",
            Self::DeclaredReads => "reads only the tallies that it asked for",
            Self::FillableBuckets => "asks only for buckets that its meters fill",
            Self::FourStates => "keeps the four states apart",
        })
    }
}

fn survives(engine: &dyn Engine, trial: &Trial) -> Breach {
    let tallies = trial.tallies(&trial.needs(engine)?);
    trial.decide(engine, &tallies)?;
    for given in shortened(&tallies) {
        let context = |Panic(message)| Panic(format!("{message}, {}", shortfall(given, &tallies)));
        trial.decide(engine, given).map_err(context)?;
    }
    Ok(None)
}

fn repeats_itself(engine: &dyn Engine, trial: &Trial) -> Breach {
    let needs = trial.needs(engine)?;
    let tallies = trial.tallies(&needs);
    let first = trial.decide(engine, &tallies)?;
    // Whatever it remembers of another case shows when this one comes again.
    let mut other = trial.clone();
    other.request = other.request.amount("123.45").counterparty("in-between");
    other.decide(engine, &other.tallies(&other.needs(engine)?))?;

    for _ in 0..2 {
        if trial.needs(engine)? != needs {
            return Ok(Some("the same case made it ask for other tallies".into()));
        }
        let again = trial.decide(engine, &tallies)?;
        if again != first {
            return Ok(Some(format!("the same case gave {}", difference(&first, &again))));
        }
    }
    forgets_tallies(engine, trial)
}

/// A cache gives its first answer again and again, so asking twice does not show it. Instead the
/// same tallies are given under a name that it has met with others, and under names that are new.
fn forgets_tallies(engine: &dyn Engine, trial: &Trial) -> Breach {
    let answer = |trial: &Trial, tally: Tally| {
        let decision = trial.decide(engine, &vec![tally; trial.needs(engine)?.len()])?;
        let numbers = decision.facts.iter().map(|(_, reading)| reading.clone());
        let numbers =
            numbers.filter(|reading| !matches!(reading, Reading::Measured(Value::Text(_))));
        Ok((decision.verdict, numbers.collect::<Vec<_>>()))
    };
    let [nothing, _, much] = GUESSES;
    let (mut met, mut new) = (Vec::new(), Vec::new());
    for _ in 0..3 {
        let known = trial.under_new_names();
        answer(&known, nothing)?;
        met.push(answer(&known, much)?);
        new.push(answer(&trial.under_new_names(), much)?);
    }
    // An engine may go by the names themselves, and then no two new ones need agree.
    met.dedup();
    new.dedup();
    let remembers = met.len() == 1 && new.len() == 1 && met != new;
    Ok(remembers.then(|| {
        "the same tallies gave another answer after it had seen others for the same names".into()
    }))
}

fn asks_as_declared(engine: &dyn Engine, trial: &Trial) -> Breach {
    let is_declared = |id| engine.meters().iter().any(|meter| meter.id() == id);
    let stray = trial.needs(engine)?.iter().position(|need| !is_declared(need.meter));
    Ok(stray.map(|at| format!("need number {} names a meter that `meters` does not list", at + 1)))
}

fn publishes_as_declared(engine: &dyn Engine, trial: &Trial) -> Breach {
    let mut names: Vec<&str> = engine.facts().iter().map(|fact| fact.name()).collect();
    names.sort_unstable();
    if let Some([name, _]) = names.array_windows().find(|[left, right]| left == right) {
        return Ok(Some(format!("it declares {name} twice")));
    }
    let decision = trial.decide(engine, &trial.tallies(&trial.needs(engine)?))?;
    let refusal = decision.findings.iter().find(|finding| finding.code == "undeclared-fact");
    Ok(refusal.map(|finding| finding.detail.to_string()))
}

/// It may refuse a surplus, as long as what the surplus holds makes no difference.
fn reads_no_further(engine: &dyn Engine, trial: &Trial) -> Breach {
    let asked = trial.tallies(&trial.needs(engine)?);
    let [small, _, large] =
        GUESSES.map(|guess| trial.decide(engine, &[&asked, &[guess; 4][..]].concat()));
    let (small, large) = (small?, large?);
    Ok((small != large).then(|| {
        format!("tallies beyond its {} needs gave {}", asked.len(), difference(&small, &large))
    }))
}

fn keeps_states_apart(engine: &dyn Engine, trial: &Trial) -> Breach {
    let tallies = trial.tallies(&trial.needs(engine)?);
    for given in shortened(&tallies) {
        let blind = trial.decide(engine, given)?;
        let guessed = GUESSES.map(|guess| {
            let mut filled = given.to_vec();
            filled.resize(tallies.len(), guess);
            filled
        });
        // A guess may contradict the tallies before it, as a ledger never would: a panic is fair.
        let mut informed =
            guessed.iter().chain([&tallies]).flat_map(|all| trial.decide(engine, all));
        if let Some(problem) = informed.find_map(|seen| presumption(&blind, &seen)) {
            return Ok(Some(format!("{}, {problem}", shortfall(given, &tallies))));
        }
    }
    heeds_unknown_facts(engine, trial, &tallies)
}

fn heeds_unknown_facts(engine: &dyn Engine, trial: &Trial, tallies: &[Tally]) -> Breach {
    if trial.decide(engine, tallies)?.verdict > Verdict::Approve {
        return Ok(None);
    }
    for (fact, _) in trial.others.iter().filter(|(_, reading)| *reading == Reading::Unknown) {
        for value in generate::values(fact.kind()) {
            let mut informed = trial.clone();
            let same = informed.others.iter_mut().filter(|(other, _)| other == fact);
            same.for_each(|(_, reading)| *reading = Reading::Measured(value.clone()));
            if informed.decide(engine, tallies)?.verdict > Verdict::Approve {
                let (name, value) = (fact.name(), Json::from(&value));
                return Ok(Some(format!(
                    "it objects when {name} is {value}, but not when unknown"
                )));
            }
        }
    }
    Ok(None)
}

/// What the engine said without some tallies that it could not have known.
fn presumption(blind: &Decision, informed: &Decision) -> Option<String> {
    let mut facts = blind.facts.iter().zip(informed.facts.iter());
    let presumed = facts.find(|((_, own), (_, real))| **own != Reading::Unknown && own != real);
    if let Some(((name, own), (_, real))) = presumed {
        return Some(format!("{name} is {}, not unknown, yet may be {}", shown(own), shown(real)));
    }
    (blind.verdict == Verdict::Approve && informed.verdict > Verdict::Approve)
        .then(|| format!("it has no objection, yet with all it may find {}", informed.verdict))
}

/// The tallies with the last one missing, the last two, and so on.
fn shortened(tallies: &[Tally]) -> impl Iterator<Item = &[Tally]> {
    (0..tallies.len()).filter_map(|kept| tallies.get(..kept))
}

fn shortfall(given: &[Tally], asked: &[Tally]) -> String {
    format!("given {} of its {} tallies", given.len(), asked.len())
}

fn difference(first: &Decision, second: &Decision) -> String {
    match first.facts.iter().zip(second.facts.iter()).find(|(one, other)| one != other) {
        Some(((name, one), (_, other))) => {
            format!("{name} = {}, then {}", shown(one), shown(other))
        }
        None if first.findings != second.findings => {
            format!("the findings {:?}, then {:?}", first.findings, second.findings)
        }
        None => format!("{first:?}, then {second:?}"),
    }
}

pub(crate) fn shown(reading: &Reading<Value>) -> String {
    reading.measured().map_or(reading.state().to_string(), |value| Json::from(value).to_string())
}
