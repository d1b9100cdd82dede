//! Tokens to statements. A statement with a syntax error gives one error, and parsing goes on.

use interlock_ir::hazard::Setting;
use interlock_ir::{Code, Kind, suggest};
use proc_macro2::{Delimiter, Ident, Span, TokenStream, TokenTree};

use crate::ast::{Clause, Declared, Detector, Never, Requirement, Resource, Rule, Source, Test, Text, word};

/// A mistake, on the token that shows it.
pub struct Problem {
    pub span: Span,
    pub code: Code,
    pub message: String,
    pub help: String,
}

const FLAGS: [&str; 3] = ["locked", "hook_only", "monitor"];
const EFFECTS: [&str; 4] = ["allow", "deny", "ask", "generated"];
const OTHERS: [&str; 8] = ["name", "extends", "disable", "actor", "command", "test", "never", "detector"];

const RULE_FORM: &str = "write `allow \"id\": ACTOR to VERB on RESOURCE requiring EVIDENCE because \"reason\";`";

fn keywords() -> impl Iterator<Item = &'static str> {
    FLAGS.into_iter().chain(EFFECTS).chain(OTHERS).chain(Kind::names())
}

pub fn source(input: TokenStream) -> (Source, Vec<Problem>) {
    let tokens: Vec<_> = input.into_iter().collect();
    let mut parser = Parser::new(&tokens, Span::call_site());
    let (mut source, mut problems) = (Source::default(), Vec::new());
    while parser.peek().is_some() {
        let start = parser.at;
        let mut clause = Clause::default();
        match parser.statement(&mut source, &mut clause) {
            Ok(()) if parser.peek().is_none() || parser.punct(';') => continue,
            // The statement is whole and the next one begins, so only the `;` is wrong.
            Ok(()) if parser.peek_word().is_some_and(|next| keywords().any(|keyword| keyword == next)) => {
                let span = tokens[parser.at - 1].span();
                problems.push(syntax(span, "expected `;` after this", "end each statement with `;`"));
                continue;
            }
            Ok(()) => problems.push(parser.expected("`;`")),
            Err(problem) => problems.push(problem),
        }
        source.broken.push(clause);
        while parser.peek().is_some() && !parser.punct(';') {
            parser.at += 1;
        }
        source.strays.extend(tokens[start..parser.at].iter().filter_map(|token| match token {
            TokenTree::Ident(ident) => Some(word(ident)),
            _ => None,
        }));
    }
    (source, problems)
}

fn syntax(span: Span, message: impl Into<String>, help: impl Into<String>) -> Problem {
    Problem { span, code: Code::Syntax, message: message.into(), help: help.into() }
}

struct Parser<'t> {
    tokens: &'t [TokenTree],
    at: usize,
    /// Where an error goes when there is no token at all.
    whole: Span,
    /// How the statement being read is written.
    form: &'static str,
}

type Parsed<T> = Result<T, Problem>;

impl<'t> Parser<'t> {
    fn new(tokens: &'t [TokenTree], whole: Span) -> Self {
        Self { tokens, at: 0, whole, form: "" }
    }

    fn statement(&mut self, source: &mut Source, clause: &mut Clause) -> Parsed<()> {
        self.form = "a statement starts with a word such as `actor`, `tree`, `allow` or `test`";
        let mut flags = Vec::new();
        let (keyword, text) = loop {
            let keyword = self.ident("a statement")?;
            source.keywords.push(keyword.clone());
            let text = word(&keyword);
            if !FLAGS.contains(&text.as_str()) {
                break (keyword, text);
            }
            flags.push(keyword);
        };
        match text.as_str() {
            _ if EFFECTS.contains(&text.as_str()) => {
                source.rules.push(self.rule(flags, keyword, text == "generated", clause)?)
            }
            _ if !keywords().any(|known| known == text) => {
                return Err(syntax(
                    keyword.span(),
                    format!("unknown statement `{text}`"),
                    suggest("statement", &text, keywords()),
                ));
            }
            _ if !flags.is_empty() => {
                return Err(syntax(flags[0].span(), format!("only a rule can be `{}`", flags[0]), "remove this word"));
            }
            "name" => {
                self.form = "write `name \"acme.v1\";`";
                source.names.push(self.text("the policy's name")?);
            }
            "extends" => {
                self.form = "write `extends allow_rest;`";
                self.list(&mut source.extends, |parser| parser.ident("the name of a built-in pack"))?;
            }
            "disable" => {
                self.form = "write `disable \"rule-id\";`";
                self.list(&mut source.disable, |parser| parser.text("a rule's id"))?;
            }
            "actor" => {
                self.form = "write `actor agent;` or `actor release_bot as \"release-bot\";`";
                self.list(&mut source.actors, Self::declared)?;
            }
            "test" => source.tests.push(self.test(clause)?),
            "never" => {
                self.form = "write `never ACTOR to VERB on RESOURCE;`";
                self.subject(clause)?;
                self.list(&mut clause.resources, |parser| parser.name("a resource"))?;
                source.never.push(Never { keyword: keyword.span(), clause: std::mem::take(clause) });
            }
            "detector" => source.detectors.push(self.detector()?),
            _ => {
                self.form = "write, for example, `tree source = \"repo://src/**\";`";
                let declared = self.declared()?;
                let uri = self.expect_punct('=').and_then(|()| self.text("a string"));
                let (uri, problem) = uri.map_or_else(|problem| (None, Err(problem)), |uri| (Some(uri), Ok(())));
                source.resources.push(Resource { kind: keyword, declared, uri });
                problem?;
            }
        }
        Ok(())
    }

