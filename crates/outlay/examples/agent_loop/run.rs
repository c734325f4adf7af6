//! The loop. It knows the vocabulary alone, and nothing of this model, these tools or the ledger.

use outlay::types::agent::{
    Capability, Directive, Effect, Failure, LlmProvider, Middleware, Policy, RunEvent, RunState,
    StepError, ToolCall, ToolResult, Usage,
};
use outlay::types::{Digest, Domain, Duration, Risk};
use std::time::Instant;

pub(crate) struct Agent<'a> {
    pub(crate) model: &'a mut dyn LlmProvider,
    pub(crate) capability: &'a dyn Capability,
    pub(crate) policy: &'a dyn Policy,
    pub(crate) middleware: &'a mut dyn Middleware,
}

/// The same call has the same id after a pause or a crash, and a rewritten call has a new one.
pub(crate) fn proposal_id(run: &str, call: &ToolCall) -> String {
    let arguments = Digest::of_json(Domain::new("example/arguments/v1"), &call.arguments);
    format!("{run}/{}/{arguments:.8}", call.id)
}

impl Agent<'_> {
    /// Takes one step, and says whether the run goes on.
    pub(crate) fn step(&mut self, state: &mut RunState) -> Result<bool, Failure> {
        if matches!(state.status.as_str(), "done" | "failed") {
            return Ok(false);
        }
        let began = Instant::now();
        let status = match state.pending_tool_calls.first().cloned() {
            Some(call) => self.carry_out(state, &call)?,
            None => self.ask(state)?,
        };
        state.record(Usage::time(Duration::from_micros(began.elapsed().as_micros().try_into()?)));
        state.status = status.into();
        Ok(status == "running")
    }

    fn ask(&mut self, state: &mut RunState) -> Result<&'static str, Failure> {
        let specs: Vec<_> =
            self.capability.tools().iter().map(|tool| tool.spec().clone()).collect();
        let response = match state.ask(self.model, &specs) {
            Err(StepError::Exceeded(over)) => return Ok(give_up(state, over)),
            response => response?,
        };
        self.middleware.on_event(&RunEvent::Responded(&response));
        Ok(if response.is_final_answer() { "done" } else { "running" })
    }

    fn carry_out(
        &mut self,
        state: &mut RunState,
        call: &ToolCall,
    ) -> Result<&'static str, Failure> {
        let tools = self.capability.tools();
        let tool =
            tools.iter().find(|tool| tool.spec().name == call.name).ok_or("no such tool".into());
        let (tool, action) = match tool.and_then(|tool| Ok((tool, self.capability.describe(call)?)))
        {
            Ok(described) => described,
            Err::<_, Failure>(error) => {
                return Ok(self.answer(state, &ToolResult::failed(call, error)));
            }
        };
        // The run's budget comes first, so that the ledger holds nothing for a call that won't run.
        let changes = action.risk != Some(Risk::Read);
        let usage = if changes {
            Usage::effect(action.amount.unwrap_or_default())
        } else {
            Usage::default()
        };
        if let Err(over) = state.admit(usage) {
            return Ok(give_up(state, over));
        }
        let id = proposal_id(&state.run_id, call);
        let directive = self.policy.decide(&id, &action)?;
        self.middleware.on_event(&RunEvent::Decided {
            id: &id,
            action: &action,
            directive: &directive,
        });
        let result = match directive {
            Directive::Confirm { .. } => return Ok("paused"),
            Directive::Deny { reason } => ToolResult::failed(call, reason),
            // Two rules could undo each other's edits for ever, so a call is rewritten only once.
            Directive::Rewrite { reason, .. } if state.cursor > 0 => {
                ToolResult::failed(call, reason)
            }
            Directive::Rewrite { edits, .. } => {
                state.pending_tool_calls.splice(..1, [call.rewritten(&edits)?]);
                state.cursor += 1;
                return Ok("running");
            }
            Directive::Allow => {
                state.record(usage);
                tool.call(call)
            }
        };
        if changes && result.is_ok() {
            self.middleware.on_event(&RunEvent::Effected(&Effect::new(action, &result.content)));
        }
        Ok(self.answer(state, &result))
    }

    fn answer(&mut self, state: &mut RunState, result: &ToolResult) -> &'static str {
        self.middleware.on_event(&RunEvent::Answered(result));
        state.answer(result);
        state.cursor = 0;
        "running"
    }
}

fn give_up(state: &mut RunState, why: impl ToString) -> &'static str {
    state.meta.insert("stopped".into(), why.to_string().into());
    "failed"
}
