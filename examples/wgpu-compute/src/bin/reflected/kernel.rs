//! A host for any compute shader whose resources are buffers.

use std::borrow::Cow;
use std::error::Error;

use reglet::Reflection;
use reglet::ir::Scalar;
use reglet::reflect::{Layout, Resource, ResourceKind, Shape, Slot};
use wgpu::util::{BufferInitDescriptor, DeviceExt, DownloadBuffer};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

pub struct Kernel {
    reflection: Reflection,
    pipeline: wgpu::ComputePipeline,
    groups: Vec<wgpu::BindGroupLayout>,
    buffers: Vec<Buffer>,
    workgroups: u32,
}

struct Buffer {
    name: Option<String>,
    slot: Slot,
    layout: Layout,
    entry: wgpu::BindGroupLayoutEntry,
    usage: wgpu::BufferUsages,
    bytes: Vec<u8>,
}

impl Buffer {
    /// A buffer of zeros, whose runtime-sized array has `elements`.
    fn new(reflection: &Reflection, resource: &Resource, elements: u32) -> Result<Self> {
        let (ty, usage, min_size, layout) = match &resource.kind {
            ResourceKind::UniformBuffer { min_size, layout } => {
                (wgpu::BufferBindingType::Uniform, wgpu::BufferUsages::UNIFORM, *min_size, layout)
            }
            ResourceKind::StorageBuffer { min_size, layout } => {
                let ty =
                    wgpu::BufferBindingType::Storage { read_only: !resource.access.can_write() };
                (ty, wgpu::BufferUsages::STORAGE, *min_size, layout)
            }
            other => return Err(format!("this host binds only buffers, not {other:?}").into()),
        };
        let last = match layout.shape {
            Shape::Struct { index } => {
                reflection.structs[index].members.last().map(|it| &it.layout)
            }
            _ => None,
        };
        let stride = match last.unwrap_or(layout).shape {
            Shape::Array { length: None, stride, .. } => stride,
            _ => 0,
        };
        let min_binding_size = wgpu::BufferSize::new(min_size.into());
        let slot = resource.slots[0];
        Ok(Self {
            name: resource.name.clone(),
            slot,
            layout: layout.clone(),
            entry: wgpu::BindGroupLayoutEntry {
                binding: slot.index,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size },
                count: None,
            },
            usage: usage | wgpu::BufferUsages::COPY_SRC,
            bytes: vec![0; (min_size + stride * elements.saturating_sub(1)) as usize],
        })
    }
}

