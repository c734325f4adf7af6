//! Counterparties and addresses that are never dealt with.

use crate::literal::settled;
use alloc::{
    collections::{BTreeMap, BTreeSet},
    format,
    string::String,
    vec::Vec,
};
use outlay_core_types::{
    Action, Finding, Json, Name, Request, Semantics, Setting, SettingError, Verdict, control, fold,
};
use unicode_normalization::UnicodeNormalization;

/// Folded names.
#[derive(Debug)]
pub(crate) struct Sanctions {
    names: BTreeSet<Name>,
    /// Each name under its plain spelling, where that is another.
    respelt: BTreeMap<String, Name>,
}

impl Sanctions {
    pub(crate) fn read(setting: &Setting<'_>) -> Result<Self, SettingError> {
        setting.only_keys(&["counterparties", "files"])?;
        let files = setting.section("files");
        if !files.items().is_ok_and(|files| files.is_empty()) {
            return Err(files.key_error(
                "list files are read only with a policy that is itself loaded from a file; \
                 here, put their names in sanctions.counterparties",
            ));
        }
        let mut names = BTreeSet::new();
        for item in setting.section("counterparties").items()? {
            let folded = fold(&item.text()?);
            let name = settled(&folded, fold);
            if name.is_empty() || folded.len() > Request::MAX_TARGET_BYTES {
                let limit = Request::MAX_TARGET_BYTES;
                return Err(item.error(format!("a name is from 1 to {limit} bytes long")));
            }
            if name.contains(['\n', '\r']) {
                return Err(item.error("a name has one line: make each an item of its own"));
            }
            names.insert(Name::from(name));
        }
        let respelt = names.iter().filter(|name| !is_plain(name));
        let respelt = respelt.map(|name| (plain(name, setting.semantics()), name.clone()));
        let respelt = respelt.filter(|(plain, name)| !plain.is_empty() && name != plain.as_str());
        Ok(Self { respelt: respelt.collect(), names })
    }

    #[inline]
    pub(crate) fn finding(&self, action: &Action) -> Option<Finding> {
        let detail: Name = match self.listed(action) {
            Some(name) => format!("{name} is on the sanctions list").into(),
            None if action.sanctioned => "the request marks its counterparty as sanctioned".into(),
            None => return None,
        };
        let mut finding = Finding::new(Verdict::Reject, "sanctioned", detail);
        finding.control = control::SANCTIONS.into();
        Some(finding)
    }

    pub(crate) fn to_json(&self) -> Json {
        Json::object([("counterparties", Json::array(&self.names))])
    }

    /// A target counts whatever its `kind`, which is only the caller's word.
    #[inline]
    fn listed(&self, action: &Action) -> Option<&Name> {
        if self.names.is_empty() {
            return None;
        }
        let targets = action.targets.iter().map(|target| &target.value);
        let find = |name: &str| self.names.get(name).or_else(|| self.respelt.get(name));
        action.counterparty_key.iter().chain(targets).find_map(|name| {
            if is_plain(name) {
                return find(name);
            }
            find(&settled(name, fold)).or_else(|| find(&plain(name, action.semantics)))
        })
    }
}

/// Whether a normalized name has no other spelling, as most have not.
#[inline]
fn is_plain(name: &str) -> bool {
    name.bytes().all(|b| b.is_ascii_graphic() && !matches!(b, b'A'..=b'Z' | b'"' | b'\'' | b'`'))
}

/// A name without what word processors, web pages and keyboards vary: the kind and number of its
/// spaces, its quotes and dashes, invisible marks, and Unicode's equivalent spellings.
fn plain(name: &str, semantics: Semantics) -> String {
    let typed = name.chars().filter_map(|c| match c {
        _ if semantics.is_invisible(c) => None,
        '\u{ad}' | '\u{202a}'..='\u{202e}' => None,
        '`' | '´' | 'ʼ' | '‘'..='‛' | '′' => Some('\''),
        '“'..='‟' | '«' | '»' | '″' => Some('"'),
        '‐'..='―' | '−' => Some('-'),
        other => Some(other),
    });
    let folded: String = fold(&typed.nfkc().collect::<String>()).nfkc().collect();
    let words: Vec<&str> = folded.split_whitespace().collect();
    settled(&words.join(" "), |name| fold(name.trim_matches(['"', '\''])))
}
