//! One action as a row of a list, kept up to date by the entries about it.

use outlay::ledger::entry::{Approval, Body};
use outlay::types::{Action, Decision, Name, Timestamp, fold_case};
use outlay::{Amount, Channel, Request, State, Verdict};
use serde::{Deserialize, Serialize};

/// A list shows this many characters of a text. The decision itself and the CSV have all of it.
const LISTED_CHARS: usize = 200;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Row {
    pub(crate) entry: u64,
    pub(crate) id: Name,
    /// When it was allowed, which is when budgets count it; until then, when it was asked for.
    pub(crate) at: Timestamp,
    pub(crate) agent: Name,
    pub(crate) channel: Channel,
    pub(crate) asset: Name,
    pub(crate) counterparty: String,
    pub(crate) tool: String,
    pub(crate) resource: String,
    pub(crate) run: String,
    pub(crate) purpose: String,
    pub(crate) asked: Option<Amount>,
    /// An amount was given, and is not one.
    pub(crate) unreadable: bool,
    /// What budgets count: the hold, or the settlement less refunds.
    pub(crate) spent: Amount,
    pub(crate) refunded: Amount,
    pub(crate) state: State,
    pub(crate) verdict: Verdict,
    pub(crate) control: Name,
    pub(crate) rule: String,
    pub(crate) reason: String,
    pub(crate) answered_by: Vec<Name>,
    /// Whether it was ever allowed.
    pub(crate) allowed: bool,
}

impl Row {
    /// The row that an entry begins, if it begins one.
    pub(crate) fn opened_by(entry: u64, at: Timestamp, body: &Body) -> Option<Self> {
        let (request, decision) = match body {
            Body::Authorize(body) => (&body.request, Some(&body.ruling.decision)),
            Body::Import(body) => (&body.request, None),
            _ => return None,
        };
        let mut row = Self::asked(entry, at, request);
        decision.inspect(|decision| row.decide(decision));
        match row.verdict {
            Verdict::Approve => row.allow(at),
            Verdict::Reject => row.state = State::Refused,
            Verdict::Review | Verdict::Escalate => {}
        }
        Some(row)
    }

    /// Takes in a later entry about the action.
    pub(crate) fn advance(&mut self, at: Timestamp, body: &Body) {
        match body {
            Body::Approve(approved) => {
                if !self.answered_by.contains(&approved.by) {
                    self.answered_by.push(approved.by.clone());
                }
                match approved.result {
                    Approval::Held => self.allow(at),
                    Approval::NewFinding | Approval::Refused => {
                        self.decide(&approved.ruling.decision);
                        self.answered_by.clear();
                        if approved.result == Approval::Refused {
                            self.state = State::Refused;
                        }
                    }
                    _ => {}
                }
            }
            Body::Deny(denied) => {
                (self.state, self.answered_by) = (State::Denied, vec![denied.by.clone()])
            }
            Body::Expire(_) => self.state = State::Expired,
            Body::Void(_) => (self.state, self.spent) = (State::Voided, Amount::ZERO),
            Body::Settle(settled) => {
                (self.state, self.spent) = (State::Settled, settled.amount.unwrap_or_default());
            }
            Body::Refund(refund) => {
                self.spent = self.spent.saturating_sub(refund.amount);
                self.refunded = self.refunded.saturating_add(refund.amount);
            }
            _ => {}
        }
    }

    /// What a search looks through.
    pub(crate) fn words(&self) -> String {
        let Self { id, agent, counterparty, tool, resource, run, purpose, control, rule, .. } =
            self;
        let asked = self.asked.map(|asked| asked.to_string()).unwrap_or_default();
        let texts: [&str; 10] =
            [id, agent, counterparty, tool, resource, run, purpose, control, rule, &asked];
        let people = self.answered_by.iter().map(Name::as_str);
        fold_case(&texts.into_iter().chain(people).collect::<Vec<_>>().join("\n"))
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
        Self {
            entry,
            id: request.id.clone().unwrap_or_default(),
            at,
            channel: action.channel,
            asset: request.asset.clone().unwrap_or_default(),
            counterparty: text(&request.counterparty),
            tool: text(&request.tool),
            resource: targets.join(" "),
            run: text(&request.run),
            purpose: request.purpose.clone().unwrap_or_default(),
            asked: action.amount,
            unreadable: action.bad_amount.is_some(),
            spent: Amount::ZERO,
            refunded: Amount::ZERO,
            state: State::Pending,
            verdict: Verdict::Approve,
            control: "import".into(),
            rule: String::new(),
            reason: String::new(),
            answered_by: Vec::new(),
            allowed: false,
            agent: action.agent,
        }
    }

    fn decide(&mut self, decision: &Decision) {
        (self.verdict, self.control) = (decision.verdict, decision.control.clone());
        self.asset = decision.asset.clone();
        self.rule = decision.rule.as_deref().unwrap_or_default().into();
        self.reason = decision.deciding_finding().map_or("", |finding| &finding.detail).into();
    }

    fn allow(&mut self, at: Timestamp) {
        (self.state, self.allowed, self.at) = (State::Held, true, at);
        self.spent = self.asked.unwrap_or_default();
    }
}
