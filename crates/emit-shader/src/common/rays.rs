//! Ray queries.
//!
//! A bad ray is undefined, and so is any call that is out of turn. Each query therefore has a
//! variable beside it: `x` says how far it has come, and `y` has the bits of the ray's far end.
//! A call out of turn does nothing, and gives zeros.

use ir_core::{Op, Scalar, Side, Type};
use ir_source::text::Text;
use ir_source::tree::Expr;

use super::{Language, Operand, Writer, call};
use crate::Result;

pub(super) const STATE: Type = Type::vector(Scalar::U32, 2);
const POINT: Type = Type::vector(Scalar::F32, 3);
/// The members of WGSL's `RayDesc`.
const RAY: [Type; 6] = [Type::U32, Type::U32, Type::F32, Type::F32, POINT, POINT];

const STARTED: &str = "1u";
const AT_CANDIDATE: &str = "2u";
const FINISHED: &str = "3u";

/// How a language spells the calls on the query `rg_q`.
pub struct RayCalls {
    /// What makes a query a parameter that a function may change.
    pub by_reference: &'static str,
    /// From `rg_scene`, and the ray's members `rg_0` to `rg_5`.
    pub initialize: &'static str,
    pub proceed: &'static str,
    /// At `rg_t`.
    pub generate: &'static str,
    pub confirm: &'static str,
    pub terminate: &'static str,
    pub candidate_is_triangle: &'static str,
    /// As WGSL numbers it.
    pub committed_kind: &'static str,
    /// The member of WGSL's `RayIntersection` of this number. For 0 it is the near end of the ray.
    pub member: fn(Side, usize) -> String,
}

pub(super) fn is_ray_operation(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        RayInitialize | RayProceed | RayGenerate | RayConfirm | RayTerminate | RayIntersection(_)
    )
}

