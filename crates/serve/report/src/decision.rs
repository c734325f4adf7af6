//! One action as a row of a list, kept up to date by the entries about it.

use crate::keys::Key;
use outlay::ledger::entry::{Approval, Body, Ruled};
use outlay::types::{
    Action, Labels, Name, ObservedVerdict, Quantities, Timestamp, control, fold, fold_case,
    is_default,
};
use outlay::{Amount, Channel, Request, State, Verdict};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// A list shows this many characters of a text. The decision itself and the CSV have all of it.
const LISTED_CHARS: usize = 200;
/// The quantities that are added up beside money.
pub(crate) const TOKENS: [&str; 3] = ["tokens", "input_tokens", "output_tokens"];
/// The mark of a charge that is only a bound.
const ESTIMATED: &str = "estimated";
/// The mark of a model call that was withdrawn because it would have had to wait for a person.
const NEEDS_REVIEW: &str = "needs_review";
/// The mark of a model call that was refused for having no price. The gateway records this word as
/// its amount, and says why in its purpose.
pub(crate) const UNPRICED: &str = "unpriced";

/// The index stores this, and so leaves out what is empty.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Row {
    pub(crate) entry: u64,
    pub(crate) id: Name,
    /// When it was allowed, which is when budgets count it; until then, when it was asked for.
    pub(crate) at: Timestamp,
    /// That day, in the policy's time zone.
    pub(crate) date: String,
    pub(crate) agent: Name,
    /// The agent's team when the action was last decided.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) team: Name,
    pub(crate) channel: Channel,
    pub(crate) asset: Name,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) counterparty: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) model: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) tool: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) resource: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) run: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) labels: Labels,
    pub(crate) asked: Option<Amount>,
    /// An amount was given, and is not one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) unreadable: bool,
    /// What budgets count: the hold, or the settlement less refunds.
    pub(crate) spent: Amount,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) refunded: Amount,
    /// What budgets count of each of [`TOKENS`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) tokens: [u64; 3],
    /// As asked for.
    #[serde(default, skip_serializing_if = "is_default")]
    quantities: Quantities,
    #[serde(default, skip_serializing_if = "is_default")]
    provisional: bool,
    pub(crate) state: State,
    pub(crate) verdict: Verdict,
    pub(crate) control: Name,
    /// The rule, if the rules decided.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) rule: String,
    /// The envelope that stopped it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) envelope: Name,
    /// [`ESTIMATED`], [`NEEDS_REVIEW`], [`UNPRICED`], and `observed:NAME` for what would have stopped it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) marks: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) answered_by: Vec<Name>,
    /// Whether it was ever allowed.
    pub(crate) allowed: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) has_purpose: bool,
    /// The entry with the finding that decided, and that finding's place in it.
    pub(crate) reason_at: Option<(u64, usize)>,
    /// The purpose and the reason are sealed, so they are empty until they are read from the journal.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) purpose: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) reason: String,
}

impl Row {
    /// The row that an entry begins, if it begins one.
    pub(crate) fn opened_by(entry: u64, at: Timestamp, body: &Body) -> Option<Self> {
        let mut row = Self::asked(entry, at, body.request()?);
        if let Body::Import(imported) = body {
            let team = imported.lineage.iter().find_map(|agent| agent.team.clone());
            row.team = team.unwrap_or_default();
        }
        if let Some(ruling) = body.ruling() {
            row.decide(entry, ruling);
            row.mark_observers(ruling);
        }
        match row.verdict {
            Verdict::Approve => row.allow(at),
            Verdict::Reject => row.state = State::Refused,
            Verdict::Review | Verdict::Escalate => {}
        }
        Some(row)
    }

