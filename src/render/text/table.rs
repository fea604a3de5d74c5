//! Aligned columns for a terminal.

use crate::profile::printable;

/// Which edge of its column a cell keeps to.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Align {
    Left,
    Right,
}

/// A table of text. Cells are made printable, so they may hold users' names.
pub(crate) struct Table {
    aligns: Vec<Align>,
    rows: Vec<Vec<String>>,
}

impl Table {
    /// A table with these headings. If all are empty, it has no line of headings.
    pub(crate) fn new(columns: &[(&str, Align)]) -> Self {
        let mut table = Self {
            aligns: columns.iter().map(|&(_, align)| align).collect(),
            rows: Vec::new(),
        };
        if columns.iter().any(|(heading, _)| !heading.is_empty()) {
            table.row(columns.iter().map(|(heading, _)| heading));
        }
        table
    }

    pub(crate) fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        let cell = |text: &str| printable(text).into_owned();
        self.rows
            .push(cells.into_iter().map(|text| cell(text.as_ref())).collect());
    }

    /// Appends the table, indented by two spaces.
    pub(crate) fn write(&self, out: &mut String) {
        let mut widths = vec![0; self.aligns.len()];
        for row in &self.rows {
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = cell.chars().count().max(*width);
            }
        }
        for row in &self.rows {
            let mut line = String::new();
            for ((cell, width), align) in row.iter().zip(&widths).zip(&self.aligns) {
                let padding = " ".repeat(width - cell.chars().count());
                line.extend(match align {
                    Align::Left => ["  ", cell, &padding],
                    Align::Right => ["  ", &padding, cell],
                });
            }
            out.push_str(line.trim_end());
            out.push('\n');
        }
    }
}
