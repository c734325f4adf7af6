//! Gemini CLI, by its reference for hooks. That has no `ask`, so we never send one.

use super::{Adapter, parts, unknown_event};
use crate::{
    Answer,
    event::{Abilities, Fields, News},
    install::{Layout, Shape},
};
use outlay::{Error, Json};
use std::time::Duration;

const PROPOSAL: &str = "BeforeTool";
const RAN: &str = "AfterTool";

pub(super) struct Gemini;

impl Adapter for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn recognizes(&self, fields: &Fields<'_>) -> bool {
        matches!(
            fields.text("hook_event_name").unwrap_or_default().as_deref(),
            Some(PROPOSAL | RAN)
        )
    }

    fn read<'a>(
        &self,
        name: Option<&'a str>,
        fields: &Fields<'_>,
    ) -> Result<(&'a str, News), Error> {
        match name.unwrap_or(PROPOSAL) {
            PROPOSAL => Ok((
                PROPOSAL,
                News::Proposed(
                    fields.call()?,
                    Abilities { rewrites: true, ..Abilities::default() },
                ),
            )),
            RAN => Ok((RAN, News::Ran(fields.call()?))),
            other => Err(unknown_event(other, PROPOSAL)),
        }
    }

    fn write(&self, _: &str, answer: &Answer) -> Option<Json> {
        let (decision, reason, input) = parts(answer)?;
        let input = input.map(|input| {
            let output = [("hookEventName", PROPOSAL.into()), ("tool_input", input)];
            ("hookSpecificOutput", Json::object(output))
        });
        Some(Json::object(
            [("decision", decision.into()), ("reason", reason)].into_iter().chain(input),
        ))
    }

    fn usual_timeout(&self) -> Duration {
        Duration::from_secs(60)
    }

    fn layout(&self) -> Layout {
        Layout {
            home_variable: ("GEMINI_CLI_HOME", ".gemini/settings.json"),
            user_file: ".gemini/settings.json",
            project_file: ".gemini/settings.json",
            deciding: &[PROPOSAL],
            later: &[],
            shape: Shape::Grouped { timeout_units_a_second: 1000, can_block_on_failure: false },
            asks: false,
            advice: "It applies from Gemini CLI's next session.",
        }
    }
}
