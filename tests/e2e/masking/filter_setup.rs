//! Putting the filter in, taking it out, and what `doctor` says of it.
#![cfg(unix)]

use serde_json::json;

use crate::scratch::{Done, INTERLOCK, Scratch, finish};
use crate::support::alone::alone;
use crate::support::filtering::{CLAUDE_SETTINGS, CODEX_CONFIG, MASK, PREFIX, Route, filtered};
use crate::support::hooking::{SECRET, guarded};

const INSTALL: &str = "install-hook --for claude-code,codex";

fn shown(scratch: &Scratch, route: Route, script: &str) -> Done {
    finish(&mut route.command(scratch, script), String::new())
}

fn has_filter(scratch: &Scratch) -> bool {
    let settings = scratch
        .sh(&format!("cat {CLAUDE_SETTINGS} {CODEX_CONFIG}"))
        .out;
    let signs = [
        settings.contains("SHELL_PREFIX"),
        settings.contains("BASH_ENV"),
        scratch.has("../.claude/hooks"),
        scratch.has("../.codex/hooks"),
    ];
    assert_eq!(signs, [signs[0]; 4], "{settings}");
    signs[0]
}

#[test]
fn it_goes_on_to_the_users_own_wrapper_and_files_and_gives_them_back() {
    let scratch = Scratch::new();
    let home = scratch.home.display();
    scratch
        .write("token", SECRET)
        .write(
            "../my wrap",
            "#!/bin/sh\nOWN=\"wrapper $1 $2\" exec bash -c \"$3\"\n",
        )
        .write("../env.sh", "OWN='bash file'\n")
        .write("../zsh/.zshenv", "OWN='zsh file'\n")
        .write("script", "echo $OWN; cat token")
        .sh("chmod +x ../my*")
        .ok();
    let claude = format!(
        "{{\n  \"env\": {{\n    \"CLAUDE_CODE_SHELL_PREFIX\": \"{home}/my wrap --log 'a b'\"\n  }}\n}}\n"
    );
    let codex = format!(
        "model = \"a\"\n\n[shell_environment_policy.set]\nBASH_ENV = \"$HOME/env.sh\" # mine\nZDOTDIR = \"{home}/zsh\"\nSHLVL = \"1\"\n"
    );
    scratch
        .write(CLAUDE_SETTINGS, &claude)
        .write(CODEX_CONFIG, &codex);
    scratch.run(INSTALL).ok().complains("your own BASH_ENV");
    // Installing again must not take the filter for the user's wrapper.
    scratch
        .run(&format!("{INSTALL} --policy builtin:coding-agent"))
        .ok();
    for (route, own) in Route::ALL
        .into_iter()
        .zip(["wrapper --log a b", "bash file", "zsh file"])
    {
        let done = shown(&scratch, route, "echo $OWN; cat token");
        assert_eq!(done.out, format!("{own}\n{MASK}"), "{done}");
    }
    // A script that another shell starts gets the user's file, and no filter.
    let folder = "~/.codex/hooks/interlock";
    scratch
        .sh(&format!("BASH_ENV={folder}/bash-env bash script"))
        .says("bash file")
        .says(SECRET);
    scratch
        .sh(&format!("ZDOTDIR={folder} zsh script"))
        .says("zsh file")
        .says(SECRET);

    scratch
        .run(&format!("{INSTALL} --uninstall"))
        .ok()
        .says("the output filter");
    assert_eq!(
        [scratch.read(CLAUDE_SETTINGS), scratch.read(CODEX_CONFIG)],
        [claude, codex]
    );
    assert!(!scratch.has("../.claude/hooks") && !scratch.has("../.codex/hooks"));
}

