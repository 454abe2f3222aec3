// An .npz file is a zip archive with a member NAME.npy for each array.
#include <weft/io/numpy.hpp>
#include "dsl/core/atomic_file.hpp"
#include "dsl/core/file_errors.hpp"
#include "dsl/io/archive_reader.hpp"
#include "dsl/io/npy.hpp"
#include "dsl/io/zip_input.hpp"
#include "dsl/io/zip_output.hpp"
#include "dsl/io/zip_source.hpp"

#include <zip.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <memory>

namespace weft {
namespace detail::io {
namespace {

constexpr std::string_view suffix = ".npy";
using ZipHandle = std::unique_ptr<zip_t, decltype(&zip_discard)>;

class MemberInput final : public Input {
 public:
  MemberInput(zip_t* archive, std::size_t index)
      : file_(zip_fopen_index(archive, index, 0), &zip_fclose) {
    if (!file_ || zip_stat_index(archive, index, 0, &status_) != 0)
      fail_in_zip("can't read it", zip_get_error(archive));
  }

  std::optional<std::int64_t> capacity() const override {
    return std::min<std::uint64_t>(status_.size, INT64_MAX);
  }

  std::int64_t read(std::span<std::byte> bytes) override {
    std::int64_t done = 0;
    for (std::int64_t count = 1; count > 0 && done < std::ssize(bytes); done += count) {
      count = zip_fread(file_.get(), bytes.data() + done, bytes.size() - done);
      if (count < 0) fail_in_zip("its zip data is damaged", zip_file_get_error(file_.get()));
    }
    return done;
  }

 private:
  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file_;
  zip_stat_t status_{};
};

class NpzReader final : public ArchiveReader {
 public:
  explicit NpzReader(const std::string& file) : version_(Descriptor::for_reading(file), file) {
    path = file;
    const std::string start = version_.file().first_bytes();
    if (!start.starts_with("PK")) fail_foreign("an .npz file", start);
    auto zip = std::make_unique<ZipInput>(version_.file());
    const std::int64_t count = zip_get_num_entries(zip->archive(), 0);
    for (std::int64_t index = 0; index < count; ++index) {
      const char* text = zip_get_name(zip->archive(), index, 0);
      if (text == nullptr) fail_in_zip("it is damaged", zip_get_error(zip->archive()));
      std::string_view name = text;
      if (!name.ends_with(suffix)) continue;
      name.remove_suffix(suffix.size());
      if (!members.emplace(name, index).second) fail("it has {} twice", tensor_called(name));
    }
    if (count > 0 && members.empty())
      fail("not an .npz file: it is a zip archive with no .npy members");
    version_.wait_for_next_tick();
    spare_ = zip.release();
  }
  ~NpzReader() override { delete spare_; }

  Description describe(std::size_t member) const override {
    const auto [descr, format] = read_member(member, read_npy_header);
    return {format.shape, format.type == Type::none ? descr : std::string(facts(format.type).name)};
  }

  NodeRef load(std::size_t member, Type type) const override {
    return read_member(member, [&](Input& input) { return read_npy(input, type); });
  }

 private:
  template <class Read>
  std::invoke_result_t<Read, Input&> read_member(std::size_t member, Read read) const {
    std::unique_ptr<ZipInput> zip(spare_.exchange(nullptr));
    auto result = version_.reading([&] {
      if (!zip) zip = std::make_unique<ZipInput>(version_.file());
      MemberInput input(zip->archive(), member);
      return read(input);
    });
    delete spare_.exchange(zip.release());
    return result;
  }

  FileVersion version_;
  /// A reader that finds it taken opens its own. A lock could stay held in the child of a fork.
  mutable std::atomic<ZipInput*> spare_ = nullptr;
};

/// libzip reads these when the archive is closed.
struct MemberBytes {
  std::string header;
  PackedBytes elements;
};

void add_member(zip_t* archive, const std::string& name, MemberBytes& member, NpzOptions options) {
  // A zip archive gives a name's length in 16 bits.
  if (name.size() + suffix.size() > 0xFFFF) fail("its name is too long for a zip archive");
  if (name.find('\0') != std::string::npos) fail("its name has a null character");
  const std::span<const std::byte> bytes = member.elements.bytes();
  const zip_buffer_fragment_t fragments[] = {
      {reinterpret_cast<zip_uint8_t*>(member.header.data()), member.header.size()},
      {reinterpret_cast<zip_uint8_t*>(const_cast<std::byte*>(bytes.data())), bytes.size()}};
  const std::string file_name = name + std::string(suffix);
  zip_source_t* source = zip_source_buffer_fragment(archive, fragments, bytes.empty() ? 1 : 2, 0);
  const std::int64_t index =
      source == nullptr ? -1 : zip_file_add(archive, file_name.c_str(), source, ZIP_FL_ENC_UTF_8);
  if (index < 0) zip_source_free(source);
  // NumPy's level: libzip's default, 9, is far slower for little gain.
  constexpr int level = 6;
  const int method = options.compressed ? ZIP_CM_DEFLATE : ZIP_CM_STORE;
  if (index < 0 || zip_set_file_compression(archive, index, method, level) != 0)
    fail_in_zip("can't add it", zip_get_error(archive));
}

void write_members(const AtomicFile& file, std::span<const NamedArray> arrays, NpzOptions options) {
  ZipOutput output(file.descriptor());
  std::deque<MemberBytes> members;
  ZipHandle archive(open_zip_over(output, ZIP_TRUNCATE, nullptr), &zip_discard);
  if (!archive) fail_for_memory();
  for (const NamedArray& array : arrays) {
    naming(tensor_called(array.name), [&] {
      members.push_back({npy_header_for(array_in(array)), PackedBytes(array_in(array))});
      add_member(archive.get(), array.name, members.back(), options);
    });
  }
  // Closing frees the archive only if it succeeds.
  zip_t* closing = archive.release();
  if (zip_close(closing) != 0) {
    archive.reset(closing);
    fail_in_zip("can't write it", zip_get_error(closing));
  }
}

void write_npz(const std::string& path, std::span<const NamedArray> arrays, NpzOptions options) {
  require_distinct_names(arrays);
  AtomicFile file(path);
  if (arrays.empty()) {
    // libzip deletes an archive with no members, which is only this end record.
    constexpr char end_record[22] = "PK\x05\x06";
    file.descriptor().write(std::as_bytes(std::span(end_record)));
  } else {
    write_members(file, arrays, options);
  }
  file.commit();
}

}  // namespace
}  // namespace detail::io

Npz::Npz(const detail::FilePath& path)
    : Archive(detail::naming(path.text, path.where, [&] {
        return detail::Ref<detail::ArchiveReader>::adopt(new detail::io::NpzReader(path.text));
      })) {}

void save_npz(const detail::FilePath& path, const std::vector<NamedArray>& arrays,
              NpzOptions options) {
  detail::naming(path.text, path.where, [&] { detail::io::write_npz(path.text, arrays, options); });
}

}  // namespace weft
