//! Codex, by its source. Its events look like Claude Code's, but it runs a call whose answer it does
//! not support, and it supports only a denial.

use super::{
    Adapter,
    claude::{Claude, PROPOSAL},
    unknown_event,
};
use crate::{
    Answer,
    event::{Abilities, Fields, News},
    install::{Layout, Shape},
};
use outlay::{Error, Json};
use std::time::Duration;

pub(super) struct Codex;

impl Adapter for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn recognizes(&self, fields: &Fields<'_>) -> bool {
        fields.has("turn_id")
    }

    fn read<'a>(
        &self,
        name: Option<&'a str>,
        fields: &Fields<'_>,
    ) -> Result<(&'a str, News), Error> {
        match name.unwrap_or(PROPOSAL) {
            PROPOSAL => Ok((PROPOSAL, News::Proposed(fields.call()?, Abilities::default()))),
            // A command that is still running gets no later event, just like one that was refused.
            // So the calls that we allow count at once, and these events have nothing to add.
            later @ ("PostToolUse" | "Stop" | "SessionEnd") => {
                Ok((later, News::Resolved(Vec::new())))
            }
            other => Err(unknown_event(other, PROPOSAL)),
        }
    }

    fn write(&self, event_name: &str, answer: &Answer) -> Option<Json> {
        matches!(answer, Answer::Deny { .. }).then(|| Claude.write(event_name, answer))?
    }

    fn usual_timeout(&self) -> Duration {
        Duration::from_secs(600)
    }

    fn layout(&self) -> Layout {
        Layout {
            home_variable: ("CODEX_HOME", "hooks.json"),
            user_file: ".codex/hooks.json",
            project_file: ".codex/hooks.json",
            deciding: &[PROPOSAL],
            later: &[],
            shape: Shape::Grouped { timeout_units_a_second: 1, can_block_on_failure: true },
            asks: false,
            advice: "Codex skips a hook until you trust it: start codex, and do that under /hooks.",
        }
    }
}
