//! Side tables in a pass's scratch memory.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use bumpalo::Bump;
use ir_core::{EntityRef, Function, Inst, Value};

/// One entry for each handle that a function had when the table was made.
pub(crate) struct Table<'a, K, V> {
    entries: &'a mut [V],
    key: PhantomData<K>,
}

impl<'a, V: Copy + Default> Table<'a, Inst, V> {
    pub fn per_inst(scratch: &'a Bump, function: &Function) -> Self {
        let entries = scratch.alloc_slice_fill_copy(function.inst_capacity(), V::default());
        Self { entries, key: PhantomData }
    }
}

impl<'a, V: Copy + Default> Table<'a, Value, V> {
    pub fn per_value(scratch: &'a Bump, function: &Function) -> Self {
        let entries = scratch.alloc_slice_fill_copy(function.values().len(), V::default());
        Self { entries, key: PhantomData }
    }
}

impl<K: EntityRef, V: Copy + Default> Table<'_, K, V> {
    /// The entry, or the default for a handle that is newer than the table.
    pub fn get(&self, key: K) -> V {
        self.entries.get(key.index()).copied().unwrap_or_default()
    }
}

impl<K: EntityRef, V> Index<K> for Table<'_, K, V> {
    type Output = V;

    fn index(&self, key: K) -> &V {
        &self.entries[key.index()]
    }
}

impl<K: EntityRef, V> IndexMut<K> for Table<'_, K, V> {
    fn index_mut(&mut self, key: K) -> &mut V {
        &mut self.entries[key.index()]
    }
}
