// NVRTC's functions, over g++. A program becomes a shared object that calls back into this library.
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <string>

#pragma GCC visibility push(default)
#include <nvrtc.h>
#pragma GCC visibility pop

#include "standin.h"

using standin::Image;
using std::string;

struct _nvrtcProgram {
  string source, name, log, image;
  bool ptx;
};

namespace {

constexpr int chips[] = {75, 80, 86, 89, 90};

// The sanitizers' hooks are in checks.cc. The frame limit keeps a thread within its fiber's stack.
constexpr char compile_flags[] =
    " -std=c++17 -O1 -fexpensive-optimizations -march=native -pipe -shared -fPIC -fno-plt -fvisibility=hidden -fno-gnu-unique"
    " -fno-exceptions -fno-asynchronous-unwind-tables -fno-strict-aliasing -fno-math-errno -fno-stack-protector"
    " -fsanitize=thread,alignment,bounds,integer-divide-by-zero -fno-sanitize-recover=all"
    " --param=tsan-instrument-func-entry-exit=0 -Wno-attributes -Werror=return-type -Werror=frame-larger-than=32768"
    " -nostdlib -s -Wl,-z,defs";

string read_all(FILE* file) {
  string content;
  char chunk[1 << 14];
  while (size_t n = file ? fread(chunk, 1, sizeof chunk, file) : 0) content.append(chunk, n);
  return content;
}

string quoted(const string& word) {
  string text = "'";
  for (char c : word) text += c == '\'' ? string("'\\''") : string(1, c);
  return text + "'";
}

// A temporary file.
class File {
 public:
  explicit File(const string& content = "") {
    const char* folder = getenv("TMPDIR");
    path_ = string(folder && *folder ? folder : "/tmp") + "/standin-XXXXXX";
    if (FILE* file = fdopen(mkstemp(path_.data()), "w")) {
      fwrite(content.data(), 1, content.size(), file);
      fclose(file);
    }
  }
  ~File() { unlink(path_.c_str()); }

  string word() const { return " " + quoted(path_); }

  string read() const {
    FILE* file = fopen(path_.c_str(), "re");
    string content = read_all(file);
    if (file) fclose(file);
    return content;
  }

 private:
  string path_;
};

bool gxx(const string& arguments, string& log) {
  FILE* output = popen(("g++ -x c++" + arguments + " 2>&1").c_str(), "re");
  log += read_all(output);
  return output && pclose(output) == 0;
}

// Returns the position after the parenthesis that closes the one at open.
size_t after_parentheses(const string& text, size_t open) {
  for (int depth = 0; open < text.size(); open++) {
    depth += (text[open] == '(') - (text[open] == ')');
    if (depth == 0) return open + 1;
  }
  return open;
}

string word_before(const string& text, size_t at) {
  size_t end = text.find_last_not_of(" \t\n", at - 1) + 1, start = end;
  while (start > 0 && (isalnum(text[start - 1]) || text[start - 1] == '_')) start--;
  return text.substr(start, end - start);
}

// Returns the definition of a standin::Kernel for each __global__ function of preprocessed source.
string describe_kernels(const string& source) {
  string definitions;
  for (size_t at = 0; (at = source.find("__global__", at)) != string::npos;) {
    string name, bounds = "()";
    while (name.empty() && (at = source.find('(', at)) != string::npos) {
      string word = word_before(source, at);
      size_t end = after_parentheses(source, at);
      if (word == "__launch_bounds__") {
        bounds = source.substr(at, end - at);
      } else {
        name = word;
      }
      at = end;
    }
    definitions += "extern \"C\" __attribute__((visibility(\"default\"))) constexpr standin::Kernel standin_kernel_" + name +
                   " = standin::describe<" + name + ">" + bounds + ";\n";
  }
  return definitions;
}

// Returns the rest of an option that starts with one of its two spellings.
const char* value_of(const char* option, const char* brief, const char* full) {
  for (const char* prefix : {brief, full}) {
    if (strncmp(option, prefix, strlen(prefix)) == 0) return option + strlen(prefix);
  }
  return nullptr;
}

nvrtcResult size_of(const string& product, size_t* size) {
  *size = product.size();
  return NVRTC_SUCCESS;
}

nvrtcResult copy_of(const string& product, char* place) {
  product.copy(place, product.size());
  return NVRTC_SUCCESS;
}

}  // namespace

