// The loops of pointwise kernels and reductions. U is the unsigned type that counts their items.
namespace weft_kernels {

template <class T>
WEFT_DEVICE T smaller(T a, T b) { return a < b ? a : b; }

// The tiles of a loop that this block takes: its part of the grid's, or all of its own rows'.
struct Share { u32 first, step; };
WEFT_DEVICE Share grid_share() { return {blockIdx.x, gridDim.x}; }
WEFT_DEVICE Share own_rows() { return {0, 1}; }

template <class U, U Items, class Body>
WEFT_DEVICE void for_each_item(Share share, Body body) {
  for (U item = U(share.first) * block_threads + threadIdx.x; item < Items;
       item += U(share.step) * block_threads)
    body(item);
}

// What the thread at this distance, by exclusive or, has. The whole block calls it.
template <class T>
WEFT_DEVICE T partner_value(T value, int distance, void* shared) {
  if (distance < wave_lanes) {
    struct Words { u32 at[sizeof(T) / 4]; } words = same_bits<Words>(value);
    WEFT_UNROLL for (u32& word : words.at) word = shuffle_word(word, distance);
    return same_bits<T>(words);
  }
  T* const values = static_cast<T*>(shared);
  values[threadIdx.x] = value;
  __syncthreads();
  value = values[threadIdx.x ^ distance];
  __syncthreads();
  return value;
}

// A team of `Lanes` threads folds each output. They are neighbours if the terms are neighbours in
// memory; otherwise neighbours take neighbouring outputs. The order depends only on the shape, and
// not on the wave's width.
template <class U, U Outputs, U Terms, int Lanes, bool AreNeighbours, class T, class Fold,
          class AddTerm, class Finish>
WEFT_DEVICE void reduce(Share share, void* shared, T neutral, Fold fold, AddTerm add_term,
                        Finish finish) {
  // Runs of terms are folded apart, which keeps the error of a long sum small.
  constexpr int teams = block_threads / Lanes, run = 32 * Lanes;
  const int lane = AreNeighbours ? threadIdx.x % Lanes : threadIdx.x / teams;
  const int team = AreNeighbours ? threadIdx.x / Lanes : threadIdx.x % teams;
  for (U first = U(share.first) * teams; first < Outputs; first += U(share.step) * teams) {
    const U output = first + team;
    T total = neutral;
    for (U start = lane; start < Terms && output < Outputs; start += run) {
      const U end = start + run < Terms ? start + run : Terms;
      T part = neutral;
      _Pragma("unroll 4") for (U term = start; term < end; term += Lanes)
        add_term(output, term, part);
      total = fold(total, part);
    }
    WEFT_UNROLL for (int apart = 1; apart < Lanes; apart *= 2)
      total = fold(total, partner_value(total, AreNeighbours ? apart : apart * teams, shared));
    if (lane == 0 && output < Outputs) finish(output, total);
  }
}

}  // namespace weft_kernels
