//! What is worked out at the first call of a declared function.

use super::elements::Elements;
use super::provider::Provider;
use crate::matcher::Class;
use crate::sys::KeepErrno;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};
use typeart_layout::Builtin;
use typeart_layout::api::{Buffer, Declaration, Element, Expression, Item, Linked, Passing, Seen, symbols};

/// In a table's first word, where others have the address of a [`Prepared`].
const NOT_YET: usize = 0;
const UNCHECKED: usize = 1;

pub struct Ready {
    pub buffer: &'static Buffer,
    /// For a fixed type there is one, under any number.
    pub elements: Vec<(i64, Elements)>,
    /// Its position among the arrays, by which the frame has its witness.
    pub position: Option<usize>,
    /// If it may be looked at before its conditions are: the parameter that is its address, and a number that stands for
    /// all that it asks of memory.
    pub routine: Option<(usize, i64)>,
    /// The tier of the index in which its last block on the heap was found.
    pub tier: AtomicUsize,
    /// The conditions read it, so they mean nothing while it is wrong.
    pub steers: bool,
    /// The code of [`Seen`] for a variable of its type.
    pub code: u8,
}

pub struct Prepared {
    pub declaration: &'static Declaration,
    pub provider: Provider,
    pub scalars: Vec<Ready>,
    pub arrays: Vec<Ready>,
    /// If the bits of the mask in a frame's [`Seen`] words are these, step 1 finds nothing.
    pub expected: u128,
    pub mask: u128,
    /// The positions of those that must be as wide as the library's.
    pub integers_by_value: Vec<usize>,
    /// The addresses of what the checks may call, in the order of their names.
    symbols: Vec<(&'static str, usize)>,
    pub hdf5: Vec<usize>,
    pub netcdf: Vec<usize>,
    pub mpi: Vec<usize>,
}

fn builtin_of(item: &Item, provider: &Provider) -> Builtin {
    match (item, provider.integer_bytes) {
        (Item::Builtin(builtin), _) => *builtin,
        (Item::BlasInteger | Item::BlasLogical, Some(4)) => Builtin::Int32,
        (Item::BlasInteger | Item::BlasLogical, Some(8)) => Builtin::Int64,
        _ => Builtin::Unknown,
    }
}

impl Ready {
    fn new(
        declaration: &Declaration,
        buffer: &'static Buffer,
        position: Option<usize>,
        provider: &Provider,
    ) -> Self {
        let of = |item, has_sign| Elements::of(item, has_sign, provider.integer_bytes);
        let (elements, code): (Vec<_>, _) = match &buffer.element {
            Element::Fixed(item) => (
                of(item, false).map(|it| (0, it)).into_iter().collect(),
                Seen::code(builtin_of(item, provider)),
            ),
            Element::Chosen(_, items) => {
                (items.iter().filter_map(|it| Some((it.0, of(&it.1, true)?))).collect(), 0)
            }
            Element::Decoded(..) => (Vec::new(), 0),
        };
        let routine = match (&buffer.element, &elements[..], &buffer.needs_host, &buffer.needs_device) {
            (Element::Fixed(item), [(_, it)], &Expression::Number(host), &Expression::Number(device))
                if buffer.extent.is_plain()
                    && buffer.repeat.is_none()
                    && !matches!(item, Item::Struct(_)) =>
            {
                let class = it.piece.first_scalar().class as i64;
                // No datatype of MPI has a handle so far below 0.
                let key = i64::MIN
                    | class << 16
                    | it.stride << 8
                    | i64::from(host != 0) << 1
                    | i64::from(device != 0);
                buffer.parameter().map(|parameter| (parameter, key))
            }
            _ => None,
        };
        let reads = |part: &Expression| match part {
            Expression::Load(address, _) => address.parts().any(|it| *it == buffer.address),
            _ => false,
        };
        let steers = (buffer.is_scalar && buffer.element == Element::Fixed(Item::BlasInteger))
            || declaration.refusals.iter().flat_map(Expression::parts).any(reads);
        Self { buffer, elements, position, routine, tier: usize::MAX.into(), steers, code }
    }

    pub fn is_blas_integer(&self) -> bool {
        self.buffer.element == Element::Fixed(Item::BlasInteger)
    }

