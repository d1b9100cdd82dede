//! Runs a script as root and as an ordinary user, whichever of them the tests run as.

use std::os::unix::fs::MetadataExt;

use crate::scratch::{Done, INTERLOCK, Scratch};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Account {
    /// For tests that run as an ordinary user, it is the root of a user namespace.
    Root,
    Ordinary,
}

impl Account {
    pub(super) const BOTH: [Self; 2] = [Self::Root, Self::Ordinary];

    /// Runs a shell script in the project, unconfined. The scratch folder is this account's meanwhile.
    pub(super) fn sh(self, scratch: &Scratch, script: &str) -> Done {
        scratch.write("../../script", script);
        let is_root = std::fs::metadata("/proc/self").unwrap().uid() == 0;
        scratch.sh(&match (self, is_root) {
            (Self::Root, true) | (Self::Ordinary, false) => "sh ../../script".into(),
            (Self::Root, false) => "unshare -Ur sh ../../script".into(),
            // The build folder may be closed to other users.
            (Self::Ordinary, true) => format!(
                "top=$(realpath ../..); mkdir -p $top/bin; cp -n {INTERLOCK} $top/bin; chown -R 65534:65534 $top
                PATH=$top/bin:/usr/bin:/bin setpriv --reuid 65534 --regid 65534 --clear-groups sh $top/script
                code=$?; chown -R 0:0 $top; exit $code"
            ),
        })
    }
}
