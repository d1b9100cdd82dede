//! A run at a terminal.

use super::checks::publishes;
use crate::scratch::{Done, Scratch};
use crate::support::confined::{eventually, inside, project};

/// A tmux server of the test's own.
struct Terminal<'s>(&'s Scratch);

impl Terminal<'_> {
    fn tmux(&self, arguments: &str) -> Done {
        self.0.sh(&format!(
            "SHELL=/bin/sh tmux -f /dev/null -S ../tmux {arguments}"
        ))
    }

    #[track_caller]
    fn shows(&self, text: &str) {
        eventually(&format!("the terminal shows {text}"), || {
            self.tmux("capture-pane -p").out.contains(text)
        });
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux("kill-server");
    }
}

#[test]
fn a_program_has_the_terminal_and_handles_ctrl_c() {
    let scratch = project(vec![], &[]);
    let script =
        "trap 'n=$((n + 1)); echo caught $n' INT; test -t 0 && echo size $(stty size < /dev/tty)
        until read -r line; do :; done; echo \"got $line after $n\"; exit 5";
    scratch.write("program", script);
    let terminal = Terminal(&scratch);
    terminal.tmux("new-session -d -x 91 -y 23 sh").ok();
    terminal
        .tmux("send-keys 'interlock run -- sh program; echo code $?' Enter")
        .ok();
    terminal.shows("size 23 91");
    terminal.tmux("send-keys C-c").ok();
    terminal.shows("caught 1");
    terminal.tmux("send-keys hello Enter").ok();
    terminal.shows("got hello after 1");
    terminal.shows("code 5");
}

#[test]
fn a_person_is_told_of_a_sealed_folder_that_holds_other_files() {
    let scratch = project(
        vec![publishes("file repo://src/parser.rs")],
        &["src/parser.rs", "src/grammar"],
    );
    let terminal = Terminal(&scratch);
    terminal
        .tmux("new-session -d 'interlock run --tier mounts -- true; read end'")
        .ok();
    terminal.shows("src is sealed");
}

#[test]
fn closing_the_terminal_reaches_the_command() {
    let scratch = project(vec![], &[]);
    scratch.write(
        "program",
        "trap 'touch hung-up; exit' HUP; echo ready; for n in $(seq 900); do sleep 0.1; done",
    );
    let terminal = Terminal(&scratch);
    terminal
        .tmux("new-session -d interlock run -- sh program")
        .ok();
    terminal.shows("ready");
    drop(terminal);
    eventually("the command hears of it", || scratch.has("hung-up"));
}

#[test]
fn a_run_that_is_still_being_prepared_shows_that_and_stops_at_ctrl_c() {
    let scratch = project(vec![], &[]);
    inside(&scratch, &[], "true").ok();
    // Preparing waits for this lock, as it would for the walk of a large tree.
    let list = std::fs::File::open(scratch.path("../.interlock/work/stand-ins.jsonl")).unwrap();
    list.lock().unwrap();
    let terminal = Terminal(&scratch);
    terminal
        .tmux("new-session -d 'trap : INT; interlock run -- touch ran; echo code $?; read end'")
        .ok();
    terminal.shows("preparing the sandbox");
    terminal.tmux("send-keys C-c").ok();
    terminal.shows("code 130");
    assert!(!scratch.has("ran"));
}
