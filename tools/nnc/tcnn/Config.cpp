#include "tools/nnc/tcnn/Config.h"

#include <charconv>

namespace nnc::cli::tcnn {
namespace {

constexpr size_t kLongestPath = 400, kLongestQuote = 80;

/// In ASCII, so that it cannot leave a comment.
std::string quoted(const std::string &text) {
  return nlohmann::json(text.substr(0, kLongestQuote))
      .dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace);
}

} // namespace

Section::Section(const nlohmann::json &json, std::string path, Remarks &remarks)
    : json(json), path(std::move(path)), remarks(remarks) {
  if (!json.is_object())
    refuse("", "must be an object");
  if (this->path.size() > kLongestPath)
    refuse("", "is nested too deeply");
}

// NOLINTNEXTLINE(bugprone-exception-escape): `quoted` replaces bad UTF-8, so it throws nothing.
Section::~Section() {
  for (const auto &[key, value] : *json.get_ptr<const nlohmann::json::object_t *>())
    if (!isIgnored && !asked.contains(key))
      remarks.push_back(path + quoted(key) + " has no equivalent, and is not imported");
}

const nlohmann::json *Section::find(const std::string &key) {
  asked.insert(key);
  return has(key) ? &json[key] : nullptr;
}

Section Section::section(const std::string &key) {
  static const nlohmann::json kEmpty = nlohmann::json::object();
  const nlohmann::json *found = find(key);
  return {found ? *found : kEmpty, path + key + ".", remarks};
}

void Section::each(const std::string &key, function_ref<void(Section &)> visit) {
  constexpr size_t kLongestList = 256;
  const nlohmann::json *list = find(key);
  if (!list || !list->is_array() || list->empty() || list->size() > kLongestList)
    refuse(key, "must list 1 to " + Twine(kLongestList) + " objects");
  for (size_t position : llvm::seq(list->size())) {
    Section item((*list)[position], llvm::formatv("{0}{1}[{2}].", path, key, position), remarks);
    visit(item);
  }
}

double Section::number(const std::string &key, double otherwise, double least, double most) {
  const nlohmann::json *found = find(key);
  if (found && (!found->is_number() || *found < least || *found > most))
    refuse(key, "must be a number from " + spell(float(least)) + " to " + spell(float(most)));
  return found ? found->get<double>() : otherwise;
}

int64_t Section::whole(const std::string &key, std::optional<int64_t> otherwise, int64_t least,
                       int64_t most) {
  if (!has(key) && !otherwise)
    refuse(key, "is missing");
  double value = number(key, double(otherwise.value_or(0)), double(least), double(most));
  if (value != std::floor(value))
    refuse(key, "must be a whole number");
  return int64_t(value);
}

bool Section::flag(const std::string &key, bool otherwise) {
  const nlohmann::json *found = find(key);
  if (found && !found->is_boolean())
    refuse(key, "must be true or false");
  return found ? found->get<bool>() : otherwise;
}

std::string Section::word(const std::string &key, const std::string &otherwise) {
  const nlohmann::json *found = find(key);
  if (found && !found->is_string())
    refuse(key, "must be a string");
  return StringRef(found ? found->get_ref<const std::string &>() : otherwise).lower();
}

void Section::refuse(const std::string &key, const Twine &cause) const {
  std::string place = StringRef(path + key).rtrim('.').str();
  if (has(key) && json[key].is_string())
    place += " " + quoted(json[key]);
  runtime::fail(NNC_INVALID_ARGUMENT, place.empty() ? "the file" : place, " ", cause.str());
}

void Section::remark(const std::string &key, const Twine &text) const {
  remarks.push_back(path + key + (json[key].is_string() ? " " + quoted(json[key]) : "") + " " +
                    text.str());
}

std::string spell(float number) {
  char digits[32];
  return {digits, std::to_chars(digits, std::end(digits), number).ptr};
}

} // namespace nnc::cli::tcnn
