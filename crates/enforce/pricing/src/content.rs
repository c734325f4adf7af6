//! Surveys a prompt for whatever the size of its request doesn't bound.

use crate::{
    QuoteError,
    body::count,
    features::{Metered, Tool, check_tool, items, kind, lists, stated, unpriced},
};
use outlay_core_types::Json;

/// What a provider may add around any prompt: role markers, or a template's own system message.
const FRAMING_TOKENS: u64 = 64;
/// For the instructions that come with the first tool.
const TOOL_PREAMBLE_TOKENS: u64 = 1024;
const BUILT_IN_TOOL_TOKENS: u64 = 8192;

/// Parts and items whose tokens are all in the request.
const TEXT: &str = "text input_text output_text summary_text reasoning_text refusal message \
    content thinking redacted_thinking search_result tool_use tool_result tool_reference \
    browser_state server_tool_use additional_tools tool_search_call tool_search_output \
    tool_search_tool_result tool_search_tool_search_result tool_search_tool_result_error \
    tool_addition tool_removal web_search_tool_result web_search_result web_search_tool_result_error \
    function_call function_call_output custom_tool_call custom_tool_call_output \
    computer_call computer_call_output shell_call shell_call_output local_shell_call \
    local_shell_call_output apply_patch_call apply_patch_call_output";
const IMAGES: &str = "image image_url input_image computer_screenshot";

#[derive(Debug, Default)]
pub(crate) struct Survey {
    pub(crate) images: u64,
    /// The bytes of the request that are image data, and so not text.
    pub(crate) image_bytes: u64,
    /// Tokens that the provider adds.
    pub(crate) added_tokens: u64,
    /// The bytes of tools that the model reads only once it has found them, and that no count includes.
    pub(crate) deferred_bytes: u64,
    /// The first thing found that may fill the whole context.
    pub(crate) unseen: Option<String>,
    /// The stored answer that the request continues.
    pub(crate) previous_response: Option<String>,
    pub(crate) writes_cache: bool,
    pub(crate) long_cache: bool,
    pub(crate) metered: Vec<Metered>,
    pub(crate) searches_tools: bool,
    /// Whether the provider bills the whole prompt again after each tool that it runs.
    pub(crate) rereads: bool,
}

impl Survey {
    /// Surveys a request in OpenAI's or Anthropic's protocol, whose parts all name their `type`.
    pub(crate) fn of(body: &Json) -> Result<Self, QuoteError> {
        let mut survey = Self::default();
        survey.add_framing(["tools", "functions"].iter().any(|key| !items(body, key).is_empty()));
        survey.unseen = stated(body, "conversation").map(|_| "conversation".into());
        survey.previous_response =
            stated(body, "previous_response_id").map(|id| id.as_str().unwrap_or("").into());
        survey.note_cache(body);
        for (index, tool) in items(body, "tools").iter().enumerate() {
            survey.tool(tool, Some(index))?;
        }
        for tool in stated(body, "tool_choice").map_or(&[][..], |choice| items(choice, "tools")) {
            check_tool(tool)?;
        }
        for key in ["system", "instructions", "messages", "input"] {
            stated(body, key).map_or(Ok(()), |value| survey.walk(value))?;
        }
        Ok(survey)
    }

    pub(crate) fn of_items(items: &[Json]) -> Result<Self, QuoteError> {
        let mut survey = Self::default();
        items.iter().try_for_each(|item| survey.walk(item))?;
        Ok(survey)
    }

    pub(crate) fn add_framing(&mut self, has_tools: bool) {
        self.added_tokens += FRAMING_TOKENS + if has_tools { TOOL_PREAMBLE_TOKENS } else { 0 };
    }

    pub(crate) fn add_image(&mut self, data: Option<&str>) {
        self.images += 1;
        self.image_bytes += data.map_or(0, |data| data.len() as u64);
    }

    fn walk(&mut self, value: &Json) -> Result<(), QuoteError> {
        match value {
            Json::Array(parts) => parts.iter().try_for_each(|part| self.walk(part)),
            Json::Object(_) => self.part(value),
            _ => Ok(()),
        }
    }

    fn part(&mut self, part: &Json) -> Result<(), QuoteError> {
        self.note_cache(part);
        items(part, "tools").iter().try_for_each(|tool| self.tool(tool, None))?;
        if stated(part, "audio").is_some() {
            return Err(unpriced("audio"));
        }
        let is_reference = stated(part, "id").is_some() && stated(part, "role").is_none();
        let name = kind(part).unwrap_or(if is_reference { "item_reference" } else { "message" });
        let source = stated(part, "source");
        let is_unseen = match name {
            "document" => !matches!(source.and_then(kind), Some("text" | "content")),
            "reasoning" => stated(part, "encrypted_content").is_none(),
            _ if lists(TEXT, name) => false,
            _ if lists(IMAGES, name) => {
                let url = part.get("image_url").map(|url| url.get("url").unwrap_or(url));
                self.add_image(url.or_else(|| source?.get("data")).and_then(Json::as_str));
                return Ok(());
            }
            _ if name.contains("audio") || name.contains("video") => {
                return Err(unpriced(&format!("content of type {name:?}")));
            }
            // A file, a reference, or a kind that is newer than we are may be of any length.
            _ => true,
        };
        if is_unseen {
            self.unseen.get_or_insert_with(|| name.into());
        }
        let inner =
            [part.get("content"), part.get("output"), source.and_then(|s| s.get("content"))];
        inner.into_iter().flatten().try_for_each(|value| self.walk(value))
    }

    /// `index` is the tool's place in the request's own list.
    fn tool(&mut self, tool: &Json, index: Option<usize>) -> Result<(), QuoteError> {
        self.note_cache(tool);
        if tool.get("defer_loading").and_then(Json::as_bool) == Some(true) {
            self.deferred_bytes += tool.to_string().len() as u64;
        }
        match check_tool(tool)? {
            Tool::Own => {}
            Tool::BuiltIn => self.added_tokens += BUILT_IN_TOOL_TOKENS,
            Tool::Search => self.searches_tools = true,
            Tool::Metered(name) => {
                self.added_tokens += BUILT_IN_TOOL_TOKENS;
                let limit_path = index.map(|index| format!("tools.{index}.max_uses"));
                self.metered.push(Metered {
                    limit_path,
                    ..Metered::new(name, count(tool, "max_uses", 0)?)
                });
            }
        }
        items(tool, "tools").iter().try_for_each(|inner| self.tool(inner, None))
    }

    fn note_cache(&mut self, holder: &Json) {
        let keys = ["cache_control", "prompt_cache_breakpoint", "prompt_cache_options"];
        for mark in keys.into_iter().filter_map(|key| stated(holder, key)) {
            self.writes_cache = true;
            self.long_cache |=
                stated(mark, "ttl").is_some_and(|ttl| !matches!(ttl.as_str(), Some("5m" | "30m")));
        }
    }
}
