//! Code that is handed to an interpreter. Only a string that goes into a known call counts, at once or by one name.

use interlock_ir::Operation;

use crate::lower::{Certainty, Extent};
use crate::shell::Shell;
use crate::shell::arguments::lists;
use crate::shell::syntax::is_name_character;
use crate::shell::words::Field;

const RUNS: &str = "system popen exec execSync shell_exec check_output check_call getoutput Popen";
const READS: &str =
    "open Path readFile readFileSync createReadStream read readlines file_get_contents expanduser";
const WRITES: &str =
    "writeFile writeFileSync appendFile appendFileSync createWriteStream file_put_contents";
const DELETES: &str = "rmtree rmSync rmdirSync rm_rf rm_r unlink unlinkSync";

/// How much code after an assignment is searched for uses of its name.
const REACH: usize = 64 << 10;
const MOST_NAMES: usize = 100;

/// Each string literal, with the code before and after it.
fn literals(code: &str) -> impl Iterator<Item = (&str, &str, &str)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let start = at + code[at..].find(['"', '\''])?;
            let is_triple = code[start..].starts_with("\"\"\"") || code[start..].starts_with("'''");
            let quote = &code[start..start + if is_triple { 3 } else { 1 }];
            let rest = &code[start + quote.len()..];
            let length = rest
                .match_indices(quote)
                .map(|(end, _)| end)
                .find(|end| !rest[..*end].ends_with('\\'))?;
            // An apostrophe in a comment opens nothing.
            if quote.len() == 1 && rest[..length].contains('\n') {
                at = start + 1;
                continue;
            }
            at = start + 2 * quote.len() + length;
            return Some((&code[..start], &rest[..length], &code[at..]));
        }
    })
}

/// The call that this code ends by opening, looking through one that only completes a path.
fn callee(before: &str) -> &str {
    let Some(before) = before
        .trim_end_matches(['f', 'r', 'b'])
        .trim_end()
        .strip_suffix('(')
    else {
        return "";
    };
    let start = before
        .rfind(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '.')
        .map_or(0, |at| before.ceil_char_boundary(at + 1));
    let path = &before[start..];
    match path.rsplit('.').next().unwrap_or(path) {
        "expanduser" | "expand_path"
            if before[..start].ends_with('(') && !before[..start].ends_with("expanduser(") =>
        {
            callee(&before[..start])
        }
        "run" | "call" if path.starts_with("subprocess.") => "system",
        "remove" if path == "os.remove" => "unlink",
        // Python's own `exec` takes Python.
        "exec" if path == "exec" => "",
        name => name,
    }
}

/// What a call does with its first argument.
#[derive(Clone, Copy)]
enum Use {
    Run,
    Delete { is_recursive: bool },
    Write,
    Read,
}

impl Use {
    /// That of the argument between these two pieces of code.
    fn between(before: &str, after: &str) -> Option<Self> {
        let is_whole = after.starts_with([',', ')']);
        let mode = after
            .strip_prefix(',')
            .map_or("", |rest| rest.trim_start().trim_start_matches("mode="));
        let is_writing = ["'w", "\"w", "'a", "\"a", "'x", "\"x"]
            .iter()
            .any(|start| mode.starts_with(start))
            || after.starts_with(").write_");
        match callee(before) {
            name if lists(RUNS, name) && is_whole => Some(Self::Run),
            name if lists(DELETES, name) && is_whole => Some(Self::Delete {
                is_recursive: !name.starts_with("unlink"),
            }),
            name if is_whole && (lists(WRITES, name) || lists("open Path", name) && is_writing) => {
                Some(Self::Write)
            }
            name => lists(READS, name).then_some(Self::Read),
        }
    }
}

/// The name that a whole string, or a `Path` of it, is assigned to.
fn assigned_name<'c>(before: &'c str, after: &str) -> Option<&'c str> {
    let (before, after) = match before.strip_suffix("Path(") {
        Some(before) => (
            before.trim_end_matches("pathlib."),
            after.strip_prefix(')')?,
        ),
        None => (before, after),
    };
    let target = before.trim_end().strip_suffix('=')?.trim_end();
    let name = &target[target.trim_end_matches(is_name_character).len()..];
    (!name.is_empty() && after.trim_start_matches(' ').starts_with(['\n', ';'])).then_some(name)
}

/// How code uses a name as a path, until it is given another value.
fn uses_of<'c>(name: &'c str, code: &'c str) -> impl Iterator<Item = Use> + 'c {
    let code = &code[..code.floor_char_boundary(REACH)];
    let mentions = code
        .match_indices(name)
        .map(move |(at, _)| (&code[..at], &code[at + name.len()..]));
    let whole = mentions.filter(|(before, after)| {
        !before.ends_with(|c| is_name_character(c) || c == '.')
            && !after.starts_with(is_name_character)
    });
    let is_assigned = |after: &str| {
        after
            .trim_start()
            .strip_prefix('=')
            .is_some_and(|value| !value.starts_with('='))
    };
    whole
        .take_while(move |(_, after)| !is_assigned(after))
        .filter_map(|(before, after)| {
            if after.starts_with(".write_") {
                Some(Use::Write)
            } else {
                Use::between(before, after.trim_start())
            }
        })
}

pub(super) fn scan(shell: &mut Shell<'_, '_>, code: &str) {
    shell.effects.note_console_call(
        code,
        ["post(", "POST", "PUT"]
            .iter()
            .any(|word| code.contains(word)),
    );
    let mut names_left = MOST_NAMES;
    for (before, text, after) in literals(code).take(10_000) {
        let (field, is_template) = (Field::literal(shell.with_home(text)), text.contains('{'));
        match Use::between(before, if is_template { "" } else { after.trim_start() }) {
            Some(Use::Run) => drop(shell.subshell(|shell| shell.script(text, ""))),
            Some(Use::Delete { is_recursive }) => shell.delete(&field, is_recursive),
            Some(Use::Write) => drop(shell.write(&field)),
            Some(Use::Read) => shell.maybe_read(&field),
            None if text.contains(interlock_host::project::FOLDER) => shell.glance(&field),
            None => {}
        }
        if let Some(name) = assigned_name(before, after).filter(|_| !is_template && names_left > 0)
        {
            names_left -= 1;
            uses_of(name, after).for_each(|used| note_by_name(shell, used, &field));
        }
    }
}

/// The code may change the name in ways that are not seen, so only a rule that names the path stops this.
fn note_by_name(shell: &mut Shell<'_, '_>, used: Use, field: &Field) {
    let operation = match used {
        Use::Run => return,
        Use::Read => return shell.maybe_read(field),
        Use::Write => Operation::Write,
        Use::Delete { .. } => Operation::Delete,
    };
    if let Some(path) = shell.locate(&field.text) {
        shell
            .effects
            .path(operation, path, Extent::One, Certainty::Maybe);
    }
}
