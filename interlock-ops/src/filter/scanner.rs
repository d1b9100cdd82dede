//! What the filter masks by.

use std::panic::catch_unwind;
use std::path::PathBuf;

use interlock_guard::detect::secrets::Scanner;
use interlock_guard::{Site, masking};
use interlock_host::home::Home;
use interlock_host::paths::RealPath;
use interlock_host::places::Location;
use interlock_host::settings::{Flags, Settings};

/// The scanner for the current folder. It is `None` only if the policies in force were read, and
/// mask nothing. Whatever fails, the output is still masked by all that can be had.
pub(super) fn load(policy: Option<PathBuf>) -> Option<Scanner> {
    catch_unwind(|| load_here(policy)).unwrap_or_else(|_| Some(Scanner::default()))
}

fn load_here(policy: Option<PathBuf>) -> Option<Scanner> {
    let (Ok(home), Ok(cwd)) = (Home::find(), RealPath::current_dir()) else {
        return Some(masking::fallback_scanner(None));
    };
    let location = Location::new(&home, cwd, &[]);
    let flags = Flags {
        policy,
        ..Flags::default()
    };
    if let Ok(settings) = Settings::load(home.clone(), flags)
        && let Ok(scanner) = masking::scanner_for(&settings, &location)
    {
        return scanner;
    }
    Some(masking::fallback_scanner(Some(Site::new(&home, location))))
}
