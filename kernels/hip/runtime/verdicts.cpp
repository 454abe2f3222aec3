#include "kernels/hip/runtime/verdicts.hpp"
#include "dsl/core/fail.hpp"
#include "kernels/hip/plan/schedule.hpp"

#include <array>
#include <atomic>

namespace weft::detail::hip {
namespace {

using Cells = std::array<std::uint64_t, VerdictCell::count>;

/// Unlike its id, this never passes to a later thread.
std::uint64_t number_of_this_thread() {
  static std::atomic<std::uint64_t> count = 0;
  thread_local const std::uint64_t number = ++count;
  return number;
}

}  // namespace

Verdicts::Verdicts(std::byte* cells, Stream& stream, const char* advice)
    : cells_(cells), stream_(stream), advice_(advice) {
  stream_.fill_with_zeros(cells_, sizeof(Cells));
}

void Verdicts::expect(const SharedChecks& checks) {
  if (checks != nullptr) expected_.insert(checks);
  if (checks != nullptr || are_open()) callers_.insert(number_of_this_thread());
}

void Verdicts::expect_from_other_ranks() { callers_.insert(number_of_this_thread()); }

std::string Verdicts::complaint_of(std::uint64_t ticket, std::int64_t index) const try {
  for (const SharedChecks& checks : expected_) {
    for (const kind::Check& check : *checks)
      if (ticket_of(check) == ticket && (index < 0 || index >= check.limit)) check.complaint(index);
  }
  // This GPU's last check passed.
  return "another rank's GPU met a bad index; to see which, call synchronise() before all_reduce";
} catch (const Error& error) {
  return error.what();
}

void Verdicts::collect() {
  if (!are_open()) return;
  Cells found{};
  stream_.download(reinterpret_cast<std::byte*>(found.data()), cells_, sizeof found);
  if (found[VerdictCell::has_failed] != 0) {
    const std::string message = complaint_of(found[VerdictCell::ticket],
                                             static_cast<std::int64_t>(found[VerdictCell::index])) +
                                advice_;
    callers_.insert(number_of_this_thread());
    for (const std::uint64_t thread : callers_) unreported_.try_emplace(thread, message);
    stream_.fill_with_zeros(cells_, sizeof found);
    // Or a kernel of another stream might still see the flag.
    stream_.wait();
  }
  expected_.clear();
  callers_.clear();
}

void Verdicts::report() {
  if (const auto own = unreported_.extract(number_of_this_thread()))
    throw LocatedError(own.mapped());
}

}  // namespace weft::detail::hip
