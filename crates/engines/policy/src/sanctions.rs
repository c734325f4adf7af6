//! Counterparties and addresses that are never dealt with.

use crate::literal::settled;
use alloc::{collections::BTreeSet, format, string::String};
use outlay_core_types::{
    Action, Finding, Json, Name, Request, Setting, SettingError, Verdict, control, fold,
};

/// Folded names.
#[derive(Debug)]
pub(crate) struct Sanctions(BTreeSet<String>);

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
            names.insert(name);
        }
        Ok(Self(names))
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
        Json::object([("counterparties", Json::array(self.0.iter().map(String::as_str)))])
    }

    /// A target counts whatever its `kind`, which is only the caller's word.
    #[inline]
    fn listed(&self, action: &Action) -> Option<&String> {
        if self.0.is_empty() {
            return None;
        }
        let targets = action.targets.iter().map(|target| &target.value);
        action.counterparty_key.iter().chain(targets).find_map(|name| {
            let is_folded = name.bytes().all(|b| b.is_ascii_graphic() && !b.is_ascii_uppercase());
            if is_folded { self.0.get(name.as_str()) } else { self.0.get(&settled(name, fold)) }
        })
    }
}
