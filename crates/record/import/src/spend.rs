//! Reconciles the journal with the database. Where they differ, the larger spend counts.

use crate::history::{History, Row};
use crate::journal::Line;
use crate::pack::Pack;
use crate::source::{given, instant};
use crate::{Kind, Read, Report, Result, at};
use outlay::ledger::command::{ById, Import};
use outlay::types::{Name, Setting, Timestamp};
use outlay::{Amount, Channel, Command, Request};
use std::collections::{BTreeMap, BTreeSet};

/// tesoro's name for an agent that was given none.
pub(crate) const DEFAULT_AGENT: &str = "agent-1";

/// What is to be imported, in order of time.
pub(crate) struct Book {
    pub(crate) spends: Vec<Spend>,
    pub(crate) sanctioned: BTreeSet<String>,
}

/// One decision of tesoro's, with what came of it.
#[derive(Clone, Default)]
pub(crate) struct Spend {
    pub(crate) id: String,
    pub(crate) at: Timestamp,
    pub(crate) agent: String,
    vendor: String,
    resource: String,
    channel: Option<Channel>,
    intent: Option<String>,
    asked: Amount,
    approved: bool,
    /// Each successful settlement: its transaction, and its amount if that was reported.
    payments: Vec<(Option<String>, Option<Amount>)>,
    paid: Option<Amount>,
    failed: bool,
    disputed: bool,
}

pub(crate) fn reconcile(
    lines: &[Line],
    history: &History,
    pack: &Pack,
    report: &mut Report,
) -> Result<Book> {
    let mut tally = Reconciler {
        by_id: BTreeMap::new(),
        rows: history.rows.iter().map(|row| (row.id.as_str(), row)).collect(),
        flagged: BTreeSet::new(),
        report,
    };
    for line in lines {
        let place = format!("line {} of the journal", line.number);
        tally.read_line(&Setting::root(&line.json), pack).map_err(at(place))?;
    }
    tally.by_id.values_mut().flatten().for_each(|spend| spend.total_payments(tally.report));
    history.rows.iter().for_each(|row| tally.merge(row));
    let mut sanctioned = std::mem::take(&mut tally.flagged);
    sanctioned.extend(history.sanctioned.iter().cloned());
    for vendor in &sanctioned {
        let detail = format!("{vendor} was marked as sanctioned, and is now on the policy's list");
        tally.report.note(Kind::Changed, detail);
    }
    Ok(Book { spends: tally.finish(), sanctioned })
}

struct Reconciler<'a> {
    by_id: BTreeMap<String, Vec<Spend>>,
    rows: BTreeMap<&'a str, &'a Row>,
    /// The vendors whose last request said that they were sanctioned.
    flagged: BTreeSet<String>,
    report: &'a mut Report,
}

impl Reconciler<'_> {
    fn read_line(&mut self, line: &Setting<'_>, pack: &Pack) -> Read<()> {
        let at = line.required("at", instant)?;
        match (line.get("decision"), line.get("settlement_update")) {
            (Some(decision), _) => self.read_decision(line, &decision, at, pack),
            (_, Some(update)) => self.read_settlement(&update, at),
            _ => {
                let detail = format!("the entry of {at}, which is no decision or settlement");
                self.report.note(Kind::NotCarried, detail);
                Ok(())
            }
        }
    }

    fn read_decision(
        &mut self,
        line: &Setting<'_>,
        decision: &Setting<'_>,
        at: Timestamp,
        pack: &Pack,
    ) -> Read<()> {
        let (transaction, vendor) = (line.section("transaction"), line.section("vendor"));
        let advised = given(&line.section("settlement"), "finalVerdict", Setting::text)?;
        let envelopes = decision.section("budget").section("envelopes").items()?;
        let is_daily = |it: &&Setting<'_>| it.section("name").json().as_str() == Some("daily");
        let daily =
            envelopes.iter().find(is_daily).and_then(|it| it.section("limitUsd").amount().ok());
        let spend = Spend {
            id: transaction.required("id", Setting::text)?,
            at,
            agent: line.required("agent", Setting::text)?,
            vendor: vendor.required("id", Setting::text)?,
            resource: transaction.required("resource", Setting::text)?,
            channel: daily.and_then(|limit| pack.channel_with_daily(limit)),
            intent: given(&line.section("intent"), "intentId", Setting::text)?,
            asked: transaction.required("amountUsd", Setting::amount)?,
            approved: advised.unwrap_or(decision.required("verdict", Setting::text)?) == "APPROVE",
            ..Spend::default()
        };
        match given(&vendor, "sanctioned", Setting::bool)? {
            Some(true) => self.flagged.insert(spend.vendor.clone()),
            _ => self.flagged.remove(&spend.vendor),
        };
        self.by_id.entry(spend.id.clone()).or_default().push(spend);
        Ok(())
    }

    fn read_settlement(&mut self, update: &Setting<'_>, at: Timestamp) -> Read<()> {
        let id = update.required("requestId", Setting::text)?;
        let atomic = given(update, "amountAtomic", Setting::count)?;
        let amount = atomic.map(|atomic| Amount::total(atomic.into()));
        let attempts = self.by_id.entry(id.clone()).or_default();
        if attempts.is_empty() {
            let detail = format!("{id} was settled, but the journal has no decision for it");
            self.report.note(Kind::Disagreement, detail);
            let (agent, channel) = (DEFAULT_AGENT.into(), Some(Channel::External));
            let unknown = Spend { id, at, agent, channel, ..Spend::default() };
            attempts.push(self.rows.get(unknown.id.as_str()).map_or(unknown, |row| (*row).into()));
        }
        let Some(spend) = attempts.last_mut() else { return Ok(()) };
        match update.required("success", Setting::bool)? {
            true => spend.payments.push((given(update, "txHash", Setting::text)?, amount)),
            false => spend.failed = true,
        }
        Ok(())
    }

    /// A row describes the last decision with its id.
    fn merge(&mut self, row: &Row) {
        let (id, attempts) = (&row.id, self.by_id.entry(row.id.clone()).or_default());
        let Some(spend) = attempts.iter_mut().rfind(|spend| spend.at == row.at) else {
            if self.report.lines > 0 {
                let detail =
                    format!("{id} is in history.db but not in the journal: the row counts");
                self.report.note(Kind::Disagreement, detail);
            }
            return attempts.push(row.into());
        };
        if (spend.paid, &spend.agent, &spend.vendor) != (row.paid, &row.agent, &row.vendor) {
            let [journal, database] = [spend.paid, row.paid].map(Option::unwrap_or_default);
            let detail = format!(
                "{id} is {journal} from {} in the journal and {database} from {} in history.db: the larger counts",
                spend.agent, row.agent
            );
            self.report.note(Kind::Disagreement, detail);
        }
        (spend.channel, spend.paid) = (Some(row.channel), spend.paid.max(row.paid));
        spend.intent = spend.intent.take().or(row.intent.clone());
        spend.failed |= row.failed;
        spend.disputed = row.disputed;
    }

    fn finish(self) -> Vec<Spend> {
        let (report, mut spends, mut refused) = (self.report, Vec::new(), 0);
        let mut taken: BTreeSet<String> = self.by_id.keys().cloned().collect();
        for (id, mut attempts) in self.by_id {
            let times = attempts.len();
            if times > 1 {
                let detail = format!(
                    "the id {id} was retried, with {times} decisions: each that was approved or paid counts"
                );
                report.note(Kind::RetriedId, detail);
            }
            attempts.retain(|spend| spend.approved || spend.paid.is_some());
            refused += times - attempts.len();
            let placed = attempts.into_iter().flat_map(|spend| spend.on_its_channels(report));
            for (index, mut spend) in placed.collect::<Vec<_>>().into_iter().enumerate() {
                if index > 0 {
                    let mut names = (2u64..).map(|number| format!("{id}#{number}"));
                    spend.id = names.find(|name| taken.insert(name.clone())).unwrap_or_default();
                }
                spend.count_in(report);
                spends.push(spend);
            }
        }
        if refused > 0 {
            let detail = format!(
                "requests that were neither approved nor paid ({refused}): here they count against no rate"
            );
            report.note(Kind::NotCarried, detail);
        }
        spends.sort_by_key(|spend| spend.at);
        spends
    }
}

