//! Sizes as people write them: `64 KiB`, `512k`, `1.5 GiB`.

/// The bytes that `text` stands for, rounded down. `None` if it is no size or does not fit.
pub fn bytes(text: &str) -> Option<u64> {
    let text = text.trim().replace('_', "").to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit: u128 = match unit {
        "" | "b" => 1,
        "k" | "kib" => 1 << 10,
        "m" | "mib" => 1 << 20,
        "g" | "gib" => 1 << 30,
        "t" | "tib" => 1 << 40,
        "kb" => 1_000,
        "mb" => 1_000_000,
        "gb" => 1_000_000_000,
        "tb" => 1_000_000_000_000,
        _ => return None,
    };
    // In integers, since a float would make "4.35 MB" one byte short.
    let number = number.trim_end();
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    let scale = 10_u128.checked_pow(fraction.len().try_into().ok()?)?;
    (digits.checked_mul(unit)? / scale).try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::bytes;

    #[test]
    fn sizes_are_read_leniently() {
        assert_eq!(bytes("0"), Some(0));
        assert_eq!(bytes("1_000 B"), Some(1000));
        assert_eq!(bytes(" 64 KiB "), Some(65_536));
        assert_eq!(bytes("512k"), Some(524_288));
        assert_eq!(bytes("1.5 gib"), Some(3 << 29));
        assert_eq!(bytes("4.35 MB"), Some(4_350_000));
    }

    #[test]
    fn what_is_no_size_is_refused() {
        for text in [
            "",
            ".",
            "KiB",
            "-1",
            "1 2",
            "1.2.3",
            "1e3",
            "3 pages",
            "20000000 TiB",
        ] {
            assert_eq!(bytes(text), None, "{text:?}");
        }
    }
}
