#include "fleet/record.h"

#include <errno.h>
#include <string.h>

#include "base/controls.h"
#include "base/error.h"
#include "cascade/model.h"
#include "control/protocol.h"

#define FORMAT 1

const char *const sg_fleet_kind_names[SG_FLEET_KIND_COUNT] = {
    "block", "suspect", "deny", "allow", "lift", "pardon", "disallow"};

enum sg_fleet_kind sg_fleet_kind_of(const char *name)
{
    enum sg_fleet_kind kind = 0;

    while (kind < SG_FLEET_KIND_COUNT && strcmp(name, sg_fleet_kind_names[kind]) != 0)
        kind++;
    return kind;
}

void sg_fleet_copy_text(char *place, size_t size, const char *text)
{
    json_auto_t *valid = sg_control_text(text);
    const unsigned char *bytes = (const unsigned char *)json_string_value(valid);
    size_t length = strnlen((const char *)bytes, size - 1);

    while ((bytes[length] & 0xc0) == 0x80) /* the middle of a character */
        length--;
    memset(place, 0, size);
    memcpy(place, bytes, length);
    sg_blank_controls(place);
}

const char *sg_fleet_key(const struct sg_fleet_record *record, char key[SG_FLEET_KEY_SIZE])
{
    char address[SG_ADDRESS_TEXT];

    sg_prefix_text(&record->source, address);
    for (char *c = address; (c = strpbrk(c, ".:"));)
        *c = *c == '.' ? '-' : '_';
    int length = snprintf(key, SG_FLEET_KEY_SIZE, "%s.%s.%s", record->origin,
                          sg_fleet_kind_names[record->kind], address);

    if (record->protocol)
        snprintf(key + length, SG_FLEET_KEY_SIZE - (size_t)length, ".%u.%u", record->protocol,
                 record->port);
    return key;
}

char *sg_fleet_encode(const struct sg_fleet_record *record)
{
    char source[SG_ADDRESS_TEXT];
    json_auto_t *value = json_pack(
        "{s:i, s:s, s:s, s:s, s:i, s:i, s:s, s:s, s:I, s:I}", "format", FORMAT, "kind",
        sg_fleet_kind_names[record->kind], "origin", record->origin, "source",
        sg_prefix_text(&record->source, source), "protocol", record->protocol, "port", record->port,
        "class", record->class, "why", record->why, "since_ms", (json_int_t)record->since_ms,
        "expires_ms", (json_int_t)(record->expires_ms == SG_FLEET_NEVER ? 0 : record->expires_ms));

    return json_dumps(value, JSON_COMPACT);
}

char *sg_fleet_encode_health(const struct sg_fleet_health *health)
{
    json_auto_t *value = json_pack(
        "{s:i, s:s, s:s, s:s, s:s, s:I, s:I}", "format", FORMAT, "version", health->version,
        "model", health->model, "mode", health->mode, "warning", health->warning, "blocks",
        (json_int_t)health->blocks, "sent_ms", (json_int_t)health->sent_ms);

    return json_dumps(value, JSON_COMPACT);
}

/* NULL unless it is an object of our format. The limit on its size also limits its nesting. */
static json_t *parse(const char *value, size_t size)
{
    json_auto_t *object =
        size > SG_FLEET_VALUE_MAX ? NULL : json_loadb(value, size, JSON_REJECT_DUPLICATES, NULL);

    return json_integer_value(json_object_get(object, "format")) == FORMAT ? json_incref(object)
                                                                           : NULL;
}

static bool within(json_int_t number, json_int_t max)
{
    return number >= 0 && number <= max;
}

static int malformed(const char *key, const char *what)
{
    return sg_fail(EBADMSG, "the message under %.80s %s; see who may write there", key, what);
}

int sg_fleet_decode(const char *key, const char *value, size_t size, struct sg_fleet_record *out)
{
    json_auto_t *object = parse(value, size);
    const char *kind, *origin, *source, *class = "", *why = "";
    json_int_t protocol = 0, port = 0, since, expires;
    struct sg_fleet_record record = {0};
    char own_key[SG_FLEET_KEY_SIZE];

    if (json_unpack(object, "{s:s, s:s, s:s, s?I, s?I, s?s, s?s, s:I, s:I}", "kind", &kind,
                    "origin", &origin, "source", &source, "protocol", &protocol, "port", &port,
                    "class", &class, "why", &why, "since_ms", &since, "expires_ms", &expires))
        return malformed(key, "is no record");
    record.kind = sg_fleet_kind_of(kind);
    bool automatic = sg_fleet_is_automatic(record.kind);

    if (record.kind == SG_FLEET_KIND_COUNT || !sg_fleet_name_valid(origin) ||
        sg_prefix_parse(source, &record.source) || !within(protocol, automatic ? UINT8_MAX : 0) ||
        !within(port, protocol ? UINT16_MAX : 0) || !within(since, SG_FLEET_TIME_MAX_MS) ||
        !within(expires, SG_FLEET_TIME_MAX_MS) || (automatic && !sg_class_name_valid(class)))
        return malformed(key, "has a field out of range");
    record.protocol = (uint8_t)protocol;
    record.port = (uint16_t)port;
    record.since_ms = since;
    record.expires_ms = expires ?: SG_FLEET_NEVER;
    sg_fleet_copy_text(record.origin, sizeof(record.origin), origin);
    sg_fleet_copy_text(record.class, sizeof(record.class), class);
    sg_fleet_copy_text(record.why, sizeof(record.why), why);
    if (strcmp(key, sg_fleet_key(&record, own_key)) != 0)
        return malformed(key, "belongs under another key");
    *out = record;
    return 0;
}

int sg_fleet_decode_health(const char *key, const char *value, size_t size,
                           struct sg_fleet_health *out)
{
    json_auto_t *object = parse(value, size);
    const char *version, *model, *mode, *warning;
    json_int_t blocks, sent;

    if (json_unpack(object, "{s:s, s:s, s:s, s:s, s:I, s:I}", "version", &version, "model", &model,
                    "mode", &mode, "warning", &warning, "blocks", &blocks, "sent_ms", &sent) ||
        !sg_fleet_name_valid(key) || blocks < 0 || !within(sent, SG_FLEET_TIME_MAX_MS))
        return malformed(key, "is no gateway's report");
    *out = (struct sg_fleet_health){.blocks = blocks, .sent_ms = sent};
    sg_fleet_copy_text(out->name, sizeof(out->name), key);
    sg_fleet_copy_text(out->version, sizeof(out->version), version);
    sg_fleet_copy_text(out->model, sizeof(out->model), model);
    sg_fleet_copy_text(out->mode, sizeof(out->mode), mode);
    sg_fleet_copy_text(out->warning, sizeof(out->warning), warning);
    return 0;
}
