//! Generates valid compute shaders that are rich in what the passes touch.
//!
//! Every module ends, keeps its indices in bounds unless it has a bounds policy, has no data race,
//! and folds what it computes into its `out` buffer, so that a wrong value shows in a byte.

mod control;
mod places;
mod types;
mod values;
mod vulkan;
mod world;

use ir_builder::Builder;
use ir_core::{
    Builtin, Diagnostic, Dimension, EntryPoint, Fences, Func, Io, Module, Op, Scalar, Space, Type,
    Value,
};
use world::World;

use self::control::Jumps;
pub use self::vulkan::{ADDRESS_BINDING, ADDRESSED_BYTES};
use crate::rng::Rng;

type Built<T = ()> = Result<T, Diagnostic>;

/// A module that may use any operation that a GPU target takes.
pub fn generate(seed: u64) -> Module {
    generate_with(seed, false, false)
}

/// A module whose every result is the same on any GPU: no rounding, and no subgroups.
pub fn generate_exact(seed: u64) -> Module {
    generate_with(seed, true, false)
}

/// As [`generate`], with what only Vulkan has of itself: other targets lower it or refuse it.
pub fn generate_for_vulkan(seed: u64) -> Module {
    generate_with(seed, false, true)
}

/// As [`generate_for_vulkan`], with results that are the same on any GPU.
pub fn generate_exact_for_vulkan(seed: u64) -> Module {
    generate_with(seed, true, true)
}

fn generate_with(seed: u64, exact: bool, for_vulkan: bool) -> Module {
    let (mut module, mut rng) = (Module::new(), Rng::new(seed));
    match fill(&mut module, &mut rng, exact, for_vulkan) {
        Ok(()) => module,
        Err(error) => panic!("the generator went wrong on seed {seed}: {error}"),
    }
}

fn fill(module: &mut Module, rng: &mut Rng, exact: bool, for_vulkan: bool) -> Built {
    let mut world = World::new(module, rng, exact, for_vulkan)?;
    for number in 0..rng.weighted(&[2, 4, 3, 1]) {
        let result = rng.chance(70).then(|| world.any_type(rng));
        let b = Builder::new_function(module, &format!("helper{number}"), result);
        let helper = Generator::new(b, rng, &world).helper()?;
        world.helpers.push(helper);
    }
    Generator::new(Builder::new_function(module, "main", None), rng, &world).main()
}

/// Builds one function.
struct Generator<'a> {
    b: Builder<'a>,
    rng: &'a mut Rng,
    world: &'a World,
    /// The values that are visible at the cursor, oldest first.
    values: Vec<Value>,
    /// The pointers that are.
    places: Vec<Value>,
    jumps: Jumps,
    /// How many more statements the function may have.
    budget: usize,
    depth: usize,
}

impl<'a> Generator<'a> {
    fn new(b: Builder<'a>, rng: &'a mut Rng, world: &'a World) -> Self {
        let (values, places) = (Vec::new(), Vec::new());
        Self { b, rng, world, values, places, jumps: Jumps::default(), budget: 0, depth: 0 }
    }

    fn helper(mut self) -> Built<Func> {
        for name in &["a", "b", "c"][..self.rng.below(4)] {
            if self.rng.chance(55) {
                let ty = self.pointer_type();
                let pointer = self.b.param(name, ty);
                self.places.push(pointer);
            } else {
                let value = self.b.param(name, self.world.any_type(self.rng));
                self.values.push(value);
            }
        }
        (self.budget, self.jumps.may_return) = (1 + self.rng.below(6), true);
        self.statements(self.budget)?;
        self.observe_since(0)?;
        self.return_()?;
        Ok(self.b.func())
    }

    fn main(mut self) -> Built {
        let invocations = self.world.invocations;
        let mut entry = EntryPoint::compute([invocations, 1, 1]);
        if let Some(width) = self.world.extras.as_ref().and_then(|extras| extras.width) {
            entry.workgroup_size[0] = Dimension::Override(width);
        }
        self.b.function_mut().entry = Some(entry);
        let id = self.b.param("id", Type::U32);
        self.b.function_mut().param_mut(id).io = Some(Io::Builtin(Builtin::LocalInvocationIndex));
        self.values.push(id);
        if let Some(own) = self.world.own_id {
            let own = self.b.global(own);
            self.b.store(own, id)?;
        }
        for &global in &self.world.kept {
            let resource = self.b.global(global);
            self.b.emit(Op::Keep, &[resource])?;
        }
        // With others in the workgroup, a return would leave them waiting at a barrier.
        self.jumps.may_return = invocations == 1;
        for _ in 0..2 {
            self.budget = 3 + self.rng.below(6);
            let first = self.values.len();
            self.statements(self.budget)?;
            if self.rng.chance(50) {
                self.exchange()?;
            }
            self.observe_since(first)?;
        }
        self.return_()
    }

