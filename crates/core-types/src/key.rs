//! A meter's key: the fields whose values say which bucket an action counts in.

use crate::{
    Case, Digest, Domain, Filter, Json, Keyword, Name, Per, Semantics, Setting, SettingError,
    check_label_name, normalize,
};
use alloc::{
    borrow::Cow,
    format,
    string::{String, ToString},
    vec::Vec,
};
use core::fmt;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const MAX_FIELDS: usize = 8;
/// An argument that is longer than this stands in a bucket as its start and its digest.
const MAX_ARGUMENT_BYTES: usize = 256;
const SHOWN_CHARACTERS: usize = 32;

/// A list of request fields, labels and arguments. Each combination of their values is a bucket.
///
/// A bucket is spelt as the values with `+` between them, and a backslash before each `+` or
/// backslash in all but the last. A value that the action lacks is empty. `agent` gives a bucket
/// for the agent and for each of its ancestors, and `resource` one for each target.
///
/// ```
/// use outlay_core_types::*;
///
/// let key = Key::of(&["counterparty", "args.invoice"])?;
/// let meter = Meter::keyed(Event::Unvoided, None, &key);
///
/// let request = Request::new().counterparty("ACME").args(r#"{"invoice": 7.0}"#.parse()?);
/// let (action, standing) = (request.into(), Standing::default());
/// let mut buckets = Vec::new();
/// meter.each_bucket(&Case::new(&action, &standing, Timestamp::EPOCH), |b| buckets.push(b.clone()));
/// assert_eq!(buckets, ["acme+7"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Key(Vec<Field>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Field {
    Agent,
    Asset,
    Counterparty,
    Intent,
    Resource,
    Risk,
    Run,
    Team,
    Tool,
    Label(Name),
    Argument(Name),
}

static PLAIN_FIELDS: [(&str, Field); 9] = [
    ("agent", Field::Agent),
    ("asset", Field::Asset),
    ("counterparty", Field::Counterparty),
    ("intent", Field::Intent),
    ("resource", Field::Resource),
    ("risk", Field::Risk),
    ("run", Field::Run),
    ("team", Field::Team),
    ("tool", Field::Tool),
];

/// The keys that have a [`Per`] of their own. Meters and policies are stored with that word, so
/// that their digests do not depend on how the key was spelt.
static WORDS: [(Per, &[Field]); 8] = [
    (Per::All, &[]),
    (Per::Agent, &[Field::Agent]),
    (Per::Team, &[Field::Team]),
    (Per::Counterparty, &[Field::Counterparty]),
    (Per::Resource, &[Field::Resource]),
    (Per::Run, &[Field::Run]),
    (Per::AgentCounterparty, &[Field::Agent, Field::Counterparty]),
    (Per::AgentResource, &[Field::Agent, Field::Resource]),
];

impl Key {
    /// The key with these fields: `agent`, `asset`, `counterparty`, `intent`, `resource`, `risk`,
    /// `run`, `team`, `tool`, `labels.<name>` or `args.<path>`.
    pub fn of(fields: &[&str]) -> Result<Self, SettingError> {
        Self::read(&Setting::root(&Json::array(fields.iter().copied())))
    }

    /// Reads a policy's `per`: `all`, one field, or a list of fields.
    pub fn read(setting: &Setting<'_>) -> Result<Self, SettingError> {
        let mut fields = Vec::new();
        for item in setting.one_or_many() {
            let word = item.text()?;
            let known = Per::parse(&word).ok().and_then(Self::of_per);
            for field in known.map_or_else(|| Field::read(&item), |key| Ok(key.0))? {
                if fields.contains(&field) {
                    return Err(item.error(format!("{field} is listed twice")));
                }
                fields.push(field);
            }
            if fields.len() > MAX_FIELDS {
                return Err(setting.error(format!("a key has at most {MAX_FIELDS} fields")));
            }
        }
        Ok(Self(fields))
    }

    pub(crate) fn of_per(per: Per) -> Option<Self> {
        WORDS.iter().find(|(word, _)| *word == per).map(|(_, fields)| Self(fields.to_vec()))
    }

    /// Its own word, or [`Per::Key`] if it has none.
    pub fn per(&self) -> Per {
        WORDS.iter().find(|(_, fields)| *fields == self.0).map_or(Per::Key, |(word, _)| *word)
    }

