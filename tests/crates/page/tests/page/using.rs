//! What a person does with the page of a program whose sizes are known.

use serde_json::json;

use crate::reader::Reader;

const GROWTH_TITLE: &str = "#timeline .card-head h3";
const GROWTH: &str = "#timeline tr.row";
const SITES: &str = "#sites tr.row";

fn at_the_server(test: fn(&mut Reader)) {
    crate::at_the_page_of(&crate::run(&[], "exact"), test);
}

#[test]
fn the_summary_answers_the_three_questions_and_leads_on() {
    at_the_server(|page| {
        page.assert_reads(".tile", &["Peak 32.0 MiB"]);
        page.assert_reads(".ranking li", &["decode_photo", "server.rs:", "16.0 MiB"]);
        page.assert_reads(".growing li", &["remember_session"]);
        let findings = page.texts(".finding").concat();
        test_support::assert_has(
            &findings,
            &["Keeps growing", "remember_session", "handle_request"],
        );
        let first = "all('#summary > .card')[0].querySelector('.finding .symbol small')";
        assert_eq!(
            page.eval(&format!("{first}.getBoundingClientRect().top < 300")),
            true
        );
        page.click(".ranking button", "load_index");
        page.assert_reads(".found", &["6.00 MiB at the peak"]);
    });
}

#[test]
fn dragging_chooses_a_range_and_shows_what_grew_in_it() {
    at_the_server(|page| {
        page.assert_reads(GROWTH, &["decode_photo", "+16.0 MiB"]);
        let shares = page.eval(
            "((data) => ['batch 2', 'batch 5'].map((name) =>
                data.domains[0].history.find((it) => it.checkpoint == name).time_ns / data.taken_ns
            ))(JSON.parse(all('#data')[0].textContent))",
        );
        // Both ends are in the pause after a checkpoint, or at it.
        let [left, y, width] = page.find(".u-over", "");
        let [from, to] = [0, 1].map(|at| left + width * shares[at].as_f64().unwrap() + 2.0);
        page.drag(from, to, y);
        page.assert_reads(GROWTH, &["remember_session", "+3.00 MiB 2.00 MiB 5.00 MiB"]);

        page.click("#timeline button", "Whole run");
        page.assert_reads(GROWTH_TITLE, &["from start to", "exit"]);
        page.assert_reads(GROWTH, &["remember_session", "+12.0 MiB"]);
    });
}

#[test]
fn the_timeline_by_site_shows_which_line_made_a_hump() {
    at_the_server(|page| {
        page.assert_reads(".stacked button", &["decode_photo", "16.0 MiB"]);
        let shares = page.eval(
            "((data) => [data.domains[0].peak_ns, data.domains[0].history.find((it) => it.checkpoint == 'batch 3').time_ns]
                .map((time) => time / data.taken_ns))(JSON.parse(all('#data')[0].textContent))",
        );
        let [left, y, width] = page.find(".stacked .u-over", "");
        let mut held_at = |at: usize| {
            page.point(left + width * shares[at].as_f64().unwrap(), y);
            page.texts(".stacked button")
        };
        let (hump, before) = (held_at(0), held_at(1));
        assert!(hump[0].ends_with(" 16.0 MiB"), "{hump:?}");
        assert!(before[0].ends_with(" 0 B"), "{before:?}");
        assert!(
            before[2].contains("load_index") && before[2].ends_with(" 6.00 MiB"),
            "{before:?}"
        );
        page.click(".stacked button", "load_index");
    });
}

#[test]
fn the_flamegraph_zooms_and_searches() {
    at_the_server(|page| {
        let [_, _, whole] = page.find(".frame", "host");
        let [_, _, width] = page.find(".frame", "make_thumbnails");
        assert!((width / whole - 0.5).abs() < 0.01, "{width} of {whole}");
        page.click(".frame", "load_index");
        assert_eq!(page.find(".frame", "load_index")[2], whole);
        assert!(!page.texts(".frame").concat().contains("make_thumbnails"));
        page.click("button", "Reset zoom");

        page.press("/");
        page.write("_PHOTO src");
        page.assert_reads(".found", &["No frame matches"]);
        page.eval("document.activeElement.select()");
        page.write("make_THUMBnails");
        page.assert_reads(".found", &["18.0 MiB at the peak, 56.2%"]);
        assert_eq!(page.texts(".frame.match").len(), 2);
        page.press("Enter Enter");
        page.assert_reads(".flame-status", &["make_thumbnails", "2.00 MiB"]);

        page.click("#flamegraph label", "Allocations");
        page.click("#flamegraph label", "Threads");
        page.click(".frame", "worker");
        page.assert_reads(".flame-status", &["worker", "240,0"]);
    });
}

