// `nnc-run DIR profile`.
#include "runtime/core/Profiling.h"
#include "tools/nnc-run/Weights.h"
#include "tools/nnc-run/Workload.h"

#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>
#include <set>

namespace nnc::runtime {
namespace {

using nlohmann::json;

struct Statistic {
  const char *key;
  const char *heading;
  std::optional<uint64_t> KernelStatistics::*field;
};

constexpr Statistic kStatistics[] = {
    {"registers", "registers", &KernelStatistics::registers},
    {"spills", "spills", &KernelStatistics::spills},
    {"scratch_bytes", "scratch", &KernelStatistics::scratchBytes},
    {"subgroup_size", "subgroup", &KernelStatistics::subgroupSize},
    {"matrix_instructions", "matrix", &KernelStatistics::matrixInstructions}};

struct Row : profiling::DispatchInfo {
  double microseconds = 0;
  /// Of the sum of all rows' times.
  double share = 0;
};

std::vector<Row> timeDispatches(Session &session, const Workload &workload) {
  std::vector<Row> rows;
  double total = 0;
  for (auto &info : profiling::dispatches(session.model(), workload.entry, workload.batch)) {
    // A launch that adds to memory has left sums of many steps, which could steer this one.
    for (size_t earlier = 0; earlier < rows.size(); ++earlier)
      profiling::runDispatch(session.model(), workload.entry, earlier, 1);
    auto start = [&](uint64_t times) {
      profiling::runDispatch(session.model(), workload.entry, rows.size(), times);
    };
    rows.push_back({std::move(info), measure(session, kBrief, 1, start)});
    total += rows.back().microseconds;
  }
  for (Row &row : rows)
    row.share = row.microseconds / total;
  return rows;
}

std::string textOf(const ModelSource &source, uint32_t line) {
  auto found = source.lines.find(line);
  return found == source.lines.end() ? "" : found->second;
}

/// Without the characters that would steer a terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  return text;
}

/// Such as "3-5,9".
std::string asRanges(const std::vector<uint32_t> &lines) {
  std::vector<std::string> ranges;
  for (size_t first = 0, last = 0; first < lines.size(); first = ++last) {
    while (last + 1 < lines.size() && lines[last + 1] == lines[last] + 1)
      ++last;
    ranges.push_back(first == last ? concat(lines[first]) : concat(lines[first], "-", lines[last]));
  }
  return ranges.empty() ? "-" : join(ranges, ",");
}

/// The columns that some row has a value for.
class StatisticColumns {
public:
  template <typename Rows>
  explicit StatisticColumns(const Rows &rows) {
    for (const Statistic &statistic : kStatistics)
      if (std::ranges::any_of(
              rows, [&](const auto &row) { return (row.statistics.*statistic.field).has_value(); }))
        shown.push_back(statistic);
  }

  void printHeadings() const {
    for (const Statistic &statistic : shown)
      std::cout << std::setw(kWidth) << statistic.heading;
  }

  void print(const KernelStatistics &row) const {
    for (const Statistic &statistic : shown)
      std::cout << std::setw(kWidth)
                << (row.*statistic.field ? concat(*(row.*statistic.field)) : "-");
  }

private:
  static constexpr int kWidth = 10;

