//! The sections of a module, ids, and instructions as words.

use std::fmt::Display;

use ir_core::{Const, Diagnostic, Func, Global, Module, Override, SecondaryMap, Span, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::{AddressingModel, Capability, Decoration, GlslStd450Op, MemoryModel, Op};

use crate::Options;
use crate::division::Divisions;
use crate::helpers::Helper;
use crate::limits::{Limit, instructions};
use crate::narrow::Narrow;
use crate::overrides::Overridden;
use crate::types::TypeIds;
use crate::workgroups::Sizing;

/// A SPIR-V id. Zero is none.
pub(crate) type Id = u32;
pub(crate) type Words = SmallVec<[u32; 8]>;

const GLSL_STD_450: Id = 1;
/// The one instruction of its set.
const DEBUG_PRINTF: u32 = 1;

/// The minor version of a module's SPIR-V.
pub(crate) fn minor_version(module: &Module) -> u8 {
    module.spirv_version.map_or(3, |(_, minor)| minor)
}

/// An id with the IR's type for it.
#[derive(Clone, Copy)]
pub(crate) struct Typed {
    pub id: Id,
    pub ty: Type,
}

/// The parts of a module, in their order.
#[derive(Clone, Copy)]
pub(crate) enum Section {
    Capabilities,
    Extensions,
    Preamble,
    EntryPoints,
    Modes,
    Strings,
    Names,
    Decorations,
    Declarations,
    Functions,
    /// The variables and the blocks of the function being written.
    Variables,
    Code,
}

pub(crate) struct Writer<'m> {
    pub module: &'m Module,
    pub options: &'m Options,
    pub types: TypeIds,
    pub minor_version: u8,
    pub narrow: Narrow,
    pub sizing: Sizing,
    /// The constant that gives the size of every workgroup, once it is declared.
    pub shared_size: Option<Id>,
    /// Whether `GLSL.std.450` is imported.
    has_standard_set: bool,
    /// The instruction set of `debug_printf`, once it is imported.
    printf_set: Option<Id>,
    pub consts: SecondaryMap<Const, Id>,
    pub overrides: SecondaryMap<Override, Overridden>,
    pub globals: SecondaryMap<Global, Id>,
    funcs: SecondaryMap<Func, Id>,
    /// The globals that each function which has been written reaches.
    pub reached: SecondaryMap<Func, Vec<Global>>,
    pub helpers: Vec<(Helper, Id)>,
    /// Counted at the first signed one.
    pub divisions: Option<Divisions>,
    pub passes_divergent_handles: bool,
    /// Whether operations become specialization constants, not code.
    pub specializing: bool,
    /// The merge blocks of the constructs around the open block.
    pub open_merges: Vec<Id>,
    /// The place that a fault is reported at.
    pub span: Span,
    sections: [Vec<u32>; Section::Code as usize + 1],
    /// The types and constants that may be declared only once.
    declared: FxHashMap<Words, Id>,
    /// For each id, whether it is a type or a constant.
    is_declared: Vec<bool>,
    extensions: Vec<&'static str>,
    /// The first fault. Writing goes on, so that no step need give a `Result`.
    fault: Option<Diagnostic>,
}

impl<'m> Writer<'m> {
    pub fn new(module: &'m Module, options: &'m Options) -> Self {
        let mut writer = Self {
            module,
            options,
            types: TypeIds::new(module),
            minor_version: minor_version(module),
            narrow: Narrow::of(module),
            sizing: Sizing::of(module),
            shared_size: None,
            has_standard_set: false,
            printf_set: None,
            consts: SecondaryMap::new(),
            overrides: SecondaryMap::new(),
            globals: SecondaryMap::new(),
            funcs: SecondaryMap::new(),
            reached: SecondaryMap::new(),
            helpers: Vec::new(),
            divisions: None,
            passes_divergent_handles: crate::descriptors::passes_divergent_handles(module),
            specializing: false,
            open_merges: Vec::new(),
            span: Span::NONE,
            sections: Default::default(),
            declared: FxHashMap::default(),
            is_declared: vec![false; GLSL_STD_450 as usize + 1],
            extensions: Vec::new(),
            fault: None,
        };
        writer.require(Capability::Shader);
        writer
    }

    pub fn finish(mut self) -> Result<Vec<u32>, Diagnostic> {
        self.check_limit(Limit::IDS, self.is_declared.len());
        let variables = instructions(self.section(Section::Declarations), Op::Variable);
        self.check_limit(Limit::GLOBAL_VARIABLES, variables);
        let addressing = match self.has_capability(Capability::PhysicalStorageBufferAddresses) {
            true => AddressingModel::PhysicalStorageBuffer64,
            false => AddressingModel::Logical,
        };
        self.put(
            Section::Preamble,
            Op::MemoryModel,
            &[&[addressing as u32, MemoryModel::GLSL450 as u32]],
        );
        let version = u32::from_be_bytes([0, 1, self.minor_version, 0]);
        let header = [spirv::MAGIC_NUMBER, version, 0, self.is_declared.len() as u32, 0];
        let sections = self.sections.iter().map(Vec::as_slice);
        self.fault.map_or_else(
            || Ok([&header[..]].into_iter().chain(sections).collect::<Vec<_>>().concat()),
            Err,
        )
    }

