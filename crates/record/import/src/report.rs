//! What an import did, and what it could not do.

use outlay::{Amount, Json};

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    pub policy: String,
    /// The lines of the journal whose hashes were checked.
    pub lines: u64,
    pub payments: u64,
    pub paid: Amount,
    /// Approvals that were never settled, and stay held.
    pub holds: u64,
    pub held: Amount,
    pub agents: u64,
    pub intents: u64,
    pub frozen: bool,
    pub notes: Vec<Note>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Note {
    pub kind: Kind,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Kind {
    ForkedChain,
    TornLine,
    RetriedId,
    /// The journal and the database differ, or one lacks something.
    Disagreement,
    /// It came over in another form, which is never looser.
    Changed,
    NotCarried,
}

impl Kind {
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
