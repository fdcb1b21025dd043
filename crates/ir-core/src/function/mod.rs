//! A function: tables of values, instructions and regions.

mod edit;
mod order;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityList, ListPool, PrimaryMap, SecondaryMap, entity_impl};
pub use order::Position;
use rustc_hash::FxHashMap;

use crate::{
    Const, Consts, EntryPoint, Filter, Func, Global, Hints, Io, Name, Op, Override, Span, Type,
};

/// An SSA value of one function.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "value");

/// An instruction of one function.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Inst(u32);
entity_impl!(Inst, "inst");

/// A list of instructions with parameters, which ends in a terminator.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Region(u32);
entity_impl!(Region, "region");

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ValueDef {
    /// A result of an instruction. It is visible from there to the end of its region.
    Result(Inst),
    /// A parameter of a region, visible throughout it.
    Param(Region),
    /// A constant, visible everywhere. A function has one value per constant.
    Const(Const),
    /// A pointer to a global, or a handle. A function has one value per global.
    Global(Global),
    /// An override. A function has one value per override.
    Override(Override),
    /// A value that was replaced by another. No operand is one after a pass has ended.
    Alias(Value),
    /// A value whose definition was removed, and which nothing may use.
    Detached,
}

/// One label of a region of a `switch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Case {
    /// The selector has this value.
    Value(i64),
    /// No other label matches.
    Default,
}

/// What a function's parameter promises or means, beside its type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Param {
    /// For a shader's entry point.
    pub io: Option<Io>,
    /// For a kernel's field or pointer: no other argument overlaps it where either is written.
    pub noalias: bool,
    /// Whether a driver may hold it in 16 bits.
    pub relaxed: bool,
}

#[derive(Clone, Debug)]
struct ValueData {
    def: ValueDef,
    ty: Type,
}

#[derive(Clone, Debug)]
struct InstData {
    op: Op,
    hints: Hints,
    args: EntityList<Value>,
    results: EntityList<Value>,
    regions: EntityList<Region>,
    span: Span,
    parent: PackedOption<Region>,
    prev: PackedOption<Inst>,
    next: PackedOption<Inst>,
}

#[derive(Clone, Debug, Default)]
struct RegionData {
    params: EntityList<Value>,
    owner: PackedOption<Inst>,
    /// Its place among its owner's regions.
    index: u32,
    first: PackedOption<Inst>,
    last: PackedOption<Inst>,
    cases: Vec<Case>,
}

/// A function. Its parameters are those of its body.
///
/// Handles stay valid for the function's life, so the tables also hold removed instructions:
/// reach the live ones through the body.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Function {
    /// Its name in the source; an entry point's name to the host.
    pub name: Option<Name>,
    /// The type that it returns.
    pub result: Option<Type>,
    /// What the result of an entry point means, unless it is a struct whose members say so.
    pub result_io: Option<Io>,
    /// Set if it can be called from outside.
    pub entry: Option<EntryPoint>,
    /// WGSL diagnostic filters for this function.
    pub filters: Vec<Filter>,
    /// Its declaration.
    pub span: Span,
    values: PrimaryMap<Value, ValueData>,
    insts: PrimaryMap<Inst, InstData>,
    regions: PrimaryMap<Region, RegionData>,
    value_lists: ListPool<Value>,
    region_lists: ListPool<Region>,
    names: SecondaryMap<Value, Option<Name>>,
    params: FxHashMap<Value, Param>,
    inline_values: FxHashMap<ValueDef, Value>,
    has_aliases: bool,
}

impl Function {
    /// A function with no parameters and an empty body. An empty name is no name.
    pub fn new(name: &str) -> Self {
        Self {
            name: crate::module::name(name),
            result: None,
            result_io: None,
            entry: None,
            filters: Vec::new(),
            span: Span::NONE,
            values: PrimaryMap::new(),
            insts: PrimaryMap::new(),
            regions: [RegionData::default()].into_iter().collect(),
            value_lists: ListPool::new(),
            region_lists: ListPool::new(),
            names: SecondaryMap::new(),
            params: FxHashMap::default(),
            inline_values: FxHashMap::default(),
            has_aliases: false,
        }
    }

