// A GPU whose memory runs out changes no parameter, and the program can save them or go on.
#include "kernels/hip/runtime/arena.hpp"

#include <weft/io.hpp>

#include <unistd.h>

#include <filesystem>
#include <string>

#include "driver.hpp"

namespace on_gpu {
namespace {

/// While it lives, the GPU has only so many bytes more than it can't do without.
class Room {
 public:
  explicit Room(std::size_t bytes, Device device = tested_device()) {
    detail::hip::Gpu& gpu = detail::hip::Gpu::at(device.index());
    detail::hip::Arena::take_back_resting(gpu);
    gpu.pool().empty();
    driver().capacity = driver().allocated + bytes;
  }
  Room(const Room&) = delete;
  Room& operator=(const Room&) = delete;
  ~Room() { driver().capacity = outer_; }

 private:
  std::size_t outer_ = driver().capacity;
};

/// Its first kernel changes a weight, and its later ones need a temporary of 64 KiB.
struct Spender {
  static constexpr std::size_t temporary_bytes = 64 << 10;
  Tensor<float> weight = param("weight", zeros({128}));
  Tensor<float> table = constant(ones("128->128"));
  Tensor<float> total = sum(table * (table * table) * weight);
  Code code{assign<"=+">(weight, 1), forward(total)};
};

}  // namespace

TEST_SUITE("driver") {
  TEST_CASE("whichever allocation finds the GPU full, the error has advice and no weight changes") {
    int refusals = 0;
    for (std::size_t bytes = 0;; bytes += 256 + bytes / 4) {
      const Spender spender;
      const Room room(bytes);
      try {
        compile(spender.code, tested_device())();
        break;
      } catch (const Error& error) {
        ++refusals;
        CHECK(error.what() == doctest::Contains("Use a smaller batch"));
        CHECK(spender.weight.value().to_vector() == Floats(128, 0));
      }
    }
    CHECK(refusals > 10);
  }

  TEST_CASE("a weight that only a full GPU has can be read and saved") {
    const Spender spender;
    compile(spender.code, tested_device())();
    const Room room(0);
    CHECK_ERROR("out of memory on gpu", to_device(ones({1}), tested_device()));
    CHECK(spender.total.value().item() == 1.F * 128 * 128 * 128 * 128);
    const std::string file =
        std::filesystem::temp_directory_path() / ("weft-weights-" + std::to_string(getpid()));
    save_checkpoint(file, spender.code);
    spender.weight.set(zeros({128}));
    load_checkpoint(file, spender.code);
    std::filesystem::remove(file);
    CHECK(spender.weight.value().to_vector() == Floats(128, 1));
  }

  TEST_CASE("a full GPU takes back the second block of an input, which then arrives without it") {
    constexpr std::int64_t count = 1 << 18;
    const Tensor<float> x = input("x", Shape{count}), total = sum(x);
    const Routine routine = compile(forward(total), tested_device());
    const auto sum_of = [&](float each) {
      x.set(full({count}, each));
      routine();
      return total.value().item();
    };
    sum_of(1);
    const Room room(6 * count);
    sum_of(2);
    const Array<float> other = to_device(zeros({count}), tested_device());
    CHECK(sum_of(3) == 3 * count);
  }

  TEST_CASE("routines whose temporaries don't fit together take turns") {
    const Spender spender;
    compile(spender.code, tested_device())();
    const Room room(1 << 20);
    const std::size_t before = driver().allocated;
    const Routine first = compile(spender.code, tested_device());
    REQUIRE(driver().allocated - before >= Spender::temporary_bytes);
    driver().capacity = driver().allocated + Spender::temporary_bytes / 2;
    const Routine second = compile(spender.code, tested_device());
    for (int round = 0; round < 3; ++round) {
      first();
      second();
    }
    CHECK(spender.total.value().item() == 7.F * 128 * 128 * 128 * 128);
  }
}

TEST_SUITE("scenarios") {
  TEST_CASE("large_stack: a later kernel's stacks are allocated before the first kernel runs") {
    const Device nvidia = Device::gpu(2);
    const Spender spender;
    driver().needed_stack = 4 << 20;
    {
      const Room room(2 << 20, nvidia);
      CHECK_ERROR("out of memory on gpu:2: cuCtxSetLimit", compile(spender.code, nvidia)());
      synchronise(nvidia);
      CHECK(driver().kernels_run == 0);
    }
    compile(spender.code, nvidia)();
    CHECK(spender.weight.value().to_vector() == Floats(128, 1));
  }
}

}  // namespace on_gpu