    pub fn is_bytes(&self) -> bool {
        self.elements.iter().any(|it| it.1.piece.first_scalar().class == Class::Byte)
    }
}

impl Prepared {
    /// `None` for a namesake, or for a declaration from a later release.
    ///
    /// # Safety
    /// The table must be as [`Linked`] describes it, without its first word.
    #[inline(always)]
    pub unsafe fn of(table: &[usize]) -> Option<&'static Self> {
        // SAFETY: the caller's promise. The pass has made the table writable, and only this function uses the word.
        unsafe {
            let slot = AtomicUsize::from_ptr(std::ptr::with_exposed_provenance_mut(table.as_ptr().addr()));
            match slot.load(Acquire) {
                NOT_YET => Self::first(slot, &table[1..]),
                UNCHECKED => None,
                address => Some(&*(address as *const Self)),
            }
        }
    }

    /// If another thread is faster, one copy stays unused.
    #[cold]
    unsafe fn first(slot: &AtomicUsize, words: &[usize]) -> Option<&'static Self> {
        let _errno = KeepErrno::new();
        // SAFETY: the table has the address and the length of the record.
        let bytes = unsafe { std::slice::from_raw_parts(words[0] as *const u8, words[1]) };
        let prepared =
            Linked::decode(bytes).and_then(|linked| Self::new(Box::leak(linked.into()), &words[2..]));
        let prepared = prepared.map(|it| &*Box::leak(Box::new(it)));
        slot.store(prepared.map_or(UNCHECKED, |it| std::ptr::from_ref(it).expose_provenance()), Release);
        prepared
    }

    fn new(linked: &'static Linked, addresses: &[usize]) -> Option<Self> {
        let declaration = &linked.declaration;
        let mut symbols: Vec<_> =
            linked.symbols.iter().map(|name| &**name).zip(addresses.iter().copied()).collect();
        symbols.sort();
        let address = |name: &str| address_in(&symbols, name);
        // A table with no symbols ends just where this one starts.
        let provider = Provider::find(linked, addresses.as_ptr().addr() - 1, &address)?;
        let (scalars, arrays): (Vec<_>, Vec<_>) = declaration.buffers.iter().partition(|it| it.is_scalar);
        let is_held = |at: &usize| {
            declaration.parameters[*at].1 == Passing::BlasInteger && provider.integer_bytes.is_some()
        };
        let mut prepared = Self {
            integers_by_value: (0..declaration.parameters.len()).filter(is_held).collect(),
            declaration,
            scalars: scalars.into_iter().map(|it| Ready::new(declaration, it, None, &provider)).collect(),
            arrays: arrays
                .into_iter()
                .enumerate()
                .map(|(at, it)| Ready::new(declaration, it, Some(at), &provider))
                .collect(),
            provider,
            expected: 0,
            mask: 0,
            hdf5: symbols::hdf5::SYMBOLS.iter().map(|name| address(name)).collect(),
            netcdf: symbols::netcdf::SYMBOLS.iter().map(|name| address(name)).collect(),
            mpi: typeart_layout::mpi::UNIT_SYMBOLS.iter().map(|name| address(name)).collect(),
            symbols,
        };
        let by_reference =
            prepared.scalars.iter().map(|it| (it.buffer.parameter().unwrap_or(usize::MAX), it.code));
        let wanted: Vec<_> = by_reference
            .chain(prepared.integers_by_value.iter().map(|&at| (at, prepared.integer_code())))
            .collect();
        for (position, code) in wanted {
            // No frame has a code with all bits set.
            let all = (1 << Seen::BITS) - 1;
            let (position, code) =
                if position < Seen::ARGUMENTS && code != 0 { (position, code) } else { (0, all) };
            prepared.expected |= u128::from(code) << (Seen::BITS * position);
            prepared.mask |= u128::from(all) << (Seen::BITS * position);
        }
        Some(prepared)
    }

    pub fn integer_code(&self) -> u8 {
        Seen::code(builtin_of(&Item::BlasInteger, &self.provider))
    }

    /// 0 if the program lacks it.
    pub fn address(&self, name: &str) -> usize {
        address_in(&self.symbols, name)
    }
}

fn address_in(symbols: &[(&str, usize)], name: &str) -> usize {
    symbols.binary_search_by_key(&name, |it| it.0).map_or(0, |at| symbols[at].1)
}
