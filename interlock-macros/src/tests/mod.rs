//! Seeded properties: all front ends agree, and no input makes the macro panic.

mod model;

use std::cell::Cell;
use std::collections::BTreeSet;

use interlock_engine::draft::{Checked, Draft};
use interlock_fuzz::Corpus;
use interlock_ir::{Code, Diagnostic};
use proc_macro2::TokenStream;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::json;

use self::model::{Model, model};
use crate::keywords::{CONNECTIVES, keywords};
use crate::{expand, lower, mentions, parse};

// The command line writes `policy!` sources, and only this crate's parser can read them back.
#[path = "../../../cargo-interlock/src/scaffold/rust_source.rs"]
mod rust_source;

fn runner(cases: u32) -> TestRunner {
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })
}

fn draft_of(statements: &str) -> Draft {
    let (source, mut problems) = parse::source(statements.parse().unwrap());
    let draft = lower::draft(&source, &mut problems);
    assert_eq!(
        Vec::from_iter(problems.iter().map(|problem| &problem.message)),
        [""; 0],
        "{statements}"
    );
    draft
}

fn written_and_read(draft: &Draft) -> Draft {
    let main = rust_source::main_rs(draft);
    draft_of(
        main.split_once("policy! {")
            .unwrap()
            .1
            .rsplit_once("}\n    .emit()")
            .unwrap()
            .0,
    )
}

/// The hash, or else what is wrong.
fn verdict(
    result: Result<interlock_ir::Policy, Vec<Diagnostic>>,
) -> Result<String, BTreeSet<Code>> {
    let codes = |problems: Vec<Diagnostic>| problems.iter().map(|problem| problem.code).collect();
    result
        .map(|policy| policy.hash().as_str().into())
        .map_err(codes)
}

#[test]
fn macro_builder_and_json_give_the_same_hash() {
    const CASES: u32 = 256;
    let valid = Cell::new(0);
    let property = |model: Model| {
        let spec = serde_json::from_str(&model.as_json().to_string()).unwrap();
        let json = interlock_ir::compile(&spec, &mut interlock_ir::builtin_parent);
        let json = verdict(json.map(|compiled| compiled.policy));
        let built = model
            .as_builder()
            .check()
            .map_err(|found| found.into_iter().map(|p| p.diagnostic).collect());
        prop_assert_eq!(&verdict(built.map(|checked| checked.policy)), &json);
        prop_assert_eq!(
            &verdict(
                draft_of(&model.as_macro())
                    .check()
                    .map(|checked| checked.policy)
            ),
            &json
        );
        valid.set(valid.get() + u32::from(json.is_ok()));
        Ok(())
    };
    runner(CASES).run(&model(), property).unwrap();
    assert!(
        valid.get() > CASES / 2,
        "only {} policies were valid",
        valid.get()
    );
}

#[test]
fn written_source_reads_back_as_the_same_draft() {
    const CASES: u32 = 128;
    let valid = Cell::new(0);
    let property = |model: Model| {
        let draft = draft_of(&(model.as_macro() + &model.claims()));
        let Ok(Checked {
            policy, vectors, ..
        }) = draft.check()
        else {
            return Ok(());
        };
        let again = written_and_read(&draft);
        prop_assert_eq!(json!(again.never), json!(draft.never));
        let again = again.check().unwrap();
        prop_assert_eq!(
            (again.policy.canonical(), again.vectors),
            (policy.canonical(), vectors)
        );
        valid.set(valid.get() + 1);
        Ok(())
    };
    runner(CASES).run(&model(), property).unwrap();
    assert!(
        valid.get() > CASES / 2,
        "only {} policies were valid",
        valid.get()
    );
}

fn soup() -> impl Strategy<Value = &'static str> + Clone {
    let others = r##"; ; ; , , : = => - . # [doc="a"] agent a0 r0 r0 read modify push allow_rest r#to r#type self _ 'a
        "" "a" "repo://**" "canary" "a/~" b"a" 'c' 1 -1 1.5 99999999999999999999999 () ("a") ("a","b",1) ["a"] {} signed_by"##;
    select(Vec::from_iter(
        keywords()
            .chain(CONNECTIVES)
            .chain(others.split_whitespace()),
    ))
}

/// Runs all that rustc or an IDE would.
fn expand_fully(input: TokenStream) {
    mentions::block(&parse::source(input.clone()).0);
    assert!(expand::policy(input).to_string().contains("from_macro"));
}

#[test]
fn token_soup_never_panics() {
    let property = |words: Vec<&str>| {
        expand_fully(words.join(" ").parse().unwrap());
        Ok(())
    };
    runner(2048).run(&vec(soup(), 0..24), property).unwrap();
}

/// Soup seldom gets past the parser, and these do.
#[test]
fn a_policy_with_a_few_wrong_tokens_never_panics() {
    /// A place, how many tokens to remove there, and what to put in.
    type Edit = (Index, usize, Option<&'static str>);
    let property = |(model, edits): (Model, Vec<Edit>)| {
        let mut tokens = Vec::from_iter(
            (model.as_macro() + &model.claims())
                .parse::<TokenStream>()
                .unwrap(),
        );
        for (place, removed, added) in edits {
            let at = place.index(tokens.len());
            tokens.splice(
                at..at + removed,
                added.unwrap_or_default().parse::<TokenStream>().unwrap(),
            );
        }
        expand_fully(tokens.into_iter().collect());
        Ok(())
    };
    let edits = vec((any::<Index>(), 0..2usize, prop::option::of(soup())), 1..4);
    runner(256).run(&(model(), edits), property).unwrap();
}

#[test]
fn fuzzed_source_is_refused_or_reads_back_alike() {
    let mut runner = runner(0);
    let models = (0..32).map(|_| model().new_tree(&mut runner).unwrap().current());
    let samples = Vec::from_iter(
        models.map(|model| (model.as_macro() + &model.claims()).replace(';', ";\n")),
    );
    let words = Vec::from_iter(keywords().chain(CONNECTIVES)).join(" ")
        + r##" ; , : = => - # () [] {} ("a") "" r#"a"# b"a" 'c' 'a r#to _ 1.5 ** {a,b} ../ \\u{0} /**/"##;
    let corpus = Corpus {
        samples: &Vec::from_iter(samples.iter().map(String::as_str)),
        words: &words,
    };
    corpus.fuzz_text(500, |text| {
        // Outside rustc, every text that was ever parsed is kept for its spans.
        proc_macro2::extra::invalidate_current_thread_spans();
        let Ok(input) = text.parse::<TokenStream>() else {
            return false;
        };
        expand_fully(input.clone());
        let (source, mut problems) = parse::source(input);
        let draft = lower::draft(&source, &mut problems);
        let Some(checked) = draft.check().ok().filter(|_| problems.is_empty()) else {
            return false;
        };
        assert_eq!(
            written_and_read(&draft).check().unwrap().policy.canonical(),
            checked.policy.canonical()
        );
        true
    });
}

#[test]
fn a_flag_counts_as_a_raw_identifier_too() {
    assert!(
        draft_of(r#"r#locked deny "a": agent to read on keys"#)
            .spec
            .rules[0]
            .locked
    );
}

#[test]
fn an_ide_can_describe_each_keyword() {
    let words = include_str!("../../../interlock-dsl/src/words.rs");
    // `as` is a keyword of Rust, so no item can have that name.
    for word in keywords().chain(CONNECTIVES).filter(|word| *word != "as") {
        assert!(
            words
                .lines()
                .any(|line| line.trim().strip_suffix(',') == Some(word)),
            "{word}"
        );
    }
}
