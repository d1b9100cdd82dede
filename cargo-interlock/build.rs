//! Links the programs so that they start quickly on Linux, where starting is most of a hook call.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The archives to link in place of each shared library that the standard library names.
const ARCHIVES: [(&str, &str); 3] = [
    ("libc.so", "-l:libc.a -lgcc -lgcc_eh"),
    ("libm.so", "-l:libm.a"),
    ("libgcc_s.so", "-lgcc_eh -lgcc"),
];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = |key: &str| env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    if target("OS") != "linux" || target("ENV") != "gnu" {
        return;
    }
    println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");

    // The hook alone gives up address randomisation: it is no boundary, and the broker is.
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    let wholly = static_arguments(&folder);
    for arguments in [&wholly[..], &wholly[..1]] {
        if links_and_runs(&folder, arguments) {
            arguments.iter().for_each(|argument| {
                println!("cargo::rustc-link-arg-bin=interlock-hook={argument}")
            });
            break;
        }
    }
}

/// Cargo cannot set `crt-static` for one program, so linker scripts stand in for the shared libraries.
fn static_arguments(folder: &Path) -> [String; 3] {
    let scripts = folder.join("archives");
    fs::create_dir_all(&scripts).expect("OUT_DIR is writable");
    for (library, archives) in ARCHIVES {
        fs::write(scripts.join(library), format!("GROUP({archives})"))
            .expect("OUT_DIR is writable");
    }
    [
        "-no-pie".into(),
        "-static".into(),
        format!("-L{}", scripts.display()),
    ]
}

/// Not every system has a static C library, and not every linker takes these arguments.
fn links_and_runs(folder: &Path, arguments: &[String]) -> bool {
    let (source, program) = (folder.join("trial.rs"), folder.join("trial"));
    let unwinds = "fn main() { assert!(std::thread::spawn(|| panic!()).join().is_err()) }";
    fs::write(&source, unwinds).expect("OUT_DIR is writable");
    let variable = |name| env::var(name).unwrap_or_default();
    let mut rustc = Command::new(variable("RUSTC"));
    rustc
        .arg(&source)
        .arg("-o")
        .arg(&program)
        .args(["--target", &variable("TARGET")]);
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(
        arguments
            .iter()
            .map(|argument| format!("-Clink-arg={argument}")),
    );
    [rustc, Command::new(program)]
        .iter_mut()
        .all(|step| step.output().is_ok_and(|done| done.status.success()))
}
