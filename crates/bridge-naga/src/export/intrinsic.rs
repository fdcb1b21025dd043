//! Memory, calls, textures, atomics, barriers, subgroups and ray queries.

use ir_core::{
    Control, Fences, Gather, Inst, Level, Op, Reduction, Sample, Scalar, Side, TextureClass,
    TextureType, Type, TypeData, Value,
};
use naga::{
    AtomicFunction, BallotFindBitOrder, Barrier, DerivativeAxis, Direction, Expression, GatherMode,
    Handle, ImageQuery, PredeclaredType, RayQueryFunction, SampleLevel, Statement,
};

use super::Expr;
use super::function::FunctionExporter;
use crate::enums;
use crate::error::{Result, malformed, unsupported};

impl FunctionExporter<'_, '_> {
    /// An instruction that neither owns nor ends a region.
    pub fn plain_inst(&mut self, inst: Inst) -> Result<()> {
        let (op, args) = (self.source.op(inst), self.source.args(inst));
        for &result in self.source.results(inst) {
            self.parent.check_number(self.source.ty(result))?;
        }
        self.check_limits(inst)?;
        let expression = match op {
            Op::AtomicLoad | Op::AtomicStore if self.is_wide_atomic(args[0]) => {
                return self.by_atomic_update(inst);
            }
            Op::Subgroup(..) | Op::SubgroupGather(_) => return self.subgroup_of_value(inst),
            Op::Var => return self.var(inst).map(|pointer| self.define(inst, 0, pointer)),
            Op::Keep => return self.keep(args[0]),
            Op::Load | Op::AtomicLoad | Op::WorkgroupUniformLoad => return self.load(inst),
            Op::ArrayLength => Expression::ArrayLength(self.value(args[0])?),
            Op::Dpdx(control) | Op::Dpdy(control) | Op::Fwidth(control) => {
                return self.derivative(inst, control);
            }
            Op::TextureSample(sample) => self.sample(sample, args)?,
            Op::TextureLoad => self.texture_load(args)?,
            Op::TextureSize | Op::TextureLevels | Op::TextureLayers | Op::TextureSamples => {
                self.texture_query(op, args)?
            }
            Op::RayIntersection(side) | Op::RayVertices(side) => return self.ray_hit(inst, side),
            Op::AtomicCompareExchange => return self.compare_exchange(inst),
            _ if op.effects().is_pure() => return self.arithmetic(inst),
            _ => return self.effect(inst).map(|statement| self.statement(statement)),
        };
        let expr = self.add(expression);
        self.define(inst, 0, expr);
        Ok(())
    }

    /// SPIR-V has those of `f32` only.
    fn derivative(&mut self, inst: Inst, control: Control) -> Result<()> {
        let operand = self.source.args(inst)[0];
        let (scalar, lanes) = self.shape(self.source.ty(operand))?;
        let axis = match self.source.op(inst) {
            Op::Dpdx(_) => DerivativeAxis::X,
            Op::Dpdy(_) => DerivativeAxis::Y,
            _ => DerivativeAxis::Width,
        };
        let (ctrl, expr) = (enums::export_control(control)?, self.value_as(operand, Scalar::F32)?);
        let slope = self.add(Expression::Derivative { axis, ctrl, expr });
        let slope = self.convert_lanes(slope, Type::vector(Scalar::F32, lanes), scalar)?;
        self.define(inst, 0, slope);
        Ok(())
    }

    /// naga's HLSL loads and stores only half of such a one.
    fn is_wide_atomic(&self, pointer: Value) -> bool {
        let types = &self.module.types;
        let is_wide = |to: ir_core::PointerType| {
            to.space == ir_core::Space::Storage && types.size(to.pointee) == 8
        };
        self.may_be_anything() && types.as_pointer(self.source.ty(pointer)).is_some_and(is_wide)
    }

