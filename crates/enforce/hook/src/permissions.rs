//! Turns Claude Code's permission rules into rules of a policy.
//!
//! Where the two differ, a rule that stops or asks may come out wider, and one that allows never does.

use outlay::config::Document;
use outlay::types::{Setting, SettingError};
use outlay::{Error, Json};
use std::path::{Path, PathBuf};

const FIRST_LINE: &str =
    "  # From Claude Code's permissions. `outlay hook import` replaces these lines.\n";
const LAST_LINE: &str = "  # The end of Claude Code's permissions.\n";
/// The starter policy's rule for commands that only look, which may share a line with allowed ones.
const LOOKING_RULE: &str = "everyday-commands";
/// Each of Claude Code's lists, with its verdict and its priority. The policy's own rules are at 0.
const LISTS: [(&str, &str, i64); 3] =
    [("deny", "REJECT", 0), ("ask", "REVIEW", 1), ("allow", "APPROVE", -1)];

/// The permission rules in one or more of Claude Code's settings files.
#[derive(Debug, Default)]
pub struct Permissions {
    /// The conditions for each of [`LISTS`], and apart from them those for allowed commands.
    conditions: [Vec<Json>; 3],
    allowed_commands: Vec<Json>,
    /// How many rules carry over.
    pub carried: u64,
    /// Each rule or setting that does not, and why.
    pub left: Vec<(String, &'static str)>,
}

/// The folders that a rule's path may start from.
struct Roots<'a> {
    home: Option<&'a Path>,
    project: Option<PathBuf>,
}

impl Permissions {
    /// Adds the rules of the settings file at `path`.
    pub fn add(&mut self, path: &Path, home: Option<&Path>) -> Result<(), Error> {
        let document = Document::read(path).map_err(Error::invalid)?;
        let folder = std::path::absolute(path).ok().and_then(|it| Some(it.parent()?.to_owned()));
        let project = folder
            .filter(|it| it.ends_with(".claude"))
            .and_then(|it| Some(it.parent()?.to_owned()));
        let roots = Roots { project: project.filter(|it| Some(it.as_path()) != home), home };
        document
            .load(|root| self.read(&root.section("permissions"), &roots))
            .map_err(Error::invalid)
    }

    fn read(&mut self, permissions: &Setting<'_>, roots: &Roots<'_>) -> Result<(), SettingError> {
        for (key, _) in permissions
            .entries()?
            .into_iter()
            .filter(|(key, _)| LISTS.iter().all(|it| it.0 != *key))
        {
            self.left.push((key.into(), "it is a setting of the host's, and no rule"));
        }
        for ((list, ..), conditions) in LISTS.iter().zip(&mut self.conditions) {
            for rule in permissions.section(list).list(Setting::text)? {
                let allows = *list == "allow";
                match translate(rule.trim(), allows, roots) {
                    Ok(Translated::Commands(commands)) if allows => {
                        self.allowed_commands.extend(commands)
                    }
                    Ok(Translated::Commands(commands)) => conditions.extend(commands),
                    Ok(Translated::Other(condition)) => conditions.push(condition),
                    Err(why) => {
                        self.left.push((format!("{list}: {rule}"), why));
                        continue;
                    }
                }
                self.carried += 1;
            }
        }
        Ok(())
    }

    /// The text of a policy with these rules, in the place of any that were imported before.
    pub fn merged_into(&self, policy: &str) -> Result<String, Error> {
        let document = Document::parse("policy.yaml", policy).map_err(Error::invalid)?;
        let is_crlf = policy.contains("\r\n");
        let policy = policy.replace("\r\n", "\n");
        let earlier = policy
            .split_once(FIRST_LINE)
            .and_then(|(head, rest)| Some((head, rest.split_once(LAST_LINE)?.1)));
        let at_top = || {
            let end = policy.find("\nrules:\n")? + "\nrules:\n".len();
            let (head, tail) = policy.split_at_checked(end)?;
            let first_rule = tail.lines().find(|line| line.trim_start().starts_with('-'))?;
            first_rule.starts_with("  -").then_some((head, tail))
        };
        let (head, tail) = earlier.or_else(at_top).ok_or_else(|| {
            Error::invalid("the policy does not list its rules as the starter does: add those that --print shows")
        })?;
        let merged = [head, &self.rules(document.json()), tail].concat();
        Ok(if is_crlf { merged.replace('\n', "\r\n") } else { merged })
    }

    /// The rules, as lines for the `rules` of this policy.
    pub fn rules(&self, policy: &Json) -> String {
        let rule = |id: &str, (then, priority): (&str, i64), only: &str, any: &[Json]| {
            let lines =
                any.iter().map(|condition| format!("        - {condition}\n")).collect::<String>();
            let reason = format!(
                "your Claude Code settings have it under `{}`",
                id.split('-').next().unwrap_or(id)
            );
            let text = format!(
                "  - id: claude-{id}\n    priority: {priority}\n    when:\n{only}      any:\n{lines}    then: {then}\n    reason: {reason}\n"
            );
            if any.is_empty() { String::new() } else { text }
        };
        let mut text = String::from(FIRST_LINE);
        for ((list, then, priority), conditions) in LISTS.into_iter().zip(&self.conditions) {
            text += &rule(list, (then, priority), "", conditions);
        }
        // One rule must match every command of a line, as in `npm test | head`.
        let rules = policy.get("rules").and_then(Json::as_array).unwrap_or_default();
        let looking =
            rules.iter().find(|rule| rule.get("id").and_then(Json::as_str) == Some(LOOKING_RULE));
        let looking = looking.and_then(|rule| rule.get("when")?.get("any")?.as_array());
        let looking = looking.filter(|_| !self.allowed_commands.is_empty()).unwrap_or_default();
        text += &rule(
            "allow-commands",
            ("APPROVE", -1),
            "      tool: Bash\n",
            &[&self.allowed_commands, looking].concat(),
        );
        text + LAST_LINE
    }
}

