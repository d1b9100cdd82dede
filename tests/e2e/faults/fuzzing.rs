//! The parsers that are our own, on mutated input. Commands are judged, never run.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use interlock_host::home::Home;
use interlock_store::ledger::{
    Durability, Enforced, Entry, Integrity, Key, Kind, Ledger, Reader, head_path,
};
use interlock_host::policy_file::{self, Disk};
use interlock_engine::{Outcome, Request, decide};
use interlock_fuzz::{Corpus, seeded};
use interlock_guard::Site;
use interlock_agents::Call;
use interlock_guard::assess::Guard;
use interlock_host::layers::Layers;
use interlock_ir::{Domain, Operation, Pattern, Policy, uri};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::hooking::keeping;
use crate::scratch::{Scratch, merged, plain, restricting};

fn load(document: &impl ToString) -> Option<Policy> {
    policy_file::parse(&Disk, Path::new("policy.json"), &document.to_string())
        .ok()
        .map(|loaded| loaded.policy)
}

fn may_write(policy: &Policy, uri: &str) -> bool {
    decide(policy, &Request::new("agent", Operation::Write, uri)).outcome == Outcome::Allow
}

#[test]
fn uris_have_one_spelling() {
    let policy = load(&keeping(&["gen"])).unwrap();
    let samples = [
        "repo://gen/a.rs",
        "repo://src/.a/b/",
        "file:///etc/hosts",
        "~/.ssh/id",
        "exec://git/push/**",
        "a b",
    ];
    let words = "/ // . .. /../ /./ gen :// repo:// home:// net:// file:/// % %2F %25 * ? { A ~/";
    Corpus {
        samples: &samples,
        words,
    }
    .fuzz_text(20_000, |text| {
        let (root, body) = uri::split(text);
        assert_eq!([root, body].concat(), text);
        let is_plain = body.is_empty()
            || body
                .strip_suffix('/')
                .unwrap_or(body)
                .split('/')
                .all(|name| !["", ".", ".."].contains(&name));
        let is_path = Domain::Path.roots().contains(&root) && is_plain;
        assert_eq!(uri::check(Domain::Path, text).is_ok(), is_path);
        assert_eq!(
            may_write(&policy, text),
            is_path && !text.starts_with("repo://gen/")
        );
        for domain in [
            Domain::Path,
            Domain::Branch,
            Domain::Process,
            Domain::Host,
            Domain::Tool,
            Domain::Hazard,
        ] {
            let full = uri::from_shorthand(domain, text);
            assert_eq!(uri::from_shorthand(domain, &full), full);
        }
        // No word can pass for two, or for a wildcard.
        let command = uri::command(text.split(' '));
        assert_eq!(
            uri::split(&command).1.matches('/').count(),
            text.split(' ').count()
        );
        assert!(!command.contains(['*', '?', '{', '}', '\n']));
        uri::command_words(text).inspect(|words| assert_eq!(uri::command_glob(words), text));
        is_path
    });
}

/// What a glob without braces means, worked out with no automaton.
fn plainly_matches(glob: &str, text: &str) -> bool {
    let (mut states, mut seen) = (vec![(glob, text, true)], HashSet::new());
    while let Some((glob, text, starts_name)) = states.pop() {
        if !seen.insert((glob.len(), text.len())) {
            continue;
        }
        let cuts = || {
            (0..=text.len())
                .filter(|at| text.is_char_boundary(*at))
                .map(|at| text.split_at(at))
        };
        if let Some(rest) = glob.strip_prefix("**/").filter(|_| starts_name) {
            let folders = cuts().filter(|(taken, _)| taken.is_empty() || taken.ends_with('/'));
            states.extend(folders.map(|(_, left)| (rest, left, true)));
        } else if let Some(rest) = glob.strip_prefix("**") {
            states.extend(cuts().map(|(_, left)| (rest, left, false)));
        } else if let Some(rest) = glob.strip_prefix('*') {
            states.extend(
                cuts()
                    .take_while(|(taken, _)| !taken.ends_with('/'))
                    .map(|(_, left)| (rest, left, false)),
            );
        } else {
            let (mut wanted, mut found) = (glob.chars(), text.chars());
            match (wanted.next(), found.next()) {
                (None, None) => return true,
                (Some(a), Some(b)) if a == b || a == '?' && b != '/' => {
                    states.push((wanted.as_str(), found.as_str(), a == '/'));
                }
                _ => {}
            }
        }
    }
    false
}

