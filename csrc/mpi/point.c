// The methods that carry a message between two ranks. A blocking call makes no request where it can
// avoid that, since one would cost as much as a small message.
#include "mpi/arguments.h"
#include "mpi/caller.h"
#include "mpi/transfer.h"

#include <limits.h>
#include <string.h>

enum {
  BARE = 1,        // an array's elements alone
  SYNCHRONOUS = 2, // as MPI_Ssend
  LASTS = 4,       // the call returns a request
};

// ---- Sending

typedef struct {
  pl_comm *comm;
  const char *name;
  int how, index, dest, tag;
  pl_parcel parcel;
  const void *data; // all of the message, if it is one stretch of memory
  int64_t bytes;
} outgoing;

// Checks the value, and finds out whether it can be sent as it lies.
static void open_outgoing(lua_State *L, outgoing *out) {
  out->data = nullptr;
  out->bytes = 0;
  if (out->dest == MPI_PROC_NULL) return;
  if (out->how & BARE) {
    DLTensor tensor;
    int flags = out->how & LASTS ? 0 : PARLUA_READ | pl_mpi.gpu_flag;
    if (!pl_mpi.arrays->peek(L, out->index, flags, &tensor))
      pl_mpi_expected(L, out->index, out->name, "an array");
    out->data = tensor.data;
    out->bytes = pl_tensor_bytes(&tensor);
    return;
  }
  pl_parcel_pack(&out->parcel, L, out->index, "the value");
  if (!pl_parcel_is_small(&out->parcel)) return;
  out->data = out->parcel.packer.bytes;
  out->bytes = (int64_t)out->parcel.packer.size;
}

static bool goes_directly(const outgoing *out) {
  if (out->how & (LASTS | SYNCHRONOUS)) return false;
  return out->dest == MPI_PROC_NULL ||
         (out->data && out->bytes <= INT_MAX && out->dest != out->comm->rank && pl_may_block());
}

static MPI_Request take_off(lua_State *L, const outgoing *out) {
  MPI_Request flight = MPI_REQUEST_NULL;
  if (out->dest != MPI_PROC_NULL)
    pl_mpi_check(L, MPI_Isend(out->data, (int)out->bytes, MPI_BYTE, out->dest, out->tag,
                              out->comm->handle, &flight));
  return flight;
}

static void await_flight(lua_State *L, const outgoing *out, MPI_Request *flight) {
  int is_done;
  for (pl_vigil vigil = {}; *flight != MPI_REQUEST_NULL;) {
    pl_mpi_check(L, MPI_Test(flight, &is_done, MPI_STATUS_IGNORE));
    const char *reason =
        !is_done && pl_looks_up(&vigil) ? pl_why_forsaken(out->comm, out->dest) : nullptr;
    if (!reason) continue;
    MPI_Request_free(flight); // nobody will read its memory
    pl_mpi_error(L, "%s: %s", out->name, reason);
  }
}

static void send_directly(lua_State *L, const outgoing *out) {
  if (out->bytes > PL_ENVELOPE_BYTES) {
    MPI_Request flight = take_off(L, out);
    await_flight(L, out, &flight);
  } else if (out->dest != MPI_PROC_NULL) {
    pl_mpi_check(
        L, MPI_Send(out->data, (int)out->bytes, MPI_BYTE, out->dest, out->tag, out->comm->handle));
  }
}

// No receive could be posted while this rank waits, so its message to itself is kept for later.
static bool is_buffered(const outgoing *out) {
  return out->dest == out->comm->rank && !(out->how & SYNCHRONOUS);
}

static pl_request *push_send(lua_State *L, outgoing *out, bool must_copy) {
  pl_send *send = (pl_send *)pl_push_request(L, &pl_send_kind, out->comm, out->name);
  send->dest = out->dest;
  send->tag = out->tag;
  send->is_synchronous = out->how & SYNCHRONOUS;
  int flags = pl_mpi.gpu_flag;
  if (must_copy || out->how & LASTS || is_buffered(out)) flags |= PARLUA_COPY;
  if (out->dest == MPI_PROC_NULL) return &send->request;
  bool is_bare = out->how & BARE;
  if (!is_bare) pl_parcel_seal(&out->parcel, flags, send->is_synchronous, &send->message);
  // Nobody would hear of a failure after the start, where the message is to this rank itself.
  if ((is_bare && !pl_message_add(&send->message, pl_mpi.arrays->hold(L, out->index, flags))) ||
      !pl_reserve_flights(&send->request, 1 + send->message.parts))
    pl_mpi_error(L, "%s: out of memory", out->name);
  return &send->request;
}

