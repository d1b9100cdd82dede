//! The way through for generated files: the base's command makes the same bytes from the head's sources.

use std::fs;
use std::path::Path;

use std::sync::Arc;

use interlock_host::files::IoContext;
use interlock_host::git::{FileMode, Repo, Revision, TreeChange};
use interlock_host::home::Home;
use interlock_host::paths::RealPath;
use interlock_ir::{Hash, Policy};

use super::changes::Change;
use super::error::GateError;
use super::request::GateRequest;
use super::stopped::Stopped;
use super::verdict::{APPROVAL, PassReason};
use crate::generate::{Content, Files, Output, PrivateCopy, Recipe, recipes};
use crate::session::checkout_sandbox;

/// The most lines of a mismatch that are shown.
const MAX_DIFF_LINES: usize = 60;
/// The most bytes of each. Minified output is one line.
const MAX_DIFF_LINE_BYTES: usize = 300;

/// Runs the generator of each stopped path, and passes those that come out as they were committed.
pub(super) fn reproduce(
    policy: &Arc<Policy>,
    request: &GateRequest<'_>,
    head: &Revision<'_>,
    stopped: &mut [Stopped<'_>],
) -> Result<(), GateError> {
    if !stopped.iter().any(|item| pending_generator(item).is_some()) {
        return Ok(());
    }
    let protected: Vec<_> = stopped.iter().map(|item| item.change).collect();
    for recipe in recipes(policy, &[])? {
        let command = recipe.command;
        let mut items: Vec<_> = stopped
            .iter_mut()
            .filter(|item| pending_generator(item) == Some(command))
            .collect();
        if items.is_empty() {
            continue;
        }
        let scratch = tempfile::tempdir().doing("make", "a temporary folder")?;
        let top = RealPath::resolve_from_cwd(scratch.path())?;
        // Some generators put the project's name in their output.
        let name = head.repo().root().file_name().unwrap_or("project".as_ref());
        let root = top.child("checkout").child(name);
        let made = top.join("made");
        head.check_out(&root, &in_output(&recipe.output(), &protected))?;
        match run(policy, request, &recipe, root, &made) {
            Ok(files) => {
                for item in items {
                    compare(head.repo(), item, command, &files, &made)?;
                }
            }
            Err(error) if error.is_refusal() => {
                items[0].finding.diff = Some(error.to_string());
                for item in items {
                    item.finding.remedy =
                        format!("make `{command}` work in a clean checkout, or {APPROVAL}");
                }
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// The command that could still let a path through.
fn pending_generator<'p>(item: &Stopped<'p>) -> Option<&'p str> {
    if item.finding.passes() || !item.change.has_exact_name() {
        return None;
    }
    item.publishers.generator()
}

/// The changes to undo before the generator runs. Starting from the head's output would pass any
/// hand-written file that it leaves alone. A file there that the actor may edit is a source, and stays.
fn in_output<'c>(output: &Output<'_>, protected: &[&'c Change]) -> Vec<&'c TreeChange> {
    let tops = output.tops();
    let mut found = Vec::new();
    for change in protected {
        let path = change.path();
        if output.contains(path) || change.is_link() && tops.iter().any(|top| top.starts_with(path))
        {
            found.push(&change.file);
        }
    }
    found
}

/// Runs a generator, confined, in the checkout at `root`, and lists what it leaves in `made`.
fn run(
    policy: &Arc<Policy>,
    request: &GateRequest<'_>,
    recipe: &Recipe<'_>,
    root: RealPath,
    made: &Path,
) -> Result<Files, GateError> {
    let sandbox = checkout_sandbox(
        policy,
        request.actor,
        root,
        &Home::find()?,
        request.find_secrets,
    )?;
    let output = recipe.output();
    PrivateCopy::make(&sandbox, sandbox.root(), &output, made)?.run(recipe.command)?;
    Ok(output.list(made)?)
}

/// Passes a path that was committed as the command left it in `made`, or else says how the two differ.
fn compare(
    repo: &Repo,
    item: &mut Stopped<'_>,
    command: &str,
    files: &Files,
    made: &Path,
) -> Result<(), GateError> {
    let path: &Path = item.change.path();
    let new = item.change.file.new;
    let committed = match new {
        Some(new) if new.mode != FileMode::Submodule => Some(repo.blob(new.id)?),
        _ => None,
    };
    let generated = files.get(path);
    let is_same = match (new, &committed) {
        (None, _) => generated.is_none(),
        (Some(new), Some(bytes)) if new.mode.is_regular() => {
            let expected = Content {
                hash: Hash::of(bytes),
                is_executable: new.mode == FileMode::Executable,
                is_symlink: false,
            };
            generated == Some(&expected)
        }
        _ => false,
    };
    if is_same {
        item.finding.passed_by = Some(PassReason::Regenerated);
        return Ok(());
    }
    let generated = match generated {
        Some(found) if !found.is_symlink => Some(fs::read(made.join(path)).doing("read", path)?),
        _ => None,
    };
    item.finding.diff = Some(mismatch(generated.as_deref(), committed.as_deref()));
    item.finding.remedy = format!(
        "`{command}` makes something else; run `interlock generate` and commit that, or {APPROVAL}"
    );
    Ok(())
}

fn mismatch(generated: Option<&[u8]>, committed: Option<&[u8]>) -> String {
    let texts = [generated, committed].map(|bytes| str::from_utf8(bytes.unwrap_or_default()));
    let [Ok(old), Ok(new)] = texts else {
        return "the binary content differs".into();
    };
    let name = |bytes: Option<&[u8]>, label| if bytes.is_some() { label } else { "(no file)" };
    let compared = similar::TextDiff::configure()
        .timeout(std::time::Duration::from_secs(1))
        .diff_lines(old, new);
    let text = compared
        .unified_diff()
        .header(name(generated, "generated"), name(committed, "committed"))
        .to_string();
    if text.is_empty() {
        return "the file's mode or presence differs".into();
    }
    let lines = text
        .lines()
        .take(MAX_DIFF_LINES)
        .map(|line| &line[..line.floor_char_boundary(MAX_DIFF_LINE_BYTES)]);
    lines.collect::<Vec<_>>().join("\n")
}
