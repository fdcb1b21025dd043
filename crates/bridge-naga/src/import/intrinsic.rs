//! Textures, atomics, barriers, subgroups and ray queries.

use ir_core::{Fences, Gather, Level, Op, Sample, Side, Value};
use naga::{
    AtomicFunction, BallotFindBitOrder, Barrier, Direction, Expression, GatherMode, Handle,
    ImageQuery, RayQueryFunction, SampleLevel, Statement,
};

use super::function::{Expr, FunctionImporter, Slot, missing_expression};
use crate::enums;
use crate::error::{Result, malformed, unsupported};

impl FunctionImporter<'_> {
    pub fn intrinsic_value(&mut self, expression: &Expression) -> Result<Value> {
        let special = &self.items.source.special_types;
        match *expression {
            Expression::ImageSample {
                image,
                sampler,
                gather,
                coordinate,
                array_index,
                offset,
                level,
                depth_ref,
                clamp_to_edge,
            } => {
                let (level, [first, second]) = sample_level(level);
                let mut sample = Sample::new(level);
                sample.gather = gather.map(enums::import_component).transpose()?;
                sample.compare = depth_ref.is_some();
                sample.offset = offset.is_some();
                sample.clamp_to_edge = clamp_to_edge;
                let optional = [array_index, depth_ref, first, second, offset];
                self.op(Op::TextureSample(sample), with([image, sampler, coordinate], optional))
            }
            Expression::ImageLoad { image, coordinate, array_index, sample, level } => {
                self.op(Op::TextureLoad, with([image, coordinate], [array_index, sample, level]))
            }
            Expression::ImageQuery { image, query } => match query {
                ImageQuery::Size { level } => self.op(Op::TextureSize, with([image], [level])),
                ImageQuery::NumLevels => self.op(Op::TextureLevels, [image]),
                ImageQuery::NumLayers => self.op(Op::TextureLayers, [image]),
                ImageQuery::NumSamples => self.op(Op::TextureSamples, [image]),
            },
            Expression::RayQueryGetIntersection { query, committed } => {
                self.ray_hit(Op::RayIntersection(side(committed)), query, special.ray_intersection)
            }
            Expression::RayQueryVertexPositions { query, committed } => {
                self.ray_hit(Op::RayVertices(side(committed)), query, special.ray_vertex_return)
            }
            Expression::HitObjectQuery { .. } => Err(unsupported("a hit object")),
            Expression::CooperativeLoad { .. } | Expression::CooperativeMultiplyAdd { .. } => {
                Err(unsupported("a cooperative matrix"))
            }
            _ => Err(missing_expression()),
        }
    }

    fn ray_hit(&mut self, op: Op, query: Expr, ty: Option<Handle<naga::Type>>) -> Result<Value> {
        let ty =
            self.items.ty(ty.ok_or_else(|| malformed("the type of a ray's hit is missing"))?)?;
        let query = self.value(query)?;
        self.b.typed(op, &[query], ty)
    }

    pub fn intrinsic_statement(&mut self, statement: &Statement) -> Result<()> {
        match *statement {
            Statement::ControlBarrier(flags) => self.effect(Op::Barrier(fences(flags)), [], None),
            Statement::MemoryBarrier(flags) => {
                self.effect(Op::MemoryBarrier(fences(flags)), [], None)
            }
            Statement::ImageStore { image, coordinate, array_index, value } => {
                let operands = with([image, coordinate], [array_index, Some(value)]);
                self.effect(Op::TextureStore, operands, None)
            }
            Statement::ImageAtomic { image, coordinate, array_index, fun, value } => {
                let operands = with([image, coordinate], [array_index, Some(value)]);
                self.effect(Op::TextureAtomic(enums::import_atomic(fun)?), operands, None)
            }
            Statement::Atomic {
                pointer,
                fun: AtomicFunction::Exchange { compare: Some(expected) },
                value,
                result,
            } => self.compare_exchange([pointer, expected, value], result),
            Statement::Atomic { pointer, fun, value, result } => {
                self.effect(Op::Atomic(enums::import_atomic(fun)?), [pointer, value], result)
            }
            Statement::WorkGroupUniformLoad { pointer, result } => {
                self.effect(Op::WorkgroupUniformLoad, [pointer], Some(result))
            }
            Statement::RayQuery { query, ref fun } => self.ray_query(query, fun),
            Statement::SubgroupBallot { result, predicate } => {
                self.effect(Op::SubgroupBallot, predicate, Some(result))
            }
            Statement::SubgroupGather { mode, argument, result } => {
                let (from, index) = gather(mode);
                self.effect(Op::SubgroupGather(from), with([argument], [index]), Some(result))
            }
            Statement::SubgroupCollectiveOperation { op, collective_op, argument, result } => {
                let op =
                    Op::Subgroup(enums::import_scan(collective_op)?, enums::import_reduction(op)?);
                self.effect(op, [argument], Some(result))
            }
            Statement::SubgroupBallotFindBit { order, argument, result } => {
                let op = match order {
                    BallotFindBitOrder::Lsb => Op::SubgroupBallotFirst,
                    BallotFindBitOrder::Msb => Op::SubgroupBallotLast,
                };
                self.effect(op, [argument], Some(result))
            }
            Statement::HitObject { .. } => Err(unsupported("a hit object")),
            Statement::CooperativeStore { .. } => Err(unsupported("a cooperative matrix")),
            Statement::DebugPrintf { .. } => Err(unsupported("`debugPrintf`")),
            _ => Err(unsupported("a ray-tracing pipeline")),
        }
    }

    /// An instruction for a statement, which may give a value to an expression.
    pub fn effect(
        &mut self,
        op: Op,
        operands: impl IntoIterator<Item = Expr>,
        result: Option<Expr>,
    ) -> Result<()> {
        let args = self.values(operands)?;
        let inst = self.b.emit(op, &args)?;
        if let Some((expr, value)) = result.zip(self.b.function().first_result(inst)) {
            self.define(expr, value);
        }
        Ok(())
    }

    fn compare_exchange(&mut self, operands: [Expr; 3], result: Option<Expr>) -> Result<()> {
        let args = self.values(operands)?;
        let inst = self.b.emit(Op::AtomicCompareExchange, &args)?;
        if let Some(expr) = result
            && let Expression::AtomicResult { ty, .. } = self.expressions[expr]
        {
            self.slots.set(expr, Slot::Pair { inst, ty });
        }
        Ok(())
    }

    fn ray_query(&mut self, query: Expr, fun: &RayQueryFunction) -> Result<()> {
        match *fun {
            RayQueryFunction::Initialize { acceleration_structure, descriptor } => {
                self.effect(Op::RayInitialize, [query, acceleration_structure, descriptor], None)
            }
            RayQueryFunction::Proceed { result } => {
                self.effect(Op::RayProceed, [query], Some(result))
            }
            RayQueryFunction::GenerateIntersection { hit_t } => {
                self.effect(Op::RayGenerate, [query, hit_t], None)
            }
            RayQueryFunction::ConfirmIntersection => self.effect(Op::RayConfirm, [query], None),
            RayQueryFunction::Terminate => self.effect(Op::RayTerminate, [query], None),
            // It only matters to a shader that uses a query before it initializes it.
            RayQueryFunction::Begin => Ok(()),
        }
    }
}

