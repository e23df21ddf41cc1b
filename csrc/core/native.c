#include "core/native.h"

#include "core/cache.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct {
  const char *name, *option, *variable, *program, *package;
} languages[] = {
    [PL_LANGUAGE_C] = {"C", "-xc", "PARLUA_CC", "cc", "gcc"},
    [PL_LANGUAGE_CXX] = {"C++", "-xc++", "PARLUA_CXX", "c++", "g++"},
};

static const char *const common_flags[] = {"-shared", "-fPIC", "-pipe", "-march=native"};

// A private folder for one compile or one load.
typedef struct {
  char folder[PATH_MAX], input[PATH_MAX + 32], log[PATH_MAX + 32], library[PATH_MAX + 32];
} workshop;

typedef struct {
  const pl_native_source *source;
  char compiler[PATH_MAX];
  workshop place;
} build;

static pl_status open_workshop(workshop *place) {
  const char *temporary = getenv("TMPDIR");
  if (!temporary || !*temporary) temporary = P_tmpdir;
  snprintf(place->folder, sizeof place->folder, "%s/parlua-XXXXXX", temporary);
  if (!mkdtemp(place->folder))
    return pl_fail("cannot make a folder in '%s' to build a kernel: %s; set TMPDIR to another",
                   temporary, strerror(errno));
  // dlopen knows a library by its path, so none may come twice.
  static atomic_uint serial;
  snprintf(place->library, sizeof place->library, "%s/kernel%u.so", place->folder, serial++);
  snprintf(place->input, sizeof place->input, "%s/kernel", place->folder);
  snprintf(place->log, sizeof place->log, "%s/log", place->folder);
  return PL_OK;
}

static void close_workshop(const workshop *place) {
  DIR *files = opendir(place->folder);
  if (!files) return;
  for (const struct dirent *file; (file = readdir(files));) unlinkat(dirfd(files), file->d_name, 0);
  closedir(files);
  rmdir(place->folder);
}

// Searches PATH here, as the cache key needs the compiler's identity even when it does not run.
static pl_status find_compiler(pl_language language, char path[PATH_MAX], struct stat *info) {
  const char *program = getenv(languages[language].variable);
  if (!program || !*program) program = languages[language].program;
  const char *search = strchr(program, '/') ? "" : getenv("PATH");
  for (const char *at = search ? search : "/usr/bin:/bin";; at++) {
    int length = (int)strcspn(at, ":");
    snprintf(path, PATH_MAX, "%.*s%s%s", length, at, length ? "/" : "", program);
    if (stat(path, info) == 0 && S_ISREG(info->st_mode) && access(path, X_OK) == 0) return PL_OK;
    at += length;
    if (!*at) break;
  }
  return pl_fail("no %s compiler: kernels for the CPU are built with '%s', which was not found; "
                 "install %s, or set %s to a compiler",
                 languages[language].name, program, languages[language].package,
                 languages[language].variable);
}

static pl_key processor;

// A home folder may be shared by machines that -march=native treats differently.
static void identify_processor() {
  FILE *info = fopen("/proc/cpuinfo", "re");
  if (!info) return;
  char line[8192];
  while (fgets(line, sizeof line, info) && line[0] != '\n')
    if (!strncmp(line, "model", 5) || !strncmp(line, "flags", 5) || !strncmp(line, "Features", 8) ||
        !strncmp(line, "CPU part", 8))
      pl_key_add_text(&processor, line);
  fclose(info);
}

static pl_key key_of(const pl_native_source *source, const struct stat *compiler) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, identify_processor);
  pl_key key = source->includes;
  int64_t identity[] = {source->language, compiler->st_size, compiler->st_mtime};
  pl_key_add(&key, identity, sizeof identity);
  pl_key_add(&key, &processor, sizeof processor);
  for (size_t i = 0; i < sizeof common_flags / sizeof *common_flags; i++)
    pl_key_add_text(&key, common_flags[i]);
  for (const char *const *flag = source->flags; *flag; flag++) pl_key_add_text(&key, *flag);
  pl_key_add_text(&key, source->source);
  return key;
}