    /// An atomic load or store as an update.
    fn by_atomic_update(&mut self, inst: Inst) -> Result<()> {
        let (args, loaded) = (self.source.args(inst), self.source.first_result(inst));
        let (pointer, held) =
            (self.value(args[0])?, self.source.ty(loaded.unwrap_or(args[args.len() - 1])));
        let (fun, value) = match loaded {
            Some(_) => (AtomicFunction::InclusiveOr, self.lanes_of(held, 0)?),
            None => (AtomicFunction::Exchange { compare: None }, self.value(args[1])?),
        };
        let ty = self.parent.ty(held)?;
        let old = self.add_unemitted(Expression::AtomicResult { ty, comparison: false });
        self.statement(Statement::Atomic { pointer, fun, value, result: Some(old) });
        if loaded.is_some() {
            self.define(inst, 0, old);
        }
        Ok(())
    }

    fn load(&mut self, inst: Inst) -> Result<()> {
        let (from, ty) = (self.source.args(inst)[0], self.source.ty(self.source.results(inst)[0]));
        let pointer = self.value(from)?;
        let loaded = if self.source.op(inst) == Op::WorkgroupUniformLoad {
            let ty = self.parent.ty(ty)?;
            let result = self.add_unemitted(Expression::WorkGroupUniformLoadResult { ty });
            self.statement(Statement::WorkGroupUniformLoad { pointer, result });
            result
        } else {
            self.add(Expression::Load { pointer })
        };
        self.define(inst, 0, loaded);
        Ok(())
    }

    /// The expression that stands for a statement's result, once its operands are made.
    fn result(
        &mut self,
        inst: Inst,
        of_type: impl FnOnce(Handle<naga::Type>) -> Expression,
    ) -> Result<Expr> {
        let value =
            self.source.first_result(inst).ok_or_else(|| malformed("a result is missing"))?;
        let ty = self.parent.ty(self.source.ty(value))?;
        let expr = self.add_unemitted(of_type(ty));
        self.define(inst, 0, expr);
        Ok(expr)
    }

    fn effect(&mut self, inst: Inst) -> Result<Statement> {
        let (op, args) = (self.source.op(inst), self.source.args(inst));
        Ok(match op {
            Op::Store | Op::AtomicStore => {
                Statement::Store { pointer: self.value(args[0])?, value: self.value(args[1])? }
            }
            Op::Call(callee) => {
                let function = self.parent.funcs[callee]
                    .ok_or_else(|| unsupported("a call to an entry point"))?;
                let arguments = self.values(args)?;
                let returns = self.source.first_result(inst).is_some();
                let result =
                    returns.then(|| self.result(inst, |_| Expression::CallResult(function)));
                Statement::Call { function, arguments, result: result.transpose()? }
            }
            Op::CallExternal(callee, _) => {
                let name = &self.module.externals[callee].name;
                return Err(unsupported(format_args!("the external function `{name}`")));
            }
            Op::Discard => Statement::Kill,
            Op::Barrier(fences) => Statement::ControlBarrier(barrier(fences)),
            Op::MemoryBarrier(fences) => Statement::MemoryBarrier(barrier(fences)),
            Op::Atomic(update) => Statement::Atomic {
                pointer: self.value(args[0])?,
                fun: enums::export_atomic(update)?,
                value: self.value(args[1])?,
                result: self.atomic_result(inst)?,
            },
            Op::TextureStore | Op::TextureAtomic(_) => self.texture_write(op, args)?,
            Op::RayInitialize
            | Op::RayProceed
            | Op::RayGenerate
            | Op::RayConfirm
            | Op::RayTerminate => {
                Statement::RayQuery { query: self.value(args[0])?, fun: self.ray_function(inst)? }
            }
            _ => self.subgroup(inst)?,
        })
    }

    /// Some devices have 64-bit `min` and `max` only without a result.
    fn atomic_result(&mut self, inst: Inst) -> Result<Option<Expr>> {
        let source = self.source;
        let old = source.results(inst)[0];
        let is_extreme =
            matches!(source.op(inst), Op::Atomic(ir_core::AtomicOp::Min | ir_core::AtomicOp::Max));
        let is_wide = self.module.types.size(source.ty(old)) == 8;
        if is_extreme && is_wide && source.all_insts().all(|user| !source.args(user).contains(&old))
        {
            return Ok(None);
        }
        self.result(inst, |ty| Expression::AtomicResult { ty, comparison: false }).map(Some)
    }

