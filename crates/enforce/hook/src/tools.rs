//! What is known of a coding agent's own tools.

use crate::Event;
use outlay::{Json, Risk};
use outlay_toolcall::{Mapping, Shell};
use std::path::Path;

const PATHS: [&str; 3] = ["file_path", "notebook_path", "path"];

/// Any tool's conventional arguments are read, so that one we don't know escapes no rule.
pub(crate) fn mapping(event: &Event) -> Mapping {
    let is_text = |key: &&str| event.input.get(key).is_some_and(|value| value.as_str().is_some());
    let mut mapping = Mapping::default();
    mapping.paths = PATHS.into_iter().filter(is_text).map(Into::into).collect();
    mapping.targets.extend(is_text(&"url").then(|| ("url".into(), "url".into())));
    mapping.shell = match event.tool.as_str() {
        "PowerShell" => Some(Shell::Other("command".into())),
        _ => event.input.get("command").map(|_| Shell::Posix("command".into())),
    };
    mapping.risk = match event.tool.as_str() {
        "Read" | "Glob" | "Grep" | "LS" => Some(Risk::Read),
        "Write" | "Edit" | "MultiEdit" | "NotebookEdit" => Some(Risk::Write),
        _ => None,
    };
    mapping
}

/// What a search covers beyond its `path`: the working folder without one, and its file pattern.
pub(crate) fn searched(tool: &str, args: &Json) -> Vec<String> {
    let text = |key| args.get(key).and_then(Json::as_str);
    let pattern = match tool {
        "Glob" => text("pattern"),
        "Grep" => text("glob"),
        _ => return Vec::new(),
    };
    let folder = text("path").unwrap_or(".");
    let within = pattern.map(|pattern| Path::new(folder).join(pattern).display().to_string());
    [folder.into()].into_iter().chain(within).collect()
}
