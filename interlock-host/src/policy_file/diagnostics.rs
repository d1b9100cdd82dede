//! The validator's findings, placed in their files and ready to show.

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use interlock_ir::text::inert;
use interlock_ir::{Diagnostic, Severity};
use serde::Serialize;

use super::locate::Outline;
use super::syntax::Syntax;

/// How many findings are shown with their source. The others take a line each.
const MAX_QUOTED: usize = 50;

/// A diagnostic at a line and column.
#[derive(Clone, Debug, Serialize)]
pub struct LocatedDiagnostic<'f> {
    /// The file.
    pub file: &'f str,
    /// From 1.
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
    /// Whether it stops the policy from loading.
    pub severity: Severity,
    /// What the validator said.
    #[serde(flatten)]
    pub diagnostic: &'f Diagnostic,
    #[serde(skip)]
    text: &'f str,
    #[serde(skip)]
    range: Range<usize>,
}

/// Diagnostics in one or more files. They are placed only when asked for, as most loads show none.
#[derive(Clone, Debug, Default)]
pub struct Diagnostics(Vec<Arc<InFile>>);

#[derive(Debug)]
struct InFile {
    file: String,
    text: String,
    syntax: Syntax,
    diagnostics: Vec<Diagnostic>,
    ranges: OnceLock<Vec<Range<usize>>>,
}

impl Diagnostics {
    pub(super) fn locate(
        path: &Path,
        syntax: Syntax,
        text: &str,
        diagnostics: Vec<Diagnostic>,
    ) -> Self {
        if diagnostics.is_empty() {
            return Self::default();
        }
        let file = inert(&path.to_string_lossy()).into();
        Self(vec![Arc::new(InFile {
            file,
            text: text.into(),
            syntax,
            diagnostics,
            ranges: OnceLock::new(),
        })])
    }

    pub(super) fn at(path: &Path, text: &str, offset: usize, diagnostic: Diagnostic) -> Self {
        let findings = Self::locate(path, Syntax::Json, text, vec![diagnostic]);
        findings.0[0]
            .ranges
            .get_or_init(|| std::iter::once(offset..offset).collect());
        findings
    }

    pub(super) fn append(&mut self, mut more: Self) {
        self.0.append(&mut more.0);
    }

    /// Each finding, file by file and from the top.
    pub fn list(&self) -> Vec<LocatedDiagnostic<'_>> {
        let mut all = Vec::new();
        for InFile {
            file,
            text,
            syntax,
            diagnostics,
            ranges,
        } in self.0.iter().map(Arc::as_ref)
        {
            let ranges = ranges.get_or_init(|| {
                let outline = Outline::new(*syntax, text);
                diagnostics
                    .iter()
                    .map(|diagnostic| outline.find(&diagnostic.pointer))
                    .collect()
            });
            let mut placed: Vec<_> = ranges.iter().zip(diagnostics).collect();
            placed.sort_by_key(|(range, _)| range.start);
            let mut counted = 0;
            let mut line = 1;
            let mut column = 1;
            for (range, diagnostic) in placed {
                let range =
                    text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end);
                for c in text[counted..range.start].chars() {
                    column += 1;
                    if c == '\n' {
                        line += 1;
                        column = 1;
                    }
                }
                counted = range.start;
                all.push(LocatedDiagnostic {
                    file,
                    line,
                    column,
                    severity: diagnostic.code.severity(),
                    diagnostic,
                    text,
                    range,
                });
            }
        }
        all
    }

    /// The findings as a compiler would show them, with colour codes.
    pub fn render(&self) -> String {
        let mut shown = String::new();
        for (count, finding) in self.list().iter().enumerate() {
            if count < MAX_QUOTED {
                shown += &finding.with_source();
                shown += "\n\n";
            } else {
                shown += &format!("{finding}\n");
            }
        }
        shown
    }
}

impl LocatedDiagnostic<'_> {
    fn with_source(&self) -> String {
        let level = if self.diagnostic.is_error() {
            Level::ERROR
        } else {
            Level::WARNING
        };
        let mark = AnnotationKind::Primary.span(self.range.clone());
        let source = Snippet::source(self.text).path(self.file).annotation(mark);
        let report = level
            .primary_title(&self.diagnostic.message)
            .id(self.diagnostic.code.name())
            .element(source)
            .element(Level::HELP.message(&self.diagnostic.help));
        let rendered = Renderer::styled().term_width(120).render(&[report]);
        // The renderer makes only ASCII's control characters harmless.
        rendered.replace(|c: char| c.is_control() && !c.is_ascii(), "\u{fffd}")
    }
}

impl fmt::Display for LocatedDiagnostic<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}:{}:{}: {}",
            self.file, self.line, self.column, self.diagnostic
        )
    }
}

/// The first finding, on one line.
impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.list().as_slice() {
            [] => Ok(()),
            [only] => write!(f, "{only}"),
            [first, rest @ ..] => write!(f, "{first} (and {} more)", rest.len()),
        }
    }
}

impl std::error::Error for Diagnostics {}
