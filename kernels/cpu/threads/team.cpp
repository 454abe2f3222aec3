// Each thread that runs kernels has a team of workers, to which it offers its jobs.
//
// A job is done when its tasks are, whoever ran them. The caller takes back each offer that wasn't
// accepted, so it never waits for a worker that is asleep or has lost its core. An OpenMP region
// waits for all of its threads, which makes programs that share cores many times slower.
#include <weft/run/cores.hpp>
#include "kernels/cpu/threads/tasks.hpp"
#include "kernels/cpu/threads/waiter.hpp"

#include <omp.h>
#include <pthread.h>

#include <cfenv>
#include <exception>
#include <memory>
#include <utility>
#include <vector>

namespace weft::detail::cpu {
namespace {

/// Whether an OpenMP region that began here would have only one thread.
bool is_in_innermost_region() {
  return omp_in_parallel() != 0 && omp_get_active_level() >= omp_get_max_active_levels();
}

}  // namespace

/// The rounding mode, and whether denormals are flushed. Workers take the caller's for each job.
class FloatingPointMode {
 public:
#ifdef __x86_64__
  // std::fegetenv also saves the x87's state, which takes a hundred cycles.
  void copy_from_this_thread() { mode_ = __builtin_ia32_stmxcsr(); }
  void apply() const { __builtin_ia32_ldmxcsr(mode_); }

 private:
  unsigned mode_ = 0;
#else
  void copy_from_this_thread() { std::fegetenv(&mode_); }
  void apply() const { std::fesetenv(&mode_); }

 private:
  std::fenv_t mode_{};
#endif
};

class Team {
 public:
  Team() { seats_.push_back(std::make_unique<Seat>(*this, 0)); }
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  ~Team() {
    for (std::size_t worker = 1; worker < seats_.size(); ++worker) {
      seats_[worker]->state = Seat::dismissed;
      seats_[worker]->waiter.wake();
    }
    for (std::size_t worker = 1; worker < seats_.size(); ++worker)
      pthread_join(seats_[worker]->handle, nullptr);
  }

  /// Null if there can't be one.
  static Team* of_this_thread() {
    // A thread_local would be gone by the time that a static object's destructor computes.
    static pthread_key_t key;
    static const bool has_key =
        pthread_key_create(&key, [](void* team) { delete static_cast<Team*>(team); }) == 0 &&
        pthread_atfork(nullptr, nullptr, [] {
          // The child has none of the workers, and starts its own.
          if (auto* team = static_cast<Team*>(pthread_getspecific(key))) team->seats_.resize(1);
        }) == 0;
    if (!has_key) return nullptr;
    if (void* const team = pthread_getspecific(key)) return static_cast<Team*>(team);
    auto team = std::make_unique<Team>();
    return pthread_setspecific(key, team.get()) == 0 ? team.release() : nullptr;
  }

  /// Starts workers until the team has `threads` with its caller, or the system refuses one.
  int grow_to(int threads) {
    while (std::ssize(seats_) < threads && may_grow_) {
      Seat& seat = *seats_.emplace_back(std::make_unique<Seat>(*this, std::ssize(seats_)));
      const auto start = [](void* given) -> void* {
        Seat& mine = *static_cast<Seat*>(given);
        mine.team.serve(mine);
        return nullptr;
      };
      may_grow_ = pthread_create(&seat.handle, nullptr, start, &seat) == 0;
      if (!may_grow_) seats_.pop_back();
    }
    return std::min(threads, static_cast<int>(seats_.size()));
  }

  /// The team must have the job's threads.
  void run(const Job& job) {
    job_ = job;
    mode_.copy_from_this_thread();
    // Every share is set before any is offered, since a worker may take from any.
    deal_shares();
    for (int worker = 1; worker < job.threads; ++worker)
      seats_[worker]->state.store(Seat::offered, std::memory_order_release);
    std::atomic_thread_fence(std::memory_order_seq_cst);

    take_part(0);
    for (int worker = 1; worker < job.threads; ++worker) withdraw_offer(*seats_[worker]);
    for (int worker = 1; worker < job.threads; ++worker)
      seats_[0]->waiter.wait_while(seats_[worker]->state, Seat::working);
    if (!has_failed_.load(std::memory_order_relaxed)) return;
    has_failed_ = false;
    std::rethrow_exception(std::exchange(failure_, nullptr));
  }

