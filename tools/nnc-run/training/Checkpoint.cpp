#include "tools/nnc-run/training/Checkpoint.h"

#include "tools/data/Weights.h"
#include <nlohmann/json.hpp>
#include <zlib.h>

namespace nnc::runtime {
namespace {

using nlohmann::json;

constexpr uint32_t kFormat = 1;
constexpr const char *kRunKey = "nnc.checkpoint";
constexpr const char *kChecksumKey = "nnc.checksum";

// Parameters keep their own names, which hold no slash.
const std::string kOwn = "nnc/";
const std::string kOptimizer = kOwn + "optimizer/";
const std::string kState = kOwn + "state/";
const std::string kControl = kOwn + "control/";
const std::string kLoss = kOwn + "loss";
/// Each has a row of (step, value) for every record that has the value.
const std::string kLosses = kOwn + "losses";
const std::string kScores = kOwn + "scores/";
const std::string kBestWeights = kOwn + "best/";
/// One tensor, with the step and the value.
const std::string kBestScore = kOwn + "best_score/";

template <typename Bytes>
uint32_t addToChecksum(uint32_t checksum, const Bytes &bytes) {
  auto *start = reinterpret_cast<const Bytef *>(bytes.data());
  return bytes.empty() ? checksum : crc32_z(checksum, start, bytes.size());
}

std::string checksumOf(const std::string &run, const NamedArrays &arrays) {
  uint32_t checksum = addToChecksum(0, run);
  for (const auto &[name, array] : arrays)
    checksum = addToChecksum(addToChecksum(checksum, name), array.bytes);
  return std::to_string(checksum);
}

void putUnder(const std::string &prefix, const NamedArrays &group, NamedArrays &arrays) {
  for (const auto &[name, array] : group)
    arrays[prefix + name] = array;
}

NamedArrays takeUnder(const std::string &prefix, NamedArrays &arrays) {
  NamedArrays group;
  for (auto item = arrays.lower_bound(prefix);
       item != arrays.end() && item->first.starts_with(prefix); item = arrays.erase(item))
    group[item->first.substr(prefix.size())] = std::move(item->second);
  return group;
}

void putHistory(const History &history, NamedArrays &arrays) {
  std::map<std::string, std::vector<double>> curves;
  auto add = [&](const std::string &name, uint64_t step, double value) {
    curves[name].insert(curves[name].end(), {static_cast<double>(step), value});
  };
  for (const Record &record : history) {
    add(kLosses, record.step, record.loss);
    for (const auto &[name, value] : record.scores)
      add(kScores + name, record.step, value);
  }
  for (const auto &[name, values] : curves) {
    auto bytes = std::as_bytes(std::span(values));
    arrays[name] = {Type::f64, {std::ssize(values) / 2, 2}, {bytes.begin(), bytes.end()}};
  }
}

History takeHistory(NamedArrays &arrays, uint64_t lastStep) {
  std::map<uint64_t, Record> records;
  auto forEachPoint = [&](const Array &curve, auto &&action) {
    if (curve.shape.size() != 2 || curve.shape[1] != 2)
      fail(NNC_INVALID_ARGUMENT, "a curve of its history has the shape ", toString(curve.shape));
    for (size_t i = 0; i < curve.size(); i += 2) {
      double step = curve.get(i);
      if (!(step >= 0 && step <= static_cast<double>(lastStep)))
        fail(NNC_INVALID_ARGUMENT, "its history has a step ", step, ", but it is at ", lastStep);
      action(records[static_cast<uint64_t>(step)], static_cast<float>(curve.get(i + 1)));
    }
  };
  if (auto losses = arrays.extract(kLosses))
    forEachPoint(losses.mapped(), [](Record &record, float value) { record.loss = value; });
  for (const auto &[name, curve] : takeUnder(kScores, arrays))
    forEachPoint(curve, [&](Record &record, float value) { record.scores[name] = value; });

  History history;
  for (auto &[step, record] : records)
    history.emplace_back(std::move(record)).step = step;
  return history;
}

void putBest(const Best &best, NamedArrays &arrays) {
  putUnder(kBestWeights, best.weights, arrays);
  Array &point = arrays[kBestScore + best.scoreName] = Array::zeros(Type::f64, {2});
  point.set(0, static_cast<double>(best.step));
  point.set(1, best.score);
}

std::optional<Best> takeBest(NamedArrays &arrays) {
  NamedArrays points = takeUnder(kBestScore, arrays);
  if (points.empty())
    return std::nullopt;
  const auto &[name, point] = *points.begin();
  if (point.size() != 2 || !(point.get(0) >= 0 && point.get(0) <= INT32_MAX))
    fail(NNC_INVALID_ARGUMENT, "its best score is damaged");
  return Best{.scoreName = name,
              .score = static_cast<float>(point.get(1)),
              .step = static_cast<uint64_t>(point.get(0)),
              .weights = takeUnder(kBestWeights, arrays)};
}

uint32_t readNumber(const json &run, const char *key, uint32_t least, uint32_t most) {
  auto value = run.find(key);
  if (value == run.end() || !value->is_number_unsigned() || *value < least || *value > most)
    fail(NNC_INVALID_ARGUMENT, "its '", key, "' must be a whole number from ", least, " to ", most);
  return value->get<uint32_t>();
}

Checkpoint parse(NamedArrays arrays, const Metadata &metadata) {
  auto text = metadata.find(kRunKey), checksum = metadata.find(kChecksumKey);
  if (text == metadata.end())
    fail(NNC_INVALID_ARGUMENT, "it is not a checkpoint; if it holds weights, give it as --weights");
  json run = json::parse(text->second, nullptr, /*allow_exceptions=*/false);
  if (uint32_t format = readNumber(run, "format", 1, UINT32_MAX); format != kFormat)
    fail(NNC_INVALID_ARGUMENT, "it is a checkpoint of format ", format,
         ", and this nnc-run reads format ", kFormat);
  if (checksum == metadata.end() || checksum->second != checksumOf(text->second, arrays))
    fail(NNC_INVALID_ARGUMENT, "it is damaged: its checksum does not match");

  Checkpoint checkpoint;
  auto &[facts, state, history, best] = checkpoint;
  facts.plan.rows = readNumber(run, "rows", 1, INT32_MAX);
  facts.plan.batch = readNumber(run, "batch", 1, facts.plan.rows);
  facts.plan.seed = readNumber(run, "seed", 0, UINT32_MAX);
  facts.plan.shuffle = readNumber(run, "shuffle", 0, 1);
  facts.plan.steps = readNumber(run, "steps", 0, INT32_MAX);
  facts.dataChecksum = readNumber(run, "data_checksum", 0, UINT32_MAX);
  if (run.contains("validation_seed"))
    facts.validationSeed = readNumber(run, "validation_seed", 0, UINT32_MAX);
  facts.origin = Origin::of(metadata);

  state.step = readNumber(run, "step", 0, facts.plan.steps);
  if (auto loss = arrays.extract(kLoss); loss && loss.mapped().size() == 1)
    state.loss = loss.mapped().get(0);
  state.optimizer = takeUnder(kOptimizer, arrays);
  state.memory = takeUnder(kState, arrays);
  state.words = takeUnder(kControl, arrays);
  history = takeHistory(arrays, state.step);
  best = takeBest(arrays);
  takeUnder(kOwn, arrays); // What later releases add, and this one can do without.
  state.parameters = std::move(arrays);
  return checkpoint;
}

} // namespace

void writeCheckpoint(const std::string &path, const RunFacts &facts, const State &state,
                     const History &history, const std::optional<Best> &best) {
  NamedArrays arrays = state.parameters;
  putUnder(kOptimizer, state.optimizer, arrays);
  putUnder(kState, state.memory, arrays);
  putUnder(kControl, state.words, arrays);
  if (state.loss)
    (arrays[kLoss] = Array::zeros(Type::f32, {})).set(0, *state.loss);
  putHistory(history, arrays);
  if (best)
    putBest(*best, arrays);

  const Plan &plan = facts.plan;
  json run{{"format", kFormat},
           {"step", state.step},
           {"steps", plan.steps},
           {"rows", plan.rows},
           {"batch", plan.batch},
           {"seed", plan.seed},
           {"shuffle", plan.shuffle ? 1 : 0},
           {"data_checksum", facts.dataChecksum}};
  if (facts.validationSeed)
    run["validation_seed"] = *facts.validationSeed;
  Metadata metadata = facts.origin.toMetadata();
  metadata[kRunKey] = run.dump();
  metadata[kChecksumKey] = checksumOf(run.dump(), arrays);
  writeSafetensors(path, arrays, metadata);
}

Checkpoint readCheckpoint(const std::string &path) {
  Metadata metadata;
  NamedArrays arrays = readSafetensors(path, &metadata);
  return within(path, [&] { return parse(std::move(arrays), metadata); });
}

NamedArrays readWeights(const std::string &path, Origin &origin) {
  Metadata metadata;
  NamedArrays arrays = readWeightFile(path, &metadata);
  return within(path, [&] {
    origin = Origin::of(metadata);
    if (!metadata.contains(kRunKey))
      return std::move(arrays);
    return parse(std::move(arrays), metadata).state.weights();
  });
}

} // namespace nnc::runtime
