//! Claude Code, by the types of its Agent SDK.

use super::{Adapter, parts, unknown_event};
use crate::{
    Answer,
    event::{Abilities, Fields, News},
    install::{Layout, Shape},
};
use outlay::{Error, Json};
use std::time::Duration;

pub(super) const PROPOSAL: &str = "PreToolUse";
const SKILL_PROPOSAL: &str = "PreSkillShellCommand";

pub(super) struct Claude;

impl Adapter for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn recognizes(&self, _: &Fields<'_>) -> bool {
        false
    }

    fn read<'a>(
        &self,
        name: Option<&'a str>,
        fields: &Fields<'_>,
    ) -> Result<(&'a str, News), Error> {
        let name = name.unwrap_or(PROPOSAL);
        let news = match name {
            PROPOSAL => News::Proposed(
                fields.call()?,
                Abilities { asks: true, rewrites: true, follows_up: true },
            ),
            // For a skill's shell line, `ask` is a denial, and no later event comes.
            SKILL_PROPOSAL => News::Proposed(fields.call()?, Abilities::default()),
            "PostToolUse" | "PostToolUseFailure" => News::Ran(fields.call()?),
            "PermissionDenied" => News::Resolved(fields.text("tool_use_id")?.into_iter().collect()),
            "PostToolBatch" => {
                let calls = fields.list("tool_calls")?;
                let ids = calls.iter().filter_map(|call| call.text("tool_use_id").transpose());
                News::Resolved(ids.collect::<Result<_, _>>()?)
            }
            "Stop" | "SessionEnd" => News::TurnEnded,
            _ => return Err(unknown_event(name, PROPOSAL)),
        };
        Ok((name, news))
    }

    fn write(&self, event_name: &str, answer: &Answer) -> Option<Json> {
        let (decision, reason, input) = parts(answer)?;
        let output = [
            ("hookEventName", event_name.into()),
            ("permissionDecision", decision.into()),
            ("permissionDecisionReason", reason),
        ];
        let input = input.map(|input| ("updatedInput", input));
        Some(Json::object([("hookSpecificOutput", Json::object(output.into_iter().chain(input)))]))
    }

    fn usual_timeout(&self) -> Duration {
        Duration::from_secs(600)
    }

    fn layout(&self) -> Layout {
        Layout {
            home_variable: ("CLAUDE_CONFIG_DIR", "settings.json"),
            user_file: ".claude/settings.json",
            project_file: ".claude/settings.json",
            deciding: &[PROPOSAL, SKILL_PROPOSAL],
            later: &["PostToolUse", "PostToolUseFailure", "PostToolBatch", "Stop", "SessionEnd"],
            shape: Shape::Grouped { timeout_units_a_second: 1, can_block_on_failure: true },
            asks: true,
            advice: "It applies from Claude Code's next session.",
        }
    }
}
