//! Spells an action's arguments for a person: one value to a line, and a script's lines as they are.

use outlay::Json;

/// Anything deeper stays on one line, or indenting could make arguments a hundred times as long.
const MAX_DEPTH: usize = 10;
/// Begins each line of a text, so that no text can pass for another argument.
const QUOTED: &str = "│ ";

pub(crate) fn spell(arguments: &Json) -> String {
    let mut lines = Vec::new();
    match arguments {
        Json::Object(members) if !members.is_empty() => write_members(arguments, 0, &mut lines),
        _ => lines.push(arguments.to_string()),
    }
    lines.join("\n")
}

fn write_members(value: &Json, depth: usize, lines: &mut Vec<String>) {
    match value {
        Json::Array(items) => items.iter().for_each(|item| write("-", item, depth, lines)),
        Json::Object(members) => {
            for (name, member) in members {
                let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_';
                let label = match !name.is_empty() && name.chars().all(is_plain) {
                    true => format!("{name}:"),
                    false => format!("{}:", Json::from(name.as_str())),
                };
                write(&label, member, depth, lines);
            }
        }
        _ => {}
    }
}

fn write(label: &str, value: &Json, depth: usize, lines: &mut Vec<String>) {
    let indent = "  ".repeat(depth);
    let has_members = match value {
        Json::Array(items) => !items.is_empty(),
        Json::Object(members) => !members.is_empty(),
        _ => false,
    };
    match value {
        Json::String(text) if text.contains('\n') => {
            lines.push(format!("{indent}{label}"));
            lines.extend(text.split('\n').map(|line| format!("{indent}  {QUOTED}{line}")));
        }
        _ if has_members && depth < MAX_DEPTH => {
            lines.push(format!("{indent}{label}"));
            write_members(value, depth + 1, lines);
        }
        _ => lines.push(format!("{indent}{label} {value}")),
    }
}
