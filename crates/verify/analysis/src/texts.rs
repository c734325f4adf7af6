//! Sorts all the texts that one field can have into classes that no test tells apart.
//!
//! Each word that a policy lists is a class. Every other text falls into an *open* class by the
//! patterns that it matches, and an automaton finds which of those classes have any text.

use outlay_governor::form::Texts;
use regex_automata::dfa::{Automaton, StartKind, dense};
use regex_automata::nfa::thompson;
use regex_automata::util::{start, syntax};
use regex_automata::{Anchored, MatchKind};
use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};

const MAX_AUTOMATON_BYTES: usize = 16 << 20;
/// Each pattern that may begin anywhere can double the classes. Beyond so many classes, such
/// patterns are left out of the automaton.
const MAX_DOUBLED_CLASSES: usize = 128;
/// An example with this in it stands for many texts, each with a number in its place.
pub(crate) const MARK: &str = "x1";
/// An example is better for each of these that it matches: a clean path or URL, and one with the mark.
const TIDY: [&str; 2] = [
    r"(?:[a-z]+://|/)?\.?[!-\-0-~][ -.0-~]*(?:/\.?[!-\-0-~][ -.0-~]*)*(?:[!-.0-~])|[!-\-0-~]",
    r".*x1.*",
];

/// The tests of one field, gathered from every policy that is analysed together.
#[derive(Default)]
pub(crate) struct Gathered {
    words: BTreeSet<String>,
    patterns: BTreeMap<String, Texts>,
}

impl Gathered {
    pub(crate) fn add(&mut self, test: &Texts) {
        match test.words_or_regex() {
            Ok(words) => self.words.extend(words.into_iter().map(String::from)),
            Err(regex) => drop(self.patterns.entry(regex).or_insert_with(|| test.clone())),
        }
    }
}

/// The open classes are numbered first, and then the words.
#[derive(Default)]
pub(crate) struct Classes {
    /// A text of each open class.
    examples: Vec<String>,
    words: Vec<String>,
    /// The open classes that each pattern matches. A pattern that the automaton had no room for
    /// is not here.
    matched: BTreeMap<String, Vec<usize>>,
}

impl Classes {
    pub(crate) fn new(Gathered { words, patterns }: Gathered) -> Self {
        let all = Vec::from_iter(patterns.keys().map(String::as_str));
        let (anchored, floating): (Vec<_>, Vec<_>) =
            all.iter().partition(|regex| regex.starts_with('\\'));
        let doubled = floating.iter().fold(all.len(), |classes, _| classes.saturating_mul(2));
        let tries = [(doubled <= MAX_DOUBLED_CLASSES).then_some(all), Some(anchored)];
        let fitting = |regexes: Vec<_>| Some((open_classes(&regexes)?, regexes));
        let plain = || (BTreeMap::from([(Vec::new(), MARK.into())]), Vec::new());
        let (classes, regexes) =
            tries.into_iter().flatten().find_map(fitting).unwrap_or_else(plain);
        let mut matched = vec![Vec::new(); regexes.len()];
        for (class, patterns) in classes.keys().enumerate() {
            patterns
                .iter()
                .for_each(|&at| matched.get_mut(at).into_iter().for_each(|it| it.push(class)));
        }
        Self {
            examples: classes.into_values().collect(),
            words: words.into_iter().collect(),
            matched: regexes.into_iter().map(String::from).zip(matched).collect(),
        }
    }

    pub(crate) fn open(&self) -> usize {
        self.examples.len()
    }

    pub(crate) fn len(&self) -> usize {
        self.examples.len() + self.words.len()
    }

    /// A word, or an example of an open class.
    pub(crate) fn text(&self, class: usize) -> Option<&str> {
        let word = || self.words.get(class - self.open());
        self.examples.get(class).or_else(word).map(String::as_str)
    }

    /// The classes that pass, in order; and the test's pattern if an open class may go either way.
    pub(crate) fn passing(&self, test: &Texts) -> (Vec<usize>, Option<String>) {
        let class = |word: usize| word + self.open();
        match test.words_or_regex() {
            Ok(words) => {
                let place = |word| self.words.binary_search_by(|it| it.as_str().cmp(word)).ok();
                (words.into_iter().filter_map(place).map(class).collect(), None)
            }
            Err(regex) => {
                let open = self.matched.get(&regex);
                let words = self.words.iter().enumerate().filter(|(_, word)| test.passes(word));
                let classes = open.into_iter().flatten().copied();
                let classes = classes.chain(words.map(|(word, _)| class(word))).collect();
                (classes, open.is_none().then_some(regex))
            }
        }
    }
}

/// A text that matches all of these patterns.
pub(crate) fn example_of(regexes: &[&str]) -> Option<String> {
    open_classes(regexes)?.remove(&Vec::from_iter(0..regexes.len()))
}

/// Each combination of patterns that some text matches, with the best such text.
fn open_classes(regexes: &[&str]) -> Option<BTreeMap<Vec<usize>, String>> {
    if regexes.is_empty() {
        return Some([(Vec::new(), MARK.into())].into());
    }
    let whole = Vec::from_iter(regexes.iter().chain(&TIDY).map(|it| format!(r"(?s:{it})\z")));
    let config = dense::Config::new()
        .match_kind(MatchKind::All)
        .start_kind(StartKind::Anchored)
        .accelerate(false)
        .dfa_size_limit(Some(MAX_AUTOMATON_BYTES))
        .determinize_size_limit(Some(MAX_AUTOMATON_BYTES));
    let automaton = dense::Builder::new()
        .configure(config)
        .syntax(syntax::Config::new().unicode(false).utf8(false))
        .thompson(thompson::Config::new().utf8(false))
        .build_many(&whole)
        .ok()?;
    // One byte stands for all that the automaton treats alike, and letters are tried first.
    let mut kinds = HashSet::new();
    let bytes = (b'a'..=b'z').chain(b'!'..=b'~').chain(0..=u8::MAX);
    let bytes = Vec::from_iter(bytes.filter(|&it| kinds.insert(automaton.byte_classes().get(it))));

    let first = automaton.start_state(&start::Config::new().anchored(Anchored::Yes)).ok()?;
    let (mut seen, mut waiting) = (HashSet::from([first]), VecDeque::from([(first, Vec::new())]));
    let mut best: BTreeMap<Vec<usize>, (u8, Vec<u8>)> = BTreeMap::new();
    while let Some((state, text)) = waiting.pop_front() {
        let end = automaton.next_eoi_state(state);
        let count = if automaton.is_match_state(end) { automaton.match_len(end) } else { 0 };
        let matched = (0..count).map(|at| automaton.match_pattern(end, at).as_usize());
        let (mut own, tidy): (Vec<_>, Vec<_>) = matched.partition(|&at| at < regexes.len());
        own.sort_unstable();
        let merit = tidy.iter().map(|&at| if at == regexes.len() { 2 } else { 1 }).sum();
        let known = best.entry(own).or_insert_with(|| (merit, text.clone()));
        if merit > known.0 {
            *known = (merit, text.clone());
        }
        for &byte in &bytes {
            let next = automaton.next_state(state, byte);
            if seen.insert(next) {
                waiting.push_back((next, [text.as_slice(), &[byte]].concat()));
            }
        }
    }
    let as_text =
        |(class, (_, text)): (_, (_, Vec<u8>))| (class, String::from_utf8_lossy(&text).into());
    Some(best.into_iter().map(as_text).collect())
}
