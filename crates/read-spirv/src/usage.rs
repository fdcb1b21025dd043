//! How each variable is used. SPIR-V leaves to the instructions what the IR says in types: which
//! integers are atomic, which images hold depth, and which samplers compare.

use std::collections::BTreeSet;

use ir_core::Consts;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spirv::{Decoration, ImageOperands, MemoryAccess, Op, StorageClass};

use crate::binary::{Id, Instruction};
use crate::declarations::{Declarations, Declared};
use crate::error::{Result, invalid, too_large};
use crate::types::Kind;

/// Stands for the invocation's number and its subgroup's size, as if they were an input variable.
pub(crate) const SUBGROUP_PLACE: Id = 0;

/// Calls can double the number of uses at each level.
const MAX_USES: usize = 1 << 16;

/// The flags of a memory access that are followed by an operand.
const HAS_OPERAND: MemoryAccess = MemoryAccess::ALIGNED
    .union(MemoryAccess::MAKE_POINTER_AVAILABLE)
    .union(MemoryAccess::MAKE_POINTER_VISIBLE);

/// The struct members on the way into a variable. Other indices are left out.
pub(crate) type Path = SmallVec<[u32; 4]>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Use {
    /// A load or store of an output variable.
    Output,
    /// A load from a buffer or image.
    Read,
    /// An index into an array of descriptors that may differ between invocations.
    NonUniform,
    Atomic,
    Coherent,
    Volatile,
    /// A sample with a reference depth.
    Compare,
    /// Any other sample.
    Sample,
    /// A sample or fetch of four channels, where a depth texture has one.
    ReadChannels,
    /// A sample that only a colour texture has in every target.
    SampleAsColour,
}

/// What a function and its callees do.
#[derive(Default)]
pub(crate) struct Summary {
    /// The module-level variables that they name.
    pub variables: BTreeSet<Id>,
    /// The uses of those, and of the function's parameters.
    uses: BTreeSet<(Id, Use, Path)>,
}

impl Summary {
    /// The parts of a variable that are used in this way.
    pub fn paths(&self, variable: Id, how: Use) -> impl Iterator<Item = &[u32]> {
        let from = self.uses.range((variable, how, Path::new())..);
        from.take_while(move |found| (found.0, found.1) == (variable, how)).map(|found| &*found.2)
    }

    pub fn has(&self, variable: Id, how: Use) -> bool {
        self.paths(variable, how).next().is_some()
    }
}

#[derive(Default)]
pub(crate) struct Usage {
    /// For each function that an entry point reaches.
    pub functions: FxHashMap<Id, Summary>,
    /// For all entry points together.
    pub total: Summary,
}

impl Usage {
    pub fn of(decls: &Declarations<'_>, consts: &Consts) -> Result<Self> {
        let mut usage = Usage::default();
        let [has_non_uniform, has_non_readable] =
            [Decoration::NonUniform, Decoration::NonReadable].map(|it| decls.marks.any(it));
        for function in callees_first(decls)? {
            let mut scan = Scan {
                decls,
                consts,
                callees: &usage.functions,
                origins: FxHashMap::default(),
                summary: Summary::default(),
            };
            for &inst in decls.function(function)? {
                scan.instruction(inst);
                if has_non_uniform {
                    scan.note_non_uniform(inst);
                }
                if has_non_readable {
                    scan.note_read(inst);
                }
                if scan.summary.uses.len() > MAX_USES {
                    return Err(too_large("too many parts of variables are used atomically"));
                }
            }
            usage.functions.insert(function, scan.summary);
        }
        for summary in decls.entries.iter().map(|entry| &usage.functions[&entry.function]) {
            usage.total.variables.extend(&summary.variables);
            usage.total.uses.extend(summary.uses.iter().cloned());
        }
        Ok(usage)
    }
}

fn callees_first(decls: &Declarations<'_>) -> Result<Vec<Id>> {
    let (mut entered, mut finished) = (FxHashSet::default(), FxHashSet::default());
    let mut order = Vec::new();
    let mut stack: Vec<_> = decls.entries.iter().map(|entry| (entry.function, false)).collect();
    while let Some((function, leaving)) = stack.pop() {
        if leaving {
            finished.insert(function);
            order.push(function);
        } else if entered.insert(function) {
            stack.push((function, true));
            for call in decls.function(function)?.iter().filter(|i| i.op == Op::FunctionCall) {
                stack.push((call.word(2)?, false));
            }
        } else if !finished.contains(&function) {
            return Err(invalid(format_args!("function %{function} calls itself")));
        }
    }
    Ok(order)
}

