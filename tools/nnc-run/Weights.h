// Where a command's weights come from, and the file of them that training keeps with the bundle.
#pragma once

#include "tools/nnc-run/Session.h"

namespace nnc::runtime {

/// What a file of weights or a checkpoint says of the parameters in it.
struct Origin {
  static Origin of(const Metadata &metadata);
  Metadata toMetadata() const;
  /// Not where the file or the bundle does not say.
  bool isOtherNetwork(const Session &session) const;

  /// As `Session::network`.
  std::string network;
  Conventions conventions;
};

std::filesystem::path keptWeights(const Options &options);

/// Those of --weights, if it is given.
void loadGivenWeights(Session &session, const Options &options);
/// For an entry whose results count: the given weights, or else the kept ones. It fails where
/// random weights would answer unasked.
void loadWeightsFor(const std::string &entry, Session &session, const Options &options);
/// The file of --state, which need not exist yet.
void loadState(Session &session, const std::string &path);

/// For timing, which any weights serve: the given ones, or else kept ones that fit. It gives the
/// files that it loaded.
std::vector<std::string> loadWeightsToTime(Session &session, const Options &options);

/// Replaces the kept weights. It gives the new name of the earlier ones, if there were others.
std::filesystem::path keepWeights(const Options &options, const NamedArrays &parameters,
                                  const Origin &origin);

} // namespace nnc::runtime
