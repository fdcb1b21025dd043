//! Texture operations, on the made-up textures of [`crate::textures`].

use ir_core::{
    ArrayLen, Inst, Level, Op, Sample, Scalar, TextureClass, TextureDim, TextureType, TypeData,
    Value,
};

use super::memory::{Index, combining};
use super::{Thread, invalid_module};
use crate::state::Lane;
use crate::textures::{Pattern, binding_of};
use crate::{Fault, FaultKind, Texel, TexelAddress, arithmetic};

/// WGSL's limits on the bias of a sample.
const BIAS_RANGE: [f32; 2] = [-16.0, 15.99];

/// The first operand of a texture operation.
#[derive(Clone, Copy)]
struct Texture {
    ty: TextureType,
    handle: Lane,
    pattern: Pattern,
}

impl Texture {
    fn size(self, axis: usize, level: u64) -> u64 {
        self.pattern.size(if self.ty.dim == TextureDim::Cube { 0 } else { axis }, level)
    }

    /// A texture that is compared has a depth format, whose other channels read as 0, 0 and 1.
    fn channels(self, selected: Pattern) -> [Option<u64>; 4] {
        [0, 1, 2, 3].map(|index| match (self.ty.class, index) {
            (TextureClass::Compared, 1..) => Some(Scalar::F32.float_bits((index / 3) as f64)),
            _ => Some(selected.channel(index, self.ty.channel())),
        })
    }
}

