//! Secrets that are lent to hosts.

use serde_json::json;

use super::lab::{Lab, lab, only_good};
use crate::scratch::{plain, restricting};
use crate::support::confined::POLICY;

const TOKEN: &str = concat!("ghp", "_plumOrchard71plumOrchard71plumOrchard");

/// The path and the `Authorization` of each request so far.
fn seen(lab: &Lab) -> Vec<String> {
    let requests = lab.log.take();
    requests
        .iter()
        .map(|request| format!("{} {}", request.path, request.header("authorization")))
        .collect()
}

#[test]
fn the_real_value_goes_into_authentication_for_its_own_hosts_alone() {
    lab(Vec::new(), |lab| {
        let script = r#"echo ${#GH_TOKEN} ${GH_TOKEN::4}; call() { curl -si -H "Authorization: token $GH_TOKEN" "$@"; }
            call https://api.github.com/user https://api.github.com/again; call -d $GH_TOKEN -H "X-Note: $GH_TOKEN" https://api.github.com/markdown
            call https://good.test/other http://api.github.com/plain; cat /proc/*/environ"#;
        let held = restricting(vec![plain("bad", "deny connect host net://bad.test")]);
        for (policy, tier) in [
            (restricting(Vec::new()), "supervisor"),
            (restricting(Vec::new()), "mounts"),
            (held, "supervisor"),
        ] {
            lab.scratch.write(POLICY, policy);
            lab.run(&format!("GH_TOKEN={TOKEN} --tier={tier}"), script)
                .says(&format!("{} ghp_\n", TOKEN.len()))
                .hides("Orchard");
            let requests = lab.log.take();
            let is_lent = Vec::from_iter(
                requests
                    .iter()
                    .map(|request| request.header("authorization") == format!("token {TOKEN}")),
            );
            assert_eq!(is_lent, [true, true, true, false, false], "{requests:?}");
            assert!(
                requests[2].header("x-note").starts_with("ghp_")
                    && requests[2].header("x-note") != TOKEN
            );
            assert_eq!(requests[2].body, requests[2].header("x-note").as_bytes());
        }
    });
}

#[test]
fn tls_is_opened_only_there_and_the_real_host_is_checked() {
    lab(Vec::new(), |lab| {
        let issuer = |host: &str| {
            lab.run(
                "GH_TOKEN=plum",
                &format!("curl -sv https://{host} 2>&1 | grep issuer:"),
            )
            .ok()
        };
        issuer("api.github.com").says("Interlock");
        issuer("good.test").says("Test roots");
        lab.log.take();
        let call =
            r#"curl -s -H "Authorization: token $GH_TOKEN" "$@" https://api.github.com/user"#;
        lab.run(
            "GH_TOKEN=plum",
            &format!("set -- -H 'Host: bad.test'; {call}"),
        )
        .says("another host");
        let (strangers, _) = crate::support::web::certify(&[]);
        lab.scratch.write("../strangers.pem", strangers);
        let roots = lab.scratch.path("../strangers.pem");
        lab.run(
            &format!(
                "GH_TOKEN=plum SSL_CERT_FILE={0} NODE_EXTRA_CA_CERTS={0}",
                roots.display()
            ),
            call,
        )
        .says("certificate");
        assert!(lab.log.take().is_empty());
        lab.scratch
            .sh("grep -rl 'PRIVATE KEY' ~/.interlock")
            .exits(1);
    });
}

#[test]
fn a_forges_token_opens_a_pull_request_and_moves_no_ref() {
    lab(Vec::new(), |lab| {
        let graphql = |name: &str| json!({"query": format!("mutation {{ {name}(input: {{}}) {{ clientMutationId }} }}")});
        let script = format!(
            r#"call() {{ curl -s -u "me:$GH_TOKEN" -H 'Content-Type: application/json' -X $1 https://api.github.com/$2 -d "$3"; }}
            call POST repos/o/r/pulls; call POST graphql '{}'
            call PATCH repos/o/r/git/refs/heads/main; call POST graphql '{}'; call POST o/r.git/git-receive-pack"#,
            graphql("createPullRequest"),
            graphql("updateRef")
        );
        lab.run("GH_TOKEN=plum", &script)
            .says("might move a ref")
            .says("git's own protocol");
        assert_eq!(
            seen(lab),
            [
                "/repos/o/r/pulls Basic bWU6cGx1bQ==",
                "/graphql Basic bWU6cGx1bQ=="
            ]
        );
    });
}

#[test]
fn the_token_of_ghs_login_is_lent_and_its_file_is_hidden() {
    lab(Vec::new(), |lab| {
        lab.scratch.write(
            "../.config/gh/hosts.yml",
            format!("github.com:\n    oauth_token: {TOKEN}\n"),
        );
        lab.scratch
            .write(
                "../bin/gh",
                "#!/bin/sh\nsed -n 's/.*oauth_token: //p' ~/.config/gh/hosts.yml\n",
            )
            .sh("chmod +x ../bin/gh")
            .ok();
        let search_path = format!(
            "PATH={}:/usr/bin:/bin",
            lab.scratch.path("../bin").display()
        );
        lab.run(&search_path, r#"gh auth token; curl -s -H "Authorization: token $GH_TOKEN" https://api.github.com/user"#).says("served").hides("Orchard");
        assert_eq!(seen(lab), [format!("/user token {TOKEN}")]);
    });
}

#[test]
fn the_user_chooses_what_is_lent_and_the_policy_still_decides_the_host() {
    lab(only_good(), |lab| {
        lab.scratch.write(
            "../.interlock/settings.json",
            json!({"version": 1, "lend": {"A_TOKEN": ["good.test", "bad.test"]}}),
        );
        let script = r#"for host in good bad www.good; do for value in $A_TOKEN $B_TOKEN; do curl -s -H "Authorization: $value" https://$host.test/$host; done; done"#;
        lab.run(
            "A_TOKEN=plum B_TOKEN=pear --lend=B_TOKEN=www.good.test",
            script,
        );
        let lent = Vec::from_iter(
            seen(lab)
                .into_iter()
                .filter(|line| line.ends_with(" plum") || line.ends_with(" pear")),
        );
        assert_eq!(lent, ["/good plum", "/www.good pear"]);
        lab.run("B_TOKEN=pear --lend=B_TOKEN=*.test", "true")
            .exits(64)
            .complains("name one host in full");
    });
}

#[test]
fn a_connection_that_is_upgraded_goes_on() {
    lab(Vec::new(), |lab| {
        let client = r#"
import os, socket, ssl
stream = ssl.create_default_context().wrap_socket(socket.create_connection(("api.anthropic.com", 443)), server_hostname="api.anthropic.com")
stream.sendall(f"GET /live HTTP/1.1\r\nHost: api.anthropic.com\r\nConnection: upgrade\r\nUpgrade: echo\r\nX-Api-Key: {os.environ['ANTHROPIC_API_KEY']}\r\n\r\n".encode())
print(stream.recv(4096))
stream.sendall(b"ping")
print(stream.recv(4096))
"#;
        lab.scratch.write("client.py", client);
        lab.run("ANTHROPIC_API_KEY=plum", "python3 client.py")
            .ok()
            .says("101")
            .says("ping");
        assert_eq!(lab.log.take()[0].header("x-api-key"), "plum");
    });
}
