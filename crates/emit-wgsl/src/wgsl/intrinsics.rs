//! Writes calls, atomics, derivatives, subgroup operations and ray queries.

use ir_core::{AtomicOp, Control, Gather, Op, Reduction, Scalar, Scan, Side, Type};

use super::early::{Operand, Phase};
use super::{Result, Writer};

/// One more than the largest lane that WGSL allows as a constant.
const MAX_SUBGROUP_SIZE: f64 = 128.0;

/// `add` as `Add`.
pub(super) fn capitalized(word: &str) -> String {
    word[..1].to_uppercase() + &word[1..]
}

impl Writer<'_> {
    /// An operation that is never evaluated early.
    pub(super) fn intrinsic(
        &mut self,
        op: Op,
        ty: Type,
        operands: Vec<Operand>,
    ) -> Result<Operand> {
        self.check_overload(op, ty, &operands)?;
        let side = |side: Side| capitalized(side.name());
        let name = match op {
            Op::Call(callee) if self.module.funcs[callee].entry.is_some() => {
                return Err(self.unsayable("a call of an entry point"));
            }
            Op::Call(callee) => return Ok(Operand::call(&self.funcs[callee], ty, &operands)),
            Op::WorkgroupUniformLoad => "workgroupUniformLoad".into(),
            Op::AtomicLoad => "atomicLoad".into(),
            Op::AtomicStore => "atomicStore".into(),
            Op::Atomic(update) => self.atomic_name("atomic", update),
            Op::AtomicCompareExchange => "atomicCompareExchangeWeak".into(),
            Op::Dpdx(control) | Op::Dpdy(control) | Op::Fwidth(control) => {
                let control = if control == Control::Any {
                    String::new()
                } else {
                    capitalized(control.name())
                };
                return self.by_way_of(Scalar::F32, &format!("{}{control}", op.name()), operands);
            }
            Op::SubgroupBallotFirst | Op::SubgroupBallotLast => {
                return self.ballot_search(op, operands);
            }
            Op::SubgroupBallot | Op::Subgroup(..) | Op::SubgroupGather(_) => {
                return self.subgroup(op, ty, operands);
            }
            Op::TextureSample(sample) => return self.sample(sample, ty, operands),
            Op::TextureLoad | Op::TextureStore | Op::TextureAtomic(_) => {
                return self.texel(op, ty, operands);
            }
            Op::TextureSize | Op::TextureLevels | Op::TextureLayers | Op::TextureSamples => {
                return self.texture_query(op, ty, operands);
            }
            Op::RayInitialize => "rayQueryInitialize".into(),
            Op::RayProceed => "rayQueryProceed".into(),
            Op::RayGenerate => "rayQueryGenerateIntersection".into(),
            Op::RayConfirm => "rayQueryConfirmIntersection".into(),
            Op::RayTerminate => "rayQueryTerminate".into(),
            Op::RayIntersection(which) => format!("rayQueryGet{}Intersection", side(which)),
            Op::RayVertices(which) => format!("get{}HitVertexPositions", side(which)),
            _ => return Err(self.unsayable(format_args!("the operation `{op}`"))),
        };
        Ok(self.built_in(&name, ty, &operands))
    }

    pub(super) fn atomic_name(&self, prefix: &str, update: AtomicOp) -> String {
        format!("{prefix}{}", capitalized(update.name()))
    }

    /// Calls a function whose first operand and result must be of `scalar`.
    fn by_way_of(
        &mut self,
        scalar: Scalar,
        name: &str,
        mut operands: Vec<Operand>,
    ) -> Result<Operand> {
        let (own, _) = self.shape(operands[0].ty)?;
        operands[0] = self.convert_lanes(operands[0].clone(), scalar)?;
        let call = self.built_in(name, operands[0].ty, &operands).unknown_until(Phase::Runtime);
        self.convert_lanes(call, own)
    }

    fn subgroup(&mut self, op: Op, ty: Type, mut operands: Vec<Operand>) -> Result<Operand> {
        self.enable("subgroups");
        let name = match op {
            Op::Subgroup(Scan::Reduce, reduction) => {
                format!("subgroup{}", capitalized(reduction.name()))
            }
            Op::Subgroup(scan, reduction @ (Reduction::Add | Reduction::Mul)) => {
                format!("subgroup{}{}", capitalized(scan.name()), capitalized(reduction.name()))
            }
            Op::SubgroupGather(from) => self.gather_name(from, &mut operands)?.into(),
            Op::SubgroupBallot => {
                if operands.is_empty() {
                    operands.push(self.literal(Scalar::Bool, 1)?);
                }
                return Ok(self.built_in("subgroupBallot", ty, &operands));
            }
            _ => return Err(self.unsayable(format_args!("the operation `{op}`"))),
        };
        let takes_bools = matches!(op, Op::Subgroup(_, Reduction::All | Reduction::Any));
        if self.shape(ty)?.0 == Scalar::Bool && !takes_bools {
            return self.by_way_of(Scalar::U32, &name, operands);
        }
        Ok(self.built_in(&name, ty, &operands))
    }

    fn gather_name(&mut self, from: Gather, operands: &mut [Operand]) -> Result<&'static str> {
        let (name, limit) = match from {
            Gather::First => return Ok("subgroupBroadcastFirst"),
            Gather::QuadSwapX => return Ok("quadSwapX"),
            Gather::QuadSwapY => return Ok("quadSwapY"),
            Gather::QuadSwapDiagonal => return Ok("quadSwapDiagonal"),
            Gather::QuadBroadcast => ("quadBroadcast", 4.0),
            Gather::Broadcast => ("subgroupBroadcast", MAX_SUBGROUP_SIZE),
            Gather::Shuffle => ("subgroupShuffle", MAX_SUBGROUP_SIZE),
            Gather::Down => ("subgroupShuffleDown", MAX_SUBGROUP_SIZE),
            Gather::Up => ("subgroupShuffleUp", MAX_SUBGROUP_SIZE),
            Gather::Xor => ("subgroupShuffleXor", MAX_SUBGROUP_SIZE),
            _ => return Err(self.unsayable(format_args!("the subgroup operation `{from}`"))),
        };
        let lane = &mut operands[1];
        if let Some(numbers) = lane.numbers().filter(|it| (0.0..limit).contains(&it[0])) {
            *lane = self.literal(Scalar::U32, numbers[0] as u64)?;
            return Ok(name);
        }
        if from == Gather::QuadBroadcast {
            return Err(self.unsayable("a quad broadcast from a lane that is no constant below 4"));
        }
        if lane.is_early() {
            *lane = self.at_run_time(lane.clone())?;
        }
        *lane = self.convert_lanes(lane.clone(), Scalar::U32)?;
        Ok(if from == Gather::Broadcast { "subgroupShuffle" } else { name })
    }
}
