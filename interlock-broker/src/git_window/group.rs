//! The protected files that change together: those of one rule.

use std::path::Path;

use interlock_host::paths::{PathKind, RealPath, RepoPath};
use interlock_host::places::uri_under;
use interlock_ir::{Domain, Operation, Pattern, Requirement, Rule, View, uri};
use interlock_sandbox::{Action, FileKind, NameRules, SandboxError, Stop};

use crate::generate::{Output, generating_rules};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Group {
    /// What protects the files, as the record and the messages name it.
    pub name: String,
    pub kind: GroupKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum GroupKind {
    /// A generator can make them again.
    Generated,
    /// They may not be read.
    Hidden,
    Other,
}

impl Group {
    /// The group of a file in a work tree, unless it may be written and removed.
    pub(super) fn of(
        rules: &NameRules,
        root: &RealPath,
        path: &RepoPath,
    ) -> Result<Option<Self>, SandboxError> {
        let stop = rules.stop(&path.under(root), FileKind::File, Action::Remove)?;
        Ok(stop.and_then(|stop| Self::of_stop(&stop, root, path)))
    }

    pub(super) fn of_stop(stop: &Stop, root: &RealPath, path: &RepoPath) -> Option<Self> {
        let (name, kind) = match stop {
            Stop::Outside => return None,
            Stop::BuiltIn(top) => {
                let top = top.strip_prefix(root).unwrap_or(top);
                (
                    format!("Interlock's own rule for {top:?}"),
                    GroupKind::Other,
                )
            }
            Stop::Policy {
                policy,
                operation,
                rule,
                ..
            } => {
                let kind = match operation {
                    Operation::Read => GroupKind::Hidden,
                    _ if Output::of_all(policy).contains(path) => GroupKind::Generated,
                    _ => GroupKind::Other,
                };
                (
                    rule.as_deref().map_or("the default deny".into(), name_of),
                    kind,
                )
            }
        };
        Some(Self { name, kind })
    }

    /// The group that a file will be in once it is merged.
    pub(super) fn once_merged(rules: &NameRules, path: &RepoPath) -> Option<Self> {
        let uri = uri_under(uri::REPO, path, PathKind::File);
        let holds_it = |rule: &&Rule| {
            let mut patterns = rule.patterns_for(View::SandboxAndGate, Operation::Write);
            rule.requires.contains(&Requirement::NotMerged)
                && patterns.any(|pattern| pattern.matches(&uri))
                && !rule.excepts(Domain::Path, &uri)
        };
        let policies = rules.policies();
        let rule = policies
            .iter()
            .flat_map(|policy| policy.rules())
            .find(holds_it)?;
        Some(Self {
            name: name_of(&rule.id),
            kind: GroupKind::Other,
        })
    }

    pub(super) fn remedy(&self) -> &'static str {
        match self.kind {
            GroupKind::Generated => "To change it, change its sources and run `interlock generate`",
            _ => "Ask the user to run this command outside the run",
        }
    }
}

fn name_of(rule: &str) -> String {
    format!("rule {rule:?}")
}

/// The generated files and the exceptions among them, as git's patterns.
pub(super) fn generated_patterns(rules: &NameRules) -> (Vec<String>, Vec<String>) {
    let (mut generated, mut exceptions) = (Vec::new(), Vec::new());
    for policy in rules.policies() {
        for (rule, _) in generating_rules(&policy) {
            generated.extend(
                rule.patterns_for(View::Full, Operation::Publish)
                    .filter_map(as_git_pattern),
            );
            exceptions.extend(rule.exception_patterns().filter_map(as_git_pattern));
        }
    }
    (generated, exceptions)
}

fn as_git_pattern(pattern: &Pattern) -> Option<String> {
    if pattern.root() != Some(uri::REPO) {
        return None;
    }
    let mut text = String::new();
    for character in pattern.body().chars() {
        if matches!(character, '*' | '?' | '[' | '\\') {
            text.push('\\');
        }
        text.push(character);
    }
    if !pattern.is_exact() {
        let written = pattern.to_string();
        let tail = written
            .strip_prefix(uri::REPO)?
            .strip_prefix(pattern.body())?;
        text.push_str(tail);
    }
    Path::new(&text).is_relative().then_some(text)
}
