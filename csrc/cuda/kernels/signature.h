// Lets the compiler describe a kernel's parameters, or a variable, in a list of pl_type that is
// read from the binary. It follows types.h.
template <class T> struct pl_tag {};

// The types count as pl_dtype does.
template <class T> __device__ constexpr int pl_integer_code() {
  int unsigned_step = T(-1) > T(0);
  return unsigned_step + (sizeof(T) == 1 ? 1 : sizeof(T) == 2 ? 3 : sizeof(T) == 4 ? 5 : 7);
}

template <class T> __device__ constexpr int pl_type_code(pl_tag<T>) {
  if constexpr (__is_enum(T)) return pl_integer_code<__underlying_type(T)>();
  return PL_OTHER_TYPE;
}

#define PL_TYPE_CODE(T, code)                                                                      \
  __device__ constexpr int pl_type_code(pl_tag<T>) { return code; }
#define PL_INTEGER_CODES(T)                                                                        \
  PL_TYPE_CODE(signed T, pl_integer_code<signed T>())                                              \
  PL_TYPE_CODE(unsigned T, pl_integer_code<unsigned T>())
PL_TYPE_CODE(bool, 0)
PL_INTEGER_CODES(char)
PL_INTEGER_CODES(short)
PL_INTEGER_CODES(int)
PL_INTEGER_CODES(long)
PL_INTEGER_CODES(long long)
PL_TYPE_CODE(float, 9)
PL_TYPE_CODE(double, 10)
PL_TYPE_CODE(char, PL_PLAIN_CHAR)
PL_TYPE_CODE(void, PL_VOID)

template <class T> struct pl_plain {
  typedef T type;
};
template <class T> struct pl_plain<const T> : pl_plain<T> {};
template <class T> struct pl_plain<volatile T> : pl_plain<T> {};
template <class T> struct pl_plain<const volatile T> : pl_plain<T> {};
template <class T> using pl_tag_of = pl_tag<typename pl_plain<T>::type>;

// ---- Fields. A plain struct has as many as its braces take, and a structured binding names them.

template <int N> struct pl_number : pl_number<N - 1> {};
template <> struct pl_number<0> {};
template <class... Fields> struct pl_fields {};

template <class... Fields> __device__ pl_fields<Fields...> pl_list(const Fields &...) { return {}; }

template <class Derived> struct pl_any_base {
  template <class Base, char (*)[__is_base_of(Base, Derived) ? 1 : -1] = nullptr>
  __device__ operator Base() const;
};
template <class T> __device__ constexpr auto pl_has_base(int) -> decltype(T{pl_any_base<T>()}, 0);
template <class T> __device__ constexpr char pl_has_base(...);

// Empty braces, unlike values, cannot spill into a field that is an array.
template <class T> __device__ constexpr int pl_field_count(pl_number<0>) { return 0; }
#define PL_BRACES_1                                                                                \
  {                                                                                                \
  }
#define PL_BRACES_2                                                                                \
  PL_BRACES_1, {}
#define PL_BRACES_3                                                                                \
  PL_BRACES_2, {}
#define PL_BRACES_4                                                                                \
  PL_BRACES_3, {}
#define PL_BRACES_5                                                                                \
  PL_BRACES_4, {}
#define PL_BRACES_6                                                                                \
  PL_BRACES_5, {}
#define PL_BRACES_7                                                                                \
  PL_BRACES_6, {}
#define PL_BRACES_8                                                                                \
  PL_BRACES_7, {}
#define PL_BRACES_9                                                                                \
  PL_BRACES_8, {}
#define PL_BRACES_10                                                                               \
  PL_BRACES_9, {}
#define PL_BRACES_11                                                                               \
  PL_BRACES_10, {}
#define PL_BRACES_12                                                                               \
  PL_BRACES_11, {}
#define PL_BRACES_13                                                                               \
  PL_BRACES_12, {}
#define PL_BRACES_14                                                                               \
  PL_BRACES_13, {}
#define PL_BRACES_15                                                                               \
  PL_BRACES_14, {}
#define PL_BRACES_16                                                                               \
  PL_BRACES_15, {}
#define PL_BRACES_17                                                                               \
  PL_BRACES_16, {}
