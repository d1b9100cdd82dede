//! What a newcomer is told to do: the manual's sessions, the man pages and the installer.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::scratch::Scratch;
use crate::support::cargo::lock_target_dir;
use crate::support::help::commands;

/// Follows a page. A `console` block has commands after `$ `, each with lines that it must print, and with
/// `# exits N` unless it succeeds. A block with a path after its language is that file's content.
fn follow(scratch: &Scratch, page: &str) {
    let mut commands = 0;
    for block in page.split("```").skip(1).step_by(2) {
        let (kind, text) = block.split_once('\n').unwrap();
        if let Some((_, path)) = kind.split_once(' ') {
            scratch.write(path, text);
        }
        if kind != "console" {
            continue;
        }
        for step in format!("\n{text}").split("\n$ ").skip(1) {
            let (command, printed) = step.split_once('\n').unwrap_or((step, ""));
            let code = match command.split_once("# exits ") {
                Some((_, code)) => code[..1].parse().unwrap(),
                None => 0,
            };
            println!("$ {command}");
            let done = scratch.sh(command).exits(code);
            // A page shows what a terminal would, which is both streams.
            let shown = format!("{}{}", done.out, done.err);
            for part in printed.split(['\n', '…']).map(str::trim) {
                assert!(shown.contains(part), "`{part}` is not printed{done}");
            }
            commands += 1;
        }
    }
    assert!(commands > 0, "the page has no session");
}

#[test]
fn the_readme_works() {
    let _lock = lock_target_dir();
    follow(&Scratch::new(), include_str!("../../README.md"));
}

#[cfg(target_os = "linux")]
#[test]
fn the_tutorial_works() {
    let _lock = lock_target_dir();
    follow(&Scratch::new(), include_str!("../../docs/tutorial.md"));
}

#[test]
fn every_command_has_a_man_page_and_a_row_in_the_manual() {
    let scratch = Scratch::new();
    scratch.run("man pages").ok();
    for command in commands(&scratch) {
        assert!(
            scratch
                .read(&format!("pages/interlock-{command}.1"))
                .contains("Example"),
            "{command}"
        );
        assert!(
            include_str!("../../docs/commands.md").contains(&format!("| `{command}")),
            "{command}"
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_installer_takes_only_an_archive_that_matches_its_checksum() {
    let scratch = Scratch::new();
    // Small scripts keep the archive small. They start the real programs.
    let pack = r##"mkdir release && for name in interlock interlock-hook cargo-interlock; do
            printf '#!/bin/sh\nexec %s "$@"\n' "$(command -v $name)" > $name && chmod +x $name; done
        for machine in amd64 arm64; do tar -czf release/interlock_linux_$machine.tar.gz *interlock*; done
        cd release && sha256sum *.gz > checksums.txt && cp checksums.txt ../good"##;
    scratch
        .write(
            "install.sh",
            include_str!("../../cargo-interlock/install.sh"),
        )
        .sh(pack)
        .ok();
    let mut server = scratch.command("python3");
    server
        .args("-u -m http.server --bind 127.0.0.1 --directory release 0".split(' '))
        .stderr(Stdio::null());
    let mut server = server.spawn().unwrap();
    let greeting = BufReader::new(server.stdout.as_mut().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    let url = greeting
        .split(['(', ')'])
        .nth(1)
        .unwrap()
        .trim_end_matches('/');
    let install = |before: &str| {
        scratch.sh(&format!(
            "{before}; INTERLOCK_RELEASE_URL={url} sh install.sh"
        ))
    };

    let wrong = install(r"sed 's/^[0-9a-f]\{8\}/00000000/' good > release/checksums.txt");
    let unlisted = install(": > release/checksums.txt");
    let absent = install("rm release/checksums.txt");
    let was_touched = scratch.has("../.local");
    let right = install("cp good release/checksums.txt");
    server.kill().and_then(|()| server.wait()).unwrap();

    wrong.exits(1).complains("does not match");
    unlisted.exits(1).complains("does not match");
    absent.exits(1).complains("could not download");
    assert!(!was_touched);
    right.ok().says("to PATH");
    scratch.sh("~/.local/bin/cargo-interlock interlock version && test -s ~/.local/share/man/man1/interlock.1").ok();
    scratch.sh("~/.local/bin/interlock-hook --help").ok();
    scratch
        .sh("sh install.sh")
        .exits(1)
        .complains("INTERLOCK_RELEASE_URL");
}
