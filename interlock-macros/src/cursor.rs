//! Reads tokens one at a time, and says what was expected where one is wrong.

use interlock_ir::Operation;
use interlock_ir::text::{inert, quoted_list};
use proc_macro2::{Delimiter, Ident, Span, TokenTree};

use crate::ast::Text;
use crate::keywords::{CONNECTIVES, starts_statement};
use crate::problem::Problem;

pub(crate) struct Cursor<'t> {
    tokens: &'t [TokenTree],
    pub at: usize,
    /// Where an error goes when there is no token at all.
    whole: Span,
    /// How the statement being read is written.
    pub form: &'static str,
    /// The optional words that were looked for since the last token was read, and where that was.
    could_follow: (usize, Vec<&'static str>),
}

pub(crate) type Parsed<T> = Result<T, Problem>;

impl<'t> Cursor<'t> {
    pub(crate) fn new(tokens: &'t [TokenTree], whole: Span) -> Self {
        Self {
            tokens,
            at: 0,
            whole,
            form: "",
            could_follow: (0, Vec::new()),
        }
    }

    /// The tokens that are still to be read.
    pub(crate) fn rest(&self) -> &'t [TokenTree] {
        &self.tokens[self.at..]
    }

    /// One or more items, with commas between them and perhaps after the last.
    pub(crate) fn list<T>(
        &mut self,
        items: &mut Vec<T>,
        item: impl Fn(&mut Self) -> Parsed<T>,
    ) -> Parsed<()> {
        loop {
            items.push(item(self)?);
            if !self.punct(",") {
                self.note(",");
                return Ok(());
            }
            if self.is_at_empty_slot() || matches!(self.peek(), None | Some(TokenTree::Punct(_))) {
                return Ok(());
            }
        }
    }

    pub(crate) fn texts_in(&mut self, delimiter: Delimiter) -> Parsed<Option<Vec<Text>>> {
        let Some(TokenTree::Group(group)) = self.peek() else {
            return Ok(None);
        };
        if group.delimiter() != delimiter {
            return Ok(None);
        }
        self.at += 1;
        let tokens: Vec<_> = group.stream().into_iter().collect();
        let mut inner = Cursor {
            form: self.form,
            ..Cursor::new(&tokens, group.span())
        };
        let mut texts = Vec::new();
        if !tokens.is_empty() {
            inner.list(&mut texts, |cursor| cursor.text("a string"))?;
        }
        if inner.peek().is_some() {
            Err(inner.expected("`,`"))
        } else {
            Ok(Some(texts))
        }
    }

    pub(crate) fn peek(&self) -> Option<&'t TokenTree> {
        self.tokens.get(self.at)
    }

    fn peek_word(&self) -> Option<String> {
        match self.peek()? {
            TokenTree::Ident(ident) => Some(ident.to_string()),
            _ => None,
        }
    }

    pub(crate) fn is_at_statement(&self) -> bool {
        starts_statement(self.rest())
    }

    fn is_at_empty_slot(&self) -> bool {
        self.peek_word()
            .is_some_and(|next| CONNECTIVES.contains(&next.as_str()))
            || self.is_at_statement()
    }

    /// Remembers that this would have been right here, in case what is here is wrong.
    fn note(&mut self, option: &'static str) {
        let (place, options) = &mut self.could_follow;
        if std::mem::replace(place, self.at) != self.at {
            options.clear();
        }
        options.push(option);
    }

    pub(crate) fn word(&mut self, wanted: &'static str) -> bool {
        let is_there = self.peek_word().is_some_and(|found| found == wanted);
        self.note(wanted);
        if is_there {
            self.at += 1;
        }
        is_there
    }

    pub(crate) fn punct(&mut self, wanted: &str) -> bool {
        let is_there = wanted.chars().enumerate().all(|(ahead, wanted)| {
            matches!(self.tokens.get(self.at + ahead), Some(TokenTree::Punct(found)) if found.as_char() == wanted)
        });
        if is_there {
            self.at += wanted.len();
        }
        is_there
    }

    pub(crate) fn expect_word(&mut self, wanted: &'static str) -> Parsed<()> {
        if self.word(wanted) {
            Ok(())
        } else {
            Err(self.expected_token(wanted))
        }
    }

    pub(crate) fn expect_punct(&mut self, wanted: &'static str) -> Parsed<()> {
        if self.punct(wanted) {
            Ok(())
        } else {
            Err(self.expected_token(wanted))
        }
    }

    pub(crate) fn ident(&mut self, what: &str) -> Parsed<Ident> {
        let Some(TokenTree::Ident(ident)) = self.peek() else {
            return Err(self.expected(what));
        };
        if let Some(text) = compound(self.rest()) {
            let fix = Operation::from_name(&text)
                .map_or_else(|| text.replace(['-', '.'], "_"), |op| op.verb().into());
            return Err(Problem::syntax(
                ident.span(),
                format!("`{text}` is not one identifier"),
                format!("write `{fix}`"),
            ));
        }
        self.at += 1;
        Ok(ident.clone())
    }

    pub(crate) fn name(&mut self, what: &str) -> Parsed<Ident> {
        if self.is_at_empty_slot() {
            Err(self.expected(what))
        } else {
            self.ident(what)
        }
    }

    pub(crate) fn text(&mut self, what: &str) -> Parsed<Text> {
        self.literal(&format!("{what} in quotes"), |literal| match literal {
            syn::Lit::Str(text) => Some(Text {
                value: text.value(),
                span: text.span(),
            }),
            _ => None,
        })
    }

    pub(crate) fn literal<T>(
        &mut self,
        what: &str,
        read: impl Fn(syn::Lit) -> Option<T>,
    ) -> Parsed<T> {
        let literal = match self.peek() {
            Some(TokenTree::Literal(literal)) => Some(syn::Lit::new(literal.clone())),
            // A `$name:literal` of another macro arrives in an invisible group.
            Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::None => {
                syn::parse2(group.stream()).ok()
            }
            _ => None,
        };
        let value = literal.and_then(read).ok_or_else(|| self.expected(what))?;
        self.at += 1;
        Ok(value)
    }

    /// Names the optional words too, as a slip in one of them looks like a missing `wanted`.
    pub(crate) fn expected_token(&self, wanted: &'static str) -> Problem {
        let (place, options) = &self.could_follow;
        let options = options
            .iter()
            .copied()
            .filter(|option| *place == self.at && *option != wanted);
        self.expected(&quoted_list(options.chain([wanted]), "or"))
    }

    fn expected(&self, what: &str) -> Problem {
        // If this statement stops short, the error goes on its last token and not on the next statement.
        if self.at > 0 && self.is_at_statement() {
            return Problem::syntax(
                self.tokens[self.at - 1].span(),
                format!("expected {what} after this"),
                self.form,
            );
        }
        let found = match self.peek() {
            Some(TokenTree::Group(_)) => "a bracket".into(),
            Some(token) => format!("`{}`", inert(&token.to_string())),
            None => "the end".into(),
        };
        let span = self
            .peek()
            .or(self.tokens.last())
            .map_or(self.whole, TokenTree::span);
        Problem::syntax(span, format!("expected {what}, found {found}"), self.form)
    }
}

/// The text of a word such as `force-push` or `filesystem.write`, which is several tokens to Rust.
pub(crate) fn compound(tokens: &[TokenTree]) -> Option<String> {
    let [TokenTree::Ident(first), rest @ ..] = tokens else {
        return None;
    };
    let parts = rest.chunks(2).map_while(|pair| match pair {
        [TokenTree::Punct(joint), TokenTree::Ident(part)]
            if matches!(joint.as_char(), '-' | '.') =>
        {
            Some(format!("{joint}{part}"))
        }
        _ => None,
    });
    let parts: String = parts.collect();
    if parts.is_empty() {
        return None;
    }
    Some(format!("{first}{parts}"))
}