    /// Whether it has no field, and so one bucket for all actions.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Its fields, as a policy spells them.
    pub fn fields(&self) -> Vec<String> {
        self.0.iter().map(Field::to_string).collect()
    }

    /// Whether it names an argument. Arguments are sealed, and so are such a key's buckets.
    pub fn reads_arguments(&self) -> bool {
        self.0.iter().any(|field| matches!(field, Field::Argument(_)))
    }

    /// The first of its fields for which the action has no value, as a policy spells it.
    pub fn lacking(&self, case: &Case<'_>) -> Option<String> {
        let everything = Filter::default();
        let lacks = |field: &&Field| field.values(case, &everything).iter().all(|v| v.is_empty());
        self.0.iter().find(lacks).map(Field::to_string)
    }

    /// The bucket that a person means by this text, in which a counterparty may have any letter
    /// case, for example. `None` if the text does not have a value for each field.
    pub fn bucket(&self, text: &str) -> Option<Name> {
        let Some((last, others)) = self.0.split_last() else {
            return text.is_empty().then(Name::default);
        };
        let (mut bucket, mut rest) = (String::new(), text.chars());
        for field in others {
            let mut value = String::new();
            loop {
                match rest.next()? {
                    '+' => break,
                    '\\' => value.push(rest.next()?),
                    other => value.push(other),
                }
            }
            bucket.push_str(&leading(&field.spelling(&value)));
        }
        bucket.push_str(&last.spelling(rest.as_str()));
        Some(bucket.into())
    }

    /// The bucket of an action that has these values for its fields.
    pub fn bucket_of(&self, values: &[String]) -> Name {
        let values = self
            .0
            .iter()
            .zip(values)
            .map(|(field, value)| [Name::new(&field.spelling(value))].into());
        let mut bucket = Name::default();
        each_combination("", &Vec::from_iter(values), &mut |only| bucket = only.clone());
        bucket
    }

    /// The action's buckets, in one group for each of its targets if the key has `resource`, and
    /// otherwise in a single group. Within a group they differ only in the agent.
    pub fn buckets_by_target(&self, case: &Case<'_>) -> Vec<Vec<Name>> {
        let everything = Filter::default();
        let mut values: Vec<_> =
            self.0.iter().map(|field| field.values(case, &everything)).collect();
        let group = |values: &[Vec<Name>]| {
            let mut buckets = Vec::new();
            each_combination("", values, &mut |bucket| buckets.push(bucket.clone()));
            buckets
        };
        let Some(place) = self.0.iter().position(|field| *field == Field::Resource) else {
            return [group(&values)].into();
        };
        let of_target = |target: Name| {
            values.splice(place..=place, [[target].into()]);
            group(&values)
        };
        Field::Resource.values(case, &everything).into_iter().map(of_target).collect()
    }

    /// Visits each bucket that the action counts in, once. Only targets that pass `filter` count.
    pub(crate) fn each_bucket(
        &self,
        case: &Case<'_>,
        filter: &Filter,
        visit: &mut dyn FnMut(&Name),
    ) {
        let values: Vec<_> = self.0.iter().map(|field| field.values(case, filter)).collect();
        each_combination("", &values, visit);
    }
}

fn each_combination(start: &str, values: &[Vec<Name>], visit: &mut dyn FnMut(&Name)) {
    match values {
        [] => visit(&Name::default()),
        [last] => last.iter().for_each(|value| visit(&[start, value].concat().into())),
        [first, rest @ ..] => {
            for value in first {
                each_combination(&[start, &leading(value)].concat(), rest, visit);
            }
        }
    }
}

/// A value that another follows. It is escaped, so that no action can spell another's bucket.
pub(crate) fn leading(value: &str) -> String {
    format!("{}+", value.replace('\\', r"\\").replace('+', r"\+"))
}

impl Field {
    fn read(setting: &Setting<'_>) -> Result<Vec<Self>, SettingError> {
        let word = setting.text()?;
        match Self::parse(&word) {
            Some(Self::Label(name)) => {
                check_label_name(&name).map_err(|error| setting.error(error))?;
                Ok([Self::Label(name)].into())
            }
            Some(Self::Argument(_)) if setting.as_it_looks().is_some() => {
                Err(setting.error("it holds an invisible character: type it again"))
            }
            Some(field @ Self::Argument(_)) => setting.exact_text().map(|_| [field].into()),
            Some(field) => Ok([field].into()),
            None => {
                let plain = PLAIN_FIELDS.iter().map(|(name, _)| *name);
                let others =
                    ["agent+counterparty", "agent+resource", "labels.<name>", "args.<path>"];
                Err(setting.unknown("value", &word, ["all"].into_iter().chain(plain).chain(others)))
            }
        }
    }

