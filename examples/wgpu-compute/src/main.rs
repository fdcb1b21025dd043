//! Sends a shader through Reglet on its way to wgpu: `cargo run -p example-wgpu-compute`.

use std::borrow::Cow;
use std::error::Error;

use wgpu::util::{BufferInitDescriptor, DeviceExt, DownloadBuffer};

const PARTICLES: usize = 4;
const PARTICLE_BYTES: usize = 32;
const UNTOUCHED: u8 = 0xcd;

fn main() -> Result<(), Box<dyn Error>> {
    // The only line that is new to a wgpu program is the second.
    let module = naga::front::wgsl::parse_str(include_str!("particles.wgsl"))?;
    let module = reglet::compile_naga(&module, &reglet::Options::default())?;

    let instance = wgpu::Instance::default();
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
    let source = wgpu::ShaderSource::Naga(Cow::Owned(module));
    let shader = device
        .create_shader_module(wgpu::ShaderModuleDescriptor { label: Some("particles"), source });
    let bytes = run(&device, &queue, &shader)?;

    println!("on {}:", adapter.get_info().name);
    for (expected, particle) in (1_u32..).zip(bytes.chunks(PARTICLE_BYTES)) {
        let (id, padding) = (u32::from_le_bytes(particle[..4].try_into()?), &particle[4..16]);
        println!("particle {id}, padding {padding:02x?}");
        assert_eq!((id, padding), (expected, &[UNTOUCHED; 12][..]));
    }
    Ok(())
}

/// Runs one workgroup on a buffer of particles, and reads the buffer back.
fn run(
    device: &wgpu::Device,
    queue: &wgpu::Queue,
    shader: &wgpu::ShaderModule,
) -> Result<Vec<u8>, Box<dyn Error>> {
    let particles = device.create_buffer_init(&BufferInitDescriptor {
        label: Some("particles"),
        contents: &[UNTOUCHED; PARTICLES * PARTICLE_BYTES],
        usage: wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC,
    });
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: Some("reset"),
        layout: None,
        module: shader,
        entry_point: Some("main"),
        compilation_options: Default::default(),
        cache: None,
    });
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: Some("particles"),
        layout: &pipeline.get_bind_group_layout(0),
        entries: &[wgpu::BindGroupEntry { binding: 0, resource: particles.as_entire_binding() }],
    });

    let mut commands = device.create_command_encoder(&Default::default());
    {
        let mut pass = commands.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(1, 1, 1);
    }
    queue.submit([commands.finish()]);

    let (sender, receiver) = std::sync::mpsc::channel();
    DownloadBuffer::read_buffer(device, queue, &particles.slice(..), move |download| {
        sender.send(download.map(|bytes| bytes.to_vec())).expect("the receiver waits");
    });
    device.poll(wgpu::PollType::wait_indefinitely())?;
    Ok(receiver.recv()??)
}
