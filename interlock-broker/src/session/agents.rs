//! The agents' own files, as the sandbox is told of them.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use interlock_agents::{Agent, Protected, StatePath};
use interlock_host::home::Home;
use interlock_host::paths::RealPath;
use interlock_sandbox::{AgentFiles, AgentSetting};

/// The files of every agent, for a command that starts in `cwd`.
pub(super) fn files(home: &Home, cwd: &RealPath) -> Vec<AgentFiles> {
    let setting = |protected: &Protected| match *protected {
        Protected::Dir(name) => AgentSetting::Dir(name),
        Protected::File { name, empty } => AgentSetting::File { name, empty },
    };
    let mut agents = Vec::new();
    for (_, client) in Agent::clients() {
        let other_state = (client.other_state)(home).into_iter();
        let mut project_settings = client.project_files(Path::new(""));
        for Protected::Dir(name) | Protected::File { name, .. } in client.project_protected {
            project_settings.push(name.into());
        }
        agents.push(AgentFiles {
            state_dir: cwd.locate(client.state_dir(home)),
            settings: client.protected.iter().map(setting).collect(),
            state_files: other_state
                .map(|(StatePath::File(path) | StatePath::Dir(path))| cwd.locate(path))
                .collect(),
            project_settings,
        });
    }
    agents
}

/// If a program is an agent, makes its state folders. It could not make them itself,
/// since the home folder is read-only inside.
pub(super) fn make_state_dirs(program: &OsStr, home: &Home, cwd: &RealPath) {
    let name = Path::new(program).file_stem();
    for (_, client) in Agent::clients() {
        if name == Some(client.program.as_ref()) {
            let state_dir = RealPath::resolve(&cwd.join(client.state_dir(home)));
            // A folder that is missing is not writable, and the agent then says what it lacks.
            _ = fs::create_dir_all(state_dir);
            for path in (client.other_state)(home) {
                if let StatePath::Dir(dir) = path {
                    _ = fs::create_dir_all(cwd.join(dir));
                }
            }
        }
    }
}
