//! A program that uses each public item of memprof, and checks what it gets.
//!
//! It stands for the programs that people have written. When memprof releases something, add a use
//! of it. If a change to memprof needs an edit here, that change breaks them.
//!
//! `client PART` uses one part. `client waits` holds a table until its input closes, and
//! `client deep` passes a limit.

#[macro_use]
mod traits;

#[cfg(feature = "macros")]
mod attribute;
mod controls;
mod manage;
mod profiles;
mod scopes;
#[cfg(feature = "render")]
mod views;

#[cfg(feature = "gpu")]
mod gpu_30 {
    use memprof::wgpu_30 as tracked;
    use wgpu30 as wgpu;

    type Submission = wgpu::SubmissionIndex;

    macro_rules! texture {
        ($($fields:tt)*) => { wgpu::TextureDescriptor { $($fields)* } };
    }

    include!("gpu.rs");
}

#[cfg(feature = "gpu")]
mod gpu_31 {
    use memprof::wgpu_31 as tracked;
    use wgpu31 as wgpu;

    type Submission = Option<wgpu::SubmissionIndex>;

    macro_rules! texture {
        ($($fields:tt)*) => {
            wgpu::TextureDescriptor { texture_binding_view_dimension: None, $($fields)* }
        };
    }

    include!("gpu.rs");
}

use std::alloc::System;
use std::hint::black_box;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use memprof::{Allocator, Mode};

#[global_allocator]
static ALLOC: Allocator = Allocator::system().mode(Mode::Exact);

const _: Allocator<System> = Allocator::new(System).mode(Mode::Off).no_report();

const MIB: u64 = 1 << 20;

fn main() {
    match std::env::args().nth(1).expect("a part").as_str() {
        #[cfg(feature = "macros")]
        "attribute" => attribute::run(),
        "controls" => controls::run(),
        "manage" => manage::run(),
        "profiles" => profiles::run(),
        "scopes" => scopes::run(),
        #[cfg(feature = "render")]
        "views" => views::run(),
        #[cfg(feature = "http")]
        "http" => views::bodies(),
        #[cfg(feature = "gpu")]
        "wgpu-30" => gpu_30::run(),
        #[cfg(feature = "gpu")]
        "wgpu-31" => gpu_31::run(),
        "deep" => _ = deep(1000),
        "waits" => {
            let _table = table();
            println!("ready");
            std::io::stdin().lines().for_each(drop);
        }
        unknown => panic!("there is no part called {unknown}"),
    }
}

/// One allocation of exactly this size.
fn block(bytes: u64) -> Vec<u8> {
    black_box(vec![1; bytes as usize])
}

/// 3 MiB, in the scope `table`.
fn table() -> Vec<u8> {
    let _scope = memprof::scope("table");
    black_box(vec![1; 3 << 20])
}

/// Allocates under more frames than a stack keeps.
fn deep(frames: u32) -> Vec<u8> {
    black_box(if frames == 0 {
        block(1)
    } else {
        deep(frames - 1)
    })
}

fn finish<F: Future>(future: F) -> F::Output {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(output) = future
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()))
        {
            return output;
        }
        std::thread::yield_now();
    }
}
