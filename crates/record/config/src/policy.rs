//! Joins a policy's document with the lists that it names.

use crate::{Diagnostic, Document, list};
use outlay_core_types::{Json, Setting, SettingError};
use std::path::{Path, PathBuf};

const MAX_LISTS: usize = 100;

impl Document {
    /// The document with the names from its `sanctions.files`, which lie relative to `base`, put in
    /// their place. That is how the policy engine takes them when it is used alone.
    pub fn with_lists(mut self, base: &Path) -> Result<Self, Diagnostic> {
        self.json = self.policy_at(&[], base)?.0;
        Ok(self)
    }

    /// The policy at `path` (keys and list indexes), not yet checked, with the names from its
    /// `sanctions.files` moved into `sanctions.counterparties`; and those files.
    pub(crate) fn policy_at(
        &self,
        path: &[&str],
        base: &Path,
    ) -> Result<(Json, Vec<PathBuf>), Diagnostic> {
        let found = path.iter().try_fold(self.json(), |value, step| value.step(step));
        let mut policy = found.cloned().unwrap_or_default();
        let root = Setting::root(&policy);
        let explain = |error| self.explain_under(path, error);
        if policy.as_object().is_none() {
            let found = policy.kind();
            let message = format!("expected a policy, with a version and a name, found {found}");
            return Err(explain(root.error(message)));
        }
        let sanctions = root.section("sanctions");
        let own = sanctions.section("counterparties").items().map_err(explain)?;
        if let Some(end) =
            own.iter().find(|name| name.json().as_str().is_some_and(list::is_legal_form))
        {
            let message = "a comma has cut this off its name: put the whole name in quotes";
            return Err(explain(end.error(message)));
        }
        let Some(lists) = sanctions.get("files") else { return Ok((policy, Vec::new())) };
        let lists = if lists.json().is_null() { Vec::new() } else { lists.one_or_many() };
        if let Some(beyond) = lists.get(MAX_LISTS) {
            return Err(explain(beyond.error(format!("a policy names at most {MAX_LISTS} lists"))));
        }
        let mut names: Vec<Json> = own.iter().map(|name| name.json().clone()).collect();
        let mut files = Vec::new();
        for list in lists {
            let file = base.join(list.text().map_err(explain)?);
            if files.contains(&file) {
                continue;
            }
            // A fault on a line of the list is shown there; any other, where the list is named.
            let listed = list::read_names(&file).map_err(|fault| match fault.line() {
                Some(_) => fault,
                None => explain(list.error(fault)),
            })?;
            names.extend(listed.into_iter().map(Json::from));
            files.push(file);
        }
        let sanctions = policy.as_object_mut().and_then(|policy| policy.get_mut("sanctions"));
        if let Some(sanctions) = sanctions.and_then(Json::as_object_mut) {
            sanctions.remove("files");
            sanctions.insert("counterparties".into(), Json::Array(names));
        }
        Ok((policy, files))
    }

    pub(crate) fn explain_under(&self, path: &[&str], mut error: SettingError) -> Diagnostic {
        error.path.splice(..0, path.iter().map(ToString::to_string));
        self.explain(&error)
    }
}
