//! The hunts that need the types of blocks.

use crate::rig::{Hunt, assert_near};

#[test]
fn a_large_future_is_named_with_its_size_and_count() {
    let hunt = Hunt("large_future", &[]);
    hunt.finds("large-future", |first, _| {
        let evidence = first["evidence"].as_str().unwrap();
        assert!(evidence.starts_with("the future of hunt::large_future::session takes 64."));
        assert_near(&first["figures"]["future_bytes"], 64 << 10, 1);
        assert_eq!(first["figures"]["futures"], 1500);
    })
    .is_mended();
}
