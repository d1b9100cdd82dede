//! Plans that can be held.

use insta::assert_snapshot;

use super::check::{Case, check, policy, real};
use crate::options::{AgentFiles, AgentSetting, Purpose, RootSealing};

#[test]
fn the_baseline_protects_what_guards_the_agent() {
    let mut case = Case::new(&[]);
    case.unshown = &[];
    case.around.git_dir = Some(real(".git"));
    case.around.policy_crates = vec![real("policy").into()];
    case.around.search_path = vec![real("/tmp/bin").into(), real("/usr/bin").into()];
    case.options.policy_files = vec![real("conf/base.json").into()];
    case.options.secret_files = vec![real("../keys/sign")];
    let files = [
        ".git/",
        "policy/",
        "conf/base.json",
        "../keys/sign",
        "../.cache/",
        "../.interlock/",
        "/tmp/bin/",
        "/usr/bin/",
    ];
    assert_snapshot!(case.check(&files));
}

#[test]
fn an_agents_settings_are_protected_wherever_they_could_be_written() {
    let agent = |dir: &str| AgentFiles {
        state_dir: real(dir).into(),
        settings: vec![
            AgentSetting::Dir("hooks"),
            AgentSetting::File {
                name: "settings",
                empty: "{}",
            },
        ],
        state_files: vec![real("../.state.json").into()],
        project_settings: vec![".agent/settings".into(), ".agent/absent".into()],
    };
    let mut case = Case::new(&[]);
    case.options.agents = ["../.present", "../.absent", "../.cache/absent"]
        .map(agent)
        .into();
    assert_snapshot!(case.check(&[
        "../.present/settings",
        "../.cache/",
        "../.state.json",
        ".agent/settings"
    ]));
}

#[test]
fn a_tree_is_held_whether_or_not_it_exists_and_a_file_only_if_it_does() {
    let rules = [
        "deny modify tree repo://a/b/gen/**",
        "deny modify tree repo://absent/**",
        "deny write file repo://conf/app.toml",
        "deny write file repo://conf/absent.toml",
    ];
    assert_snapshot!(check(&rules, &["a/b/gen/x", "conf/app.toml"]));
}

#[test]
fn a_denied_read_is_hidden_but_for_its_exceptions() {
    let rules = [
        "allow read,modify file repo://secrets/sample",
        "deny read tree repo://secrets/**",
        "deny read tree home://.aws/**",
        "deny read file home://.netrc",
    ];
    assert_snapshot!(check(
        &rules,
        &["secrets/token", "secrets/sample", "../.netrc"]
    ));
}

#[test]
fn a_glob_is_searched_as_deep_as_it_reaches() {
    let rules = [
        "deny read glob repo://**/*.pem",
        "deny modify glob repo://*/*.lock",
    ];
    let files = [
        "top.pem",
        "a/b/deep.pem",
        ".git/x.pem",
        "top.lock",
        "a/x.lock",
        "a/b/y.lock",
    ];
    assert_snapshot!(check(&rules, &files));
}

#[test]
fn under_a_default_deny_only_what_is_allowed_is_writable() {
    let mut case = Case::new(&[]);
    case.policy = policy(&["allow read,modify tree repo://src/**"], &[]);
    case.around.git_dir = Some(real(".git"));
    assert_snapshot!(case.check(&["src/lib.rs", "README", ".git/hooks/"]));
}

#[test]
fn only_merged_files_are_held_by_not_merged() {
    let rules = ["allow modify tree repo://db/** not_merged"];
    assert_snapshot!(check(
        &rules,
        &["db/1.sql", "db/old/2.sql", "db/3.sql unmerged"]
    ));
}

#[test]
fn a_published_file_seals_its_folder_only_while_a_broker_publishes() {
    let mut case = Case::new(&["allow publish file repo://out/app"]);
    let files = ["out/app", "out/notes", "out/more/", "out/link -> notes"];
    let under_run = case.check(&files);
    case.options.purpose = Purpose::Generate;
    assert_snapshot!(format!("{under_run}\n\n{}", case.check(&files)));
}

#[test]
fn the_root_is_sealed_if_that_is_allowed() {
    let mut case = Case::new(&["allow publish file repo://report.csv"]);
    case.options.purpose = Purpose::Run(RootSealing::Allowed);
    assert_snapshot!(case.check(&["README", "src/"]));
}

#[test]
fn a_published_glob_leaves_no_folder_in_which_to_make_a_match() {
    let rules = ["allow publish glob repo://out/**/*.js"];
    assert_snapshot!(check(&rules, &["out/a/x.js", "out/a/notes", "out/a/b/"]));
}

#[test]
fn every_symlink_on_the_way_to_a_protected_file_is_watched() {
    let files = [".env -> conf/current", "conf/current -> prod", "conf/prod"];
    assert_snapshot!(check(&["deny read file repo://.env"], &files));
}

#[test]
fn a_folder_that_cannot_be_listed_or_entered_is_hidden() {
    let rules = [
        "deny read glob repo://certs/**/*.pem",
        "deny read file repo://vault/inner/token",
    ];
    let files = [
        "certs/a/ unlistable",
        "certs/a/key.pem",
        "vault/ closed",
        "vault/inner/token",
    ];
    assert_snapshot!(check(&rules, &files));
}

#[test]
fn a_protected_tree_may_hold_links_among_its_own_files_and_another_users_closed_folder() {
    let files = ["gen/a linked", "gen/b linked", "gen/data/ closed foreign"];
    assert_snapshot!(check(&["deny modify tree repo://gen/**"], &files));
}

#[test]
fn the_default_pack_hides_credentials_and_leaves_work_alone() {
    let mut case = Case::new(&[]);
    case.policy = policy(&[], &["builtin:coding-agent"]);
    let files = [
        "src/lib.rs",
        ".env",
        ".env.example",
        "../.ssh/id_rsa",
        "../.ssh/id_rsa.pub",
        "../.cargo/registry/",
        "/etc/shadow",
    ];
    let text = case.check(&files);
    let (_, mounts) = text.split_once("mounts\n").unwrap();
    let mounted: Vec<_> = mounts
        .lines()
        .filter(|line| !line.contains("watched"))
        .collect();
    assert_snapshot!(mounted.join("\n"));
}
