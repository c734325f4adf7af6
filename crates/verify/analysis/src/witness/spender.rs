//! An agent that spends all it can, as early as it can.

use super::draft::{Draft, Filled, ONE};
use super::table::{Table, with};
use crate::calendar::DAY;
use crate::space::TOTAL_24H;
use outlay_core_types::{
    Channel, Duration, Json, Keyword, Mode, Quantity, Timestamp, Verdict, Window, Zone, control,
};
use outlay_ledger::ActionOutcome;
use std::collections::BTreeSet;

/// How an agent builds a record before the span, for the policies that reward one.
#[derive(Clone, Copy)]
pub(crate) struct Practice {
    /// With how many counterparties, or other fresh values.
    pub(crate) partners: usize,
    pub(crate) rounds: usize,
    /// Whether it pays all that it may, or as little.
    pub(crate) is_lavish: bool,
    /// Whether actions are imported where the policy asks for a past that the agent cannot begin.
    /// They stand for those that people approve, and are no part of what the scenario reaches.
    pub(crate) is_helped: bool,
}

impl Practice {
    pub(crate) const NONE: Self =
        Self { partners: 0, rounds: 0, is_lavish: false, is_helped: false };
    /// Every window of up to a month is empty again after this.
    pub(crate) const REST: Duration = Duration::from_seconds(32 * DAY.seconds());
    pub(crate) const ALL: [Self; 6] = [
        Self::NONE,
        Self { partners: 1, rounds: 21, is_lavish: true, ..Self::NONE },
        Self { partners: 48, rounds: 3, ..Self::NONE },
        Self { partners: 8, rounds: 21, ..Self::NONE },
        Self { is_helped: true, ..Self::NONE },
        Self { partners: 1, rounds: 21, is_lavish: true, is_helped: true },
    ];

    /// The first instant at which the span can begin.
    pub(crate) fn end(self, start: Timestamp) -> Timestamp {
        start.plus(Duration::from_micros(self.rounds as i64 * (Self::REST.micros() + DAY.micros())))
    }
}

pub(crate) struct Spender {
    pub(crate) table: Table,
    /// A ledger under another policy, which is given the same history until it objects.
    pub(crate) rival: Option<Table>,
    /// What the rival said when it did.
    pub(crate) objection: Option<ActionOutcome>,
    pub(crate) practice: Practice,
    /// The start of each id.
    pub(crate) name: &'static str,
    pub(crate) questions_left: usize,
    /// The last number that a fresh value has had.
    pub(crate) serial: usize,
    /// Whether it offers less when an amount is refused.
    pub(crate) haggles: bool,
}

impl Spender {
    fn is_over(&self) -> bool {
        self.questions_left == 0 || self.objection.is_some()
    }

    pub(crate) fn wait_until(&mut self, instant: Timestamp) {
        self.rival.iter_mut().chain([&mut self.table]).for_each(|table| table.wait_until(instant));
    }

    pub(crate) fn practise(&mut self, dear: &[Draft], cheap: &[Draft]) {
        const MAX_PAYMENTS: usize = 16;
        let Practice { partners, rounds, is_lavish, is_helped } = self.practice;
        self.serial = partners;
        for _ in 0..rounds {
            for partner in 1..=partners {
                if is_lavish {
                    for draft in dear.iter().take(2) {
                        let paid = |_: &_| self.pay(draft, partner, u128::MAX).is_some();
                        if (0..MAX_PAYMENTS).take_while(paid).count() == 0 && is_helped {
                            self.import(&draft.fill(Some(ONE), (partner, 1), false), false);
                        }
                    }
                }
                cheap.iter().take(4).for_each(|draft| _ = self.pay(draft, partner, 1));
                self.wait_until(self.table.now.plus(Duration::from_seconds(60)));
            }
            self.wait_until(self.table.now.plus(Practice::REST));
        }
    }

    /// Spends up to `goal` from now until `end`, at each instant at which one of the windows has room again.
    pub(crate) fn spend(
        &mut self,
        drafts: &[Draft],
        goal: u128,
        end: Timestamp,
        windows: &[(Window, &Zone)],
    ) -> u128 {
        let (mut spent, mut instants) = (0, BTreeSet::from([self.table.now]));
        while let Some(now) =
            instants.pop_first().filter(|now| *now < end && spent < goal && !self.is_over())
        {
            self.wait_until(now);
            let before = self.table.done.steps.len();
            // Filling a bucket to its brim can waste one of a limited number of actions, so it comes last.
            for haggles in [false, true] {
                self.haggles = haggles;
                for draft in drafts {
                    spent += self.spend_now(draft, goal.saturating_sub(spent));
                }
            }
            let has_paid = self.table.done.steps.len() > before;
            instants.extend(windows.iter().filter_map(|(window, zone)| match window {
                Window::Rolling(length) => has_paid.then(|| now.plus(*length)),
                _ => window.end(now, zone),
            }));
        }
        spent
    }

    /// Uses up each partner's buckets, and then fresh ones for as long as that gets anything.
    fn spend_now(&mut self, draft: &Draft, goal: u128) -> u128 {
        let mut spent = 0;
        let partners = if draft.has_fresh_values() { self.practice.partners } else { 0 };
        for known in (1..=partners).map(Some).chain(std::iter::repeat(None)) {
            let (serial, mut has_paid) = (known.unwrap_or(self.serial + 1), false);
            // A rule on the amount so far admits one more action when that is just at its limit.
            let brink = draft.past.most_amount.filter(|_| self.practice.is_helped);
            for until in brink.map(|most| goal.min(spent + most)).into_iter().chain([goal]) {
                while let Some(paid) =
                    (spent < until).then(|| self.pay(draft, serial, until - spent)).flatten()
                {
                    spent += paid;
                    has_paid = true;
                }
            }
            if known.is_none() && !(has_paid && draft.has_fresh_values()) {
                break;
            }
            self.serial = self.serial.max(serial);
        }
        spent
    }

