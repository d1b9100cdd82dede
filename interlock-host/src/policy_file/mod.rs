//! Loads a spec or IR, in JSON or YAML, with the files that it extends. Every load validates.

mod diagnostics;
mod locate;

use std::cell::Cell;
use std::path::{Path, PathBuf};

use interlock_ir::{
    Code, Compiled, Diagnostic, Origin, Parent, ParentError, Policy, Protocol, Spec, packs,
};

pub use self::diagnostics::{Diagnostics, LocatedDiagnostic};
use self::locate::Syntax;
use crate::files::{self, FileError, IoContext};
use crate::project;

/// The most files that one policy may draw on.
const MAX_FILES: usize = 64;
const CONFLICT_HELP: &str = "this is a merge conflict; resolve it in the policy's source, and `interlock compile` writes the IR anew";

/// Why a policy does not load.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// Its file cannot be read.
    #[error(transparent)]
    File(#[from] FileError),
    /// It did not pass validation.
    #[error("{0}")]
    Invalid(#[source] Box<Diagnostics>),
    /// No pack has its name.
    #[error("{}; {}", .0.message, .0.help)]
    UnknownPack(ParentError),
}

/// Somewhere that policy files are read from.
pub trait PolicySource {
    /// A file's text, if it exists.
    fn read(&self, path: &Path) -> Result<Option<String>, FileError>;

    /// A path that is equal for all spellings of one file.
    fn identity(&self, path: &Path) -> PathBuf;

    /// What messages call the file.
    fn label(&self, path: &Path) -> PathBuf {
        path.into()
    }
}

/// The file system.
pub struct Disk;

impl PolicySource for Disk {
    fn read(&self, path: &Path) -> Result<Option<String>, FileError> {
        files::read_text_if_there(path)
    }

    fn identity(&self, path: &Path) -> PathBuf {
        path.canonicalize().unwrap_or_else(|_| path.into())
    }
}

/// A policy, with what its files said besides.
#[derive(Debug)]
pub struct Loaded {
    /// The policy.
    pub policy: Policy,
    /// Problems that did not stop it from loading.
    pub warnings: Diagnostics,
    /// Whether the file is a compiler's output.
    pub is_compiled: bool,
    /// For each rule, the name in `extends` that it came through.
    pub inherited_from: Vec<Option<String>>,
    /// The inherited rules that it leaves out.
    pub disabled: Vec<String>,
    /// The files that it extends, directly or not.
    pub parents: Vec<PathBuf>,
}

/// Loads a file, standard input for `-`, or a pack for `builtin:NAME`.
pub fn load(path: &Path) -> Result<Loaded, LoadError> {
    match path.to_str().filter(|name| name.starts_with(packs::PREFIX)) {
        Some(name) => parse(&Disk, path, pack(name)?.ir),
        None => parse(&Disk, path, &files::read_text(path)?),
    }
}

/// The pack called `builtin:NAME`.
pub fn pack(name: &str) -> Result<&'static packs::Pack, LoadError> {
    packs::find(name).map_err(LoadError::UnknownPack)
}

/// Loads a file from a source, if it is there.
pub fn load_from(source: &dyn PolicySource, path: &Path) -> Result<Option<Loaded>, LoadError> {
    source
        .read(path)?
        .map(|text| parse(source, path, &text))
        .transpose()
}

/// Loads this text as if it were the file at `path`.
pub fn parse(source: &dyn PolicySource, path: &Path, text: &str) -> Result<Loaded, LoadError> {
    let loader = Loader {
        source,
        files_read: Cell::new(0),
    };
    let mut parents = Vec::new();
    let (spec, mut compiled) = loader
        .compile(&[], path, text, &mut parents)
        .map_err(|found| LoadError::Invalid(found.into()))?;
    let inherited_from = compiled.origins.iter().map(|origin| match origin {
        Origin::Inherited(at) => Some(spec.extends[*at].clone()),
        _ => None,
    });
    Ok(Loaded {
        inherited_from: inherited_from.collect(),
        warnings: Diagnostics::locate(
            &source.label(path),
            Syntax::of(path),
            text,
            std::mem::take(&mut compiled.warnings),
        ),
        is_compiled: Protocol::from_name(&spec.protocol).is_some_and(Protocol::is_compiled),
        policy: compiled.policy,
        disabled: spec.disable,
        parents,
    })
}

struct Loader<'s> {
    source: &'s dyn PolicySource,
    files_read: Cell<usize>,
}

