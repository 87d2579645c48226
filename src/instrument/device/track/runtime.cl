// The device runtime. build.rs compiles it for each target, with the constants of `typeart_layout::track` as
// macros, and the pass links it into a module whose kernels ask. It uses no recursion and no generic pointer.
//
// Addresses are integers, and a question says in which spaces to look, since spaces may share their numbers.

#define LOW(word, bits) ((word) & ((1UL << (bits)) - 1))
#define SPACE(info) LOW((info) >> INFO_SPACE, 4)
// How many scalars an assertion compares. A difference beyond them is missed.
#define MAX_SCALARS 1024

#ifdef __SPIRV__
#define READ_ONLY constant
#define COUNT_UP(counter) atomic_inc(counter)
#define THREAD {get_global_id(0), get_global_id(1), get_global_id(2), 0, 0, 0}
#else
// A GPU's constant memory is small, and the user may need all of it.
#define READ_ONLY global const
#define COUNT_UP(counter) __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED)
#define AXES(name) name##x(), name##y(), name##z()
#ifdef __NVPTX__
#define THREAD {AXES(__nvvm_read_ptx_sreg_tid_), AXES(__nvvm_read_ptx_sreg_ctaid_)}
#else
#define THREAD {AXES(__builtin_amdgcn_workitem_id_), AXES(__builtin_amdgcn_workgroup_id_)}
#endif
#endif

typedef struct {
  ulong start, size, info;
} Range;

// The anchors come first, then the room for heap blocks, then a stack of variables.
typedef struct {
  // Null if the kernel was launched in place of its twin.
  global ulong* launch;
  READ_ONLY ulong* types;
  // `top` goes on counting when there is no room.
  ulong top, room, flags;
  Range ranges[1];
} Table;
_Static_assert(sizeof(Table) == 8 * TABLE_HEADER + sizeof(Range), "the pass allocates the table");

static private Range* range_at(private Table* table, ulong index) { return table->ranges + index; }
static ulong used(private Table* table) { return table->top < table->room ? table->top : table->room; }

void __typeart_device_open(private Table* table, global ulong* launch, READ_ONLY ulong* types, ulong room, ulong flags) {
  table->launch = launch;
  table->types = types;
  table->top = 0;
  table->room = room;
  table->flags = flags;
}

void __typeart_device_push(private Table* table, ulong start, ulong size, ulong info) {
  if (table->top < table->room) {
    private Range* range = range_at(table, table->top);
    range->start = start;
    range->size = size;
    range->info = info;
  }
  table->top++;
}

void __typeart_device_pop(private Table* table, ulong count) { table->top -= count; }

// Without a launch block, a thread could not learn that another has freed its block.
void __typeart_device_open_heap(private Table* table) {
  for (int count = 0; table->launch && count < MAX_BLOCKS; count++)
    __typeart_device_push(table, 0, 0, IS_BLOCK);
}

__attribute__((noinline)) void __typeart_device_allocated(private Table* table, ulong start, ulong size, ulong info) {
  const ulong header = info >> INFO_HEADER;
  bool is_wanted = start != 0 && size > header;
  for (ulong index = 0; index < used(table); index++) {
    private Range* range = range_at(table, index);
    if (!(range->info & IS_BLOCK))
      continue;
    if (range->start < start + size && start < range->start + range->size)
      range->size = 0;
    if (is_wanted && range->size == 0) {
      range->start = start + header;
      range->size = size - header;
      range->info = info | IS_BLOCK;
      is_wanted = false;
    }
  }
}

__attribute__((noinline)) void __typeart_device_freed(private Table* table, ulong start) {
  for (ulong index = 0; index < used(table); index++) {
    private Range* range = range_at(table, index);
    if ((range->info & IS_BLOCK) && range->size != 0 && range->start - (range->info >> INFO_HEADER) == start) {
      range->size = 0;
      return;
    }
  }
  if (start != 0 && table->launch)
    *(volatile global ulong*)(table->launch + LAUNCH_FOREIGN_FREE) = 1;
}

// Where an address lies in its range. The size is 0 if there is none.
typedef struct {
  ulong offset, size, info;
} Place;

static Place locate(private Table* table, ulong address, ulong spaces) {
  global ulong* launch = table->launch;
  Place found = {0, 0, 0};
  for (ulong index = used(table); index-- != 0;) {
    private Range* range = range_at(table, index);
    if (address - range->start >= range->size || !(spaces >> SPACE(range->info) & 1))
      continue;
    if ((range->info & IS_BLOCK) && *(volatile global ulong*)(launch + LAUNCH_FOREIGN_FREE))
      return found;
    return (Place){address - range->start, range->size, range->info | table->flags};
  }
  // A buffer and a part of it may both be passed, so the one that reaches furthest counts.
  for (ulong at = launch ? launch[LAUNCH_RANGES] : 0; launch && at < launch[LAUNCH_TYPES]; at += 4) {
    const ulong anchor = launch[at] ? range_at(table, launch[at] - 1)->start : 0;
    const ulong offset = address - anchor - launch[at + 1], size = launch[at + 2], info = launch[at + 3];
    if (offset < size && (spaces >> SPACE(info) & 1) && size - offset > found.size - found.offset)
      found = (Place){offset, size, info | table->flags};
  }
  return found;
}

