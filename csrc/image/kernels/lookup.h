// Looks bytes up in a table, a vector at a time, which no compiler makes of a loop.
//   PL_COLUMNS: how many the table has

typedef u8 pl_table[PL_COLUMNS][PL_LEVELS];

// Each of these takes the vector of levels whose first is the image's sample `at`.
#if PL_GPU
struct alignas(16) pl_bytes {
  u8 byte[16];
};

PL_FUNCTION pl_bytes pl_look_up(const pl_table table, pl_bytes levels, u32 at) {
  PL_REPEAT(i, 16) levels.byte[i] = table[(at + i % PL_COLUMNS) % PL_COLUMNS][levels.byte[i]];
  return levels;
}
#elif defined __AVX512VBMI__ && !defined __clang__
typedef i8 pl_bytes __attribute__((vector_size(64), aligned(1), may_alias));

PL_FUNCTION pl_bytes pl_look_up(const pl_table table, pl_bytes levels, u32 at) {
  pl_bytes result = levels, columns;
  PL_REPEAT(i, 64) columns[i] = (i8)((at + i) % PL_COLUMNS);
  PL_REPEAT(column, PL_COLUMNS) {
    const pl_bytes *part = (const pl_bytes *)table[column];
    const pl_bytes low = __builtin_shuffle(part[0], part[1], levels);
    const pl_bytes high = __builtin_shuffle(part[2], part[3], levels);
    const pl_bytes is_high = levels < 0, is_own = columns == (i8)column;
    result = (result & ~is_own) | (((low & ~is_high) | (high & is_high)) & is_own);
  }
  return result;
}
#elif defined __AVX2__ && PL_COLUMNS == 1
typedef char pl_bytes __attribute__((vector_size(32), aligned(1), may_alias));

// A shuffle takes 16 entries, and gives 0 for a negative index. So in each half of the table a
// level meets all parts up to its own, and each adds its difference from the part before.
PL_FUNCTION pl_bytes pl_look_up(const pl_table table, pl_bytes levels, u32 at) {
  typedef u64 words __attribute__((vector_size(32), may_alias));
  pl_bytes half[2] = {{0}, {0}};
  PL_REPEAT(i, 16) {
    const u64 __attribute__((may_alias)) *part = (const u64 *)table[0] + 2 * i;
    const u64 low = part[0] ^ (i % 8 ? part[-2] : 0), high = part[1] ^ (i % 8 ? part[-1] : 0);
    half[i / 8] ^= __builtin_ia32_pshufb256((pl_bytes)(words){low, high, low, high},
                                            (levels & 127) - (char)(i % 8 * 16));
  }
  return __builtin_ia32_pblendvb256(half[0], half[1], levels);
}
#else
typedef u64 pl_bytes __attribute__((aligned(1), may_alias));

PL_FUNCTION pl_bytes pl_look_up(const pl_table table, pl_bytes levels, u32 at) {
  u64 result = 0;
  PL_REPEAT(i, 8) result |= (u64)table[(at + i) % PL_COLUMNS][levels >> 8 * i & 255] << 8 * i;
  return result;
}
#endif

PL_FUNCTION void pl_work(const pl_arguments *self, i64 first, i64 last) {
  PL_TEAMS pl_table table;
  PL_SHARE(level, PL_LEVELS)
    PL_REPEAT(column, PL_COLUMNS) table[column][level] = self->table[level * PL_COLUMNS + column];
  PL_MEET();
  for (i64 item = first; item < last; item++) {
    const u8 *from = self->from + item * PL_ITEM_BYTES;
    u8 *to = self->to + item * PL_ITEM_BYTES;
    const i32 size = (i32)PL_LEAST(self->size - item * PL_ITEM_BYTES, PL_ITEM_BYTES);
    const i32 vectors = size / (i32)sizeof(pl_bytes);
    // Three at a time, after which the columns come round again.
    for (i32 i = PL_MEMBER; i < vectors; i += 3 * PL_TEAM) {
      pl_bytes levels[3];
      PL_REPEAT(j, 3) levels[j] = ((const pl_bytes *)from)[PL_LEAST(i + j * PL_TEAM, vectors - 1)];
      PL_REPEAT(j, 3) {
        const u32 at = (PL_MEMBER + j * PL_TEAM) * sizeof(pl_bytes);
        if (i + j * PL_TEAM < vectors)
          ((pl_bytes *)to)[i + j * PL_TEAM] = pl_look_up(table, levels[j], at);
      }
    }
    for (i32 i = vectors * (i32)sizeof(pl_bytes) + PL_MEMBER; i < size; i += PL_TEAM)
      to[i] = table[i % PL_COLUMNS][from[i]];
  }
}
