//! The expansion: an error for each mistake, and a builder in any case.

use interlock_ir::Diagnostic;
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};

use crate::ast::Source;
use crate::{locate, lower, mentions, parse};

pub(crate) fn policy(input: TokenStream) -> TokenStream {
    let (source, mut problems) = parse::source(input);
    let draft = lower::draft(&source, &mut problems);
    if let Err(findings) = draft.check() {
        for finding in findings.into_iter().filter(Diagnostic::is_error) {
            problems.extend(locate::problem(&source, finding));
        }
    }
    problems.sort_by_key(|problem| problem.span.start());

    let errors = problems.iter().map(|problem| {
        let text = format!(
            "{} [{}]\nhelp: {}",
            problem.message, problem.code, problem.help
        );
        quote_spanned!(problem.span=> ::core::compile_error!(#text);)
    });
    // One string costs rustc next to nothing, however long the policy is.
    let state = serde_json::to_string(&(draft, lines(&source))).expect("a draft has string keys");
    let mentions = is_in_ide().then(|| mentions::block(&source));
    quote! {{
        // These come first. Completion needs all that is before the cursor to stay the same as one types.
        #mentions
        #(#errors)*
        ::interlock_dsl::Policy::from_macro(#state)
    }}
}

/// Whether something other than the compiler is expanding the macro. To rustc the mentions would
/// only be work, and a second error for each misspelt name.
fn is_in_ide() -> bool {
    let host = std::env::current_exe().unwrap_or_default();
    let name = host.file_stem().unwrap_or_default().to_string_lossy();
    ["proc-macro", "analyzer", "intellij"]
        .iter()
        .any(|part| name.contains(part))
}

/// The line and column of each item, for problems that show only once the builder has added to it.
fn lines(source: &Source) -> Vec<(&'static str, Vec<(usize, usize)>)> {
    fn starts(spans: impl Iterator<Item = Span>) -> Vec<(usize, usize)> {
        spans
            .map(|span| span.start())
            .map(|start| (start.line, start.column + 1))
            .collect()
    }
    vec![
        (
            "actors",
            starts(source.actors.iter().map(|actor| actor.name.span())),
        ),
        (
            "resources",
            starts(
                source
                    .resources
                    .iter()
                    .map(|resource| resource.declared.name.span()),
            ),
        ),
        (
            "rules",
            starts(source.rules.iter().map(|rule| rule.label.span)),
        ),
        (
            "tests",
            starts(source.tests.iter().map(|test| test.name.span)),
        ),
        (
            "never",
            starts(source.never.iter().map(|line| line.keyword)),
        ),
    ]
}
