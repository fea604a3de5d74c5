//! Allocations of known sizes, a poller without a runtime, and the scope table as a user reads it.

use std::collections::BTreeSet;
use std::hint::black_box;
use std::panic::{self, AssertUnwindSafe};
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

use memprof_runtime::raw::ScopePathId;
use serde_json::{Value, json};

pub const MIB: u64 = 1 << 20;

/// One allocation of exactly this size.
pub fn block(bytes: u64) -> Vec<u8> {
    black_box(Vec::with_capacity(bytes as usize))
}

/// Allocates and frees.
pub fn churn(bytes: u64) {
    drop(block(bytes));
}

/// Pending once. Unlike tokio's `yield_now`, it never allocates.
pub async fn pause() {
    let mut paused = false;
    std::future::poll_fn(|context| {
        context.waker().wake_by_ref();
        if std::mem::replace(&mut paused, true) {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    })
    .await;
}

pub fn poll<F: Future + ?Sized>(future: Pin<&mut F>) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

/// Runs a future, and between its polls allocates bytes that must not be charged to it.
pub fn finish<F: Future>(future: F) -> F::Output {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(output) = poll(future.as_mut()) {
            return output;
        }
        churn(7777);
    }
}

/// Panics without the hook, whose backtrace would allocate.
pub fn unwind() -> ! {
    panic::resume_unwind(Box::new(()))
}

pub fn panic_message<T>(work: impl FnOnce() -> T) -> String {
    let payload = panic::catch_unwind(AssertUnwindSafe(work))
        .err()
        .expect("it should panic");
    *payload.downcast().expect("the message is formatted")
}

/// The scopes of this process, in the shape of the JSON report.
pub struct Report(pub Value);

impl Report {
    /// The report as a user gets it. Slow: it looks up the name of every frame.
    pub fn full() -> Self {
        Self(serde_json::from_str(&memprof::snapshot().report_json().unwrap()).unwrap())
    }

    /// Calls, allocated bytes and call peaks, added up here from the raw snapshot.
    pub fn now() -> Self {
        // Otherwise each snapshot would add its own stacks to the next.
        memprof_runtime::internal(|| {
            let snapshot = memprof_runtime::outline().0;
            let mut bytes = vec![0; snapshot.scopes.len()];
            for tally in &snapshot.tallies {
                let (mut path, mut open) = (tally.path, BTreeSet::new());
                while path != ScopePathId::NONE {
                    let step = snapshot.scope_paths[path.index()];
                    open.insert(step.scope.index());
                    path = step.parent;
                }
                open.iter()
                    .for_each(|&scope| bytes[scope] += tally.allocated_bytes);
            }
            let rows = snapshot.scopes.iter().zip(bytes).map(|(scope, bytes)| {
                json!({
                    "name": scope.name,
                    "calls": scope.calls,
                    "allocated_bytes": bytes,
                    "call_peak_bytes": scope.call_peak_bytes,
                })
            });
            Self(json!({ "scopes": Value::from_iter(rows) }))
        })
    }

    pub fn names(&self) -> Vec<&str> {
        self.rows()
            .map(|row| row["name"].as_str().unwrap())
            .collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.names().contains(&name)
    }

    #[track_caller]
    pub fn row(&self, name: &str) -> &Value {
        let row = self.rows().find(|row| row["name"] == name);
        row.unwrap_or_else(|| panic!("no scope {name} among {:#?}", self.names()))
    }

    /// Checks a scope's calls, and its allocated bytes with those of its children.
    #[track_caller]
    pub fn expect(&self, name: &str, calls: u64, bytes: u64) -> &Self {
        let row = self.row(name);
        let figures = (row["calls"].as_u64(), row["allocated_bytes"].as_u64());
        assert_eq!(
            figures,
            (Some(calls), Some(bytes)),
            "calls and bytes of {name}"
        );
        self
    }

    fn rows(&self) -> impl Iterator<Item = &Value> {
        self.0["scopes"].as_array().unwrap().iter()
    }
}

/// [`Report::expect`] for functions of the calling module: `expect_scopes!("load": 1, 100; ...)`.
macro_rules! expect_scopes {
    ($($path:literal: $calls:expr, $bytes:expr);+ $(;)?) => {{
        let report = $crate::support::Report::now();
        $(let _ = report.expect(concat!(module_path!(), "::", $path), $calls, $bytes);)+
    }};
}
pub(crate) use expect_scopes;

/// Runs `body` as the only test of a new process. The parent gets that process's stderr.
pub fn alone(test: &str, mode: &str, body: impl FnOnce()) -> Option<String> {
    if std::env::var_os("TEST_IS_ALONE").is_some() {
        body();
        return None;
    }
    Some(rerun(&["--exact", test], mode))
}

/// Runs some of this binary's tests in another mode, and returns their stderr.
pub fn rerun(filters: &[&str], mode: &str) -> String {
    let out = tempfile::tempdir().unwrap();
    let mut command = test_support::profiled(std::env::current_exe().unwrap(), out.path());
    command
        .args(filters)
        .args(["--nocapture", "--test-threads=1"]);
    command
        .env("TEST_IS_ALONE", "1")
        .env("MEMPROF_MODE", mode)
        .env("RUST_BACKTRACE", "0");
    let output = test_support::run(&mut command);
    let [stdout, stderr] = [output.stdout, output.stderr].map(|o| String::from_utf8(o).unwrap());
    assert!(
        output.status.success() && !stdout.contains("ok. 0 passed"),
        "{stdout}\n{stderr}"
    );
    assert_eq!(
        out.path().read_dir().unwrap().count(),
        0,
        "`no_report` wrote a file"
    );
    stderr
}
