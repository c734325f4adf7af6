//! What the source of a pure crate must say, and must not.

use super::{
    Report,
    source::{Source, Token, ends, starts},
};
use crate::{
    layers::{self, Kind},
    workspace::Package,
};
use std::path::PathBuf;

/// The lints that the crate's root must deny, and that nothing in it may switch off.
const ARITHMETIC_LINTS: [&str; 2] = ["arithmetic_side_effects", "float_arithmetic"];

const RANDOM_ORDER: &[&str] = &["HashMap", "HashSet", "RandomState", "hashbrown"];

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

pub(super) fn check(package: &Package, sources: &[Source], report: &mut Report<'_>) {
    if !layers::is(&package.name, Kind::Pure) {
        return;
    }
    if let Some(script) = package.root_of("custom-build") {
        report.add("pure", script, "a build script can read anything, so a pure crate has none");
    }
    let library = package.folder().join("src");
    match sources.iter().find(|source| package.root_of("lib") == Some(&source.path)) {
        Some(root) if root.path.starts_with(&library) => check_attributes(root, report),
        _ => report.add("pure", &package.manifest_path, "a pure crate is a library under src/"),
    }
    let tests: Vec<PathBuf> = sources.iter().flat_map(Source::test_modules).collect();
    let shipped = sources.iter().filter(|source| {
        source.path.starts_with(&library) && !tests.iter().any(|test| source.path.starts_with(test))
    });
    for source in shipped {
        for (token, before, rest) in source.places().filter(|(token, ..)| !token.in_test) {
            if let Some(problem) = objection(token, before, rest) {
                report.add_at("pure", &source.path, token.line, problem);
            }
        }
    }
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

fn objection(token: &Token, before: &[Token], rest: &[Token]) -> Option<String> {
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
    } else if starts(rest, "extern crate std") {
        "`extern crate std` undoes `#![no_std]`".into()
    } else if starts(rest, "include !") || starts(rest, "path =") && is_in_attribute(token, before)
    {
        format!("`{word}` brings in code from where this check does not look")
    } else if is_switched_off(token, before) {
        format!("`clippy::{word}` is switched off: use checked or saturating arithmetic")
    } else {
        return None;
    })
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
