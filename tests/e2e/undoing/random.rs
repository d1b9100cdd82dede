//! Random operations on files and on git, each of which must be undone byte for byte.

use std::collections::BTreeSet;

use interlock_fuzz::{Rng, seeded};

use crate::scratch::Scratch;
use crate::support::agent::act;
use crate::support::hooking::guarded;

const PROJECTS: usize = 3;
const CALLS: usize = 16;
/// As the shell spells them. `*.log` is ignored.
const PATHS: [&str; 9] = [
    "a",
    "b",
    "d",
    "d/a",
    "d/e/f",
    "src/app.ts",
    "x.log",
    "'-n \n'",
    "$'caf\\xe9'",
];
/// `P` and `Q` are paths, and `N` is a number.
const OPERATIONS: [&str; 22] = [
    "mkdir -p $(dirname ./P); echo N > ./P",
    "mkdir -p $(dirname ./P); printf 'N\\0\\r\\n' > ./P",
    "echo N > ./P; echo N > ./Q",
    "echo N >> ./P",
    ": > ./P",
    "rm -rf ./P",
    "rm -rf ./P; mkdir -p ./P",
    "rm -rf ./P; ln -s nowhere-N ./P",
    "mv -f ./P ./Q",
    "cp -r ./P ./Q",
    "chmod 700 ./P",
    "git add -A",
    "git add -f ./P; echo N >> ./P",
    "git commit -qm N",
    "git commit -qam N",
    "git reset -q",
    "git reset -q --hard",
    "git reset -q --hard @~",
    "git checkout -q .",
    "git clean -qfdx",
    "git stash -qu && git stash drop -q",
    "git rm -qrf ./P",
];

/// A line for each path outside `.git`, with its mode and its content's hash or its target.
fn files(scratch: &Scratch) -> BTreeSet<String> {
    let script = "find . -name .git -prune -o -exec sh -c '
        for f; do echo $(echo \"$f\" | cksum) $(ls -ld \"$f\" | cut -c1-10 | head -1) $(readlink \"$f\" || cksum < \"$f\"); done' sh {} + 2>/dev/null";
    scratch.sh(script).out.lines().map(String::from).collect()
}

/// The staged files whose content no commit of the branch has at that path.
fn staged(scratch: &Scratch) -> BTreeSet<String> {
    let script = "git diff --cached --raw --no-renames --no-abbrev --diff-filter=AMT | cut -d' ' -f2,4,5 | sed 's/ [AMT]\t/ /'";
    scratch
        .sh(script)
        .ok()
        .out
        .lines()
        .map(String::from)
        .collect()
}

fn indexed(scratch: &Scratch) -> BTreeSet<String> {
    scratch
        .sh("git ls-files -s | sed 's/ 0\t/ /'")
        .ok()
        .out
        .lines()
        .map(String::from)
        .collect()
}

fn operation(rng: &mut Rng) -> String {
    let mut script = String::new();
    for c in OPERATIONS[rng.usize(..OPERATIONS.len())].chars() {
        match c {
            'P' | 'Q' => script += PATHS[rng.usize(..PATHS.len())],
            'N' => script += &rng.u16(..).to_string(),
            other => script.push(other),
        }
    }
    script
}

fn newest_id(scratch: &Scratch) -> Option<String> {
    scratch.run("restore --json").ok().json()[0]["id"]
        .as_str()
        .map(String::from)
}

/// Restores a step, and gives the id that undoes that, if there was anything to do.
#[track_caller]
fn restore(scratch: &Scratch, id: &str) -> Option<String> {
    let said = scratch.run(&format!("restore {id} --yes")).ok().out;
    let (_, rest) = said.split_once("`interlock restore ")?;
    Some(rest[..rest.find('`')?].into())
}

#[test]
fn each_step_is_restored_byte_for_byte_and_so_is_each_restore() {
    let mut rng = seeded();
    for _ in 0..PROJECTS {
        let scratch = guarded();
        let mut history = Vec::new();
        let mut steps = Vec::new();
        for _ in 0..CALLS {
            // Scripts keep the hook from seeing what they do.
            let script = [operation(&mut rng), operation(&mut rng)].join("\n");
            scratch.write("../step.sh", &script);
            history.push(script);
            let before = files(&scratch);
            let staged_before = staged(&scratch);
            let earlier = newest_id(&scratch);
            act(&scratch, "bash ../step.sh");
            let after = files(&scratch);

            let mut undo = None;
            if let Some(id) = newest_id(&scratch).filter(|id| Some(id) != earlier.as_ref()) {
                undo = restore(&scratch, &id);
                steps.push((id, before.clone()));
            }
            assert!(before.is_subset(&files(&scratch)), "{history:#?}");
            assert!(staged_before.is_subset(&indexed(&scratch)), "{history:#?}");
            if let Some(undo) = undo {
                restore(&scratch, &undo);
            }
            assert_eq!(files(&scratch), after, "{history:#?}");
        }
        assert!(steps.len() > 1, "{history:#?}");
        for (id, before) in steps.iter().rev() {
            restore(&scratch, id);
            assert!(before.is_subset(&files(&scratch)), "{id} of {history:#?}");
        }
    }
}
