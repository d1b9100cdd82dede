//! Timing side by side.
//!
//! A shared machine drifts by tens of percent within a minute. Criterion and Divan finish one
//! function before they start the next, which puts that drift into a ratio. Here contestants take turns.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::Result;

/// Long enough to hide the clock's cost and a cold cache.
const SHORTEST_SAMPLE: Duration = Duration::from_millis(20);

/// Takes one sample, in seconds. What it does before starting its clock is not counted.
pub type Contestant<'a> = &'a mut dyn FnMut() -> Result<f64>;

/// The median sample of each contestant, after one round to warm up.
pub fn race<const N: usize>(
    rounds: usize,
    mut contestants: [Contestant<'_>; N],
) -> Result<[f64; N]> {
    let mut samples = [const { Vec::new() }; N];
    for _ in 0..=rounds {
        for (contestant, samples) in contestants.iter_mut().zip(&mut samples) {
            samples.push(contestant()?);
        }
    }
    Ok(samples.map(|mut samples| {
        *samples[1..]
            .select_nth_unstable_by(rounds / 2, f64::total_cmp)
            .1
    }))
}

/// The seconds that one call takes. Quick work is repeated.
pub fn seconds<T>(mut work: impl FnMut() -> Result<T>) -> Result<f64> {
    let (start, mut calls) = (Instant::now(), 0);
    while calls == 0 || start.elapsed() < SHORTEST_SAMPLE {
        black_box(work()?);
        calls += 1;
    }
    Ok(start.elapsed().as_secs_f64() / f64::from(calls))
}
