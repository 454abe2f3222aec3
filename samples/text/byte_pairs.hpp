// Byte-pair encoding (Sennrich and others, 2016): a word's bytes are merged in a learnt order.
#pragma once
#include <weft/core/error.hpp>

#include <fmt/format.h>

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <queue>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

namespace samples {

/// The files spell a byte that is visible in Latin-1 as itself, and the others from U+0100 on.
inline std::string bytes_spelt_by(std::string_view spelling) {
  static const auto byte_of = [] {
    std::map<std::string, char, std::less<>> table;
    int stand_in = 0x100;
    for (int byte = 0; byte < 0x100; ++byte) {
      const bool visible = (byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
      const int point = visible ? byte : stand_in++;
      const std::string utf8 =
          point < 0x80 ? std::string{char(point)}
                       : std::string{char(0xc0 | point >> 6), char(0x80 | (point & 0x3f))};
      table[utf8] = char(byte);
    }
    return table;
  }();
  std::string bytes;
  for (std::string_view rest = spelling; !rest.empty();) {
    const auto found = byte_of.find(rest.substr(0, (rest[0] & 0x80) != 0 ? 2 : 1));
    if (found == byte_of.end())
      throw weft::Error(fmt::format("\"{}\" doesn't spell bytes", spelling));
    bytes += found->second;
    rest.remove_prefix(found->first.size());
  }
  return bytes;
}

class BytePairs {
 public:
  static constexpr int none = -1;

  explicit BytePairs(std::int64_t size) : bytes_(size) {}

  /// They may begin or end inside a character. A token that was never added has none.
  const std::string& bytes(int token) const { return bytes_.at(token); }
  std::size_t merge_count() const { return merges_.size(); }

  int find(const std::string& bytes) const {
    const auto found = tokens_.find(bytes);
    return found == tokens_.end() ? none : found->second;
  }
  int token_of(const std::string& bytes) const {
    if (const int token = find(bytes); token != none) return token;
    throw weft::Error(fmt::format("the vocabulary lacks \"{}\"", bytes));
  }

  void add_token(std::int64_t token, const std::string& bytes) {
    if (token < 0 || token >= std::ssize(bytes_) || !bytes_[token].empty())
      throw weft::Error(
          fmt::format("token {} is repeated, or past the model's {}", token, bytes_.size()));
    tokens_[bytes_[token] = bytes] = static_cast<int>(token);
  }
  /// Earlier ones go first.
  void add_merge(const std::string& left, const std::string& right) {
    merges_.try_emplace({token_of(left), token_of(right)}, std::ssize(merges_),
                        token_of(left + right));
  }

  /// A byte that has no token is left out, as the `tokenizers` library leaves it.
  void encode(std::string_view word, std::vector<int>& tokens) const {
    struct Piece {
      int token, before, after;
    };
    std::vector<Piece> pieces;
    for (const char byte : word) {
      const int token = find({byte}), at = static_cast<int>(pieces.size());
      if (token != none) pieces.push_back({token, at - 1, at + 1});
    }
    const auto end = static_cast<int>(pieces.size());
    const auto merge_at = [&](int at) -> std::pair<int, int> {
      if (at < 0 || pieces[at].after == end) return {none, none};
      const auto found = merges_.find({pieces[at].token, pieces[pieces[at].after].token});
      return found == merges_.end() ? std::pair(none, none) : found->second;
    };
    // By rank, and then from the left.
    std::priority_queue<std::pair<int, int>, std::vector<std::pair<int, int>>, std::greater<>>
        queue;
    const auto offer = [&](int at) {
      if (const int rank = merge_at(at).first; rank != none) queue.emplace(rank, at);
    };
    for (int at = 0; at < end; ++at) offer(at);
    while (!queue.empty()) {
      const auto [rank, at] = queue.top();
      queue.pop();
      const auto [present_rank, token] = merge_at(at);
      if (present_rank != rank) continue;
      Piece &left = pieces[at], &right = pieces[left.after];
      left = {token, left.before, right.after};
      right.token = none;
      if (left.after != end) pieces[left.after].before = at;
      offer(left.before);
      offer(at);
    }
    for (int at = 0; at != end; at = pieces[at].after) tokens.push_back(pieces[at].token);
  }

 private:
  std::vector<std::string> bytes_;
  boost::unordered_flat_map<std::string, int> tokens_;
  /// Each pair's rank, and the token that it becomes.
  boost::unordered_flat_map<std::pair<int, int>, std::pair<int, int>> merges_;
};

}  // namespace samples
