//! The valid name that a misspelt one most likely stands for.

/// No name is this long, and distances cost the product of two lengths.
const MAX_WORD_BYTES: usize = 256;

/// The candidate nearest to `word`, if one is near enough to be what was meant.
pub(crate) fn nearest<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    if word.len() > MAX_WORD_BYTES {
        return None;
    }
    let word = word.trim().to_lowercase();
    let scored = candidates
        .into_iter()
        .filter_map(|candidate| Some((remoteness(&word, &candidate.to_lowercase())?, candidate)));
    scored.min_by_key(|(remoteness, _)| *remoteness).map(|(_, candidate)| candidate)
}

/// A slip of the fingers comes before a name that is cut short or drawn out.
fn remoteness(word: &str, candidate: &str) -> Option<(u8, usize)> {
    let distance = strsim::osa_distance(word, candidate);
    let (short, long) =
        if word.len() < candidate.len() { (word, candidate) } else { (candidate, word) };
    let is_long_enough = short.len() >= 3;
    if distance <= (long.chars().count() / 3).max(1) {
        Some((0, distance))
    } else if is_long_enough && long.rsplit(['.', '_']).next() == Some(short) {
        Some((1, distance))
    } else if is_long_enough && long.starts_with(short) {
        Some((2, distance))
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_far_word_has_no_nearest() {
        assert_eq!(nearest("limt", ["count", "limit"]), Some("limit"));
        assert_eq!(nearest("colour", ["count", "limit"]), None);
        assert_eq!(nearest("le", ["eq", "lte", "in"]), Some("lte"));
        assert_eq!(nearest("time", ["name", "timezone"]), Some("timezone"));
        assert_eq!(nearest("budget", ["name", "timezone"]), None);
    }
}
