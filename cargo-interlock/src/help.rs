//! The program's own `--help`, with the commands grouped by what a person is doing.

use std::fmt::Write;

const HEADING: anstyle::Style = anstyle::Style::new().bold().underline();
const NAME: anstyle::Style = anstyle::Style::new().bold();

const GROUPS: [(&str, &[&str]); 7] = [
    ("First steps", &["demo", "init", "setup", "doctor"]),
    (
        "Write a policy",
        &[
            "compile",
            "test",
            "explain",
            "why",
            "diff",
            "check",
            "policy",
            "detectors",
            "learn",
            "backtest",
        ],
    ),
    (
        "Work with an agent",
        &[
            "run", "reviews", "restore", "pause", "generate", "console", "report",
        ],
    ),
    ("Check changes in CI", &["verify", "gate"]),
    (
        "Manage this machine",
        &[
            "trust",
            "install-hook",
            "mcp",
            "drift",
            "completions",
            "man",
            "version",
        ],
    ),
    ("Publish on evidence", &["attest", "propose", "publish"]),
    (
        "Call it from a program",
        &["hook", "serve", "decide", "simulate", "replay"],
    ),
];

/// The whole command line, with its help in groups. clap has only one list.
pub(crate) fn grouped(mut command: clap::Command) -> clap::Command {
    // Subcommands are set up lazily, and help needs the description of each.
    command.build();
    let mut template = String::from("{about}\n\n{usage-heading} {usage}\n\n");
    template += "With no command, it says what is protected here and what to do next.\n";
    for (title, names) in GROUPS {
        _ = writeln!(template, "\n{HEADING}{title}:{HEADING:#}");
        for name in names {
            let about = command
                .find_subcommand(name)
                .and_then(clap::Command::get_about);
            let about = about.expect("each group lists commands, and each has a description");
            _ = writeln!(template, "  {NAME}{name:<13}{NAME:#} {about}");
        }
    }
    _ = write!(
        template,
        "\n{HEADING}Options:{HEADING:#}\n{{options}}{{after-help}}"
    );
    command.help_template(template)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn each_command_is_in_one_group() {
        let command = crate::commands::Cli::command();
        let mut all: Vec<_> = command
            .get_subcommands()
            .map(clap::Command::get_name)
            .collect();
        let mut listed = GROUPS.map(|(_, names)| names).concat();
        all.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, all);
    }
}
