// The schema checks keys and the forms of values. It cannot look inside an expression.
#include "compiler/frontend/Reference.h"
#include "compiler/frontend/functions/Functions.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

namespace nnc {
namespace {

using namespace frontend;
namespace json = llvm::json;

// All but the definitions `builtInName` and `builtInStep`.
constexpr StringLiteral kSections = R"json({
"$schema": "http://json-schema.org/draft-07/schema#",
"$comment": "Written by `nnc schema`, from compiler/frontend/Schema.cpp and the table of functions.",
"title": "nnc model",
"type": "object", "required": ["inputs", "model"], "additionalProperties": false,
"properties": {
  "format": {"description": "The language's version", "enum": [1, "1"]},
  "name": {"description": "By default the file's stem", "$ref": "#/definitions/scalar"},
  "precision": {"description": "How far products and their activations may be narrowed",
    "enum": ["f32", "tf32", "f16", "bf16"]},
  "constants": {"description": "Numbers, which -D overrides", "$ref": "#/definitions/scalars"},
  "sizes": {"description": "Sizes that hosts choose, each with the value to tune for",
    "$ref": "#/definitions/scalars"},
  "inputs": {"description": "Each a shape, or a mapping with one", "type": ["object", "null"],
    "additionalProperties": {
      "required": ["shape"], "additionalProperties": false, "properties": {
        "shape": {"$ref": "#/definitions/expression"},
        "type": {"enum": ["f32", "f16", "i32", "u8"]},
        "grad": {"$ref": "#/definitions/scalar"}}}},
  "params": {"$ref": "#/definitions/params"},
  "state": {"description": "Tensors that last from run to run", "type": ["object", "null"],
    "additionalProperties": {
      "required": ["shape"], "additionalProperties": false, "properties": {
        "shape": {"$ref": "#/definitions/expression"},
        "type": {"enum": ["f32", "i32", "u8"]},
        "init": {"$ref": "#/definitions/expression"}}}},
  "storage": {"description": "The types in which parameters are stored, by pattern",
    "type": ["object", "null"], "additionalProperties": {"enum": ["f32", "f16", "bf16", "i8", "i4"]}},
  "imports": {"description": "ONNX files, each of which becomes a block", "type": ["object", "null"],
    "additionalProperties": {
      "type": ["string", "object"], "required": ["file"], "additionalProperties": false,
      "properties": {
        "file": {"$ref": "#/definitions/scalar"}, "outputs": {"$ref": "#/definitions/list"},
        "prefix": {"$ref": "#/definitions/scalar"},
        "update_statistics": {"$ref": "#/definitions/scalar"}}}},
  "blocks": {"description": "Functions of your own", "type": ["object", "null"],
    "additionalProperties": {
      "type": "object", "required": ["args", "steps"], "additionalProperties": false,
      "properties": {
        "args": {"$ref": "#/definitions/list"}, "steps": {"$ref": "#/definitions/steps"},
        "params": {"$ref": "#/definitions/params"}, "results": {"$ref": "#/definitions/list"}}}},
  "model": {"$ref": "#/definitions/steps"},
  "outputs": {"description": "What infer returns; by default the last step",
    "type": ["array", "object"], "items": {"$ref": "#/definitions/scalar"},
    "additionalProperties": {"enum": ["f32", "f16", null]}},
  "entries": {"description": "Further entry points", "type": ["object", "null"],
    "additionalProperties": {
      "type": ["array", "object"], "additionalProperties": false,
      "if": {"required": ["set"]}, "else": {"required": ["to"]},
      "properties": {"from": {"$ref": "#/definitions/list"}, "to": {"$ref": "#/definitions/list"},
        "set": {"$ref": "#/definitions/list"}}}},
  "train": {"description": "The loss, the optimizer and the schedule", "type": "object",
    "if": {"required": ["turns"]}, "else": {"required": ["loss", "optimizer"]},
    "additionalProperties": false, "properties": {
      "loss": {"$ref": "#/definitions/scalar"},
      "metrics": {"$ref": "#/definitions/scalars"},
      "optimizer": {"$ref": "#/definitions/optimizer"},
      "batch": {"$ref": "#/definitions/scalar"},
      "steps": {"$ref": "#/definitions/scalar"},
      "epochs": {"$ref": "#/definitions/scalar"},
      "seed": {"$ref": "#/definitions/scalar"},
      "shuffle": {"$ref": "#/definitions/scalar"},
      "clip_norm": {"$ref": "#/definitions/scalar"},
      "freeze": {"$ref": "#/definitions/list"},
      "lr_scale": {"$ref": "#/definitions/scalars"},
      "decay_scale": {"$ref": "#/definitions/scalars"},
      "clamp": {"type": ["object", "null"], "additionalProperties": {"$ref": "#/definitions/expression"}},
      "accumulate": {"$ref": "#/definitions/scalar"},
      "ema": {"$ref": "#/definitions/scalar"},
      "validation": {"type": ["string", "number", "object"], "required": ["fraction"], "additionalProperties": false,
        "properties": {"fraction": {"$ref": "#/definitions/scalar"}, "seed": {"$ref": "#/definitions/scalar"}}},
      "keep_best": {"type": ["string", "object"], "maxProperties": 1, "additionalProperties": false,
        "properties": {"min": {"type": "string"}, "max": {"type": "string"}}},
      "patience": {"$ref": "#/definitions/scalar"},
      "set": {"$ref": "#/definitions/list"},
      "turns": {"type": "object", "additionalProperties": {"$ref": "#/definitions/turn"}}}},
  "data": {"description": "The sources of the inputs", "type": ["object", "null"],
    "additionalProperties": false, "properties": {
      "train": {"$ref": "#/definitions/split"}, "test": {"$ref": "#/definitions/split"}}}},
"allOf": [
  {"$comment": "Without blocks and imports, every function is built in.",
   "if": {"anyOf": [{"required": ["blocks"]}, {"required": ["imports"]}]},
   "else": {"properties": {"model": {"items": {
     "propertyNames": {"$ref": "#/definitions/builtInName"}}}}}},
  {"$comment": "A block that hides a built-in function has other arguments.",
   "if": {"properties": {
     "blocks": {"propertyNames": {"not": {"$ref": "#/definitions/builtInName"}}},
     "imports": {"propertyNames": {"not": {"$ref": "#/definitions/builtInName"}}}}},
   "then": {"properties": {
     "model": {"items": {"$ref": "#/definitions/builtInStep"}},
     "blocks": {"additionalProperties": {"properties": {
       "steps": {"items": {"$ref": "#/definitions/builtInStep"}}}}}}}}],
"definitions": {
  "scalar": {"type": ["string", "number", "boolean"]},
  "scalars": {"type": ["object", "null"], "additionalProperties": {"$ref": "#/definitions/scalar"}},
  "list": {"type": "array", "items": {"$ref": "#/definitions/scalar"}},
  "expression": {"type": ["string", "number", "boolean", "array"],
    "items": {"$ref": "#/definitions/expression"}},
  "steps": {"description": "Each a word, an expression, or a function with its arguments",
    "type": "array", "minItems": 1, "items": {
      "type": ["string", "number", "boolean", "object"], "minProperties": 1, "maxProperties": 1}},
  "params": {"description": "Free parameters", "type": ["object", "null"],
    "additionalProperties": {
      "type": "object", "required": ["shape", "init"], "additionalProperties": false,
      "properties": {
        "shape": {"$ref": "#/definitions/expression"},
        "init": {"$ref": "#/definitions/expression"}}}},
  "turn": {"type": "object", "required": ["loss", "params"], "additionalProperties": false,
    "properties": {
      "loss": {"$ref": "#/definitions/scalar"},
      "params": {"$ref": "#/definitions/list"},
      "optimizer": {"$ref": "#/definitions/optimizer"},
      "every": {"$ref": "#/definitions/scalar"},
      "accumulate": {"$ref": "#/definitions/scalar"},
      "clip_norm": {"$ref": "#/definitions/scalar"},
      "set": {"$ref": "#/definitions/list"}}},
  "optimizer": {"if": {"type": "object"},
    "then": {"minProperties": 1, "maxProperties": 1, "additionalProperties": false, "properties": {
      "sgd": {"$ref": "#/definitions/sgd"},
      "adam": {"$ref": "#/definitions/adam"},
      "adamw": {"$ref": "#/definitions/adam"},
      "rmsprop": {"$ref": "#/definitions/rmsprop"}}},
    "else": {"enum": ["sgd", "adam", "adamw", "rmsprop"]}},
  "sgd": {"type": ["object", "null"], "additionalProperties": false, "properties": {
    "lr": {"$ref": "#/definitions/scalar"},
    "momentum": {"$ref": "#/definitions/scalar"},
    "nesterov": {"$ref": "#/definitions/scalar"},
    "weight_decay": {"$ref": "#/definitions/scalar"}}},
  "adam": {"type": ["object", "null"], "additionalProperties": false, "properties": {
    "lr": {"$ref": "#/definitions/scalar"},
    "betas": {"$ref": "#/definitions/expression"},
    "eps": {"$ref": "#/definitions/scalar"},
    "weight_decay": {"$ref": "#/definitions/scalar"},
    "sparse": {"$ref": "#/definitions/scalar"}}},
  "rmsprop": {"type": ["object", "null"], "additionalProperties": false, "properties": {
    "lr": {"$ref": "#/definitions/scalar"},
    "alpha": {"$ref": "#/definitions/scalar"},
    "eps": {"$ref": "#/definitions/scalar"}}},
  "split": {"type": ["object", "null"], "additionalProperties": {"$ref": "#/definitions/source"}},
  "source": {"description": "A nested list, a path, or a mapping with one",
    "additionalProperties": false, "properties": {
      "file": {"$ref": "#/definitions/scalar"},
      "folder": {"$ref": "#/definitions/scalar"},
      "key": {"$ref": "#/definitions/scalar"},
      "as": {"enum": ["pixels", "coordinates", "image", "sound", "bytes", "images", "sounds", "labels"]},
      "fit": {"enum": ["crop", "stretch"]},
      "crop": {"$ref": "#/definitions/scalar"},
      "unknown": {"$ref": "#/definitions/scalar"},
      "offset": {"$ref": "#/definitions/scalar"},
      "columns": {"$ref": "#/definitions/list"},
      "header": {"$ref": "#/definitions/scalar"},
      "separator": {"enum": [",", ";", "|", ":", " ", "\t"]},
      "decimal": {"enum": [".", ","]},
      "missing": {"$ref": "#/definitions/scalar"},
      "classes": {"$ref": "#/definitions/list"}}}}
})json";