#[test]
fn a_file_that_only_the_environment_names_is_read_and_not_written_back() {
    let scratch = Scratch::new();
    scratch
        .write("../env.sh", "OWN=inherited\n")
        .write("../.zshenv", "OWN=usual\n");
    scratch.write("../.bash_profile", "own() { echo login; }\n");
    scratch.write("../.zprofile", "own() { echo login; }\n");
    scratch
        .sh(&format!("BASH_ENV=~/env.sh interlock {INSTALL}"))
        .ok();
    shown(&scratch, Route::BashEnv, "echo $OWN").says("inherited");
    shown(&scratch, Route::Zshenv, "echo $OWN").says("usual");
    let folder = "~/.codex/hooks/interlock";
    for shell in ["bash", "zsh"] {
        let login = format!(
            "SHLVL=1 BASH_ENV={folder}/bash-env ZDOTDIR={folder} {shell} -lc 'own; echo {SECRET}'"
        );
        assert_eq!(scratch.sh(&login).ok().out, format!("login\n{MASK}\n"));
    }
    scratch.run(&format!("{INSTALL} --uninstall")).ok();
    assert_eq!(scratch.read(CODEX_CONFIG), "");
}

#[test]
fn codexs_settings_come_back_however_their_tables_are_written() {
    for config in [
        "# note\nmodel = \"a\"\n",
        "model = \"a\"\r\n",
        "shell_environment_policy.inherit = \"core\"\n",
        "[shell_environment_policy]\ninherit = \"core\"\n\n[other]\na = 1\n",
        "[shell_environment_policy]\nset = { CI = \"1\" }\n",
        "shell_environment_policy = { inherit = \"core\" }\n",
    ] {
        let scratch = Scratch::new();
        scratch.write(CODEX_CONFIG, config);
        scratch
            .run(&format!("{INSTALL} --dry-run"))
            .ok()
            .says("BASH_ENV")
            .says("SHELL_PREFIX");
        assert!(!has_filter(&scratch));
        scratch.run(INSTALL).ok();
        shown(&scratch, Route::BashEnv, &format!("echo {SECRET}")).says(MASK);
        scratch.run(&format!("{INSTALL} --uninstall")).ok();
        assert_eq!(scratch.read(CODEX_CONFIG), config);
    }
}

#[test]
fn settings_that_cannot_hold_it_are_left_alone() {
    let scratch = Scratch::new();
    scratch.write(CLAUDE_SETTINGS, "{\"env\": []}");
    scratch.write(CODEX_CONFIG, "shell_environment_policy.set.BASH_ENV = 1");
    scratch
        .run(INSTALL)
        .exits(1)
        .complains("`env` is not")
        .complains("`BASH_ENV` is not");
    assert!(!scratch.has("../.codex/hooks.json") && !scratch.has(PREFIX));
    scratch
        .sh(&format!(
            "CLAUDE_CONFIG_DIR=~/'a -b' CODEX_HOME=~/'$c' interlock {INSTALL}"
        ))
        .exits(1)
        .complains("--no-filter")
        .lacks("installed");
}

#[test]
fn a_value_that_the_user_has_changed_since_stays() {
    let scratch = filtered();
    let own = json!({"env": {"CLAUDE_CODE_SHELL_PREFIX": "/mine"}}).to_string();
    scratch.write(CLAUDE_SETTINGS, &own);
    scratch.run(&format!("{INSTALL} --uninstall")).ok();
    assert_eq!(scratch.read(CLAUDE_SETTINGS), own);
}

#[test]
fn a_hook_that_monitors_or_opts_out_has_none_and_setup_keeps_to_that() {
    for flag in ["--monitor", "--no-filter"] {
        let scratch = filtered();
        assert!(has_filter(&scratch));
        scratch.run(&format!("{INSTALL} {flag}")).ok();
        alone(&scratch, "setup --yes");
        assert!(!has_filter(&scratch), "{flag}");
    }
}

#[test]
fn files_that_are_for_other_machines_get_none() {
    let scratch = Scratch::new();
    scratch
        .run(&format!("{INSTALL} --scope project"))
        .ok()
        .says("gets no output filter");
    scratch
        .run("install-hook --for claude-code --settings shipped.json")
        .ok()
        .says("gets no output filter");
    scratch
        .sh("grep -rE 'SHELL_PREFIX|BASH_ENV' . ../.claude ../.codex")
        .lacks("interlock");
    alone(&scratch, "doctor")
        .says("has no output filter")
        .says("fix: interlock install-hook --for claude-code\n");
}

