//! Git across protected files, compared with git that is not confined.

mod crossing;
mod forging;
mod work_trees;

use serde_json::json;

use crate::scratch::{Done, Scratch, plain, restricting, rule};
use crate::support::confined::{POLICY, inside};
use crate::support::generating::add_generator;

/// Prints all that a refused command must leave as it was.
const STATE: &str = "git symbolic-ref -q HEAD; git rev-parse HEAD; git for-each-ref; git stash list; git ls-files -s
    git status --short; git worktree list; git rev-parse -q --verify MERGE_HEAD; ls -d .git/rebase-* .git/sequencer 2>/dev/null
    find . -name .git -prune -o -type f -exec cksum {} + -o -print | sort";

/// `main` has a generated client, a migration, two workflows and a key. `work` leaves them alone, and
/// `main` has since changed some of each. `../origin` has both.
fn project() -> Scratch {
    let scratch = Scratch::new();
    let mut policy = restricting(vec![
        plain(
            "keys",
            "deny filesystem.write,filesystem.delete glob repo://**/*.pem",
        ),
        plain(
            "workflows",
            "deny filesystem.write,filesystem.delete tree repo://ci/**",
        ),
        rule(
            "history",
            "allow filesystem.write,filesystem.delete tree repo://migrations/**",
            json!({"requires": [{"kind": "not_merged"}]}),
        ),
    ]);
    let command = "cp schema/* src/gen/";
    add_generator(&mut policy, "client", "tree", "src/gen/**", command);
    scratch.write(POLICY, policy);
    for name in [
        "schema/a",
        "schema/b",
        "src/gen/a",
        "src/gen/b",
        "lib",
        "migrations/1",
        "ci/build",
        "ci/test",
        "keys/ca.pem",
    ] {
        scratch.write(name, "one\n");
    }
    scratch.commit();
    let script = "set -e; git switch -qc work; echo mine > lib; git commit -qam mine; git switch -q main
        echo two | tee schema/a src/gen/a migrations/2 ci/build > other; chmod +x ci/build; ln -s build ci/link
        git add -A; git commit -qm two
        git clone -q --bare . ../origin; git remote add origin ../origin; git fetch -q; git remote set-head origin main
        git switch -q work";
    scratch.sh(script).ok();
    scratch
}

fn run(scratch: &Scratch, script: &str) -> Done {
    inside(scratch, &[], &format!("set -e; {script}"))
}

/// Runs a command inside that must fail and change nothing.
#[track_caller]
fn refused(scratch: &Scratch, script: &str) -> Done {
    let before = scratch.sh(STATE).out;
    let done = run(scratch, script).exits(1).complains("has been undone");
    assert_eq!(scratch.sh(STATE).out, before, "{script}");
    done
}

/// A script that commits other bytes under a protected name, and leaves the file as it is.
fn forge(path: &str) -> String {
    format!(
        "git update-index --add --cacheinfo 100644,$(echo forged | git hash-object -w --stdin),{path}; git commit -qm forged"
    )
}

/// A script that makes the branch `forged`, and goes back to `work`.
fn forge_branch(path: &str) -> String {
    format!(
        "git switch -qc forged; {}; git symbolic-ref HEAD refs/heads/work; git reset -q",
        forge(path)
    )
}
