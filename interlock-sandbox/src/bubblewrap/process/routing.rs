//! The fixed netlink messages that set a job's network up. The numbers are those of the kernel's headers.

use std::io;
use std::net::Ipv4Addr;
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use nix::libc;
use rustix::net::{RecvFlags, SendFlags, recv, send};

/// The job's own address. Without one besides loopback, programs take the network to be down.
pub const OWN_ADDRESS: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 1);
pub(super) const DNS_PORT: u16 = 53;

const LOOPBACK_INDEX: u32 = 1;
/// How long bubblewrap may take to bring the loopback device up.
const UP_TIMEOUT: Duration = Duration::from_secs(10);
const UP_RETRY: Duration = Duration::from_micros(100);

const REQUEST: u16 = libc::NLM_F_REQUEST as u16;
const CREATE: u16 =
    (libc::NLM_F_REQUEST | libc::NLM_F_ACK | libc::NLM_F_CREATE | libc::NLM_F_APPEND) as u16;
const HEADER_BYTES: usize = 16;

fn attribute(kind: u16, value: &[u8]) -> Vec<u8> {
    let length = 4 + value.len() as u16;
    let mut bytes = [&length.to_ne_bytes(), &kind.to_ne_bytes(), value].concat();
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}

fn nested(kind: u16, attributes: &[Vec<u8>]) -> Vec<u8> {
    attribute(kind | libc::NLA_F_NESTED as u16, &attributes.concat())
}

fn number(kind: u16, value: i32) -> Vec<u8> {
    attribute(kind, &value.to_be_bytes())
}

fn text(kind: u16, value: &str) -> Vec<u8> {
    attribute(kind, &[value.as_bytes(), b"\0"].concat())
}

fn message(kind: u16, flags: u16, start: &[u8], attributes: &[Vec<u8>]) -> Vec<u8> {
    let body = [start, &attributes.concat()].concat();
    let length = (HEADER_BYTES + body.len()) as u32;
    [
        &length.to_ne_bytes()[..],
        &kind.to_ne_bytes(),
        &flags.to_ne_bytes(),
        &[0; 8],
        &body,
    ]
    .concat()
}

/// Sends messages, of which so many ask to be acknowledged.
fn exchange(socket: &OwnedFd, messages: &[u8], acknowledgements: usize) -> io::Result<()> {
    send(socket, messages, SendFlags::empty())?;
    for _ in 0..acknowledgements {
        let mut reply = [0; HEADER_BYTES + 4];
        // The kernel has answered by the time that `send` returns.
        recv(socket, &mut reply, RecvFlags::DONTWAIT)?;
        let [.., a, b, c, d] = reply;
        match i32::from_ne_bytes([a, b, c, d]) {
            0 => {}
            error => return Err(io::Error::from_raw_os_error(-error)),
        }
    }
    Ok(())
}

/// As `ip route add default dev lo` and `ip address add 198.18.0.1/32 dev lo`.
pub(super) fn add_default_route(socket: &OwnedFd) -> io::Result<()> {
    let (family, device) = (libc::AF_INET as u8, LOOPBACK_INDEX.to_ne_bytes());
    let start = [
        family,
        0,
        0,
        0,
        libc::RT_TABLE_MAIN,
        libc::RTPROT_BOOT,
        libc::RT_SCOPE_LINK,
        libc::RTN_UNICAST,
        0,
        0,
        0,
        0,
    ];
    let route = message(
        libc::RTM_NEWROUTE,
        CREATE,
        &start,
        &[attribute(libc::RTA_OIF, &device)],
    );
    let deadline = Instant::now() + UP_TIMEOUT;
    while let Err(error) = exchange(socket, &route, 1) {
        if error.kind() != io::ErrorKind::NetworkDown || Instant::now() > deadline {
            return Err(error);
        }
        std::thread::sleep(UP_RETRY);
    }
    let start = [[family, 32, 0, libc::RT_SCOPE_UNIVERSE], device].concat();
    let local = attribute(libc::IFA_LOCAL, &OWN_ADDRESS.octets());
    exchange(
        socket,
        &message(libc::RTM_NEWADDR, CREATE, &start, &[local]),
        1,
    )
}