static ulong type_word(private Table* table, ulong type, ulong index) {
  const ulong at = (type < FIRST_NAMED ? 1 + type : type - FIRST_NAMED) + index, own = table->types[0];
  return at < own ? table->types[at] : table->launch[table->launch[LAUNCH_TYPES] + at - own];
}

static ulong size_of(private Table* table, ulong type) { return type_word(table, type, 0) >> TYPE_SIZE; }

// An offset into an array of `count` elements.
typedef struct {
  ulong type, count, offset;
} Cursor;

// Goes down to the scalar at the cursor, or only to the outermost element that starts there. The offset
// that is left is within one element. Padding is one byte of no type.
static Cursor descend(private Table* table, Cursor at, bool to_scalar) {
  for (;;) {
    const ulong word = type_word(table, at.type, 0), size = word >> TYPE_SIZE;
    at.count -= at.offset / size;
    at.offset %= size;
    if (LOW(word, TYPE_MEMBERS) != CLASS_AGGREGATE || (at.offset == 0 && !to_scalar))
      return at;
    Cursor inner = {0, 1, 0};
    for (ulong member = 0; member < LOW(word, TYPE_SIZE) >> TYPE_MEMBERS; member++) {
      const ulong offset = type_word(table, at.type, 1 + 2 * member), rest = type_word(table, at.type, 2 + 2 * member);
      if (offset > at.offset)
        break;
      if (at.offset - offset < (rest >> ID_BITS) * size_of(table, LOW(rest, ID_BITS)))
        inner = (Cursor){LOW(rest, ID_BITS), rest >> ID_BITS, at.offset - offset};
    }
    at = inner;
  }
}

// typeart_device.h unpacks the answer.
__attribute__((noinline)) ulong __typeart_device_find(private Table* table, ulong address, ulong spaces) {
#ifdef __SPIRV__
  // PoCL gives a `local` variable one address in a kernel and another in its callees. It inlines those that
  // use an id, and so with this all on the way here.
  if (get_global_id(0) == ~0UL)
    return 0;
#endif
  const Place place = locate(table, address, spaces);
  if (place.size == 0)
    return 0;
  const ulong type = LOW(place.info, ID_BITS), size = size_of(table, type), most = LOW(~0UL, 60 - ID_BITS);
  Cursor at = descend(table, (Cursor){type, place.size / size, place.offset}, false);
  if (at.offset != 0 || at.type == 0 || place.offset / size >= place.size / size)
    at = (Cursor){0, place.size - place.offset, 0};
  return (at.count < most ? at.count : most) << (ID_BITS + 4) | SPACE(place.info) << ID_BITS | at.type;
}

// Two sequences with periods of p and q that agree on their first p + q bytes agree on all.
static bool scalars_agree(private Table* table, Place place, ulong wanted, ulong bytes) {
  const ulong held = LOW(place.info, ID_BITS), periods = size_of(table, held) + size_of(table, wanted);
  if ((place.info & IS_LOOSE) || (held == wanted && place.offset % size_of(table, held) == 0))
    return true;
  for (ulong at = 0, step = 0; at < bytes && at < periods && step < MAX_SCALARS; step++) {
    const Cursor one = descend(table, (Cursor){wanted, 0, at}, true);
    const Cursor other = descend(table, (Cursor){held, 0, place.offset + at}, true);
    const ulong word = type_word(table, one.type, 0), other_word = type_word(table, other.type, 0);
    const bool is_free = LOW(word, TYPE_MEMBERS) == CLASS_ANY || LOW(other_word, TYPE_MEMBERS) == CLASS_ANY;
    if (!is_free && (word != other_word || one.offset != other.offset))
      return false;
    at += (word >> TYPE_SIZE) - one.offset;
  }
  return true;
}

__attribute__((noinline)) int __typeart_device_check(private Table* table, ulong address, ulong spaces, ulong type,
                                                     ulong count, ulong assertion) {
  const Place place = locate(table, address, spaces);
  const ulong size = size_of(table, type);
  if (place.size == 0 ||
      (count <= (place.size - place.offset) / size && scalars_agree(table, place, type, count * size)))
    return 1;
  if (!table->launch)
    return 0;
  global ulong* log = table->launch + LAUNCH_LOG + assertion * LOG_WORDS;
  volatile global uint* failures = (volatile global uint*)log;
  if (*failures == 0 && COUNT_UP(failures) == 0) {
    log[LOG_OFFSET] = place.offset;
    log[LOG_SIZE] = place.size;
    log[LOG_INFO] = place.info;
    log[LOG_COUNT] = count;
    const ulong thread[] = THREAD;
    for (int axis = 0; axis < 6; axis++)
      log[LOG_THREAD + axis] = thread[axis];
  }
  return 0;
}
