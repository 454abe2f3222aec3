// Where a plan's buffers are on a GPU: temporaries in an arena, and the rest in their mirrors.
#pragma once
#include "kernels/hip/emit/module.hpp"
#include "kernels/hip/runtime/arena.hpp"
#include "kernels/hip/runtime/sequence.hpp"

#include <cstddef>
#include <cstdint>
#include <vector>

namespace weft::detail::hip {

class DeviceBuffers {
 public:
  /// Gives places to the temporaries that the launches use, and that have none.
  DeviceBuffers(Plan& plan, const Schedule& schedule, const Module& module, Gpu& gpu,
                const Verdicts& verdicts);

  /// Makes current on the GPU all that the launches read. Unless they are sure to run to the end,
  /// that includes what they overwrite.
  void prepare(const Arguments& arguments, bool runs_to_end);
  /// After the launches, which another stream can follow if they were a sequence's.
  void publish(const std::weak_ptr<Sequence>& sequence = {}, bool may_be_skipped = false);
  /// Instead, if only some of them may have been given.
  void abandon();

  /// Instead of those, for a loop's body: its arguments are on the GPU already.
  void borrow(std::span<const Memory> arguments);
  void give_back() { arena_.rest(); }

  Memory on_device(int buffer) const;
  std::uint64_t value_of(const Argument& given) const;
  /// Waits, and copies.
  Memory copy_to_host(int buffer, std::vector<std::byte>& room) const;

 private:
  struct External {
    int buffer;
    /// How many launches there are up to the last that writes it.
    std::size_t written_after = 0;
    /// The bytes from the start that are written before any is read.
    std::int64_t overwritten = 0;

    bool is_written() const { return written_after > 0; }
  };
  /// Views of the user's memory that overlap share one block, as they do on the host.
  struct Overlapping {
    std::vector<External> members;
    Block block{};
    std::size_t bytes = 0;
  };

  BufferArgument argument(int buffer) const { return plan_.argument(buffer, *arguments_); }
  Storage& storage_of(int buffer) const { return *argument(buffer).storage; }
  Quantisation quantisation_of(int buffer) const;
  void upload(Overlapping& group);
  void take_arena();

  const Plan& plan_;
  Gpu& gpu_;
  /// Those of the call that is being made.
  const Arguments* arguments_ = nullptr;
  std::span<const Memory> borrowed_;
  Arena arena_;
  std::vector<External> externals_;
  std::vector<Overlapping> overlapping_;
  /// Of a temporary, or of all of an argument's storage.
  std::vector<std::byte*> addresses_;
};

}  // namespace weft::detail::hip
