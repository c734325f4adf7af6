//! The format of an archive file: an index, and then Zstandard frames that can each be read alone.
//!
//! The first and last lines of a frame are whole entries. Those between are condensed, and the
//! last one's `prev` shows that they were put together again rightly.

use crate::{Error, Result};
use outlay_audit::{Entry, MAX_ENTRY_BYTES};
use outlay_core_types::Digest;
use serde::{Deserialize, Serialize};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::{fmt::Display, fs, path::Path};

const FORMAT: u32 = 1;
/// Marks a frame that Zstandard's own tools skip.
const SKIPPABLE: [u8; 4] = 0x184D_2A50_u32.to_le_bytes();
const LEVEL: i32 = 9;
/// No frame is longer than this once it is decompressed.
const MAX_FRAME_BYTES: u64 = 2 * MAX_ENTRY_BYTES as u64;

#[derive(Serialize, Deserialize)]
struct Index {
    /// The version of the format.
    archive: u32,
    /// Each frame's first entry and its length in bytes.
    #[serde(default)]
    frames: Vec<(u64, u64)>,
}

/// Consecutive entries, compressed.
pub(super) struct Frame {
    pub(super) first: u64,
    pub(super) bytes: Vec<u8>,
}

impl Frame {
    /// Compresses these entries, and fails unless they can be read back byte for byte.
    pub(super) fn of(entries: &[(u64, String)]) -> Result<Self> {
        let first = entries.first().map_or(0, |(seq, _)| *seq);
        let failed = |error: io::Error| Error::unavailable(format!("cannot compress: {error}"));
        let mut text = String::new();
        for (index, (seq, line)) in entries.iter().enumerate() {
            let entry = Entry::parse(line)?;
            let short = entry.condensed();
            let is_inner = index > 0 && index + 1 < entries.len();
            let whole =
                |prev| Some(Entry::from_condensed(&short, *seq, prev).ok()?.without(|_| false));
            let is_exact = is_inner && entry.prev().and_then(whole).as_ref() == Some(line);
            text.extend([if is_exact { &short } else { line }, "\n"]);
        }
        let mut encoder = zstd::bulk::Compressor::new(LEVEL).map_err(failed)?;
        encoder.include_checksum(true).map_err(failed)?;
        let frame = Self { first, bytes: encoder.compress(text.as_bytes()).map_err(failed)? };
        match frame.entries() {
            Ok(read) if read == entries => Ok(frame),
            _ => Err(Error::damaged(format!(
                "the entries from {first} on are not as outlay writes them"
            ))),
        }
    }

    /// Its entries, or what is wrong with it.
    pub(super) fn entries(&self) -> std::result::Result<Vec<(u64, String)>, String> {
        let mut text = String::new();
        zstd::Decoder::with_buffer(self.bytes.as_slice())
            .and_then(|decoder| decoder.take(MAX_FRAME_BYTES).read_to_string(&mut text))
            .map_err(|error| error.to_string())?;
        let (mut entries, mut prev, mut is_checked) = (Vec::new(), None::<Digest>, false);
        for (seq, line) in (self.first..).zip(text.split_terminator('\n')) {
            let short = prev.and_then(|prev| Entry::from_condensed(line, seq, prev).ok());
            is_checked = short.is_none();
            let entry =
                short.map_or_else(|| Entry::parse(line), Ok).map_err(|it| it.to_string())?;
            if entry.seq() != seq || prev.is_some_and(|prev| entry.prev() != Some(prev)) {
                return Err(format!("entry {seq} does not follow the entries before it"));
            }
            prev = Some(entry.hash());
            entries.push((seq, if is_checked { line.into() } else { entry.without(|_| false) }));
        }
        if is_checked { Ok(entries) } else { Err("a frame ends early".into()) }
    }
}

