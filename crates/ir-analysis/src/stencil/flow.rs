//! Which stores a load of a temporary may see, and where it may see none.
//!
//! From the load, the search goes back in time. A store that meets the places still sought is a
//! source; places that are surely stored are sought no further; what is left at the start is unset.

use ir_core::{Order, SecondaryMap};

use super::scan::MOST_ELEMENTS;
use super::{Access, AxisRange, Bound, FieldId, FieldKind, K, Kernel, Points, Reference, StageId};

/// An access: its stage, and its index among that stage's accesses.
pub type Site = (StageId, usize);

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
    pub fn sees_only_own_stores(&self, uses: &[(StageId, &Access)]) -> bool {
        let site = |&(stage, access): &(StageId, &Access)| {
            let accesses = &self.stages[stage].accesses;
            Some((stage, accesses.iter().position(|each| each.inst == access.inst)?))
        };
        let (stores, loads): (Vec<Site>, Vec<Site>) =
            uses.iter().filter_map(site).partition(|&site| self.access(site).reference.is_store);
        loads.into_iter().all(|load| self.flow(load, &stores, Domains::All).unset.is_empty())
    }

    pub(super) fn flows_on(&self, domains: Domains) -> Vec<Flow> {
        let stores = self.stores();
        let loads = self.sites().filter(|(_, reference)| {
            !reference.is_store
                && matches!(self.fields[reference.field].kind, FieldKind::Temporary(_))
        });
        loads.map(|(load, reference)| self.flow(load, &stores[reference.field], domains)).collect()
    }

    /// The stores to each field, in program order.
    pub(super) fn stores(&self) -> SecondaryMap<FieldId, Vec<Site>> {
        let mut stores = SecondaryMap::<_, Vec<_>>::new();
        for (site, reference) in self.sites().filter(|(_, reference)| reference.is_store) {
            stores[reference.field].push(site);
        }
        stores
    }

    fn sites(&self) -> impl Iterator<Item = (Site, &Reference)> {
        self.stages.iter().flat_map(|(id, stage)| {
            (0..).zip(&stage.accesses).map(move |(index, access)| ((id, index), &access.reference))
        })
    }

    pub(super) fn flow(&self, load: Site, stores: &[Site], domains: Domains) -> Flow {
        let reference = self.access(load).reference;
        let elements: Vec<_> = match (reference.element, self.fields[reference.field].elements()) {
            (None, count @ 1..=MOST_ELEMENTS) => (0..count).map(Some).collect(),
            (element, _) => vec![element],
        };
        let mut flow = Flow { load, stores: Vec::new(), unset: Points::default() };
        for element in elements {
            let mut search = Search::new(self, load, Reference { element, ..reference }, domains);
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
pub(super) enum Domains {
    All,
    Large,
}

struct Search<'a> {
    kernel: &'a Kernel,
    load: Site,
    reference: Reference,
    domains: Domains,
    has_levels: bool,
    /// Places. For a field without levels, K is the level at which the load runs.
    sought: Points,
    found: Vec<Site>,
}

impl<'a> Search<'a> {
    fn new(kernel: &'a Kernel, load: Site, reference: Reference, domains: Domains) -> Self {
        let has_levels = kernel.fields[reference.field].has_levels();
        let sought = kernel.access(load).exposed.map(|zone| match reference.offset[K] {
            None if has_levels => reference.places_from(zone).with(K, AxisRange::DOMAIN),
            _ => zone.shifted(reference.shift()),
        });
        Search { kernel, load, reference, domains, has_levels, sought, found: Vec::new() }
    }

    fn run(&mut self, stores: &[Site]) {
        let interval = self.kernel.interval_of(self.load.0);
        let before = |stage: StageId| stores.partition_point(|site| site.0 < stage);
        let (first, own) = (before(interval.stages.start), before(self.load.0));
        self.own_stage(&stores[own..stores.partition_point(|site| site.0 <= self.load.0)]);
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
            let level = |site: &Site| self.kernel.access(*site).reference.offset[K];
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
            if is_before && store.reference.distance_to(&self.reference).is_some() {
                self.found.push(site);
            }
        }
    }

    fn own_sweep(&mut self, sites: &[Site], order: Order) {
        let direction = if order == Order::Forward { 1 } else { -1 };
        let (mut this_level, mut earlier_levels) = (Vec::new(), Vec::new());
        for &site in sites {
            let offsets =
                self.kernel.access(site).reference.offset[K].zip(self.reference.offset[K]);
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
        let Access { reference, points, .. } = self.kernel.access(site);
        let places = points.map(|zone| reference.places_from(zone));
        if reference.distance_to(&self.reference).is_some() && places.meets(&self.sought) {
            self.found.push(site);
        }
    }

    /// What the stage of an earlier store surely leaves at the place that this store names.
    fn surely_stored(&self, site: Site) -> Option<Points> {
        let store = self.kernel.access(site).reference;
        if store.element != self.reference.element || (self.has_levels && store.offset[K].is_none())
        {
            return None;
        }
        let stored = self.kernel.stages[site.0].surely_stored(&store)?;
        let (theirs, ours) =
            (self.kernel.interval_of(site.0), self.kernel.interval_of(self.load.0));
        let in_step = theirs.has_levels_of(ours) && store.offset[K] == self.reference.offset[K];
        if !theirs.is_static && !in_step {
            return None;
        }
        let is_finished = theirs.inst != ours.inst && theirs.is_static;
        Some(stored.map(|zone| match zone.shifted(store.shift()) {
            places if !self.has_levels && is_finished && self.has_a_level(zone.0[K]) => {
                places.with(K, AxisRange::ALL)
            }
            places => places,
        }))
    }

    fn has_a_level(&self, levels: AxisRange) -> bool {
        let ends = [(Bound::Start(0), Bound::Start(1)), (Bound::End(-1), Bound::End(0))];
        let holds = |(low, high)| {
            levels.contains(AxisRange::between(low, high).intersect(AxisRange::DOMAIN))
        };
        ends.into_iter().any(holds) || (self.domains == Domains::Large && levels.lasts())
    }
}
