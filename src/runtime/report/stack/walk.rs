//! Walks the calling thread's stack by the unwind tables.
//!
//! The rule for a return address is looked up once, and then kept. So a walk through known code takes a few loads for
//! each frame, and no lock or system call. A rule is kept only after the kernel has confirmed that the words which it
//! names can be read.

use crate::report::memo::{Memo, mix, spread};
use crate::sys::arch::{self, Registers};
use crate::sys::elf::Object;
use crate::sys::mapping::read_if_mapped;
use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, EndianSlice, FrameDescriptionEntry, LittleEndian,
    RegisterRule, UnwindContext, UnwindSection, X86_64,
};
use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

/// How many of the program's frames a walk visits. This bounds the time of a repeat.
const DEPTH: usize = 64;
const WORD: usize = size_of::<usize>();
/// A larger frame is taken for a wrong rule.
const LARGEST_FRAME: usize = 1 << 36;

pub type Bytes = EndianSlice<'static, LittleEndian>;

/// How to get from a frame to its caller's, whose stack pointer is the canonical frame address (CFA).
#[derive(Clone, Copy)]
enum Step {
    By {
        from_frame_pointer: bool,
        to_cfa: isize,
        /// From the CFA to the caller's frame pointer, if the function has saved it.
        to_frame_pointer: Option<i32>,
    },
    /// The start of a process or a thread, or the kernel's call of a signal handler. It is no frame of the program.
    Outermost,
    Unknown,
}

struct Rule {
    return_address: usize,
    /// The rule that last came after this one. A right guess saves the processor from waiting for each frame in turn.
    next: AtomicPtr<Rule>,
    /// The code at the call, which tells if another library has since been loaded there. 0 outside any object.
    code: usize,
    function: usize,
    step: Step,
}

static RULES: Memo<&'static Rule> = Memo::new();

/// An entry of an object's unwind table.
struct Entry {
    section: EhFrame<Bytes>,
    bases: BaseAddresses,
    entry: FrameDescriptionEntry<Bytes>,
}

impl Entry {
    fn find(address: usize) -> Option<Self> {
        let object = Object::holding(address)?;
        let header = object.unwind_header()?;
        let bases = BaseAddresses::default().set_eh_frame_hdr(header.as_ptr() as u64);
        let header = EhFrameHdr::new(header, LittleEndian).parse(&bases, WORD as u8).ok()?;
        let start = header.eh_frame_ptr().direct().ok()?;
        let section = EhFrame::new(object.bytes_from(start as usize)?, LittleEndian);
        let bases = bases.set_eh_frame(start);
        let entry =
            header.table()?.fde_for_address(&section, &bases, address as u64, EhFrame::cie_from_offset);
        Some(Self { entry: entry.ok()?, section, bases })
    }

    fn step(&self, address: usize) -> Option<Step> {
        if self.entry.is_signal_trampoline() {
            return Some(Step::Outermost);
        }
        let mut context = UnwindContext::new();
        let row = self
            .entry
            .unwind_info_for_address(&self.section, &self.bases, &mut context, address as u64)
            .ok()?;
        let &CfaRule::RegisterAndOffset { register, offset } = row.cfa() else { return None };
        match row.register(X86_64::RA) {
            Some(RegisterRule::Offset(-8)) if [X86_64::RSP, X86_64::RBP].contains(&register) => {}
            Some(RegisterRule::Undefined) => return Some(Step::Outermost),
            _ => return None,
        }
        let to_frame_pointer = match row.register(X86_64::RBP) {
            Some(RegisterRule::Offset(offset)) => Some(offset.try_into().ok()?),
            None | Some(RegisterRule::SameValue) => None,
            _ => return None,
        };
        Some(Step::By {
            from_frame_pointer: register == X86_64::RBP,
            to_cfa: offset as isize,
            to_frame_pointer,
        })
    }
}

/// The code of the function around an address.
pub fn function_around(address: usize) -> Option<Range<usize>> {
    let entry = Entry::find(address)?.entry;
    Some(entry.initial_address() as usize..entry.end_address() as usize)
}

/// The aligned word that holds the last byte of the call.
fn place_of_call(return_address: usize) -> usize {
    return_address.wrapping_sub(1) & !(WORD - 1)
}

impl Step {
    #[inline(always)]
    fn caller(self, of: Registers, read: impl Fn(usize) -> Option<usize>) -> Option<Registers> {
        let Self::By { from_frame_pointer, to_cfa, to_frame_pointer } = self else { return None };
        let cfa = if from_frame_pointer { of.frame } else { of.stack }.wrapping_add_signed(to_cfa);
        let read = |offset: isize| {
            let address = cfa.wrapping_add_signed(offset);
            (address.wrapping_sub(of.stack) < LARGEST_FRAME && address.is_multiple_of(WORD))
                .then(|| read(address))?
        };
        let frame = to_frame_pointer.map_or(Some(of.frame), |offset| read(offset as isize))?;
        Some(Registers { code: read(-(WORD as isize))?, stack: cfa, frame })
    }
}

