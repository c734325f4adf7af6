//! Turns a tool call into the request that is decided.

use crate::{
    Mapping, Places, Shell, Source,
    paths::{MAX_ENTRIES_LISTED, MAX_STARS, Targets},
    shell::{self, Line},
};
use outlay_core_types::{Json, Name, Number, Request, Resource, fold_case};
use std::collections::BTreeMap;

const COMMANDS: &str = "command";
const LINE: &str = "command_line";
const UNCLEAR: &str = "command_unclear";
const DOES_MORE: &str = "command_does_more";

/// How many of the files that one search pattern matches become targets.
const MAX_SEARCHED: usize = 32;

/// A call that can't be described, and so is not decided at all.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct DescribeError(String);

type Described<T> = Result<T, DescribeError>;

/// What rules match as `args.command` for an argument list: itself, and whatever it would run.
pub fn commands_of(arguments: &[String]) -> Described<Vec<String>> {
    let line = shell::read(&shell::join(arguments), &Places::default(), &mut Targets::default());
    line.map(|line| line.commands).map_err(|error| DescribeError(error.to_string()))
}

impl Mapping {
    /// The request for a call of `tool`. The caller adds who is acting.
    pub fn describe(&self, tool: &str, arguments: &Json, places: &Places) -> Described<Request> {
        let mut args = match arguments {
            Json::Null => BTreeMap::new(),
            Json::Object(args) => args.clone(),
            other => return Err(DescribeError(format!("the arguments are {}", other.kind()))),
        };
        let places = self.base.as_ref().map_or(places.clone(), |base| places.starting_at(base));
        let mut targets = self.targets(arguments, &places)?;
        if let Some(Shell::Posix(argument) | Shell::Other(argument)) = &self.shell {
            self.split_line(argument, arguments, &mut args, &places, &mut targets)?;
        }
        let mut request = Request::new().tool(tool).args(Json::Object(args));
        request.targets = targets.into_vec();
        request.risk = self.risk;
        request.channel = self.channel;
        request.asset = self.asset.clone();
        request.amount = read(&self.price, arguments)?;
        request.counterparty = read(&self.counterparty, arguments)?.map(Name::from);
        for (name, source) in &self.labels {
            request.labels.extend(
                read(&Some(source.clone()), arguments)?.map(|value| (name.clone(), value.into())),
            );
        }
        for (name, source) in &self.quantities {
            let Some(text) = read(&Some(source.clone()), arguments)? else { continue };
            let count = text.trim().parse::<Number>().ok().and_then(|number| number.to_u64());
            let not_whole =
                || DescribeError(format!("the quantity {name} must be a whole number, 0 or more"));
            request.quantities.insert(name.clone(), count.ok_or_else(not_whole)?);
        }
        request.check().map_err(|error| DescribeError(error.to_string()))?;
        Ok(request)
    }

    fn targets(&self, arguments: &Json, places: &Places) -> Described<Targets> {
        let mut targets = Targets::default();
        for argument in &self.paths {
            for text in texts(arguments, argument)? {
                // To most programs `a://../b` is a relative path.
                targets.add_if_url(&text, places);
                add_argument(&mut targets, places, &text)?;
            }
        }
        for (argument, kind) in &self.targets {
            for text in texts(arguments, argument)? {
                if *kind != "url" || !targets.add_if_url(text.trim(), places) {
                    targets.add(kind, &text);
                }
            }
        }
        Ok(targets)
    }

    fn split_line(
        &self,
        argument: &str,
        arguments: &Json,
        args: &mut BTreeMap<String, Json>,
        places: &Places,
        targets: &mut Targets,
    ) -> Described<()> {
        let ours = [COMMANDS, LINE, UNCLEAR, DOES_MORE];
        if let Some(taken) = ours.iter().find(|&&key| key != argument && args.contains_key(key)) {
            return Err(DescribeError(format!("a shell tool cannot have the argument {taken}")));
        }
        let words = texts(arguments, argument)?;
        let written = argument.split('.').try_fold(arguments, Json::step);
        let text = match written {
            _ if words.is_empty() => return Ok(()),
            Some(Json::Array(_)) => shell::join(&words),
            _ => words.join("\n"),
        };
        let line = match self.shell {
            Some(Shell::Other(_)) => shell::guess(&text, places, targets),
            _ => shell::read(&text, places, targets),
        };
        let Line { commands, unclear, does_more } =
            line.map_err(|error| DescribeError(error.to_string()))?;
        args.insert(COMMANDS.into(), Json::array(commands));
        args.insert(LINE.into(), text.into());
        args.extend(unclear.map(|why| (UNCLEAR.into(), why.into())));
        args.extend(does_more.map(|program| (DOES_MORE.into(), program.into())));
        Ok(())
    }

