//! Writes the converted policy as YAML that a person can go on editing.

use crate::Result;
use outlay::config::Document;
use outlay::{Error, Json};

const HEADER: &str = "\
# Converted by `outlay import tesoro`. After a change, run `outlay check`.
# Rolling windows are a millisecond longer, because tesoro's include their first instant.
";
/// Keys are written in this order, and any other after them.
const ORDER: &str = "version name id priority when then reason payments limit count window per \
    match hard earned envelopes sanctions trust risk roi eiap rules default";

pub(crate) fn write(policy: &Json) -> Result<String> {
    let text = format!("{HEADER}{}\n", block(policy, 0).trim_start());
    match Document::parse("policy.yaml", &text).map_err(Error::invalid)?.json() == policy {
        true => Ok(text),
        false => Err(Error::invalid("the pack has text that cannot be written back as YAML")),
    }
}

/// The lines of a mapping. Each begins with a line break.
fn block(mapping: &Json, indent: usize) -> String {
    let line = |(key, value): (&String, &Json)| {
        let inner = indent + 2;
        let value = match value {
            Json::Array(items) if key == "rules" && !items.is_empty() => {
                let item =
                    |item| format!("\n{:inner$}- {}", "", block(item, inner + 2).trim_start());
                items.iter().map(item).collect()
            }
            Json::Array(items) if indent > 0 && items.iter().any(|it| it.as_object().is_some()) => {
                items.iter().map(|item| format!("\n{:inner$}- {}", "", flow(item))).collect()
            }
            Json::Object(members) if indent == 0 && !members.is_empty() => block(value, inner),
            _ => format!(" {}", flow(value)),
        };
        format!("\n{:indent$}{}:{value}", "", scalar(key))
    };
    in_order(mapping).into_iter().map(line).collect()
}

fn flow(value: &Json) -> String {
    match value {
        Json::String(text) => scalar(text),
        Json::Array(items) => {
            format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", "))
        }
        Json::Object(_) => {
            let member = |(key, value): (&String, _)| format!("{}: {}", scalar(key), flow(value));
            format!(
                "{{{}}}",
                in_order(value).into_iter().map(member).collect::<Vec<_>>().join(", ")
            )
        }
        _ => value.to_string(),
    }
}

fn in_order(mapping: &Json) -> Vec<(&String, &Json)> {
    let mut members: Vec<_> = mapping.as_object().into_iter().flatten().collect();
    members.sort_by_key(|(key, _)| {
        ORDER.split_whitespace().position(|known| known == *key).unwrap_or(usize::MAX)
    });
    members
}

fn scalar(text: &str) -> String {
    let is_word = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-.+/".contains(c))
        && !["true", "false", "null"].iter().any(|word| text.eq_ignore_ascii_case(word));
    let escape = |c: char| match c {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' => {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.into(),
    };
    if is_word { text.into() } else { Json::from(text).to_string().chars().map(escape).collect() }
}
