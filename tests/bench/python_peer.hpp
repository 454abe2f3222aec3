// A running peers.py, which compiles a workload once however many turns it is timed in.
#pragma once
#include <cstdio>
#include <string>

namespace bench {

struct PythonLibrary {
  const char *name, *argument;
};
inline constexpr PythonLibrary python_libraries[] = {
    {"PyTorch", "torch"}, {"Compiled", "inductor"}, {"JAX", "jax"}};

class PythonPeer {
 public:
  /// `command` is for the shell, and names the library and the device.
  PythonPeer(std::string name, std::string command);
  PythonPeer(const PythonPeer&) = delete;
  PythonPeer& operator=(const PythonPeer&) = delete;
  ~PythonPeer();

  const std::string& name() const { return name_; }
  double seconds_of(const std::string& workload);

 private:
  /// On first use, so that its imports don't run while another is timed.
  void start();

  std::string name_, command_;
  /// Both ends stay open, so that a request to a peer that has died raises no signal.
  int requests_[2] = {-1, -1};
  FILE* replies_ = nullptr;
};

}  // namespace bench