// Its handle is on top.
static void start_send(lua_State *L, const outgoing *out, pl_request *request) {
  pl_request_start(request);
  if (is_buffered(out)) pl_request_drop(pl_take_request(L, -1));
}

static void read_outgoing(lua_State *L, outgoing *out, const char *name, int how, int tag_index) {
  out->comm = pl_check_comm(L);
  out->name = name;
  out->how = how;
  out->index = 2;
  out->dest = pl_check_dest(L, 3, out->comm);
  out->tag = pl_opt_tag(L, tag_index, 0);
}

static int send_as(lua_State *L, const char *name, int how) {
  outgoing out;
  read_outgoing(L, &out, name, how, 4);
  open_outgoing(L, &out);
  if (goes_directly(&out)) {
    send_directly(L, &out);
    return 0;
  }
  pl_request *request = push_send(L, &out, false);
  pl_address own = {out.dest, out.tag};
  if (how == SYNCHRONOUS && out.dest == out.comm->rank && !pl_is_awaited(out.comm, own, nullptr))
    pl_mpi_error(L, "%s: this would wait for ever: only this rank could receive the message", name);
  start_send(L, &out, request);
  if (how & LASTS) return 1;
  pl_push_results(L, lua_gettop(L));
  return 0;
}

static int comm_send(lua_State *L) { return send_as(L, "send", 0); }
static int comm_ssend(lua_State *L) { return send_as(L, "ssend", SYNCHRONOUS); }
static int comm_isend(lua_State *L) { return send_as(L, "isend", LASTS); }
static int comm_issend(lua_State *L) { return send_as(L, "issend", LASTS | SYNCHRONOUS); }
static int comm_send_from(lua_State *L) { return send_as(L, "send_from", BARE); }
static int comm_isend_from(lua_State *L) { return send_as(L, "isend_from", LASTS | BARE); }

// ---- Receiving

typedef struct {
  pl_comm *comm;
  const char *name;
  int how, index; // of a bare receive's array
  pl_address wanted;
  DLTensor array;
  int64_t bytes;
  pl_header header;
  pl_landing landing;
} incoming;

static pl_receive *push_receive(lua_State *L, const incoming *in) {
  pl_receive *receive = (pl_receive *)pl_push_request(L, &pl_receive_kind, in->comm, in->name);
  receive->is_bare = in->how & BARE && in->wanted.source != MPI_PROC_NULL;
  if (!receive->is_bare) return receive;
  pl_target_open(L, in->index, in->name, in->how & LASTS, pl_mpi.gpu_flag, &receive->target);
  lua_pushvalue(L, in->index);
  lua_setiuservalue(L, -2, PL_KEPT);
  return receive;
}

static pl_request *start_receive(const incoming *in, pl_receive *receive) {
  pl_receive_start(receive, in->wanted);
  return &receive->request;
}

// Gives the method's results. The request's handle is on top.
static int finish_receive(lua_State *L, const incoming *in) {
  if (in->how & LASTS) return 1;
  pl_push_results(L, lua_gettop(L));
  return in->how & BARE ? 1 : 2;
}

static bool comes_directly(lua_State *L, incoming *in) {
  if (in->how & LASTS || !pl_inbox_may_land(in->comm, in->wanted)) return false;
  if (!(in->how & BARE)) return true;
  if (!pl_mpi.arrays->peek(L, in->index, PARLUA_WRITE, &in->array)) return false;
  in->bytes = pl_tensor_bytes(&in->array);
  return in->array.data && in->bytes <= INT_MAX && in->array.dtype.code != PARLUA_DL_BOOL;
}

