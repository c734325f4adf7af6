//! The state of a run: what is saved at a pause, and the steps that keep it within its budget.

use super::{
    Budget, Exceeded, Extra, Failure, LlmProvider, Message, ModelResponse, RunStateError, ToolCall,
    ToolResult, ToolSpec, Usage,
    members::{Members, expected, joined},
    spelling::AsRead,
};
use crate::{Duration, Json};
use alloc::{format, string::String, vec::Vec};
use core::{fmt, str::FromStr};

/// Usage is saved inside `meta`, the one place where autourgos-core keeps what it does not know.
const USAGE_KEY: &str = "outlay";
const USAGE_FORMAT: u64 = 1;

/// One run of an agent. `parse` and `to_string` read and write the JSON of autourgos-core 0.2.1.
///
/// Unknown members, and the spelling of numbers, come through unchanged.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RunState {
    /// The run's id.
    pub run_id: String,
    /// What the run is to achieve.
    pub goal: String,
    /// `pending`, `running`, `paused`, `done`, `failed` or `cancelled`, though any word is kept.
    pub status: String,
    /// The conversation so far.
    pub messages: Vec<Message>,
    /// Calls that the model has made and that have no result yet.
    pub pending_tool_calls: Vec<ToolCall>,
    /// The run's ceilings.
    pub budget: Budget,
    /// What the run has produced.
    pub artifacts: Vec<ArtifactRef>,
    /// The loop's own bookmark.
    pub cursor: i64,
    /// The caller's own data.
    pub meta: Extra,
    /// Fields that this version does not know, kept so that saving loses nothing.
    pub extra: Extra,
    used: Usage,
}

/// Something that a run produced, by reference.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ArtifactRef {
    /// The artifact's id.
    pub id: String,
    /// What sort of thing it is, in the caller's own words.
    pub kind: String,
    /// Where it is kept.
    pub uri: String,
    /// The caller's own data.
    pub meta: Extra,
    /// Fields that this version does not know, kept so that saving loses nothing.
    pub extra: Extra,
}

/// Why a model was not asked, or did not answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StepError {
    /// The step would pass a ceiling of the budget.
    #[error(transparent)]
    Exceeded(#[from] Exceeded),
    /// The provider failed.
    #[error("the model did not answer: {0}")]
    Provider(Failure),
}

impl RunState {
    /// The longest saved run that is read, in bytes.
    pub const MAX_BYTES: usize = 256 << 20;

    /// A run that has not begun.
    pub fn new(run_id: &str, goal: &str, budget: Budget) -> Self {
        let status = "pending".into();
        Self { run_id: run_id.into(), goal: goal.into(), status, budget, ..Self::default() }
    }

    /// What the run has used, over all its pauses.
    pub fn used(&self) -> Usage {
        self.used
    }

    /// Whether the budget has room for a step. No step starts once the time is up.
    pub fn admit(&self, step: Usage) -> Result<(), Exceeded> {
        let elapsed = step.elapsed.max(Duration::from_micros(1));
        self.budget.check(self.used.plus(Usage { elapsed, ..step }))
    }

    /// Counts what has been used, in full, even where it passes a ceiling.
    pub fn record(&mut self, step: Usage) {
        self.used = self.used.plus(step);
    }

    /// Asks the model, if the budget has room for the most that it can use, and queues its calls.
    ///
    /// A call that fails counts as that most, since it may have been billed.
    pub fn ask(
        &mut self,
        model: &mut dyn LlmProvider,
        tools: &[ToolSpec],
    ) -> Result<ModelResponse, StepError> {
        let most = Usage { iterations: 1, ..model.at_most(&self.messages, tools) };
        self.admit(most)?;
        let response = model.complete(&self.messages, tools);
        self.record(response.as_ref().map_or(most, |got| Usage::model(got.tokens, got.cost)));
        let response = response.map_err(StepError::Provider)?;
        self.messages.push((&response).into());
        self.pending_tool_calls.extend_from_slice(&response.tool_calls);
        Ok(response)
    }

    /// Gives the model a call's result, and takes the call off the queue.
    pub fn answer(&mut self, result: &ToolResult) {
        let calls = &mut self.pending_tool_calls;
        if let Some(at) = calls.iter().position(|call| call.id == result.call_id) {
            calls.remove(at);
        }
        self.messages.push(result.into());
    }