    /// Refuses the module, and gives an id to carry on with.
    pub fn refuse(&mut self, what: impl Display) -> Id {
        let fault =
            || Diagnostic::error("unsupported", format!("SPIR-V for Vulkan cannot have {what}"));
        self.fault.get_or_insert_with(|| fault().at(self.span));
        GLSL_STD_450
    }

    /// Fails the module for a broken invariant, and gives an id to carry on with.
    #[track_caller]
    pub fn internal_error(&mut self, expected: &str) -> Id {
        let fault = Diagnostic::internal(expected).at(self.span);
        self.fault.get_or_insert(fault);
        GLSL_STD_450
    }

    /// The type of a part of a composite. If it has none, the module fails.
    #[track_caller]
    pub fn part(&mut self, whole: Type, index: u32) -> Type {
        let part = self.module.types.part(whole, index);
        if part.is_none() {
            self.internal_error("a part");
        }
        part.unwrap_or(whole)
    }

    pub fn fresh(&mut self) -> Id {
        self.is_declared.push(false);
        self.is_declared.len() as Id - 1
    }

    pub fn func_id(&mut self, func: Func) -> Id {
        if self.funcs[func] == 0 {
            self.funcs[func] = self.fresh();
        }
        self.funcs[func]
    }

    pub fn section(&mut self, section: Section) -> &mut Vec<u32> {
        &mut self.sections[section as usize]
    }

    /// Adds an instruction whose operands come in several pieces.
    pub fn put(&mut self, section: Section, op: Op, pieces: &[&[u32]]) {
        let length = 1 + pieces.iter().map(|piece| piece.len()).sum::<usize>();
        if length > usize::from(u16::MAX) {
            self.refuse(format_args!("an `Op{op:?}` of {length} words: the limit is 65535"));
        }
        self.check_instruction(op, pieces);
        let words = self.section(section);
        words.reserve(length);
        words.push((length as u32) << 16 | op as u32);
        pieces.iter().copied().flatten().for_each(|&word| words.push(word));
    }

    /// Adds an instruction with no result to the current block.
    pub fn code(&mut self, op: Op, operands: &[u32]) {
        self.put(Section::Code, op, &[operands]);
    }

    /// Adds an instruction with a result of a SPIR-V type.
    pub fn op_of(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        if self.specializing {
            return self.specialized(op, ty, operands);
        }
        let id = self.fresh();
        self.put(Section::Code, op, &[&[ty, id], operands]);
        if self.module.precise && is_float_arithmetic(op) {
            self.decorate(id, Decoration::NoContraction, &[]);
        }
        id
    }

    /// The one specialization constant that is this operation on these operands.
    fn specialized(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.declare(Op::SpecConstantOp, Some(ty), &[&[op as u32], operands].concat());
        self.is_declared[id as usize] = false;
        id
    }

    /// The id that the next result gets.
    pub fn next_id(&self) -> Id {
        self.is_declared.len() as Id
    }

    pub fn debug_printf(&mut self, format: &str, args: &[Id]) {
        let set = self.printf_set.unwrap_or_else(|| {
            let set = self.fresh();
            self.use_extension("SPV_KHR_non_semantic_info");
            self.put(
                Section::Preamble,
                Op::ExtInstImport,
                &[&[set], &text("NonSemantic.DebugPrintf")],
            );
            set
        });
        self.printf_set = Some(set);
        let (string, void, id) = (self.fresh(), self.void(), self.fresh());
        self.put(Section::Strings, Op::String, &[&[string], &text(format)]);
        self.put(Section::Code, Op::ExtInst, &[&[void, id, set, DEBUG_PRINTF, string], args]);
    }

    pub fn op(&mut self, op: Op, ty: Type, operands: &[u32]) -> Id {
        let ty = self.ty(ty);
        self.op_of(op, ty, operands)
    }

    pub fn extended(&mut self, op: GlslStd450Op, ty: Type, operands: &[u32]) -> Id {
        let ty = self.ty(ty);
        self.extended_of(op, ty, operands)
    }

    pub fn extended_of(&mut self, op: GlslStd450Op, ty: Id, operands: &[u32]) -> Id {
        if !std::mem::replace(&mut self.has_standard_set, true) {
            let name = text("GLSL.std.450");
            self.put(Section::Preamble, Op::ExtInstImport, &[&[GLSL_STD_450], &name]);
        }
        let id = self.fresh();
        self.put(Section::Code, Op::ExtInst, &[&[ty, id, GLSL_STD_450, op as u32], operands]);
        if self.module.precise && op == GlslStd450Op::Fma {
            self.decorate(id, Decoration::NoContraction, &[]);
        }
        id
    }

