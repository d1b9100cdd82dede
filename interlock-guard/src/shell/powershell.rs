//! PowerShell has no grammar here. A plain command is followed, and anything else is unreadable.

use std::path::PathBuf;

use super::Shell;
use super::words::Field;
use crate::lower::Effects;

/// Each group of cmdlets, with the command whose effects they have.
const CMDLETS: &[(&str, &str)] = &[
    ("remove-item ri del erase rd rmdir rm", "rm -r"),
    ("get-content gc type", "cat"),
    ("set-content add-content out-file new-item ni clear-content", "touch"),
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
    let home = shell.effects.site.home.user.to_string_lossy().replace('\\', "/");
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
        statement.split('|').filter(|stage| !stage.trim().is_empty()).fold(String::new(), |input, stage| {
            let Some(mut words) = shlex::split(stage).filter(|words| !words.is_empty()) else {
                shell.give_up();
                return input;
            };
            if let Some((_, command)) =
                CMDLETS.iter().find(|(names, _)| super::arguments::lists(names, &words[0].to_lowercase()))
            {
                let has_only_paths = *command != "touch";
                let operands = words.drain(..).skip(1).filter(|word| !word.starts_with('-')).take(if has_only_paths {
                    usize::MAX
                } else {
                    1
                });
                let operands: Vec<_> = operands.collect();
                if operands.is_empty() && *command == "rm -r" {
                    shell.effects.hazard(interlock_ir::Hazard::UnresolvedTarget);
                }
                words = command.split(' ').map(String::from).chain(operands).collect();
            }
            let field = |word: String| {
                let text = word.strip_prefix('~').map_or(word.clone(), |rest| format!("{home}{rest}"));
                Field { glob: text.contains('*').then(|| text.clone()), text }
            };
            shell.start(&words.into_iter().map(field).collect::<Vec<_>>(), &input)
        });
    }
}
