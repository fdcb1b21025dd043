//! Whether two points of a stage may meet at one place of a field, where one of them stores.

use std::collections::BTreeMap;

use ir_core::Axis;

/// `None` where the index is absolute or the field lacks the axis.
type Offset = [Option<i64>; 3];
/// An index for each data dimension; `None` where it is known only at run time.
type Data = Vec<Option<i64>>;

/// One load or store of a field in a stage.
pub struct Use {
    pub is_store: bool,
    pub offset: Offset,
    pub data: Data,
}

/// The uses of one field that a stage has made so far, by their data indices.
#[derive(Default)]
pub struct Uses {
    constant: BTreeMap<Data, Offsets>,
    varying: BTreeMap<Data, Offsets>,
}

#[derive(Default)]
struct Offsets {
    stored: Option<Offset>,
    /// Two different ones are enough, since any store then differs from one of them.
    used: Vec<Offset>,
}

impl Uses {
    /// Adds a use, or gives the one of `axes` along which it races with an earlier one.
    pub fn add(&mut self, this: Use, axes: &[Axis]) -> Result<(), Axis> {
        let apart = |other: &Offset| {
            axes.iter().copied().find(|&axis| this.offset[axis as usize] != other[axis as usize])
        };
        let race = |(data, offsets): (&Data, &Offsets)| {
            let differ =
                |(a, b): (&Option<i64>, &Option<i64>)| a.is_some() && b.is_some() && a != b;
            let may_meet = !data.iter().zip(&this.data).any(differ);
            let rivals = if this.is_store { &offsets.used[..] } else { offsets.stored.as_slice() };
            rivals.iter().find_map(apart).filter(|_| may_meet)
        };
        let is_constant = !this.data.contains(&None);
        let with_constant = match is_constant {
            true => self.constant.get_key_value(&this.data).and_then(race),
            false => self.constant.iter().find_map(race),
        };
        if let Some(axis) = with_constant.or_else(|| self.varying.iter().find_map(race)) {
            return Err(axis);
        }
        let table = if is_constant { &mut self.constant } else { &mut self.varying };
        let offsets = table.entry(this.data).or_default();
        offsets.stored = offsets.stored.or(this.is_store.then_some(this.offset));
        if offsets.used.len() < 2 && offsets.used.iter().all(|other| apart(other).is_some()) {
            offsets.used.push(this.offset);
        }
        Ok(())
    }
}
