//! Finds values that will not match what they were meant to, and spells them so that they do.

use super::Doubt;
use outlay_core_types::{Json, Setting};

const COMMAND: &str = "args.command";
/// What begins a path that only a shell could resolve.
const SHELL_ROOTS: [&str; 6] = ["./", "../", "~/", "$HOME/", "${HOME}/", "$PWD/"];
const WEB_ENDINGS: [&str; 9] =
    [".com", ".org", ".net", ".io", ".ai", ".dev", ".gov", ".example", ".internal"];

const WILDCARD: &str = "* is a wildcard only under `matches`, so this matches only a real *";
const RELATIVE: &str = "a relative path does not match the full paths that tools send";
const REGEX: &str = "a pattern is no regular expression: only * and ** are special";
const CHOICE: &str = "a value has no alternatives, so this matches only these very characters";

/// Why a value is doubted, and the patterns that match what was meant.
struct Respelling {
    why: &'static str,
    patterns: Vec<String>,
}

/// A doubt about a value under a comparator in a rule.
pub(super) fn in_rule(fact: &str, comparator: &str, value: &Setting<'_>) -> Option<Doubt> {
    let text = value.json().as_str()?;
    if let Some(doubt) = of_permission(fact, text, value) {
        return Some(doubt);
    }
    let Respelling { why, patterns } = match comparator {
        "matches" => respell(fact, text),
        "eq" | "ne" | "in" | "not_in" => respell(fact, text)
            .or_else(|| is_wildcard(fact, text).then(|| Respelling::one(WILDCARD, text))),
        "contains" if is_wildcard(fact, text) => {
            Some(Respelling::one(WILDCARD, &format!("**{}**", text.trim_matches('*'))))
        }
        _ => None,
    }?;
    let test = |pattern: &String| format!("{fact}: {{matches: {}}}", quoted(pattern));
    let spelling = match patterns.as_slice() {
        [pattern] => test(pattern),
        _ if patterns.iter().any(|pattern| pattern.contains('*')) => {
            format!("any: [{{{}}}]", Vec::from_iter(patterns.iter().map(test)).join("}, {"))
        }
        _ => format!("{fact}: {{in: {}}}", listed(&patterns)),
    };
    let advice = match comparator {
        "ne" | "not_in" => format!("write `not: {{{spelling}}}`"),
        _ => format!("write `{spelling}`"),
    };
    Some(Doubt { at: value.error(why), advice })
}

/// A doubt about a pattern in a `match`.
pub(super) fn in_match(field: &str, value: &Setting<'_>) -> Option<Doubt> {
    let Respelling { why, patterns } = respell(field, value.json().as_str()?)?;
    Some(Doubt { at: value.error(why), advice: format!("write `{field}: {}`", listed(&patterns)) })
}

/// `Bash(git push:*)`, as a coding agent's own settings name a tool with its argument.
fn of_permission(fact: &str, text: &str, value: &Setting<'_>) -> Option<Doubt> {
    let (tool, inside) = text.strip_suffix(')').filter(|_| fact == "tool")?.split_once('(')?;
    if tool.is_empty() || !tool.chars().all(char::is_alphanumeric) {
        return None;
    }
    let (fact, inside) = match (tool, inside.strip_prefix("domain:")) {
        ("Bash", _) => (COMMAND, inside.into()),
        (_, Some(domain)) => ("resource", format!("https://{domain}/**")),
        _ => ("resource", inside.into()),
    };
    let respelt = respell(fact, &inside).and_then(|found| found.patterns.into_iter().next());
    let pattern = quoted(&respelt.unwrap_or(inside));
    Some(Doubt {
        at: value.error("`tool` is the tool's name alone, so this never matches"),
        advice: format!("write `tool: {tool}, {fact}: {{matches: {pattern}}}`"),
    })
}

/// Mends each fault in turn, so that the advice needs no more advice. The first gives the reason.
fn respell(fact: &str, text: &str) -> Option<Respelling> {
    let steps = [without_regex, alternatives, without_host_syntax, as_target];
    let (mut why, mut patterns) = (None, vec![text.to_owned()]);
    for step in steps {
        let mend = |pattern: String| match step(fact, &pattern) {
            Some(found) => {
                why.get_or_insert(found.why);
                found.patterns
            }
            None => vec![pattern],
        };
        patterns = patterns.into_iter().flat_map(mend).collect();
    }
    Some(Respelling { why: why?, patterns })
}

