use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::Result;
use interlock_guard::detect::mask_secrets;
use interlock_host::home::Home;
use interlock_host::paths::{AbsPath, PathKind, RealPath, RepoPath};
use interlock_host::places::Location;
use interlock_host::programs;
use interlock_host::settings::{Flags, Settings};
use interlock_ir::Operation;
use interlock_ir::text::list_some;
use interlock_ops::difference::Difference;
use interlock_ops::inquiry;
use interlock_ops::losses::repo_actions;
use interlock_ops::timeline::ProjectTimeline;
use interlock_store::checkpoints::{Checkpoints, Limits, Omission, RestorePlan, Step, Version};

use super::shared::confirm;
use crate::exit::Exit;
use crate::{timeline_report, ui};

/// The most files whose differences are shown before the question. `--show` has them all.
const MAX_DIFFS_BEFORE_ASKING: usize = 20;

/// List what each of the agent's calls changed or removed, and put it back
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  interlock restore                       # the timeline
  interlock restore --last --show
  interlock restore --last --yes
  interlock restore 3f9a src/app.ts       # one file, as it was before that call")]
pub(crate) struct Args {
    /// The start of a call's id
    id: Option<PathBuf>,
    /// Put back only these files and folders
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The newest call after which something was changed or removed, in place of an id
    #[arg(long)]
    last: bool,
    /// Show what would change, and change nothing
    #[arg(long, conflicts_with = "yes")]
    show: bool,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// List the whole timeline, and every path in it
    #[arg(long, conflicts_with_all = ["id", "last"])]
    all: bool,
    /// Write the whole timeline as JSON
    #[arg(long, conflicts_with_all = ["id", "last"])]
    json: bool,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        if programs::broker_socket().is_some() {
            return Err(Exit::NO.because("the sandbox hides the checkpoints; run `interlock restore` outside `interlock run`"));
        }
        let home = Home::find()?;
        let cwd = RealPath::current_dir()?;
        let store = Checkpoints::open(&home, Limits::default())?;
        let timeline = ProjectTimeline::read(&store, &cwd)?;
        for problem in &timeline.problems {
            note!("the timeline may have gaps: {problem}");
        }
        let Some((step, written)) = self.chosen(&timeline)? else {
            let steps: Vec<_> = timeline.losses().collect();
            if self.json {
                timeline_report::json(&steps);
            } else if self.all {
                timeline_report::list_all(&steps);
            } else {
                timeline_report::list_newest(&steps);
            }
            return Ok(Exit::YES);
        };
        let paths = paths_in(step, &written)?;
        let plan = store.plan_restore(step, &paths)?;
        if plan.is_empty() {
            if plan.omissions.is_empty() {
                say!(
                    "There is nothing to put back: all is as it was before {}.",
                    step.id
                );
            }
            return Ok(report_omissions(&plan.omissions));
        }
        if !self.yes {
            timeline_report::heading(step);
            self.preview(&store, &plan, &home)?;
        }
        if self.show {
            report_omissions(&plan.omissions);
            return Ok(Exit::YES);
        }
        confirm("Put this back?", self.yes)?;

        let restored = store.restore(&plan, &cwd, store.deadline())?;
        for action in &restored.files {
            let path = ui::short(&action.path.under(&plan.root));
            match &action.version {
                None => say!(ui::GOOD, "removed ", "{}", path.display()),
                Some(version) if version.is_dir() => {}
                Some(_) => say!(ui::GOOD, "restored", "{}", path.display()),
            }
        }
        for line in repo_actions(&plan) {
            say!(ui::GOOD, "restored", "{line}");
        }
        if let Some(undo) = &restored.undo {
            say!("`interlock restore {undo}` undoes this.");
        }
        Ok(report_omissions(
            &[plan.omissions, restored.omissions].concat(),
        ))
    }

    /// The step to restore, with the paths as they were written. With none, the timeline is listed.
    fn chosen<'t>(&self, timeline: &'t ProjectTimeline) -> Result<Option<(&'t Step, Vec<&Path>)>> {
        let paths = self.paths.iter().map(PathBuf::as_path);
        if self.last {
            let Some(step) = timeline.last() else {
                return Err(Exit::NO.because("no call has changed or removed anything here; `interlock restore` lists what is saved"));
            };
            // With no id to give, the first word is a path too.
            return Ok(Some((
                step,
                self.id.as_deref().into_iter().chain(paths).collect(),
            )));
        }
        let Some(id) = &self.id else {
            if self.yes || self.show {
                return Err(Exit::USAGE.because("give a call's id, or --last"));
            }
            return Ok(None);
        };
        let id = id.to_string_lossy();
        match timeline.with_id(&id)[..] {
            [step] => Ok(Some((step, paths.collect()))),
            [] => Err(Exit::NO.because(format!(
                "no id starts with `{id}`; `interlock restore` lists them"
            ))),
            _ => Err(Exit::NO.because(format!("several ids start with `{id}`; give more of it"))),
        }
    }

    fn preview(&self, store: &Checkpoints, plan: &RestorePlan, home: &Home) -> Result<()> {
        for (count, action) in plan
            .files
            .iter()
            .filter(|action| !action.is_dir())
            .enumerate()
        {
            let path = action.path.under(&plan.root);
            let name = ui::short(&path).display().to_string();
            let has_content = !matches!(action.version, None | Some(Version::Link { .. }));
            if has_content && !self.show && count >= MAX_DIFFS_BEFORE_ASKING {
                say!("{name}");
                continue;
            }
            let difference = Difference::of(store, plan, action)?;
            show_difference(&name, &difference, || Audience::of(home, plan, &path));
        }
        for line in repo_actions(plan) {
            say!("{line}");
        }
        Ok(())
    }
}

