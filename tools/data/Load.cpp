#include "tools/data/Load.h"

#include "tools/data/Folder.h"
#include "tools/data/Idx.h"
#include "tools/data/Image.h"
#include "tools/data/Images.h"
#include "tools/data/Limits.h"
#include "tools/data/Npy.h"
#include "tools/data/Sound.h"
#include "tools/data/Text.h"

#include <algorithm>
#include <utility>

namespace nnc::runtime {
namespace {

bool isArchive(const Source &source) {
  std::string ending = extensionOf(source.file);
  return source.archive || !source.key.empty() || ending == ".npz" || ending == ".safetensors";
}

bool hasTableKeys(const Source &source) {
  const CsvOptions &csv = source.csv;
  return !csv.columns.empty() || csv.header || csv.separator || csv.decimal ||
         csv.missing != CsvOptions::Missing::Refuse || csv.unknown || csv.dropsUnknown ||
         !source.classes.empty();
}

/// Without that of gzip.
std::string endingOf(const Source &source) {
  std::string ending = extensionOf(source.file);
  return ending == ".gz" ? extensionOf(source.file.stem()) : ending;
}

bool isCsv(const Source &source) {
  return endingOf(source) == ".csv" || endingOf(source) == ".tsv";
}

std::string readUnpacked(const InputFile &file) {
  constexpr size_t kPiece = 1 << 20;
  if (file.read(0, 2) != "\x1F\x8B")
    return file.readAll();
  std::unique_ptr<Stream> stream = streamUnpacked(file);
  std::string bytes;
  for (std::string piece; !(piece = stream->readText(kPiece)).empty(); bytes += piece) {
    checkUnpackedSize(file.size(), bytes.size() + piece.size());
    if (bytes.size() + piece.size() > kMaxWholeFileBytes)
      fail(NNC_INVALID_ARGUMENT, "it unpacks to more than ", kMaxWholeFileBytes >> 30, " GiB");
  }
  return bytes;
}

CsvOptions tableOptions(const Source &source, const nnc_tensor_info &input) {
  CsvOptions options = source.csv;
  // In a CSV file of one column, "5 kg" is one cell.
  options.mayBeAligned =
      !isCsv(source) || (options.columns.empty() && countElements(shapeWithRows(input, 1)) > 1);
  return options;
}

Loaded readTable(const InputFile &file, const Source &source, const nnc_tensor_info &input,
                 Numbering &numbering) {
  Loaded loaded{.table =
                    readCsv(readUnpacked(file), tableOptions(source, input), input, numbering)};
  loaded.rows = std::exchange(loaded.table.array, {});
  return loaded;
}

Rows readKey(const Source &source, const nnc_tensor_info &input) {
  if (hasTableKeys(source))
    fail(NNC_INVALID_ARGUMENT, source.file.string(), " is not a table, so it takes only 'key'");
  std::shared_ptr<Archive> archive = source.archive ? source.archive : openArchive(source.file);
  std::string key = source.key.empty() ? input.name : source.key;
  if (std::vector<std::string> names = archive->names(); !std::ranges::count(names, key))
    fail(NNC_INVALID_ARGUMENT, source.file.string(), " has no tensor ", quote(key), "; it has ",
         quoteSome(names));
  std::string place = concat(source.file.string(), ": tensor ", quote(key));
  return within(place, [&] { return archive->open(key).readRows(input, source.mostBytes, place); });
}

/// Bytes after the last whole row are left out.
StoredArray openBytes(const InputFile &file, uint64_t offset, const nnc_tensor_info &input) {
  uint64_t row = countElements(shapeWithRows(input, 1));
  uint64_t bytes = file.size() - std::min(offset, file.size());
  if (row == 0 || bytes < row || (!hasRows(input) && bytes != row))
    fail(NNC_INVALID_ARGUMENT, "it has ", bytes, " bytes from offset ", offset, " on, but ",
         hasRows(input) ? "a row" : "the input", " has ", row);
  return {streamPart(file, offset, bytes / row * row),
          {.shape = shapeWithRows(input, static_cast<int64_t>(bytes / row))}};
}

Loaded readPixelRows(const InputFile &file, bool asCoordinates, const nnc_tensor_info &input) {
  Picture picture = decodePicture(file.readAll());
  Type type = toType(input.type);
  int64_t channels = input.rank == 0 ? 1 : input.shape[input.rank - 1];
  if (hasRows(input))
    channels = static_cast<int64_t>(countElements(shapeWithRows(input, 1)));
  checkUnpackedSize(file.size(), countElements({picture.size().pixels(), channels}) * sizeOf(type));
  Array rows = asCoordinates ? pixelCentres(picture.size()) : toPixels(picture, channels, type);
  return {.rows = conform(std::move(rows), input), .image = picture.size()};
}

Loaded readContents(const InputFile &file, const Source &source, const nnc_tensor_info &input,
                    Numbering &numbering) {
  if (source.isPixelRows())
    return readPixelRows(file, source.as == "coordinates", input);
  // An IDX file may have any name, and starts with two zeros.
  if (mayBeTable(source) &&
      (isCsv(source) || streamUnpacked(file)->readText(2) != std::string(2, '\0')))
    return readTable(file, source, input, numbering);
  StoredArray array = source.isBytes()
                          ? openBytes(file, source.offset, input)
                          : (endingOf(source) == ".npy" ? openNpy : openIdx)(streamUnpacked(file));
  return {array.readRows(input, source.mostBytes, source.file.string())};
}

/// What `as` would be for a picture or a sound that is given by its path alone.
std::string impliedUse(const Source &source, const nnc_tensor_info &input) {
  if (!source.as.empty() || isArchive(source) || mayBeTable(source))
    return source.as;
  std::optional<Medium> medium = mediumOf(source.file);
  if (medium == Medium::Picture && input.rank <= 2)
    fail(NNC_INVALID_ARGUMENT, "say how to read the image: {file: ", source.file.string(),
         ", as: pixels}, or 'as: coordinates', or 'as: image'");
  return !medium ? "" : medium == Medium::Picture ? "image" : "sound";
}

} // namespace

Loaded load(const Source &source, const nnc_tensor_info &input, Numbering &numbering) {
  if (source.values)
    return {conform(*source.values, input)};
  std::string use = impliedUse(source, input);
  if (use == "labels")
    return {Folder(source.file, std::nullopt).readLabels(input, numbering)};
  if (use == "sound")
    return {.rows = readSound(source, input), .sampleRate = readSampleRate(source.file)};
  if (use == "image" || source.isFolder()) {
    Medium medium = use == "sounds" ? Medium::Sound : Medium::Picture;
    std::error_code ignored;
    bool isOne = use == "image" || (source.takesAll && is_regular_file(source.file, ignored));
    Folder::Paths files =
        isOne ? Folder::Paths{source.file} : Folder(source.file, medium, source.takesAll).files;
    if (medium == Medium::Picture)
      return {.rows = readImages(files, source, input), .files = files};
    return {.rows = readSounds(files, source, input),
            .files = files,
            .sampleRate = readSampleRate(files.front())};
  }
  if (use.empty() && isArchive(source))
    return {readKey(source, input)};
  InputFile file(source.file);
  return within(source.file.string(), [&] { return readContents(file, source, input, numbering); });
}

bool mayBeTable(const Source &source) {
  std::string ending = endingOf(source);
  return source.as.empty() && !isArchive(source) &&
         (isCsv(source) || ending == ".txt" || ending == ".data" || ending == ".dat" ||
          hasTableKeys(source));
}

std::vector<std::vector<std::string>> loadOtherColumns(const Source &source,
                                                       const nnc_tensor_info &input,
                                                       const ClassNames &classes,
                                                       const std::set<size_t> &positions) {
  InputFile file(source.file);
  return within(source.file.string(), [&] {
    return readOtherColumns(readUnpacked(file), tableOptions(source, input), input.name, classes,
                            positions);
  });
}

bool mayHaveClasses(const Source &source) { return mayBeTable(source) || source.as == "labels"; }

std::unique_ptr<Archive> openArchive(const std::filesystem::path &path) {
  InputFile file(path);
  return within(path.string(), [&] {
    return extensionOf(path) == ".npz" ? openNpz(std::move(file))
                                       : openSafetensors(std::move(file));
  });
}

} // namespace nnc::runtime
