//! Writes a program with random struct, union and class types, in which the compiler's own addresses and
//! sizes are the oracle for every member.

use fastrand::Rng;
use std::fmt::Write;

const TYPES: usize = 40;
const SCALARS: &[&str] = &[
    "bool",
    "char",
    "unsigned char",
    "short",
    "int",
    "unsigned",
    "long",
    "__int128",
    "float",
    "double",
    "long double",
    "_Complex float",
    "void*",
    "wchar_t",
    "Colour",
    "Lanes",
];

const PRELUDE: &str = r#"
// run: ./test
// passes: 1
#include "check.h"
#include <cstddef>
#include <type_traits>
enum class Colour : short { red };
typedef float Lanes __attribute__((vector_size(16)));

// A template argument loses its typedef, which is all that names a vector.
static bool same(int a, int b) { return a == b || (typeart_is_vector_type(a) && typeart_is_vector_type(b)); }

// Whether the layout of `id` leads, through members that hold `offset`, to `count` of `wanted` there.
static bool leads_to(int id, size_t offset, int wanted, size_t count) {
  typeart_struct_layout layout;
  if (typeart_resolve_type_id(id, &layout) != TYPEART_OK) return false;
  for (size_t i = 0; i < layout.num_members; i++) {
    size_t inside = offset - layout.offsets[i], size = typeart_get_type_size(layout.member_types[i]);
    if (offset < layout.offsets[i] || inside >= size * layout.count[i]) continue;
    if (inside == 0 && same(layout.member_types[i], wanted) && layout.count[i] == count) return true;
    if (leads_to(layout.member_types[i], inside % size, wanted, count)) return true;
  }
  return false;
}

template <class Whole, class Member> void check_member(Whole& whole, Member& member, bool in_union, int line) {
  using Element = std::remove_all_extents_t<Member>;
  const int wanted = TYPEART_ID_OF(Element);
  const size_t offset = (char*)&member - (char*)&whole, count = sizeof(Member) / sizeof(Element);
  check(typeart_get_type_size(wanted) == sizeof(Element), line, "size of the member");
  check(leads_to(TYPEART_ID_OF(Whole), offset, wanted, count), line, "layout");
  typeart_type_info info;
  check(typeart_get_type(&member, &info) == TYPEART_OK, line, "status");
  check(info.base_type_info.type_id == TYPEART_ID_OF(Whole), line, "type of the block");
  // The answer is the outermost object at the address.
  const bool is_member = same(info.type_id, wanted) && info.count == count;
  check(is_member || leads_to(info.type_id, 0, wanted, count) || in_union, line, "answer");
}
"#;

#[derive(Default)]
struct Record {
    is_union: bool,
    /// May be a member of a union, or of a packed struct.
    is_trivial: bool,
    /// Itself and all its bases.
    ancestry: Vec<usize>,
    /// Its own and its bases', as expressions after `object.`.
    members: Vec<String>,
    weight: usize,
}

fn record(rng: &mut Rng, number: usize, earlier: &[Record], text: &mut String) -> Record {
    let mut record =
        Record { is_union: rng.u8(..6) == 0, is_trivial: true, ancestry: vec![number], ..Record::default() };
    let mut bases = Vec::new();
    for _ in 0..if record.is_union || earlier.is_empty() { 0 } else { rng.usize(..3) } {
        let index = rng.usize(..earlier.len());
        let base = &earlier[index];
        if !base.is_union
            && base.weight < 40
            && base.ancestry.iter().all(|known| !record.ancestry.contains(known))
        {
            let is_virtual = rng.u8(..3) == 0;
            bases.push(format!("public {}T{index}", if is_virtual { "virtual " } else { "" }));
            record.is_trivial &= base.is_trivial && !is_virtual;
            record.ancestry.extend(&base.ancestry);
            record.members.extend(base.members.iter().cloned());
            record.weight += base.weight;
        }
    }
    let keyword = if record.is_union { "union" } else { ["struct", "class"][rng.usize(..2)] };
    let attribute = ["", "", "", "", "__attribute__((packed))", "alignas(64)"][rng.usize(..6)];
    let colon = if bases.is_empty() { "" } else { ":" };
    writeln!(text, "{keyword} {attribute} T{number} {colon} {} {{ public:", bases.join(", ")).unwrap();
    if !record.is_union && rng.u8(..5) == 0 {
        writeln!(text, "  virtual void f{number}() {{}}").unwrap();
        record.is_trivial = false;
    }
    for field in 0..rng.usize(usize::from(record.is_union)..6) {
        let name = format!("m{number}_{field}");
        if rng.u8(..6) == 0 {
            let (ty, bits) = [("unsigned char", 8), ("int", 32), ("unsigned long", 64)][rng.usize(..3)];
            writeln!(text, "  {ty} {name} : {};", rng.u32(1..=bits)).unwrap();
            continue;
        }
        let nested = (!earlier.is_empty() && rng.u8(..3) == 0).then(|| rng.usize(..earlier.len()));
        let nested = nested
            .filter(|&index| earlier[index].weight < 40 && (earlier[index].is_trivial || !record.is_union));
        let ty = nested.map_or(SCALARS[rng.usize(..SCALARS.len())].into(), |index| format!("T{index}"));
        let dimensions = ["", "", "[1]", "[3]", "[2][2]"][rng.usize(..5)];
        writeln!(text, "  {ty} {name}{dimensions};").unwrap();
        record.is_trivial &= nested.is_none_or(|index| earlier[index].is_trivial);
        record.weight += 1 + 4 * nested.map_or(0, |index| earlier[index].weight);
        record.members.push(name);
    }
    writeln!(text, "}};").unwrap();
    record
}

pub fn program(seed: u64) -> String {
    let (mut rng, mut text, mut records) = (Rng::with_seed(seed), PRELUDE.to_owned(), Vec::new());
    for number in 0..TYPES {
        let record = record(&mut rng, number, &records, &mut text);
        writeln!(text, "static void check_all(T{number}& object) {{").unwrap();
        writeln!(text, "  CHECK(typeart_get_type_size(TYPEART_ID_OF(object)) == sizeof object);").unwrap();
        for member in &record.members {
            writeln!(text, "  check_member(object, object.{member}, {}, __LINE__);", record.is_union)
                .unwrap();
        }
        writeln!(text, "}}\nT{number} global{number}[2];").unwrap();
        records.push(record);
    }
    text += "int main() {\n";
    for n in 0..TYPES {
        writeln!(
            text,
            "  {{ T{n} local; check_all(local); check_all(global{n}[1]); check_all((new T{n}[3])[2]); }}"
        )
        .unwrap();
    }
    text + "  return done();\n}\n"
}
