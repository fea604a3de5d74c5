//! What the memory is, who holds it, and what the resident set is made of.

use test_support::Program;

use crate::reader::Reader;

const HOLDERS: &str = "#holders tr.row";

#[track_caller]
fn assert_row(page: &mut Reader, rows: &str, parts: &[&str]) {
    let rows = page.texts(rows);
    let is_it = |row: &String| parts.iter().all(|part| row.contains(part));
    assert!(rows.iter().any(is_it), "none has {parts:?}: {rows:#?}");
}

#[test]
fn a_leak_is_followed_from_its_finding_to_its_holder_and_its_type() {
    let run = crate::run_store(&[], "exact");
    crate::at_the_page_of(&run, |page| {
        page.assert_reads(
            ".finding",
            &["Keeps growing", "Held by static photo_store::ALBUM"],
        );
        page.assert_reads(
            ".chain .blamed",
            &["BTreeMap", "photo_store::remember", "store.rs:"],
        );
        page.assert_reads(
            ".chain li:last-child",
            &["Vec<photo_store::Pixel>", "photo_store::develop"],
        );

        page.assert_reads(HOLDERS, &["static photo_store::ALBUM", "20.0 MiB"]);
        assert_row(
            page,
            HOLDERS,
            &[
                "Vec<photo_store::Pixel> 20.0 MiB 10 20.0 MiB",
                "photo_store::develop",
            ],
        );
        assert_row(
            page,
            HOLDERS,
            &["static photo_store::CAPTIONS 1.00 MiB", "768 KiB"],
        );
        assert_row(page, HOLDERS, &["KEPT 8.00 MiB"]);
        page.click("#holders .opener", "ALBUM");
        assert!(!page.texts(HOLDERS).concat().contains("develop"));
        page.click("#holders .opener", "CAPTIONS");
        assert_row(page, HOLDERS, &["Vec<u64> 1.00 MiB 1", "reserve_captions"]);
        page.press("Enter");
        assert!(!page.texts(HOLDERS).concat().contains("reserve_captions"));
        page.click("#holders label", "Last scan");
        assert_row(
            page,
            HOLDERS,
            &["Vec<photo_store::Pixel> 18.0 MiB 9 18.0 MiB"],
        );

        page.assert_reads(
            "#types tr.row",
            &["Vec<photo_store::Pixel> 20.0 MiB", "18.0 MiB"],
        );
        assert_row(
            page,
            "#types tr.row",
            &["Vec<u64> 1.00 MiB 1 1.00 MiB 1.00 MiB 1 1.00 MiB"],
        );
        page.assert_reads("#sites tr.row", &["develop", "Vec<photo_store::Pixel>"]);
        page.assert_reads("#scopes thead", &["Calls Never ended"]);
        page.assert_reads("#scopes tr.row", &["watch host 10 10"]);
        assert_row(page, "#timeline .legend", &["live threads 11"]);
    });
}

#[test]
fn the_resident_set_is_split_and_c_has_its_domains() {
    let run = crate::run_store(&[], "exact");
    let peak = run.report()["resident_peak"].clone();
    crate::at_the_page_of(&run, |page| {
        assert_row(page, ".totals", &["malloc C's heap Peak 8.0"]);
        assert_row(page, ".totals", &["mmap", "address space", "Peak 64."]);
        assert_row(
            page,
            "#rss tr.row",
            &["foreign::take", "anonymous memory 64.0 MiB 4.00 MiB"],
        );
        page.assert_reads(
            "#rss .stacked",
            &["Rust's heap", "C's heap", "anonymous mappings"],
        );
        let parts = page.texts("#rss .pair .card:first-child .parts li");
        for (name, field) in [("Rust's heap", "heap_bytes"), ("C's heap", "malloc_bytes")] {
            let part = parts.iter().find(|it| it.contains(name)).expect(name);
            let shown: f64 = part.rsplit(' ').nth(1).unwrap().parse().unwrap();
            let mib = peak[field].as_f64().unwrap() / f64::from(1 << 20);
            assert!(mib > 7.9 && (shown - mib).abs() < 0.06, "{part}: {mib}");
        }
        assert_row(page, "#rss tr.row", &["photo-store"]);
        page.click("#sites label", "malloc");
        page.assert_reads("#sites tr.row", &["foreign::take", "8.00 MiB"]);
    });
}

#[test]
fn a_scan_that_is_partial_or_absent_says_so() {
    crate::at_the_page_of(&crate::run_store(&["deaf"], "exact"), |page| {
        page.assert_reads("#holders .alerts", &["This scan is partial", "thread"]);
        page.open(&crate::run(&["idle"], "exact").file("report.html"));
        page.assert_reads("#holders", &["was not scanned", "MEMPROF_HOLDERS=on"]);
        page.open(&crate::run_store(&[], "sampled").file("report.html"));
        page.assert_reads("#holders", &["was not scanned", "exact"]);
        page.assert_reads("#types tr.row", &["Vec<photo_store::Pixel> ~", "MiB ±"]);
    });
}

#[test]
fn the_top_has_the_memory_of_c_only_if_the_program_takes_some() {
    let program = || Program::new(env!("CARGO_BIN_EXE_photo-store"));
    for (program, domains) in [(program(), 3), (program().envs(&[("RUST_ONLY", "1")]), 1)] {
        crate::at_the_page_of(&program.run().succeeded(), |page| {
            assert_eq!(page.texts("#summary .totals").len(), domains);
            page.assert_reads("#sites", &["malloc"]);
        });
    }
}
