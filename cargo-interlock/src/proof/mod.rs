//! The release proof: a frozen corpus, run through this program's own engine, broker and chain.
//!
//! A later version may add to the corpus. A changed hash or decision in it is a breaking change.

mod claim;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use interlock_broker::chain;
use interlock_broker::publish::envelope::Envelope;
use interlock_broker::publish::{Broker, PublishRequest, Upstream};
use interlock_engine::Outcome::{Allow, Deny};
use interlock_engine::{Request, vectors};
use interlock_host::files::{self, Lines};
use interlock_host::home::Home;
use interlock_host::paths::RealPath;
use interlock_host::policy_file::{self, Disk};
use interlock_host::settings::{Flags, Settings, SettingsFile};
use interlock_ir::text::counted;
use interlock_ir::{AGENT, Hash, Operation, Policy, canonical, packs};
use interlock_ops::serve::Service;
use serde_json::json;

pub(crate) use self::claim::{Claim, Status};

struct Frozen {
    spec: &'static str,
    ir: &'static str,
    vectors: &'static str,
}

macro_rules! frozen {
    ($name:literal) => {
        Frozen {
            spec: include_str!(concat!("corpus/", $name, ".spec.json")),
            ir: include_str!(concat!("corpus/", $name, ".ir.json")),
            vectors: include_str!(concat!("corpus/", $name, ".tests.jsonl")),
        }
    };
}

const FIRST: Frozen = frozen!("v1");
const POLICIES: [Frozen; 2] = [FIRST, frozen!("v2")];
const REQUESTS: &str = include_str!("corpus/v1.requests.jsonl");
const RECEIPTS: &str = include_str!("corpus/v1.receipts.jsonl");

pub(crate) fn run() -> Vec<Claim> {
    vec![
        Claim::new("Canonical IR is unchanged", canonical_ir()),
        Claim::new(
            "Decisions are unchanged",
            decisions(POLICIES.iter().map(|frozen| (frozen.ir, frozen.vectors))),
        ),
        Claim::new(
            "The built-in packs pass their tests",
            decisions(packs::ALL.iter().map(|pack| (pack.ir, pack.tests))),
        ),
        Claim::new(
            "The broker publishes exact bytes, on true evidence only",
            broker(),
        ),
        Claim::new("A changed chain of receipts is caught", receipts()),
        Claim::new("`serve --pitot` answers as the policy decides", pitot()),
    ]
}

fn policy(text: &str) -> Result<Policy> {
    Ok(policy_file::parse(&Disk, Path::new("corpus"), text)?.policy)
}

fn canonical_ir() -> Result<String> {
    let pairs = POLICIES
        .iter()
        .map(|frozen| (frozen.spec, frozen.ir))
        .chain(packs::ALL.iter().map(|pack| (pack.ir, pack.ir)));
    for (source, ir) in pairs.clone() {
        let policy = policy(source)?;
        ensure!(
            policy.canonical() == ir,
            "`{}` compiles to other bytes",
            policy.id()
        );
    }
    Ok(format!("{} frozen policies", pairs.count()))
}

fn decisions<'c>(suites: impl Iterator<Item = (&'c str, &'c str)>) -> Result<String> {
    let mut total = 0;
    for (ir, tests) in suites {
        let policy = policy(ir)?;
        let report = vectors::run(&policy, &files::parse_lines(Path::new("corpus"), tests)?);
        let failed = report.results.iter().find(|result| !result.passed);
        ensure!(
            report.passed,
            "`{}` fails: {}",
            policy.id(),
            failed.map_or("it has no test", |result| &result.name)
        );
        total += report.results.len();
    }
    Ok(counted(total, "vector"))
}