    fn compare_exchange(&mut self, inst: Inst) -> Result<()> {
        let args = self.source.args(inst);
        let (pointer, compare, value) =
            (self.value(args[0])?, self.value(args[1])?, self.value(args[2])?);
        let scalar = enums::export_scalar(self.shape(self.source.ty(args[2]))?.0)?;
        let ty = self
            .parent
            .out
            .generate_predeclared_type(PredeclaredType::AtomicCompareExchangeWeakResult(scalar));
        let base = self.add_unemitted(Expression::AtomicResult { ty, comparison: true });
        let fun = AtomicFunction::Exchange { compare: Some(compare) };
        self.statement(Statement::Atomic { pointer, fun, value, result: Some(base) });
        for index in 0..2 {
            let part = self.add(Expression::AccessIndex { base, index });
            self.define(inst, index as usize, part);
        }
        Ok(())
    }

    fn subgroup(&mut self, inst: Inst) -> Result<Statement> {
        let (op, args) = (self.source.op(inst), self.source.args(inst));
        let typed = |ty| Expression::SubgroupOperationResult { ty };
        Ok(match op {
            Op::SubgroupBallot => Statement::SubgroupBallot {
                predicate: args.first().map(|&arg| self.value(arg)).transpose()?,
                result: self.result(inst, |_| Expression::SubgroupBallotResult)?,
            },
            Op::SubgroupBallotFirst | Op::SubgroupBallotLast => Statement::SubgroupBallotFindBit {
                order: if op == Op::SubgroupBallotFirst {
                    BallotFindBitOrder::Lsb
                } else {
                    BallotFindBitOrder::Msb
                },
                argument: self.value(args[0])?,
                result: self.result(inst, typed)?,
            },
            _ => return Err(unsupported(format_args!("in a shader, the operation `{op}`"))),
        })
    }

    /// A reduction, a scan or a gather.
    fn subgroup_of_value(&mut self, inst: Inst) -> Result<()> {
        use Reduction::{All, And, Any, Or, Xor};
        let (op, args) = (self.source.op(inst), self.source.args(inst));
        let (own, lanes) = self.shape(self.source.ty(args[0]))?;
        let scalar = match op {
            Op::Subgroup(_, All | Any) => own,
            // naga takes no other truth values, and HLSL's bitwise reductions no signed numbers.
            _ if own == Scalar::Bool => Scalar::U32,
            Op::Subgroup(_, And | Or | Xor) if self.may_be_anything() => {
                Scalar::int(own.size(), false).unwrap_or(own)
            }
            _ => own,
        };
        let (argument, passed) = (self.value_as(args[0], scalar)?, Type::vector(scalar, lanes));
        let mode = match op {
            Op::SubgroupGather(from) => self.gather_mode(from, args.get(1).copied())?,
            _ => GatherMode::BroadcastFirst,
        };
        let ty = self.parent.ty(passed)?;
        let result = self.add_unemitted(Expression::SubgroupOperationResult { ty });
        self.statement(match op {
            Op::Subgroup(scan, reduction) => Statement::SubgroupCollectiveOperation {
                op: enums::export_reduction(reduction)?,
                collective_op: enums::export_scan(scan)?,
                argument,
                result,
            },
            _ => Statement::SubgroupGather { mode, argument, result },
        });
        let result = self.convert_lanes(result, passed, own)?;
        self.define(inst, 0, result);
        Ok(())
    }

