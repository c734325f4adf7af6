//! What the source of a pure crate must say, and must not.

use crate::{
    Declaration, Report, Result,
    source::{Source, Token, ends, starts},
    workspace::Package,
};
use std::path::PathBuf;

/// The lints that a strict crate's root must deny, and that nothing in it may switch off.
const ARITHMETIC_LINTS: [&str; 2] = ["arithmetic_side_effects", "float_arithmetic"];

const RANDOM_ORDER: &[&str] = &["HashMap", "HashSet", "RandomState", "hashbrown"];

/// The ways to ask for the time, or the machine's time zone, in `std` and in `jiff`.
const CLOCKS: &[&str] = &[
    "SystemTime",
    "Instant",
    "UNIX_EPOCH",
    "Timestamp : : now",
    "Zoned : : now",
    "TimeZone : : system",
    "TimeZone : : try_system",
];

/// The modules of `std` that reach outside the process, or bring all of it in under another name.
const OUTSIDE: &[&str] = &["env", "fs", "io", "net", "os", "path", "process", "thread", "*"];

const INTERIOR_MUTABILITY: &[&str] = &[
    "Cell",
    "LazyCell",
    "LazyLock",
    "Mutex",
    "OnceCell",
    "OnceLock",
    "RefCell",
    "RwLock",
    "UnsafeCell",
    "thread_local",
];

pub(crate) fn check(
    package: &Package,
    declaration: &Declaration,
    report: &mut Report<'_>,
) -> Result {
    if let Some(script) = package.root_of("custom-build") {
        report.add("pure", script, "a build script can read anything, so a pure crate has none");
    }
    let folder = package.folder().join("src");
    let sources = Source::all_in(&folder)?;
    match sources.iter().find(|source| package.library() == Some(&source.path)) {
        Some(root) if declaration.strict => check_attributes(root, report),
        Some(_) => {}
        None => report.add("pure", &package.manifest_path, "a pure crate is a library under src/"),
    }
    // Tests and programs are no part of the library that decides.
    let mut apart: Vec<PathBuf> = sources.iter().flat_map(Source::test_modules).collect();
    apart.extend([folder.join("main.rs"), folder.join("bin")]);
    for source in &sources {
        if apart.iter().any(|path| source.path.starts_with(path)) {
            continue;
        }
        for (token, before, rest) in source.places().filter(|(token, ..)| !token.in_test) {
            let loophole = || loophole(token, before, rest).filter(|_| declaration.strict);
            if let Some(problem) = impurity(token, before, rest).or_else(loophole) {
                report.add_at("pure", &source.path, token.line, problem);
            }
        }
    }
    Ok(())
}

fn check_attributes(root: &Source, report: &mut Report<'_>) {
    let has = |opening: &str, word: &str| {
        let mut attributes =
            root.places().filter(|(token, _, rest)| token.depth == 0 && starts(rest, opening));
        attributes.any(|(_, _, rest)| {
            rest.iter().take_while(|token| token.text != "]").any(|token| token.text == word)
        })
    };
    let mut missing = Vec::new();
    if !has("# ! [ no_std", "no_std") {
        missing.push("no_std".to_owned());
    }
    if !has("# ! [ forbid", "unsafe_code") {
        missing.push("forbid(unsafe_code)".into());
    }
    for lint in ARITHMETIC_LINTS.into_iter().chain(["as_conversions"]) {
        if !has("# ! [ deny", lint) && !has("# ! [ forbid", lint) {
            missing.push(format!("deny(clippy::{lint})"));
        }
    }
    for attribute in missing {
        report.add("pure", &root.path, format!("`#![{attribute}]` is missing"));
    }
}

