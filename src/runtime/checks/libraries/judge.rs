//! Holds one buffer of a declared function against the memory that it lies in, and puts the problem into words.

use super::elements::Elements;
use super::evaluate::Evaluator;
use super::prepared::{Prepared, Ready};
use super::shape::Shape;
use crate::checks::gpu;
use crate::matcher::witness::Pointer;
use crate::matcher::{self, Clash, Class, Fault, Held, Rules, Run, Scalar, Verdict};
use crate::memory::Block;
use crate::memory::device::{is_current, space_of};
use crate::memory::heap::{self, Freed};
use crate::model::{Origin, SiteId, Type};
use crate::report::{self, Subject};
use crate::sys::OPTIONS;
use crate::sys::mapping::read_if_mapped;
use typeart_layout::api::{Element, Expression, symbols};
use typeart_layout::finding::{Kind, Note, Severity};
use typeart_layout::gpu::Vendor;
use typeart_layout::{Builtin, Space};

/// What the source shows of a buffer.
#[derive(Clone, Copy, Default)]
pub struct Source {
    pub witness: Option<SiteId>,
    /// The begin and the end of the `std::vector` that it was taken from or of the string literal that it is, or zeros.
    pub vector: [usize; 2],
    /// The type of the scalar variable that it is the address of. Fortran passes a constant in one that is not tracked.
    pub variable: Option<Builtin>,
}

pub struct Use<'a, 'frame> {
    pub evaluator: &'a Evaluator<'a, 'frame>,
    pub ready: &'a Ready,
    pub address: usize,
    /// Not empty.
    pub shape: &'a Shape,
    pub elements: &'a Elements,
    pub source: Source,
    /// The earlier call that has given the buffer, or its shape.
    pub keeper: Option<&'static Origin>,
}

pub enum Problem {
    Fault(Verdict),
    Freed(Freed),
    /// The call needs the other side's memory.
    Space(Block),
    Variable(Builtin, Kind),
    /// It is a string literal of so many bytes.
    BeyondLiteral(usize),
    /// It ends between the size of a vector and its capacity.
    BeyondSize(Block, usize),
}

impl Use<'_, '_> {
    fn span(&self) -> i64 {
        self.shape.span().unwrap_or(i64::MAX)
    }

    pub fn problem(&self) -> Option<Problem> {
        let (verdict, rules) = (self.verdict(), Rules::chosen());
        let is_by_pointer = verdict.block.is_some_and(|block| block.stands_for_pointer());
        let memory = if is_by_pointer { Block::around(self.address) } else { verdict.block };
        let judges =
            || Pointer::passed(self.address, self.source.witness).is_some_and(|it| it.judges(memory, rules));
        if !self.ready.buffer.is_scalar {
            report::count(self.evaluator.call.site, memory, is_by_pointer || (OPTIONS.stats && judges()));
        }
        let fault = verdict.fault.map(|_| Problem::Fault(verdict));
        let Some(block) = memory else {
            return heap::freed_at(self.address)
                .map(Problem::Freed)
                .or(fault)
                .or_else(|| self.problem_of_variable());
        };
        self.is_in_wrong_space(&block)
            .then_some(Problem::Space(block))
            .or(fault)
            .or_else(|| self.beyond_size(block))
    }

    /// Whether a buffer with no problem shows that any other from its sites has none.
    pub fn is_exemplary(&self) -> bool {
        let needs_device = self.ready.buffer.needs_device != Expression::FALSE;
        let is_settled = |block: Block| match block.space() {
            Space::Host => !needs_device,
            Space::Global => self.ready.buffer.needs_host == Expression::FALSE,
            _ => true,
        };
        !OPTIONS.stats
            && Block::find(self.address).is_some_and(is_settled)
            && self.weighed(self.elements.row(self.span()), Rules::chosen()).fault.is_none()
    }

    fn weighed(&self, run: Run, rules: Rules) -> Verdict {
        let by_allocation = |rules| matcher::check(self.address, run, rules);
        match Pointer::passed(self.address, self.source.witness) {
            Some(pointer) => pointer.weigh(run, rules, by_allocation),
            None => by_allocation(rules),
        }
    }

