//! Reads the named values out of a secret file.
//!
//! Dotenv, INI, TOML, YAML and properties files are all read line by line. Their real parsers
//! disagree about quotes and comments and give up at the first mistake, while a secret on any line
//! must be learnt in each way that a program may read it.

use std::path::Path;

use interlock_host::secrets::looks::is_generated;
use interlock_host::secrets::names::{Role, role};
use interlock_host::secrets::quotes::quoted;

use super::values::{Origin, Values, is_url};

/// In source code, what is assigned without quotes is an expression.
const CODE_EXTENSIONS: [&str; 12] = [
    "py", "js", "mjs", "cjs", "ts", "rb", "php", "go", "rs", "java", "kt", "cs",
];

/// The secrets in the text of a file, each with the word for its mask.
pub(super) fn secrets_in(file: &Path, text: &str) -> Vec<(String, String)> {
    let mut values = Values::new(Origin::SecretFile);
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let mut text = text.trim().replace("; export ", "\nexport ");
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    if name.ends_with("netrc") {
        read_netrc(&text, &mut values);
    } else if name.contains("pgpass") {
        read_pgpass(&text, &mut values);
    } else if text.starts_with(['{', '['])
        && let Ok(json) = serde_json::from_str(&text)
    {
        values.add_json("", &json);
    } else if !text.contains('\n') && !text.starts_with('#') && assignment(&text).is_none() {
        values.add(&name_of_lone_value(file, &text), &text);
    } else {
        values.add_key_block(&text);
        let extension = file.extension().unwrap_or_default();
        let is_code = CODE_EXTENSIONS.iter().any(|code| extension == *code);
        read_lines(
            &text,
            if is_code {
                Unquoted::Code
            } else {
                Unquoted::Text
            },
            &mut values,
        );
    }
    values.into_secrets()
}

/// A file that holds one value is named for it, as `db_password.txt` is, or lies in `secrets/`.
fn name_of_lone_value(file: &Path, value: &str) -> String {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let is_among_secrets = file
        .parent()
        .is_some_and(|dir| dir.ends_with("secrets") || dir.ends_with(".secrets"));
    match role(&stem) {
        Role::Neutral | Role::Suspect if is_among_secrets => "secret".into(),
        Role::Public if is_among_secrets && is_generated(value) => "secret".into(),
        _ => stem.into(),
    }
}

fn read_netrc(text: &str, values: &mut Values) {
    for (at, keyword) in text.match_indices("password") {
        let after = &text[at + keyword.len()..];
        if !after.starts_with(char::is_whitespace) {
            continue;
        }
        match quoted(after.trim_start()) {
            Some(password) => add_readings(values, keyword, password),
            None => values.add(keyword, after.split_whitespace().next().unwrap_or_default()),
        }
    }
}

fn read_pgpass(text: &str, values: &mut Values) {
    for line in text.lines() {
        if let Some(password) = line.splitn(5, ':').nth(4) {
            add_readings(values, "password", password);
        }
    }
}

/// What a value without quotes is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unquoted {
    Text,
    Code,
}

fn read_lines(text: &str, unquoted: Unquoted, values: &mut Values) {
    let mut is_in_block = false;
    let mut end = 0;
    for whole_line in text.split('\n') {
        let start = end;
        end += whole_line.len() + 1;
        let was_in_block = is_in_block;
        if whole_line.contains("-----") {
            is_in_block = whole_line.contains("-----BEGIN ") && !whole_line.contains("-----END ");
        }
        if was_in_block && !whole_line.contains(['_', '"', '\'']) {
            continue;
        }
        // A setting that is commented out is often a live one, for another environment.
        let line = whole_line.trim_start().trim_start_matches(['#', ';', ' ']);
        let is_comment = line.len() < whole_line.trim_start().len();
        let Some((name, value)) = assignment(line) else {
            if unquoted == Unquoted::Text && (!is_comment || is_url(line)) {
                values.add("", line.trim_start_matches("- "));
            }
            continue;
        };
        let line_end = start + whole_line.len();
        let from_value = &text[line_end - value.len()..];
        if let Some(inner) = quoted(from_value) {
            add_readings(values, name, inner);
        } else if matches!(value.trim_end(), "|" | "|-" | "|+" | ">" | ">-" | ">+") {
            values.add(name, &indented_block(whole_line, &text[line_end..]));
        } else if unquoted == Unquoted::Text {
            add_unquoted(values, name, value, is_comment);
        }
    }
}

/// The name in `export NAME=…`, `name: …` or `<name>…`, and all of the line from the value on.
fn assignment(line: &str) -> Option<(&str, &str)> {
    if is_url(line) {
        return None;
    }
    if line.starts_with('<') && line.contains("</") {
        return line[1..].split_once('>');
    }
    let is_separator = |(at, mark): &(usize, &str)| {
        *mark == "=" || line[at + 1..].starts_with([' ', '\t']) || line[..*at].ends_with('"')
    };
    let (at, _) = line.match_indices(['=', ':']).find(is_separator)?;
    let name = line[..at].split_whitespace().last()?;
    let value = line[at + 1..].trim_start();
    // The `=` may be the padding of base64.
    if matches!(value.trim_end(), "" | "=")
        && !name.contains('_')
        && line.trim_end().len().is_multiple_of(4)
    {
        return None;
    }
    Some((name, value.strip_prefix("> ").unwrap_or(value)))
}

/// The lines after a YAML key that are indented further than it.
fn indented_block(key_line: &str, rest: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let lines = rest.lines().skip(1);
    let block = lines.take_while(|line| indent(line) > indent(key_line));
    block.map(str::trim).collect::<Vec<_>>().join("\n")
}

fn add_unquoted(values: &mut Values, name: &str, rest_of_line: &str, is_comment: bool) {
    let mut value = rest_of_line.trim_start_matches(['"', '\'']);
    for end in [" #", "\t#", " ;", "</"] {
        value = value.split(end).next().unwrap_or(value).trim_end();
    }
    if is_comment && value.contains(' ') {
        return;
    }
    add_readings(values, name, value);
    // Some loaders start a comment at any `#`.
    if let Some((before, _)) = value.split_once('#') {
        values.add(name, before);
    }
}

/// Adds a value as it is written, which `grep` shows, and as a program reads it.
fn add_readings(values: &mut Values, name: &str, written: &str) {
    values.add(name, written);
    let joined = written
        .replace("'\\''", "'")
        .replace("''", "'")
        .replace("$$", "$");
    let mut read = String::with_capacity(joined.len());
    let mut characters = joined.chars();
    while let Some(character) = characters.next() {
        read.push(match character {
            '\\' => match characters.next() {
                Some('n') => '\n',
                Some('r') => '\r',
                Some('t') => '\t',
                other => other.unwrap_or('\\'),
            },
            _ => character,
        });
    }
    if read != written {
        values.add(name, &read);
    }
}
