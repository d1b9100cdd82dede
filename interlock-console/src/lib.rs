//! The console: a local web app over the same library code as the commands. It decides nothing itself.
//!
//! Screens are rendered here, where every value is escaped, and a small script fetches them. The
//! agent can reach loopback too, so writes and the values of arguments need an unlocked tab.
//!
//! ```
//! use std::io::{Read, Write};
//!
//! use interlock_host::home::Home;
//! use interlock_console::{Config, Console};
//!
//! let folder = tempfile::tempdir()?;
//! let config = Config::new(Home::of(folder.path().into()), folder.path().into());
//! let console = Console::bind("127.0.0.1:0".parse()?, config)?;
//! let host = console.url().replace("http://", "");
//! std::thread::spawn(|| console.serve());
//!
//! let (mut stream, mut page) = (std::net::TcpStream::connect(&host)?, String::new());
//! write!(stream, "GET /api/view/reviews HTTP/1.0\r\nHost: {host}\r\n\r\n")?;
//! stream.read_to_string(&mut page)?;
//! assert!(page.contains("Nothing is waiting"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod chain;
mod charts;
mod http;
mod index;
mod lock;
mod screens;
mod widgets;

use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use interlock_host::home::Home;
use interlock_store::ledger::Key;
use interlock_broker::{IoContext, Result, files};
use interlock_guard::transcripts::{self, Transcripts};

use crate::chain::Chain;
use crate::index::Index;
use crate::lock::Lock;

/// The most bytes of the newest transcripts that are held in memory.
const TRANSCRIPT_BUDGET: u64 = 32 << 20;
/// How many consoles' ports the guard is told about.
const REMEMBERED_PORTS: usize = 16;

/// What the console looks at. `interlock console --help` describes each.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Config {
    pub home: Home,
    /// The directory whose project is shown.
    pub folder: PathBuf,
    pub assets: Option<PathBuf>,
    pub receipts: PathBuf,
    pub key_file: Option<PathBuf>,
    pub receipts_head: Option<String>,
    pub policy: PathBuf,
    pub reviews: PathBuf,
    pub four_eyes: bool,
    pub sidecar: Option<PathBuf>,
    pub sidecar_admin: Option<SocketAddr>,
    pub transcripts: PathBuf,
}

impl Config {
    /// The usual files of this home, for the project that `folder` is in.
    pub fn new(home: Home, folder: PathBuf) -> Self {
        Self {
            folder,
            assets: None,
            receipts: home.receipts(),
            key_file: Some(home.key()),
            receipts_head: None,
            policy: home.policy(),
            reviews: home.reviews(),
            four_eyes: false,
            sidecar: None,
            sidecar_admin: None,
            transcripts: transcripts::usual_folder(&home),
            home,
        }
    }
}

/// All that requests share.
struct App {
    config: Config,
    address: SocketAddr,
    lock: Mutex<Lock>,
    index: Mutex<Index>,
    chain: Mutex<Chain>,
    transcripts: Mutex<Transcripts>,
    checks: Mutex<screens::ops::Checks>,
    /// Held while a policy is compared with its file and saved.
    saving: Mutex<()>,
}

impl App {
    fn key(&self) -> Option<Key> {
        Key::read(self.config.key_file.as_ref()?).ok()
    }
}

fn held<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A console that has its port.
pub struct Console {
    listener: TcpListener,
    app: Arc<App>,
}

impl Console {
    /// Takes a loopback port.
    pub fn bind(address: SocketAddr, config: Config) -> Result<Self> {
        let bound = if address.ip().is_loopback() {
            TcpListener::bind(address)
        } else {
            Err(std::io::Error::other("it is not loopback"))
        };
        let (address, listener) = bound
            .and_then(|listener| Ok((listener.local_addr()?, listener)))
            .doing("listen on", address.to_string())?;
        announce_port(&config.home, address.port());
        let app = App {
            address,
            lock: Mutex::new(Lock::new()?),
            index: Mutex::default(),
            chain: Mutex::default(),
            transcripts: Mutex::new(Transcripts::new(
                config.transcripts.clone(),
                TRANSCRIPT_BUDGET,
            )),
            checks: Mutex::default(),
            saving: Mutex::default(),
            config,
        };
        Ok(Self {
            listener,
            app: Arc::new(app),
        })
    }

    /// Where it is.
    pub fn url(&self) -> String {
        format!("http://{}", self.app.address)
    }

    /// The link that unlocks a tab. It is for the terminal alone.
    pub fn unlock_link(&self) -> String {
        format!("{}/#/unlock/{}", self.url(), held(&self.app.lock).code())
    }

    /// Serves until the process ends.
    pub fn serve(self) -> Result<()> {
        let Self { listener, app } = self;
        let follower = Arc::clone(&app);
        std::thread::spawn(move || chain::follow(&follower));
        let serve = || {
            listener.set_nonblocking(true)?;
            let runtime = tokio::runtime::Builder::new_current_thread()
                .max_blocking_threads(8)
                .enable_all()
                .build()?;
            runtime.block_on(async {
                axum::serve(
                    tokio::net::TcpListener::from_std(listener)?,
                    http::router(app),
                )
                .await
            })
        };
        serve().doing("serve", "the console")
    }
}

/// Lets the guard tell a call to this console from one to the user's own server. The lock holds without it.
fn announce_port(home: &Home, port: u16) {
    let earlier = std::fs::read_to_string(home.console_ports()).unwrap_or_default();
    let earlier: String = earlier
        .lines()
        .take(REMEMBERED_PORTS - 1)
        .map(|line| format!("{line}\n"))
        .collect();
    if home.folder.is_dir() {
        _ = files::write(&home.console_ports(), format!("{port}\n{earlier}"));
    }
}