    /// Takes in a later entry about the action.
    pub(crate) fn advance(&mut self, entry: u64, at: Timestamp, body: &Body) {
        match body {
            Body::Approve(approved) => {
                if !self.answered_by.contains(&approved.by) {
                    self.answered_by.push(approved.by.clone());
                }
                match approved.result {
                    Approval::Held => {
                        self.team = team_in(&approved.ruling);
                        self.allow(at);
                    }
                    Approval::NewFinding | Approval::Refused => {
                        self.decide(entry, &approved.ruling);
                        self.answered_by.clear();
                        if approved.result == Approval::Refused {
                            self.state = State::Refused;
                        }
                    }
                    _ => {}
                }
            }
            Body::Deny(denied) => {
                self.state = State::Denied;
                self.answered_by = vec![denied.by.clone()];
            }
            Body::Expire(_) => self.state = State::Expired,
            Body::Void(_) => {
                self.marks.extend((self.provisional && !self.allowed).then(|| NEEDS_REVIEW.into()));
                self.state = State::Voided;
                self.spent = Amount::ZERO;
                self.tokens = [0; 3];
            }
            Body::Settle(settled) => {
                self.marks.extend(settled.estimated.then(|| ESTIMATED.into()));
                self.state = State::Settled;
                self.spent = settled.amount.unwrap_or_default();
                self.tokens = TOKENS.map(|name| {
                    settled.quantities.get(name).copied().unwrap_or_else(|| self.quantity(name))
                });
            }
            Body::Refund(refund) => {
                self.spent = self.spent.saturating_sub(refund.amount);
                self.refunded = self.refunded.saturating_add(refund.amount);
            }
            _ => {}
        }
    }

    /// The state that it is counted and found under. To its caller, a model call that could not
    /// wait for a person was refused.
    pub(crate) fn listed_as(&self) -> State {
        if self.marks.contains(NEEDS_REVIEW) { State::Refused } else { self.state }
    }

    /// Empty if the action has none.
    pub(crate) fn value_of(&self, key: &Key) -> String {
        match key {
            Key::Team => self.team.to_string(),
            Key::Agent => self.agent.to_string(),
            Key::Model => self.model.clone(),
            Key::Counterparty => fold(&self.counterparty),
            Key::Tool => self.tool.clone(),
            Key::Run => self.run.clone(),
            Key::Date => self.date.clone(),
            Key::Label(name) => self.labels.get(name.as_str()).map_or("", Name::as_str).into(),
        }
    }

    /// How much of a quantity it asked for.
    pub(crate) fn quantity(&self, name: &str) -> u64 {
        self.quantities.get(name).copied().unwrap_or_default()
    }

    /// The open text that a search looks through, with dates and amounts as a page spells them.
    pub(crate) fn words(&self) -> String {
        let Self { id, agent, team, counterparty, model, tool, resource, run, .. } = self;
        let Self { asset, control, rule, envelope, date, .. } = self;
        let month = date.parse::<jiff::civil::Date>().map(|date| date.strftime("%B").to_string());
        let (month, state) = (month.unwrap_or_default(), self.state.to_string());
        let folded = fold(counterparty);
        let amounts = self.asked.into_iter().chain([self.spent]);
        let amounts = Vec::from_iter(amounts.flat_map(|it| [it.to_string(), grouped(it)]));
        let named: [&str; 9] = [id, agent, team, counterparty, &folded, model, tool, resource, run];
        let decided: [&str; 7] = [asset, control, rule, envelope, &state, date, &month];
        let texts = (named.into_iter().chain(decided))
            .chain(amounts.iter().chain(&self.marks).map(String::as_str))
            .chain(self.labels.values().chain(&self.answered_by).map(Name::as_str));
        let mut texts = Vec::from_iter(texts.filter(|text| !text.is_empty()));
        texts.sort_unstable();
        texts.dedup();
        fold_case(&texts.join("\n"))
    }

    /// The words of its purpose and its reason, once they have been read.
    pub(crate) fn sealed_words(&self) -> String {
        let amounts = self.reason.split([' ', ',']).filter_map(|word| word.parse().ok());
        let amounts = Vec::from_iter(amounts.map(grouped)).join(" ");
        fold_case(&["", &self.purpose, &self.reason, &amounts].join("\n"))
    }

