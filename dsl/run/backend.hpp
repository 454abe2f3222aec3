// What the engine asks of a kind of device.
#pragma once
#include <weft/run/device.hpp>
#include "dsl/run/executable.hpp"

#include <memory>
#include <string>
#include <vector>

namespace weft::detail {

class Collectives;

struct DeviceList {
  struct Entry {
    Device device;
    std::string description;
  };
  std::vector<Entry> found;
  /// Why a driver gave no device.
  std::vector<std::string> absences{};
};

class Backend {
 public:
  /// What its plans are made for. This needs no device.
  virtual const Machine& machine() const = 0;
  virtual std::unique_ptr<Executable> compile(Plan plan, Device device,
                                              Workspace workspace) const = 0;
  /// The text that `compile` would give to a compiler, if it uses one. This needs no device.
  virtual std::string source_of(Plan /*plan*/) const { return {}; }

  /// Those to offer to users.
  virtual DeviceList devices() const { return {}; }
  /// Brings a new storage to the device, which is its home from now on.
  virtual void place(Storage& storage, Device /*device*/) const { storage.on_host(Intent::read); }
  /// Waits for all that the device has been given.
  virtual void synchronise(Device /*device*/) const {}
  /// How its devices in several processes add up their values, if they can do that themselves.
  virtual const Collectives* collectives() const { return nullptr; }

 protected:
  /// Each back end is a constant that is never destroyed, so statements can run as a program exits.
  ~Backend() = default;
};

/// In a job of several ranks, a GPU with no index is this rank's own.
Device resolved(Device device);

/// kernels/backends.cpp, the one file that names the back ends, defines this.
const Backend& backend_of(Device device);

}  // namespace weft::detail
