//! The kernel, built for a CPU and for a GPU. It replaces each sample `x` by the sum of
//! `gain * gain * tanh(k * x)` for `k` from 1 to 3.

use ir_builder::Builder;
use ir_core::{
    Access, ArrayLen, Builtin, Diagnostic, EntryPoint, External, ExternalData, ExternalEffects,
    ForMode, GlobalData, Io, LayoutRules, Module, Op, Scalar, Space, Type, Value,
};

/// The external function, by its name in libm.
pub const TANH: &str = "tanhf";

/// A kernel that takes the number of samples, a pointer to them, and the gain.
pub fn for_cpu() -> Result<Module, Diagnostic> {
    let (mut module, tanh, array) = declarations()?;
    let pointer = module.types.pointer(array, Space::Storage, Access::ReadWrite);

    let mut b = Builder::new_kernel(&mut module, "saturate");
    let count = b.param("count", Type::U32);
    let samples = b.param("samples", pointer);
    let gain = b.param("gain", Type::F32);
    let zero = b.u32(0);
    b.for_range(ForMode::default(), [zero, count], &[], |b, index, _| {
        saturate(b, tanh, samples, index, gain)?;
        Ok(vec![])
    })?;
    b.emit(Op::Return, &[])?;
    Ok(module)
}

/// A compute shader with one invocation for each sample.
pub fn for_gpu() -> Result<Module, Diagnostic> {
    let (mut module, tanh, array) = declarations()?;
    let samples = GlobalData::new("samples", Space::Storage, array).bound(0, 0);
    let gain = GlobalData::new("gain", Space::Uniform, Type::F32).bound(0, 1);
    let [samples, gain] = [samples, gain].map(|data| module.globals.push(data));

    let mut b = Builder::new_function(&mut module, "saturate", None);
    b.function_mut().entry = Some(EntryPoint::compute([64, 1, 1]));
    let id = b.param("id", Type::vector(Scalar::U32, 3));
    b.function_mut().param_mut(id).io = Some(Io::Builtin(Builtin::GlobalInvocationId));
    let (samples, gain) = (b.global(samples), b.global(gain));
    let (index, count) = (b.part(id, 0)?, b.op(Op::ArrayLength, &[samples])?);
    let is_inside = b.op(Op::Lt, &[index, count])?;
    b.if_then(is_inside, |b| {
        let gain = b.load(gain)?;
        saturate(b, tanh, samples, index, gain)
    })?;
    b.emit(Op::Return, &[])?;

    // A GPU has no linker, so there the external function gets a body.
    let mut b = Builder::new_function(&mut module, "tanh_on_gpu", Some(Type::F32));
    let x = b.param("x", Type::F32);
    let y = b.op(Op::Tanh, &[x])?;
    b.emit(Op::Return, &[y])?;
    let body = b.func();
    module.define_external(tanh, body)?;
    Ok(module)
}

/// A module with the external function, and the type of the samples.
fn declarations() -> Result<(Module, External, Type), Diagnostic> {
    let mut module = Module::new();
    let tanh = ExternalData::new(TANH, &[Type::F32], Some(Type::F32), ExternalEffects::Pure);
    let tanh = module.externals.push(tanh);
    let array = LayoutRules::Std430.array(&mut module.types, Type::F32, ArrayLen::Runtime)?;
    Ok((module, tanh, array))
}

/// The work on one sample. It is written naively, to leave the passes something to do.
fn saturate(
    b: &mut Builder<'_>,
    tanh: External,
    samples: Value,
    index: Value,
    gain: Value,
) -> Result<(), Diagnostic> {
    let place = b.access(samples, &[index])?;
    let x = b.load(place)?;
    let (range, zero) = ([b.u32(1), b.u32(4)], b.zero(Type::F32));
    let sum = b.for_range(ForMode::default(), range, &[zero], |b, k, sum| {
        let power = b.op(Op::Mul, &[gain, gain])?;
        let k = b.convert(k, Type::F32)?;
        let driven = b.op(Op::Mul, &[k, x])?;
        let clipped = b.call_external(tanh, &[driven])?.expect("it is declared with a result");
        let term = b.op(Op::Mul, &[power, clipped])?;
        Ok(vec![b.op(Op::Add, &[sum[0], term])?])
    })?;
    b.store(place, sum[0])
}
