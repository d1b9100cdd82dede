//! Follows PowerShell's plain commands as the Unix commands that have the same effects.

use interlock_ir::Hazard;
use interlock_shell::getopt::lists;
use interlock_shell::{Command, Node, Part, Word};

use super::field::Field;
use super::markers::UNKNOWN;
use super::state::Shell;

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

impl Shell<'_, '_> {
    pub(super) fn powershell(&mut self, script: &str) {
        if let Some(node) = self.parse(script, interlock_shell::powershell::parse) {
            follow(self, &node, "");
        }
    }
}

fn follow(shell: &mut Shell<'_, '_>, node: &Node, input: &str) -> String {
    match node {
        Node::Command(command) => return start(shell, command, input),
        Node::Pipeline(stages) => {
            let mut piped = String::new();
            for (stage, number) in stages.iter().zip(1..) {
                let run = |shell: &mut Shell<'_, '_>| follow(shell, stage, &piped);
                piped = if shell.tracer.is_some() && number < stages.len() {
                    shell.captured(run)
                } else {
                    run(shell)
                };
            }
        }
        Node::Sequence(nodes) => {
            for node in nodes {
                follow(shell, node, "");
            }
        }
        Node::AndOr { first, rest } => {
            follow(shell, first, "");
            for (_, node) in rest {
                follow(shell, node, "");
            }
        }
        Node::Background(job) => return follow(shell, job, ""),
        _ => shell.note_unreadable(),
    }
    String::new()
}

fn start(shell: &mut Shell<'_, '_>, command: &Command, input: &str) -> String {
    let mut fields: Vec<_> = command
        .words
        .iter()
        .map(|word| field(shell, word))
        .collect();
    let Some(name) = fields.first().map(|name| name.text.to_lowercase()) else {
        return String::new();
    };
    if let Some((_, equivalent)) = CMDLETS.iter().find(|(names, _)| lists(names, &name)) {
        let mut operands = fields.split_off(1);
        operands.retain(|operand| !operand.text.starts_with('-'));
        match *equivalent {
            // What follows the path is the content.
            "touch" => operands.truncate(1),
            // The paths come down the pipe.
            "rm -r" if operands.is_empty() => shell.effects.hazard(Hazard::UnresolvedTarget),
            _ => {}
        }
        fields = equivalent
            .split(' ')
            .map(Field::literal)
            .chain(operands)
            .collect();
    }
    shell.start(&fields, input)
}

fn field(shell: &Shell<'_, '_>, word: &Word) -> Field {
    let mut text = String::new();
    for part in word {
        match part {
            Part::Bare(piece) => text += piece,
            Part::Variable { name, .. } => text += &shell.first_value(name).replace('\\', "/"),
            _ => text.push(UNKNOWN),
        }
    }
    let text = shell.with_home(&text);
    Field {
        glob: text.contains('*').then(|| text.clone()),
        text,
    }
}
