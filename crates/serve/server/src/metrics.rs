//! Counters, in Prometheus's text format. Amounts are written as exact decimals.

use crate::{lock, service::Shared};
use outlay::ledger::view::{Budget, Overview};
use outlay::types::{Amount, Keyword, Name};
use outlay::{ActionOutcome, Verdict};
use outlay_gateway::Report;
use std::collections::BTreeMap;
use std::fmt::{Display, Write};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tracing_appender::non_blocking::ErrorCounter;

const BUCKET_MICROS: [u64; 12] = [
    500, 1_000, 2_500, 5_000, 10_000, 25_000, 50_000, 100_000, 250_000, 1_000_000, 2_500_000,
    10_000_000,
];

/// Callers name the models, so calls beyond this many kinds are counted under the model `other`.
const MAX_MODEL_SERIES: usize = 2000;

/// What the server has counted since it started.
pub(crate) struct Metrics {
    counts: Mutex<Counts>,
    /// Each open connection holds a clone.
    connections: Arc<()>,
    spare_connections: AtomicU64,
    lines_dropped: ErrorCounter,
}

#[derive(Clone, Default)]
struct Counts {
    requests: BTreeMap<(&'static str, u16), u64>,
    decisions: BTreeMap<(Verdict, Name), u64>,
    deliveries: BTreeMap<&'static str, u64>,
    over_share: BTreeMap<&'static str, u64>,
    /// By provider, model, agent and result.
    model_calls: BTreeMap<[Name; 4], ModelCalls>,
    within: [u64; BUCKET_MICROS.len()],
    timed: u64,
    took: Duration,
    groups: u64,
    grouped: usize,
}

#[derive(Clone, Default)]
struct ModelCalls {
    calls: u64,
    cost: Amount,
    input_tokens: u64,
    output_tokens: u64,
}

impl Metrics {
    pub(crate) fn new(lines_dropped: ErrorCounter) -> Self {
        let (counts, connections, spare_connections) = Default::default();
        Self { counts, connections, spare_connections, lines_dropped }
    }

    /// Counts a connection as open for as long as what it gives lives.
    pub(crate) fn connection(&self, is_spare: bool) -> Arc<()> {
        self.spare_connections.fetch_add(is_spare.into(), Relaxed);
        self.connections.clone()
    }

    pub(crate) fn over_share(&self, of: &'static str) {
        *lock(&self.counts).over_share.entry(of).or_default() += 1;
    }

    pub(crate) fn request(&self, command: Option<&'static str>, status: u16, took: Duration) {
        let mut counts = lock(&self.counts);
        *counts.requests.entry((command.unwrap_or("none"), status)).or_default() += 1;
        if command.is_some() {
            for (count, micros) in counts.within.iter_mut().zip(BUCKET_MICROS) {
                *count += u64::from(took <= Duration::from_micros(micros));
            }
            counts.timed += 1;
            counts.took += took;
        }
    }

    pub(crate) fn decision(&self, action: &ActionOutcome) {
        *lock(&self.counts)
            .decisions
            .entry((action.verdict, action.control.clone()))
            .or_default() += 1;
    }

    pub(crate) fn model_call(&self, report: &Report) {
        let key = |model: &str| {
            [&report.provider, model, report.agent.as_deref().unwrap_or(""), report.result]
                .map(Name::new)
        };
        let (all, own) =
            (&mut lock(&self.counts).model_calls, key(report.model.as_deref().unwrap_or("")));
        let has_room = all.len() < MAX_MODEL_SERIES || all.contains_key(&own);
        let counted = all.entry(if has_room { own } else { key("other") }).or_default();
        let tokens = |name: &str| report.bill.tokens.get(name).copied().unwrap_or_default();
        counted.calls += 1;
        counted.cost = counted.cost.saturating_add(report.bill.charge.amount());
        counted.input_tokens = counted.input_tokens.saturating_add(tokens("input_tokens"));
        counted.output_tokens = counted.output_tokens.saturating_add(tokens("output_tokens"));
    }

    pub(crate) fn group(&self, commands: usize) {
        let mut counts = lock(&self.counts);
        counts.groups += 1;
        counts.grouped += commands;
    }