impl Kernel {
    /// The first entry point of a shader, to be run for each of `elements`.
    pub fn new(
        device: &wgpu::Device,
        wgsl: &str,
        overrides: &[(&str, f64)],
        elements: u32,
    ) -> Result<Self> {
        let mut options = reglet::Options::default();
        options.overrides = overrides.iter().map(|&(name, value)| (name.into(), value)).collect();
        options.reflect = true;
        let output = reglet::compile_wgsl_to_naga(wgsl, &options)?;
        let reflection = output.reflection.ok_or("there is no reflection")?;
        let entry = reflection.entry_points.first().ok_or("there is no entry point")?;
        let width = entry.workgroup_size.as_ref().and_then(|[x, ..]| x.value);

        let buffers = entry.resources.iter().map(|it| Buffer::new(&reflection, it, elements));
        let buffers = buffers.collect::<Result<Vec<_>>>()?;
        let last_group = buffers.iter().filter_map(|it| it.slot.group).max().unwrap_or(0);
        let group_layout = |group| {
            let members = buffers.iter().filter(|it| it.slot.group == Some(group));
            let entries = &members.map(|it| it.entry).collect::<Vec<_>>();
            device
                .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries })
        };
        let groups: Vec<_> = (0..=last_group).map(group_layout).collect();
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &groups.iter().map(Some).collect::<Vec<_>>(),
            immediate_size: 0,
        });
        let source = wgpu::ShaderSource::Naga(Cow::Owned(output.module));
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: Some(&layout),
            module: &device
                .create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: Some(&entry.name),
            compilation_options: Default::default(),
            cache: None,
        });
        let workgroups = elements.div_ceil(width.ok_or("it is no compute shader")?);
        Ok(Self { reflection, pipeline, groups, buffers, workgroups })
    }

    /// The type and the bytes of the scalar at a path such as `world.bodies.3.mass`.
    fn find(&mut self, path: &str) -> Result<(Scalar, &mut [u8])> {
        let unknown = || format!("the shader has no scalar `{path}`");
        let mut steps = path.split('.');
        let name = steps.next();
        let buffer = self.buffers.iter_mut().find(|it| it.name.as_deref() == name);
        let buffer = buffer.ok_or_else(unknown)?;
        let (mut layout, mut offset) = (&buffer.layout, 0);
        for step in steps {
            (layout, offset) = match &layout.shape {
                Shape::Array { stride, element, .. } => {
                    (&**element, offset + stride * step.parse::<u32>()?)
                }
                Shape::Struct { index } => {
                    let mut members = self.reflection.structs[*index].members.iter();
                    let member =
                        members.find(|it| it.name.as_deref() == Some(step)).ok_or_else(unknown)?;
                    (&member.layout, offset + member.offset)
                }
                _ => return Err(unknown().into()),
            };
        }
        let Shape::Scalar { scalar } = layout.shape else { return Err(unknown().into()) };
        let bytes = buffer.bytes.get_mut(offset as usize..(offset + layout.size) as usize);
        Ok((scalar, bytes.ok_or_else(unknown)?))
    }

    pub fn set(&mut self, path: &str, value: f64) -> Result<()> {
        let (scalar, bytes) = self.find(path)?;
        let bits = if scalar.is_float() { scalar.float_bits(value) } else { value as i64 as u64 };
        bytes.copy_from_slice(&bits.to_le_bytes()[..bytes.len()]);
        Ok(())
    }

    pub fn get(&mut self, path: &str) -> Result<f64> {
        let (scalar, bytes) = self.find(path)?;
        let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        Ok(if scalar.is_float() { scalar.float_value(bits) } else { scalar.int_value(bits) as f64 })
    }

    /// Uploads the buffers, dispatches, and reads them back.
    pub fn run(&mut self, device: &wgpu::Device, queue: &wgpu::Queue) -> Result<()> {
        let upload = |it: &Buffer| {
            device.create_buffer_init(&BufferInitDescriptor {
                label: None,
                contents: &it.bytes,
                usage: it.usage,
            })
        };
        let uploaded: Vec<_> = self.buffers.iter().map(upload).collect();
        let mut commands = device.create_command_encoder(&Default::default());
        let mut pass = commands.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline);
        for (group, layout) in (0..).zip(&self.groups) {
            let members =
                self.buffers.iter().zip(&uploaded).filter(|(it, _)| it.slot.group == Some(group));
            let entries = members.map(|(it, buffer)| wgpu::BindGroupEntry {
                binding: it.slot.index,
                resource: buffer.as_entire_binding(),
            });
            let entries = &entries.collect::<Vec<_>>();
            let bound = device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout,
                entries,
            });
            pass.set_bind_group(group, &bound, &[]);
        }
        pass.dispatch_workgroups(self.workgroups, 1, 1);
        drop(pass);
        queue.submit([commands.finish()]);

        for (buffer, on_device) in self.buffers.iter_mut().zip(&uploaded) {
            let (sender, receiver) = std::sync::mpsc::channel();
            DownloadBuffer::read_buffer(device, queue, &on_device.slice(..), move |download| {
                sender.send(download.map(|bytes| bytes.to_vec())).expect("the receiver waits");
            });
            device.poll(wgpu::PollType::wait_indefinitely())?;
            buffer.bytes = receiver.recv()??;
        }
        Ok(())
    }
}
