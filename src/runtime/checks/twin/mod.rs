//! The host's part in the queries and assertions of kernels, for every API. A kernel that has any is compiled twice, and
//! its *twin* is the clone that can answer them. Each launch of a twin gets a *launch block*: a table of the buffers
//! that it is passed, and room for a log of failed assertions. `typeart_layout::track` has the scheme.

mod log;

use crate::index::Entry;
use crate::matcher::{self, Fault, Layout, Rules, Run};
use crate::memory::Block;
use crate::model::{Form, SiteId, Type, units};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use typeart_layout::track::{self, *};
use typeart_layout::{Kind, Shape, Space};

/// A device module whose kernels ask.
struct Module {
    tracking: Tracking,
    sites: Vec<SiteId>,
    /// The named types that the device has numbers for.
    types: Vec<(&'static Type, u64)>,
}

#[derive(Clone)]
pub struct Twin {
    module: Arc<Module>,
    index: usize,
    pub symbol: String,
}

static HAS_TWINS: AtomicBool = AtomicBool::new(false);

/// Whether any kernel that has been loaded asks.
pub fn has_twins() -> bool {
    HAS_TWINS.load(Relaxed)
}

impl Twin {
    /// By the symbols of their kernels. The module's types must have been added.
    pub fn all(tracking: Tracking) -> BTreeMap<String, Self> {
        HAS_TWINS.store(true, Relaxed);
        let mut units = units::lock();
        let sites = units.add_sites(tracking.unit.clone());
        let types = tracking.types.iter().map(|&(ty, number)| (units.types.get(ty), number)).collect();
        let (fingerprint, module) = (tracking.fingerprint(), Arc::new(Module { tracking, sites, types }));
        let twin = |(index, twin): (usize, &track::Twin)| {
            (twin.kernel.clone(), Self { module: module.clone(), index, symbol: twin.symbol(fingerprint) })
        };
        module.tracking.twins.iter().enumerate().map(twin).collect()
    }

    pub fn anchors(&self) -> &[Anchor] {
        &self.module.tracking.twins[self.index].anchors
    }

    pub fn has_open_stack(&self) -> bool {
        self.module.tracking.twins[self.index].has_open_stack
    }

    /// Where the anchor is declared, and with which type.
    pub fn site_of(&self, anchor: &Anchor) -> SiteId {
        self.module.sites.get(anchor.site).copied().unwrap_or(SiteId::UNTYPED)
    }
}

/// Where a block starts on the device.
#[derive(Clone, Copy)]
pub enum Start {
    Address,
    /// This many bytes before the anchor at this position.
    Before(usize, usize),
}

/// One launch of a twin.
pub struct Launch {
    module: Arc<Module>,
    /// As a message names it.
    kernel: String,
    table: TypeTable,
    /// By the id of the host's type.
    numbers: BTreeMap<i32, u64>,
    ranges: Vec<u64>,
    /// Their sites follow those of the module.
    blocks: Vec<Block>,
}

/// A block at 0, from a site of the device's code.
fn declared(site: SiteId, size: usize, space: Space) -> Block {
    let site = site.variant(|site| (site.space, site.header) = (space, 0)).unwrap_or(site);
    Block::of(Entry { start: 0, size, site })
}

/// Whether an object of one type can be taken for one of the other.
fn is_alike(host: &'static Type, device: &'static Type) -> bool {
    let block = Block { start: 0, size: host.size, ty: host, shape: Shape::Array, site: SiteId::UNTYPED };
    let agrees = |layout: Layout| {
        let rules = Rules::default();
        matches!(matcher::in_block(block, Run::once(0, &layout), rules).fault, None | Some(Fault::Sign(_)))
    };
    host.size == device.size && Layout::of_type(device).is_some_and(agrees)
}

impl Launch {
    pub fn new(twin: &Twin, kernel: &str) -> Self {
        let (module, table) = (twin.module.clone(), TypeTable::of_launch(&twin.module.tracking));
        Self {
            module,
            kernel: kernel.into(),
            table,
            numbers: BTreeMap::new(),
            ranges: Vec::new(),
            blocks: Vec::new(),
        }
    }

