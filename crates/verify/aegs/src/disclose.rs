//! Disclosure: what a named audience is shown. A vendor gets a list of fields, so that a new
//! field is private until somebody adds it here.

use outlay_core_types::{Agent, Json, Keyword};
use outlay_ledger::Error;
use std::str::FromStr;

const IDENTITY_FOR_VENDOR: [&str; 5] =
    ["aegsVersion", "agentId", "authorizedNetworks", "purpose", "status"];

/// Who a record is shown to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Audience {
    /// Sees everything.
    #[default]
    Auditor,
    /// The counterparty. It sees no limit, score, rule, reason or chain of authority.
    Vendor,
}

/// A registered agent as an AEGS identity, whole.
pub fn identity(agent: &Agent) -> Json {
    let limits = agent.max_amount.map(|limit| Json::object([("perAction", limit.into())]));
    Json::object([
        ("aegsVersion", crate::VERSION.into()),
        ("agentId", (&agent.agent).into()),
        ("parentAgentId", agent.parent.as_ref().into()),
        // The schema needs one, and a registration has none.
        ("purpose", "unstated".into()),
        ("spendingLimits", limits.into()),
        ("status", agent.status.as_str().into()),
    ])
}

impl Audience {
    /// The word for it in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auditor => "auditor",
            Self::Vendor => "vendor",
        }
    }

    /// The part of an agent's identity that this audience may see.
    pub fn disclose_identity(self, identity: &Json) -> Json {
        match self {
            Self::Auditor => identity.clone(),
            Self::Vendor => only(identity, &IDENTITY_FOR_VENDOR),
        }
    }

    pub(crate) fn disclose_record(self, record: Json) -> Json {
        if self == Self::Auditor {
            return record;
        }
        let part = |key: &'static str, keys: &[&str]| {
            (key, record.get(key).map_or(Json::Null, |value| only(value, keys)))
        };
        let whole = |key: &'static str| (key, record.get(key).cloned().unwrap_or_default());
        let engine = record.get("authorization").and_then(|it| it.get("decidingEngine"));
        let authorization =
            [("decidingEngine", engine.cloned().into()), ("reasons", Json::Array(Vec::new()))];
        // A policy's digest has no salt, so it would confirm a guess at the limits.
        let policy = ["id", "version"].map(|key| (key, "withheld".into()));
        let shown = ["aegsVersion", "agentId", "decision", "decisionId", "timestamp"].map(whole);
        Json::object(shown.into_iter().chain([
            part("action", &["amount", "asset", "channel", "counterparty", "resource"]),
            part("actor", &["known", "status"]),
            ("authorization", Json::object(authorization)),
            part("evidence", &["evidenceHash"]),
            part("implementation", &["amountState", "audience", "identity", "name", "profile"]),
            ("policy", Json::object(policy)),
            whole("settlement"),
        ]))
    }
}

impl FromStr for Audience {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut all = [Self::Auditor, Self::Vendor].into_iter();
        all.find(|audience| audience.name().eq_ignore_ascii_case(text)).ok_or_else(|| {
            Error::invalid(format!("there is no audience {text:?}; there are auditor and vendor"))
        })
    }
}

fn only(object: &Json, keys: &[&str]) -> Json {
    Json::object(keys.iter().filter_map(|key| Some((*key, object.get(key)?.clone()))))
}
