//! An agent at work inside a run, with a key that it never has.

use std::io;
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use super::client::Client::{self, Claude, Codex};
use super::client::{NOBODY, isolated};
use crate::scratch::{INTERLOCK, plain};
use crate::support::confined::project;
use crate::support::web::{self, Handler, Log};

const KEY: &str = "sk-plum-Orchard-71-plum-Orchard-71";

/// Hands each request to the model, which speaks no TLS.
fn front_of(model: &str) -> Arc<Handler> {
    let model = model.trim_start_matches("http://").to_owned();
    Arc::new(move |request, client| {
        let mut server = TcpStream::connect(&model)?;
        let head = format!(
            "{} {} HTTP/1.1\r\nHost: model\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
            request.method,
            request.path,
            request.body.len()
        );
        io::Write::write_all(&mut server, &[head.as_bytes(), &request.body].concat())?;
        io::copy(&mut server, client).map(|_| false)
    })
}

fn finishes_a_task(client: Client, [key_variable, url_variable]: [&str; 2], flags: &[&str]) {
    std::fs::write("/etc/hosts", "127.0.0.1 localhost model.test\n").unwrap();
    for restricts_hosts in [true, false] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let host = format!("model.test:{}", listener.local_addr().unwrap().port());
        let rules = [
            plain("model", &format!("allow connect host net://{host}")),
            plain("others", "deny connect glob net://**"),
        ];
        let scratch = project(
            if restricts_hosts {
                rules.into()
            } else {
                Vec::new()
            },
            &["x"],
        );
        client.install(&scratch, "");
        let (roots, tls) = web::certify(&["model.test"]);
        scratch.write("../roots.pem", roots);
        let variables = [
            format!("{key_variable}={KEY}"),
            format!("{url_variable}=https://{host}"),
            format!("SSL_CERT_FILE={}", scratch.path("../roots.pem").display()),
        ];
        let wrapper = [
            "env",
            &variables[0],
            &variables[1],
            &variables[2],
            INTERLOCK,
            "run",
            "--",
        ];
        let log = Log::default();
        let front = |model: &str| {
            web::serve(listener, Some(tls), &log, front_of(model));
            format!("https://{host}")
        };
        let calls =
            vec![client.shell("cat /proc/[0-9]*/environ > seen; env >> seen; echo done > task")];
        let model = client.session_through(front, "Begin.", &scratch, [&wrapper, flags], calls);

        assert_eq!(scratch.read("task"), "done\n", "{:#?}", model.results());
        let seen = scratch.read("seen");
        assert!(
            seen.contains(&format!("{key_variable}=sk-"))
                && !seen.contains("Orchard")
                && !model.has_heard("Orchard")
        );
        let requests = log.take();
        let mut posts = requests
            .iter()
            .filter(|request| request.method == "POST")
            .peekable();
        assert!(posts.peek().is_some());
        assert!(posts.all(|request| request.header("x-api-key") == KEY
            || request.header("authorization") == format!("Bearer {KEY}")));
    }
}

#[test]
#[ignore = "needs the agents' clients"]
fn claude_code_works_with_a_lent_key() {
    isolated(NOBODY, || {
        finishes_a_task(Claude, ["ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"], &[])
    });
}

#[test]
#[ignore = "needs the agents' clients"]
fn codex_works_with_a_lent_key() {
    isolated(NOBODY, || {
        for sandbox in ["danger-full-access", "workspace-write"] {
            finishes_a_task(
                Codex,
                ["OPENAI_API_KEY", "OPENAI_BASE_URL"],
                &["--dangerously-bypass-hook-trust", "--sandbox", sandbox],
            );
        }
    });
}
