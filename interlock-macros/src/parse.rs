//! Tokens to statements. A statement with a syntax error gives one error, and parsing goes on.

use interlock_ir::hazard::Setting;
use interlock_ir::text::{inert, quoted_list};
use interlock_ir::{AGENT, Code, Kind, Operation, suggest};
use proc_macro2::{Delimiter, Ident, Span, TokenStream, TokenTree};

use crate::ast::{Clause, Declared, Detector, Never, Requirement, Resource, Rule, Source, Test, Text, word};

/// A mistake, on the token that shows it.
pub struct Problem {
    pub span: Span,
    pub code: Code,
    pub message: String,
    pub help: String,
}

pub const FLAGS: [&str; 3] = ["locked", "hook_only", "monitor"];
pub const EFFECTS: [&str; 4] = ["allow", "deny", "ask", "generated"];
const OTHERS: [&str; 8] = ["name", "extends", "disable", "actor", "command", "test", "never", "detector"];
/// These words join the parts of a statement, so one in a name's place shows an empty slot.
pub const CONNECTIVES: [&str; 7] = ["to", "on", "by", "as", "with", "requiring", "because"];

const ALLOW_FORM: &str = "write `allow \"id\": ACTOR to VERB on RESOURCE requiring EVIDENCE because \"reason\";`";
const DENY_FORM: &str = "write `deny \"id\": ACTOR to VERB on RESOURCE because \"reason\";`";
const ASK_FORM: &str = "write `ask \"id\": ACTOR to VERB on RESOURCE because \"reason\";`";

pub fn keywords() -> impl Iterator<Item = &'static str> {
    FLAGS.into_iter().chain(EFFECTS).chain(OTHERS).chain(Kind::names())
}

pub fn is_keyword(word: &str) -> bool {
    keywords().any(|keyword| keyword == word)
}

/// Whether a statement surely starts here. Its first word cannot tell: a resource may be called `test`.
pub fn starts_statement(tokens: &[TokenTree]) -> bool {
    let is_one_of = |token: &TokenTree, words: &[&str]| words.contains(&token.to_string().as_str());
    let flags = tokens.iter().take(FLAGS.len()).take_while(|token| is_one_of(token, &FLAGS)).count();
    let [TokenTree::Ident(first), second, rest @ ..] = &tokens[flags..] else { return false };
    let third_is = |words| rest.first().is_some_and(|third| is_one_of(third, words));
    match (first.to_string().as_str(), second) {
        ("allow" | "deny" | "ask" | "test", TokenTree::Literal(_)) => third_is(&[":"]),
        ("name" | "disable" | "detector", TokenTree::Literal(_)) => true,
        (first, TokenTree::Ident(_)) if !is_one_of(second, &CONNECTIVES) => match first {
            "actor" | "extends" => third_is(&[";", ",", "as"]),
            "never" => third_is(&["to"]),
            "generated" => third_is(&["by"]),
            _ => is_keyword(first) && third_is(&["=", "as"]),
        },
        _ => false,
    }
}

pub fn source(input: TokenStream) -> (Source, Vec<Problem>) {
    let tokens = without_doc_comments(input);
    let mut parser = Parser::new(&tokens, Span::call_site());
    let (mut source, mut problems) = (Source::default(), Vec::new());
    while parser.peek().is_some() {
        let start = parser.at;
        match parser.statement(&mut source) {
            Ok(()) if parser.peek().is_none() || parser.punct(";") => continue,
            // The statement is whole and the next one begins, so only the `;` is wrong.
            Ok(()) if parser.is_at_statement() => {
                let span = tokens[parser.at - 1].span();
                problems.push(syntax(span, "expected `;` after this", "end each statement with `;`"));
                continue;
            }
            Ok(()) => problems.push(parser.expected_token(";")),
            Err(problem) => problems.push(problem),
        }
        while parser.peek().is_some() && !parser.punct(";") && (parser.at == start || !parser.is_at_statement()) {
            parser.at += 1;
        }
        source.is_broken = true;
        source.strays.extend(strays(&tokens[start..parser.at]));
    }
    (Source { tokens, ..source }, problems)
}

/// A `///` comment reaches a macro as `#[doc = "…"]`.
fn without_doc_comments(input: TokenStream) -> Vec<TokenTree> {
    let mut tokens = Vec::new();
    for token in input {
        match (tokens.last(), &token) {
            (Some(TokenTree::Punct(hash)), TokenTree::Group(group))
                if hash.as_char() == '#'
                    && group.stream().into_iter().next().is_some_and(|first| first.to_string() == "doc") =>
            {
                tokens.pop();
            }
            _ => tokens.push(token),
        }
    }
    tokens
}