impl<L: Language> Writer<'_, L> {
    pub(super) fn ray_state(&mut self, name: &str) -> Result<String> {
        self.declarator(STATE, name)
    }

    pub(super) fn ray(&mut self, op: Op, ty: Type, args: &[Expr]) -> Result<Text> {
        let mut name = format!("rg_{}", op.to_string().replace('.', "_"));
        match op {
            Op::RayInitialize => name += &format!("_{}", self.label(args[2].ty)?),
            Op::RayIntersection(_) => name += &format!("_{}", self.label(ty)?),
            _ => {}
        }
        let name = self.late_helper(name, |w, name| {
            let query = w.declarator(w.pointee(&args[0])?.ty, "rg_q")?;
            let mut params =
                format!("{}{query}, inout {}", L::RAYS.by_reference, w.ray_state("rg_state")?);
            let names = if op == Op::RayGenerate { &["rg_t"][..] } else { &["rg_scene", "rg_ray"] };
            for (arg, name) in args[1..].iter().zip(names) {
                params += &format!(", {}", w.declarator(arg.ty, name)?);
            }
            let has_result = matches!(op, Op::RayProceed | Op::RayIntersection(_));
            let result = if has_result { w.type_name(ty)? } else { "void".into() };
            let lines: String =
                w.ray_lines(op, ty, args)?.iter().map(|line| format!("    {line}\n")).collect();
            Ok(format!("{result} {name}({params}) {{\n{lines}}}\n"))
        })?;
        Ok(call(&name, &self.texts(args)?))
    }

    fn ray_lines(&mut self, op: Op, ty: Type, args: &[Expr]) -> Result<Vec<String>> {
        let RayCalls {
            proceed,
            generate,
            confirm,
            terminate,
            candidate_is_triangle,
            committed_kind,
            member,
            ..
        } = L::RAYS;
        Ok(match op {
            Op::RayInitialize => self.start_ray(args[2].ty)?,
            Op::RayIntersection(side) => self.intersection(side, ty)?,
            Op::RayProceed => vec![
                format!(
                    "if (rg_state.x != {STARTED} && rg_state.x != {AT_CANDIDATE}) return false;"
                ),
                format!("bool rg_more = {proceed};"),
                format!("rg_state.x = rg_more ? {AT_CANDIDATE} : {FINISHED};"),
                "return rg_more;".into(),
            ],
            _ => {
                let mut lines = vec![format!("if (rg_state.x != {AT_CANDIDATE}) return;")];
                match op {
                    Op::RayConfirm => {
                        lines.push(format!("if ({candidate_is_triangle}) {confirm};"))
                    }
                    Op::RayTerminate => lines.push(format!("{terminate};")),
                    _ => {
                        let far = Operand::new(Text::leaf("rg_state.y"), Type::U32);
                        let (far, near) = (
                            L::reinterpret(self, far, Type::F32)?.code,
                            member(Side::Committed, 0),
                        );
                        lines.extend([
                            format!("float rg_far = {far};"),
                            format!("if ({committed_kind} != 0u) rg_far = {};", member(Side::Committed, 1)),
                            format!("if (!({candidate_is_triangle}) && rg_t >= {near} && rg_t <= rg_far) {generate};"),
                        ]);
                    }
                }
                lines
            }
        })
    }

    fn has_parts(&self, ty: Type, parts: &[Type]) -> bool {
        let types = &self.module.types;
        types.part_count(ty) == Some(parts.len() as u32)
            && (0..).zip(parts).all(|(index, &part)| types.part(ty, index) == Some(part))
    }

    fn start_ray(&mut self, ray: Type) -> Result<Vec<String>> {
        if !self.has_parts(ray, &RAY) {
            return Err(self.unsayable("a ray whose members are not those of WGSL's `RayDesc`"));
        }
        let mut lines = Vec::new();
        for (index, ty) in RAY.into_iter().enumerate() {
            let declarator = self.declarator(ty, &format!("rg_{index}"))?;
            lines.push(format!("{declarator} = rg_ray.{};", self.member_name(ray, index)?));
        }
        let is_faulty =
            ["rg_4", "rg_5"].map(|it| format!("any(isnan({it})) || any(isinf({it}))")).join(" || ");
        lines.push(format!("if (!(0.0f <= rg_2 && rg_2 <= rg_3) || {is_faulty}) return;"));
        // A ray has at most one flag of each: what is skipped, which faces go, and what is opaque.
        for flags in ["0x300u", "0x130u", "0xc3u"] {
            lines.push(
                self.fill(&format!("if (uint($count(rg_0 & {flags})) > 1u) return;"), Type::U32)?,
            );
        }
        let far = L::reinterpret(self, Operand::new(Text::leaf("rg_3"), Type::F32), Type::U32)?;
        let state = self.construct(STATE, vec![Text::leaf(STARTED), far])?.code;
        lines.extend([format!("{};", L::RAYS.initialize), format!("rg_state = {state};")]);
        Ok(lines)
    }

    fn intersection(&mut self, side: Side, ty: Type) -> Result<Vec<String>> {
        let (word, transform) = (Type::U32, Type::matrix(Scalar::F32, 4, 3).unwrap_or(POINT));
        let pair = Type::vector(Scalar::F32, 2);
        let members =
            [word, Type::F32, word, word, word, word, word, pair, Type::BOOL, transform, transform];
        if !self.has_parts(ty, &members) {
            return Err(
                self.unsayable("an intersection whose members are not those of `RayIntersection`")
            );
        }
        let (turn, kind) = match side {
            Side::Committed => (FINISHED, L::RAYS.committed_kind.into()),
            Side::Candidate => {
                (AT_CANDIDATE, format!("{} ? 1u : 3u", L::RAYS.candidate_is_triangle))
            }
        };
        let own_kind = format!("rg_hit.{}", self.member_name(ty, 0)?);
        let mut lines = vec![
            format!("{} = {};", self.declarator(ty, "rg_hit")?, self.zero_initializer(ty)?),
            format!("if (rg_state.x == {turn}) {own_kind} = {kind};"),
            format!("if ({own_kind} == 0u) return rg_hit;"),
        ];
        for index in 1..members.len() {
            let is_of_triangles = matches!(index, 7 | 8) || index == 1 && side == Side::Candidate;
            let test =
                if is_of_triangles { format!("if ({own_kind} == 1u) ") } else { String::new() };
            lines.push(format!(
                "{test}rg_hit.{} = {};",
                self.member_name(ty, index)?,
                (L::RAYS.member)(side, index)
            ));
        }
        lines.push("return rg_hit;".into());
        Ok(lines)
    }
}