    /// The length of its texts that have no small bound.
    pub(crate) fn text_bytes(&self) -> usize {
        self.counterparty.len() + self.resource.len() + self.purpose.len() + self.reason.len()
    }

    pub(crate) fn shorten(&mut self) {
        for text in
            [&mut self.counterparty, &mut self.resource, &mut self.purpose, &mut self.reason]
        {
            if let Some((end, _)) = text.char_indices().nth(LISTED_CHARS) {
                text.replace_range(end.., "…");
            }
        }
    }

    /// As an import stands; a decision then overrides it.
    fn asked(entry: u64, at: Timestamp, request: &Request) -> Self {
        let action = Action::new(request);
        let text = |name: &Option<Name>| name.as_deref().unwrap_or_default().trim().to_owned();
        let targets: Vec<&str> =
            action.targets.iter().map(|target| target.value.as_str()).collect();
        let model = targets.iter().find_map(|target| target.strip_prefix("llm:"));
        let is_unpriced = request.provisional && request.amount.as_deref() == Some(UNPRICED);
        Self {
            entry,
            id: request.id.clone().unwrap_or_default(),
            at,
            date: String::new(),
            team: Name::default(),
            channel: action.channel,
            asset: request.asset.clone().unwrap_or_default(),
            counterparty: text(&request.counterparty),
            model: model.unwrap_or_default().into(),
            tool: text(&request.tool),
            resource: targets.join(" "),
            run: text(&request.run),
            asked: action.amount,
            unreadable: action.bad_amount.is_some(),
            spent: Amount::ZERO,
            refunded: Amount::ZERO,
            tokens: [0; 3],
            provisional: request.provisional,
            state: State::Pending,
            verdict: Verdict::Approve,
            control: "import".into(),
            rule: String::new(),
            envelope: Name::default(),
            marks: is_unpriced.then(|| UNPRICED.into()).into_iter().collect(),
            answered_by: Vec::new(),
            allowed: false,
            has_purpose: request.purpose.is_some(),
            reason_at: None,
            purpose: String::new(),
            reason: String::new(),
            agent: action.agent,
            labels: action.labels,
            quantities: action.quantities,
        }
    }

    fn decide(&mut self, entry: u64, ruling: &Ruled) {
        let decision = &ruling.decision;
        self.team = team_in(ruling);
        self.verdict = decision.verdict;
        self.control = decision.control.clone();
        self.asset = decision.asset.clone();
        self.envelope = decision.binding.clone().unwrap_or_default();
        let by_rule = decision.verdict == Verdict::Approve || decision.control == control::POLICY;
        self.rule = decision.rule.as_deref().filter(|_| by_rule).unwrap_or_default().into();
        let deciding = decision.deciding_finding();
        let place = decision.findings.iter().position(|finding| Some(finding) == deciding);
        self.reason_at = place.map(|place| (entry, place));
    }

    fn mark_observers(&mut self, ruling: &Ruled) {
        for observed in ObservedVerdict::among(&ruling.decision.findings) {
            let name = observed.envelope.or(observed.rule).or(observed.control);
            if let Some(name) = name.filter(|_| observed.verdict > self.verdict) {
                self.marks.insert(format!("observed:{name}"));
            }
        }
    }

    fn allow(&mut self, at: Timestamp) {
        (self.state, self.allowed, self.at) = (State::Held, true, at);
        self.spent = self.asked.unwrap_or_default();
        self.tokens = TOKENS.map(|name| self.quantity(name));
    }
}

fn team_in(ruling: &Ruled) -> Name {
    ruling.snapshot.standing.team().cloned().unwrap_or_default()
}

/// With commas between the thousands.
fn grouped(amount: Amount) -> String {
    let mut text = amount.to_string();
    let mut place = text.find('.').unwrap_or(text.len());
    while place > 3 {
        place -= 3;
        text.insert(place, ',');
    }
    text
}
