//! The overrides that a host sees, and the sizes that follow them.

use ir_core::{ArrayLen, Dimension, Init, Module, Override, Scalar, SecondaryMap, ValueDef};
use ir_interp::Machine;
use ir_reflect::{Interface, Number, Size};

pub struct Overrides<'m> {
    module: &'m Module,
    defaults: SecondaryMap<Override, Option<u64>>,
    /// For each that the host can set, its place in `listed`.
    places: SecondaryMap<Override, Option<usize>>,
    pub listed: Vec<ir_reflect::Override>,
}

impl<'m> Overrides<'m> {
    pub fn new(module: &'m Module, interface: &Interface) -> Self {
        let computed = Machine::new(module, ir_interp::Options::default()).override_values();
        let (mut defaults, mut places) = (computed.unwrap_or_default(), SecondaryMap::new());
        let mut listed = Vec::new();
        for (which, data) in module.overrides.iter() {
            // Computing fails if one lacks a value, and the constants are known even then.
            if let Some(Init::Const(constant)) = data.init {
                let bits = module.consts.as_scalar(constant).map(|(_, bits)| bits);
                defaults[which] = defaults[which].or(bits);
            }
            let settable = interface.overrides.get(&which);
            let (name, id) = settable.cloned().unwrap_or((None, data.id));
            let name = name.or(data.name.as_deref().map(String::from));
            if let Some(ty) = data.ty.as_scalar().filter(|_| name.is_some() || id.is_some()) {
                places[which] = settable.map(|_| listed.len());
                let (default, settable) =
                    (defaults[which].map(|it| number(ty, it)), settable.is_some());
                listed.push(ir_reflect::Override { name, id, ty, default, settable });
            }
        }
        Self { module, defaults, places, listed }
    }

    pub fn dimension(&self, size: Dimension) -> Size {
        match size {
            Dimension::Fixed(value) => Size { value: Some(value), overrides: Vec::new() },
            Dimension::Override(which) => self.size(which),
        }
    }

    pub fn length(&self, len: ArrayLen) -> Option<Size> {
        match len {
            ArrayLen::Fixed(value) => Some(self.dimension(Dimension::Fixed(value))),
            ArrayLen::Override(which) => Some(self.size(which)),
            ArrayLen::Runtime => None,
        }
    }

    fn size(&self, which: Override) -> Size {
        let (mut reached, mut waiting) = (std::collections::BTreeSet::from([which]), vec![which]);
        while let Some(next) = waiting.pop() {
            let Some(Init::Computed(func)) = self.module.overrides[next].init else { continue };
            let function = &self.module.funcs[func];
            for &arg in function.all_insts().flat_map(|inst| function.args(inst)) {
                if let ValueDef::Override(operand) = function.def(arg)
                    && reached.insert(operand)
                {
                    waiting.push(operand);
                }
            }
        }
        let scalar = self.module.overrides[which].ty.as_scalar();
        let value = scalar.zip(self.defaults[which]).map(|(scalar, bits)| scalar.int_value(bits));
        Size {
            value: value.and_then(|value| value.try_into().ok()),
            overrides: reached.into_iter().filter_map(|each| self.places[each]).collect(),
        }
    }
}

fn number(scalar: Scalar, bits: u64) -> Number {
    match scalar {
        Scalar::Bool => Number::Bool(bits != 0),
        _ if scalar.is_float() => Number::Float(scalar.float_value(bits)),
        _ if scalar.is_signed() => Number::Signed(scalar.int_value(bits) as i64),
        _ => Number::Unsigned(bits),
    }
}
