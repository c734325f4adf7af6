//! What a shell line would run and touch.
//!
//! A tightening rule needs one listed command to match and an approving rule all of them, so
//! listing a command in a second spelling can only tighten.

mod cursor;
mod programs;
mod quoting;
mod redirection;
mod syntax;
#[cfg(test)]
mod tests;
mod word;
mod wrappers;

use crate::paths::{Places, Targets};
use std::{collections::BTreeSet, path::PathBuf};
use syntax::{MAX_DEPTH, Simple};
use word::Word;
use wrappers::Inner;

/// Counts a nested script, and each further spelling of a command, again.
const MAX_BYTES_READ: usize = 4 * 1024 * 1024;
const MAX_WORDS: usize = 16 * 1024;
const MAX_FOLDERS: usize = 32;
const STREAMS: [&str; 4] = ["/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"];

#[derive(Debug, Default)]
pub(crate) struct Line {
    /// Never empty.
    pub(crate) commands: Vec<String>,
    /// The first reason why `commands` or the targets may be incomplete.
    pub(crate) unclear: Option<&'static str>,
    /// The first program that usually only looks, and whose arguments here make it do more.
    pub(crate) does_more: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the shell line is too complex to check: it has {0}")]
pub(crate) struct TooComplex(&'static str);

impl TooComplex {
    const DEEP: Self = Self("more than 32 levels of nesting");
}

type Read<T = ()> = Result<T, TooComplex>;

/// Reads a line of POSIX shell or Bash, and adds what it names to `targets`.
pub(crate) fn read(text: &str, places: &Places, targets: &mut Targets) -> Read<Line> {
    let mut reader = Reader {
        places,
        targets,
        folders: places.base().map(PathBuf::from).into_iter().collect(),
        line: Line::default(),
        listed: BTreeSet::new(),
        inputs: Vec::new(),
        bytes_left: MAX_BYTES_READ,
        words_left: MAX_WORDS,
    };
    if text.contains('\0') {
        reader.unclear("a zero byte");
    }
    reader.script(&text.replace('\0', ""), 0)?;
    if reader.line.commands.is_empty() {
        reader.list(String::new());
    }
    Ok(reader.line)
}

/// Guesses the commands of a line in another shell's language, for tightening rules alone.
pub(crate) fn guess(text: &str, places: &Places, targets: &mut Targets) -> Read<Line> {
    let line = read(&text.replace('`', "").replace('\\', "/"), places, targets)?;
    Ok(Line { unclear: Some("a language other than POSIX shell"), ..line })
}

/// The patterns that one with `{a,b}` in it stands for.
pub(crate) fn without_braces(pattern: &str) -> Read<Vec<String>> {
    let mut word = Word::default();
    pattern.chars().for_each(|char| word.push(char, false));
    Ok(word.alternatives()?.iter().map(Word::text).collect())
}

struct Reader<'a> {
    places: &'a Places,
    targets: &'a mut Targets,
    /// Every folder that the shell may be in, since any `cd` may fail or be skipped.
    folders: Vec<PathBuf>,
    line: Line,
    listed: BTreeSet<String>,
    inputs: Vec<String>,
    bytes_left: usize,
    words_left: usize,
}

impl Reader<'_> {
    fn script(&mut self, text: &str, depth: usize) -> Read {
        self.spend(text, depth)?;
        let script = syntax::parse(text)?;
        self.line.unclear = self.line.unclear.or(script.unclear);
        self.inputs.extend(script.inputs);
        script.commands.into_iter().try_for_each(|simple| self.simple(simple, depth))
    }

    fn simple(&mut self, simple: Simple, depth: usize) -> Read {
        simple.assignments.iter().for_each(|word| self.assignment(word));
        let words = self.without_braces(simple.words)?;
        self.command(&words, depth)?;
        let expanded: Vec<Word> = words.iter().flat_map(|word| self.files(word)).collect();
        if words.iter().any(|word| word.pattern().is_some()) {
            self.command(&expanded, depth)?;
        }
        self.count(expanded.len().saturating_sub(words.len()))?;
        let patterns = programs::patterns(&words);
        for (at, word) in expanded.iter().enumerate().filter(|(_, word)| !word.unknown) {
            let text = word.text();
            if (at > 0 || text.contains('/')) && !patterns.contains(&at) {
                self.operand(&text);
            }
        }
        for (sign, words) in [('<', simple.reads), ('>', simple.writes)] {
            for word in self.without_braces(words)? {
                self.files(&word).iter().for_each(|file| self.redirection(sign, file));
            }
        }
        Ok(())
    }

