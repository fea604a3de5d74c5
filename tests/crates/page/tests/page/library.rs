//! Looking into a library: folded frames, the table of functions, and true totals.

use memprof::Metric;
use serde_json::json;
use test_support::Run;

use crate::reader::Reader;

const FUNCTIONS: &str = "#functions tr.row";

fn in_the_library(test: fn(&mut Reader, &Run)) {
    let run = crate::run(&["library"], "exact");
    crate::at_the_page_of(&run, |page| test(page, &run));
}

#[test]
fn a_folded_frame_opens_in_place_and_folds_again() {
    in_the_library(|page, run| {
        let of_the_library = |page: &mut Reader| page.texts(".frame.dependency").len();
        assert_eq!(of_the_library(page), 1);
        page.click(".frame.folded", "from_reader");
        page.assert_reads(".frame.open", &["from_reader"]);
        assert!(of_the_library(page) > 5);
        let total = run.report().sum(Metric::Peak, &["from_reader"]);
        assert_eq!(page.total(), total);
        // The user's frame that the library calls is still there, with all that it had.
        page.click(".frame.own", "read");
        assert_eq!(page.total(), 1 << 20);

        page.click(".frame.open", "");
        page.click(".frame.open", "");
        assert_eq!((of_the_library(page), page.total()), (1, total));
        page.click("#flamegraph label", "With dependencies");
        assert!(of_the_library(page) > 5);
    });
}

#[test]
fn functions_have_self_and_total_and_lead_to_their_callers() {
    in_the_library(|page, _| {
        page.assert_reads(FUNCTIONS, &["library::leaf", "4.00 MiB 4.00 MiB"]);
        // 2,000,000 bytes of strings, which the library makes through the standard library.
        page.assert_reads(
            "#functions tr.row:has(.dependency)",
            &["visit_str", "1.91 MiB 1.91 MiB"],
        );
        page.click("#functions input[type=search]", "");
        page.write("::branch");
        page.assert_reads(FUNCTIONS, &["0 B 4.00 MiB"]);

        page.eval("document.activeElement.select()");
        page.write("visit_str");
        page.click("#functions .action button", "Callers");
        page.assert_reads(".found", &["1.91 MiB at the peak"]);
        page.click(".frame.match", "");
        let rows = page.eval(
            "['visit_str', 'from_reader', 'library::run'].map((name) =>
                all('.frame').findLast((it) => it.textContent.includes(name)).offsetTop)",
        );
        let rows: Vec<u32> = serde_json::from_value(rows).unwrap();
        assert!(rows[0] < rows[1] && rows[1] < rows[2], "{rows:?}");
    });
}

#[test]
fn a_search_counts_thin_and_folded_frames() {
    in_the_library(|page, _| {
        page.assert_reads("#flamegraph", &["The thinnest frames are merged"]);
        let search = |page: &mut Reader, text| {
            page.press("/");
            page.eval("document.activeElement.select()");
            page.write(text);
            page.texts(".found").remove(0)
        };
        assert!(search(page, "::leaf").starts_with("4.00 MiB at the peak"));
        assert!(search(page, "visit_str").starts_with("1.91 MiB at the peak"));
        assert_eq!(page.texts(".frame.match").len(), 0);
        page.press("Enter");
        page.assert_reads(".flame-status", &["visit_str", "1.91 MiB"]);

        // Several functions match, and each is given with its own total.
        assert!(search(page, "library.rs").starts_with("At least"));
        page.assert_reads(".matches", &["library::leaf 4.00 MiB"]);
    });
}

#[test]
fn the_view_is_in_the_url_for_reload_and_back() {
    in_the_library(|page, _| {
        let view = |page: &mut Reader| {
            json!([
                page.texts(".flame-status"),
                page.texts(".frame"),
                page.texts("#flamegraph :checked + span"),
                page.texts("#timeline .card-head h3"),
            ])
        };
        let mut views = vec![view(page)];
        for (selector, text) in [
            ("#flamegraph label", "Allocated"),
            (".frame.folded", "from_reader"),
            (".frame.own", "read"),
            ("#flamegraph label", "Inverted"),
        ] {
            page.click(selector, text);
            views.push(view(page));
            assert_ne!(views[views.len() - 1], views[views.len() - 2], "{text}");
        }
        while let Some(expected) = views.pop() {
            assert_eq!(view(page), expected);
            page.reload();
            assert_eq!(view(page), expected);
            if !views.is_empty() {
                page.back();
            }
        }

        page.click("#timeline button", "Whole run");
        page.press("/");
        page.write("leaf");
        page.wait_until(
            "location.hash.includes('range=') && location.hash.includes('search=leaf')",
        );
        page.reload();
        page.assert_reads("#timeline .card-head h3", &["from start to", "exit"]);
        page.assert_reads(".found", &["4.00 MiB"]);

        // A link from another profile can name what this one lacks.
        page.eval("location.hash = '#sites?domain=none&metric=&by=none&zoom=1&open=2&range=x'");
        page.reload();
        page.assert_reads(".flame-status", &["host", "at the peak, 100%"]);
    });
}
