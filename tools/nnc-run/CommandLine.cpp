#include "tools/nnc-run/CommandLine.h"

#include "runtime/core/Error.h"
#include "runtime/system/Process.h"
#include "tools/data/Limits.h"
#include "tools/nnc-run/Commands.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <iostream>

namespace nnc::runtime {
namespace {

enum Status : uint8_t { kDone = 0, kBadInput = 1, kBadUsage = 2, kDeviceTrouble = 3 };
/// Plus the signal's number, as shells have it.
constexpr int kInterrupted = 128;

struct Command {
  void (*run)(const Options &);
  /// Beside those of the device and the output.
  std::vector<std::string> options;
};

Command findCommand(const std::string &entry) {
  if (entry == "train" || entry == "fit")
    return {train, {"--weights",     "--partial",     "--ignore-extra", "--input",
                    "--save",        "--steps",       "--epochs",       "--batch",
                    "--seed",        "--no-shuffle",  "--checkpoint",   "--checkpoint-every",
                    "--resume",      "--log",         "--report",       "--eval-every",
                    "--data-memory", "--host-memory", "--mpi",          "--statistics-by-rank",
                    "--only-trained"}};
  if (entry == "bench")
    return {bench, {"--weights", "--partial", "--ignore-extra", "--entry", "--batch", "--seed"}};
  if (entry == "profile")
    return {
        profile,
        {"--weights", "--partial", "--ignore-extra", "--entry", "--batch", "--seed", "--no-run"}};
  if (entry == "tune")
    return {tune, {"--weights", "--partial", "--ignore-extra", "--entry", "--batch", "--seed"}};
  if (entry == "eval")
    return {evaluate,
            {"--weights", "--partial", "--ignore-extra", "--input", "--split", "--host-memory",
             "--save", "--batch", "--seed"}};
  return {runEntry,
          {"--weights", "--partial", "--ignore-extra", "--input", "--split", "--host-memory",
           "--save", "--batch", "--seed", "--state", "--picture"}};
}

/// Decimal only: CLI11 would read 010 as eight, and let -1 wrap around.
uint32_t parseNumber(const std::string &name, const std::string &text, uint32_t least) {
  uint32_t value = 0;
  auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || value < least)
    throw CLI::ValidationError(
        concat(name, " must be a whole number from ", least, " to ", UINT32_MAX, ", not ", text));
  return value;
}

/// Such as 4096, 512M or 2GiB. The units are powers of 1024.
uint64_t parseSize(const std::string &name, const std::string &text) {
  uint64_t value = 0;
  auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  std::string unit = CLI::detail::to_lower(end);
  int shift = 0;
  for (std::string prefix : {"", "k", "m", "g", "t"}) {
    bool matches = unit == prefix || unit == prefix + "b" || (shift && unit == prefix + "ib");
    if (matches && error == std::errc() && value != 0 && value <= UINT64_MAX >> shift)
      return value << shift;
    shift += 10;
  }
  throw CLI::ValidationError(concat(name, " must be a size such as 4096, 512M or 2G, not ", text));
}

std::map<std::string, uint32_t> parseSizes(const std::vector<std::string> &arguments) {
  std::map<std::string, uint32_t> sizes;
  for (const std::string &argument : arguments) {
    size_t equals = argument.find('=');
    if (equals == std::string::npos)
      throw CLI::ValidationError("--size takes NAME=N, not " + argument);
    std::string name = argument.substr(0, equals);
    sizes[name] = parseNumber("--size " + name, argument.substr(equals + 1), 1);
  }
  return sizes;
}

std::string environment(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

bool isSet(const char *name) { return !environment(name).empty() && environment(name) != "0"; }

void declareOptions(CLI::App &app, Options &options) {
  auto number = [&](const std::string &name, auto &target, uint32_t least, const char *help) {
    auto store = [&target, name, least](const std::string &text) {
      target = parseNumber(name, text, least);
    };
    return app.add_option_function<std::string>(name, store, help)->type_name("N");
  };
  auto isNotEmpty = [](const std::string &value) { return value.empty() ? "is empty" : ""; };
  auto text = [&](const char *name, std::string &target, const char *kind, const char *help) {
    return app.add_option(name, target, help)->type_name(kind)->check(isNotEmpty);
  };

  auto bytes = [&](const std::string &name, std::optional<uint64_t> &target, const char *help) {
    auto store = [&target, name](const std::string &size) { target = parseSize(name, size); };
    return app.add_option_function<std::string>(name, store, help)->type_name("SIZE");
  };

  app.set_version_flag("--version", "nnc-run " NNC_VERSION);
  app.add_flag("--json", options.json, "Print one JSON object");
  text("--device", options.device, "NAME", "Part of a device's name, or its position from 0");
  text("--variant", options.variant, "NAME", "The bundle's variant to run")->envname("NNC_VARIANT");
  text("--schedule", options.schedule, "NAME",
       "A candidate, or 'default', in place of what tune chose");
  number("--workgroups", options.workgroups, 1, "For tests: the size of every grid")
      ->envname("NNC_WORKGROUPS");

  app.add_option_function<std::vector<std::string>>(
         "--size",
         [&](const std::vector<std::string> &given) { options.sizes = parseSizes(given); },
         "A run-time size, in place of the data's or the tuned one")
      ->type_name("NAME=N")
      ->allow_extra_args(false);

  app.option_defaults()->group("Data");
  auto *weights =
      app.add_option("--weights", options.weights,
                     "Parameters, in place of those kept with the bundle; later files win")
          ->type_name("FILE")
          ->allow_extra_args(false)
          ->check(isNotEmpty);
  app.add_flag("--partial", options.partial, "Load the weights that match, and list the others")
      ->needs(weights);
  app.add_flag("--ignore-extra", options.ignoresExtra,
               "Pass over the file's tensors that are no parameters")
      ->needs(weights);
  auto *input = app.add_option("--input", options.inputs,
                               "A table, a folder or a safetensors file; or one input's source")
                    ->type_name("FILE|NAME=SOURCE")
                    ->allow_extra_args(false);
  text("--split", options.split, "", "Take the inputs from the model's data")
      ->check(CLI::IsMember({"train", "validation", "test"}))
      ->excludes(input);
  bytes("--host-memory", options.hostMemory,
        "The most memory for one input, which stays on the disk if it is larger");
  auto *save = text("--save", options.save, "FILE",
                    "Write the results as safetensors, or as the ending says");
  app.add_option_function<std::string>(
         "--picture",
         [&](const std::string &size) {
           size_t cross = std::min(size.find('x'), size.size());
           uint32_t width = parseNumber("--picture", size.substr(0, cross), 1);
           uint32_t height =
               parseNumber("--picture", size.substr(std::min(cross + 1, size.size())), 1);
           if (uint64_t{width} * height > kMaxPixels)
             throw CLI::ValidationError("--picture", concat("has at most ", kMaxPixels, " pixels"));
           options.picture = {static_cast<int>(width), static_cast<int>(height)};
         },
         "The size of a picture that is saved from rows of pixels")
      ->type_name("WIDTHxHEIGHT")
      ->needs(save);
  text("--state", options.state, "FILE",
       "The model's state: read if it exists, and written after the run");
  number("--batch", options.batch, 1, "Rows in a batch");
  number("--seed", options.seed, 0,
         "Keys the initial weights, the shuffle and the random functions");

  app.option_defaults()->group("train");
  auto *steps = number("--steps", options.steps, 0, "Steps to train for");
  number("--epochs", options.epochs, 0, "Passes over the data to train for")->excludes(steps);
  app.add_flag("--only-trained", options.onlyTrained, "Save only what training changes")
      ->needs(save);
  app.add_flag("--no-shuffle", options.noShuffle, "Take the rows in order");
  auto *checkpoint = text("--checkpoint", options.checkpoint, "FILE",
                          "Write the run's state periodically, on Ctrl-C, and at the end");
  number("--checkpoint-every", options.checkpointEvery, 1, "Steps between checkpoints")
      ->needs(checkpoint);
  text("--resume", options.resume, "FILE", "Go on from a checkpoint");
  text("--log", options.log, "FILE.csv", "Write the loss and the metrics as a table");
  text("--report", options.report, "FILE.html", "Write a page with the curves");
  number("--eval-every", options.evalEvery, 0, "Epochs between scores; 0 for only the last");
  auto *memory =
      bytes("--data-memory", options.dataMemory,
            "The most device memory for the training data, which streams if it is larger");
  auto *mpi = app.add_flag("--mpi", options.mpi, "Share each batch among the ranks of mpirun")
                  ->excludes(memory);
  app.add_flag("--statistics-by-rank", options.statisticsByRank,
               "Let batch_norm and other sums over the batch see only a rank's rows")
      ->needs(mpi);
  text("--signals-from", options.signalsFrom, "FILE", "For nnc train")->group("");

  app.option_defaults()->group("bench, profile and tune");
  text("--entry", options.entry, "NAME", "What to time: train, infer or another entry");
  app.add_flag("--no-run", options.noRun, "profile: only compile, and show registers and spills")
      ->excludes(weights)
      ->excludes("--batch")
      ->excludes("--seed");
}

/// Fills in the rest of `options`, and refuses those that the command would ignore.
Command chooseCommand(const CLI::App &app, const std::string &entry, Options &options) {
  bool listing = entry.empty() && options.bundle == "devices";
  if (entry.empty() && !listing)
    throw CLI::ValidationError(
        "say what to run: an entry such as infer, or train, eval, bench, profile or tune");
  Command command = listing ? Command{listDevices} : findCommand(entry);
  for (const CLI::Option *option : app.get_options())
    if (option->count() && option->get_group() != "Options" && !option->get_group().empty() &&
        !std::ranges::count(command.options, option->get_name()))
      throw CLI::ValidationError(option->get_name() + " does not apply to " +
                                 (listing ? options.bundle : entry));
  if (entry == "tune" && !options.schedule.empty())
    throw CLI::ValidationError("--schedule does not apply to tune");
  // With one file for both, the weights serve until there is a checkpoint.
  if (!options.weights.empty() && !options.resume.empty() && options.resume != options.checkpoint)
    throw CLI::ValidationError("--resume excludes --weights: a checkpoint has its own");
  if (!std::ranges::count(command.options, "--entry"))
    options.entry = entry;
  options.poison = isSet("NNC_POISON");
  options.validate =
      environment("VK_INSTANCE_LAYERS").find("KHRONOS_validation") != std::string::npos;
  return command;
}

Status complain(std::string_view message, Status status) {
  std::cerr << "nnc-run: error: " << message << "\n";
  return status;
}

Status run(const std::vector<std::string> &arguments) {
  CLI::App app("Runs a bundle that nnc has compiled.", "nnc-run");
  app.footer("Examples:\n  nnc-run devices\n  nnc-run xor train\n"
             "  nnc-run xor infer --input 'x=[[0, 1]]'");
  Options options;
  std::string entry;
  app.add_option("DIR", options.bundle, "The bundle, or 'devices' to list those")->required();
  app.add_option("ENTRY", entry,
                 "train, eval, bench, profile, tune, or an entry such as infer or grad");
  declareOptions(app, options);
  try {
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
    chooseCommand(app, entry, options).run(options);
  } catch (const CLI::CallForVersion &version) {
    std::cout << version.what() << "\n";
  } catch (const CLI::Success &) {
    std::cout << app.help();
  } catch (const CLI::ParseError &error) {
    return complain(concat(error.what(), "\nnnc-run --help lists the options"), kBadUsage);
  }
  return std::cout.flush() ? kDone : complain("cannot write to standard output", kBadInput);
}

} // namespace

int runCommandLine(int argc, char **argv) {
  try {
    return run(system::prepareProcess(argc, argv));
  } catch (const Interrupted &interrupted) {
    return kInterrupted + interrupted.signal;
  } catch (const Error &error) {
    bool usersFault = error.code == NNC_INVALID_ARGUMENT || error.code == NNC_INVALID_BUNDLE ||
                      error.code == NNC_NOT_FINITE;
    return complain(error.what(), usersFault ? kBadInput : kDeviceTrouble);
  } catch (const std::bad_alloc &) {
    return complain("out of memory", kDeviceTrouble);
  } catch (const std::exception &error) {
    return complain(error.what(), kBadInput);
  }
}

} // namespace nnc::runtime
