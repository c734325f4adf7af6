//! A rule's `when`: comparisons joined by `all`, `any` and `not`.

use crate::{
    comparison::{Comparison, Subject},
    fact::{Fact, View, Vocabulary},
    literal::{COMPARATORS, Literal, Order, Sort},
    relation::Relation,
    truth::Truth,
};
use alloc::{boxed::Box, collections::BTreeMap, format, string::ToString, vec::Vec};
use outlay_core_types::{Json, Setting, SettingError};

const MAX_NESTING: usize = 24;
const MAX_COMPARISONS: usize = 1_000;
const MAX_LIST_VALUES: usize = 100_000;

type Read<T> = Result<T, SettingError>;

/// `ne` and `not_in` are `Not` of `eq` and `in`, which gives them their meaning on absent facts.
#[derive(Clone, Debug)]
pub(crate) enum Condition {
    Is(Comparison),
    Not(Box<Self>),
    All(Vec<Self>),
    Any(Vec<Self>),
}

impl Condition {
    pub(crate) fn read(setting: &Setting<'_>, facts: Vocabulary<'_>) -> Read<Self> {
        let condition = read_mapping(setting, facts, MAX_NESTING)?;
        if condition.nesting() > MAX_NESTING {
            return Err(too_deep(setting));
        }
        if condition.comparisons().len() > MAX_COMPARISONS {
            return Err(setting.error(format!(
                "a rule has at most {MAX_COMPARISONS} comparisons: use `in` for a list of values"
            )));
        }
        Ok(condition)
    }

    #[inline(always)]
    pub(crate) fn truth(&self, view: &View<'_>) -> Truth {
        match self {
            Self::Is(comparison) => comparison.truth(view),
            compound => compound.compound_truth(view),
        }
    }

    fn compound_truth(&self, view: &View<'_>) -> Truth {
        match self {
            Self::Is(comparison) => comparison.truth(view),
            Self::Not(inner) => !inner.truth(view),
            Self::All(parts) => Truth::all(parts.iter().map(|part| part.truth(view))),
            Self::Any(parts) => Truth::any(parts.iter().map(|part| part.truth(view))),
        }
    }

    pub(crate) fn comparisons(&self) -> Vec<&Comparison> {
        match self {
            Self::Is(comparison) => [comparison].into(),
            Self::Not(inner) => inner.comparisons(),
            Self::All(parts) | Self::Any(parts) => {
                parts.iter().flat_map(Self::comparisons).collect()
            }
        }
    }

    pub(crate) fn to_json(&self) -> Json {
        let joined = |key: &str, parts: &[Self]| {
            let mut parts: Vec<Json> = parts.iter().map(Self::to_json).collect();
            parts.sort_by_cached_key(ToString::to_string);
            Json::object((!parts.is_empty()).then_some((key, Json::Array(parts))))
        };
        match self {
            Self::Is(comparison) => comparison.to_json(),
            Self::Not(inner) => match &**inner {
                Self::Is(comparison) => comparison.negated_json(),
                _ => None,
            }
            .unwrap_or_else(|| Json::object([("not", inner.to_json())])),
            Self::All(parts) => joined("all", parts),
            Self::Any(parts) => joined("any", parts),
        }
    }

    fn nesting(&self) -> usize {
        match self {
            Self::Is(_) => 0,
            Self::Not(inner) => inner.nesting().saturating_add(1),
            Self::All(parts) | Self::Any(parts) => {
                parts.iter().map(Self::nesting).max().unwrap_or(0).saturating_add(1)
            }
        }
    }

    fn negated(self) -> Self {
        match self {
            Self::Not(inner) => *inner,
            other => Self::Not(other.into()),
        }
    }

    /// Joins parts with `All` or `Any`: flat, each once, and the cheapest first.
    fn joined(join: fn(Vec<Self>) -> Self, parts: Vec<Self>) -> Self {
        let kind = join(Vec::new());
        let mut flat = Vec::new();
        for part in parts {
            match (&kind, part) {
                (Self::All(_), Self::All(inner)) | (Self::Any(_), Self::Any(inner)) => {
                    flat.extend(inner);
                }
                (_, part) => flat.push(part),
            }
        }
        if flat.len() > 1 {
            let cost = |part: &Self| part.comparisons().iter().map(|c| c.cost()).max();
            let keyed = |part: Self| ((cost(&part), part.to_json().to_string()), part);
            flat = BTreeMap::from_iter(flat.into_iter().map(keyed)).into_values().collect();
        }
        <[Self; 1]>::try_from(flat).map_or_else(join, |[only]| only)
    }
}

fn read_mapping(setting: &Setting<'_>, facts: Vocabulary<'_>, room: usize) -> Read<Condition> {
    if setting.json().is_null() {
        return Err(setting.error("the condition is empty; to match every action, write {}"));
    }
    let nested = |inner: &Setting<'_>| {
        read_mapping(inner, facts, room.checked_sub(1).ok_or_else(|| too_deep(inner))?)
    };
    let several = |list: &Setting<'_>| match list.list(nested)? {
        parts if parts.is_empty() => Err(list.error("expected at least one condition")),
        parts => Ok(parts),
    };
    let parts = setting.entries()?.into_iter().map(|(key, value)| match key {
        "all" => Ok(Condition::joined(Condition::All, several(&value)?)),
        "any" => Ok(Condition::joined(Condition::Any, several(&value)?)),
        "not" => Ok(nested(&value)?.negated()),
        name => {
            let fact = Fact::read(name, &value, facts)?;
            read_fact(&Subject { name, fact, semantics: value.semantics() }, &value, facts)
        }
    });
    Ok(Condition::joined(Condition::All, parts.collect::<Read<_>>()?))
}

