//! All output goes through here, so that users' text reaches a terminal only as text.

use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use interlock_engine::Outcome;
use interlock_ir::text::inert;
use serde::Serialize;

pub(crate) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(crate) const WARN: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();

/// The first write to standard output that failed.
static FAILURE: Mutex<Option<io::Error>> = Mutex::new(None);

/// Prints a line, with or without a styled word at its start.
macro_rules! say {
    () => { $crate::ui::line(anstyle::Style::new(), "", "") };
    ($text:literal $($rest:tt)*) => { $crate::ui::line(anstyle::Style::new(), "", &format!($text $($rest)*)) };
    ($style:expr, $head:expr) => { $crate::ui::line($style, $head, "") };
    ($style:expr, $head:expr, $($text:tt)+) => { $crate::ui::line($style, $head, &format!($($text)+)) };
}

/// Prints a remark to standard error.
macro_rules! note {
    ($($text:tt)+) => { $crate::ui::to_stderr($crate::ui::BOLD, "note:", &format!($($text)+)) };
}

/// How a report is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    #[default]
    Text,
    Json,
    Markdown,
}

#[derive(Debug, clap::Args)]
pub(crate) struct FormatArgs {
    /// How to write the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

impl FormatArgs {
    pub(crate) fn get(&self) -> Format {
        if self.json { Format::Json } else { self.format }
    }
}

pub(crate) fn style_of(outcome: Outcome) -> Style {
    match outcome {
        Outcome::Allow => GOOD,
        Outcome::Require => WARN,
        Outcome::Deny | Outcome::Fault => BAD,
    }
}

fn styled(style: Style, head: &str, text: &str) -> String {
    let gap = if head.is_empty() || text.is_empty() {
        ""
    } else {
        " "
    };
    format!("{style}{}{style:#}{gap}{}\n", inert(head), inert(text))
}

fn remember(result: io::Result<()>) {
    if let Err(error) = result {
        FAILURE
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get_or_insert(error);
    }
}

pub(crate) fn line(style: Style, head: &str, text: &str) {
    remember(anstream::stdout().write_all(styled(style, head, text).as_bytes()));
}

/// Prints bytes that are a document of their own, such as IR.
pub(crate) fn document(bytes: impl AsRef<[u8]>) {
    remember(io::stdout().write_all(bytes.as_ref()));
}

pub(crate) fn json(value: &impl Serialize) {
    let text = serde_json::to_string_pretty(value).expect("reports have string keys");
    document(interlock_ir::text::inert_json(&text).into_owned() + "\n");
}

pub(crate) fn to_stderr(style: Style, head: &str, text: &str) {
    rendered_to_stderr(&styled(style, head, text));
}

/// Prints a line of another program's output. It keeps its colours where ours are shown.
pub(crate) fn program_output(head: &str, line: &str) {
    rendered_to_stderr(&format!(
        "{DIM}{head}{DIM:#}{}\n",
        crate::colours::kept(line)
    ));
}

/// Prints lines whose users' text has been made inert already.
pub(crate) fn rendered_to_stderr(text: &str) {
    // There is nowhere left to report this failure.
    _ = anstream::stderr().write_all(text.as_bytes());
}

/// Prints help or a usage error. clap quotes arguments as they are, so it is asked about inert ones.
pub(crate) fn usage(
    error: &clap::Error,
    command: clap::Command,
    arguments: &[std::ffi::OsString],
) -> io::Result<()> {
    let shown = arguments
        .iter()
        .map(|word| inert(&word.to_string_lossy()).into_owned());
    match command.try_get_matches_from(shown) {
        Err(inert_error) => inert_error.print(),
        Ok(_) => error.print(),
    }
}

/// Flushes standard output, and gives the first write to it that failed.
pub(crate) fn flush() -> io::Result<()> {
    remember(io::stdout().flush());
    let mut failure = FAILURE.lock().unwrap_or_else(PoisonError::into_inner);
    match failure.take() {
        Some(error) => Err(error),
        None => Ok(()),
    }
}

/// Whether a person is there to answer a question.
pub(crate) fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// A bar over this many bytes, drawn on a terminal only and cleared at the end.
pub(crate) fn progress(bytes: u64) -> ProgressBar {
    const MIN_BYTES: u64 = 32 << 20;
    let target = if bytes < MIN_BYTES {
        ProgressDrawTarget::hidden()
    } else {
        ProgressDrawTarget::stderr_with_hz(5)
    };
    let style = ProgressStyle::with_template("{bar:40} {bytes}/{total_bytes}, {eta} left")
        .expect("the template is valid");
    ProgressBar::with_draw_target(Some(bytes), target)
        .with_style(style)
        .with_finish(ProgressFinish::AndClear)
}

/// A spinner for work of unknown length, drawn on a terminal only and cleared at the end.
pub(crate) fn spinner(message: &'static str) -> ProgressBar {
    let spinner = ProgressBar::new_spinner()
        .with_message(message)
        .with_finish(ProgressFinish::AndClear);
    if !spinner.is_hidden() {
        spinner.enable_steady_tick(Duration::from_millis(150));
    }
    spinner
}

/// Does work of unknown length under a spinner.
pub(crate) fn while_busy<T>(message: &'static str, work: impl FnOnce() -> T) -> T {
    let _spinner = spinner(message);
    work()
}

/// Text for a markdown table's cell. In a code span nothing is markup, a link or a mention.
pub(crate) fn markdown_code(text: &str) -> String {
    let text = inert(text).replace('|', "\\|");
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0) + 1);
    if fence.len() > 1 || text.is_empty() {
        format!("{fence} {text} {fence}")
    } else {
        format!("`{text}`")
    }
}

/// As [`markdown_code`], for a sentence that has names in backticks.
pub(crate) fn markdown_sentence(text: &str) -> String {
    markdown_code(&text.replace('`', "\""))
}

/// A path from the current directory where it is beneath it, as people would type it.
pub(crate) fn short(path: &std::path::Path) -> std::path::PathBuf {
    let Ok(here) = std::env::current_dir() else {
        return path.into();
    };
    match path.strip_prefix(here) {
        Ok(rest) if !rest.as_os_str().is_empty() => rest.into(),
        _ => path.into(),
    }
}

/// Prints how one text differs from another.
pub(crate) fn text_diff(old: &str, new: &str, [old_name, new_name]: [&str; 2]) {
    let compared = similar::TextDiff::configure()
        .timeout(Duration::from_secs(1))
        .diff_lines(old, new);
    let mut unified = compared.unified_diff();
    unified.header(&inert(old_name), &inert(new_name));
    for text in unified.to_string().lines() {
        let style = match text.chars().next() {
            Some('+') => AnsiColor::Green.on_default(),
            Some('-') => AnsiColor::Red.on_default(),
            _ => Style::new(),
        };
        line(style, &text.replace('\t', "    "), "");
    }
}

/// A length of time in its largest unit, as in `3m` or `2d`.
pub(crate) fn rough(duration: jiff::SignedDuration) -> String {
    let seconds = duration.as_secs().abs();
    let (size, unit) = [(86_400, 'd'), (3_600, 'h'), (60, 'm')]
        .into_iter()
        .find(|(size, _)| seconds >= *size)
        .unwrap_or((1, 's'));
    format!("{}{unit}", seconds / size)
}
