//! Which stores a load of a temporary may see, and where it may see none.
//!
//! From the load, the search goes back in time. A store that meets the places still sought is a
//! source; places that are surely stored are sought no further; what is left at the start is unset.

use ir_core::{Diagnostic, Func, Module, Order};
use rustc_hash::FxHashSet;

use super::scan::MOST_ELEMENTS;
use super::{Access, Edge, FieldKind, K, Kernel, Points, Stretch, Touch, Zone};

/// An access: the index of its stage, and its index among that stage's accesses.
pub type Site = (usize, usize);

/// Where the values of one load of a temporary come from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Flow {
    /// The load.
    pub load: Site,
    /// The stores whose values it may see.
    pub stores: Vec<Site>,
    /// The places at which it may see none, and so reads zero.
    pub unset: Points,
}

impl Kernel {
    /// The access at a site.
    pub fn access(&self, (stage, index): Site) -> &Access {
        &self.stages[stage].accesses[index]
    }

    /// The flow into each load of a temporary in a stage, in program order.
    pub fn flows(&self) -> Vec<Flow> {
        self.flows_on(Domains::All)
    }

    /// Whether each load among all the uses of a field surely sees one of the stores among them.
    pub fn sees_only_own_stores(&self, uses: &[(usize, &Access)]) -> bool {
        let site = |&(stage, access): &(usize, &Access)| {
            let accesses = &self.stages[stage].accesses;
            Some((stage, accesses.iter().position(|each| each.inst == access.inst)?))
        };
        let (stores, loads): (Vec<Site>, Vec<Site>) =
            uses.iter().filter_map(site).partition(|&site| self.access(site).touch.is_store);
        loads.into_iter().all(|load| self.flow(load, &stores, Domains::All).unset.is_empty())
    }

    fn flows_on(&self, domains: Domains) -> Vec<Flow> {
        let mut stores = vec![Vec::new(); self.fields.len()];
        let mut loads = Vec::new();
        for (stage, data) in self.stages.iter().enumerate() {
            for (index, Access { touch, .. }) in data.accesses.iter().enumerate() {
                match self.fields[touch.field].kind {
                    FieldKind::Argument(_) => {}
                    _ if touch.is_store => stores[touch.field].push((stage, index)),
                    _ => loads.push((stage, index)),
                }
            }
        }
        let flow = |load| self.flow(load, &stores[self.access(load).touch.field], domains);
        loads.into_iter().map(flow).collect()
    }

    fn flow(&self, load: Site, stores: &[Site], domains: Domains) -> Flow {
        let touch = self.access(load).touch;
        let elements: Vec<_> = match (touch.element, self.fields[touch.field].elements()) {
            (None, count @ 1..=MOST_ELEMENTS) => (0..count).map(Some).collect(),
            (element, _) => vec![element],
        };
        let mut flow = Flow { load, stores: Vec::new(), unset: Points::default() };
        for element in elements {
            let mut search = Search::new(self, load, Touch { element, ..touch }, domains);
            search.run(stores);
            flow.stores.append(&mut search.found);
            flow.unset = flow.unset.union(&search.sought).or_hull();
        }
        flow.stores.sort_unstable();
        flow.stores.dedup();
        flow
    }
}

/// Which domains an answer must hold for.
#[derive(Clone, Copy, PartialEq)]
enum Domains {
    All,
    Large,
}

struct Search<'a> {
    kernel: &'a Kernel,
    load: Site,
    touch: Touch,
    domains: Domains,
    has_levels: bool,
    /// Places. For a field without levels, K is the level at which the load runs.
    sought: Points,
    found: Vec<Site>,
}

impl<'a> Search<'a> {
    fn new(kernel: &'a Kernel, load: Site, touch: Touch, domains: Domains) -> Self {
        let has_levels = kernel.fields[touch.field].has_levels();
        let sought = kernel.access(load).exposed.map(|zone| match touch.offset[K] {
            None if has_levels => touch.places_from(zone).with(K, Stretch::DOMAIN),
            _ => zone.shifted(touch.shift()),
        });
        Search { kernel, load, touch, domains, has_levels, sought, found: Vec::new() }
    }

    fn run(&mut self, stores: &[Site]) {
        let interval = self.kernel.interval_of(self.load.0);
        let before = |stage: usize| stores.partition_point(|site| site.0 < stage);
        let (first, own) = (before(interval.stages.start), before(self.load.0));
        self.own_stage(&stores[own..before(self.load.0 + 1)]);
        if interval.order == Order::Parallel {
            self.stage_by_stage(&stores[first..own]);
        } else {
            self.own_sweep(&stores[first..before(interval.stages.end)], interval.order);
        }

        let same_interval = |a: &Site, b: &Site| {
            self.kernel.stages[a.0].interval == self.kernel.stages[b.0].interval
        };
        for sites in stores[..first].chunk_by(same_interval).rev() {
            if self.sought.is_empty() {
                break;
            }
            // In a sweep that stores at several offsets, a later stage may store a place sooner.
            let level = |site: &Site| self.kernel.access(*site).touch.offset[K];
            let in_order = level(&sites[0]).is_some()
                && sites.iter().all(|site| level(site) == level(&sites[0]));
            if in_order { self.stage_by_stage(sites) } else { self.in_any_order(sites) }
        }
    }