/// Why a decision could come out differently because of this token, if it could.
fn impurity(token: &Token, before: &[Token], rest: &[Token]) -> Option<String> {
    let word = token.text.as_str();
    let is_atomic =
        word.starts_with("Atomic") && is_atomic_width(word.trim_start_matches("Atomic"));
    Some(if is_float(word, before) {
        format!("`{word}` is a float: use `Fixed` or `Amount`")
    } else if RANDOM_ORDER.contains(&word) {
        format!("`{word}` has a random order: use a `BTreeMap` or a `BTreeSet`")
    } else if INTERIOR_MUTABILITY.contains(&word) || is_atomic || starts(rest, "sync : : atomic") {
        let word = if word == "sync" { "sync::atomic" } else { word };
        format!("`{word}` is interior mutability, by which one decision could change the next")
    } else if starts(rest, "static mut") && !ends(before, "'") {
        "`static mut` is state, by which one decision could change the next".into()
    } else if CLOCKS.iter().any(|clock| starts(rest, clock)) {
        format!("`{word}` reads the machine's clock: use `case.now`, which the journal records")
    } else if OUTSIDE.contains(&word) && is_under_std(token, before) {
        format!("`std::{word}` reaches what the journal does not record: use settings or meters")
    } else if starts(rest, "std as") {
        "`std` under another name hides its uses from this check".into()
    } else if word == "unsafe" && !starts(rest, "unsafe (") {
        "`unsafe` code can read anything".into()
    } else if starts(rest, "include !") || starts(rest, "path =") && is_in_attribute(token, before)
    {
        format!("`{word}` brings in code from where this check does not look")
    } else {
        return None;
    })
}

/// How this token undoes an attribute that a strict crate must have, if it does.
fn loophole(token: &Token, before: &[Token], rest: &[Token]) -> Option<String> {
    if starts(rest, "extern crate std") {
        return Some("`extern crate std` undoes `#![no_std]`".into());
    }
    let advice = "use checked or saturating arithmetic";
    is_switched_off(token, before)
        .then(|| format!("`clippy::{}` is switched off: {advice}", token.text))
}

/// Whether it is the `x` of `std::x`, or of `std::{w, x}`.
fn is_under_std(token: &Token, before: &[Token]) -> bool {
    let starts_a_member = ends(before, "{") || ends(before, ",");
    ends(before, "std : :") || starts_a_member && ends(up_to_bracket(token, before), "std : : {")
}

fn is_float(word: &str, before: &[Token]) -> bool {
    if word.starts_with(|first: char| first.is_ascii_digit()) {
        // In `pair.0.1` the lexer finds the literal `0.1`.
        let is_field = ends(before, ".") && !ends(before, ". .");
        return match syn::parse_str(word) {
            Ok(syn::Lit::Float(_)) => !is_field,
            Ok(syn::Lit::Int(integer)) => integer.suffix().starts_with('f'),
            _ => false,
        };
    }
    let is_name = word.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    is_name && word.split('_').any(|part| matches!(part, "f16" | "f32" | "f64" | "f128"))
}

fn is_atomic_width(width: &str) -> bool {
    let integer = width.strip_prefix(['I', 'U']);
    matches!(width, "Bool" | "Ptr")
        || integer.is_some_and(|bits| bits == "size" || bits.parse::<u8>().is_ok())
}

/// Whether it names an arithmetic lint, or their group, in anything but `deny` or `forbid`.
fn is_switched_off(token: &Token, before: &[Token]) -> bool {
    let word = token.text.as_str();
    (ARITHMETIC_LINTS.contains(&word) || word == "restriction")
        && ends(before, "clippy : :")
        && !["deny (", "forbid ("].iter().any(|level| ends(up_to_bracket(token, before), level))
}

fn is_in_attribute(token: &Token, before: &[Token]) -> bool {
    ["# [", "cfg_attr ("].iter().any(|opening| ends(up_to_bracket(token, before), opening))
}

/// The tokens as far as the bracket that is open around this one.
fn up_to_bracket<'a>(token: &Token, before: &'a [Token]) -> &'a [Token] {
    let bracket = before.iter().rposition(|outer| outer.depth < token.depth);
    bracket.and_then(|bracket| before.get(..=bracket)).unwrap_or_default()
}
