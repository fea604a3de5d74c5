//! What the features `render` and `http` give.

use memprof::{By, Check, Diff, Error, ErrorKind, Histogram, Metric, Verdict, View};

use crate::{MIB, table};

fn written(write: impl FnOnce(&mut Vec<u8>) -> Result<(), Error>) -> Vec<u8> {
    let mut bytes = Vec::new();
    write(&mut bytes).unwrap();
    bytes
}

pub fn run() {
    let old = memprof::snapshot();
    let _table = table();
    let new = memprof::snapshot();

    let view = View::new()
        .domain("host")
        .only("table")
        .without(String::from("nothing"));
    let folded =
        |view: View| String::from_utf8(written(|out| new.write_folded(&view, out))).unwrap();
    for metric in [Metric::Peak, Metric::Live, Metric::Allocated] {
        let view = view.clone().metric(metric).by(By::Scope);
        assert_eq!(folded(view), "host;table 3145728\n");
    }
    let count = view.clone().metric(Metric::Allocations).by(By::Stack);
    assert!(folded(count.inverted(true)).ends_with(") 1\n"));
    assert!(folded(View::new().by(By::Thread)).starts_with("host;main "));

    for (text, expected) in [
        (new.report_json(), "\"schema_version\""),
        (new.report_html(), "<!doctype html>"),
        (new.flamegraph(&view), "client::table"),
        (new.histogram(Histogram::Sizes, &view), "<svg"),
        (
            new.histogram(Histogram::Lifetimes, &View::new().metric(Metric::Live)),
            "<svg",
        ),
    ] {
        assert!(text.unwrap().contains(expected), "{expected}");
    }
    assert!(written(|out| new.write_pprof(&view, out)).starts_with(b"\x1f\x8b"));
    assert!(written(|out| new.write_dhat(&view, out)).starts_with(b"{"));
    assert!(written(|out| new.write_perfetto(&view, out)).starts_with(b"{"));
    let absent = new.flamegraph(&View::new().domain("none"));
    assert_eq!(absent.unwrap_err().kind(), ErrorKind::Unavailable);

    // A diff borrows the profiles, but not the view.
    let diff: Diff<'_> = old.diff(&new, &View::new()).unwrap();
    for text in [
        diff.to_string(),
        diff.json().unwrap(),
        diff.flamegraph().unwrap(),
    ] {
        assert!(text.contains("client::table"), "{text}");
    }

    let verdict = |check: Check<'_>| -> Verdict { new.check(&check).unwrap() };
    let scope = Check::new().domain("host").scope("table");
    assert!(verdict(scope.clone().max(Metric::Peak, 3 * MIB)).passed());
    assert!(!verdict(scope.max(Metric::Peak, 3 * MIB - 1)).passed());
    assert!(verdict(Check::new().baseline(&new, 0.0)).passed());
    assert!(!verdict(Check::new().baseline(&old, 5.0).metric(Metric::Live)).passed());
    // `diff` is still in scope, but its borrow ended with its last use.
    drop(old);
}

#[cfg(feature = "http")]
pub fn bodies() {
    use memprof::http::{self, Body};

    type Route = fn() -> Result<Body, Error>;
    let routes: [(Route, &str, &[u8]); 5] = [
        (http::metrics, "text/plain", b"# HELP "),
        (http::heap, "application/octet-stream", b"\x1f\x8b"),
        (http::allocs, "application/octet-stream", b"\x1f\x8b"),
        (http::profile, "application/octet-stream", b"MEMPROF\0"),
        (http::page, "text/html", b"<!doctype html>"),
    ];
    for (route, expected_type, start) in routes {
        let body = route().unwrap();
        let content_type: &'static str = body.content_type();
        let bytes: Vec<u8> = body.into_bytes();
        assert!(
            content_type.starts_with(expected_type) && bytes.starts_with(start),
            "{content_type}"
        );
    }
}
