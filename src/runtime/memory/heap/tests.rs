use super::claim::{claim_any, claim_by_precedent, claim_exactly};
use super::judge::{Age, Age::*, Claim, Role, Ruling, Ruling::Keep, Ruling::Untype, Ruling::Weaken};
use super::records::note_caller;
use super::*;
use crate::index::Entry;
use crate::memory::Block;
use crate::model::{Margins, SiteId};
use crate::tests::*;
use std::sync::Mutex;
use typeart_layout::abi::{EVIDENCE_SHIFT, Evidence, Evidence as E};
use typeart_layout::{Builtin, Purpose, Space, TypeRef};

const BYTES: TypeRef = TypeRef::BYTES;
const CHAR: TypeRef = TypeRef::Builtin(Builtin::Char);
const INT: TypeRef = TypeRef::Builtin(Builtin::Int32);
const FLOAT: TypeRef = TypeRef::Builtin(Builtin::Float32);
const DOUBLE: TypeRef = TypeRef::Builtin(Builtin::Float64);

const fn typed(size: usize) -> Ruling {
    Ruling::Type { size }
}

#[test]
fn rulings() {
    // The block's age, type and size; then the claim's offset in it, type, evidence and sizes.
    type Row = (&'static str, Age, TypeRef, usize, usize, TypeRef, Evidence, [usize; 3], Ruling);
    let particle = particle();
    #[rustfmt::skip]
    let rows: &[Row] = &[
        ("xmalloc(n * sizeof(T))", New, BYTES, 800, 0, DOUBLE, E::Total, [800, 0, 0], typed(800)),
        ("xcalloc(n, sizeof(T))", New, BYTES, 800, 0, DOUBLE, E::Element, [8, 100, 0], typed(800)),
        ("xmalloc(bytes)", New, BYTES, 800, 0, DOUBLE, E::None, [800, 0, 0], typed(800)),
        ("xmalloc(bytes), kept as void*", New, DOUBLE, 800, 0, BYTES, E::None, [800, 0, 0], Weaken),
        ("make(count), kept as void*", New, DOUBLE, 800, 0, BYTES, E::None, [100, 0, 0], Keep),
        ("bytes from a pool of doubles", Old, DOUBLE, 800, 80, BYTES, E::None, [40, 0, 0], Weaken),
        ("a size header", New, BYTES, 816, 16, DOUBLE, E::Total, [800, 0, 0], typed(800)),
        ("a sentinel", New, BYTES, 404, 0, INT, E::Element, [4, 100, 0], typed(400)),
        ("ghost cells", New, BYTES, 832, 16, DOUBLE, E::Element, [8, 100, 2], typed(800)),
        ("rounded to whole pages", New, BYTES, 4096, 0, DOUBLE, E::Total, [800, 0, 0], Keep),
        ("a matrix", New, BYTES, 480, 0, DOUBLE, E::Element, [8, 6, 10], typed(480)),
        ("a matrix behind its row pointers", New, BYTES, 528, 0, DOUBLE, E::Element, [8, 6, 10], Keep),
        ("aligned(bytes, 64)", New, BYTES, 164, 64, INT, E::None, [100, 64, 0], typed(100)),
        ("make(depth, count), typed inside", New, DOUBLE, 80, 0, DOUBLE, E::None, [5, 10, 0], Keep),
        ("a count that is no size", New, BYTES, 48, 0, DOUBLE, E::None, [6, 0, 0], Keep),
        ("grow(p, old * sizeof(T), bytes)", New, BYTES, 160, 0, DOUBLE, E::Resize, [80, 160, 0], typed(160)),
        ("all that follows a header", New, BYTES, 96, 16, DOUBLE, E::Rest, [0, 0, 0], typed(80)),
        ("a constructor whose arguments multiply", New, particle, 40, 0, INT, E::None, [5, 8, 0], Keep),
        ("a cell of a pool, asked for by sizeof", New, particle, 40, 0, FLOAT, E::Total, [40, 0, 0], Weaken),
        ("a new arena of characters", New, CHAR, 65536, 0, INT, E::Total, [400, 0, 0], Keep),
        ("a new arena of doubles", New, DOUBLE, 65536, 0, INT, E::Total, [400, 0, 0], Untype),
        ("a cached block, same type", Old, DOUBLE, 800, 0, DOUBLE, E::Total, [400, 0, 0], Keep),
        ("a cached block, other type", Old, DOUBLE, 800, 0, INT, E::Total, [400, 0, 0], Untype),
        ("a cached block, no sizeof", Old, DOUBLE, 800, 0, INT, E::None, [400, 0, 0], Untype),
        ("a cached block, no type", Old, DOUBLE, 800, 0, BYTES, E::None, [400, 0, 0], Untype),
        ("the first element of a container", Old, DOUBLE, 800, 0, BYTES, E::None, [0, 0, 0], Keep),
        ("a later element, as void*", Old, DOUBLE, 800, 80, BYTES, E::None, [10, 0, 0], Keep),
        ("a member of an element", Old, particle, 400, 48, DOUBLE, E::Element, [8, 1, 0], Keep),
    ];
    for &(idiom, age, held, size, offset, ty, evidence, sizes, expected) in rows {
        let purpose = if age == Old { Purpose::Wrapper } else { Purpose::Heap };
        let block = Block::of(Entry { start: 0x10000, size, site: site(purpose, held, |_| {}) });
        let claim = Claim { address: block.start + offset, ty: known(ty), evidence, sizes };
        assert_eq!(claim.judge(&block, age), expected, "{idiom}");
    }
}

#[test]
fn roles() {
    // The age of a block of 100 doubles; then the claim's offset in it, type, evidence and sizes.
    #[rustfmt::skip]
    let rows = [
        ("at(list, 88)", Old, 704, DOUBLE, E::None, [88, 0, 0], Role::Accessor),
        ("at(list, 50, sizeof(T))", Old, 400, DOUBLE, E::Element, [8, 50, 0], Role::Accessor),
        ("at(list, 0)", Old, 0, DOUBLE, E::None, [0, 0, 0], Role::Accessor),
        ("item(list, 5), a block of its own", Old, 0, DOUBLE, E::None, [5, 0, 0], Role::Accessor),
        ("a cached block", Old, 0, DOUBLE, E::None, [800, 0, 0], Role::Unclear),
        ("a list that has just grown", New, 400, DOUBLE, E::None, [1, 0, 0], Role::Unclear),
        ("xmalloc(bytes)", New, 0, DOUBLE, E::None, [800, 0, 0], Role::Wrapper),
        ("a cached block behind its header", Old, 16, DOUBLE, E::Total, [784, 0, 0], Role::Pool),
        ("an arena over doubles", Old, 400, INT, E::Total, [16, 0, 0], Role::Pool),
    ];
    let block = Block::of(Entry { start: 0x10000, size: 800, site: site(Purpose::Heap, DOUBLE, |_| {}) });
    for (idiom, age, offset, ty, evidence, sizes, expected) in rows {
        let claim = Claim { address: block.start + offset, ty: known(ty), evidence, sizes };
        assert_eq!(claim.role(&block, age, claim.judge(&block, age)), expected, "{idiom}");
    }
}

fn passed(site: SiteId, evidence: Evidence) -> u32 {
    (evidence as u32) << EVIDENCE_SHIFT | site.get()
}

#[test]
fn a_claim_sets_the_count_and_leaves_the_bounds() {
    let (start, since) = (fresh_address(0), clock());
    let doubles = passed(site(Purpose::Wrapper, DOUBLE, |_| {}), E::Total);
    record(start, 144, SiteId::UNTYPED.get(), 0);
    for (since, bytes) in [(since, 96), (clock(), 112)] {
        claim(start + 16, doubles, &Request { since, sizes: [bytes, 0, 0] }, 0);
        let block = Block::find(start + 16).unwrap();
        assert_eq!((block.count(), block.bounds()), (bytes / 8, start..start + 144));
    }
}

#[test]
fn the_fast_claim_does_what_the_slow_one_does() {
    let (mut random, mut fast) = (fastrand::Rng::with_seed(1), 0);
    let types = [BYTES, CHAR, INT, DOUBLE, particle()];
    for _ in 0..20_000 {
        let (oddity, size) = (random.u8(..12), 8 * random.usize(..8));
        let old = site(Purpose::Heap, random.choice(types).unwrap(), |site| match oddity {
            0 => site.space = Space::Global,
            1 => site.has_ranges = true,
            2 => site.is_abutted = true,
            3 if size > 8 => site.margins = Margins { before: 0, after: 8 },
            _ => {}
        });
        let new = site(Purpose::Wrapper, random.choice(types).unwrap(), |_| {});
        note_caller(new, 1);
        let passed = passed(new, Evidence::from_code(random.u32(..5)));
        let sizes = [(); 3].map(|()| random.choice([0, 1, 4, 8, size / 8, size, size]).unwrap());
        let (start, request) = (fresh_address(0), Request { since: clock(), sizes });
        record(start, size, old.get(), 0);
        if claim_exactly(start, passed, &request).is_some() {
            fast += 1;
            let by_fast_path = find(start);
            record(start, size, old.get(), 0);
            claim_any(start, passed, &request, 1);
            assert_eq!(by_fast_path, find(start), "{request:?}");
        }
        forget(start, None);
    }
    assert!(fast > 2000, "{fast}");
}

#[test]
fn a_precedent_does_what_judging_would() {
    let (mut random, mut followed) = (fastrand::Rng::with_seed(1), 0);
    let olds = [BYTES, DOUBLE].map(|ty| site(Purpose::Heap, ty, |_| {}));
    let news = [BYTES, particle()].map(|ty| site(Purpose::Wrapper, ty, |_| {}));
    for _ in 0..30_000 {
        let (old, size) = (random.choice(olds).unwrap(), random.choice([104, 160, 640]).unwrap());
        let passed = passed(random.choice(news).unwrap(), random.choice([E::None, E::Total]).unwrap());
        let sizes = [[80, 80, 520], [0, 0, 64], [0, 0, 2]].map(|sizes| random.choice(sizes).unwrap());
        let start = fresh_address(0) + random.choice([16, 48]).unwrap();
        let (address, request) = (start + random.choice([0, 16]).unwrap(), Request { since: clock(), sizes });
        record(start, size, old.get(), 0);
        let by_precedent = claim_by_precedent(address, passed, &request).map(|role| (role, find(start)));
        record(start, size, old.get(), 0);
        let role = claim_any(address, passed, &request, 1);
        by_precedent.inspect(|&it| assert_eq!(it, (role, find(start)), "{request:?}"));
        followed += usize::from(by_precedent.is_some());
        forget(start, None);
    }
    assert!(followed > 5000, "{followed}");
}

#[test]
fn every_observer_hears_of_a_watched_free_by_either_path() {
    static HEARD: Mutex<Vec<(usize, char)>> = Mutex::new(Vec::new());
    static OBSERVERS: [Observer; 2] = [
        Observer::new(|block, _| HEARD.lock().unwrap().push((block.start, 'a'))),
        Observer::new(|block, _| HEARD.lock().unwrap().push((block.start, 'b'))),
    ];
    OBSERVERS.iter().for_each(Observer::register);
    let (mut random, mut fast) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..2000 {
        // Large blocks all start at one offset, so that they leave the index's filter of starts nearly empty.
        let (size, offset) = if random.bool() { (5000, 0) } else { (100, 16 * random.usize(..4096)) };
        let (start, is_watched) = (fresh_address(0) + offset, random.bool());
        record(start, size, SiteId::UNTYPED.get(), 0);
        is_watched.then(|| watch(start));
        if forget_small(start) {
            fast += 1;
        } else {
            forget(start, None);
        }
        is_watched.then(|| unwatch(start));
        let heard: String =
            HEARD.lock().unwrap().drain(..).filter(|it| it.0 == start).map(|it| it.1).collect();
        assert_eq!((heard.as_str(), find(start)), (if is_watched { "ba" } else { "" }, None));
    }
    assert!(fast > 200, "{fast}");
}
