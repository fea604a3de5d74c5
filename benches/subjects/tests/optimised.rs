//! The compiler takes `malloc` for a function that reads none of the program's memory. These
//! programs are optimised even in tests, so it has the chance to drop what memprof sets around it.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

use test_support::{Program, row};

#[test]
fn rusts_blocks_are_not_counted_as_cs() {
    for mode in ["exact", "sampled", "counters"] {
        let program = Program::new(env!("CARGO_BIN_EXE_subject-malloc")).args(["json", "1"]);
        let report = program.mode(mode).run().succeeded().report();
        let in_c = row(&report["domains"], "name", "malloc")["allocations"]
            .as_u64()
            .unwrap();
        assert!(
            report.host("allocations") > 100_000 && in_c < 100,
            "{mode}: {in_c}"
        );
    }
}
