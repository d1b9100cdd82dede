fn main() {
    let _ = interlock_dsl::policy! {
        name "case.v1";
        actor agent;
        tree source = "repo://src/**";
        deny "keep": agent to write on // wrong
        branch main = "repo://branch/main";
        ask "push": agent to push on main;
    };
}
