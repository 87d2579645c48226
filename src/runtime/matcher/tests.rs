use super::*;
use crate::memory::heap;
use crate::model::{Margins, Type};
use crate::tests::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use std::sync::Arc;
use typeart_layout::{self as described, Builtin, Kind, Purpose, Shape, TypeRef};

const STRICT: Rules = Rules { strict: true, puns: false, only_bounds: false };
const INT: Scalar = Scalar { class: Class::Signed, size: 4, name: "int" };
const FLOAT: Scalar = Scalar { class: Class::Float, size: 4, name: "float" };
const DOUBLE: Scalar = Scalar { class: Class::Float, size: 8, name: "double" };
const CHAR: Scalar = Scalar { class: Class::Char, size: 1, name: "char" };

fn many(offset: i64, count: i64, scalar: Scalar) -> Part {
    Part { offset, count, stride: scalar.size, item: Arc::new(Layout::scalar(scalar)) }
}

fn fault(address: usize, part: Part) -> Option<Fault> {
    check(address, part.run(0), Rules::default()).fault
}

fn mismatch(offset: i64, wanted: Scalar) -> Option<Fault> {
    Some(Fault::Mismatch(Clash { offset, wanted }))
}

#[test]
fn a_mismatch_names_the_member() {
    let start = array(particle(), 4);
    assert_eq!(fault(start + 48, many(0, 3, DOUBLE)), None);
    assert_eq!(fault(start + 48, many(0, 4, DOUBLE)), mismatch(72, DOUBLE));
    let held = |byte| Held::at(&Block::find(start).unwrap(), byte);
    assert_eq!(held(72), Held { ty: "float", inside: 0, member: "mass".into(), offset: 32 });
    assert_eq!(held(60), Held { ty: "double", inside: 4, member: "at[1]".into(), offset: 20 });
    assert_eq!(held(4).ty, "padding");
}

#[test]
fn a_length_and_its_text_may_share_an_array_of_ints() {
    let start = array(of(Builtin::Int32), 8);
    let message = Layout::of([many(0, 1, INT), many(4, 17, CHAR)], Cohesion::Rigid).unwrap();
    assert_eq!(check(start, Run::once(0, &message), Rules::default()).fault, None);
    assert_eq!(fault(start, many(4, 17, CHAR)), mismatch(21, CHAR));
}

#[test]
fn the_last_of_billions_of_scalars_is_reached() {
    const N: u64 = 1 << 32;
    let double = of(Builtin::Float64);
    let members = [("a", 0, double, N), ("b", 8 * N, double, N), ("n", 16 * N, of(Builtin::Int64), 1)];
    let start = array(named(Kind::Struct, 16 * N + 8, &members), 2);
    assert_eq!(fault(start, many(0, 2 * N as i64, DOUBLE)), None);
    assert_eq!(fault(start, many(0, 2 * N as i64 + 1, DOUBLE)), mismatch(16 * N as i64, DOUBLE));
}

#[test]
fn bounds_hold_in_both_directions_and_at_any_count() {
    let start = array(of(Builtin::Float64), 8);
    let backwards = |count| Part { stride: -16, ..many(0, count, DOUBLE) };
    assert_eq!(fault(start + 48, backwards(4)), None);
    assert_eq!(fault(start + 48, backwards(5)), Some(Fault::Overflow { low: -16, high: 56 }));
    assert_eq!(fault(start, many(72, 1, DOUBLE)), Some(Fault::Overflow { low: 72, high: 80 }));
    assert!(matches!(fault(start, many(0, i64::MAX, DOUBLE)), Some(Fault::Overflow { .. })));
    assert_eq!(fault(start, many(0, 100, INT)), mismatch(0, INT));
    assert_eq!(fault(0, many(0, 1, INT)), Some(Fault::Null));
    assert_eq!(fault(0, many(0, 0, INT)), None);
    assert_eq!(fault(usize::MAX, many(i64::MAX, i64::MAX, INT)), None);
}

