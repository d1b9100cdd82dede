//! Taking a port, and serving on it.

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io, thread};

use interlock_host::files::{self, FileError};
use interlock_host::home::Home;

use crate::app::App;
use crate::config::Config;
use crate::lock::Lock;
use crate::routes;

/// How many consoles' ports the guard is told about.
const MAX_ANNOUNCED_PORTS: usize = 16;
const MAX_SCREEN_THREADS: usize = 8;
const LEDGER_POLL_INTERVAL: Duration = Duration::from_millis(250);

/// Why the console did not start, or has stopped.
#[derive(Debug, thiserror::Error)]
pub enum ConsoleError {
    /// Other machines could reach the address.
    #[error("cannot listen on {0}: it is not loopback")]
    NotLoopback(SocketAddr),
    /// The address cannot be had.
    #[error("cannot listen on {address}: {cause}")]
    Listen {
        /// The address.
        address: SocketAddr,
        /// The system's answer.
        cause: io::Error,
    },
    /// No unlock code could be made.
    #[error(transparent)]
    Code(#[from] FileError),
    /// Serving failed.
    #[error("cannot serve the console: {cause}")]
    Serve {
        /// The system's answer.
        cause: io::Error,
    },
}

/// A console that has its port.
pub struct Console {
    listener: TcpListener,
    app: Arc<App>,
}

impl Console {
    /// Takes a loopback port.
    pub fn bind(address: SocketAddr, config: Config) -> Result<Self, ConsoleError> {
        if !address.ip().is_loopback() {
            return Err(ConsoleError::NotLoopback(address));
        }
        let failed = |cause| ConsoleError::Listen { address, cause };
        let listener = TcpListener::bind(address).map_err(failed)?;
        let bound = listener.local_addr().map_err(failed)?;
        announce_port(&config.home, bound.port());
        let app = Arc::new(App::new(config, bound, Lock::new()?));
        Ok(Self { listener, app })
    }

    /// Where it is.
    pub fn url(&self) -> String {
        format!("http://{}", self.app.address)
    }

    /// The link that unlocks a tab. It is for the terminal alone.
    pub fn unlock_link(&self) -> String {
        format!("{}/#/unlock/{}", self.url(), self.app.lock().code())
    }

    /// Serves until the process ends.
    pub fn serve(self) -> Result<(), ConsoleError> {
        let app = Arc::clone(&self.app);
        thread::spawn(move || follow_ledger(&app));
        self.serve_http()
            .map_err(|cause| ConsoleError::Serve { cause })
    }

    fn serve_http(self) -> io::Result<()> {
        self.listener.set_nonblocking(true)?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .max_blocking_threads(MAX_SCREEN_THREADS)
            .enable_all()
            .build()?;
        runtime.block_on(async {
            let listener = tokio::net::TcpListener::from_std(self.listener)?;
            axum::serve(listener, routes::router(self.app)).await
        })
    }
}

fn follow_ledger(app: &App) -> ! {
    loop {
        // Settings that cannot be read are reported by each screen that needs the ledger.
        if let Ok(ledger) = app.ledger() {
            ledger.poll();
        }
        thread::sleep(LEDGER_POLL_INTERVAL);
    }
}

/// Lets the guard tell a call to this console from one to the user's own server.
///
/// That is only a second line of defence behind the lock, so a failure here is ignored.
fn announce_port(home: &Home, port: u16) {
    if !home.dir.is_dir() {
        return;
    }
    let earlier = fs::read_to_string(home.console_ports()).unwrap_or_default();
    let mut ports = format!("{port}\n");
    for line in earlier.lines().take(MAX_ANNOUNCED_PORTS - 1) {
        ports.push_str(line);
        ports.push('\n');
    }
    let _ = files::write(&home.console_ports(), ports);
}