    fn rule(&mut self, flags: Vec<Ident>, effect: Ident, is_generated: bool, clause: &mut Clause) -> Parsed<Rule> {
        let label = if is_generated {
            self.form = "write `generated RESOURCE by \"command\";`";
            clause.resources.push(self.name("a resource")?);
            self.expect_word("by")?;
            self.text("a command")?
        } else {
            self.form = RULE_FORM;
            let id = self.text("the rule's id")?;
            self.expect_punct(':')?;
            self.subject(clause)?;
            self.list(&mut clause.resources, |parser| parser.name("a resource"))?;
            self.requirements("requiring", clause)?;
            id
        };
        let reason = if self.word("because") { Some(self.text("a reason")?) } else { None };
        Ok(Rule { flags, effect, label, clause: std::mem::take(clause), reason })
    }

    fn test(&mut self, clause: &mut Clause) -> Parsed<Test> {
        self.form = "write `test \"name\": ACTOR to VERB on \"URI\" with EVIDENCE => allow;`";
        let name = self.text("the test's name")?;
        self.expect_punct(':')?;
        self.subject(clause)?;
        let uri = self.text("").ok();
        if uri.is_none() {
            clause.resources.push(self.name("a URI or a resource")?);
        }
        self.requirements("with", clause)?;
        if !(self.punct('=') && self.punct('>')) {
            return Err(self.expected("`=>`"));
        }
        let expect = self.name("an outcome")?;
        let rule = if self.word("by") { Some(self.text("a rule's id")?) } else { None };
        Ok(Test { name, clause: std::mem::take(clause), uri, expect, rule })
    }

    fn detector(&mut self) -> Parsed<Detector> {
        self.form = "write `detector \"oversized-result\" with max_bytes = 100_000;`";
        let hazard = self.text("a hazard")?;
        self.expect_word("with")?;
        let mut settings = Vec::new();
        self.list(&mut settings, |parser| {
            let key = parser.name("a parameter")?;
            parser.expect_punct('=')?;
            if let Some(texts) = parser.texts_in(Delimiter::Bracket)? {
                return Ok((key, Setting::Texts(texts.into_iter().map(|text| text.value).collect())));
            }
            let count = parser.literal("a whole number or a list of strings", |literal| match literal {
                syn::Lit::Int(count) => count.base10_parse().ok(),
                _ => None,
            })?;
            Ok((key, Setting::Count(count)))
        })?;
        Ok(Detector { hazard, settings })
    }

    /// `ACTOR to VERBS on`
    fn subject(&mut self, clause: &mut Clause) -> Parsed<()> {
        clause.actor = Some(self.name("an actor")?);
        self.expect_word("to")?;
        self.list(&mut clause.verbs, |parser| parser.name("a verb"))?;
        self.expect_word("on")
    }

    fn requirements(&mut self, keyword: &str, clause: &mut Clause) -> Parsed<()> {
        let span = self.peek().map(TokenTree::span);
        if !self.word(keyword) {
            return Ok(());
        }
        clause.requiring = span;
        self.list(&mut clause.requirements, |parser| {
            let kind = parser.name("a requirement")?;
            Ok(Requirement { kind, arguments: parser.texts_in(Delimiter::Parenthesis)?.unwrap_or_default() })
        })
    }