/// What follows the function's name in a step that is a mapping.
json::Object settingsOf(const Function &function) {
  json::Object keys;
  json::Array required;
  for (StringRef key : {"name", "activation", "repeat"})
    keys[key] = json::Object{{"$ref", "#/definitions/scalar"}};
  keys["input"] = json::Object{{"$ref", "#/definitions/expression"}};
  for (const auto &parameter : llvm::drop_begin(function.signature.parameters)) {
    keys[parameter.name] = json::Object{{"$ref", "#/definitions/expression"}};
    if (parameter.fallback.empty() && !function.signature.takesSizesFromWeight())
      required.push_back(parameter.name);
  }
  return json::Object{
      {"description", formatText("{}\n{}", function.signature.describe(), function.summary)},
      {"properties", std::move(keys)},
      {"required", std::move(required)},
      {"additionalProperties", false}};
}

/// Gives each function one line, so that a change to the table is a small change to the file.
void print(const json::Value &value, raw_ostream &out, unsigned depth = 0) {
  constexpr unsigned kOneLineDepth = 4;
  const json::Object *object = value.getAsObject();
  if (!object || depth == kOneLineDepth) {
    out << value;
    return;
  }
  llvm::ListSeparator comma(",");
  out << "{";
  for (const auto *entry : json::sortedElements(*object)) {
    (out << comma << "\n").indent(2 * depth + 2) << json::Value(entry->first.str()) << ": ";
    print(entry->second, out, depth + 1);
  }
  (out << "\n").indent(2 * depth) << "}";
}

} // namespace

void printSchema(raw_ostream &out) {
  json::Object steps;
  for (const FunctionGroup &group : functionGroups())
    for (const Function &function : group.functions)
      steps[function.signature.name] = settingsOf(function);

  json::Value schema = llvm::cantFail(json::parse(kSections));
  json::Object &definitions = *schema.getAsObject()->getObject("definitions");
  definitions["builtInName"] = json::Object{{"enum", json::Array(functionNames())}};
  definitions["builtInStep"] = json::Object{{"properties", std::move(steps)}};
  print(schema, out);
  out << "\n";
}

} // namespace nnc
