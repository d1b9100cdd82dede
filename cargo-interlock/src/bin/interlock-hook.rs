//! `interlock hook` as a program of its own, which starts in half the time.

fn main() -> std::process::ExitCode {
    cargo_interlock::hook_main()
}
