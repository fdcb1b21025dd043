//! Runs compute shaders through wgpu, as naga reads them and as Reglet leaves them.

use std::borrow::Cow;

use reglet::{Language, OptLevel, Options, Pipeline, Source, Target, find_pass};
use reglet_benches::measure::{least_costs, milliseconds};
use reglet_benches::table::Table;
use reglet_benches::{Result, exit_code, naga_alone};
use wgpu::util::{BufferInitDescriptor, DeviceExt};

/// Each has workgroups of 64 invocations that rewrite one word each, with integer arithmetic only.
const SHADERS: &[(&str, &str)] = &[
    ("table_lookup", include_str!("../../shaders/table_lookup.wgsl")),
    ("prefix_sum", include_str!("../../shaders/prefix_sum.wgsl")),
    ("bouncing", include_str!("../../shaders/bouncing.wgsl")),
];
const WORKGROUPS: u32 = 1024;
const ROUNDS: usize = 10;

struct Gpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
}

/// A shader, ready to run on a buffer of its own.
struct Job {
    pipeline: wgpu::ComputePipeline,
    bindings: wgpu::BindGroup,
    words: wgpu::Buffer,
}

impl Gpu {
    fn prepare(&self, module: naga::Module) -> Job {
        let source = wgpu::ShaderSource::Naga(Cow::Owned(module));
        let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &self
                .device
                .create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: Some("main"),
            compilation_options: Default::default(),
            cache: None,
        });
        let contents: Vec<u8> = (0..WORKGROUPS * 64)
            .flat_map(|word| word.wrapping_mul(0x9e37_79b9).to_le_bytes())
            .collect();
        let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC;
        let words = self.device.create_buffer_init(&BufferInitDescriptor {
            label: None,
            contents: &contents,
            usage,
        });
        let entries = [wgpu::BindGroupEntry { binding: 0, resource: words.as_entire_binding() }];
        let layout = &pipeline.get_bind_group_layout(0);
        let bindings = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout,
            entries: &entries,
        });
        Job { pipeline, bindings, words }
    }

    fn run(&self, job: &Job) -> Result<()> {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&job.pipeline);
        pass.set_bind_group(0, &job.bindings, &[]);
        pass.dispatch_workgroups(WORKGROUPS, 1, 1);
        drop(pass);
        self.queue.submit([encoder.finish()]);
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(())
    }

    fn download(&self, job: &Job) -> Result<Vec<u8>> {
        let (sender, receiver) = std::sync::mpsc::channel();
        wgpu::util::DownloadBuffer::read_buffer(
            &self.device,
            &self.queue,
            &job.words.slice(..),
            move |bytes| {
                drop(sender.send(bytes.map(|bytes| bytes.to_vec())));
            },
        );
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(receiver.recv()??)
    }
}

/// A shader as naga reads it, as Reglet's naga module without and with tables in variables, and as
/// Reglet's SPIR-V, which wgpu reads with naga.
fn versions(name: &str, wgsl: &str) -> Result<[naga::Module; 4]> {
    let plain = naga_alone::parse(wgsl)?;
    let as_module = reglet::compile_naga(&plain, &Options::default())?;
    let native =
        Pipeline::standard(Target::Naga, OptLevel::O2).then(find_pass("var-for-dynamic-index")?);
    let with_tables = reglet::compile_naga_with(&plain, &native, &Options::default(), &mut [])?;
    let source = Source::new(name, Language::Wgsl, wgsl.as_bytes())?;
    // wgpu adds its own checks to every version.
    let mut unchecked = Options::default();
    unchecked.bounds = Some(reglet::Bounds::Unchecked);
    let spirv = reglet::compile(&source, Target::Spirv, &unchecked)?.bytes;
    Ok([
        plain,
        as_module,
        with_tables,
        naga::front::spv::parse_u8_slice(&spirv, &Default::default())?,
    ])
}

fn run() -> Result<()> {
    let mut settings = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
    // A debug build would otherwise turn on the driver's validation.
    settings.flags = wgpu::InstanceFlags::empty();
    let adapter =
        pollster::block_on(wgpu::Instance::new(settings).request_adapter(&Default::default()))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
    let gpu = Gpu { device, queue };

    let mut rows = Vec::new();
    for &(name, wgsl) in SHADERS {
        let jobs = versions(name, wgsl)?.map(|module| gpu.prepare(module));
        let [mut plain, mut as_module, mut with_tables, mut as_spirv] =
            jobs.each_ref().map(|job| {
                let gpu = &gpu;
                move || gpu.run(job)
            });
        let [naga, ours @ ..] = least_costs(
            milliseconds,
            ROUNDS,
            [&mut plain, &mut as_module, &mut with_tables, &mut as_spirv],
        )?;
        let expected = gpu.download(&jobs[0])?;
        for job in &jobs[1..] {
            if gpu.download(job)? != expected {
                return Err(format!("{name} gives other words after Reglet").into());
            }
        }
        rows.push((name, format!("{naga:.2}"), ours.map(|time| time / naga).to_vec()));
    }

    let info = adapter.get_info();
    let caveat = if info.device_type == wgpu::DeviceType::Cpu {
        ", which is a CPU: these are no GPU figures"
    } else {
        ""
    };
    let title = format!("Time of a dispatch on {} ({}){caveat}", info.name, info.backend);
    let mut table =
        Table::new(title, &["shader", "naga, ms", "-O2 module", "with tables", "-O2 SPIR-V"]);
    table.ratio_rows(&rows);
    println!("{table}");
    Ok(())
}

fn main() -> std::process::ExitCode {
    exit_code(run())
}
