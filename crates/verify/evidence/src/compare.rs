//! Compares a journal with what an anchor attests. Nothing here reads a file or a socket.

use crate::{TreeHead, journal::is_sound, merkle::Frontier};
use outlay_audit::Entry;
use outlay_core_types::Digest;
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
    /// How the journal compares with the anchor.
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
/// let attested = [TreeHead::of(lines[..2].iter().filter_map(leaf_of))];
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
    lines.into_iter().for_each(|line| check.push(entry_of(line.as_ref()).as_ref()));
    check.finish()
}

/// What a journal line puts in the tree: its entry's hash, if that and its commitments hold.
pub fn leaf_of(line: impl AsRef<[u8]>) -> Option<Digest> {
    entry_of(line.as_ref()).filter(is_sound).map(|entry| entry.hash())
}

fn entry_of(line: &[u8]) -> Option<Entry<'_>> {
    Entry::parse(str::from_utf8(line).ok()?).ok()
}

/// [`compare`], one entry at a time. It keeps no entry.
#[derive(Clone, Debug)]
pub(crate) struct AnchorCheck {
    /// The heads not reached yet, smallest last.
    ahead: Vec<TreeHead>,
    attested: u64,
    matched: u64,
    diverged: bool,
    frontier: Frontier,
}

impl AnchorCheck {
    pub(crate) fn new(mut attested: Vec<TreeHead>) -> Self {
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

    /// `None` stands for a line that is no entry.
    pub(crate) fn push(&mut self, entry: Option<&Entry<'_>>) {
        let place = self.size();
        // This shows an edit that left the stated hash alone, and tells a gap from a cut tail.
        let is_in_order = || entry.is_some_and(|entry| entry.seq() == place && is_sound(entry));
        self.diverged |= place < self.attested && !is_in_order();
        self.frontier.push(entry.map(Entry::hash).unwrap_or_default());
        while let Some(head) = self.ahead.pop_if(|head| head.size == self.frontier.size()) {
            self.diverged |= head != self.frontier.head();
            if !self.diverged {
                self.matched = head.size;
            }
        }
    }

    pub(crate) fn size(&self) -> u64 {
        self.frontier.size()
    }

    pub(crate) fn finish(&self) -> Comparison {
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