    fn verdict(&self) -> Verdict {
        let (row, rules) = (self.elements.row(self.span()), Rules::chosen());
        let dense = self.weighed(row, rules);
        // `char name[64]` is not a string of variable length. Elsewhere characters may be storage for anything.
        let is_text =
            |it: Block| it.ty.id == Builtin::Char.id() && !it.is_on_heap() && it.start == self.address;
        if self.elements.name == Elements::STRING && dense.block.is_some_and(is_text) {
            let clash = Clash { offset: 0, wanted: self.elements.piece.first_scalar() };
            return Verdict { fault: Some(Fault::Mismatch(clash)), ..dense };
        }
        if dense.fault.is_none() {
            // `char* names[3]` is not three strings of a fixed length.
            let is_firm = |it: Block| it.shape == typeart_layout::Shape::Array && !it.site.is_weak();
            let is_exact = self.elements.is_text && dense.block.is_some_and(is_firm);
            return if is_exact { self.weighed(row, Rules { strict: true, ..rules }) } else { dense };
        }
        // Other types may lie in the gaps, as with one member of each struct in an array.
        let Some(exact) = self.elements.layout(self.shape) else { return dense };
        let mut verdict = self.weighed(Run::once(0, &exact), rules);
        if !rules.strict && self.may_be_carved(&verdict) {
            verdict = self.weighed(Run::once(0, &exact), Rules { only_bounds: true, ..rules });
        }
        let is_certain = |fault: &Fault| {
            *self.shape != Shape::Unknown || !matches!(fault, Fault::Overflow { .. } | Fault::Null)
        };
        Verdict { fault: verdict.fault.filter(is_certain), ..verdict }
    }

    /// Programs keep one type in a work array of another, as with `dgetrf(..., (int*)(work + n * n), ...)`. The prototype
    /// forces the pointer's type, so that is no witness. Of three signs, two must be there: the array is scratch, it
    /// starts inside an array, and it has integers in the place of floats or floats in the place of integers.
    fn may_be_carved(&self, verdict: &Verdict) -> bool {
        let (Some(Fault::Mismatch(clash)), Some(block)) = (verdict.fault, verdict.block) else {
            return false;
        };
        let is_float = |scalar: Scalar| matches!(scalar.class, Class::Float | Class::Quad | Class::Extended);
        if block.stands_for_pointer() {
            return false;
        }
        // The array may be a member, as it is in a COMMON block.
        let (ty, is_inside) = match Held::members(&block, self.address as i64 - block.start as i64).last() {
            Some((member, index)) if member.count > 1 => (member.ty(), index > 0),
            _ => (block.ty, block.start != self.address),
        };
        let Some(held) = Scalar::of(ty) else { return false };
        let signs = [self.ready.buffer.is_scratch, is_inside, is_float(held) != is_float(clash.wanted)];
        matches!(self.ready.buffer.element, Element::Fixed(_))
            && signs.into_iter().filter(|&it| it).count() >= 2
    }

    fn problem_of_variable(&self) -> Option<Problem> {
        let (variable, wanted) = (self.source.variable?, self.elements.piece.first_scalar());
        if variable == Builtin::Char {
            let size = self.source.vector[1].saturating_sub(self.address);
            let is_short =
                self.elements.row(self.span()).span().1 > size as i64 && *self.shape != Shape::Unknown;
            return is_short.then_some(Problem::BeyondLiteral(size));
        }
        let held = Scalar::of(Type::from_id(variable.id())?)?;
        let is_other =
            held.size != wanted.size || (held.class == Class::Float) != (wanted.class == Class::Float);
        if is_other && !self.elements.piece.is_raw() && !self.ready.buffer.is_scratch {
            return Some(Problem::Variable(variable, Kind::TypeMismatch));
        }
        let is_short =
            self.elements.row(self.span()).span().1 > variable.size() as i64 && *self.shape != Shape::Unknown;
        is_short.then_some(Problem::Variable(variable, Kind::BufferOverflow))
    }

    fn is_in_wrong_space(&self, block: &Block) -> bool {
        let (buffer, prepared) = (self.ready.buffer, self.evaluator.call.library);
        let needs = |condition| self.evaluator.number(condition).is_some_and(|it| it != 0);
        match space_of(self.address, Some(block)) {
            // The host can use the memory of many of AMD's devices.
            Some(Space::Global) if needs(&buffer.needs_host) => {
                let is_shared = crate::sys::elf::first_address(c"hipMalloc") != 0
                    && read_if_mapped(self.address & !7).is_some();
                !is_shared && is_current(block)
            }
            Some(Space::Host) if needs(&buffer.needs_device) => {
                [(Vendor::Cuda, "cuda"), (Vendor::Hip, "hip")].into_iter().any(|(vendor, prefix)| {
                    let table: Vec<_> = symbols::of_gpu(prefix).map(|name| prepared.address(&name)).collect();
                    gpu::cannot_reach(vendor, &table, self.address)
                })
            }
            _ => false,
        }
    }

