//! Which system calls are trapped.

use std::collections::BTreeMap;

use nix::libc;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

// Calls that are newer than Linux 5.0 have one number on every architecture.
pub(super) const FCHMODAT2: i64 = 452;
pub(super) const SETXATTRAT: i64 = 463;
pub(super) const REMOVEXATTRAT: i64 = 466;

/// An open with none of these flags changes nothing.
pub(super) const CHANGING_FLAGS: i32 =
    libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC;

const ALWAYS: &[i64] = &[
    libc::SYS_openat2,
    libc::SYS_mkdirat,
    libc::SYS_mknodat,
    libc::SYS_symlinkat,
    libc::SYS_linkat,
    libc::SYS_unlinkat,
    RENAMEAT,
    libc::SYS_renameat2,
    libc::SYS_truncate,
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    FCHMODAT2,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_utimensat,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    SETXATTRAT,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
    REMOVEXATTRAT,
    libc::SYS_bind,
    libc::SYS_umask,
    libc::SYS_execve,
    libc::SYS_execveat,
    libc::SYS_io_uring_setup,
    libc::SYS_landlock_create_ruleset,
    libc::SYS_landlock_restrict_self,
];

/// Calls that are trapped if the argument at this place has one of these bits.
const FLAGGED: &[(i64, u8, i32)] = &[
    (libc::SYS_openat, 2, CHANGING_FLAGS),
    (libc::SYS_faccessat, 2, libc::W_OK),
    (libc::SYS_faccessat2, 2, libc::W_OK),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, 1, CHANGING_FLAGS),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_access, 1, libc::W_OK),
];

/// The older forms, which later architectures do not have.
#[cfg(target_arch = "x86_64")]
const OLDER: &[i64] = &[
    libc::SYS_creat,
    libc::SYS_mkdir,
    libc::SYS_mknod,
    libc::SYS_symlink,
    libc::SYS_link,
    libc::SYS_unlink,
    libc::SYS_rmdir,
    libc::SYS_rename,
    libc::SYS_chmod,
    libc::SYS_chown,
    libc::SYS_lchown,
    libc::SYS_utime,
    libc::SYS_utimes,
    libc::SYS_futimesat,
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER: &[i64] = &[];

#[cfg(target_arch = "x86_64")]
pub(super) const RENAMEAT: i64 = libc::SYS_renameat;
/// The `libc` crate lacks it for some architectures that have it.
#[cfg(not(target_arch = "x86_64"))]
pub(super) const RENAMEAT: i64 = 38;

/// Calls that are trapped only for a gateway.
const NETWORK: &[i64] = &[libc::SYS_connect, libc::SYS_listen];

/// The filter's instructions.
pub(super) fn program(has_gateway: bool) -> Result<Vec<libc::sock_filter>, BackendError> {
    let mut calls = BTreeMap::new();
    for number in ALWAYS
        .iter()
        .chain(OLDER)
        .chain(NETWORK.iter().filter(|_| has_gateway))
    {
        calls.insert(*number, Vec::new());
    }
    for &(number, argument, bits) in FLAGGED {
        calls.insert(number, any_bit(argument, bits)?);
    }
    // seccompiler cannot ask for a listener, so another action stands in for that.
    let stand_in = SeccompAction::Trace(0);
    let architecture = std::env::consts::ARCH.try_into()?;
    let filter = SeccompFilter::new(calls, SeccompAction::Allow, stand_in, architecture)?;

    let mut program = Vec::new();
    for step in BpfProgram::try_from(filter)? {
        let is_return = u32::from(step.code) == libc::BPF_RET | libc::BPF_K;
        let k = match step.k {
            libc::SECCOMP_RET_TRACE if is_return => libc::SECCOMP_RET_USER_NOTIF,
            // A 32-bit program is not supervised. It runs, and finds everything read-only.
            libc::SECCOMP_RET_KILL_PROCESS if is_return => libc::SECCOMP_RET_ALLOW,
            other => other,
        };
        program.push(libc::sock_filter {
            code: step.code,
            jt: step.jt,
            jf: step.jf,
            k,
        });
    }
    Ok(program)
}

fn any_bit(argument: u8, bits: i32) -> Result<Vec<SeccompRule>, BackendError> {
    let mask = SeccompCmpOp::MaskedEq;
    let mut rules = Vec::new();
    for bit in (0..32).map(|shift| 1 << shift) {
        if bits as u64 & bit != 0 {
            let is_set = SeccompCondition::new(argument, SeccompCmpArgLen::Dword, mask(bit), bit)?;
            rules.push(SeccompRule::new(vec![is_set])?);
        }
    }
    Ok(rules)
}
