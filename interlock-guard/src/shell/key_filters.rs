//! The filters that are known to show no value of a line such as `KEY=value`, or to leave lines as they are.
//!
//! Each lists the options that it may have. With any other, it may show anything.

use interlock_shell::getopt::{Order, lists};

use super::field::{Arguments, Field};
use super::key_patterns::{matches_only_keys, split_key, test_of_keys, without_escaped_operators};

/// How much of its lines a filter prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Keeps {
    /// Some of them, whole, and picked without regard to their values.
    Lines,
    /// What comes before this separator.
    Keys(char),
    /// How many there are, or whether there is one.
    Count,
}

pub(super) struct KeyFilter {
    pub keeps: Keeps,
    /// Words that it looks for anywhere in a line.
    pub loose_words: Vec<String>,
}

impl From<Keeps> for KeyFilter {
    fn from(keeps: Keeps) -> Self {
        Self {
            keeps,
            loose_words: Vec::new(),
        }
    }
}

type Classify = fn(&Arguments) -> Option<KeyFilter>;

/// Programs, the options that they may have without a value and with one, and what they then keep.
const FILTERS: &[(&str, &str, &str, Classify)] = &[
    ("cat tac", "-n -b -s -v -A -E -e", "", whole_lines),
    (
        "head tail",
        "-q -0 -1 -2 -3 -4 -5 -6 -7 -8 -9",
        "-n --lines",
        whole_lines,
    ),
    ("sort", "-r -f -u", "", whole_lines),
    ("tr", "-d", "", tr),
    ("wc", "-l -w -c -m --lines", "", |_| {
        Some(Keeps::Count.into())
    }),
    (
        "cut",
        "-s --only-delimited",
        "-d -f --delimiter --fields",
        cut,
    ),
    (
        "grep egrep fgrep",
        "-E -F -P -H -h -L -l -a -c -i -n -o -q -s -v -w --color --count --extended-regexp --ignore-case --invert-match --only-matching --quiet --silent",
        "-e -m --regexp",
        grep,
    ),
    (
        "rg",
        "-F -P -H -I -N -l -c -i -n -o -q -u -v -w --hidden --no-ignore --no-filename --no-line-number --count --ignore-case --invert-match --only-matching --quiet",
        "-e -m --regexp",
        grep,
    ),
    ("sed gsed", "-n -E -r", "-e --expression", sed),
    ("awk gawk mawk nawk", "", "-F", awk),
];

/// The words that an `awk` program may have, besides its fields.
const AWK_WORDS: &str = "print printf if else next END NF NR";
/// Uses of the value in `awk` that tell only whether there is one, or its length.
const AWK_VALUE_TESTS: [&str; 3] = ["length($2)", "$2==\"\"", "$2!=\"\""];

pub(super) fn is_filter(program: &str) -> bool {
    FILTERS.iter().any(|(names, ..)| lists(names, program))
}

/// What a command keeps of its lines, or `None` if it may show or test a value.
pub(super) fn classify(program: &str, fields: &[Field]) -> Option<KeyFilter> {
    let (_, flags, valued, keeps) = FILTERS.iter().find(|(names, ..)| lists(names, program))?;
    let arguments = Arguments::parse(fields, |option| lists(valued, option), Order::Mixed);
    for (option, _) in &arguments.options {
        // A cluster such as `-oE` is there letter by letter as well.
        let is_cluster = option.len() > 2 && !option.starts_with("--");
        if !is_cluster && !lists(flags, option) && !lists(valued, option) {
            return None;
        }
    }
    keeps(&arguments)
}

fn whole_lines(_: &Arguments) -> Option<KeyFilter> {
    Some(Keeps::Lines.into())
}

fn tr(arguments: &Arguments) -> Option<KeyFilter> {
    let drops_returns = arguments.has("-d") && matches!(arguments.operand(0), "\\r" | "\r");
    drops_returns.then(|| Keeps::Lines.into())
}

