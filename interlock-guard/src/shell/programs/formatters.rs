//! Formatters, and linters that fix. To teach the guard one, add a row.

use std::path::Path;

use interlock_host::project::folders_up;
use interlock_ir::Operation;

use super::Invocation;
use super::search::{by_extension, split_glob};
use crate::lower::line_pattern::{Dialect, Span, Syntax};
use crate::lower::selection::start_of;
use crate::lower::{Certainty, Extent, Filter, LinePattern, Selection};
use crate::shell::Shell;
use crate::shell::arguments::lists;
use crate::shell::braces::expand_braces;
use crate::shell::words::Field;

/// Each string but the shape and the mark is a list with spaces between its items.
struct Formatter {
    names: &'static str,
    /// What its arguments fit when it writes files.
    shape: &'static str,
    /// The options that stop that.
    harmless: &'static str,
    /// The files that it rewrites in a folder. With none, it takes no folders.
    extensions: &'static str,
    /// The files in which a project tells it what to leave alone.
    settings: &'static str,
    /// Files that it would leave as they are.
    spares: &'static str,
    /// Text that marks a file as one of those.
    mark: Option<&'static str>,
    skips_ignored: bool,
    /// Whether it takes the working directory when it is given no path.
    starts_here: bool,
}

const PLAIN: Formatter = Formatter {
    names: "",
    shape: "",
    harmless: "--check --check-only --diff",
    extensions: "",
    settings: "",
    spares: "",
    mark: None,
    skips_ignored: true,
    starts_here: false,
};

/// npm writes its lock file as these would.
const WEB: Formatter = Formatter {
    spares: "node_modules package-lock.json composer.lock",
    harmless: "",
    ..PLAIN
};
const PYTHON: Formatter = Formatter {
    extensions: "py pyi",
    settings: "pyproject.toml",
    ..PLAIN
};
const RUFF: Formatter = Formatter {
    names: "ruff",
    settings: "pyproject.toml ruff.toml .ruff.toml",
    starts_here: true,
    ..PYTHON
};

const FORMATTERS: &[Formatter] = &[
    Formatter {
        names: "prettier",
        shape: "-w|--write",
        extensions: "js jsx mjs cjs ts tsx mts cts json css scss less html vue md mdx yml yaml graphql",
        settings: ".prettierignore",
        ..WEB
    },
    Formatter {
        names: "biome",
        shape: "-w|--write|--fix|--apply*",
        extensions: "js jsx mjs cjs ts tsx mts cts json jsonc css graphql",
        settings: "biome.json biome.jsonc",
        starts_here: true,
        ..WEB
    },
    Formatter {
        names: "eslint",
        shape: "--fix",
        extensions: "js jsx mjs cjs ts tsx",
        settings: ".eslintignore eslint.config.js eslint.config.mjs eslint.config.cjs eslint.config.ts .eslintrc \
            .eslintrc.js .eslintrc.cjs .eslintrc.json .eslintrc.yml",
        mark: Some("/* eslint-disable */"),
        starts_here: true,
        ..WEB
    },
    Formatter {
        names: "stylelint",
        shape: "--fix",
        extensions: "css scss less",
        settings: ".stylelintignore",
        ..WEB
    },
    Formatter {
        names: "black",
        mark: Some("# fmt: off"),
        ..PYTHON
    },
    Formatter {
        names: "isort",
        settings: "pyproject.toml .isort.cfg setup.cfg",
        mark: Some("isort: skip_file"),
        ..PYTHON
    },
    Formatter {
        names: "autopep8 yapf",
        shape: "-i|--in-place",
        ..PYTHON
    },
    Formatter {
        shape: "format",
        mark: Some("# fmt: off"),
        ..RUFF
    },
    Formatter {
        shape: "--fix",
        mark: Some("# ruff: noqa"),
        ..RUFF
    },
    // Go's generators sign their output, and format it themselves.
    Formatter {
        names: "gofmt goimports gofumpt",
        shape: "-w",
        extensions: "go",
        mark: Some("// Code generated "),
        skips_ignored: false,
        ..PLAIN
    },
    Formatter {
        names: "shfmt",
        shape: "-w|--write",
        extensions: "sh bash",
        harmless: "",
        ..PLAIN
    },
    Formatter {
        names: "rubocop",
        shape: "-a|-A|--autocorrect*",
        extensions: "rb",
        settings: ".rubocop.yml",
        starts_here: true,
        ..PLAIN
    },
    Formatter {
        names: "clang-format",
        shape: "-i",
        ..PLAIN
    },
    Formatter {
        names: "rustfmt pyupgrade",
        ..PLAIN
    },
];

const EXCLUDES: &str =
    "--exclude --extend-exclude --force-exclude --ignore-pattern --skip --skip-glob";
const SETTINGS: &str = "-c --config --config-path --ignore-path";

