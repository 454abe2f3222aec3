// The team that runs kernels. threads.sh runs the cases that start with "threads" under
// ThreadSanitizer, which can't follow a fork.
#include "kernels/cpu/threads/tasks.hpp"

#include <omp.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <latch>
#include <random>
#include <thread>

#include "support/checks.hpp"

namespace weft::detail::cpu {
namespace {

/// Each thread holds on to its task until all have one, so this hangs unless all take part.
void on_each_thread(int threads, const std::function<void(int thread)>& work) {
  std::latch all_here(threads);
  share_out(threads, 1, threads, [&](int thread, std::int64_t /*begin*/, std::int64_t /*end*/) {
    all_here.arrive_and_wait();
    work(thread);
  });
}

/// A child that hangs is ended, and counts as false.
bool holds_in_child(const std::function<bool()>& claim) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(claim() ? 0 : 1);
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

TEST_CASE("threads run each task once, and no two have the same number") {
  std::mt19937 random(1);
  for (int job = 0; job < 500; ++job) {
    const int threads = 1 + static_cast<int>(random() % (job % 10 == 0 ? 70 : 5));
    std::vector<int> runs(random() % 200);
    std::vector<std::thread::id> owners(threads);
    std::atomic<int> clashes = 0;
    share_out(std::ssize(runs), 1 + job % 7, threads,
              [&](int thread, std::int64_t begin, std::int64_t end) {
                const std::thread::id me = std::this_thread::get_id(),
                                      earlier = std::exchange(owners.at(thread), me);
                if (earlier != std::thread::id() && earlier != me) ++clashes;
                for (; begin < end; ++begin) ++runs.at(begin);
                if (job % 4 == 0) std::this_thread::yield();
              });
    REQUIRE(std::ranges::count(runs, 1) == std::ssize(runs));
    REQUIRE(clashes == 0);
  }
}

TEST_CASE("threads that have gone to sleep are all woken, workers and their caller alike") {
  constexpr std::chrono::milliseconds long_enough_to_sleep{20};
  std::vector<int> visits(20);
  for (int job = 0; job < 3; ++job) {
    on_each_thread(20, [&](int thread) {
      if (thread == 19) std::this_thread::sleep_for(long_enough_to_sleep);
      ++visits[thread];
    });
  }
  CHECK(visits == std::vector(20, 3));
}

TEST_CASE("threads hand an exception to their caller, and go on working") {
  CHECK_ERROR("from a worker", on_each_thread(3, [](int thread) {
                if (thread > 0) throw Error("from a worker");
              }));
  CHECK_NOTHROW(on_each_thread(3, [](int /*thread*/) {}));
}

TEST_CASE("threads round as their caller does") {
  std::vector<float> thirds(3);
  const auto divide = [&](int thread) {
    const volatile float three = 3;
    thirds[thread] = 1 / three;
  };
  on_each_thread(3, divide);
  const float nearest = thirds[0];
  std::fesetround(FE_DOWNWARD);
  on_each_thread(3, divide);
  std::fesetround(FE_TONEAREST);
  CHECK(thirds == std::vector(3, std::nextafter(nearest, 0.0F)));
}

TEST_CASE("threads that are in a job or an OpenMP region do a job of their own alone") {
  std::atomic<int> parts = 0;
  const auto count_parts = [&](int /*thread*/) {
    share_out(8, 1, 4, [&](int /*thread*/, std::int64_t, std::int64_t) { ++parts; });
  };
  on_each_thread(2, count_parts);
  CHECK(parts == 2);
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < 2; ++i) count_parts(i);
  CHECK(parts == 4);
}

TEST_CASE("a child of fork computes on several threads, whatever its parent's were doing") {
  const auto total = [] {
    const Tensor<float> x = constant(ones("row=256,column=512"));
    const Tensor<float> y = einsum("ij->", x + x);
    run(forward(y), Device::cpu(3));
    return y.value().item();
  };
  const float expected = total();
  const std::jthread builder([](const std::stop_token& stop) {
    const Tensor<float> x = input("x", "n=2");
    while (!stop.stop_requested()) static_cast<void>(Tensor<float>(einsum("i->", x)));
  });
  for (int child = 0; child < 10; ++child) {
    REQUIRE(holds_in_child([&] {
      on_each_thread(3, [](int /*thread*/) {});
      return total() == expected;
    }));
    REQUIRE(total() == expected);
  }
}

}  // namespace
}  // namespace weft::detail::cpu
