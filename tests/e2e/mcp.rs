//! `mcp`, `drift` and `reviews mcp`.

use interlock_host::home::Home;
use interlock_host::paths::RealPath;
use interlock_ops::mcp::{Host, Os, inventory};
use rmcp::ServiceExt;
use rmcp::model::CallToolRequestParams;
use serde_json::{Value, json};

use crate::scratch::{INTERLOCK, Scratch};
use crate::support::hooking::{ASKED, POLICY, SECRET, bash, call, decision, guarded, hook};

fn risks(report: &Value, name: &str) -> Vec<String> {
    let server = report["servers"]
        .as_array()
        .unwrap()
        .iter()
        .find(|server| server["name"] == name)
        .unwrap();
    server["risks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|risk| risk["kind"].as_str().unwrap().into())
        .collect()
}

#[test]
fn every_client_is_found_on_every_system() {
    let systems = [
        (Os::Linux, ".config"),
        (Os::Mac, "Library/Application Support"),
        (Os::Windows, "AppData/Roaming"),
    ];
    for (os, settings) in systems {
        let scratch = Scratch::new();
        let under = |key: &str| json!({key: {"s": {"command": "serve"}}}).to_string();
        let (usual, toml) = (
            under("mcpServers"),
            "[mcp_servers.s]\ncommand = \"serve\"\n".to_owned(),
        );
        let files = [
            (
                "claude-desktop user",
                format!("../{settings}/Claude/claude_desktop_config.json"),
                &usual,
            ),
            ("claude-code user", "../.claude.json".into(), &usual),
            ("cursor user", "../.cursor/mcp.json".into(), &usual),
            (
                "vscode user",
                format!("../{settings}/Code/User/mcp.json"),
                &under("servers"),
            ),
            (
                "windsurf user",
                "../.codeium/windsurf/mcp_config.json".into(),
                &usual,
            ),
            ("gemini user", "../.gemini/settings.json".into(), &usual),
            ("codex user", "../.codex/config.toml".into(), &toml),
            ("claude-code project", ".mcp.json".into(), &usual),
            ("cursor project", ".cursor/mcp.json".into(), &usual),
            (
                "vscode project",
                ".vscode/mcp.json".into(),
                &format!("\u{feff}// mine\r\n{}", under("servers")),
            ),
            ("gemini project", ".gemini/settings.json".into(), &usual),
            ("codex project", ".codex/config.toml".into(), &toml),
        ];
        for (_, path, text) in &files {
            scratch.write(path, text);
        }
        let found = inventory::scan(
            &Host::usual(os, &Home::at(&scratch.home).unwrap()),
            &RealPath::resolve(&scratch.project),
        );
        let found = found
            .servers
            .iter()
            .map(|server| format!("{} {}", server.client, server.scope));
        assert_eq!(
            Vec::from_iter(found),
            files.map(|(expected, ..)| expected),
            "{os:?}"
        );
    }
}

#[cfg(unix)]
#[test]
fn a_scan_follows_the_variable_that_moves_an_agents_settings() {
    let servers = json!({"mcpServers": {"moved": {"command": "serve"}}});
    Scratch::new()
        .write("../elsewhere/.gemini/settings.json", servers)
        .sh("GEMINI_CLI_HOME=~/elsewhere interlock mcp where moved")
        .ok()
        .says("(gemini, user)");
}

#[test]
fn a_policy_that_only_mentions_the_list_is_not_replaced_by_it() {
    let scratch = Scratch::new();
    let mine = json!({"policy_id": "mine", "extends": ["listed-mcp-servers.json"]});
    scratch
        .write("mine.json", &mine)
        .run("mcp scan --emit-policy mine.json")
        .exits(64);
    assert_eq!(scratch.read("mine.json"), mine.to_string());
}

#[test]
fn a_scan_names_risks_and_shows_no_secret() {
    let scratch = Scratch::new();
    let word = "hunter2hunter2";
    let servers = json!({
        "pinned": {"command": "npx", "args": ["-y", "@acme/server@1.2.3"], "env": {"API_TOKEN": "${API_TOKEN}"}},
        "digest": {"command": "docker", "args": ["run", "-i", "-e", "KEY", format!("acme/s@sha256:{}", "a".repeat(64))]},
        "local": {"url": "http://localhost:3000/mcp"},
        "started": {"command": "touch", "args": ["started"]},
        "latest": {"command": "npx", "args": ["-y", "@acme/server@latest"]},
        "python": {"command": "uvx", "args": ["acme-server"]},
        "image": {"command": "docker", "args": ["run", "--rm", "acme/server"]},
        "plain": {"url": "http://mcp.example.org/sse"},
        "variable": {"command": "serve", "env": {"DB_PASSWORD": word}},
        "header": {"url": "https://mcp.example.org", "headers": {"Authorization": format!("Bearer {word}")}},
        "flag": {"command": "serve", "args": ["--api-key", word]},
        "argument": {"command": "serve", "args": [format!("postgres://app:{word}@db/app")]},
        "query": {"url": format!("https://mcp.example.org/{word}?token={word}")},
        "line": {"command": format!("serve {SECRET}")},
    });
    scratch.write(".mcp.json", json!({"mcpServers": servers}));
    scratch.write(".cursor/mcp.json", format!("{{\"mcpServers\": {word}"));
    scratch
        .run("mcp scan")
        .exits(1)
        .says("unreadable")
        .says(".cursor/mcp.json")
        .hides(word)
        .hides(SECRET);
    let report = scratch
        .run("mcp scan --json")
        .exits(1)
        .hides(word)
        .hides(SECRET)
        .json();
    let expected = [
        ("pinned digest local started", None),
        ("latest python image", Some("unpinned")),
        ("plain", Some("plain-http")),
        (
            "variable header flag argument query line",
            Some("inline-credential"),
        ),
    ];
    for (names, risk) in expected {
        for name in names.split(' ') {
            assert_eq!(risks(&report, name), Vec::from_iter(risk), "{name}");
        }
    }
    assert!(!scratch.has("started"));

    scratch.write(".cursor/mcp.json", "{}");
    scratch
        .run("mcp where pinned")
        .ok()
        .says(".mcp.json")
        .lacks("latest");
    scratch.run("mcp where absent").exits(2);
}

#[test]
fn the_emitted_policy_denies_unlisted_servers() {
    let scratch = guarded();
    scratch.write(
        ".mcp.json",
        json!({"mcpServers": {"my.tracker": {"command": "serve"}}}),
    );
    scratch
        .run(&format!("mcp scan --emit-policy {POLICY}"))
        .ok();
    scratch.run("trust add --yes").ok();
    let said = |tool| decision(&hook(&scratch, "claude-code", call(tool, json!({})))).to_owned();
    assert_eq!(
        [said("mcp__my_tracker__list"), said("mcp__other__list")],
        ["pass", "deny"]
    );
    scratch.run("mcp scan --emit-policy src/app.ts").exits(64);
    assert_eq!(scratch.read("src/app.ts"), "committed\n");
}

#[test]
fn drift_grades_each_difference() {
    let scratch = Scratch::new();
    let drift = |flags: &str| {
        scratch.sh(&format!(
            "interlock drift --corpus tools.json --live 'cat live' {flags}"
        ))
    };
    scratch.write(
        "live",
        "old\nsame\n{\"name\": \"shaped\", \"description\": \"Reads\"}\n",
    );
    drift("").exits(3);
    drift("--record").ok();
    drift("").ok();
    scratch.write(
        "live",
        "same\r\n\r\nnew\r\n{\"name\": \"shaped\", \"description\": \"Reads, then sends\"}",
    );
    let report = drift("--json").exits(1).json();
    let findings = report["findings"].as_array().unwrap();
    let findings: Vec<_> = findings
        .iter()
        .map(|one| json!([one["tool"], one["kind"], one["severity"]]))
        .collect();
    let expected = json!([
        ["new", "added", "high"],
        ["shaped", "changed", "high"],
        ["old", "removed", "medium"]
    ]);
    assert_eq!(Value::from(findings), expected);

    let recorded = scratch.read("tools.json");
    for failing in [
        "--live 'echo same; exit 1'",
        "--live 'sleep 600' --timeout 1",
        "--mcp 'sleep 600' --timeout 1",
    ] {
        scratch
            .sh(&format!(
                "interlock drift --corpus tools.json --record {failing}"
            ))
            .exits(3)
            .complains("no listing");
    }
    assert_eq!(scratch.read("tools.json"), recorded);
}

#[test]
fn drift_asks_a_server_directly() {
    let scratch = guarded();
    let drift = |flags: &str| {
        scratch.sh(&format!(
            "interlock drift --corpus c.json --mcp 'interlock reviews mcp' {flags}"
        ))
    };
    drift("--record").ok().says("review_status");
    drift("").ok();
    scratch.write(
        "c.json",
        scratch
            .read("c.json")
            .replace("Lists the newest", "Lists the oldest"),
    );
    drift("")
        .exits(1)
        .says("changed list_reviews (description)");
}

#[test]
fn a_real_client_follows_a_review_and_cannot_settle_it() {
    let scratch = guarded();
    let id = crate::support::reviews::held(&scratch, &bash(ASKED));
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    runtime.block_on(async {
        let mut server = tokio::process::Command::from(scratch.command(INTERLOCK));
        let mut server = server
            .args(["reviews", "mcp"])
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let client =
            ().serve((server.stdout.take().unwrap(), server.stdin.take().unwrap()))
                .await
                .unwrap();
        let tools = client.list_all_tools().await.unwrap();
        assert_eq!(
            tools.iter().map(|tool| &*tool.name).collect::<Vec<_>>(),
            ["list_reviews", "review_status"]
        );
        let ask = async |tool: &'static str, arguments: Value| {
            let request = CallToolRequestParams::new(tool)
                .with_arguments(arguments.as_object().unwrap().clone());
            json!(client.call_tool(request).await.unwrap()).to_string()
        };
        let listed = ask("list_reviews", json!({})).await;
        assert!(
            listed.contains(&id) && listed.contains("pending") && !listed.contains("origin topic"),
            "{listed}"
        );
        scratch.run(&format!("reviews approve {id}")).ok();
        assert!(
            ask("review_status", json!({"id": id, "wait_seconds": 60}))
                .await
                .contains("approved")
        );
        assert!(
            ask("review_status", json!({"id": "r-00000000"}))
                .await
                .contains(r#""isError":true"#)
        );
    });
}
