//! Children, with and without `exec`.

use memprof::Metric::{Allocated, Live};

use crate::rig::{Attempt, each_run, program};

#[test]
fn a_child_forked_under_load_allocates_and_leaves_its_own_profile() {
    each_run(&["fork"], 0, |run| {
        assert_eq!(run.folders().len(), 2);
        let parent = run.open(&run.path("out/latest"), &[]);
        assert_eq!(parent.report["pid"], run.pid);
        parent.assert_bytes(Live, &["before_fork"], 1 << 20);
        parent.assert_bytes(Live, &["in_parent"], 2 << 20);
        parent.assert_bytes(Allocated, &["in_child"], 0);
        let child = run.open(&run.folder_of(run.stdout.trim().parse().unwrap()), &[]);
        child.assert_bytes(Allocated, &["before_fork"], 1 << 20);
        child.assert_bytes(Live, &["before_fork"], 0);
        child.assert_bytes(Live, &["in_child"], 1_500_000);
    });
}

#[test]
fn a_spawned_child_inherits_nothing_of_memprofs() {
    let unprofiled = Attempt::new(&[("MEMPROF_MODE", "off")]).run(&program(), &["spawn"], 0);
    let (unprofiled, _) = unprofiled.stdout.trim().rsplit_once('\n').unwrap();
    assert!(unprofiled.contains("SigBlk"));
    each_run(&["spawn"], 0, |run| {
        let (inherited, child) = run.stdout.trim().rsplit_once('\n').unwrap();
        assert_eq!(inherited, unprofiled);
        assert_eq!(run.folders().len(), 2);
        let parent = run.profile();
        parent.assert_bytes(Live, &["in_parent"], 2 << 20);
        parent.assert_bytes(Allocated, &["in_child"], 0);
        let child = run.folder_of(child.parse().unwrap());
        run.open(&child, &[]).assert_plain();
    });
}
