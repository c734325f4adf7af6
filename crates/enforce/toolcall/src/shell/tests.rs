//! Lines and what is found in them, and a comparison with Bash itself.

use super::{Line, TooComplex, guess, read};
use crate::paths::{Places, Targets};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use std::{fs, path::Path};

fn read_in(folder: &Path, text: &str) -> Result<(Line, Vec<String>), TooComplex> {
    let places = Places::new(Some(folder.into()), Some("/nowhere/home".into()));
    let mut targets = Targets::default();
    let line = read(text, &places, &mut targets)?;
    let top = format!("{}/", folder.display());
    Ok((line, targets.into_vec().iter().map(|target| target.value.replace(&top, "")).collect()))
}

fn line(text: &str) -> Line {
    read_in(Path::new("/nowhere"), text).unwrap().0
}

#[test]
fn plain_lines_are_understood() {
    for (text, commands) in [
        ("git   status", &["git status"][..]),
        ("git fetch && git clean -fd", &["git fetch", "git clean -fd"]),
        ("a; b | c || d & e\nf |& g", &["a", "b", "c", "d", "e", "f", "g"]),
        ("echo 'a; rm x' \"b && c\" d\\;e ''", &["echo 'a; rm x' 'b && c' d;e ''"]),
        ("ls # it's; rm x\nb a#b", &["ls", "b a#b"]),
        ("a 2>&1 >/dev/null <in", &["a"]),
        ("a > out 2>> 'my log' &>all", &["a", "> out", "> 'my log'", "> all"]),
        ("PATH=bin a B=c", &["PATH=bin", "a B=c"]),
        ("./git status", &["./git status", "git status"]),
        ("'git status'", &["'git status'"]),
        ("git -C x --no-pager log", &["git -C x --no-pager log", "git log"]),
        ("if a; then b; else ! c; fi", &["a", "b", "c"]),
        ("echo $(a) $b $((1 + 2))", &["a", "echo $(a) $b '$((1 + 2))'"]),
        ("cat <<'E'\n$(rm x)\nE\nb", &["cat", "b"]),
        ("cat <<-E\n\trm x\n\tE\nb", &["cat", "b"]),
        ("ls \"$HOME\" ${HOME}/a", &["ls ~ ~/a"]),
        ("mv a.{b,c}", &["mv a.b a.c"]),
        ("[ -f a ]", &["[ -f a ]"]),
        ("command -v rm", &["command -v rm"]),
        ("a\r", &["'a\r'"]),
        (" # nothing", &[""]),
    ] {
        let line = line(text);
        assert_eq!(line.commands, commands, "{text}");
        assert_eq!(line.unclear, None, "{text}");
    }
}

#[test]
fn a_command_is_found_wherever_it_hides() {
    for text in [
        "r''m x",
        "\\rm \"x\"",
        "r\\\nm x",
        "$'\\x72\\155' x",
        "/bin/rm x",
        "{rm,x}",
        "{,} rm x",
        "a\nrm x",
        "(a; (rm x))",
        "{ rm x; } > log",
        "echo $(rm x)",
        "echo \"`rm x`\"",
        "echo `echo \\`rm x\\``",
        "echo \"$\\\n(rm x)\"",
        "echo \"$(echo \")\"; rm x)\"",
        "echo ${a:-$(rm x)}",
        "echo $((1 + $(rm x)))",
        "echo $'\\''; rm x",
        "echo \\\\\nrm x",
        "a # b \\\nrm x",
        "cat <(rm x)",
        "a > >(rm x)",
        "a > $(rm x)",
        "A=$(rm x)",
        ">log 2>&1 A=b rm x",
        "{fd}>log rm x",
        ">&-rm x",
        "cat <<E\n$(rm x)\nE",
        "cat <<E\nE\\\n\nrm x\nE",
        "cat <<E; rm x\nE",
        "echo $(cat <<E\nE)\nrm x\nE\n)",
        "cat <<E $(\nrm x\nE\n)\nE",
        "for a in b; do rm x; done",
        "for a do rm x; done",
        "while rm x; do :; done",
        "case a in a) rm x;; esac",
        "echo $(case a in a) rm x;; esac)",
        "f() { rm x; }",
        "function f { rm x; }",
        "time -p { rm x; }",
        "sudo -Eu root -- env -i A=b nice -n5 timeout -s KILL 5 rm x",
        "sudo --user root --chdir=/ command rm x",
        "env -S 'rm x'",
        "exec -a b rm x",
        "bash -euo pipefail -lc 'a && sh -c \"rm x\"'",
        "bash -c -- 'rm x'",
        "su root -c 'rm x'",
        "flock f -c 'rm x'",
        "watch -n 1 'rm x'",
        "eval 'a;' rm x",
        "trap 'rm x' EXIT",
        "alias a='rm x'",
        "bash <<< 'rm x'",
        "cat <<'E' | sh\nrm x\nE",
        "find . -exec a {} + -exec rm x \\;",
        "rm x\n'",
    ] {
        assert!(line(text).commands.contains(&"rm x".into()), "{text}: {:?}", line(text));
    }
    assert!(line("ls | xargs -0 -n 1 rm").commands.contains(&"rm ...".into()));
}