    /// The one declaration with these operands. A constant has a type, and a type has none.
    pub fn declare(&mut self, op: Op, ty: Option<Id>, operands: &[u32]) -> Id {
        let mut key = Words::from_slice(&[op as u32, ty.unwrap_or(0)]);
        key.extend_from_slice(operands);
        if let Some(&id) = self.declared.get(&key) {
            return id;
        }
        let id = self.fresh();
        self.is_declared[id as usize] = true;
        self.put(Section::Declarations, op, &[ty.as_slice(), &[id], operands]);
        self.declared.insert(key, id);
        id
    }

    pub fn is_constant(&self, id: Id) -> bool {
        self.is_declared[id as usize]
    }

    /// Adds a function from the variables and blocks that have been written. `entry` is its first label.
    pub fn end_function(&mut self, id: Id, result: Id, params: &[(Id, Id)], entry: Id) {
        let signature: Words =
            [result].into_iter().chain(params.iter().map(|&(ty, _)| ty)).collect();
        let signature = self.declare(Op::TypeFunction, None, &signature);
        self.put(Section::Functions, Op::Function, &[&[result, id, 0, signature]]);
        for &(ty, param) in params {
            self.put(Section::Functions, Op::FunctionParameter, &[&[ty, param]]);
        }
        self.put(Section::Functions, Op::Label, &[&[entry]]);
        let variables = instructions(self.section(Section::Variables), Op::Variable);
        self.check_limit(Limit::LOCAL_VARIABLES, variables);
        let [.., functions, variables, code] = &mut self.sections;
        functions.append(variables);
        functions.append(code);
        self.put(Section::Functions, Op::FunctionEnd, &[]);
    }

    fn has_capability(&self, capability: Capability) -> bool {
        self.sections[Section::Capabilities as usize]
            .chunks(2)
            .any(|known| known[1] == capability as u32)
    }

    /// Declares a capability, with the extension that this version needs for it.
    pub fn require(&mut self, capability: Capability) {
        use Capability::*;
        if self.has_capability(capability) {
            return;
        }
        self.put(Section::Capabilities, Op::Capability, &[&[capability as u32]]);
        self.use_extension(match capability {
            GroupNonUniform if self.minor_version < 3 => {
                self.refuse("subgroups before version 1.3");
                return;
            }
            MultiView => "SPV_KHR_multiview",
            DrawParameters => "SPV_KHR_shader_draw_parameters",
            StorageBuffer16BitAccess
            | UniformAndStorageBuffer16BitAccess
            | StoragePushConstant16
            | StorageInputOutput16 => "SPV_KHR_16bit_storage",
            StorageBuffer8BitAccess | UniformAndStorageBuffer8BitAccess | StoragePushConstant8 => {
                "SPV_KHR_8bit_storage"
            }
            PhysicalStorageBufferAddresses => "SPV_KHR_physical_storage_buffer",
            FragmentShadingRateKHR => "SPV_KHR_fragment_shading_rate",
            _ => return,
        });
    }

    pub fn require_with(&mut self, capability: Capability, extension: &'static str) {
        self.require(capability);
        self.use_extension(extension);
    }

    /// Declares an extension, unless it is part of this version.
    pub fn use_extension(&mut self, extension: &'static str) {
        let core_from = match extension {
            "SPV_KHR_multiview"
            | "SPV_KHR_shader_draw_parameters"
            | "SPV_KHR_16bit_storage"
            | "SPV_KHR_storage_buffer_storage_class" => 3,
            "SPV_KHR_8bit_storage"
            | "SPV_KHR_physical_storage_buffer"
            | "SPV_EXT_descriptor_indexing" => 5,
            "SPV_KHR_integer_dot_product" | "SPV_KHR_non_semantic_info" => 6,
            _ => u8::MAX,
        };
        if self.minor_version < core_from && !self.extensions.contains(&extension) {
            self.extensions.push(extension);
            self.put(Section::Extensions, Op::Extension, &[&text(extension)]);
        }
    }

    pub fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[u32]) {
        self.put(Section::Decorations, Op::Decorate, &[&[id, decoration as u32], operands]);
    }

    /// Names an id, or with a second word a struct's member.
    pub fn name(&mut self, target: &[u32], name: Option<&ir_core::Name>) {
        // A name is for debuggers, and can do without its end.
        if let Some(name) = name.filter(|_| self.options.debug_names) {
            let name = &name[..name.floor_char_boundary(Limit::STRING_BYTES.most)];
            let op = if target.len() == 1 { Op::Name } else { Op::MemberName };
            self.put(Section::Names, op, &[target, &text(name)]);
        }
    }
}

fn is_float_arithmetic(op: Op) -> bool {
    use Op::*;
    matches!(op, FNegate | FAdd | FSub | FMul | FDiv | FRem | Dot | OuterProduct)
        || matches!(op, VectorTimesScalar | VectorTimesMatrix)
        || matches!(op, MatrixTimesScalar | MatrixTimesVector | MatrixTimesMatrix)
}

/// A string as words. It ends at a zero byte, so one within it is left out.
pub(crate) fn text(text: &str) -> Vec<u32> {
    let bytes: Vec<u8> = text.bytes().filter(|&byte| byte != 0).chain([0]).collect();
    let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
    bytes.chunks(4).map(word).collect()
}
