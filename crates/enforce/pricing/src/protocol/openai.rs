//! OpenAI's chat completions, responses and embeddings, as OpenAI and compatible servers speak them.

use super::{
    Api, Demand, Output, Progress, Protocol, Route, Usage, Wire, is_model_path, part, whole,
};
use crate::{
    QuoteError, Terms,
    body::{count, invalid, word},
    content::Survey,
    edits::Edit,
    features::{FILE_SEARCH, Fields, Metered, WEB_SEARCH, kind, stated},
    members::Members,
    price::Service,
    rates::{Cost, Tokens},
};
use outlay_core_types::Json;

const CHAT: &str = "openai.chat";
const RESPONSES: &str = "openai.responses";
const EMBEDDINGS: &str = "openai.embeddings";
const PATHS: [(&str, &str); 3] =
    [("/chat/completions", CHAT), ("/responses", RESPONSES), ("/embeddings", EMBEDDINGS)];
const COUNTING_PATH: &str = "/responses/input_tokens";
const COUNTED: &str = "model input instructions conversation previous_response_id reasoning text \
    tools tool_choice parallel_tool_calls truncation";

const FIELDS: Fields = Fields {
    free: "model messages input instructions stream stream_options temperature top_p top_k min_p \
        typical_p seed frequency_penalty presence_penalty repetition_penalty repeat_penalty \
        chat_template_kwargs metadata client_metadata user tools tool_choice service_tier moderation \
        parallel_tool_calls prompt_cache_key prompt_cache_options prompt_cache_retention \
        safety_identifier store top_logprobs function_call functions logit_bias logprobs \
        max_completion_tokens max_tokens modalities n prediction reasoning_effort response_format \
        stop verbosity background conversation image include max_output_tokens max_tool_calls \
        previous_response_id prompt reasoning storage_routing text truncation dimensions \
        encoding_format web_search_options",
    // Other servers' names for a cap or for several answers, and what brings in other models or fees.
    costly: "n_predict num_predict max_new_tokens options n_cmpl best_of use_beam_search models \
        fallbacks route plugins audio background_options context_management search_parameters \
        search_settings compound_custom data_sources extra_body",
};

pub(super) struct OpenAi;

impl OpenAi {
    /// The route for a path that follows `base`, which the target keeps.
    pub(super) fn route_under(
        protocol: Protocol,
        (method, base, path, query): (&str, &str, &str, &str),
        model: Option<&str>,
    ) -> Option<Route> {
        let route = Route::free(&[base, path].concat(), query);
        match (method, PATHS.iter().find(|known| known.0 == path)) {
            ("POST", Some((_, tool))) => Some(route.billed_as(protocol, tool, model)),
            ("POST", None) => (path == COUNTING_PATH).then_some(route),
            ("GET", _) => is_model_path(path.strip_prefix("/models")?).then_some(route),
            _ => None,
        }
    }
}