#[test]
fn a_routine_buffer_is_one_that_the_matcher_accepts() {
    const BYTE: Scalar = Scalar { class: Class::Byte, size: 1, name: "byte" };
    let (mut random, mut with_margins) = (fastrand::Rng::with_seed(1), 0);
    let types = [TypeRef::BYTES, of(Builtin::Int32), of(Builtin::Float32), of(Builtin::Float64), particle()];
    for _ in 0..3000 {
        let [before, after] = [(); 2].map(|()| random.choice([0, 0, 4, 12, 16]).unwrap());
        let site = site(Purpose::Heap, random.choice(types).unwrap(), |site| {
            site.margins = Margins { before, after };
            site.shape = random.choice([Shape::Array, Shape::Array, Shape::Presumed]).unwrap();
        });
        let (number, scalar) = (0..).zip([BYTE, CHAR, INT, FLOAT, DOUBLE]).nth(random.usize(..5)).unwrap();
        for _ in 0..8 {
            let start = block_of(site, 32 + 4 * random.usize(..60));
            let (record, address) = (heap::find(start).unwrap(), start + 4 * random.usize(..8));
            let row = many(0, random.i64(1..40), scalar);
            if routine::Routine::new(record, None, number).end_of(record, address, row.count).is_some() {
                with_margins += usize::from(before != 0);
                assert_eq!(fault(address, row), None);
            } else if fault(address, row.clone()).is_none()
                && known_match(address, None, row.run(0), Rules::default()).is_some()
            {
                routine::Routine::note(address, record, None, number, row.run(0));
            }
            heap::forget(start, None);
        }
    }
    assert!(with_margins > 500, "{with_margins}");
}

#[test]
fn characters_count_as_bytes_only_over_whole_scalars() {
    let start = array(particle(), 2);
    assert_eq!(fault(start, many(0, 80, CHAR)), None);
    assert_eq!(fault(start, many(0, 10, CHAR)), mismatch(10, CHAR));
    assert_eq!(check(start, many(0, 80, CHAR).run(0), STRICT).fault, mismatch(0, CHAR));
}

#[test]
fn strided_characters_may_end_where_a_scalar_does() {
    let start = array(of(Builtin::Float64), 8);
    let pieces = |length| {
        let item = Layout::of([many(0, length, CHAR)], Cohesion::Rigid).unwrap().into();
        Part { offset: 0, count: 4, stride: 16, item }
    };
    assert_eq!(fault(start, pieces(8)), None);
    assert_eq!(fault(start, pieces(7)), mismatch(7, CHAR));
}

#[test]
fn definitions_complete_no_cycle_and_no_endless_chain() {
    let declared = |key: &str| keyed(key, Kind::Declaration, 8, &[]);
    let itself = keyed("cycle", Kind::Struct, 8, &[("m", 0, declared("cycle"), 1)]);
    let mut roots = vec![itself];
    // Units may load in either order.
    for (family, levels) in [("up", Vec::from_iter(0..1000)), ("down", (0..1000).rev().collect())] {
        for level in levels {
            let inner =
                if level == 0 { of(Builtin::Float64) } else { declared(&format!("{family}{}", level - 1)) };
            keyed(&format!("{family}{level}"), Kind::Struct, 8, &[("m", 0, inner, 1)]);
        }
        roots.push(declared(&format!("{family}999")));
        assert_eq!(fault(array(declared(&format!("{family}20")), 1), many(0, 2, INT)), mismatch(0, INT));
    }
    for root in roots {
        let inner = |ty: &&'static Type| ty.members.first().map(|member| member.ty());
        assert!(std::iter::successors(Some(known(root).actual()), inner).nth(257).is_none());
        assert_eq!(fault(array(root, 1), many(0, 1, DOUBLE)), None);
    }
}

#[test]
fn a_definition_tells_its_holders_what_they_hold() {
    let holder = known(named(Kind::Struct, 1, &[("m", 0, keyed("late", Kind::Declaration, 1, &[]), 1)]));
    let holds = || (holder.holds_data(), holder.may_hold_pointers());
    assert_eq!(holds(), (true, true));
    keyed("late", Kind::Struct, 1, &[]);
    assert_eq!(holds(), (false, false));
    keyed("late", Kind::Struct, 1, &[("rival", 0, of(Builtin::Bool), 1)]);
    assert_eq!(holds(), (true, true));
}

