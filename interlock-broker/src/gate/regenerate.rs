//! Generated files: the base's command must make the committed bytes from the head's sources.

use std::collections::BTreeMap;
use std::path::Path;

use interlock_host::git::{FileMode, Revision, Storing, TreeChange, TreeFile};
use interlock_host::paths::RepoPath;
use interlock_ir::Hash;

use super::changes::{Change, Sides};
use super::dependencies;
use super::error::GateError;
use super::paths::PathRules;
use super::reproduction::{Reproducer, Reproduction};
use super::request::GateRequest;
use super::stopped::Stopped;
use super::verdict::{Finding, PassReason};
use crate::generate::{Output, generating_rules, recipes};

/// The most lines of a mismatch that are shown.
const MAX_DIFF_LINES: usize = 60;
/// The most bytes of each. Minified output is one line.
const MAX_DIFF_LINE_BYTES: usize = 300;

/// Runs every generator on the head, and passes the stopped paths that come out as they were committed.
/// It gives a finding for each generated file that the change has left behind.
pub(super) fn reproduce(
    rules: &PathRules<'_>,
    request: &GateRequest<'_>,
    sides: &Sides<'_>,
    stopped: &mut [Stopped<'_>],
) -> Result<Vec<Finding>, GateError> {
    let mut stale = Vec::new();
    if generating_rules(rules.policy).next().is_none() {
        return Ok(stale);
    }
    let head = &sides.head;
    let (storing, is_checked_out) = (head.storing()?, head.is_checked_out()?);
    let protected: Vec<_> = stopped.iter().map(|item| item.change).collect();
    for recipe in &recipes(rules.policy, &[])? {
        let (command, output) = (recipe.command, recipe.output());
        let reproducer = Reproducer {
            rules,
            request,
            recipe,
            installed: if is_checked_out {
                dependencies::installed(head.repo(), &output)?
            } else {
                Vec::new()
            },
        };
        let pending = (stopped.iter_mut()).filter(|item| pending_generator(item) == Some(command));
        let mut own: Vec<_> = pending
            .map(|item| (item.change, &mut item.finding))
            .collect();
        let made = match reproducer.run(head, &in_output(&output, &protected))? {
            Ok(made) => made,
            Err(why) => {
                let mut standing_in = if own.is_empty() {
                    first_of(rules, head, &output)?
                } else {
                    None
                };
                let findings = own
                    .into_iter()
                    .map(|(_, finding)| finding)
                    .chain(&mut standing_in);
                let mut why = Some(why);
                for finding in findings {
                    finding.diff = why.take();
                    finding.remedy = format!("make `{command}` work in a clean checkout");
                }
                stale.extend(standing_in);
                continue;
            }
        };
        let comparison = Comparison {
            head,
            storing: &storing,
            made: &made,
        };
        for (change, finding) in &mut own {
            finding.diff = comparison.difference(change.path(), change.file.new)?;
            if finding.diff.is_none() {
                finding.passed_by = Some(PassReason::Regenerated);
            }
        }
        let mut missed = comparison.left_behind(rules, &output, &protected)?;
        // Only a second run shows whether it was this change that made them stale.
        if !missed.is_empty()
            && let Ok(before) = reproducer.run(&sides.fork, &[])?
        {
            for (path, finding) in &mut missed {
                if before.files.get::<Path>(path) == made.files.get::<Path>(path) {
                    finding.passed_by = Some(PassReason::StaleBefore);
                    finding.diff = None;
                }
            }
        }
        let findings = own.into_iter().map(|(_, finding)| finding);
        let mut remarks = made.remarks.as_str();
        for finding in findings.chain(missed.iter_mut().map(|(_, finding)| finding)) {
            if let Some(diff) = &mut finding.diff {
                diff.push_str(std::mem::take(&mut remarks));
                finding.remedy = format!(
                    "`{command}` makes something else; run `interlock generate` and commit that"
                );
            }
        }
        stale.extend(missed.into_iter().map(|(_, finding)| finding));
    }
    Ok(stale)
}

/// The findings that stand for another job's failure to reproduce the generated files. That job does not
/// say which were stale, so each generator has one, unless a changed file already stands for the failure.
pub(super) fn unreproduced(
    rules: &PathRules<'_>,
    head: &Revision<'_>,
    stopped: &[Stopped<'_>],
) -> Result<Vec<Finding>, GateError> {
    let mut findings = Vec::new();
    if generating_rules(rules.policy).next().is_none()
        || stopped.iter().any(|item| pending_generator(item).is_some())
    {
        return Ok(findings);
    }
    for recipe in recipes(rules.policy, &[])? {
        findings.extend(first_of(rules, head, &recipe.output())?);
    }
    for finding in &mut findings {
        finding.remedy =
            "mend what the job that regenerates reports, about this file or another".into();
    }
    Ok(findings)
}

/// A finding about the first committed file of an output that the actor may not write.
fn first_of(
    rules: &PathRules<'_>,
    head: &Revision<'_>,
    output: &Output<'_>,
) -> Result<Option<Finding>, GateError> {
    for (path, file) in head.files()? {
        if output.contains(&path)
            && let Some(finding) = as_stale(rules, &path, Some(file))?
        {
            return Ok(Some(finding));
        }
    }
    Ok(None)
}

/// The finding about a generated file that should have changed, unless the actor may write it as it likes.
fn as_stale(
    rules: &PathRules<'_>,
    path: &RepoPath,
    committed: Option<TreeFile>,
) -> Result<Option<Finding>, GateError> {
    let change = Change::missed(path.clone(), committed);
    let finding = rules.stop(&change)?.map(|item| item.finding);
    Ok(finding.filter(|finding| !finding.passes()))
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

/// What a generator made, beside what the head holds.
struct Comparison<'a> {
    head: &'a Revision<'a>,
    storing: &'a Storing,
    made: &'a Reproduction,
}

impl Comparison<'_> {
    /// How the committed file differs from what `git add` would make of the generated one.
    fn difference(
        &self,
        path: &RepoPath,
        committed: Option<TreeFile>,
    ) -> Result<Option<String>, GateError> {
        let generated = self.made.files.get::<Path>(path);
        let committed_bytes = match committed {
            Some(file) if file.mode != FileMode::Submodule => Some(self.head.repo().blob(file.id)?),
            _ => None,
        };
        let generated_bytes = match generated {
            Some(found)
                if committed_bytes
                    .as_ref()
                    .is_some_and(|bytes| Hash::of(bytes) == found.hash) =>
            {
                committed_bytes.clone()
            }
            Some(found) if !found.is_symlink => {
                Some(self.storing.stored(path, &self.made.read(path)?)?)
            }
            _ => None,
        };
        let is_same = match (generated, committed) {
            (None, None) => true,
            (Some(found), Some(file)) => {
                !found.is_symlink
                    && file.mode.is_regular()
                    && found.is_executable == (file.mode == FileMode::Executable)
                    && generated_bytes == committed_bytes
            }
            _ => false,
        };
        Ok((!is_same).then(|| mismatch(generated_bytes.as_deref(), committed_bytes.as_deref())))
    }

    /// The files of an output that the change did not touch, and that the generator makes differently.
    fn left_behind(
        &self,
        rules: &PathRules<'_>,
        output: &Output<'_>,
        protected: &[&Change],
    ) -> Result<Vec<(RepoPath, Finding)>, GateError> {
        let mut files = BTreeMap::new();
        for path in self.made.files.keys().filter_map(RepoPath::new) {
            if !self.storing.ignores(&path)? {
                files.insert(path, None);
            }
        }
        for (path, file) in self.head.files()? {
            // The broker publishes no link, so one that is committed is no generator's.
            if !file.mode.is_regular() {
                files.remove(&path);
            } else if output.contains(&path) {
                files.insert(path, Some(file));
            }
        }
        for change in protected {
            files.remove(change.path());
        }
        let mut found = Vec::new();
        for (path, committed) in files {
            if let Some(diff) = self.difference(&path, committed)?
                && let Some(finding) = as_stale(rules, &path, committed)?
            {
                let diff = Some(diff);
                found.push((path, Finding { diff, ..finding }));
            }
        }
        Ok(found)
    }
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