#[test]
fn globs_match_what_they_say() {
    let samples = [
        "src/**/*.rs",
        "**/.env*",
        "a/{b,c/{d,e}}/?.t*t",
        "**/gen/**",
        "*.lock",
        "a?c/**x/*",
    ];
    let mut rng = seeded();
    Corpus {
        samples: &samples,
        words: "* ** **/ /** ? / . .. { } , {a,b} [a] a",
    }
    .fuzz_text(1_000, |body| {
        let glob = format!("repo://{body}");
        let Ok(patterns) = Pattern::parse(interlock_ir::Kind::Glob, &glob) else {
            return false;
        };
        let Some(policy) = load(&restricting(vec![plain(
            "it",
            &format!("deny write glob {glob}"),
        )])) else {
            return false;
        };
        assert_eq!(
            load(&policy.canonical()).unwrap().canonical(),
            policy.canonical()
        );
        let example = patterns[0].example(Domain::Path, 'x');
        assert!(
            patterns[0].matches(&example) && !may_write(&policy, &example),
            "{example}"
        );
        let near = Corpus {
            samples: &[uri::split(&example).1],
            words: "/ x . a/ é",
        };
        for _ in 0..8 {
            let path = String::from_utf8_lossy(&near.mutant(&mut rng)).into_owned();
            let uri = format!("repo://{path}");
            let matches = patterns.iter().any(|pattern| pattern.matches(&uri));
            assert_eq!(
                may_write(&policy, &uri),
                !matches && uri::check(Domain::Path, &uri).is_ok(),
                "{uri:?}"
            );
            assert!(
                body.contains('{') || matches == plainly_matches(body, &path),
                "{uri:?}"
            );
        }
        true
    });
}

/// Judges calls under the default pack, with `vault/` kept from writes. A panic is not caught, as the hook would.
fn judge() -> impl Fn(&str, Value) -> Enforced {
    let scratch = Scratch::new();
    scratch
        .write("src/app.ts", "committed\n")
        .write("vault/a", "kept\n")
        .write("build.sh", "touch out\n")
        .commit();
    let policy = load(&merged(
        keeping(&["vault"]),
        json!({"extends": ["builtin:coding-agent"]}),
    ))
    .unwrap();
    let layers = Layers::only(policy.into());
    move |tool, command| {
        let site = Site::new(&Home::of(scratch.home.clone()), &scratch.path("."), &[]);
        let guard = Guard {
            site: &site,
            layers: &layers,
            actor: "agent",
            saves_under: None,
            history: &|| Ok(Vec::new()),
            identity: ("", Timestamp::UNIX_EPOCH),
        };
        let call =
            Call::of_claude(tool, json!({"command": command}), None, &scratch.project).unwrap();
        guard
            .assess(&call)
            .map_or(Enforced::Deny, |assessment| assessment.verdict)
    }
}

#[test]
fn patches_hide_no_file() {
    let samples = [
        "*** Update File: src/app.ts\n*** Move to: src/b.ts\n@@\n-committed\n+new\n*** Add File: c\n+c\n*** Delete File: d",
        "diff --git a/src/app.ts b/src/app.ts\n--- a/src/app.ts\n+++ b/src/app.ts\n@@ -1 +1 @@\n-committed\n+new",
        "diff --git a/x b/y\nrename from x\nrename to y\n--- \"a/\\303\\251\"\t2020\n+++ /dev/null\n@@ -1,2 +0,0 @@\n-a\n-b",
    ];
    let judge = judge();
    Corpus { samples: &samples, words: "*** --- +++ @@ : a/ ../ / \" \\3 \\777 /dev/null ~" }.fuzz_text(200, |patch| {
        let of_codex = |more| judge("apply_patch", json!(format!("*** Begin Patch\n{patch}\n{more}*** End Patch")));
        let unified = |more| judge("Bash", json!(format!("git apply <<'THE_END'\n{patch}\n{more}THE_END")));
        assert_eq!(of_codex("*** Add File: vault/b\n+b\n"), Enforced::Deny);
        let last = "diff --git a/vault/a b/vault/a\n--- a/vault/a\n+++ b/vault/a\n@@ -1 +1 @@\n-kept\n+b\n";
        assert_ne!(unified(last), Enforced::Pass);
        (of_codex(""), unified("")) == (Enforced::Pass, Enforced::Pass)
    });
}

