#include "mpi/farewell.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Seconds between looks. Long waits look seldom, as all ranks of a large job may be waiting.
static constexpr double LEAST_PAUSE = 0.25;
static constexpr double MOST_PAUSE = 10;
// A farewell may overtake its rank's last messages, so they get so many seconds of polling.
static constexpr double GRACE = 2;

typedef struct {
  char *farewell; // " id=count" for each communicator, with the collectives begun on it
  double seen_at; // in `polled`
} leaver;

pl_blockage pl_blocked;
static char job[128]; // empty where there are no farewells
static int own_rank, job_size;
static double started_at;
static leaver *leavers; // by rank in the world
static double polled;   // seconds in long waits, less any for which the process was stopped

// ---- Notices, which mpirun keeps by topic and by rank in the world

typedef struct {
  char text[200];
} service;

// One server may keep the names of many jobs.
static service service_of(const char *topic, int rank) {
  service name;
  snprintf(name.text, sizeof name.text, "parlua-%s-%d-%s", topic, rank, job);
  return name;
}

static bool post(const char *topic, int rank, const char *text) {
  return MPI_Publish_name(service_of(topic, rank).text, MPI_INFO_NULL, text) == MPI_SUCCESS;
}

// The text lasts until the next call. nullptr if there is none yet.
static const char *look_up(const char *topic, int rank) {
  static char text[MPI_MAX_PORT_NAME];
  int code = MPI_Lookup_name(service_of(topic, rank).text, MPI_INFO_NULL, text);
  return code == MPI_SUCCESS ? text : nullptr;
}

// ---- Coming and going

// Other launchers may keep no names, and a host's error handler would end the job at a miss.
void pl_say_hello() {
  MPI_Comm_rank(MPI_COMM_WORLD, &own_rank);
  MPI_Comm_size(MPI_COMM_WORLD, &job_size);
  const char *name = getenv("PMIX_NAMESPACE");
  if (job_size == 1 || pl_mpi.is_hosted || !name || !getenv("OMPI_COMM_WORLD_SIZE")) return;
  snprintf(job, sizeof job, "%s", name);
  started_at = MPI_Wtime();
  leavers = calloc((size_t)job_size, sizeof *leavers);
  if (!leavers || !post("came", own_rank, "yes")) *job = '\0';
}

static double pause_after(double waited, double least, double most) {
  return fmin(fmax(waited / 8, least), most);
}

// False if the deadline comes first. The probes move on what this rank has sent.
static bool await_notice(const char *topic, int rank, double deadline) {
  for (double began = MPI_Wtime(); !look_up(topic, rank);) {
    double now = MPI_Wtime(), next_look = now + pause_after(now - began, 0.001, LEAST_PAUSE);
    if (now > deadline) return false;
    for (int has_come; MPI_Wtime() < next_look; usleep(100))
      MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &has_come, MPI_STATUS_IGNORE);
  }
  return true;
}

// All ranks leave MPI_Init together, so one that has not said hello soon after never will.
static bool is_lua(int rank) { return await_notice("came", rank, started_at + 0.5); }

// Open MPI 4's mpirun often crashes or hangs if a job fails while some ranks are in MPI_Finalize.
// So the Lua ranks go in together, when the first of them has seen the others' farewells.
static void await_other_leavers() {
  int first = 0;
  while (first < own_rank && !is_lua(first)) first++;
  if (first < own_rank) {
    await_notice("closed", 0, INFINITY);
    return;
  }
  for (int rank = own_rank + 1; rank < job_size; rank++)
    if (!look_up("left", rank) && is_lua(rank)) await_notice("left", rank, INFINITY);
  post("closed", 0, "yes");
}

// Where there are too many communicators, the oldest are named.
void pl_say_farewell() {
  enum { ENTRY = 32 };
  if (!*job) return;
  char farewell[MPI_MAX_PORT_NAME] = "counts";
  char *at = strchr(farewell, '\0');
  for (const pl_comm *comm = pl_oldest_comm; comm && at + ENTRY < farewell + sizeof farewell;
       comm = comm->next)
    if (comm->size > 1) at += sprintf(at, " %" PRIx64 "=%u", comm->id, comm->collectives_begun);
  post("left", own_rank, farewell);
  await_other_leavers();
}