impl Wire for OpenAi {
    fn name(&self) -> &'static str {
        "openai"
    }

    fn served(&self) -> &'static str {
        "/v1/chat/completions, /v1/responses and /v1/embeddings"
    }

    fn route(&self, method: &str, path: &str, query: &str) -> Option<Route> {
        // A server might read a model or a cap from the query, where we do not look.
        let query =
            Some(query).filter(|&query| method == "GET" || matches!(query, "" | "beta=true"))?;
        Self::route_under(Protocol::OPENAI, (method, "", path.strip_prefix("/v1")?, query), None)
    }

    fn key_header(&self, secret: &str) -> (&'static str, String) {
        ("authorization", format!("Bearer {secret}"))
    }

    fn error(&self, status: u16, code: &str, message: &str) -> Json {
        let kind = match status {
            402 => "insufficient_quota",
            429 => "rate_limit_error",
            500.. => "server_error",
            _ => "invalid_request_error",
        };
        let members = [("type", kind), ("code", code), ("message", message)];
        let members = members.map(|(key, text)| (key, text.into()));
        Json::object([("error", Json::object(members.into_iter().chain([("param", Json::Null)])))])
    }

    fn demand(&self, api: &Api, body: &Json, terms: &Terms) -> Result<Demand, QuoteError> {
        FIELDS.check(body, terms)?;
        let mut survey = Survey::of(body)?;
        let uses = count(body, "max_tool_calls", 0)?;
        for metered in &mut survey.metered {
            (metered.uses, metered.limit_path) = (uses, Some("max_tool_calls".into()));
        }
        // The chat models that search do so once in every call, asked or not.
        let is_search_model = word(body, "model")?.is_some_and(|model| model.contains("-search"));
        if api.tool == CHAT && (is_search_model || stated(body, "web_search_options").is_some()) {
            survey.metered.push(Metered { is_certain: true, ..Metered::new(WEB_SEARCH, Some(1)) });
        }
        Ok(Demand {
            survey,
            service: Service { tier: word(body, "service_tier")?, ..Service::default() },
            output: (api.tool != EMBEDDINGS).then(|| output(api, body, terms)).transpose()?,
            conversation: if api.tool == RESPONSES { "input" } else { "messages" },
            usage_option: usage_option(api, body)?.filter(|_| terms.habits.needs_usage_option),
        })
    }

    fn counting(&self, api: &Api, body: Members<'_>) -> Option<(String, String)> {
        (api.tool == RESPONSES).then(|| (COUNTING_PATH.into(), body.only(COUNTED).to_string()))
    }

    fn read_answer(&self, api: &Api, answer: &Members<'_>, progress: &mut Progress) {
        progress.note_names(answer, "id", "model");
        progress.usage = usage(api, answer);
        progress.failed |= answer.get("error").is_some();
        let listed = |key| answer.get(key).filter(|list| list.contains('{'));
        progress.has_output |= listed("choices").or(listed("output")).is_some();
        if listed("output").is_some_and(|items| items.contains("_search_call")) {
            let items = answer.json("output").unwrap_or_default();
            for tool in [WEB_SEARCH, FILE_SEARCH] {
                let items = items.as_array().unwrap_or_default().iter();
                progress.note_uses(
                    tool,
                    items.filter(|it| billed_tool(it) == Some(tool)).count() as u64,
                );
            }
        }
    }

    fn read_event(&self, api: &Api, event: &Members<'_>, progress: &mut Progress) {
        match api.tool {
            RESPONSES => self.read_response_event(api, event, progress),
            _ => read_chunk(api, event, progress),
        }
    }
}

impl OpenAi {
    fn read_response_event(&self, api: &Api, event: &Members<'_>, progress: &mut Progress) {
        match event.text("type").unwrap_or_default().as_str() {
            end @ ("response.completed" | "response.incomplete" | "response.failed") => {
                if let Some(response) = event.object("response") {
                    self.read_answer(api, &response, progress);
                }
                progress.failed |= end == "response.failed";
                progress.is_final = true;
                progress.ended = true;
            }
            "response.output_item.done" => {
                progress.has_output = true;
                let item = event.get("item").filter(|item| item.contains("_search_call"));
                if let Some(tool) = item.and_then(|_| billed_tool(&event.json("item")?)) {
                    *progress.uses.entry(tool).or_default() += 1;
                }
            }
            "error" => progress.failed = true,
            "response.created"
            | "response.queued"
            | "response.in_progress"
            | "response.metadata" => {}
            other => {
                progress.has_output |= other.starts_with("response.");
                progress.failed |= event.get("error").is_some();
            }
        }
    }
}

fn read_chunk(api: &Api, chunk: &Members<'_>, progress: &mut Progress) {
    progress.note_names(chunk, "id", "model");
    progress.failed |= chunk.get("error").is_some();
    let reported = usage(api, chunk);
    if progress.has_output && reported.is_none() {
        return;
    }
    let choices = chunk.json("choices").unwrap_or_default();
    let choices = choices.as_array().unwrap_or_default();
    let mut parts = choices.iter().filter_map(|choice| choice.get("delta")?.as_object()).flatten();
    progress.has_output |=
        parts.any(|(key, part)| key != "role" && !part.is_null() && part.as_str() != Some(""));
    if reported.is_some() {
        progress.usage = reported;
        progress.is_final = choices.is_empty();
    }
}

/// Opening a page that a search has found is a `web_search_call` too, and has no fee.
fn billed_tool(item: &Json) -> Option<&'static str> {
    match (kind(item)?, item.get("action").and_then(kind)) {
        ("web_search_call", None | Some("search")) => Some(WEB_SEARCH),
        ("file_search_call", _) => Some(FILE_SEARCH),
        _ => None,
    }
}

