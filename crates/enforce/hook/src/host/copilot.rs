//! GitHub's Copilot CLI, by its reference for hooks. It has events of its own, which do not name
//! themselves, and others that look like Claude Code's with a `timestamp`.

use super::{
    Adapter,
    claude::{Claude, PROPOSAL},
    parts, unknown_event,
};
use crate::{
    Answer,
    event::{Abilities, Fields, News},
    install::{Layout, Shape},
};
use outlay::{Error, Json};
use std::time::Duration;

pub(super) struct Copilot;

impl Adapter for Copilot {
    fn name(&self) -> &'static str {
        "copilot"
    }

    fn recognizes(&self, fields: &Fields<'_>) -> bool {
        fields.has("toolName") || (fields.has("timestamp") && !fields.has("tool_use_id"))
    }

    fn read<'a>(
        &self,
        name: Option<&'a str>,
        fields: &Fields<'_>,
    ) -> Result<(&'a str, News), Error> {
        let (tool, input) = if fields.has("toolName") {
            ("toolName", "toolArgs")
        } else {
            ("tool_name", "tool_input")
        };
        let call = || {
            // The arguments may come as the text of their JSON, or as the text of a patch.
            let input = match fields.json(input)? {
                Json::String(text) if text.trim_start().starts_with("*** ") => {
                    Json::object([("patch", text.into())])
                }
                Json::String(text) => text.parse().map_err(crate::event::invalid)?,
                input => input,
            };
            fields.call_with(tool, input)
        };
        let has_run = fields.has("toolResult") || fields.has("error");
        let name = name.unwrap_or(if has_run { "PostToolUse" } else { PROPOSAL });
        let news = match name {
            PROPOSAL => {
                News::Proposed(call()?, Abilities { asks: true, rewrites: true, follows_up: false })
            }
            "PostToolUse" | "PostToolUseFailure" => News::Ran(call()?),
            "Stop" | "SessionEnd" => News::Resolved(Vec::new()),
            _ => return Err(unknown_event(name, "preToolUse")),
        };
        Ok((name, news))
    }

    /// It has both forms, so that it is read whichever kind of event it answers.
    fn write(&self, _: &str, answer: &Answer) -> Option<Json> {
        let (decision, reason, input) = parts(answer)?;
        let mut output = Claude.write(PROPOSAL, answer)?;
        let own = [("permissionDecision", decision.into()), ("permissionDecisionReason", reason)];
        let own = own.into_iter().chain(input.map(|input| ("modifiedArgs", input)));
        output.as_object_mut()?.extend(own.map(|(key, value)| (key.into(), value)));
        Some(output)
    }

    fn is_blocked_by_exit_code(&self) -> bool {
        false
    }

    fn usual_timeout(&self) -> Duration {
        Duration::from_secs(30)
    }

    fn layout(&self) -> Layout {
        Layout {
            home_variable: ("COPILOT_HOME", "hooks/outlay.json"),
            user_file: ".copilot/hooks/outlay.json",
            project_file: ".github/hooks/outlay.json",
            deciding: &["preToolUse"],
            later: &["postToolUse", "postToolUseFailure"],
            shape: Shape::Flat,
            asks: true,
            advice: "It applies from Copilot CLI's next session.",
        }
    }
}
