#include "kernels/hip/runtime/buffers.hpp"
#include "dsl/plan/gaps.hpp"
#include "kernels/hip/runtime/mirror.hpp"

#include <algorithm>
#include <bit>
#include <map>

namespace weft::detail::hip {
namespace {

/// Blocks of one launch are at different tasks at once, so all of its buffers are live together.
/// Gives the arena's size.
std::int64_t place_temporaries(Plan& plan, const Module& module) {
  // An observer reads a kernel's result after all of its launches.
  if (!plan.is_fused) lay_out_arena(plan);
  plan.places.resize(plan.buffers.size(), -1);
  std::vector<const Argument*> last_use(plan.buffers.size());
  for (const Launch& launch : module.launches) {
    for (const Argument& argument : launch.arguments) {
      if (!plan.buffers[argument.buffer].is_argument && plan.places[argument.buffer] < 0)
        last_use[argument.buffer] = &argument;
    }
  }
  Gaps gaps;
  gaps.end = plan.arena_bytes;
  for (const Launch& launch : module.launches) {
    for (const Argument& argument : launch.arguments) {
      if (last_use[argument.buffer] != nullptr && plan.places[argument.buffer] < 0)
        plan.places[argument.buffer] = gaps.take(room_for(plan.buffers[argument.buffer]));
    }
    for (const Argument& argument : launch.arguments) {
      if (last_use[argument.buffer] == &argument)
        gaps.give_back(plan.places[argument.buffer], room_for(plan.buffers[argument.buffer]));
    }
  }
  plan.arena_bytes = gaps.end;
  return gaps.end;
}

/// For each buffer, how many elements from its start are sure to be written before any is read.
std::map<int, std::int64_t> count_overwritten(const Schedule& schedule) {
  std::map<int, std::int64_t> counts;
  const auto note_read = [&](int buffer) { counts.try_emplace(buffer, 0); };
  const auto note_write = [&](const Kernel& kernel, const Access& target) {
    const std::int64_t count = footprint(kernel.space, target);
    const auto [lowest, highest] = reach(kernel.space, target);
    const bool is_sure = !has_lengths(kernel.space) && (!kernel.head || kernel.head->clears());
    counts.try_emplace(target.buffer, is_sure && lowest == 0 && highest == count - 1 ? count : 0);
  };
  for (const Bundle& bundle : schedule.bundles) {
    for (const Kernel& kernel : bundle.kernels()) {
      if (kernel.head) {
        for_each_load(kernel.head->formula, note_read);
        note_write(kernel, kernel.head->target);
      }
      for_each_load(kernel.formula, note_read);
      for (const Store& store : kernel.stores) note_write(kernel, store.target);
    }
  }
  return counts;
}

}  // namespace

DeviceBuffers::DeviceBuffers(Plan& plan, const Schedule& schedule, const Module& module, Gpu& gpu,
                             const Verdicts& verdicts)
    : plan_(plan),
      gpu_(gpu),
      arena_(gpu, place_temporaries(plan, module)),
      addresses_(plan.buffers.size()) {
  addresses_[schedule.verdict] = verdicts.cells();

  std::map<int, std::int64_t> overwritten = count_overwritten(schedule);
  std::map<int, std::size_t> written;
  for (std::size_t at = 0; at < module.launches.size(); ++at) {
    for (const Argument& argument : module.launches[at].arguments) {
      if (!plan.buffers[argument.buffer].is_argument || argument.buffer == schedule.verdict)
        continue;
      std::size_t& written_after = written[argument.buffer];
      if (argument.is_written) written_after = at + 1;
    }
  }
  std::map<int, std::vector<External>> groups;
  for (const auto& [buffer, written_after] : written) {
    const Buffer& own = plan.buffers[buffer];
    // A 4-bit element is only half of what its store must keep.
    const std::int64_t bytes =
        facts(own.type).bits < 8 ? 0 : bytes_for(own.type, overwritten[buffer]);
    groups[own.group].push_back({buffer, written_after, bytes});
  }
  for (auto& [group, members] : groups) {
    if (members.size() == 1) {
      externals_.push_back(members[0]);
    } else {
      overlapping_.push_back({std::move(members)});
    }
  }
}

void DeviceBuffers::upload(Overlapping& group) {
  std::uintptr_t first = UINTPTR_MAX, end = 0;
  for (const External& member : group.members) {
    const auto start = reinterpret_cast<std::uintptr_t>(storage_of(member.buffer).lend());
    first = std::min(first, start / 16 * 16);
    end = std::max(end, start + storage_of(member.buffer).byte_count());
  }
  if (end - first > group.bytes) {
    group.block = gpu_.pool().allocate(end - first);
    group.bytes = end - first;
  }
  for (const External& member : group.members) {
    const Storage& storage = storage_of(member.buffer);
    const std::byte* const start = storage.bytes(Intent::read);
    addresses_[member.buffer] =
        group.block.get() + (reinterpret_cast<std::uintptr_t>(start) - first);
    gpu_.upload(addresses_[member.buffer], start, storage.byte_count());
  }
}

void DeviceBuffers::prepare(const Arguments& arguments, bool runs_to_end) {
  arguments_ = &arguments;
  for (const External& external : externals_) {
    Storage& storage = storage_of(external.buffer);
    const bool is_replaced = plan_.buffers[external.buffer].is_new ||
                             (runs_to_end && external.overwritten == storage.byte_count());
    addresses_[external.buffer] =
        bring_to_gpu(storage, gpu_, is_replaced ? Intent::overwrite : Intent::read);
  }
  for (Overlapping& group : overlapping_) upload(group);
  take_arena();
}

void DeviceBuffers::borrow(std::span<const Memory> arguments) {
  arguments_ = &plan_.own_arguments;
  borrowed_ = arguments;
  for (const External& external : externals_) {
    if (external.buffer >= std::ssize(borrowed_))
      addresses_[external.buffer] = bring_to_gpu(storage_of(external.buffer), gpu_, Intent::read);
  }
  take_arena();
}

void DeviceBuffers::take_arena() {
  std::byte* const arena = arena_.take();
  for (std::size_t buffer = 0; buffer < addresses_.size(); ++buffer) {
    if (plan_.places[buffer] >= 0) addresses_[buffer] = arena + plan_.places[buffer];
  }
}

void DeviceBuffers::publish(const std::weak_ptr<Sequence>& sequence, bool may_be_skipped) {
  arena_.rest();
  for (const External& external : externals_) {
    if (external.is_written())
      note_written(storage_of(external.buffer), gpu_,
                   {sequence, external.written_after, may_be_skipped});
  }
  for (const Overlapping& group : overlapping_) {
    for (const External& member : group.members) {
      const Storage& storage = storage_of(member.buffer);
      if (member.is_written())
        gpu_.download(storage.bytes(), addresses_[member.buffer], storage.byte_count());
    }
  }
}

void DeviceBuffers::abandon() {
  arena_.rest();
  for (const External& external : externals_) {
    if (external.is_written()) note_spoilt(storage_of(external.buffer));
  }
}

Quantisation DeviceBuffers::quantisation_of(int buffer) const {
  const Buffer& own = plan_.buffers[buffer];
  return own.is_argument ? storage_of(buffer).memory.quantisation : own.quantisation;
}

Memory DeviceBuffers::on_device(int buffer) const {
  if (buffer < std::ssize(borrowed_)) return borrowed_[buffer];
  return {addresses_[buffer] + argument(buffer).start_byte(), quantisation_of(buffer)};
}

std::uint64_t DeviceBuffers::value_of(const Argument& given) const {
  const Memory memory = on_device(given.buffer);
  if (given.is_quantisation) return std::bit_cast<std::uint64_t>(memory.quantisation);
  return reinterpret_cast<std::uintptr_t>(memory.base) + given.byte_offset;
}

Memory DeviceBuffers::copy_to_host(int buffer, std::vector<std::byte>& room) const {
  const Buffer& own = plan_.buffers[buffer];
  if (addresses_[buffer] == nullptr)
    return own.is_argument ? argument(buffer).on_host(Intent::read) : Memory();
  room.resize(own.is_argument ? storage_of(buffer).byte_count() : bytes_for(own.type, own.size));
  gpu_.download(room.data(), addresses_[buffer], room.size());
  return {room.data() + argument(buffer).start_byte(), quantisation_of(buffer)};
}

}  // namespace weft::detail::hip
