//! The start of a program. Only the caller can make this call, so it is checked and then let go on.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use rustix::io::Errno;

use super::call::Subject;
use super::lookup::{self, Target};
use super::reply::{Halt, Step};
use super::request::Request;
use crate::judge::Launch;

/// `MAX_ARG_STRLEN`
const MAX_ARGUMENT_BYTES: usize = 128 << 10;
/// The kernel takes no more than this, whatever the size of the stack.
const MAX_TOTAL_BYTES: usize = 6 << 20;
const POINTER_BYTES: usize = size_of::<u64>();

impl Request<'_> {
    pub(super) fn exec(&mut self, program: &Subject, arguments: u64) -> Step<()> {
        // A search of `PATH` tries many names that are not there.
        let target = match lookup::existing(self.caller, program) {
            Err(Halt::Fail(Errno::NOENT)) => return Err(Errno::NOENT.into()),
            found => found.ok(),
        };
        let program: PathBuf = match (program, target) {
            // A rule names a program as it is called, and not by where a symlink leads.
            (Subject::Path(at, _), _) if !at.path.is_empty() => {
                OsString::from_vec(at.path.clone()).into()
            }
            (_, Some(Target::File(file))) => {
                self.view.path_of(&file).map(Into::into).unwrap_or_default()
            }
            _ => return Err(Errno::BADF.into()),
        };
        let launch = Launch {
            program: &program,
            arguments: &self.arguments(arguments)?,
            process: self.caller.process,
        };
        match self.judge.launch(&launch) {
            Ok(()) => Err(Halt::Leave),
            Err(text) => Err(Halt::Refuse(text)),
        }
    }

    fn arguments(&self, list: u64) -> Step<Vec<OsString>> {
        let mut arguments = Vec::new();
        if list == 0 {
            return Ok(arguments);
        }
        let mut total = 0;
        loop {
            let place = list.wrapping_add((arguments.len() * POINTER_BYTES) as u64);
            let [address] = self.caller.read_numbers(place)?;
            if address == 0 {
                break;
            }
            let argument = self.caller.read_string(address, MAX_ARGUMENT_BYTES)?;
            let argument = argument.ok_or(Errno::TOOBIG)?;
            total += argument.len() + POINTER_BYTES;
            if total > MAX_TOTAL_BYTES {
                return Err(Errno::TOOBIG.into());
            }
            arguments.push(OsString::from_vec(argument));
        }
        Ok(arguments)
    }
}
