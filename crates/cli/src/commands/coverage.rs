//! Which rules and envelopes a set of scenarios exercises.

use crate::output::plain;
use outlay::types::{Channel, Keyword};
use outlay::{Json, Outcome};

/// What no step has exercised yet, in one policy. A rule is exercised when it decides an action,
/// and an envelope when it stops one, or when either would have in `mode: observe`.
pub(super) struct Untried {
    pub(super) policy: Json,
    rules: Vec<String>,
    envelopes: Vec<(Channel, String)>,
    totals: (usize, usize),
}

impl Untried {
    pub(super) fn new(policy: &Json) -> Self {
        let names = |list: Option<&Json>, key: &str| -> Vec<String> {
            let items = list.and_then(Json::as_array).into_iter().flatten();
            items.filter_map(|item| Some(item.get(key)?.as_str()?.into())).collect()
        };
        let rules = names(policy.get("rules"), "id");
        let envelopes = Vec::from_iter(Channel::ALL.iter().flat_map(|&channel| {
            let list = policy.get("envelopes").and_then(|both| both.get(channel.as_str()));
            names(list, "name").into_iter().map(move |name| (channel, name))
        }));
        Self { policy: policy.clone(), totals: (rules.len(), envelopes.len()), rules, envelopes }
    }

    pub(super) fn note(&mut self, outcome: &Outcome) {
        let Some(action) = outcome.as_action() else { return };
        let observed = || action.observed.iter();
        let rules = Vec::from_iter(action.rule.iter().chain(observed().flat_map(|it| &it.rule)));
        self.rules.retain(|id| rules.iter().all(|fired| fired.as_str() != id));
        let stopping =
            Vec::from_iter(action.binding.iter().chain(observed().flat_map(|it| &it.envelope)));
        self.envelopes.retain(|(channel, name)| {
            *channel != action.channel || stopping.iter().all(|stopped| stopped.as_str() != name)
        });
    }

    pub(super) fn to_json(&self) -> Json {
        let envelope = |(channel, name): &(Channel, String)| {
            Json::object([("channel", channel.as_str().into()), ("name", name.as_str().into())])
        };
        let untried = [
            ("policy", self.policy.get("name").cloned().into()),
            ("rules", Json::array(self.rules.iter().map(String::as_str))),
            ("envelopes", Json::array(self.envelopes.iter().map(envelope))),
        ];
        Json::object([("not_exercised", Json::object(untried))])
    }

    pub(super) fn describe(&self) -> String {
        let name = self.policy.get("name").and_then(Json::as_str).unwrap_or_default();
        let (rules, envelopes) = self.totals;
        let (tried, stopped) = (rules - self.rules.len(), envelopes - self.envelopes.len());
        let head = format!(
            "The policy {name}: {tried} of {rules} rules and {stopped} of {envelopes} envelopes are exercised."
        );
        let rules = self.rules.iter().map(|id| format!("  The rule {id} decides no step."));
        let envelopes = self
            .envelopes
            .iter()
            .map(|(on, name)| format!("  The {on} envelope {name} stops no step."));
        Vec::from_iter([head].into_iter().chain(rules).chain(envelopes).map(|line| plain(&line)))
            .join("\n")
    }
}
