//! The `interlock` command.

fn main() -> std::process::ExitCode {
    cargo_interlock::main(cargo_interlock::Launcher::Direct)
}
