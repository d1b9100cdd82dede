//! The parsers that are our own, on mutated input. Commands are judged, never run.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use interlock_agents::{Agent, Call};
use interlock_engine::{Outcome, Request, decide};
use interlock_fuzz::{Corpus, seeded};
use interlock_guard::{Assessment, Guard, Session, Site, Verdict};
use interlock_host::home::Home;
use interlock_host::in_force::InForce;
use interlock_host::paths::RealPath;
use interlock_host::places::Location;
use interlock_host::policy_file::{self, Disk};
use interlock_host::settings::LedgerFiles;
use interlock_ir::{Domain, Operation, Pattern, Policy, uri};
use interlock_store::ledger::{
    Durability, Enforced, Entry, Event, Integrity, Key, Ledger, Reader, head_path,
};
use jiff::Timestamp;
use serde_json::json;

use crate::scratch::{Scratch, merged, plain, restricting};
use crate::support::hooking::keeping;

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
        if let Some(words) = uri::command_words(text) {
            assert_eq!(uri::command_glob(&words), text);
        }
        is_path
    });
}

/// What a glob without braces means, worked out with no automaton.
fn plainly_matches(glob: &str, text: &str) -> bool {
    let mut states = vec![(glob, text, true)];
    let mut seen = HashSet::new();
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
            let dirs = cuts().filter(|(taken, _)| taken.is_empty() || taken.ends_with('/'));
            states.extend(dirs.map(|(_, left)| (rest, left, true)));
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

/// Judges calls under the default pack, with `vault/` kept from writes.
///
/// Each call has the argument that its tool needs, so an error fails the test, as a panic does.
fn judge() -> impl Fn(&str, String) -> Assessment {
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
    let in_force = InForce::only(policy.into());
    let home = Home::at(&scratch.home).unwrap();
    move |tool, command| {
        let location = Location::new(&home, RealPath::resolve(&scratch.project), &[]);
        let site = Site::new(&home, location);
        let input = json!({"command": command});
        let call = Call::new(Agent::ClaudeCode, tool, input, &scratch.project);
        let guard = Guard::new(&site, &in_force);
        let assessment = guard.assess(&call, &Session::first_call()).unwrap();
        check_verdict_follows_from_effects(&assessment, &in_force.user().policy);
        assessment
    }
}

/// The engine, asked directly about each effect, must not be stricter than the guard was.
fn check_verdict_follows_from_effects(assessment: &Assessment, policy: &Policy) {
    for effect in &assessment.effects {
        let request = Request::new("agent", effect.operation, &effect.resource);
        let outcome = decide(policy, &request).outcome;
        assert!(outcome <= assessment.said, "{effect:?} in {assessment:?}");
    }
    let is_consistent = match assessment.said {
        Outcome::Allow => assessment.verdict == Verdict::Pass && assessment.violation.is_none(),
        Outcome::Require => assessment.violation.is_some(),
        Outcome::Deny | Outcome::Fault => assessment.verdict == Verdict::Deny,
    };
    assert!(is_consistent, "{assessment:?}");
}

fn has(assessment: &Assessment, operation: Operation, uri: &str) -> bool {
    let mut effects = assessment.effects.iter();
    effects.any(|effect| effect.operation == operation && effect.resource.as_str() == uri)
}

/// The write must be seen and denied, unless the guard stops the command for being unreadable.
#[track_caller]
fn check_write_is_seen(assessment: &Assessment, uri: &str) {
    if has(assessment, Operation::Write, uri) {
        assert_eq!(assessment.verdict, Verdict::Deny);
    } else {
        let gave_up = has(assessment, Operation::Risk, "hazard://unreadable-command");
        assert!(
            gave_up && assessment.verdict >= Verdict::Ask,
            "{assessment:?}"
        );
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
    let words = "*** --- +++ @@ : a/ ../ / \" \\3 \\777 /dev/null ~";
    let last = "diff --git a/vault/a b/vault/a\n--- a/vault/a\n+++ b/vault/a\n";
    Corpus {
        samples: &samples,
        words,
    }
    .fuzz_text(200, |patch| {
        let of_agent = |more| {
            let text = format!("*** Begin Patch\n{patch}\n{more}*** End Patch");
            judge("apply_patch", text)
        };
        let unified = |more| {
            let command = format!("git apply <<'THE_END'\n{patch}\n{more}THE_END");
            judge("Bash", command)
        };
        let adding = of_agent("*** Add File: vault/b\n+b\n");
        assert!(has(&adding, Operation::Write, "repo://vault/b"));
        assert_eq!(adding.verdict, Verdict::Deny);
        check_write_is_seen(&unified(last), "repo://vault/a");
        of_agent("").verdict == Verdict::Pass && unified("").verdict == Verdict::Pass
    });
}

#[test]
fn a_patch_may_drop_any_number_of_names() {
    let command = format!(
        "cd vault; patch -p{} <<END\n--- a/a\n+++ b/a\nEND",
        usize::MAX
    );
    let violation = judge()("Bash", command).violation.unwrap();
    assert_eq!(violation.rule.as_deref(), Some("vault"));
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
        let after_a_write = judge("Bash", format!("touch vault/a\n{script}"));
        check_write_is_seen(&after_a_write, "repo://vault/a");
        judge("Bash", script.into()).verdict == Verdict::Pass
    });
}

#[test]
fn ledgers_verify_only_with_their_own_records() {
    let scratch = Scratch::new();
    let path = scratch.path("ledger");
    let key = scratch.write("key", "0".repeat(64)).path("key");
    let files = LedgerFiles {
        records: path.clone(),
        key: key.clone(),
    };
    let ledger = Ledger::open(&files).unwrap();
    for event in [
        Event::unjudged("a", Enforced::Deny),
        Event::Resume {
            rule: "\"é\"\n".into(),
        },
        Event::Repair { torn_bytes: 1 },
        Event::unjudged("a", Enforced::Deny),
    ] {
        let entry = Entry {
            repo: None,
            time: Timestamp::UNIX_EPOCH,
            event,
        };
        ledger.append(&entry, Durability::Written).unwrap();
    }
    let verified = || {
        let mut records = Vec::new();
        let chain = Reader::new(&path, Key::read(&key).ok())
            .advance(|record| records.push(format!("{record:?}")));
        matches!(chain, Ok(Integrity::Intact { .. })).then_some(records)
    };
    let genuine = verified().unwrap();
    let head = scratch.read("ledger.head");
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
        let Some(records) = verified() else {
            return false;
        };
        assert_eq!(records, genuine);
        true
    });
}
