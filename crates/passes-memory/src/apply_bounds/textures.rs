//! Bounds of texel loads. A GPU drops a texel store that is out of bounds by itself.

use ir_core::{Diagnostic, Op, TextureClass, TypeData, Value};

use super::Guard;

impl Guard<'_> {
    /// Clamps the level or sample first, since the size depends on the level.
    pub(super) fn clamp_texel(&mut self, args: &mut [Value]) -> Result<(), Diagnostic> {
        let TypeData::Texture(texture) = self.b.module.types[self.b.ty(args[0])] else {
            return Ok(());
        };
        let mut size_args = vec![args[0]];
        let last = 2 + usize::from(texture.arrayed);
        if last < args.len() && texture.class != TextureClass::External {
            let count = if texture.multisampled { Op::TextureSamples } else { Op::TextureLevels };
            // Every texture has a first level and a first sample.
            if self.b.function().as_int(&self.b.module.consts, args[last]) != Some(0) {
                self.clamp_operand(args, last, count, &size_args)?;
            }
            size_args.extend((!texture.multisampled).then_some(args[last]));
        }
        if texture.arrayed {
            self.clamp_operand(args, 2, Op::TextureLayers, &size_args[..1])?;
        }
        self.clamp_operand(args, 1, Op::TextureSize, &size_args)
    }

    fn clamp_operand(
        &mut self,
        args: &mut [Value],
        at: usize,
        query: Op,
        query_args: &[Value],
    ) -> Result<(), Diagnostic> {
        let len = self.b.op(query, query_args)?;
        args[at] = self.clamp(args[at], len)?;
        Ok(())
    }
}
