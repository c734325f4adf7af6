//! Comparators, and the values that a rule gives them, each in its one spelling.

use crate::{
    argument::Shape,
    fact::{Fact, decimal, place},
};
use alloc::{format, string::String};
use core::{cmp::Ordering, ops::Bound};
use outlay_core_types::{
    Channel, Fixed, Glob, Json, Keyword, Risk, Setting, SettingError, ValueKind, normalize,
};

type Read<T> = Result<T, SettingError>;

pub(crate) const COMPARATORS: [&str; 12] = [
    "eq", "ne", "lt", "lte", "gt", "gte", "in", "not_in", "between", "contains", "matches", "state",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    Below,
    AtMost,
    Above,
    AtLeast,
}

impl Order {
    pub(crate) fn named(comparator: &str) -> Option<Self> {
        let all = [Self::Below, Self::AtMost, Self::Above, Self::AtLeast];
        all.into_iter().find(|order| order.comparator() == comparator)
    }

    pub(crate) fn comparator(self) -> &'static str {
        match self {
            Self::Below => "lt",
            Self::AtMost => "lte",
            Self::Above => "gt",
            Self::AtLeast => "gte",
        }
    }

    /// The lower and the upper bound of the values that pass.
    pub(crate) fn bounds<T>(self, bound: T) -> (Bound<T>, Bound<T>) {
        match self {
            Self::Below => (Bound::Unbounded, Bound::Excluded(bound)),
            Self::AtMost => (Bound::Unbounded, Bound::Included(bound)),
            Self::Above => (Bound::Excluded(bound), Bound::Unbounded),
            Self::AtLeast => (Bound::Included(bound), Bound::Unbounded),
        }
    }

    /// Whether a value that stands so to the bound passes.
    #[inline]
    pub(crate) fn admits(self, ordering: Ordering) -> bool {
        match self {
            Self::Below => ordering.is_lt(),
            Self::AtMost => ordering.is_le(),
            Self::Above => ordering.is_gt(),
            Self::AtLeast => ordering.is_ge(),
        }
    }
}

/// A value from a rule.
#[derive(Clone)]
pub(crate) struct Literal {
    pub(crate) json: Json,
    /// Its place in its fact's order, unless it is text or an argument.
    pub(crate) ordinal: Option<i128>,
}

/// What sort of values a fact has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sort {
    Ordered,
    /// A keyword or a truth value: equal or not.
    Choice,
    Text,
    Argument,
}

impl Sort {
    pub(crate) fn of(fact: &Fact) -> Self {
        match fact {
            Fact::Amount
            | Fact::Risk
            | Fact::Quantity(_)
            | Fact::PastCount(_)
            | Fact::PastAmount(_)
            | Fact::Published(_, ValueKind::Integer | ValueKind::Decimal) => Self::Ordered,
            Fact::Channel | Fact::Published(_, ValueKind::Bool) => Self::Choice,
            Fact::Argument(_) | Fact::Command => Self::Argument,
            _ => Self::Text,
        }
    }

    pub(crate) fn fits(self, comparator: &str) -> bool {
        match comparator {
            "lt" | "lte" | "gt" | "gte" | "between" => {
                matches!(self, Self::Ordered | Self::Argument)
            }
            "contains" | "matches" => matches!(self, Self::Text | Self::Argument),
            _ => true,
        }
    }
}

impl Literal {
    pub(crate) fn read(fact: &Fact, setting: &Setting<'_>) -> Read<Self> {
        let ordered = |json: Json, ordinal| Ok(Self { json, ordinal: Some(ordinal) });
        let fixed = |value: Fixed| ordered(value.into(), decimal(value));
        let json = match (fact, setting.json()) {
            (_, Json::Null) => {
                return Err(
                    setting.error("expected a value; to test for none, use {state: absent}")
                );
            }
            (_, Json::Array(_)) => {
                return Err(
                    setting.error("expected one value; for any of several, use {in: [...]}")
                );
            }
            (_, Json::Object(_)) => return Err(setting.error("expected a value, found a mapping")),
            (Fact::Amount | Fact::PastAmount(_), _) => return fixed(setting.amount()?.into()),
            (Fact::Published(_, ValueKind::Decimal), _) => return fixed(setting.fixed()?),
            (
                Fact::Published(_, ValueKind::Integer) | Fact::Quantity(_) | Fact::PastCount(_),
                _,
            ) => {
                let value = setting.integer(i64::MIN..=i64::MAX);
                let value = value.map_err(|_| setting.error("expected a whole number"))?;
                return ordered(value.into(), value.into());
            }
            (Fact::Published(_, ValueKind::Bool), _) => {
                return setting.bool().and_then(|value| ordered(value.into(), value.into()));
            }
            (Fact::Channel, _) => return keyword::<Channel>(setting),
            (Fact::Risk, _) => return keyword::<Risk>(setting),
            (Fact::Argument(_), Json::String(text)) if Shape::of(text) == Shape::Path => {
                Json::from(&*normalize(text))
            }
            (Fact::Argument(_) | Fact::Command, json) => json.clone(),
            (Fact::Asset, _) => setting.exact_text()?.to_ascii_uppercase().into(),
            (Fact::Resource, _) => Json::from(&*normalize(&setting.text()?)),
            (Fact::Counterparty, _) => {
                settled(&setting.text()?, |text| normalize(text.trim()).into()).into()
            }
            (Fact::Agent | Fact::Team | Fact::Tool | Fact::Label(_), _) => {
                setting.exact_text()?.into()
            }
            _ => setting.text()?.into(),
        };
        Ok(Self { json, ordinal: None })
    }

