//! Runs a shader from its reflection alone: `cargo run -p example-wgpu-compute --bin reflected`.
//!
//! This file knows names and values. It knows no entry point, binding, offset or workgroup size.

mod kernel;

use std::error::Error;

use kernel::Kernel;

const BODIES: u32 = 10;

fn main() -> Result<(), Box<dyn Error>> {
    let instance = wgpu::Instance::default();
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;

    let mut kernel = Kernel::new(&device, include_str!("fall.wgsl"), &[("step", 0.5)], BODIES)?;
    kernel.set("forces.gravity", 10.0)?;
    kernel.set("forces.lift", 2520.0)?;
    kernel.set("world.count", BODIES.into())?;
    for index in 0..BODIES {
        kernel.set(&format!("world.bodies.{index}.mass"), f64::from(index + 1))?;
        kernel.set(&format!("world.bodies.{index}.height"), 100.0)?;
    }
    kernel.run(&device, &queue)?;

    println!("on {}:", adapter.get_info().name);
    for index in 0..BODIES {
        let height = kernel.get(&format!("world.bodies.{index}.height"))?;
        println!("body {index} is at {height}");
        let expected = 100.0 + (2520.0 / f64::from(index + 1) - 10.0) / 4.0;
        assert!((height - expected).abs() < 1e-3, "it should be at {expected}");
    }
    Ok(())
}