#[test]
fn structs_that_double_at_each_level_are_laid_out_once() {
    let doubled = |leaf, levels| {
        (0..levels).fold(leaf, |inner, _| {
            let size = known(inner).size as u64;
            named(Kind::Struct, 2 * size, &[("a", 0, inner, 1), ("b", size, inner, 1)])
        })
    };
    let (huge, empty) = (doubled(of(Builtin::Int32), 50), doubled(named(Kind::Struct, 0, &[]), 250));
    assert_eq!(Layout::of_type(known(huge)).unwrap().high, 4 << 50);
    assert_eq!(Layout::of_type(known(empty)).unwrap().high, 0);
    assert!(!known(empty).holds_data() && !known(empty).begins_with(known(huge)));
}

#[test]
fn a_type_with_an_overhanging_or_unknown_member_is_opaque() {
    let (name, key, members) = ("absent".into(), String::new(), Vec::new());
    let absent = TypeRef::Named(described::Type { name, key, kind: Kind::Union, size: 4, members }.hash());
    for (ty, count) in [(of(Builtin::Int32), 1 << 60), (named(Kind::Struct, 1, &[]), 28), (absent, 1)] {
        let damaged = named(Kind::Struct, 8, &[("m", 4, ty, count)]);
        assert_eq!((known(damaged).size, known(damaged).members.len()), (8, 0));
        assert_eq!(fault(array(damaged, 2), many(0, 2, DOUBLE)), None);
    }
}

#[test]
fn signs_enums_unions_and_puns() {
    let unsigned = array(of(Builtin::UInt32), 2);
    assert_eq!(fault(unsigned, many(0, 2, INT)), Some(Fault::Sign(Clash { offset: 0, wanted: INT })));
    assert_eq!(fault(unsigned, many(0, 2, FLOAT)), mismatch(0, FLOAT));
    assert_eq!(
        check(unsigned, many(0, 2, FLOAT).run(0), Rules { puns: true, ..Rules::default() }).fault,
        None
    );
    let colour = named(Kind::Enum, 4, &[("", 0, of(Builtin::UInt32), 1)]);
    assert_eq!(fault(array(colour, 2), many(0, 2, INT)), None);
    let members = [
        ("u", 0, of(Builtin::UInt32), 2),
        ("i", 0, of(Builtin::Int32), 2),
        ("d", 0, of(Builtin::Float64), 1),
    ];
    let either = array(named(Kind::Union, 8, &members), 3);
    assert_eq!(fault(either, many(0, 6, INT)), None);
    assert_eq!(fault(either, many(0, 3, DOUBLE)), None);
    assert_eq!(fault(either, many(8, 1, FLOAT)), mismatch(8, FLOAT));
}

#[test]
fn flexible_and_presumed_blocks() {
    let packet =
        named(Kind::Struct, 8, &[("n", 0, of(Builtin::Int32), 1), ("data", 8, of(Builtin::Float64), 0)]);
    let flexible = block(packet, Shape::Flexible, 48);
    assert_eq!(fault(flexible + 8, many(0, 5, DOUBLE)), None);
    assert_eq!(fault(flexible + 16, many(0, 1, INT)), mismatch(16, INT));
    let carved = block(of(Builtin::Float64), Shape::Presumed, 96);
    assert_eq!(fault(carved + 64, many(0, 8, INT)), None);
    assert_eq!(fault(carved, many(0, 8, INT)), mismatch(0, INT));
    assert_eq!(check(carved + 64, many(0, 8, INT).run(0), STRICT).fault, mismatch(64, INT));
}

#[test]
fn margins_are_within_bounds_and_hold_anything() {
    let margins = Margins { before: 16, after: 8 };
    let start =
        16 + block_of(site(Purpose::Wrapper, of(Builtin::Float64), |site| site.margins = margins), 104);
    assert_eq!(Block::find(start).unwrap().count(), 10);
    assert_eq!(fault(start - 16, many(0, 13, DOUBLE)), None);
    assert_eq!(fault(start - 16, many(0, 4, INT)), None);
    assert_eq!(fault(start + 80, many(0, 2, INT)), None);
    assert_eq!(fault(start - 16, many(0, 5, INT)), mismatch(0, INT));
    assert_eq!(fault(start, many(0, 12, DOUBLE)), Some(Fault::Overflow { low: 0, high: 96 }));
    assert_eq!(fault(start, many(-24, 2, DOUBLE)), Some(Fault::Overflow { low: -24, high: -8 }));
}

