#include "tools/data/Sound.h"

#include "tools/data/Warning.h"
#include "tools/data/Wav.h"

#include <algorithm>

namespace nnc::runtime {
namespace {

namespace fs = std::filesystem;

Wav openWav(const fs::path &path, std::optional<uint32_t> rate) {
  InputFile file(path);
  Wav wav = within(path.string(), [&] { return Wav(file); });
  if (rate && wav.rate != *rate)
    fail(NNC_INVALID_ARGUMENT, path.string(), " has ", wav.rate,
         " samples a second, but the input's other sounds have ", *rate, "; resample it");
  return wav;
}

struct Clip {
  /// Along a run-time size it has `frames`.
  Clip(const nnc_tensor_info &input, uint64_t frames) : shape(shapeWithRows(input, 1)) {
    if (!hasRows(input) || input.rank > 3 || !isFloat(toType(input.type)))
      fail(NNC_INVALID_ARGUMENT, "sound needs floats of the shape [batch, samples] or [batch, ",
           "channels, samples], but the input has ", typeName(toType(input.type)), " ",
           describeShape(input));
    if (isOpen(input, input.rank - 1))
      shape.back() = std::max<int64_t>(static_cast<int64_t>(frames), 1);
  }

  int64_t channels() const { return shape.size() == 3 ? shape[1] : 1; }
  int64_t length() const { return shape.back(); }

  /// Fills `rows` rows of `part`, from its row `to` on.
  void copy(const Wav &wav, uint64_t firstFrame, Array &part, int64_t to, int64_t rows) const {
    Array samples = wav.read(firstFrame, rows * length(), channels());
    for (int64_t frame = 0, next = 0; frame < samples.shape.front(); ++frame)
      for (int64_t channel = 0, row = to + frame / length(); channel < channels(); ++channel)
        part.set((row * channels() + channel) * length() + frame % length(), samples.get(next++));
  }

  Shape shape;
};

} // namespace

Rows readSound(const Source &source, const nnc_tensor_info &input) {
  Wav wav = openWav(source.file, source.sampleRate);
  uint64_t frames = wav.frames - std::min(source.offset, wav.frames);
  Clip clip(input, frames);
  if (frames < uint64_t(clip.length()))
    fail(NNC_INVALID_ARGUMENT, source.file.string(), " has ", frames, " samples from offset ",
         source.offset, " on, but a row has ", clip.length());
  auto reader = [wav, clip, path = source.file, offset = source.offset](size_t first, Array &part) {
    within(path.string(),
           [&] { clip.copy(wav, offset + first * clip.length(), part, 0, part.shape.front()); });
  };
  return {toType(input.type), withRows(clip.shape, frames / clip.length()), reader,
          source.mostBytes};
}

Rows readSounds(std::vector<fs::path> files, const Source &source, const nnc_tensor_info &input) {
  uint32_t rate = source.sampleRate ? *source.sampleRate : readSampleRate(files.front());
  std::vector<uint64_t> lengths;
  lengths.reserve(files.size());
  for (const fs::path &file : files)
    lengths.push_back(openWav(file, rate).frames);
  auto longest = std::ranges::max_element(lengths);
  Clip clip(input, *longest);
  if (*longest > uint64_t(clip.length()))
    warnAboutData(concat("sounds are cut to the input's ", clip.length(), " samples, such as ",
                         files[longest - lengths.begin()].string(), ", which has ", *longest));
  Shape shape = withRows(clip.shape, files.size());
  auto reader = [clip, rate, all = std::make_shared<std::vector<fs::path>>(std::move(files))](
                    size_t first, Array &part) {
    for (int64_t row = 0; row < part.shape.front(); ++row) {
      const fs::path &path = (*all)[first + row];
      Wav wav = openWav(path, rate);
      within(path.string(), [&] { clip.copy(wav, 0, part, row, 1); });
    }
  };
  return {toType(input.type), shape, reader, source.mostBytes};
}

uint32_t readSampleRate(const fs::path &file) { return openWav(file, std::nullopt).rate; }

} // namespace nnc::runtime
