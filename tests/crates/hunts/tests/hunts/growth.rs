//! Leaks that are found without a scan of the heap.

use crate::rig::{Hunt, MIB, assert_near};

#[test]
fn cache_and_leak() {
    let hunt = Hunt("cache_and_leak", &[("MEMPROF_THRESHOLDS", "churn=off")]);
    hunt.finds("growth", |first, _| {
        assert_eq!(first["site"]["function"], "hunt::cache_and_leak::audit");
        assert_near(&first["bytes_at_stake"], MIB, 15);
    })
    .is_mended();
}
