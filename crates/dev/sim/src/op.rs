//! A random command, as the model reads it and as JSON for the ledger.

use crate::Dice;
use crate::grant::Grant;
use crate::model::Model;
use crate::plan::{Plan, SANCTIONED, UNIT};
use outlay::{Amount, Command, Json, State};

const AGENTS: [&str; 6] = ["lead", "kid", "grandkid", "other", "lone", "stranger"];
const PEOPLE: [&str; 5] = ["finance", "Finance", "security", "security", "lead"];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Ask {
    pub(crate) agent: &'static str,
    pub(crate) internal: bool,
    pub(crate) amount: Option<u128>,
    pub(crate) negative: bool,
    pub(crate) counterparty: Option<&'static str>,
    pub(crate) targets: Vec<&'static str>,
    pub(crate) run: Option<&'static str>,
    pub(crate) customer: Option<&'static str>,
    pub(crate) invoice: Option<&'static str>,
    pub(crate) tokens: Option<u64>,
}

#[derive(Clone, Debug)]
pub(crate) enum Op {
    Authorize {
        id: usize,
        ask: Ask,
        dry_run: bool,
    },
    Status(Ask),
    Show(usize),
    Claim(usize),
    /// With the amount, and the tokens.
    Settle(usize, Option<u128>, Option<u64>),
    Void(usize),
    Dispute(usize),
    Refund(usize, Option<u128>, Option<&'static str>),
    Approve(usize, &'static str),
    Deny(usize),
    Register {
        agent: &'static str,
        parent: Option<&'static str>,
        team: Option<&'static str>,
        max: Option<u128>,
    },
    SetStatus(&'static str, &'static str),
    Declare(&'static str, u128),
    RevokeIntent(&'static str),
    Grant(Grant),
    RevokeGrant(usize),
    Freeze(bool),
    Apply(Plan),
    ResetClock,
}

impl Op {
    /// `fresh_id` has not been used before.
    pub(crate) fn draw(dice: &mut Dice, model: &Model, fresh_id: usize) -> Self {
        // Usually an action in the state that the command is for, and sometimes any, or none.
        let id = |dice: &mut Dice, state: State| {
            let fitting: Vec<usize> = model
                .actions
                .iter()
                .filter(|action| action.state == state)
                .map(|action| action.id)
                .collect();
            if fitting.is_empty() || dice.one_in(6) {
                dice.below(fresh_id as u64 + 1) as usize
            } else {
                dice.pick(&fitting)
            }
        };
        let amount = |dice: &mut Dice| (!dice.one_in(3)).then(|| draw_amount(dice));
        let agent = dice.pick(&AGENTS[..5]);
        match dice.below(1000) {
            0..25 if let Some(grant) = Grant::draw(dice, model, fresh_id) => Self::Grant(grant),
            25..30 if !model.grants.is_empty() => {
                Self::RevokeGrant(model.grants[dice.below(model.grants.len() as u64) as usize].name)
            }
            0..400 => {
                Self::Authorize { id: fresh_id, ask: Ask::draw(dice), dry_run: dice.one_in(15) }
            }
            400..440 => {
                let id = id(dice, State::Held);
                let same = model
                    .find(id)
                    .filter(|_| !dice.one_in(4))
                    .map(|index| model.actions[index].ask.clone());
                Self::Authorize { id, ask: same.unwrap_or_else(|| Ask::draw(dice)), dry_run: false }
            }
            440..490 => Self::Status(Ask { negative: false, ..Ask::draw(dice) }),
            490..520 => Self::Show(id(dice, State::Pending)),
            520..570 => Self::Claim(id(dice, State::Held)),
            570..690 => Self::Settle(id(dice, State::Held), amount(dice), draw_tokens(dice)),
            690..730 => Self::Void(id(dice, State::Held)),
            730..745 => Self::Dispute(id(dice, State::Settled)),
            745..795 => Self::Refund(
                id(dice, State::Settled),
                amount(dice),
                dice.pick(&[None, Some("r1"), Some("r2")]),
            ),
            795..905 => Self::Approve(id(dice, State::Pending), dice.pick(&PEOPLE)),
            905..920 => Self::Deny(id(dice, State::Pending)),
            920..950 => Self::Register {
                agent,
                parent: AGENTS[..3]
                    .array_windows()
                    .find(|[_, child]| *child == agent)
                    .map(|[parent, _]| *parent)
                    .filter(|_| !dice.one_in(10)),
                team: dice.pick(&[None, None, Some("red"), Some("blue")]),
                max: dice.one_in(4).then_some(7 * UNIT),
            },
            950..955 => Self::SetStatus(agent, if dice.one_in(8) { "revoke" } else { "suspend" }),
            955..968 => Self::SetStatus(agent, "resume"),
            968..970 => Self::Declare(agent, dice.pick(&[30, 500]) * UNIT),
            970 => Self::RevokeIntent(agent),
            971..973 => Self::Freeze(true),
            973..985 => Self::Freeze(false),
            985..994 => Self::Apply(Plan::draw(dice)),
            _ => Self::ResetClock,
        }
    }

    pub(crate) fn command(&self) -> Command {
        let money = |amount: &Option<u128>| Json::from(amount.map(Amount::total));
        let about = |id: &usize| ("id", Json::from(format!("a{id}")));
        let (name, fields) = match self {
            Self::Authorize { id, ask, dry_run } => (
                "authorize".into(),
                [ask.fields(), vec![about(id), ("dry_run", (*dry_run).into())]].concat(),
            ),
            Self::Status(ask) => ("status".into(), ask.fields()),
            Self::Show(id) => ("show".into(), vec![about(id)]),
            Self::Claim(id) => ("claim".into(), vec![about(id)]),
            Self::Settle(id, amount, tokens) => {
                ("settle".into(), vec![about(id), ("amount", money(amount)), quantities(*tokens)])
            }
            Self::Void(id) => ("void".into(), vec![about(id)]),
            Self::Dispute(id) => ("dispute".into(), vec![about(id)]),
            Self::Refund(id, amount, key) => (
                "refund".into(),
                vec![about(id), ("amount", money(amount)), ("key", (*key).into())],
            ),
            Self::Approve(id, by) => {
                ("approve".into(), vec![about(id), ("by", (*by).into()), ("note", "seen".into())])
            }
            Self::Deny(id) => ("deny".into(), vec![about(id), ("by", "finance".into())]),
            Self::Register { agent, parent, team, max } => (
                "register_agent".into(),
                vec![
                    ("agent", (*agent).into()),
                    ("parent", (*parent).into()),
                    ("team", (*team).into()),
                    ("max_amount", money(max)),
                ],
            ),
            Self::SetStatus(agent, verb) => {
                (format!("{verb}_agent"), vec![("agent", (*agent).into())])
            }
            Self::Declare(agent, total) => (
                "declare_intent".into(),
                vec![
                    ("intent", (*agent).into()),
                    ("agent", (*agent).into()),
                    ("total", money(&Some(*total))),
                ],
            ),
            Self::RevokeIntent(agent) => {
                ("revoke_intent".into(), vec![("intent", (*agent).into())])
            }
            Self::Grant(grant) => ("grant".into(), grant.fields()),
            Self::RevokeGrant(name) => {
                ("revoke_grant".into(), vec![("grant", format!("g{name}").into())])
            }
            Self::Freeze(on) => (if *on { "freeze" } else { "thaw" }.into(), Vec::new()),
            Self::Apply(plan) => ("apply".into(), vec![("policy", plan.document())]),
            Self::ResetClock => (String::from("reset_clock"), Vec::new()),
        };
        Command::from_parts(&name, &Json::object(fields).to_string()).unwrap()
    }
}

impl Ask {
    pub(crate) fn draw(dice: &mut Dice) -> Self {
        let counterparty = dice.pick(&[
            None,
            Some("acme"),
            Some("acme"),
            Some(" ACME "),
            Some("globex"),
            Some("initech"),
        ]);
        Self {
            agent: dice.pick(&AGENTS),
            internal: dice.one_in(4),
            amount: (!dice.one_in(10)).then(|| draw_amount(dice)),
            negative: dice.one_in(100),
            counterparty: if dice.one_in(60) { Some(SANCTIONED) } else { counterparty },
            targets: (0..dice.below(3))
                .map(|_| dice.pick(&["/market/a", "/market/b", "/bank/a"]))
                .collect(),
            run: dice.pick(&[None, Some("r1"), Some("r2")]),
            customer: dice.pick(&[None, Some("north"), Some("north"), Some("south")]),
            invoice: dice.pick(&[None, Some("i7"), Some("i8")]),
            tokens: draw_tokens(dice),
        }
    }

    fn fields(&self) -> Vec<(&'static str, Json)> {
        let target =
            |value: &&str| Json::object([("kind", "path".into()), ("value", (*value).into())]);
        vec![
            ("agent", self.agent.into()),
            ("channel", if self.internal { "internal" } else { "external" }.into()),
            (
                "amount",
                if self.negative { "-1".into() } else { self.amount.map(Amount::total).into() },
            ),
            ("counterparty", self.counterparty.into()),
            ("targets", Json::array(self.targets.iter().map(target))),
            ("run", self.run.into()),
            ("labels", Json::object(self.customer.map(|name| ("customer", name.into())))),
            ("args", Json::object(self.invoice.map(|number| ("invoice", number.into())))),
            quantities(self.tokens),
        ]
    }
}

/// Mostly whole, so that sums often meet a limit exactly.
fn draw_amount(dice: &mut Dice) -> u128 {
    u128::from(if dice.one_in(5) {
        dice.below(3_000_000)
    } else {
        dice.pick(&[0, 1, 1, 1, 2, 2, 4, 5, 8]) * 1_000_000
    })
}

fn draw_tokens(dice: &mut Dice) -> Option<u64> {
    dice.pick(&[None, None, Some(0), Some(1), Some(3), Some(8)])
}

fn quantities(tokens: Option<u64>) -> (&'static str, Json) {
    ("quantities", Json::object(tokens.map(|tokens| ("tokens", tokens.into()))))
}