#define PL_BRACES_18                                                                               \
  PL_BRACES_17, {}
#define PL_BRACES_19                                                                               \
  PL_BRACES_18, {}
#define PL_BRACES_20                                                                               \
  PL_BRACES_19, {}
#define PL_BRACES_21                                                                               \
  PL_BRACES_20, {}
#define PL_BRACES_22                                                                               \
  PL_BRACES_21, {}
#define PL_BRACES_23                                                                               \
  PL_BRACES_22, {}
#define PL_BRACES_24                                                                               \
  PL_BRACES_23, {}
#define PL_BRACES_25                                                                               \
  PL_BRACES_24, {}
#define PL_BRACES_26                                                                               \
  PL_BRACES_25, {}
#define PL_BRACES_27                                                                               \
  PL_BRACES_26, {}
#define PL_BRACES_28                                                                               \
  PL_BRACES_27, {}
#define PL_BRACES_29                                                                               \
  PL_BRACES_28, {}
#define PL_BRACES_30                                                                               \
  PL_BRACES_29, {}
#define PL_BRACES_31                                                                               \
  PL_BRACES_30, {}
#define PL_BRACES_32                                                                               \
  PL_BRACES_31, {}

#define PL_FIELDS(number, ...)                                                                     \
  template <class Struct, class = decltype(Struct{PL_BRACES_##number})>                            \
  __device__ constexpr int pl_field_count(pl_number<number>) {                                     \
    return number;                                                                                 \
  }                                                                                                \
  template <class Struct> __device__ auto pl_split(const Struct &all, char (*)[number]) {          \
    const auto &[__VA_ARGS__] = all;                                                               \
    return pl_list(__VA_ARGS__);                                                                   \
  }
// clang-format off
PL_FIELDS(1, a)
PL_FIELDS(2, a,b)
PL_FIELDS(3, a,b,c)
PL_FIELDS(4, a,b,c,d)
PL_FIELDS(5, a,b,c,d,e)
PL_FIELDS(6, a,b,c,d,e,f)
PL_FIELDS(7, a,b,c,d,e,f,g)
PL_FIELDS(8, a,b,c,d,e,f,g,h)
PL_FIELDS(9, a,b,c,d,e,f,g,h,i)
PL_FIELDS(10, a,b,c,d,e,f,g,h,i,j)
PL_FIELDS(11, a,b,c,d,e,f,g,h,i,j,k)
PL_FIELDS(12, a,b,c,d,e,f,g,h,i,j,k,l)
PL_FIELDS(13, a,b,c,d,e,f,g,h,i,j,k,l,m)
PL_FIELDS(14, a,b,c,d,e,f,g,h,i,j,k,l,m,n)
PL_FIELDS(15, a,b,c,d,e,f,g,h,i,j,k,l,m,n,o)
PL_FIELDS(16, a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p)
PL_FIELDS(17, a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q)
PL_FIELDS(18, a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r)
PL_FIELDS(19, a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s)
PL_FIELDS(20, a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s,t)
PL_FIELDS(21, a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s,t,u)
PL_FIELDS(22, a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s,t,u,v)
PL_FIELDS(23, a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s,t,u,v,w)
PL_FIELDS(24, a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s,t,u,v,w,x)
PL_FIELDS(25, a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s,t,u,v,w,x,y)
PL_FIELDS(26, a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s,t,u,v,w,x,y,z)
PL_FIELDS(27, a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s,t,u,v,w,x,y,z,A)
PL_FIELDS(28, a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s,t,u,v,w,x,y,z,A,B)
PL_FIELDS(29, a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s,t,u,v,w,x,y,z,A,B,C)
PL_FIELDS(30, a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s,t,u,v,w,x,y,z,A,B,C,D)
PL_FIELDS(31, a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s,t,u,v,w,x,y,z,A,B,C,D,E)
PL_FIELDS(32, a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s,t,u,v,w,x,y,z,A,B,C,D,E,F)
// clang-format on
template <class T, class = decltype(T{PL_BRACES_32, {}})>
__device__ constexpr int pl_field_count(pl_number<33>) {
  return 0;
}

template <class... Types> struct pl_set : pl_tag<Types>... {};
#define PL_WIDTHS(name) name##1, name##2, name##3, name##4
#define PL_SIGNS(name) PL_WIDTHS(name), PL_WIDTHS(u##name)
template <class T> __device__ constexpr bool pl_is_vector() {
  typedef pl_set<PL_SIGNS(char), PL_SIGNS(short), PL_SIGNS(int), PL_SIGNS(long), PL_SIGNS(longlong),
                 PL_WIDTHS(float), PL_WIDTHS(double)>
      vectors;
  return __is_base_of(pl_tag<T>, vectors);
}

// How many fields can be named, or 0. Some structs stop the compiler, which is then asked
// again about vector types alone.
template <class T> __device__ constexpr int pl_open_fields() {
  if constexpr (__is_class(T) && __is_trivially_copyable(T))
    if constexpr (__is_aggregate(T) && (PL_OPEN_STRUCTS || pl_is_vector<T>()))
      if constexpr (sizeof(pl_has_base<T>(0)) == 1) return pl_field_count<T>(pl_number<33>());
  return 0;
}
template <> __device__ constexpr int pl_open_fields<dim3>() { return 3; }

template <class T>
using pl_field_types =
    decltype(pl_split(*(const T *)nullptr, (char (*)[pl_open_fields<T>()]) nullptr));

// ---- A type as an array

template <class T> __device__ constexpr pl_type pl_outline(pl_tag<T>);

__device__ constexpr pl_type pl_repeat(pl_type type, unsigned count) {
  for (unsigned axis = PL_DEEPEST_AXES - 1; axis > 0; axis--)
    type.extent[axis] = type.extent[axis - 1];
  type.extent[0] = count;
  type.axes++;
  return type;
}

template <class T> __device__ constexpr pl_type pl_bytes_of(unsigned code) {
  return {code, sizeof(T),  alignof(T), 0, 0, 0, pl_type_code(pl_tag<unsigned char>()),
          1,    {sizeof(T)}};
}

template <class T, unsigned long N> __device__ constexpr pl_type pl_outline(pl_tag<T[N]>) {
  pl_type type = pl_repeat(pl_outline(pl_tag_of<T>()), N);
  type.code = PL_C_ARRAY;
  type.size = sizeof(T[N]);
  type.count = N;
  return type;
}

template <class T, class... Fields>
__device__ constexpr pl_type pl_join_fields(pl_fields<Fields...> *) {
  const pl_type fields[] = {pl_outline(pl_tag_of<Fields>())...};
  pl_type type = pl_bytes_of<T>(PL_STRUCT);
  type.count = sizeof...(Fields);
  unsigned elements = 0;
  for (const pl_type &field : fields) {
    if (field.element != fields[0].element) return type;
    unsigned own = 1;
    for (unsigned axis = 0; axis < field.axes && axis < PL_DEEPEST_AXES; axis++)
      own *= field.extent[axis];
    elements += own;
  }
  if ((sizeof(Fields) + ...) != sizeof(T)) return type;
  type.element = fields[0].element;
  type.extent[0] = elements;
  return type;
}

template <class T> __device__ constexpr pl_type pl_outline(pl_tag<T> tag) {
  constexpr unsigned code = pl_type_code(pl_tag<T>());
  if constexpr (code != PL_OTHER_TYPE)
    return {code, sizeof(T), alignof(T), 0, 0, 0, code};
  else if constexpr (pl_open_fields<T>() > 0)
    return pl_join_fields<T>((pl_field_types<T> *)nullptr);
  else
    return pl_bytes_of<T>(code);
}

template <class T, int = sizeof(T)> __device__ constexpr pl_type pl_target(pl_tag<T> tag, int) {
  return pl_outline(tag);
}
__device__ constexpr pl_type pl_target(pl_tag<void>, int) { return {PL_VOID, 1, 1}; }
template <class T> __device__ constexpr pl_type pl_target(pl_tag<T>, long) {
  return {PL_OTHER_TYPE};
}

// ---- The list. Each of these fills the entry `at`, and gives the list's new length. With no list
// it only counts.

template <class T>
__device__ constexpr unsigned pl_describe(pl_tag<T>, pl_type *, unsigned, unsigned);

template <class T> __device__ constexpr bool pl_is_const(pl_tag<T>) { return false; }
template <class T> __device__ constexpr bool pl_is_const(pl_tag<const T>) { return true; }
template <class T> __device__ constexpr bool pl_is_pointer(pl_tag<T>) { return false; }
template <class T> __device__ constexpr bool pl_is_pointer(pl_tag<T *>) { return true; }

template <class T>
__device__ constexpr unsigned pl_describe(pl_tag<T *>, pl_type *list, unsigned at, unsigned end) {
  if (!list) return end;
  if constexpr (pl_is_pointer(pl_tag_of<T>()))
    list[at] = {PL_OTHER_TYPE};
  else
    list[at] = pl_target(pl_tag_of<T>(), 0);
  list[at].code |= PL_POINTER | (pl_is_const(pl_tag<T>()) ? PL_CONST : 0);
  return end;
}

template <class T, unsigned long N>
__device__ constexpr unsigned pl_describe(pl_tag<T[N]> tag, pl_type *list, unsigned at,
                                          unsigned end) {
  if (list) (list[at] = pl_outline(tag)).first = end;
  return pl_describe(pl_tag_of<T>(), list, end, end + 1);
}

template <class... Types>
__device__ constexpr unsigned pl_describe_each(pl_fields<Types...> *, pl_type *list, unsigned at) {
  unsigned end = at + sizeof...(Types);
  ((end = pl_describe(pl_tag_of<Types>(), list, at++, end)), ...);
  return end;
}

__device__ constexpr unsigned pl_round_up(unsigned size, unsigned step) {
  return (size + step - 1) / step * step;
}

// NVRTC cannot tell a field's offset, so it is worked out. That fails for packed structs and
// bit-fields, and where alignas on some field could have moved it into the padding.
template <class T, class... Fields>
__device__ constexpr bool pl_place_fields(pl_fields<Fields...> *, pl_type *fields) {
  const unsigned sizes[] = {sizeof(Fields)...}, steps[] = {alignof(Fields)...};
  const bool over_aligned = ((alignof(T) > alignof(Fields)) && ...);
  unsigned end = 0, least_gap = alignof(T);
  for (unsigned i = 0; i < sizeof...(Fields); i++) {
    const unsigned offset = fields[i].offset = pl_round_up(end, steps[i]);
    const unsigned gap = pl_round_up(offset, alignof(T)) - offset;
    if (over_aligned && gap > 0 && gap < least_gap) least_gap = gap;
    end = offset + sizes[i];
  }
  if (PL_ALIGNS_FIELDS) return (sizeof(Fields) + ...) == sizeof(T);
  return end <= sizeof(T) && end + least_gap > sizeof(T);
}

template <class T>
__device__ constexpr unsigned pl_describe(pl_tag<T> tag, pl_type *list, unsigned at, unsigned end) {
  if (list) (list[at] = pl_outline(tag)).first = end;
  if constexpr (pl_open_fields<T>() > 0) {
    pl_field_types<T> *fields = nullptr;
    const unsigned first = end;
    end = pl_describe_each(fields, list, first);
    if (list && !pl_place_fields<T>(fields, list + first)) list[at].code = PL_OTHER_TYPE;
  }
  return end;
}

// The last entry counts the parameters, which come first.
template <class Kernel> struct pl_signature;
template <class... Parameters> struct pl_signature<void (*)(Parameters...)> {
  enum { length = pl_describe_each((pl_fields<Parameters...> *)nullptr, nullptr, 0) };
  struct list {
    pl_type types[length + 1];
  };
  static __device__ constexpr list pl_make() {
    list all = {};
    pl_describe_each((pl_fields<Parameters...> *)nullptr, all.types, 0);
    all.types[length] = {PL_STRUCT, 0, 0, 0, 0, sizeof...(Parameters)};
    return all;
  }
};
template <class... Parameters>
struct pl_signature<void (*)(Parameters...) noexcept> : pl_signature<void (*)(Parameters...)> {};

template <class T> __device__ constexpr pl_type pl_variable_type(T *) {
  pl_type type = pl_outline(pl_tag_of<T>());
  type.code |= pl_is_const(pl_tag<T>()) ? PL_CONST : 0;
  return type;
}
