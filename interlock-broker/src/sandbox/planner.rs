//! From policies and a directory listing to a plan, or to a refusal. It touches nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use interlock_ir::{Effect, Operation, Operations, Pattern, Policy, Requirement, Rule, View, uri};

use super::access::{Cause, Judge, NEW_FILE, Wish};
use super::{Access, FileKind, Listing, Mount, Plan, Setting, hard_links};
use crate::project::uri_body;
use crate::{Error, Result};

/// bubblewrap takes 9,000 arguments, and a mount needs three.
const MOST_MOUNTS: usize = 2_500;

/// The mounts that hold these policies for the setting's actor.
pub fn plan(policies: &[&Policy], setting: &Setting, listing: &dyn Listing) -> Result<Plan> {
    let options = &setting.options;
    let plan = Plan {
        root: options.root.clone(),
        private: setting.private.clone(),
        policy_files: options.policy_files.clone(),
        has_network: !options.no_network,
        ..Plan::default()
    };
    let judge = Judge { policies, setting, listing };
    let mut planner =
        Planner { judge, plan, candidates: BTreeMap::new(), wishes: BTreeMap::new(), causes: BTreeMap::new() };
    planner.gather_candidates();
    planner.make_wishes()?;
    planner.seal()?;
    planner.mount()?;
    planner.pin();
    if planner.plan.mounts.len() > MOST_MOUNTS {
        let (count, help) = (planner.plan.mounts.len(), "protect whole folders as trees, or mark the rule `hook_only`");
        return Err(Error::Refused(format!("the policy needs {count} mounts, and {MOST_MOUNTS} is the most; {help}")));
    }
    hard_links::check(&planner.plan, &planner.causes, listing)?;
    Ok(planner.plan)
}

struct Planner<'a> {
    judge: Judge<'a>,
    plan: Plan,
    /// The paths at which access may differ from that of the folder above, each with whether it is meant as a folder.
    candidates: BTreeMap<PathBuf, bool>,
    wishes: BTreeMap<PathBuf, (Wish<'a>, bool)>,
    causes: BTreeMap<PathBuf, Cause<'a>>,
}

/// Whether a pattern in this rule can change what the kernel should permit.
fn concerns(rule: &Rule, actor: &str) -> bool {
    let is_actors =
        rule.actor == actor && !(rule.operations_in(View::SandboxAndGate) & Operations::FILESYSTEM).is_empty();
    !rule.monitor && (is_actors || rule.operations.contains(Operation::Publish))
}

impl<'a> Planner<'a> {
    fn kind(&self, path: &Path) -> Option<FileKind> {
        self.judge.listing.entry(path).map(|(kind, _)| kind)
    }

    fn gather_candidates(&mut self) {
        let Judge { policies, setting, .. } = self.judge;
        let given = [&setting.options.root].into_iter().chain(&setting.areas).chain(&setting.visible);
        self.candidates.extend(given.map(|path| (path.clone(), true)));
        self.candidates.extend(setting.guards.iter().map(|guard| (guard.path.clone(), guard.is_folder)));

        // Patterns that start in the same folder share one walk, which goes as deep as the deepest needs.
        let mut walks: BTreeMap<(PathBuf, String), (Vec<&Pattern>, usize)> = BTreeMap::new();
        for rule in
            policies.iter().flat_map(|policy| policy.rules()).filter(|rule| concerns(rule, &setting.options.actor))
        {
            for (resource, pattern) in
                rule.resources.iter().flat_map(|named| named.patterns.iter().map(move |pattern| (named, pattern)))
            {
                let root = pattern.root().unwrap_or(uri::REPO);
                let is_path = pattern.operations().contains(Operation::Write) && root != uri::TMP;
                for folder in setting.places.folders_of(root).into_iter().filter(|_| is_path) {
                    let start: PathBuf = folder.join(pattern.body()).components().collect();
                    *self.candidates.entry(start.clone()).or_default() |= !pattern.is_exact();
                    let is_plain =
                        pattern.is_exact() || pattern.is_tree() && !rule.requires.contains(&Requirement::NotMerged);
                    if !is_plain {
                        let is_deep = pattern.is_tree() || resource.uri.contains("**");
                        let (patterns, depth) = walks.entry((start, [root, pattern.body()].concat())).or_default();
                        *depth = if is_deep { usize::MAX } else { resource.uri.matches('/').count().max(*depth) };
                        patterns.push(pattern);
                    }
                }
            }
        }
        for ((start, uri), (patterns, depth)) in walks {
            self.walk(&start, &uri, &patterns, depth);
        }
    }

