//! Macro definition and replacement.
//!
//! A replacement goes onto a stack of pending tokens, above a mark. Its macro is disabled until the mark
//! is popped, and a token that names a disabled macro is painted for good.

use std::cell::Cell;
use std::ops::Range;

use smallvec::SmallVec;

use super::super::lexer::scan;
use super::super::source::Expansion;
use super::special::Special;
use super::*;

/// What a name is to the preprocessor.
#[derive(Clone, Default)]
pub(super) enum Meaning {
    /// It has not been looked for among the predefined macros yet.
    #[default]
    Unseen,
    Undefined,
    Defined(Rc<Macro>),
}

#[derive(Default)]
pub(super) struct Macro {
    loc: Loc,
    is_predefined: bool,
    /// `None` for an object-like macro.
    params: Option<usize>,
    variadic: bool,
    body: Vec<BodyToken>,
    special: Option<Special>,
    disabled: Cell<bool>,
}

struct BodyToken {
    token: Token,
    role: Role,
    /// `##` joins it to the next token.
    pasted: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Plain,
    Param(usize),
    /// `#param`.
    Quoted(usize),
    /// `__VA_OPT__(…)`, whose content is this many tokens after it.
    Optional(usize),
}

/// The arguments of one use of a macro.
#[derive(Default)]
struct Arguments {
    /// As written, followed by the expansions made so far.
    tokens: Vec<Token>,
    written: SmallVec<[Range<usize>; 6]>,
    expanded: SmallVec<[Option<Range<usize>>; 6]>,
}

