//! The command line that an agent runs.

use std::path::Path;

use interlock_host::programs;

/// Older clients run the tool if the hook cannot start or is killed. Exit code 2 with a message blocks in all of them.
const OR_BLOCK: &str =
    " || { echo 'Interlock did not answer; install it, or run interlock doctor' >&2; exit 2; }";

const PATH_FLAGS: [&str; 5] = [
    "--policy",
    "--sidecar",
    "--review-db",
    "--receipts",
    "--key-file",
];
const SWITCHES: [&str; 5] = [
    "--no-overlay",
    "--monitor",
    "--managed",
    "--no-receipts",
    "--no-color",
];

/// `interlock-hook --agent NAME …`, or the same after `interlock hook`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HookCommand {
    /// The program and its arguments.
    pub words: Vec<String>,
}

impl HookCommand {
    /// Reads a command line, if it is ours and nothing more.
    pub fn parse(text: &str) -> Option<Self> {
        let plain = text.strip_suffix(OR_BLOCK).unwrap_or(text);
        let words = shlex::split(plain)?;
        let is_ours = match Path::new(words.first()?).file_stem()?.to_str()? {
            programs::HOOK => words
                .iter()
                .any(|word| word == "--agent" || word.starts_with("--agent=")),
            programs::MAIN | "cargo-interlock" => words.get(1)? == "hook",
            _ => false,
        };
        let command = is_ours.then_some(Self { words })?;
        // An operator is part of a path only where it is quoted as we would quote it.
        (!plain.contains([';', '&', '|', '\n']) || quoted(&command.words) == plain)
            .then_some(command)
    }

    /// The value of one of its options.
    pub fn option(&self, name: &str) -> Option<&str> {
        self.words
            .iter()
            .skip_while(|word| *word != name)
            .nth(1)
            .map(String::as_str)
    }

    /// The arguments that someone chose: all but those that name the hook, its agent and its scope.
    pub fn chosen(&self) -> Vec<String> {
        let mut words =
            self.words
                .iter()
                .skip(if self.words.get(1).is_some_and(|word| word == "hook") {
                    2
                } else {
                    1
                });
        let mut chosen = Vec::new();
        while let Some(word) = words.next() {
            match word.as_str() {
                "--agent" => _ = words.next(),
                "--managed" => {}
                _ if word.starts_with("--agent=") => {}
                _ => chosen.push(word.clone()),
            }
        }
        chosen
    }

    /// The first argument that is none of the hook's own flags. With one, the program may do something else entirely.
    pub fn foreign_argument(&self) -> Option<&str> {
        let is_subcommand = self.words.get(1).is_some_and(|word| word == "hook");
        let mut words = self.words.iter().skip(if is_subcommand { 2 } else { 1 });
        while let Some(word) = words.next() {
            let (flag, value) = word
                .split_once('=')
                .map_or((word.as_str(), None), |(flag, value)| (flag, Some(value)));
            if PATH_FLAGS.contains(&flag) || ["--agent", "--reviews"].contains(&flag) {
                if value.is_none() {
                    words.next();
                }
            } else if !SWITCHES.contains(&word.as_str()) {
                return Some(word);
            }
        }
        None
    }

    /// The first flag that names a file, which the hook would then read or make.
    pub fn path_flag(&self) -> Option<&'static str> {
        PATH_FLAGS.into_iter().find(|flag| {
            self.words
                .iter()
                .any(|word| word.split('=').next() == Some(flag))
        })
    }

    /// Whether it only records.
    pub fn only_monitors(&self) -> bool {
        self.words.iter().any(|word| word == "--monitor")
    }

    /// The line for a shell.
    pub fn line(&self) -> String {
        quoted(&self.words)
            + if cfg!(windows) || self.only_monitors() {
                ""
            } else {
                OR_BLOCK
            }
    }
}

/// Words as a shell reads them. Each of Windows' shells takes forward slashes and double quotes.
pub fn quoted(words: &[impl AsRef<str>]) -> String {
    let quote = |word: &str| match cfg!(windows) {
        true if word.contains(' ') => format!("\"{}\"", word.replace('\\', "/")),
        true => word.replace('\\', "/"),
        false => shlex::try_quote(word).map_or_else(|_| "''".into(), Into::into),
    };
    words
        .iter()
        .map(AsRef::as_ref)
        .map(quote)
        .collect::<Vec<_>>()
        .join(" ")
}