enum Translated {
    /// Conditions on one command of a shell line, of which any may hold.
    Commands(Vec<Json>),
    Other(Json),
}

fn translate(rule: &str, allows: bool, roots: &Roots<'_>) -> Result<Translated, &'static str> {
    let (tool, detail) = match rule.split_once('(') {
        Some((tool, rest)) => {
            (tool, rest.strip_suffix(')').ok_or("its parenthesis is never closed")?.trim())
        }
        None => (rule, ""),
    };
    if tool.is_empty() || !tool.chars().all(|c| c.is_ascii_alphanumeric() || "_-*.".contains(c)) {
        return Err("it does not start with a tool's name");
    }
    let of_tool = |tool: &str| ("tool", text_or_pattern(tool));
    let condition = match (tool, detail) {
        ("Bash", "" | "*") if allows => {
            return Ok(Translated::Commands(vec![Json::object([("args.command", pattern("*"))])]));
        }
        ("Read", "" | "*") => vec![("action.risk", "read".into())],
        ("Edit", "" | "*") => vec![("action.risk", "write".into())],
        (_, "" | "*")
            if tool.starts_with("mcp__")
                && tool.matches("__").count() == 1
                && !tool.contains('*') =>
        {
            vec![of_tool(&format!("{tool}__*"))]
        }
        (_, "" | "*") => vec![of_tool(tool)],
        ("Bash", command) => return commands(command).map(Translated::Commands),
        ("Read" | "Edit" | "Write", path) => {
            let risk = match (tool, allows) {
                // What may not be read may not be touched in any way.
                ("Read", false) => None,
                ("Read", true) => Some(("action.risk", "read".into())),
                (_, true) => Some(("action.risk", "write".into())),
                (_, false) => Some(("action.risk", Json::object([("ne", "read".into())]))),
            };
            let path = path_pattern(path, allows, roots)?;
            let folder = (!allows && !path.ends_with("**")).then(|| format!("{path}/**"));
            risk.into_iter().chain([("any", resources([path].into_iter().chain(folder)))]).collect()
        }
        ("WebFetch", detail) => {
            let domain = detail
                .strip_prefix("domain:")
                .ok_or("only `domain:` is known for WebFetch")?
                .to_lowercase();
            if allows && domain.contains('*') {
                return Err("a wildcard here could also match another host's URL");
            }
            let ports: &[&str] = if allows { &[""] } else { &["", ":*"] };
            let urls = ports.iter().flat_map(|port| {
                ["https", "http"].map(|scheme| format!("{scheme}://{domain}{port}/**"))
            });
            vec![of_tool(tool), ("any", resources(urls))]
        }
        _ => return Err("outlay does not know what this tool's rules mean in parentheses"),
    };
    Ok(Translated::Other(Json::object(condition)))
}

fn commands(command: &str) -> Result<Vec<Json>, &'static str> {
    if command.contains(['&', '|', ';', '<', '>', '$', '`', '"', '\'', '\\', '(', '\n']) {
        return Err("outlay matches each simple command of a line, without quotes or operators");
    }
    let command = Vec::from_iter(command.split_whitespace()).join(" ");
    let spellings = match command.strip_suffix(":*").or(command.strip_suffix(" *")) {
        Some(start) => vec![start.into(), format!("{start} *")],
        None => vec![command],
    };
    Ok(spellings.iter().map(|it| Json::object([("args.command", text_or_pattern(it))])).collect())
}

fn path_pattern(path: &str, allows: bool, roots: &Roots<'_>) -> Result<String, &'static str> {
    if path.contains(['?', '[', '!', '{', '\\']) || path.split('/').any(|part| part == "..") {
        return Err("outlay's patterns have only `*` and `**`");
    }
    let path = path.strip_suffix('/').map_or(path.into(), |folder| format!("{folder}/**"));
    let under = |root: Option<&Path>, rest: &str| Some(format!("{}/{rest}", root?.display()));
    if let Some(rest) = path.strip_prefix("//") {
        return Ok(format!("/{rest}"));
    }
    if let Some(rest) = path.strip_prefix("~/") {
        return under(roots.home, rest).ok_or("the home folder is not known");
    }
    let rest = path.trim_start_matches("./").trim_start_matches('/');
    match allows {
        true => under(roots.project.as_deref(), rest)
            .ok_or("it is relative to a project, and these settings belong to none"),
        false => Ok(format!("**/{}", rest.trim_start_matches("**/"))),
    }
}

fn resources(patterns: impl Iterator<Item = String>) -> Json {
    Json::array(patterns.map(|it| Json::object([("resource", pattern(&it))])))
}

fn text_or_pattern(text: &str) -> Json {
    if text.contains('*') { pattern(text) } else { text.into() }
}

fn pattern(text: &str) -> Json {
    Json::object([("matches", text.into())])
}
