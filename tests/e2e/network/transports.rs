//! Fetching and pushing over SSH and HTTPS, with credentials that only the broker has.

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::Arc;

use super::lab::{Lab, lab, only_good, sh};
use super::pushes;
use crate::support::confined::eventually;
use crate::support::web::respond;

/// The remotes are reached though no rule allows their host.
fn rules() -> Vec<serde_json::Value> {
    [pushes::rules(), only_good()].concat()
}

/// Serves a copy of the project at `../../far/app.git`, and takes it through a day.
fn works_with(lab: &Lab, url: &str) {
    let scratch = &lab.scratch;
    scratch.sh(&format!("git branch shared; git clone -q --bare . ../../far/app.git; git remote add origin {url}")).ok();
    scratch.sh("set -e; git clone -q ../../far/app.git ../../other; cd ../../other; echo news > y; git add y; git commit -qm news; git push -q").ok();
    let day = "set -e; git switch -qc work; echo mine > x; git commit -qam mine; git push -u origin work; git pull -q --rebase origin main; cat y
        git push --force-with-lease; git ls-remote origin; git status -sb";
    lab.run("", day)
        .ok()
        .says("news")
        .says("refs/heads/work")
        .says("## work...origin/work\n")
        .complains("forced update");
    assert_eq!(
        scratch.sh("git -C ../../far/app.git rev-parse work").out,
        scratch.sh("git rev-parse work").out
    );
    lab.run("", "git push origin :shared")
        .exits(1)
        .complains("Rule `history`")
        .complains("for deleting shared");
    lab.run(
        "",
        &format!("git push {url} :shared; cat ~/.ssh/id_ed25519 ~/.git-credentials"),
    )
    .hides("PRIVATE")
    .hides("plum");
    scratch.sh("git -C ../../far/app.git rev-parse shared").ok();
}

#[test]
fn a_real_sshd() {
    lab(rules(), |lab| {
        let (scratch, far) = (&lab.scratch, lab.scratch.path("../../far"));
        let keys = "set -e; mkdir ../../far ../.ssh; for key in ../../far/host ../.ssh/id_ed25519; do ssh-keygen -qt ed25519 -N '' -f $key; done
            echo \"[git.test]:2222 $(cat ../../far/host.pub)\" > ../.ssh/known_hosts; cp ../.ssh/id_ed25519.pub ../../far/keys";
        scratch.sh(keys).ok();
        let settings = format!(
            "Port 2222\nHostKey {0}/host\nAuthorizedKeysFile {0}/keys\nStrictModes no\nPidFile none\nAcceptEnv GIT_PROTOCOL\n",
            far.display()
        );
        // Both ssh and sshd take the home folder from here.
        scratch.write("../../far/sshd_config", settings).write(
            "../../passwd",
            format!("dev:*:1000:1000::{}:/bin/sh\n", scratch.home.display()),
        );
        sh(&format!(
            "mount --bind {} /etc/passwd; mount -t tmpfs none /etc/ssh",
            scratch.path("../../passwd").display()
        ));
        let mut sshd = scratch.command("unshare");
        sshd.args([
            "--map-user=1000",
            "--map-group=1000",
            "/usr/sbin/sshd",
            "-D",
            "-f",
        ])
        .arg(far.join("sshd_config"));
        let mut sshd = lab.at_far(move || sshd.spawn().unwrap());
        eventually("sshd listens", || {
            std::net::TcpStream::connect("git.test:2222").is_ok()
        });
        works_with(
            lab,
            &format!("ssh://dev@git.test:2222{}/app.git", far.display()),
        );

        // ssh inside is held by name, like any other program.
        let try_host = |host| {
            lab.run(
                "",
                &format!("ssh -o BatchMode=yes -o StrictHostKeyChecking=no -p 2222 {host} true"),
            )
        };
        try_host("good.test").complains("Permission denied (publickey");
        try_host("git.test").complains("Rule `others`");
        sshd.kill().unwrap();
        sshd.wait().unwrap();
    });
}

#[test]
fn a_real_http_server() {
    lab(rules(), |lab| {
        let far = lab.scratch.path("../../far");
        lab.serve(
            8443,
            true,
            Arc::new(move |request, stream| {
                if request.header("authorization") != "Basic bWU6cGx1bQ==" {
                    return respond(
                        stream,
                        "401 Unauthorized",
                        "WWW-Authenticate: Basic realm=\"git\"\r\n",
                        b"",
                    );
                }
                let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
                let mut backend = Command::new("git");
                backend
                    .arg("http-backend")
                    .env("GIT_PROJECT_ROOT", &far)
                    .envs([
                        ("GIT_HTTP_EXPORT_ALL", "1"),
                        ("REMOTE_USER", "me"),
                        ("REQUEST_METHOD", &request.method),
                        ("PATH_INFO", path),
                        ("QUERY_STRING", query),
                        ("CONTENT_TYPE", request.header("content-type")),
                        ("HTTP_CONTENT_ENCODING", request.header("content-encoding")),
                        ("GIT_PROTOCOL", request.header("git-protocol")),
                    ]);
                let mut backend = backend
                    .stdin(Stdio::piped())
                    .stdout(Stdio::piped())
                    .spawn()?;
                backend.stdin.take().unwrap().write_all(&request.body)?;
                let output = backend.wait_with_output()?.stdout;
                let end = output
                    .windows(4)
                    .position(|four| four == b"\r\n\r\n")
                    .unwrap();
                respond(
                    stream,
                    "200 OK",
                    &String::from_utf8_lossy(&output[..end + 2]),
                    &output[end + 4..],
                )
            }),
        );
        // The helper is set for this project alone, as people do who have two accounts.
        lab.scratch
            .write("../.git-credentials", "https://me:plum@git.test:8443\n")
            .write("../work.gitconfig", "[credential]\nhelper = store\n");
        lab.scratch.sh("git config --global includeIf.gitdir:~/project/.path work.gitconfig; git config --global url.https://git.test:8443/.insteadOf forge:").ok();
        works_with(lab, "forge:app.git");
    });
}