    /// Adds what the patterns match beneath a folder, and the children of a folder whose new files they would match.
    fn walk(&mut self, start: &Path, uri: &str, patterns: &[&Pattern], depth: usize) {
        let matches = |uri: &str| patterns.iter().any(|pattern| pattern.matches(uri));
        let mut pending = vec![(start.to_owned(), uri.to_owned(), depth)];
        while let Some((folder, uri, depth)) = pending.pop() {
            let is_matched = matches(&format!("{uri}{NEW_FILE}"));
            if is_matched {
                self.candidates.insert(folder.clone(), true);
            }
            for (name, kind) in self.judge.listing.children(&folder) {
                let uri = format!("{uri}{}", name.to_string_lossy());
                if is_matched || matches(&uri) {
                    self.candidates.insert(folder.join(&name), kind == FileKind::Folder);
                }
                if kind == FileKind::Folder && depth > 0 && name != ".git" {
                    pending.push((folder.join(name), uri + "/", depth - 1));
                }
            }
        }
    }

    fn make_wishes(&mut self) -> Result<()> {
        for (path, is_meant_as_folder) in std::mem::take(&mut self.candidates) {
            let real = self.judge.listing.resolve(&path);
            let is_folder = self.kind(&real).map_or(is_meant_as_folder, |kind| kind == FileKind::Folder);
            let mut wish = self.judge.wish(&path, is_folder);
            // A folder where a rule means a file, or the reverse, could be removed to make room for that.
            let meant = (is_folder != is_meant_as_folder).then(|| self.judge.wish(&path, is_meant_as_folder));
            if let Some(meant) = meant.filter(|meant| meant.cause != Cause::Default && wish.access == Access::Writable)
            {
                wish = Wish { access: meant.access.min(Access::ReadOnly), is_published: false, ..meant };
            }
            if real == path {
                self.want(path, wish, is_folder);
            } else if matches!(wish.cause, Cause::Guard | Cause::Rule(_)) {
                self.protect_link(&path, wish, is_folder)?;
                let own = self.judge.wish(&real, is_folder);
                self.want(real, if own.access > wish.access { own } else { wish }, is_folder);
            } else if self.judge.setting.visible.contains(&path) {
                self.want(path, wish, is_folder);
            }
        }
        self.widen_published_globs()
    }

    fn want(&mut self, path: PathBuf, wish: Wish<'a>, is_folder: bool) {
        let known = self.wishes.entry(path).or_insert((wish, is_folder));
        if wish.access > known.0.access {
            known.0 = wish;
        }
    }

    /// A symlink cannot be mounted, so one in a writable folder could be pointed elsewhere.
    fn protect_link(&mut self, path: &Path, wish: Wish<'a>, is_folder: bool) -> Result<()> {
        let links = path.ancestors().filter(|above| self.kind(above) == Some(FileKind::Symlink));
        let links: Vec<_> =
            links.map(|link| (link.to_owned(), self.judge.listing.resolve(&link.with_file_name("")))).collect();
        for (link, folder) in
            links.into_iter().filter(|(_, folder)| self.judge.wish(folder, true).access == Access::Writable)
        {
            match wish.cause {
                Cause::Guard if folder != self.plan.root => self.plan.sealed.push(folder),
                _ if is_folder || wish.is_published => {
                    let (path, link) = (path.display(), link.display());
                    let help = "put the real folder or file in its place, or name the real path in the policy";
                    return Err(Error::Refused(format!(
                        "cannot protect {path}: the symlink {link} could be replaced; {help}"
                    )));
                }
                _ => self.plan.watched.push(link),
            }
        }
        Ok(())
    }

    /// The broker may publish a name that does not exist yet, and only a read-only folder covers those.
    fn widen_published_globs(&mut self) -> Result<()> {
        let rules = self
            .judge
            .policies
            .iter()
            .flat_map(|policy| policy.rules())
            .filter(|rule| rule.effect == Effect::Allow && !rule.monitor);
        for rule in rules {
            for pattern in rule
                .patterns_for(View::Full, Operation::Publish)
                .filter(|pattern| !pattern.is_exact() && !pattern.is_tree())
            {
                let example = pattern.example(interlock_ir::Domain::Path, 'x');
                let Some(example) = example.strip_prefix(uri::REPO) else { continue };
                let wish = self.judge.wish(&self.plan.root.join(example), false);
                if wish.is_published && pattern.body().is_empty() {
                    let help = "start the glob with a folder, or rely on the hook and the gate";
                    return Err(Error::Refused(format!(
                        "rule `{}` publishes files anywhere in the work tree; {help}",
                        rule.id
                    )));
                } else if wish.is_published {
                    let folder: PathBuf = self.plan.root.join(pattern.body()).components().collect();
                    let inside = self.wishes.iter_mut().filter(|(path, _)| path.starts_with(&folder));
                    inside.for_each(|(_, (inner, _))| inner.access = inner.access.max(Access::ReadOnly));
                    self.want(folder, Wish { access: Access::ReadOnly, ..wish }, true);
                }
            }
        }
        Ok(())
    }

