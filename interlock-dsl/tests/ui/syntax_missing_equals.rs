fn main() {
    let _ = interlock_dsl::policy! {
        name "case.v1";
        actor agent;
        tree source "repo://src/**"; // wrong
        allow "edit": agent to write on source;
    };
}
