//! What the host writes to the hook.

use outlay::{Error, Json};
use std::path::PathBuf;

pub(crate) const EVENT_NAME: &str = "PreToolUse";

/// One tool call that the agent is about to make.
#[derive(Clone, Debug)]
pub struct Event {
    pub(crate) tool: String,
    pub(crate) input: Json,
    pub(crate) cwd: Option<PathBuf>,
    pub(crate) session: Option<String>,
    pub(crate) call_id: Option<String>,
}

impl Event {
    /// The longest event, in bytes.
    pub const MAX_BYTES: usize = 16 << 20;

    /// Members that it does not know are ignored, since hosts keep adding them.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let invalid =
            |why: &dyn std::fmt::Display| Error::invalid(format!("the hook's input: {why}"));
        if bytes.len() > Self::MAX_BYTES {
            return Err(invalid(&"it is longer than 16 MiB"));
        }
        let text = str::from_utf8(bytes).map_err(|_| invalid(&"it is not UTF-8"))?;
        let event: Json = text.parse().map_err(|error| invalid(&error))?;
        let text = |key: &str| match event.get(key) {
            None | Some(Json::Null) => Ok(None),
            Some(Json::String(text)) => {
                Ok(Some(text.clone()).filter(|text| !text.trim().is_empty()))
            }
            Some(other) => Err(invalid(&format!("{key} must be text, not {}", other.kind()))),
        };
        if let Some(other) = text("hook_event_name")?.filter(|name| name != EVENT_NAME) {
            return Err(invalid(&format!(
                "it is for {other:?}; install the hook for {EVENT_NAME}"
            )));
        }
        let input = event.get("tool_input").filter(|input| input.as_object().is_some());
        Ok(Self {
            tool: text("tool_name")?.ok_or_else(|| invalid(&"tool_name is missing"))?,
            input: input.ok_or_else(|| invalid(&"tool_input must be an object"))?.clone(),
            cwd: text("cwd")?.map(PathBuf::from).or_else(|| std::env::current_dir().ok()),
            session: text("session_id")?,
            call_id: text("tool_use_id")?,
        })
    }
}
