//! Names stay text, estimates are marked, and what is not known is said.

use serde_json::json;

use crate::reader::Reader;

/// What `src/names.rs` gives, with its newline escaped.
const TEXT: &str =
    r#"</script><script>window.ran=1</script><!--<img src=x> "a" 'b' &lt; \ ;\n@@data@@ 名前 имя"#;

#[test]
fn names_stay_text() {
    let Some(mut page) = Reader::new() else {
        return;
    };
    let run = crate::run(&["names"], "exact");
    page.open(&run.file("report.html"));
    let named = |what: &str| format!("{what} {TEXT}");
    page.assert_reads("#scopes tbody", &[&named("scope"), &named("domain")]);
    page.assert_reads("#threads tbody", &[&named("thread")]);
    page.assert_reads(
        "#managed",
        &[&named("purpose"), &named("pool"), "Noted uses"],
    );
    page.assert_reads("#range-to", &[&named("checkpoint")]);
    page.assert_reads("#sites tbody", &["'exported';&lt;", "выделить_память"]);
    page.assert_reads("#summary", &["выделить_память"]);
    page.click("#sites .opener", "выделить_память");
    page.assert_reads("#sites .stacks", &[&named("thread"), &named("scope")]);
    page.click("#flamegraph label", "Scopes");
    page.click(".frame", "名前");
    page.assert_reads(".flame-status", &[&named("scope")]);
    page.click("#flamegraph label", "domain");
    page.assert_reads(".frame", &[&named("domain")]);

    let made = page.eval("[window.ran, all('script').length, all('img, code *').length]");
    assert_eq!(made, json!([null, 3, 0]));
    page.assert_quiet();
}

#[test]
fn the_policy_refuses_requests_and_markup() {
    let Some(mut page) = Reader::new() else {
        return;
    };
    let run = crate::run(&["idle"], "exact");
    page.open(&run.file("report.html"));
    page.assert_reads("#summary", &["No findings"]);
    if cfg!(target_os = "linux") {
        page.assert_reads("#rss", &["RSS at exit", "Rust's heap", "Page faults"]);
    }
    let refused = page.eval(
        "new Promise((done) => {
            addEventListener('securitypolicyviolation', (event) => done(event.effectiveDirective));
            fetch(location.href).catch(() => {});
        })",
    );
    assert_eq!(refused, "connect-src");
    let markup =
        "Promise.resolve().then(() => document.body.innerHTML = '<b>').catch((it) => it.name)";
    assert_eq!(page.eval(markup), "TypeError");
}

#[test]
fn what_is_not_known_is_said() {
    let Some(mut page) = Reader::new() else {
        return;
    };
    // 512 sites of 1 KiB, of which the history lists 255 beside the vector that keeps them.
    let run = crate::run(&["crowd"], "exact");
    page.open(&run.file("report.html"));
    page.eval(
        "all('#range-to').forEach((menu) => {
            menu.selectedIndex = [...menu.options].findIndex((it) => it.text.includes('full'));
            menu.dispatchEvent(new Event('change'));
        })",
    );
    page.assert_reads(
        "#timeline tr.row",
        &["branch", "+255 KiB to +512 KiB", "≥ 255 KiB"],
    );
    page.assert_reads(
        "#timeline",
        &["Sites that held 1.00 KiB or less were not all listed"],
    );
    page.click("#timeline button", "Up to the peak");
    page.assert_reads("#timeline tr.row", &["branch", "+512 KiB 0 B 512 KiB"]);
    page.assert_quiet();

    let run = crate::run(&[], "sampled");
    page.open(&run.file("report.html"));
    page.assert_reads(".alerts", &["~ marks an estimate"]);
    page.assert_reads(".ranking li", &["decode_photo", "~16.0 MiB ±"]);
    page.assert_reads("#timeline tr.row", &["~+16.0 MiB ±"]);
    page.click("#flamegraph label", "Allocations");
    page.assert_reads(".flame-status", &["~", "±"]);
    page.click("#sites .opener", "handle_request");
    // The lifetimes of freed blocks have no known error, and their note says that they are estimates.
    // Nor has a count of which there is no sample.
    let without_error = page.eval(
        "all('td, .value, .badge, .legend b, .flame-status, .site-details h4, .makers li, #histograms .card:not(:nth-child(3)) .readout')
            .map((it) => it.textContent).filter((it) => it !== '~0' && it.split('~').length !== it.split('±').length)",
    );
    assert_eq!(without_error, json!([]));
    page.assert_reads("#summary", &["Not looked for: regrowth on the host"]);
    page.assert_reads("#blocks", &["only the sampled are listed"]);

    let run = crate::run(&[], "counters");
    page.open(&run.file("report.html"));
    page.assert_reads(".tile", &["Peak 32.0 MiB"]);
    page.assert_reads("#blocks", &["needs MEMPROF_MODE=exact"]);
    for section in [
        "#summary",
        "#timeline",
        "#flamegraph",
        "#sites",
        "#histograms",
    ] {
        page.assert_reads(section, &["counters records no host sites"]);
    }
    page.assert_reads("#scopes tr.row", &["handle_request 240,000", "– –"]);
    page.click("#flamegraph label", "Allocated");
    page.click("#flamegraph label", "Scopes");
    page.assert_reads(".flame", &["handle_request"]);
    page.assert_quiet();
}

#[test]
fn a_gpu_has_its_gauges_its_map_and_its_resources() {
    let Some(mut page) = Reader::new() else {
        return;
    };
    let run = crate::run(&["renderer"], "exact");
    if run.stdout.starts_with("no adapter") {
        return test_support::skip("Vulkan has no adapter");
    }
    page.open(&run.file("report.html"));
    page.assert_reads(".totals ~ .totals", &["gpu:0", "112 MiB", "64.0 MiB"]);
    page.assert_reads(".chart ~ .chart", &["reserved", "retained 16.0 MiB"]);
    page.click("#timeline label", "gpu:0");
    page.assert_reads("#timeline tr.row", &["renderer::run", "+96.0 MiB"]);
    page.assert_reads(".flame", &["gpu:0", "shadow_map"]);

    page.assert_reads(
        "[aria-label*='at the peak'] tr.row",
        &["mesh", "96.0 MiB 24 4.00 MiB live"],
    );
    let resources = "[aria-label$=': resources'] tr.row";
    page.assert_reads(
        resources,
        &[&format!("label {TEXT}"), "16.0 MiB retained", "shadow_map"],
    );
    page.click("#gpu label", "latest");
    let [_, _, retained] = page.find(".block .hatched", "");
    // The label with most bytes has the first colour.
    let meshes = ".block [style*='--series-0']";
    let [_, _, mesh] = page.find(meshes, "");
    assert!((retained / mesh - 4.0).abs() < 0.1, "{retained} {mesh}");
    assert_eq!(page.texts(meshes).len(), 12);
    page.assert_reads(".block-map + .legend", &["mesh", "dropped but retained"]);
    assert_eq!(
        page.eval("[window.ran, all('img').length]"),
        json!([null, 0])
    );
    page.assert_quiet();
}
