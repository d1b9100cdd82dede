//! Connections that the gateway wants to know of.
//!
//! The kernel makes most of them, from arguments that another thread may have changed by then. So
//! nothing here is a boundary.

use std::os::fd::AsFd;

use rustix::fs::{AtFlags, FileType};
use rustix::net::{SocketType, sockopt};

use super::call::{Address, PathAt, Subject};
use super::host_view::Site;
use super::lookup;
use super::reply::{Halt, Step};
use super::request::Request;
use crate::gateway::Gateway;

impl Request<'_> {
    pub(super) fn connect(
        &mut self,
        gateway: &dyn Gateway,
        socket: i32,
        address: Address,
    ) -> Step<()> {
        match address {
            Address::Unix(at) => self.connect_to_file(gateway, at),
            Address::Internet(to) if gateway.diverts(to) => {
                let socket = self.caller.descriptor(socket)?;
                if sockopt::socket_type(&socket)? != SocketType::STREAM {
                    return Err(Halt::Leave);
                }
                Ok(gateway.divert(socket.as_fd(), to)?)
            }
            Address::Internet(_) => Err(Halt::Leave),
        }
    }

    fn connect_to_file(&mut self, gateway: &dyn Gateway, at: PathAt) -> Step<()> {
        let target = lookup::existing(self.caller, &Subject::Path(at, AtFlags::empty()))?;
        let name = self.name(target).map_err(|_| Halt::Leave)?;
        if let Some(status) = name.status
            && status.file_type() == FileType::Socket
            && name.site == Site::Host
            && !self.own_sockets.contains(&status.identity())
        {
            gateway.admit_socket(&name.path).map_err(Halt::Refuse)?;
        }
        Err(Halt::Leave)
    }
}
