//! What the ledger relies on in a store.

use crate::Stores;
use outlay::ledger::store::{Access, Store, Table, transact};
use outlay_sim::Dice;
use std::collections::BTreeMap;

#[test]
fn every_store_keeps_the_contract() {
    for stores in Stores::all() {
        tables_are_ordered_maps_with_transactions(&mut *stores.open(0));
        the_journal_only_grows(&mut *stores.open(1));
        if !matches!(stores, Stores::Memory) {
            a_reader_sees_one_instant(&mut *stores.open(2), &mut *stores.open(2));
            writers_take_turns((0..4).map(|_| stores.open(3)).collect());
        }
    }
}

fn tables_are_ordered_maps_with_transactions(store: &mut dyn Store) {
    let mut dice = Dice(1);
    let bytes = |dice: &mut Dice| {
        (0..dice.below(3))
            .map(|_| dice.pick(&[0, b'\'', b'A', b'a', 0x80, 0xff]))
            .collect::<Vec<u8>>()
    };
    let mut committed = BTreeMap::new();
    for _ in 0..60 {
        let mut rows = committed.clone();
        store.begin(Access::Write).unwrap();
        for _ in 0..8 {
            let (table, is_side) = dice.pick(&[(Table::State, false), (Table::Side, true)]);
            let changes: BTreeMap<_, _> = (0..dice.below(5))
                .map(|_| (bytes(&mut dice), Some(bytes(&mut dice)).filter(|_| !dice.one_in(4))))
                .collect();
            store.write(table, &Vec::from_iter(changes.clone())).unwrap();
            for (key, value) in changes {
                rows.remove(&(is_side, key.clone()));
                rows.extend(value.map(|value| ((is_side, key), value)));
            }
            let (from, to, limit) =
                (bytes(&mut dice), bytes(&mut dice), dice.pick(&[1, 3, usize::MAX]));
            let inside =
                |(side, key): &(bool, Vec<u8>)| *side == is_side && from <= *key && *key < to;
            let expected: Vec<_> = rows
                .iter()
                .filter(|(key, _)| inside(key))
                .take(limit)
                .map(|((_, k), v)| (k.clone(), v.clone()))
                .collect();
            assert_eq!(store.scan(table, &from, &to, limit).unwrap(), expected);
            let keys = [from.clone(), to.clone(), from.clone()];
            let values: Vec<_> =
                keys.iter().map(|key| rows.get(&(is_side, key.clone())).cloned()).collect();
            assert_eq!(store.get_many(table, &keys).unwrap(), values);
            assert_eq!(
                store.get(table, &from).unwrap().as_ref(),
                rows.get(&(is_side, from.clone()))
            );
            if dice.one_in(10) {
                store.clear(table, &from, &to).unwrap();
                rows.retain(|key, _| !inside(key));
            }
        }
        if dice.one_in(3) {
            store.rollback();
        } else {
            store.commit().unwrap();
            committed = rows;
        }
    }
}

fn the_journal_only_grows(store: &mut dyn Store) {
    let lines =
        ["'); DROP TABLE journal; --".to_owned(), "é\\\"{},".repeat(100_000), "NULL".to_owned()];
    assert_eq!(transact(store, Access::Read, |store| store.last_entry()).unwrap(), None);
    transact(store, Access::Write, |store| store.append(0, &lines)).unwrap();
    assert!(transact(store, Access::Write, |store| store.append(2, &["other".into()])).is_err());
    let numbered: Vec<_> = (0..).zip(lines.map(String::into_bytes)).collect();
    store.begin(Access::Read).unwrap();
    assert_eq!(store.entries(0, usize::MAX).unwrap(), numbered);
    assert_eq!(store.entries(1, 1).unwrap().as_slice(), numbered.get(1..2).unwrap());
    assert_eq!(store.entries(u64::MAX, 1).unwrap(), []);
    assert_eq!(store.last_entry().unwrap().as_ref(), numbered.last());
    store.commit().unwrap();
}

fn a_reader_sees_one_instant(reader: &mut dyn Store, writer: &mut dyn Store) {
    reader.begin(Access::Read).unwrap();
    assert_eq!(reader.last_entry().unwrap(), None);
    transact(writer, Access::Write, |writer| writer.append(0, &["new".into()])).unwrap();
    assert_eq!(reader.last_entry().unwrap(), None);
    reader.commit().unwrap();
    assert!(transact(reader, Access::Read, |reader| reader.last_entry()).unwrap().is_some());
}

fn writers_take_turns(mut stores: Vec<Box<dyn Store>>) {
    let count = |store: &mut dyn Store| {
        Ok(store.get(Table::State, b"count")?.map_or(0, |tally| tally.len()))
    };
    let add_one = |store: &mut dyn Store| {
        let longer = vec![0; count(store)? + 1];
        store.write(Table::State, &[(b"count".into(), Some(longer))])
    };
    std::thread::scope(|scope| {
        for store in &mut stores {
            scope.spawn(move || {
                (0..25).for_each(|_| transact(&mut **store, Access::Write, add_one).unwrap())
            });
        }
    });
    assert_eq!(transact(&mut *stores.remove(0), Access::Read, count).unwrap(), 100);
}
