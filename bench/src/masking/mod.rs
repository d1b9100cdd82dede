//! How many secrets the scanner misses, how many source files it alters, and how fast it reads.
//!
//! `INTERLOCK_SOURCES` names a folder of ordinary source code, and `INTERLOCK_SEED` draws other secrets and files.

mod cases;
mod peers;

use std::env;
use std::path::Path;

use anyhow::{Result, ensure};
use fastrand::Rng;
use interlock_guard::detect::secrets::Scanner;
use walkdir::WalkDir;

use self::cases::Case;
use self::peers::PEERS;
use crate::support::process::Scratch;
use crate::support::report::Report;
use crate::support::timing::{race, seconds};

/// The slower peer takes minutes for this many.
const MAX_SOURCES: usize = 3000;
const MAX_SOURCE_BYTES: u64 = 256 << 10;
const EXTENSIONS: [&str; 16] = [
    "c", "cc", "cpp", "cs", "go", "h", "java", "js", "jsx", "kt", "php", "py", "rb", "rs", "ts",
    "tsx",
];

/// A secret has passed if this much of it shows in one piece.
const SHOWN_BYTES: usize = 8;

pub fn run(report: &mut Report) -> Result<()> {
    let seed = env::var("INTERLOCK_SEED").map_or(Ok(1), |seed| seed.parse())?;
    let scanner = Scanner::default();

    let cases = cases::draw(&mut Rng::with_seed(seed));
    let passed = cases.iter().filter(|case| is_shown(&scanner, case)).count();
    let files: Vec<_> = cases
        .into_iter()
        .map(|case| ("txt".into(), case.text))
        .collect();
    let mut theirs = flagged_by_peers(&files)?;
    for (_, count) in &mut theirs {
        *count = files.len() - *count;
    }
    report.share("Secrets that pass", (passed, files.len()), &theirs, 0.02);

    if let Some(folder) = env::var_os("INTERLOCK_SOURCES") {
        let files = sources(Path::new(&folder), &mut Rng::with_seed(seed))?;
        let altered = files
            .iter()
            .filter(|(_, text)| scanner.has_secret(text.as_bytes()))
            .count();
        report.share(
            "Source files altered",
            (altered, files.len()),
            &flagged_by_peers(&files)?,
            0.003,
        );
    } else {
        eprintln!("INTERLOCK_SOURCES is not set, so no source files are scanned");
    }

    let log = cases::log(&mut Rng::with_seed(seed), 100_000_000);
    let [time] = race(
        9,
        [&mut || seconds(|| Ok(stream(&scanner, log.as_bytes())))],
    )?;
    report.time_alone("Scanning 100 MB of logs", time);
    Ok(())
}

fn is_shown(scanner: &Scanner, case: &Case) -> bool {
    let masked = scanner.mask(&case.text);
    (SHOWN_BYTES..=case.secret.len())
        .any(|end| masked.contains(&case.secret[end - SHOWN_BYTES..end]))
}

fn stream(scanner: &Scanner, text: &[u8]) -> Vec<u8> {
    let (mut stream, mut out) = (scanner.stream(), Vec::new());
    for piece in text.chunks(64 << 10) {
        out.clear();
        stream.push(piece, &mut out);
    }
    stream.finish(&mut out);
    out
}

/// A sample of the source files in a folder: each one's extension and text.
fn sources(folder: &Path, rng: &mut Rng) -> Result<Vec<(String, String)>> {
    let mut paths = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let entry = entry?;
        let extension = entry
            .path()
            .extension()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        if entry.file_type().is_file()
            && EXTENSIONS.contains(&extension.as_str())
            && entry.metadata()?.len() <= MAX_SOURCE_BYTES
        {
            paths.push((extension, entry.into_path()));
        }
    }
    ensure!(
        !paths.is_empty(),
        "{} holds no source files",
        folder.display()
    );
    rng.shuffle(&mut paths);
    let mut files = Vec::new();
    for (extension, path) in paths.into_iter().take(MAX_SOURCES) {
        files.push((
            extension,
            String::from_utf8_lossy(&std::fs::read(path)?).into_owned(),
        ));
    }
    Ok(files)
}

/// In how many of the files each installed peer finds something.
fn flagged_by_peers(files: &[(String, String)]) -> Result<Vec<(&'static str, usize)>> {
    let scratch = Scratch::new()?;
    for (number, (extension, text)) in files.iter().enumerate() {
        scratch.write(&format!("{number}.{extension}"), text)?;
    }
    let mut counts = Vec::new();
    for peer in &PEERS {
        match peer.scan(&scratch)? {
            Some(flagged) => counts.push((peer.program, flagged.len())),
            None => eprintln!("{} is not on PATH, and is left out", peer.program),
        }
    }
    Ok(counts)
}
