//! Reads SPIR-V into Reglet's IR, keeping every byte layout.
//!
//! ```
//! // A compute shader that does nothing.
//! let words: [u32; 35] = [
//!     0x0723_0203, 0x0001_0000, 0, 5, 0,     // header
//!     0x0002_0011, 1,                        // OpCapability Shader
//!     0x0003_000e, 0, 1,                     // OpMemoryModel Logical GLSL450
//!     0x0005_000f, 5, 1, 0x6e69_616d, 0,     // OpEntryPoint GLCompute %1 "main"
//!     0x0006_0010, 1, 17, 64, 1, 1,          // OpExecutionMode %1 LocalSize 64 1 1
//!     0x0002_0013, 2, 0x0003_0021, 3, 2,     // %2 = OpTypeVoid, %3 = OpTypeFunction %2
//!     0x0005_0036, 2, 1, 0, 3,               // %1 = OpFunction %2 None %3
//!     0x0002_00f8, 4, 0x0001_00fd, 0x0001_0038, // OpLabel, OpReturn, OpFunctionEnd
//! ];
//! let module = read_spirv::read(words.map(u32::to_le_bytes).as_flattened())?;
//! assert!(module.to_string().contains("func @main() compute(64, 1, 1)"));
//! # Ok::<(), ir_core::Diagnostic>(())
//! ```

mod annotations;
mod binary;
mod constants;
mod declarations;
mod error;
mod evaluate;
mod flow;
mod freezing;
mod function;
mod globals;
mod kills;
mod layout;
mod lines;
mod tiles;
mod types;
mod usage;

use ir_core::{Capabilities, Diagnostic, Guard, Module, OverrideData, Span};

use crate::binary::Instruction;
use crate::freezing::Frozen;
pub use crate::lines::{SourceFile, source_files};

/// Translates a binary SPIR-V module for Vulkan, of version 1.0 to 1.6 and in either byte order.
///
/// The result is a valid module with the input's compute, vertex and fragment entry points and all
/// that they use.
///
/// # Errors
/// If the input is malformed, too large, or uses something that the IR cannot say. The message
/// names the cause and, where there is one, the instruction and its byte offset.
pub fn read(bytes: &[u8]) -> Result<Module, Diagnostic> {
    Reader::new(bytes).read()
}

/// As [`read`], but a specialization constant that a target cannot keep becomes a constant.
///
/// Such a one sizes an array where the target or the IR needs a known length, or shares its id with
/// one of another type or default. `choose` is shown the name, id and type of each, and gives its
/// bits, or `None` for its default. The host can no longer set it, which its user should be told.
///
/// # Errors
/// Those of [`read`] and of `choose`.
pub fn read_for(
    bytes: &[u8],
    can: &Capabilities,
    choose: impl FnMut(&OverrideData) -> Result<Option<u64>, Diagnostic>,
) -> Result<Module, Diagnostic> {
    Reader::new(bytes).read_for(can, choose)
}

/// [`read_for`] a target in which overrides size only workgroup variables and arrays of bindings.
///
/// # Errors
/// Those of [`read`] and of `choose`.
pub fn read_freezing(
    bytes: &[u8],
    choose: impl FnMut(&OverrideData) -> Result<Option<u64>, Diagnostic>,
) -> Result<Module, Diagnostic> {
    read_for(bytes, &Capabilities::WGSL, choose)
}

/// A module, and where its lines are. [`read`] and [`read_for`] are short for its methods.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    bytes: &'a [u8],
    lines: Option<&'a [Span]>,
}

impl<'a> Reader<'a> {
    /// Spans will point into the [`source_files`] that the module carries.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, lines: None }
    }

    /// For a module that was compiled from one text: the place of each line, from line 1 on.
    #[must_use]
    pub fn with_lines(self, lines: &'a [Span]) -> Self {
        Self { lines: Some(lines), ..self }
    }

    /// See [`read`].
    pub fn read(self) -> Result<Module, Diagnostic> {
        self.read_with(|_| Ok(Frozen::default()))
    }

    /// See [`read_for`].
    pub fn read_for(
        self,
        can: &Capabilities,
        choose: impl FnMut(&OverrideData) -> Result<Option<u64>, Diagnostic>,
    ) -> Result<Module, Diagnostic> {
        self.read_with(|instructions| Frozen::of(instructions, can, choose))
    }

    fn read_with(
        self,
        freeze: impl FnOnce(&[Instruction<'_>]) -> Result<Frozen, Diagnostic>,
    ) -> Result<Module, Diagnostic> {
        let words = binary::words(self.bytes)?;
        let mut instructions = binary::instructions(&words)?;
        let carried = lines::carried(&instructions);
        lines::apply(&mut instructions, |file, line| match self.lines {
            Some(lines) => lines.get((line as usize).wrapping_sub(1)).copied().unwrap_or_default(),
            None => carried(file, line),
        });
        translate(&words, &instructions, freeze(&instructions)?)
    }
}

fn translate(
    words: &[u32],
    instructions: &[Instruction<'_>],
    frozen: Frozen,
) -> Result<Module, Diagnostic> {
    kills::check(instructions)?;
    let mut module = Module::new();
    module.spirv_version = Some(binary::version(words));
    module.unguarded.extend(Guard::ALL);
    let decls = declarations::Declarations::read(&mut module, instructions, frozen)?;
    let usage = usage::Usage::of(&decls, &module.consts)?;
    let resources = globals::declare(&decls, &usage.total, &mut module)?;
    globals::mark_shared_bindings(&decls, &usage, &resources, &mut module);
    // Values merge and move in the passes, so what one operation asks for holds for all.
    module.precise = decls.marks.any(spirv::Decoration::NoContraction);
    module.unclamped_depth = decls.marks.is_builtin_declared(spirv::BuiltIn::FragDepth);
    function::translate_all(
        function::Context { decls: &decls, usage: &usage, resources: &resources },
        &mut module,
    )?;
    // The rules that span several instructions are the same in both forms, so one check does.
    ir_validate::validate(&module).map_err(|fault| error::invalid(fault.message).at(fault.span))?;
    Ok(module)
}
