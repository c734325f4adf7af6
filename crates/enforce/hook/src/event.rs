//! What a host tells the hook, in the same terms for every host.

use crate::Host;
use outlay::{Error, Json};
use serde_json::value::RawValue;
use std::{collections::BTreeMap, fmt::Display, path::PathBuf};

/// One event of a coding agent's session.
#[derive(Clone, Debug)]
pub struct Event {
    pub(crate) host: Host,
    /// The host's name for it.
    pub(crate) name: String,
    pub(crate) session: Option<String>,
    pub(crate) cwd: Option<PathBuf>,
    pub(crate) news: News,
}

#[derive(Clone, Debug)]
pub(crate) enum News {
    /// The host waits for our answer about a call.
    Proposed(ToolCall, Abilities),
    /// The call has run, well or badly.
    Ran(ToolCall),
    /// The calls with these ids are over. Any of which we have not heard that it ran, did not.
    Resolved(Vec<String>),
    /// The same for every call of the session.
    TurnEnded,
}

#[derive(Clone, Debug)]
pub(crate) struct ToolCall {
    pub(crate) tool: String,
    pub(crate) input: Json,
    pub(crate) id: Option<String>,
}

/// What a host does with an answer about one call. It is false wherever the host might ignore us.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Abilities {
    /// It can ask its user.
    pub(crate) asks: bool,
    /// It can run the call with other arguments.
    pub(crate) rewrites: bool,
    /// It tells later both that a call ran and that it did not.
    pub(crate) follows_up: bool,
}

/// An event's members. Each is parsed only when it is asked for, since a tool's output can be long,
/// and hosts keep adding members.
pub(crate) struct Fields<'a>(BTreeMap<String, &'a RawValue>);

impl Event {
    /// The longest event, in bytes.
    pub const MAX_BYTES: usize = 16 << 20;

    /// Reads an event. The host is the one whose marks it bears, or else the one that is named.
    pub fn parse(bytes: &[u8], named: Option<Host>) -> Result<Self, Error> {
        let fields = Fields::parse(bytes)?;
        let host = Host::of(&fields, named);
        let name = fields.text("hook_event_name")?;
        let (name, news) = host.0.read(name.as_deref(), &fields)?;
        Ok(Self {
            host,
            name: name.into(),
            session: fields.text("session_id")?.or(fields.text("sessionId")?),
            cwd: fields.text("cwd")?.map(PathBuf::from).or_else(|| std::env::current_dir().ok()),
            news,
        })
    }

    /// The host that sent it.
    pub fn host(&self) -> Host {
        self.host
    }

    /// Whether the host waits for a decision. Any other event only says what has happened.
    pub fn awaits_decision(&self) -> bool {
        matches!(self.news, News::Proposed(..))
    }
}

impl<'a> Fields<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        if bytes.len() > Event::MAX_BYTES {
            return Err(invalid("it is longer than 16 MiB"));
        }
        let text = str::from_utf8(bytes).map_err(|_| invalid("it is not UTF-8"))?;
        serde_json::from_str(outlay::types::unmarked(text)).map(Self).map_err(invalid)
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub(crate) fn json(&self, key: &str) -> Result<Json, Error> {
        self.0.get(key).map_or(Ok(Json::Null), |raw| raw.get().parse().map_err(invalid))
    }

    pub(crate) fn text(&self, key: &str) -> Result<Option<String>, Error> {
        match self.json(key)? {
            Json::Null => Ok(None),
            Json::String(text) => Ok(Some(text).filter(|text| !text.trim().is_empty())),
            other => Err(invalid(format!("{key} must be text, not {}", other.kind()))),
        }
    }

    /// The items of a list of objects.
    pub(crate) fn list(&self, key: &str) -> Result<Vec<Self>, Error> {
        let items: Vec<_> =
            serde_json::from_str(self.0.get(key).map_or("[]", |raw| raw.get())).map_err(invalid)?;
        Ok(items.into_iter().map(Self).collect())
    }

    /// The call, in the members that most hosts use.
    pub(crate) fn call(&self) -> Result<ToolCall, Error> {
        self.call_with("tool_name", self.json("tool_input")?)
    }

    pub(crate) fn call_with(&self, tool_key: &str, input: Json) -> Result<ToolCall, Error> {
        let tool = self.text(tool_key)?.ok_or_else(|| invalid(format!("{tool_key} is missing")))?;
        if input.as_object().is_none() {
            return Err(invalid("tool_input must be an object"));
        }
        Ok(ToolCall { tool, input, id: self.text("tool_use_id")? })
    }
}

pub(crate) fn invalid(why: impl Display) -> Error {
    Error::invalid(format!("the hook's input: {why}"))
}