    fn beyond_size(&self, block: Block) -> Option<Problem> {
        let [begin, end] = self.source.vector;
        let is_its_block = begin == block.start && (begin..=begin + block.size).contains(&end);
        let last = self.address.saturating_add(self.elements.row(self.span()).span().1 as usize);
        (is_its_block && last > end && *self.shape != Shape::Unknown)
            .then(|| Problem::BeyondSize(block, (end - begin) / block.ty.size))
    }

    fn action(&self) -> String {
        let (function, buffer) = (self.evaluator.call.origin().name, self.ready.buffer);
        let (verb, name, ty) =
            (if buffer.is_const { "reads" } else { "uses" }, &buffer.name, self.elements.name);
        let turn = self.evaluator.variables[0].get();
        let name = if buffer.repeat.is_some() { format!("{name}[{turn}]") } else { name.clone() };
        match (self.shape, self.span() - self.shape.grid().0, self.shape.explanation()) {
            (Shape::Unknown, ..) => format!("{function} takes '{name}' as a pointer to {ty}"),
            (_, span, why) if ty == "byte" => {
                format!(
                    "{function} {verb} {} bytes through '{name}'{why}",
                    span.saturating_mul(self.elements.pieces)
                )
            }
            (_, span, why) => format!("{function} {verb} {span} x {ty} through '{name}'{why}"),
        }
    }

    /// Says how wide the library's integers are.
    pub fn widths(prepared: &Prepared) -> String {
        let library = match &*prepared.provider.path {
            "" => "the library that is linked in",
            path => path,
        };
        format!("{library} has integers of {} bits", 8 * prepared.provider.integer_bytes.unwrap_or(4))
    }

    fn notes(&self) -> Vec<Note> {
        let (call, prepared) = (self.evaluator.call, self.evaluator.call.library);
        let has_width = self.ready.is_blas_integer() && !self.ready.is_bytes();
        let width = has_width.then(|| report::note(call.origin(), Self::widths(prepared)));
        let keeper =
            self.keeper.map(|it| report::note(it, format!("the extent comes from this call of {}", it.name)));
        keeper.into_iter().chain(width).collect()
    }

    /// Returns whether it is an error.
    #[cold]
    pub fn report(&self, problem: Problem) -> bool {
        let subject = Subject::from(self.evaluator.call.origin());
        let say = |kind, severity, block: Option<Block>, what: String| {
            report::emit(kind, severity, subject.with(block), || {
                let notes = block.iter().map(report::allocation).chain(self.notes());
                (format!("{}, but {what}", self.action()), notes.collect())
            });
            severity == Severity::Error
        };
        match problem {
            Problem::Fault(verdict) => {
                let is_by_pointer = verdict.block.is_some_and(|block| block.stands_for_pointer());
                let memory = is_by_pointer.then(|| Block::around(self.address)).flatten();
                report::fault_in("the buffer", subject.with(memory), &verdict, || {
                    (self.action(), memory.iter().map(report::allocation).chain(self.notes()).collect())
                });
                verdict.is_error()
            }
            Problem::Freed(freed) => {
                report::use_after_free(subject, freed, || self.action());
                true
            }
            Problem::Space(block) => {
                let what = match block.space() {
                    Space::Global => "that is the device's memory, which the host cannot reach",
                    _ => "that is the host's pageable memory, which the device cannot reach",
                };
                say(Kind::AddressSpace, Severity::Error, Some(block), what.into())
            }
            Problem::Variable(ty, kind) => {
                say(kind, Severity::Error, None, format!("it is passed one {}", ty.name()))
            }
            Problem::BeyondLiteral(size) => say(
                Kind::BufferOverflow,
                Severity::Error,
                None,
                format!("the string literal has only {size} bytes"),
            ),
            Problem::BeyondSize(block, size) => {
                let what = format!("the vector's size is {size}, and only its capacity is {}", block.count());
                say(Kind::BufferOverflow, Severity::Warning, Some(block), what)
            }
        }
    }
}