impl Thread<'_> {
    /// `access` of a binding array of textures or samplers.
    pub(super) fn pick_handle(
        &mut self,
        inst: Inst,
        len: ArrayLen,
        args: &[Value],
    ) -> Result<(), Fault> {
        let &[array, index] = args else { return Err(invalid_module()) };
        let count = match len {
            ArrayLen::Fixed(count) => count,
            ArrayLen::Override(which) => self.program.override_count(which)?,
            // The host has bound as many as are asked for.
            ArrayLen::Runtime => Lane::NO_MEMORY,
        };
        let picked = &self.types[self.function.ty(self.result(inst))];
        let is_sampler = matches!(picked, TypeData::Sampler { .. });
        let handle = match self.int(index).map(|index| self.index(index, count.into())) {
            Ok(Index::At(element)) => Lane { memory: element as u32, ..self.lane(array) },
            // No sampler gives zeros, so the policy `zero` takes the last.
            Ok(Index::Nowhere) if is_sampler => Lane { memory: count - 1, ..self.lane(array) },
            Ok(Index::Nowhere) => Lane::pointer(Lane::NO_MEMORY, 0),
            Ok(Index::OutOfBounds(fault)) | Err(fault) => self.defer(|| fault),
        };
        self.give(inst, handle);
        Ok(())
    }

    pub(super) fn use_texture(&mut self, inst: Inst, op: Op, args: &[Value]) -> Result<(), Fault> {
        let Some(seed) = self.state.texture_seed else {
            let message = format!("`{}` needs a texture, and none can be given", op.name());
            return Err(Fault::new(FaultKind::Unsupported, message));
        };
        let TypeData::Texture(ty) = self.types[self.function.ty(args[0])] else {
            return Err(invalid_module());
        };
        let (handle, rest) = (self.state.need(self.lane(args[0]))?, &args[1..]);
        let texture = Texture { ty, handle, pattern: Pattern::new(seed, handle) };
        let undefined = rest.iter().flat_map(|&arg| self.lanes(arg)).find(|lane| !lane.defined);
        let lanes = match (op, undefined.copied()) {
            _ if handle.memory == Lane::NO_MEMORY => [Some(0); 4],
            (Op::TextureStore | Op::TextureAtomic(_) | Op::TextureAtomicFetch(_), _) => {
                self.write_texel(texture, op, rest)?
            }
            (_, Some(undefined)) => {
                self.give(inst, undefined);
                return Ok(());
            }
            (Op::TextureSample(kind), _) => self.sample(texture, kind, rest)?,
            (Op::TextureLoad, _) => self.load_texel(texture, rest)?,
            (Op::TextureLevels, _) => [Some(texture.pattern.levels()); 4],
            (Op::TextureLayers, _) => [Some(texture.pattern.layers()); 4],
            (Op::TextureSamples, _) => [Some(Pattern::SAMPLES); 4],
            _ => {
                let level = rest.first().map_or(0, |&level| self.lane(level).bits);
                [0, 1, 2, 3].map(|axis| Some(texture.size(axis, level)))
            }
        };
        let Some(result) = self.function.first_result(inst) else { return Ok(()) };
        for (register, bits) in self.function_plan.registers[result].clone().zip(lanes) {
            self.own.registers[register] =
                bits.map_or_else(|| self.undefined("this reads an unspecified texel"), Lane::of);
        }
        Ok(())
    }

    /// The lanes of a defined operand.
    fn numbers(&self, value: Value) -> impl Iterator<Item = f64> + '_ {
        let scalar = self.function.ty(value).shape().map_or(Scalar::U64, |shape| shape.0);
        self.lanes(value).iter().map(move |lane| match scalar.is_float() {
            true => scalar.float_value(lane.bits),
            false => scalar.int_value(lane.bits) as f64,
        })
    }

    fn sample(
        &self,
        texture: Texture,
        kind: Sample,
        args: &[Value],
    ) -> Result<[Option<u64>; 4], Fault> {
        let (sampler, operands) = (self.lane(args[0]), &args[1..]);
        let level = if kind.level == Level::Zero { Level::Exact } else { kind.level };
        let gather = kind.gather.map_or(0, |channel| 1 + channel as u64);
        let settings = [level as u64, gather, kind.compare.into(), kind.clamp_to_edge.into()];
        let mut selected =
            settings.into_iter().fold(texture.pattern.with_handle(sampler), Pattern::with);
        let (operands, offset) = operands.split_at(operands.len() - usize::from(kind.offset));
        let mut numbers: smallvec::SmallVec<[f64; 12]> =
            operands.iter().flat_map(|&operand| self.numbers(operand)).collect();
        match (kind.level, numbers.last_mut()) {
            (Level::Zero, _) => numbers.push(0.0),
            (Level::Bias, Some(bias)) => *bias = self.bias(*bias as f32)?.into(),
            _ => {}
        }
        numbers.extend(offset.iter().flat_map(|&offset| self.numbers(offset)));
        selected = numbers.into_iter().fold(selected, Pattern::with_number);
        let channel = |index| Some(selected.channel(index, texture.ty.channel()));
        Ok(match kind.gather {
            Some(_) => [0, 1, 2, 3].map(channel),
            None if kind.compare => [channel(0); 4],
            None => texture.channels(selected),
        })
    }

    fn bias(&self, given: f32) -> Result<f32, Fault> {
        if !self.program.module.clamps_bias {
            return Ok(given);
        }
        let operands = [given, BIAS_RANGE[0], BIAS_RANGE[1]]
            .map(|number| (Scalar::F32, Lane::of(number.to_bits().into())));
        let clamped = arithmetic::lane(Op::Clamp, &operands, Scalar::F32, 0);
        Ok(f32::from_bits(clamped.ok_or_else(invalid_module)?.bits as u32))
    }

    /// The texel that a coordinate and a layer name.
    fn address(&self, texture: Texture, args: &[Value]) -> Result<TexelAddress, Fault> {
        let (scalar, _) = self.function.ty(args[0]).shape().ok_or_else(invalid_module)?;
        let mut coordinates = [0; 3];
        for (coordinate, &lane) in coordinates.iter_mut().zip(self.lanes(args[0])) {
            *coordinate = scalar.int_value(self.state.need(lane)?.bits) as i64;
        }
        let layer = if texture.ty.arrayed { self.int(args[1])? as i64 } else { 0 };
        let (binding, element) = (binding_of(texture.handle), texture.handle.memory);
        Ok(TexelAddress { binding, element, coordinates, layer })
    }

    /// `part` is a level or a sample.
    fn texel(&self, texture: Texture, address: TexelAddress, part: i64) -> [Option<u64>; 4] {
        let made_up = || {
            let place = address.coordinates.into_iter().chain([address.layer, part]);
            texture.channels(place.fold(texture.pattern, |so_far, at| so_far.with(at as u64)))
        };
        self.state.texels.get(&address).map_or_else(made_up, |stored| stored.channels)
    }

    fn load_texel(&self, texture: Texture, args: &[Value]) -> Result<[Option<u64>; 4], Fault> {
        let (ty, mut is_nowhere) = (texture.ty, false);
        let mut hold = |index: i64, count: u64| match self.index(index.into(), count) {
            Index::At(held) => held as i64,
            // With no policy the pattern goes on past the edge, so that the run does too.
            Index::OutOfBounds(_) => index,
            Index::Nowhere => {
                is_nowhere = true;
                0
            }
        };
        let mut address = self.address(texture, args)?;
        let parts = if ty.multisampled { Pattern::SAMPLES } else { texture.pattern.levels() };
        let part = match args.get(1 + usize::from(ty.arrayed)) {
            Some(&part) if ty.class != TextureClass::External => {
                hold(self.int(part)? as i64, parts)
            }
            _ => 0,
        };
        let level = if ty.multisampled { 0 } else { part as u64 };
        address.layer = hold(address.layer, texture.pattern.layers());
        for (axis, coordinate) in address.coordinates.iter_mut().enumerate() {
            *coordinate = hold(*coordinate, texture.size(axis, level));
        }
        Ok(if is_nowhere { [Some(0); 4] } else { self.texel(texture, address, part) })
    }

    /// Gives what the texel held. A write past the edge is kept too, as a larger texture would.
    fn write_texel(
        &mut self,
        texture: Texture,
        op: Op,
        args: &[Value],
    ) -> Result<[Option<u64>; 4], Fault> {
        let (address, scalar) = (self.address(texture, args)?, texture.ty.channel());
        let (old, value) = (self.texel(texture, address, 0), self.lanes(args[args.len() - 1]));
        let mut channels = old;
        channels.iter_mut().zip(value).for_each(|(channel, lane)| *channel = lane.known());
        if let Op::TextureAtomic(update) | Op::TextureAtomicFetch(update) = op
            && let Some(combine) = combining(update)
        {
            let held = old[0].map_or(Lane::UNSPECIFIED, Lane::of);
            channels[0] =
                arithmetic::combine(combine, scalar, held, value[0]).and_then(Lane::known);
        }
        if self.state.texels.insert(address, Texel { scalar, channels }).is_none() {
            self.state.reserve(size_of::<(TexelAddress, Texel)>())?;
        }
        Ok(old)
    }
}
