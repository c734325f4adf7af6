//! The fields and tools of a request: which cost only tokens, which have a fee, and which are refused.

use crate::{QuoteError, Terms};
use outlay_core_types::{Json, fold_case};

/// The tools that are billed by use, as a price's `per_1000` names them.
pub(crate) const WEB_SEARCH: &str = "web_search";
pub(crate) const FILE_SEARCH: &str = "file_search";
/// It has no fee, but each use brings in tokens.
const WEB_FETCH: &str = "web_fetch";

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

/// A member's items. One that isn't a list is its own only item, so that nothing hides in it.
pub(crate) fn items<'a>(holder: &'a Json, key: &str) -> &'a [Json] {
    stated(holder, key).map_or(&[], |value| value.as_array().unwrap_or(std::slice::from_ref(value)))
}

pub(crate) fn kind(object: &Json) -> Option<&str> {
    object.get("type")?.as_str()
}

pub(crate) fn unpriced(what: &str) -> QuoteError {
    QuoteError::Unpriced(format!("{what} is unpriced: its cost can't be bounded before the call"))
}

/// The top-level fields that a protocol knows.
pub(crate) struct Fields {
    /// Those that cost only tokens, or whose cost we work out.
    pub(crate) free: &'static str,
    /// Those that may cost what the hold does not show.
    pub(crate) costly: &'static str,
}

impl Fields {
    /// Clients gain fields with each release, so one that is in neither list passes, unless the
    /// operator says otherwise.
    pub(crate) fn check(&self, body: &Json, terms: &Terms) -> Result<(), QuoteError> {
        let fields = body.as_object().into_iter().flatten();
        for (field, value) in fields.filter(|(_, value)| !value.is_null()) {
            if terms.allow_fields.contains(field) {
                continue;
            }
            if lists(self.free, field) {
                check_value(field, value).map_err(unpriced)?;
                continue;
            }
            // Servers that are written in Go ignore letter case, and would read `MODEL` as `model`.
            let folded = fold_case(&field.replace('ſ', "s")).to_string();
            let is_doubtful = terms.refuses_unknown_fields
                || lists(self.costly, &folded)
                || self.free.split_ascii_whitespace().any(|it| it.eq_ignore_ascii_case(&folded));
            if is_doubtful && value.as_array().is_none_or(|items| !items.is_empty()) {
                return Err(QuoteError::Unpriced(format!(
                    "the field {field:?} is unpriced. If it costs nothing but tokens, add it to the \
                     provider's `allow_fields` in outlay.yaml"
                )));
            }
        }
        Ok(())
    }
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

/// Who describes a tool, and who runs it.
pub(crate) enum Tool {
    /// The caller does both, so all its tokens are in the request.
    Own,
    /// The provider describes it, which adds tokens that the request doesn't show.
    BuiltIn,
    /// The provider searches the request's own tools, and then calls the model again.
    Search,
    /// The provider runs it, and each use costs something.
    Metered(&'static str),
}

/// A tool that the provider runs, and that can be held to a number of uses.
#[derive(Clone, Debug)]
pub(crate) struct Metered {
    pub(crate) name: &'static str,
    /// The most uses that the request allows.
    pub(crate) uses: Option<u64>,
    /// Where that is written. Without it, the uses are the model's choice.
    pub(crate) limit_path: Option<String>,
    /// Whether it is used once even if the answer does not say so.
    pub(crate) is_certain: bool,
}

impl Metered {
    pub(crate) fn new(name: &'static str, uses: Option<u64>) -> Self {
        Self { name, uses, limit_path: None, is_certain: false }
    }

    pub(crate) fn has_fee(&self) -> bool {
        self.name != WEB_FETCH
    }
}

/// Refuses a tool that is billed by the hour, or that calls other models or servers without bound.
pub(crate) fn check_tool(tool: &Json) -> Result<Tool, QuoteError> {
    let name = kind(tool).unwrap_or("custom");
    let undated = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
    let is_local = stated(tool, "environment").is_none_or(|place| kind(place) == Some("local"));
    match undated {
        "function" | "custom" | "namespace" | "tool_search" => Ok(Tool::Own),
        "shell" if is_local => Ok(Tool::BuiltIn),
        "web_search" | "web_search_preview" => Ok(Tool::Metered(WEB_SEARCH)),
        FILE_SEARCH => Ok(Tool::Metered(FILE_SEARCH)),
        WEB_FETCH => Ok(Tool::Metered(WEB_FETCH)),
        _ if undated.starts_with("tool_search_tool_") => Ok(Tool::Search),
        _ if lists(BUILT_IN_TOOLS, undated) => Ok(Tool::BuiltIn),
        _ => Err(unpriced(&format!("the provider's tool {name:?}"))),
    }
}
