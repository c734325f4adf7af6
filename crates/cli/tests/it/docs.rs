//! Runs the examples in the README and docs/, each page in a folder of its own.
//!
//! A `console` block is run, and `...` in its output matches anything. A `yaml` block that begins
//! with `version:` is checked as a policy, and one that begins with `about:` is run as a scenario.
//! A block marked `file=NAME` is first saved under that name.

use crate::support::{BINARY, Ran, Sandbox, repository};
use std::path::Path;

#[test]
fn every_example_in_the_manual_works() {
    let docs =
        std::fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.chain([repository().join("README.md")]);
    let pages: Vec<_> = pages
        .filter(|page| page.is_file() && page.extension().is_some_and(|e| e == "md"))
        .collect();
    let failures: Vec<String> = pages.iter().filter_map(|page| run_page(page).err()).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn a_wrong_example_is_caught() {
    assert!(matches("a ... d\n...", "a b\nc d\ne"));
    assert!(!matches("a ... d", "a b c"));
    let sandbox = Sandbox::empty();
    assert!(run_console(&sandbox, "$ outlay init\nUnmade ...").is_err());
    assert!(run_console(&sandbox, "$ outlay settle nobody").is_err());
}

fn run_page(page: &Path) -> Result<(), String> {
    let sandbox = Sandbox::empty();
    let text = std::fs::read_to_string(page).unwrap();
    let mut lines = text.lines().enumerate();
    while let Some((index, line)) = lines.next() {
        let Some(info) = line.strip_prefix("```") else { continue };
        let block: String = lines
            .by_ref()
            .map(|(_, line)| line)
            .take_while(|line| *line != "```")
            .flat_map(|line| [line, "\n"])
            .collect();
        run_block(&sandbox, info, &block)
            .map_err(|failure| format!("{}:{}: {failure}", page.display(), index + 1))?;
    }
    Ok(())
}

fn run_block(sandbox: &Sandbox, info: &str, block: &str) -> Result<(), String> {
    let name = info.split_whitespace().find_map(|word| word.strip_prefix("file="));
    let file = name.unwrap_or(".example.yaml");
    sandbox.write(file, block);
    let first = block.lines().find(|line| !line.starts_with('#')).unwrap_or_default();
    let command = match info.split_whitespace().next() {
        Some("console") => return run_console(sandbox, block),
        Some("yaml") if first.starts_with("version:") && !file.ends_with("outlay.yaml") => "check",
        Some("yaml") if first.starts_with("about:") => "simulate",
        _ => return Ok(()),
    };
    let ran = sandbox.run(&[command, file]);
    if ran.code == 0 { Ok(()) } else { Err(format!("{}{}", ran.stdout, ran.stderr)) }
}

fn run_console(sandbox: &Sandbox, block: &str) -> Result<(), String> {
    let path = format!(
        "{}:{}",
        Path::new(BINARY).parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    for example in format!("\n{}", block.replace("\\\n", " ")).split("\n$ ").skip(1) {
        let (line, expected) = example.split_once('\n').unwrap_or((example, ""));
        let script = format!("exec 2>&1; {}", line.replace("cargo run --", "outlay"));
        let ran = Ran::of(sandbox.program("sh").args(["-c", &script]).env("PATH", &path), b"");
        // An example that shows no output must at least succeed.
        if !(if expected.trim().is_empty() {
            ran.code == 0
        } else {
            matches(expected, &ran.stdout)
        }) {
            return Err(format!(
                "$ {line}\nexpected:\n{expected}\ngot, with exit code {}:\n{}",
                ran.code, ran.stdout
            ));
        }
    }
    Ok(())
}

/// Ignores how much white space there is.
fn matches(expected: &str, found: &str) -> bool {
    let squeeze = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let (expected, found) = (squeeze(expected), squeeze(found));
    let mut pieces = expected.split("...").map(str::trim).collect::<Vec<_>>().into_iter();
    let Some(rest) = found.strip_prefix(pieces.next().unwrap()) else { return false };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    pieces
        .try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1))
        .is_some_and(|rest| rest.ends_with(last))
}
