//! Generates correct MPI programs from the ways in which real codes get and pass memory: wrappers with headers, padding
//! and caches, arenas, carved blocks, casts and `void*` layers. None may get a report. With `faulty`, each buffer is also
//! sent directly under a wrong datatype, which must be reported however the memory was come by.

use fastrand::Rng;
use std::fmt::Write;

const SCENARIOS: usize = 60;
const WRAPPERS: usize = 14;

/// A C++ type, its size, its datatype, and a wrong datatype that is no larger.
type Element = (&'static str, usize, &'static str, &'static str);

const ELEMENTS: &[Element] = &[
    ("double", 8, "MPI_DOUBLE", "MPI_FLOAT"),
    ("float", 4, "MPI_FLOAT", "MPI_INT"),
    ("int", 4, "MPI_INT", "MPI_FLOAT"),
    ("long", 8, "MPI_LONG", "MPI_DOUBLE"),
    ("short", 2, "MPI_SHORT", "MPI_C_BOOL"),
    ("Pair", 16, "MPI_DOUBLE_INT", "MPI_LONG"),
];

const HEAD: &str = r#"// on: mpich
// build: $TYPEART -c -DLIBRARY $SOURCE -o library.o
// build: $TYPEART $SOURCE library.o $LIBS -o test
// run: ./test
// reports: none
// run: ./test faulty
// reports: marked
#include <malloc.h>
#include <mpi.h>
#include <cstdint>
#include <cstdlib>
#include <vector>
struct Pair { double value; int index; };
struct Message { void* data; int count; MPI_Datatype type; };
void share(void* data, int count, MPI_Datatype type);
void share_later(const void* data, int count, MPI_Datatype type);
void share_halves(void* data, int count, MPI_Datatype type);
void post(Message* message);
#ifdef LIBRARY
void share(void* data, int count, MPI_Datatype type) { MPI_Bcast(data, count, type, 0, MPI_COMM_SELF); }
void share_later(const void* data, int count, MPI_Datatype type) { share(const_cast<void*>(data), count, type); }
void share_halves(void* data, int count, MPI_Datatype type) {
  MPI_Aint lower, extent;
  MPI_Type_get_extent(type, &lower, &extent);
  share(data, count / 2, type);
  share((char*)data + count / 2 * extent, count - count / 2, type);
}
void post(Message* message) { share(message->data, message->count, message->type); }
#endif
"#;

/// A function `void* NAME(size_t bytes)`, and how many bytes before and after those its caller may also use.
struct Allocator {
    name: String,
    before: usize,
    after: usize,
    /// It has a `NAME_put(block, bytes)`, and hands such a block out again.
    is_cache: bool,
}

struct Generator {
    random: Rng,
    allocators: Vec<Allocator>,
    text: String,
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    /// Adds a wrapper around an earlier allocator, in this file or in the library.
    fn wrapper(&mut self) {
        let name = format!("get{}", self.allocators.len());
        let inner = self.allocators[self.random.usize(..self.allocators.len())].name.clone();
        let (word, extra) =
            (self.pick(&["double", "uint64_t", "long double", "char"]), 16 * self.random.usize(1..9));
        let (mut before, mut after, mut put) = (0, 0, String::new());
        // Each idiom comes at least once.
        let body = match self.allocators.len() % 8 {
            0 => format!(
                "size_t* h = (size_t*){inner}(bytes + {extra}); *h = bytes; return (char*)h + {extra};"
            ),
            1 => {
                (before, after) = (extra, extra);
                format!("return (char*){inner}(bytes + 2 * {extra}) + {extra};")
            }
            2 => {
                after = extra;
                format!("return {inner}((bytes + {extra} + 63) & ~63ul);")
            }
            3 => format!("return (void*)(((uintptr_t){inner}(bytes + 64) + 63) & ~63ul);"),
            4 => format!("return new {word}[(bytes + sizeof({word}) - 1) / sizeof({word})];"),
            5 => {
                let storage = match self.random.u8(..3) {
                    0 => format!("static std::vector<{word}> all(1 << 18); {word}* store = all.data();"),
                    1 => format!("alignas(16) static {word} store[1 << 18];"),
                    _ => format!("static {word}* store = ({word}*)malloc(sizeof({word}) << 18);"),
                };
                format!(
                    "{storage} static size_t used; void* p = (char*)store + used; used += (bytes + 15) & ~15ul; return p;"
                )
            }
            _ => {
                put = format!(
                    "struct {name}_link {{ {name}_link* next; size_t bytes; }}; static {name}_link* {name}_free;\n\
                     void {name}_put(void* p, size_t bytes) {{ {name}_free = new (p) {name}_link{{{name}_free, bytes}}; }}\n"
                );
                format!(
                    "{name}_link* c = {name}_free; if (c && c->bytes >= bytes) {name}_free = c->next; \
                     else c = ({name}_link*){inner}(bytes); return c;"
                )
            }
        };
        let side = self.pick(&["ifdef", "ifndef"]);
        let declarations = format!("void* {name}(size_t bytes); void {name}_put(void*, size_t);");
        writeln!(
            self.text,
            "{declarations}\n#{side} LIBRARY\n{put}void* {name}(size_t bytes) {{ {body} }}\n#endif"
        )
        .unwrap();
        self.allocators.push(Allocator { name, before, after, is_cache: !put.is_empty() });
    }

    /// The size of `count` elements, in one of the ways to spell it.
    fn size(&mut self, count: &str, (ty, bytes, ..): Element) -> String {
        match self.random.u8(..4) {
            0 => format!("{count} * {bytes}"),
            1 => format!("{count} * sizeof(long double)"),
            _ => format!("{count} * sizeof({ty})"),
        }
    }

    /// Statements that leave `count` elements at `p`, for a variable `n` of at least 8.
    fn allocation(&mut self, element @ (ty, bytes, ..): Element) -> String {
        let (other @ (other_ty, ..), index) =
            (self.pick(ELEMENTS), self.random.usize(..self.allocators.len()));
        let (size, other_size) = (self.size("n", element), self.size("n", other));
        let Allocator { name, before, after, is_cache } = &self.allocators[index];
        match self.random.u8(..9) {
            _ if *is_cache => format!(
                "{other_ty}* old = ({other_ty}*){name}(n * 16); {name}_put(old, n * 16); {ty}* p = ({ty}*){name}({size});"
            ),
            0 => format!(
                "{other_ty}* a = ({other_ty}*){name}(n * 16 + {size}); {ty}* p = ({ty}*)((char*)a + n * 16);"
            ),
            1 => format!(
                "double* work = (double*){name}(4 * n * sizeof(double)); {ty}* p = ({ty}*)(work + 2 * n);"
            ),
            2 => format!(
                "{other_ty}* a = ({other_ty}*)malloc({other_size}); void* b = realloc(a, n * 16); {ty}* p = ({ty}*)b;"
            ),
            3 => format!("{ty}* p = ({ty}*)malloc({size}); count = malloc_usable_size(p) / sizeof *p;"),
            4 => format!("alignas(16) uint64_t words[128]; {ty}* p = reinterpret_cast<{ty}*>(words);"),
            _ => format!(
                "{ty}* p = ({ty}*){name}({size}); p -= {}; count += {};",
                before / bytes,
                (before + after) / bytes
            ),
        }
    }

    fn scenario(&mut self, number: usize) {
        let element @ (_, _, datatype, wrong) = self.pick(ELEMENTS);
        let allocation = self.allocation(element);
        let route = self.pick(&[
            "MPI_Bcast(p, count, @, 0, MPI_COMM_SELF);",
            "MPI_Bcast((void*)(p + 1), count - 1, @, 0, MPI_COMM_SELF);",
            "share(p, count, @);",
            "share_later(p + 2, count - 2, @);",
            "share_halves((void*)p, count, @);",
            "void* data = p; MPI_Bcast(data, count, @, 0, MPI_COMM_SELF);",
            "Message message = {p, count, @}; post(&message);",
            "Message message; message.data = p; message.count = count; message.type = @; post(&message);",
        ]);
        writeln!(
            self.text,
            "static void scenario{number}(size_t n, bool faulty) {{\n  int count = n;\n  {allocation}\n  {}\n  \
             if (faulty) MPI_Bcast(p, 1, {wrong}, 0, MPI_COMM_SELF); // expect: type-mismatch\n}}",
            route.replace('@', datatype)
        )
        .unwrap();
    }
}

pub fn program(seed: u64) -> String {
    let malloc = Allocator { name: "malloc".into(), before: 0, after: 0, is_cache: false };
    let mut generator =
        Generator { random: Rng::with_seed(seed), allocators: vec![malloc], text: HEAD.into() };
    (0..WRAPPERS).for_each(|_| generator.wrapper());
    generator.text += "#ifndef LIBRARY\n";
    (0..SCENARIOS).for_each(|number| generator.scenario(number));
    // The second round takes the runtime's fast paths.
    generator.text += "int main(int argc, char** argv) {\n  MPI_Init(&argc, &argv);\n  for (int round = 0; round < 2; round++) {\n";
    for number in 0..SCENARIOS {
        let count = generator.random.usize(8..64);
        writeln!(generator.text, "    scenario{number}({count}, argc > 1);").unwrap();
    }
    generator.text + "  }\n  MPI_Finalize();\n}\n#endif\n"
}
