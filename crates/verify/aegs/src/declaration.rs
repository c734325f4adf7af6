//! The conformance declaration: the results of the last run of the suite, and what is absent.

use outlay_core_types::Json;
use outlay_ledger::Error;

/// The hash function of the journal's chain.
pub const HASH_FUNCTION: &str = "SHA-256";
/// The length of that function's digests.
pub const HASH_BITS: usize = 256;

/// Written by `cargo xtask conformance DIR --publish`. A test compares it with a fresh run.
const RESULTS: &str = include_str!("../results.json");

const LIMITATIONS: [&str; 9] = [
    "There is no AML screening. Sanctions are whole names matched against the operator's own lists.",
    "No originator or beneficiary data is carried, so the Travel Rule is not met.",
    "Without an outside anchor, entries cut off the end of the journal cannot be detected.",
    "Entries are chained with SHA-256, all 256 bits; the first entry's predecessor is null.",
    "Amounts have six decimals, and are at most 10^24 atomic units.",
    "Attribution follows identity, intent, treasury, trust, risk, roi, policy, custom engines, eiap, escalation, audit; sanctions, then freeze, are dispositive.",
    "The cases ran under the starter policy with payment-rate lowered to 10 a minute, or under the strict policy with a registered agent.",
    "Trust and risk weights have not been validated against outcomes.",
    "Conformance establishes neither security, nor regulatory compliance, nor the accuracy of a score.",
];

/// What outlay claims, on its own word.
pub fn declaration() -> Result<Json, Error> {
    let results: Json = RESULTS.parse().map_err(Error::invalid)?;
    let measured = results.as_object().cloned().unwrap_or_default();
    let product = [("name", "outlay".into()), ("version", env!("CARGO_PKG_VERSION").into())];
    let stated = [
        ("aegsVersion", crate::VERSION.into()),
        ("implementation", Json::object(product)),
        ("attestation", "self".into()),
        ("controlsNotImplemented", Json::array(["AMLAssessment", "IncidentRecord"])),
        ("knownLimitations", Json::array(LIMITATIONS)),
    ];
    Ok(Json::object(stated.into_iter().map(|(key, value)| (key.into(), value)).chain(measured)))
}