    fn declared(&mut self) -> Parsed<Declared> {
        let name = self.name("a name")?;
        let id = if self.word("as") { Some(self.text("an id")?) } else { None };
        Ok(Declared { name, id })
    }

    /// One or more items, with commas between them and perhaps after the last.
    fn list<T>(&mut self, items: &mut Vec<T>, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<()> {
        loop {
            items.push(item(self)?);
            if !self.punct(',') || self.is_at_connective() || matches!(self.peek(), None | Some(TokenTree::Punct(_))) {
                return Ok(());
            }
        }
    }

    fn texts_in(&mut self, delimiter: Delimiter) -> Parsed<Option<Vec<Text>>> {
        let Some(TokenTree::Group(group)) = self.peek() else { return Ok(None) };
        if group.delimiter() != delimiter {
            return Ok(None);
        }
        self.at += 1;
        let tokens: Vec<_> = group.stream().into_iter().collect();
        let mut inner = Parser { form: self.form, ..Parser::new(&tokens, group.span()) };
        let mut texts = Vec::new();
        if !tokens.is_empty() {
            inner.list(&mut texts, |parser| parser.text("a string"))?;
        }
        if inner.peek().is_some() { Err(inner.expected("`,`")) } else { Ok(Some(texts)) }
    }

    fn peek(&self) -> Option<&'t TokenTree> {
        self.tokens.get(self.at)
    }

    fn peek_word(&self) -> Option<String> {
        match self.peek()? {
            TokenTree::Ident(ident) => Some(ident.to_string()),
            _ => None,
        }
    }

    /// These words join the parts of a statement, so one in a name's place shows an empty slot.
    fn is_at_connective(&self) -> bool {
        matches!(self.peek_word().as_deref(), Some("to" | "on" | "by" | "as" | "with" | "requiring" | "because"))
    }

    fn word(&mut self, wanted: &str) -> bool {
        let is_there = self.peek_word().is_some_and(|found| found == wanted);
        self.at += usize::from(is_there);
        is_there
    }

    fn punct(&mut self, wanted: char) -> bool {
        let is_there = matches!(self.peek(), Some(TokenTree::Punct(found)) if found.as_char() == wanted);
        self.at += usize::from(is_there);
        is_there
    }

    fn expect_word(&mut self, wanted: &str) -> Parsed<()> {
        if self.word(wanted) { Ok(()) } else { Err(self.expected(&format!("`{wanted}`"))) }
    }

    fn expect_punct(&mut self, wanted: char) -> Parsed<()> {
        if self.punct(wanted) { Ok(()) } else { Err(self.expected(&format!("`{wanted}`"))) }
    }

    fn ident(&mut self, what: &str) -> Parsed<Ident> {
        let Some(TokenTree::Ident(ident)) = self.peek() else { return Err(self.expected(what)) };
        self.at += 1;
        Ok(ident.clone())
    }

    fn name(&mut self, what: &str) -> Parsed<Ident> {
        if self.is_at_connective() { Err(self.expected(what)) } else { self.ident(what) }
    }

    fn text(&mut self, what: &str) -> Parsed<Text> {
        self.literal(&format!("{what} in quotes"), |literal| match literal {
            syn::Lit::Str(text) => Some(Text { value: text.value(), span: text.span() }),
            _ => None,
        })
    }

    fn literal<T>(&mut self, what: &str, read: impl Fn(syn::Lit) -> Option<T>) -> Parsed<T> {
        let literal = match self.peek() {
            Some(TokenTree::Literal(literal)) => Some(syn::Lit::new(literal.clone())),
            // A `$name:literal` of another macro arrives in an invisible group.
            Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::None => syn::parse2(group.stream()).ok(),
            _ => None,
        };
        let value = literal.and_then(read).ok_or_else(|| self.expected(what))?;
        self.at += 1;
        Ok(value)
    }

    fn expected(&self, what: &str) -> Problem {
        let found = match self.peek() {
            Some(TokenTree::Group(_)) => "a bracket".into(),
            Some(token) => format!("`{token}`"),
            None => "the end".into(),
        };
        let span = self.peek().or(self.tokens.last()).map_or(self.whole, TokenTree::span);
        syntax(span, format!("expected {what}, found {found}"), self.form)
    }
}
