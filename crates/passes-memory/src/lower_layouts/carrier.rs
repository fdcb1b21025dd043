//! Works out the carrier of a buffer, and where each part of the old type lies in it.

use std::rc::Rc;

use ir_core::{
    ArrayLen, ArrayType, Component, Diagnostic, GlobalData, Major, MatrixType, Member, Space,
    StructType, Target, Type, TypeData, Types,
};
use rustc_hash::FxHashMap;

use super::words;
use crate::preserve_padding::short_name;

/// Well under SPIR-V's limit, which leaves room for fillers.
const MAX_MEMBERS: usize = 4096;
/// In a uniform buffer, an array that cannot stay one is taken apart up to this size in bytes.
const MAX_SPREAD_BYTES: u32 = 64;
/// The alignment of arrays and structs in a uniform buffer.
const ROW: u32 = 16;
/// The largest alignment that a vector has.
const WIDEST: u32 = 32;

/// How to get from a place in a carrier to the parts of the old type that lie there.
#[derive(Clone)]
pub enum Form {
    /// The place has the old type.
    Same,
    /// All is within this member.
    Member(u32, Rc<Form>),
    /// The place is an array with the same indices.
    Elements(Rc<Form>),
    /// Each part has its own way from this place, a struct.
    Spread(Rc<[Form]>),
    /// The place holds the transpose of the matrix.
    Transposed(Rc<Form>),
    /// The place is an array of 32-bit words, or of vectors of them, that holds the bytes.
    Words,
}

#[derive(Clone)]
pub struct Carrier {
    pub ty: Type,
    pub form: Form,
}

/// What a kind of memory asks beyond alignment.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Rules {
    /// Arrays and structs start and step in rows of 16 bytes.
    has_rows: bool,
    /// So do the columns of matrices.
    has_matrix_rows: bool,
    has_arrays: bool,
    /// HLSL aligns a vector only to its lanes, and naga pads only by whole words.
    closes_half_words: bool,
    has_16_bits: bool,
}

enum Failure {
    /// No type with the same scalars will do.
    NeedsWords,
    Fault(Diagnostic),
}

impl From<Diagnostic> for Failure {
    fn from(fault: Diagnostic) -> Self {
        Self::Fault(fault)
    }
}

/// A place within the struct that is being planned.
#[derive(Clone, Copy)]
struct Slot {
    offset: u32,
    /// Where the next thing starts.
    limit: u32,
    /// The alignment that the struct's own start is sure to have.
    base_align: u32,
}

impl Slot {
    fn whole(base_align: u32) -> Self {
        Self { offset: 0, limit: u32::MAX, base_align }
    }

    fn align(self) -> u32 {
        self.base_align.min(alignment_of(self.offset))
    }
}

fn alignment_of(offset: u32) -> u32 {
    1 << offset.trailing_zeros().min(31)
}

pub struct Planner<'a> {
    types: &'a mut Types,
    target: Target,
    rules: Rules,
    /// Structs that a buffer with rows may not share with others.
    copied: &'a [Type],
    done: FxHashMap<(Type, u32, Rules), Option<Carrier>>,
}

impl<'a> Planner<'a> {
    pub fn new(types: &'a mut Types, target: Target, copied: &'a [Type]) -> Self {
        let rules = Rules::of(Space::Storage, target);
        Self { types, target, rules, copied, done: FxHashMap::default() }
    }

    /// The carrier of a global, if it needs one.
    pub fn global(&mut self, data: &GlobalData) -> Result<Option<Carrier>, Diagnostic> {
        self.rules = Rules::of(data.space, self.target);
        self.rules.has_arrays |=
            data.uniformly_indexed && self.target.capabilities().has_immediate_arrays;
        self.buffer(data.ty, data.space)
    }

    fn buffer(&mut self, ty: Type, space: Space) -> Result<Option<Carrier>, Diagnostic> {
        if let TypeData::BindingArray(element, len) = self.types[ty] {
            let Some(each) = self.buffer(element, space)? else { return Ok(None) };
            let ty = self.types.intern(TypeData::BindingArray(each.ty, len))?;
            return Ok(Some(Carrier { ty, form: Form::Elements(each.form.into()) }));
        }
        match self.alone(ty, alignment_of(0)) {
            Ok(Carrier { form: Form::Same, .. }) => Ok(None),
            Ok(carrier) => Ok(Some(carrier)),
            Err(Failure::NeedsWords) => {
                Ok(Some(Carrier { ty: words::carrier(self.types, ty, space)?, form: Form::Words }))
            }
            Err(Failure::Fault(fault)) => Err(fault),
        }
    }

    /// The carrier of a type that has no struct around it to spread into.
    fn alone(&mut self, ty: Type, align: u32) -> Result<Carrier, Failure> {
        if let Some(carrier) = self.whole(ty, align)? {
            return Ok(carrier);
        }
        let mut data =
            StructType::new(&format!("spread_{}", short_name(self.types, ty)), Vec::new());
        let form = self.spread(&Member::new("", ty), Slot::whole(align), &mut data.members)?;
        Ok(Carrier { ty: self.close(data)?, form })
    }