/// Where a pointer, image or sampler comes from.
#[derive(Clone)]
struct Origin {
    /// A module-level variable or a parameter; for a sampled image, also the sampler's.
    roots: SmallVec<[Id; 2]>,
    path: Path,
    /// The type reached so far.
    ty: Id,
}

/// Passes over what is malformed: the translation reports it.
struct Scan<'a> {
    decls: &'a Declarations<'a>,
    consts: &'a Consts,
    callees: &'a FxHashMap<Id, Summary>,
    origins: FxHashMap<Id, Origin>,
    summary: Summary,
}

impl Scan<'_> {
    fn instruction(&mut self, inst: Instruction<'_>) {
        match (inst.op, inst.operands) {
            (Op::FunctionParameter, &[ty, id]) => {
                let ty = self.decls.pointer_type(ty).map_or(ty, |(_, pointee)| pointee);
                self.origins.insert(id, Origin { roots: [id][..].into(), path: Path::new(), ty });
            }
            (Op::AccessChain | Op::InBoundsAccessChain, &[_, id, base, ref indices @ ..]) => {
                let origin = self.origin(base).and_then(|base| self.walk(base, indices));
                self.origins.extend(origin.map(|origin| (id, origin)));
            }
            (Op::Load, &[ty, _, pointer, ..]) if !self.decls.ty(ty).is_ok_and(|t| t.is_handle) => {
                self.access(pointer, inst.word(3).unwrap_or(0));
            }
            (Op::Load | Op::CopyObject | Op::Image | Op::ImageTexelPointer, &[_, id, from, ..]) => {
                let origin = self.origin(from);
                self.origins.extend(origin.map(|origin| (id, origin)));
            }
            (Op::SampledImage, &[_, id, image, sampler]) => {
                if let (Some(mut image), Some(sampler)) = (self.origin(image), self.origin(sampler))
                {
                    image.roots = [image.roots[0], sampler.roots[0]].into();
                    self.origins.insert(id, image);
                }
            }
            (Op::Store, &[pointer, ..]) => self.access(pointer, inst.word(2).unwrap_or(0)),
            (Op::ArrayLength, &[_, _, pointer, _]) => self.touch(pointer),
            (Op::CopyMemory, &[to, from, ..]) => {
                // A second mask may follow for the source. Either is taken to hold for both.
                let first = inst.word(2).unwrap_or(0);
                let second = inst.word(3 + (first & HAS_OPERAND.bits()).count_ones() as usize);
                let both = first | second.unwrap_or(0);
                [to, from].into_iter().for_each(|id| self.access(id, both))
            }
            // `Modf` and `Frexp` store through their last operand.
            (Op::ExtInst, &[_, _, _, _, _, pointer]) if !self.decls.is_remark(inst) => {
                self.touch(pointer)
            }
            (Op::FunctionCall, &[_, _, callee, ref args @ ..]) => self.call(callee, args),
            (Op::AtomicStore, &[pointer, ..]) => self.note(pointer, Use::Atomic, &[]),
            (op, &[_, _, pointer, ..]) if is_atomic(op) => self.note(pointer, Use::Atomic, &[]),
            (Op::GroupNonUniformInverseBallot | Op::GroupNonUniformBallotBitCount, _) => {
                self.summary.variables.insert(SUBGROUP_PLACE);
            }
            (Op::ImageGather, &[_, _, image, _, channel, ..]) => {
                self.note(image, Use::Sample, &[]);
                if self.number(channel) != Some(0) {
                    self.note(image, Use::SampleAsColour, &[]);
                }
            }
            (_, &[_, _, image, ..]) => {
                for &how in sample_uses(inst) {
                    self.note(image, how, &[]);
                }
            }
            _ => {}
        }
    }

    /// Producers put the mark on the index, on the pointer or handle, or on all of them.
    fn note_non_uniform(&mut self, inst: Instruction<'_>) {
        let is_marked = |&id: &Id| self.decls.marks.of(id).has(Decoration::NonUniform);
        if let &[_, id, ..] = inst.operands
            && self.origins.contains_key(&id)
            && inst.tail(1).iter().any(is_marked)
        {
            self.note(id, Use::NonUniform, &[]);
        }
    }

    fn note_read(&mut self, inst: Instruction<'_>) {
        let source = match inst.op {
            Op::CopyMemory => inst.word(1),
            op if op == Op::Load || is_atomic(op) && op != Op::AtomicStore => inst.word(2),
            _ => return,
        };
        source.into_iter().for_each(|source| self.note(source, Use::Read, &[]));
    }

    fn origin(&mut self, id: Id) -> Option<Origin> {
        if let Some(Declared::Variable(variable)) = self.decls.find(id) {
            self.summary.variables.insert(id);
            return Some(Origin {
                roots: [id][..].into(),
                path: Path::new(),
                ty: variable.pointee,
            });
        }
        self.origins.get(&id).cloned()
    }

    fn number(&self, id: Id) -> Option<u32> {
        let Declared::Const(constant) = self.decls.find(id)? else { return None };
        u32::try_from(self.consts.as_int(*constant)?).ok()
    }

    fn walk(&self, mut origin: Origin, indices: &[Id]) -> Option<Origin> {
        for &index in indices {
            let ty = self.decls.ty(origin.ty).ok()?;
            let mut member = 0;
            if let Kind::Struct(_) = ty.kind {
                member = self.number(index)?;
                origin.path.push(member);
            }
            origin.ty = ty.part(member)?;
        }
        Some(origin)
    }

    fn access(&mut self, pointer: Id, operands: u32) {
        let flags = MemoryAccess::from_bits_truncate(operands);
        self.touch(pointer);
        // Making a pointer available or visible needs this flag, as does doing so in a barrier.
        if flags.contains(MemoryAccess::NON_PRIVATE_POINTER) {
            self.note(pointer, Use::Coherent, &[]);
        }
        if flags.contains(MemoryAccess::VOLATILE) {
            self.note(pointer, Use::Volatile, &[]);
        }
    }

    fn touch(&mut self, pointer: Id) {
        let is_output = |origin: Origin| {
            matches!(self.decls.find(origin.roots[0]),
                Some(Declared::Variable(variable)) if variable.class == StorageClass::Output)
        };
        if self.origin(pointer).is_some_and(is_output) {
            self.note(pointer, Use::Output, &[]);
        }
    }

    fn note(&mut self, id: Id, how: Use, further: &[u32]) {
        let Some(mut origin) = self.origin(id) else { return };
        origin.path.extend_from_slice(further);
        // No valid path is longer, and so a chain of calls cannot make one grow without end.
        origin.path.truncate(ir_core::MAX_TYPE_DEPTH as usize);
        self.summary.uses.extend(origin.roots.iter().map(|&root| (root, how, origin.path.clone())));
    }

    fn call(&mut self, callee: Id, args: &[Id]) {
        let (Some(summary), Ok(insts)) = (self.callees.get(&callee), self.decls.function(callee))
        else {
            return;
        };
        args.iter().for_each(|&arg| self.touch(arg));
        let params = insts.iter().skip(1).take_while(|inst| inst.op != Op::Label);
        let params = params.filter(|inst| inst.op == Op::FunctionParameter);
        let passed: FxHashMap<Id, Id> =
            params.zip(args).filter_map(|(param, &arg)| Some((param.word(1).ok()?, arg))).collect();
        self.summary.variables.extend(&summary.variables);
        for (root, how, path) in &summary.uses {
            self.note(passed.get(root).copied().unwrap_or(*root), *how, path);
        }
    }
}

pub(crate) fn is_atomic(op: Op) -> bool {
    (Op::AtomicLoad as u32..=Op::AtomicXor as u32).contains(&(op as u32)) || op == Op::AtomicFAddEXT
}

fn sample_uses(inst: Instruction<'_>) -> &'static [Use] {
    let options = inst.word(4).map_or(ImageOperands::empty(), ImageOperands::from_bits_truncate);
    match inst.op {
        Op::ImageSampleDrefImplicitLod
        | Op::ImageSampleDrefExplicitLod
        | Op::ImageSampleProjDrefImplicitLod
        | Op::ImageSampleProjDrefExplicitLod
        | Op::ImageDrefGather => &[Use::Compare],
        Op::ImageSampleImplicitLod | Op::ImageSampleProjImplicitLod
            if !options.contains(ImageOperands::BIAS) =>
        {
            &[Use::Sample, Use::ReadChannels]
        }
        Op::ImageSampleImplicitLod
        | Op::ImageSampleProjImplicitLod
        | Op::ImageSampleExplicitLod
        | Op::ImageSampleProjExplicitLod => &[Use::Sample, Use::SampleAsColour],
        Op::ImageFetch => &[Use::ReadChannels],
        _ => &[],
    }
}
