//! Runs one exact argument list, with no shell.

mod watch;

use super::only_args;
use crate::{
    Adapter, Dispatch, Limit, Limits, Operation,
    operation::{arg, set_arg},
};
use outlay_core_types::{Json, Request, agent::Failure};
use outlay_ledger::effects::Observation;
use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, atomic::AtomicUsize},
    time::Duration,
};
use watch::{Ended, Watch};

/// Runs `args.argv` in `args.cwd` (default: here), with this process's environment and streams.
///
/// It adds `args.program`, the file that will run, and `args.command`, the lines that rules match.
/// The receipt has `exit_code` or `signal`, and `stopped` when a limit or a signal ended the run.
#[derive(Clone, Debug)]
pub struct Process {
    tool: String,
    on_failure: OnFailure,
    timeout: Option<Duration>,
    stdout_to_stderr: bool,
    signal: Arc<AtomicUsize>,
    hidden: Vec<String>,
}

/// What it means when a command exits with a status other than 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnFailure {
    /// It did nothing, and its hold is freed.
    #[default]
    Void,
    /// It costs the same as a success.
    Settle,
    /// Nobody knows, and the hold stays until an operator says.
    Hold,
}

impl Process {
    /// The name of this adapter in an operation's record.
    pub const KIND: &'static str = "process";

    /// An adapter that runs commands as this tool.
    pub fn new(tool: &str) -> Self {
        Self {
            tool: tool.into(),
            on_failure: OnFailure::default(),
            timeout: None,
            stdout_to_stderr: false,
            signal: Arc::default(),
            hidden: Vec::new(),
        }
    }

    /// Says what becomes of the hold when the command fails.
    #[must_use]
    pub fn on_failure(self, on_failure: OnFailure) -> Self {
        Self { on_failure, ..self }
    }

    /// A time-out of the caller's own. The shorter of this and the policy's holds.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Keeps standard output free for the caller.
    #[must_use]
    pub fn stdout_to_stderr(self) -> Self {
        Self { stdout_to_stderr: true, ..self }
    }

    /// A signal's number, once stored here by the caller's handler, is passed on to the command.
    #[must_use]
    pub fn forwarding(self, signal: Arc<AtomicUsize>) -> Self {
        Self { signal, ..self }
    }

    /// Keeps an environment variable, such as a token, from the command.
    #[must_use]
    pub fn hiding(mut self, variable: &str) -> Self {
        self.hidden.push(variable.into());
        self
    }

    fn observation(&self, ended: &Ended) -> Observation {
        let code = ended.status.code();
        let observation = match (ended.stopped, code, self.on_failure) {
            (Some(cause), ..) => Observation::unknown(format!("the command was stopped: {cause}")),
            (None, None, _) => {
                Observation::unknown(format!("the command ended by {}", ended.status))
            }
            (None, Some(0), _) => Observation::applied(),
            (None, Some(code), on_failure) => {
                let detail = format!("the command exited with status {code}");
                match on_failure {
                    OnFailure::Void => Observation::absent(detail),
                    OnFailure::Settle => Observation::applied().detail(detail),
                    OnFailure::Hold => Observation::unknown(detail),
                }
            }
        };
        let receipt = [
            ("exit_code", Json::from(code.map(i64::from))),
            ("signal", ended.signal().map(i64::from).into()),
            ("stopped", ended.stopped.into()),
        ];
        observation.receipt(Json::object(receipt.into_iter().filter(|(_, v)| !v.is_null())))
    }
}

impl Adapter for Process {
    fn kind(&self) -> &str {
        Self::KIND
    }

    fn tool(&self) -> &str {
        &self.tool
    }

    fn destination(&self) -> Json {
        Json::Null
    }

