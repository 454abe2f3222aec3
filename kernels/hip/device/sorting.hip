// A stable radix sort of a scatter's entries, and the runs of equal keys that it leaves. A pair is
// a u64 with a key above an entry's number. The atomics are on integers, so their order can't show.
namespace weft_kernels {

// A pass sorts by one byte of the key, and thread d keeps the books of the digit d.
constexpr int digit_values = 256;
static_assert(digit_values == block_threads);

// Block b takes the pairs from b * Chunk on.
template <class U, U Count, U Chunk, int Shift>
struct SortPass {
  static WEFT_DEVICE U first() { return U(blockIdx.x) * Chunk; }
  static WEFT_DEVICE U end() { return first() + Chunk < Count ? first() + Chunk : Count; }
  static WEFT_DEVICE u32 digit_of(u64 pair) { return u8(pair >> Shift); }

  template <class PairAt>
  static WEFT_DEVICE void count_digits(u32* counts, void* shared, PairAt pair_at) {
    u32* const tally = static_cast<u32*>(shared);
    tally[threadIdx.x] = 0;
    __syncthreads();
    for (U at = first() + threadIdx.x; at < end(); at += block_threads)
      atomicAdd(tally + digit_of(pair_at(at)), 1u);
    __syncthreads();
    counts[blockIdx.x * digit_values + threadIdx.x] = tally[threadIdx.x];
  }

  // Where this chunk's first pair with this thread's digit goes: after every lower digit, and after
  // the same one in earlier chunks.
  static WEFT_DEVICE u32 first_place(const u32* counts, void* shared) {
    u32 place = 0, total = 0;
    _Pragma("unroll 8") for (u32 chunk = 0; chunk < (Count + Chunk - 1) / Chunk; ++chunk) {
      const u32 count = counts[chunk * digit_values + threadIdx.x];
      total += count;
      if (chunk < blockIdx.x) place += count;
    }
    WEFT_UNROLL for (int apart = 1; apart < digit_values; apart *= 2) {
      const u32 other = partner_value(total, apart, shared);
      if (threadIdx.x & apart) place += other;
      total += other;
    }
    return place;
  }

  // Each thread marks its bit under its pair's digit, and the bits before it give its rank.
  static WEFT_DEVICE void place_by_digit(const u64* from, u64* to, const u32* counts, void* shared) {
    constexpr u32 words = block_threads / 32;
    struct Books { u32 places[digit_values], marks[words][digit_values]; };
    Books& books = *static_cast<Books*>(shared);
    const u32 own_word = threadIdx.x / 32, own_bit = 1u << threadIdx.x % 32;
    u32 next_place = first_place(counts, shared);
    for (U start = first(); start < end(); start += block_threads) {
      const bool has_pair = start + threadIdx.x < end();
      const u64 pair = has_pair ? from[start + threadIdx.x] : 0;
      books.places[threadIdx.x] = next_place;
      WEFT_UNROLL for (u32 word = 0; word < words; ++word) books.marks[word][threadIdx.x] = 0;
      __syncthreads();
      const u32 digit = digit_of(pair);
      if (has_pair) atomicOr(&books.marks[own_word][digit], own_bit);
      __syncthreads();
      u32 place = books.places[digit] + __popc(books.marks[own_word][digit] & (own_bit - 1));
      WEFT_UNROLL for (u32 word = 0; word < words; ++word) {
        if (word < own_word) place += __popc(books.marks[word][digit]);
        next_place += __popc(books.marks[word][threadIdx.x]);
      }
      if (has_pair) to[place] = pair;
      __syncthreads();
    }
  }
};

// Sorted pairs. A group of level 1 is `Parts` of them from a multiple of that, one of level 2 is as
// many of those groups, and so on. Groups are numbered level by level.
template <class U, U Count, int EntryBits, U Parts>
struct Runs {
  const u64* pairs;

  WEFT_DEVICE i64 key(U at) const { return i64(pairs[at] >> EntryBits); }
  WEFT_DEVICE U entry(U at) const { return U(pairs[at] & ((u64(1) << EntryBits) - 1)); }
  WEFT_DEVICE bool has_key(U at, i64 wanted) const { return at < Count && key(at) == wanted; }
  WEFT_DEVICE bool starts_run(U at) const { return at == 0 || key(at - 1) != key(at); }
  WEFT_DEVICE bool ends_run(U at) const { return !has_key(at + 1, key(at)); }

  // Goes through the run that starts here, taking the largest groups that lie inside it.
  template <int Levels, class AddEntry, class AddGroup>
  WEFT_DEVICE void fold_run(U at, AddEntry add_entry, AddGroup add_group) const {
    const i64 own = key(at);
    do {
      U step = 1, group = 0, size = 1, groups_below = 0;
      WEFT_UNROLL for (int level = 1; level <= Levels; ++level) {
        size *= Parts;
        if (at % size != 0 || !has_key(at + size - 1, own)) break;
        step = size;
        group = groups_below + at / size;
        groups_below += Count / size;
      }
      if (step == 1) add_entry(entry(at)); else add_group(group);
      at += step;
    } while (has_key(at, own));
  }
};

}  // namespace weft_kernels
