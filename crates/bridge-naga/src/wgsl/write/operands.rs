//! What naga's expressions and statements read.

use naga::{
    AtomicFunction, Block, Expression, GatherMode, Handle, ImageQuery, RayQueryFunction,
    SampleLevel, Statement,
};
use smallvec::{SmallVec, smallvec};

pub(super) type Expr = Handle<Expression>;
pub(super) type Operands = SmallVec<[Expr; 4]>;

fn present<const N: usize>(operands: [Option<Expr>; N]) -> Operands {
    operands.into_iter().flatten().collect()
}

/// The operands of an expression, less a texture offset, which is always written in place.
pub(super) fn of_expression(expression: &Expression) -> Operands {
    use Expression as E;
    match *expression {
        E::Compose { ref components, .. } => components.iter().copied().collect(),
        E::AccessIndex { base: only, .. }
        | E::Splat { value: only, .. }
        | E::Swizzle { vector: only, .. }
        | E::Load { pointer: only }
        | E::Unary { expr: only, .. }
        | E::Derivative { expr: only, .. }
        | E::Relational { argument: only, .. }
        | E::As { expr: only, .. }
        | E::Bitcast { expr: only, .. }
        | E::ArrayLength(only)
        | E::RayQueryVertexPositions { query: only, .. }
        | E::RayQueryGetIntersection { query: only, .. } => smallvec![only],
        E::Access { base, index } => smallvec![base, index],
        E::Binary { left, right, .. } => smallvec![left, right],
        E::Select { condition, accept, reject } => smallvec![reject, accept, condition],
        E::Math { arg, arg1, arg2, arg3, .. } => present([Some(arg), arg1, arg2, arg3]),
        E::ImageQuery { image, query: ImageQuery::Size { level } } => present([Some(image), level]),
        E::ImageQuery { image, .. } => smallvec![image],
        E::ImageLoad { image, coordinate, array_index, sample, level } => {
            present([Some(image), Some(coordinate), array_index, level, sample])
        }
        E::ImageSample { image, sampler, coordinate, array_index, level, depth_ref, .. } => {
            let (first, second) = match level {
                SampleLevel::Auto | SampleLevel::Zero => (None, None),
                SampleLevel::Exact(only) | SampleLevel::Bias(only) => (Some(only), None),
                SampleLevel::Gradient { x, y } => (Some(x), Some(y)),
            };
            present([
                Some(image),
                Some(sampler),
                Some(coordinate),
                array_index,
                depth_ref,
                first,
                second,
            ])
        }
        _ => Operands::new(),
    }
}

/// The operands that a statement reads as it starts, in the order of WGSL's arguments.
pub(super) fn of_statement(statement: &Statement) -> Operands {
    use Statement as S;
    match *statement {
        S::If { condition: only, .. }
        | S::Switch { selector: only, .. }
        | S::WorkGroupUniformLoad { pointer: only, .. }
        | S::SubgroupCollectiveOperation { argument: only, .. }
        | S::SubgroupBallotFindBit { argument: only, .. } => smallvec![only],
        S::Return { value: optional } | S::SubgroupBallot { predicate: optional, .. } => {
            present([optional])
        }
        S::Store { pointer, value } => smallvec![pointer, value],
        S::Atomic { pointer, fun: AtomicFunction::Exchange { compare }, value, .. } => {
            present([Some(pointer), compare, Some(value)])
        }
        S::Atomic { pointer, value, .. } => smallvec![pointer, value],
        S::ImageStore { image, coordinate, array_index, value }
        | S::ImageAtomic { image, coordinate, array_index, value, .. } => {
            present([Some(image), Some(coordinate), array_index, Some(value)])
        }
        S::Call { ref arguments, .. } => arguments.iter().copied().collect(),
        S::SubgroupGather { mode, argument, .. } => match mode {
            GatherMode::BroadcastFirst | GatherMode::QuadSwap(_) => smallvec![argument],
            GatherMode::Broadcast(lane)
            | GatherMode::Shuffle(lane)
            | GatherMode::ShuffleDown(lane)
            | GatherMode::ShuffleUp(lane)
            | GatherMode::ShuffleXor(lane)
            | GatherMode::QuadBroadcast(lane) => smallvec![argument, lane],
        },
        S::RayQuery { query, ref fun } => match *fun {
            RayQueryFunction::Initialize { acceleration_structure, descriptor } => {
                smallvec![query, acceleration_structure, descriptor]
            }
            RayQueryFunction::GenerateIntersection { hit_t } => smallvec![query, hit_t],
            _ => smallvec![query],
        },
        _ => Operands::new(),
    }
}

/// The value that a statement makes.
pub(super) fn result_of(statement: &Statement) -> Option<Expr> {
    use Statement as S;
    match *statement {
        S::Call { result, .. } | S::Atomic { result, .. } => result,
        S::WorkGroupUniformLoad { result, .. }
        | S::SubgroupBallot { result, .. }
        | S::SubgroupGather { result, .. }
        | S::SubgroupCollectiveOperation { result, .. }
        | S::SubgroupBallotFindBit { result, .. }
        | S::RayQuery { fun: RayQueryFunction::Proceed { result }, .. } => Some(result),
        _ => None,
    }
}

/// The statements of a block, with plain nested blocks spliced in.
pub(super) fn flattened(block: &Block) -> Vec<(&Statement, naga::Span)> {
    let mut statements = Vec::with_capacity(block.len());
    for (statement, &span) in block.span_iter() {
        match statement {
            Statement::Block(inner) => statements.extend(flattened(inner)),
            _ => statements.push((statement, span)),
        }
    }
    statements
}
