//! `builtin:allow-rest`, for policies that only restrict. The compiler always puts its rule last.

use interlock_dsl::policy;

fn main() -> std::process::ExitCode {
    policy! {
        name "allow-rest";
        actor agent;
        glob everything = "**";

        allow "allow-rest": agent to read, modify, push, force_push, execute, connect, call, risk on everything
            because "no earlier rule restricts this";

        test "any file": agent to write on "home://notes.txt" => allow;
        test "any command": agent to execute on "make test" => allow;
        test "no publishing": agent to publish on "repo://dist/app.tar" => deny;
        never agent to publish on everything;
    }
    .emit()
}
