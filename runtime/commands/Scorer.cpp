#include "runtime/commands/Scorer.h"

#include <algorithm>
#include <iostream>

namespace nnc::runtime {
namespace {

/// The device memory that a batch may take.
constexpr uint64_t kBatchBytes = uint64_t{2} << 30;

} // namespace

Scorer::Scorer(Session &session, const Inputs &inputs, std::optional<uint32_t> mostRows)
    : session(session), inputs(inputs), batchWasGiven(mostRows),
      rows(inputs.rows.value_or(mostRows.value_or(1))) {
  const nnc_model_info &info = session.info();
  uint64_t affordable =
      std::max<uint64_t>(kBatchBytes / std::max<uint64_t>(info.bytes_per_row, 1), 1);
  batch = std::min<uint64_t>({rows, mostRows ? *mostRows : affordable, info.batch_limit});
}

Scores Scorer::score() {
  while (true) {
    try {
      return scoreInBatches();
    } catch (const Error &error) {
      if (error.code != NNC_OUT_OF_MEMORY || batch == 1)
        throw;
      batch = (batch + 1) / 2;
      isLoaded = false;
    }
  }
}

void Scorer::explain(const Scores &scores) const {
  if (scores.steps > 1 && !batchWasGiven)
    std::cerr << "the loss and metrics are means over " << scores.steps << " batches\n";
}

/// The mean of each batch's results, weighted by its rows.
Scores Scorer::scoreInBatches() {
  Stopwatch clock;
  Scores scores;
  if (!isLoaded)
    session.resize(batch);
  session.setControl("draws", 0); // The same weights get the same scores.
  for (uint32_t first = 0; first < rows; first += batch, ++scores.steps) {
    uint32_t count = std::min(batch, rows - first);
    if (!isLoaded || batch < rows)
      writeBatch(first, count);
    session.run("eval");
    for (const auto &[name, array] : session.read(scoresOf(session))) {
      Array &mean =
          scores.values.try_emplace(name, Array::zeros(Type::f64, array.shape)).first->second;
      for (size_t i = 0; i < mean.size(); ++i)
        mean.set(i, mean.get(i) + array.get(i) * count / rows);
    }
  }
  isLoaded = true;
  scores.seconds = clock.seconds();
  return scores;
}

void Scorer::writeBatch(uint32_t first, uint32_t count) {
  session.setBatch(count);
  for (const nnc_tensor_info *tensor : session.inputsOf("eval")) {
    const Array &array = *findInput(inputs, tensor->name);
    session.write(*tensor, hasRows(*tensor) ? array.rows(first, count) : std::span(array.bytes));
  }
}

const Array *findInput(const Inputs &inputs, std::string_view name) {
  for (const Inputs::Item &item : inputs.items)
    if (item.tensor->name == name)
      return &item.array;
  return nullptr;
}

Tensors scoresOf(const Session &session) {
  Tensors outputs = session.writtenBy("eval");
  std::erase_if(outputs, [](const nnc_tensor_info *tensor) {
    return tensor->role != NNC_ROLE_OUTPUT || hasRows(*tensor);
  });
  return outputs;
}

std::string splitToScore(const Session &session) {
  return session.sources("test").empty() ? "train" : "test";
}

} // namespace nnc::runtime
