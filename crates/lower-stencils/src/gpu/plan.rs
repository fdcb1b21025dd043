//! What a host must bind and dispatch to run one kernel.

use ir_analysis::stencil::LoweredParam;
use ir_core::{Axis, Scalar};

/// How to run one kernel. Its `Display` is JSON.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Plan {
    /// The kernel's name.
    pub kernel: String,
    /// The bind group, or descriptor set, of all its buffers.
    pub group: u32,
    /// Its buffers, in the order of their bindings. None may overlap another, unless both say so.
    pub buffers: Vec<Buffer>,
    /// What the uniform buffer holds.
    pub parameters: Vec<Parameter>,
    /// Where in that buffer the host also writes, before each dispatch, how many times its step has
    /// run so far. It has the type of the domain's sizes. Only CUDA has it.
    pub turn: Option<u32>,
    /// What to dispatch, in order. Each dispatch must see the stores of those before it.
    pub steps: Vec<Step>,
}

/// One buffer of a [`Plan`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Buffer {
    /// Its number within the group.
    pub binding: u32,
    /// Its name in the source.
    pub name: String,
    /// What it is for.
    pub role: Role,
    /// For a field, the type of its elements in the buffer: in a shader `bool` is `u32`.
    pub element: Option<Scalar>,
    /// Whether it is bound for writing too.
    pub writable: bool,
    /// Whether it may overlap other such buffers, as far as the kernel's own rules let it.
    pub may_overlap: bool,
    /// How large the host must make it, unless it is an argument.
    pub size: Option<Size>,
}

/// What a [`Buffer`] is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// The uniform buffer, which the host fills as [`Plan::parameters`] says.
    Parameters,
    /// The storage buffer for the kernel's field or pointer parameter at this index.
    Argument(usize),
    /// A storage buffer of the kernel's own, which may hold anything at first.
    Workspace,
}

/// One scalar in the uniform buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name, made from that of the kernel's parameter.
    pub name: String,
    /// Bytes from the start of the buffer.
    pub offset: u32,
    /// The target's type of indices. A scalar parameter keeps its type, with `bool` as `u32`.
    pub ty: Scalar,
    /// What it stands for. An origin counts elements from the start of the field's buffer.
    pub value: LoweredParam,
}

/// A number that may depend on the domain: its size along an axis plus a constant, or else zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Count {
    /// The axis whose size counts, if any.
    pub axis: Option<Axis>,
    /// What is added.
    pub plus: i32,
}

impl Count {
    pub(super) const ONE: Self = Self { axis: None, plus: 1 };

    pub(super) fn along(axis: Axis, plus: i32) -> Self {
        Self { axis: Some(axis), plus }
    }

    /// The number for a domain.
    pub fn on(self, domain: [u32; 3]) -> u32 {
        self.axis.map_or(0, |axis| domain[axis as usize]).saturating_add_signed(self.plus)
    }
}

/// The size of a buffer: some bytes for each of a box of points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Size {
    /// Bytes per point.
    pub bytes: u32,
    /// The points along I, J and K.
    pub points: [Count; 3],
}

impl Size {
    /// The bytes for a domain: at least one point's, in whole words, so that it can be bound.
    pub fn on(self, domain: [u32; 3]) -> u64 {
        let counts = self.points.iter().map(|count| u64::from(count.on(domain).max(1)));
        counts.fold(self.bytes.into(), u64::saturating_mul).saturating_add(3) & !3
    }
}

/// Dispatches that run in order, several times over.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// How many times.
    pub repeat: Count,
    /// What runs each time.
    pub dispatches: Vec<Dispatch>,
}

/// One run of an entry point.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dispatch {
    /// The entry point's name.
    pub entry: String,
    /// The bindings that it uses, in order.
    pub bindings: Vec<u32>,
    /// How many invocations it needs along X, Y and Z. More do no harm.
    pub invocations: [Count; 3],
    /// How many there are in a workgroup.
    pub workgroup_size: [u32; 3],
}

/// A dispatch on one domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Launch<'a> {
    /// What runs.
    pub dispatch: &'a Dispatch,
    /// The number of workgroups along X, Y and Z, of which none is zero.
    pub workgroups: [u32; 3],
    /// The value for [`Plan::turn`].
    pub turn: u32,
}

impl Plan {
    /// Every dispatch for a domain, in order, with its number of workgroups along X, Y and Z.
    pub fn dispatches(&self, domain: [u32; 3]) -> Vec<(&Dispatch, [u32; 3])> {
        self.launches(domain).map(|launch| (launch.dispatch, launch.workgroups)).collect()
    }

    /// The same, each with its turn.
    pub fn launches(&self, domain: [u32; 3]) -> impl Iterator<Item = Launch<'_>> {
        let turns = self
            .steps
            .iter()
            .flat_map(move |step| (0..step.repeat.on(domain)).map(move |turn| (step, turn)));
        let all = turns.flat_map(move |(step, turn)| {
            step.dispatches.iter().map(move |dispatch| {
                let workgroups = [0, 1, 2].map(|axis| {
                    dispatch.invocations[axis].on(domain).div_ceil(dispatch.workgroup_size[axis])
                });
                Launch { dispatch, workgroups, turn }
            })
        });
        all.filter(|launch| !launch.workgroups.contains(&0))
    }
}
