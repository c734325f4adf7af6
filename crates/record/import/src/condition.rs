//! Conditions, and the two bounds of one that cannot be translated exactly.

use outlay::Json;
use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Condition {
    Fact(String, Json),
    /// With no parts it is always true.
    All(Vec<Condition>),
    /// With no parts it is never true.
    Any(Vec<Condition>),
    Not(Box<Condition>),
}

pub(crate) const ALWAYS: Condition = Condition::All(Vec::new());
pub(crate) const NEVER: Condition = Condition::Any(Vec::new());

/// A tightening rule takes `may` and an approving one `must`, so doubt is never looser.
#[derive(Clone, Debug)]
pub(crate) struct Bounds {
    /// True whenever tesoro's condition is.
    pub(crate) may: Condition,
    /// True only when tesoro's is.
    pub(crate) must: Condition,
}

pub(crate) const UNTOLD: Bounds = Bounds { may: ALWAYS, must: NEVER };

impl Condition {
    pub(crate) fn fact(name: &str, test: impl Into<Json>) -> Self {
        Self::Fact(name.into(), test.into())
    }

    pub(crate) fn compare(name: &str, comparator: &str, value: impl Into<Json>) -> Self {
        Self::fact(name, Json::object([(comparator, value.into())]))
    }

    pub(crate) fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        let parts = parts.into_iter().flat_map(|part| match part {
            Self::All(inner) => inner,
            other => vec![other],
        });
        Self::join(parts, NEVER, Self::All)
    }

    pub(crate) fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        let parts = parts.into_iter().flat_map(|part| match part {
            Self::Any(inner) => inner,
            other => vec![other],
        });
        Self::join(parts, ALWAYS, Self::Any)
    }

    pub(crate) fn negated(self) -> Self {
        match self {
            _ if self == ALWAYS => NEVER,
            _ if self == NEVER => ALWAYS,
            Self::Not(inner) => *inner,
            other => Self::Not(Box::new(other)),
        }
    }

    /// Whether both plainly cannot hold: they ask two values of one fact, or ranges apart.
    pub(crate) fn excludes(&self, other: &Self) -> bool {
        let below = |upper: &Json, lower: &Json| {
            let bound = |test: &Json, key| test.get(key).and_then(Json::as_number).cloned();
            bound(upper, "lt").zip(bound(lower, "gte")).is_some_and(|(upper, lower)| upper <= lower)
        };
        match (self, other) {
            (Self::All(parts), other) | (other, Self::All(parts)) => {
                parts.iter().any(|part| part.excludes(other))
            }
            (Self::Fact(name, one), Self::Fact(same, two)) if name == same => {
                let is_plain = |test: &Json| {
                    test.as_bool().is_some() || *name == "channel" && test.as_str().is_some()
                };
                is_plain(one) && is_plain(two) && one != two || below(one, two) || below(two, one)
            }
            _ => false,
        }
    }

    pub(crate) fn size(&self) -> usize {
        match self {
            Self::Fact(..) => 1,
            Self::All(parts) | Self::Any(parts) => 1 + parts.iter().map(Self::size).sum::<usize>(),
            Self::Not(inner) => 1 + inner.size(),
        }
    }

    pub(crate) fn to_json(&self) -> Json {
        match self {
            Self::Fact(name, test) => Json::object([(name, test.clone())]),
            Self::Any(parts) => {
                Json::object([("any", Json::array(parts.iter().map(Self::to_json)))])
            }
            Self::Not(inner) => Json::object([("not", inner.to_json())]),
            Self::All(parts) => {
                let (mut members, mut repeated) = (BTreeMap::new(), Vec::new());
                for part in parts.iter().map(Self::to_json) {
                    match part {
                        Json::Object(one) if !one.keys().any(|key| members.contains_key(key)) => {
                            members.extend(one)
                        }
                        other => repeated.push(other),
                    }
                }
                members
                    .extend((!repeated.is_empty()).then(|| ("all".into(), Json::Array(repeated))));
                Json::Object(members)
            }
        }
    }

    fn join(
        parts: impl Iterator<Item = Self>,
        decisive: Self,
        make: fn(Vec<Self>) -> Self,
    ) -> Self {
        let mut parts: Vec<Self> = parts.collect();
        match parts.len() {
            _ if parts.contains(&decisive) => decisive,
            1 => parts.remove(0),
            _ => make(parts),
        }
    }
}

impl Bounds {
    pub(crate) fn all(parts: Vec<Self>) -> Self {
        let (may, must): (Vec<_>, Vec<_>) = parts.into_iter().map(|it| (it.may, it.must)).unzip();
        Self { may: Condition::all(may), must: Condition::all(must) }
    }

    pub(crate) fn any(parts: Vec<Self>) -> Self {
        let (may, must): (Vec<_>, Vec<_>) = parts.into_iter().map(|it| (it.may, it.must)).unzip();
        Self { may: Condition::any(may), must: Condition::any(must) }
    }

    pub(crate) fn negated(self) -> Self {
        Self { may: self.must.negated(), must: self.may.negated() }
    }
}

impl From<Condition> for Bounds {
    fn from(exact: Condition) -> Self {
        Self { may: exact.clone(), must: exact }
    }
}
