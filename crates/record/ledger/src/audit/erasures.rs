//! Reads a journal's erasures ahead of a replay, since each explains entries that come before it.

use crate::entry::Body;
use crate::state::Books;
use crate::{Recorded, Result};

/// What an erasure's entry has in its text. Any other line that has it is told apart by reading it.
const MARK: &str = r#""kind":"erase""#;

/// Stores what the erasures among these lines leave of their actions. A line that is not sound is
/// reported when the replay comes to it.
pub(super) fn foresee(books: &mut Books<'_>, lines: &[Vec<u8>]) -> Result<()> {
    let texts = lines.iter().filter_map(|line| str::from_utf8(line).ok());
    for entry in texts.filter(|text| text.contains(MARK)).map(str::parse) {
        if let Ok(Recorded { seq, body: Body::Erase(erased), .. }) = entry {
            books.keep_residues(seq, erased);
        }
    }
    books.flush()
}
