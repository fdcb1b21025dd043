//! Holds the bias of a sample to WGSL's range. Other languages leave the range to the device.
//!
//! ```before
//! clamps_bias
//! %texel: vec4<f32> = texture_sample.bias @image, @sampler, %at, %bias
//! ```
//! ```after
//! %0: f32 = clamp %bias, -16.0f, 15.99f
//! %texel: vec4<f32> = texture_sample.bias @image, @sampler, %at, %0
//! ```

use ir_builder::Builder;
use ir_core::{Changed, Diagnostic, Level, Module, Op, Pass, PassContext, Scalar, Type};

use crate::support::find;

const BIAS_RANGE: [f64; 2] = [-16.0, 15.99];

/// Leaves no module that `clamps_bias`.
#[derive(Clone, Copy, Debug, Default)]
pub struct ClampBias;

impl Pass for ClampBias {
    fn name(&self) -> &'static str {
        "clamp-bias"
    }

    fn summary(&self) -> &'static str {
        "WGSL's limit on the bias of a sample is written out as a clamp"
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        if !std::mem::take(&mut module.clamps_bias) {
            return Ok(Changed::No);
        }
        let is_biased = |op| matches!(op, Op::TextureSample(kind) if kind.level == Level::Bias);
        for (func, inst) in find(module, is_biased) {
            let b = &mut Builder::before(module, func, inst);
            let has_offset =
                matches!(b.function().op(inst), Op::TextureSample(kind) if kind.offset);
            let at = b.function().args(inst).len() - 1 - usize::from(has_offset);
            let bias = b.convert(b.function().args(inst)[at], Type::F32)?;
            let [low, high] = BIAS_RANGE.map(|end| b.float(Scalar::F32, end));
            b.function_mut().args_mut(inst)[at] = b.op(Op::Clamp, &[bias, low, high])?;
        }
        Ok(Changed::Yes)
    }
}
