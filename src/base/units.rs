//! Figures as people read them.

/// `512 B`, `1.50 KiB`, `23.4 MiB`, `640 GiB`.
pub(crate) fn bytes(bytes: u64) -> String {
    let units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    scaled(bytes, 1024.0, &units)
}

/// `800 ns`, `1.50 µs`, `23.4 ms`, `12.0 s`, `2.50 min`, `1.20 h`.
pub(crate) fn duration(ns: u64) -> String {
    let seconds = ns as f64 / 1e9;
    match seconds {
        ..120.0 => scaled(ns, 1000.0, &["ns", "µs", "ms", "s"]),
        ..7200.0 => three_digits(seconds / 60.0, "min"),
        _ => three_digits(seconds / 3600.0, "h"),
    }
}

/// `1,234,567`.
pub(crate) fn count(count: u64) -> String {
    let digits = count.to_string();
    let mut text = String::new();
    for (position, digit) in digits.chars().enumerate() {
        if position > 0 && (digits.len() - position).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `1 call`, `1,200 calls`.
pub(crate) fn counted(number: u64, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", count(number))
}

/// `12.5%`, or `-` as a share of nothing.
pub(crate) fn percent(part: u64, whole: u64) -> String {
    let share = 100.0 * part as f64 / whole as f64;
    match share {
        _ if whole == 0 => "-".into(),
        ..0.05 if part > 0 => "<0.1%".into(),
        _ if part == whole => "100%".into(),
        99.95.. if part < whole => ">99.9%".into(),
        _ => format!("{share:.1}%"),
    }
}

fn scaled(value: u64, step: f64, units: &[&str]) -> String {
    let (mut scaled, mut unit) = (value as f64, 0);
    while scaled.round() >= step && unit + 1 < units.len() {
        scaled /= step;
        unit += 1;
    }
    match unit {
        0 => format!("{value} {}", units[0]),
        _ => three_digits(scaled, units[unit]),
    }
}

fn three_digits(value: f64, unit: &str) -> String {
    let decimals = match value {
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    };
    format!("{value:.decimals$} {unit}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_round_into_the_next_unit() {
        assert_eq!(bytes(1023), "1023 B");
        assert_eq!(bytes(1536), "1.50 KiB");
        assert_eq!(bytes((1 << 20) - 1), "1.00 MiB");
        assert_eq!(bytes(u64::MAX), "16.0 EiB");
        assert_eq!(duration(999_999), "1.00 ms");
        assert_eq!(duration(150_000_000_000), "2.50 min");
        assert_eq!(count(1_234_567), "1,234,567");
        assert_eq!(percent(1, 100_000), "<0.1%");
        assert_eq!(percent(0, 0), "-");
    }
}