    fn parse(word: &str) -> Option<Self> {
        let word = word.trim();
        match word.split_once('.') {
            Some((_, "")) => None,
            Some((kind, name)) if kind.eq_ignore_ascii_case("labels") => {
                Some(Self::Label(Name::new(name)))
            }
            Some((kind, path)) if kind.eq_ignore_ascii_case("args") => {
                Some(Self::Argument(Name::new(path)))
            }
            _ => (PLAIN_FIELDS.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)))
                .map(|(_, field)| field.clone()),
        }
    }

    /// The action's values for this field, each once. One that it lacks is empty.
    fn values(&self, case: &Case<'_>, filter: &Filter) -> Vec<Name> {
        let action = case.action;
        let only = match self {
            Self::Agent => {
                let chain = [&action.agent].into_iter().chain(case.standing.ancestors());
                return chain.cloned().collect();
            }
            Self::Resource if !action.targets.is_empty() => {
                let mut values: Vec<_> = action.targets.iter().map(|t| t.value.clone()).collect();
                values.retain(|value| filter.passes_target(value));
                values.sort_unstable();
                values.dedup();
                return values;
            }
            Self::Resource => None,
            Self::Asset => Some(case.asset.to_ascii_uppercase().into()),
            Self::Counterparty => action.counterparty_key.clone(),
            Self::Intent => action.intent.clone(),
            Self::Risk => action.risk.map(|risk| risk.as_str().into()),
            Self::Run => action.run.clone(),
            Self::Team => case.standing.team().cloned(),
            Self::Tool => action.tool.clone(),
            Self::Label(name) => action.labels.get(name).cloned(),
            Self::Argument(path) => {
                action.arg(path).filter(|v| !v.is_null()).map(|value| match value {
                    Json::String(text) => Name::new(&shortened(text)),
                    other => Name::new(&shortened(&other.to_string())),
                })
            }
        };
        [only.unwrap_or_default()].into()
    }

    /// A value that a person typed, as [`Field::values`] would give it.
    fn spelling<'a>(&self, value: &'a str) -> Cow<'a, str> {
        match self {
            Self::Asset => value.to_ascii_uppercase().into(),
            Self::Counterparty => Semantics::CURRENT.fold(value).into(),
            Self::Resource => normalize(value),
            Self::Risk => value.to_ascii_lowercase().into(),
            Self::Argument(_) => shortened(value),
            Self::Agent | Self::Intent | Self::Run | Self::Team | Self::Tool | Self::Label(_) => {
                value.into()
            }
        }
    }
}

fn shortened(argument: &str) -> Cow<'_, str> {
    if argument.len() <= MAX_ARGUMENT_BYTES {
        return argument.into();
    }
    let start: String = argument.chars().take(SHOWN_CHARACTERS).collect();
    let digest = Digest::of(Domain::new("outlay/argument/v1"), &[argument.as_bytes()]);
    format!("{start}#{digest}").into()
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Label(name) => write!(f, "labels.{name}"),
            Self::Argument(path) => write!(f, "args.{path}"),
            plain => {
                let known = PLAIN_FIELDS.iter().find(|(_, field)| field == plain);
                f.write_str(known.map_or("", |(name, _)| name))
            }
        }
    }
}

impl Serialize for Field {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Field {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        crate::text::deserialize(deserializer, "a field of a key", |word| {
            Self::parse(word).ok_or_else(|| format!("{word:?} is not a field of a key"))
        })
    }
}

/// The fields with `+` between them, as their values stand in a bucket; or `all`.
impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields = self.fields();
        f.write_str(&if fields.is_empty() { Per::All.to_string() } else { fields.join("+") })
    }
}

/// The one spelling under which a policy states it.
impl From<&Key> for Json {
    fn from(key: &Key) -> Self {
        match key.per() {
            Per::Key => Self::array(key.fields()),
            word => word.as_str().into(),
        }
    }
}
