//! Programs that run the code that they are given. An option that is not listed here is refused.

use interlock_shell::getopt::{Argument, Arguments, Order, lists};

use super::usage::{NotUnderstood, Use};
use super::value::Value;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Language {
    Shell,
    Python,
    Other,
}

/// Interpreters that take their arguments alike. Each string is a list with spaces between its items.
pub(super) struct Interpreter {
    names: &'static str,
    language: Language,
    /// A first word that only says to run a file.
    verb: Option<&'static str>,
    /// Options that take no value.
    flags: &'static str,
    /// Options whose value is no code.
    settings: &'static str,
    /// Options whose value is a file or a folder of code.
    loads: &'static str,
    /// Options whose value is the name of a library, or a path that starts with `.` or `/`.
    libraries: &'static str,
    /// Options whose value is the program's text.
    inline: &'static str,
    /// Options whose value is the program's file.
    files: &'static str,
}

const BARE: Interpreter = Interpreter {
    names: "",
    language: Language::Other,
    verb: None,
    flags: "",
    settings: "",
    loads: "",
    libraries: "",
    inline: "",
    files: "",
};

const INTERPRETERS: &[Interpreter] = &[
    Interpreter {
        names: "sh bash dash ash zsh ksh",
        language: Language::Shell,
        flags: "-a -c -C -e -E -f -n -u -v -x --noprofile --norc --posix",
        settings: "-o -O",
        ..BARE
    },
    Interpreter {
        names: "source .",
        ..BARE
    },
    Interpreter {
        names: "python pypy",
        language: Language::Python,
        flags: "-b -B -d -E -I -O -P -q -s -S -u -v",
        settings: "-W -X",
        inline: "-c -m",
        ..BARE
    },
    Interpreter {
        names: "node nodejs tsx",
        flags: "-c --check --enable-source-maps --experimental-strip-types --no-deprecation --no-warnings",
        settings: "--input-type --max-old-space-size",
        loads: "-r --import --require",
        inline: "-e -p --eval --print",
        ..BARE
    },
    Interpreter {
        names: "deno bun",
        verb: Some("run"),
        flags: "-A -q --allow-all --allow-env --allow-net --allow-read --allow-run --allow-write --no-config --quiet",
        inline: "-e --eval",
        ..BARE
    },
    Interpreter {
        names: "perl",
        flags: "-0 -7 -a -c -l -n -p -T -w",
        settings: "-F -m -M",
        loads: "-I",
        inline: "-e -E",
        ..BARE
    },
    Interpreter {
        names: "ruby",
        flags: "-a -c -l -n -p -w",
        settings: "-F",
        loads: "-I",
        libraries: "-r",
        inline: "-e",
        ..BARE
    },
    Interpreter {
        names: "php",
        flags: "-l -n",
        inline: "-r",
        files: "-f",
        ..BARE
    },
    Interpreter {
        names: "lua luajit",
        inline: "-e",
        ..BARE
    },
    Interpreter {
        names: "java",
        flags: "-ea",
        settings: "-D -X",
        files: "-jar -cp -classpath --class-path",
        ..BARE
    },
];

/// Python's modules that run what the current directory tells them to.
const TASK_MODULES: &str = "pytest unittest tox nox uv poetry pip build";

impl Interpreter {
    pub(super) fn named(name: &str) -> Option<&'static Self> {
        INTERPRETERS.iter().find(|row| lists(row.names, name))
    }

    fn takes_value(&self, option: &str) -> bool {
        let valued = [
            self.settings,
            self.loads,
            self.libraries,
            self.inline,
            self.files,
        ];
        valued.iter().any(|names| lists(names, option))
    }

    /// What it does with these arguments, where `input` is the file that it gets on standard input.
    pub(super) fn uses(
        &self,
        name: &str,
        mut words: &[Value],
        input: Option<&Value>,
    ) -> Result<Vec<Use>, NotUnderstood> {
        if let Some((first, rest)) = words.split_first()
            && self.verb == Some(first.text())
        {
            words = rest;
        }
        // `getopt` would take a long flag with one dash, such as Java's `-ea`, for letters.
        let is_long_flag = |word: &&Value| word.text().len() > 2 && lists(self.flags, word.text());
        words = &words[words.iter().take_while(is_long_flag).count()..];
        let arguments = Arguments::parse(
            words,
            |option| self.takes_value(option),
            Order::OptionsFirst,
        );

        let mut uses = Vec::new();
        let mut flags = Vec::new();
        let mut has_program = false;
        for (option, value) in &arguments.options {
            if !self.takes_value(option) {
                // Letters that share a dash are each listed too.
                let is_letters = option.len() > 2 && !option.starts_with("--");
                if !is_letters && !lists(self.flags, option) {
                    return Err(NotUnderstood::Option(name.into()));
                }
                flags.push(option.as_str());
                continue;
            }
            let value = value.as_ref().ok_or(NotUnderstood::Computed)?.require()?;
            self.add_option(option, value, &mut uses);
            has_program |= lists(self.inline, option) || lists(self.files, option);
            if has_program && self.language == Language::Python {
                // Any later option is the program's own.
                break;
            }
        }

        let mut script = None;
        let operand = arguments.operands.first();
        if has_program {
            uses.extend(
                arguments
                    .operands
                    .iter()
                    .filter_map(Value::known)
                    .map(|word| Use::MayRun(word.into())),
            );
        } else if self.language == Language::Shell && flags.contains(&"-c") {
            uses.push(Use::Script(
                operand.ok_or(NotUnderstood::Computed)?.require()?.into(),
            ));
        } else if let Some(file) = operand.filter(|file| file.text() != "-") {
            uses.push(Use::Runs(file.clone()));
            script = Some(file.clone());
        } else {
            // What comes down a pipe could be anything.
            uses.push(Use::Runs(input.ok_or(NotUnderstood::Computed)?.clone()));
        }
        if self.language == Language::Shell
            && operand.is_some_and(|word| word.text().starts_with('+'))
        {
            return Err(NotUnderstood::Option(name.into()));
        }
        if self.language == Language::Python && !flags.contains(&"-I") && !flags.contains(&"-P") {
            if flags.contains(&"-E") {
                uses.push(Use::DropsVariables);
            }
            uses.push(Use::Imports { script });
        }
        Ok(uses)
    }

    fn add_option(&self, option: &str, value: &str, uses: &mut Vec<Use>) {
        let runs = |path: &str| Use::Runs(Value::from_text(path));
        if lists(self.loads, option) || lists(self.files, option) {
            uses.extend(value.split(':').map(runs));
        } else if lists(self.libraries, option) && value.starts_with(['.', '/']) {
            uses.push(runs(value));
        } else if self.language == Language::Python && option == "-m" {
            if lists(TASK_MODULES, value) {
                uses.push(runs("."));
            }
        } else if lists(self.inline, option) {
            // The code is not parsed, but each text in quotes may name a script.
            for quote in ['"', '\''] {
                for quoted in value.split(quote).skip(1).step_by(2) {
                    uses.extend(quoted.split(' ').map(|word| Use::MayRun(word.into())));
                }
            }
        }
    }
}
