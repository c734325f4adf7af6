//! Anthropic's messages.

use super::{
    Api, Demand, Output, Progress, Protocol, Route, Usage, Wire, is_model_path, part, whole,
};
use crate::{
    QuoteError, Terms,
    body::{count, invalid, word},
    content::Survey,
    features::{Fields, WEB_SEARCH, stated},
    members::Members,
    price::Service,
    rates::Tokens,
};
use outlay_core_types::Json;

const PATH: &str = "/v1/messages";
const COUNTING_PATH: &str = "/v1/messages/count_tokens";
const COUNTED: &str = "model messages system tools tool_choice thinking context_management \
    output_config output_format cache_control speed";
/// The categories of refusal that Anthropic does not bill, besides none. Any other is charged.
const FREE_REFUSALS: [&str; 3] = ["cyber", "cryptanalysis", "general_harms"];

const FIELDS: Fields = Fields {
    free: "model messages max_tokens stream temperature top_p top_k metadata tools tool_choice \
        service_tier cache_control context_management diagnostics inference_geo output_config \
        output_format safeguards speed stop_sequences system thinking",
    costly: "mcp_servers container compaction fallbacks thread resumption billing_policy \
        workspace_id n_predict options models plugins",
};

pub(super) struct Anthropic;

impl Wire for Anthropic {
    fn name(&self) -> &'static str {
        "anthropic"
    }

    fn served(&self) -> &'static str {
        PATH
    }

    fn route(&self, method: &str, path: &str, query: &str) -> Option<Route> {
        let route = Route::free(path, query);
        match (method, path, query) {
            ("POST", PATH, "" | "beta=true") => {
                Some(route.billed_as(Protocol::ANTHROPIC, "anthropic.messages", None))
            }
            ("POST", COUNTING_PATH, "" | "beta=true") => Some(route),
            ("GET", ..) => is_model_path(path.strip_prefix("/v1/models")?).then_some(route),
            _ => None,
        }
    }

    fn needless_suffixes(&self) -> &'static [&'static str] {
        &["/v1"]
    }

    fn key_header(&self, secret: &str) -> (&'static str, String) {
        ("x-api-key", secret.into())
    }

    fn error(&self, status: u16, code: &str, message: &str) -> Json {
        let kind = match status {
            401 => "authentication_error",
            402 => "billing_error",
            403 => "permission_error",
            404 => "not_found_error",
            413 => "request_too_large",
            429 => "rate_limit_error",
            504 => "timeout_error",
            500.. => "api_error",
            _ => "invalid_request_error",
        };
        let members = [("type", kind), ("code", code), ("message", message)];
        let error = Json::object(members.map(|(key, text)| (key, text.into())));
        Json::object([("type", "error".into()), ("error", error)])
    }

    fn demand(&self, _: &Api, body: &Json, terms: &Terms) -> Result<Demand, QuoteError> {
        FIELDS.check(body, terms)?;
        if stated(body, "stream").is_some_and(|stream| stream.as_bool().is_none()) {
            return Err(invalid("stream must be true or false"));
        }
        // A cap of 0 fills the cache, with no output.
        let cap = count(body, "max_tokens", 0)?;
        let budget = stated(body, "thinking").and_then(|thinking| whole(thinking, "budget_tokens"));
        let (stated, added) = ["max_tokens"].into_iter().partition(|_| cap.is_some());
        Ok(Demand {
            survey: Survey { rereads: true, ..Survey::of(body)? },
            // Its service tiers choose capacity that is already paid for, at the same rates.
            service: Service {
                tier: None,
                speed: word(body, "speed")?,
                region: word(body, "inference_geo")?,
            },
            output: Some(Output {
                cap,
                stated,
                added,
                usual_limit: 64_000,
                thinking_budget: budget.map(|budget| ("thinking.budget_tokens", budget)),
                choices: 1,
                ..Output::default()
            }),
            conversation: "messages",
            usage_option: None,
        })
    }

    fn counting(&self, api: &Api, body: Members<'_>) -> Option<(String, String)> {
        Some((api.target.replace(PATH, COUNTING_PATH), body.only(COUNTED).to_string()))
    }

    fn read_answer(&self, _: &Api, answer: &Members<'_>, progress: &mut Progress) {
        progress.note_names(answer, "id", "model");
        progress.failed |= answer.get("error").is_some();
        progress.has_output |= answer.get("content").is_some_and(|blocks| blocks.contains('{'));
        read_stop(answer, progress);
        read_counts(answer, progress);
    }

    fn read_event(&self, api: &Api, event: &Members<'_>, progress: &mut Progress) {
        match event.text("type").unwrap_or_default().as_str() {
            "message_start" => {
                event.object("message").inspect(|message| self.read_answer(api, message, progress));
            }
            "content_block_delta" => progress.has_output = true,
            "content_block_start" => {
                let block = event.object("content_block").and_then(|block| block.text("type"));
                // These two start empty, and all that they say comes in deltas.
                progress.has_output |= !matches!(block.as_deref(), Some("text" | "thinking"));
            }
            "message_delta" => {
                event.object("delta").inspect(|delta| read_stop(delta, progress));
                read_counts(event, progress);
                // Until here, the count of output is a placeholder.
                let counts = event.object("usage");
                progress.is_final = counts.is_some_and(|it| it.get("output_tokens").is_some());
            }
            "message_stop" => progress.ended = true,
            "error" => {
                progress.failed = true;
                progress.ended = true;
            }
            _ => {}
        }
    }
}

fn read_stop(holder: &Members<'_>, progress: &mut Progress) {
    let category = holder.object("stop_details").and_then(|details| details.text("category"));
    progress.declined_for_free = holder.text("stop_reason").as_deref() == Some("refusal")
        && category.is_none_or(|category| FREE_REFUSALS.contains(&category.as_str()));
}

fn read_counts(holder: &Members<'_>, progress: &mut Progress) {
    let Some(Json::Object(counts)) = holder.json("usage") else { return };
    progress.counts.extend(counts.into_iter().filter(|(_, count)| !count.is_null()));
    let report = Json::Object(progress.counts.clone());
    let searches = part(&report, "server_tool_use.web_search_requests");
    progress.usage = searches.and_then(|_| read_usage(&report));
    progress.note_uses(WEB_SEARCH, searches.unwrap_or(0));
}

/// Here the three counts of input are disjoint already.
fn read_usage(report: &Json) -> Option<Usage> {
    let cache_write_long = part(report, "cache_creation.ephemeral_1h_input_tokens")?;
    let written = part(report, "cache_creation_input_tokens")?;
    let short = part(report, "cache_creation.ephemeral_5m_input_tokens")?;
    let generated = whole(report, "output_tokens")?;
    let reasoning = part(report, "output_tokens_details.thinking_tokens")?.min(generated);
    let tokens = Tokens {
        input: whole(report, "input_tokens")?,
        cached_input: part(report, "cache_read_input_tokens")?,
        cache_write: written.saturating_sub(cache_write_long).max(short),
        cache_write_long,
        output: generated - reasoning,
        reasoning,
    };
    let word = |key| Some(report.get(key)?.as_str()?.into());
    let service = Service { tier: None, speed: word("speed"), region: word("inference_geo") };
    Some(Usage { tokens, service, ..Usage::default() })
}
