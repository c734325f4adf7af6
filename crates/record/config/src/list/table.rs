//! Reads lists that are published as CSV: OFAC's, and any with a header.

use super::List;
use crate::{
    Diagnostic,
    diagnostic::Span,
    file::{read_text, tidy},
};
use csv::{Position, ReaderBuilder, StringRecord};
use outlay_core_types::fold;
use std::{collections::BTreeMap, path::Path};

/// What OFAC writes in an empty field.
const EMPTY: &str = "-0-";
/// OFAC's files end as DOS text files did.
const END_OF_FILE: char = '\u{1a}';
const ADDRESS_LABEL: &str = "Digital Currency Address - ";
/// OFAC cuts remarks at this length, and puts the rest in its file of comments.
const MAX_REMARKS_CHARS: usize = 1000;
/// What is left of an address that was cut is listed only if it is too long to be anything else.
const MIN_CUT_ADDRESS_BYTES: usize = 25;

struct Table {
    name: String,
    text: String,
    delimiter: u8,
}

pub(super) fn read_ofac_sdn(list: &mut List) -> Result<(), Diagnostic> {
    let mut comments = BTreeMap::<String, String>::new();
    if let Some(path) = &list.comments {
        Table::read(path, b',')?.each_row(|row| {
            let [number, rest] = ofac_fields(row, "sdn_comments.csv")?;
            comments.entry(number.trim().into()).or_default().push_str(rest);
            Ok(())
        })?;
    }
    Table::read(&list.path, b',')?.each_row(|row| {
        let [number, name, .., remarks] = ofac_fields::<12>(row, "sdn.csv")?;
        list.add(name.trim())?;
        let rest = comments.get(number.trim());
        let is_cut = rest.is_none() && remarks.chars().count() >= MAX_REMARKS_CHARS;
        let remarks = [remarks, rest.map_or("", String::as_str)].concat();
        list.lacks_comments |= is_cut && list.comments.is_none() && remarks.contains(ADDRESS_LABEL);
        let mut addresses = remarks.split(ADDRESS_LABEL).skip(1).filter_map(address_after_label);
        addresses.try_for_each(|address| match address.len() {
            ..MIN_CUT_ADDRESS_BYTES if is_cut && remarks.ends_with(address) => Ok(()),
            _ => list.add(address),
        })
    })
}

pub(super) fn read_ofac_alt(list: &mut List) -> Result<(), Diagnostic> {
    Table::read(&list.path, b',')?.each_row(|row| {
        let [_, _, _, name, _] = ofac_fields(row, "alt.csv")?;
        list.add(name.trim())
    })
}

pub(super) fn read_columns(
    list: &mut List,
    headings: &[String],
    delimiter: u8,
) -> Result<(), Diagnostic> {
    let mut header = None;
    Table::read(&list.path, delimiter)?.each_row(|row| {
        let Some((width, columns)) = &header else {
            let columns = headings.iter().map(|heading| column_of(row, heading));
            header = Some((row.len(), columns.collect::<Result<Vec<_>, _>>()?));
            return Ok(());
        };
        if row.len() != *width {
            return Err(format!("this row has {} fields, and the header {width}", row.len()));
        }
        let cells = columns.iter().filter_map(|&column| row.get(column)).map(str::trim);
        list.add(&cells.filter(|cell| !cell.is_empty()).collect::<Vec<_>>().join(" "))
    })
}

/// The address in `ETH 0x…; whatever follows`.
fn address_after_label(remarks: &str) -> Option<&str> {
    let address = remarks.split(';').next()?.split_whitespace().nth(1)?;
    Some(address.trim_end_matches('.'))
}

/// The fields of a row in one of OFAC's files, which have no header and number each row.
fn ofac_fields<'a, const N: usize>(
    row: &'a StringRecord,
    file: &str,
) -> Result<[&'a str; N], String> {
    let fields = row.iter().map(|field| if field.trim() == EMPTY { "" } else { field });
    let is_numbered = row.get(0).is_some_and(|number| number.trim().parse::<u64>().is_ok());
    let fields = Vec::from_iter(fields).try_into().ok().filter(|_| is_numbered);
    fields.ok_or_else(|| {
        format!("this is not a row of OFAC's {file}, which has {N} fields and begins with a number")
    })
}

fn column_of(header: &StringRecord, heading: &str) -> Result<usize, String> {
    let mut found = header.iter().enumerate().filter(|(_, cell)| fold(cell) == fold(heading));
    match (found.next(), found.next()) {
        (Some((column, _)), None) => Ok(column),
        (Some(_), Some(_)) => Err(format!("the header has two columns {heading:?}")),
        (None, _) if header.len() == 1 && header.as_slice().contains([';', '|', '\t']) => {
            Err(format!("the header has no column {heading:?}: give the table's `delimiter`"))
        }
        (None, _) => Err(format!("the header has no column {heading:?}")),
    }
}

impl Table {
    fn read(path: &Path, delimiter: u8) -> Result<Self, Diagnostic> {
        let (name, text) = (path.display().to_string(), read_text(path)?);
        let text = tidy(&name, text.trim_end_matches([END_OF_FILE, '\r', '\n']))?;
        Ok(Self { name, text, delimiter })
    }

    /// Visits each row that is not blank. What `visit` refuses is shown at the row's line.
    fn each_row(
        &self,
        mut visit: impl FnMut(&StringRecord) -> Result<(), String>,
    ) -> Result<(), Diagnostic> {
        let mut builder = ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(self.delimiter);
        let mut start = 0;
        for row in builder.from_reader(self.text.as_bytes()).records() {
            let row = row.map_err(|error| Diagnostic::new(&self.name, error))?;
            start = row.position().map_or(0, Position::byte) as usize;
            if !row.as_slice().trim().is_empty() {
                visit(&row).map_err(|why| self.fault(start, &why))?;
            }
        }
        // The reader takes all that follows an open quote for one field, and would lose its names.
        let last_row = self.text.get(start..).unwrap_or_default();
        let opens_quote = last_row.starts_with('"') || last_row.contains(&self.field_in_quotes());
        if opens_quote && !last_row.matches('"').count().is_multiple_of(2) {
            return Err(self.fault(start, "a quote in this row is never closed"));
        }
        Ok(())
    }

    fn field_in_quotes(&self) -> String {
        format!("{}\"", char::from(self.delimiter))
    }

    /// A fault in the row that begins at this byte, or after the blank lines there.
    fn fault(&self, start: usize, why: &str) -> Diagnostic {
        let (before, rest) = self.text.split_at_checked(start).unwrap_or_default();
        let blank_lines = rest.len() - rest.trim_start_matches('\n').len();
        let line = Span::after(before).line + blank_lines;
        Diagnostic::new(&self.name, why).at(&self.text, Span::line(line))
    }
}
