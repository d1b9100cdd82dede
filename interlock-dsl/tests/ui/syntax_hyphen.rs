fn main() {
    let _ = interlock_dsl::policy! {
        name "case.v1";
        extends allow-rest; // wrong
        actor release-bot; // wrong
        branch main = "repo://branch/main";
        deny "a": agent to force-push on main; // wrong
        deny "b": release_bot to push on main;
        ask "c": agent to push on main;
    };
}