fn read_fact(
    subject: &Subject<'_>,
    setting: &Setting<'_>,
    facts: Vocabulary<'_>,
) -> Read<Condition> {
    match setting.json().as_object() {
        None => read_comparator(subject, "eq", setting, facts),
        Some(map) if map.contains_key("fact") => read_comparator(subject, "eq", setting, facts),
        Some(map) if map.is_empty() => Err(setting.error("expected a value or a comparator")),
        Some(_) => {
            let entries = setting.entries()?;
            let parts =
                entries.iter().map(|(key, value)| read_comparator(subject, key, value, facts));
            Ok(Condition::joined(Condition::All, parts.collect::<Read<_>>()?))
        }
    }
}

fn read_comparator(
    subject: &Subject<'_>,
    key: &str,
    value: &Setting<'_>,
    facts: Vocabulary<'_>,
) -> Read<Condition> {
    let mut condition = read_comparison(subject, key, value, facts)?;
    let is_exact = matches!(
        subject.fact,
        Fact::Agent | Fact::Team | Fact::Tool | Fact::Asset | Fact::Label(_)
    );
    // A name that was pasted with invisible characters matches as it looks, and as it is written.
    if let Some(looks) = is_exact.then(|| value.as_it_looks()).flatten()
        && let Ok(seen) = read_comparison(subject, key, &Setting::root(&looks), facts)
    {
        condition = Condition::joined(Condition::Any, [condition, seen].into());
    }
    Ok(if matches!(key, "ne" | "not_in") { condition.negated() } else { condition })
}

/// Reads `ne` as `eq` and `not_in` as `in`, for the caller to negate.
fn read_comparison(
    subject: &Subject<'_>,
    key: &str,
    value: &Setting<'_>,
    facts: Vocabulary<'_>,
) -> Read<Condition> {
    let (fact, sort) = (&subject.fact, Sort::of(&subject.fact));
    let fitting = || COMPARATORS.into_iter().filter(|comparator| sort.fits(comparator));
    if !sort.fits(key) {
        let fitting = fitting().collect::<Vec<_>>().join(", ");
        let name = subject.name;
        return Err(value.key_error(format!("{key} does not fit {name}, which takes {fitting}")));
    }
    Ok(Condition::Is(match (key, Order::named(key)) {
        ("eq" | "ne", order) | (_, order @ Some(_)) if value.json().get("fact").is_some() => {
            read_relation(subject, order, value, facts)?
        }
        (_, Some(order)) => subject.ordered(order, Literal::read_bound(fact, value)?),
        ("eq" | "ne", _) => subject.among([Literal::read(fact, value)?].into()),
        ("in" | "not_in", _) => subject.among(read_list(fact, value)?),
        ("contains", _) => subject.contains(Literal::read_fragment(fact, value)?),
        ("matches", _) => subject.matches(&Literal::read_pattern(fact, value)?),
        ("state", _) => subject.state(value.keyword()?),
        ("between", _) => return read_between(subject, value),
        _ => {
            let mut error = value.unknown("comparator", key, fitting());
            error.at_key = true;
            return Err(error);
        }
    }))
}

/// Reads `{fact: NAME}`, which stands in the place of a value.
fn read_relation(
    subject: &Subject<'_>,
    order: Option<Order>,
    value: &Setting<'_>,
    facts: Vocabulary<'_>,
) -> Read<Comparison> {
    value.only_keys(&["fact"])?;
    let place = value.section("fact");
    let name = place.text()?;
    let relation = Relation { other: Fact::read(&name, &place, facts)?, order };
    if !relation.is_possible(&subject.fact) {
        return Err(place.error(format!("{} cannot be compared so with {name}", subject.name)));
    }
    Ok(subject.related(relation, &name))
}

fn read_list(fact: &Fact, setting: &Setting<'_>) -> Read<Vec<Literal>> {
    match setting.json().as_array() {
        None => Err(setting.error(format!("expected a list, found {}", setting.json().kind()))),
        Some(items) if items.len() > MAX_LIST_VALUES => {
            Err(setting.error(format!("a list has at most {MAX_LIST_VALUES} values")))
        }
        Some(_) => setting.list(|item| Literal::read(fact, item)),
    }
}

fn read_between(subject: &Subject<'_>, setting: &Setting<'_>) -> Read<Condition> {
    let Ok(bounds) = <[_; 2]>::try_from(setting.one_or_many()) else {
        return Err(setting.error("between takes two values: [lowest, highest]"));
    };
    let [low, high] = bounds.map(|bound| Literal::read_bound(&subject.fact, &bound));
    let (low, high) = (low?, high?);
    if low.compare(&high).is_gt() {
        return Err(setting.error("nothing lies between these: put the lower value first"));
    }
    let parts = [subject.ordered(Order::AtLeast, low), subject.ordered(Order::AtMost, high)];
    Ok(Condition::joined(Condition::All, parts.map(Condition::Is).into()))
}

fn too_deep(setting: &Setting<'_>) -> SettingError {
    setting.error(format!("conditions nest at most {MAX_NESTING} deep"))
}
