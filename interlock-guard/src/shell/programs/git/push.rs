//! Which remote branches a push reaches, and how.

use interlock_ir::{Hazard, Operation, uri};

use super::Git;
use crate::lower::{Certainty, Object};
use crate::shell::Shell;
use crate::shell::arguments::lists;
use crate::shell::markers::{UNKNOWN, is_marker};

/// The branches that the default pack names itself.
pub(super) const USUAL_DEFAULTS: &str = "main master";

/// What the refspecs of one push have in common.
struct Push<'g> {
    git: &'g Git<'g>,
    current: Option<String>,
    /// Where the current branch goes, if not to its own name.
    upstream: Option<String>,
    /// The remote's default branch.
    default: Option<String>,
}

pub(super) fn follow(shell: &mut Shell<'_, '_>, git: &Git<'_>) {
    let arguments = &git.arguments;
    if arguments.has("-n --dry-run") {
        return;
    }
    let current = git.branch(shell);
    let of_branch = |key: &str| git.setting(shell, &format!("branch.{}.{key}", current.as_ref()?));
    let named = arguments
        .operands
        .first()
        .or(arguments.value("--repo"))
        .map(|remote| remote.text.clone());
    let remote = named
        .or_else(|| of_branch("pushRemote"))
        .or_else(|| git.setting(shell, "remote.pushDefault"))
        .or_else(|| of_branch("remote"))
        .unwrap_or("origin".into());
    let mode = git.setting(shell, "push.default").unwrap_or_default();
    let upstream = of_branch("merge").filter(|_| lists("upstream tracking", &mode));
    let default = git
        .repo(shell)
        .and_then(|repo| repo.default_branch(&remote));

    let mut refspecs: Vec<String> = arguments
        .operands_from(1)
        .iter()
        .map(|word| word.text.clone())
        .collect();
    if arguments.has("--all --branches --mirror") || refspecs.is_empty() && mode == "matching" {
        refspecs = vec!["*".into()];
    } else if refspecs.is_empty() && !arguments.has("--tags") {
        refspecs.push(
            git.setting(shell, &format!("remote.{remote}.push"))
                .unwrap_or("HEAD".into()),
        );
    } else if refspecs.first().is_some_and(|word| word == "tag") {
        refspecs.drain(..refspecs.len().min(2));
    }
    if remote.contains(':') {
        shell.effects.connect(&remote);
    }
    let push = Push {
        git,
        current,
        upstream,
        default,
    };
    refspecs
        .iter()
        .for_each(|refspec| push.refspec(shell, refspec));
}

impl Push<'_> {
    fn refspec(&self, shell: &mut Shell<'_, '_>, refspec: &str) {
        let (git, unknown) = (self.git, UNKNOWN.to_string());
        let is_unleased = git.arguments.has("-f --force --mirror") || refspec.starts_with('+');
        if is_unleased {
            shell.effects.hazard(Hazard::UnleasedForcePush);
        }
        let refspec = refspec.trim_start_matches('+');
        let (source, target) = refspec
            .split_once(':')
            .map_or((refspec, None), |(from, to)| (from, Some(to)));
        let is_current = lists("HEAD @", source) || Some(source) == self.current.as_deref();
        let target = match target {
            Some("") => "*",
            Some(target) => target,
            None if is_current => self
                .upstream
                .as_deref()
                .or(self.current.as_deref())
                .unwrap_or(&unknown),
            None => source,
        };
        let name = target
            .trim_start_matches("refs/")
            .trim_start_matches("heads/");
        if name.starts_with(is_marker) {
            // Outside a repository git pushes nothing.
            if git.root.is_some() || shell.scope.cwd.is_none() || !is_current {
                shell.effects.hazard(Hazard::UnresolvedTarget);
            }
            return;
        }
        let is_tag = || {
            git.repo(shell).is_some_and(|repo| {
                repo.library()
                    .find_reference(&format!("refs/tags/{target}"))
                    .is_ok()
            })
        };
        if target.starts_with("refs/tags/")
            || target == source && !lists(USUAL_DEFAULTS, target) && is_tag()
        {
            return;
        }
        let deletes = source.is_empty() && name != "*" || git.arguments.has("-d --delete --prune");
        let overwrites = is_unleased || deletes || git.arguments.has("--force-with-lease");
        let branches = if name.contains('*') {
            matching_branches(shell, git, name)
        } else {
            vec![name.replace(is_marker, "_")]
        };
        branches
            .iter()
            .for_each(|branch| self.reach(shell, branch, overwrites));
    }

    fn reach(&self, shell: &mut Shell<'_, '_>, branch: &str, overwrites: bool) {
        if self.default.as_deref() == Some(branch) && !lists(USUAL_DEFAULTS, branch) {
            shell.effects.hazard(Hazard::PushDefaultBranch);
        }
        let branch = Object::Uri(format!("{}{branch}", uri::BRANCH));
        if overwrites {
            shell
                .effects
                .add(Operation::ForcePush, branch.clone(), Certainty::Sure);
        }
        shell.effects.add(Operation::Push, branch, Certainty::Sure);
    }
}

/// The local branches that a refspec's glob takes in. A repository that cannot be read may have the usual ones.
fn matching_branches(shell: &Shell<'_, '_>, git: &Git<'_>, glob: &str) -> Vec<String> {
    let local = git.repo(shell).and_then(|repo| {
        let branches = repo
            .library()
            .branches(Some(git2::BranchType::Local))
            .ok()?;
        Some(
            branches
                .flatten()
                .filter_map(|(branch, _)| {
                    Some(String::from_utf8_lossy(branch.name_bytes().ok()?).into_owned())
                })
                .collect(),
        )
    });
    let mut names: Vec<String> =
        local.unwrap_or_else(|| USUAL_DEFAULTS.split(' ').map(String::from).collect());
    names.retain(|name| glob::Pattern::new(glob).is_ok_and(|pattern| pattern.matches(name)));
    names
}
