//! Tables of figures, printed as Markdown.

use std::fmt;

/// A table whose first column names the row.
pub struct Table {
    title: String,
    rows: Vec<Vec<String>>,
}

impl Table {
    /// A table with its headings and no rows yet.
    pub fn new(title: impl Into<String>, headings: &[&str]) -> Self {
        Self {
            title: title.into(),
            rows: vec![headings.iter().map(|&heading| heading.into()).collect()],
        }
    }

    /// Adds a row.
    pub fn row(&mut self, name: &str, cells: impl IntoIterator<Item = String>) {
        self.rows.push(std::iter::once(name.to_owned()).chain(cells).collect());
    }

    /// Adds a row for each name, of a baseline and the ratios to it, then their geometric means and maxima.
    pub fn ratio_rows(&mut self, rows: &[(&str, String, Vec<f64>)]) {
        for (name, baseline, ratios) in rows {
            self.row(
                name,
                std::iter::once(baseline.clone()).chain(ratios.iter().copied().map(ratio)),
            );
        }
        let columns = rows.first().map_or(0, |(.., ratios)| ratios.len());
        let column = |index: usize| rows.iter().map(move |(.., ratios)| ratios[index]);
        let mean = |index| (column(index).map(f64::ln).sum::<f64>() / rows.len() as f64).exp();
        let worst = |index| column(index).fold(0.0, f64::max);
        self.row(
            "geometric mean",
            std::iter::once(String::new()).chain((0..columns).map(mean).map(ratio)),
        );
        self.row("worst", std::iter::once(String::new()).chain((0..columns).map(worst).map(ratio)));
    }
}

/// A ratio to two places.
pub fn ratio(value: f64) -> String {
    format!("{value:.2}")
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width =
            |column: usize| self.rows.iter().map(|row| row[column].len()).max().unwrap_or(0).max(2);
        let widths: Vec<_> = (0..self.rows[0].len()).map(width).collect();
        writeln!(f, "## {}\n", self.title)?;
        for (index, row) in self.rows.iter().enumerate() {
            write!(f, "| {:<1$} |", row[0], widths[0])?;
            row.iter()
                .zip(&widths)
                .skip(1)
                .try_for_each(|(cell, &width)| write!(f, " {cell:>width$} |"))?;
            if index == 0 {
                write!(f, "\n|{}|", "-".repeat(widths[0] + 2))?;
                widths[1..]
                    .iter()
                    .try_for_each(|&width| write!(f, "{}:|", "-".repeat(width + 1)))?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ratios_end_in_their_geometric_mean_and_maximum() {
        let mut table = Table::new("Size", &["shader", "base", "ours"]);
        table.ratio_rows(&[("a", "10".into(), vec![0.5]), ("b", "20".into(), vec![8.0])]);
        let text = table.to_string();
        assert!(
            text.ends_with("| geometric mean |      | 2.00 |\n| worst          |      | 8.00 |\n"),
            "{text}"
        );
    }
}
