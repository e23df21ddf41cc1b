// Ranks on one machine divide its cores. Left alone, two ranks would use one core each, and more
// ranks would each start a thread for every core of a socket.
#include "core/launcher.h"
#include "core/util.h"
#include "mpi/process.h"

#include <dirent.h>
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

// The first line of the file that `format` and `number` name, read by `pattern`.
static int read_number(const char *format, int number, const char *pattern) {
  char path[100], line[200];
  snprintf(path, sizeof path, format, number);
  FILE *file = fopen(path, "re");
  int found = 0;
  while (file && fgets(line, sizeof line, file) && sscanf(line, pattern, &found) != 1) {
  }
  if (file) fclose(file);
  return found;
}

// The launcher makes each rank the leader of a process group, perhaps by way of a script.
static pid_t find_launcher() { return read_number("/proc/%d/status", getpgrp(), "PPid: %d"); }

static void find_launchers_cpus(pid_t launcher, const cpu_set_t *own, cpu_set_t *all) {
  if (launcher <= 0 || sched_getaffinity(launcher, sizeof *all, all) != 0) CPU_ZERO(all);
  CPU_OR(all, all, own);
}

// Open MPI 5 does not pass its options on, so they are read from its command line. On the other
// hosts the launcher is a daemon, which shows none.
static bool is_mpirun_without_wishes(pid_t launcher) {
  static const char *const wishes[] = {"bind", "map-by", "mapping", "cpu-", "cpus-", "rankfile"};
  char path[100], *word = nullptr;
  size_t room = 0;
  snprintf(path, sizeof path, "/proc/%d/cmdline", launcher);
  FILE *file = fopen(path, "re");
  bool is_plain = file && getdelim(&word, &room, '\0', file) > 0 && !strstr(word, "prted");
  while (is_plain && getdelim(&word, &room, '\0', file) > 0)
    for (int i = 0; i < PL_COUNT(wishes); i++) is_plain &= !strstr(word, wishes[i]);
  free(word);
  if (file) fclose(file);
  return is_plain;
}

// Whether mpirun bound this rank as it saw fit, with no word from the user.
static bool is_bound_by_default(pid_t launcher) {
  static const char *const wishes[] = {"OMPI_MCA_hwloc_base_binding_policy",
                                       "OMPI_MCA_hwloc_base_bind_to_core",
                                       "OMPI_MCA_hwloc_base_bind_to_socket",
                                       "OMPI_MCA_hwloc_base_cpu_list",
                                       "OMPI_MCA_hwloc_base_cpu_set",
                                       "OMPI_MCA_rmaps_base_mapping_policy",
                                       "OMPI_MCA_rmaps_base_cpus_per_rank",
                                       "OMPI_MCA_orte_rankfile",
                                       "PRTE_MCA_hwloc_default_binding_policy",
                                       "PRTE_MCA_hwloc_default_cpu_list",
                                       "PRTE_MCA_rmaps_default_mapping_policy",
                                       "OMP_PLACES",
                                       "OMP_PROC_BIND",
                                       "GOMP_CPU_AFFINITY"};
  for (int i = 0; i < PL_COUNT(wishes); i++)
    if (getenv(wishes[i])) return false;
  return getenv("OMPI_MCA_orte_bound_at_launch") ||
         (getenv("PRTE_LAUNCHED") && is_mpirun_without_wishes(launcher));
}

static int compare_places(const void *a, const void *b) {
  return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

// A run of the CPUs in the order of socket and core, so that a core's threads stay together.
static void choose_cpus(const cpu_set_t *all, pl_local_ranks local, cpu_set_t *own) {
#define TOPOLOGY "/sys/devices/system/cpu/cpu%d/topology/"
  int64_t places[CPU_SETSIZE], count = 0;
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
    if (!CPU_ISSET(cpu, all)) continue;
    int64_t socket = pl_max(0, read_number(TOPOLOGY "physical_package_id", cpu, "%d"));
    int64_t core = read_number(TOPOLOGY "thread_siblings_list", cpu, "%d");
    places[count++] = (socket * CPU_SETSIZE + core) * CPU_SETSIZE + cpu;
  }
  qsort(places, (size_t)count, sizeof *places, compare_places);
  CPU_ZERO(own);
  for (int64_t i = count * local.rank / local.size; i < count * (local.rank + 1) / local.size; i++)
    CPU_SET(places[i] % CPU_SETSIZE, own);
}

// OpenMP may have started threads already.
static void bind_threads(const cpu_set_t *cpus) {
  DIR *threads = opendir("/proc/self/task");
  for (struct dirent *entry; threads && (entry = readdir(threads));)
    sched_setaffinity((pid_t)strtol(entry->d_name, nullptr, 10), sizeof *cpus, cpus);
  if (threads) closedir(threads);
}

void pl_share_cores() {
  pl_local_ranks local = pl_find_local_ranks();
  cpu_set_t own, all;
  if (local.size == 0 || sched_getaffinity(0, sizeof own, &own) != 0) return;
  // A count that the user has set is not the one that OpenMP would have chosen.
  bool is_counted = getenv("OMP_NUM_THREADS") || omp_get_max_threads() != omp_get_num_procs();
  pid_t launcher = find_launcher();
  find_launchers_cpus(launcher, &own, &all);
  if (is_bound_by_default(launcher) && local.size <= CPU_COUNT(&all)) {
    choose_cpus(&all, local, &own);
    bind_threads(&own);
  }
  int share = (int)pl_max(1, CPU_COUNT(&all) / local.size);
  if (!is_counted) omp_set_num_threads((int)pl_min(share, omp_get_num_procs()));
}
