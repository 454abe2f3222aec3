#include "dsl/core/locks.hpp"

#include <pthread.h>

namespace weft::detail {
namespace {

constinit std::mutex global_mutexes[static_cast<int>(Global::names) + 1];

void lock_all_globals() {
  for (std::mutex& mutex : global_mutexes) mutex.lock();
}

void unlock_all_globals() {
  for (std::mutex& mutex : global_mutexes) mutex.unlock();
}

[[gnu::constructor]] void hold_globals_over_forks() {
  pthread_atfork(lock_all_globals, unlock_all_globals, unlock_all_globals);
}

}  // namespace

std::unique_lock<std::mutex> lock_global(Global what) {
  return std::unique_lock(global_mutexes[static_cast<int>(what)]);
}

}  // namespace weft::detail
