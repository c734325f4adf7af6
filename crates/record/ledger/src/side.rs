//! Data that is kept beside the journal and shared like it, but is not evidence.

use crate::Error;
use crate::store::{Store, Table, after, end_of};

/// The side table, inside one transaction. Each user keeps to a prefix of its own, such as `token/`.
pub struct SideTable<'a>(pub(crate) &'a mut dyn Store);

impl SideTable<'_> {
    /// The value under `key`.
    pub fn get(&mut self, key: &str) -> Result<Option<Vec<u8>>, Error> {
        self.0.get(Table::Side, key.as_bytes())
    }

    /// Stores a value under `key`, in place of any other.
    pub fn put(&mut self, key: &str, value: &[u8]) -> Result<(), Error> {
        self.0.write(Table::Side, &[(key.into(), Some(value.into()))])
    }

    pub(crate) fn put_all(&mut self, rows: Vec<(String, Vec<u8>)>) -> Result<(), Error> {
        let changes = rows.into_iter().map(|(key, value)| (key.into_bytes(), Some(value)));
        self.0.write(Table::Side, &changes.collect::<Vec<_>>())
    }

    /// Removes the value under `key`.
    pub fn delete(&mut self, key: &str) -> Result<(), Error> {
        self.0.write(Table::Side, &[(key.into(), None)])
    }

    /// Up to `limit` rows whose keys begin with `prefix` and come after `after_key`, in order.
    pub fn scan(
        &mut self,
        prefix: &str,
        after_key: Option<&str>,
        limit: usize,
    ) -> Result<Vec<(String, Vec<u8>)>, Error> {
        let from =
            after_key.map(|key| after(key.as_bytes())).unwrap_or_default().max(prefix.into());
        let rows = self.0.scan(Table::Side, &from, &end_of(prefix.as_bytes()), limit)?;
        Ok(rows
            .into_iter()
            .map(|(key, value)| (String::from_utf8_lossy(&key).into(), value))
            .collect())
    }

    /// Deletes every row whose key begins with `prefix`.
    pub fn clear(&mut self, prefix: &str) -> Result<(), Error> {
        self.0.clear(Table::Side, prefix.as_bytes(), &end_of(prefix.as_bytes()))
    }
}
