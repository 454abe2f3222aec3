#include "python_peer.hpp"

#include <weft/core/error.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

namespace bench {

PythonPeer::PythonPeer(std::string name, std::string command)
    : name_(std::move(name)), command_(std::move(command)) {}

void PythonPeer::start() {
  if (pipe(requests_) == 0 && fcntl(requests_[1], F_SETFD, FD_CLOEXEC) == 0)
    replies_ = popen(fmt::format("{} </dev/fd/{}", command_, requests_[0]).c_str(), "re");
  if (replies_ == nullptr) throw weft::Error("can't run " + command_);
}

PythonPeer::~PythonPeer() {
  for (const int end : requests_) close(end);
  if (replies_ != nullptr) pclose(replies_);
}

double PythonPeer::seconds_of(const std::string& workload) {
  if (replies_ == nullptr) start();
  const std::string request = workload + "\n";
  char reply[1024];
  if (write(requests_[1], request.data(), request.size()) < 0 ||
      std::fgets(reply, sizeof reply, replies_) == nullptr)
    throw weft::Error(command_ + " failed on " + workload);
  return nlohmann::json::parse(reply).at("seconds");
}

}  // namespace bench
