//! What an import did, and what it could not do.

use outlay::{Amount, Json};

/// What an import brought over.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The policy's name.
    pub policy: String,
    /// The lines of the journal whose hashes were checked.
    pub lines: u64,
    /// How many payments came over.
    pub payments: u64,
    /// The money that was settled.
    pub paid: Amount,
    /// Approvals that were never settled, and stay held.
    pub holds: u64,
    /// The money that is still held.
    pub held: Amount,
    /// How many agents came over.
    pub agents: u64,
    /// How many intents came over.
    pub intents: u64,
    /// Whether the ledger starts frozen.
    pub frozen: bool,
    /// What did not come over as it was.
    pub notes: Vec<Note>,
}

/// One thing that an operator should know about an import.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Note {
    /// What sort of thing it is.
    pub kind: Kind,
    /// The particulars, in a sentence.
    pub detail: String,
}

/// What a [`Note`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Kind {
    /// The old journal's chain forks.
    ForkedChain,
    /// A line of the old journal was not written whole.
    TornLine,
    /// One id was settled more than once.
    RetriedId,
    /// The journal and the database differ, or one lacks something.
    Disagreement,
    /// It came over in another form, which is never looser.
    Changed,
    /// It has no counterpart here, and was left behind.
    NotCarried,
}

impl Kind {
    /// The word for it in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::ForkedChain => "forked-chain",
            Self::TornLine => "torn-line",
            Self::RetriedId => "retried-id",
            Self::Disagreement => "disagreement",
            Self::Changed => "changed",
            Self::NotCarried => "not-carried",
        }
    }
}

impl Report {
    /// The report as JSON.
    pub fn to_json(&self) -> Json {
        let note = |note: &Note| {
            Json::object([
                ("kind", note.kind.name().into()),
                ("detail", note.detail.as_str().into()),
            ])
        };
        Json::object([
            ("policy", self.policy.as_str().into()),
            ("lines", self.lines.into()),
            ("payments", self.payments.into()),
            ("paid", self.paid.into()),
            ("holds", self.holds.into()),
            ("held", self.held.into()),
            ("agents", self.agents.into()),
            ("intents", self.intents.into()),
            ("frozen", self.frozen.into()),
            ("notes", Json::array(self.notes.iter().map(note))),
        ])
    }

    pub(crate) fn note(&mut self, kind: Kind, detail: impl Into<String>) {
        self.notes.push(Note { kind, detail: detail.into() });
    }
}