    /// A bound for `lt` and its kin.
    pub(crate) fn read_bound(fact: &Fact, setting: &Setting<'_>) -> Read<Self> {
        let bound = Self::read(fact, setting)?;
        if bound.ordinal.is_none() && bound.json.as_number().is_none() {
            return Err(setting.error(format!("expected a number, found {}", bound.json.kind())));
        }
        Ok(bound)
    }

    /// The value of `contains`. A fragment of a path is not a path, so it keeps its slashes.
    pub(crate) fn read_fragment(fact: &Fact, setting: &Setting<'_>) -> Read<Json> {
        let whole = Self::read(fact, setting)?.json;
        match setting.json().as_str() {
            Some("") => Err(setting.error("every text contains the empty text")),
            Some(text) if *fact != Fact::Asset && text.contains(['/', ' ']) => {
                Ok(settled(text, with_normal_host).into())
            }
            _ => Ok(whole),
        }
    }

    /// The value of `matches`.
    pub(crate) fn read_pattern(fact: &Fact, setting: &Setting<'_>) -> Read<String> {
        Self::read(fact, setting)?;
        let glob = setting.glob()?;
        let pattern = glob.as_str();
        let is_of_paths = matches!(fact, Fact::Resource | Fact::Counterparty | Fact::Argument(_));
        let after_a_star = pattern.split_once('*').map_or("", |(_, rest)| rest);
        if is_of_paths && after_a_star.split('/').skip(1).any(|segment| segment == "..") {
            return Err(setting.error(
                "a path loses its .. before it is matched, so a pattern cannot have one after a *",
            ));
        }
        let normal = |pattern: &str| String::from(Glob::for_resource(pattern).as_str());
        let pattern = match fact {
            Fact::Asset => pattern.to_ascii_uppercase(),
            Fact::Resource => settled(pattern, normal),
            Fact::Counterparty => settled(pattern, |pattern| normal(pattern.trim())),
            Fact::Argument(_) if Shape::of(pattern) == Shape::Path => settled(pattern, normal),
            _ => pattern.into(),
        };
        // Lower-casing can lengthen it, and the normal form must read back.
        Setting::root(&pattern.as_str().into()).glob().map_err(|e| setting.error(e.message))?;
        Ok(pattern)
    }

    pub(crate) fn compare(&self, other: &Self) -> Ordering {
        fn key(of: &Literal) -> impl Ord {
            (of.ordinal, of.json.as_bool(), of.json.as_number(), of.json.as_str())
        }
        key(self).cmp(&key(other))
    }
}

fn keyword<K: Keyword + PartialEq>(setting: &Setting<'_>) -> Read<Literal> {
    let word: K = setting.keyword()?;
    Ok(Literal { json: word.as_str().into(), ordinal: Some(place(word)) })
}

/// Lower-cases the scheme and host of a fragment that begins as a URL does.
fn with_normal_host(fragment: &str) -> String {
    let host_end = fragment.match_indices(['/', '?', '#']).nth(2).map_or(fragment.len(), |m| m.0);
    match fragment.split_at_checked(host_end) {
        Some((host, rest)) if host.contains("://") && !host.contains([' ', '@']) => {
            [&host.to_ascii_lowercase(), rest].concat()
        }
        _ => fragment.into(),
    }
}

/// Respells until nothing changes, since one change can uncover another: `acme /`.
pub(crate) fn settled(text: &str, respell: impl Fn(&str) -> String) -> String {
    const MAX_ROUNDS: usize = 64;
    let mut text = String::from(text);
    for _ in 0..MAX_ROUNDS {
        match respell(&text) {
            next if next == text => break,
            next => text = next,
        }
    }
    text
}
