//! What is known of the arguments of programs that usually only look at files.

use super::word::Word;

/// The options of a search that give its patterns some other way than as its first operand.
const PATTERN_OPTIONS: [&str; 2] = ["--reg", "--fil"];
/// Options of `rg` that are followed by a value.
const RG_VALUED: [&str; 6] = ["-g", "--glob", "-t", "--type", "-T", "--type-not"];

/// The places of the words that are a search's patterns or a script for `sed`, and so name no file.
/// In doubt a word is left out, and stays a possible path.
pub(super) fn patterns(words: &[Word]) -> Vec<usize> {
    let texts: Vec<String> = words.iter().map(Word::text).collect();
    let start = match Vec::from_iter(texts.iter().take(2).map(String::as_str)).as_slice() {
        ["grep" | "egrep" | "fgrep" | "rg", ..] => 1,
        ["git", "grep"] => 2,
        ["sed", ..] => {
            let script = sed_script(texts.get(1..).unwrap_or_default()).map(|at| at + 1);
            return Vec::from_iter(script.filter(|&at| stays_in_place(words, at)));
        }
        ["find", ..] => return after(&texts, words, &["-path", "-ipath"]),
        ["tree", ..] => return after(&texts, words, &["-I"]),
        _ => return Vec::new(),
    };
    let is_rg = texts.first().is_some_and(|program| program == "rg");
    let (mut found, mut first_operand, mut has_option) = (Vec::new(), None, false);
    let mut rest = texts.iter().enumerate().skip(start).peekable();
    while let Some((at, text)) = rest.next() {
        match text.as_str() {
            "--" => {
                first_operand = first_operand.or(rest.next().map(|(at, _)| at));
                break;
            }
            "-e" | "--regexp" => {
                has_option = true;
                found.extend(rest.next().map(|(at, _)| at));
            }
            "-A" | "-B" | "-C" | "-m" => {
                _ = rest.next_if(|(_, count)| count.parse::<u32>().is_ok())
            }
            option if is_rg && RG_VALUED.contains(&option) => _ = rest.next(),
            long if long.starts_with("--exclude=") || long.starts_with("--exclude-dir=") => {
                found.push(at)
            }
            long if long.starts_with("--") => {
                let is_listing = long.starts_with("--files-with");
                has_option |= !is_listing && PATTERN_OPTIONS.iter().any(|it| long.starts_with(it));
            }
            short if short.starts_with('-') => has_option |= short.contains(['e', 'f']),
            _ => first_operand = first_operand.or(Some(at)),
        }
    }
    found.extend(first_operand.filter(|_| !has_option));
    found.retain(|&at| stays_in_place(words, at));
    found
}

/// The places of the values of these options, which say what to leave out or list by name alone.
fn after(texts: &[String], words: &[Word], options: &[&str]) -> Vec<usize> {
    let places = texts.iter().enumerate().filter(|(_, text)| options.contains(&text.as_str()));
    places.map(|(at, _)| at + 1).filter(|&at| stays_in_place(words, at)).collect()
}

/// The shell may turn a wildcard into several words, of which only the first would be a pattern.
fn stays_in_place(words: &[Word], at: usize) -> bool {
    words.iter().take(at + 1).all(|word| word.pattern().is_none())
}

