//! `__attribute__((…))`, and the pragmas that reach the parser.

use super::*;

#[derive(Clone, Default)]
pub struct Attributes {
    pub aligned: Option<u32>,
    pub packed: bool,
    pub overloadable: bool,
    pub vector: Option<VectorSize>,
    pub required_local_size: Option<[u32; 3]>,
    /// Those that `CL_KERNEL_ATTRIBUTES` reports.
    pub reported: Vec<String>,
}

#[derive(Clone, Copy)]
pub enum VectorSize {
    Lanes(u32),
    Bytes(u32),
}

const ACTED_ON: &str = "aligned packed overloadable ext_vector_type vector_size reqd_work_group_size \
    work_group_size_hint vec_type_hint opencl_unroll_hint endian";
/// These cannot change what a program computes.
const HARMLESS: &str = "always_inline noinline unused used const pure nothrow noreturn convergent noduplicate \
    deprecated warn_unused_result nonnull format fallthrough may_alias nosvm visibility flatten hot cold \
    optnone nodebug noescape align_value assume_aligned gnu_inline";

fn bare(name: &str) -> &str {
    name.strip_prefix("__").and_then(|name| name.strip_suffix("__")).unwrap_or(name)
}

pub fn is_attribute(name: &str) -> bool {
    ACTED_ON.split(' ').chain(HARMLESS.split(' ')).any(|known| known == bare(name))
}

impl Parser<'_> {
    /// `( "__attribute__" "((" attribute,* "))" )*`
    pub(super) fn attributes(&mut self, into: &mut Attributes) -> Result<()> {
        while self.eat(sym::ATTRIBUTE) {
            self.expect(sym::LPAREN)?;
            self.expect(sym::LPAREN)?;
            loop {
                if self.token().kind == TokenKind::Word {
                    self.nested(|this| this.attribute(into))?;
                }
                if !self.eat(sym::COMMA) {
                    break;
                }
            }
            self.expect(sym::RPAREN)?;
            self.expect(sym::RPAREN)?;
        }
        Ok(())
    }

    fn attribute(&mut self, into: &mut Attributes) -> Result<()> {
        let token = self.bump();
        let name = self.name(token.sym);
        let has_arguments = self.peek() == sym::LPAREN;
        match bare(&name) {
            "packed" => into.packed = true,
            "overloadable" => into.overloadable = true,
            "aligned" => {
                let [align] = if has_arguments { self.counts()? } else { [16] };
                into.aligned = into.aligned.max(Some(self.alignment(align.into(), token.loc)?));
            }
            "ext_vector_type" => into.vector = Some(VectorSize::Lanes(self.counts::<1>()?[0])),
            "vector_size" => into.vector = Some(VectorSize::Bytes(self.counts::<1>()?[0])),
            "opencl_unroll_hint" if has_arguments => self.unroll = Unroll::By(self.counts::<1>()?[0]),
            "opencl_unroll_hint" => self.unroll = Unroll::Full,
            name @ ("reqd_work_group_size" | "work_group_size_hint") => {
                let [x, y, z] = self.counts()?;
                into.reported.push(format!("{name}({x},{y},{z})"));
                if name == "reqd_work_group_size" {
                    into.required_local_size = Some([x, y, z]);
                }
            }
            "vec_type_hint" => {
                self.expect(sym::LPAREN)?;
                let ty = self.type_name()?;
                self.expect(sym::RPAREN)?;
                into.reported.push(format!("vec_type_hint({})", self.show(ty.kind).trim_matches('\'')));
            }
            _ => {
                if !is_attribute(&name) {
                    self.diag.warning(token.loc, format_args!("unknown attribute '{name}' is ignored"));
                }
                if has_arguments {
                    self.skip_parentheses()?;
                }
            }
        }
        Ok(())
    }

    /// `"(" constant,{N} ")"`, all positive.
    fn counts<const N: usize>(&mut self) -> Result<[u32; N]> {
        let mut counts = [0; N];
        for (i, count) in counts.iter_mut().enumerate() {
            self.expect(if i == 0 { sym::LPAREN } else { sym::COMMA })?;
            let (loc, value) = (self.loc(), self.integer_constant()?);
            let positive = u32::try_from(value).ok().filter(|&value| value > 0);
            *count = positive
                .ok_or_else(|| self.error(loc, format_args!("{value} is not a positive 32-bit number")))?;
        }
        self.expect(sym::RPAREN)?;
        Ok(counts)
    }

    pub(super) fn alignment(&mut self, value: i128, loc: Loc) -> Result<u32> {
        match u64::try_from(value) {
            Ok(align) if align.is_power_of_two() && align <= limits::ALIGNMENT => Ok(align as u32),
            _ => Err(self
                .error(loc, format_args!("an alignment must be a power of two up to {}", limits::ALIGNMENT))),
        }
    }

    /// The vector type that an attribute makes of a scalar one.
    pub(super) fn vector_of(&mut self, ty: Type, size: VectorSize, loc: Loc) -> Result<Type> {
        let Some(element) = ty.kind.scalar().filter(|&element| element != Scalar::Bool) else {
            return Err(self.error(loc, format_args!("{} cannot be a vector's element", self.show(ty))));
        };
        let lanes = match size {
            VectorSize::Lanes(lanes) => lanes,
            VectorSize::Bytes(bytes) if bytes % element.size() == 0 => bytes / element.size(),
            VectorSize::Bytes(_) => 0,
        };
        match lanes {
            1..=16 => Ok(Type { kind: Kind::Num(element, lanes as u8), aligned: None, ..ty }),
            _ => Err(self.error(loc, "a vector must have from 1 to 16 elements")),
        }
    }

    /// `PRAGMA_MARK "(" word … ")"`
    pub(super) fn pragma(&mut self) -> Result<()> {
        self.bump();
        let start = self.at;
        self.skip_parentheses()?;
        let end = std::mem::replace(&mut self.at, start + 1);
        let (word, next) = (self.bump(), self.ahead(1));
        let has_more = self.at + 1 < end;
        let result = match self.name(word.sym).as_str() {
            "FP_CONTRACT" => {
                self.contract = self.name(self.peek()) != "OFF";
                Ok(())
            }
            "pack" => self.pack_pragma(end, word.loc),
            name => {
                let unroll = match self.name(next.sym).as_str() {
                    _ if name == "nounroll" => Ok(Unroll::By(1)),
                    _ if !has_more => Ok(Unroll::Full),
                    "full" | "enable" => Ok(Unroll::Full),
                    "disable" => Ok(Unroll::By(1)),
                    _ => self
                        .integer_constant()
                        .map(|count| Unroll::By(count.clamp(1, u32::MAX.into()) as u32)),
                };
                unroll.map(|unroll| self.unroll = unroll)
            }
        };
        self.at = end;
        result
    }

    /// `pack(N)`, `pack()`, `pack(push [, N])` or `pack(pop)`.
    fn pack_pragma(&mut self, end: usize, loc: Loc) -> Result<()> {
        let words: Vec<String> =
            self.tokens[self.at.min(end)..end].iter().map(|token| self.name(token.sym)).collect();
        let cap = words.iter().find_map(|word| word.parse().ok()).filter(|&cap| cap != 0);
        let cap = cap.map(|cap| self.alignment(cap, loc)).transpose()?;
        let current = self.packing.pop().flatten();
        match words.get(1).map(String::as_str) {
            Some("push") => self.packing.extend([current, cap.or(current)]),
            Some("pop") if !self.packing.is_empty() => {}
            _ => self.packing.push(cap),
        }
        Ok(())
    }
}
