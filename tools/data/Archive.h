// A file of named arrays, each of which is read only when it is asked for.
#pragma once

#include "tools/data/Elements.h"
#include "tools/data/Zip.h"

namespace nnc::runtime {

class Archive {
public:
  virtual ~Archive() = default;

  /// In sorted order.
  virtual std::vector<std::string> names() const = 0;
  /// `name` must be one of the names.
  virtual StoredArray open(const std::string &name) = 0;
};

std::unique_ptr<Archive> openNpz(Zip zip);
std::unique_ptr<Archive> openNpz(InputFile file);
std::unique_ptr<Archive> openSafetensors(InputFile file);

} // namespace nnc::runtime
