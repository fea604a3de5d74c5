//! Lines, paragraphs and aligned columns for a terminal. All text is made printable, so it may
//! hold users' names.

use crate::base::units;
use crate::profile::{printable, shortened};

/// Sentences are wrapped to this many characters.
const TEXT_WIDTH: usize = 95;
const NAME_WIDTH: usize = 160;

/// A name, cut to what suits the last column of a table.
pub(super) fn name(name: impl ToString) -> String {
    shortened(&name.to_string(), NAME_WIDTH).into()
}

#[derive(Default)]
pub(super) struct Text(pub String);

#[derive(Default)]
pub(super) struct Table(Vec<Vec<String>>);

impl Table {
    pub(super) fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        let cells = cells.into_iter().map(|it| printable(it.as_ref()).into());
        self.0.push(cells.collect());
    }
}

impl Text {
    pub(super) fn line(&mut self, text: &str) {
        self.0.extend([&printable(text), "\n"]);
    }

    pub(super) fn heading(&mut self, text: &str) {
        self.line("");
        self.line(text);
    }

    /// An indented line.
    pub(super) fn remark(&mut self, text: &str) {
        self.line(&format!("  {text}"));
    }

    /// Writes `text` after `head`, and its further lines under its first.
    pub(super) fn paragraph(&mut self, head: &str, text: &str) {
        let mut line = head.to_owned();
        for word in printable(text).split(' ') {
            let width = line.chars().count();
            if width > head.len() && width + word.chars().count() > TEXT_WIDTH {
                self.line(line.trim_end());
                line = " ".repeat(head.len());
            }
            line.extend([word, " "]);
        }
        self.line(line.trim_end());
    }

    /// Says how many rows were left out, if any were.
    pub(super) fn more(&mut self, rows: usize) {
        if rows > 0 {
            let more = units::count(rows as u64);
            self.remark(&format!("and {more} more, which --json lists"));
        }
    }

    /// A heading, and a table of the first `limit` items. It writes nothing if there are none.
    pub(super) fn section<T>(
        &mut self,
        heading: &str,
        columns: &str,
        (items, limit): (impl IntoIterator<Item = T>, usize),
        add: impl FnMut(&mut Table, T),
    ) {
        let mut items = items.into_iter().peekable();
        if items.peek().is_some() {
            self.heading(heading);
            self.table(columns, items.by_ref().take(limit), add);
            self.more(items.count());
        }
    }

    /// `columns` has the headings, with `|` between them. Cells keep to the right, unless their
    /// heading starts with `<`. If all headings are empty, there is no line for them.
    pub(super) fn table<T>(
        &mut self,
        columns: &str,
        items: impl IntoIterator<Item = T>,
        mut add: impl FnMut(&mut Table, T),
    ) {
        let mut table = Table::default();
        if columns.contains(char::is_alphabetic) {
            table.row(columns.split('|').map(|it| it.trim_start_matches('<')));
        }
        items.into_iter().for_each(|item| add(&mut table, item));
        let mut lines = vec![String::new(); table.0.len()];
        for (at, column) in columns.split('|').enumerate() {
            let cells = || table.0.iter().map(|row| row.get(at).map_or("", |it| it));
            let width = cells().map(|cell| cell.chars().count()).max().unwrap_or(0);
            for (line, cell) in lines.iter_mut().zip(cells()) {
                let padding = " ".repeat(width - cell.chars().count());
                line.extend(match column.starts_with('<') {
                    true => ["  ", cell, &padding],
                    false => ["  ", &padding, cell],
                });
            }
        }
        lines.iter().for_each(|line| self.line(line.trim_end()));
    }
}
