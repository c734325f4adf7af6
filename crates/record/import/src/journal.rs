//! Reads `audit.jsonl`, and tells an edit from the damage of ordinary use.

use crate::{Kind, Report, Result, at};
use outlay::types::{DecodeError, Decoded, Digest};
use outlay::{Code, Error, Json};
use serde_json::value::RawValue;
use std::collections::{BTreeMap, HashMap};
use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::path::Path;

const GENESIS: &str = "00000000000000000000000000000000";
/// A decision's line is about 6 KB.
const MAX_LINE_BYTES: usize = 16 << 20;

type Members<'a> = BTreeMap<String, &'a RawValue>;

/// A line whose hash and link have been checked.
pub(crate) struct Line {
    /// From 1.
    pub(crate) number: usize,
    pub(crate) json: Json,
}

pub(crate) fn read(file: &Path, report: &mut Report) -> Result<Vec<Line>> {
    let mut reader = match std::fs::File::open(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let detail = format!("there is no {}, so no chain was checked", file.display());
            report.note(Kind::Disagreement, detail);
            return Ok(Vec::new());
        }
        opened => BufReader::new(opened.map_err(at(file.display()))?),
    };
    let refusal = |number: usize, why: &str| {
        let place = file.display();
        Error::new(Code::Damaged, format!("{place}:{number}: {why}; nothing was imported"))
    };
    let (mut chain, mut lines, mut torn) = (Chain::default(), Vec::new(), None);
    for number in 1.. {
        let mut bytes = Vec::new();
        let mut bounded = reader.by_ref().take(MAX_LINE_BYTES as u64);
        match bounded.read_until(b'\n', &mut bytes).map_err(at(file.display()))? {
            0 => break,
            MAX_LINE_BYTES => return Err(refusal(number, "the line is longer than 16 MiB")),
            _ => {}
        }
        let decoded = Decoded::new(&bytes);
        if number == 1 && decoded.clone().utf8() == Err(DecodeError::Utf16) {
            return Err(refusal(number, "the journal has been saved as UTF-16, not UTF-8"));
        }
        let text = decoded.lossy();
        let text = text.trim();
        if text.is_empty() {
            continue;
        }
        if let Some(torn) = torn {
            return Err(refusal(torn, "the chain has been edited: the line is not JSON"));
        }
        match serde_json::from_str::<Members<'_>>(text) {
            Ok(members) => {
                // This refuses a repeated key, and bounds the depth for what follows.
                let json: Json = text.parse().map_err(|it| refusal(number, &format!("{it}")))?;
                chain
                    .push(number, &json, members, report)
                    .map_err(|why| refusal(number, &format!("the chain has been edited: {why}")))?;
                lines.push(Line { number, json });
            }
            Err(error) if error.is_eof() || text.ends_with('\0') => torn = Some(number),
            Err(_) => {
                return Err(refusal(number, "the chain has been edited: the line is not JSON"));
            }
        }
    }
    if let Some(number) = torn {
        let detail = format!("line {number}, the last, is torn: history.db stands in for it");
        report.note(Kind::TornLine, detail);
    }
    report.lines = lines.len() as u64;
    Ok(lines)
}

#[derive(Default)]
struct Chain {
    /// For each hash, the `seq` of the line that follows it.
    next_seq: HashMap<String, u64>,
    last: Option<String>,
}

impl Chain {
    fn push(
        &mut self,
        number: usize,
        json: &Json,
        members: Members<'_>,
        report: &mut Report,
    ) -> std::result::Result<(), &'static str> {
        let text = |key| json.get(key).and_then(Json::as_str).ok_or("the line lacks a hash");
        let (hash, previous) = (text("entry_hash")?, text("prev_hash")?);
        if hash_of(members).as_deref() != Some(hash) {
            return Err("the line's content does not give its hash");
        }
        let expected = if previous == GENESIS { Some(&0) } else { self.next_seq.get(previous) };
        let seq = *expected.ok_or("the line before it is missing, moved or changed")?;
        if json.get("seq") != Some(&seq.into()) {
            return Err("the line is out of sequence");
        }
        if self.next_seq.insert(hash.into(), seq + 1).is_some() {
            return Err("the line repeats an earlier one");
        }
        if self.last.replace(hash.into()).as_deref().unwrap_or(GENESIS) != previous {
            let detail = format!(
                "the chain forks at line {number}, as concurrent writers leave it: every branch is counted"
            );
            report.note(Kind::ForkedChain, detail);
        }
        Ok(())
    }
}

/// The first half of the SHA-256 of the line's header and payload, in Python's sorted JSON.
fn hash_of(mut payload: Members<'_>) -> Option<String> {
    payload.remove("entry_hash");
    let [at, previous, seq] = ["at", "prev_hash", "seq"].map(|key| canonical(payload.remove(key)?));
    let text = format!(
        r#"{{"at":{},"payload":{},"prev_hash":{},"seq":{}}}"#,
        at?,
        object(payload)?,
        previous?,
        seq?
    );
    Digest::untagged(&[text.as_bytes()]).to_string().get(..GENESIS.len()).map(Into::into)
}

/// Numbers keep their source text, which is how Python wrote them.
fn canonical(value: &RawValue) -> Option<String> {
    let text = value.get();
    Some(match text.bytes().next()? {
        b'{' => object(serde_json::from_str(text).ok()?)?,
        b'[' => {
            let items = serde_json::from_str::<Vec<&RawValue>>(text).ok()?.into_iter();
            format!("[{}]", items.map(canonical).collect::<Option<Vec<_>>>()?.join(","))
        }
        b'"' => ascii(&serde_json::from_str::<String>(text).ok()?),
        _ => text.into(),
    })
}

fn object(members: Members<'_>) -> Option<String> {
    let member = |(key, value): (String, _)| Some(format!("{}:{}", ascii(&key), canonical(value)?));
    Some(format!("{{{}}}", members.into_iter().map(member).collect::<Option<Vec<_>>>()?.join(",")))
}

fn ascii(text: &str) -> String {
    let mut written = String::new();
    for unit in Json::from(text).to_string().encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ ..0x7f) => written.push(byte.into()),
            _ => written.push_str(&format!("\\u{unit:04x}")),
        }
    }
    written
}
