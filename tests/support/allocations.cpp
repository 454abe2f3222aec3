// Replaces the allocation functions, to count calls and to make them fail.
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <new>

#include "support/checks.hpp"

namespace checks {
namespace {

constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();
std::atomic<std::int64_t> allocations = 0, first_failure = never;

}  // namespace

std::int64_t allocation_count() { return allocations; }

bool runs_out_of_memory(std::int64_t allowed, const std::function<void()>& work) {
  const std::int64_t limit = first_failure = allocations + allowed;
  try {
    work();
  } catch (const std::bad_alloc&) {
    first_failure = never;
    return true;
  } catch (...) {
    first_failure = never;
    throw;
  }
  first_failure = never;
  // Algorithms such as a stable sort manage without.
  return allocations > limit;
}

}  // namespace checks

void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  // AddressSanitizer would end the program for a terabyte, where malloc gives null.
  if (checks::allocations++ >= checks::first_failure || size >> 40U != 0) return nullptr;
  return std::malloc(size == 0 ? 1 : size);
}

void* operator new(std::size_t size) {
  void* block = operator new(size, std::nothrow);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept { std::free(block); }