/// An archive file that is open for reading.
pub(super) struct Reader<'a> {
    path: &'a Path,
    file: fs::File,
    /// Each frame's first entry, its place in the file, and its length.
    frames: Vec<(u64, u64, u64)>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(path: &'a Path, mut file: fs::File) -> Result<Self> {
        let (mut magic, mut length, mut json) = ([0; 4], [0; 4], Vec::new());
        file.read_exact(&mut magic)
            .and_then(|()| file.read_exact(&mut length))
            .and_then(|()| {
                (&mut file).take(u32::from_le_bytes(length).into()).read_to_end(&mut json)
            })
            .map_err(|error| broken(path, error))?;
        let index = serde_json::from_slice::<Index>(&json).ok().filter(|_| magic == SKIPPABLE);
        let index = index.ok_or_else(|| broken(path, "it has no index"))?;
        if index.archive != FORMAT {
            return Err(Error::invalid(format!(
                "{} is in format {}, and this outlay reads format {FORMAT}: upgrade outlay",
                path.display(),
                index.archive
            )));
        }
        let mut end = (magic.len() + length.len() + json.len()) as u64;
        let placed = |(first, bytes): (u64, u64)| {
            let start = end;
            end = end.saturating_add(bytes);
            (first, start, bytes)
        };
        Ok(Self { path, file, frames: index.frames.into_iter().map(placed).collect() })
    }

    /// The entries of the frame that holds this one.
    pub(super) fn entries_around(&mut self, seq: u64) -> Result<Vec<(u64, String)>> {
        let place = self.frames.iter().rfind(|(first, ..)| *first <= seq).copied();
        let entries = self.frame(place.unwrap_or_default())?.entries();
        let entries = entries.map_err(|cause| broken(self.path, cause))?;
        match entries.iter().any(|(found, _)| *found == seq) {
            true => Ok(entries),
            false => Err(broken(self.path, format!("it lacks entry {seq}"))),
        }
    }

    /// Every frame, with these entries in the place of their older texts. They are in order.
    pub(super) fn frames_with(&mut self, mut changed: &[(u64, String)]) -> Result<Vec<Frame>> {
        let mut frames = Vec::new();
        for place in self.frames.clone().into_iter().rev() {
            let own;
            (changed, own) = changed.split_at(changed.partition_point(|(seq, _)| *seq < place.0));
            let Some((last, _)) = own.last() else {
                frames.push(self.frame(place)?);
                continue;
            };
            let mut entries = self.entries_around(*last)?;
            for entry in &mut entries {
                if let Some(new) = own.iter().find(|(seq, _)| *seq == entry.0) {
                    entry.clone_from(new);
                }
            }
            frames.push(Frame::of(&entries)?);
        }
        frames.reverse();
        Ok(frames)
    }

    fn frame(&mut self, (first, start, length): (u64, u64, u64)) -> Result<Frame> {
        let mut bytes = Vec::new();
        (self.file.seek(SeekFrom::Start(start)))
            .and_then(|_| (&mut self.file).take(length).read_to_end(&mut bytes))
            .map_err(|error| broken(self.path, error))?;
        Ok(Frame { first, bytes })
    }
}

/// Writes a new file that only its owner can read and nobody can write, and makes it durable.
/// Gives its length.
pub(super) fn write(path: &Path, frames: &[Frame]) -> Result<u64> {
    let lengths = frames.iter().map(|frame| (frame.first, frame.bytes.len() as u64));
    let index = Index { archive: FORMAT, frames: lengths.collect() };
    let index = serde_json::to_vec(&index).map_err(Error::invalid)?;
    let length = u32::try_from(index.len()).map_err(Error::invalid)?.to_le_bytes();
    let write = || {
        let mut options = fs::File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o400);
        let mut file = options.write(true).create_new(true).open(path)?;
        file.write_all(&[&SKIPPABLE[..], &length, &index].concat())?;
        frames.iter().try_for_each(|frame| file.write_all(&frame.bytes))?;
        file.sync_all()?;
        sync_folder_of(path)?;
        file.stream_position()
    };
    write().map_err(|error| Error::invalid(format!("cannot write {}: {error}", path.display())))
}

/// Makes it durable that this name is, or is not, in its folder.
pub(super) fn sync_folder_of(path: &Path) -> io::Result<()> {
    match path.parent().filter(|_| cfg!(unix)) {
        Some(folder) => fs::File::open(folder)?.sync_all(),
        None => Ok(()),
    }
}

pub(super) fn broken(path: &Path, cause: impl Display) -> Error {
    Error::damaged(format!("the archive {} cannot be read: {cause}", path.display()))
}
