//! The way through for generated files: the base's command makes the same bytes from the head's sources.

use std::fs;
use std::path::Path;

use git2::build::{CheckoutBuilder, TreeUpdateBuilder};
use git2::{FileMode, Tree};
use interlock_ir::{Hash, Policy};

use super::changes::{self, EXECUTABLE};
use super::{Stopped, Way};
use crate::generate::{Content, Output, PrivateCopy, recipes};
use crate::git::{Repo, Revision};
use crate::home::Home;
use crate::sandbox::{Options, Sandbox};
use crate::{Error, IoContext, Result};

/// The most lines of a mismatch that are shown.
const MOST_DIFF_LINES: usize = 60;

pub(super) fn reproduce(
    repo: &Repo,
    policy: &Policy,
    [fork, head]: [&Revision<'_>; 2],
    home: &Home,
    actor: &str,
    stopped: &mut [Stopped<'_>],
) -> Result<()> {
    let is_open = |item: &Stopped<'_>| item.finding.passed_by.is_none();
    if !stopped.iter().any(|item| is_open(item) && item.generator().is_some()) {
        return Ok(());
    }
    // The trees that are made here stay in memory, so the gate writes nothing into the repository.
    let objects = repo.git.odb()?;
    let _in_memory = objects.add_new_mempack_backend(1_000)?;
    for recipes in recipes(policy, &[])? {
        let command = recipes[0].command;
        let mut items: Vec<_> =
            stopped.iter_mut().filter(|item| is_open(item) && item.generator() == Some(command)).collect();
        if items.is_empty() {
            continue;
        }
        let output = Output::of(&recipes);
        let folder = tempfile::tempdir().doing("make", "a temporary folder")?;
        let top = folder.path().canonicalize().doing("open", folder.path())?;
        // Some generators put the project's name in their output.
        let root = top.join("checkout").join(repo.root().file_name().unwrap_or("project".as_ref()));
        let made = top.join("made");
        check_out(repo, &sources(repo, &output, fork, head)?, &root)?;
        let options = Options { root, actor: actor.into(), is_brief: true, ..Options::default() };
        let sandbox = Sandbox::prepare(&[policy], &options, home, None)?;
        let result = PrivateCopy::make(&sandbox, &output, &made)?.run(command);
        _ = fs::remove_dir_all(&sandbox.workspace);
        let files = match result {
            Err(Error::Refused(why)) => {
                let (first, said) = why.split_once('\n').unwrap_or((&why, ""));
                items
                    .iter_mut()
                    .for_each(|item| item.finding.remedy = format!("{first}; it must work in a clean checkout"));
                items[0].finding.diff = Some(said.into());
                continue;
            }
            other => other.and_then(|_| output.list(&made))?,
        };
        for item in items {
            let path = Path::new(item.change.path());
            let committed = item.change.new.and_then(|new| repo.git.find_blob(new.id).ok());
            let expected = item.change.new.zip(committed.as_ref()).map(|(new, blob)| Content {
                hash: Hash::of(blob.content()),
                is_executable: new.mode == EXECUTABLE,
                is_symlink: false,
            });
            if files.get(path) == expected.as_ref() && !item.change.is_link() {
                item.finding.passed_by = Some(Way::Regenerated);
                continue;
            }
            let generated = files
                .get(path)
                .filter(|found| !found.is_symlink)
                .map(|_| fs::read(made.join(path)))
                .transpose()
                .doing("read", path)?;
            item.finding.diff = Some(mismatch(generated.as_deref(), committed.as_ref().map(git2::Blob::content)));
            item.finding.remedy = format!(
                "`{command}` makes something else; run `interlock generate` and commit that, or {}",
                super::APPROVAL
            );
        }
    }
    Ok(())
}

/// The head, with the generator's output as it was before the change. Starting from the head's
/// output would pass any hand-written file that the generator leaves alone.
fn sources<'r>(repo: &'r Repo, output: &Output<'_>, fork: &Revision<'_>, head: &Revision<'_>) -> Result<Tree<'r>> {
    let all = changes::changes(repo, &fork.tree, &head.tree)?;
    let in_output = |change: &&changes::Change| {
        let path = Path::new(change.path());
        output.contains(path) || change.is_link() && output.tops().iter().any(|top| top.starts_with(path))
    };
    let (mut removals, mut restorations) = (TreeUpdateBuilder::new(), TreeUpdateBuilder::new());
    for change in all.iter().filter(in_output) {
        if change.new.is_some() {
            removals.remove(change.path())?;
        }
        if let Some(old) = change.old.filter(|old| old.is_regular()) {
            restorations.upsert(
                change.path(),
                old.id,
                if old.mode == EXECUTABLE { FileMode::BlobExecutable } else { FileMode::Blob },
            )?;
        }
    }
    let without = repo.git.find_tree(removals.create_updated(&repo.git, &head.tree)?)?;
    Ok(repo.git.find_tree(restorations.create_updated(&repo.git, &without)?)?)
}

fn check_out(repo: &Repo, tree: &Tree<'_>, root: &Path) -> Result<()> {
    fs::create_dir_all(root).doing("make", root)?;
    let mut options = CheckoutBuilder::new();
    options.force().recreate_missing(true).update_index(false).disable_filters(true).target_dir(root);
    repo.git.checkout_tree(tree.as_object(), Some(&mut options))?;
    // Generators often ask git where the project's root is.
    git2::Repository::init(root)?;
    Ok(())
}

fn mismatch(generated: Option<&[u8]>, committed: Option<&[u8]>) -> String {
    let texts = [generated, committed].map(|bytes| str::from_utf8(bytes.unwrap_or_default()));
    let [Ok(old), Ok(new)] = texts else { return "the binary content differs".into() };
    let name = |bytes: Option<&[u8]>, label| if bytes.is_some() { label } else { "(no file)" };
    let compared = similar::TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(old, new);
    let text = compared.unified_diff().header(name(generated, "generated"), name(committed, "committed")).to_string();
    if text.is_empty() {
        return "the file's mode or presence differs".into();
    }
    text.lines().take(MOST_DIFF_LINES).collect::<Vec<_>>().join("\n")
}
