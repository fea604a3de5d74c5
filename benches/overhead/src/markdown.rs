//! Markdown tables that also line up in a terminal.

/// Prints a table under a heading and a note on its method. The first row names the columns.
/// A table with no other row is left out.
pub fn table(heading: &str, note: &str, rows: &[Vec<String>]) {
    let [names, _, ..] = rows else { return };
    let widths: Vec<_> = (0..names.len())
        .map(|column| rows.iter().map(|row| row[column].len()).fold(3, usize::max))
        .collect();
    println!("\n### {heading}\n\n{note}\n");
    for (index, row) in rows.iter().enumerate() {
        print!("| {:1$} |", row[0], widths[0]);
        for (cell, width) in row.iter().zip(&widths).skip(1) {
            print!(" {cell:>width$} |");
        }
        println!();
        if index == 0 {
            print!("|-{}-|", "-".repeat(widths[0]));
            for &width in &widths[1..] {
                print!("-{}:|", "-".repeat(width));
            }
            println!();
        }
    }
}