    /// One type that carries `ty` at a place of this alignment, if there is one.
    fn whole(&mut self, ty: Type, align: u32) -> Result<Option<Carrier>, Failure> {
        let same = Carrier { ty, form: Form::Same };
        let fits = self.types.align(ty) <= align;
        match self.types[ty] {
            TypeData::Scalar(scalar)
            | TypeData::Vector(scalar, _)
            | TypeData::Matrix(MatrixType { scalar, .. })
                if scalar.size() == 2 && !self.rules.has_16_bits =>
            {
                Err(Failure::NeedsWords)
            }
            TypeData::Scalar(scalar) | TypeData::Atomic(scalar) if !fits => {
                let (target, size) = (self.target, scalar.size());
                let message = format!(
                    "{target} output cannot say a buffer whose {scalar} is not aligned to {size} bytes"
                );
                Err(Diagnostic::error("layout", message).into())
            }
            TypeData::Matrix(matrix) => Ok(self.matrix(matrix).filter(|_| fits)),
            TypeData::Array(_) | TypeData::Struct(_) => {
                let key = (ty, align.min(self.types.align(ty).max(WIDEST)), self.rules);
                if let Some(known) = self.done.get(&key) {
                    return Ok(known.clone());
                }
                let carrier = self.aggregate(ty, key.1)?;
                self.done.insert(key, carrier.clone());
                Ok(carrier)
            }
            _ => Ok(fits.then_some(same)),
        }
    }

    fn matrix(&self, matrix: MatrixType) -> Option<Carrier> {
        let (count, lanes) = matrix.stored_vectors();
        let ty = Type::matrix(matrix.scalar, count, lanes)?;
        let is_sayable = matrix.stride == MatrixType::natural(matrix.scalar, count, lanes).stride
            && (matrix.stride.is_multiple_of(ROW) || !self.rules.has_matrix_rows);
        let form = match matrix.major {
            Major::Column => Form::Same,
            Major::Row => Form::Transposed(Form::Same.into()),
        };
        is_sayable.then_some(Carrier { ty, form })
    }

    fn aggregate(&mut self, ty: Type, align: u32) -> Result<Option<Carrier>, Failure> {
        let is_in_row = !self.rules.has_rows || align >= ROW;
        match self.types[ty].clone() {
            TypeData::Struct(data) if is_in_row => self.structure(ty, data, align).map(Some),
            TypeData::Array(_) if !self.rules.has_arrays => Ok(None),
            TypeData::Array(array)
                if self.rules.has_rows && !(is_in_row && array.stride % ROW == 0) =>
            {
                if self.types.size(ty) > MAX_SPREAD_BYTES {
                    Err(Failure::NeedsWords)
                } else {
                    Ok(None)
                }
            }
            TypeData::Array(array) => {
                let each = self.alone(array.element, align.min(alignment_of(array.stride)))?;
                if let Form::Same = each.form {
                    return Ok(Some(Carrier { ty, form: Form::Same }));
                }
                let ty =
                    self.types.intern(TypeData::Array(ArrayType { element: each.ty, ..array }))?;
                Ok(Some(Carrier { ty, form: Form::Elements(each.form.into()) }))
            }
            _ => Ok(None),
        }
    }

    fn structure(
        &mut self,
        ty: Type,
        mut data: StructType,
        align: u32,
    ) -> Result<Carrier, Failure> {
        let old = std::mem::take(&mut data.members);
        let forms = self.members(&old, None, Slot::whole(align), &mut data.members)?;
        if data.size.is_multiple_of(ROW) {
            self.hold_open(&mut data.members, data.size);
        }
        let is_kept =
            |form: &Form| matches!(form, Form::Member(_, inner) if matches!(**inner, Form::Same));
        let is_aligned = (self.largest_align(&data)..=align).contains(&data.align)
            && data.size.is_multiple_of(data.align);
        if self.rules.has_rows && self.copied.contains(&ty) {
            data.name = Some(format!("uniform_{}", short_name(self.types, ty)).into());
        } else if is_aligned && data.members.len() == old.len() && forms.iter().all(is_kept) {
            return Ok(Carrier { ty, form: Form::Same });
        }
        data.members.iter_mut().for_each(|member| member.io = None);
        Ok(Carrier { ty: self.close(data)?, form: Form::Spread(forms.into()) })
    }

    fn largest_align(&self, data: &StructType) -> u32 {
        data.members.iter().map(|member| self.types.align(member.ty)).max().unwrap_or(1)
    }

    fn close(&mut self, mut data: StructType) -> Result<Type, Diagnostic> {
        let end = data.members.last().map_or(0, |last| last.offset + self.types.size(last.ty));
        data.align = self.largest_align(&data);
        data.size = data.size.max(end);
        data.size = data.size.checked_next_multiple_of(data.align).unwrap_or(data.size);
        self.types.intern(TypeData::Struct(data))
    }

