/* Requests on the control socket. */
#include "base/memory.h"
#include "control/protocol.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SG_AUTO(sg_prefixes) struct sg_prefixes prefixes = {0};
    json_auto_t *message = NULL;
    struct sg_control_request request;
    int result = sg_control_parse((const char *)data, size, &message)
                     ?: sg_control_decode(message, &request) ?: sg_control_prefixes(&request, &prefixes);
    /* Whatever came in, there is a reply, or a request to pass on. */
    json_auto_t *next = result ? sg_control_failure() : sg_control_encode(&request);

    if (!next || (!result && sg_control_decode(next, &request)))
        abort();
    return 0;
}
