// The ranks agree on how their gradients are summed: by their devices if all of those can do it,
// and else by MPI.
#include "dsl/graph/node.hpp"
#include "dsl/run/backend.hpp"
#include "dsl/run/collectives.hpp"

#include <array>
#include <map>

namespace weft::detail {
namespace {

/// By rank. A long text is cut short.
std::vector<std::string> gather_texts(const Peers& peers, const std::string& own) {
  using Text = std::array<char, 512>;
  Text sent{};
  own.copy(sent.data(), sent.size() - 1);
  std::vector<Text> received(peers.size);
  peers.gather(&sent, received.data(), sizeof sent);
  std::vector<std::string> texts;
  for (const Text& text : received) texts.emplace_back(text.data());
  return texts;
}

/// Why the ranks can't be a team, or nothing. Every rank finds the same.
std::string find_obstacle(const Peers& peers, const Collectives::Offer& offer,
                          const std::string& excuse) {
  const std::vector<std::string> excuses = gather_texts(peers, excuse);
  const std::vector<std::string> libraries = gather_texts(peers, offer.library);
  const std::vector<std::string> places =
      gather_texts(peers, fmt::format("{} on {}", offer.address, peers.machine));
  std::map<std::string, int> users;
  for (int rank = 0; rank < peers.size; ++rank) {
    if (!excuses[rank].empty()) return fmt::format("rank {} {}", rank, excuses[rank]);
    if (libraries[rank] != libraries[0])
      return fmt::format("rank 0 has {} but rank {} has {}", libraries[0], rank, libraries[rank]);
    if (const auto [user, is_first] = users.emplace(places[rank], rank); !is_first) {
      return fmt::format("ranks {} and {} share the GPU at {}, which {} refuses", user->second,
                         rank, places[rank], libraries[0]);
    }
  }
  return {};
}

}  // namespace

Route choose_route(Device device, const Peers& peers) {
  const Collectives* const collectives = backend_of(device).collectives();
  if (collectives != nullptr && peers.size == 1)
    return {collectives->join(device, peers), "nothing, since there is one rank"};
  Collectives::Offer offer;
  std::string excuse = collectives == nullptr ? "computes on the CPU" : "";
  try {
    if (collectives != nullptr) offer = collectives->offer(device);
  } catch (const Error& error) {
    excuse = fmt::format("says: {}", error.what());
  }
  const std::string obstacle = find_obstacle(peers, offer, excuse);
  if (!obstacle.empty()) return {nullptr, "MPI on the host, since " + obstacle};
  return {collectives->join(device, peers), offer.library};
}

void sum_in_team(Team& team, std::span<const Bucket> buckets, const Routine& deliver) {
  std::vector<Team::Load> loads;
  for (const Bucket& bucket : buckets) {
    Team::Load& load = loads.emplace_back(Team::Load{&bucket.pack, {}, {}});
    for (const NodeRef& parameter : bucket.parameters) {
      if (const Stored* gradient = parameter->stored_gradient();
          gradient != nullptr && holds_gradient(parameter))
        load.sources.push_back(gradient->storage.get());
    }
    for (const NodeRef& part : bucket.parts) load.parts.push_back(part->value.storage.get());
  }
  team.sum(loads, deliver);
}

}  // namespace weft::detail
