//! What only the builder's values can show, and the words that stand for the vocabulary.

use std::collections::BTreeSet;

use interlock_dsl::{
    Hazard, Outcome, Policy, Requirement, Setting, Verb, allow, ask, deny, generated, policy, test,
};
use interlock_ir::{Code, Kind, Operations, packs};

/// The code of each error, with the line of this file that it names.
fn errors(policy: &Policy) -> Vec<(Code, u32)> {
    let problems = policy.check().err().unwrap_or_default();
    let errors = problems.iter().map(|problem| {
        let place = problem
            .site
            .strip_prefix(concat!(file!(), ":"))
            .expect("the site is in the author's file");
        (
            problem.diagnostic.code,
            place.split(':').next().unwrap().parse().unwrap(),
        )
    });
    errors.collect()
}

/// Each call stays on one line, so that `line!()` is the line of the call.
#[rustfmt::skip]
#[test]
fn every_bad_value_names_its_call_site() {
    let mut policy = Policy::new("values.v1");
    let agent = policy.actor("agent");
    let source = policy.tree("source", "repo://src/**");
    let secret = policy.file("secret", "repo://src/secret.rs");
    let undeclared = policy.resource("sorce");
    let stranger = Policy::new("other.v1").actor("stranger");
    let nameless = Requirement::HumanApproval(String::new());
    policy.rule(allow("edit").by(&agent).to(Verb::Modify).on(&source));

    macro_rules! fails {
        ($code:ident, $($call:tt)+) => {{
            let mut policy = policy.clone();
            let _ = policy.$($call)+;
            assert_eq!(errors(&policy), [(Code::$code, line!())]);
        }};
    }
    fails!(BlankId, actor(" "));
    fails!(BadUri, file("lockfile", "Cargo.lock"));
    fails!(StrayWildcard, tree("keys", "repo://**/*.pem"));
    fails!(BadPattern, command("piped", "curl | sh"));
    fails!(DuplicateId, tree("source", "repo://lib/**"));
    fails!(BadParent, extends("allow-all"));
    fails!(UnknownRule, disable("edit"));
    fails!(BadSetting, detector(Hazard::CallRate, "seconds", Setting::Count(0)));
    fails!(NoOperation, rule(deny("x").by(&agent).to([]).on(&source)));
    fails!(UnknownResource, rule(deny("x").by(&agent).to(Verb::Read).on([])));
    fails!(UnknownResource, rule(deny("x").by(&agent).to(Verb::Read).on(&undeclared)));
    fails!(UnknownActor, rule(deny("x").by(&stranger).to(Verb::Read).on(&source)));
    fails!(InapplicableOperation, rule(ask("x").by(&agent).to(Verb::Push).on(&source)));
    fails!(ConflictingRules, rule(deny("x").by(&agent).to(Verb::Write).on(&source)));
    fails!(DeadRule, rule(deny("x").by(&agent).to(Verb::Write).on(&secret)));
    fails!(IncompleteRequirement, rule(generated(&secret, "")));
    fails!(IncompleteRequirement, rule(allow("x").by(&agent).to(Verb::Read).on(&source).requiring(nameless)));
    fails!(UnknownRule, test(test("x", &agent, Verb::Read, "a", Outcome::Deny).by("read")));
    fails!(NeverViolated, never(&agent, Verb::Delete, &secret));
}

#[test]
fn several_mistakes_are_reported_together() {
    let (mut policy, first) = (Policy::new(""), line!());
    policy.file("lockfile", "Cargo.lock");
    policy.host("docs", "net://Example.org");
    assert_eq!(
        errors(&policy),
        [
            (Code::BlankId, first),
            (Code::BadUri, first + 1),
            (Code::BadUri, first + 2)
        ]
    );
}

#[test]
fn never_is_proved_again_once_the_builder_adds_rules() {
    let line_of_never = line!() + 5;
    let mut policy = policy! {
        name "again.v1";
        actor agent;
        glob keys = "repo://**/*.pem";
        never agent to read on keys;
    };
    assert_eq!(errors(&policy), []);

    let (agent, keys) = (policy.actor("agent"), policy.resource("keys"));
    let docs = policy.tree("docs", "repo://docs/**");
    let read_docs = ask("read-docs").by(&agent).to(Verb::Read).on(&docs);
    let mut guarded = policy.clone();
    guarded
        .rule(deny("keys").by(&agent).to(Verb::Read).on(&keys))
        .rule(read_docs.clone());
    assert_eq!(errors(&guarded), []);

    policy.rule(read_docs);
    assert_eq!(errors(&policy), [(Code::NeverViolated, line_of_never)]);
    let shown = policy.check().unwrap_err()[0].to_string();
    assert!(
        shown.contains("rule `read-docs` lets `agent` read repo://docs/"),
        "{shown}"
    );
}

#[test]
fn helpers_may_declare_the_same_thing_twice() {
    let mut policy = Policy::new("twice.v1");
    for (id, verb) in [("read", Verb::Read), ("write", Verb::Write)] {
        let (agent, source) = (
            policy.actor("agent"),
            policy.tree("source", "repo://src/**"),
        );
        policy.rule(allow(id).by(&agent).to(verb).on(&source));
    }
    assert_eq!(errors(&policy), []);
}

/// The lines `word,` of the braces that follow `opening`. Rust cannot list the items of a module.
fn listed<'s>(source: &'s str, opening: &str) -> BTreeSet<&'s str> {
    let lines = source
        .split_once(opening)
        .unwrap()
        .1
        .lines()
        .map(str::trim)
        .take_while(|line| *line != "}");
    lines
        .filter(|line| !line.starts_with("//"))
        .filter_map(|line| line.strip_suffix(','))
        .collect()
}

#[test]
fn the_words_cover_the_vocabulary() {
    let words = |module: &str| listed(include_str!("../src/words.rs"), &format!("    {module}: "));
    assert_eq!(words("verbs"), Operations::all_verbs().collect());
    assert_eq!(
        words("requirements"),
        Requirement::KINDS.iter().map(|(kind, _)| *kind).collect()
    );
    assert_eq!(words("outcomes"), Outcome::names().collect());
    assert!(words("statements").is_superset(&Kind::names().collect()));
    let packs: Vec<_> = packs::ALL
        .iter()
        .map(|pack| pack.name.replace('-', "_"))
        .collect();
    assert_eq!(words("packs"), packs.iter().map(String::as_str).collect());
}

#[test]
fn each_verb_stands_for_its_operations() {
    use Verb::*;
    let verbs = [
        Read, Write, Delete, RenameFrom, RenameTo, Modify, Publish, Push, ForcePush, Execute,
        Connect, Call, Risk,
    ];
    assert_eq!(verbs.len(), Operations::all_verbs().count());
    for word in Operations::all_verbs() {
        let verb = verbs
            .into_iter()
            .find(|verb| format!("{verb:?}").to_lowercase() == word.replace('_', ""))
            .unwrap();
        let mut policy = Policy::new("verbs.v1");
        let (agent, everything) = (policy.actor("agent"), policy.glob("everything", "**"));
        policy.rule(allow("it").by(&agent).to(verb).on(&everything));
        assert_eq!(
            Some(policy.check().unwrap().policy.rules()[0].operations),
            Operations::from_word(word)
        );
    }
}
