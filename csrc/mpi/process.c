// Starting and ending MPI. Whoever starts it ends it.
#include "mpi/process.h"

#include "core/launcher.h"
#include "mpi/arguments.h"
#include "mpi/request.h"

#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

pl_mpi_process pl_mpi;

static thread_local bool is_caller;
static atomic_bool has_started;
static bool
    is_forked; // this is a child, which shares the rank's connections and must leave them be
static char start_failure[400];

// ---- Ending

static bool is_finalised() {
  int finalised;
  MPI_Finalized(&finalised);
  return finalised;
}

void pl_mpi_abort(int status) {
  int rank, size;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  fflush(nullptr);
  fprintf(stderr, "parlua: rank %d of %d ends the job with status %d\n", rank, size, status);
  MPI_Abort(MPI_COMM_WORLD, status);
  _Exit(status);
}

// Finalising waits for every rank, so a rank that has failed would hang those that wait for it.
static void on_process_exit(int status, void *unused) {
  if (is_forked || is_finalised()) return;
  int size;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (status != 0 && size > 1) pl_mpi_abort(status);
  fflush(nullptr);
  MPI_Finalize();
}

// MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF, whoever calls it.
static int on_finalise(MPI_Comm self, int key, void *value, void *unused) {
  if (is_caller) pl_finish_requests();
  pl_mpi.has_ended = true;
  pl_say_farewell();
  return MPI_SUCCESS;
}

// ---- Starting

// A receive of unknown size cannot be posted, so it must be served while any call blocks. Polling
// will not do in a collective, since MPI_Ibarrier does not meet a C rank's MPI_Barrier. Open MPI
// calls registered functions while it waits, and builds its own non-blocking collectives that way.
static int advance_while_blocked() {
  if (!(pl_has_requests() || pl_blocked.comm) || !pl_mpi_is_usable()) return 0;
  if (pl_has_requests()) pl_advance();
  pl_watch_blocked();
  return 0;
}

static void use_extensions() {
  int (*call_back)(int (*)(void)) = dlsym(RTLD_DEFAULT, "opal_progress_register");
  pl_mpi.calls_back = call_back && call_back(advance_while_blocked) == 0;
  int (*is_cuda_aware)(void) = dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support");
  pl_mpi.gpu_flag = is_cuda_aware && is_cuda_aware() == 1 ? PARLUA_ON_GPU : 0;
}

// Under another MPI's launcher each process would run the whole job alone.
static void check_launcher() {
  static const char *const job_sizes[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
                                          "SLURM_STEP_NUM_TASKS"};
  int size, length;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int i = 0; i < 3 && size == 1; i++) {
    int launched = pl_launcher_number(job_sizes[i], 0);
    if (launched == 1) return; // the first that is set is the nearest launcher's
    if (launched < 1) continue;
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Get_library_version(library, &length);
    library[strcspn(library, ",\n")] = '\0';
    snprintf(start_failure, sizeof start_failure,
             "expected %d ranks, as %s says, but MPI sees one: the launcher belongs to another "
             "MPI. Use the mpirun of %.100s, which parlua was built with",
             launched, job_sizes[i], library);
    return;
  }
}

static void initialise() {
  pl_share_cores();
  // Without mpirun, Open MPI would start a daemon that only MPI_Comm_spawn needs.
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
  int level, code = MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &level);
  if (code != MPI_SUCCESS) {
    snprintf(start_failure, sizeof start_failure, "MPI did not start: error %d", code);
    return;
  }
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  on_exit(on_process_exit, nullptr);
  check_launcher();
}

static bool host_allows_this_thread() {
  int level, is_main;
  MPI_Query_thread(&level);
  MPI_Is_thread_main(&is_main);
  return is_main || level >= MPI_THREAD_SERIALIZED;
}

static bool is_worker_thread() {
  for (int level = omp_get_level(); level > 0; level--)
    if (omp_get_ancestor_thread_num(level) != 0) return true;
  return false;
}

static void note_fork() { is_forked = true; }

// Gives a reason, or nullptr.
static const char *start(const parlua_api *arrays) {
  int is_running, key, found, length, *largest_tag;
  if (is_finalised()) return "expected MPI to be running, but it has been finalised";
  MPI_Initialized(&is_running);
  if (is_worker_thread() || (is_running && !host_allows_this_thread()))
    return "expected the first use of MPI on the main thread, got it on another";
  pl_mpi.arrays = arrays;
  pl_mpi.is_hosted = is_running;
  if (!is_running) initialise();
  if (*start_failure) return start_failure;

  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &largest_tag, &found);
  pl_mpi.largest_tag = *largest_tag;
  MPI_Get_processor_name(pl_mpi.processor_name, &length);
  pl_mpi.is_mixed = pl_launcher_number("OMPI_NUM_APP_CTX", 1) > 1;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalise, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
  use_extensions();
  pthread_atfork(nullptr, nullptr, note_fork);
  pl_say_hello();
  is_caller = true;
  has_started = true;
  return nullptr;
}

void pl_mpi_start(lua_State *L) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  const parlua_api *arrays = parlua_open(L);
  pthread_mutex_lock(&lock);
  const char *failure = *start_failure ? start_failure : has_started ? nullptr : start(arrays);
  pthread_mutex_unlock(&lock);
  if (failure) pl_mpi_error(L, "%s", failure);
}

bool pl_mpi_is_usable() { return is_caller && !pl_mpi.has_ended && !is_forked; }

void pl_mpi_check_usable(lua_State *L) {
  if (pl_mpi_is_usable()) return;
  if (is_forked) pl_mpi_error(L, "a child of fork() cannot use MPI, which its parent had started");
  pl_mpi_error(L, is_caller ? "expected MPI to be running, but it has been finalised"
                            : "expected a call from the thread that started MPI, got one from "
                              "another; in a parallel region, make it inside omp.master");
}
