//! The verdict on one change.

use interlock_host::paths::AbsPath;
use interlock_sandbox::{Change, FileKind, Judge, NameRules, Verdict};

/// Judges for every job of one session.
pub(crate) struct RunJudge {
    rules: NameRules,
}

impl RunJudge {
    pub(crate) fn new(rules: NameRules) -> Self {
        Self { rules }
    }
}

impl Judge for RunJudge {
    fn change(&mut self, change: &Change<'_>) -> Verdict {
        self.rules.change(change)
    }

    fn may_write(&mut self, path: &AbsPath, kind: FileKind) -> bool {
        self.rules.may_write(path, kind)
    }
}
