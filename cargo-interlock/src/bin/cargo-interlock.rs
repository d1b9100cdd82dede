//! The `cargo interlock` command.

fn main() -> std::process::ExitCode {
    cargo_interlock::main(cargo_interlock::Launcher::Cargo)
}
