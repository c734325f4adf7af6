//! Running one command behind the execution boundary.

use super::request::RequestFlags;
use crate::backend::Backend;
use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use crate::output::{self, Tone, plain, shell_word};
use crate::show;
use clap::{Args, ValueEnum};
use outlay::boundary::adapters::{OnFailure, Process};
use outlay::boundary::{Boundary, Delivery, EffectState, Observation, Scope, Status};
use outlay::gate::{Gate, fresh_id};
use outlay::types::Duration;
use outlay::{ActionOutcome, Json, Outcome, Request, State, Verdict};
use std::sync::{Arc, atomic::AtomicUsize};

const EXAMPLES: &str = "\
Examples:
  outlay exec --amount 0.40 --counterparty acme -- ./fetch-report.sh 2026-03
  outlay exec --id deploy-41 --tool deploy --risk destructive --wait -- make deploy

No shell reads the command. With --id it runs at most once, however often it is sent.

It exits with the command's own status, or else: 2 if the command may not run or has run before,
124 if a limit stopped it, 127 if it could not start, and 128 + N if signal N ended it.";

const STOPPED_BY_LIMIT: Exit = Exit(124);
const COULD_NOT_START: Exit = Exit(127);

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Exec {
    /// If a person must answer, block until they have or time has run out; or for at most this long
    #[arg(long, value_name = "LENGTH", num_args = 0..=1, conflicts_with = "dry_run")]
    wait: Option<Option<Duration>>,
    /// Stop the command after this long, or sooner if the policy says so
    #[arg(long, value_name = "LENGTH")]
    timeout: Option<Duration>,
    /// What becomes of the hold when the command exits with a status other than 0
    #[arg(long, value_name = "WHAT", default_value = "void", ignore_case = true)]
    on_failure: Failed,
    /// Decide, but record nothing and run nothing
    #[arg(long, alias = "dry_run")]
    dry_run: bool,
    /// The program and its arguments
    #[arg(last = true, required = true, value_name = "COMMAND")]
    argv: Vec<String>,
    #[command(flatten)]
    request: RequestFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Failed {
    /// It spent nothing
    Void,
    /// It costs the same as a success
    Settle,
    /// Keep the hold until `outlay reconcile`
    Hold,
}

impl Exec {
    pub(crate) fn run(self, context: &Context) -> Ended {
        let mut request = Request::try_from(self.request)?;
        if request.args.is_some() {
            return Err(Failure::invalid("--args: the arguments of exec are the command itself"));
        }
        let named = request.id.is_some();
        // Without `--id`, running a command twice is two actions.
        let id = request.id.clone().map_or_else(|| fresh_id("x"), Ok)?;
        request = request.id(&id).args(Json::object([("argv", Json::array(self.argv))]));
        request.dry_run = self.dry_run;

        let signal = Arc::new(AtomicUsize::new(0));
        let mut process = Process::new(request.tool.as_deref().unwrap_or("exec"))
            .on_failure(self.on_failure.into())
            .forwarding(signal.clone());
        if let Some(timeout) = self.timeout {
            process = process.timeout(timeout.into());
        }
        if context.global.json {
            process = process.stdout_to_stderr();
        }
        let backend = context.backend()?;
        process = backend.secret_variable().into_iter().fold(process, Process::hiding);
        // The agent is part of the operation, so it is too late for the server to fill it in.
        if let (Backend::Server(client), None) = (&backend, &request.agent) {
            request.agent = Some(client.whoami()?.name.into());
        }
        let gate = backend.gate();
        let boundary = boundary(gate.clone());
        let mut is_new = false;
        if let Some(patience) = self.wait {
            let asked = gate.ask(boundary.prepare(&process, request.clone())?.request().clone())?;
            is_new = !asked.repeat;
            if asked.is_pending() {
                output::note(&format!("waiting for a person: {}", show::how_to_answer(&asked)));
                gate.wait(asked, patience.map(Into::into))?;
            }
        }
        catch_signals(&signal);
        let mut delivery = boundary.deliver(&process, request)?;
        delivery.outcome.repeat &= !is_new;
        // Nobody will send again an action that has neither their id nor their approval.
        let abandoned = !named && delivery.outcome.verdict == Verdict::Approve;
        if abandoned && matches!(delivery.status, Status::Stopped(_)) {
            match gate.withdraw(&id) {
                Ok(voided) => delivery.outcome = voided,
                Err(kept) => {
                    delivery.outcome.warnings.push(format!("its hold stays: {}", kept.error))
                }
            }
        }
        report(context, &delivery)?;
        Ok(match &delivery.status {
            Status::Dispatched(seen) => exit_of(seen),
            _ => Exit::MAY_NOT_PROCEED,
        })
    }
}

/// The command line acts for whoever owns the state directory.
pub(crate) fn boundary(gate: Gate) -> Boundary {
    Boundary::behind(gate, Scope::new("local", "exec"))
}

/// An outcome's JSON, with those of these members that are not null.
pub(crate) fn with_members<const N: usize>(
    outcome: &ActionOutcome,
    more: [(&str, Json); N],
) -> Result<Json, Failure> {
    let mut json = Json::encode(outcome).map_err(Failure::invalid)?;
    if let Json::Object(members) = &mut json {
        let more = more.into_iter().filter(|(_, value)| !value.is_null());
        members.extend(more.map(|(key, value)| (key.into(), value)));
    }
    Ok(json)
}

/// Passes them on to the command instead of dying, so that its end is recorded.
fn catch_signals(signal: &Arc<AtomicUsize>) {
    #[cfg(unix)]
    for number in [signal_hook::consts::SIGINT, signal_hook::consts::SIGTERM] {
        let _ = signal_hook::flag::register_usize(number, signal.clone(), number as usize);
    }
    #[cfg(not(unix))]
    let _ = signal;
}

fn exit_of(seen: &Observation) -> Exit {
    let member = |key| seen.receipt.as_ref()?.get(key);
    let byte = |key| u8::try_from(member(key)?.as_number()?.to_u64()?).ok();
    match (member("stopped").and_then(Json::as_str), byte("exit_code"), byte("signal")) {
        (Some("timeout" | "size"), ..) => STOPPED_BY_LIMIT,
        (_, Some(code), _) => Exit(code),
        (_, _, Some(signal)) => Exit(signal.saturating_add(128)),
        _ if seen.receipt.is_none() && seen.state == EffectState::Absent => COULD_NOT_START,
        _ => Exit::INVALID,
    }
}

/// Standard output is the command's, unless JSON was asked for.
fn report(context: &Context, delivery: &Delivery) -> Result<(), Failure> {
    let (status, detail, receipt) = match &delivery.status {
        Status::Dispatched(seen) => ("dispatched", seen.detail.as_deref(), seen.receipt.clone()),
        Status::Duplicate => ("duplicate", Some("it has been run before"), None),
        Status::Pending => ("pending", Some("it waits for a person"), None),
        Status::Stopped(why) => ("stopped", Some(why.as_str()), None),
        Status::Refused(why) => ("refused", Some(why.as_str()), None),
        _ => ("refused", None, None),
    };
    let outcome = &delivery.outcome;
    if context.global.json {
        let more =
            [("delivery", status.into()), ("detail", detail.into()), ("receipt", receipt.into())];
        return output::print(&with_members(outcome, more)?.to_string());
    }
    let (id, detail) = (shell_word(&outcome.id), plain(detail.unwrap_or_default()));
    let state = outcome.state.map(|state| format!("; {id} is {state}")).unwrap_or_default();
    let line = match &delivery.status {
        Status::Dispatched(_) if outcome.warnings.is_empty() && delivery.is_applied() => {
            return Ok(());
        }
        Status::Pending | Status::Refused(_)
            if outcome.attempt.is_none() && outcome.state != Some(State::Voided) =>
        {
            output::note(&show::outcome("authorize", &Outcome::Action(Box::new(outcome.clone()))));
            if delivery.status != Status::Pending {
                return Ok(());
            }
            format!("not run; once it is approved, send the same command with --id {id}")
        }
        Status::Dispatched(_) if detail.is_empty() => format!("the command ran{state}"),
        Status::Dispatched(_) => format!("{detail}{state}"),
        _ => format!("not run: {detail}{state}"),
    };
    let next = match outcome.state {
        _ if show::has_open_attempt(outcome) => format!(" until `outlay reconcile {id}`"),
        Some(State::Held)
            if outcome.claimed && matches!(delivery.status, Status::Dispatched(_)) =>
        {
            " until it is settled or voided".into()
        }
        _ => String::new(),
    };
    for line in [line + &next].into_iter().chain(outcome.warnings.iter().map(|text| plain(text))) {
        output::note(&format!("{} {line}", Tone::Strong.on_stderr("outlay:")));
    }
    Ok(())
}

impl From<Failed> for OnFailure {
    fn from(failed: Failed) -> Self {
        match failed {
            Failed::Void => Self::Void,
            Failed::Settle => Self::Settle,
            Failed::Hold => Self::Hold,
        }
    }
}
