//! How each value of a `for.simd` loop differs from lane to lane, and whether vectors can hold all.
//!
//! Only live lanes count. So the counter of a search is uniform, as the lanes that have left it keep
//! their results elsewhere. The level that it finds is not, but neighbouring points mostly agree on
//! it. Such a value becomes a *key*: the rest of its region runs once for each value that it has,
//! on the lanes that have it, and there loads whole rows where it would else gather.

use ir_analysis::stencil::cost;
use ir_core::{Event, Function, Inst, Module, Op, Region, Scalar, Type, Value, ValueDef};
use rustc_hash::{FxHashMap, FxHashSet};

/// The writer recurses, so deeper loops are left to the compiler.
const DEEPEST: usize = 32;
/// Each key, and each carried value that turns out to vary, takes another walk of the body.
const MOST_KEYS: usize = 16;
const MOST_WALKS: usize = 64;
/// So much slow arithmetic may be repeated for each value of a key, for each gather that it saves.
const REPEATED_PER_GATHER: u64 = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shape {
    /// The same in all lanes.
    Uniform,
    /// An `i64` that grows by one amount from lane to lane, or a pointer with such an index.
    Linear,
    Varying,
}

#[derive(Default)]
pub struct Shapes {
    /// Those that are not uniform where they are defined.
    shapes: FxHashMap<Value, Shape>,
    pub keys: Vec<Value>,
    /// The parameters of `loop`s that some jump gives different values in different lanes.
    divergent: FxHashSet<Value>,
    /// The indices that are neither uniform nor linear, in program order.
    scattered: Vec<Value>,
    /// Whether some vector has elements of 8 bytes.
    pub is_wide: bool,
}

impl Shapes {
    /// For the body of a loop, or `None` if something in it has no vector form.
    pub fn of(module: &Module, function: &Function, body: Region) -> Option<Self> {
        let &[index] = function.region_params(body) else { return None };
        (function.ty(index) == Type::I64).then_some(())?;
        let (mut keys, mut divergent) = (Vec::new(), FxHashSet::default());
        for _ in 0..MOST_WALKS {
            let known = divergent.len();
            let mut shapes = Self { keys, divergent, ..Self::default() };
            shapes.shapes.insert(index, Shape::Linear);
            shapes.walk(module, function, body)?;
            if shapes.divergent.len() == known {
                let Some(key) = shapes.next_key(function) else { return Some(shapes) };
                shapes.keys.push(key);
                shapes.divergent.clear();
            }
            (keys, divergent) = (shapes.keys, shapes.divergent);
        }
        None
    }

    /// The shape that the users of a value see.
    pub fn get(&self, value: Value) -> Shape {
        if self.keys.contains(&value) { Shape::Uniform } else { self.as_defined(value) }
    }

    pub fn as_defined(&self, value: Value) -> Shape {
        self.shapes.get(&value).copied().unwrap_or(Shape::Uniform)
    }

    fn walk(&mut self, module: &Module, function: &Function, body: Region) -> Option<()> {
        let mut depth = 0;
        for event in function.walk(body) {
            match event {
                Event::Inst(inst) => self.add(module, function, inst)?,
                Event::Enter(_) if depth == DEEPEST => return None,
                Event::Enter(_) => depth += 1,
                Event::Leave(_) => depth -= 1,
                Event::Done(_) => {}
            }
        }
        Some(())
    }

    /// The first value that would repay being a key.
    fn next_key(&self, function: &Function) -> Option<Value> {
        let sources: Vec<Value> =
            self.scattered.iter().filter_map(|&index| self.source(function, index)).collect();
        let repays = |&key: &Value| {
            let gathers = sources.iter().filter(|&&source| source == key).count() as u64;
            let repeated =
                region_of(function, key).map(|all| cost::of_slow_arithmetic(function, all));
            repeated.is_some_and(|repeated| repeated <= REPEATED_PER_GATHER * gathers)
        };
        let limit = if self.keys.len() < MOST_KEYS { MOST_WALKS } else { 0 };
        sources.iter().copied().take(limit).find(repays)
    }

    /// A varying integer from which an index is worked out, if rows would follow from knowing it.
    fn source(&self, function: &Function, mut value: Value) -> Option<Value> {
        let is_int = |value: Value| function.ty(value).as_scalar().is_some_and(Scalar::is_int);
        while let Some(inst) = function.def_inst(value) {
            let (op, args) = (function.op(inst), function.args(inst));
            let args = if op == Op::Select { &args[1..] } else { args };
            let varying = args.iter().copied().find(|&arg| self.get(arg) == Shape::Varying);
            let is_linear = args.iter().any(|&arg| self.get(arg) == Shape::Linear);
            match varying {
                _ if !op.is_lanewise() && op != Op::Convert => break,
                _ if is_linear && !matches!(op, Op::Add | Op::Sub) => return None,
                Some(operand) if is_int(operand) => value = operand,
                _ => break,
            }
        }
        Some(value)
    }

    /// Notes the parameters of a loop that get a value that is not uniform.
    fn pass(&mut self, params: &[Value], values: &[Value]) {
        for (&param, &value) in params.iter().zip(values) {
            if self.get(value) != Shape::Uniform {
                self.divergent.insert(param);
            }
        }
    }

