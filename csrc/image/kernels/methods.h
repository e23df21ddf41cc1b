// The ways to find a value between samples. The host includes the names alone.

typedef enum { PL_NEAREST_SAMPLE, PL_LINEAR, PL_CUBIC } pl_method;

// How many samples a method reads along an axis.
#define PL_TAPS_OF(method) (1 << (method))

#ifdef PL_FUNCTION
// Keys's cubic with a = -1/2, which keeps ramps straight: up to a distance of 1, and from 1 to 2.
PL_FUNCTION pl_real pl_cubic_near(pl_real d) { return pl_mad(pl_mad(1.5f, d, -2.5f), d * d, 1); }
PL_FUNCTION pl_real pl_cubic_far(pl_real d) { return -0.5f * (d - 1) * (d - 2) * (d - 2); }

// The weight of a sample at a distance that is within the method's reach.
PL_FUNCTION pl_real pl_weight(pl_real distance) {
  if (PL_METHOD == PL_LINEAR) return 1 - distance;
  return distance < 1 ? pl_cubic_near(distance) : pl_cubic_far(distance);
}
#endif
