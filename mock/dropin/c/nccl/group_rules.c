#include "group_rules.h"

bool transfers_to_self_are_paired(const struct ncclComm *comm, const struct call *calls, size_t count) {
    site last_send = NULL;
    site last_recv = NULL;
    ptrdiff_t spare_sends = 0;
    for (size_t i = 0; i < count; i++) {
        const struct call *call = &calls[i];
        if (!is_transfer(call) || call->one_sided.kind != ONE_SIDED_NONE || call->comm != comm->handle || call->peer != comm->rank) continue;
        if (call->kind == KIND_SEND) {
            last_send = call->site;
            spare_sends++;
        } else {
            last_recv = call->site;
            spare_sends--;
        }
    }
    if (spare_sends > 0) acmock_refuse(last_send, "ncclSend: the rank sends to itself, and its group has no matching recv");
    if (spare_sends < 0) acmock_refuse(last_recv, "ncclRecv: the rank receives from itself, and its group has no matching send");
    return spare_sends == 0;
}

bool init_is_apart_from_calls(const struct ncclComm *comm, const struct call *calls, size_t count) {
    if (comm->queued != FORMING || count == 0) return true;
    acmock_report(calls[0].site, "a group cannot hold both calls and the init of a communicator at %s", comm->init.where);
    return false;
}

static bool can_share_group(const struct call_options *earlier, const struct call_options *later) {
    if (earlier->launch_event != NULL && later->launch_event != NULL) {
        acmock_refuse(later->where, "a group takes one launchCompletionEvent for a communicator, and has one from %s", earlier->where);
        return false;
    }
    if (earlier->cluster_size >= 0 && later->cluster_size >= 0 && earlier->cluster_size != later->cluster_size) {
        acmock_report(later->where, "the config's cgaClusterSize is %d, and the same group has %d from %s", later->cluster_size,
                      earlier->cluster_size, earlier->where);
        return false;
    }
    return true;
}

bool options_suit_one_group(const struct call_options *options, size_t count) {
    for (size_t later = 1; later < count; later++)
        for (size_t earlier = 0; earlier < later; earlier++)
            if (options[earlier].comm == options[later].comm && !can_share_group(&options[earlier], &options[later])) return false;
    return true;
}
