// Runs Inputs/model.yaml on a host's device, and expects the bits of a model that nnc keeps to
// itself.
//   nnc-adopt-API BUNDLE [--count-allocations]
// The bundle's first variant is "fast", and the last "baseline".
#include "hosts/host.h"

#include <array>
#include <cstring>
#include <nnc/runtime.hpp>
#include <span>
#include <string>
#include <unistd.h>
#include <vector>

namespace {

thread_local size_t allocations = 0;
/// Not under a validation layer, whose allocations would count too.
bool countsAllocations = false;

constexpr uint32_t kMaxBatch = 16;
constexpr nnc_model_desc kDesc{.max_batch = kMaxBatch, .seed = 7, .workgroups = 2};
/// Parts of the host's buffer.
constexpr uint64_t kSlot = 2048, kCounts = 0, kCopy = kSlot, kSamples = 2 * kSlot;

struct Samples {
  Samples(uint32_t rows, uint32_t seed) : x(size_t{3} * rows), y(rows) {
    for (float &value : x)
      value = static_cast<float>((seed = seed * 1664525 + 1013904223) >> 24) / 256;
    for (uint8_t &value : y)
      value = (seed = seed * 1664525 + 1013904223) >> 30;
  }

  std::vector<float> x;
  std::vector<uint8_t> y;
};

void expectRefusal(std::string_view words, const auto &action) {
  std::string said = "nothing";
  try {
    action();
  } catch (const nnc::Error &error) {
    CHECK(error.code == NNC_INVALID_ARGUMENT);
    said = error.what();
  }
  if (said.find(words) == said.npos)
    fprintf(stderr, "it said %s\n", said.c_str());
  CHECK(said.find(words) != said.npos);
}

#define REFUSED(call, words) expectRefusal(words, [&] { call; })

using Weights = std::array<float, 12>;

Weights weightsOf(nnc::Model &model) {
  Weights weights;
  model.read(NNC_ROLE_PARAMETER, "hidden.weight", weights);
  return weights;
}

uint32_t wordOf(nnc::Model &model, const char *name) {
  uint32_t word = 0;
  model.read(NNC_ROLE_CONTROL, name, std::span(&word, 1));
  return word;
}

void record(nnc::Pass &pass, void *commands) {
  size_t before = allocations;
  pass.record(commands);
  CHECK(!countsAllocations || allocations == before);
}

/// A model on the host's device, and its twin on a device that nnc opened.
struct Twins {
  nnc::Model hosted, plain;
  uint64_t buffer;
};

/// Each frame has its own samples and pass, and all are recorded while the queue stands still.
void trainsOnTheHostsBuffers(Twins twins) {
  auto &[hosted, plain, buffer] = twins;
  constexpr std::array<uint32_t, 5> kRows{5, 0, kMaxBatch, 1, 0};
  Weights initial = weightsOf(plain);
  writeBuffer(kCounts, kRows.data(), sizeof kRows);
  std::vector<nnc::Pass> passes;
  for (uint64_t frame = 0; frame < kRows.size(); ++frame) {
    Samples all(kMaxBatch, frame);
    uint64_t x = kSamples + 2 * frame * kSlot, y = x + kSlot;
    writeBuffer(x, all.x.data(), std::span(all.x).size_bytes());
    writeBuffer(y, all.y.data(), all.y.size());
    hosted.bind(NNC_ROLE_INPUT, "x", {buffer, x, kSlot});
    hosted.bind(NNC_ROLE_INPUT, "y", {buffer, y, kSlot});
    hosted.bind(NNC_ROLE_CONTROL, "batch", {buffer, kCounts + 4 * frame, 4});
    passes.emplace_back(hosted, "train");
    if (size_t rows = kRows[frame]) {
      plain.setBatch(rows);
      plain.write(NNC_ROLE_INPUT, "x", std::span(all.x).first(3 * rows));
      plain.write(NNC_ROLE_INPUT, "y", std::span(all.y).first(rows));
      plain.run("train");
    }
  }

  nnc_buffer place = hosted.locate(NNC_ROLE_PARAMETER, "hidden.weight");
  CHECK(place.size == sizeof(Weights));
  holdQueue();
  void *commands = beginCommands();
  // If a pass submitted itself, it would overtake this copy.
  recordCopy(place, kCopy);
  for (nnc::Pass &pass : passes)
    record(pass, commands);
  recordCopy(place, kCopy + place.size);
  submitCommands();
  releaseQueue();

  CHECK(weightsOf(hosted) == weightsOf(plain) && wordOf(hosted, "step") == 3);
  std::array<Weights, 2> copies;
  readBuffer(kCopy, copies.data(), sizeof copies);
  CHECK(copies[0] == initial && copies[1] == weightsOf(plain) && copies[1] != initial);

  // A run takes the bindings too, and the batch is the model's own again when its binding ends.
  hosted.run("train");
  CHECK(wordOf(hosted, "step") == 3);
  hosted.unbind(NNC_ROLE_CONTROL, "batch");
  hosted.run("train");
  CHECK(wordOf(hosted, "step") == 4);
}

void infersIntoTheHostsBuffer(Twins twins) {
  auto &[hosted, plain, buffer] = twins;
  constexpr uint32_t kRows = 3;
  Samples samples(kRows, 1);
  std::array<float, kMaxBatch> expected, got;
  expected.fill(-7);
  writeBuffer(kSamples, expected.data(), sizeof expected);
  for (nnc::Model *model : {&hosted, &plain}) {
    model->setBatch(kRows);
    model->write(NNC_ROLE_INPUT, "x", samples.x);
  }
  hosted.bind(NNC_ROLE_OUTPUT, "guess", {buffer, kSamples, sizeof expected});
  nnc::Pass infer(hosted, "infer");
  hosted.unbind(NNC_ROLE_OUTPUT, "guess");

  // Weights written after the pass was made reach their packed copies.
  for (nnc::Model *model : {&hosted, &plain})
    model->write(NNC_ROLE_PARAMETER, "hidden.weight", Samples(4, 2).x);
  record(infer, beginCommands());
  submitCommands();
  plain.run("infer");
  plain.read(NNC_ROLE_OUTPUT, "guess", std::span(expected).first(kRows));
  readBuffer(kSamples, got.data(), sizeof got);
  CHECK(got == expected && got[0] != -7);

  hosted.resize(8);
  REFUSED(infer.record(nullptr), "the pass is outdated");
}

void fitsTheHostsDataset(Twins twins) {
  auto &[hosted, plain, buffer] = twins;
  constexpr uint32_t kRows = 20;
  Samples samples(kRows, 3);
  writeBuffer(kSamples, samples.x.data(), std::span(samples.x).size_bytes());
  for (nnc::Model *model : {&hosted, &plain}) {
    model->setDataset(kRows, true);
    model->write(NNC_ROLE_DATASET, "y", samples.y);
  }
  plain.write(NNC_ROLE_DATASET, "x", samples.x);
  plain.run("fit", 3);
  hosted.bind(NNC_ROLE_DATASET, "x", {buffer, kSamples, kSlot});
  nnc::Pass fit(hosted, "fit");
  void *commands = beginCommands();
  for (int step = 0; step < 3; ++step)
    record(fit, commands);
  submitCommands();
  CHECK(weightsOf(hosted) == weightsOf(plain) && wordOf(hosted, "epoch") == 1);
}

/// The parts shrink and grow, and the fourth is staged while the third cannot even start. By then
/// all is loaded and allocated, for which a driver may wait for every queue.
void streams(Twins twins) {
  auto &[hosted, plain, buffer] = twins;
  REFUSED(hosted.swapDataset(), "call nnc_model_stage_dataset first");
  constexpr std::array<uint32_t, 6> kRows{18, 17, 3, 17, 20, 9};
  for (uint32_t part = 0; part < kRows.size(); ++part) {
    Samples samples(kRows[part], part);
    hosted.stageDataset(kRows[part], part % 2 == 0);
    hosted.writeStaged("x", samples.x);
    REFUSED(hosted.swapDataset(), "the staged dataset 'y' has not been written");
    REFUSED(hosted.writeStaged("y", samples.x), "bytes, not");
    hosted.writeStaged("y", samples.y);
    if (part == 3)
      releaseQueue();
    hosted.swapDataset();
    if (part == 2)
      holdQueue();
    // One step leaves the cursor within the larger parts.
    hosted.run("fit");
  }
  // Not while the queue is held: a driver that frees memory may wait for all queues.
  for (uint32_t part = 0; part < kRows.size(); ++part) {
    Samples samples(kRows[part], part);
    plain.setDataset(kRows[part], part % 2 == 0);
    plain.write(NNC_ROLE_DATASET, "x", samples.x);
    plain.write(NNC_ROLE_DATASET, "y", samples.y);
    plain.run("fit");
  }
  CHECK(weightsOf(hosted) == weightsOf(plain) && wordOf(hosted, "step") == 6);
  CHECK(wordOf(hosted, "epoch") == wordOf(plain, "epoch"));
  hosted.setDataset(1, false);
  CHECK(hosted.describe().dataset_bytes == 0);
}

void refusesMisuse(Twins twins) {
  nnc::Model &model = twins.hosted;
  uint64_t buffer = twins.buffer;
  REFUSED(nnc::Pass(twins.plain, "init"), "needs a device from nnc_device_adopt");
  REFUSED(nnc::Pass(model, "train"), "reads the input 'x'");
  REFUSED(model.bind(NNC_ROLE_INPUT, "z", {buffer, 0, kSlot}), "no input 'z'");
  REFUSED(model.bind(NNC_ROLE_INPUT, "x", {0, 0, kSlot}),
          "cannot bind the input 'x': its handle is 0");
  REFUSED(model.bind(NNC_ROLE_INPUT, "x", {buffer, 4, kSlot}), "its offset, 4, is no multiple of");
  REFUSED(model.bind(NNC_ROLE_INPUT, "x", {buffer, 0, 191}), "it needs 192 bytes, not 191");
  REFUSED(model.bind(NNC_ROLE_CONTROL, "batch", {buffer, 2, 4}), "is no multiple of 4");
  REFUSED(model.bind(NNC_ROLE_CONTROL, "step", {buffer, 0, 4}), "nnc_model_locate");
  REFUSED(model.bind(NNC_ROLE_PARAMETER, "hidden.weight", {buffer, 0, kSlot}), "nnc_model_locate");
  REFUSED(model.bind(NNC_ROLE_DATASET, "x", {buffer, 0, kSlot}), "no data set");

  model.bind(NNC_ROLE_INPUT, "x", {buffer, kSlot, kSlot});
  nnc_buffer place = model.locate(NNC_ROLE_INPUT, "x");
  CHECK(place.handle == buffer && place.offset == kSlot && place.size == 192);
  REFUSED(model.write(NNC_ROLE_INPUT, "x", Samples(kMaxBatch, 0).x),
          "bound to a buffer of the host's");
  model.locate(NNC_ROLE_INPUT, "y");
  nnc::Pass train(model, "train");
  model = std::move(twins.plain);
  REFUSED(train.record(nullptr), "the pass is outdated");
}

/// Makes the host's device with all that the bundle can use, or with nothing.
template <typename Action>
void withDevice(const nnc::Bundle &bundle, bool enable, Action action) {
  nnc_host_desc host{.size = sizeof host};
  findDevice(&host);
  nnc::Needs needs(host, bundle, kDesc);
  CHECK(strcmp(needs.describe().variant, "fast") == 0);
  nnc_needs_info nothing{};
  uint64_t buffer = openDevice(&host, enable ? &needs.describe() : &nothing);
  bool needsFeatures = needs.describe().feature_count != 0;
  action(nnc::Device::adopt(host), buffer, enable || !needsFeatures ? "fast" : "baseline");
  closeDevice();
}

} // namespace