#[test]
fn what_only_a_running_shell_knows_is_unclear() {
    for text in [
        "$a x",
        "$(echo rm) x",
        "/bin/r? x",
        "=rm x",
        "git $(echo clean)",
        "git \"$a\"",
        "A=$b c",
        "a > $b",
        "a >& '$(b)'",
        "echo ${a@P}",
        "echo $((a))",
        "echo $[a]",
        "((a))",
        "[[ a =~ b|#c ]]; d",
        "a[ #]=1; b",
        "test -v 'a[$(b)]'",
        "echo a | sh",
        "source /dev/stdin",
        "ls | xargs cat",
        "sudo --odd a b",
        "ls() { ls; }",
        "ls *(e:'a':)",
        "cat **/a",
        "cat .{d..f}nv",
        "cat ~root/a",
        "cd -; a",
        "HOME=/ a",
        "a 'b",
        "a \"b",
        "a $(b",
        "a )",
        "a >",
        "cat <<E\na",
        "$'rm\\0a' x",
        "a\0b",
    ] {
        assert!(line(text).unclear.is_some(), "{text}: {:?}", line(text));
    }
    let other = guess("ls; r`m x", &Places::default(), &mut Targets::default()).unwrap();
    assert!(other.unclear.is_some() && other.commands == ["ls", "rm x"]);
}

#[test]
fn files_and_urls_are_targets() {
    let folder = tempfile::tempdir().unwrap();
    let top = folder.path().canonicalize().unwrap();
    fs::create_dir(top.join("sub")).unwrap();
    for name in [".env", "Makefile", "sub/key", "sub/.hidden"] {
        fs::write(top.join(name), "").unwrap();
    }
    for (text, targets) in [
        ("git commit -m 'edit a/b.txt' absent", &[][..]),
        ("cat Makefile new.txt ~/a", &["Makefile", "new.txt", "/nowhere/home/a"]),
        ("a <in >out 2>/dev/null", &["in", "out"]),
        ("a --file=.env -osub/x -d @b.json", &[".env", "sub/x", "b.json"]),
        ("cat .e?v */* '.e*'", &[".env", "sub/key", ".e*"]),
        ("cat .{env,x}", &[".env", ".x"]),
        ("cd sub && cat key", &["sub", "sub/key"]),
        ("sh -c 'cat .env'", &[".env"]),
        ("curl https://a.example/b", &["https://a.example/b"]),
    ] {
        assert_eq!(read_in(&top, text).unwrap().1, targets, "{text}");
    }
    assert_eq!(read_in(&top, "cat M*").unwrap().0.commands, ["cat M*", "cat Makefile"]);
}

#[test]
fn a_line_beyond_the_limits_is_refused() {
    for text in [
        "$(".repeat(100_000),
        "${a:-".repeat(100_000),
        "(".repeat(100_000),
        "sudo ".repeat(1000),
        "eval ".repeat(1000),
        "a;".repeat(5000),
        "a ".repeat(20_000),
        "{a,b}".repeat(20),
        "a".repeat(5 << 20),
    ] {
        assert!(read_in(Path::new("/nowhere"), &text).is_err(), "{:.20}", text);
    }
}

/// With no `PATH`, Bash can start no program, and reports each that it was asked for.
#[cfg(target_os = "linux")]
fn run_by_bash(folder: &Path, text: &str) -> Vec<String> {
    let report = "PATH=/nowhere; command_not_found_handle() { printf '%s\\0' \"$1\" >&99; }";
    let output = std::process::Command::new("bash")
        .args(["--norc", "-c", &format!("exec 99>&1 >/dev/null; {report}\n{text}")])
        .current_dir(folder)
        .stdin(std::process::Stdio::null())
        .output()
        .unwrap();
    String::from_utf8_lossy(&output.stdout).split_terminator('\0').map(Into::into).collect()
}

const PIECES: [&str; 44] = [
    "a", "b", "c ", "d ", " ", " ", ";", "\n", "\n", "&&", "|", "(", ")", "$(", ")", "`", "'", "'",
    "\"", "\"", "\\", "\\\n", "#", "$", "$'", "{", "}", ",", "{ ", "; }", "<<E", "<<'E'", "\nE\n",
    "E", "<<<", ">", "<(", "2>&1", ">&-", "x=", "echo ", "eval ", "time ", "! ",
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[cfg(target_os = "linux")]
    #[test]
    fn bash_runs_nothing_unlisted_from_a_clear_line(
        text in prop::collection::vec(select(&PIECES[..]), 2..12)
            .prop_map(|pieces| pieces.concat())
            .prop_filter("unclear", |text| line(text).unclear.is_none())
    ) {
        let folder = tempfile::tempdir().unwrap();
        let listed = line(&text).commands;
        for program in run_by_bash(folder.path(), &text) {
            let name = super::spelt(&program, program.contains(['<', '>', '=']));
            let runs = |command: &String| format!("{command} ").starts_with(&format!("{name} "));
            prop_assert!(listed.iter().any(runs), "{program:?} is not in {listed:?}");
        }
    }

    #[test]
    fn any_text_gives_a_command(text in "[ -~\n\té]{0,60}") {
        prop_assert!(!line(&text).commands.is_empty());
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_comparison_sees_what_bash_runs() {
    assert_eq!(run_by_bash(Path::new("/"), "echo $(a); 'b c' d"), ["a", "b c"]);
}
