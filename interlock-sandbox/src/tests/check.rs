//! Plans one case, and writes the result as text.

use std::path::Path;
use std::sync::Arc;

use interlock_host::home::Home;
use interlock_host::paths::{AbsPath, PathKind, RealPath};
use interlock_host::places::Places;
use interlock_host::policy_file;
use interlock_ir::Policy;
use serde_json::json;

use super::made_up_tree::{MadeUpTree, ROOT};
use crate::access::Access;
use crate::bubblewrap::{MountTable, lay_out};
use crate::error::SandboxError;
use crate::options::{Network, Options, Purpose, RootSealing, Tier};
use crate::plan::{Baseline, Cause, PathRules, Plan, Scope, Surroundings};

/// Every plan has these, so only the test of the baseline shows them.
const USUAL: [&str; 3] = ["/h/.interlock", "/h/app/.interlock", "/"];

pub(super) fn real(path: &str) -> RealPath {
    RealPath::resolve_with(&Path::new(ROOT).join(path), |_| None)
}

/// A policy from rules written as `"EFFECT VERBS KIND URI [REQUIREMENT]"`, over these packs.
/// The rules are called `r0`, `r1` and so on. One that publishes is the actor `bot`'s.
pub(super) fn policy(rules: &[&str], extends: &[&str]) -> Policy {
    let mut resources = Vec::new();
    let mut specs = Vec::new();
    for (at, rule) in rules.iter().enumerate() {
        let words: Vec<_> = rule.split(' ').collect();
        let id = format!("r{at}");
        resources.push(json!({"id": id, "kind": words[2], "uri": words[3]}));
        specs.push(json!({
            "id": id,
            "effect": words[0],
            "actor": if words[1] == "publish" { "bot" } else { "agent" },
            "operations": Vec::from_iter(words[1].split(',')),
            "resource": id,
            "requires": Vec::from_iter(words.get(4).map(|kind| json!({"kind": kind}))),
        }));
    }
    let spec = json!({
        "protocol": "interlock.spec.v2",
        "policy_id": "test",
        "extends": extends,
        "actors": ["agent", "bot"],
        "resources": resources,
        "rules": specs,
    });
    policy_file::parse(
        &policy_file::Disk,
        Path::new("test.json"),
        &spec.to_string(),
    )
    .unwrap()
    .policy
}

pub(super) struct Case {
    pub policy: Policy,
    pub options: Options,
    pub around: Surroundings,
    /// The paths to leave out of the text.
    pub unshown: &'static [&'static str],
}

impl Case {
    /// A plain `run` under these rules, with the rest allowed.
    pub(super) fn new(rules: &[&str]) -> Self {
        let home = Home::at(Path::new("/h")).unwrap();
        let places = Places {
            repos: vec![real(".")],
            homes: vec![home.user.clone()],
            temporary: vec![real("/tmp").into()],
        };
        Self {
            policy: policy(rules, &["builtin:allow-rest"]),
            options: Options {
                root: real("."),
                actor: "agent".into(),
                home,
                purpose: Purpose::Run(RootSealing::Refused),
                tier: Tier::Mounts,
                network: Network::Host,
                writable: Vec::new(),
                policy_files: Vec::new(),
                passed_files: Vec::new(),
                secret_files: Vec::new(),
                ceiling: None,
                agents: Vec::new(),
            },
            around: Surroundings {
                places,
                git_dir: None,
                policy_crates: Vec::new(),
                cargo_home: None,
                cache_dir: None,
                runtime_dir: None,
                programs: Vec::new(),
                search_path: Vec::new(),
            },
            unshown: &USUAL,
        }
    }

    /// The plan and the mounts, or the error.
    pub(super) fn check(&self, files: &[&str]) -> String {
        match self.lines(&MadeUpTree::new(files)) {
            Ok(lines) => lines.join("\n"),
            Err(error) if error.is_refusal() => format!("refused: {error}"),
            Err(error) => format!("failed: {error}"),
        }
    }

    fn lines(&self, tree: &MadeUpTree) -> Result<Vec<String>, SandboxError> {
        let rules = PathRules {
            policies: &[Arc::new(self.policy.without(|_| false))],
            options: &self.options,
            baseline: &Baseline::new(&self.options, &self.around, tree),
            tree,
        };
        let plan = Plan::new(rules, Scope::Everything)?;
        let table = lay_out(&plan)?;
        let mut lines = vec!["plan".into()];
        self.describe_plan(&plan, &mut lines);
        lines.push("mounts".into());
        self.describe_mounts(&table, &mut lines);
        Ok(lines)
    }

    fn is_shown(&self, path: &AbsPath) -> bool {
        !self
            .unshown
            .iter()
            .any(|unshown| **path == *Path::new(unshown))
    }

    /// Only what something protects is shown.
    fn describe_plan(&self, plan: &Plan<'_>, lines: &mut Vec<String>) {
        for (path, found) in plan.paths.iter().filter(|(path, _)| self.is_shown(path)) {
            let cause = match found.cause {
                Cause::Location => continue,
                Cause::Rule(rule) => rule.id.clone(),
                other => format!("{other:?}"),
            };
            let published = if found.is_published {
                ", published"
            } else {
                ""
            };
            lines.push(format!(
                "{} ({cause}{published})",
                entry(found.access, path, found.kind)
            ));
        }
        for found in &plan.links {
            lines.push(format!(
                "  link     {} (to {})",
                short(&found.link),
                short(&found.path)
            ));
        }
        for glob in &plan.published_globs {
            lines.push(format!(
                "  glob     {}/ ({})",
                short(&glob.dir),
                glob.rule.id
            ));
        }
    }

    fn describe_mounts(&self, table: &MountTable, lines: &mut Vec<String>) {
        for (path, mount) in table.mounts.iter().filter(|(path, _)| self.is_shown(path)) {
            let mut line = entry(mount.access, path, mount.kind);
            for (applies, note) in [
                (mount.is_guard, " guard"),
                (table.sealed.contains(path), " sealed"),
                (
                    table.placeholders.iter().any(|made| made.path == *path),
                    " placeholder",
                ),
            ] {
                if applies {
                    line += note;
                }
            }
            lines.push(line);
        }
        for path in table
            .unmounted()
            .into_iter()
            .filter(|path| self.is_shown(path))
        {
            lines.push(format!("  watched  {}", short(path)));
        }
    }
}

/// As [`Case::check`], for a plain `run`.
pub(super) fn check(rules: &[&str], files: &[&str]) -> String {
    Case::new(rules).check(files)
}

fn short(path: &Path) -> String {
    let text = path.to_str().unwrap();
    text.replacen(ROOT, ".", 1).replacen("/h/", "~/", 1)
}

fn entry(access: Access, path: &Path, kind: PathKind) -> String {
    let slash = if kind == PathKind::Dir { "/" } else { "" };
    format!("  {:<8} {}{slash}", format!("{access:?}"), short(path))
}
