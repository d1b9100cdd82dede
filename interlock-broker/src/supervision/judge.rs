//! The verdict on one change, or on the start of one program.

use std::sync::Arc;
use std::time::{Duration, Instant};

use interlock_host::paths::AbsPath;
use interlock_sandbox::{Action, Change, FileKind, Judge, Launch, ProcessId, Verdict};

use super::files::{Finding, Name};
use super::git::{GitCall, Rename, read_candidate};
use super::obstacle::BUILT_IN;
use super::shared::{Rules, Supervision};

/// The policies' files are looked at no more often than this, and only when a call is waiting.
const POLICY_CHECK_INTERVAL: Duration = Duration::from_millis(1);

/// Judges for every job of one session.
pub(crate) struct RunJudge {
    supervision: Arc<Supervision>,
    rules: Arc<Rules>,
    checked_at: Instant,
    rename: Rename,
}

impl RunJudge {
    pub(crate) fn new(supervision: Arc<Supervision>) -> Self {
        Self {
            rules: supervision.rules(),
            supervision,
            checked_at: Instant::now(),
            rename: Rename::default(),
        }
    }

    /// The error is what the caller is told.
    fn judge(&mut self, change: &Change<'_>) -> Result<Verdict, String> {
        let (supervision, rules) = (&*self.supervision, &*self.rules);
        let name = Name::from(change);
        let is_approved = match rules.files.find(supervision, rules, &name) {
            Finding::Nothing => false,
            Finding::Outside => return Ok(Verdict::Leave),
            Finding::Obstacle(obstacle) => {
                supervision.settle(rules, &obstacle, change.process)?;
                rules.files.note_allowed(&name);
                true
            }
        };
        let mut git = GitCall {
            supervision,
            rules,
            name: &name,
            process: change.process,
            rename: &mut self.rename,
        };
        match (git.judge()?, change.action) {
            // A descriptor of the source would lead to the name after the approval has ended.
            (
                Verdict::Allow,
                Action::MoveIn {
                    source,
                    is_in_folder: false,
                },
            ) if is_approved && change.kind == FileKind::File => {
                read_candidate(source).map(Verdict::Copy).map_err(|error| {
                    let text = format!(
                        "The sandbox could not {}: {error}. Write the file in place.",
                        name.effect(supervision)
                    );
                    supervision.refuse(rules, &name.obstacle(supervision, Some(BUILT_IN), text))
                })
            }
            (verdict, _) => Ok(verdict),
        }
    }
}

impl Judge for RunJudge {
    fn before_call(&mut self, _: ProcessId) {
        self.rename.clear();
        let now = Instant::now();
        if now >= self.checked_at + POLICY_CHECK_INTERVAL {
            self.checked_at = now;
            self.rules = self.supervision.rules();
        }
    }

    fn change(&mut self, change: &Change<'_>) -> Verdict {
        self.judge(change).unwrap_or_else(Verdict::Refuse)
    }

    /// A file under an ask counts as writable, or a program that looks first would never file the review.
    fn may_write(&mut self, path: &AbsPath, kind: FileKind) -> bool {
        let names = &self.supervision.names;
        names.may_write(path, kind)
            || matches!(names.stop(path, kind, Action::Write), Ok(Some(stop)) if stop.is_ask())
    }

    fn launch(&mut self, launch: &Launch<'_>) -> Result<(), String> {
        let (supervision, rules) = (&*self.supervision, &*self.rules);
        for obstacle in rules.commands.find(supervision, rules, launch) {
            supervision.settle(rules, &obstacle, launch.process)?;
        }
        Ok(())
    }
}
