//! An envelope's `match`: which actions a meter counts.

use crate::{Case, Glob, Json, Keyword, Setting, SettingError, check_label_name};
use alloc::{
    collections::BTreeMap,
    string::{String, ToString},
    vec::Vec,
};
use serde::{Deserialize, Serialize};

const FIELDS: [&str; 9] =
    ["agent", "asset", "counterparty", "intent", "resource", "risk", "run", "team", "tool"];

/// Patterns for request fields. Every field must match one of its patterns.
///
/// With several targets one match is enough, and `agent` also matches an agent's delegates, so
/// that minting a sub-agent escapes no limit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Filter(BTreeMap<String, Vec<Glob>>);

impl Filter {
    /// Reads a mapping from a field, `labels.<name>` or `args.<path>`, to a pattern or a list of them.
    pub fn read(setting: &Setting<'_>) -> Result<Self, SettingError> {
        let exact = |item: &Setting<'_>| item.exact_text().and_then(|_| item.glob());
        let mut fields = BTreeMap::new();
        for (field, patterns) in setting.entries()? {
            let argument = field.strip_prefix("args.").is_some_and(|path| !path.is_empty());
            if let Some(label) = field.strip_prefix("labels.") {
                check_label_name(label).map_err(|error| patterns.key_error(error))?;
            } else if !argument && !FIELDS.contains(&field) {
                let open_ended = ["labels.<name>", "args.<path>"];
                return Err(patterns.unknown_key(FIELDS.into_iter().chain(open_ended)));
            }
            let read = |item: &Setting<'_>| match (field, item.json()) {
                (_, Json::Number(_) | Json::Bool(_)) if argument => {
                    Ok(Glob::new(&item.json().to_string()))
                }
                ("counterparty", _) => Ok(Glob::new(&item.semantics().fold(item.glob()?.as_str()))),
                ("resource", _) => item.resource_glob(),
                ("risk", _) => Ok(Glob::new(item.keyword::<crate::Risk>()?.as_str())),
                ("asset", _) => Ok(Glob::new(&exact(item)?.as_str().to_ascii_uppercase())),
                _ if argument => item.glob(),
                _ => exact(item),
            };
            let mut globs: Vec<Glob> =
                patterns.one_or_many().iter().map(read).collect::<Result<_, _>>()?;
            if globs.is_empty() {
                return Err(
                    patterns.error("an empty list matches nothing, so the limit would never apply")
                );
            }
            let is_exact = !argument && !matches!(field, "counterparty" | "resource");
            if let Some(looks) = patterns.as_it_looks().filter(|_| is_exact) {
                globs.extend(Setting::root(&looks).one_or_many().iter().flat_map(read));
            }
            globs.sort_by(|left, right| left.as_str().cmp(right.as_str()));
            globs.dedup();
            fields.insert(field.into(), globs);
        }
        Ok(Self(fields))
    }

    /// Whether it lets everything through.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each field that it names, with its patterns.
    pub fn fields(&self) -> impl Iterator<Item = (&str, &[Glob])> {
        self.0.iter().map(|(field, globs)| (field.as_str(), globs.as_slice()))
    }

    /// Whether it names an argument, and so cannot be told when the arguments are withheld.
    pub fn reads_arguments(&self) -> bool {
        self.0.keys().any(|field| field.starts_with("args."))
    }

    /// Whether this action is one that the filter takes.
    #[inline]
    pub fn passes(&self, case: &Case<'_>) -> bool {
        self.is_empty() || self.0.iter().all(|(field, globs)| field_passes(field, globs, case))
    }

    pub(crate) fn passes_target(&self, target: &str) -> bool {
        self.0.get("resource").is_none_or(|globs| globs.iter().any(|glob| glob.matches(target)))
    }
}

fn field_passes(field: &str, globs: &[Glob], case: &Case<'_>) -> bool {
    let action = case.action;
    let matches = |text: &str| globs.iter().any(|glob| glob.matches(text));
    match field {
        "agent" => matches(&action.agent) || case.standing.ancestors().any(|name| matches(name)),
        "asset" => matches(&case.asset.to_ascii_uppercase()),
        "counterparty" => action.counterparty_key.as_deref().is_some_and(matches),
        "intent" => action.intent.as_deref().is_some_and(matches),
        "resource" => action.targets.iter().any(|target| matches(&target.value)),
        "risk" => action.risk.is_some_and(|risk| matches(risk.as_str())),
        "run" => action.run.as_deref().is_some_and(matches),
        "team" => case.standing.team().is_some_and(|team| matches(team)),
        "tool" => action.tool.as_deref().is_some_and(matches),
        _ if field.starts_with("labels.") => {
            let label = field.strip_prefix("labels.").and_then(|name| action.labels.get(name));
            label.is_some_and(|value| matches(value))
        }
        _ => match field.strip_prefix("args.").and_then(|path| action.arg(path)) {
            Some(Json::String(text)) => matches(text),
            // A list or a mapping cannot be told, and doubt counts towards the limit.
            Some(Json::Array(_) | Json::Object(_)) => true,
            Some(other) => matches(&other.to_string()),
            None => false,
        },
    }
}

impl From<&Filter> for Json {
    fn from(filter: &Filter) -> Self {
        let patterns = |globs: &[Glob]| Self::array(globs.iter().map(Glob::as_str));
        Self::object(filter.0.iter().map(|(field, globs)| (field.as_str(), patterns(globs))))
    }
}
