//! The folder in which a run installs tools, and the variables that send installers there.
//!
//! It lies in the project's work folder, which other projects' runs and verifiers cannot see. Inside
//! it has a path that leads nowhere outside, so nothing that the agent installs is run unconfined.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use interlock_host::files::{self, FileError, IoContext};
use interlock_host::home::Home;
use interlock_host::paths::RealPath;
use interlock_sandbox::{Access, Job, Sandbox};

const FOLDER: &str = "tools";

/// Each variable, with the place in the folder that it names.
const PLACES: &[(&str, &str)] = &[
    ("UV_TOOL_DIR", "uv/tools"),
    ("UV_TOOL_BIN_DIR", "bin"),
    ("UV_PYTHON_INSTALL_DIR", "uv/python"),
    ("UV_PYTHON_BIN_DIR", "bin"),
    ("BUN_INSTALL_GLOBAL_DIR", "bun"),
    ("BUN_INSTALL_BIN", "bin"),
    // `PNPM_HOME` would move the store too, and pnpm would then install each project anew.
    ("pnpm_config_global_dir", "pnpm"),
    ("pnpm_config_global_bin_dir", "bin"),
    ("CARGO_INSTALL_ROOT", ""),
    ("GOBIN", "bin"),
    ("PIPX_HOME", "pipx"),
    ("PIPX_BIN_DIR", "bin"),
    ("PIPX_MAN_DIR", "share/man"),
    ("PYTHONUSERBASE", ""),
    ("GEM_HOME", "gem"),
];

/// Lets an agent's job install tools, and run them.
pub(crate) fn offer(job: &mut Job, sandbox: &Sandbox, home: &Home) -> Result<(), FileError> {
    let (source, inside) = folder(sandbox);
    prepare(&source, home).doing("prepare", &source)?;
    job.supply(&source, &inside, Access::Writable);
    for (variable, place) in PLACES {
        if !names_writable_dir(variable, sandbox) {
            job.set_variable(variable, inside.join(place).components().as_path());
        }
    }
    if let Some(own) = env::var_os("GEM_HOME") {
        // An empty last entry stands for the usual folders.
        let rest = env::var_os("GEM_PATH").unwrap_or_default();
        job.set_variable("GEM_PATH", [own, rest].join(":".as_ref()));
    }
    if !names_writable_dir("npm_config_prefix", sandbox) {
        direct_npm(job, sandbox, &inside)?;
    }
    let mut dirs = program_dirs(&inside);
    dirs.extend(managed_pythons(home));
    job.set_variable("PATH", search_path_with(dirs));
    Ok(())
}

/// Lets a generator's job run the tools that have been installed.
pub(crate) fn lend(job: &mut Job, sandbox: &Sandbox) {
    let (source, inside) = folder(sandbox);
    if source.is_dir() {
        job.supply(&source, &inside, Access::ReadOnly);
        job.set_variable("PATH", search_path_with(program_dirs(&inside)));
    }
}

/// The folder on the host, and inside.
fn folder(sandbox: &Sandbox) -> (PathBuf, PathBuf) {
    let own_dir = sandbox.confinement().own_dir();
    (sandbox.work_dir().join(FOLDER), own_dir.join(FOLDER))
}

fn program_dirs(inside: &Path) -> Vec<PathBuf> {
    vec![inside.join("bin"), inside.join("gem/bin")]
}

/// They go last, so that the agent cannot put a program in the place of the user's, or of itself.
fn search_path_with(dirs: Vec<PathBuf>) -> OsString {
    let inherited = env::var_os("PATH").filter(|path| !path.is_empty());
    let mut path = inherited.unwrap_or_else(|| "/usr/bin:/bin".into());
    for dir in dirs {
        path.push(":");
        path.push(dir);
    }
    path
}

fn names_writable_dir(variable: &str, sandbox: &Sandbox) -> bool {
    let Some(dir) = env::var_os(variable).map(PathBuf::from) else {
        return false;
    };
    dir.is_absolute() && sandbox.confinement().access(&RealPath::resolve(&dir)) == Access::Writable
}

