//! What a verifier's command runs and reads, as far as its words show.

use std::path::{Path, PathBuf};

use super::words::{CANDIDATE, Simple, UNKNOWN, simple_commands};
use interlock_host::sys;

/// Words that come before a program's name, with their options.
const PREFIXES: &[&str] = &[
    "if", "then", "else", "elif", "while", "until", "do", "!", "{", "time", "env", "exec",
    "command", "nice", "nohup", "timeout", "xargs", "stdbuf", "setsid", "busybox",
];
const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "ksh"];
/// Programs that run the file named after them.
const INTERPRETERS: &[&str] = &[
    "source", "python", "pypy", "node", "deno", "bun", "tsx", "ruby", "perl", "php", "lua", "java",
];
/// Programs that run the file after `-f`.
const FILTERS: &[&str] = &["awk", "gawk", "mawk", "sed", "jq"];
/// Programs whose arguments are only ever data.
const READERS: &[&str] = &[
    "grep", "cmp", "diff", "test", "[", "cat", "echo", "printf", "wc", "head", "tail",
];
const SCRIPT_ENDINGS: &[&str] = &[
    "sh", "bash", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "php", "lua", "awk", "jq", "jar",
    "mk",
];
/// Programs, and Python's modules, that run what the folder that they start in tells them to.
const TASK_RUNNERS: &[&str] = &[
    "make", "just", "task", "npm", "npx", "pnpm", "yarn", "cargo", "go", "pytest", "unittest",
    "tox", "nox", "uv", "poetry", "gradle", "mvn", "rake", "bundle", "composer", "dotnet", "git",
];
/// Variables that say where code is loaded from, besides those that end in `PATH`.
const LOADERS: &[&str] = &["LD_PRELOAD", "BASH_ENV", "ENV", "PERL5LIB", "RUBYLIB"];

#[derive(Debug, Default)]
pub(super) struct Footprint {
    /// The files that it runs, and the folders whose content it obeys.
    pub code: Vec<PathBuf>,
    /// The programs that it finds on `PATH`.
    pub programs: Vec<PathBuf>,
    /// All else that it names and that exists.
    pub data: Vec<PathBuf>,
    /// Each Python that it starts, with the folder that it would import from before its own library.
    pub pythons: Vec<(String, PathBuf)>,
    /// Whether it works a program's name out as it runs.
    pub is_opaque: bool,
    /// Where the command has got to, if that is known.
    folder: Option<PathBuf>,
}

impl Footprint {
    pub fn of(script: &str, folder: &Path) -> Self {
        let mut footprint = Self {
            folder: Some(folder.into()),
            ..Self::default()
        };
        footprint.add_script(script);
        footprint
    }

    fn add_script(&mut self, script: &str) {
        for Simple { words, input } in simple_commands(script) {
            let named = words
                .iter()
                .chain(&input)
                .flat_map(|word| word.split('='))
                .filter(|word| !word.is_empty());
            let found: Vec<_> = named
                .filter_map(|word| self.path(word))
                .filter(|path| path.exists())
                .collect();
            self.data.extend(found);
            self.add_command(&words, input.as_deref());
        }
    }

    fn path(&self, word: &str) -> Option<PathBuf> {
        let start = if word.starts_with('/') {
            Path::new("/")
        } else {
            self.folder.as_deref()?
        };
        (!word.contains([UNKNOWN, CANDIDATE])).then(|| start.join(word).components().collect())
    }

    /// Running the candidate is a check like any other.
    fn runs(&mut self, word: &str) {
        match self.path(word) {
            Some(path) => self.code.push(path),
            None => self.is_opaque |= !word.chars().eq([CANDIDATE]),
        }
    }