/// Notes the files that a command would rewrite, if it is a formatter.
pub(super) fn note_rewrites(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) {
    let Some(formatter) = FORMATTERS
        .iter()
        .find(|row| call.is(row.names, row.shape, row.harmless))
    else {
        return;
    };
    // Any other word is a subcommand, or an option's value.
    let is_path = |word: &&Field| {
        !word.is_known()
            || word.text.contains(['.', '/', '*'])
            || shell.locate(&word.text).is_some_and(|path| path.exists())
    };
    let mut targets: Vec<_> = call
        .arguments
        .operands
        .iter()
        .filter(is_path)
        .cloned()
        .collect();
    if targets.is_empty()
        && formatter.starts_here
        && !call
            .arguments
            .has("--stdin --stdin-filename --stdin-file-path")
    {
        targets.push(Field::literal("."));
    }
    for target in &targets {
        if shell.listing(&target.text).is_some() {
            shell.write(target);
            continue;
        }
        for path in shell.paths(target).into_iter().flatten() {
            if path.is_file() {
                shell.effects.write(path);
            } else if path.is_dir() {
                shell.effects.path(
                    Operation::Write,
                    path.clone(),
                    Extent::One,
                    Certainty::Maybe,
                );
                formatter.sweep(shell, call, &path, by_extension(formatter.extensions));
            } else if let Some((folder, glob)) =
                split_glob(&target.text).filter(|_| target.is_known())
                && let Some(folder) = shell.locate(folder)
            {
                // A glob that the shell left alone is the formatter's to match.
                formatter.sweep(
                    shell,
                    call,
                    &folder,
                    expand_braces(glob.into()).unwrap_or_default(),
                );
            }
        }
    }
}

impl Formatter {
    /// Whether a file needs formatting is not known, so only a deny stops this.
    fn sweep(
        &self,
        shell: &mut Shell<'_, '_>,
        call: &Invocation<'_>,
        folder: &Path,
        included: Vec<String>,
    ) {
        if included.is_empty() {
            return;
        }
        let excluded = self.exclusions(shell, call, folder);
        let filter = Filter {
            included,
            excluded,
            skips_ignored: self.skips_ignored,
            skips_hidden: false,
        };
        let mut selection = Selection {
            filter,
            ..Selection::default()
        };
        let literally = Dialect {
            syntax: Syntax::Fixed,
            span: Span::Anything,
            ignores_case: false,
        };
        selection.sieve.contents.extend(
            self.mark
                .and_then(|mark| LinePattern::new(&[mark], literally)?.inverted()),
        );
        shell.effects.path(
            Operation::Write,
            folder.into(),
            Extent::Selected(selection.into()),
            Certainty::Swept,
        );
    }

    /// The globs that the command and the project's settings leave out.
    fn exclusions(
        &self,
        shell: &Shell<'_, '_>,
        call: &Invocation<'_>,
        folder: &Path,
    ) -> Vec<String> {
        let arguments = &call.arguments;
        let negated = arguments
            .operands
            .iter()
            .filter(|word| word.text.starts_with('!'));
        let given = arguments
            .values(EXCLUDES)
            .chain(negated)
            .map(|word| word.text.as_str());
        let mut globs: Vec<_> = given.chain([self.spares]).flat_map(paths_in).collect();

        let usual = folders_up(folder).flat_map(|above| {
            self.settings
                .split_whitespace()
                .map(|name| above.join(name))
        });
        for file in usual.chain(
            arguments
                .values(SETTINGS)
                .filter_map(|file| shell.locate(&file.text)),
        ) {
            let on_disk = if file.is_file() && shell.effects.may_read(&file) {
                start_of(&file)
            } else {
                None
            };
            let text = on_disk.unwrap_or_default() + &shell.content(&file);
            let is_all_exclusions = file.to_string_lossy().ends_with("ignore");
            globs.extend(excluding_lines(&text, is_all_exclusions).flat_map(paths_in));
        }
        globs
    }
}

/// Settings come in many languages, so this goes by their looks: a key that speaks of leaving out, up to the next key.
fn excluding_lines(text: &str, is_all_exclusions: bool) -> impl Iterator<Item = &str> {
    let mut is_excluding = false;
    let lines = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.starts_with('#') && !line.starts_with("//"));
    lines.filter_map(move |line| {
        let (key, value) = line.split_once(['=', ':']).unwrap_or(("", line));
        let lower = line.to_lowercase();
        let speaks_of_it = ["exclude", "ignore", "skip", "\"!"]
            .iter()
            .any(|word| lower.contains(word));
        is_excluding = speaks_of_it || is_excluding && key.is_empty();
        (is_all_exclusions || is_excluding).then_some(value)
    })
}

/// The words that could be paths or globs, whatever list or expression they are in.
fn paths_in(text: &str) -> Vec<String> {
    let text = text.replace('\\', "").replace(".*", "*");
    let words = text.split(|c: char| !c.is_alphanumeric() && !"_-.*/@".contains(c));
    words
        .filter(|word| !lists(". * ** /", word) && !word.is_empty())
        .map(String::from)
        .collect()
}
