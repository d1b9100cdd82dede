//! One run of a generator, confined, in a scratch checkout of a commit.

use std::fs;
use std::path::{Path, PathBuf};

use interlock_host::files::IoContext;
use interlock_host::git::{Revision, TreeChange};
use interlock_host::home::Home;
use interlock_host::paths::{RealPath, RepoPath};
use interlock_sandbox::Substitution;
use tempfile::TempDir;

use super::dependencies;
use super::error::GateError;
use super::paths::PathRules;
use super::request::GateRequest;
use crate::generate::{Files, PrivateCopy, Recipe};
use crate::session::checkout_sandbox;

/// A generator, with all that it is given on any commit.
pub(super) struct Reproducer<'a> {
    pub rules: &'a PathRules<'a>,
    pub request: &'a GateRequest<'a>,
    pub recipe: &'a Recipe<'a>,
    /// The paths of the work tree that are copied into the checkout.
    pub installed: Vec<RepoPath>,
}

/// What a generator made.
pub(super) struct Reproduction {
    pub files: Files,
    /// What this clone lacked, and what the generator printed, each line on a new one.
    pub remarks: String,
    dir: PathBuf,
    _scratch: TempDir,
}

impl Reproduction {
    pub(super) fn read(&self, path: &Path) -> Result<Vec<u8>, GateError> {
        Ok(fs::read(self.dir.join(path)).doing("read", path)?)
    }
}

impl Reproducer<'_> {
    /// Runs it on a commit with these changes undone. If it fails or cannot be confined, this gives the reason.
    pub(super) fn run(
        &self,
        commit: &Revision<'_>,
        undone: &[&TreeChange],
    ) -> Result<Result<Reproduction, String>, GateError> {
        let scratch = tempfile::tempdir().doing("make", "a temporary folder")?;
        let top = RealPath::resolve_from_cwd(scratch.path())?;
        let work_tree = commit.repo().root();
        // Some generators put the project's name in their output.
        let name = work_tree.file_name().unwrap_or("project".as_ref());
        let (root, dir) = (top.child("checkout").child(name), top.join("made"));
        let lacking = commit.check_out(&root, undone)?;
        let lacking: String = lacking
            .iter()
            .map(|what| format!("\nnote: {what}"))
            .collect();
        dependencies::copy(&self.installed, work_tree, &root)?;
        let printed = match self.run_confined(root, work_tree, &dir) {
            Ok(printed) if printed.is_empty() => printed,
            Ok(printed) => format!("\n`{}` printed:{printed}", self.recipe.command),
            Err(error) if error.is_refusal() => return Ok(Err(format!("{error}{lacking}"))),
            Err(error) => return Err(error),
        };
        Ok(Ok(Reproduction {
            files: self.recipe.output().list(&dir)?,
            remarks: lacking + &printed,
            dir,
            _scratch: scratch,
        }))
    }

    /// Leaves the output in `dir`, and gives the end of what was printed.
    fn run_confined(
        &self,
        root: RealPath,
        work_tree: &RealPath,
        dir: &Path,
    ) -> Result<String, GateError> {
        let (rules, home) = (self.rules, Home::find()?);
        let holds_the_sandbox = root.starts_with(work_tree) || home.dir.starts_with(work_tree);
        let sandbox = checkout_sandbox(
            rules.policy,
            rules.actor,
            root,
            &home,
            self.request.find_secrets,
        )?;
        let output = self.recipe.output();
        let mut copy = PrivateCopy::make(&sandbox, sandbox.root(), &output, dir)?;
        // An editable install names the work tree's sources by their full paths, and must get this commit's.
        if !self.installed.is_empty() && !holds_the_sandbox {
            copy.substitute(Substitution::new(work_tree, sandbox.root()));
        }
        Ok(copy.run(self.recipe.command)?.output)
    }
}
