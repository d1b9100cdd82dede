//! The host's own ports and Unix sockets, and servers inside.

use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::sync::Arc;

use super::lab::{Lab, lab, only_good};
use crate::scratch::plain;
use crate::support::confined::{Running, eventually};
use crate::support::web::{self, respond};

fn serve_on_host(lab: &Lab, port: u16) {
    let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
    web::serve(
        listener,
        None,
        &lab.log,
        Arc::new(|_, stream| respond(stream, "200 OK", "", b"host\n")),
    );
}

/// Prints the name of each socket that it can connect to.
fn try_sockets(paths: &str) -> String {
    format!(
        "for path in {paths}; do socat -u /dev/null UNIX-CONNECT:$path 2>/dev/null && basename $path; done; true"
    )
}

#[test]
fn the_hosts_own_ports_are_reached_as_the_policy_allows() {
    let mut rules = only_good();
    rules.insert(
        0,
        plain("database", "allow connect host net://localhost:5432"),
    );
    lab(rules, |lab| {
        serve_on_host(lab, 5432);
        serve_on_host(lab, 6379);
        lab.run(
            "",
            "curl -s localhost:5432/a 127.0.0.1:5432/b localhost:6379/c 203.0.113.1:6379/d",
        )
        .says("host\nhost\n");
        assert_eq!(lab.log.take_paths(), ["/a", "/b"]);
    });
}

#[test]
fn lending_under_mounts_keeps_the_hosts_ports_and_private_addresses() {
    lab(Vec::new(), |lab| {
        serve_on_host(lab, 6379);
        lab.run(
            "GH_TOKEN=plum --tier=mounts",
            "curl -s localhost:6379 db.test",
        )
        .says("host\nserved\n");
    });
}

#[test]
fn a_server_inside_is_opened_from_outside() {
    lab(only_good(), |lab| {
        for (tier, address) in [
            ("--tier=supervisor", "127.0.0.1"),
            ("--tier=mounts", "0.0.0.0"),
            ("", "::1"),
        ] {
            let script = format!(
                "python3 -m http.server -b {address} 5173 > /dev/null 2>&1 & echo ready; read go; curl -s localhost:5173/x"
            );
            let running = Running::of(lab.command(tier, &script));
            eventually("the server answers", || {
                lab.scratch.sh("curl -s localhost:5173/x").out == "original"
            });
            assert_ne!(lab.scratch.sh("curl -s 203.0.113.1:5173/x").code, 0);
            running.resume().says("original");
        }
    });
}

#[test]
fn a_unix_socket_that_leads_outside_is_covered_and_a_programs_own_is_not() {
    lab(only_good(), |lab| {
        let _early = ["../early.sock", "../passed.sock"]
            .map(|name| UnixListener::bind(lab.scratch.path(name)).unwrap());
        let own = "for path in own.sock /tmp/own.sock; do socat UNIX-LISTEN:$path,fork /dev/null & done; echo ready; read go";
        let all = try_sockets("../early.sock ../late.sock ../passed.sock own.sock /tmp/own.sock");
        let running = Running::of(lab.command("--pass-through=../passed.sock", &format!("{own}; until [ -S own.sock -a -S /tmp/own.sock ]; do sleep .1; done; sleep .1; {all}")));
        let _late = UnixListener::bind(lab.scratch.path("../late.sock")).unwrap();
        assert_eq!(running.resume().out, "passed.sock\nown.sock\nown.sock\n");
        assert_eq!(
            lab.run("--tier=mounts", &try_sockets("../early.sock"))
                .ok()
                .out,
            ""
        );
    });
}

#[test]
fn without_a_rule_about_hosts_only_a_socket_that_lends_credentials_is_covered() {
    lab(Vec::new(), |lab| {
        let _sockets = ["../app.sock", "../ssh-agent.sock"]
            .map(|name| UnixListener::bind(lab.scratch.path(name)).unwrap());
        assert_eq!(
            lab.run("", &try_sockets("../app.sock ../ssh-agent.sock"))
                .out,
            "app.sock\n"
        );
    });
}
