//! Calls, and the choice among overloads.

use super::builtins::{Builtin, Strategy};
use super::*;

/// The overload that some argument types lead to.
#[derive(Clone)]
pub struct Resolved {
    builtin: u32,
    result: Kind,
    params: SmallVec<[Kind; 4]>,
}

/// How far an argument is from a parameter, nearest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ConversionRank {
    Exact,
    Promotion,
    Conversion,
    PointerToBool,
    Splat,
    IncompatiblePointer,
}

type Ranks = SmallVec<[ConversionRank; 8]>;

enum Choice {
    None,
    One(usize, Ranks),
    Ambiguous,
}

impl Parser<'_> {
    /// `name "(" arguments ")"`, after the name.
    pub(super) fn call(&mut self, name: Token) -> Result<ExprId> {
        let declared = self.scopes.get(name.sym);
        let text = &self.diag.source_map.symbols.text(name.sym);
        let is_only_declared = match declared {
            Some(Declared::Function(index)) => self.tree.functions[index as usize].body.is_none(),
            _ => false,
        };
        let is_hidden = declared.is_some() && !(is_only_declared && text.starts_with("__builtin_"));
        if !is_hidden && is_special_form(text) {
            let form = text.to_string();
            return self.nested(|this| this.special_form(&form, name.loc));
        }
        let is_builtin = builtins::exists(text, self.dialect);
        if declared.is_none() && !is_builtin {
            return self.call_of_2_0(name);
        }
        // A program in OpenCL C 1.x may have a use of its own for a later version's names.
        let competes = is_builtin && !builtins::is_offered_early(text, self.dialect);
        let args = self.argument_values()?;
        let Some(Declared::Function(latest)) = declared else { return self.builtin_call(name, &args) };
        let function = &self.tree.functions[latest as usize];
        if function.body.is_none() && self.declares_printf(latest) {
            return self.printf(&args, name.loc);
        }
        if !function.overloadable && function.next_overload.is_none() && !competes {
            if is_builtin {
                self.note_redeclared_builtin(latest, name);
            }
            return self.function_call(latest, &args, name.loc);
        }
        let overloads: Vec<u32> = self.overloads(latest).collect();
        match self.choose(overloads.iter().map(|&index| &self.signature_of(index).params[..]), &args) {
            Choice::One(index, ranks) => {
                // A declaration hides the built-in of its name unless it says that it is an overload.
                let inexact = ranks.iter().any(|&rank| rank != ConversionRank::Exact);
                if competes
                    && inexact
                    && function.overloadable
                    && self.builtin_is_as_near(name, &args, &ranks)
                {
                    return self.builtin_call(name, &args);
                }
                if is_builtin {
                    self.note_redeclared_builtin(overloads[index], name);
                }
                self.function_call(overloads[index], &args, name.loc)
            }
            _ if is_builtin => self.builtin_call(name, &args),
            choice => Err(self.no_overload(name, &args, &choice)),
        }
    }

    fn argument_values(&mut self) -> Result<Exprs> {
        self.arguments()?.into_iter().map(|arg| self.rvalue(arg)).collect()
    }

    /// A call of a function of pipes or of device-side enqueue, whose types no table can give.
    fn call_of_2_0(&mut self, name: Token) -> Result<ExprId> {
        let text = self.name(name.sym);
        match (pipes::function_name(&text), enqueue::function_name(&text)) {
            (Some(function), _) if self.dialect.has_pipes() => {
                let args = self.argument_values()?;
                self.pipe_call(function, &args, name.loc)
            }
            (_, Some(function)) if self.dialect.has_device_enqueue() => {
                let args = self.argument_values()?;
                self.enqueue_call(function, &args, name.loc)
            }
            _ => Err(self.undeclared(name, false)),
        }
    }

    /// The arguments of a built-in, converted to its parameters' types.
    pub(super) fn matched(
        &mut self,
        name: &str,
        args: &[ExprId],
        params: &[Kind],
        loc: Loc,
    ) -> Result<Exprs> {
        if args.len() != params.len() {
            return Err(self.error(loc, format_args!("wrong number of arguments for '{name}'")));
        }
        args.iter().zip(params).map(|(&arg, &param)| self.assigned(arg, param)).collect()
    }

    fn declares_printf(&self, function: u32) -> bool {
        let Signature { result: Kind::INT, params, is_variadic: true } = self.signature_of(function) else {
            return false;
        };
        params.len() == 1 && self.name(self.tree.functions[function as usize].name) == "printf"
    }

    fn note_redeclared_builtin(&mut self, function: u32, name: Token) {
        let Function { body: None, builtin: None, .. } = self.tree.functions[function as usize] else {
            return;
        };
        let Signature { result, params, .. } = self.signature_of(function).clone();
        let text = self.diag.source_map.symbols.text(name.sym);
        let candidates = builtins::candidates(&text, &params, self.dialect, &mut self.tree.types);
        if let Some(same) = candidates.iter().find(|same| same.result == result && same.params[..] == params)
        {
            self.tree.functions[function as usize].builtin = Some(self.tree.builtins.len() as u32);
            self.tree.builtins.push(same.builtin);
        }
    }

    fn builtin_is_as_near(&mut self, name: Token, args: &[ExprId], declared: &Ranks) -> bool {
        let candidates = self.builtin_candidates(name, args);
        match self.choose(candidates.iter().map(|candidate| &candidate.params[..]), args) {
            Choice::One(_, ranks) => ranks.iter().zip(declared).all(|(own, other)| own <= other),
            _ => false,
        }
    }

    pub(super) fn function_call(&mut self, function: u32, args: &[ExprId], loc: Loc) -> Result<ExprId> {
        let Signature { result, params, is_variadic } = self.signature_of(function);
        // Nothing can read the arguments for a `...`.
        let (args, extra) =
            args.split_at(if *is_variadic { args.len().min(params.len()) } else { args.len() });
        let (result, params) = (*result, SmallVec::<[Kind; 16]>::from_slice(params));
        if params.len() != args.len() {
            let Function { name, loc: declared, .. } = self.tree.functions[function as usize];
            let (name, wanted, given) = (self.name(name), params.len(), args.len());
            self.error(loc, format_args!("'{name}' takes {wanted} arguments, but has {given}"));
            self.diag.note(declared, format_args!("'{name}' is declared here"));
            return Err(Reported);
        }
        if result != Kind::Void {
            self.check_complete(result.into(), loc)?;
        }
        let list = self.converted_list(args, &params)?;
        let call = self.add(Node::Call(function, list), result, loc)?;
        self.sequence(extra, call)
    }

    fn converted_list(&mut self, args: &[ExprId], params: &[Kind]) -> Result<List> {
        let args: Result<Exprs> =
            args.iter().zip(params).map(|(&arg, &param)| self.assigned(arg, param)).collect();
        Ok(self.list(&args?))
    }

    fn rank(&self, arg: ExprId, to: Kind) -> Option<ConversionRank> {
        use Scalar::*;
        let (from, types) = (self.kind(arg), &self.tree.types);
        Some(match (from, to) {
            _ if from == to => ConversionRank::Exact,
            (Kind::Num(a, 1), Kind::Num(b, 1)) => match (a, b) {
                (Float, Double) | (Half, Float) => ConversionRank::Promotion,
                _ if a.promoted() == b => ConversionRank::Promotion,
                _ => ConversionRank::Conversion,
            },
            (Kind::Num(_, 1), Kind::Num(..)) => ConversionRank::Splat,
            (_, Kind::Pointer(_) | Kind::Event | Kind::Handle(Handle::Queue)) if self.is_null(arg) => {
                ConversionRank::Conversion
            }
            (Kind::Pointer(_), Kind::BOOL) => ConversionRank::PointerToBool,
            (_, Kind::Sampler) if from.is_integer() => ConversionRank::Conversion,
            _ => match types.pointee(from).zip(types.pointee(to))? {
                (a, b) if !Self::space_within(a, b) => return None,
                (a, b) if !b.qualifiers.contains(a.qualifiers) => ConversionRank::IncompatiblePointer,
                (a, b) if self.compatible(a.kind, b.kind) && a.space == b.space => ConversionRank::Promotion,
                (a, b) if self.compatible(a.kind, b.kind) || a.kind == Kind::Void || b.kind == Kind::Void => {
                    ConversionRank::Conversion
                }
                _ => ConversionRank::IncompatiblePointer,
            },
        })
    }

    /// The candidate that is no worse than any other in every argument, and better in one.
    fn choose<'p>(&self, candidates: impl Iterator<Item = &'p [Kind]>, args: &[ExprId]) -> Choice {
        let rank = |(index, params): (usize, &[Kind])| {
            if params.len() != args.len() {
                return None;
            }
            let ranks = args.iter().zip(params).map(|(&arg, &param)| self.rank(arg, param));
            Some((index, ranks.collect::<Option<Ranks>>()?))
        };
        let mut viable: Vec<(usize, Ranks)> = candidates.enumerate().filter_map(rank).collect();
        let sound = |candidate: &(usize, Ranks)| !candidate.1.contains(&ConversionRank::IncompatiblePointer);
        if viable.iter().any(sound) {
            viable.retain(sound);
        }
        let Some((best, ranks)) = viable.iter().min_by_key(|candidate| &candidate.1) else {
            return Choice::None;
        };
        let beaten =
            |other: &Ranks| other != ranks && ranks.iter().zip(other).all(|(own, other)| own <= other);
        if viable.iter().all(|(index, other)| index == best || beaten(other)) {
            Choice::One(*best, ranks.clone())
        } else {
            Choice::Ambiguous
        }
    }

    #[cold]
    fn no_overload(&mut self, name: Token, args: &[ExprId], choice: &Choice) -> Reported {
        let types: Vec<String> = args.iter().take(20).map(|&arg| self.show(self.kind(arg))).collect();
        let (text, types) = (self.name(name.sym), types.join(", "));
        match choice {
            Choice::Ambiguous => self.error(
                name.loc,
                format_args!("call to '{text}' with ({types}) is ambiguous; cast the arguments"),
            ),
            _ => {
                self.error(name.loc, format_args!("no matching function for call to '{text}' with ({types})"))
            }
        }
    }

    fn builtin_candidates(&mut self, name: Token, args: &[ExprId]) -> Vec<builtins::Candidate> {
        let kinds: Vec<Kind> = args.iter().map(|&arg| self.kind(arg)).collect();
        builtins::candidates(
            &self.diag.source_map.symbols.text(name.sym),
            &kinds,
            self.dialect,
            &mut self.tree.types,
        )
    }

    /// Calls a built-in, even one that the program cannot name.
    pub(super) fn call_builtin(&mut self, name: &str, args: &[ExprId], loc: Loc) -> Result<ExprId> {
        let args: Exprs = args.iter().map(|&arg| self.rvalue(arg)).collect::<Result<_>>()?;
        let name = self.diag.source_map.symbols.intern(name);
        self.builtin_call(Token::new(TokenKind::Word, name, loc), &args)
    }

    fn builtin_call(&mut self, name: Token, args: &[ExprId]) -> Result<ExprId> {
        let text = self.diag.source_map.symbols.text(name.sym);
        if let (Some(to), &[arg]) = (text.strip_prefix("as_").and_then(builtins::reinterpreted_type), args) {
            self.check_value_type(to, name.loc)?;
            return self.reinterpret(arg, to, name.loc);
        }
        if text == "printf" {
            return self.printf(args, name.loc);
        }
        let key = (name.sym, args.iter().map(|&arg| self.kind(arg)).collect());
        let resolved = match self.resolved.get(&key) {
            Some(resolved) => resolved.clone(),
            None => {
                let mut candidates = self.builtin_candidates(name, args);
                let chosen = match self.choose(candidates.iter().map(|candidate| &candidate.params[..]), args)
                {
                    Choice::One(index, _) => candidates.swap_remove(index),
                    choice => return Err(self.no_overload(name, args, &choice)),
                };
                self.check_value_type(chosen.result, name.loc)?;
                self.tree.builtins.push(chosen.builtin);
                let builtin = self.tree.builtins.len() as u32 - 1;
                let resolved = Resolved { builtin, result: chosen.result, params: chosen.params };
                self.resolved.insert(key, resolved.clone());
                resolved
            }
        };
        let list = self.converted_list(args, &resolved.params)?;
        // A conversion with the default rounding is the cast of each lane, which constants can go through.
        let builtin = self.tree.builtins[resolved.builtin as usize];
        if let Strategy::Convert { saturate: false, rounding: None } = builtin.strategy {
            return self.convert(self.tree.list(list)[0], resolved.result);
        }
        let constants: Option<SmallVec<[u64; 4]>> =
            self.tree.list(list).iter().map(|&arg| self.tree.constant(arg)).collect();
        if let Some(bits) = constants.and_then(|args| builtins::fold(builtin, &args)) {
            return Ok(self.constant(resolved.result, bits, name.loc));
        }
        self.add(Node::Builtin(resolved.builtin, list), resolved.result, name.loc)
    }

    fn check_value_type(&mut self, kind: Kind, loc: Loc) -> Result<()> {
        self.check_supported(kind, loc);
        if kind.element() == Some(Scalar::Half) { self.check_half(loc) } else { Ok(()) }
    }

    pub(super) fn builtin_node(
        &mut self,
        builtin: Builtin,
        args: &[ExprId],
        result: Kind,
        loc: Loc,
    ) -> Result<ExprId> {
        self.tree.builtins.push(builtin);
        let list = self.list(args);
        self.add(Node::Builtin(self.tree.builtins.len() as u32 - 1, list), result, loc)
    }

    pub(super) fn printf(&mut self, args: &[ExprId], loc: Loc) -> Result<ExprId> {
        let format = args.first().and_then(|&format| self.tree.types.pointee(self.kind(format)));
        if format.and_then(|format| format.space) != Some(Space::Constant) {
            return Err(self.error(loc, "printf's format must be a string in the constant address space"));
        }
        let mut promoted = Exprs::new();
        for &arg in args {
            promoted.push(match self.kind(arg) {
                Kind::Num(ty, 1) => self.convert(arg, Kind::Num(ty.promoted(), 1))?,
                Kind::Num(..) | Kind::Pointer(_) => arg,
                kind => {
                    return Err(
                        self.error(self.loc_of(arg), format_args!("printf cannot print {}", self.show(kind)))
                    );
                }
            });
        }
        let builtin = Builtin::fixed("printf", Strategy::Printf);
        self.builtin_node(builtin, &promoted, Kind::INT, loc)
    }
}
