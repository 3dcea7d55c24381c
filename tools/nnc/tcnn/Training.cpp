// tiny-cuda-nn's losses and optimizers.
#include "tools/nnc/tcnn/Config.h"

namespace nnc::cli::tcnn {
namespace {

using llvm::formatv;

// No gradient passes through a denominator.
std::string lossOf(Section &loss, int64_t outputs) {
  static const std::map<std::string, std::string> kAll = {
      {"l2", "mse(output, y)"},
      {"l1", "l1(output, y)"},
      {"relativel2", "relative_l2(output, y)"},
      {"relativel1", "mean(abs(output - y) / (abs(detach(output)) + 0.01))"},
      {"mape", "mean(abs(output - y) / (abs(y) + 0.01))"},
      {"smape", "mean(abs(output - y) / ((abs(y) + abs(detach(output))) / 2 + 0.01))"},
      {"crossentropy", "-mean(y * log(output))"},
      {"variance", "mean(y * y / output - y * y)"}};
  std::string type = loss.word("otype", "relativel2");
  if (type == "relativel2luminance") {
    if (outputs < 3)
      loss.refuse("otype", "needs 3 outputs");
    return formatv(
        "mean((output - y) ** 2 / (detach({0} @ [[0.299], [0.587], [0.114]]) ** 2 + 0.01))",
        outputs < 6 ? "output[:, :3]" : "(output[:, :3] + output[:, 3:6])");
  }
  if (!kAll.contains(type))
    loss.refuse("otype", "has no equivalent");
  return kAll.at(type);
}

class Optimizer {
public:
  explicit Optimizer(const Translation &model) : model(model) {}

  void translate(Section &optimizer) {
    std::string type = optimizer.word("otype", "adam");
    if (type == "exponentialdecay") {
      int64_t start = optimizer.whole("decay_start", 10000, 0, INT32_MAX);
      schedule += formatv(" * {0} ** maximum((minimum(step, {1}) - {2}) // {3} + 1, 0)",
                          spell(float(optimizer.number("decay_base", 0.1))),
                          optimizer.whole("decay_end", 10000000, 0, INT32_MAX), start,
                          optimizer.whole("decay_interval", 10000, 1, INT32_MAX));
    } else if (type == "ema") {
      average = optimizer.number("decay", 0.99, 0, 1);
      optimizer.flag("full_precision", true);
    } else if (type == "average") {
      average = 1 - 2 / double(optimizer.whole("n_samples", 128, 1, INT32_MAX) + 1);
      optimizer.remark("otype", "has no equivalent; an 'ema' of the same mean age takes its place");
    } else if (type == "batched") {
      batches = std::min<int64_t>(
          batches * optimizer.whole("batch_size_multiplier", 16, 1, INT32_MAX), INT32_MAX);
    } else if (type == "lookahead") {
      optimizer.remark("otype", "has no equivalent; the nested optimizer runs alone");
    } else {
      return translateInnermost(optimizer, type);
    }
    Section nested = optimizer.section("nested");
    translate(nested);
  }

  std::vector<std::string> lines;

private:
  void translateInnermost(Section &optimizer, const std::string &type) {
    if (type != "adam" && type != "sgd")
      optimizer.remark("otype", "has no equivalent; Adam takes its place");
    auto setting = [&](const char *key, double otherwise) {
      return spell(float(optimizer.number(key, otherwise)));
    };
    std::string settings =
        formatv("lr: '{0}{1}', weight_decay: {2}", setting("learning_rate", 1e-3), schedule,
                setting("l2_reg", 1e-8));
    if (type != "sgd")
      settings += formatv(", betas: [{0}, {1}], eps: {2}{3}", setting("beta1", 0.9),
                          setting("beta2", 0.999), setting("epsilon", 1e-8),
                          model.tables.empty() ? "" : ", sparse: true");
    lines.push_back(formatv("optimizer: {{{0}: {{{1}}}", type == "sgd" ? "sgd" : "adam", settings));
    for (const char *key : {"relative_decay", "absolute_decay"})
      if (optimizer.number(key, 0) != 0)
        optimizer.remark(key, "has no equivalent, and is not imported");
    if (optimizer.flag("adabound", false))
      optimizer.remark("adabound", "has no equivalent, and is not imported");

    // Its Adam decays only matrices, and leaves alone the rows of a table that get no gradient.
    std::string tableRate = setting("non_matrix_learning_rate_factor", 1);
    if (type != "sgd" && !model.tables.empty())
      lines.emplace_back("decay_scale: {'grid*': 0}");
    if (tableRate != "1" && !model.tables.empty())
      lines.push_back("lr_scale: {'grid*': " + tableRate + "}");
    if (average)
      lines.push_back("ema: " + spell(float(*average)));
    if (batches > 1)
      lines.push_back(formatv("accumulate: {0}", batches));
  }

  const Translation &model;
  std::string schedule;
  std::optional<double> average;
  int64_t batches = 1;
};

} // namespace

std::vector<std::string> translateTraining(Section &config, int64_t outputs,
                                           const Translation &model) {
  Section loss = config.section("loss"), settings = config.section("optimizer");
  Optimizer optimizer(model);
  optimizer.lines.push_back("loss: " + lossOf(loss, outputs));
  optimizer.translate(settings);
  return optimizer.lines;
}

} // namespace nnc::cli::tcnn
