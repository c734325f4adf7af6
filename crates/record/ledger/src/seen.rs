//! Notices a journal that has gone back.
//!
//! A restored backup is a sound ledger of an earlier time, in which budgets that were spent are
//! open again. Nothing in it shows that, so each connection remembers how far it has seen the
//! journal go, and the store may know a length too.

use crate::state::text_of;
use crate::{Error, Result, Store};
use outlay_audit::{Entry, Head};

/// The furthest that one connection has seen the journal go.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Seen(pub(crate) Head);

impl Seen {
    /// How many entries are known to have been committed.
    pub(crate) fn length(self, store: &dyn Store) -> u64 {
        self.0.entries.max(store.known_length())
    }

    /// Fails unless the journal, which now ends at `head`, still has every entry that it had.
    pub(crate) fn check(self, store: &mut dyn Store, head: &Head) -> Result<()> {
        let (entries, had) = (head.entries, self.length(store));
        if entries < had {
            return Err(gone_back(&format!("it has {entries} entries, and had {had}")));
        }
        let Some(last) = self.0.entries.checked_sub(1) else { return Ok(()) };
        let hash = match entries == self.0.entries {
            true => head.hash,
            false => match store.entries(last, 1).map(|mut entries| entries.pop()) {
                Ok(Some((seq, bytes))) => Some(Entry::parse(&text_of(seq, bytes)?)?.hash()),
                Ok(None) => None,
                // A connection that has been idle for long must not need the archive to go on.
                Err(error) if crate::needs_archive(&error) => return Ok(()),
                Err(error) => return Err(error),
            },
        };
        if hash != self.0.hash {
            return Err(gone_back(&format!("entry {last} is not the one that it had")));
        }
        Ok(())
    }
}

fn gone_back(sign: &str) -> Error {
    Error::damaged(format!(
        "the journal has gone back ({sign}), as when a backup is restored or a log is lost; to forget what the lost entries spent, stop every process that uses it and run `outlay rebuild --accept-lost-entries`"
    ))
}

#[cfg(test)]
mod tests {
    use crate::{Code, Command, Ledger, MemoryStore, Shorter};
    use outlay_core_types::Request;

    /// A ledger with one entry for its policy, and one for each id.
    fn ledger_of(ids: &[&str]) -> Ledger {
        let mut ledger = Ledger::new(MemoryStore::default());
        ledger.execute(Command::apply(r#"{"version": 1, "name": "p"}"#.parse().unwrap())).unwrap();
        ids.iter().for_each(|id| drop(ledger.execute(Request::new().id(id).into()).unwrap()));
        ledger
    }

    #[test]
    fn another_journal_is_refused_whether_it_is_shorter_as_long_or_longer() {
        for other in [&["x"][..], &["x", "y"], &["x", "y", "z"]] {
            let mut ledger = ledger_of(&["a", "b"]);
            ledger.store.live = ledger_of(other).into_store();
            for command in [Request::new().into(), Command::show("x"), Request::new().into()] {
                let error = ledger.execute(command).unwrap_err();
                assert_eq!(error.code, Code::Damaged);
                assert!(error.message.contains("gone back"), "{error}");
            }
            assert_eq!(ledger.upkeep().unwrap_err().code, Code::Damaged);
            assert!(ledger.rebuild(Shorter::Refuse, &mut |_| ()).is_err());
            ledger.rebuild(Shorter::Accept, &mut |_| ()).unwrap();
            ledger.upkeep().unwrap();
            ledger.execute(Request::new().into()).unwrap();
        }
    }
}
