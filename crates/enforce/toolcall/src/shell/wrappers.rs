//! Programs that run another command, and where in their arguments it stands.

use super::word::Word;

/// Something that a command goes on to do.
pub(super) enum Inner {
    Command(Vec<Word>),
    Script(String),
    /// It runs its standard input as a script.
    Input,
    Enters(Word),
    Sets(Word),
    Unclear(&'static str),
}

/// What `program` does with `args`, as far as it concerns other commands.
pub(super) fn inner(program: &str, args: &[Word]) -> Vec<Inner> {
    let has_code = |word: &Word| word.text().contains("$(") || word.text().contains('`');
    match program {
        "sh" | "bash" | "dash" | "ash" | "ksh" | "zsh" => shell(args),
        "su" | "runuser" | "script" | "fish" | "csh" | "tcsh" | "pwsh" | "parallel" => {
            let mut found = shell(args);
            found.push(Inner::Unclear("a program that runs commands in its own way"));
            found
        }
        "eval" => vec![joined(args.iter().skip_while(|word| word.text() == "--"))],
        "trap" => {
            let handler = args.iter().map(Word::text).find(|text| !text.starts_with('-'));
            handler.map(Inner::Script).into_iter().collect()
        }
        "alias" => (args.iter())
            .filter_map(|word| Some(Inner::Script(word.text().split_once('=')?.1.into())))
            .chain([Inner::Unclear("an alias")])
            .collect(),
        "source" | "." if args.iter().any(is_stream) => vec![Inner::Input],
        "cd" | "pushd" => {
            let folder = args.iter().find(|word| !matches!(&*word.text(), "-L" | "-P" | "--"));
            vec![Inner::Enters(folder.cloned().unwrap_or_else(|| Word::literal("~")))]
        }
        "find" => find(args),
        "git" => git(args),
        "[[" | "let" | "hash" | "enable" | "fc" | "mapfile" | "readarray" | "compgen" | "shopt" => {
            vec![Inner::Unclear("a built-in command that can run or redefine others")]
        }
        // These evaluate an array's subscript, even in single quotes.
        "[" | "test" | "printf" | "read" | "unset" | "wait" | "export" | "declare" | "typeset"
        | "local" | "readonly"
            if args.iter().any(has_code) =>
        {
            vec![Inner::Unclear("a substitution that a built-in command may evaluate")]
        }
        "export" | "declare" | "typeset" | "local" | "readonly" => {
            args.iter().filter(|word| sets(word)).cloned().map(Inner::Sets).collect()
        }
        _ => (WRAPPERS.iter().find(|wrapper| wrapper.0 == program))
            .map_or_else(Vec::new, |wrapper| wrapper.unwrap_command(args)),
    }
}

/// A name, the short options without a value, those with one, and the operands before the command.
struct Wrapper(&'static str, &'static str, &'static str, usize);

const WRAPPERS: [Wrapper; 25] = [
    Wrapper("builtin", "", "", 0),
    Wrapper("busybox", "", "", 0),
    Wrapper("caffeinate", "dimsu", "tw", 0),
    Wrapper("chroot", "", "", 1),
    Wrapper("command", "p", "", 0),
    Wrapper("doas", "n", "Cu", 0),
    Wrapper("env", "0iv", "CSu", 0),
    Wrapper("exec", "cl", "a", 0),
    Wrapper("flock", "Fnosux", "Ew", 1),
    Wrapper("ionice", "t", "cn", 0),
    Wrapper("nice", "0123456789", "n", 0),
    Wrapper("nocorrect", "", "", 0),
    Wrapper("noglob", "", "", 0),
    Wrapper("nohup", "", "", 0),
    Wrapper("npx", "qy", "p", 0),
    Wrapper("setsid", "cfw", "", 0),
    Wrapper("stdbuf", "", "eio", 0),
    Wrapper("strace", "cfqtv", "eos", 0),
    Wrapper("sudo", "AbEHknPS", "CDghpRrTtUu", 0),
    Wrapper("taskset", "ac", "", 1),
    Wrapper("time", "apqv", "fo", 0),
    Wrapper("timeout", "fpv", "ks", 1),
    Wrapper("uvx", "nqv", "pw", 0),
    Wrapper("watch", "bcdegptx", "n", 0),
    Wrapper("xargs", "0oprtx", "adEILnPs", 0),
];

/// Long options with a value, and the short ones that mean the same.
const LONG_OPTIONS: [(&str, char); 12] = [
    ("adjustment", 'n'),
    ("chdir", 'C'),
    ("delimiter", 'd'),
    ("group", 'g'),
    ("interval", 'n'),
    ("kill-after", 'k'),
    ("max-args", 'n'),
    ("max-procs", 'P'),
    ("signal", 's'),
    ("split-string", 'S'),
    ("unset", 'u'),
    ("user", 'u'),
];

impl Wrapper {
    fn unwrap_command(&self, args: &[Word]) -> Vec<Inner> {
        let Self(name, _, _, operands) = *self;
        if name == "command" && args.first().is_some_and(|w| matches!(&*w.text(), "-v" | "-V")) {
            return Vec::new();
        }
        let mut found = Vec::new();
        let mut args = args.iter().peekable();
        while let Some(option) = args.next_if(|word| word.text().starts_with('-')).map(Word::text) {
            if option == "--" {
                break;
            }
            let Some((letter, attached)) = self.option_with_value(&option, &mut found) else {
                continue;
            };
            let value = attached.map(Word::literal).or_else(|| args.next().cloned());
            match (name, letter, value) {
                ("env", 'C', Some(folder)) | ("sudo", 'C' | 'D', Some(folder)) => {
                    found.push(Inner::Enters(folder));
                }
                ("env", 'S', Some(line)) => {
                    found.push(Inner::Unclear("a command line that env splits"));
                    found.push(joined(&[vec![line], args.clone().cloned().collect()].concat()));
                }
                _ => {}
            }
        }
        while let Some(word) = args.next_if(|w| matches!(name, "env" | "sudo") && sets(w)) {
            found.push(Inner::Sets(word.clone()));
        }
        let mut command: Vec<Word> = args.skip(operands).cloned().collect();
        match command.split_first() {
            None => {}
            Some((first, rest)) if matches!(&*first.text(), "-c" | "--command") => {
                found.push(joined(rest));
            }
            Some(_) if name == "watch" => found.push(joined(&command)),
            Some(_) => {
                command.extend((name == "xargs").then(|| Word::unknown("...")));
                found.push(Inner::Command(command));
            }
        }
        found
    }

    /// The option that takes a value, if `option` has one, and that value if it is attached.
    fn option_with_value<'a>(
        &self,
        option: &'a str,
        found: &mut Vec<Inner>,
    ) -> Option<(char, Option<&'a str>)> {
        let Self(_, flags, valued, _) = *self;
        let unknown = Inner::Unclear("an unknown option before a wrapped command");
        if let Some(long) = option.strip_prefix("--") {
            let (long, value) = long.split_once('=').map_or((long, None), |(l, v)| (l, Some(v)));
            let known = LONG_OPTIONS.iter().find(|o| o.0 == long && valued.contains(o.1));
            found.extend(known.is_none().then_some(unknown));
            return known.map(|&(_, letter)| (letter, value));
        }
        let mut letters = option.get(1..)?.trim_start_matches(|c| flags.contains(c)).chars();
        let letter = letters.next()?;
        if !valued.contains(letter) {
            found.push(unknown);
            return None;
        }
        Some((letter, Some(letters.as_str()).filter(|value| !value.is_empty())))
    }
}

fn sets(word: &Word) -> bool {
    word.text().contains('=')
}

fn is_stream(word: &Word) -> bool {
    let text = word.text();
    text == "-" || text.contains("dev/") || text.contains("proc/")
}

fn joined<'a>(words: impl IntoIterator<Item = &'a Word>) -> Inner {
    Inner::Script(words.into_iter().map(Word::text).collect::<Vec<_>>().join(" "))
}