#[test]
fn tables_sort_filter_and_open() {
    at_the_server(|page| {
        page.assert_reads(SITES, &["decode_photo"]);
        page.click("#sites th button", "Allocations");
        page.assert_reads(SITES, &["handle_request", "240,000"]);
        page.click("#sites th button", "Allocations");
        let cells = page.texts("#sites tr.row td:nth-child(5)");
        let counts = cells
            .iter()
            .map(|it| it.replace(',', "").parse::<u64>().unwrap());
        assert!(cells[0] == "1" && counts.is_sorted(), "{cells:?}");

        page.click("#sites input", "");
        page.write("shrink");
        assert_eq!(page.texts(SITES).len(), 1);
        page.click("#sites .opener", "shrink_photo");
        page.assert_reads(
            "#sites .stacks",
            &["thread main", "make_thumbnails", "server::run"],
        );

        page.click("#scopes th button", "Call peak");
        page.assert_reads("#scopes tr.row", &["make_thumbnails 1 18.0 MiB"]);
        page.assert_reads("#blocks tr.row", &["decode_photo", "16.0 MiB"]);
    });
}

#[test]
fn the_keyboard_alone_will_do() {
    at_the_server(|page| {
        page.tab_to(".charts");
        let end = |page: &mut Reader, which| {
            page.eval(&format!("all('#range-{which}')[0].selectedIndex"))
        };
        let peak = end(page, "to").as_u64().unwrap();
        page.press("ArrowLeft ArrowLeft Shift+ArrowRight");
        assert_eq!(
            (end(page, "from"), end(page, "to")),
            (json!(1), json!(peak - 2))
        );
        page.tab_to("#range-from");
        page.press("ArrowUp ArrowUp");
        page.tab_to("#range-to");
        while !page.texts(GROWTH_TITLE)[0].contains("batch 4") {
            assert_ne!(end(page, "to"), 1);
            page.press("ArrowUp");
        }
        page.assert_reads(GROWTH, &["load_index", "+6.00 MiB"]);
        page.assert_reads("#timeline tbody", &["+4.00 MiB"]);

        page.tab_to(".flame");
        page.press("ArrowDown ArrowDown ArrowRight ArrowDown Enter");
        page.assert_reads(".flame-status", &["remember_session", "8.00 MiB"]);
        assert_eq!(page.texts(".frame.above").len(), 3);
        page.press("Escape");
        assert!(page.texts(".frame.above").is_empty());

        page.tab_to("#sites th:nth-child(3) button");
        page.press("Enter");
        page.assert_reads(SITES, &["remember_session", "12.0 MiB"]);
        page.tab_to(".columns");
        page.assert_reads(".readout", &["Over 256 B, up to 512 B"]);
        page.press("ArrowLeft");
        // Twelve batches, in which each of these 128 sizes comes 50 times, and a few of std's.
        page.assert_reads(".readout", &["Over 128 B, up to 256 B: 76,8"]);
    });
}

#[test]
fn it_follows_the_theme_and_fits_a_narrow_screen() {
    at_the_server(|page| {
        let ground = "getComputedStyle(document.body).backgroundColor";
        let light = page.eval(ground);
        let dark = json!({ "features": [{ "name": "prefers-color-scheme", "value": "dark" }] });
        page.browser().call("Emulation.setEmulatedMedia", dark);
        assert_ne!(page.eval(ground), light);
        page.click("#theme", "Light");
        assert_eq!(page.eval(ground), light);

        page.resize(360);
        let overflow = "all('html, .card, .plot').filter((it) => it.scrollWidth > it.clientWidth)";
        let overflow = page.eval(&format!(
            "{overflow}.map((it) => it.innerText.slice(0, 40))"
        ));
        assert_eq!(overflow, json!([]));
    });
}