#[test]
fn a_weak_type_counts_only_if_strict() {
    let (firm, weak) =
        (array(of(Builtin::Float64), 8), site(Purpose::Heap, of(Builtin::Float64), |it| it.is_weak = true));
    let weak = block_of(weak, 64);
    assert_eq!(fault(weak, many(0, 16, INT)), None);
    assert_eq!(fault(weak, many(0, 17, INT)), Some(Fault::Overflow { low: 0, high: 68 }));
    assert_eq!(check(weak, many(0, 16, INT).run(0), STRICT).fault, mismatch(0, INT));
    assert_eq!(fault(firm, many(0, 16, INT)), mismatch(0, INT));
}

#[test]
fn a_remembered_match_is_one_that_the_walk_would_find() {
    let (mut random, mut remembered) = (fastrand::Rng::with_seed(1), 0);
    let types = [of(Builtin::Int32), of(Builtin::Float64), particle()];
    for _ in 0..20_000 {
        let (shape, is_weak) = (random.choice([Shape::Array, Shape::Presumed]).unwrap(), random.u8(..8) == 0);
        let site = site(Purpose::Heap, random.choice(types).unwrap(), |it| {
            (it.shape, it.is_weak) = (shape, is_weak)
        });
        let address = block_of(site, 40 * random.usize(1..3)) + 4 * random.usize(..10);
        let (part, rules) = (
            many(0, random.i64(1..6), random.choice([INT, DOUBLE, CHAR]).unwrap()),
            Rules { strict: random.bool(), ..Rules::default() },
        );
        let walked = in_block(Block::find(address).unwrap(), part.run(address as i64), rules).fault;
        if known_match(address, None, part.run(0), rules).is_some() {
            remembered += 1;
            assert_eq!(walked, None);
        }
        assert_eq!(check(address, part.run(0), rules).fault, walked);
        heap::forget(Block::find(address).unwrap().start, None);
    }
    assert!(remembered > 1000, "{remembered}");
}

#[test]
fn a_routine_buffer_is_one_that_both_witnesses_accept() {
    let (mut random, mut remembered) = (fastrand::Rng::with_seed(1), 0);
    let types = [of(Builtin::Int32), of(Builtin::Float64), of(Builtin::Char), TypeRef::BYTES, particle()];
    let sites = |purpose, shape| types.map(|ty| site(purpose, ty, |it| it.shape = shape));
    let blocks = [sites(Purpose::Heap, Shape::Array), sites(Purpose::Heap, Shape::Presumed)].concat();
    let pointers = [sites(Purpose::Argument, Shape::Array), sites(Purpose::Argument, Shape::Carved)].concat();
    for _ in 0..20_000 {
        let start = block_of(blocks[random.usize(..blocks.len())], 40 * random.usize(1..3));
        let (address, pointer) = (start + 2 * random.usize(..20), pointers.get(random.usize(..15)).copied());
        let (datatype, count) = (random.usize(..4), random.i64(1..8));
        let part = many(0, count, [INT, FLOAT, DOUBLE, CHAR][datatype]);
        let (record, run, rules) = (find_record(address).unwrap(), part.run(0), Rules::default());
        let by_allocation = |rules| check(address, run, rules);
        let verdict = witness::Pointer::passed(address, pointer)
            .map_or_else(|| by_allocation(rules), |it| it.weigh(run, rules, by_allocation));
        if let Some(end) =
            routine::Routine::new(record, pointer, datatype as i64).end_of(record, address, count)
        {
            remembered += 1;
            assert_eq!((verdict.fault, end - address), (None, run.size() as usize));
        } else if verdict.fault.is_none() {
            routine::Routine::note(address, record, pointer, datatype as i64, run);
        }
        heap::forget(start, None);
    }
    assert!(remembered > 500, "{remembered}");
}

