// The names of classes, which weights keep so that later data is numbered as the training data was.
#pragma once

#include "tools/data/Safetensors.h"

namespace nnc::runtime {

/// A class's number is the position of its name.
using ClassNames = std::vector<std::string>;
/// For each column of an input. A column of numbers has no names.
using ColumnClasses = std::vector<ClassNames>;
/// By input. One that holds only numbers is left out.
using Classes = std::map<std::string, ColumnClasses>;

/// Empty if the metadata names no classes.
Classes classesFromMetadata(const Metadata &metadata);
/// One key, or none if there are no classes.
Metadata classesToMetadata(const Classes &classes);

} // namespace nnc::runtime
