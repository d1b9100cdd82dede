//! The program that makes the calls: a round for each seed, several at once.

use std::fmt::{Debug, Write};
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, thread};

use fastrand::Rng;
use nix::sched::{CloneFlags, unshare};
use rustix::fs::{CWD, Mode, OFlags, open};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};

use super::calls;

const THREADS: usize = 3;
const CALLS_IN_ROUND: usize = 200;
const SLOTS: usize = 6;

pub(super) fn round_dir(arena: &Path, seed: u64) -> PathBuf {
    arena.join(seed.to_string())
}

pub(super) fn log_path(arena: &Path, seed: u64) -> PathBuf {
    arena.join(format!("{seed}.log"))
}

pub(super) fn play_all(arena: &Path, seeds: Range<u64>) {
    // Root has no capabilities inside a run.
    let none = CapabilitySet::empty();
    let sets = CapabilitySets {
        effective: none,
        permitted: none,
        inheritable: none,
    };
    set_capabilities(None, sets).unwrap();
    thread::scope(|scope| {
        for offset in 0..THREADS {
            let own_seeds = seeds.clone().skip(offset).step_by(THREADS);
            scope.spawn(move || {
                // Each has its own current folder and umask.
                unshare(CloneFlags::CLONE_FS).unwrap();
                own_seeds.for_each(|seed| play(arena, seed));
            });
        }
    });
}

fn play(arena: &Path, seed: u64) {
    let usual_umask = || rustix::process::umask(Mode::WGRP | Mode::WOTH);
    usual_umask();
    let mut player = Player::new(round_dir(arena, seed).join("top"), seed);
    let mut log = String::new();
    for _ in 0..CALLS_IN_ROUND {
        let (name, call) = player.pick(calls::ALL);
        let result = if player.one_in(10) {
            thread::scope(|scope| scope.spawn(|| call(&mut player)).join().unwrap())
        } else {
            call(&mut player)
        };
        let result = result.map_err(|error| error.to_string());
        writeln!(log, "{name} {}-> {result:?}", player.arguments).unwrap();
        player.arguments.clear();
    }
    usual_umask();
    fs::write(log_path(arena, seed), log).unwrap();
}

/// The state of one round.
pub(super) struct Player {
    pub rng: Rng,
    /// The folder in which it makes, removes and renames.
    pub top: PathBuf,
    slots: Vec<OwnedFd>,
    /// Those of the current call, for the log.
    arguments: String,
}

/// One of a round's open descriptors, or with none, its current folder.
pub(super) type Slot = Option<usize>;

impl Player {
    fn new(top: PathBuf, seed: u64) -> Self {
        fs::create_dir_all(top.join("a/a")).unwrap();
        env::set_current_dir(&top).unwrap();
        for file in ["b", "a/b"] {
            fs::write(file, file).unwrap();
        }
        symlink("a", "c").unwrap();
        let opened = [".", "a", "a/a", "b", "a/b", "."]
            .map(|path| open(path, OFlags::RDONLY, Mode::empty()).unwrap());
        Self {
            rng: Rng::with_seed(seed),
            top,
            slots: opened.into(),
            arguments: String::new(),
        }
    }

    pub(super) fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    pub(super) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// Adds an argument to the log.
    pub(super) fn noted<T: Debug>(&mut self, argument: T) -> T {
        write!(self.arguments, "{argument:?} ").unwrap();
        argument
    }

    /// Picks an argument.
    pub(super) fn argument<T: Copy + Debug>(&mut self, choices: &[T]) -> T {
        let picked = self.pick(choices);
        self.noted(picked)
    }

    pub(super) fn any_slot(&mut self) -> Slot {
        Some(self.rng.usize(..SLOTS))
    }

    pub(super) fn slots(&self) -> impl Iterator<Item = Slot> {
        (0..SLOTS).map(Some)
    }

    pub(super) fn fd(&self, slot: Slot) -> BorrowedFd<'_> {
        slot.map_or(CWD, |at| self.slots[at].as_fd())
    }

    /// The first two slots keep their folders, so that most paths lead somewhere.
    pub(super) fn keep(&mut self, file: OwnedFd) {
        let at = self.rng.usize(2..SLOTS);
        self.slots[at] = file;
    }
}
