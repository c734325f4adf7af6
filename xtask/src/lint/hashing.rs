//! One module computes hashes.

use super::{
    Report,
    source::{Source, Token, ends, starts},
};
use crate::{
    files,
    layers::{BENCH, CORE_TYPES},
    workspace::Package,
};

const HASH_MODULE: &str = "src/hash.rs";
const ADVICE: &str = "only `outlay_core_types::Digest` computes hashes";

const OTHER_HASHERS: &[&str] = &[
    "blake2",
    "blake2b_simd",
    "blake3",
    "hmac-sha256",
    "md-5",
    "md5",
    "ripemd",
    "sha1",
    "sha1_smol",
    "sha256",
    "sha3",
    "tiny-keccak",
    "twox-hash",
    "xxhash-rust",
];

/// The ways to a hash through libraries that are here for TLS or signatures.
const BACK_DOORS: &[&str] = &[
    "ring : : digest",
    "aws_lc_rs : : digest",
    "openssl : : sha",
    "openssl : : hash",
    "ed25519_dalek : : Sha512",
];

pub(super) fn check(package: &Package, sources: &[Source], report: &mut Report<'_>) {
    // Benchmarks time the bare hash as a yardstick.
    if package.name == BENCH && !package.is_published() {
        return;
    }
    let is_core = package.name == CORE_TYPES;
    let may_link_sha2 = is_core || sources.iter().any(is_for_hmac);
    for dependency in &package.dependencies {
        let is_second = match dependency.name.as_str() {
            "sha2" => !may_link_sha2 || dependency.rename.is_some(),
            name => OTHER_HASHERS.contains(&name),
        };
        if is_second {
            let problem = format!("{} is a second hasher: {ADVICE}", dependency.described());
            report.add("hash", &package.manifest_path, problem);
        }
    }
    let hash_module = is_core.then(|| package.folder().join(HASH_MODULE));
    for source in sources.iter().filter(|source| Some(&source.path) != hash_module.as_ref()) {
        for (token, before, rest) in source.places() {
            let is_second = match token.text.as_str() {
                "sha2" if is_for_hmac(source) => !starts(rest, "sha2 : : Sha256"),
                "Sha256" if is_for_hmac(source) => !is_hmac_parameter(before, rest),
                "sha2" => true,
                _ => BACK_DOORS.iter().any(|path| starts(rest, path)),
            };
            if is_second {
                let problem = format!("`{}` is a second hasher: {ADVICE}", token.text);
                report.add_at("hash", &source.path, token.line, problem);
            }
        }
    }
}

fn is_for_hmac(source: &Source) -> bool {
    files::name(&source.path).contains("hmac")
}

/// Whether `Sha256` stands in `Hmac<..>`, or in the plain import for that.
fn is_hmac_parameter(before: &[Token], rest: &[Token]) -> bool {
    let openings = ["Hmac <", "Hmac : : <", "Hmac < sha2 : :", "Hmac : : < sha2 : :"];
    openings.iter().any(|opening| ends(before, opening))
        || ends(before, "use sha2 : :")
            && !ends(before, "pub use sha2 : :")
            && starts(rest, "Sha256 ;")
}
