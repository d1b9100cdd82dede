//! The way through for generated files: the base's command makes the same bytes from the head's sources.

use std::fs;
use std::path::Path;

use git2::build::CheckoutBuilder;
use git2::{Index, IndexEntry, IndexTime, Repository};
use interlock_ir::{Hash, Policy};

use super::changes::{Blob, Change, EXECUTABLE};
use super::paths::Stopped;
use super::{APPROVAL, Way};
use crate::generate::{Content, Files, Output, PrivateCopy, recipes};
use interlock_host::git::{Repo, Revision};
use interlock_host::home::Home;
use interlock_sandbox::{Options, Sandbox};
use crate::{Error, IoContext, Result};

/// The most lines of a mismatch that are shown.
const MOST_DIFF_LINES: usize = 60;
/// The most bytes of each. Minified output is one line.
const WIDEST_DIFF_LINE: usize = 300;

pub(super) fn reproduce(
    repo: &Repo,
    policy: &Policy,
    head: &Revision<'_>,
    home: &Home,
    actor: &str,
    stopped: &mut [Stopped<'_>],
) -> Result<()> {
    let is_open = |item: &Stopped<'_>| item.is_open() && item.change.has_exact_name();
    if !stopped
        .iter()
        .any(|item| is_open(item) && item.generator().is_some())
    {
        return Ok(());
    }
    let protected: Vec<_> = stopped
        .iter()
        .map(|item| item.change)
        .filter(|change| change.has_exact_name())
        .collect();
    for recipe in recipes(policy, &[])? {
        let command = recipe.command;
        let mut items: Vec<_> = stopped
            .iter_mut()
            .filter(|item| is_open(item) && item.generator() == Some(command))
            .collect();
        if items.is_empty() {
            continue;
        }
        let output = recipe.output();
        let folder = tempfile::tempdir().doing("make", "a temporary folder")?;
        let top = folder.path().canonicalize().doing("open", folder.path())?;
        // Some generators put the project's name in their output.
        let root = top
            .join("checkout")
            .join(repo.root().file_name().unwrap_or("project".as_ref()));
        let made = top.join("made");
        check_out(repo, &mut sources(&output, head, &protected)?, &root)?;
        let options = Options {
            root,
            actor: actor.into(),
            is_brief: true,
            is_throwaway: true,
            ..Options::default()
        };
        let result = Sandbox::prepare(&[policy], &options, home, None).and_then(|sandbox| {
            let result =
                PrivateCopy::make(&sandbox, &output, &made).and_then(|copy| copy.run(command));
            _ = fs::remove_dir_all(&sandbox.workspace);
            result.and_then(|_| output.list(&made))
        });
        match result {
            Ok(files) => items
                .into_iter()
                .try_for_each(|item| compare(repo, item, command, &files, &made))?,
            Err(Error::Refused(why)) => {
                let remedy = format!("make `{command}` work in a clean checkout, or {APPROVAL}");
                items
                    .iter_mut()
                    .for_each(|item| item.finding.remedy.clone_from(&remedy));
                items[0].finding.diff = Some(why);
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Passes a path that was committed as the command left it in `made`, or else says how the two differ.
fn compare(
    repo: &Repo,
    item: &mut Stopped<'_>,
    command: &str,
    files: &Files,
    made: &Path,
) -> Result<()> {
    let path = Path::new(item.change.path());
    let committed = item
        .change
        .new
        .and_then(|new| repo.git.find_blob(new.id).ok());
    let generated = files.get(path);
    let is_same = match (item.change.new, &committed) {
        (None, _) => generated.is_none(),
        (Some(new), Some(blob)) if new.is_regular() => {
            let (hash, is_executable) = (Hash::of(blob.content()), new.mode == EXECUTABLE);
            generated
                == Some(&Content {
                    hash,
                    is_executable,
                    is_symlink: false,
                })
        }
        _ => false,
    };
    if is_same {
        item.finding.passed_by = Some(Way::Regenerated);
        return Ok(());
    }
    let is_file = generated.is_some_and(|found| !found.is_symlink);
    let bytes = is_file
        .then(|| fs::read(made.join(path)))
        .transpose()
        .doing("read", path)?;
    item.finding.diff = Some(mismatch(
        bytes.as_deref(),
        committed.as_ref().map(git2::Blob::content),
    ));
    item.finding.remedy = format!(
        "`{command}` makes something else; run `interlock generate` and commit that, or {APPROVAL}"
    );
    Ok(())
}

/// The head, with the generator's output as it was before the change. Starting from the head's
/// output would pass any hand-written file that the generator leaves alone. A file there that the
/// actor may edit is a source, and stays.
fn sources(output: &Output<'_>, head: &Revision<'_>, protected: &[&Change]) -> Result<Index> {
    let in_output = |change: &&&Change| {
        let path = Path::new(change.path());
        output.contains(path)
            || change.is_link() && output.tops().iter().any(|top| top.starts_with(path))
    };
    let mut files = Index::new()?;
    files.read_tree(head.tree())?;
    for change in protected
        .iter()
        .filter(in_output)
        .filter(|change| change.new.is_some())
    {
        files.remove_path(Path::new(change.path()))?;
    }
    for (path, old) in protected
        .iter()
        .filter(in_output)
        .filter_map(|change| Some((change.path(), change.old?)))
    {
        files.add(&entry(path, old))?;
    }
    Ok(files)
}

fn entry(path: &str, Blob { id, mode }: Blob) -> IndexEntry {
    let (path, mode, time) = (path.into(), mode.cast_unsigned(), IndexTime::new(0, 0));
    let [dev, ino, uid, gid, file_size] = [0; 5];
    IndexEntry {
        path,
        id,
        mode,
        ctime: time,
        mtime: time,
        dev,
        ino,
        uid,
        gid,
        file_size,
        flags: 0,
        flags_extended: 0,
    }
}

/// Makes a repository of its own, so that the real one's HEAD and index have no part in what is
/// written. Generators also often ask git where the project's root is.
fn check_out(repo: &Repo, files: &mut Index, root: &Path) -> Result<()> {
    let fresh = Repository::init(root)?;
    fresh.set_odb(&repo.git.odb()?)?;
    let mut options = CheckoutBuilder::new();
    options.force().update_index(false).disable_filters(true);
    Ok(fresh.checkout_index(Some(files), Some(&mut options))?)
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
        .take(MOST_DIFF_LINES)
        .map(|line| &line[..line.floor_char_boundary(WIDEST_DIFF_LINE)]);
    lines.collect::<Vec<_>>().join("\n")
}