    fn read(mut members: Members) -> Result<Self, RunStateError> {
        let mut meta = members.object("meta")?;
        let cursor = members.take("cursor").unwrap_or(0u64.into());
        let whole = cursor.as_number().and_then(crate::Number::to_i64);
        Ok(Self {
            run_id: members.text("run_id")?,
            goal: members.text("goal")?,
            status: members.optional_text("status")?.unwrap_or("pending".into()),
            messages: members.list("messages", Message::read)?,
            pending_tool_calls: members.list("pending_tool_calls", ToolCall::read_pending)?,
            budget: Budget::read(members.object("budget")?)?,
            artifacts: members.list("artifacts", ArtifactRef::read)?,
            cursor: whole.ok_or_else(|| expected("cursor", "a whole number", &cursor))?,
            used: meta.take(USAGE_KEY).map(read_usage).transpose()?.unwrap_or_default(),
            meta: meta.rest(),
            extra: Extra::from_iter(members.rest().into_iter().filter(|(key, _)| {
                !["status", "messages", "pending_tool_calls", "artifacts"].contains(&key.as_str())
            })),
        })
    }
}

fn read_usage(saved: Json) -> Result<Usage, RunStateError> {
    let place = format!("meta.{USAGE_KEY}");
    let error = |problem: &dyn fmt::Display| RunStateError::new(&place, problem);
    match saved.get("v").and_then(Json::as_number).and_then(crate::Number::to_u64) {
        Some(USAGE_FORMAT) => {
            saved.get("used").unwrap_or(&Json::Null).decode().map_err(|e| error(&e))
        }
        Some(newer) if newer > USAGE_FORMAT => Err(error(&format_args!(
            "it is in format {newer}, and this outlay reads format {USAGE_FORMAT}: upgrade outlay"
        ))),
        _ => Err(error(&"this key is where outlay saves what the run has used")),
    }
}

impl FromStr for RunState {
    type Err = RunStateError;

    fn from_str(text: &str) -> Result<Self, RunStateError> {
        if text.len() > Self::MAX_BYTES {
            return Err(RunStateError::new("", format_args!("over {} bytes", Self::MAX_BYTES)));
        }
        let json = text.parse().map_err(|error| RunStateError::new("", error))?;
        Self::read(Members::new(String::new(), json)?)
    }
}

impl fmt::Display for RunState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let used = Json::encode(&self.used).map_err(|_| fmt::Error)?;
        let saved = (USAGE_KEY, Json::object([("used", used), ("v", USAGE_FORMAT.into())]));
        let pending = self.pending_tool_calls.iter().map(ToolCall::as_pending);
        let known = [
            ("run_id", self.run_id.as_str().into()),
            ("goal", self.goal.as_str().into()),
            ("status", self.status.as_str().into()),
            ("messages", Json::array(&self.messages)),
            ("pending_tool_calls", Json::array(pending)),
            ("budget", (&self.budget).into()),
            ("artifacts", Json::array(&self.artifacts)),
            ("cursor", self.cursor.into()),
            ("meta", joined(&self.meta, (self.used != Usage::default()).then_some(saved))),
        ];
        let json = joined(&self.extra, known);
        f.write_str(&serde_json::to_string(&AsRead(&json)).map_err(|_| fmt::Error)?)
    }
}

impl ArtifactRef {
    /// A reference to the artifact at `uri`.
    pub fn new(id: &str, kind: &str, uri: &str) -> Self {
        Self { id: id.into(), kind: kind.into(), uri: uri.into(), ..Self::default() }
    }

    fn read(mut members: Members) -> Result<Self, RunStateError> {
        Ok(Self {
            id: members.text("id")?,
            kind: members.text("kind")?,
            uri: members.text("uri")?,
            meta: members.object("meta")?.rest(),
            extra: members.rest(),
        })
    }
}

impl From<&ArtifactRef> for Json {
    fn from(artifact: &ArtifactRef) -> Self {
        let texts = [("id", &artifact.id), ("kind", &artifact.kind), ("uri", &artifact.uri)];
        let texts = texts.map(|(key, text)| (key, text.as_str().into()));
        let meta = ("meta", Self::Object(artifact.meta.clone()));
        joined(&artifact.extra, texts.into_iter().chain([meta]))
    }
}
