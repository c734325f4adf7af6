//! Which actions are held, as one bit for each entry, so that a commit's holds share a row.

use super::{Books, Tracked, decode, keys, unreadable};
use crate::Result;
use outlay_core_types::Channel;

const IN_A_ROW: u64 = u64::BITS as u64;

impl Books<'_> {
    pub(super) fn index_hold(&mut self, action: &Tracked, held: bool) -> Result<()> {
        let (key, bit) = (row_of(action.seq()), 1 << (action.seq() % IN_A_ROW));
        let bits: u64 = self.get(&key)?.unwrap_or_default();
        match if held { bits | bit } else { bits & !bit } {
            0 => self.delete(key),
            bits => self.put(key, &bits),
        }
        if action.bare_request().provisional {
            let open = &mut self.summary.provisional_holds;
            *open = if held { *open + 1 } else { open.saturating_sub(1) };
        }
        let totals = &mut self.summary.held;
        let total = match action.action().channel {
            Channel::External => &mut totals.external,
            Channel::Internal => &mut totals.internal,
        };
        (*total, totals.count) = match held {
            true => (total.saturating_add(action.asked()), totals.count + 1),
            false => (total.saturating_sub(action.asked()), totals.count.saturating_sub(1)),
        };
        Ok(())
    }

    /// The first entries of up to `limit` held actions, from the entry `from` on.
    pub(crate) fn held_from(&mut self, from: u64, limit: usize) -> Result<Vec<u64>> {
        let mut held = Vec::new();
        // Every row has a hold, but those of the first may all come before `from`.
        for (key, value) in self.scan(keys::HOLDS, &row_of(from), limit + 1)? {
            let first = keys::number_of(keys::HOLDS, &key).ok_or_else(|| unreadable(&key))?;
            let bits: u64 = decode(&key, &value)?;
            let seqs = (0..IN_A_ROW).filter(|bit| bits >> bit & 1 == 1).map(|bit| first | bit);
            held.extend(seqs.filter(|&seq| seq >= from).take(limit - held.len()));
        }
        Ok(held)
    }
}

fn row_of(seq: u64) -> Vec<u8> {
    keys::numbered(keys::HOLDS, seq - seq % IN_A_ROW)
}

#[cfg(test)]
mod tests {
    use crate::command::Page;
    use crate::{Command, Ledger, MemoryStore, Outcome};
    use outlay_core_types::Request;

    #[test]
    fn pages_of_any_size_list_each_hold_once_and_in_order() {
        let policy = r#"{"version": 1, "name": "p", "rules": [{"id": "all", "when": {}, "then": "APPROVE"}]}"#;
        let mut ledger = Ledger::new(MemoryStore::default());
        ledger.execute(Command::apply(policy.parse().unwrap())).unwrap();
        // Each is named after its entry. They stand at rows' edges, with an empty row between.
        let kept = [1, 62, 63, 64, 65, 127, 192, 255, 256].map(|seq| seq.to_string());
        let ids = || (1..=260).map(|seq| seq.to_string());
        let holds = ids().map(|id| Request::new().id(&id).into());
        let voids = ids().filter(|id| !kept.contains(id)).map(|id| Command::void(&id));
        assert!(ledger.execute_all(&Vec::from_iter(holds.chain(voids))).iter().all(Result::is_ok));

        for limit in 1..=kept.len() {
            let (mut listed, mut after, mut pages) = (Vec::new(), None, 0);
            while pages == 0 || after.is_some() {
                let mut asked = Page::first(limit);
                asked.after = after;
                let page = ledger.execute(Command::Holds(asked));
                let Ok(Outcome::Holds(page)) = page else { panic!("{page:?}") };
                listed.extend(page.holds.iter().map(|hold| hold.id.to_string()));
                (after, pages) = (page.next, pages + 1);
            }
            assert_eq!((listed, pages), (kept.to_vec(), kept.len().div_ceil(limit)));
        }
    }
}
