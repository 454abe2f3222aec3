#include "dsl/core/file_errors.hpp"
#include "dsl/io/archive_reader.hpp"

#include <set>

namespace weft {
namespace detail {
namespace {

[[noreturn]] void fail_missing(const ArchiveReader& reader, std::string_view name) {
  // The names that sort beside it show a misspelling better than the first few would.
  constexpr int each_side = 3;
  auto next = reader.members.lower_bound(name);
  for (int i = 0; i < each_side && next != reader.members.begin(); ++i) --next;
  std::string nearby;
  for (int i = 0; i < 2 * each_side && next != reader.members.end(); ++i, ++next) {
    nearby += (i == 0 ? ", among them " : ", ") + excerpt(next->first);
  }
  fail("there is no {}; it has {}{}", tensor_called(name), reader.members.size(), nearby);
}

template <class Work>
auto with_member(const ArchiveReader& reader, std::string_view name, Where where, Work work) {
  return naming(reader.path, where, [&] {
    const auto found = reader.members.find(name);
    if (found == reader.members.end()) fail_missing(reader, name);
    return naming(tensor_called(name), [&] { return work(found->second); });
  });
}

ArchiveReader::Description describe(const ArchiveReader& reader, std::string_view name) {
  return with_member(reader, name, {}, [&](std::size_t member) { return reader.describe(member); });
}

}  // namespace

const NodeRef& array_in(const NamedArray& array) { return array.node_; }

void require_distinct_names(std::span<const NamedArray> arrays) {
  std::set<std::string_view> seen;
  for (const NamedArray& array : arrays) {
    if (!seen.insert(array.name).second) fail("{} is given twice", tensor_called(array.name));
  }
}

}  // namespace detail

const detail::ArchiveReader& Archive::reader() const {
  if (!reader_) detail::fail("this archive has been moved from");
  return *reader_;
}

const std::string& Archive::path() const { return reader().path; }

std::vector<std::string> Archive::names() const {
  std::vector<std::string> names;
  names.reserve(reader().members.size());
  for (const auto& [name, member] : reader().members) names.push_back(name);
  return names;
}

bool Archive::contains(std::string_view name) const { return reader().members.contains(name); }

Shape Archive::shape(std::string_view name) const { return detail::describe(reader(), name).shape; }

std::string Archive::type_name(std::string_view name) const {
  return detail::describe(reader(), name).type_name;
}

detail::NodeRef detail::load_member(const Archive& archive, std::string_view name, Type type,
                                    Where where) {
  const ArchiveReader& reader = archive.reader();
  return with_member(reader, name, where,
                     [&](std::size_t member) { return reader.load(member, type); });
}

}  // namespace weft
