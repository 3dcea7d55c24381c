#include "tools/nnc-run/training/Log.h"

#include "runtime/core/Error.h"

#include <unistd.h>

namespace nnc::runtime {
namespace {

std::string cellOf(const std::string &text) {
  if (text.find_first_of(",\"\r\n") == std::string::npos)
    return text;
  std::string cell = "\"";
  for (char letter : text)
    cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

[[noreturn]] void failToWrite(const std::string &path, int error) {
  fail(NNC_INVALID_ARGUMENT, "cannot write ", path, ": ", std::generic_category().message(error));
}

} // namespace

Log::Log(std::string path, const Plan &plan, std::vector<std::string> scoreNames)
    : path(std::move(path)), stepsInEpoch(plan.stepsInEpoch()), scoreNames(std::move(scoreNames)),
      file(std::fopen(this->path.c_str(), "wb"), std::fclose), unwritten("step,epoch,loss") {
  if (!file)
    failToWrite(this->path, errno);
  std::setvbuf(file.get(), nullptr, _IONBF, 0);
  for (const std::string &name : this->scoreNames)
    unwritten += "," + cellOf(name);
  unwritten += "\n";
  catchUp({});
}

std::string Log::rowOf(const Record &record) const {
  double epoch = static_cast<double>(record.step) / static_cast<double>(stepsInEpoch);
  std::string row = concat(record.step, ",");
  row += record.step % stepsInEpoch == 0 ? std::to_string(record.step / stepsInEpoch)
                                         : exactText(static_cast<float>(epoch));
  row += "," + exactText(record.loss);
  for (const std::string &name : scoreNames) {
    auto score = record.scores.find(name);
    row += "," + (score == record.scores.end() ? "" : exactText(score->second));
  }
  return row + "\n";
}

void Log::catchUp(const History &history) {
  for (; records < history.size(); ++records)
    unwritten += rowOf(history[records]);
  if (std::fwrite(unwritten.data(), 1, unwritten.size(), file.get()) != unwritten.size()) {
    int error = errno;
    if (ftruncate(fileno(file.get()), static_cast<off_t>(bytes)) == 0)
      std::fseek(file.get(), 0, SEEK_END);
    failToWrite(path, error);
  }
  bytes += unwritten.size();
  unwritten.clear();
}

} // namespace nnc::runtime
