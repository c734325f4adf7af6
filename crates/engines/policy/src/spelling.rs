//! The spellings under which a name on a sanctions list and a name in an action are the same.
//!
//! Each side has a few spellings, and the two match when they share one.

use crate::literal::settled;
use alloc::{format, string::String, vec::Vec};
use outlay_core_types::{Action, Change, Semantics, fold};
use unicode_normalization::UnicodeNormalization;

/// The shortest address of the chains that lists name, but for those that begin with `0x`.
const MIN_ADDRESS_BYTES: usize = 25;
const MIN_HEX_DIGITS: usize = 6;
/// The digits of an Ethereum address, which some programs write without its `0x`.
const BARE_HEX_DIGITS: usize = 40;

/// The spellings of a listed name, other than its folded self.
pub(crate) fn of_listed(name: &str, semantics: Semantics) -> Vec<String> {
    if has_one_spelling(name) {
        return Vec::new();
    }
    let plain = if is_plain(name) { name.into() } else { plain(name, semantics) };
    let mut spellings = Vec::new();
    if semantics.has(Change::ListedNames) {
        spellings.extend(orders(&plain));
        spellings.extend(listed_addresses(&plain));
    }
    spellings.push(plain);
    spellings.retain(|other| !other.is_empty() && other != name);
    spellings
}

/// Offers `find` each spelling of the action's counterparty and targets, until it finds one.
#[inline]
pub(crate) fn find_asked<T>(action: &Action, mut find: impl FnMut(&str) -> Option<T>) -> Option<T> {
    let counterparty = action.counterparty_key.iter().map(|name| (name, true));
    let targets = action.targets.iter().map(|target| (&target.value, false));
    counterparty.chain(targets).find_map(|(name, is_counterparty)| {
        // A file or a page that only has an address in its name is not paid.
        let may_be_paid = is_counterparty || !is_location(name);
        if has_one_spelling(name) || (!may_be_paid && is_plain(name)) {
            return find(name);
        }
        of_asked(name, may_be_paid, action.semantics).iter().find_map(|spelling| find(spelling))
    })
}

fn of_asked(name: &str, may_be_paid: bool, semantics: Semantics) -> Vec<String> {
    let (folded, plain) = match is_plain(name) {
        true => (name.into(), name.into()),
        false => (settled(name, fold), plain(name, semantics)),
    };
    let mut others = Vec::new();
    if may_be_paid && semantics.has(Change::ListedNames) {
        others.extend(orders(&plain));
        others.extend(plain.split(|c: char| !c.is_ascii_alphanumeric()).filter_map(address));
    }
    [folded, plain].into_iter().chain(others).collect()
}

fn is_location(target: &str) -> bool {
    ["/", "http://", "https://", "file://"].iter().any(|start| target.starts_with(start))
}

/// Whether a name is too simple to hold a second order or an address, as most are.
#[inline]
fn has_one_spelling(name: &str) -> bool {
    name.len() < MIN_ADDRESS_BYTES && is_plain(name) && !name.contains(',') && !name.contains("0x")
}

/// Whether [`plain`] would leave a normalized name as it is.
#[inline]
fn is_plain(name: &str) -> bool {
    name.bytes().all(|b| b.is_ascii_graphic() && !matches!(b, b'A'..=b'Z' | b'"' | b'\'' | b'`'))
}

/// A name without what word processors, web pages and keyboards vary: the kind and number of its
/// spaces, its quotes and dashes, invisible marks, and Unicode's equivalent spellings.
fn plain(name: &str, semantics: Semantics) -> String {
    if name.is_ascii() && !name.contains(['"', '\'', '`', '/']) {
        return joined(&[&name.to_ascii_lowercase()]);
    }
    let typed = name.chars().filter_map(|c| match c {
        _ if semantics.is_invisible(c) => None,
        '\u{ad}' | '\u{202a}'..='\u{202e}' => None,
        '`' | '´' | 'ʼ' | '‘'..='‛' | '′' => Some('\''),
        '“'..='‟' | '«' | '»' | '″' => Some('"'),
        '‐'..='―' | '−' => Some('-'),
        other => Some(other),
    });
    let folded: String = fold(&typed.nfkc().collect::<String>()).nfkc().collect();
    settled(&joined(&[&folded]), |name| fold(name.trim_matches(['"', '\''])))
}

/// The words of these parts, with one space between them.
fn joined(parts: &[&str]) -> String {
    parts.iter().flat_map(|part| part.split_whitespace()).collect::<Vec<_>>().join(" ")
}

/// A name with no comma, and `surname, given` also the other way round. A third part, such as
/// `jr.`, may stand before the surname or after it.
fn orders(name: &str) -> Vec<String> {
    if !name.contains([',', '\'']) {
        return Vec::new();
    }
    // [`plain`] drops the apostrophe of `'ali` where it comes first, so here every word loses it.
    let words = |part: &str| joined(&Vec::from_iter(part.split(' ').map(|w| w.trim_matches('\''))));
    let parts: Vec<String> = name.split(',').map(words).collect();
    let [surname, given, rest @ ..] = parts.as_slice() else { return parts };
    let rest = rest.join(" ");
    let orders = [[surname, given, &rest], [given, surname, &rest], [given, &rest, surname]];
    let mut orders = Vec::from(orders.map(|order| joined(&order.map(String::as_str))));
    orders.dedup();
    orders
}

/// The wallet addresses on a list's line. Of `chain:id:address` only the last part is one.
fn listed_addresses(line: &str) -> impl Iterator<Item = String> {
    let is_labelled = line.contains("currency address");
    line.split([' ', ',', ';', '|', '(', ')']).filter_map(move |word| {
        let before_options = word.split(['?', '@', '/', '#']).next()?;
        let last = before_options.rsplit(':').next()?.trim_end_matches('.');
        // A long word with no digit in it is most likely only a long word.
        address(last).filter(|_| is_labelled || last.contains(|c: char| c.is_ascii_digit()))
    })
}

/// The one spelling of a lower-case word that is shaped like a wallet address.
fn address(word: &str) -> Option<String> {
    let is_hex = |digits: &str| digits.bytes().all(|byte| byte.is_ascii_hexdigit());
    match word.strip_prefix("0x") {
        Some(digits) if digits.len() >= MIN_HEX_DIGITS && is_hex(digits) => Some(word.into()),
        _ if word.len() == BARE_HEX_DIGITS && is_hex(word) => Some(format!("0x{word}")),
        _ => (word.len() >= MIN_ADDRESS_BYTES && word.bytes().all(|b| b.is_ascii_alphanumeric()))
            .then(|| word.into()),
    }
}
