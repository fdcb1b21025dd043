//! The types that each operation takes, found by asking its typing rule.

use std::fmt;

use ir_builder::Builder;
use ir_core::{Access, Effects, Module, Op, Scalar, Space, Type, TypeData, Types, Value, typing};

/// An operation on scalars, vectors or matrices of certain types.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub op: Op,
    pub operands: Vec<Type>,
    /// If set, the first operand is put in memory, and the operation gets a pointer to it. What the
    /// memory then holds is a last result.
    pub memory: Option<Memory>,
    pub results: Vec<Type>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Memory {
    pub space: Space,
    pub is_atomic: bool,
}

impl Memory {
    /// What it is declared as, if it holds values of a type.
    pub fn cell(self, types: &mut Types, ty: Type) -> Option<Type> {
        if self.is_atomic { types.intern(TypeData::Atomic(ty.as_scalar()?)).ok() } else { Some(ty) }
    }
}

/// The scalar of a scalar, vector or matrix, and how many columns and rows of it there are.
pub fn shape(ty: Type) -> (Scalar, u32, u32) {
    static TYPES: std::sync::LazyLock<Types> = std::sync::LazyLock::new(Types::new);
    match (ty.shape(), TYPES.as_matrix(ty)) {
        (Some((scalar, lanes)), _) => (scalar, 1, lanes),
        (_, Some(matrix)) => (matrix.scalar, matrix.columns, matrix.rows),
        _ => unreachable!("only scalars, vectors and matrices are tried"),
    }
}

fn vectors(scalar: Scalar) -> impl Iterator<Item = Type> + Clone {
    (1..=4).map(move |lanes| Type::vector(scalar, lanes))
}

fn matrices(scalar: Scalar) -> impl Iterator<Item = Type> + Clone {
    (0..9).filter_map(move |index| Type::matrix(scalar, 2 + index / 3, 2 + index % 3))
}

fn all_types() -> impl Iterator<Item = Type> {
    Scalar::ALL.iter().flat_map(|&scalar| vectors(scalar).chain(matrices(scalar)))
}

/// The lists of operands that are tried. An operation that takes none of them fails the test.
fn operand_lists() -> Vec<Vec<Type>> {
    let mut lists = vec![vec![]];
    for ty in all_types() {
        let (scalar, _, rows) = shape(ty);
        let (one, truths) = (Type::scalar(scalar), Type::vector(Scalar::Bool, rows));
        lists.extend([vec![ty], vec![ty; 3], vec![ty; 4], vec![ty, ty, one]]);
        lists.extend([vec![truths, ty, ty], vec![Type::BOOL, ty, ty]]);
        lists.extend([vec![ty, Type::U32, Type::U32], vec![ty, ty, Type::U32, Type::U32]]);
        let counts = Scalar::ALL.iter().filter(|it| it.is_int()).map(|&it| Type::vector(it, rows));
        let seconds = vectors(scalar).chain(matrices(scalar)).chain(counts);
        lists.extend(seconds.chain([Type::U32, Type::I32]).map(|second| vec![ty, second]));
    }
    lists.sort();
    lists.dedup();
    lists
}

const MEMORIES: [Memory; 5] = [
    Memory { space: Space::Storage, is_atomic: true },
    Memory { space: Space::Workgroup, is_atomic: true },
    Memory { space: Space::Workgroup, is_atomic: false },
    Memory { space: Space::Private, is_atomic: false },
    Memory { space: Space::Function, is_atomic: false },
];

/// Every signature of these operations that has a result.
pub fn signatures(ops: &[Op]) -> Vec<Signature> {
    let mut module = Module::new();
    let mut b = Builder::new_function(&mut module, "", None);
    let mut tries: Vec<(Vec<Type>, Option<Memory>, Vec<Value>)> = Vec::new();
    for list in operand_lists() {
        let stand_in = |&ty: &Type| if ty == Type::U32 { b.u32(4) } else { b.zero(ty) };
        let values: Vec<Value> = list.iter().map(stand_in).collect();
        for memory in MEMORIES.into_iter().filter(|_| list.iter().all(|&ty| ty == list[0])) {
            let types = &mut b.module.types;
            let Some(cell) = list.first().and_then(|&ty| memory.cell(types, ty)) else { continue };
            let pointer = types.pointer(cell, memory.space, Access::ReadWrite);
            let values = [&[b.param("", pointer)], &values[1..]].concat();
            tries.push((list.clone(), Some(memory), values));
        }
        tries.push((list, None, values));
    }
    let mut found = Vec::new();
    for &op in ops.iter().filter(|op| !op.has_regions() && !op.is_terminator()) {
        let touches_memory = op.effects().intersects(Effects::READS | Effects::WRITES);
        let declared: Vec<Option<Type>> = match op.needs_result_type() {
            true if op.effects().is_pure() => all_types().map(Some).collect(),
            _ => vec![None],
        };
        // Each invocation has memory of its own, and this needs all to have the same.
        let is_tried = op != Op::WorkgroupUniformLoad;
        for (operands, memory, values) in &tries {
            if !is_tried || memory.is_some() != touches_memory {
                continue;
            }
            for &declared in &declared {
                let Ok(results) = typing::infer(b.module, b.function(), op, values, declared)
                else {
                    continue;
                };
                let results = results.iter().map(|ty| ty.intern(&mut b.module.types));
                let results: Vec<Type> = results.chain(memory.map(|_| operands[0])).collect();
                if !results.is_empty() && (memory.is_none() || !matches!(op, Op::DebugPrintf(_))) {
                    found.push(Signature {
                        op,
                        operands: operands.clone(),
                        memory: *memory,
                        results,
                    });
                }
            }
        }
    }
    found
}

impl Signature {
    /// The scalars of its operands and results, each once.
    pub fn scalars(&self) -> Vec<Scalar> {
        let types = self.operands.iter().chain(&self.results);
        let mut scalars: Vec<Scalar> = types.map(|&ty| shape(ty).0).collect();
        scalars.sort();
        scalars.dedup();
        scalars
    }

    /// The scalars in it that not every shading language has.
    pub fn rare_scalars(&self) -> Vec<Scalar> {
        let mut scalars = self.scalars();
        scalars.retain(|&scalar| scalar != Scalar::Bool && scalar.size() != 4);
        scalars
    }

    /// What it has in common with those that differ only in their numbers of lanes and columns.
    pub fn kinds(&self) -> (Option<Memory>, Vec<(Scalar, bool, bool)>) {
        let kind = |&ty: &Type| (shape(ty).0, shape(ty).1 > 1, shape(ty).2 > 1);
        // The index of an invocation is a constant, whose type hardly matters.
        let count = if matches!(self.op, Op::SubgroupGather(_)) { 1 } else { self.operands.len() };
        let kinds: Vec<_> = self.operands[..count].iter().chain(&self.results).map(kind).collect();
        (self.memory, kinds)
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |list: &[Type]| {
            let name = |&ty: &Type| match shape(ty) {
                (scalar, 1, 1) => scalar.to_string(),
                (scalar, 1, lanes) => format!("vec{lanes}<{scalar}>"),
                (scalar, columns, rows) => format!("mat{columns}x{rows}<{scalar}>"),
            };
            list.iter().map(name).collect::<Vec<_>>().join(", ")
        };
        write!(f, "{}({}) -> {}", self.op, list(&self.operands), list(&self.results))?;
        self.memory.map_or(Ok(()), |memory| write!(f, " in {} memory", memory.space))
    }
}