fn with<const N: usize, const M: usize>(
    always: [Expr; N],
    optional: [Option<Expr>; M],
) -> impl Iterator<Item = Expr> {
    always.into_iter().chain(optional.into_iter().flatten())
}

fn side(committed: bool) -> Side {
    if committed { Side::Committed } else { Side::Candidate }
}

fn sample_level(level: SampleLevel) -> (Level, [Option<Expr>; 2]) {
    match level {
        SampleLevel::Auto => (Level::Auto, [None, None]),
        SampleLevel::Zero => (Level::Zero, [None, None]),
        SampleLevel::Exact(level) => (Level::Exact, [Some(level), None]),
        SampleLevel::Bias(bias) => (Level::Bias, [Some(bias), None]),
        SampleLevel::Gradient { x, y } => (Level::Gradient, [Some(x), Some(y)]),
    }
}

fn fences(flags: Barrier) -> Fences {
    Fences::default()
        .storage(flags.contains(Barrier::STORAGE))
        .workgroup(flags.contains(Barrier::WORK_GROUP))
        .subgroup(flags.contains(Barrier::SUB_GROUP))
        .texture(flags.contains(Barrier::TEXTURE))
}

fn gather(mode: GatherMode) -> (Gather, Option<Expr>) {
    match mode {
        GatherMode::BroadcastFirst => (Gather::First, None),
        GatherMode::Broadcast(index) => (Gather::Broadcast, Some(index)),
        GatherMode::Shuffle(index) => (Gather::Shuffle, Some(index)),
        GatherMode::ShuffleDown(index) => (Gather::Down, Some(index)),
        GatherMode::ShuffleUp(index) => (Gather::Up, Some(index)),
        GatherMode::ShuffleXor(index) => (Gather::Xor, Some(index)),
        GatherMode::QuadBroadcast(index) => (Gather::QuadBroadcast, Some(index)),
        GatherMode::QuadSwap(Direction::X) => (Gather::QuadSwapX, None),
        GatherMode::QuadSwap(Direction::Y) => (Gather::QuadSwapY, None),
        GatherMode::QuadSwap(Direction::Diagonal) => (Gather::QuadSwapDiagonal, None),
    }
}