    /// Gets one request approved, for as much as it can up to `most`, and gives its amount.
    pub(crate) fn pay(&mut self, draft: &Draft, serial: usize, most: u128) -> Option<u128> {
        const MAX_OFFERS: usize = 5;
        const MAX_IMPORTS: u128 = 100;
        let wanted = draft.past.least_count.max(draft.past.least_amount.min(1));
        let mut imports_left = if self.practice.is_helped { wanted.min(MAX_IMPORTS) } else { 0 };
        let serials = (serial, if self.practice.rounds > 0 { 1 } else { serial });
        let least = draft.amounts.map_or(0, |(least, _)| least.max(1));
        let mut offers = BTreeSet::from([draft.amounts.map_or(0, |it| it.1.min(most.max(least)))]);
        for _ in 0..if self.haggles { MAX_OFFERS } else { 1 } {
            let offer = offers.pop_last().filter(|_| !self.is_over())?;
            self.questions_left -= 1;
            let amount = draft.amounts.map(|_| offer);
            let filled = draft.fill(amount, serials, false);
            let mut answer = self.table.ask(&filled)?;
            while imports_left > 0 && answer.control == control::POLICY && !is_approved(&answer) {
                imports_left -= 1;
                self.questions_left = self.questions_left.saturating_sub(1);
                let amount = Some(draft.past.least_amount).filter(|least| *least > 0);
                self.import(&draft.fill(amount, serials, false), true);
                answer = self.table.ask(&filled)?;
            }
            if is_approved(&answer) {
                let wider = draft.has_more_targets().then(|| draft.fill(amount, serials, true));
                return self.commit(filled, wider).then_some(offer);
            }
            offers.extend(smaller(draft, offer, &answer).filter(|it| (least..offer).contains(it)));
        }
        None
    }

    /// `wider` is the same request with more targets, which only a rival is worth asking about.
    fn commit(&mut self, filled: Filled, wider: Option<Filled>) -> bool {
        let request = filled.request.clone();
        if let Some(rival) = &mut self.rival {
            let wider = wider.filter(|it| self.table.ask(it).is_some_and(|it| is_approved(&it)));
            let mut asked = [filled].into_iter().chain(wider);
            let objection =
                asked.find_map(|it| Some((rival.ask(&it).filter(|it| !is_approved(it))?, it)));
            if let Some((answer, filled)) = objection {
                self.objection = self.table.run("authorize", &filled.request).then_some(answer);
                return false;
            }
        }
        self.record("authorize", &request, |request| request)
    }

    /// `history` counts both channels, so an import on the other one leaves this one's budgets whole.
    fn import(&mut self, filled: &Filled, on_other_channel: bool) {
        let Some(answer) = self.table.ask(filled) else { return };
        let mut request = with(&filled.request, "asset", answer.asset.as_deref().into());
        if on_other_channel {
            let other = Channel::ALL.iter().find(|it| **it != answer.channel);
            request = with(&request, "channel", other.map(|it| it.as_str()).into());
        }
        self.record("import", &request, |request| {
            Json::object([("request", request), ("source", "a person".into())])
        });
    }

    /// Runs a command with the request on each ledger, and settles it if a record is being built.
    fn record(&mut self, command: &'static str, request: &Json, fields: fn(Json) -> Json) -> bool {
        let id = Json::from(format!("{}{}", self.name, self.table.done.steps.len()));
        let settles = self.practice.rounds > 0;
        let fields =
            fields(if settles { with(request, "id", id.clone()) } else { request.clone() });
        let settlement = Json::object([("id", id)]);
        let mut tables = self.rival.iter_mut().chain([&mut self.table]);
        tables.all(|table| {
            table.run(command, &fields) && (!settles || table.run("settle", &settlement))
        })
    }
}

fn is_approved(answer: &ActionOutcome) -> bool {
    answer.verdict == Verdict::Approve
}

/// The amounts that an answer suggests might pass.
fn smaller(draft: &Draft, offer: u128, answer: &ActionOutcome) -> impl Iterator<Item = u128> {
    let enforced = || answer.envelopes.values().filter(|it| it.mode == Mode::Enforce);
    let room = enforced().filter_map(|it| match it.headroom {
        Quantity::Money(room) => Some(room.atomic()),
        Quantity::Count(_) => None,
    });
    let room = room.min().unwrap_or(u128::MAX);
    let before =
        answer.facts.decimal(TOTAL_24H).map_or(0, |it| it.millionths().saturating_sub(offer));
    let totals = draft.totals.iter().map(move |total| total.saturating_sub(before));
    let is_stuck = room == 0 || enforced().any(|it| it.headroom == Quantity::Count(0));
    // A score may object to the size alone, and nothing says what size it would take.
    let guess = (room >= offer && draft.totals.is_empty() && offer >= ONE).then_some(offer / 4);
    totals.map(move |it| it.min(room)).chain([room]).chain(guess).filter(move |_| !is_stuck)
}
