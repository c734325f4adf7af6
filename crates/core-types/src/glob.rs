//! Patterns in which `*` stays inside one `/` segment and `**` crosses them.

use crate::{Name, normalize};
use alloc::{boxed::Box, format, string::String, vec::Vec};
use core::fmt;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A compiled pattern. Matching never backtracks, so no text can make it slow.
///
/// `a/**` also matches `a` itself, and `**/` may stand for no folder at all.
///
/// ```
/// use outlay_core_types::Glob;
/// assert!(Glob::new("/srv/**/*.pem").matches("/srv/app/tls.pem"));
/// assert!(!Glob::new("/srv/*").matches("/srv/app/tls.pem"));
/// ```
#[derive(Clone)]
pub struct Glob {
    source: Name,
    prefix: Box<[u8]>,
    middle: Box<[Step]>,
    suffix: Box<[u8]>,
    /// The longest run of plain bytes in `middle`. Most texts are ruled out by lacking it.
    needle: Box<[u8]>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    Byte(u8),
    /// `*`
    Segment,
    /// `**`
    Anything,
    /// `**/` at the start or after a slash
    Folders,
    /// `/**` at the end
    Below,
}

impl Glob {
    /// The longest pattern that a policy or a record may hold, in bytes.
    pub const MAX_BYTES: usize = 1024;

    /// The pattern that this text spells.
    pub fn new(pattern: &str) -> Self {
        let mut steps = Vec::new();
        let mut rest = pattern.as_bytes();
        loop {
            let at_start = matches!(steps.last(), None | Some(Step::Byte(b'/') | Step::Folders));
            let (step, after) = match rest {
                [] => break,
                [b'/', b'*', b'*'] => (Step::Below, [].as_slice()),
                [b'*', b'*', b'/', after @ ..] if at_start && after != b"**" => {
                    (Step::Folders, after)
                }
                [b'*', b'*', after @ ..] => (Step::Anything, after),
                [b'*', after @ ..] => (Step::Segment, after),
                [byte, after @ ..] => (Step::Byte(*byte), after),
            };
            steps.push(step);
            rest = after;
        }
        let literal = |step: &Step| if let Step::Byte(byte) = step { Some(*byte) } else { None };
        let prefix: Box<[u8]> = steps.iter().map_while(literal).collect();
        steps.drain(..prefix.len());
        let mut suffix: Vec<u8> = steps.iter().rev().map_while(literal).collect();
        suffix.reverse();
        steps.truncate(steps.len().saturating_sub(suffix.len()));
        let longest = steps.split(|step| literal(step).is_none()).max_by_key(|run| run.len());
        let needle = longest.unwrap_or_default().iter().filter_map(literal).collect();
        let (middle, suffix) = (steps.into(), suffix.into());
        Self { source: Name::new(pattern), prefix, middle, suffix, needle }
    }

    /// A pattern for resources, spelt as [`normalize`] spells them.
    pub fn for_resource(pattern: &str) -> Self {
        let is_made_of = |text: &str, is: fn(char) -> bool| text.chars().all(|c| c == '*' || is(c));
        let digits = pattern.strip_prefix("0x").or_else(|| pattern.strip_prefix("0X"));
        if digits.is_some_and(|digits| is_made_of(digits, |c| c.is_ascii_hexdigit())) {
            return Self::new(&pattern.to_ascii_lowercase());
        }
        match pattern.split_once("://") {
            // With a star in its scheme it would be taken for a path, and lose a slash.
            Some((scheme, rest))
                if scheme.contains('*') && is_made_of(scheme, |c| c.is_ascii_alphabetic()) =>
            {
                let url = ["x://", rest].concat();
                Self::new(&normalize(&url).replacen('x', &scheme.to_ascii_lowercase(), 1))
            }
            _ => Self::new(&normalize(pattern)),
        }
    }

    /// The pattern as text.
    pub fn as_str(&self) -> &str {
        &self.source
    }

    /// The bytes with which every match begins.
    pub fn prefix(&self) -> &[u8] {
        &self.prefix
    }

    /// A regular expression over bytes, in the syntax of the `regex` crates with `(?s-u)`, whose whole
    /// matches are the same texts.
    pub fn to_regex(&self) -> String {
        let bytes = |bytes: &'_ [u8]| Vec::from_iter(bytes.iter().copied().map(Step::Byte));
        let steps = [bytes(&self.prefix), self.middle.to_vec(), bytes(&self.suffix)].concat();
        let spell = |step| match step {
            Step::Byte(byte) => format!("\\x{byte:02x}"),
            Step::Segment => "[^/]*".into(),
            Step::Anything => ".*".into(),
            Step::Folders => "(?:.*/)?".into(),
            Step::Below => "(?:/.*)?".into(),
        };
        steps.into_iter().map(spell).collect()
    }

    /// Whether the whole of `text` matches.
    #[inline]
    pub fn matches(&self, text: &str) -> bool {
        let rest = text.as_bytes().strip_prefix(&*self.prefix);
        let Some(rest) = rest.and_then(|rest| rest.strip_suffix(&*self.suffix)) else {
            return false;
        };
        match *self.middle {
            [] => rest.is_empty(),
            [Step::Segment] => !rest.contains(&b'/'),
            [Step::Anything] => true,
            [Step::Folders] => matches!(rest.last(), None | Some(b'/')),
            [Step::Below] => matches!(rest.first(), None | Some(b'/')),
            _ => self.has_needle(rest) && self.matches_middle(rest),
        }
    }

    fn has_needle(&self, text: &[u8]) -> bool {
        let first = self.needle.first();
        first.is_none()
            || text
                .windows(self.needle.len())
                .any(|run| run.first() == first && *run == *self.needle)
    }

    /// Takes the steps in turn, tracking every position in the text that they can reach.
    fn matches_middle(&self, text: &[u8]) -> bool {
        let (mut short, mut long) = ([false; 128], Vec::new());
        let reached = short.get_mut(..text.len()).unwrap_or_else(|| {
            long.resize(text.len(), false);
            &mut long
        });
        let mut start_reached = true;
        for &step in &self.middle {
            let (mut before, mut running) = (start_reached, false);
            start_reached &= !matches!(step, Step::Byte(_));
            let mut any = start_reached;
            for (slot, &byte) in reached.iter_mut().zip(text) {
                let here = *slot;
                running = match step {
                    Step::Byte(expected) => before && byte == expected,
                    Step::Segment => (running || before) && byte != b'/',
                    Step::Anything | Step::Folders => running || before,
                    Step::Below => running || (before && byte == b'/'),
                };
                *slot = match step {
                    Step::Byte(_) => running,
                    Step::Folders => here || (running && byte == b'/'),
                    _ => here || running,
                };
                any |= *slot;
                before = here;
            }
            if !any {
                return false;
            }
        }
        reached.last().copied().unwrap_or(start_reached)
    }
}

impl PartialEq for Glob {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl Eq for Glob {}

impl fmt::Debug for Glob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.source, f)
    }
}

impl Serialize for Glob {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.source.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Glob {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        crate::text::deserialize(deserializer, "a pattern", |text| match text.len() {
            ..=Self::MAX_BYTES => Ok(Self::new(text)),
            _ => Err("a pattern is at most 1024 bytes long"),
        })
    }
}