// A message that is not all there, or not as expected, is left in the inbox.
static int land(incoming *in, bool *has_landed) {
  pl_landing *landing = &in->landing;
  if (in->how & BARE && in->bytes > PL_ENVELOPE_BYTES)
    return pl_inbox_fill(in->comm, in->wanted, in->array.data, (int)in->bytes, &landing->from,
                         has_landed);
  bool has_come;
  int code = pl_inbox_land(in->comm, in->wanted, landing, &has_come);
  if (code != MPI_SUCCESS || !has_come) return code;
  bool is_value = pl_read_header(landing->data, landing->bytes, &in->header);
  *has_landed =
      in->how & BARE ? !is_value && landing->bytes == in->bytes : is_value && in->header.parts == 0;
  if (!*has_landed) return pl_inbox_put_back(in->comm, landing);
  if (in->how & BARE) memcpy(in->array.data, landing->data, (size_t)in->bytes);
  return MPI_SUCCESS;
}

static void correct_field(lua_State *L, const char *name, int64_t guess, int64_t actual) {
  if (guess == actual) return;
  lua_pushinteger(L, actual);
  lua_setfield(L, -2, name);
}

// Sends `out` meanwhile, if there is one.
static int receive_directly(lua_State *L, incoming *in, const outgoing *out) {
  MPI_Request flight = out ? take_off(L, out) : MPI_REQUEST_NULL;
  // The status is made before the message comes, while there is nothing else to do.
  int64_t count = in->how & BARE ? pl_count_elements(in->array.ndim, in->array.shape) : 1;
  bool has_status = pl_is_result_kept(L, in->how & BARE ? 1 : 2);
  if (has_status) pl_push_status(L, in->wanted, count);
  bool has_landed = false;
  int code = land(in, &has_landed);
  // The other rank may not take our message until we have taken all of its own.
  if (code == MPI_SUCCESS && !has_landed)
    pl_request_await(L, start_receive(in, push_receive(L, in)));
  if (out) await_flight(L, out, &flight);
  pl_mpi_check(L, code);
  if (!has_landed) return finish_receive(L, in);

  if (has_status) {
    correct_field(L, "source", in->wanted.source, in->landing.from.source);
    correct_field(L, "tag", in->wanted.tag, in->landing.from.tag);
    correct_field(L, "count", count, in->how & BARE ? count : in->header.count);
  }
  if (in->how & BARE) return has_status;
  pl_push_message(L, &(pl_message){in->landing.data, .size = (int)in->landing.bytes});
  if (has_status) lua_insert(L, -2);
  return 1 + has_status;
}

static void read_incoming(lua_State *L, incoming *in, const char *name, int how, int source_index,
                          int tag_index) {
  in->comm = pl_check_comm(L);
  in->name = name;
  in->how = how;
  in->index = source_index - 1;
  in->wanted.source = pl_check_source(L, source_index, in->comm);
  in->wanted.tag = pl_opt_tag(L, tag_index, MPI_ANY_TAG);
}

static int receive_as(lua_State *L, const char *name, int how) {
  incoming in;
  int source_index = how & BARE ? 3 : 2;
  lua_settop(L, source_index + 1);
  read_incoming(L, &in, name, how, source_index, source_index + 1);
  if (comes_directly(L, &in)) return receive_directly(L, &in, nullptr);
  start_receive(&in, push_receive(L, &in));
  return finish_receive(L, &in);
}

static int comm_recv(lua_State *L) { return receive_as(L, "recv", 0); }
static int comm_irecv(lua_State *L) { return receive_as(L, "irecv", LASTS); }
static int comm_recv_into(lua_State *L) { return receive_as(L, "recv_into", BARE); }
static int comm_irecv_into(lua_State *L) { return receive_as(L, "irecv_into", LASTS | BARE); }

// ---- Both at once

// All that may raise comes before either request starts.
static int exchange_by_requests(lua_State *L, outgoing *out, const incoming *in) {
  pl_receive *receive = push_receive(L, in);
  bool overlaps = receive->is_bare && pl_target_overlaps(&receive->target, out->data, out->bytes);
  start_send(L, out, push_send(L, out, overlaps));
  receive->partner = pl_take_request(L, -1);
  lua_pop(L, 1);
  start_receive(in, receive);
  return finish_receive(L, in);
}