/// The names that a broken statement may have been meant to declare.
fn strays(statement: &[TokenTree]) -> Vec<String> {
    let as_name = |text: &str| text.trim_matches('"').replace(['-', '.'], "_");
    let mut names = Vec::new();
    for (at, token) in statement.iter().enumerate() {
        names.push(if let TokenTree::Ident(ident) = token { word(ident) } else { as_name(&token.to_string()) });
        names.extend(compound(&statement[at..]).as_deref().map(as_name));
    }
    if names.iter().any(|name| name == "extends" || name == "generated") {
        names.extend([AGENT, "generator"].map(String::from));
    }
    names
}

/// The text of a word such as `force-push` or `filesystem.write`, which is several tokens to Rust.
fn compound(tokens: &[TokenTree]) -> Option<String> {
    let [TokenTree::Ident(first), rest @ ..] = tokens else { return None };
    let parts = rest.chunks(2).map_while(|pair| match pair {
        [TokenTree::Punct(joint), TokenTree::Ident(part)] if matches!(joint.as_char(), '-' | '.') => {
            Some(format!("{joint}{part}"))
        }
        _ => None,
    });
    Some(parts.collect::<String>()).filter(|parts| !parts.is_empty()).map(|parts| format!("{first}{parts}"))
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
    /// The optional words that were looked for since the last token was read, and where that was.
    could_follow: (usize, Vec<&'static str>),
}

type Parsed<T> = Result<T, Problem>;

impl<'t> Parser<'t> {
    fn new(tokens: &'t [TokenTree], whole: Span) -> Self {
        Self { tokens, at: 0, whole, form: "", could_follow: (0, Vec::new()) }
    }

    fn statement(&mut self, source: &mut Source) -> Parsed<()> {
        self.form = "a statement starts with a word such as `actor`, `tree`, `allow` or `test`";
        let mut flags = Vec::new();
        let (keyword, text) = loop {
            let keyword = self.ident("a statement")?;
            let text = word(&keyword);
            if !FLAGS.contains(&text.as_str()) {
                break (keyword, text);
            }
            flags.push(keyword);
        };
        match text.as_str() {
            _ if EFFECTS.contains(&text.as_str()) => source.rules.push(self.rule(flags, keyword)?),
            _ if !is_keyword(&text) => {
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
                self.list(&mut source.extends, |parser| parser.name("the name of a built-in pack"))?;
            }
            "disable" => {
                self.form = "write `disable \"rule-id\";`";
                self.list(&mut source.disable, |parser| parser.text("a rule's id"))?;
            }
            "actor" => {
                self.form = "write `actor agent;` or `actor release_bot as \"release-bot\";`";
                self.list(&mut source.actors, Self::declared)?;
            }
            "test" => source.tests.push(self.test()?),
            "never" => {
                self.form = "write `never ACTOR to VERB on RESOURCE;`";
                let mut clause = self.subject()?;
                self.list(&mut clause.resources, Self::resource)?;
                source.never.push(Never { keyword: keyword.span(), clause });
            }
            "detector" => source.detectors.push(self.detector()?),
            _ => {
                self.form = "write, for example, `tree source = \"repo://src/**\";`";
                let declared = self.declared()?;
                let uri = self.expect_punct("=").and_then(|()| self.text("a string"));
                let (uri, problem) = uri.map_or_else(|problem| (None, Err(problem)), |uri| (Some(uri), Ok(())));
                source.resources.push(Resource { kind: keyword, declared, uri });
                problem?;
            }
        }
        Ok(())
    }

    fn rule(&mut self, flags: Vec<Ident>, effect: Ident) -> Parsed<Rule> {
        let (label, clause) = if word(&effect) == "generated" {
            self.form = "write `generated RESOURCE by \"command\";`";
            let resources = vec![self.resource()?];
            self.expect_word("by")?;
            (self.text("a command")?, Clause { resources, ..Clause::default() })
        } else {
            self.form = match word(&effect).as_str() {
                "deny" => DENY_FORM,
                "ask" => ASK_FORM,
                _ => ALLOW_FORM,
            };
            let id = self.text("the rule's id")?;
            self.expect_punct(":")?;
            let mut clause = self.subject()?;
            self.list(&mut clause.resources, Self::resource)?;
            self.requirements("requiring", &mut clause)?;
            (id, clause)
        };
        let reason = if self.word("because") { Some(self.text("a reason")?) } else { None };
        Ok(Rule { flags, effect, label, clause, reason })
    }

    fn test(&mut self) -> Parsed<Test> {
        self.form = "write `test \"name\": ACTOR to VERB on \"URI\" with EVIDENCE => allow;`";
        let name = self.text("the test's name")?;
        self.expect_punct(":")?;
        let mut clause = self.subject()?;
        let uri = self.text("").ok();
        if uri.is_none() {
            clause.resources.push(self.name("a URI or a resource")?);
        }
        self.requirements("with", &mut clause)?;
        self.expect_punct("=>")?;
        let expect = self.name("an outcome")?;
        let rule = if self.word("by") { Some(self.text("a rule's id")?) } else { None };
        Ok(Test { name, clause, uri, expect, rule })
    }

    fn detector(&mut self) -> Parsed<Detector> {
        self.form = "write `detector \"oversized-result\" with max_bytes = 100_000;`";
        let hazard = self.text("a hazard")?;
        self.expect_word("with")?;
        let mut settings = Vec::new();
        self.list(&mut settings, |parser| {
            let key = parser.name("a parameter")?;
            parser.expect_punct("=")?;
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
    fn subject(&mut self) -> Parsed<Clause> {
        let mut clause = Clause { actor: Some(self.name("an actor")?), ..Clause::default() };
        self.expect_word("to")?;
        self.list(&mut clause.verbs, |parser| parser.name("a verb"))?;
        self.expect_word("on")?;
        Ok(clause)
    }

    fn requirements(&mut self, keyword: &'static str, clause: &mut Clause) -> Parsed<()> {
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

    fn resource(&mut self) -> Parsed<Ident> {
        let help = "declare it, as in `tree source = \"repo://src/**\";`, and write its name here";
        self.name("a resource").map_err(|problem| match self.peek() {
            Some(TokenTree::Literal(_)) => Problem { help: help.into(), ..problem },
            _ => problem,
        })
    }

    fn declared(&mut self) -> Parsed<Declared> {
        let name = self.name("a name").map_err(|problem| match compound(&self.tokens[self.at..]) {
            Some(id) => Problem { help: format!("write `{} as {id:?}`", id.replace(['-', '.'], "_")), ..problem },
            None => problem,
        })?;
        let id = if self.word("as") { Some(self.text("an id")?) } else { None };
        Ok(Declared { name, id })
    }

    /// One or more items, with commas between them and perhaps after the last.
    fn list<T>(&mut self, items: &mut Vec<T>, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<()> {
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

    fn is_at_statement(&self) -> bool {
        starts_statement(&self.tokens[self.at..])
    }

    fn is_at_empty_slot(&self) -> bool {
        self.peek_word().is_some_and(|next| CONNECTIVES.contains(&next.as_str())) || self.is_at_statement()
    }

    /// Remembers that this would have been right here, in case what is here is wrong.
    fn note(&mut self, option: &'static str) {
        let (place, options) = &mut self.could_follow;
        if std::mem::replace(place, self.at) != self.at {
            options.clear();
        }
        options.push(option);
    }

    fn word(&mut self, wanted: &'static str) -> bool {
        let is_there = self.peek_word().is_some_and(|found| found == wanted);
        self.note(wanted);
        self.at += usize::from(is_there);
        is_there
    }

    fn punct(&mut self, wanted: &str) -> bool {
        let is_there = wanted.chars().enumerate().all(|(ahead, wanted)| {
            matches!(self.tokens.get(self.at + ahead), Some(TokenTree::Punct(found)) if found.as_char() == wanted)
        });
        self.at += if is_there { wanted.len() } else { 0 };
        is_there
    }

    fn expect_word(&mut self, wanted: &'static str) -> Parsed<()> {
        if self.word(wanted) { Ok(()) } else { Err(self.expected_token(wanted)) }
    }

    fn expect_punct(&mut self, wanted: &'static str) -> Parsed<()> {
        if self.punct(wanted) { Ok(()) } else { Err(self.expected_token(wanted)) }
    }

    fn ident(&mut self, what: &str) -> Parsed<Ident> {
        let Some(TokenTree::Ident(ident)) = self.peek() else { return Err(self.expected(what)) };
        if let Some(text) = compound(&self.tokens[self.at..]) {
            let fix = Operation::from_name(&text).map_or_else(|| text.replace(['-', '.'], "_"), |op| op.verb().into());
            return Err(syntax(ident.span(), format!("`{text}` is not one identifier"), format!("write `{fix}`")));
        }
        self.at += 1;
        Ok(ident.clone())
    }

    fn name(&mut self, what: &str) -> Parsed<Ident> {
        if self.is_at_empty_slot() { Err(self.expected(what)) } else { self.ident(what) }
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

    /// Names the optional words too, as a slip in one of them looks like a missing `wanted`.
    fn expected_token(&self, wanted: &'static str) -> Problem {
        let (place, options) = &self.could_follow;
        let options = options.iter().copied().filter(|option| *place == self.at && *option != wanted);
        self.expected(&quoted_list(options.chain([wanted]), "or"))
    }

    fn expected(&self, what: &str) -> Problem {
        // The next statement is not to blame for where this one stops.
        if self.at > 0 && self.is_at_statement() {
            return syntax(self.tokens[self.at - 1].span(), format!("expected {what} after this"), self.form);
        }
        let found = match self.peek() {
            Some(TokenTree::Group(_)) => "a bracket".into(),
            Some(token) => format!("`{}`", inert(&token.to_string())),
            None => "the end".into(),
        };
        let span = self.peek().or(self.tokens.last()).map_or(self.whole, TokenTree::span);
        syntax(span, format!("expected {what}, found {found}"), self.form)
    }
}
