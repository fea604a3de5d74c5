//! Summaries of repeated measurements.

/// The median of some values, and their range.
#[derive(Debug, PartialEq)]
pub struct Spread {
    pub median: f64,
    pub low: f64,
    pub high: f64,
}

impl Spread {
    pub fn of(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let mut values: Vec<_> = values.into_iter().collect();
        values.sort_by(f64::total_cmp);
        let (&low, &high) = (values.first()?, values.last()?);
        let median = values[(values.len() - 1) / 2].midpoint(values[values.len() / 2]);
        Some(Self { median, low, high })
    }

    /// `median (low to high)`, or the median alone where there is no range.
    pub fn show(&self, decimals: usize) -> String {
        let Self { median, low, high } = self;
        if low == high {
            format!("{median:.decimals$}")
        } else {
            format!("{median:.decimals$} ({low:.decimals$} to {high:.decimals$})")
        }
    }
}

pub fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_is_the_middle_value_or_between_two() {
        let show = |values: &[f64]| Spread::of(values.iter().copied()).map(|spread| spread.show(1));
        assert_eq!(show(&[9.0, 1.0, 2.0]).unwrap(), "2.0 (1.0 to 9.0)");
        assert_eq!(show(&[9.0, 1.0, 2.0, 3.0]).unwrap(), "2.5 (1.0 to 9.0)");
        assert_eq!(show(&[4.0]).unwrap(), "4.0");
        assert_eq!(show(&[]), None);
    }

    #[test]
    fn the_geometric_mean_of_2_and_8_is_4() {
        assert!((geometric_mean(&[2.0, 8.0]) - 4.0).abs() < 1e-12);
    }
}
