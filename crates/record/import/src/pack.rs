//! Puts the policy together, from a pack's `config` and rules and from the registry.

use crate::config::{Config, figure, set};
use crate::registry::Registry;
use crate::rules::{Rules, rule};
use crate::source::{Source, given};
use crate::spend::DEFAULT_AGENT;
use crate::{Kind, Read, Report, Result};
use outlay::types::{Action, Keyword, Setting};
use outlay::{Amount, Channel, Error, Json, Verdict};
use std::collections::BTreeMap;

const CHANNELS: [Channel; 2] = [Channel::External, Channel::Internal];

pub(crate) struct Pack {
    /// Every part of the policy but its envelopes and rules.
    policy: Json,
    envelopes: BTreeMap<Channel, Vec<Json>>,
    daily: BTreeMap<Channel, Amount>,
    rules: Rules,
}

impl Pack {
    pub(crate) fn read(source: &Source, report: &mut Report) -> Result<Self> {
        Self::convert(source, report).map_err(|error| Error::invalid(source.pack.explain(&error)))
    }

    /// The only channel with this daily limit, by which a journal line betrays its own.
    pub(crate) fn channel_with_daily(&self, limit: Amount) -> Option<Channel> {
        let mut fitting = self.daily.iter().filter(|(_, daily)| **daily == limit);
        fitting.next().filter(|_| fitting.next().is_none()).map(|(channel, _)| *channel)
    }

    pub(crate) fn into_policy<'a>(
        mut self,
        registry: &Registry,
        sanctioned: impl Iterator<Item = &'a str>,
    ) -> Json {
        for (channel, mut envelopes) in self.envelopes {
            envelopes.extend(registry.daily_limits.iter().map(|(agent, limit)| {
                Json::object([
                    ("name", format!("daily_of_{agent}").into()),
                    ("limit", figure(*limit)),
                    ("window", "day".into()),
                    ("match", Json::object([("agent", agent.as_str().into())])),
                    ("hard", true.into()),
                ])
            }));
            set(&mut self.policy, &format!("envelopes.{channel}"), Json::Array(envelopes));
        }
        let mut barred: Vec<&str> = registry.barred.iter().map(String::as_str).collect();
        if registry.links_default && barred.contains(&DEFAULT_AGENT) {
            barred.push(Action::DEFAULT_AGENT);
        }
        if !barred.is_empty() {
            let when = Json::object([("agent", Json::object([("in", Json::array(barred))]))]);
            let reason = "it claims more than its parent, or its parent was suspended";
            self.rules.list.insert(0, rule("barred-delegates", when, Verdict::Reject, reason));
        }
        let listed = sanctioned.filter(|name| !name.trim().is_empty());
        set(&mut self.policy, "sanctions.counterparties", Json::array(listed));
        set(&mut self.policy, "rules", Json::Array(self.rules.list));
        set(&mut self.policy, "default", self.rules.default.as_str().into());
        self.policy
    }

    fn convert(source: &Source, report: &mut Report) -> Read<Self> {
        let root = source.pack.root();
        let keys = ["version", "name", "description", "supersedes", "config", "derived", "rules"];
        root.only_keys(&keys)?;
        root.required("version", Setting::count)?;
        report.policy = given(&root, "name", Setting::text)?.unwrap_or(source.pack_stem.clone());
        for key in ["description", "supersedes"].into_iter().filter(|key| root.get(key).is_some()) {
            report.note(Kind::NotCarried, format!("the pack's {key}"));
        }
        let mut config = Config::new(root.section("config"));
        let high_risk = config.number("risk", "high_risk_threshold")?;
        let high_risk = high_risk.unwrap_or(Amount::total(600_000));
        let rules = Rules::read(&root, figure(high_risk), report)?;

        let mut policy = config.scores(report)?;
        set(&mut policy, "version", 1u64.into());
        set(&mut policy, "name", report.policy.as_str().into());
        set(&mut policy, "risk.dispute_floor", figure(high_risk));
        let mut pack = Self { policy, envelopes: BTreeMap::new(), daily: BTreeMap::new(), rules };
        for channel in CHANNELS {
            let envelopes = config.envelopes(channel, &pack.rules, report)?;
            pack.envelopes.insert(channel, envelopes);
            pack.daily.insert(channel, config.money(channel, "daily_usd", 50)?);
            config.compare(channel, &source.settings.root(), report);
        }
        config.note_unread(report)?;
        Ok(pack)
    }
}