    fn own_stage(&mut self, sites: &[Site]) {
        let load = self.kernel.access(self.load);
        for &site in sites {
            let store = self.kernel.access(site);
            let is_before = site < self.load || (store.in_loop && load.in_loop);
            if is_before && store.touch.distance_to(&self.touch).is_some() {
                self.found.push(site);
            }
        }
    }

    fn own_sweep(&mut self, sites: &[Site], order: Order) {
        let direction = if order == Order::Forward { 1 } else { -1 };
        let (mut this_level, mut earlier_levels) = (Vec::new(), Vec::new());
        for &site in sites {
            let offsets = self.kernel.access(site).touch.offset[K].zip(self.touch.offset[K]);
            match offsets.map(|(store, load)| direction * (store - load)) {
                Some(0) if site.0 < self.load.0 => this_level.push(site),
                Some(1..) => earlier_levels.push(site),
                Some(_) => {}
                None if self.has_levels => self.record(site),
                None if site.0 < self.load.0 => this_level.push(site),
                None => {}
            }
        }
        self.stage_by_stage(&this_level);
        self.in_any_order(&earlier_levels);
        if !self.has_levels {
            sites.iter().for_each(|&site| self.record(site));
        }
    }

    fn stage_by_stage(&mut self, sites: &[Site]) {
        for of_stage in sites.chunk_by(|a, b| a.0 == b.0).rev() {
            if self.sought.is_empty() {
                break;
            }
            self.in_any_order(of_stage);
        }
    }

    fn in_any_order(&mut self, sites: &[Site]) {
        sites.iter().for_each(|&site| self.record(site));
        for &site in sites {
            if let Some(stored) = self.surely_stored(site) {
                self.sought.remove(&stored);
            }
        }
    }

    fn record(&mut self, site: Site) {
        let Access { touch, points, .. } = self.kernel.access(site);
        let places = points.map(|zone| touch.places_from(zone));
        if touch.distance_to(&self.touch).is_some() && places.meets(&self.sought) {
            self.found.push(site);
        }
    }

    /// What the stage of an earlier store surely leaves at the place that this store names.
    fn surely_stored(&self, site: Site) -> Option<Points> {
        let store = self.kernel.access(site).touch;
        if store.element != self.touch.element || (self.has_levels && store.offset[K].is_none()) {
            return None;
        }
        let stored = self.kernel.stages[site.0].surely_stored(&store)?;
        let (theirs, ours) =
            (self.kernel.interval_of(site.0), self.kernel.interval_of(self.load.0));
        let in_step = theirs.has_levels_of(ours) && store.offset[K] == self.touch.offset[K];
        if !theirs.is_static && !in_step {
            return None;
        }
        let is_finished = theirs.inst != ours.inst && theirs.is_static;
        Some(stored.map(|zone| match zone.shifted(store.shift()) {
            places if !self.has_levels && is_finished && self.has_a_level(zone.0[K]) => {
                places.with(K, Stretch::ALL)
            }
            places => places,
        }))
    }

    fn has_a_level(&self, levels: Stretch) -> bool {
        let ends = [(Edge::Start(0), Edge::Start(1)), (Edge::End(-1), Edge::End(0))];
        let holds =
            |(low, high)| levels.contains(Stretch::between(low, high).intersect(Stretch::DOMAIN));
        ends.into_iter().any(holds) || (self.domains == Domains::Large && levels.lasts())
    }
}

/// A warning for each place in the source where a temporary may be read before it is set.
///
/// Reads that are unset only on domains too small for the kernel's intervals are not reported.
pub fn unset_reads(module: &Module, func: Func) -> Vec<Diagnostic> {
    let kernel = Kernel::of(module, func);
    let mut reported = FxHashSet::default();
    let mut warnings = Vec::new();
    for flow in kernel.flows_on(Domains::Large) {
        let Access { inst, touch, .. } = kernel.access(flow.load);
        let span = module.funcs[func].inst_span(*inst);
        let unset = flow.unset.zones().iter().copied().filter(|zone| zone.lasts());
        let Some(unset) = unset.reduce(Zone::hull) else { continue };
        if !reported.insert((touch.field, span)) {
            continue;
        }
        let name = &kernel.fields[touch.field].name;
        let message = match describe_levels(unset.0[K]) {
            _ if flow.stores.is_empty() => format!("temporary `{name}` is read before it is set"),
            Some(levels) => format!("temporary `{name}` may be unset at {levels}"),
            None => format!("temporary `{name}` may be unset at some points"),
        };
        let help = "it reads as zero there; set it first, outside any condition";
        warnings.push(Diagnostic::warning("unset-temporary", message).at(span).with_help(help));
    }
    warnings
}

/// Names the levels, if there is a fixed number of them.
fn describe_levels(levels: Stretch) -> Option<String> {
    let mut pairs =
        levels.low_edges().flat_map(|low| levels.high_edges().map(move |high| (low, high)));
    let [first, last] = pairs.find_map(|pair| match pair {
        (Edge::Start(low), Edge::Start(high)) => Some([low, high - 1].map(|at| at.to_string())),
        (Edge::End(low), Edge::End(high)) => {
            Some([low, high - 1].map(|at| if at == 0 { "nk".into() } else { format!("nk{at:+}") }))
        }
        _ => None,
    })?;
    Some(if first == last { format!("level {first}") } else { format!("levels {first} to {last}") })
}
