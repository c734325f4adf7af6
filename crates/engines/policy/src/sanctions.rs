//! Counterparties and addresses that are never dealt with.

use crate::{literal::settled, spelling};
use alloc::{
    collections::{BTreeMap, BTreeSet},
    format,
    string::String,
    vec::Vec,
};
use outlay_core_types::{
    Action, Finding, Json, Name, Request, Setting, SettingError, Verdict, control, fold,
};

#[derive(Debug)]
pub(crate) struct Sanctions {
    whole: Names,
    /// Parts of a list's lines. Each may be a name or only a piece of one, so a person decides.
    partial: Names,
}

/// Folded names.
#[derive(Debug)]
struct Names {
    listed: BTreeSet<Name>,
    /// Each name under its other spellings.
    respelt: BTreeMap<String, Name>,
}

impl Sanctions {
    pub(crate) fn read(setting: &Setting<'_>) -> Result<Self, SettingError> {
        setting.only_keys(&["counterparties", "partial", "files"])?;
        let files = setting.section("files");
        if !files.items().is_ok_and(|files| files.is_empty()) {
            return Err(files.key_error(
                "list files are read only with a policy that is itself loaded from a file; \
                 here, put their names in sanctions.counterparties",
            ));
        }
        Ok(Self {
            whole: Names::read(&setting.section("counterparties"))?,
            partial: Names::read(&setting.section("partial"))?,
        })
    }

    #[inline]
    pub(crate) fn finding(&self, action: &Action) -> Option<Finding> {
        let refusal = |detail: Name| Finding::new(Verdict::Reject, "sanctioned", detail);
        let mut finding = match self.whole.find(action) {
            Some(name) => refusal(format!("{name} is on the sanctions list").into()),
            None if action.sanctioned => {
                refusal("the request marks its counterparty as sanctioned".into())
            }
            None => {
                let part = self.partial.find(action)?;
                let detail = format!("{part} is part of a line on the sanctions list");
                Finding::new(Verdict::Escalate, "partly-listed", detail)
            }
        };
        finding.control = control::SANCTIONS.into();
        Some(finding)
    }

    /// Every listed name, and whether it is a whole one.
    pub(crate) fn names(&self) -> impl Iterator<Item = (&Name, bool)> {
        let whole = self.whole.listed.iter().map(|name| (name, true));
        whole.chain(self.partial.listed.iter().map(|name| (name, false)))
    }

    /// `partial` is left out when it is empty, so that a policy without it keeps its digest.
    pub(crate) fn to_json(&self) -> Json {
        let partial = Some(&self.partial.listed).filter(|names| !names.is_empty());
        let partial = partial.map(|names| ("partial", Json::array(names)));
        Json::object(
            [("counterparties", Json::array(&self.whole.listed))].into_iter().chain(partial),
        )
    }
}

impl Names {
    fn read(setting: &Setting<'_>) -> Result<Self, SettingError> {
        let listed = BTreeSet::from_iter(setting.list(read_name)?);
        let mut respelt = Vec::new();
        for name in &listed {
            let others = spelling::of_listed(name, setting.semantics());
            respelt.extend(others.into_iter().map(|other| (other, name.clone())));
        }
        Ok(Self { respelt: respelt.into_iter().collect(), listed })
    }

    /// A target counts whatever its `kind`, which is only the caller's word.
    #[inline]
    fn find(&self, action: &Action) -> Option<&Name> {
        if self.listed.is_empty() {
            return None;
        }
        spelling::find_asked(action, |name| {
            self.listed.get(name).or_else(|| self.respelt.get(name))
        })
    }
}

fn read_name(item: &Setting<'_>) -> Result<Name, SettingError> {
    let folded = fold(&item.text()?);
    let name = settled(&folded, fold);
    if name.is_empty() || folded.len() > Request::MAX_TARGET_BYTES {
        let limit = Request::MAX_TARGET_BYTES;
        return Err(item.error(format!("a name is from 1 to {limit} bytes long")));
    }
    if name.contains(['\n', '\r']) {
        return Err(item.error("a name has one line: make each an item of its own"));
    }
    Ok(name.into())
}
