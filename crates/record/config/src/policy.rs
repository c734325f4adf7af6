//! Joins a policy's document with the lists that it names.

use crate::list::{self, List, Source};
use crate::{Diagnostic, Document};
use outlay_core_types::{Json, Setting, SettingError};
use std::{borrow::Cow, path::Path};

const MAX_LISTS: usize = 100;
/// A comparison takes a few kilobytes to compile and record, though it is a few bytes in a file.
const MAX_COMPARISONS: usize = 300_000;
const MAX_NAMES: usize = 2_000_000;

impl Document {
    /// The document with the names from its `sanctions.files`, which lie relative to `base`, put in
    /// their place. That is how the policy engine takes them when it is used alone.
    pub fn with_lists(mut self, base: &Path) -> Result<Self, Diagnostic> {
        self.json = self.policy_at(&[], base)?.0.into_owned();
        Ok(self)
    }

    /// The policy at `path` (keys and list indexes), not yet checked, with the names from its
    /// `sanctions.files` moved into `sanctions.counterparties` and `partial`; and those lists.
    pub(crate) fn policy_at(
        &self,
        path: &[&str],
        base: &Path,
    ) -> Result<(Cow<'_, Json>, Vec<List>), Diagnostic> {
        let found = path.iter().try_fold(self.json(), |value, step| value.step(step));
        let policy = found.unwrap_or(&Json::Null);
        let root = Setting::root(policy);
        let explain = |error| self.explain_under(path, error);
        if policy.as_object().is_none() {
            let found = policy.kind();
            let message = format!("expected a policy, with a version and a name, found {found}");
            return Err(explain(root.error(message)));
        }
        check_comparisons(&root.section("rules")).map_err(explain)?;
        let sanctions = root.section("sanctions");
        let own = sanctions.section("counterparties").items().map_err(explain)?;
        if let Some(end) =
            own.iter().find(|name| name.json().as_str().is_some_and(list::is_legal_form))
        {
            let message = "a comma has cut this off its name: put the whole name in quotes";
            return Err(explain(end.error(message)));
        }
        sanctions.section("partial").items().map_err(explain)?;
        let Some(files) = sanctions.get("files") else {
            return Ok((Cow::Borrowed(policy), Vec::new()));
        };
        let lists = self.read_lists(path, &files, base)?;
        Ok((Cow::Owned(joined(policy, &lists)), lists))
    }

    fn read_lists(
        &self,
        path: &[&str],
        files: &Setting<'_>,
        base: &Path,
    ) -> Result<Vec<List>, Diagnostic> {
        let explain = |error| self.explain_under(path, error);
        let items = if files.json().is_null() { Vec::new() } else { files.one_or_many() };
        if let Some(beyond) = items.get(MAX_LISTS) {
            return Err(explain(beyond.error(format!("a policy names at most {MAX_LISTS} lists"))));
        }
        let (mut sources, mut lists, mut names) = (Vec::new(), Vec::new(), 0);
        for item in items {
            let source = Source::read(&item, base).map_err(explain)?;
            if sources.contains(&source) {
                continue;
            }
            // A fault on a line of the list is shown there; any other, where the list is named.
            let mut list = source.load().map_err(|fault| match fault.line() {
                Some(_) => fault,
                None => explain(item.error(fault)),
            })?;
            names += list.names.len() + list.parts.len();
            if names > MAX_NAMES {
                let message = format!("a policy's lists hold at most {MAX_NAMES} names");
                return Err(explain(item.error(message)));
            }
            list.named_at = item.error("").path;
            sources.push(source);
            lists.push(list);
        }
        Ok(lists)
    }

    pub(crate) fn explain_under(&self, path: &[&str], mut error: SettingError) -> Diagnostic {
        error.path.splice(..0, path.iter().map(ToString::to_string));
        self.explain(&error)
    }
}

/// The policy with its lists' names in the place of their files.
fn joined(policy: &Json, lists: &[List]) -> Json {
    let mut policy = policy.clone();
    let sanctions = policy.as_object_mut().and_then(|policy| policy.get_mut("sanctions"));
    if let Some(sanctions) = sanctions.and_then(Json::as_object_mut) {
        sanctions.remove("files");
        let mut extend = |key: &str, of: fn(&List) -> &[String]| {
            let own = sanctions.get(key).and_then(Json::as_array).unwrap_or_default();
            let listed = lists.iter().flat_map(of).map(|name| Json::from(name.as_str()));
            let all = Json::array(own.iter().cloned().chain(listed));
            sanctions.insert(key.into(), all);
        };
        extend("counterparties", |list| &list.names);
        extend("partial", |list| &list.parts);
    }
    policy
}

/// Refuses, before any is compiled, more comparisons than a real policy has.
fn check_comparisons(rules: &Setting<'_>) -> Result<(), SettingError> {
    fn count(condition: &Json) -> usize {
        let of_member = |(key, value): (&String, &Json)| match (key.as_str(), value) {
            ("all" | "any", Json::Array(parts)) => parts.iter().map(count).sum(),
            ("between", _) => 2,
            (_, Json::Object(_)) => count(value),
            _ => 1,
        };
        condition.as_object().map_or(0, |members| members.iter().map(of_member).sum())
    }
    let each = rules.json().as_array().unwrap_or_default().iter();
    if each.filter_map(|rule| rule.get("when")).map(count).sum::<usize>() > MAX_COMPARISONS {
        return Err(rules.key_error(format!(
            "a policy has at most {MAX_COMPARISONS} comparisons: use `in` for a list of values"
        )));
    }
    Ok(())
}
