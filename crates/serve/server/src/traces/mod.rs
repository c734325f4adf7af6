//! OpenTelemetry spans for decisions and model calls, by the conventions for generative AI.
//!
//! A span is made once its work is over, from names and figures alone. No prompt, argument,
//! counterparty, label or reason is in one, since a collector's copy cannot be erased.

mod export;

pub(crate) use export::Collector;

use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{Span, SpanBuilder, SpanKind, Status, TracerProvider};
use opentelemetry::{Context, KeyValue};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider};
use outlay::types::Keyword;
use outlay::{ActionOutcome, Error};
use outlay_gateway::Report;
use std::collections::HashMap;
use std::fmt::Display;
use std::time::{Duration, SystemTime};

const MAX_TEXT_CHARS: usize = 256;
const LAST_WAIT: Duration = Duration::from_secs(3);

/// Makes spans, and queues them for a collector. Nothing but [`Traces::finish`] waits for it.
pub(crate) struct Traces {
    provider: SdkTracerProvider,
    tracer: SdkTracer,
}

impl Traces {
    pub(crate) fn start(collector: &Collector) -> Result<Self, Error> {
        let provider = collector.connect()?;
        Ok(Self { tracer: provider.tracer("outlay"), provider })
    }

    /// Sends the spans that are still queued, and takes no more.
    pub(crate) fn finish(&self) {
        if self.provider.shutdown_with_timeout(LAST_WAIT).is_err() {
            tracing::warn!(event = "traces-failing", message = "the last spans were not sent");
        }
    }

    /// A command that decides has been answered. A refusal is no error: the governor did its job.
    pub(crate) fn decision(
        &self,
        command: &str,
        began: SystemTime,
        trace_parent: Option<&str>,
        answer: Result<&ActionOutcome, &Error>,
    ) {
        let attributes = answer.into_iter().flat_map(|action| {
            [
                text("gen_ai.agent.name", Some(&action.agent)),
                text("gen_ai.tool.name", action.tool.as_ref()),
                text("outlay.action.id", Some(&action.id)),
                text("outlay.verdict", Some(action.verdict.as_str())),
                text("outlay.control", Some(&action.control)),
                text("outlay.rule", action.rule.as_ref()),
                text("outlay.state", action.state),
                text("outlay.channel", Some(action.channel)),
                text("outlay.amount", action.amount),
                text("outlay.asset", action.asset.as_ref()),
                Some(KeyValue::new("outlay.proceed", action.proceed)),
                action.repeat.then(|| KeyValue::new("outlay.repeat", true)),
                action.dry_run.then(|| KeyValue::new("outlay.dry_run", true)),
            ]
        });
        let span = SpanBuilder::from_name(format!("outlay.{command}"))
            .with_kind(SpanKind::Server)
            .with_start_time(began)
            .with_attributes(attributes.flatten());
        self.record(span, trace_parent, answer.err().map(|error| error.code.to_string()));
    }

    pub(crate) fn model_call(&self, report: &Report) {
        let Report { bill, model, .. } = report;
        let operation = match report.tool {
            "openai.embeddings" => "embeddings",
            "gemini.generate" => "generate_content",
            _ => "chat",
        };
        // These are the providers whose usual names here differ from the conventions'.
        let provider = match report.provider.as_str() {
            "gemini" | "google" => "gcp.gemini",
            "azure" => "azure.ai.openai",
            "mistral" => "mistral_ai",
            other => other,
        };
        let attributes = [
            text("gen_ai.operation.name", Some(operation)),
            text("gen_ai.provider.name", Some(provider)),
            text("gen_ai.request.model", model.as_ref()),
            text("gen_ai.response.model", bill.served_by.as_ref()),
            text("gen_ai.response.id", bill.answer_id.as_ref()),
            text("gen_ai.agent.name", report.agent.as_ref()),
            text("gen_ai.conversation.id", report.run.as_ref()),
            count("gen_ai.request.max_tokens", report.lowered_to),
            count("gen_ai.usage.input_tokens", bill.tokens.get("input_tokens").copied()),
            count("gen_ai.usage.output_tokens", bill.tokens.get("output_tokens").copied()),
            text("outlay.action.id", report.id.as_ref()),
            text("outlay.cost", Some(bill.charge.amount())),
        ];
        let name = match model {
            Some(model) => format!("{operation} {model:.MAX_TEXT_CHARS$}"),
            None => operation.into(),
        };
        let span = SpanBuilder::from_name(name)
            .with_kind(SpanKind::Client)
            .with_start_time(report.began)
            .with_attributes(attributes.into_iter().flatten());
        let fault = (report.result != Report::OK).then(|| report.result.into());
        self.record(span, report.trace_parent.as_deref(), fault);
    }

    /// A `traceparent` that cannot be read begins a new trace, as none does.
    fn record(&self, span: SpanBuilder, trace_parent: Option<&str>, fault: Option<String>) {
        let header = trace_parent.map(|parent| ("traceparent".to_owned(), parent.to_owned()));
        let headers: HashMap<_, _> = header.into_iter().collect();
        let parent = TraceContextPropagator::new().extract_with_context(&Context::new(), &headers);
        let mut span = span.start_with_context(&self.tracer, &parent);
        if let Some(fault) = fault {
            span.set_attribute(KeyValue::new("error.type", fault));
            span.set_status(Status::error(""));
        }
        span.end();
    }
}

fn text(key: &'static str, value: Option<impl Display>) -> Option<KeyValue> {
    Some(KeyValue::new(key, format!("{:.MAX_TEXT_CHARS$}", value?.to_string())))
}

fn count(key: &'static str, value: Option<u64>) -> Option<KeyValue> {
    Some(KeyValue::new(key, i64::try_from(value?).ok()?))
}
