//! What `--time-passes` shows: how long each pass stayed in its `tracing` span.

use std::fmt;
use std::sync::mpsc::{Sender, channel};
use std::time::{Duration, Instant};

use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::Registry;

use crate::output::tell;

/// Does the work, and then shows the time of each pass that it ran.
pub fn time_passes<T, E>(work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    let (sender, receiver) = channel();
    let result = tracing::subscriber::with_default(Registry::default().with(Timer(sender)), work)?;
    let mut rows: Vec<(String, Duration)> = receiver.try_iter().collect();
    rows.push(("total".into(), rows.iter().map(|(_, time)| time).sum()));
    for (pass, time) in rows {
        tell(&format!("{pass:28} {:9.3} ms", time.as_secs_f64() * 1e3));
    }
    Ok(result)
}

struct Timer(Sender<(String, Duration)>);

struct PassName(String);

impl Visit for PassName {
    fn record_str(&mut self, field: &Field, value: &str) {
        if field.name() == "name" {
            self.0 = value.into();
        }
    }

    fn record_debug(&mut self, _: &Field, _: &dyn fmt::Debug) {}
}

impl Layer<Registry> for Timer {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, Registry>) {
        if let Some(span) = context.span(id).filter(|span| span.name() == pipeline::PASS_SPAN) {
            let mut name = PassName(String::new());
            attributes.record(&mut name);
            span.extensions_mut().insert(name);
        }
    }

    fn on_enter(&self, id: &Id, context: Context<'_, Registry>) {
        if let Some(span) = context.span(id) {
            span.extensions_mut().replace(Instant::now());
        }
    }

    fn on_exit(&self, id: &Id, context: Context<'_, Registry>) {
        let Some(span) = context.span(id) else { return };
        let stored = span.extensions();
        if let (Some(PassName(name)), Some(start)) = (stored.get(), stored.get::<Instant>()) {
            // The receiver outlives the subscriber.
            _ = self.0.send((name.clone(), start.elapsed()));
        }
    }
}
