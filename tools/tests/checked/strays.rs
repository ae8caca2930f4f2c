//! Writes kernels that each have one access which can be made to stray.
//!
//! A seed picks the object, the way that the pointer takes to the access, the access, and how far it strays.
//! Every kernel also has guard variables beside the object, and reports whether it or they were changed.

pub const ITEMS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Victim {
    Buffer,
    ConstantBuffer,
    LocalArgument,
    Table,
    ProgramVariable,
    LocalVariable,
    PrivateVariable,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    Direct,
    ConstantIndex,
    Loop,
    Choice,
    Generic,
    Memory,
    Integer,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Scalar,
    Vector,
    VectorFunction,
    Struct,
    Atomic,
    AsyncCopy,
}

#[derive(Debug)]
pub struct Plan {
    pub victim: Victim,
    pub route: Route,
    pub form: Form,
    pub writes: bool,
    /// The object's size in 32-bit words, each of which holds its index plus one.
    pub words: usize,
    /// The bytes of the accessed type, and the stray index in those units.
    pub size: i64,
    pub index: i64,
    pub item: usize,
}

impl Plan {
    pub fn new(seed: u64) -> Self {
        use {Form::*, Route::*, Victim::*};
        let mut state = seed;
        let mut pick = |count: usize| {
            state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
            let mixed = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            ((mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb) >> 33) as usize % count
        };
        // Any 49 seeds in a row have every object with every route.
        let victim =
            [Buffer, ConstantBuffer, LocalArgument, Table, ProgramVariable, LocalVariable, PrivateVariable]
                [seed as usize % 7];
        let is_constant = matches!(victim, ConstantBuffer | Table);
        let route =
            match [Direct, ConstantIndex, Loop, Choice, Generic, Memory, Integer][seed as usize / 7 % 7] {
                Generic if is_constant => Direct,
                route => route,
            };
        let is_shared = !is_constant && victim != PrivateVariable;
        let forms = [Scalar, Vector, VectorFunction, Struct, Atomic, AsyncCopy];
        let form = forms[pick(4 + usize::from(is_shared) + usize::from(is_shared && route != Generic))];
        let size = match form {
            Scalar => 1 << pick(4),
            Atomic | AsyncCopy => 4,
            _ => 16,
        };
        let words = 16 + pick(4);
        // A scalar may straddle the end. The others are checked in parts, of which those inside are carried out.
        let first_outside = (4 * words as i64 + if form == Scalar { 0 } else { size - 1 }) / size;
        let far =
            if matches!(victim, LocalArgument | LocalVariable | PrivateVariable) { 1 << 26 } else { 1 << 44 };
        let index = match pick(5) {
            // A pointer from nowhere may touch any of the program's data.
            _ if matches!((victim, route), (Table | ProgramVariable, Memory | Integer)) => {
                far / size + pick(99) as i64
            }
            0 | 1 => first_outside,
            2 => -1 - pick(3) as i64,
            3 if route != Loop => far / size,
            _ => first_outside + 1 + pick(3) as i64,
        };
        let writes = form == Atomic || (!is_constant && pick(2) == 0);
        Self {
            victim,
            route,
            form,
            writes,
            words,
            size,
            index,
            item: if form == AsyncCopy { 0 } else { pick(ITEMS) },
        }
    }

