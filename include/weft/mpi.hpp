// Data-parallel training over MPI. All its calls are in this header, so only its users link MPI.
// No call's result is checked, because MPI's default handler reports an error and ends the job.
#pragma once
#include <weft/nn/precise.hpp>
#include <weft/run/cores.hpp>
#include <weft/run/ranks.hpp>
#include <weft/weft.hpp>

#include <fmt/format.h>
#include <mpi.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <limits>
#include <source_location>
#include <string>
#include <type_traits>
#include <vector>

namespace weft::detail {

/// MPI counts in `int`, so anything longer goes in pieces.
template <class T, class Send>
void in_mpi_pieces(T* data, std::int64_t count, Send send) {
  constexpr std::int64_t most = std::numeric_limits<int>::max();
  for (std::int64_t done = 0; done < count; done += most)
    send(data + done, static_cast<int>(std::min(most, count - done)));
}

/// Ranks on one machine take its GPUs in turn, or split the CPUs that they have in common. A GPU or
/// a number of threads that the user chose stands.
inline Device device_of_this_rank() {
  MPI_Comm machine = MPI_COMM_NULL;
  int ranks = 1, rank = 0;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Comm_size(machine, &ranks);
  MPI_Comm_rank(machine, &rank);
  const CpuAllowance mine = cpu_allowance();
  std::vector<CpuAllowance> all(ranks);
  MPI_Allgather(&mine, sizeof mine, MPI_BYTE, all.data(), sizeof mine, MPI_BYTE, machine);
  MPI_Comm_free(&machine);
  set_rank_on_machine(rank);
  const Device chosen = default_device();
  if (ranks == 1 || chosen != Device::cpu() || has_chosen_threads()) return chosen;
  return Device::cpu(fair_threads(mine, all));
}

inline Peers peers_in_job(int rank, int size) {
  char machine[MPI_MAX_PROCESSOR_NAME] = {};
  int length = 0;
  MPI_Get_processor_name(machine, &length);
  return {rank, size, machine, [](const void* own, void* all, int bytes) {
            MPI_Allgather(own, bytes, MPI_BYTE, all, bytes, MPI_BYTE, MPI_COMM_WORLD);
          }};
}

template <std::floating_point T>
void sum_over_ranks(T* data, std::int64_t count) {
  in_mpi_pieces(data, count, [](T* piece, int length) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): MPI_IN_PLACE is such a cast.
    MPI_Allreduce(MPI_IN_PLACE, piece, length, std::is_same_v<T, double> ? MPI_DOUBLE : MPI_FLOAT,
                  MPI_SUM, MPI_COMM_WORLD);
  });
}

/// MPICH's launcher drops what it hasn't read from a rank's pipes when the job is aborted.
inline void wait_until_output_is_read() {
  constexpr int most_milliseconds = 1000;
  std::fflush(nullptr);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    for (int waited = 0, unread = 0; waited < most_milliseconds; ++waited) {
      if (ioctl(stream, FIONREAD, &unread) != 0 || unread == 0) break;
      usleep(1000);
    }
  }
}

}  // namespace weft::detail

namespace weft::mpi {

/// One rank's part of a batch.
struct Share {
  /// For `slice`.
  Range range;
  /// Its fraction of the batch.
  double weight = 0;

  bool empty() const { return range.begin == range.end; }
};

/// The processes that `mpirun` started, or this one alone.
class Job {
 public:
  /// Starts MPI, calls `work(job)` and finalises; once in a program. An exception that leaves
  /// `work` is printed and ends every rank, which would otherwise wait for this one for ever.
  template <std::invocable<const Job&> Work>
  static void run(Work work, std::source_location where = std::source_location::current()) {
    const Job job;
    if (job.size() == 1) detail::check_lone_rank(where);
    detail::set_noise_stream(job.rank());
    try {
      const DeviceScope scope(detail::device_of_this_rank());
      work(job);
      // A GPU may have met a bad index that nothing has waited to hear of.
      synchronise();
    } catch (const std::exception& error) {
      job.abort(error.what());
    } catch (...) {
      job.abort("an exception that isn't a std::exception");
    }
  }

  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  int rank() const { return rank_; }
  int size() const { return size_; }

  /// Shares differ by at most one example, and the larger ones come first.
  Share share(std::int64_t examples) const {
    if (examples < 1) throw Error(fmt::format("can't share a batch of {} examples", examples));
    const std::int64_t each = examples / size_, rest = examples % size_;
    const std::int64_t first = rank_ * each + std::min<std::int64_t>(rank_, rest);
    const std::int64_t count = each + (rank_ < rest ? 1 : 0);
    return {{first, first + count}, static_cast<double>(count) / static_cast<double>(examples)};
  }

  /// The whole batch's mean, from that of each rank's share. Every rank must call it.
  double mean(const Share& share, double own) const {
    double total = share.empty() ? 0 : share.weight * own;
    detail::sum_over_ranks(&total, 1);
    return total;
  }

  /// Gives these leaves rank 0's values. Every rank must call it.
  template <Element T>
  void broadcast(const std::vector<Tensor<T>>& leaves) const {
    for (const Tensor<T>& leaf : leaves) {
      const Array<T> values = leaf.value();
      detail::in_mpi_pieces(reinterpret_cast<std::byte*>(values.data()), values.size() * sizeof(T),
                            [](std::byte* piece, int count) {
                              MPI_Bcast(piece, count, MPI_BYTE, 0, MPI_COMM_WORLD);
                            });
      leaf.set(values);
    }
  }

  /// Prints the message and ends every rank with an error.
  [[noreturn]] void abort(const char* message) const {
    std::fprintf(stderr, "rank %d of %d: %s\n", rank_, size_, message);
    detail::wait_until_output_is_read();
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    std::_Exit(EXIT_FAILURE);
  }

