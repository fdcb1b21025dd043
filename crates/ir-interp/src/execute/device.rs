//! Loads and stores through device addresses.

use ir_core::{Alignment, Inst, Scalar, Value};

use super::{Thread, invalid_module};
use crate::state::Lane;
use crate::textures::Pattern;
use crate::{Fault, FaultKind};

/// What one stored byte of made-up memory costs.
const BYTES_PER_ENTRY: usize = 16;

/// Where an address leads.
enum Place {
    Buffer(Lane),
    /// An address in made-up memory, and what that follows from.
    MadeUp(u64, u64),
}

impl Thread<'_> {
    /// `device_load` or `device_store`.
    pub(super) fn access_device(
        &mut self,
        inst: Inst,
        alignment: Alignment,
        args: &[Value],
    ) -> Result<(), Fault> {
        let value = args.get(1).copied().unwrap_or_else(|| self.result(inst));
        let (scalar, lanes) = self.function.ty(value).shape().ok_or_else(invalid_module)?;
        let size = u64::from(scalar.size());
        match (self.find_address(args[0], size * u64::from(lanes), alignment)?, args.len()) {
            (Place::Buffer(pointer), 1) => self.load(inst, pointer),
            (Place::Buffer(pointer), _) => self.store(pointer, value),
            (Place::MadeUp(start, seed), count) => (0..lanes as usize).try_for_each(|index| {
                let address = start.wrapping_add(index as u64 * size);
                if count == 2 {
                    return self.write_made_up(address, scalar, self.lanes(value)[index]);
                }
                self.lanes_mut(value)[index] = self.read_made_up(address, scalar, seed);
                Ok(())
            }),
        }
    }

    fn find_address(
        &self,
        address: Value,
        size: u64,
        alignment: Alignment,
    ) -> Result<Place, Fault> {
        let mut words = self.lanes(address).iter().rev();
        let address =
            words.try_fold(0, |high, &word| Ok(high << 32 | self.state.need(word)?.bits))?;
        let stray = |what: &str| {
            let message =
                format!("the access of {size} bytes at device address {address:#x} {what}");
            Err(Fault::new(FaultKind::OutOfBounds, message))
        };
        // Seeded addresses are any numbers, so beside made-up memory none is misaligned.
        if self.state.device_seed.is_none() && address % u64::from(alignment.bytes()) != 0 {
            return stray(&format!("is not aligned to {} bytes", alignment.bytes()));
        }
        for &(start, buffer) in &self.state.device_addresses {
            let length = self.state.buffers[buffer as usize].bytes().len() as u64;
            let offset = address.wrapping_sub(start);
            if offset < length && size <= length - offset {
                return Ok(Place::Buffer(Lane::pointer(buffer, offset)));
            } else if offset < length || start.wrapping_sub(address) < size {
                return stray("crosses the end of a buffer");
            }
        }
        let made_up = self.state.device_seed.map(|seed| Ok(Place::MadeUp(address, seed)));
        made_up.unwrap_or_else(|| stray("is in no buffer"))
    }

    fn read_made_up(&mut self, start: u64, scalar: Scalar, seed: u64) -> Lane {
        let bits = (0..scalar.size().into()).rev().try_fold(0, |bits, index| {
            let address = start.wrapping_add(index);
            let stored = self.state.device_bytes.get(&address).copied();
            Some(bits << 8 | u64::from(stored.unwrap_or_else(|| Some(made_up(seed, address)))?))
        });
        bits.map_or_else(|| self.undefined("this reads bytes that are unspecified"), Lane::of)
    }

    fn write_made_up(&mut self, start: u64, scalar: Scalar, lane: Lane) -> Result<(), Fault> {
        self.state.publish(lane);
        // These bytes do not remember that another NaN would be as right.
        let is_nan = |bits| scalar.is_float() && scalar.float_value(bits).is_nan();
        self.state.read_nan_bits |= lane.known().is_some_and(is_nan);
        for index in 0..scalar.size().into() {
            let byte = lane.known().map(|bits| (bits >> (8 * index)) as u8);
            if self.state.device_bytes.insert(start.wrapping_add(index), byte).is_none() {
                self.state.reserve(BYTES_PER_ENTRY)?;
            }
        }
        Ok(())
    }
}

/// A byte of a word that is below 4 for an even seed, as an index or a count should be, and
/// otherwise at times a float from 1 to 2.
fn made_up(seed: u64, address: u64) -> u8 {
    let hash = Pattern(seed).with(address / 4).0;
    let word = if seed & hash & 1 == 1 {
        1f32.to_bits() | (hash >> 41) as u32
    } else {
        (hash >> 62) as u32
    };
    word.to_le_bytes()[address as usize % 4]
}
