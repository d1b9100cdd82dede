//! PowerShell has no grammar here. A plain command is followed, and anything else is unreadable.

use std::path::PathBuf;

use interlock_ir::Hazard;

use super::Shell;
use super::arguments::lists;
use super::words::Field;
use crate::lower::Effects;

/// Each group of cmdlets, with the command whose effects they have.
const CMDLETS: &[(&str, &str)] = &[
    ("remove-item ri del erase rd rmdir rm", "rm -r"),
    ("get-content gc type", "cat"),
    (
        "set-content add-content out-file new-item ni clear-content",
        "touch",
    ),
    ("copy-item copy cpi", "cp -r"),
    ("move-item move mi rename-item ren", "mv"),
    ("set-location sl chdir", "cd"),
    ("get-childitem gci dir test-path get-item", "ls"),
    ("invoke-webrequest invoke-restmethod iwr irm", "curl"),
    ("invoke-expression iex", "sh"),
    ("write-output write-host", "echo"),
];

pub(crate) fn lower(effects: &mut Effects<'_>, folder: PathBuf, script: &str) {
    follow(&mut Shell::new(effects, folder), script);
}

pub(super) fn follow(shell: &mut Shell<'_, '_>, script: &str) {
    let home = shell
        .effects
        .site
        .home
        .user
        .to_string_lossy()
        .replace('\\', "/");
    let script = script
        .replace("2>&1", "")
        .replace("2>$null", "")
        .replace('\\', "/")
        .replace("$env:USERPROFILE", &home)
        .replace("$HOME", &home);
    if script.contains(['$', '`', '(', '{', '>', '@']) {
        shell.give_up();
    }
    for statement in script.split([';', '\n', '&']) {
        let stages = statement
            .split('|')
            .filter(|stage| !stage.trim().is_empty());
        stages.fold(String::new(), |input, stage| command(shell, stage, input));
    }
}

fn command(shell: &mut Shell<'_, '_>, text: &str, input: String) -> String {
    let Some(mut words) = shlex::split(text).filter(|words| !words.is_empty()) else {
        shell.give_up();
        return input;
    };
    if let Some((_, equivalent)) = CMDLETS
        .iter()
        .find(|(names, _)| lists(names, &words[0].to_lowercase()))
    {
        let mut operands: Vec<_> = words
            .drain(1..)
            .filter(|word| !word.starts_with('-'))
            .collect();
        match *equivalent {
            // What follows the path is the content.
            "touch" => operands.truncate(1),
            // The paths come down the pipe.
            "rm -r" if operands.is_empty() => shell.effects.hazard(Hazard::UnresolvedTarget),
            _ => {}
        }
        words = equivalent
            .split(' ')
            .map(String::from)
            .chain(operands)
            .collect();
    }
    let field = |text: String| Field {
        glob: text.contains('*').then(|| text.clone()),
        text,
    };
    let fields: Vec<_> = words
        .iter()
        .map(|word| field(shell.with_home(word)))
        .collect();
    shell.start(&fields, &input)
}
