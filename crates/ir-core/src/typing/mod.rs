//! The typing rules. The builder uses them to work out result types, and the validator to check.

pub(crate) mod arithmetic;
pub(crate) mod memory;
pub(crate) mod shader;
pub(crate) mod stencil;

use smallvec::SmallVec;

use crate::{Diagnostic, Function, Module, Op, PointerType, Scalar, Type, Types, Value};

/// The type of a result. A pointer type may not be in the table yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inferred {
    /// A type that is in the table.
    Type(Type),
    /// A pointer.
    Pointer(PointerType),
}

impl Inferred {
    /// The handle of this type.
    #[inline]
    pub fn intern(self, types: &mut Types) -> Type {
        match self {
            Self::Type(ty) => ty,
            Self::Pointer(to) => types.pointer(to.pointee, to.space, to.access),
        }
    }

    /// Whether this is the given type.
    #[inline]
    pub fn is(self, types: &Types, ty: Type) -> bool {
        match self {
            Self::Type(own) => own == ty,
            Self::Pointer(own) => types.as_pointer(ty) == Some(own),
        }
    }
}

/// The types of an instruction's results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Results([Option<Inferred>; 2]);

impl Results {
    /// Each type in turn.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Inferred> {
        self.0.into_iter().flatten()
    }
}

/// The result types of `op` on `args`, or why it cannot take them. `declared` is the first
/// result's type, for operations that [need it](Op::needs_result_type).
///
/// Terminators and owners of regions give no results here: their rules span several instructions.
pub fn infer(
    module: &Module,
    function: &Function,
    op: Op,
    args: &[Value],
    declared: Option<Type>,
) -> Result<Results, Diagnostic> {
    let arg_types: SmallVec<[Type; 8]> = args.iter().map(|&arg| function.ty(arg)).collect();
    let site = Site {
        module,
        types: &module.types,
        function,
        op,
        values: args,
        args: &arg_types,
        declared,
    };
    let typed = match op.rule() {
        Rule::Same(count, class) => site.same(count, class).and_then(|_| one(arg_types[0])),
        Rule::Test(count, class) => {
            site.same(count, class).and_then(|(_, lanes)| one(Type::vector(Scalar::Bool, lanes)))
        }
        Rule::Lanewise(rule) | Rule::Custom(rule) | Rule::Declared(rule) => rule(&site),
        Rule::Structured | Rule::Terminator => none(),
    };
    typed.map_err(|wanted| site.mismatch(wanted))
}

/// What an operation wanted, to follow "takes".
pub(crate) type Wanted = &'static str;
pub(crate) type Typed = Result<Results, Wanted>;

/// A family of scalar types.
#[derive(Clone, Copy)]
pub(crate) struct Class {
    holds: fn(Scalar) -> bool,
    wanted: Wanted,
}

macro_rules! classes {
    ($($name:ident $what:literal $holds:expr;)*) => {$(
        pub(crate) const $name: &Class = &Class {
            holds: $holds,
            wanted: concat!("scalars or vectors of one ", $what, "type"),
        };
    )*};
}

classes! {
    SCALAR "" |_| true;
    NUMBER "number " |scalar| scalar != Scalar::Bool;
    SIGNED "signed or float " |scalar| scalar.is_signed() || scalar.is_float();
    BITS "integer or bool " |scalar| !scalar.is_float();
    INT "integer " Scalar::is_int;
    FLOAT "float " Scalar::is_float;
}

#[derive(Clone, Copy)]
pub(crate) enum Rule {
    /// This many operands and a result, all of one scalar or vector type.
    Same(usize, &'static Class),
    /// This many operands of one scalar or vector type, and a `bool` per lane.
    Test(usize, &'static Class),
    /// A rule of its own, for an operation that works lane by lane.
    Lanewise(fn(&Site<'_>) -> Typed),
    Custom(fn(&Site<'_>) -> Typed),
    /// A rule of its own that checks a result type which it is given.
    Declared(fn(&Site<'_>) -> Typed),
    Structured,
    Terminator,
}

/// One use of an operation.
pub(crate) struct Site<'a> {
    module: &'a Module,
    types: &'a Types,
    function: &'a Function,
    op: Op,
    values: &'a [Value],
    args: &'a [Type],
    declared: Option<Type>,
}

impl Site<'_> {
    fn exactly<const N: usize>(&self) -> Result<[Type; N], Wanted> {
        self.args.try_into().map_err(|_| count_wanted(N))
    }

    fn same(&self, count: usize, class: &Class) -> Result<(Scalar, u32), Wanted> {
        require(self.args.len() == count, count_wanted(count))?;
        require(self.args.iter().all(|&ty| ty == self.args[0]), class.wanted)?;
        shape(self.args[0], class)
    }

    fn declared(&self) -> Result<Type, Wanted> {
        self.declared.ok_or("a result type")
    }

    #[cold]
    fn mismatch(&self, wanted: Wanted) -> Diagnostic {
        let shown = self.args.iter().take(8).map(|&ty| self.types.display(ty).to_string());
        let given = shown.collect::<Vec<_>>().join(", ");
        let mut message = format!("`{}` takes {wanted}, but is given ({given})", self.op);
        if let Some(ty) = self.declared.filter(|_| self.op.needs_result_type()) {
            message += &format!(" to make {}", self.types.display(ty));
        }
        Diagnostic::error("operand-types", message)
    }
}

fn count_wanted(count: usize) -> Wanted {
    match count {
        0 => "no operands",
        1 => "one operand",
        2 => "two operands",
        3 => "three operands",
        4 => "four operands",
        5 => "five operands",
        _ => "another number of operands",
    }
}

fn require(holds: bool, wanted: Wanted) -> Result<(), Wanted> {
    if holds { Ok(()) } else { Err(wanted) }
}

fn shape(ty: Type, class: &Class) -> Result<(Scalar, u32), Wanted> {
    ty.shape().filter(|&(scalar, _)| (class.holds)(scalar)).ok_or(class.wanted)
}

/// Whether this is a scalar or vector of the class with so many lanes.
fn has_lanes(ty: Type, class: &Class, lanes: u32) -> bool {
    shape(ty, class).is_ok_and(|shape| shape.1 == lanes)
}

fn none() -> Typed {
    Ok(Results::default())
}

fn one(ty: Type) -> Typed {
    Ok(Results([Some(Inferred::Type(ty)), None]))
}

fn two(first: Type, second: Type) -> Typed {
    Ok(Results([first, second].map(|ty| Some(Inferred::Type(ty)))))
}