/// Who may be reading a file's differences. Output that is no terminal may be an agent's.
enum Audience {
    Person,
    AgentThatMayRead,
    AgentThatMayNot,
}

impl Audience {
    fn of(home: &Home, plan: &RestorePlan, file: &Path) -> Self {
        if io::stdout().is_terminal() {
            return Self::Person;
        }
        let location = Location::new(home, RealPath::resolve(&plan.root), &[]);
        if let Ok(settings) = Settings::load(home.clone(), Flags::default())
            && let Some(file) = AbsPath::new(file)
            && let read = (
                Operation::Read,
                location.places.nearest_uri(&file, PathKind::File),
            )
            && let Ok(answer) = inquiry::ask(&settings, location, &[read])
            && answer.violation.is_none()
        {
            return Self::AgentThatMayRead;
        }
        Self::AgentThatMayNot
    }
}

fn show_difference(name: &str, difference: &Difference, audience: impl FnOnce() -> Audience) {
    if let Difference::Removed | Difference::Link(_) | Difference::Mode = difference {
        return say!("{name}: {difference}");
    }
    let labels = [format!("{name} (now)"), format!("{name} (saved)")];
    let labels = labels.each_ref().map(String::as_str);
    match (audience(), difference) {
        (Audience::AgentThatMayNot, _) => say!(
            "{name}: it differs, and the policy keeps it from agents, so only a terminal is shown how"
        ),
        (Audience::Person, Difference::Text { now, saved }) => ui::text_diff(now, saved, labels),
        (Audience::AgentThatMayRead, Difference::Text { now, saved }) => {
            ui::text_diff(&mask_secrets(now), &mask_secrets(saved), labels)
        }
        _ => say!("{name}: {difference}"),
    }
}

/// The written paths from the root of the step's work tree. Each must lead to something that it changed.
fn paths_in(step: &Step, written: &[&Path]) -> Result<Vec<RepoPath>> {
    let root = RealPath::resolve(&step.root);
    let mut paths = Vec::new();
    for path in written {
        let from_here = RealPath::resolve_entry(&AbsPath::from_cwd(path)?).relative_to(&root);
        // The timeline shows paths from the work tree's root, which may be far from here.
        let mut candidates = from_here.into_iter().chain(RepoPath::new(path));
        let Some(found) = candidates.find(|candidate| step.touches(candidate)) else {
            return Err(Exit::NO.because(format!(
                "{} changed nothing at {}; `interlock restore --all` lists what it did",
                step.id,
                path.display()
            )));
        };
        paths.push(found);
    }
    Ok(paths)
}

/// Says what was left out, with a line for each reason.
fn report_omissions(omissions: &[Omission]) -> Exit {
    let mut obstacles = Vec::new();
    for omission in omissions {
        if !obstacles.contains(&&omission.obstacle) {
            obstacles.push(&omission.obstacle);
        }
    }
    for obstacle in obstacles {
        let alike = omissions
            .iter()
            .filter(|omission| omission.obstacle == *obstacle);
        let names: Vec<_> = alike.map(|omission| omission.what.as_str()).collect();
        let what = list_some(&names);
        ui::to_stderr(ui::WARN, "left out", &format!("{what}: {obstacle}"));
    }
    Exit::yes_if(omissions.is_empty())
}