impl Spend {
    pub(crate) fn commands(&self) -> Vec<Command> {
        let channel = self.channel.unwrap_or_default();
        let mut request = Request::new()
            .id(&self.id)
            .agent(&self.agent)
            .channel(channel)
            .asset(asset_of(channel))
            .amount(self.asked)
            .counterparty(&self.vendor)
            .resource(&self.resource);
        request.intent = self.intent.as_deref().map(Name::new);
        let mut commands = vec![Command::Import(Import::new(request, "tesoro"))];
        if self.paid.is_some() {
            commands.push(Command::settle(&self.id, self.paid));
            commands.extend(self.disputed.then(|| Command::Dispute(ById::new(&self.id))));
        } else if self.failed {
            commands.push(Command::void(&self.id));
        }
        commands
    }

    /// Reports of one transaction count once, at the largest; different transactions add up.
    fn total_payments(&mut self, report: &mut Report) {
        let mut largest = BTreeMap::<_, Amount>::new();
        for (transaction, amount) in &self.payments {
            let known = largest.entry(transaction.as_deref()).or_default();
            *known = amount.unwrap_or(self.asked).max(*known);
        }
        let unnamed = largest.remove(&None);
        self.paid = largest.into_values().reduce(Amount::saturating_add).max(unnamed);
        let (id, Some(paid)) = (&self.id, self.paid) else { return };
        if self.payments.len() > 1 || self.failed {
            report.note(Kind::RetriedId, format!("{id} was settled more than once: {paid} counts"));
        }
        if !self.approved {
            report
                .note(Kind::Disagreement, format!("{id} was paid without APPROVE: {paid} counts"));
        }
    }

    fn on_its_channels(self, report: &mut Report) -> Vec<Self> {
        if self.channel.is_some() {
            return vec![self];
        }
        let detail = format!("the channel of {} is not known, so it counts on both", self.id);
        report.note(Kind::Disagreement, detail);
        [Channel::External, Channel::Internal]
            .map(|channel| Self { channel: Some(channel), ..self.clone() })
            .into()
    }

    fn count_in(&self, report: &mut Report) {
        if self.disputed && self.paid.is_none() {
            report.note(Kind::NotCarried, format!("the dispute of {}, which is unpaid", self.id));
        }
        if let Some(paid) = self.paid {
            (report.payments, report.paid) =
                (report.payments + 1, report.paid.saturating_add(paid));
        } else if !self.failed {
            (report.holds, report.held) =
                (report.holds + 1, report.held.saturating_add(self.asked));
        }
    }
}

impl From<&Row> for Spend {
    fn from(row: &Row) -> Self {
        Self {
            id: row.id.clone(),
            at: row.at,
            agent: row.agent.clone(),
            vendor: row.vendor.clone(),
            resource: row.resource.clone(),
            channel: Some(row.channel),
            intent: row.intent.clone(),
            asked: row.asked,
            approved: row.approved,
            payments: Vec::new(),
            paid: row.paid,
            failed: row.failed,
            disputed: row.disputed,
        }
    }
}

pub(crate) fn asset_of(channel: Channel) -> &'static str {
    if channel == Channel::Internal { "USD" } else { "USDC" }
}