    fn gather_mode(&mut self, from: Gather, index: Option<Value>) -> Result<GatherMode> {
        let Some(index) = index else {
            return Ok(match from {
                Gather::QuadSwapX => GatherMode::QuadSwap(Direction::X),
                Gather::QuadSwapY => GatherMode::QuadSwap(Direction::Y),
                Gather::QuadSwapDiagonal => GatherMode::QuadSwap(Direction::Diagonal),
                _ => GatherMode::BroadcastFirst,
            });
        };
        let fixed = self.source.as_int(&self.module.consts, index);
        let index = match fixed {
            Some(number) => self.lanes_of(Type::U32, number as u64)?,
            None => self.value_as(index, Scalar::U32)?,
        };
        Ok(match from {
            Gather::Broadcast if fixed.is_some() => GatherMode::Broadcast(index),
            Gather::Down => GatherMode::ShuffleDown(index),
            Gather::Up => GatherMode::ShuffleUp(index),
            Gather::Xor => GatherMode::ShuffleXor(index),
            Gather::QuadBroadcast => GatherMode::QuadBroadcast(index),
            _ => GatherMode::Shuffle(index),
        })
    }

    fn value_as(&mut self, value: Value, scalar: Scalar) -> Result<Expr> {
        let expr = self.value(value)?;
        self.convert_lanes(expr, self.source.ty(value), scalar)
    }

    fn texture(&self, value: Value) -> Result<TextureType> {
        match self.module.types[self.source.ty(value)] {
            TypeData::Texture(texture) => Ok(texture),
            _ => Err(malformed("an operand is no texture")),
        }
    }

    /// Takes the next of an instruction's optional integer operands, if it is `present`.
    fn next_word(&mut self, present: bool, rest: &mut &[Value]) -> Result<Option<Expr>> {
        present.then(|| rest.split_off_first()).flatten().map(|&value| self.word(value)).transpose()
    }

    fn sample(&mut self, sample: Sample, args: &[Value]) -> Result<Expression> {
        let (texture, mut rest) = (self.texture(args[0])?, &args[3..]);
        let array_index = self.next_word(texture.arrayed, &mut rest)?;
        let reference = sample.compare.then(|| rest.split_off_first()).flatten();
        let level = match sample.level {
            Level::Auto => SampleLevel::Auto,
            Level::Zero => SampleLevel::Zero,
            Level::Exact if texture.class != TextureClass::Depth => {
                SampleLevel::Exact(self.value_as(rest[0], Scalar::F32)?)
            }
            Level::Exact if self.source.ty(rest[0]) == Type::U32 => {
                SampleLevel::Exact(self.value(rest[0])?)
            }
            Level::Exact => SampleLevel::Exact(self.value_as(rest[0], Scalar::I32)?),
            Level::Bias => SampleLevel::Bias(self.value_as(rest[0], Scalar::F32)?),
            Level::Gradient => {
                SampleLevel::Gradient { x: self.value(rest[0])?, y: self.value(rest[1])? }
            }
        };
        Ok(Expression::ImageSample {
            image: self.value(args[0])?,
            sampler: self.value(args[1])?,
            gather: sample.gather.map(enums::export_component).transpose()?,
            coordinate: self.value(args[2])?,
            array_index,
            offset: rest
                .last()
                .filter(|_| sample.offset)
                .map(|&offset| self.value(offset))
                .transpose()?,
            level,
            depth_ref: reference.map(|&depth| self.value(depth)).transpose()?,
            clamp_to_edge: sample.clamp_to_edge,
        })
    }

    fn texture_load(&mut self, args: &[Value]) -> Result<Expression> {
        let (texture, mut rest) = (self.texture(args[0])?, &args[2..]);
        // naga's SPIR-V holds only signed coordinates in bounds with valid code.
        let coordinate = match self.may_be_anything() {
            true => self.value_as(args[1], Scalar::I32)?,
            false => self.word(args[1])?,
        };
        let (image, array_index) =
            (self.value(args[0])?, self.next_word(texture.arrayed, &mut rest)?);
        let last = match self.next_word(true, &mut rest)? {
            None if matches!(texture.class, TextureClass::Sampled(_) | TextureClass::Depth) => {
                Some(self.lanes_of(Type::I32, 0)?)
            }
            given => given,
        };
        let (sample, level) = if texture.multisampled { (last, None) } else { (None, last) };
        Ok(Expression::ImageLoad { image, coordinate, array_index, sample, level })
    }

