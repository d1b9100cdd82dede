//! `interlock hook` as a program of its own, which starts sooner.

fn main() -> std::process::ExitCode {
    cargo_interlock::hook_main()
}
