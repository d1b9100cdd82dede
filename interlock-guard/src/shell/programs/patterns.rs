//! The patterns that `grep` and its kind are given.

use interlock_shell::getopt::lists;

use crate::effects::{Dialect, LinePattern, Span, Syntax};
use crate::shell::field::Arguments;

/// These search folders unasked, and skip hidden and ignored files.
pub(super) const MODERN: &str = "rg ag ack";

/// What a program of grep's kind looks for, if that can be followed.
pub(super) fn pattern(program: &str, arguments: &Arguments) -> Option<LinePattern> {
    let mut given: Vec<_> = arguments.values("-e --regexp").collect();
    if given.is_empty() {
        given.push(arguments.operands.first()?);
    }
    if arguments.has("-f --file -U --multiline") || !given.iter().all(|pattern| pattern.is_known())
    {
        return None;
    }
    let syntax = match program {
        _ if program == "fgrep" || arguments.has("-F --fixed-strings") => Syntax::Fixed,
        _ if program == "egrep" || lists(MODERN, program) => Syntax::Extended,
        _ if arguments.has("-E --extended-regexp -P --perl-regexp") => Syntax::Extended,
        _ => Syntax::Basic,
    };
    let span = if arguments.has("-x --line-regexp") {
        Span::Line
    } else if arguments.has("-w --word-regexp") {
        Span::Words
    } else {
        Span::Anything
    };
    let dialect = Dialect {
        syntax,
        span,
        ignores_case: program == "ag" || arguments.has("-i --ignore-case -S --smart-case"),
    };
    let texts: Vec<_> = given.iter().map(|pattern| pattern.text.as_str()).collect();
    LinePattern::new(&texts, dialect)
}
