//! Each mistake, with the errors that rustc shows for it. `TRYBUILD=overwrite` rewrites them for review.

use std::fs;

use interlock_ir::{Code, Severity};

#[test]
fn mistakes_do_not_compile() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}

/// A case marks each of its mistakes with `// wrong`, so an overwrite cannot let a second error in.
#[test]
fn each_mistake_gives_one_error_on_its_line() {
    for entry in fs::read_dir("tests/ui").unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "rs") {
            let source = fs::read_to_string(&path).unwrap();
            let marked = (1..)
                .zip(source.lines())
                .filter(|(_, line)| line.ends_with("// wrong"));
            let stderr = fs::read_to_string(path.with_extension("stderr")).unwrap();
            let mut reported: Vec<usize> = (format!("\n{stderr}").split("\nerror").skip(1))
                .map(|error| {
                    error
                        .split_once(".rs:")
                        .unwrap()
                        .1
                        .split(':')
                        .next()
                        .unwrap()
                        .parse()
                        .unwrap()
                })
                .collect();
            reported.sort_unstable();
            assert_eq!(
                reported,
                marked.map(|(number, _)| number).collect::<Vec<_>>(),
                "{}",
                path.display()
            );
        }
    }
}

#[test]
fn each_error_of_the_macro_has_a_case() {
    use Code::*;
    // The grammar cannot say these.
    let out_of_reach = [
        UnknownProtocol,
        WrongProtocol,
        UnknownField,
        UnknownKind,
        NoOperation,
        ExtendsCycle,
    ];
    for code in Code::ALL
        .iter()
        .filter(|code| code.severity() == Severity::Error && !out_of_reach.contains(code))
    {
        let stderr =
            fs::read_to_string(format!("tests/ui/{}.stderr", code.name().replace('-', "_")))
                .unwrap();
        assert!(stderr.contains(&format!("[{code}]")), "{code}");
    }
}

#[test]
fn each_code_has_a_heading_in_the_manual() {
    let headings = include_str!("../../docs/diagnostics.md")
        .lines()
        .filter_map(|line| line.strip_prefix("### "));
    assert_eq!(
        headings.collect::<Vec<_>>(),
        Code::names().collect::<Vec<_>>()
    );
}