    fn add_loop(&mut self, function: &Function, inst: Inst) -> Option<()> {
        let regions = function.regions(inst);
        let params = || regions.iter().flat_map(|&region| function.region_params(region));
        let goes_on = |&jump: &Inst| {
            function.op(jump) != Op::Break && function.jump_target(jump) == Some(inst)
        };
        let ends = function.insts_within(regions[0]).filter(|&it| function.op(it).is_terminator());
        let holds = |&key: &Value| {
            let owner = region_of(function, key).and_then(|region| function.owner(region));
            owner.is_some_and(|owner| {
                owner == inst || function.ancestors(owner).any(|it| it == inst)
            })
        };
        // Lanes then end a turn at different times, each with what is uniform among them alone.
        if ends.filter(goes_on).count() > 1 || self.keys.iter().any(holds) {
            self.divergent.extend(params());
        }
        self.pass(function.region_params(regions[0]), function.args(inst));
        for &param in params() {
            function.ty(param).as_scalar()?;
            if self.divergent.contains(&param) {
                self.vary(function, param)?;
            }
        }
        function.results(inst).iter().try_for_each(|&result| self.vary(function, result))
    }

    fn add_jump(&mut self, function: &Function, jump: Inst) -> Option<()> {
        let (target, args) = (function.jump_target(jump)?, function.args(jump));
        let params = |index: usize| function.region_params(function.regions(target)[index]);
        match (function.op(target), function.op(jump)) {
            (Op::Loop, Op::Break) => {}
            (Op::Loop, Op::BreakIf) => self.pass(params(0), &args[1..]),
            (Op::Loop, _) if function.parent(jump) == Some(function.regions(target)[1]) => {
                self.pass(params(0), args);
            }
            (Op::Loop, _) => self.pass(params(1), args),
            _ => {}
        }
        Some(())
    }

    fn add(&mut self, module: &Module, function: &Function, inst: Inst) -> Option<()> {
        let (op, args, results) = (function.op(inst), function.args(inst), function.results(inst));
        let shapes: Vec<Shape> = args.iter().map(|&arg| self.get(arg)).collect();
        let is_uniform = shapes.iter().all(|&shape| shape == Shape::Uniform);
        match (op, &shapes[..]) {
            (Op::Loop, _) => self.add_loop(function, inst),
            (Op::If, _) => results.iter().try_for_each(|&result| self.vary(function, result)),
            (Op::For(_), [Shape::Uniform, Shape::Uniform, ..]) => {
                let carried = &function.region_params(function.regions(inst)[0])[1..];
                carried.iter().chain(results).try_for_each(|&value| self.vary(function, value))
            }
            (Op::Yield | Op::Break | Op::BreakIf | Op::Continue, _) => {
                self.add_jump(function, inst)
            }
            _ if is_uniform && (op == Op::Load || op.effects().is_pure()) && !op.is_call() => {
                (!op.has_regions()).then_some(())
            }
            (Op::Access, &[Shape::Uniform, index]) => {
                let types = &module.types;
                let array = types.as_array(types.as_pointer(function.ty(args[0]))?.pointee)?;
                (array.element.as_scalar()?.size() == array.stride).then_some(())?;
                if index == Shape::Varying {
                    self.is_wide = true;
                    self.scattered.push(args[1]);
                }
                self.shapes.insert(results[0], index);
                Some(())
            }
            (Op::Prefetch, [Shape::Uniform, Shape::Uniform | Shape::Linear, Shape::Uniform]) => {
                Some(())
            }
            (Op::Load, _) => self.vary(function, results[0]),
            (Op::Store, [Shape::Linear | Shape::Varying, _]) => self.hold(function, args[1]),
            (Op::Add | Op::Sub, [Shape::Linear, Shape::Linear])
            | (
                Op::Add | Op::Sub | Op::Mul,
                [Shape::Linear, Shape::Uniform] | [Shape::Uniform, Shape::Linear],
            ) => {
                self.shapes.insert(results[0], Shape::Linear);
                Some(())
            }
            _ if op.is_lanewise() || matches!(op, Op::Convert | Op::Bitcast) => {
                let &[result] = results else { return None };
                (op.effects().is_pure() && op != Op::RoundToF16).then_some(())?;
                args.iter().try_for_each(|&arg| self.hold(function, arg))?;
                self.vary(function, result)
            }
            _ => None,
        }
    }

    fn vary(&mut self, function: &Function, value: Value) -> Option<()> {
        self.shapes.insert(value, Shape::Varying);
        self.hold(function, value)
    }

    /// Notes that a vector must hold the value.
    fn hold(&mut self, function: &Function, value: Value) -> Option<()> {
        let scalar = function.ty(value).as_scalar().filter(|&scalar| scalar != Scalar::F16)?;
        self.is_wide |= scalar.size() == 8;
        Some(())
    }
}

/// The region that defines a value.
fn region_of(function: &Function, value: Value) -> Option<Region> {
    match function.def(value) {
        ValueDef::Param(region) => Some(region),
        _ => function.parent(function.def_inst(value)?),
    }
}
