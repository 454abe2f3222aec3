// A vendor's shared library, loaded on first use, and the GPUs that the drivers report.
#pragma once
#include <weft/internal/gpu/vendor_calls.hpp>

#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

namespace weft::detail::gpu {

enum class Vendor : std::uint8_t { amd, nvidia };

class Library {
 public:
  /// Each throws if the library can't be loaded. None is ever unloaded.
  static const Library& driver(Vendor vendor);
  static const Library& compiler(Vendor vendor);

  template <class... P>
  int attempt(const Call<P...>& call, std::type_identity_t<P>... arguments) const {
    return reinterpret_cast<int (*)(P...)>(symbol(name_of(call)))(arguments...);
  }
  /// Throws unless it succeeds.
  template <class... P>
  void operator()(const Call<P...>& call, std::type_identity_t<P>... arguments) const {
    check(call, attempt(call, arguments...));
  }
  template <class... P>
  void check(const Call<P...>& call, int status) const {
    if (status != 0) fail_in(name_of(call), status);
  }
  template <class... P>
  const char* name_of(const Call<P...>& call) const {
    return vendor_ == Vendor::amd ? call.hip : call.cuda;
  }

  /// The file's path, size and date, which change with any upgrade.
  std::string identity() const;

 private:
  Library(Vendor vendor, bool is_driver);
  void* symbol(const char* name) const;
  [[noreturn]] void fail_in(const char* function, int status) const;

  Vendor vendor_;
  bool is_driver_;
  void* handle_ = nullptr;
};

/// What a compiler needs to know.
struct Target {
  Vendor vendor;
  std::string architecture;
  int wave;
};

struct Hardware {
  Target target;
  /// The driver's own number for it.
  int handle;
  std::string name;
  std::size_t memory;
  bool has_graphs;
};

struct Inventory {
  std::vector<Hardware> gpus;
  /// Why a vendor has none.
  std::vector<std::string> absences;
};

const Inventory& inventory();

}  // namespace weft::detail::gpu
