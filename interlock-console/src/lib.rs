//! The console: a local web app over the same library code as the commands. It holds markup and
//! HTTP, and decides nothing itself.
//!
//! This crate is internal to Interlock, and its API may change in any release.
//!
//! Screens are rendered here, where every value is escaped, and a small script fetches them. The
//! agent can reach loopback too, so writes and the values of arguments need an unlocked tab.
//!
//! ```
//! use std::io::{Read, Write};
//!
//! use interlock_console::{Config, Console};
//! use interlock_host::{home::Home, paths::RealPath};
//!
//! let dir = tempfile::tempdir()?;
//! let config = Config::new(Home::at(dir.path())?, RealPath::resolve(dir.path()));
//! let console = Console::bind("127.0.0.1:0".parse()?, config)?;
//! let host = console.url().replace("http://", "");
//! std::thread::spawn(|| console.serve());
//!
//! let mut stream = std::net::TcpStream::connect(&host)?;
//! write!(stream, "GET /api/view/reviews HTTP/1.0\r\nHost: {host}\r\n\r\n")?;
//! let mut page = String::new();
//! stream.read_to_string(&mut page)?;
//! assert!(page.contains("Nothing is waiting"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod admission;
mod app;
mod charts;
mod checks;
mod config;
mod error;
mod filter;
mod lock;
mod page;
mod routes;
mod screens;
mod server;
mod visit;
mod widgets;

pub use self::config::Config;
pub use self::server::{Console, ConsoleError};