static pl_status spawn_compiler(const build *job, pid_t *child) {
  size_t common = sizeof common_flags / sizeof *common_flags, own = 0;
  while (job->source->flags[own]) own++;
  const char *first[] = {job->compiler,
                         "-o",
                         job->place.library,
                         languages[job->source->language].option,
                         job->place.input,
                         "-xnone",
                         "-I",
                         job->place.folder};
  size_t fixed = sizeof first / sizeof *first;
  size_t variables = 0;
  while (environ && environ[variables]) variables++;
  char **arguments = calloc(fixed + common + own + 1 + variables + 2, sizeof *arguments);
  if (!arguments) return pl_out_of_memory();
  memcpy(arguments, first, sizeof first);
  memcpy(arguments + fixed, common_flags, sizeof common_flags);
  memcpy(arguments + fixed + common, job->source->flags, own * sizeof *arguments);
  char **environment = arguments + fixed + common + own + 1, **next = environment;
  for (size_t i = 0; i < variables; i++)
    if (strncmp(environ[i], "LANGUAGE=", 9) != 0) *next++ = environ[i];
  *next = (char *)"LANGUAGE=C"; // its messages are read, so they must not be translated

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, job->place.log, O_WRONLY | O_CREAT,
                                   0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  int error = posix_spawn(child, job->compiler, &actions, nullptr, arguments, environment);
  posix_spawn_file_actions_destroy(&actions);
  free(arguments);
  return error ? pl_fail("cannot run '%s': %s", job->compiler, strerror(error)) : PL_OK;
}

static pl_status write_empty_headers(const build *job) {
  for (const char *const *name = job->source->empty_headers; name && *name; name++) {
    char path[PATH_MAX + NAME_MAX];
    snprintf(path, sizeof path, "%s/%s", job->place.folder, *name);
    PL_TRY(pl_file_write(path, "", 0));
  }
  return PL_OK;
}

// Loading a library that is cut short ends the process. Its table of sections comes last.
static bool is_whole(const pl_bytes *library) {
  const ElfW(Ehdr) *header = (const void *)library->data;
  return library->size > sizeof *header && memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
         header->e_shoff + (size_t)header->e_shnum * header->e_shentsize <= library->size;
}

static pl_status run_compiler(const build *job, pl_bytes *output) {
  PL_TRY(write_empty_headers(job));
  PL_TRY(pl_file_write(job->place.input, job->source->source, strlen(job->source->source)));
  pid_t child;
  PL_TRY(spawn_compiler(job, &child));
  int outcome = 0; // stays 0 under a host that reaps children itself; the output then tells
  while (waitpid(child, &outcome, 0) < 0 && errno == EINTR) {
  }
  if (WIFSIGNALED(outcome))
    return pl_fail("the compiler '%s' was stopped: %s", job->compiler,
                   strsignal(WTERMSIG(outcome)));
  if (outcome == 0 && pl_file_read(job->place.library, output) == PL_OK) {
    if (is_whole(output)) return PL_OK;
    free(output->data);
    return pl_fail("the compiler '%s' left its output unfinished", job->compiler);
  }
  pl_bytes log;
  PL_TRY(pl_file_read(job->place.log, &log));
  pl_status status = log.size ? pl_fail("%s", log.data)
                              : pl_fail("the compiler '%s' failed without a word", job->compiler);
  free(log.data);
  return status;
}

static pl_status compile(void *context, pl_bytes *output) {
  build *job = context;
  PL_TRY(open_workshop(&job->place));
  pl_status status = run_compiler(job, output);
  close_workshop(&job->place);
  return status;
}

pl_status pl_native_build(const pl_native_source *source, pl_bytes *binary) {
  build job = {.source = source};
  struct stat compiler;
  PL_TRY(find_compiler(source->language, job.compiler, &compiler));
  return pl_cache_binary(key_of(source, &compiler), compile, &job, binary);
}

pl_status pl_native_open(const pl_bytes *binary, void **library) {
  workshop place;
  PL_TRY(open_workshop(&place));
  pl_status status = pl_file_write(place.library, binary->data, binary->size);
  if (status == PL_OK && !(*library = dlopen(place.library, RTLD_NOW | RTLD_LOCAL)))
    status = pl_fail("cannot load a compiled kernel: %s; if that folder allows no programs, set "
                     "TMPDIR to another",
                     dlerror());
  close_workshop(&place);
  return status;
}

pl_status pl_native_load(const pl_native_source *source, void **library) {
  pl_bytes binary;
  PL_TRY(pl_native_build(source, &binary));
  pl_status status = pl_native_open(&binary, library);
  free(binary.data);
  return status;
}
