//! A rule's `rewrite`: arguments that it caps or sets.

use crate::fact::argument_path;
use alloc::{format, vec::Vec};
use outlay_core_types::{Action, Edit, Json, Name, Setting, SettingError};

const MAX_EDITS: usize = 100;
const MAX_VALUE_DEPTH: usize = 16;

#[derive(Debug, Default)]
pub(crate) struct Rewrite {
    pub(crate) caps: Vec<Edit>,
    pub(crate) sets: Vec<Edit>,
}

impl Rewrite {
    pub(crate) fn read(setting: &Setting<'_>) -> Result<Self, SettingError> {
        setting.only_keys(&["cap", "set"])?;
        let mut rewrite = Self::default();
        for (name, value) in setting.section("cap").entries()? {
            if value.json().as_number().is_none() {
                return Err(
                    value.error(format!("expected a number, found {}", value.json().kind()))
                );
            }
            rewrite.caps.push(rewrite.read_edit(name, &value)?);
        }
        for (name, value) in setting.section("set").entries()? {
            rewrite.sets.push(rewrite.read_edit(name, &value)?);
        }
        Ok(rewrite)
    }

    /// The edits that would change something. A capped argument that is absent or not a number
    /// is set to the cap, since leaving a limit out often asks for everything.
    #[inline]
    pub(crate) fn changes<'a>(&'a self, action: &'a Action) -> impl Iterator<Item = &'a Edit> {
        let now = |edit: &Edit| action.arg(&edit.path).unwrap_or(&Json::Null);
        let exceeded = move |cap: &&Edit| {
            now(cap).as_number().is_none_or(|number| Some(number) > cap.value.as_number())
        };
        let differs = move |set: &&Edit| *now(set) != set.value;
        self.caps.iter().filter(exceeded).chain(self.sets.iter().filter(differs))
    }

    pub(crate) fn to_json(&self) -> Json {
        let section = |edits: &[Edit]| {
            Json::object(edits.iter().map(|e| (format!("args.{}", e.path), e.value.clone())))
        };
        let sections = [("cap", &self.caps), ("set", &self.sets)].into_iter();
        Json::object(sections.filter(|(_, e)| !e.is_empty()).map(|(key, e)| (key, section(e))))
    }

    fn read_edit(&self, name: &str, value: &Setting<'_>) -> Result<Edit, SettingError> {
        let path = argument_path(name, value)?;
        let within = |inner: &str, outer: &str| {
            inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let earlier = || self.caps.iter().chain(&self.sets).map(|edit| &edit.path);
        if let Some(other) = earlier().find(|other| within(path, other) || within(other, path)) {
            return Err(value.key_error(format!("this rule already rewrites args.{other}")));
        }
        if earlier().count() >= MAX_EDITS {
            return Err(value.key_error(format!("a rule rewrites at most {MAX_EDITS} arguments")));
        }
        if value.json().is_deeper_than(MAX_VALUE_DEPTH) {
            return Err(value.error(format!("a value nests at most {MAX_VALUE_DEPTH} deep")));
        }
        Ok(Edit::new(Name::new(path), value.json().clone()))
    }
}
