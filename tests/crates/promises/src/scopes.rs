//! Scopes and measurements. Each scope gets 1,000 bytes from each way to enter it.

use memprof::{DomainUsage, FutureExt, Measured, ScopeGuard, ScopeHandle, Scoped, Usage};

use crate::{block, finish};

async fn work() -> Vec<u8> {
    block(1000)
}

pub fn run() {
    let guard: ScopeGuard = memprof::scope(String::from("carried"));
    let handle = ScopeHandle::current();
    let carried: Scoped<_> = work().in_current_scope();
    drop(guard);
    finish(carried);
    let wrapped: Scoped<_> = handle.wrap(work());
    finish(wrapped);
    assert_eq!(handle.run(|| block(1000)).len(), 1000);
    let entered: ScopeGuard = handle.enter();
    block(1000);
    drop(entered);
    let named: Scoped<_> = work().track_mem("future");
    finish(named);

    let measured: Measured<_> = memprof::measure_async(work());
    for (kept, usage) in [
        memprof::measure(|| block(1000)),
        memprof::measure_process(|| block(1000)),
        finish(measured),
        finish(memprof::measure_process_async(work())),
    ] {
        let Usage {
            allocations,
            allocated_bytes,
            peak_bytes,
            net_bytes,
            ..
        } = usage;
        let figures = (allocations, allocated_bytes, peak_bytes, net_bytes);
        assert_eq!(
            (kept.len(), figures),
            (1000, (1_u64, 1000_u64, 1000_u64, 1000_i64))
        );
        let DomainUsage {
            allocations,
            allocated_bytes,
            peak_bytes,
            net_bytes,
            ..
        } = usage.domain("host").unwrap();
        assert_eq!(
            (allocations, allocated_bytes, peak_bytes, net_bytes),
            figures
        );
    }
}
