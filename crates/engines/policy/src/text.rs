//! Tests on text.

use alloc::{boxed::Box, string::String, vec::Vec};
use outlay_core_types::Glob;

#[derive(Clone, Debug)]
pub(crate) enum TextTest {
    /// Sorted.
    Among(Box<[String]>),
    Contains(String),
    Matches(Glob),
    /// The pieces between the stars of a pattern whose stars stand for anything at all.
    Pieces(Box<[String]>),
}

impl TextTest {
    pub(crate) fn among(words: impl IntoIterator<Item = String>) -> Self {
        let mut words: Vec<String> = words.into_iter().collect();
        words.sort_unstable();
        Self::Among(words.into())
    }

    /// A pattern for shell commands, in which `*` also crosses `/`.
    pub(crate) fn command(pattern: &str) -> Self {
        if !pattern.contains("**") {
            return Self::Pieces(pattern.split('*').map(Into::into).collect());
        }
        let mut single: Vec<char> = pattern.chars().collect();
        single.dedup_by(|one, other| *one == '*' && *other == '*');
        Self::Matches(Glob::new(&String::from_iter(single).replace('*', "**")))
    }

    #[inline(always)]
    pub(crate) fn passes(&self, text: &str) -> bool {
        // Names that share a length mostly share a beginning too, so the end is tried first.
        match self {
            Self::Among(words) if let [word] = &**words => {
                word.as_bytes().last() == text.as_bytes().last() && word == text
            }
            _ => self.search(text),
        }
    }

    fn search(&self, text: &str) -> bool {
        match self {
            Self::Among(words) if words.len() <= 8 => words.iter().any(|word| word == text),
            Self::Among(words) => words.binary_search_by(|word| word.as_str().cmp(text)).is_ok(),
            Self::Contains(fragment) => text.contains(fragment.as_str()),
            Self::Matches(glob) => glob.matches(text),
            Self::Pieces(pieces) => has_pieces(text, pieces).is_some(),
        }
    }

    /// Whatever passes begins with one of these. `None` when it may begin with anything.
    pub(crate) fn prefixes(&self) -> Option<Vec<&[u8]>> {
        match self {
            Self::Among(words) => Some(words.iter().map(String::as_bytes).collect()),
            Self::Matches(glob) if !glob.prefix().is_empty() => Some([glob.prefix()].into()),
            _ => None,
        }
    }
}

fn has_pieces(text: &str, pieces: &[String]) -> Option<()> {
    let [first, middle @ .., last] = pieces else {
        return (pieces.first()? == text).then_some(());
    };
    let rest = text.strip_prefix(first.as_str())?.strip_suffix(last.as_str())?;
    middle.iter().try_fold(rest, |rest, piece| Some(rest.split_once(piece.as_str())?.1)).map(drop)
}
