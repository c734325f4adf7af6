//! The fields and tools of a request that are paid for in tokens alone. The rest is refused.

use crate::{Api, QuoteError};
use outlay_core_types::Json;

/// Sampling settings, those of self-hosted servers included, and labels.
const EVERYWHERE: &str = "model stream stream_options temperature top_p top_k min_p typical_p seed \
    frequency_penalty presence_penalty repetition_penalty repeat_penalty chat_template_kwargs \
    metadata user tools tool_choice service_tier";
const OPENAI: &str = "moderation parallel_tool_calls prompt_cache_key prompt_cache_options \
    prompt_cache_retention safety_identifier store top_logprobs";
const CHAT: &str = "messages function_call functions logit_bias logprobs max_completion_tokens \
    max_tokens modalities n prediction reasoning_effort response_format stop verbosity";
const RESPONSES: &str = "input background conversation image include instructions \
    max_output_tokens max_tool_calls previous_response_id prompt reasoning storage_routing text \
    truncation";
const EMBEDDINGS: &str = "model input dimensions encoding_format user";
const MESSAGES: &str = "messages max_tokens cache_control context_management diagnostics \
    inference_geo output_config output_format speed stop_sequences system thinking";

/// Tools that the provider describes to the model, and that the caller runs.
const BUILT_IN_TOOLS: &str = "apply_patch bash browser_toolset computer computer_toolset \
    computer_use_preview local_shell memory text_editor wait";

pub(crate) fn lists(words: &str, word: &str) -> bool {
    words.split_ascii_whitespace().any(|listed| listed == word)
}

/// A member that is there and not null.
pub(crate) fn stated<'a>(object: &'a Json, key: &str) -> Option<&'a Json> {
    object.get(key).filter(|value| !value.is_null())
}

pub(crate) fn unpriced(what: &str) -> QuoteError {
    QuoteError::Unpriced(format!("{what} is unpriced: its cost can't be bounded before the call"))
}

/// Refuses a field that may cost what its tokens don't show, unless the operator allows it.
pub(crate) fn check_fields(api: Api, body: &Json, allowed: &[String]) -> Result<(), QuoteError> {
    let known: &[&str] = match api {
        Api::Chat => &[EVERYWHERE, OPENAI, CHAT],
        Api::Responses => &[EVERYWHERE, OPENAI, RESPONSES],
        Api::Embeddings => &[EMBEDDINGS],
        Api::Messages => &[EVERYWHERE, MESSAGES],
    };
    let fields = body.as_object().into_iter().flatten();
    for (field, value) in
        fields.filter(|(field, value)| !value.is_null() && !allowed.contains(field))
    {
        if known.iter().any(|fields| lists(fields, field)) {
            check_value(field, value).map_err(unpriced)?;
        } else if value.as_array().is_none_or(|items| !items.is_empty()) {
            return Err(QuoteError::Unpriced(format!(
                "the field {field:?} is unpriced. If it costs nothing but tokens, add it to the \
                 provider's `allow_fields` in outlay.yaml"
            )));
        }
    }
    Ok(())
}

fn check_value(field: &str, value: &Json) -> Result<(), &'static str> {
    let is_text = |kind: &Json| kind.as_str() == Some("text");
    let clears = |edit: &Json| kind(edit).is_some_and(|kind| kind.starts_with("clear_"));
    let all = |list: Option<&Json>, test: &dyn Fn(&Json) -> bool| {
        list.is_none_or(|list| list.as_array().is_some_and(|items| items.iter().all(test)))
    };
    match field {
        "background" if value.as_bool() != Some(false) => Err("a background response"),
        "prompt" => Err("a stored prompt, which brings its own tools,"),
        "modalities" if !all(Some(value), &is_text) => Err("output other than text"),
        "context_management" if !all(stated(value, "edits"), &clears) => Err("compaction"),
        "reasoning" if stated(value, "experimental").is_some() => Err("experimental reasoning"),
        "reasoning"
            if stated(value, "mode").is_some_and(|mode| mode.as_str() != Some("standard")) =>
        {
            Err("a reasoning mode other than standard")
        }
        _ => Ok(()),
    }
}

/// Who wrote a tool's description.
pub(crate) enum Tool {
    /// The caller, so it is in the request.
    Own,
    /// The provider, so it adds tokens that the request doesn't show.
    BuiltIn,
}

/// Refuses a tool that the provider runs: it has a fee, or calls the model again without bound.
pub(crate) fn check_tool(tool: &Json) -> Result<Tool, QuoteError> {
    let name = kind(tool).unwrap_or("custom");
    let undated = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
    let is_local = stated(tool, "environment").is_none_or(|place| kind(place) == Some("local"));
    match name {
        "function" | "custom" | "namespace" => Ok(Tool::Own),
        "shell" if is_local => Ok(Tool::BuiltIn),
        "tool_search" if tool.get("execution").and_then(Json::as_str) == Some("client") => {
            Ok(Tool::Own)
        }
        _ if lists(BUILT_IN_TOOLS, undated) => Ok(Tool::BuiltIn),
        _ => Err(unpriced(&format!("the provider's tool {name:?}"))),
    }
}

pub(crate) fn kind(object: &Json) -> Option<&str> {
    object.get("type")?.as_str()
}
