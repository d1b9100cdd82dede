//! `run` and `run --plan`. Every test holds as root and as an ordinary user.
#![cfg(target_os = "linux")]

mod accounts;
mod asks;
mod boundary;
mod checks;
mod commands;
mod controls;
mod differential;
mod git;
mod git_settings;
mod git_window;
mod layers;
mod live;
mod own_files;
mod placeholders;
mod plan;
mod process;
mod refusals;
mod rules;
mod stand_ins;
mod supervised;
mod terminal;
mod tiers;
mod tools;
