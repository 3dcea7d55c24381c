#include "tools/nnc-run/Weights.h"

#include "tools/data/Weights.h"
#include "tools/nnc-run/training/Checkpoint.h"

#include <algorithm>
#include <iostream>
#include <set>

namespace nnc::runtime {
namespace {

namespace fs = std::filesystem;

constexpr const char *kNetworkKey = "nnc.network";

bool uses(const Session &session, const std::string &entry, nnc_role role) {
  // The caches that `prepare` does not write hold constants, or totals between chunks.
  Tensors copies = session.hasEntry("prepare") ? session.writtenBy("prepare") : Tensors();
  auto matches = [&](const nnc_tensor_info *tensor) {
    bool isCopy = (tensor->role == NNC_ROLE_CACHE && std::ranges::count(copies, tensor)) ||
                  std::string_view(tensor->name).ends_with(".trained");
    return (isCopy && tensor->role > NNC_ROLE_DATASET ? NNC_ROLE_PARAMETER : tensor->role) == role;
  };
  return entry != "init" && (std::ranges::any_of(session.readBy(entry), matches) ||
                             std::ranges::any_of(session.writtenBy(entry), matches));
}

/// A quantized parameter is given as its codes and scales, or as floats.
bool needsQuantizing(const nnc_tensor_info &tensor, const NamedArrays &weights) {
  auto given = weights.find(tensor.name);
  return tensor.storage && (given == weights.end() || isFloat(given->second.type));
}

/// State may be missing.
Mismatch match(NamedArrays &weights, const Session &session) {
  std::set<std::string> derived;
  for (const nnc_tensor_info *tensor : session.weights())
    if (needsQuantizing(*tensor, weights))
      derived.insert(nnc_model_tensor(session.model(), tensor->storage->scales)->name);
  std::vector<Parameter> wanted;
  for (const nnc_tensor_info *tensor : session.weights()) {
    if (const nnc_storage_info *storage = tensor->storage; needsQuantizing(*tensor, weights))
      wanted.push_back({tensor->name, {storage->shape, storage->shape + storage->rank}});
    else if (tensor->role == NNC_ROLE_STATE ? weights.contains(tensor->name)
                                            : !derived.contains(tensor->name))
      wanted.push_back({tensor->name, shapeOf(*tensor)});
  }
  return matchWeights(weights, wanted);
}

void install(Session &session, const std::string &path, NamedArrays weights) {
  for (const nnc_tensor_info *tensor : session.weights()) {
    bool quantizes = needsQuantizing(*tensor, weights);
    auto weight = weights.extract(tensor->name);
    if (!weight)
      continue;
    Array &array = weight.mapped();
    Type type = quantizes ? Type::f32 : toType(tensor->type);
    std::string place = concat(path, ": '", tensor->name, "'");
    if (isFloat(type) && !isFloat(array.type))
      fail(NNC_INVALID_ARGUMENT, place, " is ", typeName(array.type), ", not a float");
    within(place, [&] {
      array = convert(std::move(array), type);
      if (!quantizes)
        return session.write(*tensor, array.bytes);
      check(nnc_model_write_floats(session.model(), tensor->role, tensor->name,
                                   reinterpret_cast<const float *>(array.bytes.data()),
                                   array.size()));
    });
  }
}

/// Whether they are this network's, and so were loaded.
bool loadKept(Session &session, const std::string &path) {
  Origin origin;
  NamedArrays weights = readWeights(path, origin);
  if (origin.isOtherNetwork(session) || !match(weights, session).all().empty())
    return false;
  install(session, path, std::move(weights));
  session.conventions = std::move(origin.conventions);
  std::cerr << "using the weights kept in " << path << "\n";
  return true;
}

bool haveSameBytes(const fs::path &a, const fs::path &b) {
  constexpr size_t kPiece = 1 << 20;
  InputFile first(a), second(b);
  bool same = first.size() == second.size();
  for (uint64_t offset = 0; same && offset < first.size(); offset += kPiece)
    same = first.read(offset, kPiece) == second.read(offset, kPiece);
  return same;
}

/// Gives the file a second name, with the first number that is free.
fs::path copyAside(const fs::path &path) {
  uint32_t number = 1;
  std::error_code error;
  while (fs::exists(fs::symlink_status(withNumber(path, number), error)))
    ++number;
  fs::path copy = withNumber(path, number);
  fs::create_hard_link(system::followLinks(path), copy, error);
  if (error)
    writeFile(copy, readFile(path));
  return copy;
}

} // namespace

Origin Origin::of(const Metadata &metadata) {
  auto network = metadata.find(kNetworkKey);
  return {network == metadata.end() ? "" : network->second, Conventions::fromMetadata(metadata)};
}

Metadata Origin::toMetadata() const {
  Metadata metadata = conventions.toMetadata();
  if (!network.empty())
    metadata[kNetworkKey] = network;
  return metadata;
}

bool Origin::isOtherNetwork(const Session &session) const {
  return !network.empty() && !session.network().empty() && network != session.network();
}

fs::path keptWeights(const Options &options) {
  return fs::path(options.bundle) / "weights.safetensors";
}

void loadGivenWeights(Session &session, const Options &options) {
  if (options.weights.empty())
    return;
  NamedArrays weights;
  for (const std::string &file : options.weights) {
    Origin origin;
    NamedArrays later = readWeights(file, origin);
    // The scales of an earlier file's codes go with them.
    for (const auto &[name, array] : later)
      if (weights.contains(name) && !isFloat(weights[name].type))
        weights.erase(name + ".scale");
    later.merge(weights);
    weights = std::move(later);
    origin.conventions.merge(session.conventions);
    session.conventions = std::move(origin.conventions);
  }
  std::string path = join(options.weights, " with ");
  Mismatch mismatch = match(weights, session);
  std::vector<std::string> problems = options.ignoresExtra ? mismatch.parameters : mismatch.all();
  if (!problems.empty() && !options.partial)
    fail(NNC_INVALID_ARGUMENT, path, " does not match the model; ",
         mismatch.parameters.empty() ? "--ignore-extra leaves these out"
                                     : "--partial loads what does",
         "\n  ", join(problems, "\n  "));
  if (!problems.empty())
    std::cerr << "nnc-run: warning: loaded " << weights.size() << " of "
              << session.tensors(NNC_ROLE_PARAMETER).size() << " parameters from " << path << "\n  "
              << join(problems, "\n  ") << "\n";
  install(session, path, std::move(weights));
}

void loadWeightsFor(const std::string &entry, Session &session, const Options &options) {
  bool usesParameters = uses(session, entry, NNC_ROLE_PARAMETER);
  if (!options.weights.empty() || !(usesParameters || uses(session, entry, NNC_ROLE_STATE)))
    return loadGivenWeights(session, options);
  if (std::string kept = keptWeights(options).string(); holdsBytes(kept)) {
    if (!loadKept(session, kept))
      fail(NNC_INVALID_ARGUMENT, kept, " holds the weights of another network than the bundle now ",
           "has; train again, give --weights FILE, or move it away");
  } else if (usesParameters && !options.seed && session.hasEntry("init") &&
             session.readsControl("init", "seed")) {
    fail(NNC_INVALID_ARGUMENT, "'", entry, "' needs weights, and none are kept in ", options.bundle,
         "; give --weights FILE, ",
         session.hasEntry("fit") ? "run 'nnc-run " + options.bundle + " train' first, " : "",
         "or ask for untrained ones with --seed N");
  }
}

void loadState(Session &session, const std::string &path) {
  if (session.tensors(NNC_ROLE_STATE).empty())
    fail(NNC_INVALID_ARGUMENT, "--state needs a model that has 'state'");
  if (!holdsBytes(path))
    return;
  NamedArrays arrays = readSafetensors(path);
  std::vector<Parameter> wanted;
  for (const nnc_tensor_info *tensor : session.tensors(NNC_ROLE_STATE))
    wanted.push_back({tensor->name, shapeOf(*tensor)});
  if (std::vector<std::string> problems = matchWeights(arrays, wanted).all(); !problems.empty())
    fail(NNC_INVALID_ARGUMENT, path, " does not hold this model's state\n  ",
         join(problems, "\n  "));
  install(session, path, std::move(arrays));
}

std::vector<std::string> loadWeightsToTime(Session &session, const Options &options) {
  loadGivenWeights(session, options);
  std::string kept = keptWeights(options).string();
  return options.weights.empty() && holdsBytes(kept) && loadKept(session, kept) ? std::vector{kept}
                                                                                : options.weights;
}

fs::path keepWeights(const Options &options, const NamedArrays &parameters, const Origin &origin) {
  fs::path path = keptWeights(options), earlier = holdsBytes(path) ? copyAside(path) : "";
  std::error_code ignored;
  try {
    writeSafetensors(path, parameters, origin.toMetadata());
  } catch (const Error &) {
    if (!earlier.empty() && haveSameBytes(path, earlier))
      fs::remove(earlier, ignored);
    throw;
  }
  if (!earlier.empty() && haveSameBytes(path, earlier) && fs::remove(earlier, ignored))
    earlier.clear();
  return earlier;
}

} // namespace nnc::runtime
