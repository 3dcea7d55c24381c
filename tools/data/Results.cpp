#include "tools/data/Results.h"

#include "tools/data/Image.h"
#include "tools/data/Npy.h"
#include "tools/data/Sheet.h"
#include "tools/data/Text.h"

#include <cmath>
#include <set>

namespace nnc::runtime {
namespace {

namespace fs = std::filesystem;

/// A safetensors file with such a name would mislead.
bool isForeign(const std::string &ending) {
  return std::set<std::string>{".gz",   ".h5", ".hdr", ".jpeg", ".jpg", ".json", ".npz",
                               ".onnx", ".pt", ".pth", ".txt",  ".xls", ".xlsx"}
      .contains(ending);
}

const Array &onlyResult(const NamedArrays &results, const char *format) {
  std::vector<std::string> names;
  for (const auto &[name, array] : results)
    names.push_back(name);
  if (results.size() != 1)
    fail(NNC_INVALID_ARGUMENT, format, " holds one output, but the entry has ", results.size(),
         ": ", quoteSome(names), "; a .safetensors file holds them all");
  return results.begin()->second;
}

std::string_view bytesOf(const Array &array) {
  return {reinterpret_cast<const char *>(array.bytes.data()), array.bytes.size()};
}

int64_t countRows(const Array &array) { return array.shape.empty() ? 1 : array.shape.front(); }

std::string toTable(const NamedArrays &results, char separator) {
  if (results.empty())
    fail(NNC_INVALID_ARGUMENT, "the entry has no results to make a table of");
  const auto &[firstName, firstArray] = *results.begin();
  int64_t rows = countRows(firstArray);
  Sheet sheet(separator);
  for (const auto &[name, array] : results) {
    if (countRows(array) != rows || array.bytes.empty())
      fail(NNC_INVALID_ARGUMENT, "a table's outputs need the same rows, but ", quote(firstName),
           " has the shape ", toString(firstArray.shape), " and ", quote(name), " has ",
           toString(array.shape), "; a .safetensors file holds them all");
    sheet.addHeadings(name, array.size() / rows);
  }
  sheet.endRow();
  for (int64_t row = 0; row < rows; ++row) {
    for (const auto &[name, array] : results)
      sheet.addNumbers(array, row * (array.size() / rows), array.size() / rows);
    sheet.endRow();
  }
  return std::move(sheet.text);
}

void savePicture(const fs::path &path, const Array &result, std::optional<ImageSize> image) {
  std::optional<Planes> planes;
  if (!result.shape.empty() && !result.bytes.empty())
    planes = Planes::of({result.shape.begin() + 1, result.shape.end()});
  if (image && (!planes || countRows(result) == image->pixels()))
    return writePicture(path, result, *image);
  if (!planes)
    fail(NNC_INVALID_ARGUMENT,
         "a picture takes its size from --picture, from an input that is read from an image, or ",
         "from an output of shape [batch, channels, height, width], but this one has ",
         toString(result.shape));
  Grid grid = toGrid(result, *planes, std::llround(std::ceil(std::sqrt(countRows(result)))));
  writePicture(path, grid.pixels, grid.size);
}

} // namespace

void saveResults(const fs::path &path, const NamedArrays &results, std::optional<ImageSize> image,
                 const Metadata &metadata) {
  std::string ending = extensionOf(path);
  if (isForeign(ending))
    fail(NNC_INVALID_ARGUMENT, "cannot write ", path.string(),
         ": results are saved as .safetensors, .npy, .raw, .csv, .tsv, .png or .exr");
  if (ending == ".npy")
    writeNpy(path, onlyResult(results, "a .npy file"));
  else if (ending == ".raw")
    writeFile(path, bytesOf(onlyResult(results, "a .raw file")));
  else if (ending == ".png" || ending == ".exr")
    savePicture(path, onlyResult(results, "a picture"), image);
  else if (ending == ".csv" || ending == ".tsv")
    writeFile(path, toTable(results, ending == ".csv" ? ',' : '\t'));
  else
    writeSafetensors(path, results, metadata);
}

} // namespace nnc::runtime
