//! Options, operands and wrappers.

use interlock_shell::getopt::{Arguments, Order, lists};
use interlock_shell::wrappers::{Inner, Kind, Unwrapped, unwrap};

fn words(line: &str) -> Vec<String> {
    shlex::split(line).unwrap()
}

/// `expected` is the options, a `|`, and the operands. `-n` and `--name` take values.
#[track_caller]
fn check_sorted(line: &str, order: Order, expected: &str) {
    let arguments = Arguments::parse(&words(line), |option| lists("-n --name", option), order);
    let mut shown = Vec::new();
    for (name, value) in arguments.options {
        shown.push(value.map_or(name.clone(), |value| format!("{name}={value}")));
    }
    shown.push("|".into());
    shown.extend(arguments.operands);
    assert_eq!(shown.join(" "), expected);
}

#[test]
fn options_are_told_from_operands() {
    check_sorted(
        "a -n 1 --name b --x=y c",
        Order::Mixed,
        "-n=1 --name=b --x=y | a c",
    );
    check_sorted("-rn1 -", Order::Mixed, "-r -n=1 -rn1 | -");
    check_sorted("-r -- -f", Order::Mixed, "-r | -f");
    check_sorted("-r a -f -- b", Order::OptionsFirst, "-r | a -f -- b");
    check_sorted("-n", Order::Mixed, "-n |");
}

fn unwrapped(line: &str) -> Unwrapped<String> {
    unwrap(&words(line)).unwrap()
}

#[test]
fn a_wrapper_gives_what_it_starts() {
    let command = |line| Inner::Command(words(line));
    let script = |text: &str| Inner::Script(text.into());
    for (line, expected) in [
        ("timeout -s KILL 5 make check", command("make check")),
        ("/usr/bin/env -u X - A=b make -C x", command("make -C x")),
        ("env -S 'sh -c' \"a 'b'\"", script(r"sh -c 'a '\''b'\'''")),
        ("nice -10 stdbuf -oL make", command("stdbuf -oL make")),
        ("flock -w 5 /tmp/l sh check", command("sh check")),
        ("flock /tmp/l git -c a=b push", command("git -c a=b push")),
        ("flock /tmp/l -c 'a; b'", script("a; b")),
        ("flock 9", Inner::Nothing),
        ("script -qc 'a; b' /dev/null", script("a; b")),
        ("watch -n 1 a '|' b", script("a | b")),
        ("sudo -u app A=b make", command("make")),
        ("sudo -i", Inner::Input),
        ("su - app -c 'a; b'", script("a; b")),
        ("su app", Inner::Input),
        ("runuser -u app -- make -s", command("make -s")),
        ("xargs -0 -I{} rm {}", command("rm {}")),
        ("npx -y -p a b", command("b")),
        ("command -v make", Inner::Nothing),
    ] {
        let wrapper = unwrapped(line);
        assert_eq!(wrapper.inner, expected, "{line}");
        assert!(!wrapper.has_unknown_option, "{line}");
    }
    assert!(unwrap(&words("make check")).is_none());
}

#[test]
fn a_wrapper_gives_its_own_effects() {
    let env = unwrapped("env -C a --chdir=b X=1 make");
    assert_eq!(env.dirs, ["a", "b"]);
    assert_eq!(env.assignments, [("X".into(), "1".into())]);
    assert_eq!(unwrapped("xargs -a list rm").reads, ["list"]);
    assert_eq!(unwrapped("time -o log make").writes, ["log"]);
    assert_eq!(unwrapped("doas make").kind, Kind::OtherUser);
}

#[test]
fn an_option_that_the_table_lacks_is_reported() {
    for line in [
        "timeout --sig KILL 5 make",
        "env -iZ make",
        "flock /tmp/l -Z make",
    ] {
        assert!(unwrapped(line).has_unknown_option, "{line}");
    }
}