    fn texture_write(&mut self, op: Op, args: &[Value]) -> Result<Statement> {
        let (texture, mut rest) = (self.texture(args[0])?, &args[2..]);
        let (image, coordinate) = (self.value(args[0])?, self.word(args[1])?);
        let array_index = self.next_word(texture.arrayed, &mut rest)?;
        let value = self.value(rest[0])?;
        Ok(match op {
            Op::TextureAtomic(update) => Statement::ImageAtomic {
                image,
                coordinate,
                array_index,
                fun: enums::export_atomic(update)?,
                value,
            },
            _ => Statement::ImageStore { image, coordinate, array_index, value },
        })
    }

    fn texture_query(&mut self, op: Op, args: &[Value]) -> Result<Expression> {
        let query = match op {
            Op::TextureLevels => ImageQuery::NumLevels,
            Op::TextureLayers => ImageQuery::NumLayers,
            Op::TextureSamples => ImageQuery::NumSamples,
            _ => ImageQuery::Size { level: self.next_word(true, &mut &args[1..])? },
        };
        Ok(Expression::ImageQuery { image: self.value(args[0])?, query })
    }

    fn ray_function(&mut self, inst: Inst) -> Result<RayQueryFunction> {
        let args = self.source.args(inst);
        Ok(match self.source.op(inst) {
            Op::RayInitialize => {
                let wanted = self.parent.out.generate_ray_desc_type();
                let (ray, ty) = (self.value(args[2])?, self.parent.ty(self.source.ty(args[2]))?);
                let descriptor = self.restructure(ray, ty, wanted)?;
                RayQueryFunction::Initialize {
                    acceleration_structure: self.value(args[1])?,
                    descriptor,
                }
            }
            Op::RayProceed => RayQueryFunction::Proceed {
                result: self.result(inst, |_| Expression::RayQueryProceedResult)?,
            },
            Op::RayGenerate => {
                RayQueryFunction::GenerateIntersection { hit_t: self.value(args[1])? }
            }
            Op::RayConfirm => RayQueryFunction::ConfirmIntersection,
            _ => RayQueryFunction::Terminate,
        })
    }

    fn ray_hit(&mut self, inst: Inst, side: Side) -> Result<()> {
        let (query, committed) = (self.value(self.source.args(inst)[0])?, side == Side::Committed);
        let out = &mut self.parent.out;
        let (given, hit) = match self.source.op(inst) {
            Op::RayVertices(_) => (
                out.generate_vertex_return_type(),
                Expression::RayQueryVertexPositions { query, committed },
            ),
            _ => (
                out.generate_ray_intersection_type(),
                Expression::RayQueryGetIntersection { query, committed },
            ),
        };
        let (hit, wanted) =
            (self.add(hit), self.parent.ty(self.source.ty(self.source.results(inst)[0]))?);
        let hit = self.restructure(hit, given, wanted)?;
        self.define(inst, 0, hit);
        Ok(())
    }

    /// A struct as another with the same members. naga knows its ray types by their handles.
    fn restructure(
        &mut self,
        base: Expr,
        from: Handle<naga::Type>,
        to: Handle<naga::Type>,
    ) -> Result<Expr> {
        if from == to {
            return Ok(base);
        }
        let count = |ty| self.parent.out.types[ty].inner.components();
        let count = count(from).filter(|&n| Some(n) == count(to));
        let count =
            count.ok_or_else(|| unsupported("a ray or hit with other members than WGSL's"))?;
        let components =
            (0..count).map(|index| self.add(Expression::AccessIndex { base, index })).collect();
        Ok(self.add(Expression::Compose { ty: to, components }))
    }
}

fn barrier(fences: Fences) -> Barrier {
    let mut flags = Barrier::empty();
    flags.set(Barrier::STORAGE, fences.storage);
    flags.set(Barrier::WORK_GROUP, fences.workgroup);
    flags.set(Barrier::SUB_GROUP, fences.subgroup);
    flags.set(Barrier::TEXTURE, fences.texture);
    flags
}
