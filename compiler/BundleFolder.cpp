// Puts a bundle on disk. Kernel files are named after their contents, so new ones can stand beside
// the old until one rename of the manifest switches from the old bundle to the new. NAME.c and
// NAME.o each hold a whole bundle, and so switch with a rename of their own.

#include "compiler/Bundle.h"
#include "compiler/BundleStaging.h"
#include "compiler/linkable/Linkable.h"

#include "llvm/Support/MemoryBuffer.h"

namespace nnc {
namespace {

namespace fs = std::filesystem;
namespace json = llvm::json;

llvm::Error cannotWrite(const fs::path &path, const Twine &cause) {
  return llvm::createStringError("cannot write '" + path.string() + "': " + cause);
}

const json::Value &memberOf(const json::Value &value, StringRef key) {
  static const json::Value kAbsent(nullptr);
  const json::Value *found = value.getAsObject() ? value.getAsObject()->get(key) : nullptr;
  return found ? *found : kAbsent;
}

const json::Array &listIn(const json::Value &value, StringRef key) {
  static const json::Array kAbsent;
  const json::Array *list = memberOf(value, key).getAsArray();
  return list ? *list : kAbsent;
}

/// Empty for what is not a readable plain file, such as a pipe that would never end.
std::string contentsOf(const fs::path &path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored))
    return "";
  auto file = llvm::MemoryBuffer::getFile(path.string());
  return file ? (*file)->getBuffer().str() : "";
}