fn broker() -> Result<String> {
    const CONTENT: &[u8] = b"built\r\n\0\xff";
    type Spoil = fn(&mut PublishRequest, &mut Envelope);
    let spoiled: [(&str, Spoil); 8] = [
        ("the agent as publisher", |request, _| {
            request.actor = "agent".into()
        }),
        ("no envelope", |request, _| request.upstream.clear()),
        ("another target", |request, _| {
            request.target_path = "site/other.tar".into()
        }),
        ("a target that is not as expected", |request, _| {
            request.expected_target_hash = Hash::of(b"old").to_string()
        }),
        ("an envelope from another run", |_, envelope| {
            envelope.run_id = "earlier".into()
        }),
        ("an envelope for other bytes", |_, envelope| {
            envelope.artifact_sha256 = Hash::of(b"other")
        }),
        ("an envelope of another schema", |_, envelope| {
            envelope.schema = "lint.v1".into()
        }),
        ("a failed status", |_, envelope| {
            envelope.status = "failed".into()
        }),
    ];
    let policy = policy(FIRST.ir)?;
    let dir = tempfile::tempdir().context("cannot make a temporary folder")?;
    let root = dir.path();
    let staged_path = root.join("candidate");
    let envelope_path = root.join("envelope.json");
    fs::write(&staged_path, CONTENT)?;
    let attempt = |spoil: Spoil| -> Result<bool> {
        let mut request = PublishRequest {
            run_id: "proof".into(),
            actor: "deployer".into(),
            resource_uri: "repo://site/bundle.tar".into(),
            kind: "file".into(),
            staged_path: staged_path.clone(),
            target_path: "site/bundle.tar".into(),
            upstream: vec![Upstream {
                path: envelope_path.clone(),
            }],
            ..PublishRequest::default()
        };
        let mut envelope = Envelope {
            artifact_sha256: Hash::of(CONTENT),
            run_id: "proof".into(),
            schema: "smoke.v1".into(),
            status: "green".into(),
        };
        spoil(&mut request, &mut envelope);
        fs::write(&envelope_path, canonical::to_line(&envelope))?;
        let broker = Broker {
            policy: &policy,
            root,
            ledger: None,
            signer: None,
            reviews: None,
        };
        match broker.publish(&request) {
            Ok(result) => Ok(result.published_to.is_some()),
            Err(error) if error.is_refusal() => Ok(false),
            // Any other failure would not show that the broker saw what is wrong.
            Err(error) => Err(error.into()),
        }
    };
    for (what, spoil) in spoiled {
        ensure!(
            !attempt(spoil)? && !root.join("site").exists(),
            "it published with {what}"
        );
    }
    ensure!(
        attempt(|_, _| ())? && fs::read(root.join("site/bundle.tar"))? == CONTENT,
        "it did not publish a good candidate"
    );
    Ok(format!("1 publish, {} refusals", spoiled.len()))
}

fn receipts() -> Result<String> {
    let policy = policy(FIRST.ir)?;
    let requests = || Lines::new("corpus", REQUESTS.as_bytes());
    let mut written = Vec::new();
    let head = chain::simulate(&policy, requests(), "proof", |line| {
        written.extend_from_slice(line);
        Ok(())
    })?
    .head();
    ensure!(
        written == RECEIPTS.as_bytes(),
        "the frozen requests give other receipts"
    );

    let replay = |receipts: &str| {
        chain::replay(
            &policy,
            requests(),
            Lines::new("corpus", receipts.as_bytes()),
            head,
        )
    };
    replay(RECEIPTS)?;
    let lines: Vec<_> = RECEIPTS.lines().collect();
    let changed = [
        RECEIPTS.replacen("\"deny\"", "\"allow\"", 1),
        RECEIPTS.replacen("\"proof\"", "\"other\"", 1),
        lines[1..].join("\n"),
        lines[..lines.len() - 1].join("\n"),
        lines.iter().rev().copied().collect::<Vec<_>>().join("\n"),
    ];
    ensure!(
        changed.iter().all(|receipts| replay(receipts).is_err()),
        "a changed chain verified"
    );
    Ok(format!(
        "{}, {}",
        counted(lines.len(), "receipt"),
        counted(changed.len(), "change")
    ))
}

fn pitot() -> Result<String> {
    let dir = tempfile::tempdir().context("cannot make a temporary folder")?;
    let home = RealPath::resolve(dir.path());
    let settings = Settings::new(Home::at(&home)?, Flags::default(), SettingsFile::default());
    let service = Service::fixed(settings, policy(POLICIES[1].ir)?.into());
    let controller = service.pitot("proof", home.child("project"));
    let shell = |command: &str| {
        (
            "shell",
            json!({"content": {"mode": "full", "full": command}}),
        )
    };
    let write = |uri: &str| {
        (
            "interlock.effect",
            json!(Request::new(AGENT, Operation::Write, uri)),
        )
    };
    let exchanges = [
        (shell("go test ./..."), Allow),
        (shell("cd stubs && rm a.go"), Deny),
        (write("repo://main.go"), Allow),
        (write("repo://stubs/a.go"), Deny),
        (("unknown", json!(7)), Deny),
    ];
    for ((kind, data), outcome) in &exchanges {
        let request = json!({"pitot_version": "1", "type": "control.requested", "kind": kind, "action_id": "act_1", "data": data});
        let response = controller.answer(&request.to_string());
        let is_right = response.is_allow() == (*outcome == Allow)
            && response.action_id == "act_1"
            && response.controller_id == "proof";
        ensure!(is_right, "{data} was answered with {}", json!(response));
    }
    Ok(counted(exchanges.len(), "round trip"))
}
