//! The coding agents. Each is one module that implements [`Adapter`], and a row in [`Host::ALL`].

mod claude;
mod codex;
mod copilot;
mod gemini;

use crate::{
    Answer, Event,
    event::{Fields, News, invalid},
    install::Layout,
};
use outlay::types::{Keyword, KeywordError};
use outlay::{Error, Json};
use std::{fmt, str::FromStr, time::Duration};

/// All that differs between hosts.
pub(crate) trait Adapter: Sync + Send {
    /// Its name for `--host`.
    fn name(&self) -> &'static str;

    /// Whether an event has a mark that only this host's events have.
    fn recognizes(&self, fields: &Fields<'_>) -> bool;

    /// What an event says, and its name, which some events leave out.
    fn read<'a>(
        &self,
        name: Option<&'a str>,
        fields: &Fields<'_>,
    ) -> Result<(&'a str, News), Error>;

    /// What goes to standard output. The answer is one that the event's abilities allow.
    fn write(&self, event_name: &str, answer: &Answer) -> Option<Json>;

    /// Whether the exit code 2 blocks a call. Otherwise only a written denial does.
    fn is_blocked_by_exit_code(&self) -> bool {
        true
    }

    /// How long it waits for a hook, unless told otherwise, before it lets the call go ahead.
    fn usual_timeout(&self) -> Duration;

    /// Where its settings are, and how a hook is written in them.
    fn layout(&self) -> Layout;
}

/// A coding agent that calls the hook.
#[derive(Clone, Copy)]
pub struct Host(pub(crate) &'static dyn Adapter);

impl Host {
    /// Claude Code, whose protocol the others resemble.
    pub const CLAUDE: Self = Self(&claude::Claude);

    /// An event's own marks win over `named`, since some hosts also run the hooks in another's
    /// settings, and would ignore an answer that is meant for that one.
    pub(crate) fn of(fields: &Fields<'_>, named: Option<Self>) -> Self {
        let recognized = Self::ALL.iter().find(|host| host.0.recognizes(fields));
        recognized.copied().or(named).unwrap_or(Self::CLAUDE)
    }

    /// The host of some input that may not be a usable event.
    pub fn of_input(input: &[u8], named: Option<Self>) -> Self {
        Fields::parse(input)
            .map_or(named.unwrap_or(Self::CLAUDE), |fields| Self::of(&fields, named))
    }

    /// What must be written, with the exit code 0, to block a call after a failure of ours. `None`
    /// if the exit code 2 does that.
    pub fn denial_after_failure(self, why: &str) -> Option<Json> {
        let denial = || self.0.write("", &Answer::Deny { reason: why.into() });
        (!self.0.is_blocked_by_exit_code()).then(denial)?
    }

    /// How long it waits for a hook, unless its settings say otherwise.
    pub fn usual_timeout(self) -> Duration {
        self.0.usual_timeout()
    }
}

impl Answer {
    /// What goes to standard output, if anything.
    pub fn to_json(&self, event: &Event) -> Option<Json> {
        event.host.0.write(&event.name, self)
    }
}

impl Keyword for Host {
    const ALL: &'static [Self] =
        &[Self::CLAUDE, Self(&codex::Codex), Self(&gemini::Gemini), Self(&copilot::Copilot)];

    fn as_str(self) -> &'static str {
        self.0.name()
    }
}

impl FromStr for Host {
    type Err = KeywordError;

    fn from_str(text: &str) -> Result<Self, KeywordError> {
        Self::parse(text)
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// The word and the reason of an answer, and the arguments that replace the call's.
fn parts(answer: &Answer) -> Option<(&'static str, Json, Option<Json>)> {
    let (decision, reason, input) = match answer {
        Answer::Silent => return None,
        Answer::Allow { reason, input } => ("allow", reason, input),
        Answer::Ask { reason, input } => ("ask", reason, input),
        Answer::Deny { reason } => ("deny", reason, &None),
    };
    Some((decision, format!("outlay: {reason}").into(), input.clone()))
}

fn unknown_event(name: &str, expected: &str) -> Error {
    invalid(format!("it is for {name:?}; install the hook for {expected}"))
}