/// Whether these arguments make such a program write a file that they do not name as a
/// redirection would, run another program, or show the environment.
pub(super) fn does_more(program: &str, args: &[Word]) -> bool {
    let texts: Vec<String> = args.iter().map(Word::text).collect();
    let starts =
        |options: &[&str]| texts.iter().any(|it| options.iter().any(|start| it.starts_with(start)));
    let has_letter = |letters: &[char]| {
        texts.iter().any(|it| it.starts_with('-') && !it.starts_with("--") && it.contains(letters))
    };
    match program {
        "echo" => {
            args.iter().any(|word| word.unknown && word.text().replace("$?", "").contains('$'))
        }
        "find" => starts(&["-delete", "-exec", "-ok", "-fprint", "-fls", "-files0-from"]),
        "rg" => {
            starts(&["--pre=", "--pre-", "--hostname-bin"]) || texts.iter().any(|it| it == "--pre")
        }
        "sort" => has_letter(&['o']) || starts(&["--o", "--com", "--fil"]),
        "uniq" => texts.iter().filter(|it| !it.starts_with('-') || *it == "-").count() > 1,
        "tree" => has_letter(&['o', 'R']),
        "file" => has_letter(&['C', 'f']) || starts(&["--com", "--fil"]),
        "wc" | "du" => starts(&["--fil"]),
        "jq" => {
            has_letter(&['f'])
                || starts(&["--from"])
                || texts.iter().any(|it| it.to_lowercase().contains("env"))
        }
        "sed" => sed_script(&texts).is_none(),
        "cp" | "mv" => {
            texts.iter().any(|it| it.starts_with("/dev/"))
                || has_letter(&['s', 'l'])
                || starts(&["--sy", "--li"])
        }
        "git" => git_does_more(&texts),
        _ => false,
    }
}

fn git_does_more(args: &[String]) -> bool {
    let mut args = args.iter().map(String::as_str).peekable();
    while let Some(option) = args.next_if(|it| it.starts_with('-')) {
        match option {
            "--no-pager" | "-P" | "--version" => {}
            "-C" => _ = args.next(),
            // The rest can change git's settings, and so what it runs.
            _ => return true,
        }
    }
    let command = args.next().unwrap_or_default();
    let is_short = |option: &str, letter| {
        !option.starts_with("--") && option.starts_with('-') && option.contains(letter)
    };
    // Git takes any unambiguous start of a long option.
    let is_long = |option: &str, names: &[&str]| {
        let option = option.split('=').next().unwrap_or_default();
        option.len() > 3 && names.iter().any(|name| name.starts_with(option))
    };
    args.any(|option| {
        is_long(
            option,
            &["--output", "--ext-diff", "--open-files-in-pager", "--no-verify", "--amend"],
        ) || (command == "grep" && is_short(option, 'O'))
            || (command == "checkout" && (is_short(option, 'f') || is_long(option, &["--force"])))
            || (command == "commit" && is_short(option, 'n'))
    })
}

/// The place of `sed`'s script among its arguments, if that only prints, deletes or replaces text.
fn sed_script(args: &[String]) -> Option<usize> {
    let is_plain = |option: &&String| matches!(option.as_str(), "-n" | "-E" | "-r" | "-i" | "-e");
    let at = args.iter().take_while(is_plain).count();
    let has_more_options = args.iter().skip(at).any(|it| it.starts_with('-'));
    let script = args.get(at)?;
    (!has_more_options && script.split(';').all(is_plain_sed_command)).then_some(at)
}

fn is_plain_sed_command(command: &str) -> bool {
    // After a backslash or inside brackets, a slash does not end a pattern.
    let is_bracketed = |part: &str| {
        part.matches('[').count() != part.matches(']').count()
            || part.contains("[]")
            || part.contains("[^]")
    };
    if command.contains(['\n', '\r'])
        || command.contains("\\/")
        || command.split('/').any(is_bracketed)
    {
        return false;
    }
    let is_lines = |text: &str| text.chars().all(|c| c.is_ascii_digit() || ",$+ ".contains(c));
    let is_ending = |text: &str| text.strip_suffix(['p', 'd', 'q']).is_some_and(is_lines);
    match Vec::from_iter(command.split('/')).as_slice() {
        [lines] => is_ending(lines),
        [before, _, after] => is_lines(before) && is_ending(after),
        ["", _, ",", _, after] => is_ending(after),
        [before, _, _, flags] => {
            before.strip_suffix('s').is_some_and(is_lines)
                && flags.chars().all(|c| "gpI".contains(c))
        }
        _ => false,
    }
}
