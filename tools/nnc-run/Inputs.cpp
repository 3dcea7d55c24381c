#include "tools/nnc-run/Inputs.h"

#include <algorithm>
#include <zlib.h>

namespace nnc::runtime {

void Inputs::setSizes(const Session &session) const {
  std::vector<nnc_shape> shapes;
  for (const Item &item : items)
    if (item.tensor->axes)
      shapes.push_back({item.tensor->name, item.data.shape().size(), item.data.shape().data()});
  if (!shapes.empty())
    session.setShapes(shapes);
}

void Inputs::writeAll(Session &session) const {
  for (const Item &item : items)
    session.write(*item.tensor, item.data.array().bytes);
}

const Rows *Inputs::find(std::string_view name) const {
  for (const Item &item : items)
    if (item.tensor->name == name)
      return &item.data;
  return nullptr;
}

bool Inputs::serves(const Session &session, const std::string &entry) const {
  Tensors needed = session.inputsOf(entry);
  return std::ranges::any_of(needed, [](auto *tensor) { return hasRows(*tensor); }) &&
         std::ranges::all_of(needed, [&](auto *tensor) { return find(tensor->name); });
}

uint32_t Inputs::checkFor(Purpose purpose, const Session &session) const {
  setSizes(session);
  auto scan = purpose == Purpose::Training ? nnc_model_check_data : nnc_model_check_bounds;
  std::map<std::string, const Item *> byName; // Bundles may list them in any order.
  for (const Item &item : items)
    if (item.tensor->role != NNC_ROLE_GRADIENT)
      byName[item.tensor->name] = &item;
  uint32_t checksum = 0;
  for (const auto &[name, item] : byName)
    item->data.forEachPart([&](size_t first, std::span<const std::byte> bytes) {
      auto checkPart = [&] {
        check(scan(session.model(), name.c_str(), bytes.data(), bytes.size()));
      };
      // The message names the input, but not its split.
      std::string place = first ? concat(item->place, ", counting from row ", first) : item->place;
      first || place.starts_with("data.") ? within(place, checkPart) : checkPart();
      if (purpose == Purpose::Training && hasRows(*item->tensor) && !bytes.empty())
        checksum = crc32_z(checksum, reinterpret_cast<const Bytef *>(bytes.data()), bytes.size());
    });
  return checksum;
}

Inputs Inputs::copyOf(std::span<const uint32_t> chosen) const {
  Inputs copy{.rows = chosen.size(), .conventions = conventions};
  for (const auto &[tensor, data, place] : items)
    copy.items.push_back({tensor, hasRows(*tensor) ? data.copyOf(chosen) : data, place});
  return copy;
}

void Inputs::keep(std::span<const uint32_t> chosen) {
  for (Item &item : items)
    if (hasRows(*item.tensor))
      item.data.keep(chosen);
  rows = chosen.size();
}

std::vector<uint32_t> rowsWhere(const std::vector<bool> &marks, bool wanted) {
  std::vector<uint32_t> rows;
  for (uint32_t row = 0; row < marks.size(); ++row)
    if (marks[row] == wanted)
      rows.push_back(row);
  return rows;
}

} // namespace nnc::runtime
