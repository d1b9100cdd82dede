//! Code that is handed to an interpreter. Only a string that goes straight into a known call counts.

use crate::shell::Shell;
use crate::shell::arguments::lists;
use crate::shell::words::Field;

const RUNS: &str = "system popen exec execSync shell_exec check_output check_call getoutput Popen";
const READS: &str = "open Path readFile readFileSync createReadStream read readlines file_get_contents expanduser";
const WRITES: &str = "writeFile writeFileSync appendFile appendFileSync createWriteStream file_put_contents";
const DELETES: &str = "rmtree rmSync rmdirSync rm_rf rm_r unlink unlinkSync";

/// Each string literal, with the code before and after it.
fn literals(code: &str) -> impl Iterator<Item = (&str, &str, &str)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let start = at + code[at..].find(['"', '\''])?;
            let is_triple = code[start..].starts_with("\"\"\"") || code[start..].starts_with("'''");
            let quote = &code[start..start + if is_triple { 3 } else { 1 }];
            let rest = &code[start + quote.len()..];
            let length = rest.match_indices(quote).map(|(end, _)| end).find(|end| !rest[..*end].ends_with('\\'))?;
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
    let Some(before) = before.trim_end_matches(['f', 'r', 'b']).trim_end().strip_suffix('(') else { return "" };
    let start = before
        .rfind(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '.')
        .map_or(0, |at| before.ceil_char_boundary(at + 1));
    let path = &before[start..];
    match path.rsplit('.').next().unwrap_or(path) {
        "expanduser" | "expand_path" if before[..start].ends_with('(') && !before[..start].ends_with("expanduser(") => {
            callee(&before[..start])
        }
        "run" | "call" if path.starts_with("subprocess.") => "system",
        "remove" if path == "os.remove" => "unlink",
        // Python's own `exec` takes Python.
        "exec" if path == "exec" => "",
        name => name,
    }
}

pub(super) fn scan(shell: &mut Shell<'_, '_>, code: &str) {
    shell.effects.note_console_call(code, ["post(", "POST", "PUT"].iter().any(|word| code.contains(word)));
    for (before, text, after) in literals(code).take(10_000) {
        let field = Field::literal(shell.with_home(text));
        let after = after.trim_start();
        let is_whole = after.starts_with([',', ')']) && !text.contains('{');
        let mode = after.strip_prefix(',').map_or("", |rest| rest.trim_start().trim_start_matches("mode="));
        let is_writing = ["'w", "\"w", "'a", "\"a", "'x", "\"x"].iter().any(|start| mode.starts_with(start))
            || after.starts_with(").write_");
        match callee(before) {
            name if lists(RUNS, name) && is_whole => drop(shell.subshell(|shell| shell.script(text, ""))),
            name if lists(DELETES, name) && is_whole => shell.delete(&field, !name.starts_with("unlink")),
            name if is_whole && (lists(WRITES, name) || lists("open Path", name) && is_writing) => {
                drop(shell.write(&field))
            }
            name if lists(READS, name) => shell.maybe_read(&field),
            _ if text.contains(interlock_broker::project::FOLDER) => shell.glance(&field),
            _ => {}
        }
    }
}