  bool advance(TaskCursor& cursor) {
    // Only the caller must look at every share. If all did, the cost would be quadratic.
    constexpr int most_vain_looks = 8;
    while (cursor.shares_passed < job_.threads &&
           (cursor.thread == 0 || cursor.vain_looks < most_vain_looks)) {
      const int place = cursor.thread + cursor.shares_passed;
      Seat& owner = *seats_[place < job_.threads ? place : place - job_.threads];
      if (owner.next.load(std::memory_order_relaxed) < owner.end) {
        cursor.begin = owner.next.fetch_add(job_.gulp, std::memory_order_relaxed);
        cursor.end = std::min(cursor.begin + job_.gulp, owner.end);
        if (cursor.begin < cursor.end) {
          cursor.vain_looks = 0;
          return true;
        }
      }
      ++cursor.shares_passed;
      ++cursor.vain_looks;
    }
    return false;
  }

  /// A job that starts inside another, in the rule of a user's op, gets no workers.
  static inline thread_local constinit bool is_in_job = false;

 private:
  /// One thread's place in the team. The caller has the first.
  struct Seat {
    enum State : int { idle, offered, working, dismissed };

    Seat(Team& team, std::ptrdiff_t thread) : team(team), thread(static_cast<int>(thread)) {}

    /// What is left of this thread's share.
    alignas(unshared_bytes) std::atomic<std::int64_t> next = 0;
    std::int64_t end = 0;
    alignas(unshared_bytes) std::atomic<int> state = idle;
    Team& team;
    int thread;
    pthread_t handle{};
    Waiter waiter;
  };

  void serve(Seat& seat) {
    leave_openmp_place();
    for (;;) {
      seat.waiter.wait_while(seat.state, Seat::idle);
      // The caller has just written these, and their misses overlap that of accepting the offer.
      __builtin_prefetch(&job_);
      __builtin_prefetch(&seat.next, 1);
      int found = Seat::offered;
      if (seat.state.compare_exchange_strong(found, Seat::working)) {
        mode_.apply();
        take_part(seat.thread);
        Waiter& caller = seats_[0]->waiter;
        seat.state = Seat::idle;
        caller.wake();
      } else if (found == Seat::dismissed) {
        return;
      }
    }
  }

  void take_part(int thread) {
    // Waking is a system call for each sleeper, so it spreads as a tree.
    constexpr int woken_by_each = 8;
    const int first = thread * woken_by_each + 1;
    for (int worker = first; worker < std::min(first + woken_by_each, job_.threads); ++worker)
      seats_[worker]->waiter.wake();

    TaskCursor cursor{*this, thread};
    is_in_job = true;
    try {
      job_.take_part(job_.work, cursor);
    } catch (...) {
      if (!has_failed_.exchange(true)) failure_ = std::current_exception();
    }
    is_in_job = false;
    publish_streamed_stores();
  }

  /// Share t ends at count × (t + 1) / threads, which is found without a division for each.
  void deal_shares() {
    const std::int64_t each = job_.count / job_.threads, rest = job_.count % job_.threads;
    std::int64_t edge = 0, owed = 0;
    for (int thread = 0; thread < job_.threads; ++thread) {
      seats_[thread]->next.store(edge, std::memory_order_relaxed);
      edge += each;
      owed += rest;
      if (owed >= job_.threads) {
        owed -= job_.threads;
        ++edge;
      }
      seats_[thread]->end = edge;
    }
  }

  static void withdraw_offer(Seat& seat) {
    int found = seat.state.load(std::memory_order_relaxed);
    if (found == Seat::offered) seat.state.compare_exchange_strong(found, Seat::idle);
  }

  // Workers read these only while they are working.
  alignas(unshared_bytes) Job job_{};
  FloatingPointMode mode_;
  alignas(unshared_bytes) std::vector<std::unique_ptr<Seat>> seats_;
  bool may_grow_ = true;
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr failure_;
};

bool TaskCursor::advance() { return team.advance(*this); }

bool try_in_team(Job job) {
  Team* const team = Team::is_in_job || is_in_innermost_region() ? nullptr : Team::of_this_thread();
  if (team == nullptr) return false;
  job.threads = team->grow_to(job.threads);
  team->run(job);
  return true;
}

}  // namespace weft::detail::cpu