#[inline(always)]
fn read(address: usize) -> Option<usize> {
    // SAFETY: the address is that of a call which is under way, or a kept rule says that its frame has this word.
    Some(unsafe { (address as *const usize).read_volatile() })
}

impl Rule {
    /// `callee` is the rule of the frame before.
    #[inline(always)]
    fn known(at: Registers, callee: Option<&Self>) -> Option<&'static Self> {
        let fits = |rule: &&Self| {
            rule.return_address == at.code
                && (rule.code == 0 || read(place_of_call(at.code)) == Some(rule.code))
        };
        // SAFETY: a rule is never freed.
        let guess = callee.and_then(|callee| unsafe { callee.next.load(Acquire).as_ref() });
        guess.filter(fits).or_else(|| {
            let rule = RULES.get(at.code as u64).filter(fits)?;
            callee.inspect(|callee| callee.next.store(std::ptr::from_ref(rule).cast_mut(), Release));
            Some(rule)
        })
    }

    fn learn(at: Registers) -> &'static Self {
        let call = at.code.wrapping_sub(1);
        let entry = Entry::find(call);
        let step = entry.as_ref().and_then(|entry| entry.step(call));
        let is_sound =
            |step: &Step| matches!(step, Step::Outermost) || step.caller(at, read_if_mapped).is_some();
        let rule = Self {
            return_address: at.code,
            next: AtomicPtr::default(),
            code: Object::holding(call).and_then(|_| read_if_mapped(place_of_call(at.code))).unwrap_or(0),
            function: entry.map_or(call, |it| it.entry.initial_address() as usize),
            step: step.filter(is_sound).unwrap_or(Step::Unknown),
        };
        let rule = Box::leak(Box::new(rule));
        RULES.insert(at.code as u64, rule);
        rule
    }
}

/// A call that is under way.
#[derive(Clone, Copy)]
pub struct Call {
    pub return_address: usize,
    /// The start of the function that has this return address now. After a tail call, it is not the one that was called.
    pub callee: usize,
}

/// Gives `visit` the calls outside the runtime, innermost first. Of a function that recurses it gives only the innermost,
/// so that neither the depth nor the branches taken make a stack differ. Returns whether [`DEPTH`] has ended the walk.
#[inline(always)]
fn walk(
    mut at: Registers,
    rule: impl Fn(Registers, Option<&Rule>) -> Option<&'static Rule>,
    mut visit: impl FnMut(Call, &Rule),
) -> bool {
    let (runtime, mut callee, mut depth) = (arch::runtime_code(), None, 0);
    // A bit for the hash of each function saves most searches.
    let (mut functions, mut hashes) = ([0; DEPTH], [0u64; 16]);
    while depth < DEPTH {
        let Some(rule) = rule(at, callee).filter(|rule| !matches!(rule.step, Step::Outermost)) else {
            return false;
        };
        if !runtime.contains(&at.code) {
            let hash = spread(rule.function as u64, 10);
            let (word, bit) = (&mut hashes[hash / 64], 1 << (hash % 64));
            if *word & bit == 0 || !functions[..depth].iter().rev().any(|&it| it == rule.function) {
                visit(Call { return_address: at.code, callee: callee.map_or(0, |it| it.function) }, rule);
            }
            (*word, functions[depth]) = (*word | bit, rule.function);
            depth += 1;
        }
        let Some(caller) = rule.step.caller(at, read) else { return false };
        (at, callee) = (caller, Some(rule));
    }
    true
}

/// Stands for the stack. It ends at the first call that [`calls`] has never seen, and then differs from any whole one's.
#[inline(always)]
pub fn hash(from: Registers) -> u64 {
    let (mut hash, unknown) = (0, Cell::new(0));
    let known = |at: Registers, callee: Option<&Rule>| {
        Rule::known(at, callee).or_else(|| {
            unknown.set(at.code);
            None
        })
    };
    walk(from, known, |call, rule| {
        hash = mix(hash, (call.return_address ^ rule.code.rotate_left(32)) as u64)
    });
    mix(hash, unknown.get() as u64)
}

/// The calls, and whether there are more than a walk visits.
pub fn calls(from: Registers) -> (Vec<Call>, bool) {
    let mut calls = Vec::new();
    let is_cut = walk(
        from,
        |at, callee| Rule::known(at, callee).or_else(|| Some(Rule::learn(at))),
        |call, _| calls.push(call),
    );
    (calls, is_cut)
}

/// The place and the value of each return address beyond `from`'s own. [`calls`] must have walked this stack.
pub fn returns(from: Registers) -> Vec<(usize, usize)> {
    let frames = std::iter::successors(Some(from), |&at| Rule::known(at, None)?.step.caller(at, read));
    frames.skip(1).take(DEPTH).map(|at| (at.stack - WORD, at.code)).collect()
}
