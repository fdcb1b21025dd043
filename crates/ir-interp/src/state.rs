//! What all the invocations of a run share.

use ir_core::{Func, Inst};
use rustc_hash::FxHashMap;

use crate::execute::FieldData;
use crate::externals::Callback;
use crate::{Buffer, ByteState, DeviceBytes, ExternalEvent, Fault, FaultKind, Options, Texels};

/// How many bytes of registers and memory one run may allocate.
const MEMORY_LIMIT: usize = 1 << 28;

/// One scalar, pointer or field in a register.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Lane {
    /// A scalar's bits, zero-extended, or a pointer's byte offset. If the lane is not defined, the
    /// number of the fault that its use would raise.
    pub bits: u64,
    /// A pointer's buffer, or a field's number.
    pub memory: u32,
    pub defined: bool,
}

impl Lane {
    /// The memory of the running invocation: its function and private variables.
    pub const OWN_MEMORY: u32 = u32::MAX;
    /// Where a pointer out of bounds leads when reads give zero and writes do nothing.
    pub const NO_MEMORY: u32 = u32::MAX - 1;
    pub const ZERO: Self = Self::of(0);
    /// The first fault in [`State::deferred`] is that of an unspecified constant.
    pub const UNSPECIFIED: Self = Self { defined: false, ..Self::ZERO };

    pub const fn of(bits: u64) -> Self {
        Self::pointer(0, bits)
    }

    pub const fn pointer(memory: u32, offset: u64) -> Self {
        Self { bits: offset, memory, defined: true }
    }

    pub fn known(self) -> Option<u64> {
        self.defined.then_some(self.bits)
    }
}

pub(crate) struct State {
    pub options: Options,
    /// The caller's buffers, then those of the current run.
    pub buffers: Vec<Buffer>,
    /// How many are the caller's.
    pub lasting_buffers: usize,
    pub fields: Vec<FieldData>,
    pub scratch: FxHashMap<(Func, Inst), u32>,
    /// For each external function. One is taken out while it runs.
    pub callbacks: Vec<Option<Callback>>,
    /// Each with the number of its invocation.
    pub events: Vec<(u64, ExternalEvent)>,
    /// What the made-up textures follow from, if there are any.
    pub texture_seed: Option<u64>,
    pub texels: Texels,
    /// The device address of each buffer that has one.
    pub device_addresses: Vec<(u64, u32)>,
    /// What the memory at all other addresses follows from, if there is any.
    pub device_seed: Option<u64>,
    pub device_bytes: DeviceBytes,
    pub started_invocations: u64,
    pub domain: [i64; 3],
    pub fuel: u64,
    pub allocated: usize,
    /// Faults that wait until an unspecified value or a stray pointer matters.
    deferred: Vec<Fault>,
    deferred_at: FxHashMap<(Func, Inst), u64>,
    pub first_undefined_output: Option<Fault>,
    pub read_nan_bits: bool,
    pub discarded: bool,
    /// What the caller is to see, while a discarded fragment runs on as a helper.
    before_helping: Option<(Vec<Buffer>, Texels, DeviceBytes, Option<Fault>)>,
}

impl State {
    pub fn new(options: Options) -> Self {
        Self {
            fuel: options.fuel,
            options,
            buffers: Vec::new(),
            lasting_buffers: 0,
            fields: Vec::new(),
            scratch: FxHashMap::default(),
            callbacks: Vec::new(),
            events: Vec::new(),
            texture_seed: None,
            texels: Texels::new(),
            device_addresses: Vec::new(),
            device_seed: None,
            device_bytes: DeviceBytes::new(),
            started_invocations: 0,
            domain: [0; 3],
            allocated: 0,
            deferred: vec![Fault::new(FaultKind::UndefinedRead, "an unspecified constant is used")],
            deferred_at: FxHashMap::default(),
            first_undefined_output: None,
            read_nan_bits: false,
            discarded: false,
            before_helping: None,
        }
    }

    /// Lets the run go on, until [`Self::end_helping`] takes back all that it does from here.
    pub fn begin_helping(&mut self) {
        self.before_helping.get_or_insert_with(|| {
            let buffers = self.buffers[..self.lasting_buffers].to_vec();
            (
                buffers,
                self.texels.clone(),
                self.device_bytes.clone(),
                self.first_undefined_output.clone(),
            )
        });
    }

    pub fn end_helping(&mut self) {
        if let Some(before) = self.before_helping.take() {
            (self.buffers, self.texels, self.device_bytes, self.first_undefined_output) = before;
        }
    }

    #[inline]
    pub fn burn(&mut self, fuel: usize) -> Result<(), Fault> {
        self.fuel = self.fuel.checked_sub(fuel as u64).ok_or_else(|| {
            let message = format!("the run takes more than {} steps", self.options.fuel);
            Fault::new(FaultKind::OutOfFuel, message)
        })?;
        Ok(())
    }

    /// Asks leave to allocate.
    pub fn reserve(&mut self, bytes: usize) -> Result<(), Fault> {
        self.allocated = self.allocated.saturating_add(bytes);
        if self.allocated > MEMORY_LIMIT {
            let message = format!("the run needs more than {} MiB", MEMORY_LIMIT >> 20);
            return Err(Fault::new(FaultKind::TooLarge, message));
        }
        Ok(())
    }

    pub fn add_buffer(&mut self, bytes: Vec<u8>, state: ByteState) -> u32 {
        self.buffers.push(Buffer::new(bytes, state));
        self.buffers.len() as u32 - 1
    }

    /// A lane whose use raises this fault.
    pub fn defer(&mut self, fault: Fault) -> Lane {
        self.deferred.push(fault);
        Lane { bits: self.deferred.len() as u64 - 1, ..Lane::UNSPECIFIED }
    }

    /// As [`Self::defer`], keeping only the first fault of each instruction.
    pub fn defer_at(&mut self, site: (Func, Inst), fault: impl FnOnce() -> Fault) -> Lane {
        if let Some(&bits) = self.deferred_at.get(&site) {
            return Lane { bits, ..Lane::UNSPECIFIED };
        }
        let lane = self.defer(fault());
        self.deferred_at.insert(site, lane.bits);
        lane
    }

    /// The lane, which now matters and so must be defined.
    #[inline]
    pub fn need(&self, lane: Lane) -> Result<Lane, Fault> {
        if lane.defined { Ok(lane) } else { Err(self.deferred[lane.bits as usize].clone()) }
    }

    /// Notes a lane that the caller will see.
    pub fn publish(&mut self, lane: Lane) {
        if !lane.defined && self.first_undefined_output.is_none() {
            self.first_undefined_output = self.need(lane).err();
        }
    }
}
