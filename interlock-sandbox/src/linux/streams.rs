//! Keeps the terminal and the standard streams from leading out of the sandbox.

use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::process::Stdio;

use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use crate::{Access, Plan};
use crate::{Error, IoContext, Result};

/// A filter that stops a command from typing into the terminal that it shares with the user's shell.
pub fn terminal_filter() -> io::Result<OwnedFd> {
    const X32_IOCTL: i64 = 0x4000_0202;
    let build = || {
        let rule = |request| {
            SeccompRule::new(vec![SeccompCondition::new(
                1,
                SeccompCmpArgLen::Dword,
                SeccompCmpOp::Eq,
                request,
            )?])
        };
        #[allow(
            clippy::useless_conversion,
            clippy::unnecessary_cast,
            reason = "the type differs between C libraries"
        )]
        let rules = vec![
            rule(nix::libc::TIOCSTI as u64)?,
            rule(nix::libc::TIOCLINUX as u64)?,
        ];
        let calls = [(nix::libc::SYS_ioctl, rules.clone()), (X32_IOCTL, rules)].into();
        let refuse = SeccompAction::Errno(nix::libc::EPERM as u32);
        BpfProgram::try_from(SeccompFilter::new(
            calls,
            SeccompAction::Allow,
            refuse,
            std::env::consts::ARCH.try_into()?,
        )?)
    };
    let (reader, mut writer) = io::pipe()?;
    for step in build().map_err(io::Error::other)? {
        writer.write_all(
            &[
                &step.code.to_ne_bytes()[..],
                &[step.jt, step.jf],
                &step.k.to_ne_bytes(),
            ]
            .concat(),
        )?;
    }
    Ok(reader.into())
}

/// A descriptor can be opened again, for writing and past every mount. So a file that the command
/// may not write reaches it through a pipe, and a folder does not reach it at all.
pub fn safe_input(plan: &Plan) -> Result<Stdio> {
    let stream = |number: u8| PathBuf::from(format!("/proc/self/fd/{number}"));
    if (0..3).any(|number| stream(number).is_dir()) {
        return Err(Error::Refused(
            "a standard stream is a folder, which would lead out of the sandbox".into(),
        ));
    }
    if !stream(0).is_file()
        || stream(0)
            .read_link()
            .is_ok_and(|file| plan.access(&file) == Access::Writable)
    {
        return Ok(Stdio::inherit());
    }
    let (reader, mut writer) = io::pipe().doing("make", "a pipe")?;
    std::thread::spawn(move || io::copy(&mut io::stdin(), &mut writer));
    Ok(reader.into())
}