  std::vector<Statistic> shown;
};

void addStatistics(json &object, const KernelStatistics &statistics) {
  for (const Statistic &statistic : kStatistics) {
    const std::optional<uint64_t> &value = statistics.*statistic.field;
    object[statistic.key] = value ? json(*value) : json();
  }
}

void printTable(const std::vector<Row> &rows, const ModelSource &source) {
  bool isEstimated =
      std::ranges::any_of(rows, [](const Row &row) { return row.estimatedMicroseconds > 0; });
  std::set<uint32_t> lines;
  size_t linesWidth = sizeof("lines");
  for (const Row &row : rows) {
    lines.insert(row.lines.begin(), row.lines.end());
    linesWidth = std::max(linesWidth, asRanges(row.lines).size() + 1);
  }
  auto endRow = [&](const std::string &grid, const std::string &shared, const std::string &ranges,
                    const std::string &kernel) {
    std::cout << std::setw(13) << grid << std::setw(8) << shared << "  " << std::left
              << std::setw(static_cast<int>(linesWidth)) << ranges << std::right << " "
              << printable(kernel) << "\n";
  };
  auto cell = [](int width, int decimals, double value) {
    std::cout << " " << std::fixed << std::setw(width) << std::setprecision(decimals) << value;
  };

  std::cout << "\n        us" << (isEstimated ? "  estimate" : "")
            << " share %        MB    GB/s      MFLOP TFLOP/s";
  StatisticColumns statistics(rows);
  statistics.printHeadings();
  endRow("grid", "shared", "lines", "kernel");
  for (const Row &row : rows) {
    cell(9, 2, row.microseconds);
    if (isEstimated)
      cell(9, 2, row.estimatedMicroseconds);
    cell(7, 1, row.share * 100);
    cell(9, 3, row.bytes / 1e6);
    cell(7, 1, row.bytes / row.microseconds / 1e3);
    cell(10, 2, row.flops / 1e6);
    cell(7, 2, row.flops / row.microseconds / 1e6);
    statistics.print(row.statistics);
    endRow(concat(row.workgroups, " x ", row.threads), concat(row.sharedBytes), asRanges(row.lines),
           row.kernel);
  }

  if (!lines.empty())
    std::cout << "\n" << printable(source.file) << "\n";
  for (uint32_t line : lines)
    std::cout << std::setw(5) << line << "  " << printable(textOf(source, line)) << "\n";
}

json toJson(const Row &row, const ModelSource &source) {
  json lines = json::array();
  for (uint32_t line : row.lines)
    lines.push_back({{"number", line}, {"text", textOf(source, line)}});
  json object{{"kernel", row.kernel},   {"workgroups", row.workgroups},
              {"threads", row.threads}, {"shared_bytes", row.sharedBytes},
              {"us", row.microseconds}, {"share", row.share},
              {"bytes", row.bytes},     {"flops", row.flops},
              {"lines", lines}};
  if (row.estimatedMicroseconds > 0)
    object["estimate_us"] = row.estimatedMicroseconds;
  addStatistics(object, row.statistics);
  return object;
}

void printKernels(const nnc_device_info &device, const profiling::Compilation &compiled) {
  std::cout << device.name << " (" << device.api << ", variant " << compiled.variant << ", "
            << compiled.precision << ")\n"
            << compiled.entry << ", with the schedule " << compiled.schedule << "\n\n"
            << "launches threads  shared";
  StatisticColumns statistics(compiled.kernels);
  statistics.printHeadings();
  std::cout << "  kernel\n";
  for (const profiling::CompiledKernel &kernel : compiled.kernels) {
    for (uint32_t value : {kernel.launches, kernel.threads, kernel.sharedBytes})
      std::cout << std::setw(8) << value;
    statistics.print(kernel.statistics);
    std::cout << "  " << printable(kernel.kernel) << "\n";
  }
}

json toJson(const nnc_device_info &device, const profiling::Compilation &compiled) {
  json kernels = json::array();
  for (const profiling::CompiledKernel &kernel : compiled.kernels) {
    kernels.push_back({{"kernel", kernel.kernel},
                       {"launches", kernel.launches},
                       {"threads", kernel.threads},
                       {"shared_bytes", kernel.sharedBytes},
                       {"has_matmul", kernel.hasMatmul}});
    addStatistics(kernels.back(), kernel.statistics);
  }
  return {{"device", device.name},
          {"api", device.api},
          {"units", device.units},
          {"variant", compiled.variant},
          {"precision", compiled.precision},
          {"entry", compiled.entry},
          {"schedule", compiled.schedule},
          {"shortfall", compiled.shortfall},
          {"kernels", kernels}};
}

void profileWithoutRunning(const Options &options) {
  std::shared_ptr<nnc_bundle> bundle = openBundle(options);
  std::shared_ptr<nnc_device> device = openDeviceFor(*bundle, options);
  LoadingNotice loading;
  nnc_model_desc desc{.size = sizeof(desc),
                      .variant = options.variant.c_str(),
                      .schedule = options.schedule.c_str(),
                      .on_kernel_loaded = LoadingNotice::onKernelLoaded,
                      .user = &loading};
  profiling::Compilation compiled = profiling::compile(
      device.get(), bundle.get(), desc, options.entry == "train" ? "fit" : options.entry);
  noteShortfall(compiled.shortfall);
  if (options.json)
    printJson(toJson(*nnc_device_describe(device.get()), compiled));
  else
    printKernels(*nnc_device_describe(device.get()), compiled);
}

} // namespace

void profile(const Options &given) {
  Options options = given;
  options.inspect = true;
  if (options.noRun)
    return profileWithoutRunning(options);
  Session session(options);
  loadWeightsToTime(session, options);
  Workload workload(session, options, entryToTime(session, options));
  workload.load(session);
  session.load(workload.entry);
  Timings timings = workload.time(session, kThorough);
  std::vector<Row> rows = timeDispatches(session, workload);
  const ModelSource &source = profiling::source(session.model());
  if (!options.json) {
    printTimings(session, timings, false);
    return printTable(rows, source);
  }

  json object = timingFields(session, timings);
  object["file"] = source.file;
  object["dispatches"] = json::array();
  for (const Row &row : rows)
    object["dispatches"].push_back(toJson(row, source));
  printJson(object);
}

} // namespace nnc::runtime