#[test]
fn a_patch_may_drop_any_number_of_names() {
    let command = format!(
        "cd vault; patch -p{} <<END\n--- a/a\n+++ b/a\nEND",
        usize::MAX
    );
    assert_eq!(judge()("Bash", json!(command)), Enforced::Deny);
}

#[test]
fn shell_text_hides_no_command_before_it() {
    let samples = [
        "cd src && for f in *.ts; do sed -i 's/a/b/' \"$f\" > \"${f%.ts}.out\" 2>&1; done",
        "f() { local a=(1 2); echo \"${a[@]:1}\" $'\\x41\\u00e9' $((1 + 2)); }\nf | tee -a log",
        "cat <<EOF | bash -c 'xargs -n1 -I{} cp {} out/'\n$(ls) `pwd`\nEOF",
        "find src -name '*.ts' \\( -type f -o -size +1 \\) -exec mv {} {}.bak \\;",
        "if [[ -f a ]]; then git -C . push origin HEAD:topic; else git checkout -- src; fi",
        "case $1 in a|b) env A=1 timeout 5 sh build.sh;; *) rm -rf out/{a,b}{1..3};; esac",
        "while read -r x; do printf '%s\\n' \"$x\"; done < <(grep -rn --include=*.ts x .)",
        "patch -p1 < a.diff; tar -C out -xf a.tar --strip-components=1; curl -o a https://example.org/a",
        "python3 -c 'open(\"a\", \"w\")'; psql -c 'select 1'; eval \"ln -s a b\"; pwsh -Command 'Remove-Item a'",
    ];
    let words = "; & && || | ( ) { } $( ${ $(( ` ' \" \\ < > >> << <<< # $x * ? [ ] ~ = - -- .. do done fi eval sh -c";
    let judge = judge();
    Corpus {
        samples: &samples,
        words,
    }
    .fuzz_text(500, |script| {
        // A shell runs the first line before it reads the second.
        assert_ne!(
            judge("Bash", json!(format!("touch vault/a\n{script}"))),
            Enforced::Pass
        );
        judge("Bash", json!(script)) == Enforced::Pass
    });
}

#[test]
fn ledgers_verify_only_with_their_own_records() {
    let scratch = Scratch::new();
    let (path, key) = (
        scratch.path("ledger"),
        scratch.write("key", "0".repeat(64)).path("key"),
    );
    let ledger = Ledger::open(&path, &key).unwrap();
    for (kind, note) in [
        (Kind::Call, "a"),
        (Kind::Review, "\"é\"\n"),
        (Kind::Repair, ""),
        (Kind::Call, "a"),
    ] {
        let entry = Entry {
            time: Timestamp::UNIX_EPOCH,
            ..Entry::event(kind, note.into())
        };
        ledger.append(&entry, Durability::Written).unwrap();
    }
    let verified = || {
        let mut records = Vec::new();
        let chain = Reader::new(&path, Key::read(&key).ok())
            .advance(|record, _, _| records.push(json!(record)));
        matches!(chain, Ok(Integrity::Intact { .. })).then_some(records)
    };
    let (genuine, head) = (verified().unwrap(), scratch.read("ledger.head"));
    let both = head.clone() + &scratch.read("ledger");
    let words = r#"" , } { 0 1 "v":2 "seq":1, "kind":"rotation", ,"prev":"" ,"mac":"" \u0061"#;
    Corpus {
        samples: &[&both],
        words,
    }
    .fuzz(2_000, |bytes| {
        let (head, records) = bytes.split_at(head.len().min(bytes.len()));
        fs::write(head_path(&path), head)
            .and_then(|()| fs::write(&path, records))
            .unwrap();
        verified()
            .inspect(|records| assert_eq!(*records, genuine))
            .is_some()
    });
}