fn output(api: &Api, body: &Json, terms: &Terms) -> Result<Output, QuoteError> {
    const ONLY_CAP: &[&str] = &["max_output_tokens"];
    let (fields, read, sent) = match api.tool {
        RESPONSES => (ONLY_CAP, ONLY_CAP, ONLY_CAP),
        _ => {
            let fields = ["max_completion_tokens", "max_tokens"].as_slice();
            (fields, terms.habits.caps_read, terms.habits.caps_sent)
        }
    };
    let mut output = Output { usual_limit: 128_000, ..Output::default() };
    for &field in fields {
        // Some servers read a cap of 0 as no cap.
        let cap = count(body, field, 1)?;
        output.stated.extend(cap.map(|_| field));
        output.cap = output.cap.max(cap);
    }
    if !output.stated.iter().any(|field| read.contains(field)) {
        output.added = sent.iter().copied().filter(|it| !output.stated.contains(it)).collect();
        output.is_ignored = output.cap.is_some() && terms.habits.is_known;
    }
    output.choices = count(body, "n", 1)?.unwrap_or(1);
    // The part of a prediction that the model rejects is billed as output.
    output.beyond_cap = stated(body, "prediction").map_or(0, |text| text.to_string().len() as u64);
    Ok(output)
}

/// A chat stream reports its usage only when asked to.
fn usage_option(api: &Api, body: &Json) -> Result<Option<Edit>, QuoteError> {
    let streams = stated(body, "stream").map_or(Some(false), Json::as_bool);
    if !streams.ok_or_else(|| invalid("stream must be true or false"))? || api.tool != CHAT {
        return Ok(None);
    }
    let options = stated(body, "stream_options");
    if options.is_some_and(|options| options.as_object().is_none()) {
        return Err(invalid("stream_options must be an object"));
    }
    let is_asked = options.and_then(|options| options.get("include_usage")?.as_bool());
    Ok((is_asked != Some(true)).then(|| Edit::new("stream_options.include_usage", true)))
}

/// Groq puts a stream's usage in a member of its own.
fn usage(api: &Api, answer: &Members<'_>) -> Option<Usage> {
    let report = answer.json("usage").or_else(|| answer.object("x_groq")?.json("usage"))?;
    let mut usage = match api.tool {
        RESPONSES => read_usage(&report, "input", Some("output")),
        CHAT => read_usage(&report, "prompt", Some("completion")),
        _ => read_usage(&report, "prompt", None),
    }?;
    usage.service.tier = answer.text("service_tier");
    usage.cost = reported_cost(&report);
    Some(usage)
}

/// Here cached and written tokens are parts of the input count, and reasoning of the output's.
fn read_usage(report: &Json, input: &str, output: Option<&str>) -> Option<Usage> {
    let detail = |side: &str, path: &str| part(report, &format!("{side}_tokens_details.{path}"));
    let prompt = whole(report, &format!("{input}_tokens"))?;
    // The second is DeepSeek's name for it.
    let cached_input =
        detail(input, "cached_tokens")?.max(part(report, "prompt_cache_hit_tokens")?);
    let written = detail(input, "cache_write_tokens")?;
    let cache_write_long = detail(input, "cache_write_tokens_details.ttl_12h_tokens")?;
    let mut tokens = Tokens {
        input: prompt.checked_sub(cached_input)?.checked_sub(written)?,
        cached_input,
        cache_write: written.checked_sub(cache_write_long)?,
        cache_write_long,
        ..Tokens::default()
    };
    let mut audio = detail(input, "audio_tokens")?;
    if let Some(output) = output {
        // Some compatible servers count reasoning in the total alone.
        let beyond_prompt = part(report, "total_tokens")?.saturating_sub(prompt);
        let generated = whole(report, &format!("{output}_tokens"))?.max(beyond_prompt);
        tokens.reasoning = detail(output, "reasoning_tokens")?;
        tokens.output = generated.checked_sub(tokens.reasoning)?;
        audio = audio.max(detail(output, "audio_tokens")?);
    }
    Some(Usage { tokens, has_other_fees: audio > 0, ..Usage::default() })
}

/// OpenRouter's `cost`. With the account's own key for the model's maker, it is only OpenRouter's fee.
fn reported_cost(report: &Json) -> Option<Cost> {
    let read = |value: Option<&Json>| Cost::from_usd(value?.as_number()?);
    let own = read(report.get("cost"))?;
    match report.get("is_byok").and_then(Json::as_bool) {
        Some(true) => {
            Some(own.plus(read(report.get("cost_details")?.get("upstream_inference_cost"))?))
        }
        _ => Some(own),
    }
}
