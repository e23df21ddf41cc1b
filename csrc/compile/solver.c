// Equations are solved exactly, by Euclid's steps. Then unknowns are eliminated from the
// inequalities by Fourier and Motzkin's method, and each result is tightened to whole numbers.
// Dropping a condition only allows more solutions, so that is the answer to overflow and to size.
#include "compile/solver.h"

#include "core/util.h"

#include <string.h>

enum { MOST_SPLITS = 5 }; // each "not 0" doubles the work

// `to` becomes to * scale + from * times. False if a number grows too large.
static bool combine(pl_condition *to, int64_t scale, const pl_condition *from, int64_t times,
                    int unknowns) {
  for (int i = -1; i < unknowns; i++) {
    int64_t *own = i < 0 ? &to->constant : &to->factor[i];
    __int128 sum =
        (__int128)*own * scale + (__int128)(i < 0 ? from->constant : from->factor[i]) * times;
    if (sum > INT64_MAX / 2 || sum < -(INT64_MAX / 2)) return false;
    *own = (int64_t)sum;
  }
  return true;
}

static int64_t gcd(int64_t a, int64_t b) { return b == 0 ? pl_abs(a) : gcd(b, a % b); }

static void drop(pl_system *system, int index) {
  system->condition[index] = system->condition[--system->count];
}

// Divides each condition by its factors' divisor, and drops those that say nothing new.
// False if one cannot hold.
static bool tighten(pl_system *system) {
  size_t bytes = (size_t)system->unknowns * sizeof(int64_t);
  for (int i = system->count - 1; i >= 0; i--) {
    pl_condition *it = &system->condition[i];
    int64_t divisor = 0;
    for (int k = 0; k < system->unknowns && divisor != 1; k++)
      divisor = gcd(it->factor[k], divisor);
    int64_t rest = divisor ? it->constant % divisor : it->constant;
    if (it->is == PL_ZERO ? rest != 0 : divisor == 0 && rest < 0) return false;
    bool is_idle = divisor == 0;
    if (divisor > 1) {
      for (int k = 0; k < system->unknowns; k++) it->factor[k] /= divisor;
      it->constant = it->constant / divisor - (rest < 0);
    }
    for (pl_condition *other = it + 1; !is_idle && other < system->condition + system->count;
         other++) {
      is_idle = it->is == PL_NOT_NEGATIVE && other->is == PL_NOT_NEGATIVE &&
                memcmp(it->factor, other->factor, bytes) == 0;
      if (is_idle) other->constant = pl_min(other->constant, it->constant);
    }
    if (is_idle) drop(system, i);
  }
  return true;
}

// One step towards ridding the system of an equation.
static void reduce_equation(pl_system *system, int index) {
  pl_condition equation = system->condition[index];
  int least = -1;
  for (int k = 0; k < system->unknowns; k++)
    if (equation.factor[k] &&
        (least < 0 || pl_abs(equation.factor[k]) < pl_abs(equation.factor[least])))
      least = k;
  int64_t pivot = equation.factor[least];
  if (pl_abs(pivot) > 1) {
    // A change of unknown, under which the equation's other factors become their remainders.
    for (int k = 0; k < system->unknowns; k++)
      equation.factor[k] = k == least ? 0 : equation.factor[k] / pivot;
    equation.constant = 0;
    pivot = 1;
  }
  for (int i = system->count - 1; i >= 0; i--) {
    pl_condition *it = &system->condition[i];
    if (it->factor[least] &&
        !combine(it, 1, &equation, -it->factor[least] * pivot, system->unknowns))
      drop(system, i);
  }
}

// The cheapest to eliminate, preferring one for which that loses nothing; -1 if none is left.
static int choose_unknown(const pl_system *system) {
  int best = -1, lowest = 0;
  for (int k = 0; k < system->unknowns; k++) {
    int count[2] = {};
    bool steep[2] = {};
    for (int i = 0; i < system->count; i++) {
      int64_t factor = system->condition[i].factor[k];
      count[factor > 0] += factor != 0;
      steep[factor > 0] |= pl_abs(factor) > 1;
    }
    int cost = count[0] * count[1] + (steep[0] && steep[1]) * PL_MAX_CONDITIONS * PL_MAX_CONDITIONS;
    if (count[0] + count[1] > 0 && (best < 0 || cost < lowest)) best = k, lowest = cost;
  }
  return best;
}

static void eliminate(pl_system *system, int unknown) {
  int count = system->count;
  for (const pl_condition *low = system->condition; low < system->condition + count; low++)
    for (const pl_condition *high = system->condition;
         low->factor[unknown] > 0 && high < system->condition + count; high++) {
      if (high->factor[unknown] >= 0 || system->count == PL_MAX_CONDITIONS) continue;
      pl_condition *sum = &system->condition[system->count];
      *sum = *low;
      system->count +=
          combine(sum, -high->factor[unknown], high, low->factor[unknown], system->unknowns);
    }
  for (int i = count - 1; i >= 0; i--)
    if (system->condition[i].factor[unknown]) drop(system, i);
}

static bool leads_to_contradiction(pl_system *system) {
  while (tighten(system)) {
    int equation = 0;
    while (equation < system->count && system->condition[equation].is != PL_ZERO) equation++;
    if (equation < system->count) {
      reduce_equation(system, equation);
      continue;
    }
    int unknown = choose_unknown(system);
    if (unknown < 0) return false;
    eliminate(system, unknown);
  }
  return true;
}

bool pl_is_unsolvable(const pl_system *system, pl_system *scratch) {
  // Each bit of `signs` makes one of the last sums that are not 0 positive or negative.
  for (unsigned signs = 0, cases = 1; signs < cases; signs++) {
    int splits = 0;
    scratch->unknowns = system->unknowns;
    scratch->count = 0;
    for (int i = system->count - 1; i >= 0; i--) {
      pl_condition it = system->condition[i];
      if (it.is == PL_NOT_ZERO) {
        if (splits == MOST_SPLITS) continue;
        static const pl_condition one = {.constant = 1};
        if (!combine(&it, signs >> splits++ & 1 ? -1 : 1, &one, -1, system->unknowns)) continue;
        it.is = PL_NOT_NEGATIVE;
      }
      scratch->condition[scratch->count++] = it;
    }
    cases = 1U << splits;
    if (!leads_to_contradiction(scratch)) return false;
  }
  return true;
}
