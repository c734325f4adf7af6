//! Chains, written and checked as the ledger's are, and altered as a vector asks.

use crate::{Found, Result, count, flag, given, items, needed, number, only_keys, text};
use outlay::Json;
use outlay::types::{Digest, Domain, Timestamp};
use outlay_audit::{ChainCheck, Draft, Entry, Head, ProblemKind};
use outlay_evidence::{TreeHead, compare};

pub(crate) fn hash(input: &Json) -> Result<Found> {
    let mut head = Head::default();
    // Any text stands for a predecessor, since a vector knows nothing of our hashes.
    let previous = given(input, "prevHash");
    head.hash = previous.map(|text| Digest::of_json(Domain::new("outlay/vector/v1"), text));
    let hash_of = |payload| -> Result<_> {
        Ok(Entry::parse(&append(&mut head.clone(), input, payload)?)?.hash())
    };
    let equal = hash_of(needed(input, "payload")?)? == hash_of(needed(input, "alsoPayload")?)?;
    Ok(vec![("hashesEqual", equal.into())])
}

pub(crate) fn verify(input: &Json) -> Result<Found> {
    let mut check = ChainCheck::default();
    for line in tampered(input, written(input)?)? {
        check.push(&line);
    }
    let kinds = check.problems().iter().filter_map(|problem| match problem.kind {
        ProblemKind::ContentHash => Some("contentHash"),
        ProblemKind::PrevHash => Some("prevHash"),
        ProblemKind::Sequence => Some("sequence"),
        _ => None,
    });
    Ok(vec![
        ("valid", check.is_valid().into()),
        ("problems", Json::array(check.problems().iter().map(|it| it.detail.as_str()))),
        ("problemKinds", Json::array(kinds)),
        ("entryCount", check.entries().into()),
    ])
}

/// A tree head always has a size, so an anchor in any of these states holds none.
const UNUSABLE: [&str; 3] = ["unreachable", "empty", "attestsHeadOnly"];

pub(crate) fn is_unusable(anchor: &Json) -> bool {
    UNUSABLE.iter().any(|state| flag(anchor, state))
}

pub(crate) fn verify_anchored(input: &Json) -> Result<Found> {
    let (anchor, lines) = (needed(input, "anchor")?, written(input)?);
    only_keys(anchor, &[UNUSABLE.as_slice(), &["attestsLength"]].concat())?;
    let mut attested = Vec::new();
    if !is_unusable(anchor) {
        let length = count(anchor, "attestsLength")?;
        let hashes = lines.iter().take(length).map(|line| Ok(Entry::parse(line)?.hash()));
        let mut head = TreeHead::of(hashes.collect::<Result<Vec<_>>>()?);
        head.size = length as u64;
        attested.push(head);
    }
    let state = compare(tampered(input, lines)?, &attested).state;
    Ok(vec![("anchorOutcome", state.to_string().into())])
}

/// The length is that of a real entry's hash, and the declaration must agree with it.
pub(crate) fn strength() -> Result<Found> {
    let line = Head::default().append(Timestamp::EPOCH, &Draft::new("vector", "{}"));
    let bits = text(&line.parse()?, "hash")?.len() * 4;
    let declared = outlay_aegs::declaration()?.to_string();
    Ok(vec![
        ("bits", number(bits)),
        ("declaresFunction", declared.contains(outlay_aegs::HASH_FUNCTION).into()),
        ("declaresBits", declared.contains(&format!("{bits} bits")).into()),
    ])
}

fn written(input: &Json) -> Result<Vec<String>> {
    let mut head = Head::default();
    let line = |entry| append(&mut head, entry, needed(entry, "payload")?);
    items(input, "entries").iter().map(line).collect()
}

fn append(head: &mut Head, entry: &Json, payload: &Json) -> Result<String> {
    head.entries = given(entry, "seq").map_or(Ok(head.entries), Json::decode)?;
    let at = given(entry, "at").map_or(Ok(head.at), Json::decode)?;
    Ok(head.append(at, &Draft::new("vector", &payload.to_string())))
}

fn tampered(input: &Json, mut lines: Vec<String>) -> Result<Vec<String>> {
    let Some(tamper) = given(input, "tamper") else { return Ok(lines) };
    only_keys(tamper, &["kind", "seq", "seqs", "payload", "keep"])?;
    let place = |seq: &Json| -> Result<usize> {
        let found = items(input, "entries").iter().position(|entry| entry.get("seq") == Some(seq));
        Ok(found.ok_or_else(|| format!("there is no entry {seq}"))?)
    };
    let named = given(tamper, "seq").into_iter().chain(items(tamper, "seqs"));
    let places = named.map(place).collect::<Result<Vec<_>>>()?;
    match (text(tamper, "kind")?, places.as_slice()) {
        ("truncate", _) => lines.truncate(count(tamper, "keep")?),
        ("deleteMiddle", &[place]) => drop(lines.remove(place)),
        ("swap", &[first, second]) => lines.swap(first, second),
        ("swap", &[place]) if place + 1 < lines.len() => lines.swap(place, place + 1),
        ("swap", &[place]) if place > 0 => lines.swap(place, place - 1),
        ("edit" | "editMany", [_, ..]) => {
            let payload = given(tamper, "payload").cloned();
            let payload = payload.unwrap_or_else(|| Json::object([("edited", true.into())]));
            for (_, line) in lines.iter_mut().enumerate().filter(|(at, _)| places.contains(at)) {
                let mut entry: Json = line.parse()?;
                entry.as_object_mut().ok_or("no entry")?.insert("body".into(), payload.clone());
                *line = entry.to_string();
            }
        }
        _ => return Err(format!("cannot apply {tamper}").into()),
    }
    Ok(lines)
}
