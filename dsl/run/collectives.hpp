// What a job of several processes asks of devices that can add up their values themselves.
#pragma once
#include <weft/run/ranks.hpp>
#include "dsl/core/storage.hpp"

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace weft::detail {

/// One device of each rank.
class Team {
 public:
  /// What is summed at once.
  struct Load {
    /// Fills the parts. Of all that other routines write, it reads only the sources.
    const Routine* pack;
    std::vector<Storage*> sources, parts;
  };

  virtual ~Team() = default;

  /// Packs each load once its sources are written, replaces its parts by their sums over the ranks,
  /// and then calls `deliver`. The host doesn't wait. If a check has failed on any rank's device,
  /// all of them skip `deliver` and what follows, as after a failure of their own.
  virtual void sum(std::span<const Load> loads, const Routine& deliver) = 0;
};

class Collectives {
 public:
  struct Offer {
    /// Ranks can be a team only if they have the same one.
    std::string library;
    /// Tells the device from the others of its machine, whichever of those a process can see.
    std::string address;
  };

  /// Throws, with the reason, if the device can't be in a team with others.
  virtual Offer offer(Device device) const = 0;
  /// Every rank must call it. A lone rank needs no library.
  virtual std::unique_ptr<Team> join(Device device, const Peers& peers) const = 0;

 protected:
  ~Collectives() = default;
};

}  // namespace weft::detail
