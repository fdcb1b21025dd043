//! Takes layout decorations off the types of workgroup variables.
//!
//! naga gives every struct and array its offsets and stride, but Vulkan forbids them in workgroup
//! memory. A type that no buffer uses just loses its decorations. One that a buffer shares gets an
//! undecorated twin, and whole values are converted where they enter and leave that memory.
//!
//! This is for SPIR-V 1.3, which has no `OpCopyLogical` and allows layouts in other variables.

use rustc_hash::FxHashMap;
use spirv::{Decoration, Op, StorageClass};

const HEADER_WORDS: usize = 5;
const BOUND_WORD: usize = 3;
const WORKGROUP: u32 = StorageClass::Workgroup as u32;
/// A value is converted part by part, and one instruction holds under 65,536.
const MAX_CONVERTED_PARTS: u32 = 65_000;

/// Gives `words`, a module that naga wrote, without the layout decorations that Vulkan forbids.
///
/// The module stays as it is if that would mean converting a value far too large for any
/// workgroup.
pub(crate) fn strip_forbidden_layouts(words: Vec<u32>) -> Vec<u32> {
    let mended = Survey::of(&words).and_then(|survey| Rewriter::new(&survey).rewrite(&words));
    mended.unwrap_or(words)
}

/// Each instruction's opcode and operands.
fn instructions(words: &[u32]) -> impl Iterator<Item = (Op, &[u32])> {
    let mut rest = words.get(HEADER_WORDS..).unwrap_or_default();
    std::iter::from_fn(move || {
        let first = *rest.first()?;
        let (inst, after) = rest.split_at_checked((first >> 16) as usize)?;
        rest = after;
        Some((Op::from_u32(first & 0xffff)?, inst.get(1..)?))
    })
}

fn push(out: &mut Vec<u32>, op: Op, operands: &[u32]) {
    out.push((operands.len() as u32 + 1) << 16 | op as u32);
    out.extend_from_slice(operands);
}

/// The type that an instruction gives a layout to.
fn laid_out_type(op: Op, operands: &[u32]) -> Option<u32> {
    use Decoration::{ArrayStride, ColMajor, MatrixStride, Offset, RowMajor};
    let ((Op::Decorate, &[ty, mark, ..]) | (Op::MemberDecorate, &[ty, _, mark, ..])) =
        (op, operands)
    else {
        return None;
    };
    let mark = Decoration::from_u32(mark)?;
    matches!(mark, ArrayStride | Offset | MatrixStride | RowMajor | ColMajor).then_some(ty)
}

/// A struct or array type, and the kinds of memory that hold it.
struct Aggregate<'a> {
    /// The member types, or the one element type.
    parts: &'a [u32],
    /// For an array, the constant that gives its length.
    length: Option<u32>,
    in_buffer: bool,
    in_workgroup: bool,
    /// The id of its undecorated copy.
    twin: Option<u32>,
}

/// What the module's declarations ask for.
struct Survey<'a> {
    bound: u32,
    aggregates: FxHashMap<u32, Aggregate<'a>>,
    /// The pointee of each pointer type that must now point to a twin.
    retargeted: FxHashMap<u32, u32>,
    /// Type and operands of each constant, filled only where there are twins.
    constants: FxHashMap<u32, (Op, &'a [u32])>,
}

impl<'a> Survey<'a> {
    /// Gives `None` where there is nothing to mend.
    fn of(words: &'a [u32]) -> Option<Self> {
        let declarations = || instructions(words).take_while(|&(op, _)| op != Op::Function);
        let workgroup_pointers: Vec<(u32, u32)> = declarations()
            .filter_map(|inst| match inst {
                (Op::TypePointer, &[id, WORKGROUP, pointee]) => Some((id, pointee)),
                _ => None,
            })
            .collect();
        if workgroup_pointers.is_empty() {
            return None;
        }
        let mut survey = Survey {
            bound: *words.get(BOUND_WORD)?,
            aggregates: FxHashMap::default(),
            retargeted: FxHashMap::default(),
            constants: FxHashMap::default(),
        };
        let order = survey.find_aggregates(declarations());
        if !survey.aggregates.values().any(|aggregate| aggregate.in_workgroup) {
            return None;
        }
        survey.choose_twins(&order);
        survey.retargeted = workgroup_pointers
            .into_iter()
            .filter(|&(_, pointee)| survey.twin(pointee).is_some())
            .collect();
        if !survey.retargeted.is_empty() {
            survey.constants = declarations()
                .filter(|(op, _)| {
                    matches!(op, Op::Constant | Op::ConstantComposite | Op::ConstantNull)
                })
                .filter_map(|(op, operands)| Some((*operands.get(1)?, (op, operands))))
                .collect();
        }
        Some(survey)
    }

