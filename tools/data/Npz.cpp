// A .npz file is a zip archive of .npy files.
#include "tools/data/Archive.h"
#include "tools/data/Npy.h"

#include <algorithm>

namespace nnc::runtime {
namespace {

constexpr std::string_view kEnding = ".npy";

class Npz final : public Archive {
public:
  explicit Npz(Zip given) : zip(std::move(given)) {}

  std::vector<std::string> names() const override {
    std::vector<std::string> list;
    for (const auto &[name, entry] : zip.entries)
      if (name.ends_with(kEnding))
        list.push_back(name.substr(0, name.size() - kEnding.size()));
    std::ranges::sort(list);
    return list;
  }

  StoredArray open(const std::string &name) override {
    return openNpy(zip.open(zip.entries.at(name + std::string(kEnding))));
  }

private:
  Zip zip;
};

} // namespace

std::unique_ptr<Archive> openNpz(Zip zip) { return std::make_unique<Npz>(std::move(zip)); }

std::unique_ptr<Archive> openNpz(InputFile file) {
  return openNpz(Zip(std::move(file), "a .npz file"));
}

} // namespace nnc::runtime
