//! Built-in functions on scalars, vectors and matrices, and how their overloads are chosen.

use ir_core::{Gather, Op, Scalar, Type};

use super::Lowerer;
use super::call::Site;
use super::directives::Extension;
use super::operand::{Kind, Operand};
use crate::fault::Result;
use crate::ty::{Element, Ty};

/// All the overloads of a function: `T` is one scalar type of the class, and `N` one size.
pub struct Signature {
    pub class: Class,
    pub params: &'static [Param],
    pub gives: Gives,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Scalar,
    Number,
    Signed,
    Float,
    F32,
    Int,
    Bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Param {
    /// `T` or `vecN<T>`.
    Value,
    Vector,
    Vector3,
    Matrix,
    Square,
    /// `T`.
    Element,
    /// `T`, even beside vectors, or `vecN<T>`.
    Factor,
    /// `bool` or `vecN<bool>`.
    Condition,
    /// `i32` or `vecN<i32>`.
    Exponent,
    /// `i32` or `u32`.
    Lane,
    Exactly(Type),
}

#[derive(Clone, Copy)]
pub enum Gives {
    First,
    Element,
    Transposed,
    /// A struct of two parts.
    Split,
    Exactly(Type),
}

impl Class {
    /// The type of the class that an element converts to most readily.
    fn admit(self, element: Element, keeps_abstract: bool) -> Option<Element> {
        let scalar = element.scalar;
        let (admitted, keeps_abstract) = match self {
            Self::Float => (element.common(Element::FLOAT)?, keeps_abstract),
            Self::F32 => return element.common(Scalar::F32.into()),
            Self::Int if scalar.is_int() => (element, false),
            Self::Bool if scalar == Scalar::Bool => (element, false),
            Self::Signed if scalar.is_signed() || scalar.is_float() => (element, keeps_abstract),
            Self::Number if scalar != Scalar::Bool => (element, keeps_abstract),
            Self::Scalar => (element, keeps_abstract),
            _ => return None,
        };
        Some(if keeps_abstract { admitted } else { admitted.concrete() })
    }

    fn describe(self) -> &'static str {
        match self {
            Self::Scalar => "any scalar",
            Self::Number => "a float or an integer",
            Self::Signed => "a float or a signed integer",
            Self::Float => "a float",
            Self::F32 => "`f32`",
            Self::Int => "an integer",
            Self::Bool => "`bool`",
        }
    }
}

impl Param {
    fn holds_element(self) -> bool {
        !matches!(self, Self::Condition | Self::Exponent | Self::Lane | Self::Exactly(_))
    }
}

