//! The keys of the state table. The first byte says what a row is.

use outlay_core_types::{Channel, Digest, Domain, Keyword, Meter, MeterId, Per, Timestamp};

pub(crate) const SUMMARY: &[u8] = b"h";
pub(crate) const ACTIVE_POLICY: &[u8] = b"m";
pub(crate) const ACTIONS: &[u8] = b"a";
pub(crate) const GRANTS: &[u8] = b"bn";
pub(crate) const BUCKET_GRANTS: &[u8] = b"bb";
const GRANTED_ENVELOPES: &[u8] = b"be";
pub(crate) const POLICIES: &[u8] = b"d";
pub(crate) const ATTEMPT_IDS: &[u8] = b"ea";
pub(crate) const INTENT_KEYS: &[u8] = b"ek";
pub(crate) const OPEN_ATTEMPTS: &[u8] = b"eo";
pub(crate) const PACE: &[u8] = b"ep";
pub(crate) const FILLING: &[u8] = b"f";
pub(crate) const AGENTS: &[u8] = b"g";
pub(crate) const INTENTS: &[u8] = b"i";
pub(crate) const AGENT_INTENTS: &[u8] = b"j";
pub(crate) const ALERTS: &[u8] = b"l";
pub(crate) const HOLDS: &[u8] = b"o";
pub(crate) const PENDING: &[u8] = b"p";
pub(crate) const RAISED: &[u8] = b"q";
pub(crate) const REFUNDS: &[u8] = b"r";
pub(crate) const SERIES: &[u8] = b"s";
pub(crate) const PAGES: &[u8] = b"t";
pub(crate) const APART: &[u8] = b"u";
pub(crate) const OBSERVED: &[u8] = b"w";
pub(crate) const ERASED: &[u8] = b"x";
pub(crate) const ARGUMENT_METERS: &[u8] = b"y";

/// Longer buckets are cut, and told apart by their digest.
const MAX_BUCKET_BYTES: usize = 200;
/// How much of a digest a key holds, where that is enough to keep rows apart.
const SHORT_DIGEST_BYTES: usize = 16;
const BUCKET: Domain = Domain::new("outlay/bucket/v1");

/// The kinds of row that a meter has under [`apart`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Part {
    /// A bucket's series.
    Series = b's',
    /// The first entry of the latest action in a sealed bucket, from which the bucket can be spelt.
    Example = b'e',
    /// A page of a series.
    Page = b'p',
    /// An open provisional hold in a bucket.
    Hold = b'h',
}

pub(crate) fn named(table: &[u8], name: &str) -> Vec<u8> {
    [table, name.as_bytes()].concat()
}

pub(crate) fn numbered(table: &[u8], number: u64) -> Vec<u8> {
    [table, &number.to_be_bytes()].concat()
}

/// The number in a key from [`numbered`].
pub(crate) fn number_of(table: &[u8], key: &[u8]) -> Option<u64> {
    key.strip_prefix(table)?.try_into().ok().map(u64::from_be_bytes)
}

pub(crate) fn policy(digest: Digest) -> Vec<u8> {
    [POLICIES, digest.as_bytes()].concat()
}

pub(crate) fn agent_intents(agent: &str, channel: Channel) -> Vec<u8> {
    [AGENT_INTENTS, channel.as_str().as_bytes(), b"/", agent.as_bytes()].concat()
}

/// The row that says that an envelope has had a grant.
pub(crate) fn granted_envelope(channel: Channel, envelope: &str) -> Vec<u8> {
    [GRANTED_ENVELOPES, channel.as_str().as_bytes(), b"/", envelope.as_bytes()].concat()
}

/// The row of a table for one bucket of an envelope.
pub(crate) fn bucket(table: &[u8], channel: Channel, envelope: &str, bucket: &str) -> Vec<u8> {
    [table, bucket_id(channel, envelope, bucket).as_bytes()].concat()
}

/// What tells one bucket of an envelope from those of all others.
pub(crate) fn bucket_id(channel: Channel, envelope: &str, bucket: &str) -> Digest {
    Digest::of(BUCKET, &[&serde_json::to_vec(&(channel, envelope, bucket)).unwrap_or_default()])
}

/// What stands for a bucket where its text may not.
pub(crate) fn bucket_digest(bucket: &str) -> Digest {
    Digest::of(BUCKET, &[bucket.as_bytes()])
}

/// The open provisional holds in one bucket of a meter, each of which is numbered under this.
pub(crate) fn provisional_holds(meter: MeterId, bucket: Digest) -> Vec<u8> {
    [&apart_rows(meter, Part::Hold), short(&bucket)].concat()
}

pub(crate) fn pending(deadline: Timestamp, seq: u64) -> Vec<u8> {
    [PENDING, &deadline.micros().to_be_bytes(), &seq.to_be_bytes()].concat()
}

pub(crate) fn refund(action_seq: u64, key: &str) -> Vec<u8> {
    named(&numbered(REFUNDS, action_seq), key)
}

