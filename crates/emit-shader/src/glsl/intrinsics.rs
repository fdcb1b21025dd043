//! Atomics, barriers, derivatives and subgroups.

use ir_core::{AtomicOp, Control, Fences, Gather, Op, Reduction, Scalar, Scan, Stage, Type};
use ir_source::text::Text;
use ir_source::tree::Expr;

use super::GlslWriter;
use super::versions::{DESKTOP, ES_3_1};
use crate::Result;
use crate::common::{Operand, call};

fn capitalized(word: &str) -> String {
    word[..1].to_ascii_uppercase() + &word[1..]
}

impl GlslWriter<'_> {
    pub(super) fn intrinsic(&mut self, op: Op, ty: Type, args: &[Expr]) -> Result<Option<Text>> {
        Ok(Some(match op {
            Op::Barrier(fences) => self.barrier(fences, true)?,
            Op::MemoryBarrier(fences) => self.barrier(fences, false)?,
            Op::AtomicLoad | Op::AtomicStore | Op::Atomic(_) | Op::AtomicCompareExchange => {
                self.atomic(op, ty, args)?
            }
            Op::Dpdx(control) => self.derivative("dFdx", op, control, &args[0])?,
            Op::Dpdy(control) => self.derivative("dFdy", op, control, &args[0])?,
            Op::Fwidth(control) => self.derivative("fwidth", op, control, &args[0])?,
            Op::DebugPrintf(format) => {
                self.extend("GL_EXT_debug_printf");
                let escape = |byte: u8| match byte {
                    b' '..=b'~' if !matches!(byte, b'"' | b'\\') => char::from(byte).to_string(),
                    _ => format!("\\{byte:03o}"),
                };
                let text: String = self.module.formats[format].bytes().map(escape).collect();
                call(
                    "debugPrintfEXT",
                    &[vec![Text::leaf(format!("\"{text}\""))], self.texts(args)?].concat(),
                )
            }
            _ if op.name().starts_with("subgroup") => self.subgroup(op, args)?,
            _ => return Ok(None),
        }))
    }

    fn barrier(&mut self, fences: Fences, waits: bool) -> Result<Text> {
        self.needs(ES_3_1, "barriers")?;
        let is_compute = self.language.entry.stage == Stage::Compute;
        if fences == Fences::default().subgroup(true) {
            self.extend("GL_KHR_shader_subgroup_basic");
            return Ok(call(if waits { "subgroupBarrier" } else { "subgroupMemoryBarrier" }, &[]));
        }
        let is_narrow = fences.within_workgroup && is_compute && !waits;
        for (is_needed, name) in [
            (is_narrow, "groupMemoryBarrier"),
            (!is_narrow && fences.storage, "memoryBarrierBuffer"),
            (!is_narrow && fences.texture, "memoryBarrierImage"),
            (!is_narrow && fences.workgroup && is_compute, "memoryBarrierShared"),
            (waits, "barrier"),
        ] {
            if is_needed {
                self.run_first(format!("{name}();"));
            }
        }
        Ok(Text::leaf(""))
    }

    /// What follows `atomic` or `imageAtomic` in the name of an update, and its operand.
    pub(super) fn update(&mut self, update: AtomicOp, value: Operand) -> Result<(String, Text)> {
        if self.shape(value.ty)?.0.is_float() {
            let is_extreme = matches!(update, AtomicOp::Min | AtomicOp::Max);
            self.needs_vulkan("an atomic on a float")?;
            self.extend(if is_extreme {
                "GL_EXT_shader_atomic_float2"
            } else {
                "GL_EXT_shader_atomic_float"
            });
        }
        Ok(match update {
            AtomicOp::Sub => ("Add".into(), Text::unary('-', &value.text)),
            _ => (capitalized(update.name()), value.text),
        })
    }

    fn atomic(&mut self, op: Op, ty: Type, args: &[Expr]) -> Result<Text> {
        let place = self.expression(&args[0])?;
        let is_float = ty.as_scalar().is_some_and(Scalar::is_float);
        let (name, values) = match op {
            Op::AtomicLoad
                if self
                    .root(&args[0])
                    .is_some_and(|it| !self.module.globals[it].access.can_write()) =>
            {
                return Ok(place);
            }
            // Adding a negative zero leaves every float as it is.
            Op::AtomicLoad if is_float => ("Add".into(), vec![Text::unary('-', &self.zero(ty)?)]),
            Op::AtomicLoad => ("Or".into(), vec![self.zero(ty)?]),
            Op::AtomicCompareExchange if is_float => {
                return Err(self.unsayable("an exchange that compares floats"));
            }
            Op::AtomicCompareExchange => ("CompSwap".into(), self.texts(&args[1..])?),
            _ => {
                let (update, value) = (
                    if let Op::Atomic(update) = op { update } else { AtomicOp::Exchange },
                    self.operand(&args[1])?,
                );
                self.update(update, value).map(|(name, value)| (name, vec![value]))?
            }
        };
        Ok(call(&format!("atomic{name}"), &[vec![place], values].concat()))
    }

    fn derivative(&mut self, name: &str, op: Op, control: Control, arg: &Expr) -> Result<Text> {
        let suffix = match control {
            Control::Fine => self.needs(DESKTOP, format_args!("`{op}`")).map(|()| "Fine")?,
            Control::Coarse if self.has(DESKTOP) => "Coarse",
            _ => "",
        };
        if self.shape(arg.ty)?.0 == Scalar::F64 {
            return Err(self.unsayable("a derivative of `f64`"));
        }
        let value = self.converted(arg, Scalar::F32)?;
        self.cast(Operand::new(call(&format!("{name}{suffix}"), &[value.text]), value.ty), arg.ty)
    }

    fn subgroup(&mut self, op: Op, args: &[Expr]) -> Result<Text> {
        let (extension, name) = match op {
            Op::SubgroupElect => ("GL_KHR_shader_subgroup_basic", "Elect".into()),
            Op::SubgroupAllEqual => ("GL_KHR_shader_subgroup_vote", "AllEqual".into()),
            Op::SubgroupBallot => ("GL_KHR_shader_subgroup_ballot", "Ballot".into()),
            Op::SubgroupBallotFirst => ("GL_KHR_shader_subgroup_ballot", "BallotFindLSB".into()),
            Op::SubgroupBallotLast => ("GL_KHR_shader_subgroup_ballot", "BallotFindMSB".into()),
            Op::Subgroup(Scan::Reduce, it @ (Reduction::All | Reduction::Any)) => {
                ("GL_KHR_shader_subgroup_vote", capitalized(it.name()))
            }
            Op::Subgroup(scan, reduction) => {
                let scan =
                    if scan == Scan::Reduce { String::new() } else { capitalized(scan.name()) };
                let name = match reduction {
                    Reduction::All => "and",
                    Reduction::Any => "or",
                    _ => reduction.name(),
                };
                ("GL_KHR_shader_subgroup_arithmetic", scan + &capitalized(name))
            }
            Op::SubgroupClustered(it) => {
                ("GL_KHR_shader_subgroup_clustered", format!("Clustered{}", capitalized(it.name())))
            }
            Op::SubgroupGather(from) => return self.gather(from, args),
            _ => return Err(self.unsayable(format_args!("`{op}`"))),
        };
        let texts = if op == Op::SubgroupBallot && args.is_empty() {
            vec![Text::leaf("true")]
        } else {
            self.texts(args)?
        };
        Ok(self.subgroup_call(extension, &name, args, &texts))
    }

    fn subgroup_call(
        &mut self,
        extension: &'static str,
        name: &str,
        args: &[Expr],
        texts: &[Text],
    ) -> Text {
        self.extend(extension);
        match args.first().and_then(|value| value.ty.shape()) {
            Some((Scalar::F16, _)) => self.extend("GL_EXT_shader_subgroup_extended_types_float16"),
            Some((Scalar::I16 | Scalar::U16, _)) => {
                self.extend("GL_EXT_shader_subgroup_extended_types_int16")
            }
            Some((Scalar::I64 | Scalar::U64, _)) => {
                self.extend("GL_EXT_shader_subgroup_extended_types_int64")
            }
            _ => {}
        }
        call(&format!("subgroup{name}"), texts)
    }

    /// A broadcast takes only a constant index, so with any other it is a shuffle.
    fn gather(&mut self, from: Gather, args: &[Expr]) -> Result<Text> {
        let mut texts = vec![self.expression(&args[0])?];
        texts.extend(
            args.get(1)
                .map(|index| self.converted(index, Scalar::U32))
                .transpose()?
                .map(|it| it.text),
        );
        let is_constant = args.get(1).is_some_and(|index| self.constant_lanes(index).is_some());
        let (extension, name) = match from {
            Gather::First => ("GL_KHR_shader_subgroup_ballot", "BroadcastFirst"),
            Gather::Broadcast if is_constant => ("GL_KHR_shader_subgroup_ballot", "Broadcast"),
            Gather::Down => ("GL_KHR_shader_subgroup_shuffle_relative", "ShuffleDown"),
            Gather::Up => ("GL_KHR_shader_subgroup_shuffle_relative", "ShuffleUp"),
            Gather::Xor => ("GL_KHR_shader_subgroup_shuffle", "ShuffleXor"),
            Gather::QuadBroadcast if is_constant => {
                ("GL_KHR_shader_subgroup_quad", "QuadBroadcast")
            }
            Gather::QuadSwapX => ("GL_KHR_shader_subgroup_quad", "QuadSwapHorizontal"),
            Gather::QuadSwapY => ("GL_KHR_shader_subgroup_quad", "QuadSwapVertical"),
            Gather::QuadSwapDiagonal => ("GL_KHR_shader_subgroup_quad", "QuadSwapDiagonal"),
            _ => {
                if from == Gather::QuadBroadcast {
                    texts[1] = Text::binary(
                        &Text::leaf("(gl_SubgroupInvocationID & ~3u)"),
                        "+",
                        &texts[1],
                    );
                }
                ("GL_KHR_shader_subgroup_shuffle", "Shuffle")
            }
        };
        Ok(self.subgroup_call(extension, name, args, &texts))
    }
}