impl Lowerer<'_> {
    pub fn numeric(
        &mut self,
        op: Op,
        signature: &Signature,
        site: &mut Site,
    ) -> Result<Option<Operand>> {
        let (is_pure, span) = (op.effects().is_pure(), site.span);
        let is_const = is_pure && site.args.iter().all(Operand::is_const);
        let Some((element, lanes)) = self.overload(signature, &site.args, is_const) else {
            return Err(self.no_overload(site, &self.candidates(signature, site)));
        };
        for (arg, &param) in site.args.iter_mut().zip(signature.params) {
            *arg = match param {
                Param::Exactly(ty) => self.coerce(*arg, ty)?,
                Param::Exponent if is_const => *arg,
                Param::Exponent | Param::Lane | Param::Condition => self.concrete(*arg)?,
                _ => self.coerce_element(*arg, element)?,
            };
        }
        let first = site.args[0];
        let result = match signature.gives {
            Gives::First => first.ty,
            Gives::Element => element.vector(1),
            Gives::Exactly(ty) => ty.into(),
            Gives::Split => self.split_result(op, element, lanes, span)?,
            Gives::Transposed => {
                let matrix = self.module.types.as_matrix(first.ty.ir);
                matrix.and_then(|it| element.matrix(it.rows, it.columns)).unwrap_or(first.ty)
            }
        };
        if !is_pure {
            if matches!(op, Op::Subgroup(..) | Op::SubgroupGather(_)) {
                self.check_subgroup_call(op, site)?;
            }
            return self.perform(op, &site.args, Some(result.ir), span);
        }
        match op {
            Op::Modf | Op::Frexp if !is_const => self.pair(op, site, result.ir),
            Op::All | Op::Any if lanes == 1 => Ok(first),
            Op::Select => self.apply(op, &[site.args[2], site.args[1], first], result, span),
            _ => self.apply(op, &site.args, result, span),
        }
        .map(Some)
    }

    /// An instruction whose two results are the members of a struct.
    pub fn pair(&mut self, op: Op, site: &Site, ty: Type) -> Result<Operand> {
        let args = self.force_all(&site.args)?;
        let members: Vec<Type> = self.module.types.children(ty).collect();
        let inst = self.emit(op, &args, &members, site.span);
        let results = self.function().results(inst);
        Ok(Operand { ty: ty.into(), kind: Kind::Pair(results[0], results[1]), span: site.span })
    }

    /// `T` and `N`, if the arguments fit.
    fn overload(
        &self,
        signature: &Signature,
        args: &[Operand],
        is_const: bool,
    ) -> Option<(Element, u32)> {
        if args.len() != signature.params.len() {
            return None;
        }
        let types = &self.module.types;
        let lanes = args[0].ty.shape().map_or(1, |(_, lanes)| lanes);
        let mut element = args[0].ty.element(types)?;
        for (arg, &param) in args.iter().zip(signature.params) {
            let own = arg.ty.element(types)?;
            let count = arg.ty.shape().map_or(0, |(_, lanes)| lanes);
            let matrix = || types.as_matrix(arg.ty.ir);
            let fits = match param {
                Param::Value => count == lanes,
                Param::Vector => count == lanes && count > 1,
                Param::Vector3 => count == 3,
                Param::Matrix => matrix().is_some(),
                Param::Square => matrix().is_some_and(|it| it.columns == it.rows),
                Param::Element => count == 1,
                Param::Factor => count == 1 || count == lanes,
                Param::Condition => own.scalar == Scalar::Bool && (count == 1 || count == lanes),
                Param::Exponent => own.converts_to(Scalar::I32.into()) && count == lanes,
                Param::Lane => {
                    matches!(own.concrete().scalar, Scalar::I32 | Scalar::U32) && count == 1
                }
                Param::Exactly(ty) => arg.ty.converts_to(ty.into(), types),
            };
            if !fits {
                return None;
            }
            if param.holds_element() {
                element = element.common(own)?;
            }
        }
        Some((signature.class.admit(element, is_const)?, lanes))
    }

    #[cold]
    fn candidates(&self, signature: &Signature, site: &Site) -> String {
        let form = |value: &str, factor: &str, condition: &str, exponent: &str| {
            let params = signature.params.iter().map(|&param| match param {
                Param::Value => value.into(),
                Param::Vector => "vecN<T>".into(),
                Param::Vector3 => "vec3<T>".into(),
                Param::Matrix => "matCxR<T>".into(),
                Param::Square => "matNxN<T>".into(),
                Param::Element => "T".into(),
                Param::Factor => factor.into(),
                Param::Condition => condition.into(),
                Param::Exponent => exponent.into(),
                Param::Lane => "i32 or u32".into(),
                Param::Exactly(ty) => self.show(Ty::from(ty)),
            });
            format!("`{}({})`", self.text(site.name), params.collect::<Vec<String>>().join(", "))
        };
        let mut forms = vec![
            form("T", "T", "bool", "i32"),
            form("vecN<T>", "T", "bool", "vecN<i32>"),
            form("vecN<T>", "vecN<T>", "vecN<bool>", "vecN<i32>"),
        ];
        forms.dedup();
        let forms = forms.join(" or ");
        match signature.params.iter().any(|param| param.holds_element()) {
            true => format!("it may be {forms}, where `T` is {}", signature.class.describe()),
            false => format!("it may be {forms}"),
        }
    }

    fn check_subgroup_call(&mut self, op: Op, site: &mut Site) -> Result<()> {
        let name = self.text(site.name);
        self.require(Extension::Subgroups, site.span, name)?;
        let (Op::SubgroupGather(from), Some(lane)) = (op, site.args.get_mut(1)) else {
            return Ok(());
        };
        let count = if from == Gather::QuadBroadcast { 4 } else { 128 };
        match lane.as_int() {
            Some(number) => ensure!(
                (0..count).contains(&number),
                lane.span,
                "this must be from 0 to {}, not {number}",
                count - 1
            ),
            None if matches!(from, Gather::Broadcast | Gather::QuadBroadcast) => {
                self.wgpu_only(
                    lane.span,
                    format_args!("`{name}` from a lane that is no const-expression"),
                )?;
            }
            None => {}
        }
        // Not every target takes a signed lane.
        *lane = self.convert(*lane, Type::U32.into(), lane.span)?;
        Ok(())
    }
}
