//! Joins git inside to a remote's `upload-pack`, which can only send.

use std::env;
use std::io::{Read, Write};
use std::net::Shutdown;
use std::process::{ChildStdout, Command, Stdio};

use interlock_host::files::IoContext;
use interlock_host::sys::{self, UnixStream};

use super::error::RemoteError;
use super::location::Location;
use super::outbox::Outbox;
use super::protocol::{Channel, Frames, forward};

/// The program that speaks for a remote on its standard streams.
fn upload_pack(
    outbox: &Outbox<'_>,
    name: &str,
    url: &str,
    location: &Location,
) -> Result<Command, RemoteError> {
    let mut command;
    match location {
        Location::Path(_) => {
            command = outbox.program("git")?;
            command.args(["upload-pack", url]);
        }
        Location::Ssh { login, port, path } => {
            let script = env::var("GIT_SSH_COMMAND")
                .ok()
                .or(outbox.ssh_command.map(String::from));
            command = outbox.program("sh")?;
            command.arg("-c").arg(format!(
                "{} \"$@\"",
                script.as_deref().unwrap_or("\"${GIT_SSH:-ssh}\"")
            ));
            command.args(["ssh", "-o", "SendEnv=GIT_PROTOCOL"]);
            command.args(port.iter().flat_map(|port| ["-p".into(), port.to_string()]));
            // A forge takes the path in single quotes alone.
            command
                .arg(login)
                .arg(format!("git-upload-pack '{}'", path.replace('\'', r"'\''")));
        }
        Location::Http => {
            command = outbox.git()?;
            command.args(["-c", "protocol.version=2", "remote-http", name, url]);
        }
    }
    command.env("GIT_PROTOCOL", "version=2");
    Ok(command)
}

pub(super) fn pass_through(
    outbox: &Outbox<'_>,
    name: &str,
    url: &str,
    location: &Location,
    helper: &UnixStream,
    frames: &Frames<'_>,
) -> Result<(), RemoteError> {
    let mut command = upload_pack(outbox, name, url, location)?;
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .doing("run", "git")?;
    let (Some(mut input), Some(mut output), Some(errors)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        unreachable!("they were piped");
    };
    std::thread::scope(|scope| {
        scope.spawn(|| frames.send_all(Channel::Errors, errors));
        // Until then git's own helper would take what comes for orders, a push among them.
        let opened = match location {
            Location::Http => open_stateless(&mut input, &mut output, name),
            _ => Ok(()),
        };
        if opened.is_ok() {
            scope.spawn(move || forward(helper, &mut input));
        }
        let is_sent = opened.is_ok() && frames.send_all(Channel::Data, output).is_ok();
        if !is_sent {
            sys::kill_group(child.id());
        }
        // This ends the copying. It fails only if the helper has gone.
        _ = helper.shutdown(Shutdown::Read);
        let status = child.wait().doing("run", "git")?;
        opened?;
        status
            .success()
            .then_some(())
            .ok_or_else(|| RemoteError::Failed(name.into()))
    })
}

fn open_stateless(
    input: &mut impl Write,
    output: &mut ChildStdout,
    name: &str,
) -> Result<(), RemoteError> {
    let mut reply = [0];
    let asked = input
        .write_all(b"stateless-connect git-upload-pack\n")
        .and_then(|()| output.read_exact(&mut reply));
    match (asked, &reply) {
        (Ok(()), b"\n") => Ok(()),
        (Ok(()), _) => Err(RemoteError::Unsupported(
            name.into(),
            "its server does not speak version 2 of git's protocol",
        )),
        (Err(_), _) => Err(RemoteError::Failed(name.into())),
    }
}
