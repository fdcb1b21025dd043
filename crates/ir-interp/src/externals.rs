//! The callbacks that stand for a module's external functions.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use ir_core::{ExternalEffects, Name, Scalar};
use rustc_hash::FxHasher;

use crate::{ExternalCall, Fault};

pub(crate) type Callback =
    Box<dyn FnMut(&mut ExternalCall<'_, '_>) -> Result<(), Fault> + Send + Sync>;

/// Callbacks by the names of external functions. See [`Machine::set_externals`].
///
/// ```
/// use ir_interp::{Argument, Externals, Machine, Options};
///
/// let module = ir_text::parse(
///     "extern @gcd(u32, u32) -> u32 pure
///      func @f(%x: u32) -> u32 {
///        %y: u32 = call @gcd(%x, 12u)
///        return %y
///      }",
/// )?;
/// let externals = Externals::new().with("gcd", |call| {
///     let (mut a, mut b): (u32, u32) = (call.arg(0)?, call.arg(1)?);
///     while b != 0 {
///         (a, b) = (b, a % b);
///     }
///     call.set_result(a)
/// });
/// let mut machine = Machine::new(&module, Options::default());
/// machine.set_externals(&externals);
/// let f = module.find_func("f").unwrap();
/// assert_eq!(machine.call(f, &[Argument::Value(vec![18])])?, [Some(6)]);
/// # Ok::<(), ir_core::Diagnostic>(())
/// ```
///
/// [`Machine::set_externals`]: crate::Machine::set_externals
#[derive(Clone, Default)]
pub struct Externals {
    makers: BTreeMap<Name, Arc<dyn Fn() -> Callback + Send + Sync>>,
    has_stand_ins: bool,
}

impl Externals {
    /// No callbacks yet. A call of a function that has none is a fault.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the callback of one function. Each machine gets a clone, so state that the callback
    /// owns starts afresh for each, as two runs that are to be compared need.
    #[must_use]
    pub fn with<F>(mut self, name: &str, callback: F) -> Self
    where
        F: FnMut(&mut ExternalCall<'_, '_>) -> Result<(), Fault> + Clone + Send + Sync + 'static,
    {
        self.makers.insert(name.into(), Arc::new(move || Box::new(callback.clone())));
        self
    }

    /// Lets a made-up function stand in for each that has no callback. It does all that its
    /// declaration allows, with results that are a hash of what it may depend on. So runs with it
    /// mean nothing by themselves, but differ if a pass has broken a call.
    #[must_use]
    pub fn with_stand_ins(self) -> Self {
        Self { has_stand_ins: true, ..self }
    }

    pub(crate) fn instantiate(&self, name: &str) -> Option<Callback> {
        let made_up = || self.has_stand_ins.then(|| Box::new(stand_in) as Callback);
        self.makers.get(name).map(|make| make()).or_else(made_up)
    }
}

impl fmt::Debug for Externals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Externals")
            .field("callbacks", &self.makers.keys())
            .field("has_stand_ins", &self.has_stand_ins)
            .finish()
    }
}

/// One call of an external function that is declared as `writes`, as the outside world sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExternalEvent {
    /// The function.
    pub name: Name,
    /// The bits of each scalar argument, and then of each element that it read, in its own order.
    /// All NaNs of a type are recorded as one.
    pub inputs: Vec<u64>,
}

/// How many elements behind each pointer a stand-in touches.
const TOUCHED_ELEMENTS: usize = 64;

fn stand_in(call: &mut ExternalCall<'_, '_>) -> Result<(), Fault> {
    let (declared, mut hash) = (call.declaration(), FxHasher::default());
    declared.name.hash(&mut hash);
    if declared.effects != ExternalEffects::Pure {
        call.earlier_events().hash(&mut hash);
    }
    let mut written = Vec::new();
    for (index, param) in declared.params.iter().enumerate() {
        let scalar = call.scalar_type(index)?;
        if param.as_scalar().is_some() {
            canonical(scalar, call.arg_bits(index)?).hash(&mut hash);
            continue;
        }
        let elements = 0..call.element_count(index)?.min(TOUCHED_ELEMENTS);
        for element in elements.clone().filter(|_| call.may_read(index)).collect::<Vec<_>>() {
            canonical(scalar, call.load_bits(index, element)?).hash(&mut hash);
        }
        written.extend(elements.filter(|_| call.may_write(index)).map(|at| (index, at, scalar)));
    }
    // Small numbers keep indices in bounds and arithmetic finite, so that the run goes on.
    let mut draw = |scalar: Scalar| {
        hash.write_u8(1);
        match hash.finish() % 61 {
            number if scalar.is_float() => scalar.float_bits(number as f64 / 8.0),
            number => number & scalar.mask(),
        }
    };
    for (index, element, scalar) in written {
        call.store_bits(index, element, draw(scalar))?;
    }
    let result = declared.result.and_then(|ty| ty.as_scalar());
    result.map_or(Ok(()), |scalar| call.set_result_bits(draw(scalar)))
}

/// Another NaN would be as right, so nothing that is compared may tell them apart.
pub(crate) fn canonical(scalar: Scalar, bits: u64) -> u64 {
    let is_nan = scalar.is_float() && scalar.float_value(bits).is_nan();
    if is_nan { scalar.float_bits(f64::NAN) } else { bits }
}

/// A Rust type that is a scalar of the IR. For `f16`, use the methods that take bits.
pub trait Number: Copy {
    /// The scalar.
    const SCALAR: Scalar;

    /// The number with these low bits.
    fn from_bits(bits: u64) -> Self;

    /// Its bits, zero-extended.
    fn into_bits(self) -> u64;
}

macro_rules! numbers {
    ($($rust:ty: $scalar:ident, $from:expr, $into:expr;)*) => {$(
        impl Number for $rust {
            const SCALAR: Scalar = Scalar::$scalar;

            fn from_bits(bits: u64) -> Self {
                $from(bits)
            }

            fn into_bits(self) -> u64 {
                $into(self)
            }
        }
    )*};
}

numbers! {
    bool: Bool, |bits| bits != 0, u64::from;
    i8: I8, |bits| bits as i8, |number: i8| number.cast_unsigned().into();
    i16: I16, |bits| bits as i16, |number: i16| number.cast_unsigned().into();
    i32: I32, |bits| bits as i32, |number: i32| number.cast_unsigned().into();
    i64: I64, u64::cast_signed, i64::cast_unsigned;
    u8: U8, |bits| bits as u8, u64::from;
    u16: U16, |bits| bits as u16, u64::from;
    u32: U32, |bits| bits as u32, u64::from;
    u64: U64, u64::from, u64::from;
    f32: F32, |bits| f32::from_bits(bits as u32), |number: f32| number.to_bits().into();
    f64: F64, f64::from_bits, f64::to_bits;
}