    /// Why a request that this mapping made must not run on a rule's word alone.
    pub fn doubt<'a>(&self, request: &'a Request) -> Option<&'a str> {
        let has_shell = !matches!(self.shell, None | Some(Shell::None));
        request.args.as_ref().filter(|_| has_shell)?.get(UNCLEAR)?.as_str()
    }
}

impl Places {
    /// The targets that these paths stand for.
    pub fn targets(&self, paths: &[String]) -> Described<Vec<Resource>> {
        let mut targets = Targets::default();
        for path in paths {
            add_argument(&mut targets, self, path)?;
        }
        Ok(targets.into_vec())
    }

    /// The paths that stand for the files which a search for `pattern` reads in `folder`: the pattern
    /// without its stars, so that `*.env` is also `.env`, and the first files there that it matches.
    pub fn searched(&self, folder: &str, pattern: &str) -> Described<Vec<String>> {
        let listed = self.absolute(folder).ok().and_then(|path| std::fs::read_dir(path).ok());
        let entries = listed.into_iter().flatten().flatten().take(MAX_ENTRIES_LISTED);
        let mut names =
            Vec::from_iter(entries.map(|entry| entry.file_name().to_string_lossy().into_owned()));
        // Hidden files come first, and are the likeliest to be protected.
        names.sort();
        let mut found = Vec::new();
        for pattern in
            shell::without_braces(pattern).map_err(|error| DescribeError(error.to_string()))?
        {
            found.push(pattern.replace("**/", "").replace("*/", "").replace('*', ""));
            let last =
                pattern.rsplit('/').next().filter(|last| last.matches('*').count() <= MAX_STARS);
            if let Some(last) = last.and_then(|last| glob::Pattern::new(last).ok()) {
                found.extend(
                    names.iter().filter(|name| last.matches(name)).take(MAX_SEARCHED).cloned(),
                );
            }
        }
        let within = |name: &String| std::path::Path::new(folder).join(name).display().to_string();
        Ok(found.iter().filter(|name| !name.is_empty()).map(within).collect())
    }
}

/// Some tools tidy a path before they open it, so it is a target with and without its wrapping.
fn add_argument(targets: &mut Targets, places: &Places, path: &str) -> Described<()> {
    let refused = |problem| DescribeError(format!("the path {path:.200} {problem}"));
    if path.contains('\0') {
        return Err(refused("has a zero byte".into()));
    }
    let tidied = path.trim_matches(|c: char| c.is_whitespace() || matches!(c, '"' | '\''));
    for path in [path].into_iter().chain((tidied != path).then_some(tidied)) {
        let absolute = places.absolute(path);
        targets
            .add_path(&absolute.map_err(|why| refused(format!("{why}: give an absolute path")))?);
    }
    Ok(())
}

fn read<T: ToString>(source: &Option<Source<T>>, arguments: &Json) -> Described<Option<String>> {
    match source {
        None => Ok(None),
        Some(Source::Fixed(value)) => Ok(Some(value.to_string())),
        Some(Source::Argument(argument)) => match <[_; 1]>::try_from(texts(arguments, argument)?) {
            Ok([text]) => Ok(Some(text)),
            Err(_) => Err(DescribeError(format!("the argument {argument} needs one value"))),
        },
    }
}

/// The text at a dotted path. A list stands for each of its items, and letter case is ignored, as
/// some servers ignore it.
fn texts(arguments: &Json, path: &str) -> Described<Vec<String>> {
    fn items(value: &Json) -> &[Json] {
        value.as_array().unwrap_or(std::slice::from_ref(value))
    }
    let wrong =
        |value: &Json| DescribeError(format!("{path} cannot be read from {}", value.kind()));
    let mut values = vec![arguments];
    for step in path.split('.').map(fold_case) {
        let mut inner = Vec::new();
        for value in values.into_iter().flat_map(items).filter(|value| !value.is_null()) {
            let members = value.as_object().ok_or_else(|| wrong(value))?;
            inner.extend(members.iter().filter(|(key, _)| fold_case(key) == step).map(|m| m.1));
        }
        values = inner;
    }
    (values.into_iter().flat_map(items).filter(|value| !value.is_null()))
        .map(|value| match value {
            Json::String(text) => Ok(text.clone()),
            Json::Number(number) => Ok(number.to_string()),
            other => Err(wrong(other)),
        })
        .collect()
}
