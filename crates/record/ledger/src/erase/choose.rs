//! Which actions an erasure is about.

use crate::session::Writing;
use crate::store::Access;
use crate::{Error, Ledger, Recorded, Result};
use outlay_audit::Entry;
use outlay_core_types::{Action, Labels, Name, Request, Semantics, Timestamp};

/// Asks for an erasure. An action is chosen if it meets every condition that is given.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Erase {
    /// Who erases, for the record.
    pub by: Name,
    /// Why, for the record. It cannot be erased itself.
    pub reason: Option<String>,
    /// It has one of these ids.
    pub ids: Vec<Name>,
    /// It has this counterparty, however either is spelt.
    pub counterparty: Option<Name>,
    /// It has all these labels.
    pub labels: Labels,
    /// It was first decided before this time.
    pub before: Option<Timestamp>,
}

impl Erase {
    /// An erasure by this person, which chooses nothing yet.
    pub fn by(person: &str) -> Self {
        Self { by: Name::new(person), ..Self::default() }
    }

    pub(super) fn check(&self) -> Result<()> {
        Request::check_name("by", &self.by)?;
        self.counterparty.iter().try_for_each(|name| Request::check_name("counterparty", name))?;
        let has_filter = self.counterparty.is_some() || !self.labels.is_empty();
        if self.ids.is_empty() && !has_filter && self.before.is_none() {
            return Err(Error::invalid(
                "say which actions to erase: by id, counterparty, label or time",
            ));
        }
        Ok(())
    }

    fn chooses(&self, request: &Request, at: Timestamp) -> bool {
        let key = |name: &str| {
            Action::under(&Request::new().counterparty(name), Semantics::CURRENT).counterparty_key
        };
        let is_theirs =
            |name: &Name| request.counterparty.as_ref().is_some_and(|own| key(own) == key(name));
        self.before.is_none_or(|before| at < before)
            && self.counterparty.as_ref().is_none_or(is_theirs)
            && self.labels.iter().all(|(name, value)| request.labels.get(name) == Some(value))
    }
}

impl Ledger {
    /// The chosen actions among those that are named. It fails if one is unknown or open.
    pub(super) fn named_actions(&mut self, asked: &Erase) -> Result<Vec<Name>> {
        let now = self.now();
        let mut ids = Vec::new();
        self.in_session(Access::Read, Writing::Allowed, |session| {
            session.read(|books, _| {
                for id in &asked.ids {
                    let action = books.action(id)?;
                    if !asked.chooses(action.bare_request(), action.at()) {
                        continue;
                    }
                    if action.is_open() {
                        return Err(Error::wrong_state(format!(
                            "cannot erase {id:?}: it is {} and still open; settle, void, deny or reconcile it first",
                            action.state(now)
                        )));
                    }
                    ids.push(action.id);
                }
                Ok(())
            })
        })?;
        ids.sort_unstable();
        ids.dedup();
        Ok(ids)
    }

    /// Adds the chosen actions that begin on one page of the journal, and gives where the next begins.
    pub(super) fn find_actions(
        &mut self,
        asked: &Erase,
        from: u64,
        ids: &mut Vec<Name>,
    ) -> Result<u64> {
        let page = self.page(from, usize::MAX)?;
        for (_, line) in &page {
            let entry = Entry::parse(line)?;
            let is_in_time = asked.before.is_none_or(|before| entry.at() < before);
            if is_in_time && matches!(entry.kind(), "authorize" | "import") {
                let first = Recorded::without_arguments(&entry)?;
                let chosen = first.body.request().filter(|it| asked.chooses(it, first.at));
                ids.extend(chosen.and_then(|request| request.id.clone()));
            }
        }
        let last = page.last().ok_or_else(|| Error::damaged(format!("entry {from} is missing")))?;
        Ok(last.0 + 1)
    }
}
