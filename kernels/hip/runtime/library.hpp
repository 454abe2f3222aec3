// A vendor's shared library, loaded on first use.
#pragma once
#include "kernels/hip/runtime/vendor_calls.hpp"

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace weft::detail::hip {

enum class Vendor : std::uint8_t { amd, nvidia };

/// Where to look for a library.
struct Whereabouts {
  const char* title;
  /// Names the one file to try, in place of the others.
  const char* variable;
  /// In order. A name without a folder is left to the system's loader.
  std::vector<std::string> files;
};

/// None is ever unloaded.
class Library {
 public:
  /// Throws if it can't be loaded.
  static const Library& driver(Vendor vendor);
  /// Loads the files in turn, and shows each library once to `is_enough`, until that gives true.
  /// Throws if none loads.
  static void search(Vendor vendor, Whereabouts where,
                     const std::function<bool(const Library&)>& is_enough);
  static Library first(Vendor vendor, Whereabouts where);
  /// The first of these files that the process has loaded already.
  static std::optional<Library> loaded(Vendor vendor, const Whereabouts& where);

  template <class... P>
  bool has(const Call<P...>& call) const {
    return find(name_of(call)) != nullptr;
  }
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
    check(name_of(call), status);
  }
  void check(const char* function, int status) const {
    if (status != 0) fail_in(function, status);
  }
  template <class... P>
  const char* name_of(const Call<P...>& call) const {
    return vendor_ == Vendor::amd ? call.hip : call.cuda;
  }

  const char* title() const { return title_; }
  /// With links resolved.
  const std::filesystem::path& file() const { return file_; }
  /// The file's path, size and date, which change with any upgrade.
  std::string identity() const;

 private:
  Library(Vendor vendor, const char* title, void* handle);
  void* find(const char* name) const;
  void* symbol(const char* name) const;
  [[noreturn]] void fail_in(const char* function, int status) const;

  Vendor vendor_;
  const char* title_;
  void* handle_;
  std::filesystem::path file_;
  bool is_driver_ = false;
};

/// The variable's value, unless it is unset or empty.
std::optional<std::string> setting(const char* variable);
/// The same for a variable that is 0 or 1. Throws if it is anything else.
std::optional<bool> switch_setting(const char* variable);

/// Where a library of CUDA's toolkit may be, such as "libnvrtc" with these versions in its name.
std::vector<std::string> toolkit_files(std::string_view name,
                                       std::initializer_list<const char*> versions);

}  // namespace weft::detail::hip