#[test]
fn a_loose_layout_is_judged_in_each_of_its_blocks() {
    let (ints, doubles) = (array(of(Builtin::Int32), 4) as i64, array(of(Builtin::Float64), 2) as i64);
    let from_bottom = |count, second| {
        let item =
            Layout::of([many(ints, 1, INT), many(doubles, 1, second)], Cohesion::Loose).unwrap().into();
        fault(0, Part { offset: 0, count, stride: 8, item })
    };
    assert_eq!(from_bottom(2, DOUBLE), None);
    assert_eq!(from_bottom(2, FLOAT), mismatch(0, FLOAT));
    assert_eq!(from_bottom(3, DOUBLE), Some(Fault::Overflow { low: 0, high: 20 }));
}

/// Types with gaps between their members, each with its scalars in a list.
fn types() -> impl Strategy<Value = (TypeRef, Vec<(i64, Scalar)>)> {
    let scalars = [(Builtin::Int32, INT), (Builtin::Float32, FLOAT), (Builtin::Float64, DOUBLE)];
    let leaf = prop::sample::select(scalars.to_vec()).prop_map(|(ty, scalar)| (of(ty), vec![(0, scalar)]));
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop::collection::vec((inner, 1..4u64, prop::bool::weighted(0.1)), 1..4).prop_map(|fields| {
            let (mut members, mut leaves, mut end) = (Vec::new(), Vec::new(), 0);
            for ((ty, inner), count, gap) in fields {
                end += if gap { 4 } else { 0 };
                members.push(("m", end, ty, count));
                for _ in 0..count {
                    leaves.extend(inner.iter().map(|&(offset, scalar)| (end as i64 + offset, scalar)));
                    end += known(ty).size as u64;
                }
            }
            (named(Kind::Struct, end, &members), leaves)
        })
    })
}

fn parts() -> impl Strategy<Value = Part> {
    let repeat = |item: BoxedStrategy<Layout>| {
        (0..4i64, 1..5i64, -2..7i64, item).prop_map(|(at, count, step, item)| Part {
            offset: at * 4,
            count,
            stride: step * 4,
            item: item.into(),
        })
    };
    let leaf = prop::sample::select(vec![INT, FLOAT, DOUBLE]).prop_map(Layout::scalar);
    let nested = leaf.prop_recursive(3, 6, 2, move |inner| {
        prop::collection::vec(repeat(inner), 1..3)
            .prop_map(|parts| Layout::of(parts, Cohesion::Rigid).unwrap())
    });
    repeat(nested.boxed())
}

fn unfold(run: Run) -> Vec<(i64, Scalar)> {
    let item = |offset| match run.item.is_scalar() {
        true => vec![(offset, run.item.first.1)],
        false => run.item.parts.iter().flat_map(|part| unfold(part.run(offset))).collect(),
    };
    (0..run.count).flat_map(|index| item(run.offset + index * run.stride)).collect()
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn agrees_with_comparing_every_scalar((ty, leaves) in types(), part in parts(), wraps in 0..8) {
        let size = known(ty).size as i64;
        // The walk goes on differently once it is deep.
        let ty = (0..wraps).fold(ty, |inner, _| named(Kind::Struct, size as u64, &[("m", 0, inner, 1)]));
        let middle = 100 * size;
        let start = array(ty, 400);
        let held = |&(offset, scalar): &(i64, Scalar)| leaves.contains(&(offset % size, scalar));
        let wanted = unfold(part.run(middle));
        match fault(start + middle as usize, part) {
            None => prop_assert!(wanted.iter().all(held)),
            Some(Fault::Mismatch(Clash { offset, wanted: scalar })) => {
                prop_assert!(wanted.contains(&(offset, scalar)) && !held(&(offset, scalar)));
            }
            Some(other) => prop_assert!(false, "{other:?}"),
        }
    }

    #[test]
    fn an_array_holds_the_layout_of_its_own_type((ty, leaves) in types()) {
        let item = Arc::new(Layout::of_type(known(ty)).unwrap());
        prop_assert_eq!(unfold(Run::once(0, &item)), leaves);
        let whole = Part { offset: 0, count: 1000, stride: known(ty).size as i64, item };
        prop_assert_eq!(fault(array(ty, 1000), whole), None);
    }
}