impl Loader<'_> {
    /// `children` are the files that are waiting for this one, outermost first.
    fn compile(
        &self,
        children: &[&Path],
        path: &Path,
        text: &str,
        parents: &mut Vec<PathBuf>,
    ) -> Result<(Spec, Compiled), Diagnostics> {
        let (label, syntax) = (self.source.label(path), Syntax::of(path));
        let spec = read_spec(syntax, text)
            .map_err(|(offset, problem)| Diagnostics::at(&label, text, offset, problem))?;
        let lineage = [children, &[path]].concat();
        let mut inherited = Diagnostics::default();
        let compiled = interlock_ir::compile(&spec, &mut |name| {
            if name.starts_with(packs::PREFIX) {
                return interlock_ir::builtin_parent(name);
            }
            self.parent(
                &lineage,
                &path.with_file_name(name),
                parents,
                &mut inherited,
            )
        });
        match compiled {
            Ok(compiled) => Ok((spec, compiled)),
            Err(problems) => {
                inherited.append(Diagnostics::locate(&label, syntax, text, problems));
                Err(inherited)
            }
        }
    }

    fn parent(
        &self,
        children: &[&Path],
        path: &Path,
        parents: &mut Vec<PathBuf>,
        problems: &mut Diagnostics,
    ) -> Result<Parent, ParentError> {
        let bad = |message: String, help: &str| ParentError {
            code: Code::BadParent,
            message,
            help: help.into(),
        };
        let identity = self.source.identity(path);
        if let Some(start) = children
            .iter()
            .position(|child| self.source.identity(child) == identity)
        {
            let circle: Vec<_> = children[start..]
                .iter()
                .chain([&path])
                .map(|file| file.display().to_string())
                .collect();
            let message = format!("these policies extend one another: {}", circle.join(" -> "));
            return Err(ParentError {
                code: Code::ExtendsCycle,
                message,
                help: "remove one of the links".into(),
            });
        }
        if self.files_read.replace(self.files_read.get() + 1) >= MAX_FILES {
            return Err(bad(
                format!("the policy draws on more than {MAX_FILES} files"),
                "merge some of them",
            ));
        }
        let as_pack = path.file_name().map(|name| {
            format!(
                "{}{}",
                packs::PREFIX,
                name.to_string_lossy().replace('_', "-")
            )
        });
        let help = &match as_pack.filter(|name| packs::find(name).is_ok()) {
            Some(name) => format!("did you mean `{name}`?"),
            None => "give `builtin:NAME`, or a path from this file's folder".into(),
        };
        let text = self
            .source
            .read(path)
            .and_then(|text| text.ok_or(std::io::ErrorKind::NotFound).doing("read", path));
        let text = text.map_err(|error| bad(error.to_string(), help))?;
        parents.push(identity);
        match self.compile(children, path, &text, parents) {
            Ok((_, compiled)) => Ok(Parent::file(compiled)),
            Err(found) => {
                problems.append(found);
                Err(bad(
                    format!("{} is invalid", path.display()),
                    "fix the problems in it",
                ))
            }
        }
    }
}

/// The spec, or a problem with its byte offset.
fn read_spec(syntax: Syntax, text: &str) -> Result<Spec, (usize, Diagnostic)> {
    let (line, column, message, help) = match syntax {
        Syntax::Json => match files::from_json(text) {
            Ok(spec) => return Ok(spec),
            Err(error) if error.is_data() => (
                error.line().max(1),
                error.column().max(1),
                files::without_position(&error),
                "correct this value",
            ),
            Err(error) => {
                let help = "JSON has no comments or trailing commas; a `.yaml` spec can have both";
                (
                    error.line(),
                    error.column(),
                    files::without_position(&error),
                    help,
                )
            }
        },
        Syntax::Yaml => match serde_saphyr::from_str_with_options(text, locate::yaml_options()) {
            Ok(spec) => return Ok(spec),
            Err(error) => {
                let (line, column) = error
                    .location()
                    .map_or((1, 1), |at| (at.line() as usize, at.column() as usize));
                (
                    line,
                    column,
                    error.without_snippet().to_string(),
                    "correct the YAML here",
                )
            }
        },
    };
    // A later protocol may have changed any shape, and then the shape is not the problem.
    #[derive(serde::Deserialize)]
    struct Header {
        protocol: String,
    }
    if let Ok(Header { protocol }) = serde_json::from_str(text)
        && Protocol::from_name(&protocol).is_none()
    {
        return Ok(Spec {
            protocol,
            policy_id: "unread".into(),
            ..Spec::default()
        });
    }
    let has_conflict = text.lines().any(|line| line.starts_with("<<<<<<< "));
    let help = if has_conflict { CONFLICT_HELP } else { help };
    let line_start: usize = text
        .split_inclusive('\n')
        .take(line.saturating_sub(1))
        .map(str::len)
        .sum();
    Err((
        text.floor_char_boundary(line_start + column.saturating_sub(1)),
        Diagnostic::new(Code::Syntax, "", message, help),
    ))
}

/// Whether a file loads, and gives this policy.
pub fn holds(path: &Path, policy: &Policy) -> bool {
    load(path).is_ok_and(|loaded| loaded.policy.hash() == policy.hash())
}

/// What is amiss, if the YAML source of a project's policy file is ahead of it.
pub fn uncompiled(policy: &Path) -> Option<String> {
    let source = project::sole_yaml_source(policy)?;
    let is_compiled = load(&source).is_ok_and(|wanted| holds(policy, &wanted.policy));
    (!is_compiled).then(|| {
        format!(
            "{} has not been compiled as it stands, and only compiled rules apply",
            source.display()
        )
    })
}
