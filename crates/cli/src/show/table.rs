//! Columns that line up.

use crate::output::{Tone, plain};

/// Every cell is escaped. A heading that begins with `>` aligns its column to the right.
pub(crate) fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let heading = headings.map(|heading| heading.trim_start_matches('>').to_owned());
    let rows: Vec<[String; N]> = rows.into_iter().map(|row| row.map(|cell| plain(&cell))).collect();
    let mut widths = [0; N];
    for row in rows.iter().chain([&heading]) {
        // A very long cell pushes its own row out, and no other.
        widths
            .iter_mut()
            .zip(row)
            .for_each(|(width, cell)| *width = cell.chars().count().clamp(*width, 60));
    }
    let line = |row: &[String; N]| {
        let cell =
            |((cell, width), heading): ((&String, usize), &str)| match heading.starts_with('>') {
                true => format!("{cell:>width$}"),
                false => format!("{cell:width$}"),
            };
        format!(
            "  {}",
            row.iter()
                .zip(widths)
                .zip(headings)
                .map(cell)
                .collect::<Vec<_>>()
                .join("  ")
                .trim_end()
        )
    };
    [Tone::Faint.on(&line(&heading))]
        .into_iter()
        .chain(rows.iter().map(line))
        .collect::<Vec<_>>()
        .join("\n")
}
