//! Says once which unwinder a target has, and whether `malloc` can be interposed there,
//! for the many places that ask.

/// Gives a Linux build the unwinder of Apple's systems, so that it can be tested there.
const AS_ON_APPLE: &str = "TEST_MEMPROF_FRAME_POINTERS";

fn main() {
    let is = |name: &str, value: &str| std::env::var(name).is_ok_and(|found| found == value);
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed={AS_ON_APPLE}");
    println!(
        "cargo::rustc-check-cfg=cfg(reads_stacks, tuned_unwinder, frame_pointer_unwinder, interposes, scans, loom)"
    );

    let known_processor = is("CARGO_CFG_TARGET_POINTER_WIDTH", "64")
        && (is("CARGO_CFG_TARGET_ARCH", "x86_64") || is("CARGO_CFG_TARGET_ARCH", "aarch64"));
    let linux = is("CARGO_CFG_TARGET_OS", "linux");
    let apple = is("CARGO_CFG_TARGET_OS", "macos") || linux && is(AS_ON_APPLE, "1");
    let is_static =
        std::env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|it| it.contains("crt-static"));
    if known_processor && linux && is("CARGO_CFG_TARGET_ENV", "gnu") && !is_static {
        println!("cargo::rustc-cfg=interposes");
    }
    if known_processor && linux && !apple && is("CARGO_CFG_TARGET_ARCH", "x86_64") {
        println!("cargo::rustc-cfg=scans");
    }
    if known_processor && (linux || apple) {
        println!("cargo::rustc-cfg=reads_stacks");
        match apple {
            true => println!("cargo::rustc-cfg=frame_pointer_unwinder"),
            false => println!("cargo::rustc-cfg=tuned_unwinder"),
        }
    }
}
