#include "tools/nnc-run/Outcome.h"

#include <algorithm>
#include <cmath>

namespace nnc::runtime {
namespace {

/// A gradient that should be zero is all rounding, so none is measured against less than this share
/// of the largest of its kind.
constexpr double kNoiseFloor = 1e-2;
/// Adam moves a weight by the sign of its gradient, however small that is. So where the optimizer's
/// state shows the gradients, the weights need only agree this roughly, all taken together.
constexpr double kRoughTolerance = 0.25;
/// In a tensor with rows, one element may be off by this many tolerances.
constexpr double kElementFactor = 10;

/// Schedules differ in the order of f32 sums, and so now and then in how an operand is rounded.
double toleranceOf(const std::string &precision) {
  return precision == "f32" ? 1e-3 : precision == "bf16" ? 5e-2 : 1e-2;
}

/// Sums of squares over the finite elements of one array, and of their differences from another's.
struct Squares {
  double want = 0, error = 0, count = 0;

  void add(const Array &wanted, const Array &got) {
    for (size_t i = 0, size = wanted.size(); i < size; ++i) {
      double a = wanted.get(i), b = got.get(i);
      want += std::isfinite(a) ? a * a : 0;
      error += a == b ? 0 : (a - b) * (a - b);
    }
    count += static_cast<double>(wanted.size());
  }
  double rms(double sum) const { return count == 0 ? 0 : std::sqrt(sum / count); }
};

double rmsOf(const Array &array) {
  Squares squares;
  squares.add(array, array);
  return squares.rms(squares.want);
}

Array difference(const Array &after, const Array &before) {
  Array change = Array::zeros(Type::f64, after.shape);
  for (size_t i = 0; i < after.size(); ++i)
    change.set(i, after.get(i) - before.get(i));
  return change;
}

/// Such as ".grad" or ".exp_avg".
std::string kindOf(const std::string &name) {
  return name.substr(std::min(name.rfind('.'), name.size()));
}

std::string tooFar(const std::string &what, double error, double tolerance) {
  return std::isfinite(error) ? concat(what, " is off by ", error, ", more than ", tolerance)
                              : what + " is not finite, or should be zero";
}

} // namespace

Outcome::Outcome(Session &session, const std::string &entry, uint32_t rows) {
  Tensors parameters = session.tensors(NNC_ROLE_PARAMETER);
  NamedArrays start = session.read(parameters);
  session.setBatch(rows);
  session.run(entry);
  skipped = session.control("skipped");

  for (const nnc_tensor_info *tensor : session.writtenBy(entry)) {
    if (tensor->role == NNC_ROLE_CACHE)
      continue;
    Result result{tensor->role, tensor->name, hasRows(*tensor), session.read(*tensor)};
    if (tensor->role == NNC_ROLE_PARAMETER)
      result.values = difference(result.values, start.at(tensor->name));
    (tensor->role == NNC_ROLE_PARAMETER ? changes : results).push_back(std::move(result));
  }
  if (!changes.empty() && session.hasEntry("prepare")) {
    Tensors caches = session.tensors(NNC_ROLE_CACHE);
    NamedArrays written = session.read(caches);
    session.run("prepare");
    for (const auto &[name, prepared] : session.read(caches))
      if (staleCache.empty() && prepared.bytes != written.at(name).bytes)
        staleCache = name;
  }

  if (session.hasEntry("init"))
    session.run("init");
  for (const nnc_tensor_info *parameter : parameters)
    session.write(*parameter, start.at(parameter->name).bytes);
}

std::string Outcome::flaw() const {
  if (skipped)
    return "the update is skipped for a gradient that is not finite";
  if (!staleCache.empty())
    return "the cache '" + staleCache + "' does not follow its weight";
  for (const Result &result : results)
    for (size_t i = 0, size = result.values.size(); i < size; ++i)
      if (std::isnan(result.values.get(i)))
        return "'" + result.name + "' is not a number";
  return "";
}

double Outcome::scaleOf(const Result &result) const {
  double scale = rmsOf(result.values);
  if (result.role == NNC_ROLE_OUTPUT || result.role == NNC_ROLE_CONTROL)
    return scale;
  bool isChange = result.role == NNC_ROLE_PARAMETER;
  for (const Result &peer : isChange ? changes : results)
    if (isChange || (peer.role == result.role && kindOf(peer.name) == kindOf(result.name)))
      scale = std::max(scale, kNoiseFloor * rmsOf(peer.values));
  return scale;
}

std::string Outcome::mismatch(const Outcome &other, const std::string &precision) const {
  double tolerance = toleranceOf(precision);
  auto compare = [&](const Result &wanted, const Result &got) -> std::string {
    if (wanted.values.bytes == got.values.bytes)
      return "";
    Squares squares;
    squares.add(wanted.values, got.values);
    double scale = scaleOf(wanted), error = squares.rms(squares.error);
    if (std::isnan(error) || error > tolerance * scale)
      return tooFar("'" + wanted.name + "'", error / scale, tolerance);
    // One wrong row among many would hardly show in the mean.
    if (wanted.hasRows && isFloat(wanted.values.type))
      for (size_t i = 0, size = wanted.values.size(); i < size; ++i)
        if (double a = wanted.values.get(i),
            off = std::abs(a - got.values.get(i)) / (std::abs(a) + scale);
            off > kElementFactor * tolerance)
          return tooFar(concat("element ", i, " of '", wanted.name, "'"), off,
                        kElementFactor * tolerance);
    return "";
  };

  bool hasState = false;
  for (size_t i = 0; i < results.size(); ++i) {
    if (std::string problem = compare(results[i], other.results[i]); !problem.empty())
      return problem;
    hasState |= results[i].role == NNC_ROLE_OPTIMIZER;
  }
  Squares all;
  for (size_t i = 0; i < changes.size(); ++i) {
    all.add(changes[i].values, other.changes[i].values);
    if (std::string problem = hasState ? "" : compare(changes[i], other.changes[i]);
        !problem.empty())
      return "the change of " + problem;
  }
  if (std::isnan(all.error) || all.error > kRoughTolerance * kRoughTolerance * all.want)
    return tooFar("the change of the parameters", std::sqrt(all.error / all.want), kRoughTolerance);
  return other.staleCache.empty() ? "" : other.flaw();
}

} // namespace nnc::runtime
