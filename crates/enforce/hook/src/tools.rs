//! What is known of the hosts' own tools.

use crate::event::ToolCall;
use outlay::{Error, Json, Risk};
use outlay_toolcall::{Mapping, Places, Shell};
use std::path::Path;

const READING: [&str; 14] = [
    "Read",
    "Glob",
    "Grep",
    "LS",
    "view_image",
    "read_file",
    "read_many_files",
    "list_directory",
    "glob",
    "grep_search",
    "search_file_content",
    "view",
    "grep",
    "rg",
];
const WRITING: [&str; 9] = [
    "Write",
    "Edit",
    "MultiEdit",
    "NotebookEdit",
    "write_file",
    "replace",
    "create",
    "edit",
    PATCH,
];
const PATCH: &str = "apply_patch";
/// The last words of the names of arguments that hold paths, such as `file_paths` and `scriptPath`.
const PATH_WORDS: [&str; 13] = [
    "path",
    "paths",
    "file",
    "files",
    "filename",
    "filenames",
    "filepath",
    "dir",
    "directory",
    "folder",
    "cwd",
    "workdir",
    "destination",
];
const PATCH_HEADINGS: [&str; 4] = ["Add File:", "Update File:", DELETION, "Move to:"];
const DELETION: &str = "Delete File:";
const MAX_PATH_BYTES: usize = 4096;

impl ToolCall {
    /// The call as rules see it. Codex sends a patch as `command`, although it is no shell line.
    pub(crate) fn normalized(&self) -> Self {
        let mut call = self.clone();
        if let Some(args) = call.input.as_object_mut().filter(|_| self.tool == PATCH)
            && let Some(patch) = args.remove("command").or_else(|| args.remove("input"))
        {
            args.insert("patch".into(), patch);
        }
        call
    }

    /// Any tool's conventional arguments are read, so that one we don't know escapes no rule.
    pub(crate) fn mapping(&self, cwd: Option<&Path>) -> Mapping {
        let (tool, text) = (self.tool.as_str(), |key| self.input.get(key).and_then(Json::as_str));
        let mut mapping = Mapping::default();
        mapping.paths = ["file_path", "notebook_path", "path"]
            .into_iter()
            .filter(|key| text(key).is_some())
            .map(Into::into)
            .collect();
        mapping.targets.extend(text("url").map(|_| ("url".into(), "url".into())));
        mapping.shell = match tool {
            "PowerShell" | "powershell" => Some(Shell::Other("command".into())),
            _ => self.input.get("command").map(|_| Shell::Posix("command".into())),
        };
        if tool == "run_shell_command" {
            mapping.base = text("dir_path").zip(cwd).map(|(folder, cwd)| cwd.join(folder));
        }
        mapping.risk = match tool {
            PATCH
                if patched(text("patch").unwrap_or("")).any(|(heading, _)| heading == DELETION) =>
            {
                Some(Risk::Destructive)
            }
            _ if READING.contains(&tool) => Some(Risk::Read),
            _ if WRITING.contains(&tool) => Some(Risk::Write),
            _ => None,
        };
        mapping
    }
}

/// The paths in a call besides those that its mapping names.
pub(crate) fn paths(tool: &str, args: &Json, places: &Places) -> Result<Vec<String>, Error> {
    let text = |key| args.get(key).and_then(Json::as_str);
    let folder = text("path").or(text("dir_path")).unwrap_or(".");
    let within = |pattern: &str| Path::new(folder).join(pattern).display().to_string();
    let mut found = Vec::new();
    find_named_paths(args, false, &mut found);
    let filters = match tool {
        PATCH => {
            found.extend(patched(text("patch").unwrap_or("")).map(|(_, file)| file.into()));
            let unread = || Error::invalid("the patch names no file");
            return Some(found).filter(|found| !found.is_empty()).ok_or_else(unread);
        }
        // These list names and read no file.
        "Glob" | "glob" => {
            return Ok(
                [found, vec![folder.into()], Vec::from_iter(text("pattern").map(within))].concat()
            );
        }
        "Grep" | "grep" | "rg" | "grep_search" | "search_file_content" | "read_many_files" => {
            ["glob", "include", "include_pattern"].into_iter().filter_map(|key| args.get(key))
        }
        _ => return Ok(found),
    };
    found.push(folder.into());
    for filter in filters
        .flat_map(|it| it.as_array().unwrap_or(std::slice::from_ref(it)))
        .filter_map(Json::as_str)
    {
        found.push(within(filter));
        // Claude Code takes several patterns in one text. One with `!` leaves files out.
        let is_separator = |c: char| c.is_whitespace() || (c == ',' && !filter.contains('{'));
        for pattern in
            filter.split(is_separator).filter(|it| !it.is_empty() && !it.starts_with('!'))
        {
            found.extend(places.searched(folder, pattern)?);
        }
    }
    Ok(found)
}

fn find_named_paths(value: &Json, is_path: bool, found: &mut Vec<String>) {
    match value {
        Json::String(text)
            if is_path
                && !text.is_empty()
                && text.len() <= MAX_PATH_BYTES
                && !text.contains('\n') =>
        {
            found.push(text.clone());
        }
        Json::Array(items) => items.iter().for_each(|item| find_named_paths(item, is_path, found)),
        Json::Object(members) => members
            .iter()
            .for_each(|(key, member)| find_named_paths(member, names_a_path(key), found)),
        _ => {}
    }
}

fn names_a_path(key: &str) -> bool {
    let last_word = key.rsplit(['_', '-']).next().unwrap_or(key);
    let last_hump =
        last_word.rfind(|c: char| c.is_ascii_uppercase()).and_then(|at| last_word.get(at..));
    [Some(last_word), last_hump]
        .into_iter()
        .flatten()
        .any(|word| PATH_WORDS.iter().any(|it| it.eq_ignore_ascii_case(word)))
}

/// Each heading of a patch that names a file, with that file.
fn patched(patch: &str) -> impl Iterator<Item = (&'static str, &str)> {
    let headings = patch.lines().filter_map(|line| line.trim().strip_prefix("*** "));
    headings.filter_map(|line| {
        PATCH_HEADINGS.into_iter().find_map(|it| Some((it, line.strip_prefix(it)?.trim())))
    })
}