impl Preprocessor<'_> {
    #[inline]
    fn definition(&mut self, name: Sym) -> Option<&Rc<Macro>> {
        if matches!(self.macros.get(name.index()), None | Some(Meaning::Unseen)) {
            let predefined = self.predefined(name);
            self.set_macro(name, predefined);
        }
        self.known_definition(name)
    }

    /// Leaves out the predefined macros that have not been used.
    #[inline]
    fn known_definition(&self, name: Sym) -> Option<&Rc<Macro>> {
        match self.macros.get(name.index())? {
            Meaning::Defined(definition) => Some(definition),
            _ => None,
        }
    }

    #[cold]
    fn predefined(&mut self, name: Sym) -> Option<Macro> {
        if self.input.kind == SourceKind::Binary {
            return None;
        }
        let name = self.diag.source_map.symbols.text(name);
        if let Some(special) = Special::named(&name) {
            let params = special.parameters();
            return Some(Macro { is_predefined: true, params, special: Some(special), ..Macro::default() });
        }
        let line = format!("#define {}", predefined::definition(&name, self.dialect)?);
        // It is a file of its own, so that a message can show it.
        let text = Arc::new(Text::new(line.as_bytes()).expect("it is ASCII"));
        let start = self.diag.source_map.sources.add("<built-in>", text.clone(), None);
        let tokens = Lexer::new(text, start).rest_of_line(self.symbols());
        let definition = self.parse_macro(&tokens[2..], tokens[0].loc).expect("it is well formed");
        Some(Macro { is_predefined: true, ..definition })
    }

    pub(super) fn is_defined(&mut self, name: Sym) -> bool {
        self.definition(name).is_some()
    }

    pub(super) fn set_macro(&mut self, name: Sym, definition: Option<Macro>) {
        if self.macros.len() <= name.index() {
            self.macros.resize(name.index() + 64, Meaning::Unseen);
        }
        self.macros[name.index()] = definition.map(Rc::new).map_or(Meaning::Undefined, Meaning::Defined);
    }

    pub(super) fn push_macro(&mut self, name: Sym) {
        self.definition(name);
        self.pushed_macros.entry(name).or_default().push(self.macros[name.index()].clone());
    }

    pub(super) fn pop_macro(&mut self, name: Sym) {
        if let Some(meaning) = self.pushed_macros.get_mut(&name).and_then(Vec::pop) {
            // It may have been saved from inside its own expansion.
            if let Meaning::Defined(definition) = &meaning {
                definition.disabled.set(false);
            }
            self.macros[name.index()] = meaning;
        }
    }

    pub(super) fn define(&mut self, line: &[Token], end: Loc) -> Result<()> {
        let name = self.macro_name(line, end)?;
        let definition = self.parse_macro(line, end)?;
        self.warn_if_redefined(line[0], &definition);
        self.set_macro(name, Some(definition));
        Ok(())
    }

    /// `name ( "(" parameters ")" )? replacement-list`
    fn parse_macro(&mut self, line: &[Token], end: Loc) -> Result<Macro> {
        let (loc, mut rest) = (line[0].loc, &line[1..]);
        let (mut params, mut variadic) = (FxHashMap::default(), false);
        let function_like = rest.first().is_some_and(|token| token.sym == sym::LPAREN && !token.spaced);
        if function_like {
            (rest, variadic) = self.parameters(&rest[1..], end, &mut params)?;
        }
        let params = function_like.then_some(&params);
        let body = self.replacement_list(rest, params, variadic, end)?;
        Ok(Macro { loc, params: params.map(FxHashMap::len), variadic, body, ..Macro::default() })
    }

    fn warn_if_redefined(&mut self, name: Token, new: &Macro) {
        let Some(old) = self.known_definition(name.sym) else { return };
        // Portable sources define constants such as `M_PI` in their own way, and mean no harm.
        if old.is_predefined {
            return;
        }
        let key = |item: &BodyToken| (item.token.sym, item.token.spaced, item.role, item.pasted);
        if old.params != new.params || !old.body.iter().map(key).eq(new.body.iter().map(key)) {
            let previous = old.loc;
            self.warning(
                Warning::MacroRedefined,
                name.loc,
                format_args!("macro '{}' is redefined", self.text(name)),
            );
            self.diag.note(previous, "the previous definition is here");
        }
    }

    /// Reads a macro's body. `params` has each parameter's index, if the macro is function-like.
    fn replacement_list(
        &mut self,
        mut rest: &[Token],
        params: Option<&FxHashMap<Sym, usize>>,
        variadic: bool,
        end: Loc,
    ) -> Result<Vec<BodyToken>> {
        let index_of = |token: &Token| params?.get(&token.sym).copied();
        let mut body: Vec<BodyToken> = Vec::with_capacity(rest.len());
        // The open `__VA_OPT__` token, and the parentheses open inside it.
        let mut optional: Option<(usize, u32)> = None;
        while let [token, tail @ ..] = rest {
            rest = tail;
            let role = match (token.sym, &mut optional) {
                (sym::PASTE, _) => match body.last_mut() {
                    Some(last) if !rest.is_empty() => {
                        last.pasted = true;
                        continue;
                    }
                    _ => {
                        return Err(self.diag.error(token.loc, "'##' cannot be at either end of a macro"));
                    }
                },
                (sym::HASH, _) if params.is_some() => {
                    let Some(index) = rest.first().and_then(index_of) else {
                        return Err(self.diag.error(token.loc, "'#' is not followed by a macro parameter"));
                    };
                    rest = &rest[1..];
                    Role::Quoted(index)
                }
                (sym::VA_OPT, None)
                    if variadic && rest.first().is_some_and(|next| next.sym == sym::LPAREN) =>
                {
                    rest = &rest[1..];
                    optional = Some((body.len(), 0));
                    Role::Optional(0)
                }
                (sym::RPAREN, Some((start, 0))) => {
                    body[*start].role = Role::Optional(body.len() - *start - 1);
                    optional = None;
                    continue;
                }
                (sym::LPAREN | sym::RPAREN, Some((_, open))) => {
                    *open = if token.sym == sym::LPAREN { *open + 1 } else { *open - 1 };
                    Role::Plain
                }
                _ => index_of(token).map_or(Role::Plain, Role::Param),
            };
            body.push(BodyToken {
                token: Token { spaced: token.spaced && !body.is_empty(), ..*token },
                role,
                pasted: false,
            });
        }
        if optional.is_some() {
            return Err(self.diag.error(end, "expected ')' to close __VA_OPT__"));
        }
        Ok(body)
    }

    /// Reads `a, b, ...)`. Gives the tokens after it, and whether the macro is variadic.
    fn parameters<'t>(
        &mut self,
        mut rest: &'t [Token],
        end: Loc,
        params: &mut FxHashMap<Sym, usize>,
    ) -> Result<(&'t [Token], bool)> {
        let at = |rest: &[Token], i: usize| {
            rest.get(i).copied().unwrap_or(Token::new(TokenKind::End, sym::EMPTY, end))
        };
        if at(rest, 0).sym == sym::RPAREN {
            return Ok((&rest[1..], false));
        }
        loop {
            let first = at(rest, 0);
            let (name, length, variadic) = match first.kind {
                TokenKind::Word if at(rest, 1).sym == sym::ELLIPSIS => (first.sym, 2, true),
                TokenKind::Word => (first.sym, 1, false),
                _ if first.sym == sym::ELLIPSIS => (sym::VA_ARGS, 1, true),
                _ => return Err(self.diag.error(first.loc, "expected a macro parameter")),
            };
            if params.insert(name, params.len()).is_some() {
                return Err(self.diag.error(first.loc, "duplicate macro parameter"));
            }
            match at(rest, length).sym {
                sym::RPAREN => return Ok((&rest[length + 1..], variadic)),
                sym::COMMA if !variadic => rest = &rest[length + 1..],
                _ => {
                    return Err(self.diag.error(at(rest, length).loc, "expected ')' after macro parameters"));
                }
            }
        }
    }

    #[inline]
    pub(super) fn charge(&mut self, tokens: usize, loc: Loc) -> Result<()> {
        self.copied += tokens;
        if self.copied > limits::MACRO_TOKENS {
            let limit = limits::MACRO_TOKENS;
            return Err(self
                .diag
                .fatal(loc, format_args!("macro expansion passes the limit of {limit} tokens")));
        }
        Ok(())
    }

    #[inline]
    pub(super) fn pop_pending(&mut self) -> Option<Token> {
        loop {
            let mut token = self.pending.pop()?;
            match (token.kind, self.known_definition(token.sym)) {
                (TokenKind::MacroEnd, Some(definition)) => definition.disabled.set(false),
                (TokenKind::MacroEnd, None) => {}
                (_, definition) => {
                    token.painted |= definition.is_some_and(|definition| definition.disabled.get());
                    return Some(token);
                }
            }
        }
    }

    /// The next token, after macro replacement.
    #[inline]
    pub(super) fn expanded(&mut self) -> Result<Token> {
        // The space before a macro stays even if the macro comes to nothing.
        let mut spaced = false;
        loop {
            let mut token = self.unexpanded()?;
            token.spaced |= spaced;
            spaced = token.spaced;
            if token.kind != TokenKind::Word || token.painted {
                return Ok(token);
            }
            if token.sym == sym::DEFINED && self.in_condition {
                return self.defined(token);
            }
            let Some(definition) = self.definition(token.sym).cloned() else { return Ok(token) };
            if !self.replace(token, &definition)? {
                return Ok(token);
            }
        }
    }

    /// Replaces the macros in a list of tokens, which can take nothing from the text after it.
    pub(super) fn expand_all(&mut self, tokens: &[Token], loc: Loc) -> Result<Vec<Token>> {
        let mut out = tokens.to_vec();
        let range = self.expand_range(&mut out, 0..tokens.len(), loc)?;
        out.drain(..range.start);
        Ok(out)
    }

    /// Expands a range of `tokens`, and gives the range that holds the result.
    fn expand_range(
        &mut self,
        tokens: &mut Vec<Token>,
        range: Range<usize>,
        loc: Loc,
    ) -> Result<Range<usize>> {
        let active = |token: &Token| {
            token.kind == TokenKind::Word && (token.sym == sym::DEFINED || self.is_defined(token.sym))
        };
        if !tokens[range.clone()].iter().any(active) {
            return Ok(range);
        }
        if self.depth == limits::NESTING {
            let limit = limits::NESTING;
            return Err(self
                .diag
                .fatal(loc, format_args!("macro arguments are nested past the limit of {limit}")));
        }
        self.charge(range.len(), loc)?;
        let (start, floor) = (tokens.len(), self.pending.len());
        self.pending.push(Token::new(TokenKind::End, sym::EMPTY, loc));
        self.pending.extend(tokens[range].iter().rev());
        self.depth += 1;
        let result = loop {
            match self.expanded() {
                Ok(token) if token.kind == TokenKind::End => break Ok(start..tokens.len()),
                Ok(token) => tokens.push(token),
                Err(reported) => break Err(reported),
            }
        };
        self.depth -= 1;
        while self.pending.len() > floor {
            self.pop_pending();
        }
        result
    }

    /// Pushes the replacement of the macro that `name` names. False if it needs arguments and has none.
    fn replace(&mut self, name: Token, definition: &Macro) -> Result<bool> {
        let mut args = Arguments::default();
        if let Some(params) = definition.params {
            let next = self.unexpanded()?;
            if next.sym != sym::LPAREN {
                self.pending.push(next);
                return Ok(false);
            }
            self.arguments(name, params, definition.variadic, &mut args)?;
        }
        if let Some(special) = definition.special {
            self.special(special, name, &args.tokens)?;
            return Ok(true);
        }
        self.charge(4 + definition.body.len(), name.loc)?;
        let expansion = self.diag.source_map.sources.expand(Expansion { name: name.sym, call: name.loc });
        let mut out = SmallVec::new();
        self.substitute(definition, &mut args, expansion, name.loc, &mut out)?;
        if let Some(first) = out.first_mut() {
            first.spaced = name.spaced;
        }
        definition.disabled.set(true);
        self.pending.push(Token { kind: TokenKind::MacroEnd, ..name });
        self.pending.extend(out.iter().rev());
        Ok(true)
    }

    /// Reads the arguments after a `(`.
    fn arguments(&mut self, name: Token, params: usize, variadic: bool, args: &mut Arguments) -> Result<()> {
        let (mut open, mut start) = (0u32, 0);
        loop {
            let token = self.unexpanded()?;
            let in_tail = variadic && args.written.len() + 1 == params;
            match token.sym {
                _ if token.kind == TokenKind::End => {
                    let message = format!("the arguments of macro '{}' have no closing ')'", self.text(name));
                    return Err(self.diag.fatal(name.loc, message));
                }
                sym::RPAREN if open == 0 => break,
                sym::COMMA if open == 0 && !in_tail => {
                    args.written.push(start..args.tokens.len());
                    start = args.tokens.len();
                    continue;
                }
                sym::LPAREN => open += 1,
                sym::RPAREN => open -= 1,
                _ => {}
            }
            self.charge(1, name.loc)?;
            args.tokens.push(token);
        }
        if params > 0 || !args.tokens.is_empty() || !args.written.is_empty() {
            args.written.push(start..args.tokens.len());
        }
        if variadic && args.written.len() + 1 == params {
            args.written.push(0..0);
        }
        if args.written.len() != params {
            let (text, given) = (self.text(name), args.written.len());
            self.diag
                .error(name.loc, format_args!("macro '{text}' takes {params} arguments, but has {given}"));
            if self.diag.stopped() {
                return Err(super::super::diagnostics::Reported);
            }
            args.written.resize(params, 0..0);
        }
        args.expanded.resize(params, None);
        Ok(())
    }

    fn expanded_argument(&mut self, args: &mut Arguments, index: usize, call: Loc) -> Result<Range<usize>> {
        if args.expanded[index].is_none() {
            args.expanded[index] =
                Some(self.expand_range(&mut args.tokens, args.written[index].clone(), call)?);
        }
        Ok(args.expanded[index].clone().unwrap_or_default())
    }

    fn substitute(
        &mut self,
        definition: &Macro,
        args: &mut Arguments,
        expansion: u32,
        call: Loc,
        out: &mut SmallVec<[Token; 16]>,
    ) -> Result<()> {
        out.reserve(definition.body.len() + args.tokens.len());
        // Whether `##` comes before this token, and whether its left operand has any token.
        let (mut pasting, mut has_left) = (false, false);
        let mut items = definition.body.iter();
        while let Some(item) = items.next() {
            let mut own = [Token { loc: Loc { expansion, ..item.token.loc }, ..item.token }];
            let tokens: &[Token] = match item.role {
                Role::Plain => &own,
                Role::Quoted(index) => {
                    own[0].sym = self.quote(&args.tokens[args.written[index].clone()], call)?;
                    own[0].kind = TokenKind::String;
                    &own
                }
                Role::Optional(length) => {
                    if length > 0 && self.expanded_argument(args, args.written.len() - 1, call)?.is_empty() {
                        let pasted = items.nth(length - 1).is_some_and(|last| last.pasted);
                        (has_left, pasting) = (has_left && pasting, pasted);
                    }
                    continue;
                }
                Role::Param(index) if pasting || item.pasted => {
                    // GNU's `, ## __VA_ARGS__` drops the comma when there are no arguments.
                    let is_variadic_tail = definition.variadic && definition.params == Some(index + 1);
                    if pasting && is_variadic_tail && has_left && out[out.len() - 1].sym == sym::COMMA {
                        pasting = false;
                        out.truncate(out.len() - usize::from(args.written[index].is_empty()));
                    }
                    &args.tokens[args.written[index].clone()]
                }
                Role::Param(index) => {
                    let range = self.expanded_argument(args, index, call)?;
                    &args.tokens[range]
                }
            };
            self.charge(tokens.len() - usize::from(item.role == Role::Plain), call)?;
            has_left &= pasting;
            if let [first, rest @ ..] = tokens {
                match out.last_mut() {
                    Some(left) if has_left => self.paste(left, *first, own[0].loc)?,
                    _ => out.push(Token { spaced: item.token.spaced, ..*first }),
                }
                out.extend_from_slice(rest);
                has_left = true;
            }
            pasting = item.pasted;
        }
        Ok(())
    }

    fn paste(&mut self, left: &mut Token, right: Token, loc: Loc) -> Result<()> {
        let symbols = self.symbols();
        let text = [symbols.bytes(left.sym), symbols.bytes(right.sym)].concat();
        self.charge(4 + text.len() / 4, loc)?;
        match scan(&text, self.symbols()) {
            (kind, sym, length) if length == text.len() && kind != TokenKind::OpenComment => {
                *left = Token { kind, sym, painted: false, spaced: left.spaced, loc };
            }
            _ => {
                let text = String::from_utf8_lossy(&text);
                self.diag.error(loc, format_args!("pasting forms '{text}', which is not a token"));
            }
        }
        Ok(())
    }

    /// The `#` operator.
    fn quote(&mut self, tokens: &[Token], loc: Loc) -> Result<Sym> {
        let mut text = vec![b'"'];
        for (i, token) in tokens.iter().enumerate() {
            let length = self.symbols().bytes(token.sym).len();
            self.charge(1 + length / 2, loc)?;
            if token.spaced && i > 0 {
                text.push(b' ');
            }
            let literal = matches!(token.kind, TokenKind::String | TokenKind::Char);
            for &byte in self.symbols().bytes(token.sym) {
                if byte == b'"' || (literal && byte == b'\\') {
                    text.push(b'\\');
                }
                text.push(byte);
            }
        }
        text.push(b'"');
        match scan(&text, self.symbols()) {
            (TokenKind::String, sym, length) if length == text.len() => Ok(sym),
            _ => Err(self.diag.error(loc, "'#' forms an invalid string literal")),
        }
    }
}
