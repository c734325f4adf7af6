//! A hook for coding agents: each tool call is decided, and recorded, before it runs.
//!
//! The host runs the tool, and not we. So an answer is always one that the host honours, and the
//! host's later events say what really ran.

mod decide;
mod event;
mod host;
mod install;
mod permissions;
#[cfg(test)]
mod tests;
mod tools;
mod trail;

pub use event::Event;
pub use host::Host;
pub use install::uninstalled;
pub use permissions::Permissions;

use decide::Decision;
use event::News;
use outlay::gate::Gate;
use outlay::types::{Name, Setting, SettingError};
use outlay::{Error, Json};
use outlay_toolcall::ToolMap;
use std::{path::PathBuf, time::Duration};
use trail::Trail;

/// The commented policy that `outlay init --policy hook` writes.
pub const STARTER_POLICY: &str = include_str!("../starter.yaml");

/// How calls become actions, and what an approval means.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Hook {
    /// The agent that calls are made as.
    pub agent: Option<Name>,
    /// An approval allows the call, where it would otherwise leave it to the host.
    pub grant: bool,
    /// The host's later events reach the hook too, so an allowed call stays open until one comes.
    pub follows: bool,
    /// Reviews wait this long in our inbox, even where the host could ask its user.
    pub wait: Option<Duration>,
    /// What `~` means.
    pub home: Option<PathBuf>,
    /// The project's folder. Without it, the call's working folder.
    pub project: Option<PathBuf>,
    tools: ToolMap,
}

/// The hook's answer about one event.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Answer {
    /// No objection: the host's own permissions apply.
    Silent,
    /// The tool may run.
    Allow {
        /// What the host shows.
        reason: String,
        /// The tool's arguments, if a rule rewrote them.
        input: Option<Json>,
    },
    /// The host asks its user.
    Ask {
        /// What the host shows.
        reason: String,
        /// The tool's arguments, if a rule rewrote them.
        input: Option<Json>,
    },
    /// The tool does not run.
    Deny {
        /// What the host shows.
        reason: String,
    },
}

impl Hook {
    /// Reads the `hook` section of `outlay.yaml`.
    pub fn read(setting: &Setting<'_>) -> Result<Self, SettingError> {
        setting.only_keys(&["agent", "tools"])?;
        let tools = ToolMap::read(&setting.section("tools"))?;
        if tools.servers().next().is_some() {
            let advice = "server has no meaning here: match the name mcp__SERVER__TOOL";
            return Err(setting.section("tools").key_error(advice));
        }
        Ok(Self { agent: setting.optional("agent", Setting::name)?, tools, ..Self::default() })
    }

    /// Decides a call, or records what became of one. After an error, a call must be blocked.
    pub fn answer(&self, gate: &Gate, event: &Event) -> Result<Answer, Error> {
        match &event.news {
            News::Proposed(call, abilities) => {
                return Decision {
                    hook: self,
                    gate,
                    event,
                    call: call.clone(),
                    abilities: *abilities,
                }
                .answer();
            }
            News::Ran(call) => {
                Trail::of(event, call).map_or(Ok(()), |trail| trail.note_run(gate, event))
            }
            News::Resolved(ids) => ids
                .iter()
                .filter_map(|id| Trail::by_key(event, id))
                .try_for_each(|trail| trail.note_end(gate)),
            News::TurnEnded => trail::note_end_of_turn(gate, event),
        }?;
        Ok(Answer::Silent)
    }

    /// How long a review waits in our inbox. Unless it is told, that is well within the host's time-out.
    pub fn patience(&self, host: Host) -> Duration {
        self.wait.unwrap_or((host.usual_timeout() * 2 / 3).min(Duration::from_secs(40)))
    }
}