    /// OpenCL's host and device each declare a type for themselves. So a struct takes the number of the
    /// device's namesake, or else of the struct that it is passed as, if their layouts agree.
    fn number_of(&mut self, ty: &'static Type, declared: Option<&Type>) -> u64 {
        let kind = match ty.form {
            Form::Builtin(builtin) => return track::number_of(builtin),
            Form::Named(kind) => kind,
        };
        let known = |fits: &dyn Fn(&'static Type) -> bool| {
            self.module.types.iter().find(|it| fits(it.0)).map(|it| it.1)
        };
        let name = ty.name().strip_prefix("cl_").filter(|_| kind == Kind::Union).unwrap_or(ty.name());
        // The host has one type for vectors of three lanes and of four.
        let is_declared = |it: &Type| {
            let is_vector = name != ty.name() && it.form == Form::Named(Kind::Vector);
            let is_same_kind = it.form == ty.form || (is_vector && it.name().replace('3', "4") == name);
            declared.is_some_and(|declared| declared.is(it)) && is_same_kind
        };
        let number = known(&|it| it.is(ty))
            .or_else(|| known(&|it| it.name() == name && kind != Kind::Union && is_alike(ty, it)))
            .or_else(|| known(&|it| is_declared(it) && is_alike(ty, it)))
            .or_else(|| known(&|it| it.name() == name && is_alike(ty, it)));
        number.or(self.numbers.get(&ty.id).copied()).unwrap_or_else(|| {
            let member = |it: &crate::model::Member| {
                (it.role, it.offset as u64, self.number_of(it.ty(), None), it.count as u64)
            };
            let (kind, shown) = if name == ty.name() { (kind, usize::MAX) } else { (Kind::Vector, 1) };
            let members = ty.members.iter().take(shown).map(member).collect();
            *self.numbers.entry(ty.id).or_insert(self.table.add(kind, ty.size as u64, members))
        })
    }

    /// `declared` is what the kernel's pointer to the block points to.
    pub fn add(&mut self, start: Start, block: Block, space: Space, declared: &'static Type, flags: u64) {
        // The device knows only arrays.
        let is_array = block.shape == Shape::Array || !block.ty.is_record();
        let block = Block { ty: if is_array { block.ty } else { Type::bytes() }, ..block };
        let (anchor, start) = match start {
            Start::Address => (0, block.start),
            Start::Before(bytes, anchor) => (anchor + 1, bytes.wrapping_neg()),
        };
        let site = self.module.sites.len() + self.blocks.len();
        let info = track::info(self.number_of(block.ty, Some(declared)), site, space) | flags;
        self.ranges.extend([anchor as u64, start as u64, block.size as u64, info]);
        self.blocks.push(block);
    }

    /// Shared memory that the launch sizes. It has the type that the kernel declares.
    pub fn add_shared(&mut self, twin: &Twin, anchor: usize, size: usize, flags: u64) {
        let block = declared(twin.site_of(&twin.anchors()[anchor]), size, Space::Shared);
        self.add(Start::Before(0, anchor), block, Space::Shared, block.ty, flags);
    }

    /// How many words at the front of the block the device writes.
    pub fn written_words(&self) -> usize {
        LAUNCH_LOG as usize + self.module.tracking.assertions.len() * LOG_WORDS as usize
    }

    pub fn has_assertions(&self) -> bool {
        !self.module.tracking.assertions.is_empty()
    }

    /// The launch block.
    pub fn words(&self) -> Vec<u64> {
        let mut words = vec![0; self.written_words()];
        for (position, part) in [(LAUNCH_RANGES, &self.ranges), (LAUNCH_TYPES, &self.table.words)] {
            words[position as usize] = words.len() as u64;
            words.extend(part);
        }
        words
    }
}