/// The agent has had the folder before, so no symlink in it is followed out of it. What the agent has
/// spoilt there spoils only its own installs, and does not stop the run.
fn prepare(source: &Path, home: &Home) -> io::Result<()> {
    fs::create_dir_all(source)?;
    let dir = Dir::open_ambient_dir(source, cap_std::ambient_authority())?;
    // `npx` needs the second to exist.
    for name in ["bin", "lib"] {
        _ = dir.create_dir(name);
    }
    let user_base = dir_from("PYTHONUSERBASE").unwrap_or_else(|| home.user.join(".local"));
    for version in entries(&user_base.join("lib")) {
        let packages = version.join("site-packages");
        if packages.is_dir() {
            _ = keep_python_packages(&dir, &packages, &user_base);
        }
    }
    Ok(())
}

/// Python has one user's folder, so the new one leads on to the old.
fn keep_python_packages(dir: &Dir, packages: &Path, user_base: &Path) -> io::Result<()> {
    let relative = packages.strip_prefix(user_base).map_err(io::Error::other)?;
    dir.create_dir_all(relative)?;
    let file = relative.join("interlock.pth");
    // Opening a pipe of that name would never end.
    _ = dir.remove_file(&file);
    let quoted = serde_json::to_string(packages)?;
    let mut made = dir.open_with(
        file,
        cap_std::fs::OpenOptions::new().write(true).create_new(true),
    )?;
    io::Write::write_all(
        &mut made,
        format!("import site; site.addsitedir({quoted})\n").as_bytes(),
    )
}

/// npm's global settings lie under its prefix, and nvm refuses to work if a variable names that.
fn direct_npm(job: &mut Job, sandbox: &Sandbox, inside: &Path) -> Result<(), FileError> {
    let node = which::which("node")
        .ok()
        .map(|node| RealPath::resolve(&node));
    let settings = node.and_then(|node| Some(node.parent()?.parent()?.join("etc/npmrc")));
    // The agent must not choose a file for the broker to read.
    let access = |file: &Path| sandbox.confinement().access(&RealPath::resolve(file));
    let settings = settings.filter(|file| file.is_file() && access(file) == Access::ReadOnly);
    let is_chosen =
        env::vars_os().any(|(name, _)| name.eq_ignore_ascii_case("npm_config_globalconfig"));
    if env::var_os("NVM_DIR").is_none() || is_chosen {
        job.set_variable("npm_config_prefix", inside);
        if let Some(file) = settings.filter(|_| !is_chosen) {
            job.set_variable("npm_config_globalconfig", file);
        }
        return Ok(());
    }
    let mut text = match settings {
        Some(file) => files::read_text(&file)?,
        None => String::new(),
    };
    text += &format!("\nprefix={}\n", inside.display());
    let (source, inside) = (
        sandbox.work_dir().join("npmrc"),
        inside.with_file_name("npmrc"),
    );
    files::write(&source, text)?;
    job.supply(&source, &inside, Access::ReadOnly);
    job.set_variable("npm_config_globalconfig", inside);
    Ok(())
}

/// uv looks in one folder for the Pythons that it installs. It finds the user's own on `PATH`.
fn managed_pythons(home: &Home) -> Vec<PathBuf> {
    let data = dir_from("XDG_DATA_HOME").unwrap_or_else(|| home.user.join(".local/share"));
    let top = dir_from("UV_PYTHON_INSTALL_DIR").unwrap_or_else(|| data.join("uv/python"));
    let mut dirs: Vec<_> = entries(&top)
        .iter()
        .map(|python| python.join("bin"))
        .collect();
    dirs.retain(|dir| dir.is_dir() && env::join_paths([dir]).is_ok());
    dirs
}

fn dir_from(variable: &str) -> Option<PathBuf> {
    env::var_os(variable)
        .map(PathBuf::from)
        .filter(|dir| dir.is_absolute())
}

/// What a folder of the user's holds. One that cannot be read has nothing to offer inside either.
fn entries(dir: &Path) -> Vec<PathBuf> {
    let listed = fs::read_dir(dir).into_iter().flatten().flatten();
    let mut paths: Vec<_> = listed.map(|entry| entry.path()).collect();
    paths.sort_unstable();
    paths
}