static int exchange(lua_State *L, const char *name, int how) {
  outgoing out;
  incoming in;
  int source = how & BARE ? 5 : 4, tag = source + 1, receive_tag = source + 2;
  lua_settop(L, receive_tag);
  read_outgoing(L, &out, name, how, tag);
  read_incoming(L, &in, name, how, source, lua_isnil(L, receive_tag) ? tag : receive_tag);
  // Making the target writable may move both arrays, so it comes first.
  bool is_direct = comes_directly(L, &in), has_source = in.wanted.source != MPI_PROC_NULL;
  if (!is_direct && how & BARE && has_source)
    pl_mpi.arrays->peek(L, in.index, PARLUA_WRITE | pl_mpi.gpu_flag, &in.array);
  open_outgoing(L, &out);
  if (!goes_directly(&out)) return exchange_by_requests(L, &out, &in);
  if (!has_source) {
    send_directly(L, &out);
    lua_settop(L, 0);
    lua_settop(L, how & BARE ? 1 : 2); // nils, as a receive from nobody gives
    return lua_gettop(L);
  }
  if (is_direct && how & BARE)
    is_direct = !pl_overlap(in.array.data, in.bytes, out.data, out.bytes);
  return is_direct ? receive_directly(L, &in, &out) : exchange_by_requests(L, &out, &in);
}

static int comm_sendrecv(lua_State *L) { return exchange(L, "sendrecv", 0); }
static int comm_isendrecv(lua_State *L) { return exchange(L, "isendrecv", LASTS); }
static int comm_isendrecv_into(lua_State *L) { return exchange(L, "isendrecv_into", LASTS | BARE); }
static int comm_sendrecv_into(lua_State *L) { return exchange(L, "sendrecv_into", BARE); }

// ---- Probing

static bool push_probed(lua_State *L, pl_comm *comm, pl_address wanted) {
  pl_address found;
  pl_advance();
  pl_pause_requests(true);
  bool is_free = pl_inbox_look(comm, wanted, &found) && !pl_is_awaited(comm, found, nullptr);
  const pl_arrival *arrival = is_free ? pl_inbox_show(comm, found) : nullptr;
  pl_pause_requests(false);
  if (!is_free) return false;
  if (!arrival) pl_mpi_error(L, "probe: out of memory");
  pl_header header;
  bool is_value = arrival->data && pl_read_header(arrival->data, arrival->bytes, &header);
  int64_t bytes = arrival->bytes;
  pl_push_status(L, found, is_value ? header.count : bytes);
  if (is_value) return true;
  lua_pushboolean(L, true);
  lua_setfield(L, -2, "bare");
  return true;
}

static int probe_as(lua_State *L, bool waits) {
  enum { PATIENCE = 100 };
  pl_comm *comm = pl_check_comm(L);
  pl_address wanted = {pl_check_source(L, 2, comm), pl_opt_tag(L, 3, MPI_ANY_TAG)};
  bool is_lonely = comm->size == 1 || wanted.source == comm->rank;
  // A probe that fails is what makes MPI look for new messages, so even iprobe makes two.
  for (pl_vigil vigil = {}; wanted.source != MPI_PROC_NULL && (waits || vigil.rounds < 2);) {
    if (push_probed(L, comm, wanted)) return 1;
    if (is_lonely && vigil.rounds == PATIENCE)
      pl_mpi_error(L, "probe: this would wait for ever: only this rank could send the message");
    const char *reason = pl_looks_up(&vigil) ? pl_why_forsaken(comm, wanted.source) : nullptr;
    if (reason) pl_mpi_error(L, "probe: %s", reason);
  }
  lua_pushnil(L);
  return 1;
}

static int comm_probe(lua_State *L) { return probe_as(L, true); }
static int comm_iprobe(lua_State *L) { return probe_as(L, false); }

const luaL_Reg pl_point_methods[] = {{"send", comm_send},
                                     {"ssend", comm_ssend},
                                     {"isend", comm_isend},
                                     {"issend", comm_issend},
                                     {"send_from", comm_send_from},
                                     {"isend_from", comm_isend_from},
                                     {"recv", comm_recv},
                                     {"irecv", comm_irecv},
                                     {"recv_into", comm_recv_into},
                                     {"irecv_into", comm_irecv_into},
                                     {"sendrecv", comm_sendrecv},
                                     {"sendrecv_into", comm_sendrecv_into},
                                     {"isendrecv", comm_isendrecv},
                                     {"isendrecv_into", comm_isendrecv_into},
                                     {"probe", comm_probe},
                                     {"iprobe", comm_iprobe},
                                     {}};