/// All the series that are keyed in one way.
pub(crate) fn series_per(per: Per) -> Vec<u8> {
    [SERIES, per.as_str().as_bytes(), b"/"].concat()
}

/// The meter comes last, so that one counterparty's series share a page of the database.
pub(crate) fn series<'a>(key: &'a mut Vec<u8>, per: Per, bucket: &str, meter: u32) -> &'a [u8] {
    key.clear();
    key.extend_from_slice(SERIES);
    key.extend_from_slice(per.as_str().as_bytes());
    key.push(b'/');
    push_bucket(key, bucket);
    key.extend_from_slice(&meter.to_be_bytes());
    key
}

fn push_bucket(key: &mut Vec<u8>, bucket: &str) {
    let bucket = bucket.as_bytes();
    match bucket.split_at_checked(MAX_BUCKET_BYTES) {
        None => key.extend_from_slice(bucket),
        Some((start, _)) => {
            key.extend([start, b"#", &Digest::of(BUCKET, &[bucket]).hex()].concat())
        }
    }
}

/// All the rows that one meter keeps apart from other meters.
pub(crate) fn apart(meter: MeterId) -> Vec<u8> {
    [APART, short(&meter)].concat()
}

/// Those of one kind.
pub(crate) fn apart_rows(meter: MeterId, part: Part) -> Vec<u8> {
    [APART, short(&meter), &[part as u8]].concat()
}

/// One bucket's row of that kind. A sealed bucket stands as its digest, so that no argument is
/// kept anywhere but in the journal.
pub(crate) fn apart_row(meter: &Meter, part: Part, bucket: &str) -> Vec<u8> {
    if meter.has_sealed_buckets() {
        return sealed_row(meter.id(), part, bucket_digest(bucket));
    }
    let mut key = apart_rows(meter.id(), part);
    push_bucket(&mut key, bucket);
    key
}

/// The same, for the sealed bucket with this digest.
pub(crate) fn sealed_row(meter: MeterId, part: Part, bucket: Digest) -> Vec<u8> {
    [&apart_rows(meter, part)[..], &bucket.hex()].concat()
}

/// A page of the series that has a key from [`apart_row`].
pub(crate) fn page_of_series(series: &[u8], page: u64) -> Vec<u8> {
    let (meter, rest) =
        series.split_at_checked(APART.len() + SHORT_DIGEST_BYTES).unwrap_or_default();
    let digest = Digest::of(BUCKET, &[rest]);
    [meter, &[Part::Page as u8], short(&digest), &page.to_be_bytes()].concat()
}

/// Whether a key is of a series or of one's page. `None` for any other row.
pub(crate) fn part_of(key: &[u8]) -> Option<Part> {
    let is = |part: Part| {
        key.starts_with(APART) && key.get(APART.len() + SHORT_DIGEST_BYTES) == Some(&(part as u8))
    };
    let kinds = [(SERIES, Part::Series), (PAGES, Part::Page)];
    kinds
        .into_iter()
        .find(|&(table, part)| key.starts_with(table) || is(part))
        .map(|(_, part)| part)
}

fn short(digest: &Digest) -> &[u8] {
    digest.as_bytes().split_at(SHORT_DIGEST_BYTES).0
}

/// The bucket and the meter of a key that begins with `prefix`, from [`series_per`].
pub(crate) fn split_series<'a>(prefix: &[u8], key: &'a [u8]) -> Option<(&'a [u8], u32)> {
    let (bucket, meter) = key.strip_prefix(prefix)?.split_last_chunk()?;
    Some((bucket, u32::from_be_bytes(*meter)))
}

pub(crate) fn pages_of(meter: u32) -> Vec<u8> {
    [PAGES, &meter.to_be_bytes()].concat()
}

/// A row, as a person would name it.
pub(crate) fn describe(key: &[u8]) -> String {
    let (table, rest) = key.split_at_checked(1).unwrap_or_default();
    let name = |bytes| format!("{:?}", String::from_utf8_lossy(bytes));
    match table {
        SUMMARY => "the summary".into(),
        ACTIVE_POLICY => "the policy in force".into(),
        ACTIONS => format!("the action {}", name(rest)),
        POLICIES => "the index of policies".into(),
        b"e" => "the index of attempts".into(),
        AGENTS => format!("the agent {}", name(rest)),
        INTENTS => format!("the intent {}", name(rest)),
        AGENT_INTENTS => format!("the intents of {}", name(rest)),
        ALERTS | RAISED => "an alert".into(),
        b"b" => "a grant".into(),
        HOLDS => "the index of holds".into(),
        PENDING => "the review queue".into(),
        REFUNDS => "a refund's key".into(),
        SERIES => format!(
            "a counter of {}",
            name(rest.split_last_chunk::<4>().map_or(rest, |(start, _)| start))
        ),
        ERASED => format!("the erasure of {}", name(rest)),
        APART | ARGUMENT_METERS => "a counter".into(),
        OBSERVED => "what was observed".into(),
        PAGES => "a counter's history".into(),
        _ => format!("the row {}", name(key)),
    }
}
