//! Value constructors, conversions and `bitcast`.

use ir_core::{ArrayLen, MatrixType, Op, Scalar, Span, Type, TypeData};
use smallvec::SmallVec;

use super::Lowerer;
use super::call::Site;
use super::operand::{Operand, Operands};
use super::predeclared::TypeName;
use crate::constant::Constant;
use crate::fault::{Fault, Result, invalid};
use crate::limits::{browser, exceeded};
use crate::syntax::ast::Expr;
use crate::ty::{Element, Ty};

impl Lowerer<'_> {
    /// `vec3(...)`, `mat2x2(...)` or `array(...)`, whose arguments give the type.
    pub fn construct_inferred(&mut self, name: TypeName, site: &mut Site) -> Result<Operand> {
        let types = &self.module.types;
        let element = || {
            site.args.iter().try_fold(Element::INT, |so_far, arg| {
                let own = arg.ty.element(types)?;
                if so_far == Element::INT { Some(own) } else { so_far.common(own) }
            })
        };
        let ty = match name {
            TypeName::Vector(lanes) => element().map(|element| element.vector(lanes)),
            TypeName::Matrix(columns, rows) if !site.args.is_empty() => {
                element().and_then(|it| it.common(Element::FLOAT)?.matrix(columns, rows))
            }
            TypeName::Array => {
                let mut all = site.args.iter().map(|arg| arg.ty);
                let wider = |a: Ty, b: Ty| {
                    if b.converts_to(a, types) {
                        Some(a)
                    } else {
                        a.converts_to(b, types).then_some(b)
                    }
                };
                let common = all.next().and_then(|first| all.try_fold(first, wider));
                let len = ArrayLen::Fixed(site.args.len() as u32);
                common
                    .map(|it| self.array(it.ir, len, site.span).map(|ir| it.with(ir)))
                    .transpose()?
            }
            _ => None,
        };
        match ty {
            Some(ty) => self.construct(ty, site),
            None => {
                Err(self.no_overload(site, "the arguments must say what it holds, and agree on it"))
            }
        }
    }

    pub fn construct(&mut self, ty: Ty, site: &mut Site) -> Result<Operand> {
        let (types, span) = (&self.module.types, site.span);
        ensure!(types.is_constructible(ty.ir), span, "`{}` has no constructor", self.show(ty));
        match (&types[ty.ir], &site.args[..]) {
            (_, []) => Ok(Operand::constant(ty, Constant::ZERO, span)),
            (TypeData::Array(_) | TypeData::Struct(_), _) => self.construct_aggregate(ty, site),
            (_, &[only]) if self.is_same_shape(only.ty, ty) => self.convert(only, ty, span),
            (&TypeData::Vector(scalar, lanes), _) => {
                self.construct_vector(Element { scalar, is_abstract: ty.is_abstract }, lanes, site)
            }
            (&TypeData::Matrix(matrix), _) => self.construct_matrix(ty, matrix, site),
            _ => Err(self.no_constructor(ty, site, "it takes one scalar")),
        }
    }

    #[cold]
    fn no_constructor(&self, ty: Ty, site: &Site, takes: &str) -> Fault {
        let (ty, args) = (self.show(ty), self.show_all(&site.args));
        invalid(site.span, format!("there is no `{ty}({args})`")).help(takes)
    }

    fn is_same_shape(&self, a: Ty, b: Ty) -> bool {
        let size = |ty: Ty| self.module.types.as_matrix(ty.ir).map(|it| (it.columns, it.rows));
        match a.shape().zip(b.shape()) {
            Some((a, b)) => a.1 == b.1,
            None => size(a).is_some() && size(a) == size(b),
        }
    }

    pub fn convert(&mut self, operand: Operand, ty: Ty, span: Span) -> Result<Operand> {
        if operand.ty == ty {
            return Ok(Operand { span, ..operand });
        }
        if let Some(value) = operand.as_const() {
            let converted = self.pool.convert(&self.module.types, value, operand.ty, ty);
            return Ok(Operand::constant(ty, self.evaluated(converted, span)?, span));
        }
        self.apply(Op::Convert, &[operand], ty, span)
    }

    /// A composite of operands that have the types of its parts.
    pub fn compose(&mut self, ty: Ty, parts: &[Operand], span: Span) -> Result<Operand> {
        if parts.iter().all(Operand::is_const) {
            let value = self.pool.composite(parts.iter().filter_map(Operand::as_const));
            return Ok(Operand::constant(ty, value, span));
        }
        let args = self.force_all(parts)?;
        Ok(Operand::value(ty.ir, self.op(Op::Construct, &args, ty.ir, span), span))
    }

    pub fn splat(&mut self, lane: Operand, ty: Ty, span: Span) -> Result<Operand> {
        let count = ty.shape().filter(|_| lane.is_const()).map_or(1, |(_, lanes)| lanes);
        self.compose(ty, &[lane; 4][..count as usize], span)
    }

    fn construct_vector(
        &mut self,
        element: Element,
        lanes: u32,
        site: &mut Site,
    ) -> Result<Operand> {
        let (ty, span) = (element.vector(lanes), site.span);
        let lanes_of =
            |arg: &Operand| arg.ty.shape().filter(|it| it.0.converts_to(element)).map(|it| it.1);
        let total: Option<u32> = site.args.iter().map(lanes_of).sum();
        if total != Some(lanes) && total != Some(1) {
            let takes = format!(
                "it takes one `{element}`, scalars and vectors of `{element}` with {lanes} components in all, \
                 or one `vec{lanes}` of any type"
            );
            return Err(self.no_constructor(ty, site, &takes));
        }
        for arg in &mut site.args {
            *arg = self.coerce_element(*arg, element)?;
        }
        if total == Some(1) {
            return self.splat(site.args[0], ty, span);
        }
        if site.args.len() == lanes as usize || !site.args.iter().all(Operand::is_const) {
            return self.compose(ty, &site.args, span);
        }
        let scalars =
            |arg: &Operand| Some(self.pool.scalars(&self.module.types, arg.ty.ir, arg.as_const()?));
        let flat: SmallVec<[u64; 4]> = site.args.iter().filter_map(scalars).flatten().collect();
        Ok(Operand::constant(ty, self.pool.vector(&flat), span))
    }

    fn construct_matrix(&mut self, ty: Ty, matrix: MatrixType, site: &mut Site) -> Result<Operand> {
        let (columns, rows) = (matrix.columns as usize, matrix.rows as usize);
        let (column, scalar) = (ty.with(matrix.column()), ty.with(Type::scalar(matrix.scalar)));
        let part = if site.args.len() == columns { column } else { scalar };
        let fits = [columns, columns * rows].contains(&site.args.len())
            && site.args.iter().all(|arg| arg.ty.converts_to(part, &self.module.types));
        if !fits {
            let (column, scalar, cells) = (self.show(column), self.show(scalar), columns * rows);
            let takes = format!(
                "it takes {columns} `{column}`, {cells} `{scalar}`, or one matrix of its size"
            );
            return Err(self.no_constructor(ty, site, &takes));
        }
        for arg in &mut site.args {
            *arg = self.coerce(*arg, part)?;
        }
        if part == column {
            return self.compose(ty, &site.args, site.span);
        }
        let parts = site.args.chunks(rows).map(|cells| self.compose(column, cells, site.span));
        let parts = parts.collect::<Result<Operands>>()?;
        self.compose(ty, &parts, site.span)
    }

    fn construct_aggregate(&mut self, ty: Ty, site: &mut Site) -> Result<Operand> {
        let (span, given) = (site.span, site.args.len());
        let wanted = self.module.types.part_count(ty.ir).unwrap_or_default() as usize;
        ensure!(
            wanted == given,
            span,
            "`{}` has {wanted} parts, but is given {given}",
            self.show(ty)
        );
        if self.strict && given > browser::MAX_CONSTRUCTOR_ARGUMENTS {
            let most = browser::MAX_CONSTRUCTOR_ARGUMENTS;
            return Err(exceeded(
                span,
                format!("browsers take no constructor of more than {most} elements"),
            ));
        }
        for (index, arg) in (0..).zip(&mut site.args) {
            if let Some(part) = self.module.types.part(ty.ir, index) {
                *arg = self.coerce(*arg, ty.with(part))?;
            }
        }
        self.compose(ty, &site.args, span)
    }

    pub fn bitcast(&mut self, template: &[Expr<'_>], site: &Site) -> Result<Operand> {
        let ([target], &[operand]) = (template, &site.args[..]) else {
            bail!(site.span, "`bitcast` is written `bitcast<T>(value)`");
        };
        let ty = self.ty(target)?;
        let operand = match operand.ty.shape().zip(operand.as_const()) {
            Some(((element, lanes), value)) if element.is_abstract => {
                let scalars = self.pool.scalars(&self.module.types, operand.ty.ir, value);
                let is_unsigned =
                    element == Element::INT && scalars.iter().all(|&it| it as i64 >= 0);
                let element = match ty.shape() {
                    _ if bytes(ty) == Some(Scalar::F16.size() * lanes) => Scalar::F16.into(),
                    Some((Scalar::U32, _)) if is_unsigned => Scalar::U32.into(),
                    _ => element.concrete(),
                };
                self.coerce_element(operand, element)?
            }
            _ => operand,
        };
        if bytes(ty).is_none() || bytes(ty) != bytes(operand.ty.ir) {
            let (to, from) = (self.show(ty), self.show(operand.ty));
            return Err(invalid(site.span, format!("there is no `bitcast<{to}>({from})`"))
                .help("both types must be numbers or vectors of them, of the same size"));
        }
        self.reinterpret(operand, ty, site.span)
    }

    pub fn reinterpret(&mut self, operand: Operand, ty: Type, span: Span) -> Result<Operand> {
        if operand.ty.ir == ty {
            Ok(operand)
        } else {
            self.apply(Op::Bitcast, &[operand], ty.into(), span)
        }
    }
}

/// The size of a number, or of a vector of them.
fn bytes(ty: Type) -> Option<u32> {
    ty.shape().filter(|it| it.0 != Scalar::Bool).map(|(scalar, lanes)| scalar.size() * lanes)
}
