//! Sends each vector to its operation, and compares the answer with what is expected.

use crate::{Found, Result, arithmetic, chain, envelopes, records, verdicts};
use crate::{files_below, needed, only_keys, read_json, text};
use outlay::Json;
use std::path::{Path, PathBuf};

/// Every input that the suite describes.
const INPUTS: &str = "advisorUnavailable alsoPayload amount amountAtomic anchor \
    assessorUnreachable at atomic audience chain channel control controls counters decimals \
    dispositive entries envelopes extendsProfile field identity noRuleMatched otherChannel payload \
    prevHash profile profiles proposals record repeat riskScore seq standing standingControl tamper";

/// Who gave a vector its answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answerer {
    /// The product took every input, and gave every expected value.
    Product,
    /// The vector has an input or an expectation that the product has no counterpart for, so this
    /// runner supplied a part of the answer.
    Runner,
}

/// Runs every file below `vectors/`, but for the schema that describes them.
pub fn run_vectors(suite: &Path) -> Result<Vec<(PathBuf, Result<Answerer>)>> {
    let folder = suite.join("vectors");
    let mut files = if folder.exists() { files_below(&folder)? } else { Vec::new() };
    files.retain(|file| *file != folder.join("schema.json"));
    let run = |file: PathBuf| {
        let result = read_json(&file).and_then(|vector| run_vector(&vector));
        (file, result)
    };
    Ok(files.into_iter().map(run).collect())
}

pub fn run_vector(vector: &Json) -> Result<Answerer> {
    let input = needed(vector, "input")?;
    only_keys(input, &INPUTS.split_whitespace().collect::<Vec<_>>())?;
    let operation = text(vector, "operation")?;
    let found = Json::object(operate(operation, input)?);
    let expected = needed(vector, "expect")?.as_object().filter(|all| !all.is_empty());
    for (key, wanted) in expected.ok_or("it expects nothing")? {
        if holds(key, wanted, &found) != Some(true) {
            return Err(format!("expected {key} {wanted}, found {found}").into());
        }
    }
    let is_helped = match operation {
        "atomic_to_usd" => arithmetic::decimals(input)? != outlay::Amount::DECIMALS,
        "resolve_verdict" => verdicts::is_helped(input, needed(vector, "expect")?),
        "verify_anchored" => chain::is_unusable(needed(input, "anchor")?),
        "hash_strength" => true,
        _ => false,
    };
    Ok(if is_helped { Answerer::Runner } else { Answerer::Product })
}

fn operate(operation: &str, input: &Json) -> Result<Found> {
    match operation {
        "usd_to_atomic" => arithmetic::to_atomic(input),
        "atomic_to_usd" => arithmetic::to_decimal(input),
        "evaluate_envelopes" => envelopes::evaluate(input),
        "resolve_verdict" => verdicts::resolve(input),
        "clamp_delegation" => verdicts::clamp(input),
        "canonical_serialise" => {
            Ok(vec![("canonical", needed(input, "payload")?.to_string().into())])
        }
        "chain_hash" => chain::hash(input),
        "verify_chain" => chain::verify(input),
        "verify_anchored" => chain::verify_anchored(input),
        "hash_strength" => chain::strength(),
        "classify_state" => records::classify_state(input),
        "classify_control" => records::classify_control(input),
        "disclose" => records::disclose(input),
        "evaluate_profile" => records::evaluate_profile(input),
        _ => Err(format!("there is no operation {operation:?}").into()),
    }
}

/// `None` when the operation has no answer to this expectation.
fn holds(key: &str, wanted: &Json, found: &Json) -> Option<bool> {
    let list = |key| found.get(key)?.as_array();
    let within = |some: &[Json], all: &[Json]| some.iter().all(|item| all.contains(item));
    Some(match key {
        "verdictNot" => found.get("verdict")? != wanted,
        "attributedControl" if wanted.is_null() => !found.get("narrowed")?.as_bool()?,
        "minBits" => found.get("bits")?.as_number()? >= wanted.as_number()?,
        "minProblems" => list("problems")?.len() as u64 >= wanted.as_number()?.to_u64()?,
        "evidenced" | "problemKinds" => within(wanted.as_array()?, list(key)?),
        "includes" => within(wanted.as_array()?, list("fields")?),
        "excludes" => {
            let fields = list("fields")?;
            !wanted.as_array()?.iter().any(|field| fields.contains(field))
        }
        "breached" | "tightened" => {
            within(wanted.as_array()?, list(key)?) && within(list(key)?, wanted.as_array()?)
        }
        "headroom" | "used" => {
            let figures = found.get(key)?;
            wanted.as_object()?.iter().all(|(name, figure)| figures.get(name) == Some(figure))
        }
        _ => found.get(key)? == wanted,
    })
}
