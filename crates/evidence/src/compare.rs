//! Compares a journal with what an anchor attests. Nothing here reads a file or a socket.

use crate::{TreeHead, journal::sound_entry, merkle::Frontier};
use outlay_core_types::{Digest, Domain};
use serde::{Serialize, Serializer};
use std::{cmp::Reverse, fmt};

/// How a journal stands to its anchor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AnchorState {
    /// Everything that the anchor attests is in the journal, unchanged.
    Consistent,
    /// The anchor attests more entries than the journal has.
    Truncated,
    /// An entry that the anchor attests has changed.
    Diverged,
    /// The anchor could not be read, or attests nothing.
    Unknown,
}

/// The result of [`compare`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    pub state: AnchorState,
    /// The size of the largest tree that the anchor attests.
    pub attested: u64,
    /// How many of the journal's entries no matching tree covers.
    pub unattested: u64,
}

/// Compares a journal's lines with the tree heads that an anchor holds. An anchor that is empty
/// or cannot be read holds none.
///
/// ```
/// use outlay_audit::{Draft, Head};
/// use outlay_core_types::Timestamp;
/// use outlay_evidence::{AnchorState, TreeHead, compare, leaf_of};
///
/// let mut head = Head::default();
/// let lines = [(); 3].map(|()| head.append(Timestamp::EPOCH, &Draft::new("thaw", "{}")));
/// let attested = [TreeHead::of(lines[..2].iter().map(leaf_of))];
///
/// assert_eq!(compare(&lines, &attested).state, AnchorState::Consistent);
/// assert_eq!(compare(&lines, &attested).unattested, 1);
/// assert_eq!(compare(&lines[..1], &attested).state, AnchorState::Truncated);
/// assert_eq!(compare(&lines, &[]).state, AnchorState::Unknown);
/// ```
pub fn compare(
    lines: impl IntoIterator<Item = impl AsRef<[u8]>>,
    attested: &[TreeHead],
) -> Comparison {
    let mut check = AnchorCheck::new(attested.into());
    lines.into_iter().for_each(|line| check.push(line));
    check.finish()
}

/// What a journal line puts in the tree: its entry's hash. A line that is not a sound entry gets a
/// digest that no entry has, so an edit shows even where the stated hash was left alone.
pub fn leaf_of(line: impl AsRef<[u8]>) -> Digest {
    let line = line.as_ref();
    match str::from_utf8(line).ok().and_then(sound_entry) {
        Some(entry) => entry.hash(),
        None => Digest::of(Domain::new("outlay/broken-entry/v1"), &[line]),
    }
}

/// [`compare`], one line at a time. It keeps no line.
#[derive(Clone, Debug)]
pub struct AnchorCheck {
    /// The heads not reached yet, smallest last.
    ahead: Vec<TreeHead>,
    attested: u64,
    matched: u64,
    diverged: bool,
    frontier: Frontier,
}

impl AnchorCheck {
    pub fn new(mut attested: Vec<TreeHead>) -> Self {
        attested.retain(|head| head.size > 0);
        attested.sort_by_key(|head| Reverse(head.size));
        Self {
            attested: attested.first().map_or(0, |head| head.size),
            ahead: attested,
            matched: 0,
            diverged: false,
            frontier: Frontier::default(),
        }
    }

    pub fn push(&mut self, line: impl AsRef<[u8]>) {
        self.frontier.push(leaf_of(line));
        while let Some(head) = self.ahead.pop_if(|head| head.size == self.frontier.size()) {
            self.diverged |= head != self.frontier.head();
            if !self.diverged {
                self.matched = head.size;
            }
        }
    }

    pub fn finish(&self) -> Comparison {
        Comparison::new(self.frontier.size(), self.attested, self.matched, self.diverged)
    }
}

impl Comparison {
    pub(crate) fn new(entries: u64, attested: u64, matched: u64, diverged: bool) -> Self {
        let state = match attested {
            0 => AnchorState::Unknown,
            _ if diverged => AnchorState::Diverged,
            _ if attested > entries => AnchorState::Truncated,
            _ => AnchorState::Consistent,
        };
        Self { state, attested, unattested: entries.saturating_sub(matched) }
    }
}

impl fmt::Display for AnchorState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Consistent => "consistent",
            Self::Truncated => "truncated",
            Self::Diverged => "diverged",
            Self::Unknown => "unknown",
        })
    }
}

impl Serialize for AnchorState {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
