#include "tools/data/Results.h"

#include "tools/data/Image.h"
#include "tools/data/Npy.h"
#include "tools/data/Text.h"

#include <charconv>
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

std::string asCell(const std::string &text) {
  if (text.find_first_of(",;|\t\r\n\"") == std::string::npos)
    return text;
  std::string cell = "\"";
  for (char c : text)
    cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

/// With the fewest digits that give the same number back.
void appendNumber(std::string &text, const Array &array, size_t index) {
  char digits[32];
  double value = array.get(index);
  auto print = [&](auto number) {
    text.append(digits, std::to_chars(digits, std::end(digits), number).ptr);
  };
  if (!isFloat(array.type))
    print(static_cast<int64_t>(value));
  else if (array.type == Type::f64)
    print(value);
  else
    print(static_cast<float>(value));
}

/// A column for each element of a row: `name`, or `name.0`, `name.1` and so on.
std::string toTable(const NamedArrays &results, char separator) {
  if (results.empty())
    fail(NNC_INVALID_ARGUMENT, "the entry has no results to make a table of");
  const auto &[firstName, firstArray] = *results.begin();
  int64_t rows = countRows(firstArray);
  std::string text;
  for (const auto &[name, array] : results) {
    if (countRows(array) != rows || array.bytes.empty())
      fail(NNC_INVALID_ARGUMENT, "a table's outputs need the same rows, but ", quote(firstName),
           " has the shape ", toString(firstArray.shape), " and ", quote(name), " has ",
           toString(array.shape), "; a .safetensors file holds them all");
    for (size_t i = 0, width = array.size() / rows; i < width; ++i)
      text += asCell(width == 1 ? name : concat(name, ".", i)) + separator;
  }
  text.back() = '\n';
  for (int64_t row = 0; row < rows; ++row) {
    for (const auto &[name, array] : results) {
      for (size_t i = 0, width = array.size() / rows; i < width; ++i) {
        appendNumber(text, array, row * width + i);
        text += separator;
      }
    }
    text.back() = '\n';
  }
  return text;
}

/// Lays a batch of images out in a grid that is about as many wide as high.
void writeGrid(const fs::path &path, const Array &images, Planes planes) {
  auto [channels, cell] = planes;
  int64_t count = images.shape.front();
  auto across = static_cast<int64_t>(std::ceil(std::sqrt(count)));
  int64_t width = across * cell.width, height = (count + across - 1) / across * cell.height;
  Array pixels = Array::zeros(images.type, {width * height, channels});
  size_t next = 0;
  for (int64_t i = 0; i < count; ++i) {
    int64_t corner = i / across * cell.height * width + i % across * cell.width;
    for (int channel = 0; channel < channels; ++channel)
      for (int y = 0; y < cell.height; ++y)
        for (int x = 0; x < cell.width; ++x)
          pixels.set((corner + y * width + x) * channels + channel, images.get(next++));
  }
  writePicture(path, pixels, {static_cast<int>(width), static_cast<int>(height)});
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
  writeGrid(path, result, *planes);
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
