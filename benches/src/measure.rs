//! Ways to put a number on a piece of work.

use std::hint::black_box;
use std::time::Instant;

use cpu_time::ThreadTime;

use crate::Result;

/// Work to measure, which drops whatever it makes.
pub type Work<'a> = &'a mut dyn FnMut() -> Result<()>;

/// Runs work and gives its cost.
pub type Meter = fn(Work) -> Result<f64>;

/// The processor time that work takes on this thread, in milliseconds. Other programs hardly disturb it.
pub fn thread_milliseconds(work: Work) -> Result<f64> {
    let start = ThreadTime::try_now()?;
    work()?;
    Ok(start.try_elapsed()?.as_secs_f64() * 1e3)
}

/// The time that passes during work, in milliseconds.
pub fn milliseconds(work: Work) -> Result<f64> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed().as_secs_f64() * 1e3)
}

/// Drops a result without letting the compiler skip making it.
pub fn consume<T, E: Into<Box<dyn std::error::Error>>>(
    result: std::result::Result<T, E>,
) -> Result<()> {
    black_box(result).map(drop).map_err(Into::into)
}

/// Each contender's least cost in some rounds. They take turns, so a busy spell falls on all alike.
pub fn least_costs<const N: usize>(
    meter: Meter,
    rounds: usize,
    mut contenders: [Work; N],
) -> Result<[f64; N]> {
    let mut least = [f64::INFINITY; N];
    for _ in 0..rounds {
        for (least, work) in least.iter_mut().zip(&mut contenders) {
            *least = least.min(meter(work)?);
        }
    }
    Ok(least)
}
