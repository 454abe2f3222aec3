// Under -fsanitize=kernel-address, GCC calls a function before each load and store. These count them.

extern "C" char __start_shared_memory[] __attribute__((weak, visibility("hidden")));
extern "C" char __stop_shared_memory[] __attribute__((weak, visibility("hidden")));

UNMETERED static void meter(const void* address, unsigned bytes, bool is_store, const void* site) {
  const char *const byte = (const char*)address, *const stack = (char*)__builtin_frame_address(0);
  if (machine == nullptr || (byte > stack && byte < stack + (1 << 16))) return;
  if (byte >= __start_shared_memory && byte < __stop_shared_memory)
    machine->meter_shared(machine->thread.x, address, bytes, site);
  else
    machine->meter_global(address, bytes, is_store);
}

#define HOOK(name, bytes, is_store, ...)                                            \
  extern "C" UNMETERED void __asan_##name##_noabort(void* address, ##__VA_ARGS__) { \
    meter(address, bytes, is_store, __builtin_return_address(0));                   \
  }
#define HOOKS(size, bytes, ...) \
  HOOK(load##size, bytes, false, ##__VA_ARGS__) HOOK(store##size, bytes, true, ##__VA_ARGS__)
HOOKS(1, 1) HOOKS(2, 2) HOOKS(4, 4) HOOKS(8, 8) HOOKS(16, 16) HOOKS(N, bytes, long bytes)
extern "C" void __asan_handle_no_return() {}