fn shell(args: &[Word]) -> Vec<Inner> {
    let (mut has_script, mut reads_input, mut values) = (false, false, 0);
    let mut operands = Vec::new();
    for word in args {
        let text = word.text();
        match text.strip_prefix(['-', '+']) {
            _ if values > 0 => values -= 1,
            Some("-version" | "-help") if args.len() == 1 => return Vec::new(),
            Some("-rcfile" | "-init-file") => values = 1,
            Some(long) if long.starts_with('-') => has_script |= long == "-command",
            Some(letters) if !letters.contains(char::is_whitespace) => {
                has_script |= letters.contains('c');
                reads_input |= letters.contains('s') && operands.is_empty();
                values = letters.matches(['o', 'O']).count();
            }
            _ if has_script => return vec![Inner::Script(text)],
            _ => operands.push(word),
        }
    }
    let runs_file = !reads_input && operands.first().is_some_and(|file| !is_stream(file));
    if runs_file { Vec::new() } else { vec![Inner::Input] }
}

fn find(args: &[Word]) -> Vec<Inner> {
    let starts = |word: &Word| matches!(&*word.text(), "-exec" | "-execdir" | "-ok" | "-okdir");
    let mut found = Vec::new();
    let mut args = args.iter();
    while args.any(starts) {
        let mut after_name = false;
        let command = args.by_ref().map_while(|word| {
            let text = word.text();
            let ends = text == ";" || (text == "+" && after_name);
            after_name = text.contains("{}");
            (!ends).then(|| if after_name { Word::unknown(&text) } else { word.clone() })
        });
        found.push(Inner::Command(command.collect()));
    }
    found
}

/// `git -C x clean` is also `git clean`.
fn git(args: &[Word]) -> Vec<Inner> {
    let mut found = Vec::new();
    let mut rest = args.iter().peekable();
    while let Some(option) = rest.next_if(|word| word.text().starts_with('-')) {
        match &*option.text() {
            "-C" => found.extend(rest.next().cloned().map(Inner::Enters)),
            "-c" | "--git-dir" | "--work-tree" | "--namespace" | "--config-env" => {
                rest.next();
            }
            _ => {}
        }
    }
    if (1..args.len()).contains(&rest.len()) {
        found.push(Inner::Command(
            [Word::literal("git")].into_iter().chain(rest.cloned()).collect(),
        ));
    }
    found
}