/// Also true of a link that leads nowhere.
bool isTaken(const fs::path &path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

bool isNamedByContents(const fs::path &path) {
  std::string hash = path.stem().extension().string();
  return !hash.empty() && hash == "." + hashOfContents(contentsOf(path));
}

bool isLinkableFile(const fs::path &path) {
  return StringRef(contentsOf(path)).contains(kLinkableMark);
}

/// Null unless `folder` holds a bundle.
json::Value manifestIn(const fs::path &folder) {
  json::Value manifest =
      llvm::expectedToOptional(json::parse(contentsOf(folder / kManifestFile.str())))
          .value_or(nullptr);
  bool isOurs = memberOf(manifest, "format").getAsInteger() &&
                memberOf(manifest, "api").getAsString() &&
                memberOf(manifest, "variants").getAsArray();
  return isOurs ? std::move(manifest) : nullptr;
}

/// The files that the manifest in `folder` names, and whose contents show that nnc wrote them.
std::set<std::string> ownFilesIn(const fs::path &folder) {
  json::Value manifest = manifestIn(folder);
  std::set<std::string> names;
  auto add = [&](const std::string &name, bool (*isOwn)(const fs::path &)) {
    if (!StringRef(name).contains('/') && !names.contains(name) && isOwn(folder / name))
      names.insert(name);
  };
  auto addKernelsOf = [&](const json::Value &program) {
    for (const json::Value &kernel : listIn(program, "kernels"))
      add(memberOf(kernel, "file").getAsString().value_or("").str(), isNamedByContents);
  };
  for (const json::Value &variant : listIn(manifest, "variants")) {
    addKernelsOf(variant);
    llvm::for_each(listIn(variant, "candidates"), addKernelsOf);
  }
  add(memberOf(memberOf(manifest, "initial"), "file").getAsString().value_or("").str(),
      isNamedByContents);
  if (std::optional<StringRef> identifier = memberOf(manifest, "identifier").getAsString())
    for (StringRef ending : kLinkableEndings)
      add((*identifier + ending).str(), isLinkableFile);
  return names;
}

/// Whether `folder` is a bundle, is empty, or holds only what a killed nnc left in an empty one.
bool canTakeBundle(const fs::path &folder) {
  std::error_code problem;
  fs::directory_iterator entries(folder, problem);
  auto isLeftover = [](const fs::path &path) {
    return Staging::owns(path) || isNamedByContents(path);
  };
  return !problem && (std::ranges::all_of(entries, isLeftover) || manifestIn(folder).getAsObject());
}

/// Writes one destination. Its messages keep the user's spelling of the path.
class BundleWriter {
public:
  explicit BundleWriter(fs::path destination) : destination(std::move(destination)) {}

  /// Tries a write, because permissions don't tell of root, or of a file system's own refusals.
  llvm::Error check() {
    std::error_code problem;
    folder = fs::weakly_canonical(fs::current_path(problem) / destination, problem);
    if (problem)
      return cannotWrite(destination, problem.message());
    if (!folder.has_filename())
      folder = folder.parent_path();
    if (isTaken(folder) && !canTakeBundle(folder))
      return notABundle();
    fs::path nearest = folder;
    while (!isTaken(nearest) && nearest.has_relative_path())
      nearest = nearest.parent_path();
    return errorOf(Staging().createIn(nearest));
  }

  llvm::Error write(const Bundle &bundle) {
    if (llvm::Error error = check())
      return error;
    // Renaming needs the staged files on the folder's own file system.
    bool isNew = !isTaken(folder);
    if (llvm::Error error = stage(bundle, isNew ? folder.parent_path() : folder))
      return error;
    if (isNew) {
      std::error_code problem;
      fs::rename(staging.path(), folder, problem);
      // Unless another nnc has made the folder meanwhile, that is all.
      if (!problem || !isTaken(folder))
        return errorOf(problem);
    }
    return replace(bundle);
  }

private:
  /// In the order in which they can take their places.
  static std::vector<std::pair<StringRef, StringRef>> filesOf(const Bundle &bundle) {
    std::vector<std::pair<StringRef, StringRef>> files(bundle.files.begin(), bundle.files.end());
    files.emplace_back(kManifestFile, bundle.manifestText);
    files.insert(files.end(), bundle.linkable.begin(), bundle.linkable.end());
    return files;
  }

  llvm::Error stage(const Bundle &bundle, const fs::path &home) {
    std::error_code problem;
    fs::create_directories(home, problem);
    if (problem)
      return errorOf(problem);
    Staging::removeAbandoned(folder);
    Staging::removeAbandoned(folder.parent_path());
    if (llvm::Error error = errorOf(staging.createIn(home)))
      return error;
    for (auto [name, bytes] : filesOf(bundle))
      if (llvm::Error error = errorOf(staging.write(name, bytes), name))
        return error;
    return llvm::Error::success();
  }

  llvm::Error replace(const Bundle &bundle) const {
    LockFile turn = Staging::takeTurnIn(folder);
    if (!canTakeBundle(folder))
      return notABundle();
    for (const std::string &name : llvm::make_first_range(bundle.linkable))
      if (isTaken(folder / name) && !isLinkableFile(folder / name))
        return cannotWrite(destination / name, "it exists and is not from nnc; move it, or choose "
                                               "another folder with -o");
    std::set<std::string> outdated = ownFilesIn(folder);
    std::error_code problem;
    for (auto [name, bytes] : filesOf(bundle)) {
      fs::rename(staging.path() / name.str(), folder / name.str(), problem);
      if (problem)
        return errorOf(problem, name);
      outdated.erase(name.str());
    }
    for (const std::string &name : outdated)
      fs::remove(folder / name, problem);
    return llvm::Error::success();
  }

  llvm::Error notABundle() const {
    return cannotWrite(destination, "it exists and is not a bundle; choose another folder with -o");
  }

  llvm::Error errorOf(std::error_code problem, StringRef file = "") const {
    if (!problem)
      return llvm::Error::success();
    return cannotWrite(file.empty() ? destination : destination / file.str(), problem.message());
  }

  fs::path destination, folder;
  Staging staging;
};

} // namespace

llvm::Error checkBundleFolder(const fs::path &folder) { return BundleWriter(folder).check(); }

llvm::Error writeBundle(const Bundle &bundle, const fs::path &folder) {
  return BundleWriter(folder).write(bundle);
}

} // namespace nnc