    fn command(&mut self, words: &[Word], depth: usize) -> Read {
        let Some((first, args)) = words.split_first() else { return Ok(()) };
        let written = first.text();
        let mut program = written.rsplit('/').next().unwrap_or_default().to_owned();
        if cfg!(any(target_os = "macos", windows)) {
            // Their file systems ignore letter case.
            program.make_ascii_lowercase();
        }
        let is_pattern = first.pattern().is_some() || (written.contains('[') && written != "[");
        if first.unknown || (is_pattern && written != "[[") || written.starts_with('=') {
            self.unclear("a program whose name is computed");
        }
        if written != "echo" && args.iter().any(|word| word.unknown) {
            self.unclear("an argument that is computed");
        }
        if programs::does_more(&program, args) {
            self.line.does_more.get_or_insert_with(|| program.clone());
        }
        for name in [&written, &program] {
            let name = spelt(name, name.contains(['<', '>', '=']));
            let args = args.iter().map(|word| spelt(&word.text(), false));
            let text = [name].into_iter().chain(args).collect::<Vec<_>>().join(" ");
            self.spend(&text, depth)?;
            self.list(text);
        }
        for inner in wrappers::inner(&program, args) {
            match inner {
                Inner::Command(words) => self.command(&words, depth + 1)?,
                Inner::Script(text) => self.script(&text, depth + 1)?,
                Inner::Input => {
                    self.unclear("a shell that runs its input");
                    for text in std::mem::take(&mut self.inputs) {
                        self.script(&text, depth + 1)?;
                    }
                }
                Inner::Enters(folder) => self.enter(&folder),
                Inner::Sets(word) => self.assignment(&word),
                Inner::Unclear(why) => self.unclear(why),
            }
        }
        Ok(())
    }

    /// Listed by itself, since a variable such as `PATH` changes what a command does.
    fn assignment(&mut self, word: &Word) {
        let text = word.text();
        if matches!(text.split(['+', '=']).next(), Some("HOME" | "CDPATH" | "GLOBIGNORE")) {
            self.unclear("a variable that changes what paths mean");
        }
        if word.unknown {
            self.unclear("a variable whose value is computed");
        } else if let Some((_, value)) = text.split_once('=') {
            self.operand(value);
        }
        self.list(text);
    }

    /// Writing is listed by itself, so that approving a command approves no file for its output.
    fn redirection(&mut self, sign: char, file: &Word) {
        let text = file.text();
        if STREAMS.contains(&text.as_str()) {
            return;
        }
        if sign == '>' || text.starts_with("/dev/") {
            self.list(format!("{sign} {}", spelt(&text, false)));
        }
        if file.unknown {
            return self.unclear("a file name that is computed");
        }
        self.path(&text, |_| true);
    }

    /// An argument is a target if it is a URL, looks like a path, or names a file that is there.
    fn operand(&mut self, text: &str) {
        let value = text.split_once('=').map(|(_, value)| value);
        let attached = text.strip_prefix('-').and_then(|option| option.get(1..));
        let attached = attached.filter(|_| !text.starts_with("--") && text.contains(['/', '.']));
        let whole = Some(text).filter(|text| !text.starts_with('-'));
        // A program may expand `*.env` itself, as `grep --include` does, and that is also `.env`.
        let starless =
            value.filter(|it| it.contains('*') && !it.contains('/')).map(|it| it.replace('*', ""));
        for text in [whole, value, attached, starless.as_deref().filter(|it| !it.starts_with(".."))]
            .into_iter()
            .flatten()
        {
            let text = text.strip_prefix('@').unwrap_or(text);
            if text.is_empty() || text.len() > 4096 || STREAMS.contains(&text) {
                continue;
            }
            let is_one_word = !text.contains(char::is_whitespace);
            let is_url = is_one_word && self.targets.add_if_url(text, self.places);
            let looks_like_path = if is_url {
                text.contains("/..")
            } else {
                is_one_word && text.contains(['/', '.'])
            };
            if looks_like_path || text.starts_with('~') || !self.folders.is_empty() {
                self.path(text, |path| looks_like_path || path.symlink_metadata().is_ok());
            }
        }
    }

