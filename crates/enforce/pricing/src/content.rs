//! Surveys a prompt for whatever the size of its request doesn't bound.

use crate::{
    QuoteError,
    features::{Tool, check_tool, kind, lists, stated, unpriced},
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
    function_call function_call_output custom_tool_call custom_tool_call_output \
    computer_call computer_call_output shell_call shell_call_output local_shell_call \
    local_shell_call_output apply_patch_call apply_patch_call_output";
const IMAGES: &str = "image image_url input_image computer_screenshot";
/// Parts and items that stand for something of any length.
const UNSEEN: &str = "file input_file item_reference compaction web_search_call file_search_call \
    code_interpreter_call mcp_call mcp_list_tools web_search_tool_result web_fetch_tool_result";

#[derive(Debug, Default)]
pub(crate) struct Survey {
    pub(crate) images: u64,
    /// The bytes of the request that are image data, and so not text.
    pub(crate) image_bytes: u64,
    /// Tokens that the provider adds.
    pub(crate) added_tokens: u64,
    /// The first thing found that may fill the whole context.
    pub(crate) unseen: Option<String>,
    pub(crate) writes_cache: bool,
    pub(crate) long_cache: bool,
}

impl Survey {
    pub(crate) fn of(body: &Json) -> Result<Self, QuoteError> {
        let has_tools = ["tools", "functions"].iter().any(|key| !items(body, key).is_empty());
        let preamble = if has_tools { TOOL_PREAMBLE_TOKENS } else { 0 };
        let mut survey = Self { added_tokens: FRAMING_TOKENS + preamble, ..Self::default() };
        let history = ["previous_response_id", "conversation"];
        survey.unseen = history.into_iter().find(|key| stated(body, key).is_some()).map(Into::into);
        survey.note_cache(body);
        survey.tools(body)?;
        if let Some(choice) = stated(body, "tool_choice") {
            survey.tools(choice)?;
        }
        for key in ["system", "instructions", "messages", "input"] {
            stated(body, key).map_or(Ok(()), |value| survey.walk(value))?;
        }
        Ok(survey)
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
        self.tools(part)?;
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
                self.image(part);
                return Ok(());
            }
            _ if lists(UNSEEN, name) => {
                self.unseen.get_or_insert_with(|| name.into());
                return Ok(());
            }
            _ => return Err(unpriced(&format!("content of type {name:?}"))),
        };
        if is_unseen {
            self.unseen.get_or_insert_with(|| name.into());
        }
        let inner =
            [part.get("content"), part.get("output"), source.and_then(|s| s.get("content"))];
        inner.into_iter().flatten().try_for_each(|value| self.walk(value))
    }

    fn image(&mut self, part: &Json) {
        let url = part.get("image_url").map(|url| url.get("url").unwrap_or(url));
        let data = url.or_else(|| part.get("source")?.get("data")).and_then(Json::as_str);
        self.images += 1;
        self.image_bytes += data.map_or(0, |data| data.len() as u64);
    }

    fn tools(&mut self, holder: &Json) -> Result<(), QuoteError> {
        for tool in items(holder, "tools") {
            self.note_cache(tool);
            if let Tool::BuiltIn = check_tool(tool)? {
                self.added_tokens += BUILT_IN_TOOL_TOKENS;
            }
            self.tools(tool)?;
        }
        Ok(())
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

/// A member's items. One that isn't a list is its own only item, so that nothing hides in it.
fn items<'a>(holder: &'a Json, key: &str) -> &'a [Json] {
    stated(holder, key).map_or(&[], |value| value.as_array().unwrap_or(std::slice::from_ref(value)))
}