    /// Records the aggregates and what points to them. Gives them in order, parts first.
    fn find_aggregates(&mut self, declarations: impl Iterator<Item = (Op, &'a [u32])>) -> Vec<u32> {
        use StorageClass::{PushConstant, StorageBuffer, Uniform};
        let mut order = Vec::new();
        for inst in declarations {
            let (id, parts, length) = match inst {
                (Op::TypeStruct | Op::TypeRuntimeArray, [id, parts @ ..]) => (*id, parts, None),
                (Op::TypeArray, all @ &[id, _, length]) => (id, &all[1..2], Some(length)),
                (Op::TypePointer, &[_, class, pointee]) => {
                    if let Some(aggregate) = self.aggregates.get_mut(&pointee) {
                        aggregate.in_workgroup |= class == WORKGROUP;
                        aggregate.in_buffer |= matches!(
                            StorageClass::from_u32(class),
                            Some(Uniform | StorageBuffer | PushConstant)
                        );
                    }
                    continue;
                }
                _ => continue,
            };
            let aggregate =
                Aggregate { parts, length, in_buffer: false, in_workgroup: false, twin: None };
            self.aggregates.insert(id, aggregate);
            order.push(id);
        }
        order
    }

    /// Gives a twin to each type in workgroup memory that a buffer shares, in whole or in part.
    fn choose_twins(&mut self, order: &[u32]) {
        for id in order.iter().rev() {
            let Aggregate { parts, in_buffer, in_workgroup, .. } = self.aggregates[id];
            for part in parts {
                if let Some(part) = self.aggregates.get_mut(part) {
                    part.in_buffer |= in_buffer;
                    part.in_workgroup |= in_workgroup;
                }
            }
        }
        for id in order {
            let holds_twin = self.aggregates[id].parts.iter().any(|&p| self.twin(p).is_some());
            if let Some(aggregate) = self.aggregates.get_mut(id)
                && aggregate.in_workgroup
                && (aggregate.in_buffer || holds_twin)
            {
                aggregate.twin = Some(self.bound);
                self.bound += 1;
            }
        }
    }

    fn twin(&self, ty: u32) -> Option<u32> {
        self.aggregates.get(&ty)?.twin
    }

    fn plain(&self, ty: u32) -> u32 {
        self.twin(ty).unwrap_or(ty)
    }

    fn loses_layout(&self, ty: u32) -> bool {
        self.aggregates.get(&ty).is_some_and(|found| found.in_workgroup && found.twin.is_none())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Towards {
    Twin,
    Original,
}

struct Rewriter<'a> {
    survey: &'a Survey<'a>,
    bound: u32,
    declarations: Vec<u32>,
    code: Vec<u32>,
    /// The original pointee of each pointer value whose type was retargeted.
    pointees: FxHashMap<u32, u32>,
    twin_constants: FxHashMap<u32, u32>,
}

impl<'a> Rewriter<'a> {
    fn new(survey: &'a Survey<'a>) -> Self {
        Rewriter {
            survey,
            bound: survey.bound,
            declarations: Vec::new(),
            code: Vec::new(),
            pointees: FxHashMap::default(),
            twin_constants: FxHashMap::default(),
        }
    }

    fn rewrite(mut self, words: &[u32]) -> Option<Vec<u32>> {
        self.declarations.reserve(words.len());
        self.declarations.extend_from_slice(words.get(..HEADER_WORDS)?);
        let mut code_start = HEADER_WORDS;
        for (op, operands) in instructions(words).take_while(|&(op, _)| op != Op::Function) {
            code_start += operands.len() + 1;
            self.declaration(op, operands)?;
        }
        if self.survey.retargeted.is_empty() {
            self.declarations.extend_from_slice(&words[code_start..]);
        } else {
            for (op, operands) in instructions(words).skip_while(|&(op, _)| op != Op::Function) {
                self.statement(op, operands)?;
            }
            self.declarations.append(&mut self.code);
        }
        self.declarations[BOUND_WORD] = self.bound;
        Some(self.declarations)
    }

    fn fresh_id(&mut self) -> u32 {
        self.bound += 1;
        self.bound - 1
    }

    fn declaration(&mut self, op: Op, operands: &[u32]) -> Option<()> {
        let survey = self.survey;
        match (op, operands) {
            _ if laid_out_type(op, operands).is_some_and(|ty| survey.loses_layout(ty)) => {}
            (Op::TypePointer, &[id, class, pointee]) if survey.retargeted.contains_key(&id) => {
                push(&mut self.declarations, op, &[id, class, survey.plain(pointee)]);
            }
            (Op::TypeStruct | Op::TypeArray, &[id, ..]) if survey.twin(id).is_some() => {
                let twin: Vec<u32> = operands.iter().map(|&id| survey.plain(id)).collect();
                push(&mut self.declarations, op, operands);
                push(&mut self.declarations, op, &twin);
            }
            (Op::Variable, _) => {
                let variable = self.variable(operands)?;
                push(&mut self.declarations, op, &variable);
            }
            _ => push(&mut self.declarations, op, operands),
        }
        Some(())
    }

    fn variable(&mut self, operands: &[u32]) -> Option<Vec<u32>> {
        let mut variable = operands.to_vec();
        if self.note_pointer(operands)
            && let Some(initializer) = variable.get_mut(3)
        {
            *initializer = self.twin_constant(*initializer)?;
        }
        Some(variable)
    }

    /// Remembers the pointer that an instruction makes, if it now points to a twin.
    fn note_pointer(&mut self, operands: &[u32]) -> bool {
        let [ty, id, ..] = *operands else { return false };
        let pointee = self.survey.retargeted.get(&ty);
        self.pointees.extend(pointee.map(|&pointee| (id, pointee)));
        pointee.is_some()
    }

    fn statement(&mut self, op: Op, operands: &[u32]) -> Option<()> {
        match (op, operands) {
            (Op::Load, &[ty, result, pointer, ref access @ ..])
                if self.pointees.contains_key(&pointer) =>
            {
                let loaded = self.fresh_id();
                let load = [&[self.survey.plain(ty), loaded, pointer], access].concat();
                push(&mut self.code, op, &load);
                self.convert(loaded, ty, Towards::Original, result, &mut 0)?;
            }
            (Op::Store, &[pointer, value, ref access @ ..])
                if self.pointees.contains_key(&pointer) =>
            {
                let stored = self.twin_value(value, self.pointees[&pointer])?;
                push(&mut self.code, op, &[&[pointer, stored], access].concat());
            }
            (Op::AccessChain, _) => {
                self.note_pointer(operands);
                push(&mut self.code, op, operands);
            }
            _ => push(&mut self.code, op, operands),
        }
        Some(())
    }

    fn twin_value(&mut self, value: u32, ty: u32) -> Option<u32> {
        if self.survey.constants.contains_key(&value) {
            return self.twin_constant(value);
        }
        let result = self.fresh_id();
        self.convert(value, ty, Towards::Twin, result, &mut 0)?;
        Some(result)
    }

    fn twin_constant(&mut self, constant: u32) -> Option<u32> {
        let &(op, operands) = self.survey.constants.get(&constant)?;
        let Some(ty) = self.survey.twin(operands[0]) else { return Some(constant) };
        if let Some(&twin) = self.twin_constants.get(&constant) {
            return Some(twin);
        }
        let mut twin = vec![ty, self.fresh_id()];
        for &part in &operands[2..] {
            let is_listed = self.survey.constants.contains_key(&part);
            twin.push(if is_listed { self.twin_constant(part)? } else { part });
        }
        push(&mut self.declarations, op, &twin);
        self.twin_constants.insert(constant, twin[1]);
        Some(twin[1])
    }

    /// Defines `result` as `value` in the other form of `ty`.
    fn convert(
        &mut self,
        value: u32,
        ty: u32,
        towards: Towards,
        result: u32,
        parts_so_far: &mut u32,
    ) -> Option<()> {
        let survey = self.survey;
        let source = |ty| if towards == Towards::Twin { ty } else { survey.plain(ty) };
        let target = if towards == Towards::Twin { survey.plain(ty) } else { ty };
        let aggregate = survey.aggregates.get(&ty)?;
        let count = match aggregate.length {
            Some(length) => *survey.constants.get(&length)?.1.get(2)?,
            None => aggregate.parts.len() as u32,
        };
        *parts_so_far = parts_so_far.checked_add(count).filter(|&n| n <= MAX_CONVERTED_PARTS)?;
        let mut construct = vec![target, result];
        for (index, &part_ty) in (0..count).zip(aggregate.parts.iter().cycle()) {
            let mut part = self.fresh_id();
            push(&mut self.code, Op::CompositeExtract, &[source(part_ty), part, value, index]);
            if survey.twin(part_ty).is_some() {
                let converted = self.fresh_id();
                self.convert(part, part_ty, towards, converted, parts_so_far)?;
                part = converted;
            }
            construct.push(part);
        }
        push(&mut self.code, Op::CompositeConstruct, &construct);
        Some(())
    }
}
