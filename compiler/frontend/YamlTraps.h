// The ways in which YAML surprises people, each explained with a way out.
#pragma once

#include "compiler/frontend/Yaml.h"

namespace nnc::frontend {

/// Refuses what must not reach yaml-cpp: bytes that are not text, blanks that only look like
/// indentation, and brackets in their thousands.
void checkYamlText(StringRef source);

/// Rewords a `complaint` of yaml-cpp. `parent` is the list or mapping that it was in, or null.
ModelError explainYamlError(StringRef source, size_t offset, StringRef complaint,
                            const Node *parent);

/// Refuses a list or mapping whose `items` YAML has read otherwise than they were surely meant.
void checkForMisreading(const Node &collection);

/// How a message ends that refuses the key at `position` in `mapping`; empty if the layout is not
/// the cause.
std::string adviseOnLayout(const Node &mapping, size_t position);

} // namespace nnc::frontend
