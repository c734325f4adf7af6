//! Puts the WebAssembly files that a policy names into the policy, so that the journal holds them.

use base64::{Engine, prelude::BASE64_STANDARD};
use outlay_core_types::{Json, Setting, SettingError};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{borrow::Cow, fs::File};

/// Beyond what the host takes, so that it is the host that names its limit.
const MAX_BYTES: u64 = 8 << 20;

/// Replaces each `module: PATH` under `engines` with the file's bytes, and gives the files.
pub(crate) fn embed(policy: &mut Cow<'_, Json>, base: &Path) -> Result<Vec<PathBuf>, SettingError> {
    let mut found = Vec::new();
    for (place, entry) in Setting::root(policy).section("engines").items()?.iter().enumerate() {
        let Some(name) = entry.json().get("module").and_then(Json::as_str) else { continue };
        let (path, mut bytes) = (base.join(name), Vec::new());
        File::open(&path).and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes)).map_err(
            |error| {
                entry.section("module").error(format!("cannot read {}: {error}", path.display()))
            },
        )?;
        found.push((place, path, BASE64_STANDARD.encode(bytes)));
    }
    let mut files = Vec::new();
    for (place, path, code) in found {
        if let Some(Json::Array(entries)) =
            policy.to_mut().as_object_mut().and_then(|root| root.get_mut("engines"))
            && let Some(entry) = entries.get_mut(place).and_then(Json::as_object_mut)
        {
            entry.insert("module".into(), Json::object([("base64", code.into())]));
        }
        files.push(path);
    }
    Ok(files)
}