    pub(crate) fn delivery(&self, result: &'static str) {
        *lock(&self.counts).deliveries.entry(result).or_default() += 1;
    }
}

/// Without an overview, the ledger's own figures are left out: unknown is not zero.
pub(crate) fn render(shared: &Shared, is_ready: bool, overview: Option<&Overview>) -> String {
    let (mut page, metrics) = (Page::default(), &shared.metrics);
    let counts = lock(&metrics.counts).clone();
    page.family("requests_total", "counter", "HTTP requests answered.");
    for ((command, status), count) in counts.requests {
        page.sample("", &[("command", command), ("status", &status.to_string())], count);
    }
    page.family("decisions_total", "counter", "New decisions made through /v1/authorize.");
    for ((verdict, control), count) in counts.decisions {
        page.sample("", &[("verdict", verdict.as_str()), ("control", &control)], count);
    }
    page.model_calls(&counts.model_calls);
    page.family("command_duration_seconds", "histogram", "From a command's head to its answer.");
    for (count, micros) in counts.within.into_iter().zip(BUCKET_MICROS) {
        page.sample("_bucket", &[("le", &seconds(Duration::from_micros(micros)))], count);
    }
    page.sample("_bucket", &[("le", "+Inf")], counts.timed);
    page.sample("_sum", &[], seconds(counts.took));
    page.sample("_count", &[], counts.timed);
    page.family("webhook_deliveries_total", "counter", "Attempts to deliver a webhook.");
    for (result, count) in counts.deliveries {
        page.sample("", &[("result", result)], count);
    }
    page.family(
        "over_share_total",
        "counter",
        "Requests refused because their token had its share.",
    );
    for (of, count) in counts.over_share {
        page.sample("", &[("of", of)], count);
    }
    page.counter("commit_groups_total", "Transactions that ran commands.", counts.groups);
    page.counter("commit_commands_total", "Commands in those transactions.", counts.grouped);
    let refused = metrics.spare_connections.load(Relaxed);
    page.counter(
        "connections_refused_total",
        "Connections over the limit, which get one request.",
        refused,
    );
    page.counter(
        "log_lines_dropped_total",
        "Lines lost to a slow reader.",
        metrics.lines_dropped.dropped_lines(),
    );
    page.gauge("connections", "Open connections.", Arc::strong_count(&metrics.connections) - 1);
    page.gauge("queue_length", "Commands that wait for a transaction.", shared.queue.used());
    page.gauge("body_bytes", "Memory that is held for large requests.", shared.memory.used());
    page.gauge("ready", "Whether a decision can be made.", u8::from(is_ready));
    page.gauge(
        "ledger_up",
        "Whether the ledger's figures could be read.",
        u8::from(overview.is_some()),
    );
    overview.into_iter().for_each(|overview| page.ledger(overview));
    page.text
}

#[derive(Default)]
struct Page {
    text: String,
    family: &'static str,
}

impl Page {
    fn model_calls(&mut self, all: &BTreeMap<[Name; 4], ModelCalls>) {
        let mut family = |name, help, figure: fn(&ModelCalls) -> String| {
            self.family(name, "counter", help);
            for (key, counted) in all {
                let labels = ["provider", "model", "agent", "result"]
                    .into_iter()
                    .zip(key.iter().map(Name::as_str));
                self.sample("", &Vec::from_iter(labels), figure(counted));
            }
        };
        family("model_calls_total", "Billable calls through the gateway.", |it| {
            it.calls.to_string()
        });
        family("model_cost_total", "What they were charged, in USD.", |it| it.cost.to_string());
        family("model_input_tokens_total", "Their reported input.", |it| {
            it.input_tokens.to_string()
        });
        family("model_output_tokens_total", "Their reported output.", |it| {
            it.output_tokens.to_string()
        });
    }

    fn ledger(&mut self, overview: &Overview) {
        self.gauge("journal_entries", "Entries in the journal.", overview.entries);
        self.gauge("frozen", "Whether every action is refused.", u8::from(overview.frozen));
        self.gauge("warnings", "Problems such as a bad policy file.", overview.warnings.len());
        self.gauge("pending_reviews", "Actions that wait for a person.", overview.pending);
        self.gauge("holds", "Actions that are held.", overview.held.count);
        self.family("held_amount", "gauge", "Money that is held.");
        self.sample("", &[("channel", "external")], overview.held.external);
        self.sample("", &[("channel", "internal")], overview.held.internal);
        fn labels(budget: &Budget) -> [(&str, &str); 2] {
            [("channel", budget.channel.as_str()), ("envelope", &budget.name)]
        }
        self.family("envelope_limit", "gauge", "An envelope's limit, in money or in actions.");
        for budget in &overview.budgets {
            self.sample("", &labels(budget), budget.limit);
        }
        self.family("envelope_used", "gauge", "What an envelope's fullest bucket has used.");
        for budget in &overview.budgets {
            if let Some(used) = budget.buckets.first().and_then(|bucket| bucket.used) {
                self.sample("", &labels(budget), used);
            }
        }
    }

    fn counter(&mut self, name: &'static str, help: &str, value: impl Display) {
        self.family(name, "counter", help);
        self.sample("", &[], value);
    }

    fn gauge(&mut self, name: &'static str, help: &str, value: impl Display) {
        self.family(name, "gauge", help);
        self.sample("", &[], value);
    }

    fn family(&mut self, name: &'static str, kind: &str, help: &str) {
        self.family = name;
        let _ = writeln!(self.text, "# HELP outlay_{name} {help}\n# TYPE outlay_{name} {kind}");
    }

    fn sample(&mut self, suffix: &str, labels: &[(&str, &str)], value: impl Display) {
        let label = |(name, text): &(&str, &str)| {
            let text = text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
            format!("{name}=\"{text}\"")
        };
        let labels = labels.iter().map(label).collect::<Vec<_>>().join(",");
        let labels = if labels.is_empty() { labels } else { format!("{{{labels}}}") };
        let _ = writeln!(self.text, "outlay_{}{suffix}{labels} {value}", self.family);
    }
}

fn seconds(time: Duration) -> String {
    let text = format!("{}.{:06}", time.as_secs(), time.subsec_micros());
    text.trim_end_matches('0').trim_end_matches('.').into()
}