    /// Its name, for messages.
    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or("unnamed")
    }

    /// The outermost region.
    #[inline]
    pub fn body(&self) -> Region {
        Region(0)
    }

    /// The function's parameters.
    #[inline]
    pub fn params(&self) -> &[Value] {
        self.region_params(self.body())
    }

    /// What one of the function's parameters promises or means.
    pub fn param(&self, value: Value) -> Param {
        self.params.get(&value).copied().unwrap_or_default()
    }

    /// Every value ever made, live or not.
    pub fn values(&self) -> impl ExactSizeIterator<Item = Value> + use<> {
        self.values.keys()
    }

    /// One more than the highest instruction handle, for sizing side tables.
    pub fn inst_capacity(&self) -> usize {
        self.insts.len()
    }

    /// Where a value comes from.
    #[inline]
    pub fn def(&self, value: Value) -> ValueDef {
        self.values[value].def
    }

    /// The instruction that gives a value, if one does.
    #[inline]
    pub fn def_inst(&self, value: Value) -> Option<Inst> {
        if let ValueDef::Result(inst) = self.def(self.resolve(value)) { Some(inst) } else { None }
    }

    /// The constant that a value is, if it is one.
    #[inline]
    pub fn as_const(&self, value: Value) -> Option<Const> {
        if let ValueDef::Const(known) = self.def(self.resolve(value)) { Some(known) } else { None }
    }

    /// The number that a value is, if it is an integer constant that fits an `i64`.
    #[inline]
    pub fn as_int(&self, consts: &Consts, value: Value) -> Option<i64> {
        consts.as_int(self.as_const(value)?)
    }

    /// The value that this one was replaced by in the end, or itself.
    #[inline]
    pub fn resolve(&self, mut value: Value) -> Value {
        while let ValueDef::Alias(next) = self.def(value) {
            value = next;
        }
        value
    }

    /// The type of a value.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.values[value].ty
    }

    /// The name that a value has in the source.
    #[inline]
    pub fn value_name(&self, value: Value) -> Option<&Name> {
        self.names[value].as_ref()
    }

    /// What an instruction does.
    #[inline]
    pub fn op(&self, inst: Inst) -> Op {
        self.insts[inst].op
    }

    /// An instruction's operands. After [`Self::replace_value`] some may be aliases.
    #[inline]
    pub fn args(&self, inst: Inst) -> &[Value] {
        self.insts[inst].args.as_slice(&self.value_lists)
    }

    /// An instruction's results.
    #[inline]
    pub fn results(&self, inst: Inst) -> &[Value] {
        self.insts[inst].results.as_slice(&self.value_lists)
    }

    /// An instruction's first result.
    #[inline]
    pub fn first_result(&self, inst: Inst) -> Option<Value> {
        self.results(inst).first().copied()
    }

    /// The regions that an instruction owns.
    #[inline]
    pub fn regions(&self, inst: Inst) -> &[Region] {
        self.insts[inst].regions.as_slice(&self.region_lists)
    }

    /// What a driver is advised about an instruction.
    #[inline]
    pub fn hints(&self, inst: Inst) -> Hints {
        self.insts[inst].hints
    }

    /// An instruction's place in the source.
    #[inline]
    pub fn inst_span(&self, inst: Inst) -> Span {
        self.insts[inst].span
    }

    /// A region's parameters.
    #[inline]
    pub fn region_params(&self, region: Region) -> &[Value] {
        self.regions[region].params.as_slice(&self.value_lists)
    }

    /// The labels of a region of a `switch`.
    #[inline]
    pub fn cases(&self, region: Region) -> &[Case] {
        &self.regions[region].cases
    }

    /// The instruction that owns a region. The body has none.
    #[inline]
    pub fn owner(&self, region: Region) -> Option<Inst> {
        self.regions[region].owner.expand()
    }

    /// A region's place among its owner's regions.
    #[inline]
    pub fn region_index(&self, region: Region) -> usize {
        self.regions[region].index as usize
    }

    /// The functions that this one calls, once per call.
    pub fn callees(&self) -> impl Iterator<Item = Func> + '_ {
        self.all_insts().filter_map(|inst| {
            if let Op::Call(callee) = self.op(inst) { Some(callee) } else { None }
        })
    }

    /// Whether any instruction may have such an operation. This is much faster than a walk,
    /// but may also see instructions inside removed ones: use it to skip work.
    pub fn may_contain(&self, wanted: impl Fn(Op) -> bool) -> bool {
        self.insts.values().any(|data| wanted(data.op) && data.parent.is_some())
    }
}