    fn statements(&mut self, most: usize) -> Built {
        for _ in 0..most {
            if self.budget == 0 {
                break;
            }
            self.budget -= 1;
            self.statement()?;
        }
        Ok(())
    }

    fn statement(&mut self) -> Built {
        type Statement<'a> = fn(&mut Generator<'a>) -> Built;
        let nests = usize::from(self.depth < 3);
        let kinds: [(usize, Statement<'a>); 17] = [
            (9, Self::compute),
            (4, Self::repeat),
            (7, Self::declare),
            (3, Self::by_parts),
            (8, Self::load),
            (14, Self::store),
            (5, Self::overwrite),
            (5, Self::index_snapshot),
            (6, Self::index_value),
            (3, Self::synchronize),
            (if self.world.helpers.is_empty() { 0 } else { 12 }, Self::call),
            (if self.depth > 0 { 8 } else { 1 }, Self::early_exit),
            (7 * nests, Self::if_),
            (3 * nests, Self::switch),
            (3 * nests, Self::for_),
            (7 * nests, Self::loop_),
            (if self.world.extras.is_some() { 25 } else { 0 }, Self::vulkan_statement),
        ];
        kinds[self.rng.weighted(&kinds.map(|kind| kind.0))].1(self)
    }

    fn call(&mut self) -> Built {
        let callee = *self.rng.pick(&self.world.helpers);
        let function = &self.b.module.funcs[callee];
        let params: Vec<Type> = function.params().iter().map(|&param| function.ty(param)).collect();
        let mut args = Vec::new();
        for ty in params {
            args.push(match self.b.module.types.as_pointer(ty) {
                Some(wanted) => self.place_of(wanted)?,
                None => self.value(ty)?,
            });
        }
        let call = self.b.emit(Op::Call(callee), &args)?;
        self.values.extend(self.b.function().first_result(call));
        Ok(())
    }

    /// Between two barriers, reads what any invocation has written.
    fn exchange(&mut self) -> Built {
        let barrier = Op::Barrier(Fences::default().storage(true).workgroup(true));
        self.b.emit(barrier, &[])?;
        let is_shared = |&global: &_| self.b.module.globals[global].space != Space::Private;
        let shared: Vec<_> = self.world.roots.iter().copied().filter(is_shared).collect();
        let root = self.b.global(*self.rng.pick(&shared));
        let place = self.descend(root)?;
        let value = self.b.load(place)?;
        self.values.push(value);
        self.b.emit(barrier, &[]).map(drop)
    }

    /// Lets the values from this one on, or most of them, reach the `out` buffer.
    fn observe_since(&mut self, first: usize) -> Built {
        let mut fresh = self.values[first..].to_vec();
        self.rng.shuffle(&mut fresh);
        fresh.truncate(if self.depth == 0 { 3 } else { 1 });
        for value in fresh {
            self.observe(value)?;
        }
        Ok(())
    }

    fn observe(&mut self, whole: Value) -> Built {
        let scalar = self.any_scalar_of(whole)?;
        let is_float = self.b.ty(scalar).as_scalar().is_some_and(Scalar::is_float);
        let out = self.root(self.world.out)?;
        let path = [is_float.into(), self.rng.below(world::OUTPUTS as usize) as u32];
        let path = path.map(|index| self.b.u32(index));
        let slot = self.b.access(out, &path)?;
        if is_float {
            // Narrowing would round, and GPUs differ on what is too small for an f16.
            let is_exact = self.b.ty(scalar) == Type::F32 || !self.world.exact;
            let value = if is_exact { self.b.convert(scalar, Type::F32)? } else { return Ok(()) };
            return self.b.store(slot, value);
        }
        let (old, word) = (self.b.load(slot)?, self.b.convert(scalar, Type::U32)?);
        let sum = self.b.op(Op::Sub, &[word, old])?;
        self.b.store(slot, sum)
    }
}
