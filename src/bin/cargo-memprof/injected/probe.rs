//! A build script that passes on what cargo tells it about the toolchain. It suits old ones too.

fn main() {
    // The file does not exist, so the script runs every time.
    println!("cargo:rerun-if-changed=always");
    for name in [
        "HOST",
        "RUSTC",
        "RUSTC_WRAPPER",
        "RUSTUP_TOOLCHAIN",
        "TARGET",
    ] {
        let value = std::env::var(name).unwrap_or_default();
        println!("cargo:rustc-env={name}={value}");
    }
}