 private:
  Job() {
    // Kernels have threads, but only this one calls MPI.
    int provided = MPI_THREAD_SINGLE;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    if (provided < MPI_THREAD_FUNNELED) abort("this MPI doesn't allow threads");
  }
  ~Job() { MPI_Finalize(); }

  int rank_ = 0, size_ = 1;
};

struct ExchangeOptions {
  /// GPUs sum gradients in buckets, each of which is full once it has this much. Smaller ones start
  /// earlier in the backward pass, and larger ones use the links better. PyTorch takes 25 MiB too.
  std::int64_t bucket_bytes = 25 << 20;
};

/// Turns the gradients of each rank's mean loss into those of the whole batch's.
template <Element T = float>
class GradientExchange {
  using Sum = detail::Precise<T>;
  static_assert(std::floating_point<Sum>, "only real gradients can be exchanged");

 public:
  /// Every rank must make one, with the same options and the same parameters in the same order.
  GradientExchange(const Job& job, const std::vector<Tensor<T>>& params,
                   const ExchangeOptions& options = {})
      : params_(params),
        route_(
            detail::choose_route(default_device(), detail::peers_in_job(job.rank(), job.size()))) {
    const std::vector<Array<Sum>> parts =
        route_.team ? make_buckets(options.bucket_bytes) : make_message();
    Code delivery;
    for (std::size_t at = 0; at < params.size(); ++at) {
      const Tensor<T>& p = params[at];
      delivery += assign<"=:">(merged(grad(p)), constant(parts[at]));
      receipt_ += detail::guarded(assign<"=:">(grad(p), merged(grad(p))), node_of(p));
    }
    deliver_ = compile(delivery);
  }

  /// After `backprop`, which a rank with an empty share may skip, sums the weighted gradients into
  /// each `merged(grad(p))`. Returns the whole batch's loss. Every rank must call it.
  double all_reduce(const Share& share, double loss = 0) const {
    *weight_value_.data() = static_cast<Sum>(share.weight);
    if (route_.team) {
      detail::sum_in_team(*route_.team, buckets_, deliver_);
      return exchange_message(share, loss);
    }
    pack_();
    const double whole_loss = exchange_message(share, loss);
    deliver_();
    return whole_loss;
  }

  /// Takes each `merged(grad(p))` into `grad(p)`. It goes ahead of clipping and the optimiser.
  Code receive() const { return receipt_; }

  /// "NCCL" or "RCCL", or else what serves in their place, and why.
  const std::string& summed_by() const { return route_.description; }

 private:
  Code packing(const Tensor<T>& p, const Array<Sum>& part) const {
    const Tensor<Sum> sent = constant(part);
    // An empty share's gradients are stale or NaN, so multiplying by 0 isn't enough.
    return {assign<"=:">(sent, 0),
            detail::guarded(assign<"=:">(sent, where(weight_ == 0, 0, mul(weight_, grad(p)))),
                            node_of(p))};
  }

  /// Puts the gradients in the message, and gives each one's part of that.
  std::vector<Array<Sum>> make_message() {
    std::int64_t first = message_.size(), size = first;
    for (const Tensor<T>& p : params_) size += p.shape().size();
    message_ = zeros<Sum>({size});
    std::vector<Array<Sum>> parts;
    Code code;
    for (const Tensor<T>& p : params_) {
      code += packing(p, parts.emplace_back(view_of(message_.data() + first, p.shape())));
      first += p.shape().size();
    }
    pack_ = compile(code);
    return parts;
  }

  /// The same, for buckets. They start from the last parameter, as a backward pass does.
  std::vector<Array<Sum>> make_buckets(std::int64_t bucket_bytes) {
    std::vector<Array<Sum>> parts;
    for (const Tensor<T>& p : params_) parts.push_back(zeros<Sum>(p.shape()));
    for (std::size_t left = params_.size(); left > 0;) {
      detail::Bucket& bucket = buckets_.emplace_back();
      Code code;
      std::int64_t bytes = 0;
      do {
        --left;
        code += packing(params_[left], parts[left]);
        bucket.parameters.push_back(node_of(params_[left]));
        bucket.parts.push_back(node_of(parts[left]));
        bytes += parts[left].size() * sizeof(Sum);
      } while (left > 0 && bytes < bucket_bytes);
      bucket.pack = compile(code);
    }
    return parts;
  }

  /// Gives the whole batch's loss.
  double exchange_message(const Share& share, double loss) const {
    *message_.data() = static_cast<Sum>(share.empty() ? 0 : share.weight * loss);
    Sum* const holders = message_.data() + 1;
    for (std::size_t at = 0; at < params_.size(); ++at)
      holders[at] = !share.empty() && detail::holds_gradient(node_of(params_[at])) ? 1 : 0;
    detail::sum_over_ranks(message_.data(), message_.size());
    for (std::size_t at = 0; at < params_.size(); ++at)
      detail::holds_gradient(node_of(params_[at])) = holders[at] > 0;
    return *message_.data();
  }

  std::vector<Tensor<T>> params_;
  detail::Route route_;
  /// What MPI sums: the loss, whether each parameter has a gradient, and, unless there is a team,
  /// the gradients.
  Array<Sum> message_ = zeros<Sum>({1 + std::ssize(params_)});
  Array<Sum> weight_value_ = scalar(Sum{0});
  Tensor<Sum> weight_ = constant(weight_value_);
  std::vector<detail::Bucket> buckets_;
  Routine pack_, deliver_;
  Code receipt_;
};

}  // namespace weft::mpi
