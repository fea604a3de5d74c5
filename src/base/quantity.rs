//! Sizes, times and switches as people type them.

use std::time::Duration;

/// `512k`, `1.5 GiB`, `64 MB`. A bare `k`, `m` or `g` counts in 1024s, like `KiB`; `kB` in 1000s.
pub(crate) fn bytes(text: &str) -> Option<u64> {
    // A copy from a web page or a spreadsheet can have any kind of space before the unit.
    let text = text
        .to_lowercase()
        .replace(char::is_whitespace, " ")
        .replace("bytes", "b");
    // parse-size 1.1 rounds these digits up without a check, and so panics or wraps to zero.
    let digits = text.replace(|it: char| !it.is_ascii_digit(), "");
    let past_max = digits
        .trim_start_matches('0')
        .strip_prefix(&u64::MAX.to_string());
    if past_max.is_some_and(|rest| rest >= "5") {
        return None;
    }
    let config = parse_size::Config::new();
    let config = if text.ends_with('b') {
        config.with_decimal()
    } else {
        config.with_binary()
    };
    config.parse_size(text).ok()
}

/// `30s`, `1.5 h`, `2m 30s`. A bare number counts seconds, and `M` is minutes, not months.
pub(crate) fn duration(text: &str) -> Option<Duration> {
    match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(&text.to_lowercase()).ok(),
    }
}

pub(crate) fn switch(text: &str) -> Option<bool> {
    let is_any = |words: [&str; 4]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    is_any(["on", "true", "yes", "1"])
        .then_some(true)
        .or(is_any(["off", "false", "no", "0"]).then_some(false))
}

/// The value that `text` names, in any letter case.
pub(crate) fn word<T: Copy>(text: &str, choices: &[(&str, T)]) -> Option<T> {
    choices
        .iter()
        .find(|(word, _)| word.eq_ignore_ascii_case(text))
        .map(|&(_, value)| value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_leniently() {
        for (text, expected) in [
            ("4096", 4096),
            ("512k", 512 << 10),
            ("512 K", 512 << 10),
            ("1.5 GiB", 3 << 29),
            ("2mib", 2 << 20),
            ("64 MB", 64_000_000),
            ("1_000 b", 1000),
        ] {
            assert_eq!(bytes(text), Some(expected), "{text}");
        }
        for text in ["", "k", "-1", "1,5 GiB", "12 parsecs", "99999999999 GiB"] {
            assert_eq!(bytes(text), None, "{text}");
        }
    }

    #[test]
    fn a_size_that_rounds_past_the_largest_is_refused() {
        assert_eq!(bytes("18446744073709551615"), Some(u64::MAX));
        assert_eq!(bytes("184467440737095516159"), None);
        assert_eq!(bytes("018_446_744_073_709_551_615.5"), None);
    }

    #[test]
    fn times_are_read_leniently() {
        for (text, millis) in [
            ("30s", 30_000),
            ("0.5", 500),
            ("2 M", 120_000),
            ("1m 5ms", 60_005),
        ] {
            assert_eq!(
                duration(text),
                Some(Duration::from_millis(millis)),
                "{text}"
            );
        }
        for text in ["", "s", "-1", "inf", "soon"] {
            assert_eq!(duration(text), None, "{text}");
        }
    }
}
