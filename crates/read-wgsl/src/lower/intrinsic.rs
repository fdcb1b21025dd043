//! Atomics, barriers, ray queries and the other built-in functions that take a pointer or nothing.

use ir_core::{ArrayLen, AtomicOp, Op, PointerType, Scalar, Space, Type, TypeData};

use super::Lowerer;
use super::call::Site;
use super::directives::Extension;
use super::operand::{Kind, Operand, Path};
use crate::fault::Result;

impl Lowerer<'_> {
    pub fn intrinsic(&mut self, op: Op, site: &mut Site) -> Result<Option<Operand>> {
        let name = self.text(site.name);
        let pointer = site.args.first().and_then(|arg| self.module.types.as_pointer(arg.ty.ir));
        let lone = pointer.filter(|_| site.args.len() == 1);
        let result = match op {
            Op::Barrier(fences) => {
                if fences.subgroup {
                    self.wgpu_only(site.span, "`subgroupBarrier`")?;
                }
                self.arguments(site, 0, &[], "it takes no arguments").map(|()| None)?
            }
            Op::SubgroupElect => {
                self.require(Extension::Subgroups, site.span, name)?;
                self.arguments(site, 0, &[], "it takes no arguments").map(|()| Some(Type::BOOL))?
            }
            Op::SubgroupBallot => {
                self.require(Extension::Subgroups, site.span, name)?;
                match site.args.is_empty() {
                    true => self.wgpu_only(site.span, "`subgroupBallot` with no argument")?,
                    false => self.arguments(site, 0, &[Type::BOOL], "it takes a `bool`")?,
                }
                Some(Type::vector(Scalar::U32, 4))
            }
            Op::ArrayLength => {
                let array = lone.and_then(|pointer| self.module.types.as_array(pointer.pointee));
                if array.is_none_or(|array| array.len != ArrayLen::Runtime) {
                    return Err(self.no_overload(
                        site,
                        "it takes a pointer to an array with no length, as in `&items`",
                    ));
                }
                if let Kind::Value(Path::Window(index)) = site.args[0].kind {
                    return self.window_array_length(index, site.span).map(Some);
                }
                Some(Type::U32)
            }
            Op::WorkgroupUniformLoad => {
                let loaded = lone
                    .filter(|it| it.space == Space::Workgroup)
                    .and_then(|it| self.loaded_type(it));
                let wanted = "it takes a `workgroup` pointer to an atomic or a constructible type";
                Some(loaded.ok_or_else(|| self.no_overload(site, wanted))?)
            }
            Op::AtomicLoad | Op::AtomicStore | Op::Atomic(_) | Op::AtomicCompareExchange => {
                return self.atomic(op, pointer, site);
            }
            _ => self.ray_query(op, pointer, site)?,
        };
        self.perform(op, &site.args, result, site.span)
    }

    fn loaded_type(&self, pointer: PointerType) -> Option<Type> {
        match self.module.types[pointer.pointee] {
            TypeData::Atomic(scalar) => Some(Type::scalar(scalar)),
            _ if self.is_buffer(pointer.pointee) => None,
            _ => self.module.types.is_constructible(pointer.pointee).then_some(pointer.pointee),
        }
    }

    /// Gives the arguments from `first` on these types.
    fn arguments(
        &mut self,
        site: &mut Site,
        first: usize,
        wanted: &[Type],
        help: &str,
    ) -> Result<()> {
        let fits =
            |(arg, &ty): (&Operand, &Type)| arg.ty.converts_to(ty.into(), &self.module.types);
        if site.args.len() != first + wanted.len()
            || !site.args[first..].iter().zip(wanted).all(fits)
        {
            return Err(self.no_overload(site, help));
        }
        for (arg, &ty) in site.args[first..].iter_mut().zip(wanted) {
            *arg = self.coerce(*arg, ty)?;
        }
        Ok(())
    }

    fn atomic(
        &mut self,
        op: Op,
        pointer: Option<PointerType>,
        site: &mut Site,
    ) -> Result<Option<Operand>> {
        let (count, help) = match op {
            Op::AtomicLoad => (0, "it takes a pointer to an `atomic<T>`"),
            Op::AtomicCompareExchange => (2, "it takes a pointer to an `atomic<T>`, and two `T`"),
            _ => (1, "it takes a pointer to an `atomic<T>`, and a `T`"),
        };
        let Some(&TypeData::Atomic(scalar)) = pointer.map(|it| &self.module.types[it.pointee])
        else {
            return Err(self.no_overload(site, help));
        };
        let takes_floats = matches!(
            op,
            Op::AtomicLoad
                | Op::AtomicStore
                | Op::Atomic(AtomicOp::Add | AtomicOp::Sub | AtomicOp::Exchange)
        );
        ensure!(
            scalar.is_int() || takes_floats,
            site.span,
            "`{}` takes no `atomic<f32>`",
            self.text(site.name)
        );
        let ty = Type::scalar(scalar);
        self.arguments(site, 1, &[ty; 2][..count], help)?;
        if op == Op::AtomicCompareExchange {
            let result = self.exchange_result(scalar, site.span)?;
            return self.pair(op, site, result).map(Some);
        }
        self.perform(op, &site.args, (op != Op::AtomicStore).then_some(ty), site.span)
    }

    /// Checks the arguments, and gives the type of the result.
    fn ray_query(
        &mut self,
        op: Op,
        pointer: Option<PointerType>,
        site: &mut Site,
    ) -> Result<Option<Type>> {
        let span = site.span;
        self.require(Extension::RayQuery, span, self.text(site.name))?;
        let Some(&TypeData::RayQuery { vertex_return }) =
            pointer.map(|it| &self.module.types[it.pointee])
        else {
            return Err(self.no_overload(site, "it takes a pointer to a `ray_query` first"));
        };
        match op {
            Op::RayInitialize => {
                // A scene that can tell its vertices also serves a query that does not ask.
                let tells = TypeData::AccelerationStructure { vertex_return: true };
                let given =
                    site.args.get(1).is_some_and(|scene| self.module.types[scene.ty.ir] == tells);
                let scene =
                    TypeData::AccelerationStructure { vertex_return: vertex_return || given };
                let wanted = [self.intern(scene, span)?, self.ray_desc(span)?];
                self.arguments(
                    site,
                    1,
                    &wanted,
                    "it takes a query, an `acceleration_structure` and a `RayDesc`",
                )?;
            }
            Op::RayGenerate => {
                self.arguments(site, 1, &[Type::F32], "it takes a query and an `f32`")?
            }
            _ => self.arguments(site, 1, &[], "it takes only a query")?,
        }
        match op {
            Op::RayProceed => Ok(Some(Type::BOOL)),
            Op::RayIntersection(_) => self.ray_intersection(span).map(Some),
            Op::RayVertices(_) => {
                ensure!(
                    vertex_return,
                    span,
                    "only a `ray_query<vertex_return>` tells its vertices"
                );
                self.array(Type::vector(Scalar::F32, 3), ArrayLen::Fixed(3), span).map(Some)
            }
            _ => Ok(None),
        }
    }
}
