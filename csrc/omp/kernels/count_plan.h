// How the host describes a count to the CPU's schedule.

typedef struct {
  const pl_plan *plan; // its outputs are the bins, and its partials a table for each split
  long long table;     // how many 32-bit counters one has
  long long stretch;   // how many bins make a work item when they are merged
  // The tiles come in pieces. Each split starts with its own, and then takes the next that is left.
  long long pieces, *dealt;
} pl_count_plan;
