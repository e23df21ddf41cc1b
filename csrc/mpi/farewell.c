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
  char *farewell; // see post_counts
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

// Posts `head`, and then " id=count" for each communicator, with the collectives begun on it. Where
// there are too many, the oldest are named.
static void post_counts(const char *topic, const char *head) {
  enum { ENTRY = 32 };
  char text[MPI_MAX_PORT_NAME];
  char *at = stpcpy(text, head);
  for (const pl_comm *comm = pl_oldest_comm; comm && at + ENTRY < text + sizeof text;
       comm = comm->next)
    if (comm->size > 1) at += sprintf(at, " %" PRIx64 "=%u", comm->id, comm->collectives_begun);
  post(topic, own_rank, text);
}

void pl_say_farewell() {
  if (!*job) return;
  post_counts("left", "counts");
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

static int translate(int rank, MPI_Comm from, MPI_Comm to) {
  MPI_Group old, new;
  int found;
  MPI_Comm_group(from, &old);
  MPI_Comm_group(to, &new);
  MPI_Group_translate_ranks(old, 1, &rank, new, &found);
  MPI_Group_free(&old);
  MPI_Group_free(&new);
  return found;
}

static int in_world(const pl_comm *comm, int rank) {
  return translate(rank, comm->handle, MPI_COMM_WORLD);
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

// Turns count from 0, and wrap.
static bool has_begun(unsigned count, unsigned turn) { return (int)(count - turn) > 0; }

// Whether a notice's counts show that its rank had not come to that turn.
static bool is_short_of(const char *counts, const pl_comm *comm, unsigned turn) {
  char key[24];
  int length = sprintf(key, " %" PRIx64 "=", comm->id);
  const char *entry = strstr(counts, key);
  return entry && !has_begun((unsigned)strtoul(entry + length, nullptr, 10), turn);
}

static const char *blame(const pl_comm *comm, int rank, const char *deed) {
  static char reason[200];
  char alias[40] = "";
  int world_rank = in_world(comm, rank);
  if (world_rank != rank) sprintf(alias, " (rank %d of the world)", world_rank);
  snprintf(reason, sizeof reason, "this would wait for ever: rank %d%s %s", rank, alias, deed);
  return reason;
}

// A look is at one rank. Those that wait start from different ones, and so share the search.
static int next_suspect(const pl_comm *comm, unsigned *looks) {
  return (comm->rank + 1 + (int)((*looks)++ % (unsigned)(comm->size - 1))) % comm->size;
}

const char *pl_why_forsaken(const pl_comm *comm, int peer) {
  static unsigned looks;
  if (peer == MPI_PROC_NULL || peer == comm->rank || comm->size == 1) return nullptr;
  if (peer == MPI_ANY_SOURCE)
    return are_gone(comm, 0, comm->size - 1)
               ? "this would wait for ever: all other ranks have ended"
               : nullptr;
  if (peer != PL_EVERY_RANK)
    return are_gone(comm, peer, peer) ? blame(comm, peer, "has ended") : nullptr;
  // A rank may well leave while the others finish a collective, so its count decides.
  int rank = next_suspect(comm, &looks);
  const leaver *found = find_leaver(comm, rank);
  return found && is_short_of(found->farewell, comm, comm->collectives_ended)
             ? blame(comm, rank, "has ended without this call, which every rank must make")
             : nullptr;
}

// ---- Two ranks in different collectives

// The notice is not taken back when the call ends. It counts only while its reader has not begun
// that call, and until then the call cannot end.
static void post_blockage() {
  static bool has_posted;
  const pl_comm *comm = pl_blocked.comm;
  char head[48];
  sprintf(head, "%" PRIx64 " %u %d", comm->id, comm->collectives_begun - 1, pl_blocked.meeting);
  if (has_posted) MPI_Unpublish_name(service_of("waits", own_rank).text, MPI_INFO_NULL, head);
  post_counts("waits", head);
  has_posted = pl_blocked.is_posted = true;
}

static bool waits_elsewhere(int world_rank) {
  const pl_comm *comm = pl_blocked.comm, *its = pl_oldest_comm;
  const char *notice = look_up("waits", world_rank);
  if (!notice) return false;
  char *rest;
  uint64_t id = strtoull(notice, &rest, 16);
  unsigned turn = (unsigned)strtoul(rest, &rest, 10), own_turn = comm->collectives_begun - 1;
  pl_meeting meeting = (pl_meeting)strtoul(rest, &rest, 10);
  if (id == comm->id) return turn == own_turn && meeting != pl_blocked.meeting;
  while (its && (its->id != id || its->size == 1)) its = its->next;
  // The parts of a split share an id.
  return its && translate(world_rank, MPI_COMM_WORLD, its->handle) != MPI_UNDEFINED &&
         !has_begun(its->collectives_begun, turn) && is_short_of(rest, comm, own_turn);
}

void pl_examine_blocked() {
  static unsigned looks;
  const pl_comm *comm = pl_blocked.comm;
  const char *reason = pl_why_forsaken(comm, PL_EVERY_RANK);
  if (reason) pl_give_up(pl_blocked.L, reason);
  if (pl_blocked.meeting == PL_NO_MEETING || comm->size == 1) return;
  if (!pl_blocked.is_posted) post_blockage();
  int rank = next_suspect(comm, &looks);
  if (waits_elsewhere(in_world(comm, rank)))
    pl_give_up(pl_blocked.L, blame(comm, rank,
                                   "waits for this one in another collective call; "
                                   "every rank must make the same calls"));
}

// ---- The end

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
