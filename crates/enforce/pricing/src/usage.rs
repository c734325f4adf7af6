//! Reads each provider's report of usage into the same disjoint counts.

use crate::{Api, features::stated, members::Members, price::Service, rates::Tokens};
use outlay_core_types::Json;

#[derive(Clone, Debug)]
pub(crate) struct Usage {
    pub(crate) tokens: Tokens,
    pub(crate) service: Service,
    /// Whether it reports something that no rate covers, such as audio or a search.
    pub(crate) has_other_fees: bool,
}

impl Usage {
    /// From a whole answer, or a chunk with the same members.
    pub(crate) fn of_answer(api: Api, answer: &Members<'_>) -> Option<Self> {
        let mut usage = Self::read(api, &answer.json("usage")?)?;
        if api != Api::Messages {
            usage.service.tier =
                answer.json("service_tier").and_then(|tier| Some(tier.as_str()?.into()));
        }
        Some(usage)
    }

    /// `None` when the counts are missing, contradict each other, or are all zero.
    pub(crate) fn read(api: Api, report: &Json) -> Option<Self> {
        let usage = match api {
            Api::Chat => openai(report, "prompt", Some("completion")),
            Api::Responses => openai(report, "input", Some("output")),
            Api::Embeddings => openai(report, "prompt", None),
            Api::Messages => anthropic(report),
        };
        usage.filter(|usage| usage.tokens != Tokens::default())
    }
}

/// Here cached and written tokens are parts of the input count, and reasoning of the output's.
fn openai(report: &Json, input: &str, output: Option<&str>) -> Option<Usage> {
    let detail = |side: &str, path: &str| part(report, &format!("{side}_tokens_details.{path}"));
    let prompt = whole(report, &format!("{input}_tokens"))?;
    let cached_input = detail(input, "cached_tokens")?;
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
    Some(Usage { tokens, service: Service::default(), has_other_fees: audio > 0 })
}

/// Here the three input counts are disjoint already.
fn anthropic(report: &Json) -> Option<Usage> {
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
    let has_other_fees = part(report, "server_tool_use.web_search_requests")? > 0;
    Some(Usage { tokens, service, has_other_fees })
}

fn whole(report: &Json, key: &str) -> Option<u64> {
    report.get(key)?.as_number()?.to_u64()
}

/// A count that may be left out, and is then zero.
fn part(report: &Json, path: &str) -> Option<u64> {
    path.split('.').try_fold(report, stated).map_or(Some(0), |count| count.as_number()?.to_u64())
}