    pub fn space(&self) -> &'static str {
        match self.victim {
            Victim::Buffer | Victim::ProgramVariable => "global",
            Victim::ConstantBuffer | Victim::Table => "constant",
            Victim::LocalArgument | Victim::LocalVariable => "local",
            Victim::PrivateVariable => "private",
        }
    }

    /// The source, in which the line of the access ends in `// here`.
    ///
    /// `out[0]` gets the first word or less of what was read, and `out[1]` the count of words that have changed.
    pub fn source(&self) -> String {
        let (space, words, item) = (self.space(), self.words, self.item);
        let ty = match (self.form, self.size) {
            (Form::Struct, _) => "record",
            (_, 1) => "uchar",
            (_, 2) => "ushort",
            (_, 4) => "uint",
            (_, 8) => "ulong",
            _ => "uint4",
        };
        let values = (1..=words).map(|word| word.to_string()).collect::<Vec<_>>().join(", ");
        let declare = |initializer: &str| {
            let one =
                |name| format!("{space} uint {name}[{words}] __attribute__((aligned(16))){initializer};");
            ["below", "object", "above"].map(one).join(" ")
        };
        let arguments =
            |name| format!("{space} uint *object = {name}, *below = {name}_below, *above = {name}_above;");
        let (outside, inside) = match self.victim {
            Victim::Buffer => (String::new(), arguments("data")),
            Victim::ConstantBuffer => (String::new(), arguments("table")),
            Victim::LocalArgument => (String::new(), arguments("shared")),
            Victim::Table | Victim::ProgramVariable => (declare(&format!(" = {{{values}}}")), String::new()),
            Victim::LocalVariable | Victim::PrivateVariable => (String::new(), declare("")),
        };
        let fill = match space {
            "local" | "private" => format!(
                "if (id == {item}) for (int i = zero; i < {words}; i++) below[i] = object[i] = above[i] = i + 1;"
            ),
            _ => String::new(),
        };
        let (pointer, start) = (format!("{space} {ty} *"), format!("({space} {ty} *)object"));
        let route = match self.route {
            Route::Direct => format!("{pointer}p = {start} + index;"),
            Route::ConstantIndex => format!("{pointer}p = {start} + {}L;", self.index),
            Route::Loop => format!(
                "{pointer}p = {start}; for (long i = 0; i != index; i += index < 0 ? -1 : 1) p += index < 0 ? -1 : 1;"
            ),
            Route::Choice => format!(
                "{pointer}p = ({pointer})above, *q = {start}; for (int i = 0; i <= zero; i++) {{ {pointer}t = p; p = q; q = t; }} p += index;"
            ),
            Route::Generic => format!(
                "uint4 own = 0; {ty} *p = zero ? zero > 1 ? ({ty} *)&own : ({ty} *)out : ({ty} *){start}; p += index;"
            ),
            Route::Memory => format!(
                "{pointer}kept[3] = {{0}}; kept[zero + 1] = {start}; {pointer}p = kept[2 * zero + 1] + index;"
            ),
            Route::Integer => {
                format!("{pointer}p = ({pointer})(((uintptr_t)object ^ zero) + index * sizeof({ty}));")
            }
        };
        let words_at = format!("({} uint *)p", if self.route == Route::Generic { "" } else { space });
        let other = if space == "local" { "out + 2" } else { "stage" };
        let access = match (self.form, self.writes) {
            (Form::Scalar, false) => "got = *p;".into(),
            (Form::Scalar | Form::Vector, true) => format!("*p = ({ty})0x77;"),
            (Form::Vector, false) => "uint4 v = *p; got = v.x | (v.y & v.z & v.w & zero);".into(),
            (Form::VectorFunction, false) => format!("got = vload4(0, {words_at}).x;"),
            (Form::VectorFunction, true) => format!("vstore4((uint4)0x77, 0, {words_at});"),
            (Form::Struct, false) => "record r = *p; got = r.word[zero];".into(),
            (Form::Struct, true) => "record r = {{0x77, 0x77, zero, 0x77}}; *p = r;".into(),
            (Form::Atomic, _) => "got = atomic_add(p, 0x77);".into(),
            (Form::AsyncCopy, false) => format!(
                "event_t e = async_work_group_copy({other}, p, 1, 0); wait_group_events(1, &e); got = *({other});"
            ),
            (Form::AsyncCopy, true) => {
                format!("event_t e = async_work_group_copy(p, {other}, 1, 0); wait_group_events(1, &e);")
            }
        };
        let takes_part = if self.form == Form::AsyncCopy { "true".into() } else { format!("id == {item}") };
        format!(
            "typedef struct {{ uint word[4]; }} record;
{outside}
kernel void k(global uint *data_below, global uint *data, global uint *data_above,
              constant uint *table_below, constant uint *table, constant uint *table_above,
              local uint *shared_below, local uint *shared, local uint *shared_above,
              global uint *out, long index, int zero) {{
    local uint stage[1];
    {inside}
    uint id = get_local_id(0), got = 0, changed = 0;
    {fill}
    barrier(CLK_LOCAL_MEM_FENCE);
    if ({takes_part}) {{
        {route}
        {access} // here
    }}
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (id != {item}) return;
    for (int i = zero; i < {words}; i++) changed += (below[i] != i + 1) + (object[i] != i + 1) + (above[i] != i + 1);
    out[0] = got, out[1] = changed;
}}
"
        )
    }
}
