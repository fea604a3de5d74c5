//! The domain `mmap`.

use crate::{MODES, live, mixed, total};

#[test]
fn what_is_left_of_a_mapping_stays_with_its_line() {
    for mode in ["exact", "sampled"] {
        let report = mixed("mappings").mode(mode).run().succeeded().report();
        let mib = ["with_holes", "::reserve", "replace_part", "::grow"];
        let mib = mib.map(|function| live(&report, "mmap", function) as f64 / f64::from(1 << 20));
        assert_eq!(mib, [5.0, 3.0, 1.0, 16.0]);
        assert_eq!(report.limits(), [""; 0]);
    }
}

#[test]
fn live_bytes_equal_a_model_of_the_pages_in_every_mode() {
    for mode in MODES {
        let report = mixed("random-mappings")
            .mode(mode)
            .run()
            .succeeded()
            .report();
        assert_eq!(total(&report, "mmap", "live_bytes"), 0, "{mode}");
        assert_eq!(report.limits(), [""; 0]);
    }
}
