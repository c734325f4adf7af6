//! Writes the hook into a host's settings, and takes it out. All else in them stays, comments too.

use crate::Host;
use jsonc_parser::cst::{CstArray, CstInputValue as Value, CstNode, CstRootNode};
use outlay::Error;
use std::{
    path::{Path, PathBuf},
    time::Duration,
};

/// Ends each command that we write, as a shell's comment, so that we know it again.
const MARK: &str = "# outlay";
/// How much longer than a review's wait the host is told to wait for the hook.
const MARGIN: Duration = Duration::from_secs(60);
const MAX_BYTES: usize = 8 << 20;

/// Where a host's settings are, and what goes into them.
pub(crate) struct Layout {
    /// A variable that moves the user's settings, and the file's path from there.
    pub(crate) home_variable: (&'static str, &'static str),
    /// From the home folder, and from a project's.
    pub(crate) user_file: &'static str,
    pub(crate) project_file: &'static str,
    /// The events that wait for a decision, and those that tell what became of a call.
    pub(crate) deciding: &'static [&'static str],
    pub(crate) later: &'static [&'static str],
    pub(crate) shape: Shape,
    /// Whether the host asks its user, so that no review waits in our inbox.
    pub(crate) asks: bool,
    /// What is left for the user to do.
    pub(crate) advice: &'static str,
}

/// How an event lists its hooks.
pub(crate) enum Shape {
    /// In groups, each with a list of its own.
    Grouped { timeout_units_a_second: u64, can_block_on_failure: bool },
    /// Each by itself.
    Flat,
}

impl Host {
    /// The file that its hooks go in: a project's, or else the user's.
    pub fn settings_file(self, project: Option<&Path>) -> Option<PathBuf> {
        let Layout { home_variable: (variable, below), user_file, project_file, .. } =
            self.0.layout();
        let moved = || {
            std::env::var_os(variable)
                .filter(|it| !it.is_empty())
                .map(|it| Path::new(&it).join(below))
        };
        (project.map(|folder| folder.join(project_file)))
            .or_else(moved)
            .or_else(|| Some(std::env::home_dir()?.join(user_file)))
    }

    /// Whether it asks its user about a call that needs a person.
    pub fn asks(self) -> bool {
        self.0.layout().asks
    }

    /// What is left for the user to do once the hook is installed.
    pub fn advice(self) -> &'static str {
        self.0.layout().advice
    }

    /// The settings with `command` as the hook, in the place of any earlier one of ours. `wait` is
    /// the longest that it waits for a review.
    pub fn installed(self, settings: &str, command: &str, wait: Duration) -> Result<String, Error> {
        let layout = self.0.layout();
        let root = parse(&uninstalled(settings)?)?;
        let wrong =
            |what: &str| Error::invalid(format!("{what} has another form than the host reads"));
        let top = root.object_value_or_create().ok_or_else(|| wrong("the file"))?;
        if matches!(layout.shape, Shape::Flat) && top.get("version").is_none() {
            top.append("version", Value::Number("1".into()));
        }
        let hooks = top.object_value_or_create("hooks").ok_or_else(|| wrong("`hooks`"))?;
        // The call must be blocked even when our program is gone.
        let fallback = match self.denial_after_failure("its hook could not be run") {
            Some(denial) => format!("echo '{denial}'"),
            None => "exit 2".into(),
        };
        let deciding = layout
            .deciding
            .iter()
            .map(|event| (event, Some(wait + MARGIN), format!("{command} || {fallback}")));
        // After a later event, the exit code 2 would keep the agent from stopping, or hide a result.
        let later = layout.later.iter().map(|event| (event, None, format!("{command} || exit 1")));
        for (event, timeout, line) in deciding.chain(later) {
            let listed = hooks
                .array_value_or_create(event)
                .ok_or_else(|| wrong(&format!("`hooks.{event}`")))?;
            listed.append(layout.shape.entry(format!("{line} {MARK}"), timeout));
        }
        Ok(root.to_string())
    }
}

impl Shape {
    /// Only a hook that decides has a `timeout`.
    fn entry(&self, line: String, timeout: Option<Duration>) -> Value {
        let text = |key: &str, text: &str| (key.to_owned(), Value::String(text.into()));
        let time = |key: &str, units: u64| {
            timeout.map(|it| (key.to_owned(), Value::Number((it.as_secs() * units).to_string())))
        };
        let mut hook = vec![text("type", "command")];
        match *self {
            Self::Flat => {
                hook.extend([text("bash", &line)].into_iter().chain(time("timeoutSec", 1)));
                Value::Object(hook)
            }
            Self::Grouped { timeout_units_a_second, can_block_on_failure } => {
                hook.extend(
                    [text("command", &line)]
                        .into_iter()
                        .chain(time("timeout", timeout_units_a_second)),
                );
                hook.extend(
                    (can_block_on_failure && timeout.is_some()).then(|| text("onFailure", "block")),
                );
                Value::Object(vec![("hooks".into(), Value::Array(vec![Value::Object(hook)]))])
            }
        }
    }
}

/// The settings without our hooks, and without the lists that only they were in.
pub fn uninstalled(settings: &str) -> Result<String, Error> {
    let root = parse(settings)?;
    let Some(section) = root.object_value().and_then(|top| top.get("hooks")) else {
        return Ok(root.to_string());
    };
    let events = section.object_value().map(|hooks| hooks.properties()).unwrap_or_default();
    let mut left = events.len();
    for event in &events {
        if event.array_value().is_some_and(|listed| is_emptied(&listed)) {
            event.clone().remove();
            left -= 1;
        }
    }
    if left == 0 && !events.is_empty() {
        section.remove();
    }
    Ok(root.to_string())
}

/// Removes our hooks from a list, and says whether they were all that it had.
fn is_emptied(listed: &CstArray) -> bool {
    let is_emptied_group = |item: &CstNode| {
        item.as_object()
            .and_then(|group| group.array_value("hooks"))
            .is_some_and(|hooks| is_emptied(&hooks))
    };
    let items = listed.elements();
    let had_any = !items.is_empty();
    items
        .into_iter()
        .filter(|item| is_ours(item) || is_emptied_group(item))
        .for_each(CstNode::remove);
    had_any && listed.elements().is_empty()
}

/// One that was written by hand counts too, since with both each call would be counted twice.
fn is_ours(hook: &CstNode) -> bool {
    let line = |key| hook.as_object()?.get(key)?.value()?.as_string_lit()?.decoded_value().ok();
    let runs_us = |line: &str| {
        line.split_once(" hook")
            .is_some_and(|(program, _)| program.rsplit('/').next() == Some("outlay"))
    };
    line("command")
        .or_else(|| line("bash"))
        .is_some_and(|line| line.ends_with(MARK) || runs_us(&line))
}

fn parse(settings: &str) -> Result<CstRootNode, Error> {
    if settings.len() > MAX_BYTES {
        return Err(Error::invalid("settings are at most 8 MiB"));
    }
    CstRootNode::parse(outlay::types::unmarked(settings), &Default::default())
        .map_err(Error::invalid)
}