// ---- Long waits

bool pl_is_time_to_look(pl_vigil *vigil) {
  if (!*job) return false;
  double now = MPI_Wtime();
  if (now < vigil->next_look) return false;
  bool is_first = vigil->next_look == 0;
  if (is_first) vigil->began = now;
  double pause = pause_after(now - vigil->began, LEAST_PAUSE, MOST_PAUSE);
  vigil->next_look = now + pause;
  if (!is_first) polled += pause;
  return !is_first;
}

static int in_world(const pl_comm *comm, int rank) {
  MPI_Group group, world;
  int found;
  MPI_Comm_group(comm->handle, &group);
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_translate_ranks(group, 1, &rank, world, &found);
  MPI_Group_free(&group);
  MPI_Group_free(&world);
  return found;
}

static const leaver *find_leaver(const pl_comm *comm, int rank) {
  int world_rank = in_world(comm, rank);
  leaver *found = &leavers[world_rank];
  const char *farewell = found->farewell ? nullptr : look_up("left", world_rank);
  if (farewell) *found = (leaver){strdup(farewell), polled};
  return found->farewell ? found : nullptr;
}

// Whether the ranks from `first` to `last` have all left, and their messages have had time to come.
static bool are_gone(const pl_comm *comm, int first, int last) {
  double latest = 0;
  for (int rank = first; rank <= last; rank++) {
    if (rank == comm->rank) continue;
    const leaver *found = find_leaver(comm, rank);
    if (!found) return false;
    latest = fmax(latest, found->seen_at);
  }
  return polled - latest >= GRACE;
}

// A rank may well leave while the others finish a collective, so its count decides.
static bool has_skipped_collective(const pl_comm *comm, int rank) {
  const leaver *found = find_leaver(comm, rank);
  char key[24];
  int length = sprintf(key, " %" PRIx64 "=", comm->id);
  const char *entry = found ? strstr(found->farewell, key) : nullptr;
  if (!entry) return false;
  unsigned begun = (unsigned)strtoul(entry + length, nullptr, 10);
  return (int)(begun - comm->collectives_ended) <= 0;
}

static const char *blame(const pl_comm *comm, int rank, const char *ending) {
  static char reason[160];
  char alias[40] = "";
  int world_rank = in_world(comm, rank);
  if (world_rank != rank) sprintf(alias, " (rank %d of the world)", world_rank);
  snprintf(reason, sizeof reason, "this would wait for ever: rank %d%s has ended%s", rank, alias,
           ending);
  return reason;
}

const char *pl_why_forsaken(const pl_comm *comm, int peer) {
  if (peer == MPI_PROC_NULL || peer == comm->rank || comm->size == 1) return nullptr;
  if (peer == MPI_ANY_SOURCE)
    return are_gone(comm, 0, comm->size - 1)
               ? "this would wait for ever: all other ranks have ended"
               : nullptr;
  if (peer != PL_EVERY_RANK) return are_gone(comm, peer, peer) ? blame(comm, peer, "") : nullptr;
  // Each look is at one rank. Those that wait start from different ones, and so share the search.
  static unsigned looks;
  int rank = (comm->rank + 1 + (int)(looks++ % (unsigned)(comm->size - 1))) % comm->size;
  return has_skipped_collective(comm, rank)
             ? blame(comm, rank, " without this call, which every rank must make")
             : nullptr;
}

void pl_give_up(lua_State *L, const char *reason) {
  pl_end_blocking();
  if (L && lua_checkstack(L, 4)) {
    pl_mpi.arrays->where(L);
    luaL_traceback(L, L, lua_pushfstring(L, "%s%s", lua_tostring(L, -1), reason), 0);
    reason = lua_tostring(L, -1);
  }
  fflush(nullptr);
  fprintf(stderr, "parlua: %s%s\n", L ? "" : "a collective is unfinished, and ", reason);
  pl_mpi_abort(1);
}
