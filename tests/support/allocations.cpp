// Replaces the allocation functions, to count calls.
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <new>

namespace checks {
namespace {
std::atomic<std::int64_t> allocations = 0;
}

std::int64_t allocation_count() { return allocations; }

}  // namespace checks

void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  ++checks::allocations;
  return std::malloc(size == 0 ? 1 : size);
}

void* operator new(std::size_t size) {
  void* block = operator new(size, std::nothrow);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept { std::free(block); }
