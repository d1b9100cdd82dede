//! Formatters, and linters that fix. To teach the guard one, add a row.

/// Each string but the shape and the mark is a list with spaces between its items.
pub(super) struct Formatter {
    pub names: &'static str,
    /// What its arguments fit when it writes files.
    pub shape: &'static str,
    /// The options that stop that.
    pub harmless: &'static str,
    /// The files that it rewrites in a folder. With none, it takes no folders.
    pub extensions: &'static str,
    /// Its file in the syntax of `.gitignore`, which it looks for in the working directory.
    pub ignore_file: Option<&'static str>,
    /// The other files in which a project tells it what to leave alone.
    pub settings: &'static str,
    /// Files that it would leave as they are.
    pub spares: &'static str,
    /// Text that marks a file as one of those.
    pub mark: Option<&'static str>,
    pub skips_ignored: bool,
    /// Whether it takes the working directory when it is given no path.
    pub starts_here: bool,
}

const PLAIN: Formatter = Formatter {
    names: "",
    shape: "",
    harmless: "--check --check-only --diff",
    extensions: "",
    ignore_file: None,
    settings: "",
    spares: "",
    mark: None,
    skips_ignored: true,
    starts_here: false,
};

/// Package managers write their lock files already formatted, so these leave them unchanged.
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

pub(super) const FORMATTERS: &[Formatter] = &[
    Formatter {
        names: "prettier",
        shape: "-w|--write",
        extensions: "js jsx mjs cjs ts tsx mts cts json css scss less html vue md mdx yml yaml graphql",
        ignore_file: Some(".prettierignore"),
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
        ignore_file: Some(".eslintignore"),
        settings: "eslint.config.js eslint.config.mjs eslint.config.cjs eslint.config.ts .eslintrc \
            .eslintrc.js .eslintrc.cjs .eslintrc.json .eslintrc.yml",
        mark: Some("/* eslint-disable */"),
        starts_here: true,
        ..WEB
    },
    Formatter {
        names: "stylelint",
        shape: "--fix",
        extensions: "css scss less",
        ignore_file: Some(".stylelintignore"),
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
    // Go's generators mark their output and format it themselves, so it would not change.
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