    fn path(&mut self, text: &str, is_target: impl Fn(&PathBuf) -> bool) {
        for path in self.candidates(text).iter().filter(|path| is_target(path)) {
            self.targets.add_path(path);
        }
    }

    /// What a path may mean, one for each folder that the shell may be in.
    fn candidates(&mut self, text: &str) -> Vec<PathBuf> {
        let folders = self.folders.iter().map(|folder| Some(folder.as_path()));
        let folders = folders.chain(self.folders.is_empty().then_some(None));
        let found: Result<BTreeSet<_>, _> =
            folders.map(|folder| self.places.absolute_from(folder, text)).collect();
        if found.is_err() {
            self.unclear("a path whose folder is not known");
        }
        found.into_iter().flatten().collect()
    }

    fn enter(&mut self, folder: &Word) {
        let text = folder.text();
        if text.starts_with(['-', '+']) {
            return self.unclear("a return to an earlier folder");
        }
        for path in self.candidates(&text) {
            if self.folders.len() >= MAX_FOLDERS {
                return self.unclear("many changes of folder");
            }
            self.targets.add_path(&path);
            if !self.folders.contains(&path) {
                self.folders.push(path);
            }
        }
    }

    fn without_braces(&mut self, words: Vec<Word>) -> Read<Vec<Word>> {
        let mut all = Vec::new();
        for word in words {
            let alternatives = word.alternatives()?;
            self.count(alternatives.len())?;
            all.extend(alternatives);
        }
        if all.iter().any(|word| word.has_range() || word.has_odd_braces()) {
            self.unclear("a range in braces");
        }
        Ok(all)
    }

    /// The files that a word's wildcards match now, or else the word itself.
    fn files(&mut self, word: &Word) -> Vec<Word> {
        let Some(pattern) = word.pattern().filter(|_| !word.unknown) else {
            return vec![word.clone()];
        };
        let found = self.targets.matches(&pattern, &self.folders, self.places);
        if found.is_none() {
            self.unclear("a file pattern that is too wide to follow");
        }
        match found.filter(|names| !names.is_empty()) {
            Some(names) => names.iter().map(|name| Word::literal(name)).collect(),
            None => vec![word.clone()],
        }
    }

    fn list(&mut self, command: String) {
        if self.listed.insert(command.clone()) {
            self.line.commands.push(command);
        }
    }

    fn unclear(&mut self, why: &'static str) {
        self.line.unclear.get_or_insert(why);
    }

    fn spend(&mut self, text: &str, depth: usize) -> Read {
        if depth > MAX_DEPTH {
            return Err(TooComplex::DEEP);
        }
        let left = self.bytes_left.checked_sub(text.len());
        self.bytes_left = left.ok_or(TooComplex("more than 4 MiB to read"))?;
        Ok(())
    }

    fn count(&mut self, words: usize) -> Read {
        let left = self.words_left.checked_sub(words);
        self.words_left = left.ok_or(TooComplex("more than 16384 words"))?;
        Ok(())
    }
}

/// A word as it stands in a listed command: in quotes only where it would read as several or none.
fn spelt(text: &str, always_quoted: bool) -> String {
    if always_quoted || text.is_empty() || text.contains(char::is_whitespace) {
        format!("'{}'", text.replace('\'', r"'\''"))
    } else {
        text.into()
    }
}

/// The line that runs exactly these arguments.
pub(crate) fn join(arguments: &[String]) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./".contains(c);
    let words = arguments.iter().map(|text| spelt(text, !text.chars().all(is_plain)));
    words.collect::<Vec<_>>().join(" ")
}
