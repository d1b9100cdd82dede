//! Plans that cannot be held, and files that cannot be read.

use insta::assert_snapshot;

use super::check::{Case, check, policy};

const GENERATED: &str = "deny modify tree repo://a/gen/**";
const PUBLISHED: &str = "allow publish file repo://out/app";

#[test]
fn each_refusal_names_the_path_and_the_remedy() {
    let many: Vec<_> = (0..2_600).map(|number| format!("{number}.pem")).collect();
    let many: Vec<_> = many.iter().map(String::as_str).collect();
    let keys = "deny read glob repo://**/*.pem";
    let cases: [(&str, &[&str], &[&str]); 13] = [
        (
            "a tree behind a symlink",
            &[GENERATED],
            &["a -> real", "real/gen/"],
        ),
        (
            "a published symlink",
            &[PUBLISHED],
            &["out/app -> ../real", "real"],
        ),
        (
            "a glob with no folder",
            &["allow publish glob repo://**/*.js"],
            &[],
        ),
        (
            "hidden and published",
            &["deny read file repo://out/app", PUBLISHED],
            &[],
        ),
        (
            "published at the top",
            &["allow publish file repo://report.csv"],
            &[],
        ),
        ("a file in the way", &[GENERATED], &["a"]),
        (
            "a hard link in the work tree",
            &[GENERATED],
            &["a/gen/x linked", "alias linked"],
        ),
        ("a hard link elsewhere", &[keys], &["key.pem linked"]),
        (
            "a closed folder in a protected tree",
            &[GENERATED, keys],
            &["a/gen/inner/ closed"],
        ),
        (
            "a folder to seal that cannot be listed",
            &[PUBLISHED],
            &["out/ unlistable"],
        ),
        (
            "a work tree that cannot be listed",
            &[keys],
            &["./ unlistable"],
        ),
        ("a listing that fails", &[keys], &["src/ broken"]),
        ("too many mounts", &[keys], &many),
    ];
    let results = cases.map(|(name, rules, files)| format!("{name}\n  {}", check(rules, files)));
    assert_snapshot!(results.join("\n"));
}

#[test]
fn under_a_default_deny_only_a_writable_second_name_is_refused() {
    let mut case = Case::new(&[]);
    case.policy = policy(&["allow read,modify tree repo://src/**"], &[]);
    let to_a_store = case.check(&["src/", "vendor/x linked"]);
    assert!(to_a_store.starts_with("plan"), "{to_a_store}");
    let to_a_source = case.check(&["src/x linked", "vendor/x linked"]);
    assert!(
        to_a_source.starts_with("refused: cannot protect /h/app/vendor/x:"),
        "{to_a_source}"
    );
}