    /// Places the parts of something at `slot`. If they are spread from a `parent`, they are named
    /// after it.
    fn members(
        &mut self,
        parts: &[Member],
        parent: Option<&Member>,
        slot: Slot,
        placed: &mut Vec<Member>,
    ) -> Result<Vec<Form>, Failure> {
        let mut forms = Vec::with_capacity(parts.len());
        for (index, part) in parts.iter().enumerate() {
            let limit = parts.get(index + 1).map_or(slot.limit, |next| slot.offset + next.offset);
            let slot = Slot { offset: slot.offset + part.offset, limit, ..slot };
            let mut part = part.clone();
            if let Some(parent) = parent {
                part.filler |= parent.filler;
                let own = part.name.take().unwrap_or_else(|| format!("member{index}").into());
                part.name = Some(
                    parent.name.as_ref().map_or(own.clone(), |name| format!("{name}_{own}").into()),
                );
            }
            forms.push(self.member(part, slot, placed)?);
        }
        Ok(forms)
    }

    fn member(
        &mut self,
        mut part: Member,
        slot: Slot,
        placed: &mut Vec<Member>,
    ) -> Result<Form, Failure> {
        let whole = self.whole(part.ty, slot.align())?;
        let Some(carrier) = whole.filter(|carrier| self.has_room(carrier.ty, slot)) else {
            return self.spread(&part, slot, placed);
        };
        (part.ty, part.offset) = (carrier.ty, slot.offset);
        if part.ty.shape().is_some_and(|(scalar, _)| scalar.size() == 2) {
            self.hold_open(placed, slot.offset);
        }
        placed.push(part);
        Ok(Form::Member(placed.len() as u32 - 1, carrier.form.into()))
    }

    /// Fills a gap of two bytes before `offset`, where the target would close it.
    fn hold_open(&self, placed: &mut Vec<Member>, offset: u32) {
        if let Some(last) = placed.last().filter(|_| self.rules.closes_half_words)
            && let Some((scalar, lanes)) = last.ty.shape()
            && last.offset + lanes * scalar.size() + 2 == offset
            && scalar.size() == 2
        {
            let at = offset - 2;
            let mut filler = Member::new(&format!("pad_{at}"), Type::scalar(scalar)).at(at);
            filler.filler = true;
            placed.push(filler);
        }
    }

    fn has_room(&self, ty: Type, slot: Slot) -> bool {
        let size = self.types.size(ty);
        let needed = match self.types[ty] {
            TypeData::Struct(_) if self.rules.has_rows => size.checked_next_multiple_of(ROW),
            TypeData::Vector(scalar, 3)
                if scalar.size() == 8 && !self.target.capabilities().packs_64_bit_vec3 =>
            {
                Some(WIDEST)
            }
            _ => Some(size),
        };
        needed.is_some_and(|needed| needed <= slot.limit - slot.offset)
    }

    /// Makes each part of `whole` a member of the struct that is being planned.
    fn spread(
        &mut self,
        whole: &Member,
        slot: Slot,
        placed: &mut Vec<Member>,
    ) -> Result<Form, Failure> {
        let (part, count, stride) = match self.types[whole.ty].clone() {
            TypeData::Vector(scalar, lanes) => (Type::scalar(scalar), lanes, scalar.size()),
            TypeData::Matrix(matrix) => {
                let (count, lanes) = matrix.stored_vectors();
                (Type::vector(matrix.scalar, lanes), count, matrix.stride)
            }
            TypeData::Array(ArrayType { element, len: ArrayLen::Fixed(count), stride }) => {
                (element, count, stride)
            }
            TypeData::Struct(data) => {
                self.check_count(placed.len() + data.members.len())?;
                return Ok(Form::Spread(
                    self.members(&data.members, Some(whole), slot, placed)?.into(),
                ));
            }
            _ => return Err(Diagnostic::error("layout", "this buffer ends beyond 4 GiB").into()),
        };
        self.check_count(placed.len() + count as usize)?;
        let major = self.types.as_matrix(whole.ty).map(|matrix| matrix.major);
        let name = |index: u32| match major {
            Some(Major::Column) => format!("column{index}"),
            Some(Major::Row) => format!("row{index}"),
            None if whole.ty.shape().is_some() => Component::ALL[index as usize].to_string(),
            None => format!("element{index}"),
        };
        let parts: Vec<Member> =
            (0..count).map(|i| Member::new(&name(i), part).at(i * stride)).collect();
        let form = Form::Spread(self.members(&parts, Some(whole), slot, placed)?.into());
        Ok(if major == Some(Major::Row) { Form::Transposed(form.into()) } else { form })
    }

    fn check_count(&self, members: usize) -> Result<(), Diagnostic> {
        if members <= MAX_MEMBERS {
            return Ok(());
        }
        let message = format!("saying this layout takes a struct of over {MAX_MEMBERS} members");
        Err(Diagnostic::error("layout", message))
    }
}

impl Rules {
    fn of(space: Space, target: Target) -> Self {
        let is_immediate = space == Space::Immediate;
        let can = target.capabilities();
        let has_rows = space == Space::Uniform || is_immediate && can.immediates_are_uniform;
        Self {
            has_rows,
            has_matrix_rows: has_rows && can.pads_uniform_matrices,
            closes_half_words: has_rows && can.closes_uniform_half_words,
            has_arrays: !is_immediate,
            has_16_bits: !is_immediate,
        }
    }
}