    fn describe(&self, mut request: Request) -> Result<Request, Failure> {
        only_args(&request, &["argv", "cwd"])?;
        let argv = argv(&request).ok_or("args.argv is a list of text, with the program first")?;
        let cwd = match arg(&request, "cwd") {
            Some(cwd) => cwd.as_str().ok_or("args.cwd is text")?,
            None => ".",
        };
        let cwd =
            Path::new(cwd).canonicalize().map_err(|e| format!("cannot run in {cwd:?}: {e}"))?;
        let name = argv.first().copied().unwrap_or_default();
        let program = find_program(name, &cwd).as_deref().map(text).transpose()?;
        let words: Vec<String> = argv.into_iter().map(Into::into).collect();
        set_arg(&mut request, "command", Json::array(outlay_toolcall::commands_of(&words)?));
        set_arg(&mut request, "cwd", text(&cwd)?);
        set_arg(&mut request, "program", program.unwrap_or_default());
        Ok(request)
    }

    /// The size is that of the command's output. Only Unix can stop a command's children with it.
    fn accept(&self, _: &Operation, limits: &Limits) -> Result<(), Failure> {
        limits.only(if cfg!(unix) { &[Limit::Size, Limit::Time] } else { &[] })
    }

    fn dispatch(&self, dispatch: Dispatch<'_>) -> Observation {
        let request = dispatch.operation().request();
        let argv = argv(request).unwrap_or_default();
        let (name, arguments) = argv.split_first().unwrap_or((&"", &[]));
        let text = |key| arg(request, key).and_then(Json::as_str);
        let not_started = |cause: &dyn std::fmt::Display| {
            Observation::absent(format!("cannot run {name:?}: {cause}"))
        };
        let (Some(program), Some(cwd)) = (text("program"), text("cwd")) else {
            return not_started(&"there is no such program");
        };
        let mut command = Command::new(program);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::arg0(&mut command, name);
        command.args(arguments).current_dir(cwd);
        for variable in &self.hidden {
            command.env_remove(variable);
        }
        command.env("OUTLAY_ACTION_ID", dispatch.operation().id());
        command.env("OUTLAY_EFFECT", dispatch.effect().to_string());
        let watch = Watch {
            timeout: dispatch.limits().timeout.into_iter().chain(self.timeout).min(),
            max_bytes: dispatch.limits().max_bytes,
            stdout_to_stderr: self.stdout_to_stderr,
            signal: &self.signal,
        };
        match watch.spawn(command).map(|child| watch.wait(child)) {
            Err(cause) => not_started(&cause),
            Ok(Err(cause)) => Observation::unknown(format!("lost sight of the command: {cause}")),
            Ok(Ok(ended)) => self.observation(&ended),
        }
    }

    fn observe(&self, _: &crate::Inquiry<'_>) -> Observation {
        Observation::unknown("a process leaves no destination to ask")
    }
}

fn argv(request: &Request) -> Option<Vec<&str>> {
    let argv = arg(request, "argv")?.as_array().filter(|argv| !argv.is_empty())?;
    argv.iter().map(Json::as_str).collect()
}

fn text(path: &Path) -> Result<Json, Failure> {
    Ok(path.to_str().ok_or_else(|| format!("the path {path:?} is not UTF-8"))?.into())
}

/// Found before the decision, so that another `PATH` cannot put another file under an approval.
fn find_program(name: &str, cwd: &Path) -> Option<PathBuf> {
    let plain = |path: PathBuf| path.components().collect::<PathBuf>();
    if name.contains(std::path::is_separator) {
        return Some(plain(cwd.join(name)));
    }
    let names = [name.to_owned(), format!("{name}{}", env::consts::EXE_SUFFIX)];
    env::split_paths(&env::var_os("PATH")?)
        .flat_map(|folder| names.clone().map(|name| plain(cwd.join(&folder).join(name))))
        .find(|path| is_executable(path))
}

fn is_executable(path: &Path) -> bool {
    #[cfg(unix)]
    let permitted = rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok();
    #[cfg(not(unix))]
    let permitted = true;
    permitted && path.is_file()
}