    fn add_command(&mut self, words: &[String], input: Option<&str>) {
        let Some((program, arguments)) = words.split_first() else {
            return;
        };
        if let Some((variable, value)) = program
            .split_once('=')
            .filter(|(variable, _)| !variable.contains('/'))
        {
            if variable.ends_with("PATH") || LOADERS.contains(&variable) {
                value
                    .split(':')
                    .filter(|part| !part.chars().eq([UNKNOWN]))
                    .for_each(|part| self.runs(part));
            }
            return self.add_command(arguments, input);
        }
        if program.contains(['/', UNKNOWN]) {
            self.runs(program);
        } else {
            self.programs.extend(which::which(program));
        }
        let file_name = program.rsplit('/').next().unwrap_or(program);
        let name = if file_name == "." {
            "source"
        } else {
            file_name
        };
        let name = name.trim_end_matches(|next: char| next.is_ascii_digit() || next == '.');
        let after = |flags: &[&str]| {
            let at = arguments
                .iter()
                .position(|word| flags.contains(&word.as_str()))?;
            Some(&arguments[at + 1..]).filter(|rest| !rest.is_empty())
        };
        match name {
            _ if READERS.contains(&name) => return,
            _ if PREFIXES.contains(&name) => {
                let is_option = |word: &&String| {
                    word.starts_with(|first: char| first == '-' || first.is_ascii_digit())
                };
                self.add_command(
                    &arguments[arguments.iter().take_while(is_option).count()..],
                    input,
                );
                return self.add_likely_scripts(
                    arguments.iter().filter(|word| word.contains('/')).take(1),
                );
            }
            "cd" => self.folder = arguments.last().and_then(|folder| self.path(folder)),
            "export" => arguments
                .chunks(1)
                .for_each(|assignment| self.add_command(assignment, None)),
            "eval" => self.add_script(&arguments.join(" ")),
            "find" => self.add_command(after(&["-exec", "-execdir"]).unwrap_or_default(), None),
            _ if FILTERS.contains(&name) => after(&["-f", "--from-file"])
                .iter()
                .for_each(|rest| self.runs(&rest[0])),
            _ if TASK_RUNNERS.contains(&name) => {
                let named = match name {
                    "make" | "just" | "cargo" | "git" | "go" => {
                        after(&["-C", "-f", "--manifest-path"])
                    }
                    _ => None,
                };
                self.runs(named.map_or(".", |rest| &rest[0]));
            }
            _ if SHELLS.contains(&name) || INTERPRETERS.contains(&name) => {
                return self.add_interpreter(program, name, arguments, input);
            }
            _ => {}
        }
        self.add_likely_scripts(arguments);
    }

    fn add_interpreter(
        &mut self,
        program: &str,
        name: &str,
        arguments: &[String],
        input: Option<&str>,
    ) {
        let (is_shell, is_python) = (SHELLS.contains(&name), name.starts_with("py"));
        let (mut flags, mut words) = (String::new(), arguments.iter().map(String::as_str));
        let operand = loop {
            match words.next() {
                Some("--eval") => flags.push('e'),
                Some("run" | "-") => {}
                Some(option) if option.starts_with("--") => {
                    self.add_likely_scripts(option.split('=').skip(1))
                }
                Some(option) if option.starts_with('-') => {
                    flags += option;
                    if is_shell && option.ends_with('o')
                        || is_python && option.ends_with(['W', 'X'])
                    {
                        words.next();
                    }
                }
                operand => break operand,
            }
        };
        let mut imports_from = self.folder.clone();
        match operand {
            Some(script) if is_shell && flags.contains('c') => self.add_script(script),
            Some(module) if is_python && flags.ends_with('m') => {
                if TASK_RUNNERS.contains(&module) {
                    self.runs(".");
                }
                self.add_likely_scripts(words);
            }
            Some(code)
                if !is_shell
                    && flags.ends_with(if is_python {
                        &['c'][..]
                    } else {
                        &['e', 'E', 'p']
                    }) =>
            {
                self.add_likely_scripts(code.split(['"', '\'', ' ']));
            }
            Some(file) => {
                self.runs(file);
                imports_from = self.path(file).map(|path| path.with_file_name(""));
            }
            // What comes down a pipe could be anything.
            None => input
                .map(|file| self.runs(file))
                .unwrap_or_else(|| self.is_opaque = true),
        }
        if is_python && !flags.contains(['I', 'P']) {
            // `-E` would ignore the variable that keeps Python out of that folder.
            self.code
                .extend(imports_from.clone().filter(|_| flags.contains('E')));
            self.pythons
                .extend(imports_from.map(|folder| (program.into(), folder)));
        }
    }

    /// A program that is not known here may run any script that it is given.
    fn add_likely_scripts(&mut self, words: impl IntoIterator<Item = impl AsRef<str>>) {
        let is_script = |path: &PathBuf| {
            let has_ending = path
                .extension()
                .is_some_and(|end| SCRIPT_ENDINGS.iter().any(|known| end == *known));
            path.metadata()
                .is_ok_and(|found| found.is_file() && (has_ending || sys::is_executable(&found)))
        };
        let found: Vec<_> = words
            .into_iter()
            .filter_map(|word| self.path(word.as_ref()))
            .filter(is_script)
            .collect();
        self.code.extend(found);
    }
}
