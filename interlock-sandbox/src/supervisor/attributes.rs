//! Calls that set something on a file that exists, or ask whether it may be written.

use rustix::fs::{
    Access, AtFlags, CWD, FileType, Mode, OFlags, accessat, chmod, chownat, fcntl_getfl, ftruncate,
    open, removexattr, setxattr, utimensat,
};
use rustix::io::Errno;

use super::call::{Attribute, Subject};
use super::host_view::{Name, Site, path_to};
use super::lookup::{self, Target};
use super::reply::{Halt, Step};
use super::request::Request;
use crate::file_tree::FileKind;
use crate::judge::Action;

impl Request<'_> {
    fn existing_name(&mut self, subject: &Subject) -> Step<(Name, FileKind)> {
        let target = lookup::existing(self.caller, subject)?;
        if let (Subject::Descriptor(_), Target::File(file)) = (subject, &target) {
            // What only marks a place has no attributes to set.
            if fcntl_getfl(file)?.contains(OFlags::PATH) {
                return Err(Halt::Leave);
            }
        }
        let name = self.name(target)?;
        let name = self.view.uncover(name);
        let kind = name.kind().ok_or(Errno::NOENT)?;
        Ok((name, kind))
    }

    pub(super) fn set(&mut self, subject: &Subject, attribute: &Attribute) -> Step<()> {
        let (name, kind) = self.existing_name(subject)?;
        let is_regular =
            (name.status).is_some_and(|status| status.file_type() == FileType::RegularFile);
        let action = match attribute {
            Attribute::Length(_) if !is_regular => return Err(Halt::Leave),
            Attribute::Length(_) => Action::Write,
            _ => Action::SetAttributes,
        };
        self.require(&name, action, kind)?;
        self.require_for_other_names(&name, action)?;

        let file = name.pin()?;
        let path = path_to(&file);
        match attribute {
            Attribute::Length(length) => {
                let flags = OFlags::WRONLY | OFlags::CLOEXEC;
                ftruncate(open(path, flags, Mode::empty())?, *length)?;
            }
            Attribute::Mode(_) if kind == FileKind::Symlink => return Err(Errno::OPNOTSUPP.into()),
            Attribute::Mode(mode) => chmod(path, *mode)?,
            Attribute::Owner(user, group) => chownat(file, "", *user, *group, AtFlags::EMPTY_PATH)?,
            Attribute::Times(times) => utimensat(file, "", times, AtFlags::EMPTY_PATH)?,
            Attribute::Extended(key, value, flags) => setxattr(path, key, value, *flags)?,
            Attribute::NoExtended(key) => removexattr(path, key)?,
        }
        Ok(())
    }

    pub(super) fn access(&mut self, subject: &Subject, wanted: Access) -> Step<()> {
        let (name, kind) = match self.existing_name(subject) {
            Err(Halt::Refuse(_)) => return Err(Halt::Leave),
            found => found?,
        };
        if !self.may_write(&name, kind) {
            return Err(Halt::Leave);
        }
        Ok(accessat(
            CWD,
            path_to(&name.pin()?),
            wanted,
            AtFlags::empty(),
        )?)
    }

    pub(super) fn may_write(&mut self, name: &Name, kind: FileKind) -> bool {
        match name.site {
            Site::Host => self.judge.may_write(&name.path, kind),
            Site::Copy | Site::Private => true,
            Site::Covered => false,
        }
    }
}