fn expression(name: &str, attributes: &[Vec<u8>]) -> Vec<u8> {
    nested(1, &[text(1, name), nested(2, attributes)])
}

fn compare(operator: i32, value: &[u8]) -> Vec<u8> {
    expression(
        "cmp",
        &[
            number(1, libc::NFT_REG_1),
            number(2, operator),
            nested(3, &[attribute(1, value)]),
        ],
    )
}

fn has_protocol(protocol: i32) -> Vec<u8> {
    let load = expression(
        "meta",
        &[
            number(1, libc::NFT_REG_1),
            number(2, libc::NFT_META_L4PROTO),
        ],
    );
    [load, compare(libc::NFT_CMP_EQ, &[protocol as u8])].concat()
}

/// Compares the bytes at an offset in one of a packet's headers.
fn field(header: i32, offset: i32, operator: i32, value: &[u8]) -> Vec<u8> {
    let place = [
        number(1, libc::NFT_REG_1),
        number(2, header),
        number(3, offset),
        number(4, value.len() as i32),
    ];
    [expression("payload", &place), compare(operator, value)].concat()
}

fn redirect_to(port: u16) -> Vec<u8> {
    let load = [
        number(1, libc::NFT_REG_1),
        nested(2, &[attribute(1, &port.to_be_bytes())]),
    ];
    [
        expression("immediate", &load),
        expression("redir", &[number(1, libc::NFT_REG_1)]),
    ]
    .concat()
}

/// As these rules in a `nat` chain on nftables' output hook:
///
/// ```text
/// meta l4proto tcp ip daddr != 127.0.0.0/8 ip daddr != 198.18.0.1 redirect to :PORT
/// udp dport 53 redirect to :53
/// ```
pub(super) fn redirect(socket: &OwnedFd, port: u16) -> io::Result<()> {
    const NAME: &str = "interlock";
    let subsystem = libc::NFNL_SUBSYS_NFTABLES as u16;
    let mark = |kind: i32| {
        message(
            kind as u16,
            REQUEST,
            &[[0, 0], subsystem.to_be_bytes()].concat(),
            &[],
        )
    };
    let new = |kind: i32, attributes: &[Vec<u8>]| {
        message(
            subsystem << 8 | kind as u16,
            CREATE,
            &[libc::NFPROTO_IPV4 as u8, 0, 0, 0],
            attributes,
        )
    };
    let rule = |expressions: &[Vec<u8>]| {
        new(
            libc::NFT_MSG_NEWRULE,
            &[text(1, NAME), text(2, NAME), nested(4, expressions)],
        )
    };
    let not_to = |start: &[u8]| {
        field(
            libc::NFT_PAYLOAD_NETWORK_HEADER,
            16,
            libc::NFT_CMP_NEQ,
            start,
        )
    };
    let to_dns = field(
        libc::NFT_PAYLOAD_TRANSPORT_HEADER,
        2,
        libc::NFT_CMP_EQ,
        &DNS_PORT.to_be_bytes(),
    );
    let hook = nested(
        4,
        &[
            number(1, libc::NF_INET_LOCAL_OUT),
            number(2, libc::NF_IP_PRI_NAT_DST),
        ],
    );
    let changes = [
        new(libc::NFT_MSG_NEWTABLE, &[text(1, NAME)]),
        new(
            libc::NFT_MSG_NEWCHAIN,
            &[text(1, NAME), text(3, NAME), hook, text(7, "nat")],
        ),
        rule(&[
            has_protocol(libc::IPPROTO_TCP),
            not_to(&[127]),
            not_to(&OWN_ADDRESS.octets()),
            redirect_to(port),
        ]),
        rule(&[
            has_protocol(libc::IPPROTO_UDP),
            to_dns,
            redirect_to(DNS_PORT),
        ]),
    ];
    let batch = [
        mark(libc::NFNL_MSG_BATCH_BEGIN),
        changes.concat(),
        mark(libc::NFNL_MSG_BATCH_END),
    ];
    exchange(socket, &batch.concat(), changes.len())
}