fn only_char(text: &str) -> Option<char> {
    let mut chars = text.chars();
    chars.next().filter(|_| chars.next().is_none())
}

fn cut(arguments: &Arguments) -> Option<KeyFilter> {
    let separator = only_char(&arguments.value("-d --delimiter")?.text)?;
    (arguments.value("-f --fields")?.text == "1").then(|| Keeps::Keys(separator).into())
}

/// The scripts or patterns that these options give, or else the first operand.
fn scripts<'a>(arguments: &'a Arguments, options: &'a str) -> Vec<&'a str> {
    let given: Vec<_> = arguments
        .values(options)
        .map(|script| script.text.as_str())
        .collect();
    if given.is_empty() {
        vec![arguments.operand(0)]
    } else {
        given
    }
}

fn grep(arguments: &Arguments) -> Option<KeyFilter> {
    let patterns = scripts(arguments, "-e --regexp");
    let only_matches = arguments.has("-o --only-matching");
    let keeps = if arguments.has("-c -l -L -q --count --quiet --silent") {
        Keeps::Count
    } else if only_matches && patterns.iter().all(|pattern| matches_only_keys(pattern)) {
        return Some(Keeps::Keys('=').into());
    } else if only_matches {
        return None;
    } else {
        Keeps::Lines
    };
    let mut loose_words = Vec::new();
    for pattern in patterns {
        loose_words.extend(test_of_keys(pattern, arguments.has("-i --ignore-case"))?);
    }
    Some(KeyFilter { keeps, loose_words })
}

fn sed(arguments: &Arguments) -> Option<KeyFilter> {
    let is_quiet = arguments.has("-n");
    let mut loose_words = Vec::new();
    // Whether every line has lost its value by this point, and whether one was printed before that.
    let mut is_cut = false;
    let mut prints_values = false;
    let mut has_cut = false;
    let scripts = scripts(arguments, "-e --expression");
    for command in scripts.iter().flat_map(|script| script.split([';', '\n'])) {
        let command = command.trim();
        let action = match command.strip_prefix('/') {
            Some(addressed) => {
                let (pattern, action) = addressed.split_once('/')?;
                loose_words.extend(test_of_keys(pattern, false)?);
                action.trim_start_matches(['!', ' '])
            }
            None => command.trim_start_matches(|c: char| c.is_ascii_digit() || ",$".contains(c)),
        };
        match action {
            "" | "d" | "s/^export //" => {}
            "p" => prints_values |= !is_cut,
            _ => {
                let cut = Cut::parse(action, arguments.has("-E -r"))?;
                is_cut |= cut.takes_every_line && action == command;
                has_cut = true;
            }
        }
    }
    prints_values |= !is_quiet && !is_cut;
    let keeps = match (prints_values, has_cut) {
        (false, _) => Keeps::Keys('='),
        (true, false) => Keeps::Lines,
        (true, true) => return None,
    };
    Some(KeyFilter { keeps, loose_words })
}

/// A substitution of `sed` that takes a line's value away.
struct Cut {
    /// Whether it matches every line that has an `=`.
    takes_every_line: bool,
}

impl Cut {
    fn parse(command: &str, is_extended: bool) -> Option<Self> {
        let rest = command.strip_prefix('s')?;
        let delimiter = rest.chars().next()?;
        let ["", pattern, replacement, flags] = rest.split(delimiter).collect::<Vec<_>>()[..]
        else {
            return None;
        };
        // In the other syntax, such an operator is a plain character, and nothing would be cut.
        let is_in_its_syntax = ['(', '+'].iter().all(|operator| {
            let escaped = pattern.matches(&format!("\\{operator}")).count();
            escaped
                == if is_extended {
                    0
                } else {
                    pattern.matches(*operator).count()
                }
        });
        let pattern = without_escaped_operators(pattern).replace("(=)", "=");
        let (key, value) = split_key(pattern.trim_start_matches('^'))?;
        let value = value.trim_end_matches('$');
        // Only the key can be in a group, so only `&` could bring the value back.
        let is_cut = matches!(value, "=.*" | "=..*" | "=.+")
            && !replacement.contains('&')
            && !replacement.contains("\\0");
        if !is_cut || !is_in_its_syntax || !flags.chars().all(|flag| "gp".contains(flag)) {
            return None;
        }
        Some(Self {
            takes_every_line: matches!(key, "" | "[^=]*" | "([^=]*)" | "([^=]+)")
                && (!key.is_empty() || !pattern.starts_with('^')),
        })
    }
}

