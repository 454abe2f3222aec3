// One GPU: its streams, and the modules and graphs that run on them. The kernels' stream does its
// work in the order it is given, and follows all work of the others. So a block can go back to the
// pool while work on it is still waiting.
#pragma once
#include "kernels/hip/runtime/inventory.hpp"
#include "kernels/hip/runtime/pool.hpp"
#include "kernels/hip/runtime/stream.hpp"
#include "kernels/hip/runtime/verdicts.hpp"

#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <type_traits>
#include <unordered_map>
#include <vector>

namespace weft::detail::hip {

/// Every kernel's blocks have this many threads: a whole number of waves of 32 or 64.
inline constexpr int block_threads = 256;

/// Held while any GPU or mirror is used.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lock_runtime();

/// Whether `exit` has come so far that the drivers may be gone.
bool is_exiting();

/// For destructors, which can tell nobody: a broken device fails the next call too. Gives whether
/// the work was done.
template <class Work>
bool clean_up(Work work) noexcept try {
  if (is_exiting()) return false;
  work();
  return true;
} catch (const std::exception&) {
  return false;
}

/// A module or a graph. It is destroyed once it has no owner, and the GPU is done with it.
using Owned = std::shared_ptr<void>;

class Gpu {
 public:
  /// Locks the runtime, and makes the GPU the thread's device. Afterwards the thread has its own
  /// again, since the user's code may call the driver too.
  class Entered {
   public:
    explicit Entered(const Gpu& gpu);
    Entered(const Entered&) = delete;
    Entered& operator=(const Entered&) = delete;
    ~Entered();

   private:
    std::unique_lock<std::recursive_mutex> lock_ = lock_runtime();
    const Gpu& gpu_;
    calls::Handle outer_context_;
    int outer_device_;
  };

  /// Throws, with the reason, if it isn't there.
  static Gpu& at(int index);

  int index() const { return index_; }
  const Hardware& hardware() const { return hardware_; }
  const Library& driver() const { return driver_; }
  Pool& pool() { return pool_; }
  /// The one that kernels go to.
  Stream& stream() { return is_aside_ ? stream_aside_ : stream_; }
  Stream& stream_for_inputs() { return stream_for_inputs_; }
  Verdicts& verdicts() { return *verdicts_; }
  /// Array statements have verdicts of their own, for which they wait. A skipped one would replace
  /// an array that the user can't make again, as `a = a + b` does.
  Verdicts& verdicts_of_statements() { return *verdicts_of_statements_; }
  /// Throws if a routine's check has failed. It waits only if one's verdict is still to come.
  void settle_verdicts();
  /// During `work`, `stream()` is a second one, which must be told what to follow. Afterwards the
  /// first follows it.
  void work_aside(const std::function<void()>& work);
  /// Puts what `stream()` is given from now on after the kernels that are waiting.
  void follow_kernels();

  /// Returns once it has read `from`, perhaps before the device has the bytes.
  void upload(std::byte* to, const std::byte* from, std::size_t size);
  /// Waits, and collects the verdicts. The caller reports them, once its own state is in order.
  void download(std::byte* to, std::byte* from, std::size_t size);
  void copy(std::byte* to, std::byte* from, std::size_t size);
  /// Leaves the verdicts for a wait that can report them.
  void wait();
  /// Waits, and throws if a check has failed.
  void synchronise();

  Owned load(const std::string& source);
  calls::Handle function(const Owned& module, const std::string& name);
  void launch(calls::Handle function, unsigned blocks, void** arguments);
  /// Makes a graph of the launches, and doesn't run them.
  Owned record(const std::function<void()>& launches);
  void replay(const Owned& graph);

 private:
  Gpu(int index, const Hardware& hardware);

  /// Frees what it can and tries again, if the device's memory is out. That waits for the stream,
  /// which is forbidden while it is recorded.
  template <class... P>
  void call_with_room(const Call<P...>& call, std::type_identity_t<P>... arguments) {
    const auto attempt = [&] { return driver_.attempt(call, arguments...); };
    require_room(driver_.name_of(call), std::ref(attempt));
  }
  void require_room(const char* function, const std::function<int()>& attempt);
  /// CUDA would do it in the kernel's first launch, when earlier ones have changed parameters.
  void reserve_stacks(calls::Handle function);
  /// Keeps a graph that may be running until the next wait, since dropping it mustn't cause one.
  void retire(calls::Handle graph);
  void destroy_retired();

  int index_;
  const Hardware& hardware_;
  const Library& driver_;
  /// Only CUDA has a context.
  calls::Handle context_;
  Stream stream_{*this}, stream_for_inputs_{*this}, stream_aside_{*this};
  std::optional<Verdicts> verdicts_, verdicts_of_statements_;
  bool is_recording_ = false, is_aside_ = false;
  Pool pool_{*this};
  std::unordered_map<std::string, Owned> modules_;
  std::vector<calls::Handle> retired_;
};

}  // namespace weft::detail::hip