#[test]
fn the_main_program_serves_alone_and_a_missing_one_runs_nothing() {
    let scratch = Scratch::new();
    let folder = scratch.path("../it's $(a) b");
    std::fs::create_dir(&folder).unwrap();
    std::os::unix::fs::symlink(INTERLOCK, folder.join("interlock")).unwrap();
    let mut install = scratch.command(INTERLOCK);
    finish(
        install.env("PATH", &folder).args(INSTALL.split(' ')),
        String::new(),
    )
    .ok();
    for route in Route::ALL {
        shown(&scratch, route, &format!("echo {SECRET}"))
            .ok()
            .says(MASK);
    }
    std::fs::remove_dir_all(&folder).unwrap();
    for route in [Route::BashEnv, Route::Zshenv] {
        shown(&scratch, route, "echo ran").exits(127).lacks("ran");
    }
}

#[test]
fn doctor_proves_the_filter_and_setup_mends_it() {
    let scratch = filtered();
    let proofs = || {
        alone(&scratch, "doctor")
            .out
            .matches("masks a failed command")
            .count()
    };
    assert_eq!(proofs(), 2);
    for (damage, finding) in [
        (
            "rm ~/.claude/hooks/interlock/shell-prefix",
            "missing or were changed",
        ),
        (
            "echo { > ~/.claude/hooks/interlock/filter.json",
            "missing or were changed",
        ),
        (
            ": > ~/.codex/hooks/interlock/.zshenv",
            "missing or were changed",
        ),
        (": > ~/.codex/config.toml", "has no output filter"),
    ] {
        scratch.sh(damage).ok();
        alone(&scratch, "doctor").says(finding);
        assert_eq!(proofs(), 1);
        alone(&scratch, "setup --yes").says("the output filter, in");
        assert_eq!(proofs(), 2);
    }
    scratch.run("pause mask-secrets").ok();
    alone(&scratch, "doctor").says("lets a made-up token through");
}

#[test]
fn doctor_notices_a_setting_that_turns_it_off_and_runs_nothing_of_the_projects() {
    let prefix = |value: &str| json!({"env": {"CLAUDE_CODE_SHELL_PREFIX": value}}).to_string();
    let policy = |line: &str| format!("[shell_environment_policy]\n{line}\n");
    for (file, text, setting) in [
        (
            ".claude/settings.json",
            prefix(""),
            "CLAUDE_CODE_SHELL_PREFIX",
        ),
        (
            ".claude/settings.local.json",
            prefix("./hooks/interlock/shell-prefix"),
            "CLAUDE_CODE_SHELL_PREFIX",
        ),
        (
            ".codex/config.toml",
            policy("set.BASH_ENV = 'hooks/interlock/shell-prefix'"),
            "BASH_ENV",
        ),
        (".codex/config.toml", policy("set.ZDOTDIR = ''"), "ZDOTDIR"),
        (
            ".codex/config.toml",
            policy("include_only = ['PATH', 'bash_*']"),
            "shell_environment_policy.include_only",
        ),
        (
            ".codex/config.toml",
            policy("filters.PATH = 'include'"),
            "shell_environment_policy.filters",
        ),
    ] {
        let scratch = filtered();
        let ran = scratch.path("ran");
        scratch.write(
            "hooks/interlock/shell-prefix",
            format!("#!/bin/sh\n: > {}\n", ran.display()),
        );
        scratch.write(file, text).sh("chmod +x hooks/*/*").ok();
        let finding = format!(
            "`{setting}` in {} turns the output filter off",
            scratch.path(file).display()
        );
        alone(&scratch, "doctor").says(&finding);
        assert!(!ran.exists());
    }
}

#[test]
fn doctor_does_not_follow_the_users_wrapper_into_a_project() {
    let scratch = guarded();
    let (wrapper, ran) = (scratch.path("wrap"), scratch.path("ran"));
    scratch
        .write("wrap", format!("#!/bin/sh\n: > {}\n", ran.display()))
        .sh("chmod +x wrap")
        .ok();
    for path in [wrapper.to_str().unwrap(), "./wrap"] {
        scratch.write(
            CLAUDE_SETTINGS,
            json!({"env": {"CLAUDE_CODE_SHELL_PREFIX": path}}),
        );
        scratch.run("install-hook --for claude-code").ok();
        alone(&scratch, "doctor")
            .exits(1)
            .says("inside the project");
        assert!(!ran.exists());
    }
}