fn awk(arguments: &Arguments) -> Option<KeyFilter> {
    // Such an operand sets a variable.
    if arguments
        .operands_from(1)
        .iter()
        .any(|operand| operand.text.contains('='))
    {
        return None;
    }
    let (code, loose_words) = awk_code(arguments.operand(0))?;
    let (code, separator) = match code.strip_prefix("BEGIN{FS=\"=\"}") {
        Some(rest) => (rest, Some('=')),
        None => (
            &*code,
            arguments
                .value("-F")
                .and_then(|given| only_char(&given.text)),
        ),
    };
    let mut code = code.to_owned();
    let has_fields = code.contains('$');
    for test in AWK_VALUE_TESTS {
        code = code.replace(test, "1");
    }
    // A rule with no action prints its line, and so does `print` alone.
    let mut between_actions = code
        .split('}')
        .map(|rule| rule.split('{').next().unwrap_or_default());
    let prints_line = !code.ends_with('}')
        || between_actions.any(|condition| condition.contains(';'))
        || ["print}", "print;", "print>", "print|", "printelse"]
            .iter()
            .any(|bare| code.contains(bare));
    let uses_other_field = code.split('$').skip(1).any(|after| {
        !after.starts_with('1')
            || after[1..].starts_with(|c: char| c.is_ascii_alphanumeric() || c == '.')
    });
    if prints_line || uses_other_field {
        return None;
    }
    let keeps = if has_fields {
        Keeps::Keys(separator?)
    } else {
        Keeps::Count
    };
    Some(KeyFilter { keeps, loose_words })
}

/// A program without its spaces, its patterns and the text of its strings, and the patterns' loose
/// words. It is `None` if it has a word that could print or test a value.
fn awk_code(program: &str) -> Option<(String, Vec<String>)> {
    let mut code = String::new();
    let mut loose_words = Vec::new();
    let mut rest = program.trim();
    while let Some(c) = rest.chars().next() {
        let after = &rest[c.len_utf8()..];
        rest = match c {
            '"' => {
                let (text, after) = after
                    .split_once('"')
                    .filter(|(text, _)| !text.ends_with('\\'))?;
                code += match text {
                    "" => "\"\"",
                    "=" => "\"=\"",
                    _ => "\"-\"",
                };
                after
            }
            '/' => {
                let (pattern, after) = after.split_once('/')?;
                loose_words.extend(test_of_keys(pattern, false)?);
                code.push('1');
                after
            }
            _ if c.is_ascii_alphabetic() => {
                let end = rest
                    .find(|c: char| !c.is_ascii_alphanumeric())
                    .unwrap_or(rest.len());
                let (word, after) = rest.split_at(end);
                let sets_separator = matches!((&*code, word), ("", "BEGIN") | ("BEGIN{", "FS"));
                if !lists(AWK_WORDS, word) && !sets_separator && !rest.starts_with("length($2)") {
                    return None;
                }
                code += word;
                after
            }
            '\n' if !code.ends_with(['{', '}']) => {
                code.push(';');
                after
            }
            _ if c.is_ascii_whitespace() => after,
            _ if c.is_ascii_digit() || "{}()$,;!=<>&~?:".contains(c) => {
                code.push(c);
                after
            }
            _ => return None,
        };
    }
    Some((code, loose_words))
}