void *operator new(size_t bytes) {
  ++allocations;
  void *memory = malloc(bytes);
  CHECK(memory);
  return memory;
}
void operator delete(void *memory) noexcept { free(memory); }
void operator delete(void *memory, size_t) noexcept { free(memory); }

int main(int argc, char **argv) try {
  CHECK(argc >= 2);
  countsAllocations = argc == 3;
  // A wait for a held queue never ends.
  alarm(1200);
  nnc::Bundle bundle(argv[1]);
  CHECK(allocations != 0);

  withDevice(bundle, false, [&](const nnc::Device &device, uint64_t, std::string_view variant) {
    CHECK(nnc::Model(device, bundle).describe().variant == variant);
  });
  withDevice(bundle, true,
             [&](const nnc::Device &device, uint64_t buffer, std::string_view variant) {
               nnc::Device own = nnc::Device::open(bundle.api());
               for (auto test : {trainsOnTheHostsBuffers, infersIntoTheHostsBuffer,
                                 fitsTheHostsDataset, streams, refusesMisuse}) {
                 Twins twins{{device, bundle, kDesc}, {own, bundle, kDesc}, buffer};
                 CHECK(twins.hosted.describe().variant == variant);
                 test(std::move(twins));
               }
             });
  return 0;
} catch (const std::exception &error) {
  fprintf(stderr, "%s\n", error.what());
  return 1;
}