    /// Makes the folder of each published file read-only, and gives its other entries back one by one.
    fn seal(&mut self) -> Result<()> {
        let mut folders: BTreeSet<_> = std::mem::take(&mut self.plan.sealed).into_iter().collect();
        for (path, (wish, _)) in self.wishes.iter().filter(|(_, (wish, is_folder))| wish.is_published && !is_folder) {
            let folder = path.parent().unwrap_or(path);
            let access =
                self.wishes.get(folder).map_or_else(|| self.judge.wish(folder, true).access, |(wish, _)| wish.access);
            let name = uri_body(path.strip_prefix(&self.plan.root).unwrap_or(path));
            if wish.access == Access::Hidden && access != Access::Hidden {
                let help = "deny reading its whole folder, as a tree";
                return Err(Error::Refused(format!("cannot keep {name} unreadable across a publish; {help}")));
            } else if access == Access::Writable
                && folder == self.plan.root
                && !self.judge.setting.options.may_seal_root
            {
                let help =
                    "move it into a folder, or pass --seal-root, which stops adding, removing and renaming at the top";
                return Err(Error::Refused(format!(
                    "cannot protect {name} across a publish at the top of the work tree; {help}"
                )));
            } else if access == Access::Writable {
                folders.insert(folder.into());
            }
        }
        for folder in &folders {
            for (name, kind) in
                self.judge.listing.children(folder).into_iter().filter(|(_, kind)| *kind != FileKind::Symlink)
            {
                let (path, is_folder) = (folder.join(name), kind == FileKind::Folder);
                let wish = self.judge.wish(&path, is_folder);
                self.want(path, wish, is_folder);
            }
            self.want(
                folder.clone(),
                Wish { access: Access::ReadOnly, cause: Cause::Guard, is_published: false },
                true,
            );
        }
        self.plan.sealed = folders.into_iter().collect();
        Ok(())
    }

    fn mount(&mut self) -> Result<()> {
        for (path, (Wish { access, cause, .. }, is_folder)) in std::mem::take(&mut self.wishes) {
            let inherited = self.plan.access(&path);
            let is_out_of_sight = inherited == Access::Hidden && self.plan.mounted(&path).is_none();
            let is_needed = self.judge.area(&path).is_some() || self.judge.setting.visible.contains(&path);
            if is_out_of_sight && !is_needed {
                continue;
            }
            if access != Access::Writable && matches!(cause, Cause::Guard | Cause::Rule(_) | Cause::Default) {
                self.causes.insert(path.clone(), cause);
            }
            if access == inherited {
                continue;
            }
            if self.kind(&path).is_none() {
                let text =
                    self.judge.setting.guards.iter().find(|guard| guard.path == path).and_then(|guard| guard.stand_in);
                let needs_stand_in =
                    (is_folder || text.is_some()) && self.judge.area(&path).is_some() && inherited != Access::Hidden;
                let obstacle = path.ancestors().find(|above| self.kind(above) == Some(FileKind::File));
                if let Some(file) = obstacle.filter(|file| needs_stand_in && self.plan.access(file) == Access::Writable)
                {
                    let (path, file) = (path.display(), file.display());
                    return Err(Error::Refused(format!(
                        "cannot protect {path}: the file {file} is in the way; move that file"
                    )));
                } else if needs_stand_in && obstacle.is_none() {
                    self.plan.stand_ins.push((path.clone(), text));
                } else {
                    // What the actor makes itself is no secret from it.
                    self.plan
                        .watched
                        .extend((access == Access::Hidden && inherited == Access::ReadOnly).then_some(path));
                    continue;
                }
            }
            let is_guard = access > inherited;
            self.plan.mounts.insert(path, Mount { access, is_folder, is_guard });
        }
        Ok(())
    }

    /// A folder that is no mount could be renamed, and its protected content made again under the old name.
    fn pin(&mut self) {
        let guards =
            self.plan.mounts.iter().filter(|(_, mount)| mount.is_guard).map(|(path, _)| path).chain(&self.plan.watched);
        let above: BTreeSet<_> = guards.flat_map(|path| path.ancestors().skip(1)).map(Path::to_owned).collect();
        for folder in above {
            if self.plan.mounted(&folder) == Some(Access::Writable) {
                self.plan.mounts.insert(folder, Mount { access: Access::Writable, is_folder: true, is_guard: true });
            }
        }
    }
}