fn without_regex(fact: &str, text: &str) -> Option<Respelling> {
    let has_dot_star = text.starts_with(".*") || text.contains("_.*") || text.contains("(.*");
    let is_regex = text.starts_with('^')
        || (text.ends_with('$') && text.len() > 1 && !is_free_text(fact))
        || (has_dot_star && fact != "resource")
        || (text.starts_with(".*") && text.len() > 2)
        || (fact == COMMAND && text.ends_with(".*") && !text.contains('/'))
        || [r"\.", r"\s", ".+"].iter().any(|mark| text.contains(mark) && !text.contains(r":\"));
    let anything = if fact == COMMAND { "*" } else { "**" };
    let bare = text.trim_start_matches('^').trim_end_matches('$');
    let starred = bare.replace(".*", anything).replace(".+", anything);
    let pattern = starred.replace(r"\s+", " ").replace(r"\s", " ").replace('\\', "");
    is_regex.then(|| Respelling::one(REGEX, &pattern))
}

/// `Edit|Write`, `(a|b)` and `*.{pem,key}`.
fn alternatives(fact: &str, text: &str) -> Option<Respelling> {
    let group = |open, separator, close| {
        let (before, rest) = text.split_once(open)?;
        let (choices, after) = rest.split_once(close)?;
        let is_choice = choices.contains(separator) && !choices.contains([' ', '"', ':']);
        is_choice.then_some((before, choices, separator, after))
    };
    // In a command or an argument, a bar may well be a pipe.
    let bare = (text.contains('|') && !is_free_text(fact)).then_some(("", text, '|', ""));
    let (before, choices, separator, after) =
        group('{', ',', '}').or_else(|| group('(', '|', ')')).or(bare)?;
    let patterns = choices.split(separator).map(|choice| [before, choice.trim(), after].concat());
    Some(Respelling { why: CHOICE, patterns: patterns.collect() })
}

/// `git push:*` and `mcp__db`, as a coding agent's own settings write them.
fn without_host_syntax(fact: &str, text: &str) -> Option<Respelling> {
    if let Some(start) = text.strip_suffix(":*").filter(|_| fact == COMMAND) {
        let why = "the colon of :* is compared too, and the command has none there";
        return Some(Respelling::one(why, &format!("{start}*")));
    }
    let server = text.strip_prefix("mcp__").filter(|_| fact == "tool")?;
    let why = "this names an MCP server, and `tool` is the name of one of its tools";
    (!server.contains("__") && !server.contains('*'))
        .then(|| Respelling::one(why, &format!("{text}__*")))
}

fn as_target(fact: &str, text: &str) -> Option<Respelling> {
    if fact != "resource" {
        return None;
    }
    let (first, below) = text.split_once('/').unwrap_or((text, ""));
    let is_rooted = first.is_empty() || first.starts_with("**") || first.contains(':');
    let is_file = text.rsplit('/').next().is_some_and(has_extension);
    let is_relative = SHELL_ROOTS.iter().any(|root| text.starts_with(root))
        || first.starts_with('.')
        || (first.starts_with('*') && (is_file || !below.is_empty()))
        || (!below.is_empty() && (is_file || below.contains("**")));
    let (why, pattern) = if text == "*" {
        ("one * stops at a /, so this matches no path and no URL", "**".into())
    } else if !is_rooted && WEB_ENDINGS.iter().any(|ending| first.ends_with(ending)) {
        let why = "a URL is compared with its scheme, so this matches none";
        (why, Some(format!("https://{text}")).filter(|_| !below.is_empty())?)
    } else if !is_rooted && is_relative {
        let mut rest = text.strip_prefix("*/").unwrap_or(text);
        while let Some(shorter) = SHELL_ROOTS.iter().find_map(|root| rest.strip_prefix(root)) {
            rest = shorter;
        }
        (RELATIVE, format!("**/{rest}"))
    } else if text.len() > 1 && text.ends_with('/') && !text.contains("://") {
        ("this matches the folder itself, and nothing in it", text.into())
    } else {
        return None;
    };
    let inside = if pattern.ends_with('/') { "**" } else { "" };
    Some(Respelling::one(why, &[&pattern, inside].concat()))
}

/// `key.pem` has one, and the version in `models/gpt-4.1` is none.
fn has_extension(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, end)| {
        (1..=4).contains(&end.len()) && end.bytes().all(|byte| byte.is_ascii_alphabetic())
    })
}

/// An argument may hold a real star, as `SELECT * FROM t` or a scope of `*` does.
fn is_wildcard(fact: &str, text: &str) -> bool {
    let is_literal = is_free_text(fact) && (text == "*" || (fact != COMMAND && text.contains(' ')));
    text.contains('*') && !is_literal
}

fn is_free_text(fact: &str) -> bool {
    fact.starts_with("args.")
}

fn quoted(text: &str) -> String {
    Json::from(text).to_string()
}

fn listed(patterns: &[String]) -> String {
    match patterns {
        [only] => quoted(only),
        _ => format!("[{}]", Vec::from_iter(patterns.iter().map(|one| quoted(one))).join(", ")),
    }
}

impl Respelling {
    fn one(why: &'static str, pattern: &str) -> Self {
        Self { why, patterns: vec![pattern.into()] }
    }
}
