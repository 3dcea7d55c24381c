#include "tools/nnc-run/Predictions.h"

#include "tools/data/Sheet.h"
#include "tools/nnc-run/Classes.h"

#include <cmath>

namespace nnc::runtime {

std::string tabulatePredictions(const Session &session, const Inputs &inputs, NamedArrays results,
                                char separator) {
  std::optional<Answers> answers = Answers::among(results, session, inputs.conventions);
  if (answers)
    results.erase(session.settings.classifier->output);
  auto widthOf = [&](const Array &array) { return array.size() / *inputs.rows; };

  Inputs::Keys keys = inputs.readKeys();
  Sheet sheet(separator);
  auto addKeys = [&](size_t line) {
    if (keys[line].empty())
      sheet.addText(line == 0 ? "row" : std::to_string(line - 1));
    for (const std::string &cell : keys[line])
      sheet.addText(cell);
  };
  addKeys(0);
  size_t cells = answers ? 1 + answers->names.size() : 0;
  if (answers) {
    sheet.addText("predicted_" + session.settings.classifier->labels);
    for (const std::string &name : answers->names)
      sheet.addText("p_" + name);
  }
  for (const auto &[name, array] : results) {
    sheet.addHeadings(name, widthOf(array));
    cells += widthOf(array);
  }
  sheet.endRow();

  if (keys.size() - 1 != std::max<size_t>(inputs.isDropped.size(), *inputs.rows))
    fail(NNC_INVALID_ARGUMENT, "the table changed while it was read");
  for (size_t line = 1, row = 0; line < keys.size(); sheet.endRow(), ++line) {
    addKeys(line);
    if (!inputs.isDropped.empty() && inputs.isDropped[line - 1]) {
      sheet.text.append(cells, separator);
      continue;
    }
    if (answers) {
      size_t classes = answers->names.size();
      bool isKnown = !std::isnan(answers->probabilities.get(row * classes));
      sheet.addText(isKnown ? answers->names[answers->likeliest(row)] : "");
      sheet.addNumbers(answers->probabilities, row * classes, classes);
    }
    for (const auto &[name, array] : results)
      sheet.addNumbers(array, row * widthOf(array), widthOf(array));
    ++row;
  }
  return std::move(sheet.text);
}

} // namespace nnc::runtime
