//! Seeded mutation fuzzing, for ordinary tests.
//!
//! `INTERLOCK_SEED` picks other inputs. `INTERLOCK_FUZZ_SECONDS` runs for that long instead of a
//! fixed number of rounds.

use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

pub use fastrand::Rng;

/// One input that takes this long is a hang, however busy the machine is.
const TIMEOUT: Duration = Duration::from_secs(120);
const MAX_INPUT_BYTES: usize = 16 << 10;
/// What tends to trouble any parser.
const AWKWARD: [&str; 12] = [
    "\0",
    "\n",
    "\r\n",
    "\t",
    " ",
    "\"",
    "\\",
    "é",
    "\u{feff}",
    "\u{1f980}",
    "-1",
    "18446744073709551615",
];

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| {
        text.parse()
            .unwrap_or_else(|_| panic!("{name} must be a number"))
    })
}

/// The same numbers on every run with the same `INTERLOCK_SEED`.
pub fn seeded() -> Rng {
    Rng::with_seed(setting("INTERLOCK_SEED").unwrap_or(1))
}

/// What inputs are made from.
pub struct Corpus<'a> {
    /// Well-formed inputs.
    pub samples: &'a [&'a str],
    /// Words of the grammar, with white space between them.
    pub words: &'a str,
}

impl Corpus<'_> {
    /// One of the samples, with a few edits.
    pub fn mutant(&self, rng: &mut Rng) -> Vec<u8> {
        let sample = |rng: &mut Rng| self.samples[rng.usize(..self.samples.len())].as_bytes();
        let piece = |rng: &mut Rng, length: usize| {
            let (start, most) = (rng.usize(..=length), 1 << rng.usize(..10));
            start..length.min(start + rng.usize(..=most))
        };
        let words: Vec<_> = self.words.split_whitespace().collect();
        let mut bytes = sample(rng).to_vec();
        for _ in 0..1 << rng.usize(..3) {
            let range = piece(rng, bytes.len());
            let at = range.start;
            let (place, new) = match rng.u8(..10) {
                0 => (range, Vec::new()),
                1 => (at..bytes.len().min(at + 1), vec![rng.u8(..)]),
                2 => (at..at, bytes[range].repeat(1 << rng.usize(..7))),
                3 => (at..at, AWKWARD[rng.usize(..AWKWARD.len())].into()),
                4 => {
                    let other = sample(rng);
                    (range, other[piece(rng, other.len())].into())
                }
                5 => {
                    let mut lines: Vec<_> = bytes.split_inclusive(|&byte| byte == b'\n').collect();
                    if !lines.is_empty() {
                        let line = lines.remove(rng.usize(..lines.len()));
                        for _ in 0..rng.u8(..3) {
                            lines.insert(rng.usize(..=lines.len()), line);
                        }
                    }
                    (0..bytes.len(), lines.concat())
                }
                6 => (range, words[rng.usize(..words.len())].into()),
                7 => (
                    at..at,
                    format!(" {} ", words[rng.usize(..words.len())]).into(),
                ),
                _ => (at..at, words[rng.usize(..words.len())].into()),
            };
            bytes.splice(place, new);
            bytes.truncate(MAX_INPUT_BYTES);
        }
        bytes
    }

    /// Checks a property of mutants. It says whether the input was accepted, and some must be.
    pub fn fuzz(&self, rounds: u64, mut property: impl FnMut(&[u8]) -> bool) {
        let (mut rng, started) = (seeded(), Instant::now());
        let seconds = setting("INTERLOCK_FUZZ_SECONDS");
        let (mut tried, mut accepted) = (0, 0);
        let (announce, inputs) = channel();
        std::thread::spawn(move || watch(&inputs));
        while seconds.map_or(tried < rounds, |seconds| {
            started.elapsed().as_secs() < seconds
        }) {
            let input = self.mutant(&mut rng);
            announce
                .send(input.clone())
                .expect("the watcher outlives the loop");
            let result = catch_unwind(AssertUnwindSafe(|| property(&input)));
            accepted += u64::from(
                result.unwrap_or_else(|_| panic!("input {tried}: \"{}\"", input.escape_ascii())),
            );
            tried += 1;
        }
        println!("{tried} inputs, {accepted} accepted");
        assert!(
            accepted > 0 && accepted < tried,
            "{accepted} of {tried} inputs were accepted"
        );
    }

    /// As [`Self::fuzz`], for a parser of text.
    pub fn fuzz_text(&self, rounds: u64, mut property: impl FnMut(&str) -> bool) {
        self.fuzz(rounds, |bytes| property(&String::from_utf8_lossy(bytes)));
    }
}

/// A thread that hangs cannot be stopped, so the process ends.
fn watch(inputs: &Receiver<Vec<u8>>) {
    let mut current = Vec::new();
    loop {
        match inputs.recv_timeout(TIMEOUT) {
            Ok(next) => current = next,
            Err(RecvTimeoutError::Disconnected) => return,
            Err(RecvTimeoutError::Timeout) => {
                // The test harness would swallow `eprintln!`.
                _ = writeln!(
                    std::io::stderr(),
                    "this input hangs: \"{}\"",
                    current.escape_ascii()
                );
                std::process::exit(101);
            }
        }
    }
}
