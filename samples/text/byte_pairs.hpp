// Byte-pair encoding (Sennrich and others, 2016): a word's bytes are merged in a learnt order.
#pragma once
#include <weft/core/error.hpp>

#include <fmt/format.h>

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <queue>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace samples {

/// The files spell a byte that is visible in Latin-1 as itself, and the others from U+0100 on.
inline std::string bytes_spelt_by(std::string_view spelling) {
  static constexpr auto byte_of = [] {
    std::array<int, 0x800> table{};
    table.fill(-1);
    int stand_in = 0x100;
    for (int byte = 0; byte < 0x100; ++byte) {
      const bool visible = (byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
      table[visible ? byte : stand_in++] = byte;
    }
    return table;
  }();
  std::string bytes;
  for (std::size_t at = 0; at < spelling.size(); ++at) {
    // Of UTF-8's characters, only those of one or two bytes can be among them.
    int point = static_cast<unsigned char>(spelling[at]);
    if (point >= 0x80)
      point = point >> 5 == 6 && ++at < spelling.size()
                  ? (point & 0x1f) << 6 | (spelling[at] & 0x3f)
                  : 0;
    if (byte_of[point] < 0) throw weft::Error(fmt::format("\"{}\" doesn't spell bytes", spelling));
    bytes += static_cast<char>(byte_of[point]);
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