const char* nvrtcGetErrorString(nvrtcResult result) {
  switch (result) {
    case NVRTC_ERROR_INVALID_OPTION: return "NVRTC_ERROR_INVALID_OPTION";
    case NVRTC_ERROR_COMPILATION: return "NVRTC_ERROR_COMPILATION";
    default: return "NVRTC_ERROR unknown";
  }
}

nvrtcResult nvrtcVersion(int* major, int* minor) {
  *major = CUDA_VERSION / 1000, *minor = CUDA_VERSION % 1000 / 10;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetNumSupportedArchs(int* count) {
  *count = std::size(chips);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int* list) {
  std::copy(std::begin(chips), std::end(chips), list);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* name, int headers, const char* const*, const char* const*) {
  if (headers) return NVRTC_ERROR_INVALID_INPUT;
  *program = new _nvrtcProgram{source, name};
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  delete *program;
  *program = nullptr;
  return NVRTC_SUCCESS;
}

// Options that change only the GPU's code are ignored; the real NVRTC judges those.
nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* options) {
  Image image{Image::signature, 0, chips[0], true};
  string macros = " -D__CUDACC__ -D__CUDACC_RTC__", contraction = " -ffp-contract=fast";
  for (int i = 0; i < count; i++) {
    if (const char* macro = value_of(options[i], "-D", "--define-macro=")) {
      macros += " -D" + quoted(macro);
    } else if (const char* target = value_of(options[i], "-arch=", "--gpu-architecture=")) {
      image.ptx = sscanf(target, "sm_%d", &image.chip) != 1;
      if (image.ptx && sscanf(target, "compute_%d", &image.chip) != 1) return NVRTC_ERROR_INVALID_OPTION;
    } else if (value_of(options[i], "-fmad=false", "--fmad=false")) {
      contraction = " -ffp-contract=off";
    }
  }
  if (!std::count(std::begin(chips), std::end(chips), image.chip)) return NVRTC_ERROR_INVALID_OPTION;

  // Kernels are found after preprocessing, since macros may write or hide them.
  File source("#line 1 \"" + program->name + "\"\n" + program->source), expanded, object;
  if (!gxx(" -std=c++17 -E -nostdinc" + macros + source.word() + " -o" + expanded.word(), program->log)) return NVRTC_ERROR_COMPILATION;
  string text = expanded.read();
  File whole(text + describe_kernels(text));

  Dl_info self;
  dladdr(chips, &self);
  string library = self.dli_fname, folder = library.substr(0, library.rfind('/'));
  string inputs = " -include " + quoted(folder + "/dialect.h") + whole.word() + " -x none " + quoted(library) + " -lm -lc -lgcc";
  if (!gxx(compile_flags + contraction + inputs + " -o" + object.word(), program->log)) return NVRTC_ERROR_COMPILATION;

  string code = object.read();
  image.bytes = code.size();
  program->image = string(reinterpret_cast<char*>(&image), sizeof image) + code;
  program->ptx = image.ptx;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram p, size_t* size) { return size_of(p->log + '\0', size); }
nvrtcResult nvrtcGetProgramLog(nvrtcProgram p, char* log) { return copy_of(p->log + '\0', log); }
nvrtcResult nvrtcGetPTXSize(nvrtcProgram p, size_t* size) { return size_of(p->image, size); }
nvrtcResult nvrtcGetPTX(nvrtcProgram p, char* ptx) { return copy_of(p->image, ptx); }
// A virtual architecture has no cubin.
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram p, size_t* size) { return size_of(p->ptx ? "" : p->image, size); }
nvrtcResult nvrtcGetCUBIN(nvrtcProgram p, char* cubin) { return copy_of(p->ptx ? "" : p->image, cubin); }
