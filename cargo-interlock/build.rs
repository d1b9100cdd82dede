//! Link arguments that shorten the program's start, which an agent pays for on every tool call.
//! They are here, not in a Cargo configuration, so that `cargo install` uses them too.

use std::env;
use std::path::Path;
use std::process::Command;

/// Set it to keep the program position-independent, so that its own address is randomised too.
const KEEP_PIE: &str = "INTERLOCK_KEEP_PIE";

fn main() {
    println!("cargo::rerun-if-env-changed={KEEP_PIE}");
    let variable = |name| env::var(name).unwrap_or_default();
    let is_native_gnu = variable("TARGET") == variable("HOST") && variable("TARGET").ends_with("-linux-gnu");
    let is_static = variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    if !is_native_gnu || is_static || variable("PROFILE") != "release" {
        return;
    }
    // At a fixed address, the loader need not patch and so copy every page that holds a pointer.
    if env::var_os(KEEP_PIE).is_none() {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    // With the unwinder inside the program, there is one shared library fewer to load.
    if let Some(archive) = static_unwinder() {
        for argument in ["-Wl,--whole-archive", &archive, "-Wl,--no-whole-archive"] {
            println!("cargo::rustc-link-arg-bins={argument}");
        }
    }
}

fn static_unwinder() -> Option<String> {
    let linker = env::var_os("RUSTC_LINKER").unwrap_or_else(|| "cc".into());
    let found = Command::new(linker).arg("-print-file-name=libgcc_eh.a").output().ok()?;
    let path = String::from_utf8(found.stdout).ok()?.trim().to_owned();
    Path::new(&path).is_file().then_some(path)
}
